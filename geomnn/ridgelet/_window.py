"""Only the values of ``f`` on the ball matter. Where the rest is the obstacle, a smooth window takes it away."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch

from ..harmonic import ERROR_SOURCES, Function
from ._measure import Measurements
from ._refinement import Refinement
from ._transform import RidgeletTransform

# All these are empirical.
# The widths of a window's edge, in radii of curvature. A steep one costs bandwidth, and a gentle one costs room.
_GENTLE, _STEEP = 0.6, 0.25
# If f itself would take more calls than this, the window is considered before the run is finished.
_HEAVY = 2e8
# The window is then chosen if it promises this much more accuracy, or this much less work.
_BETTER, _CHEAPER = 3, 2


class Run(NamedTuple):
    """One pass through the loop of ``reconstruct``."""

    refinement: Refinement
    measurements: Measurements


def run_with_best_window(
    plain: Refinement,
    transform: Callable[[Function], RidgeletTransform],
    run: Callable[[Refinement, float], Run],
) -> Run:
    """``run`` the loop on ``f`` itself, or on the ``transform`` of ``f`` times a window.

    A gentle window serves a tail that outlasts the range of float64. A steep one is tried if ``f`` falls short of the
    tolerance or takes much work, and is kept if it does better. A known transform is taken at its word.
    """
    f, tol, ball = plain.spectrum.f, plain.tol, plain.request.ball
    final = max(tol / ERROR_SOURCES, plain.spectrum.noise_floor)
    # The edge's middle lies this many widths past the rim, so the window is one on the ball to well within tol.
    relative = tol / max(plain.spectrum.support.size, tol)
    widths = math.sqrt(-math.log(min(max(relative / 100, 1e-16), 1e-4)))

    def windowed(steepness: float) -> Refinement:
        width = steepness * ball.space.length_scale
        middle = ball.radius + width * widths
        product = transform(lambda x: f(x) * torch.erfc((ball.space.dist(ball.center, x) - middle) / width) / 2)
        return Refinement(plain.request, product, tol)

    if plain.spectrum.tail_floor > final:
        plain = windowed(_GENTLE)
    is_fixed = plain.request.grid is not None or f.target.transform is not None
    end_of_steep = ball.radius + 1.5 * widths * _STEEP * ball.space.length_scale
    if is_fixed or tol < plain.spectrum.noise_floor or plain.reach() <= end_of_steep:
        return run(plain, math.inf)

    first = run(plain, _HEAVY) if plain.estimate_cost().accuracy <= final else None
    if first is not None and not plain.broke_off:
        if first.measurements.best.error <= tol:
            return first
        steep = windowed(_STEEP)
        if ERROR_SOURCES * steep.estimate_cost().accuracy >= first.measurements.best.error:
            return first
        return min(first, run(steep, math.inf), key=lambda each: each.measurements.best.error)

    steep = windowed(_STEEP)
    own, other = plain.estimate_cost(), steep.estimate_cost()
    if other.accuracy < own.accuracy / _BETTER or (other.accuracy <= final and other.work < own.work / _CHEAPER):
        return run(steep, math.inf)
    has_started = first is not None and first.measurements.history
    return run(Refinement(plain.request, plain.transform, tol) if has_started else plain, math.inf)
