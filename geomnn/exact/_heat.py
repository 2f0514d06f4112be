"""The heat kernel of the hyperbolic plane and of SPD(2), by McKean's integral and with no transform."""

import copy
from fractions import Fraction
from typing import Any

from ._input import Array, read, read_digits, show, to_mpf
from ._planes import Plane
from ._precision import GUARD_DIGITS, integrate, mp, public
from ._twins import twin

_MOST_DIGITS = 200
_LONGEST_TIME = 10**6


class HeatKernel:
    """A multiple of the heat kernel, at any precision: the target of ``reconstruct_at``.

    It is ``weight`` times the kernel of ``exp(time * Laplacian)`` about ``center``.

    Args:
        space: ``PoincareBall(2)`` or ``Hyperboloid(2)`` of any curvature, or ``SPD(2)``; from ``geomnn`` or from
            ``geomnn.exact``.
        time: From 1e-6 to 1e6 squared radii of curvature.
        center: One point; by default the origin.
        weight: A real number.

    Example:
        >>> from mpmath import nstr
        >>> kernel = gm.exact.HeatKernel(gm.PoincareBall(2), "0.003")
        >>> nstr(kernel([0, 0], digits=10), 5)  # about (1 - t/3) / (4 pi t) for a short time
        '26.499'
    """

    def __init__(self, space: Any, time: Any, center: Any = None, *, weight: Any = 1) -> None:
        self.space = twin(space)
        curvature = self._plane.curvature
        self.time: Fraction = read(time, "time", ()).item()
        self.weight: Fraction = read(weight, "weight", ()).item()
        (self.center,) = self.space._points(center=self.space.origin() if center is None else center)
        if not Fraction(1, _LONGEST_TIME) <= (scaled := -curvature * self.time) <= _LONGEST_TIME:
            raise ValueError(f"time must be from 1e-6 to 1e6 squared radii of curvature, not {show(scaled)}")

    @property
    def _plane(self) -> Plane:
        if (plane := self.space._plane()) is None:
            raise ValueError(f"the space must be PoincareBall(2), Hyperboloid(2) or SPD(2), not {self.space._name()}")
        return plane

    @property
    def _plane_time(self) -> Fraction:
        return -self._plane.curvature * self.time

    def _offsets(self, x: Array, digits: int) -> tuple[Any, Any]:
        """How far ``x`` is from the centre along the line and in the plane, in radii of curvature."""
        space = copy.copy(self.space)
        space.digits = digits
        square = to_mpf(-self._plane.curvature) * space.sqdist(self.center, x)
        along = self._plane.line_offset(self.center, x)
        return along, mp.sqrt(max(square - along**2, 0))

    def __call__(self, x: Any, digits: int = 30) -> Any:
        """The value at one point ``x``, as an mpf with ``digits`` correct digits, at most 200.

        It raises ``ArithmeticError`` if the integral for the kernel does not reach them.
        """
        digits = read_digits(digits, _MOST_DIGITS)
        (point,) = self.space._points(x=x)
        # The exponent d^2 / 4t costs as many digits as it has before the decimal point, so the guard is doubled.
        working = digits + 2 * GUARD_DIGITS
        with mp.workdps(working):
            along, across = self._offsets(point, working)
            time = to_mpf(self._plane_time)
            value = to_mpf(-self._plane.curvature * self.weight) * _mckean(time, across, digits + 1)
            # The kernel of the line. In rank 1 there is none, and both factors are 1.
            value *= mp.exp(-(along**2) / (4 * time)) / mp.sqrt(4 * mp.pi * to_mpf(self.time)) ** (self.space.rank - 1)
        with mp.workdps(digits + GUARD_DIGITS):
            return public(+value)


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
