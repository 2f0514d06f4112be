"""Manifolds by name, such as ``siegel`` or ``ball:6,sphere:4``. A number is always a real dimension."""

import copy
import itertools
from collections.abc import Callable

from ..._util.arguments import whole
from ...manifolds import (
    HPD,
    SPD,
    ComplexBall,
    Euclidean,
    Hyperboloid,
    Manifold,
    PoincareBall,
    Product,
    Siegel,
    Sphere,
)
from ...nn import require_maps

_DEFAULT_DIM = 10
_LARGEST_DIM = 1024

# Each family's constructor, and the real dimension of the member that it makes of ``n``.
_FAMILIES: dict[str, tuple[Callable[[int], Manifold], Callable[[int], int]]] = {
    "ball": (PoincareBall, lambda n: n),
    "hyperboloid": (Hyperboloid, lambda n: n),
    "euclidean": (Euclidean, lambda n: n),
    "sphere": (Sphere, lambda n: n),
    "complex-ball": (ComplexBall, lambda n: 2 * n),
    "spd": (SPD, lambda n: n * (n + 1) // 2),
    "hpd": (HPD, lambda n: n * n),
    "siegel": (Siegel, lambda n: n * (n + 1)),
}
_ALIASES = {"poincare": "ball", "disk": "ball", "complexball": "complex-ball"}


def chosen_manifold(manifold: Manifold | str, dim: int | None) -> Manifold:
    """A user's two arguments as one manifold. A learnable curvature is fixed at its present value, in a copy."""
    dim = None if dim is None else whole("dim", dim, 1)
    if isinstance(manifold, str):
        return _named(manifold, dim)
    require_maps("manifold", manifold, "origin", "log")
    if dim not in (None, manifold.dim):
        raise ValueError(f"dim is {dim}, but {manifold} has the dimension {manifold.dim}; leave dim out")
    return copy.deepcopy(manifold._frozen()).cpu()


def _named(text: str, dim: int | None) -> Manifold:
    """The factors without a dimension of their own share what is left of ``dim`` equally.

    Without ``dim`` they share 10 dimensions, and each takes the next that its family has.
    """
    factors = [_read_factor(part, text) for part in text.split(",")]
    stated = sum(own for _, own in factors if own)
    unstated = sum(own is None for _, own in factors)
    if max(stated, dim or 0) > _LARGEST_DIM:
        raise ValueError(f"the dimension is limited to {_LARGEST_DIM}, and {max(stated, dim or 0)} was asked for")
    if dim is None:
        made = [_member(name, own or -(-_DEFAULT_DIM // unstated), exactly=bool(own)) for name, own in factors]
    elif not unstated and stated != dim:
        raise ValueError(f"the dimensions in {text!r} add up to {stated}, but dim is {dim}; leave dim out")
    elif unstated and (dim <= stated or (dim - stated) % unstated):
        raise ValueError(
            f"dim is {dim}, which leaves {max(dim - stated, 0)} dimensions to be shared equally by {unstated} of the "
            f"factors in {text!r}; give each factor its own, as in ball:6,sphere:4"
        )
    else:
        made = [_member(name, own or (dim - stated) // unstated, exactly=True) for name, own in factors]
    return made[0] if len(made) == 1 else Product(*made)


def _read_factor(part: str, text: str) -> tuple[str, int | None]:
    name, colon, number = (piece.strip().lower() for piece in part.partition(":"))
    name = _ALIASES.get(name, name)
    if name not in _FAMILIES or (colon and not (number.isdecimal() and int(number) > 0)):
        raise ValueError(
            f"cannot read the manifold {text!r}: give one of {', '.join(_FAMILIES)}, or for a product several, with "
            "commas and optional dimensions, as in ball,ball or ball:6,sphere:4"
        )
    return name, int(number) if colon else None


def _member(name: str, dim: int, *, exactly: bool) -> Manifold:
    """The smallest of its family with at least ``dim`` dimensions."""
    build, dim_of = _FAMILIES[name]
    n = next(n for n in itertools.count(1) if dim_of(n) >= dim)
    if exactly and dim_of(n) != dim:
        nearest = " or ".join(str(dim_of(size)) for size in (n - 1, n) if size)
        raise ValueError(f"no {name} space has the real dimension {dim}; the nearest has {nearest}")
    return build(n)
