"""The heat kernel of the hyperbolic plane and of SPD(2), by McKean's integral and with no transform."""

import copy
from fractions import Fraction
from typing import Any

from ._matrix_functions import symmetrise
from ._precision import GUARD_DIGITS, integrate, mp, public
from ._reading import Array, read, read_digits, show, to_mpf
from ._space_forms import Hyperbolic
from ._spd import SPD
from ._twins import twin

_MOST_DIGITS = 200
_LONGEST_TIME = 10**6


class HeatKernel:
    """``weight`` times the kernel of ``exp(time * Laplacian)`` about ``center``, which is by default the origin.

    ``space`` is a hyperbolic plane, in either model and at any curvature, or SPD(2); from ``geomnn`` or from here.
    """

    def __init__(self, space: Any, time: Any, center: Any = None, *, weight: Any = 1) -> None:
        space = twin(space)
        if not ((isinstance(space, Hyperbolic) and space.dim == 2) or (isinstance(space, SPD) and space.n == 2)):
            name = f"{type(space).__name__}({getattr(space, 'n', space.dim)})"
            raise ValueError(f"the space must be PoincareBall(2), Hyperboloid(2) or SPD(2), not {name}")
        self.space: Hyperbolic | SPD = space
        self.time: Fraction = read(time, "time", ()).item()
        self.weight: Fraction = read(weight, "weight", ()).item()
        (self.center,) = space._points(center=space.origin() if center is None else center)
        if not Fraction(1, _LONGEST_TIME) <= self._plane_time <= _LONGEST_TIME:
            raise ValueError(f"time must be from 1e-6 to 1e6 squared radii of curvature, not {show(self._plane_time)}")

    @property
    def _curvature(self) -> Fraction:
        """Of the hyperbolic plane. SPD(2) is the product of a line and a plane of curvature -1/2."""
        return Fraction(-1, 2) if isinstance(self.space, SPD) else self.space._exact_curvature

    @property
    def _plane_time(self) -> Fraction:
        return -self._curvature * self.time

    def _offsets(self, x: Array, digits: int) -> tuple[Any, Any]:
        """How far ``x`` is from the centre along the line and in the plane, in radii of curvature."""
        space = copy.copy(self.space)
        space.digits = digits
        square = to_mpf(-self._curvature) * space.sqdist(self.center, x)
        if not isinstance(space, SPD):
            return mp.mpf(0), mp.sqrt(square)
        along = mp.log(to_mpf(determinant(x) / determinant(self.center))) / 2
        return along, mp.sqrt(max(square - along**2, 0))

    def __call__(self, x: Any, digits: int = 30) -> Any:
        """The value at one point, as an mpf. Raises ``ArithmeticError`` if the integral misses ``digits``."""
        digits = read_digits(digits, _MOST_DIGITS)
        (point,) = self.space._points(x=x)
        # The exponent d^2 / 4t costs as many digits as it has before the decimal point, so the guard is doubled.
        working = digits + 2 * GUARD_DIGITS
        with mp.workdps(working):
            along, across = self._offsets(point, working)
            time = to_mpf(self._plane_time)
            value = to_mpf(-self._curvature * self.weight) * _mckean(time, across, digits + 1)
            if isinstance(self.space, SPD):
                value *= mp.exp(-(along**2) / (4 * time)) / mp.sqrt(4 * mp.pi * to_mpf(self.time))
        with mp.workdps(digits + GUARD_DIGITS):
            return public(+value)


def determinant(x: Array) -> Fraction:
    (first, off), (_, last) = symmetrise(x)
    return first * last - off**2


def _mckean(t: Any, d: Any, digits: int) -> Any:
    """``sqrt(2) exp(-t/4) (4 pi t)^(-3/2) int_d^inf s exp(-s^2/4t) (cosh s - cosh d)^(-1/2) ds``, at curvature -1.

    With ``s^2 = d^2 + v^2`` the integrand is analytic in ``v``.
    """

    def integrand(v: Any) -> Any:
        half_sum = (mp.hypot(d, v) + d) / 2
        half_gap = v**2 / (4 * half_sum)
        return mp.exp(-(v**2) / (4 * t)) * mp.sqrt(half_sum * half_gap / (mp.sinh(half_sum) * mp.sinh(half_gap)))

    # The second factor falls, so the part beyond the last point is below the guard digits.
    end = mp.sqrt(4 * t * (digits + GUARD_DIGITS) * mp.ln10)
    pieces = 2 + max(0, int(mp.log(end / 8, 4)))
    points = [0, *(end / 4**k for k in reversed(range(pieces)))]
    return 2 * mp.exp(-t / 4 - d**2 / (4 * t)) / (4 * mp.pi * t) ** 1.5 * integrate(integrand, points, digits)
