"""Quadrature that checks its own error."""

from collections.abc import Callable, Sequence
from typing import Any

import mpmath

GUARD_DIGITS = 15


def integrate(function: Callable[[Any], Any], points: Sequence[Any], digits: int) -> Any:
    """The integral through ``points``, to ``digits`` relative digits. mpmath's own ``quad`` fails in silence."""
    with mpmath.workdps(digits + GUARD_DIGITS):
        value, error = mpmath.quad(function, points, error=True)
        if error > abs(value) * mpmath.mpf(10) ** -digits:
            raise ArithmeticError(f"the integral {mpmath.nstr(value)} is uncertain by {mpmath.nstr(error)}")
        return value
