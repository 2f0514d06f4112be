"""Targets on hyperbolic space. Here ``d`` is the distance from the centre, in radii of curvature."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._util.arguments import positive
from ..harmonic import Target
from ..manifolds import HyperbolicSpace
from ._translate import log_gamma, translate


def _radial(
    space: HyperbolicSpace, center: Any, profile: Callable[[Tensor], Tensor], spherical: Callable[[Tensor], Tensor]
) -> Target:
    """``profile(cosh d - 1)``, whose spherical transform at curvature -1 is ``spherical``."""
    if not isinstance(space, HyperbolicSpace):
        raise TypeError(f"this target lives on hyperbolic space, not on {space}")
    space = space._frozen()
    return translate(space, center, partial(_kernel, space, profile), partial(_rescaled, space, spherical))


def _kernel(space: HyperbolicSpace, profile: Callable[[Tensor], Tensor], y: Tensor, x: Tensor) -> Tensor:
    return profile(space._chordal(y, x) * (2 / space.length_scale**2))


def _rescaled(space: HyperbolicSpace, spherical: Callable[[Tensor], Tensor], lam: Tensor) -> Tensor:
    scale = space.length_scale
    return scale**space.dim * spherical(scale * lam[..., 0])


def _scaled_bessel(order: Tensor, k: float) -> Tensor:
    """``exp(k) K_(i order)(k) = int_0^inf exp(-k (cosh t - 1)) cos(order t) dt``, to rounding relative to order 0."""
    bandwidth = 26 + 9 * math.sqrt(k)
    step = math.pi / bandwidth
    t = step * (torch.arange(math.ceil(math.acosh(1 + 40 / k) / step), dtype=order.dtype, device=order.device) + 0.5)
    weights = step * torch.exp(-2 * k * torch.sinh(t / 2) ** 2)
    flat = order.flatten()
    values = torch.empty_like(flat)
    for block in blocks(len(flat), len(t), order.device):
        values[block] = flat[block].outer(t).cos() @ weights
    return torch.where(order.abs() < bandwidth, values.view(order.shape), 0)


def bump(space: HyperbolicSpace, sharpness: float = 3.0, center: Any = None) -> Target:
    """``exp(-sharpness (cosh d - 1))``."""
    k = positive("sharpness", sharpness)
    return _radial(space, center, partial(_bump, k), partial(_bump_transform, space.dim, k))


def _bump(k: float, rise: Tensor) -> Tensor:
    return torch.exp(-k * rise)


def _bump_transform(dim: int, k: float, lam: Tensor) -> Tensor:
    return 2 * (2 * math.pi / k) ** ((dim - 1) / 2) * _scaled_bessel(lam, k)


def sech(space: HyperbolicSpace, power: float = 6.0, center: Any = None) -> Target:
    """``cosh(d)^-power``, which is square-integrable for ``power > (dim - 1) / 2``."""
    s, varrho = positive("power", power), (space.dim - 1) / 2
    if s <= varrho:
        raise ValueError(f"power must exceed {varrho} for the function to be square-integrable, not {power}")
    return _radial(space, center, partial(_sech, s), partial(_sech_transform, varrho, s))


def _sech(s: float, rise: Tensor) -> Tensor:
    return torch.exp(-s * rise.log1p())


def _sech_transform(varrho: float, s: float, lam: Tensor) -> Tensor:
    constant = varrho * math.log(math.pi) + (s - 1) * math.log(2) - math.lgamma(s)
    return torch.exp(constant + 2 * log_gamma((s - varrho + 1j * lam) / 2).real)
