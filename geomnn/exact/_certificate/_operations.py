"""The operations of which a target is built, each on balls and on linear enclosures.

On complex balls a result is finite only if the operation is holomorphic there: a pole makes Arb's own result infinite,
and branch cuts are tested here. ``Abs`` and ``Max`` are continued from either side of their kink, and cut where the
real part changes sign. A real ball stands for a value that does not depend on the complex coordinate, so there it is
enough that the operation is defined and continuous.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import sympy
from flint import acb, arb

from .._arb import Ball
from ._linear import SHAPES, Function, Linear, Shape, UndefinedError, square

UNDEFINED = acb(arb("nan"), arb("nan"))
# Of the series in _acosh_squared, which bounds its own tail.
_TERMS = 12


class Operation(NamedTuple):
    on_balls: Callable[..., Ball]
    on_linear: Callable[..., Linear] | None = None
    """For real operands, of which at least one is ``Linear``."""
    on_complex: Callable[..., Linear] | None = None
    """For an operation whose operands are complex and whose value is real."""

    def enclose(self, *operands: Any) -> Any:
        """On a real cell, where a real value that varies is ``Linear`` and any other a ball."""
        kinds = set(map(type, operands))
        if self.on_linear and Linear in kinds and acb not in kinds:
            return self.on_linear(*operands)
        balls = [operand.ball() if isinstance(operand, Linear) else operand for operand in operands]
        if self.on_complex:
            return self.on_complex(*balls)
        if not (value := self.on_balls(*balls)).is_finite():
            raise UndefinedError
        return value


def _guarded(name: str, cut: Function) -> Function:
    """A function whose branch cuts lie where ``cut(z)`` is real and at most zero. Arb knows its real domain."""

    def guarded(z: Ball) -> Ball:
        w = cut(z)
        is_clear = w.real > 0 or w.imag > 0 or w.imag < 0 or (isinstance(z, arb) and w >= 0)
        return getattr(z, name)() if is_clear else UNDEFINED

    return guarded


_CUTS: dict[str, Function] = {
    "log": lambda z: z,
    "acosh": lambda z: z - 1,
    **dict.fromkeys(("atan", "asinh"), lambda z: 1 + square(z)),
    **dict.fromkeys(("asin", "acos", "atanh"), lambda z: 1 - z * z),
}
FUNCTIONS: dict[Any, Operation] = {
    getattr(sympy, name): Operation(
        _guarded(name, _CUTS[name]) if name in _CUTS else operator.methodcaller(name),
        operator.methodcaller("apply", shape),
    )
    for name, shape in SHAPES.items()
}
_log = FUNCTIONS[sympy.log].on_balls


def _acosh_squared(z: Ball) -> Ball:
    """A squared distance is holomorphic at ``z = 1``, where ``acosh`` branches.

    With ``w = (z - 1) / 2`` it is ``-2 sum_n (-4 w)^n / (n^2 binom(2n, n))``, with coefficients of at most 4.
    """
    for sign, function in ((1, sympy.acosh), (-1, sympy.acos)):
        if (value := FUNCTIONS[function].on_balls(z)).is_finite():
            return sign * square(value)
    w, total = (z - 1) / 2, arb(0)
    if not (size := w.abs_upper()) < 1:
        return UNDEFINED
    for n in range(_TERMS, 0, -1):
        total = (total - arb(2 * (-4) ** n) / (n * n * math.comb(2 * n, n))) * w
    tail = arb(0, 1) * 4 * size ** (_TERMS + 1) / (1 - size)
    return total + (acb(tail, tail) if isinstance(z, acb) else tail)


def _acosh_squared_slope(z: Ball) -> Ball:
    """At an exact ``z``. It is ``2 d / sinh d`` for ``z = cosh d``, and falls from ``z = -1`` on."""
    if z > 1:
        return 2 * z.acosh() * SHAPES["acosh"].derivative(z)
    return 2 / z.acos().sinc()


def _power(z: Ball, exponent: Ball) -> Ball:
    """A ball that is exactly zero stands for a constant."""
    if z.is_zero() and exponent.real > 0:
        return arb(0)
    return (_log(z) * exponent).exp()


def _linear_power(base: Any, exponent: Any) -> Linear:
    if isinstance(exponent, Linear):
        return (Linear.of(base).log() * exponent).exp()
    shape = Shape(lambda z: _power(z, exponent).real, lambda z: (exponent * _power(z, exponent) / z).real, True, True)
    return base.apply(shape._replace(least=arb(0)))


def _max(first: Ball, second: Ball) -> Ball:
    difference = first - second
    if difference.real > 0:
        return first
    if difference.real < 0:
        return second
    return first.max(second) if isinstance(difference, arb) else UNDEFINED


def _at_least_one(value: Any, excess: Any) -> Linear:
    """``excess`` is ``value^2 - 1``, in a form that may show its sign."""
    value = Linear.of(value)
    if value.low > -1 and Linear.of(excess).low >= 0:
        return Linear(value.constant, value.slopes, max(value.low, arb(1)), value.high)
    return value


def constant(value: Ball) -> Operation:
    return Operation(lambda: value)


ADD = Operation(operator.add, operator.add)
MULTIPLY = Operation(operator.mul, operator.mul)
NEGATE = Operation(operator.neg, operator.neg)
INVERT = Operation(lambda z: 1 / z, lambda z: 1 / z)
SQUARE = Operation(square, Linear.square)
POWER = Operation(_power, _linear_power)
ACOSH_SQUARED = Operation(
    _acosh_squared, lambda z: z.apply(Shape(lambda end: _acosh_squared(end).real, _acosh_squared_slope, True, True))
)
AT_LEAST_ONE = Operation(lambda value, excess: value, _at_least_one)
MAX = Operation(_max, lambda first, second: Linear.of(first).max(Linear.of(second)))
ABS = Operation(lambda z: _max(z, -z), abs)

# These take a complex value, and the holomorphic function that is its conjugate on the real cube.
MODULUS = Operation(
    lambda z, mirrored: _power(z * mirrored, arb(0.5)),
    on_complex=lambda z, _: Linear.between(z.abs_lower(), z.abs_upper(), z.contains(0)),
)
REAL_PART = Operation(lambda z, mirrored: (z + mirrored) / 2, on_complex=lambda z, _: Linear.of(z.real))
IMAGINARY_PART = Operation(lambda z, mirrored: (z - mirrored) / acb(0, 2), on_complex=lambda z, _: Linear.of(z.imag))
