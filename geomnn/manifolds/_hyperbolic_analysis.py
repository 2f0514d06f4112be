"""Radial functions and densities of hyperbolic space in any model, at curvature -1 unless one is given."""

import math

import torch
from torch import Tensor

from .._numerics.elementary import long_product
from .._numerics.smooth import sinh_ratio


def plancherel(dim: int, lam: Tensor, c: float | Tensor) -> Tensor:
    """The density at curvature ``-c``, two dimensions at a time.

    For ``c = 1`` it is ``|Gamma(varrho + i lam) / Gamma(i lam)|^2 / ((4 pi)^(dim/2) Gamma(dim/2))``. The curvature
    enters each factor, since ``c^((dim - 1)/2)`` alone may overflow.
    """
    if dim % 2:
        lowest = torch.full_like(lam, 1 / (2 * math.pi))
    else:
        lowest = lam * torch.tanh(math.pi * lam / c**0.5) / (4 * math.pi)
    square = lam**2
    lower_dims = range(2 - dim % 2, dim, 2)
    return long_product(lowest, ((square + c * (lower - 1) ** 2 / 4) / (2 * math.pi * lower) for lower in lower_dims))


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


def circle_resolution(radius: float, frequency: float, efolds: float) -> float:
    """A wave seen from distance ``radius`` has angular modes up to ``frequency sinh(radius)``.

    Beyond those they fall like ``tanh(radius / 2)^n``.
    """
    radius = min(max(radius, 1e-9), 200.0)
    return frequency * math.sinh(radius) + efolds / (2 * math.atanh(math.exp(-radius)))


def unbend(offset: Tensor) -> Tensor:
    """Arc length along a horocycle from the length of the chord. Slow tails are short in terms of the chord."""
    return 2 * torch.sinh(offset / 2)


def horospherical_distance(height: Tensor, offset: Tensor) -> Tensor:
    """The distance from the origin: Pythagoras' theorem holds for ``sinh`` of half of each length."""
    return 2 * torch.asinh(torch.cat([height, offset], -1).div(2).sinh().norm(dim=-1, keepdim=True))


def unbending_density(offset: Tensor) -> Tensor:
    """The Jacobian of ``unbend`` over the last axis."""
    return torch.cosh(offset / 2).prod(-1)
