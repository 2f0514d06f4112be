"""Correct digits from formulas that cancel: double the working precision until two runs agree."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from mpmath.libmp import dps_to_prec

from ._input import Array, to_mpf
from ._precision import GUARD_DIGITS, mp, public

_MOST_RUNS = 7
_round_all = np.frompyfunc(to_mpf, 1, 1)


class PrecisionTooLow(ArithmeticError):
    """The working precision is too low for this input."""


def positive(value: Any) -> Any:
    """A quantity that is positive in exact arithmetic. If rounding has made it otherwise, the run is abandoned."""
    if not value > 0:
        raise PrecisionTooLow("a positive quantity was lost to rounding")
    return value


def bit_span(numbers: Sequence[Fraction]) -> int:
    """The bits from the first digit of the largest number, or of 1, to the last digit of the finest."""
    whole = max((int(number).bit_length() for number in numbers), default=0)
    return whole + max((number.denominator.bit_length() for number in numbers), default=0)


def _agreed(coarse: Array, fine: Array, digits: int, *, find_zeros: bool) -> list[Any] | None:
    """The entries of the finer run, if each either matches the coarser run or is rounding noise about zero."""
    tolerance = mp.mpf(10) ** -(digits + 1)
    noise = mp.ldexp(max(1, *map(abs, fine.flat)), -3 * mp.prec // 4)
    entries = []
    for before, after in zip(coarse.flat, fine.flat, strict=True):
        if abs(after - before) <= tolerance * abs(after):
            entries.append(after)
        elif find_zeros and abs(after) < noise:
            entries.append(0)
        else:
            return None
    return entries


def with_correct_digits(
    formula: Callable[..., Any], arguments: Sequence[Array], digits: int, constants: Sequence[Fraction] = ()
) -> Any:
    """``formula(*arguments)`` with ``digits`` correct digits in every entry, as an mpf or an array of them.

    The arguments are arrays of fractions, and ``constants`` lists the fractions that the formula finds for itself.

    Two runs can agree on a wrong value if both absorb the same small term, as in ``1 + 1e-300``. So the first run
    already holds the whole span of the input, and the second holds products of it. A true zero has no digits to agree
    on: it is recognised, from the third run on, as an entry that sinks with the rounding error.
    """
    bits = dps_to_prec(digits + GUARD_DIGITS) + bit_span([*constants, *(entry for a in arguments for entry in a.flat)])
    coarse, reason = None, "successive runs disagree"
    for run in range(_MOST_RUNS):
        with mp.workprec(bits << run):
            try:
                fine = np.array(formula(*map(_round_all, arguments)), dtype=object)
            except (PrecisionTooLow, ZeroDivisionError) as error:
                coarse, reason = None, str(error) or "a denominator was lost to rounding"
                continue
            entries = None if coarse is None else _agreed(coarse, fine, digits, find_zeros=run >= 2)
        if entries is not None:
            with mp.workdps(digits + GUARD_DIGITS):
                return np.array([public(mp.mpf(entry)) for entry in entries], dtype=object).reshape(fine.shape)[()]
        coarse = fine
    raise ArithmeticError(f"could not reach {digits} digits with {bits << run} bits of working precision: {reason}")
