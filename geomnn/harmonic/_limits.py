"""The dimensions in which the transforms run."""

from ..manifolds import SymmetricSpace

# Past these, even one digit on a tiny ball takes more than 4 GB.
MOST_DIMENSIONS = 12
_MOST_SAMPLED_DIMENSIONS = 5


class NotIntegrableError(NotImplementedError, ValueError):
    """A black box has too many dimensions. Like all other input past a limit, it can be caught as a ValueError."""


def check_dimension(space: SymmetricSpace, *, black_box: bool) -> None:
    """Product rules grow exponentially with the dimension: on the boundary, and along a black box's horospheres."""
    if space.dim > MOST_DIMENSIONS:
        raise ValueError(
            f"space has dimension {space.dim}, and reconstruct and the transforms are limited to {MOST_DIMENSIONS}; "
            "use geomnn.approximate"
        )
    if black_box and space.dim > _MOST_SAMPLED_DIMENSIONS:
        raise NotIntegrableError(
            f"a black box is integrated in at most {_MOST_SAMPLED_DIMENSIONS} dimensions, and {space} has {space.dim}; "
            "give its transform with geomnn.Target(f, transform), or use geomnn.approximate"
        )
