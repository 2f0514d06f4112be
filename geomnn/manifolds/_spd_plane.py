"""Closed forms on SPD(2), which is a line (the determinant) times a hyperbolic plane of curvature -1/2."""

import math

import torch
from torch import Tensor

from .._numerics.elementary import cis
from .._numerics.smooth import asinh_ratio
from . import _heat, _spherical
from . import _horospherical_coordinates as hyperbolic
from ._roots import RankOne


def _cholesky(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The entries 11, 21 and 22 of the lower Cholesky factor."""
    first = x[..., 0, 0].sqrt()
    below = (x[..., 1, 0] + x[..., 0, 1]) / (2 * first)
    return first, below, (x[..., 1, 1] - below**2).sqrt()


def split(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """``m`` and ``h^2``, where the eigenvalues of ``x^-1 y`` are ``exp(m +- h)``; then ``d^2 = 2 m^2 + 2 h^2``."""
    x11, x21, x22 = _cholesky(x)
    y11, y21, y22 = _cholesky(y)
    first, last = y11 / x11, y22 / x22
    below = (y21 - x21 * first) / x22
    q = ((first - last) ** 2 + below**2) / (4 * first * last)
    return (first * last).log(), 4 * q * asinh_ratio(q) ** 2


def sqdist(x: Tensor, y: Tensor) -> Tensor:
    mean, square = split(x, y)
    return 2 * (mean**2 + square)


def composite_distance(x: Tensor, u: Tensor) -> Tensor:
    """The first pivot is a squared norm, and the pivots multiply to the determinant."""
    x11, x21, x22 = _cholesky(x)
    along = torch.addcmul(u[..., 0, 0] * x11, u[..., 0, 1], x21)
    across = u[..., 0, 1] * x22
    first = torch.addcmul(along**2, across, across).log() / 2
    return torch.stack([first, (x11 * x22).log() - first]).movedim(0, -1)


def radial_coordinates(x: Tensor) -> Tensor:
    mean, square = split(torch.eye(2, dtype=x.dtype, device=x.device), x)
    return torch.stack([mean - square.sqrt(), mean + square.sqrt()], -1) / 2


def upright_points(height: Tensor, offset: Tensor) -> Tensor:
    """``T T^T`` for ``T = [[exp(H_1), 0], [z exp((H_1 + H_2) / 2), exp(H_2)]]``, with ``z = arc_length(offset)``."""
    first, last = height.exp().unbind(-1)
    below = hyperbolic.arc_length(offset[..., 0]) * (first * last).sqrt()
    return torch.stack([first**2, first * below, first * below, below**2 + last**2], -1).unflatten(-1, (2, 2))


def radial_from_horospherical(height: Tensor, offset: Tensor) -> Tensor:
    first, second = height.split(1, -1)
    distance = hyperbolic.horospherical_distance(first - second, offset)
    return torch.cat([first + second - distance, first + second + distance], -1) / 2


def spherical_function(lam: Tensor, x: Tensor) -> Tensor:
    mean, square = split(torch.eye(2, dtype=x.dtype, device=x.device), x)
    return cis(mean * lam.mean(-1)) * _spherical.spherical_function(2, (lam[..., 0] - lam[..., 1]) / 2, square, 1.0)


def heat_kernel(time: float, x: Tensor, y: Tensor) -> Tensor:
    mean, square = split(x, y)
    line = torch.exp(-(mean**2) / (2 * time)) / math.sqrt(4 * math.pi * time)
    return line * _heat.heat_kernel(RankOne(1.0, 1), time / 2, square) / 2
