"""Where the boundary points start."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ._design import Design
from ._tangent import TangentFit

# All empirical. So many principal Hessian directions are used.
_BENDS = 3
# Up to so many boundary points all follow the data. Of more, about half do, and at most two for each dimension.
_FEW_POINTS = 8
# The random part of a direction in a wide copy is so many times as long as the slope.
_SCATTER = 2.0


def starting_points(design: Design, tangent: TangentFit, served: int) -> tuple[Tensor, Tensor]:
    """Boundary points, and for each the ``a`` with which ``a . <x,u>`` is its direction's linear function near zero.

    The first ``served * design.pairs`` directions take turns to serve an output, and the next are their negatives. The
    last points are random, and their ``a`` is zero.
    """
    space, count = design.space, design.boundary_points
    u = space.boundary.sample(count).to(tangent.slopes.device)
    a = u.new_zeros(count, space.rank)
    pairs = count // 2 if count <= _FEW_POINTS else count // (4 if design.trains_boundary else 3)
    pairs = max(served, min(pairs, space.dim))
    if design.weighted or not pairs:
        return u, a
    slopes = tangent.slopes[:served]
    if design.pairs > 1:
        scattered = _scattered(slopes, design.pairs)
        directions = torch.cat([scattered, -scattered])
    else:
        others = torch.cat([tangent.bends(_BENDS), slopes]).repeat(pairs, 1)[: pairs - served]
        directions = torch.cat([slopes, -slopes, others, -others])
    points = space.normal_point(space.origin(device=u.device), space.length_scale * normalize(directions, eps=1e-300))
    u[: len(points)] = space._boundary_towards(points)
    heights = space.composite_distance(points, u[: len(points)]) / space.length_scale
    a[: len(points)] = heights * u.new_tensor(space._spacings) ** 2 * directions.norm(dim=1, keepdim=True)
    return u, a


def _scattered(slopes: Tensor, count: int) -> Tensor:
    """For each slope, an even ``count`` of directions whose mean it is.

    Each pair of opposite boundary points misses its linear function by a cubic term that depends on the direction. In
    the mean over scattered directions the linear functions add up to the slope's, and much of the cubic terms cancels.
    """
    noise = normalize(torch.randn(count // 2, *slopes.shape, dtype=slopes.dtype), dim=-1).to(slopes.device)
    noise *= _SCATTER * slopes.norm(dim=1, keepdim=True)
    return (slopes + torch.cat([noise, -noise])).flatten(0, 1)
