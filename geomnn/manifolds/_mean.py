"""The weighted Fréchet mean on any manifold that has ``log``, differentiated by the implicit function theorem."""

import importlib
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from .._numerics.arguments import ConvergenceWarning, as_tensor, first_row, row_name
from .._numerics.fused import is_differentiated, is_traced

if TYPE_CHECKING:
    from ._manifold import Manifold

_EPSILON = torch.finfo(torch.float64).eps
_MOST_STEPS = 500
# A gradient this small that then fails to fall for a few steps is rounding noise.
_SETTLED = 1e-7
_PATIENCE = 4


def normalized_weights(batch: torch.Size, weights: Any, device: torch.device) -> Tensor:
    """Float64 weights of the shape ``batch``, which sum to one along the first axis."""
    if not batch or batch[0] == 0:
        raise ValueError("mean needs a list of at least one point, along the first axis")
    given = torch.ones(batch[0], device=device) if weights is None else as_tensor(weights, device)
    if given.shape not in (batch[:1], batch):
        raise ValueError(f"weights must have shape {tuple(batch[:1])} or {tuple(batch)}, not {tuple(given.shape)}")
    if weights is not None and not is_traced(given):
        if (row := first_row(~(given.isfinite() & (given >= 0)))) is not None:
            raise ValueError(f"{row_name('weights', row)} is {given[row].item():g}; it must be finite and not negative")
        if (given.sum(0) == 0).any():
            raise ValueError("the weights of a mean are all zero")
    given = _scaling(given.double(), len(batch))
    return (given / given.sum(0)).expand(batch)


def _scaling(factor: Tensor, ndim: int) -> Tensor:
    return factor.reshape(factor.shape + (1,) * (ndim - factor.ndim))


def _times(factor: Tensor, v: Tensor) -> Tensor:
    return _scaling(factor, v.ndim) * v


def _choose(condition: Tensor, first: Tensor, second: Tensor) -> Tensor:
    return torch.where(_scaling(condition, first.ndim), first, second)


def weighted_sum(weights: Tensor, v: Tensor) -> Tensor:
    return _times(weights, v).sum(0)


def frechet_mean(manifold: "Manifold", x: Tensor, weights: Tensor) -> Tensor:
    recipe = manifold._recipe()
    if torch.compiler.is_compiling() and recipe is not None and type(manifold).__module__.startswith(__package__):
        curvature = torch.as_tensor(0.0 if recipe[1] is None else recipe[1], dtype=torch.float64)
        return _mean_op(type(manifold).__name__, recipe[0], x, weights, curvature)
    frozen = manifold._frozen()
    fixed = frozen, x.detach(), weights.detach()
    point = mean = _Search.apply(*fixed)
    if frozen is manifold and not is_differentiated(x, weights, *manifold.parameters()):
        return mean
    # Newton steps from the solution leave its value alone, and each makes one more derivative exact.
    for _ in range(2):
        pull = frozen.project_tangent(mean, weighted_sum(weights, manifold.log(point, x)))
        point = manifold.exp(point, manifold.project_tangent(point, _InverseHessian.apply(*fixed, mean, pull, False)))
    return mean + (point - point.detach())


def _search(manifold: "Manifold", x: Tensor, weights: Tensor) -> Tensor:
    """Gradient descent with the step lengths of Barzilai and Borwein, for every member of the batch at once."""

    def survey(point: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logs = manifold.log(point, x)
        pull = weighted_sum(weights, logs)
        return pull, manifold.inner(point, pull, pull), weighted_sum(weights, manifold.inner(point, logs, logs))

    best = point = manifold._first_guess(x, weights)
    pull, slope, variance = survey(point)
    least, length, stalls = slope, torch.ones_like(slope), torch.zeros_like(slope)
    for _ in range(_MOST_STEPS):
        settled = least <= _SETTLED**2 * (1 + variance)
        if not ((least > 4 * _EPSILON**2 * variance) & ~(settled & (stalls >= _PATIENCE))).any():
            break
        trial = manifold.exp(point, _times(length, pull))
        new_pull, new_slope, new_variance = survey(trial)
        # The secant of the derivative along the geodesic just travelled estimates where the minimum lies.
        bend = slope + manifold.inner(trial, new_pull, manifold.log(trial, point)) / length
        secant = torch.where(bend > 0, length * slope / bend, 1.0).clamp(1e-4, 10)
        accept, record = (new_variance <= (1 + 1e-9) * variance) | (new_slope < slope), new_slope < least
        best, stalls = _choose(record, trial, best), torch.where(new_slope < least / 2, 0, stalls + 1)
        least = torch.where(record, new_slope, least)
        length = torch.where(accept, secant, torch.fmin(secant, length / 2))
        point, pull = _choose(accept, trial, point), _choose(accept, new_pull, pull)
        slope, variance = torch.where(accept, new_slope, slope), torch.where(accept, new_variance, variance)
    if (least > _SETTLED**2 * (1 + variance)).any():
        message = f"the mean settled only to about {float(least.nan_to_num().max().sqrt()):.1e} in distance"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return best + _scaling(0 * least, best.ndim)


def _conjugate_gradients(operator: Callable[[Tensor], Tensor], inner: Callable[..., Tensor], rest: Tensor) -> Tensor:
    solution, direction, size = torch.zeros_like(rest), rest, inner(rest, rest)
    goal = _EPSILON**2 * size
    for _ in range(_MOST_STEPS):
        if not (active := size > goal).any():
            break
        image = operator(direction)
        length = torch.where(active, size / inner(direction, image), 0.0)
        solution, rest = solution + _times(length, direction), rest - _times(length, image)
        previous, size = size, inner(rest, rest)
        direction = rest + _times(torch.where(active, size / previous, 0.0), direction)
    return solution


def _batched(info: Any, axes: tuple[int | None, ...], tensors: tuple[Tensor, ...]) -> list[Tensor]:
    """The axis of vmap joins the batch: behind the first axis of the points and weights, and first elsewhere."""
    moved = [
        tensor.expand(info.batch_size, *tensor.shape) if axis is None else tensor.movedim(axis, 0)
        for tensor, axis in zip(tensors, axes, strict=True)
    ]
    return [tensor.movedim(0, 1) for tensor in moved[:2]] + moved[2:]


class _Search(torch.autograd.Function):
    """A constant as far as derivatives go. It is a Function so that vmap hands it whole tensors."""

    @staticmethod
    def forward(manifold: "Manifold", x: Tensor, weights: Tensor) -> Tensor:
        return _search(manifold, x, weights)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.mark_non_differentiable(output)

    @staticmethod
    def vmap(info: Any, axes: tuple[int | None, ...], manifold: "Manifold", *tensors: Tensor) -> tuple[Tensor, int]:
        return _Search.apply(manifold, *_batched(info, axes[1:], tensors)), 0


class _InverseHessian(torch.autograd.Function):
    """The inverse of the Hessian of half the variance at the mean, or its transpose: a fixed linear map of ``v``."""

    @staticmethod
    def forward(manifold: "Manifold", x: Tensor, weights: Tensor, mean: Tensor, v: Tensor, transpose: bool) -> Tensor:
        def inner(a: Tensor, b: Tensor) -> Tensor:
            return manifold.inner(mean, a, b)

        def lower(a: Tensor) -> Tensor:
            return torch.func.vjp(lambda b: inner(a, b).sum(), a)[1](a.new_ones(()))[0]

        differential = torch.func.vjp(lambda point: weighted_sum(weights, manifold.log(point, x)), mean)[1]
        solution = _conjugate_gradients(
            lambda a: -manifold.riemannian_gradient(mean, differential(lower(a))[0]),
            inner,
            manifold.riemannian_gradient(mean, v) if transpose else v,
        )
        return lower(solution) if transpose else solution

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.manifold, ctx.transpose = inputs[0], inputs[-1]
        ctx.save_for_backward(*inputs[1:4])
        ctx.save_for_forward(*inputs[1:4])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        result = _InverseHessian.apply(ctx.manifold, *ctx.saved_tensors, gradient, not ctx.transpose)
        return None, None, None, None, result, None

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
        return _InverseHessian.apply(ctx.manifold, *ctx.saved_tensors, tangents[4], ctx.transpose)

    @staticmethod
    def vmap(info: Any, axes: tuple[int | None, ...], manifold: "Manifold", *rest: Any) -> tuple[Tensor, int]:
        return _InverseHessian.apply(manifold, *_batched(info, axes[1:-1], rest[:-1]), rest[-1]), 0


def _remade_mean(kind: str, size: int, x: Tensor, weights: Tensor, curvature: Tensor) -> Tensor:
    make = getattr(importlib.import_module(str(__package__)), kind)
    return frechet_mean(make(size, curvature) if curvature.detach() != 0 else make(size), x, weights).contiguous()


@torch.library.custom_op("geomnn::mean", mutates_args=())
def _mean_op(kind: str, size: int, x: Tensor, weights: Tensor, curvature: Tensor) -> Tensor:
    """The number of steps depends on the data, so torch.compile takes the mean as one operation."""
    return _remade_mean(kind, size, x, weights, curvature)


@torch.library.custom_op("geomnn::mean_backward", mutates_args=())
def _mean_backward_op(kind: str, size: int, gradient: Tensor, inputs: list[Tensor]) -> list[Tensor]:
    backward = torch.func.vjp(lambda *tensors: _remade_mean(kind, size, *tensors), *inputs)[1]
    return [part.clone(memory_format=torch.contiguous_format) for part in backward(gradient)]


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.recipe = inputs[:2]
    ctx.save_for_backward(*inputs[2:])


_mean_op.register_fake(lambda kind, size, x, weights, curvature: x.new_empty(x.shape[1:]))
_mean_backward_op.register_fake(lambda kind, size, gradient, inputs: [part.new_empty(part.shape) for part in inputs])
_mean_op.register_autograd(
    lambda ctx, gradient: (None, None, *_mean_backward_op(*ctx.recipe, gradient, list(ctx.saved_tensors))),
    setup_context=_remember,
)
