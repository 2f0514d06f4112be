"""Targets that rotations about their centre leave unchanged."""

from collections.abc import Callable
from typing import Any

import torch
from scipy import special
from torch import Tensor

from .._numerics.arguments import positive, shaped
from .._numerics.elementary import cis
from ..harmonic import Target
from ..manifolds import SymmetricSpace


def translate(
    space: SymmetricSpace,
    center: Any,
    kernel: Callable[[Tensor, Tensor], Tensor],
    spherical: Callable[[Tensor], Tensor],
) -> Target:
    """``x -> kernel(center, x)``, whose transform is ``spherical(lam) exp((-i lam + varrho) . <center,u>)``."""
    point = space._center(center)

    def f(x: Tensor) -> Tensor:
        return kernel(point.to(x), shaped("x", x, space.point_shape))

    def transform(lam: Any, u: Any) -> Tensor:
        lam = shaped("lam", lam, (space.rank,))
        height = space.composite_distance(point.to(lam), u)
        return spherical(lam) * cis(-(lam * height).sum(-1)) * torch.exp(height @ space.varrho.to(height))

    return Target(f, transform)


def log_gamma(z: Tensor) -> Tensor:
    """The log of the gamma function at complex ``z``, which torch lacks."""
    return torch.as_tensor(special.loggamma(z.detach().cpu().numpy()), device=z.device)


def heat_kernel(space: SymmetricSpace, time: float = 0.25, center: Any = None) -> Target:
    """The kernel of ``exp(time * Laplacian)`` about ``center``, in flat space, H², H³ and SPD(2)."""
    time, space = positive("time", time), space._frozen()
    return translate(
        space,
        center,
        lambda y, x: space._heat_kernel(time, y, x),
        lambda lam: torch.exp(time * space._laplace_eigenvalue(lam)),
    )
