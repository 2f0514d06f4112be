"""How large a constructed network may be."""

from .._numerics.arguments import whole
from ..harmonic._skeleton import LONG_RULE
from ..nn._quadrature import MOST_STORED

_MOST_MIXED = 1_000_000_000
_MOST_CALLS, _MOST_MIXED_CALLS = 500_000_000, 5_000_000_000


class Limit:
    """The user's ``max_width``, or the defaults: a network that is mixed from a skeleton may be far wider."""

    def __init__(self, max_width: int | None) -> None:
        self.given = None if max_width is None else whole("max_width", max_width, 1)

    def width(self, boundary_size: float) -> int:
        return self.given or (_MOST_MIXED if boundary_size >= LONG_RULE else MOST_STORED)

    def calls(self, boundary_size: float) -> int:
        """The most calls of ``f`` for one network."""
        return max(10 * (self.given or 0), _MOST_MIXED_CALLS if boundary_size >= LONG_RULE else _MOST_CALLS)

    def check(self, width: float, boundary_size: float, advice: str, *, bound: str = "about") -> None:
        if width > self.width(boundary_size):
            if width > 1e300:
                width, bound = 1e300, "more than"
            raise ValueError(
                f"this network needs {bound} {width:.2g} neurons ({8e-9 * width:.2g} GB), past the limit of "
                f"max_width={self.width(boundary_size):,}; {advice}, or raise max_width"
            )

    def check_stored(self, count: int) -> None:
        """A skeleton's size is known only once it has been found."""
        self.check(count, 0, "it does not compress, so use a smaller radius or a larger tol", bound="to store")
