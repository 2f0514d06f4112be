"""The peaks of ``|f|`` over the whole space, the far ones included.

Volume grows exponentially, so no sample meets a distant bump itself. But its tail outweighs the rest of ``f`` in a
whole cone of directions, where ``|f|`` stands out on a large sphere, or falls less than elsewhere from one sphere to
the next. A local search from there leads to the bump.
"""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from .._numerics.ascent import TRIALS, Proposal, ascend, even_directions, local_maxima, uniform
from ..manifolds import SymmetricSpace
from ._ball import GeodesicBall
from ._scan import covering_radius, evaluate
from ._support import Support, scatter
from ._target import CheckedTarget

# One of two equal bumps dominates within an angle of 2 exp(-distance / 2), so on the disk these rays reach 17.
_RAYS, _RAYS_IN_SPACE = 8192, 16_384
# Where that cone has more dimensions, two spheres get many more rays. On H³ they reach a distance of 12.
_CROWDED_RAYS, _CROWDED_SPHERES = 1 << 19, (7.5, 10.0)
# The spheres end here, in units of the length scale, unless float64 ends sooner or f is wider.
_FARTHEST = 100
_STARTS_ON_A_SPHERE = 16
_MOST_PEAKS = 128
# How a formula fails far from where it matters, by overflow or in a factorisation.
_FAILURES = (ValueError, RuntimeError, ArithmeticError)
_STAGES, _ROUNDS = 10, 6


class Peaks(NamedTuple):
    """Local maxima of ``|f|``, the highest first, and what the search covered.

    The spheres reached the distance ``probed``, and ``resolution`` is the diameter of their widest gap.
    """

    points: Tensor
    heights: Tensor
    probed: float
    resolution: float


def find_peaks(f: CheckedTarget, support: Support, landmarks: Tensor) -> Peaks:
    """Search spheres about the centre of the support, and from the ``landmarks``."""
    space, center, scale = f.space, support.center, f.space.length_scale
    rays = even_directions(_RAYS if space.dim <= 2 else _RAYS_IN_SPACE, space.dim).to(center.device)
    farthest = min(space.resolvable_radius(center), max(_FARTHEST * scale, 8 * support.core))
    starts, radii = _search_spheres(f, center, rays, _sphere_radii(scale, farthest))
    if not radii:
        return Peaks(landmarks[:0], center.new_empty(0), 0.0, 0.0)

    if space.dim - space.rank > 1 and f.target.transform is None:
        crowded = [scale * radius for radius in _CROWDED_SPHERES if scale * radius <= radii[-1]]
        starts += _search_spheres(f, center, even_directions(_CROWDED_RAYS, space.dim).to(center.device), crowded)[0]

    ball = GeodesicBall(space, center, radii[-1])
    shells = center.new_tensor(radii) / ball.radius
    gap = covering_radius(ball, rays, shells, torch.full(shells.shape, len(rays), device=center.device), 32)
    far = torch.cat(starts)
    points = torch.cat([support.landmarks, landmarks, far[_leads_elsewhere(f, center, far)]])
    return Peaks(*_climb(f, ball, points), ball.radius, min(2 * gap, 2 * ball.radius))


def _search_spheres(
    f: CheckedTarget, center: Tensor, rays: Tensor, radii: list[float]
) -> tuple[list[Tensor], list[float]]:
    """The points that stand out on each sphere, and the radii of the spheres before the first on which ``f`` fails."""
    starts: list[Tensor] = []
    previous = None
    for radius in radii:
        if (magnitudes := _magnitudes(f, center, radius * rays)) is None:
            break
        ratios = magnitudes if previous is None else magnitudes / previous.clamp(min=1e-300)
        best = torch.cat([local_maxima(rays, scores, _STARTS_ON_A_SPHERE, 0.1) for scores in (magnitudes, ratios)])
        starts.append(f.space.normal_point(center, radius * rays[best[magnitudes[best] > 0]]))
        previous = magnitudes
    return starts, radii[: len(starts)]


def _sphere_radii(scale: float, farthest: float) -> list[float]:
    """Radii that grow by 1.5 length scales, or by a fifth if that is more."""
    radii = [min(2 * scale, farthest)]
    while radii[-1] < farthest:
        radii.append(min(max(radii[-1] + 1.5 * scale, 1.2 * radii[-1]), farthest))
    return radii


def _magnitudes(f: CheckedTarget, center: Tensor, coordinates: Tensor) -> Tensor | None:
    """``|f|`` at these normal coordinates. None if it fails there."""
    try:
        return evaluate(f, lambda some: f.space.normal_point(center, some), coordinates).abs()
    except _FAILURES:
        return None


def _leads_elsewhere(f: CheckedTarget, center: Tensor, x: Tensor) -> Tensor:
    """Whether ``|f|`` grows faster in some direction than towards the centre, which is where most searches end."""
    space, step = f.space, 0.02 * f.space.length_scale
    if not len(x):
        return x.new_zeros(0, dtype=torch.bool)
    inwards = space.log(x, center) * (step / space.dist(x, center)).view(-1, *[1] * center.ndim)
    lengths = torch.full((len(x), 8 * min(space.dim, 4)), step, dtype=torch.float64)
    around = scatter(space, x[:, None], lengths, torch.Generator().manual_seed(0))
    magnitudes = _height(f, torch.cat([space.exp(x, inwards)[:, None], around], 1).flatten(0, 1)).view(len(x), -1)
    return magnitudes[:, 1:].amax(1) > 1.000001 * magnitudes[:, 0]


def _height(f: CheckedTarget, x: Tensor) -> Tensor:
    """``|f|``, or zero throughout if it fails between the places where it was probed."""
    try:
        return f(x).abs()
    except _FAILURES:
        return x.new_zeros(len(x))


def _climb(f: CheckedTarget, ball: GeodesicBall, points: Tensor) -> tuple[Tensor, Tensor]:
    """The local maxima that these points lead to. Searches that meet go on as one."""
    space, scale = f.space, f.space.length_scale
    propose = geodesic_steps(ball, torch.Generator().manual_seed(0))

    def distinct(points: Tensor, heights: Tensor) -> tuple[Tensor, Tensor]:
        kept = local_maxima(points, heights, _MOST_PEAKS, scale / 2, lambda x, y: space.dist(x[:, None], y))
        return points[kept], heights[kept]

    points, heights = distinct(points, f(points).abs())
    for stage in range(_STAGES):
        points, higher = ascend(partial(_height, f), propose, points, heights, scale / (1 + stage / 2), _ROUNDS)
        settled = bool((higher <= 1.01 * heights).all())
        points, heights = distinct(points, higher)
        if settled:
            break
    return points, heights


def geodesic_steps(ball: GeodesicBall, generator: torch.Generator) -> Proposal:
    """Steps along random geodesics. One that would leave the ball is not taken."""
    space: SymmetricSpace = ball.space

    def propose(points: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
        shares = 0.1 ** uniform(len(points) * TRIALS, generator).view(-1, TRIALS)
        lengths = steps.cpu().clamp(max=4 * space.length_scale)[:, None] * shares
        trials = scatter(space, points[:, None], lengths, generator)
        inside = space.dist(ball.center, trials) <= ball.radius
        trials = torch.where(inside.view(*inside.shape, *[1] * ball.center.ndim), trials, points[:, None])
        return trials, lengths.to(steps.device)

    return propose
