"""From a symmetric space in torch to its exact twin."""

from collections.abc import Callable
from typing import Any

from ._complex_ball import ComplexBall
from ._hpd import HPD
from ._manifold import Manifold
from ._product import SymmetricProduct
from ._quadrics import Hyperboloid
from ._siegel import Siegel
from ._space_forms import Euclidean, PoincareBall
from ._spd import SPD
from ._symmetric_space import SymmetricSpace


def _product(space: Any) -> SymmetricSpace:
    return SymmetricProduct(*map(twin, space.factors))


# By the names of the classes, since this package cannot import torch.
_TWINS: dict[str, Callable[[Any], SymmetricSpace]] = {
    "Euclidean": lambda space: Euclidean(space.dim),
    "PoincareBall": lambda space: PoincareBall(space.dim, space.curvature),
    "Hyperboloid": lambda space: Hyperboloid(space.dim, space.curvature),
    "ComplexBall": lambda space: ComplexBall(space.n),
    "SPD": lambda space: SPD(space.n),
    "HPD": lambda space: HPD(space.n),
    "Siegel": lambda space: Siegel(space.n),
    "Product": _product,
    "SymmetricProduct": _product,
}
# A user's subclass that defines one of these is another space than its base.
_DEFINING = {"boundary", "composite_distance", "roots", "varrho"}


def _is_builtin(kind: type) -> bool:
    return kind.__module__.startswith("geomnn.")


def _builtin_name(kind: type) -> str:
    """The name of the class of geomnn whose geometry ``kind`` has, or nothing."""
    for base in kind.__mro__:
        if _is_builtin(base):
            return base.__name__.lstrip("_")
        if not _DEFINING.isdisjoint(vars(base)):
            break
    return ""


def describe(space: Any) -> str:
    """For an error message. A user's class may have the name of one of geomnn's, so its module is given too."""
    kind = type(space)
    if not _is_builtin(kind):
        return f"{kind.__name__} (a class of {kind.__module__})"
    return space._name() if isinstance(space, Manifold) else str(space)


def twin(space: Any) -> SymmetricSpace:
    """The exact space that a torch one stands for, at its present curvature. An exact one stands for itself."""
    if isinstance(space, SymmetricSpace) and all(map(_builtin_name, space._classes())):
        return space
    if (name := _builtin_name(type(space))) in _TWINS:
        return _TWINS[name](space)
    raise TypeError(
        "the space must be one of geomnn's Euclidean, PoincareBall, Hyperboloid, ComplexBall, SPD, HPD and Siegel, or "
        f"a Product of them, not a {describe(space)}, which has no exact twin"
    )
