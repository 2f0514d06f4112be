"""Enclosures of a real function on a cell by a linear one (affine arithmetic), which need no smoothness.

A ball cannot say that a value is at least 0, since its next rounding reaches below. So the range is kept by its exact
ends too. That is what proves the root of a sum of squares to be defined where the sum vanishes.
"""

from collections.abc import Callable, Iterable
from itertools import zip_longest
from typing import Any, NamedTuple

from flint import arb

from .._arb import Ball

Function = Callable[[Ball], Ball]

_ZERO, _ONE, _UNIT, _INFINITY = arb(0), arb(1), arb(0, 1), arb("inf")


class UndefinedError(ArithmeticError):
    """An operation could not be proved defined and continuous on the whole range of its operand."""


class Shape(NamedTuple):
    """A real function of one variable. Arb's value must be finite only where it is defined and continuous."""

    function: Function
    derivative: Function
    monotone: bool = False
    """Whether it is monotone, and its domain an interval."""
    convex: bool = False
    """Whether it is convex or concave as well."""
    least: Ball = -_INFINITY
    most: Ball = _INFINITY


class Linear:
    """At each ``xi`` in ``[-1, 1]^d`` the value lies in ``constant + slopes . xi``, and from ``low`` to ``high``.

    The other operand of arithmetic may be a real ball or a number. Missing slopes are zero.
    """

    __slots__ = ("constant", "high", "kinked", "low", "slopes", "spread")

    def __init__(self, constant: Ball, slopes: Iterable[Ball], low: Ball, high: Ball, kinked: bool = False) -> None:
        """Each of the two enclosures is narrowed by the other. ``kinked`` advises that the last step was not smooth."""
        low, high, slopes = low.lower(), high.upper(), tuple(slopes)
        if not (low.is_finite() and high.is_finite()):
            raise UndefinedError
        spread = sum(map(abs, slopes), _ZERO).upper()
        is_finite = constant.is_finite() and spread.is_finite()
        if is_finite:
            low, high = max(low, (constant - spread).lower()), min(high, (constant + spread).upper())
        if not (is_finite and 2 * constant.rad() < high - low):
            constant, slopes, spread = low.union(high), (), _ZERO
        self.constant, self.slopes, self.spread = constant, slopes, spread
        self.low, self.high, self.kinked = low, high, kinked

    @staticmethod
    def between(low: Ball, high: Ball, kinked: bool = False) -> "Linear":
        return Linear(low.union(high), (), low, high, kinked)

    @staticmethod
    def of(value: Any) -> "Linear":
        return value if isinstance(value, Linear) else Linear.between(value, value)

    @staticmethod
    def coordinate(axis: int, middle: float, half: float) -> "Linear":
        return Linear(arb(middle), [*[_ZERO] * axis, arb(half)], arb(middle) - half, arb(middle) + half)

    def ball(self) -> Ball:
        return self.low.union(self.high)

    def __neg__(self) -> "Linear":
        return Linear(-self.constant, [-slope for slope in self.slopes], -self.high, -self.low)

    def __add__(self, other: Any) -> "Linear":
        if not isinstance(other, Linear):
            return Linear(self.constant + other, self.slopes, self.low + other, self.high + other)
        slopes = [a + b for a, b in zip_longest(self.slopes, other.slopes, fillvalue=_ZERO)]
        return Linear(self.constant + other.constant, slopes, self.low + other.low, self.high + other.high)

    __radd__ = __add__

    def __sub__(self, other: Any) -> "Linear":
        return self + -other

    def __rsub__(self, other: Any) -> "Linear":
        return -self + other

    def __mul__(self, other: Any) -> "Linear":
        if not isinstance(other, Linear):
            slopes = [slope * other for slope in self.slopes]
            return Linear(self.constant * other, slopes, *_ends(self.low * other, self.high * other))
        first, second = self.constant.mid(), other.constant.mid()
        slopes = [a * second + b * first for a, b in zip_longest(self.slopes, other.slopes, fillvalue=_ZERO)]
        rest = self.spread * (other.spread + other.constant.rad()) + other.spread * self.constant.rad()
        ends = _ends(self.low * other.low, self.low * other.high, self.high * other.low, self.high * other.high)
        return Linear(self.constant * other.constant + rest * _UNIT, slopes, *ends)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> "Linear":
        return self * (_ONE / other)

    def __rtruediv__(self, other: Any) -> "Linear":
        if not (self.low > 0 or self.high < 0):
            raise UndefinedError
        return self.apply(_RECIPROCAL) * other

    def _line(self, slope: Ball, offset: Ball, low: Ball, high: Ball, kinked: bool) -> "Linear":
        return Linear(self.constant * slope + offset, [part * slope for part in self.slopes], low, high, kinked)

    def apply(self, shape: Shape) -> "Linear":
        """The function of this value, about the middle ``m`` of its range.

        The distance of a convex or concave function from its tangent at ``m`` is largest at an end. For any other,
        the mean value theorem encloses it. Where the derivative is not finite, only the range is left.
        """
        function, derivative = shape.function, shape.derivative
        low, high, whole = self.low, self.high, self.ball()
        middle = min(max(((low + high) / 2).mid(), low), high)
        first, last, value = function(low), function(high), function(middle)
        if shape.convex:
            slopes = slope = derivative(middle)
            misses = [end - value - slope * (place - middle) for place, end in ((low, first), (high, last))]
            miss = misses[0].union(misses[1]).union(_ZERO)
        else:
            slopes = derivative(whole)
            slope = slopes.mid()
            miss = (slopes - slope) * (whole - middle)
        if shape.monotone:
            least, most = _ends(first, last)
        else:
            least, most = _ends(function(whole))
            if slopes > 0 or slopes < 0:
                least, most = _ends(first, last)
        kinked = shape.monotone and low < high and not (derivative(low) + derivative(high)).is_finite()
        offset = value - slope * middle + miss
        return self._line(slope, offset, max(least, shape.least), min(most, shape.most), kinked)

    def square(self) -> "Linear":
        """``x^2 - 2 m x = (x - m)^2 - m^2``."""
        middle = self.ball().mid()
        size = abs(self.low - middle).max(abs(self.high - middle))
        least, most = _ends(self.low * self.low, self.high * self.high)
        offset = (size * size).union(_ZERO) - middle * middle
        return self._line(2 * middle, offset, _ZERO if self.low < 0 < self.high else least, most, False)

    def bend(self, left: int) -> "Linear":
        """``x`` for ``x >= 0`` and else ``left x``, for ``left <= 0``. Minus any line, it is extreme at 0 or an end."""
        if self.low >= 0:
            return self
        if self.high <= 0:
            return self * left
        first = self.low * left
        slope = ((self.high - first) / (self.high - self.low)).mid()
        offset = (first - slope * self.low).union(self.high - slope * self.high).union(_ZERO)
        return self._line(slope, offset, _ZERO, _ends(first, self.high)[1], True)

    def __abs__(self) -> "Linear":
        return self.bend(-1)

    def max(self, other: "Linear") -> "Linear":
        difference = self - other
        if difference.low >= 0:
            return self
        if difference.high <= 0:
            return other
        mean = (self + other + abs(difference)) * 0.5
        return Linear(mean.constant, mean.slopes, max(self.low, other.low), max(self.high, other.high), True)

    # The charts call these, as they do on balls.

    def exp(self) -> "Linear":
        return self.apply(SHAPES["exp"])

    def log(self) -> "Linear":
        return self.apply(SHAPES["log"])

    def tanh(self) -> "Linear":
        return self.apply(SHAPES["tanh"])

    def sinh_cosh(self) -> tuple["Linear", "Linear"]:
        return self.apply(SHAPES["sinh"]), self.apply(SHAPES["cosh"])

    def sin_cos_pi(self) -> tuple["Linear", "Linear"]:
        angle = self * arb.pi()
        return angle.apply(SHAPES["sin"]), angle.apply(SHAPES["cos"])


def _ends(*values: Ball) -> tuple[Ball, Ball]:
    """Exact numbers below and above all these balls."""
    if not all(value.is_finite() for value in values):
        raise UndefinedError
    return min([value.lower() for value in values]), max([value.upper() for value in values])


def square(z: Ball) -> Ball:
    """A real ball times itself would reach below zero, which the exponential of a narrow spike blows up."""
    return (z * z).nonnegative_part() if isinstance(z, arb) else z * z


def _bell(z: Ball) -> Ball:
    return 2 * (-square(z)).exp() / arb.pi().sqrt()


# It is applied on one side of its pole only.
_RECIPROCAL = Shape(lambda z: 1 / z, lambda z: -1 / (z * z), monotone=True, convex=True)
SHAPES = {
    "exp": Shape(arb.exp, arb.exp, monotone=True, convex=True, least=_ZERO),
    "log": Shape(arb.log, lambda z: 1 / z, monotone=True, convex=True),
    "sin": Shape(arb.sin, arb.cos, least=-_ONE, most=_ONE),
    "cos": Shape(arb.cos, lambda z: -z.sin(), least=-_ONE, most=_ONE),
    "tan": Shape(arb.tan, lambda z: square(z.sec())),
    "cot": Shape(arb.cot, lambda z: -square(z.csc())),
    "sec": Shape(arb.sec, lambda z: z.sec() * z.tan()),
    "csc": Shape(arb.csc, lambda z: -z.csc() * z.cot()),
    "sinc": Shape(arb.sinc, lambda z: (z.cos() - z.sinc()) / z, least=-_ONE, most=_ONE),
    "sinh": Shape(arb.sinh, arb.cosh, monotone=True),
    "cosh": Shape(arb.cosh, arb.sinh, least=_ONE),
    "tanh": Shape(arb.tanh, lambda z: 1 - square(z.tanh()), monotone=True, least=-_ONE, most=_ONE),
    "coth": Shape(arb.coth, lambda z: -square(z.csch())),
    "sech": Shape(arb.sech, lambda z: -z.sech() * z.tanh(), least=_ZERO, most=_ONE),
    "csch": Shape(arb.csch, lambda z: -z.csch() * z.coth()),
    "erf": Shape(arb.erf, _bell, monotone=True, least=-_ONE, most=_ONE),
    "erfc": Shape(arb.erfc, lambda z: -_bell(z), monotone=True, least=_ZERO),
    "asin": Shape(arb.asin, lambda z: (1 - square(z)).rsqrt(), monotone=True),
    "acos": Shape(arb.acos, lambda z: -(1 - square(z)).rsqrt(), monotone=True, least=_ZERO),
    "atan": Shape(arb.atan, lambda z: 1 / (1 + square(z)), monotone=True),
    "asinh": Shape(arb.asinh, lambda z: (1 + square(z)).rsqrt(), monotone=True),
    "acosh": Shape(arb.acosh, lambda z: ((z - 1) * (z + 1)).rsqrt(), monotone=True, convex=True, least=_ZERO),
    "atanh": Shape(arb.atanh, lambda z: 1 / (1 - square(z)), monotone=True),
}
