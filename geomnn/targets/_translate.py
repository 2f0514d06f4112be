"""Targets that rotations about their centre leave unchanged.

They are built with ``partial`` and not from closures, so that they can be pickled.
"""

from collections.abc import Callable
from functools import partial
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
    return Target(partial(_function, space, point, kernel), partial(_transform, space, point, spherical))


def _function(space: SymmetricSpace, center: Tensor, kernel: Callable[[Tensor, Tensor], Tensor], x: Tensor) -> Tensor:
    return kernel(center.to(x), shaped("x", x, space.point_shape))


def _transform(
    space: SymmetricSpace, center: Tensor, spherical: Callable[[Tensor], Tensor], lam: Any, u: Any
) -> Tensor:
    lam = shaped("lam", lam, (space.rank,))
    height = space.composite_distance(center.to(lam), u)
    return spherical(lam) * cis(-(lam * height).sum(-1)) * space.amplitude(height)


def log_gamma(z: Tensor) -> Tensor:
    """The log of the gamma function at complex ``z``, which torch lacks."""
    return torch.as_tensor(special.loggamma(z.detach().cpu().numpy()), device=z.device)


def heat_kernel(space: SymmetricSpace, time: float = 0.25, center: Any = None) -> Target:
    """The kernel of ``exp(time * Laplacian)`` about ``center``, in flat space, H², H³ and SPD(2)."""
    time, space = positive("time", time), space._frozen()
    return translate(space, center, partial(space.heat_kernel, time), partial(_heat_multiplier, space, time))


def _heat_multiplier(space: SymmetricSpace, time: float, lam: Tensor) -> Tensor:
    return torch.exp(time * space.laplace_eigenvalue(lam))
