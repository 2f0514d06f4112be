"""How much of ``f`` a transform has lost at given points, because its grid steps over a feature there."""

import math

import torch
from torch import Tensor

from .._numerics.ascent import directions
from .._numerics.blocks import blocks
from ._ball import GeodesicBall
from ._parts import FAR, growth
from ._scan import ORDER, evaluate, roughness
from ._spectrum import Spectrum
from ._target import CheckedTarget

# The filter is a sinc times a Gaussian. With this many nodes on either side, both its ripple and its ends are below
# rounding. It passes frequencies up to the bandwidth, and stops those past three times as much.
_HALF_LENGTH = 126
# The least bandwidth to test at, for a unit of the length scale. The first trial grids resolve anything wider.
_LEAST_BANDWIDTH = 10


def unresolved(spectrum: Spectrum, accuracy: float, points: Tensor, probed: GeodesicBall) -> Tensor:
    """For each point, about the height of the feature that the spectrum lacks there."""
    lost = torch.maximum(above_bandwidth(spectrum, accuracy, points, probed), _between_nodes(spectrum, points))
    return torch.maximum(lost, spectrum.missed(points))


def above_bandwidth(spectrum: Spectrum, accuracy: float, points: Tensor, probed: GeodesicBall) -> Tensor:
    """What a low-pass filter removes along two geodesics through each point, which stay where ``f`` was ``probed``.

    The filter leaves a third of a spike, so the result is doubled.
    """
    space = spectrum.space
    bandwidth = max(space.largest_height(spectrum.bandwidth(accuracy)), _LEAST_BANDWIDTH / space.length_scale)
    index = torch.arange(-_HALF_LENGTH, _HALF_LENGTH + 1).to(points)
    low_pass = torch.sinc(index / 3) * torch.exp(-((math.pi * index / 48) ** 2) / 2)
    weights = (index == 0).to(points) - low_pass / low_pass.sum()
    axes = directions((2, 1, space.dim), torch.Generator().manual_seed(0)).to(points.device)
    room = (probed.radius - space.dist(probed.center, points)).clamp(min=0.1 * space.length_scale)
    steps = (room / _HALF_LENGTH).clamp(max=math.pi / (6 * bandwidth))
    lost = points.new_empty(len(points))
    for part in blocks(len(points), 8 * len(index) * points[0].numel(), points.device):
        coordinates = steps[part, None, None, None] * index[:, None] * axes
        values = spectrum.f(space.normal_point(points[part, None, None], coordinates).flatten(0, 2))
        values = values.view(-1, 2, len(index))
        # Rounding grows with the distance from the origin. Unlike a spike, it shows at most of the nearby nodes.
        noise = roughness(values[..., index.abs() <= _HALF_LENGTH // 3]).quantile(0.7, dim=-1)
        lost[part] = (2 * (values * weights).sum(-1).abs() - 30 * noise).amax(-1).clamp(min=0)
    return lost


def _between_nodes(spectrum: Spectrum, points: Tensor) -> Tensor:
    """Far from its centre a grid resolves only what varies slowly around that centre. This is the rest."""
    if spectrum.f.target.transform is not None:
        return points.new_zeros(len(points))
    return angular_roughness(spectrum.f, spectrum.support.center, points, FAR)


def angular_roughness(f: CheckedTarget, center: Tensor, points: Tensor, least: float) -> Tensor:
    """How far ``f`` stands out at each point from its neighbours on the circle about ``center``.

    That is about the height of a lone bump, and zero for a ring. It is taken only where curvature has stretched the
    circle by about ``exp(least)`` or more, and is zero elsewhere.
    """
    space, rough = f.space, points.new_zeros(len(points))
    log_stretch = 2 * growth(space, center, points) / max(space.dim - space.rank, 1)
    far = log_stretch >= least
    if not far.any():
        return rough

    def each(values: Tensor) -> Tensor:
        return values.view(*values.shape, *[1] * center.ndim)

    outwards = space.log(center, points[far])
    squares = space.inner(center, outwards, outwards)
    anywhere = directions((space.dim,), torch.Generator().manual_seed(1)).to(center) * space.length_scale
    sideways = space.log(center, space.normal_point(center, anywhere)).expand_as(outwards)
    sideways = sideways - each(space.inner(center, sideways, outwards) / squares) * outwards
    sideways = sideways * each((squares / space.inner(center, sideways, sideways)).sqrt())
    # A turn by one of these steps moves the point about three length scales along its circle.
    angles = 6 * torch.exp(-log_stretch[far, None]) * (torch.arange(ORDER + 1).to(points) - ORDER / 2)
    velocities = each(angles.cos()) * outwards[:, None] + each(angles.sin()) * sideways[:, None]
    values = evaluate(f, lambda v: space.exp(center, v), velocities.flatten(0, 1))
    return rough.index_put_((far,), roughness(values.view(-1, ORDER + 1))[:, 0])
