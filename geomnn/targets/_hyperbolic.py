"""Targets on the spaces of rank one. Here ``d`` is the distance from the centre, in radii of curvature."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.smooth import sinh_ratio
from .._util.arguments import positive
from ..harmonic import Target
from ..manifolds import HyperbolicSpace, SymmetricSpace
from ._translate import log_gamma, translate


def _scaled_bessel(order: Tensor, k: float) -> Tensor:
    """``exp(k) K_(i order)(k) = int_0^inf exp(-k (cosh t - 1)) cos(order t) dt``, to rounding relative to order 0."""
    # The result falls like exp(-pi order / 2) for a small k, and like exp(-order^2 / 2k) for a large one. Past this
    # order both are below exp(-40). The midpoint rule ends where the integrand falls below that too.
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
    """A smooth bump of height 1 on real hyperbolic space.

    It is ``exp(-sharpness (cosh d - 1))``, where ``d`` is the distance from the centre in radii of curvature.

    Args:
        space: A ``PoincareBall`` or a ``Hyperboloid``.
        sharpness: A positive number. A larger one gives a narrower bump.
        center: The point about which the function is radial, of shape ``space.point_shape``; by default the origin.

    Returns:
        A ``Target`` with a known transform. It maps points ``(..., *space.point_shape)`` to values ``(...)``.

    Example:
        >>> f = gm.targets.bump(gm.PoincareBall(2), 3)
        >>> f(torch.tensor([[0.0, 0.0], [0.5, 0.0]], dtype=torch.float64))  # cosh d is 1 and 5/3, so 1 and exp(-2)
        tensor([1.0000, 0.1353], dtype=torch.float64)
    """
    k = positive("sharpness", sharpness)
    if not isinstance(space, HyperbolicSpace):
        raise TypeError(f"this target lives on real hyperbolic space, not on {space}")
    space = space._frozen()
    return translate(space, center, partial(_bump, space, k), partial(_bump_transform, space, k))


def _bump(space: HyperbolicSpace, k: float, y: Tensor, x: Tensor) -> Tensor:
    return torch.exp(-k * (space._chordal(y, x) * (2 / space.length_scale**2)))


def _bump_transform(space: HyperbolicSpace, k: float, lam: Tensor) -> Tensor:
    scale, dim = space.length_scale, space.dim
    return scale**dim * (2 * (2 * math.pi / k) ** ((dim - 1) / 2) * _scaled_bessel(scale * lam[..., 0], k))


def sech(space: SymmetricSpace, power: float = 6.0, center: Any = None) -> Target:
    """The function ``cosh(d)^-power`` of the distance ``d`` from a centre, on a hyperbolic space.

    The unit of length, for ``d`` and in the formula below, is the largest radius of curvature: 1/2 on
    ``ComplexBall(1)``, and 1 on the other complex balls. With ``s = power``, and ``m`` the multiplicity of the double
    root, the transform about the origin is
    ``pi^(dim/2) |Gamma((s - varrho + i lam)/2)|^2 / (Gamma(s/2) Gamma((s - m + 1)/2))``.

    Args:
        space: Any curved symmetric space of rank one, such as ``PoincareBall(n)`` or ``ComplexBall(n)``.
        power: It must exceed ``varrho``, so that the function is square-integrable.
        center: The point about which the function is radial, of shape ``space.point_shape``; by default the origin.

    Returns:
        A ``Target`` with a known transform. It maps points ``(..., *space.point_shape)`` to values ``(...)``.

    Example:
        >>> f = gm.targets.sech(gm.ComplexBall(2), 8, center=[[0.6, 0.0], [0.0, 0.0]])
        >>> f(torch.zeros(2, 2, dtype=torch.float64))  # (1 - 0.6^2)^4
        tensor(0.1678, dtype=torch.float64)
    """
    s = positive("power", power)
    if not isinstance(space, SymmetricSpace) or space.rank != 1 or (space.dim > 1 and not space.varrho.any()):
        raise TypeError(f"this target lives on a hyperbolic space, which is curved and of rank one, not on {space}")
    space = space._frozen()
    _, single, double = space.roots._rank_one()
    varrho = single / 2 + double
    if s <= varrho:
        raise ValueError(f"power must exceed {varrho} for the function to be square-integrable, not {power}")
    radius = space.length_scale * (2 if double else 1)
    constant = math.log(math.pi * radius**2) * space.dim / 2 - math.lgamma(s / 2) - math.lgamma((s - double + 1) / 2)
    transform = partial(_sech_transform, constant, s - varrho, space.largest_height(radius))
    return translate(space, center, partial(_sech, space, radius, s), transform)


def _sech(space: SymmetricSpace, radius: float, s: float, y: Tensor, x: Tensor) -> Tensor:
    """Through ``cosh d = 1 + 2 sinh(d/2)^2``, whose derivatives exist at the centre."""
    square = space.sqdist(y, x) / (2 * radius) ** 2
    return torch.exp(-s * torch.log1p(2 * square * sinh_ratio(square) ** 2))


def _sech_transform(constant: float, excess: float, unit: float, lam: Tensor) -> Tensor:
    return torch.exp(constant + 2 * log_gamma((excess + 1j * unit * lam[..., 0]) / 2).real)
