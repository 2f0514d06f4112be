"""Refining the quadrature of an integral over the spectrum until its value settles."""

import math
from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from .._numerics.quadrature import Rule
from ._integrals import Rules
from ._multiplier import MultiplierRule
from ._rays import boundary_resolution, direction_resolution, ray_rule
from ._spectrum import Spectrum

# All these are empirical.
_MOST_REFINEMENTS = 10
_MOST_WORK = 5e8
# The first guess of the boundary resolution is far too generous for a rough function, which may pass the limit by this.
_ROUGH_ALLOWANCE = 20
# Each refinement multiplies the resolutions by this, or by less if that doubles the nodes. Smaller steps start below
# the guess, by their ratio to the usual step raised to this power.
_GROWTH, _HEAD_START = 1.25, 4.5


class Integral(NamedTuple):
    """A value, and an estimate of its error that is zero if the value has settled."""

    value: Tensor
    shortfall: float


def refine(
    name: str,
    spectrum: Spectrum,
    accuracy: float,
    integrate: Callable[[Rules], Tensor],
    allowed: Callable[[Tensor], float],
    radius: float,
    multiplier: MultiplierRule | None = None,
) -> Integral:
    """Refine all three rules together, for points within ``radius`` of the support's centre.

    It ends when the value changes by less than is ``allowed`` for that value.
    """
    space = spectrum.space
    span = space.largest_height(radius)
    guess = boundary_resolution(spectrum, accuracy, radius, 0.0)
    growth = min(_GROWTH, 2 ** (1 / space.dim))
    guess *= (growth / _GROWTH) ** _HEAD_START
    # One boundary point takes calls of f, and other operations that grow with the rank.
    cost = spectrum.calls(accuracy) + 1000 * space.rank**3
    limit = _MOST_WORK * (10 if space.dim - space.rank > 1 else 1)
    work = min(space.boundary.rule_size(math.ceil(growth * guess)) * cost, 1e300)
    if work > (most := limit if spectrum.floor <= 10 * spectrum.noise_floor else _ROUGH_ALLOWANCE * limit):
        raise ValueError(
            f"{name} out to distance {radius:.3g} from the bulk of f needs about {work:.1e} evaluations, "
            f"past the limit of {most:.0e}; use a larger tol, or invert at nearer points"
        )
    values: list[Tensor] = []
    least = direction_resolution(spectrum, accuracy, span)
    for refinement in range(_MOST_REFINEMENTS):
        factor = growth**refinement
        resolution = math.ceil(factor * guess) + refinement
        if refinement > 1 and space.boundary.rule_size(resolution) * cost > limit:
            break
        nodes, weights = space.boundary_rule(resolution).to(spectrum.device)
        boundary = Rule(space.translate_boundary(spectrum.support.center, nodes), weights)
        count = math.ceil(factor ** (1 / max(space.rank - 1, 1)) * least)
        directions = space.roots.direction_rule(count, folded=multiplier is None).to(spectrum.device)
        if multiplier is None:
            reach = factor * span + (factor - 1) * spectrum.extent(accuracy)
            lengths = ray_rule(spectrum, accuracy, reach, per_efold=6 * factor)
        else:
            lengths = multiplier.lengths(factor)
        values.append(integrate(Rules(boundary, directions, lengths)))
        missed = 0.0 if multiplier is None else multiplier.missed_between(directions)
        if refinement and max(_change(values[-2:]), missed) <= allowed(values[-1]):
            return Integral(values[-1], 0.0)
    # Values that have not settled can agree by chance, so several are compared.
    return Integral(values[-1], 2 * (_change(values[-4:]) + missed))


def _change(values: list[Tensor]) -> float:
    """How far the last value lies from the others."""
    return max(float((values[-1] - other).abs().max()) for other in values) if values[-1].numel() else 0.0
