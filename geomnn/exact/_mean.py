"""The Fréchet mean by Newton's method, which doubles its digits with each step."""

from collections.abc import Callable
from typing import Any

from ._adaptive_precision import PrecisionTooLow
from ._input import Array
from ._manifold import Manifold
from ._precision import mp

Operator = Callable[[Array], Array]
LogAndHessian = Callable[[Array, Array], tuple[Array, Operator]]
"""From ``x`` and ``y`` to ``log(x, y)`` and the Hessian at ``x`` of half the squared distance to ``y``."""

_MOST_STEPS = 200


def weighted_sum(terms: list[Any], weights: Array) -> Any:
    return sum(term * weight for term, weight in zip(terms, weights, strict=True))


def _newton_step(space: Manifold, x: Array, expansions: list[tuple[Array, Operator]], weights: Array) -> Array:
    """Conjugate gradients on the tangent space. Where the Hessian is not positive, a direction of descent."""
    residual = direction = space._tangent(x, weighted_sum([log for log, _ in expansions], weights))
    size = initial_size = space._inner(x, residual, residual)
    step = residual * 0
    for _ in range(space.dim):
        if size <= initial_size * mp.eps:
            break
        image = weighted_sum([hessian(direction) for _, hessian in expansions], weights)
        stiffness = space._inner(x, direction, image)
        if stiffness <= 0:
            return step + direction
        step = step + direction * (size / stiffness)
        residual = residual - image * (size / stiffness)
        size, previous_size = space._inner(x, residual, residual), size
        direction = residual + direction * (size / previous_size)
    return step


def newton_mean(space: Manifold, log_and_hessian: LogAndHessian, points: list[Array], weights: Array) -> Array:
    """The point where the weighted logs cancel, to the working precision."""

    def linearize(x: Array) -> tuple[list[tuple[Array, Operator]], Any]:
        expansions = [log_and_hessian(x, y) for y in points]
        return expansions, weighted_sum([space._inner(x, log, log) for log, _ in expansions], weights)

    x = points[weights.argmax()]
    expansions, variance = linearize(x)
    step = _newton_step(space, x, expansions, weights)
    for _ in range(_MOST_STEPS):
        trial = space._project_point(space._exp(x, step))
        length = space._norm(x, step)
        if length**2 < mp.eps:
            return trial
        expansions, trial_variance = linearize(trial)
        # Near the mean the variance falls by less than its rounding error, and every step is good.
        if trial_variance < variance or length**4 < mp.eps:
            x, variance = trial, trial_variance
            step = _newton_step(space, x, expansions, weights)
        else:
            step = step / 2
    raise PrecisionTooLow(f"the mean did not converge in {_MOST_STEPS} steps")
