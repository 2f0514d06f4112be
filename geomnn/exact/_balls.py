"""Numbers into and out of Arb, whose balls carry a proved bound on their rounding error."""

import math
from fractions import Fraction
from typing import Any

import mpmath
from flint import arb, fmpq

from ._precision import GUARD_DIGITS

Ball = Any
"""A ``flint.arb``. Its stubs leave out the arithmetic with floats, which is exact."""


def ball(value: Fraction) -> Ball:
    """At the working precision."""
    return arb(fmpq(value.numerator, value.denominator))


def midpoint(value: Ball, digits: int) -> Any:
    """As an mpf, with guard digits."""
    with mpmath.workdps(digits + GUARD_DIGITS):
        return mpmath.mpf(tuple(map(int, value.mid().man_exp())))


def bits_for(digits: int) -> int:
    return math.ceil(digits * math.log2(10))
