"""From a symmetric space in torch to its exact twin."""

from collections.abc import Callable
from typing import Any

from ._quadrics import Hyperboloid
from ._space_forms import Euclidean, Hyperbolic, PoincareBall
from ._spd import SPD

Space = Euclidean | Hyperbolic | SPD

_TWINS: dict[str, Callable[[Any], Space]] = {
    "Euclidean": lambda space: Euclidean(space.dim),
    "PoincareBall": lambda space: PoincareBall(space.dim, space.curvature),
    "Hyperboloid": lambda space: Hyperboloid(space.dim, space.curvature),
    "SPD": lambda space: SPD(space.n),
}


def twin(space: Any) -> Space:
    """The exact space that a torch one stands for, at its present curvature."""
    if isinstance(space, Space):
        return space
    for kind in type(space).__mro__:
        if kind.__module__.startswith("geomnn.") and kind.__name__ in _TWINS:
            return _TWINS[kind.__name__](space)
        if {"composite_distance", "varrho"} & set(vars(kind)):
            break
    raise TypeError(f"the space must be one of geomnn's {', '.join(_TWINS)}, not a {type(space).__name__}")
