"""The heat kernel and the horospherical coordinates of hyperbolic space in any model, at curvature -1."""

import math

import torch
from torch import Tensor

from .._numerics.smooth import sinh_ratio


def heat_kernel(dim: int, time: float, sqdist: Tensor) -> Tensor:
    """The heat kernel of the plane or of three-space, from the squared distance.

    The plane's is McKean's integral over ``s > r`` of ``s exp(-s^2 / 4 time) / sqrt(cosh s - cosh r)``. Putting
    ``s^2 = r^2 + v^2`` leaves an even analytic function of ``v``, for which the midpoint rule is exact to rounding.
    """
    if dim not in (2, 3):
        raise NotImplementedError(f"the heat kernel is available in dimensions 2 and 3, not {dim}")
    gaussian = torch.exp(-sqdist / (4 * time) - time * (dim - 1) ** 2 / 4) / (4 * math.pi * time) ** 1.5
    if dim == 3:
        return gaussian / sinh_ratio(sqdist)
    step = 0.8 * min(math.sqrt(time), 1.0)
    r = sqdist.sqrt()
    total = torch.zeros_like(sqdist)
    for index in range(math.ceil(12.5 * math.sqrt(time) / step)):
        square = ((index + 0.5) * step) ** 2
        mean = ((sqdist + square).sqrt() + r) / 2
        half_gap = square / (4 * mean)
        total = total + math.exp(-square / (4 * time)) * (square / 4 / (mean.sinh() * half_gap.sinh())).sqrt()
    return 2 * step * gaussian * total


def unbend(offset: Tensor) -> Tensor:
    """Arc length along a horocycle from the length of the chord. Slow tails are short in terms of the chord."""
    return 2 * torch.sinh(offset / 2)


def horospherical_distance(height: Tensor, offset: Tensor) -> Tensor:
    """The distance from the origin: Pythagoras' theorem holds for ``sinh`` of half of each length."""
    return 2 * torch.asinh(torch.cat([height, offset], -1).div(2).sinh().norm(dim=-1, keepdim=True))


def unbending_density(offset: Tensor) -> Tensor:
    """The Jacobian of ``unbend`` over the last axis."""
    return torch.cosh(offset / 2).prod(-1)
