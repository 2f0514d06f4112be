"""The weighted Fréchet mean on any manifold that has ``log``, differentiated by the implicit function theorem."""

import functools
import importlib
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from .._numerics.elementary import variation
from .._numerics.fused import batch_first, is_differentiated, is_traced, nested_forward_mode
from .._numerics.operations import host_operation
from .._util.arguments import ConvergenceWarning, as_tensor, first_row, row_name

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
    given = torch.ones(batch[0], device=device) if weights is None else as_tensor(weights, device, name="weights")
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
    search, solve = _solvers(manifold)
    fixed = x.detach(), weights.detach()
    point = mean = search(*fixed)
    if not is_differentiated(x, weights, *manifold._curvatures()):
        return mean
    # Newton steps from the solution leave its value alone, and each makes one more derivative exact.
    for _ in range(2):
        pull = manifold._lower(mean, weighted_sum(weights, manifold.log(point, x)))
        point = manifold.exp(point, manifold.project_tangent(point, solve(*fixed, mean, pull)))
    return mean + variation(point)


def _solvers(manifold: "Manifold") -> tuple[Callable[..., Tensor], Callable[..., Tensor]]:
    """``_search`` and ``_solve`` for this manifold. Their loops depend on the data, so each is one opaque operation."""
    if torch.compiler.is_compiling() and type(manifold).__module__.startswith("geomnn."):
        curvatures = [curvature.detach() for curvature in manifold._curvatures()]
        recipe = type(manifold).__name__, getattr(manifold, "n", manifold.dim), curvatures
        return functools.partial(_search_op, *recipe), functools.partial(_solve_op, *recipe)
    frozen = manifold._frozen()
    return functools.partial(_Search.apply, frozen), functools.partial(_Solve.apply, frozen)


def _search(manifold: "Manifold", x: Tensor, weights: Tensor) -> Tensor:
    """Gradient descent with the step lengths of Barzilai and Borwein, for every member of the batch at once."""

    def evaluate(point: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Minus the gradient of half the variance, its squared length, and the variance."""
        logs = manifold.log(point, x)
        pull = weighted_sum(weights, logs)
        return pull, manifold.inner(point, pull, pull), weighted_sum(weights, manifold.inner(point, logs, logs))

    best = point = manifold._first_guess(x, weights)
    pull, slope, variance = evaluate(point)
    least, length, stalls = slope, torch.ones_like(slope), torch.zeros_like(slope)
    for _ in range(_MOST_STEPS):
        settled = least <= _SETTLED**2 * (1 + variance)
        if not ((least > 4 * _EPSILON**2 * variance) & ~(settled & (stalls >= _PATIENCE))).any():
            break
        trial = manifold.exp(point, _times(length, pull))
        new_pull, new_slope, new_variance = evaluate(trial)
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


def _solve(manifold: "Manifold", x: Tensor, weights: Tensor, mean: Tensor, covector: Tensor) -> Tensor:
    """The inverse of the Hessian of half the variance, by conjugate gradients. It is a symmetric linear map."""
    hessian, inner = manifold._hessian(mean, x, weights), functools.partial(manifold.inner, mean)
    direction = rest = manifold.riemannian_gradient(mean, covector)
    size = inner(rest, rest)
    solution, goal = 0 * rest, _EPSILON**2 * size
    for _ in range(_MOST_STEPS):
        if not (active := size > goal).any():
            break
        image = hessian(direction)
        length = torch.where(active, size / inner(direction, image), 0.0)
        solution, rest = solution + _times(length, direction), rest - _times(length, image)
        previous, size = size, inner(rest, rest)
        direction = rest + _times(torch.where(active, size / previous, 0.0), direction)
    return solution


def _batched(info: Any, axes: tuple[int | None, ...], tensors: tuple[Tensor, ...]) -> list[Tensor]:
    """The axis of vmap joins the batch: behind the first axis of the points and weights, and first elsewhere."""
    moved = batch_first(info, axes, tensors)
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


class _Solve(torch.autograd.Function):
    @staticmethod
    def forward(manifold: "Manifold", x: Tensor, weights: Tensor, mean: Tensor, covector: Tensor) -> Tensor:
        return _solve(manifold, x, weights, mean, covector)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.manifold = inputs[0]
        ctx.save_for_backward(*inputs[1:4])
        ctx.save_for_forward(*inputs[1:4])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, None, None, _Solve.apply(ctx.manifold, *ctx.saved_tensors, gradient)

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
        with nested_forward_mode(ctx) as saved:
            return _Solve.apply(ctx.manifold, *saved, tangents[-1])

    @staticmethod
    def vmap(info: Any, axes: tuple[int | None, ...], manifold: "Manifold", *tensors: Tensor) -> tuple[Tensor, int]:
        return _Solve.apply(manifold, *_batched(info, axes[1:], tensors)), 0


def _remake(kind: str, size: int, curvatures: list[Tensor]) -> "Manifold":
    """An operation takes no objects, so a built-in manifold is made again from its name and arguments."""
    return getattr(importlib.import_module(str(__package__)), kind)(size, *map(float, curvatures))


@host_operation("mean_search")
def _search_op(kind: str, size: int, curvatures: list[Tensor], x: Tensor, weights: Tensor) -> Tensor:
    return _search(_remake(kind, size, curvatures), x, weights).contiguous()


@host_operation("mean_solve")
def _solve_op(
    kind: str, size: int, curvatures: list[Tensor], x: Tensor, weights: Tensor, mean: Tensor, covector: Tensor
) -> Tensor:
    return _solve(_remake(kind, size, curvatures), x, weights, mean, covector).contiguous()


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.recipe = inputs[:2]
    ctx.save_for_backward(*inputs[2], *inputs[3:6])


def _solve_again(ctx: Any, gradient: Tensor) -> tuple[Any, ...]:
    *curvatures, x, weights, mean = ctx.saved_tensors
    result = _solve_op(*ctx.recipe, curvatures, x, weights, mean, gradient)
    return None, None, [None] * len(curvatures), None, None, None, result


_solve_op.register_autograd(_solve_again, setup_context=_remember)
for _op in (_search_op, _solve_op):
    _op.register_fake(lambda kind, size, curvatures, x, *rest: x.new_empty(x.shape[1:]))
