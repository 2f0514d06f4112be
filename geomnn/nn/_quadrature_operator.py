"""A ``QuadratureNetwork`` as one operator in a graph of ``torch.compile``.

Traced, its loops would be unrolled for each number of points, and it could not look at values: to refuse a point, to
sum the neurons outside the ball, or to find an edit. So the operator runs the eager code. Where a gradient is wanted it
returns each point's own too, and the backward pass is then one product that needs no network.
"""

import itertools
import weakref
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._numerics.elementary import join_parts
from .._numerics.fused import is_transformed
from .._numerics.operations import host_operation
from ..manifolds import variables

if TYPE_CHECKING:
    from ._quadrature import QuadratureNetwork

_networks: "weakref.WeakValueDictionary[int, QuadratureNetwork]" = weakref.WeakValueDictionary()
_numbers = itertools.count()


def new_handle(network: "QuadratureNetwork") -> Tensor:
    """What the operator knows a network by. It is a tensor, so that one graph serves all networks of a shape."""
    _networks[number := next(_numbers)] = network
    return torch.tensor(number, device="cpu")


def fits_operator(network: "QuadratureNetwork", x: Any) -> bool:
    """The operator has a backward pass in ``x`` and no other derivative, and its handle holds in this process alone."""
    # In torch 2.11 is_exporting() holds under torch.compile too.
    is_exporting = torch.compiler._is_exporting_flag
    if is_exporting or not isinstance(x, Tensor) or is_transformed() or forward_ad._current_level >= 0:
        return False
    weights = [*_weights(network).values(), *variables(network.space)]
    return not (torch.is_grad_enabled() and any(weight.requires_grad for weight in weights))


def as_operator(network: "QuadratureNetwork", x: Tensor, literal: bool) -> Tensor:
    """``network(x, literal=literal)``."""
    weights, sloped = _weights(network), torch.is_grad_enabled() and x.requires_grad
    shape = [len(network._sums.table), *x.shape[: x.ndim - len(network.space.point_shape)]]
    values, _ = _evaluate(x, network._handle, " ".join(weights), list(weights.values()), shape, literal, sloped)
    return join_parts(values)


def _weights(network: "QuadratureNetwork") -> dict[str, Tensor]:
    """All but the tables, which follow from them."""
    sums = {f"_sums.{name}": tensor for name, tensor in network._sums.named_buffers()}
    return {"u": network.u, "center": network.center, **sums, **dict(network.named_parameters())}


@host_operation("quadrature_network")
def _evaluate(
    x: Tensor, handle: Tensor, names: str, weights: list[Tensor], shape: list[int], literal: bool, sloped: bool
) -> tuple[Tensor, Tensor]:
    """The parts of the values, in this ``shape``, and if ``sloped`` their gradients ``(parts, *x.shape)``."""
    network = _networks[int(handle)]
    # The graph may have edited or swapped the weights, which the network itself sees only later or never.
    own = _weights(network)
    changed = {
        name: weight.detach()
        for name, weight in zip(names.split(), weights, strict=True)
        if name not in own or _memory(weight) != _memory(own[name])
    }
    # Operators run with autograd switched off. Leaving inference mode switches it on.
    with torch.inference_mode(False), torch.set_grad_enabled(sloped):
        x = x.detach().requires_grad_(sloped)
        values = _call(network, changed, x, literal)
        parts = [values.real, values.imag] if values.is_complex() else [values]
        slopes = [torch.autograd.grad(part.sum(), x, retain_graph=True)[0] for part in parts if sloped]
    return torch.stack(parts).detach().contiguous(), torch.stack(slopes).contiguous() if sloped else x.new_empty(0)


def _memory(tensor: Tensor) -> tuple[Any, ...]:
    return tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()


def _call(network: "QuadratureNetwork", changed: dict[str, Tensor], x: Tensor, literal: bool) -> Tensor:
    """The hooks of the network are in the graph already, so they must not run again."""
    if not changed:
        return network._evaluate(x, literal)
    return torch.func.functional_call(_Unhooked(network), {f"network.{k}": v for k, v in changed.items()}, (x, literal))


class _Unhooked(torch.nn.Module):
    def __init__(self, network: "QuadratureNetwork") -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Tensor, literal: bool) -> Tensor:
        return self.network._evaluate(x, literal)


@_evaluate.register_fake
def _(
    x: Tensor, handle: Tensor, names: str, weights: list[Tensor], shape: list[int], literal: bool, sloped: bool
) -> tuple[Tensor, Tensor]:
    return x.new_empty(shape), x.new_empty((shape[0], *x.shape) if sloped else 0)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(output[1])
    ctx.weight_count = len(inputs[3])
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, gradient: Tensor, of_slopes: Tensor | None) -> tuple[Any, ...]:
    if of_slopes is not None:
        raise RuntimeError("a compiled QuadratureNetwork has no second derivative; call it outside torch.compile")
    (slopes,) = ctx.saved_tensors
    gradient = gradient.reshape(*gradient.shape, *[1] * (slopes.ndim - gradient.ndim))
    return (gradient * slopes).sum(0), None, None, [None] * ctx.weight_count, None, None, None


_evaluate.register_autograd(_backward, setup_context=_remember)
