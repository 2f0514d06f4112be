"""A SymPy target as a term of the error. The expression is read node by node, and never simplified.

Each operation returns a finite ball only if it is holomorphic on the balls that it is given: a pole makes Arb's own
result infinite, and branch cuts are tested here. So a finite value proves that the target is holomorphic on a box.
"""

import heapq
import math
import operator
from collections.abc import Callable
from typing import Any

import sympy
from flint import acb, arb

from .._arb import Ball
from ._charts import Box, Chart, Grid, Region

_UNDEFINED, _UNBOUNDED = acb(arb("nan"), arb("nan")), arb("inf")
# The boxes that may be tried for one majorant, and in showing that the target is analytic on the ball.
_MAJORANT_BOXES, _DOMAIN_BOXES = 32, 40_000
_TERMS = 12
FINEST = 2.0**-44
"""No side of a box in the cube is cut below this, so floats hold its ends exactly."""


def _principal(name: str, cut: Callable[[Ball], Ball]) -> Callable[[Ball], Ball]:
    """A function whose branch cuts lie where ``cut(z)`` is real and at most zero."""

    def guarded(z: Ball) -> Ball:
        w = cut(z)
        return getattr(z, name)() if w.real > 0 or w.imag > 0 or w.imag < 0 else _UNDEFINED

    return guarded


_MEROMORPHIC = ("exp", "sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh", "coth", "sech", "csch", "erf")
_FUNCTIONS: dict[Any, Callable[[Ball], Ball]] = {
    **{getattr(sympy, name): operator.methodcaller(name) for name in (*_MEROMORPHIC, "erfc", "sinc")},
    sympy.log: _principal("log", lambda z: z),
    sympy.acosh: _principal("acosh", lambda z: z - 1),
    sympy.atan: _principal("atan", lambda z: 1 + z * z),
    sympy.asinh: _principal("asinh", lambda z: 1 + z * z),
    sympy.asin: _principal("asin", lambda z: 1 - z * z),
    sympy.acos: _principal("acos", lambda z: 1 - z * z),
    sympy.atanh: _principal("atanh", lambda z: 1 - z * z),
}
_CONSTANTS: dict[Any, Callable[[], Ball]] = {
    sympy.pi: arb.pi,
    sympy.E: arb.const_e,
    sympy.EulerGamma: arb.const_euler,
    sympy.I: lambda: acb(0, 1),
}


def _constant(node: Any) -> Ball | None:
    """A ``Float`` is the binary number that it stores, not the decimal that it prints."""
    if node.is_Rational:
        return arb(int(node.p)) / int(node.q)
    if node.is_Float and node.is_finite:
        negative, mantissa, exponent, _ = node._mpf_
        return (-1) ** negative * arb(int(mantissa)) * arb(2) ** int(exponent)
    return _CONSTANTS[node]() if node in _CONSTANTS else None


def _square(z: Ball) -> Ball:
    """A real ball times itself would reach below zero, which the exponential of a narrow spike blows up."""
    return (z * z).nonnegative_part() if isinstance(z, arb) else z * z


def _acosh_squared(z: Ball) -> Ball:
    """A squared distance is holomorphic at ``z = 1``, where ``acosh`` branches.

    With ``w = (z - 1) / 2`` it is ``-2 sum_n (-4 w)^n / (n^2 binom(2n, n))``, with coefficients of at most 4.
    """
    for sign, function in ((1, sympy.acosh), (-1, sympy.acos)):
        if (value := _FUNCTIONS[function](z)).is_finite():
            return sign * _square(value)
    w, total = (z - 1) / 2, arb(0)
    if not (size := w.abs_upper()) < 1:
        return _UNDEFINED
    for n in range(_TERMS, 0, -1):
        total = (total - arb(2 * (-4) ** n) / (n * n * math.comb(2 * n, n))) * w
    tail = arb(0, 1) * 4 * size ** (_TERMS + 1) / (1 - size)
    return total + (acb(tail, tail) if isinstance(z, acb) else tail)


def halves(box: Box, axis: int, imaginary: bool = False) -> list[Box]:
    """Two boxes that cover this one."""
    side = box[axis]
    part = side.imag if imaginary else side.real
    parts: list[Ball] = [arb(part.mid() + sign * part.rad() / 2, part.rad() / 2) for sign in (-1, 1)]
    if isinstance(side, acb):
        parts = [acb(side.real, part) if imaginary else acb(part, side.imag) for part in parts]
    return [[*box[:axis], part, *box[axis + 1 :]] for part in parts]


def _check_assumptions(symbol: Any, sign: int) -> None:
    """SymPy has already used a symbol's assumptions, as in ``Abs(p) = p``, so each must hold on the whole ball."""
    strongest = {1: "positive", -1: "negative", 0: "real"}[sign]
    true = sympy.Dummy(**{strongest: True}).assumptions0
    false = {fact: value for fact, value in symbol.assumptions0.items() if true.get(fact) != value}
    if false:
        listed = ", ".join(
            f"{fact}={value}" for fact, value in sorted(false.items()) if not fact.startswith("extended")
        )
        raise ValueError(
            f"the target's argument {symbol} has assumptions that do not hold on the whole ball ({listed}), so SymPy "
            f"may have rewritten the target into another function; declare it with {strongest}=True or with none"
        )


class Formula:
    """Minus the target, as a list of operations on the coordinates, the constants and earlier results."""

    def __init__(self, chart: Chart, target: Any) -> None:
        example = f"sympy.Lambda(({', '.join(chart.variables)}), expression)"
        if not isinstance(target, sympy.Lambda):
            raise TypeError(
                f"target must be a {example}, not a {type(target).__name__}; "
                "no number of samples bounds a function that can only be called"
            )
        if len(target.variables) != len(chart.variables):
            raise ValueError(f"target must be a {example}, but it takes {len(target.variables)} argument(s)")
        for symbol, sign in zip(target.variables, chart.signs, strict=True):
            _check_assumptions(symbol, sign)
        self.chart = chart
        known = (*target.variables, chart.invariant(target.variables))
        self._slots, self._constants = {node: slot for slot, node in enumerate(known)}, len(known)
        self._steps: list[tuple[Callable[..., Ball], tuple[int, ...]]] = []
        self._step(operator.neg, self._read(target.expr))
        self.cost = 1 + len(self._steps) // 10

    def _step(self, function: Callable[..., Ball], *slots: int) -> int:
        self._steps.append((function, slots))
        return self._constants + len(self._steps) - 1

    def _read(self, node: Any) -> int:
        if node not in self._slots:
            self._slots[node] = self._translate(node)
        return self._slots[node]

    def _translate(self, node: Any) -> int:
        if isinstance(node, sympy.Symbol):
            raise ValueError(f"the target has the free symbol {node}, which is not one of its arguments")
        if isinstance(node, sympy.Expr) and (value := _constant(node)) is not None:
            return self._step(lambda: value)
        if type(node) in (sympy.Add, sympy.Mul):
            total, *others = map(self._read, node.args)
            for other in others:
                total = self._step(operator.add if node.is_Add else operator.mul, total, other)
            return total
        if type(node) is sympy.Pow:
            return self._power(*node.args)
        if type(node) in _FUNCTIONS and len(node.args) == 1:
            return self._step(_FUNCTIONS[type(node)], self._read(node.args[0]))
        raise ValueError(
            f"cannot enclose {node} in the target, which must be analytic and built from numbers, arithmetic, powers "
            f"and SymPy's {', '.join(sorted(function.__name__ for function in _FUNCTIONS))}"
        )

    def _power(self, base: Any, exponent: Any) -> int:
        if type(base) is sympy.acosh and exponent.is_Integer and exponent > 0 and exponent % 2 == 0:
            return self._whole_power(self._step(_acosh_squared, self._read(base.args[0])), int(exponent) // 2)
        slot, value = self._read(base), _constant(exponent)
        if value is not None and value.imag.is_zero() and value.real.is_integer() and abs(value) < 2**32:
            if value.real < 0:
                slot, value = self._step(lambda z: 1 / z, slot), -value
            return self._whole_power(slot, int(value.real.unique_fmpz()))
        logarithm = self._step(_FUNCTIONS[sympy.log], slot)
        return self._step(_FUNCTIONS[sympy.exp], self._step(operator.mul, logarithm, self._read(exponent)))

    def _whole_power(self, slot: int, exponent: int) -> int:
        """By multiplication, as Arb's power of a real ball that holds zero is undefined."""
        if exponent < 2:
            return slot if exponent else self._step(lambda: arb(1))
        root = self._whole_power(slot, exponent // 2)
        square = self._step(_square, root)
        return self._step(operator.mul, square, slot) if exponent % 2 else square

    def _on(self, box: Box) -> Ball:
        results = list(self._point(box))
        if not all(coordinate.is_finite() for coordinate in results):
            return _UNDEFINED
        for function, slots in self._steps:
            value = function(*[results[slot] for slot in slots])
            if not value.is_finite():
                return _UNDEFINED
            results.append(value)
        return results[-1]

    def _point(self, box: Box) -> tuple[Ball, ...]:
        return self.chart.points(*self.chart.radial(*box[:-1]), [(2 * box[-1]).sin_cos_pi()])[0]

    def values(self, grid: Grid) -> list[Ball]:
        turns, found = [theta.sin_cos() for theta in grid.angles], []
        for s, t in grid.radial:
            results: list[Any] = list(zip(*self.chart.points(s, t, turns), strict=True))
            for function, slots in self._steps:
                operands = [results[slot] for slot in slots]
                results.append(list(map(function, *operands)) if operands else [function()] * len(turns))
            found += results[-1]
        return found

    def range(self, region: Region) -> Ball:
        return self._on(region.box)

    def _size(self, box: Box) -> Ball:
        value = self._on(box)
        return value.abs_upper() if value.is_finite() else _UNBOUNDED

    def _cut(self, box: Box) -> list[Box]:
        lengths = self.chart.lengths(box)
        axis = lengths.index(max(lengths))
        return halves(box, axis, box[axis].imag.rad() > box[axis].real.rad())

    def majorant(self, region: Region) -> Ball:
        """Ball arithmetic overestimates on a large box, so the worst box of a cover is cut a few times."""
        cover = [(-self._size(region.box), 0, region.box)]
        for count in range(1, _MAJORANT_BOXES, 2):
            for index, box in enumerate(self._cut(heapq.heappop(cover)[2])):
                heapq.heappush(cover, (-self._size(box), count + index, box))
        sizes = [-size for size, _, _ in cover]
        return max(sizes) if all(size.is_finite() for size in sizes) else _UNBOUNDED

    def check_domain(self) -> None:
        """Refuse a target that is not analytic on the ball, before any work on the network."""
        boxes: list[Box] = [[arb(0.5, 0.5)] * len(self.chart.variables)]
        for _ in range(_DOMAIN_BOXES):
            if not boxes:
                return
            box = boxes.pop()
            if not self._size(box).is_finite():
                if min(side.rad() for side in box) < FINEST:
                    break
                boxes += self._cut(box)
        near = ", ".join(f"{float(part):.4g}" for part in self._point([side.mid() for side in box])[: len(box)])
        raise ValueError(
            f"cannot enclose the target near ({near}): it or a part of it has a pole, a branch point or a branch cut "
            "in the ball or close to it, or cancels too much there for ball arithmetic to rule that out"
        )
