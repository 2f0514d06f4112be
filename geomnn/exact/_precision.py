"""A working precision for each thread, and quadrature that checks its own error.

mpmath's own functions share one precision for the whole process. So the formulas of this package use ``mp`` instead,
and their results pass through ``public``.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import mpmath

GUARD_DIGITS = 15

PRECISION_LOCK = threading.RLock()
"""Held by whichever of our threads has set a precision that belongs to the whole process."""


class _ThreadContext(threading.local):
    """An mpmath context of this thread's own, with all of mpmath's functions and constants as attributes."""

    def __init__(self) -> None:
        self.context = mpmath.MPContext()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.context, name)


mp: Any = _ThreadContext()


def public(value: Any) -> Any:
    """Exactly the same real number as an ``mpmath.mpf``, which follows the user's precision and can be pickled."""
    return mpmath.make_mpf(value._mpf_)


def private(value: Any) -> Any:
    """A user's real number at this thread's working precision."""
    return mp.mpf(value(prec=mp.prec) if isinstance(value, mpmath.mp.constant) else value)


@contextlib.contextmanager
def context_for(*code: Any) -> Iterator[None]:
    """If any of these functions or classes is a user's, let ``mp`` be mpmath's global context, which such code uses."""
    if all(str(getattr(each, "__module__", "")).startswith("geomnn.") for each in code):
        yield
        return
    with PRECISION_LOCK:
        own = mp.context
        mp.context = mpmath.mp
        try:
            yield
        finally:
            mp.context = own


def integrate(function: Callable[[Any], Any], points: Sequence[Any], digits: int) -> Any:
    """The integral through ``points``, to ``digits`` relative digits. mpmath's own ``quad`` fails in silence.

    Its error estimate is absolute, and never exceeds 1 on an interval. So the integrand is scaled to make the integral
    about 1; otherwise a large integral would pass whatever its error.
    """
    with context_for(function), mp.workdps(digits + GUARD_DIGITS):
        size = abs(mp.quad(function, points, maxdegree=1)) or 1
        for _ in range(3):
            value, error = mp.quad(lambda t, size=size: function(t) / size, points, error=True)
            if error <= abs(value) * mp.mpf(10) ** -digits and abs(value) < 10:
                return value * size
            if not value or 0.1 < abs(value) < 10:
                break
            size, value, error = size * abs(value), mp.sign(value), error / abs(value)
        raise ArithmeticError(f"the integral {mp.nstr(value * size)} is uncertain by {mp.nstr(error * size)}")
