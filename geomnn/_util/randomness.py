"""Giving a generator to code that has no ``generator=``, such as the constructors of torch's layers."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_TAKE_A_GENERATOR: set[Callable[..., Any]] = {
    *(torch.bernoulli, torch.multinomial, torch.normal, torch.rand, torch.randint, torch.randn, torch.randperm),
    *(torch.rand_like, torch.randint_like, torch.randn_like),
    *(Tensor.bernoulli, Tensor.bernoulli_, Tensor.multinomial, Tensor.normal_, Tensor.random_, Tensor.uniform_),
    # A mode sees these as a whole, and not the draws inside them. It does see those inside the other initialisers.
    *(nn.init.kaiming_uniform_, nn.init.normal_, nn.init.uniform_),
}


class PrivateGenerators(TorchFunctionMode):
    """A context in which this thread's draws come from one new generator for each device, started from ``seed``.

    The numbers on the CPU are those that would follow ``torch.manual_seed(seed)``. But torch's global generators are
    neither read nor changed, and a mode belongs to its thread, so other threads may draw at the same time.
    """

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._seed = seed
        self._generators: dict[torch.device, torch.Generator] = {}

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if function is nn.functional.dropout:
            return self._dropout(*args, **kwargs)
        if function in _TAKE_A_GENERATOR and kwargs.get("generator") is None:
            kwargs = {**kwargs, "generator": self._generator(_device_of_draw(args, kwargs))}
        return function(*args, **kwargs)

    def _generator(self, device: torch.device) -> torch.Generator:
        if device not in self._generators:
            self._generators[device] = torch.Generator(device).manual_seed(self._seed)
        return self._generators[device]

    def _dropout(self, x: Tensor, p: float, training: bool, inplace: bool) -> Tensor:
        """Torch's dropout takes no generator. These are the operations that it runs on the CPU."""
        if not (training and 0 < p < 1):
            return nn.functional.dropout(x, p, training, inplace)
        factors = torch.empty_like(x).bernoulli_(1 - p, generator=self._generator(x.device)).div_(1 - p)
        return x.mul_(factors) if inplace else x * factors


def _device_of_draw(args: Any, kwargs: dict[str, Any]) -> torch.device:
    """The device that the call names, or else that of its first tensor, or else the default. It has its index."""
    device = kwargs.get("device")
    if device is None:
        device = next((value.device for value in (*args, *kwargs.values()) if isinstance(value, Tensor)), None)
    return torch.empty(0, device=device).device
