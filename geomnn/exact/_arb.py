"""Numbers into and out of Arb, whose balls carry a proved bound on their rounding error.

The manifolds import this module, and need only mpmath until Arb is used. So each function imports ``flint`` itself.
"""

import contextlib
import math
from collections.abc import Iterator
from fractions import Fraction
from operator import mul
from typing import Any

from ._precision import GUARD_DIGITS, PRECISION_LOCK, mp

Ball = Any
"""A ``flint.arb``. Its stubs leave out the arithmetic with floats, which is exact."""


@contextlib.contextmanager
def arb_precision(bits: int) -> Iterator[None]:
    """Set Arb's working precision. python-flint has only one for the process, so our threads take turns."""
    from flint import ctx

    with PRECISION_LOCK, ctx.workprec(bits):
        yield


def ball(value: Fraction | int) -> Ball:
    """At the working precision."""
    from flint import arb, fmpq

    return arb(fmpq(value.numerator, value.denominator))


def dot(first: Any, second: Any) -> Ball:
    return sum(map(mul, first, second))


def midpoint(value: Ball, digits: int) -> Any:
    """As a number of ``mp``, with guard digits."""
    with mp.workdps(digits + GUARD_DIGITS):
        return mp.mpf(tuple(map(int, value.mid().man_exp())))


def bits_for(digits: int) -> int:
    return math.ceil(digits * math.log2(10))
