"""Making one module of the table from its arguments and its parts."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from .._util.randomness import PrivateGenerators
from ._table import Entry

# The shape that each of torch's factories makes of its positional arguments.
_SHAPES: dict[Any, Callable[..., Any]] = {
    **dict.fromkeys(
        (torch.empty, torch.ones, torch.rand, torch.randn, torch.zeros),
        lambda *size: torch.empty(*size, device="meta").shape,
    ),
    torch.eye: lambda *size: (size[0], size[-1]),
    torch.full: lambda size, *_: size,
}


class Parts(NamedTuple):
    """What a module holds directly, by name. ``transients`` are the buffers that a state dict leaves out."""

    modules: dict[str, Any]
    parameters: dict[str, Any]
    buffers: dict[str, Any]
    transients: dict[str, Any]

    @classmethod
    def of(cls, module: nn.Module) -> Self:
        transients = {
            name: part for name, part in module._buffers.items() if name in module._non_persistent_buffers_set
        }
        buffers = {name: part for name, part in module._buffers.items() if name not in transients}
        groups: list[dict[str, Any]] = [module._modules, module._parameters, buffers, transients]
        return cls(*({name: part for name, part in group.items() if part is not None} for group in groups))


def assemble(entry: Entry, arguments: dict[str, Any], parts: Parts, allowance: int) -> nn.Module:
    """Run the constructor, which may create ``allowance`` numbers, and put ``parts`` in the place of what it made."""
    for name in arguments.keys() - entry.arguments:
        raise ValueError(f"it has the unknown argument {name}")
    with PrivateGenerators(0), torch.device("cpu"), _Allowance(allowance):
        module = entry.build(**arguments)
    made, tensors = Parts.of(module), parts.parameters | parts.buffers | parts.transients
    for name in made.modules.keys() - parts.modules.keys():
        raise ValueError(f"it lacks the submodule {name}")
    for name, tensor in (made.parameters | made.buffers).items():
        if name not in tensors or tensors[name].shape != tensor.shape:
            raise ValueError(f"it lacks a tensor {name} of shape {tuple(tensor.shape)}")
    for name in [*parts.modules, *tensors]:
        if name in module._modules | module._parameters | module._buffers or vars(module).get(name, ...) is None:
            nn.Module.__delattr__(module, name)
    # These refuse the name of a method or of another attribute.
    for name, child in parts.modules.items():
        module.add_module(name, child)
    for name, parameter in parts.parameters.items():
        module.register_parameter(name, parameter)
    for name, buffer in (parts.buffers | parts.transients).items():
        module.register_buffer(name, buffer, persistent=name in parts.buffers)
    entry.connect(module)
    return module


def allowance_for(tensors: Iterable[Tensor]) -> int:
    """A constructor draws weights that the file then replaces, so it has no reason to make many more than those."""
    return 4 * sum(tensor.numel() for tensor in tensors) + (1 << 20)


class _Allowance(TorchFunctionMode):
    """Counts the numbers in each new tensor before it is made."""

    def __init__(self, numbers: int) -> None:
        super().__init__()
        self.left = numbers

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if function in _SHAPES:
            shape = _SHAPES[function](*args)
            self.left -= math.prod(shape)
            if self.left < 0:
                raise ValueError(f"it asks for a tensor of shape {tuple(shape)}, far more than its weights fill")
        return function(*args, **kwargs or {})
