"""Input as exact fractions, so that whether it is valid never depends on rounding."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational
from typing import Any

import mpmath
import numpy as np

from ._precision import mp

Array = np.ndarray
"""An object array: of ``Fraction`` once read, and of ``mpf`` inside a formula and in a result."""

ROUNDING_ALLOWANCE = Fraction(1, 100)
"""The relative violation of a constraint that passes for rounding. It admits bfloat16."""

MOST_DIGITS = 100_000
"""Of a manifold's maps and the matrix functions. The first run then has a third of a million bits."""

# An exact number takes over 100 bytes, so this many stay under a gigabyte.
_MOST_ENTRIES = 5_000_000
# A fraction spells out its power of ten, and the working precision has to hold it.
_LARGEST_EXPONENT = 1_000_000


def check_size(name: str, shape: tuple[int, ...]) -> None:
    if (count := math.prod(shape)) > _MOST_ENTRIES:
        raise ValueError(f"{name} would hold {count:,} numbers, and exact takes at most {_MOST_ENTRIES:,} at a time")


def check_factors(factors: tuple[Any, ...], base: type, package: str) -> None:
    strays = [type(factor) for factor in factors if not isinstance(factor, base)]
    if strays or not factors:
        found = f", not a {strays[0].__name__} of {strays[0].__module__.partition('._')[0]}" if strays else ""
        raise ValueError(f"a Product takes one or more manifolds of {package}{found}")


def _decimal_exponent(value: Any) -> float:
    """About the power of ten in a number that is stored with an exponent, found without expanding it."""
    if isinstance(value, mpmath.mpf):
        return (value.exp or 0) * 3 // 10
    written = re.search(r"e([-+]?\d+(?:_\d+)*)\s*$", str(value), re.IGNORECASE)
    return float(written[1]) if written else 0


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    return [_plain(entry) for entry in value] if isinstance(value, list | tuple) else value


def _fraction(value: Any, name: str) -> Fraction:
    if isinstance(value, mpmath.mpf | str | Decimal) and abs(_decimal_exponent(value)) > _LARGEST_EXPONENT:
        raise ValueError(f"{name} holds a number whose decimal exponent is beyond the limit, +-{_LARGEST_EXPONENT:,}")
    try:
        if isinstance(value, Rational | float | str | Decimal):
            return Fraction(value)
        if isinstance(value, mpmath.mpf) and mpmath.isfinite(value):
            numerator, denominator = mpmath.libmp.to_rational(value._mpf_)
            return Fraction(int(numerator), int(denominator))
    except (ValueError, ArithmeticError):
        pass
    raise ValueError(f"{name} holds {value!r}, which is not a finite real number (a float, an mpf or a decimal string)")


def read(value: Any, name: str, shape: tuple[int, ...] | None = None) -> Array:
    """Nested lists, or anything with ``tolist``, as an array of fractions with exactly the same values."""
    check_size(name, getattr(value, "shape", ()))
    entries = np.array(_plain(value), dtype=object)
    if shape is not None and entries.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {entries.shape}; exact takes no batches")
    return np.array([_fraction(entry, name) for entry in entries.flat], dtype=object).reshape(entries.shape)


def read_count(value: Any, name: str) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a positive integer, not {value!r}")
    return int(value)


def read_digits(digits: Any, most: int) -> int:
    if (digits := read_count(digits, "digits")) > most:
        raise ValueError(f"digits must be at most {most}, not {digits}")
    return digits


def read_floats(name: str, part: Any) -> np.ndarray:
    """A network's weights as float64 or complex128, with exactly the same values."""
    part = part.detach().cpu() if hasattr(part, "detach") else part
    try:
        array = np.asarray(part)
    except TypeError:  # NumPy has no bfloat16.
        array = np.array(part.tolist())
    if not np.isfinite(array).all():
        raise ValueError(f"the network's {name} holds a value that is not finite")
    return array.astype(np.result_type(array, np.float64), copy=False)


def nearly_equal_squares(square: Fraction, expected: Fraction | int) -> bool:
    """Whether the roots of the two differ by no more than rounding."""
    return (1 - ROUNDING_ALLOWANCE) ** 2 <= square / expected <= (1 + ROUNDING_ALLOWANCE) ** 2


def pivots(matrix: Array) -> list[Any]:
    """The pivots of Gaussian elimination without exchanges, as far as the first that is not positive."""
    found = [matrix[0, 0]]
    while len(matrix) > 1 and found[-1] > 0:
        matrix = matrix[1:, 1:] - np.outer(matrix[1:, 0], matrix[0, 1:]) / found[-1]
        found.append(matrix[0, 0])
    return found


def to_mpf(value: Fraction) -> Any:
    """Rounded to the working precision."""
    return mp.mpf(value.numerator) / value.denominator


def show(value: Fraction) -> str:
    return mp.nstr(to_mpf(value), 6)
