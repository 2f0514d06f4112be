"""What the transforms accept and aim at: the spaces, the dimensions and the default tolerance."""

from typing import Any, NamedTuple

from ..manifolds import MOST_RANK, SymmetricSpace
from ._support import Support
from ._target import Function, Target

ERROR_SOURCES = 10
"""A result has about this many sources of error, and each is allowed an equal share of the tolerance."""

# Past these, even one digit on a tiny ball takes more than 4 GB.
MOST_DIMENSIONS = 12
MOST_SAMPLED_DIMENSIONS = 5

# Relative to the size of f. A tolerance up to the first is put down to float64's rounding, which grows with the
# distance from the origin. No default tolerance rises past the second, so that noise never passes for convergence.
_UNREMARKABLE, _HIGHEST = 1e-10, 1e-3


class NotIntegrableError(NotImplementedError, ValueError):
    """A black box has too many dimensions. Like all other input past a limit, it can be caught as a ValueError."""


def require_symmetric(space: Any) -> SymmetricSpace:
    """``space`` with its curvature fixed at its present value. One that has no transforms is refused."""
    if not isinstance(space, SymmetricSpace):
        raise TypeError(f"space must be a symmetric space such as geomnn.PoincareBall(2), not {space!r}")
    if space.rank > MOST_RANK:
        raise NotImplementedError(
            f"the transforms are available up to rank {MOST_RANK}, as on SPD(2) and SPD(3), not on {space}; "
            "use geomnn.approximate"
        )
    space = space._frozen()
    try:
        space.roots.direction_rule(1, folded=True)
    except NotImplementedError as error:
        raise NotImplementedError(f"{space} has no transforms: {error}; use geomnn.approximate") from None
    return space


def check_dimension(space: SymmetricSpace, f: Function | Target) -> None:
    """Product rules grow exponentially with the dimension: on the boundary, and along a black box's horospheres."""
    if space.dim > MOST_DIMENSIONS:
        raise ValueError(
            f"space has dimension {space.dim}, and reconstruct and the transforms are limited to {MOST_DIMENSIONS}; "
            "use geomnn.approximate"
        )
    is_black_box = not isinstance(f, Target) or f.transform is None
    if is_black_box and type(space).fast_transform is SymmetricSpace.fast_transform:
        check_integrable(space)


def check_integrable(space: SymmetricSpace) -> None:
    if space.dim > MOST_SAMPLED_DIMENSIONS:
        raise NotIntegrableError(
            f"a black box is integrated in at most {MOST_SAMPLED_DIMENSIONS} dimensions, and {space} has {space.dim}; "
            "give its transform with geomnn.Target(f, transform), or use geomnn.approximate"
        )


class Tolerance(NamedTuple):
    """The absolute error allowed, and a warning to give even if it is met."""

    value: float
    remark: str | None = None


def default_tolerance(usual: float, attainable: float, size: float, support: Support) -> Tolerance:
    """The ``usual`` tolerance, or what the noise makes ``attainable``. Values in float32 may be as noisy as that."""
    value = max(usual, min(attainable, _HIGHEST * size), 1e-300)
    if attainable <= max(usual, (_HIGHEST if support.single_precision else _UNREMARKABLE) * size):
        return Tolerance(value)
    consequence = f"so the default tol is {value:.1e} and not {usual:.1e}; give tol to accept that"
    return Tolerance(value, f"{support.describe_noise()}, {consequence}")
