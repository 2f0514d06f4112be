"""Quadrature that checks its own error."""

from collections.abc import Callable, Sequence
from typing import Any

import mpmath

GUARD_DIGITS = 15


def integrate(function: Callable[[Any], Any], points: Sequence[Any], digits: int) -> Any:
    """The integral through ``points``, to ``digits`` relative digits. mpmath's own ``quad`` fails in silence.

    Its error estimate is absolute, and never exceeds 1 on an interval. So the integrand is scaled to make the integral
    about 1; otherwise a large integral would pass whatever its error.
    """
    with mpmath.workdps(digits + GUARD_DIGITS):
        size = abs(mpmath.quad(function, points, maxdegree=1)) or 1
        for _ in range(3):
            value, error = mpmath.quad(lambda t, size=size: function(t) / size, points, error=True)
            if error <= abs(value) * mpmath.mpf(10) ** -digits and abs(value) < 10:
                return value * size
            if not value or 0.1 < abs(value) < 10:
                break
            size, value, error = size * abs(value), mpmath.sign(value), error / abs(value)
        raise ArithmeticError(f"the integral {mpmath.nstr(value * size)} is uncertain by {mpmath.nstr(error * size)}")
