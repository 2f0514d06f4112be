"""Targets on any symmetric space: those that rotations about their centre leave unchanged, and products.

They are built with ``partial`` and not from closures, so that they can be pickled.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from scipy import special
from torch import Tensor

from .._numerics.elementary import cis
from .._util.arguments import positive, shaped
from ..harmonic import Target
from ..manifolds import Product, SymmetricProduct, SymmetricSpace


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
    """The heat kernel: the temperature at a given time after a unit of heat is put at the centre.

    It is the kernel of ``exp(time * Laplacian)``, and its integral is 1.

    Args:
        space: A symmetric space of rank one, ``SPD(2)``, ``HPD(n)``, or a product of those.
        time: A positive number.
        center: The point about which the function is radial, of shape ``space.point_shape``; by default the origin.

    Returns:
        A ``Target`` with a known transform. It maps points ``(..., *space.point_shape)`` to values ``(...)``.

    Example:
        >>> f = gm.targets.heat_kernel(gm.PoincareBall(3), 0.25)
        >>> f(torch.zeros(3, dtype=torch.float64))  # exp(-t) / (4 pi t)^(3/2)
        tensor(0.1399, dtype=torch.float64)
    """
    if not isinstance(space, SymmetricSpace):
        raise TypeError(f"this target lives on a symmetric space, not on {space}")
    time, space = positive("time", time), space._frozen()
    # A space that has no heat kernel says so now, and not when the target is first called.
    space.heat_kernel(time, space.origin(), space.origin())
    return translate(space, center, partial(space.heat_kernel, time), partial(_heat_multiplier, space, time))


def _heat_multiplier(space: SymmetricSpace, time: float, lam: Tensor) -> Tensor:
    return torch.exp(time * space.laplace_eigenvalue(lam))


def product(space: Product, *targets: Target) -> Target:
    """The function ``f(x_1, x_2) = f_1(x_1) f_2(x_2)`` on a product of any number of symmetric spaces.

    Args:
        space: A ``Product`` of symmetric spaces.
        *targets: One ``Target`` on each factor, in their order.

    Returns:
        A ``Target`` on ``space``. Its transform is known if those of all the factors are.

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> f = gm.targets.product(gm.Product(disk, disk), gm.targets.sech(disk, 1), gm.targets.sech(disk, 2))
        >>> f(torch.tensor([0.5, 0.0, 0.0, 0.5], dtype=torch.float64))  # 1 / cosh d = 0.6 on each, so 0.6^3
        tensor(0.2160, dtype=torch.float64)
    """
    if not isinstance(space, SymmetricProduct):
        raise TypeError(f"this target lives on a geomnn.Product of symmetric spaces, not on {space}")
    if len(targets) != len(space.factors) or not all(isinstance(target, Target) for target in targets):
        raise TypeError(f"give one geomnn.Target for each of the {len(space.factors)} factors, as its own argument")
    is_known = all(target.transform is not None for target in targets)
    transform = partial(_product_transform, space, targets) if is_known else None
    return Target(partial(_product_function, space, targets), transform)


def _product_function(space: SymmetricProduct, targets: Any, x: Tensor) -> Any:
    return math.prod(target.f(part) for target, part in zip(targets, space.split(x), strict=True))


def _product_transform(space: SymmetricProduct, targets: Any, lam: Any, u: Any) -> Any:
    frequencies = shaped("lam", lam, (space.rank,)).split([factor.rank for factor in space.factors], -1)
    parts = zip(targets, frequencies, space.boundary.split(shaped("u", u, space.boundary_shape)), strict=True)
    return math.prod(target.transform(*arguments) for target, *arguments in parts)
