"""The Fréchet mean by Newton's method, which doubles its digits with each step."""

from collections.abc import Callable
from typing import Any

from ._manifold import Manifold
from ._precision import mp
from ._reading import Array
from ._settling import Unresolved

Operator = Callable[[Array], Array]
Pull = Callable[[Array, Array], tuple[Array, Operator]]
"""From ``x`` and ``y`` to ``log(x, y)`` and the Hessian at ``x`` of half the squared distance to ``y``."""

_MOST_STEPS = 200


def weighted_sum(terms: list[Any], weights: Array) -> Any:
    return sum(term * weight for term, weight in zip(terms, weights, strict=True))


def _newton_step(space: Manifold, x: Array, pulls: list[tuple[Array, Operator]], weights: Array) -> Array:
    """Conjugate gradients on the tangent space. Where the Hessian is not positive, a direction of descent."""
    residual = direction = space._tangent(x, weighted_sum([log for log, _ in pulls], weights))
    size = initial_size = space._inner(x, residual, residual)
    step = residual * 0
    for _ in range(space.dim):
        if size <= initial_size * mp.eps:
            break
        image = weighted_sum([hessian(direction) for _, hessian in pulls], weights)
        stiffness = space._inner(x, direction, image)
        if stiffness <= 0:
            return step + direction
        step = step + direction * (size / stiffness)
        residual = residual - image * (size / stiffness)
        size, previous_size = space._inner(x, residual, residual), size
        direction = residual + direction * (size / previous_size)
    return step


def newton_mean(space: Manifold, pull: Pull, points: list[Array], weights: Array) -> Array:
    """The point where the weighted logs cancel, to the working precision."""

    def survey(x: Array) -> tuple[list[tuple[Array, Operator]], Any]:
        pulls = [pull(x, y) for y in points]
        return pulls, weighted_sum([space._inner(x, log, log) for log, _ in pulls], weights)

    x = points[weights.argmax()]
    pulls, variance = survey(x)
    step = _newton_step(space, x, pulls, weights)
    for _ in range(_MOST_STEPS):
        trial = space._snap(space._exp(x, step))
        length = space._norm(x, step)
        if length**2 < mp.eps:
            return trial
        pulls, trial_variance = survey(trial)
        # Near the mean the variance falls by less than its rounding error, and every step is good.
        if trial_variance < variance or length**4 < mp.eps:
            x, variance = trial, trial_variance
            step = _newton_step(space, x, pulls, weights)
        else:
            step = step / 2
    raise Unresolved(f"the mean did not converge in {_MOST_STEPS} steps")
