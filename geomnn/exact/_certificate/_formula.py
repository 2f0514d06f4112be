"""A SymPy target as a term of the error. The expression is read node by node, and never simplified.

Every operation must be finite (``_operations``). So a finite value on a box with a complex side proves the target
holomorphic along that side, and an enclosure on a real cell proves it defined and continuous there.
"""

import functools
import heapq
import textwrap
from collections.abc import Callable
from typing import Any

import sympy
from flint import acb, arb

from .._arb import Ball
from . import _operations as operations
from ._charts import FINEST, Box, Chart, Grid, Patch, Region
from ._linear import Linear, UndefinedError
from ._operations import FUNCTIONS, UNDEFINED, Operation
from ._squares import with_squares
from ._term import Enclosure

_UNBOUNDED = arb("inf")
# The boxes that may be tried for one majorant, and in showing that the target is continuous on the ball.
_MAJORANT_BOXES, _DOMAIN_BOXES = 32, 20_000
# A node that has no enclosure on a cell with so short a half side is tried with squares (empirical).
_SMALL_SIDE = 2.0**-7
# The characters of an expression that a message shows.
_SHOWN = 200

_PARTS = {sympy.Abs: operations.MODULUS, sympy.re: operations.REAL_PART, sympy.im: operations.IMAGINARY_PART}
_JUMPS = ("Piecewise", "sign", "Heaviside", "floor", "ceiling", "frac", "Mod", "arg", "atan2", "DiracDelta")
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


def _is_real(node: Any) -> bool:
    """Without ``I`` a value is real, since no operation leaves its real domain."""
    return type(node) in _PARTS or (node is not sympy.I and all(map(_is_real, node.args)))


def _ratio(first: Any, second: Any) -> Any:
    """The number that is exactly the ratio of two sums, or None. SymPy multiplies such a factor into each term."""
    terms, others = ([term.as_coeff_Mul() for term in total.args] for total in (first, second))
    scales = {monomial: scale for scale, monomial in others}
    if len(terms) != len(others) or {monomial for _, monomial in terms} != scales.keys():
        return None
    if not all(scale.is_finite for scale, _ in terms):
        return None
    ratios = {sympy.Rational(scale) / scales[monomial] for scale, monomial in terms}
    return ratios.pop() if len(ratios) == 1 else None


def _show(node: Any) -> str:
    return textwrap.shorten(str(node), _SHOWN, placeholder=" ...")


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
        self.chart, self._target = chart, target
        self._invariant = chart.invariant(target.variables)
        self._squares: dict[Any, Any] = {}
        self._compile()

    def _compile(self) -> None:
        known = (*self._target.variables, self._invariant)
        self._slots, self._inputs = {(node, False): slot for slot, node in enumerate(known)}, len(known)
        self._steps: list[tuple[Operation, tuple[int, ...]]] = []
        self._nodes: list[Any] = []
        """The part of the expression that each step belongs to."""
        self._step(operations.NEGATE, self._read(self._target.expr))
        self._nodes[-1] = self._target.expr
        self.cost = 1 + len(self._steps) // 10

    def _step(self, operation: Operation, *slots: int) -> int:
        self._steps.append((operation, slots))
        self._nodes.append(None)
        return self._inputs + len(self._steps) - 1

    def _read(self, node: Any, mirrored: bool = False) -> int:
        """The slot of a node, or of its conjugate: off its cuts each function commutes with ``I -> -I``."""
        key = node, mirrored and not _is_real(node)
        if key not in self._slots:
            first = len(self._nodes)
            self._slots[key] = self._translate(*key)
            self._nodes[first:] = [node if owner is None else owner for owner in self._nodes[first:]]
        return self._slots[key]

    def _fold(self, operation: Operation, slots: list[int]) -> int:
        return functools.reduce(functools.partial(self._step, operation), slots)

    def _translate(self, node: Any, mirrored: bool) -> int:
        kind = type(node)
        if isinstance(node, sympy.Symbol):
            raise ValueError(f"the target has the free symbol {node}, which is not one of its arguments")
        if isinstance(node, sympy.Expr) and (value := _constant(node)) is not None:
            return self._step(operations.constant(-value if mirrored else value))
        if kind is sympy.Add and (factor := _ratio(node, self._invariant)) is not None:
            return self._step(operations.MULTIPLY, self._read(factor), self._read(self._invariant))
        if kind in (sympy.Add, sympy.Mul):
            slots = [self._read(argument, mirrored) for argument in node.args]
            return self._fold(operations.ADD if node.is_Add else operations.MULTIPLY, slots)
        if kind is sympy.Pow:
            return self._power(node, mirrored)
        if kind in FUNCTIONS and len(node.args) == 1:
            return self._step(FUNCTIONS[kind], self._operand(node, mirrored))
        if kind in (sympy.Max, sympy.Min):
            return self._extreme(node)
        if kind in _PARTS:
            return self._part(kind, node.args[0])
        if kind is sympy.conjugate:
            return self._read(node.args[0], not mirrored)
        if kind.__name__ in _JUMPS:
            raise ValueError(
                f"cannot enclose {_show(node)} in the target, which must be continuous: {kind.__name__} may jump; "
                "write a kink with Abs, Max or Min"
            )
        names = sorted(function.__name__ for function in (*FUNCTIONS, *_PARTS, sympy.Max, sympy.Min, sympy.conjugate))
        raise ValueError(
            f"cannot enclose {_show(node)} in the target, which must be built from numbers, arithmetic, powers and "
            f"SymPy's {', '.join(names)}"
        )

    def _extreme(self, node: Any) -> int:
        if not all(map(_is_real, node.args)):
            raise ValueError(f"cannot enclose {_show(node)} in the target: its arguments must be real, with no I")
        slots = [self._read(argument) for argument in node.args]
        if type(node) is sympy.Max:
            return self._fold(operations.MAX, slots)
        negated = [self._step(operations.NEGATE, slot) for slot in slots]
        return self._step(operations.NEGATE, self._fold(operations.MAX, negated))

    def _part(self, kind: Any, argument: Any) -> int:
        slot = self._read(argument)
        if not _is_real(argument):
            return self._step(_PARTS[kind], slot, self._read(argument, mirrored=True))
        if kind is sympy.Abs:
            return self._step(operations.ABS, slot)
        return slot if kind is sympy.re else self._read(sympy.S.Zero)

    def _power(self, node: Any, mirrored: bool) -> int:
        base, exponent = node.args
        if type(base) is sympy.acosh and exponent.is_Integer and exponent > 0 and exponent % 2 == 0:
            square = self._step(operations.ACOSH_SQUARED, self._operand(base, mirrored))
            return self._whole_power(square, int(exponent) // 2)
        slot, value = self._operand(node, mirrored), _constant(exponent)
        if value is not None and value.imag.is_zero() and value.real.is_integer() and abs(value) < 2**32:
            if value.real < 0:
                slot, value = self._step(operations.INVERT, slot), -value
            return self._whole_power(slot, int(value.real.unique_fmpz()))
        return self._step(operations.POWER, slot, self._read(exponent, mirrored))

    def _whole_power(self, slot: int, exponent: int) -> int:
        """By multiplication, as Arb's power of a real ball that holds zero is undefined."""
        if exponent < 2:
            return slot if exponent else self._read(sympy.S.One)
        root = self._whole_power(slot, exponent // 2)
        square = self._step(operations.SQUARE, root)
        return self._step(operations.MULTIPLY, square, slot) if exponent % 2 else square

    def _operand(self, node: Any, mirrored: bool) -> int:
        """The slot of a node's first argument. It is always computed as given too, so a pole in it is refused."""
        given = self._read(node.args[0], mirrored)
        if node not in self._squares:
            return given
        squares = self._read(self._squares[node])
        return self._step(operations.AT_LEAST_ONE, given, squares) if type(node) is sympy.acosh else squares

    def _add_squares(self, fault: Any) -> None:
        """Write with squares the base of this root, and ``g^2 - 1`` for each ``acosh(g)`` in it."""
        variables = self._target.variables
        found = {node: with_squares(node.args[0], variables, power=2, shift=1) for node in fault.atoms(sympy.acosh)}
        if fault.is_Pow and not fault.exp.is_Integer:
            found[fault] = with_squares(fault.base, variables)
        self._squares |= {node: squares for node, squares in found.items() if squares is not None and _is_real(node)}
        self._compile()

    def _on(self, box: Box) -> Ball:
        results = list(self.chart.point(box))
        if not all(coordinate.is_finite() for coordinate in results):
            return UNDEFINED
        for operation, slots in self._steps:
            value = operation.on_balls(*[results[slot] for slot in slots])
            if not value.is_finite():
                return UNDEFINED
            results.append(value)
        return results[-1]

    def values(self, grid: Grid) -> list[Ball]:
        found = []
        for s, t in grid.radial:
            results: list[Any] = list(zip(*self.chart.points(s, t, grid.directions), strict=True))
            for operation, slots in self._steps:
                function, operands = operation.on_balls, [results[slot] for slot in slots]
                results.append(list(map(function, *operands)) if operands else [function()] * len(grid.directions))
            found += results[-1]
        return found

    def _trace(self, patch: Patch) -> tuple[list[Any], Any]:
        """The enclosure of each slot, and the node at which they end early, if they do."""
        results: list[Any] = []
        try:
            results += self.chart.point(patch.coordinates)
            for operation, slots in self._steps:
                results.append(operation.enclose(*[results[slot] for slot in slots]))
        except UndefinedError:
            return results, self._nodes[len(results) - self._inputs] if results else self._target.expr
        return results, None

    def enclose(self, patch: Patch) -> Enclosure:
        results, fault = self._trace(patch)
        if fault is not None:
            return Enclosure(self, UNDEFINED)
        kinked = any(isinstance(result, Linear) and result.kinked for result in results)
        if isinstance(last := results[-1], Linear):
            return Enclosure(self, last.constant, last.slopes, kinked)
        return Enclosure(self, last, (), kinked)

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

    def _find_fault(self) -> tuple[Any, Patch] | None:
        """A node and a small cell on which it has no enclosure, or None once cells with enclosures cover the cube."""
        axes = len(self.chart.variables)
        patches = [Patch(self.chart, [0.5] * axes, [0.5] * axes)]
        rewritten = set()
        for _ in range(_DOMAIN_BOXES):
            patch = patches.pop()
            if (node := self._trace(patch)[1]) is not None:
                fault = node, patch
                if min(patch.half) < FINEST:
                    break
                if min(patch.half) < _SMALL_SIDE and node not in rewritten:
                    rewritten.add(node)
                    self._add_squares(node)
                lengths = self.chart.lengths(patch.box)
                patches += patch.halves(lengths.index(max(lengths)))
            if not patches:
                return None
        return fault

    def check_domain(self) -> None:
        """Refuse a target that is not proved continuous on the ball, before any work on the network."""
        if fault := self._find_fault():
            node, patch = fault
            point = self.chart.point([arb(middle) for middle in patch.middle])[:-1]
            raise ValueError(
                f"cannot enclose the target near ({', '.join(f'{float(part):.4g}' for part in point)}): "
                f"{_show(node)} is undefined there, or has a pole or a branch cut in the ball or close to it, or "
                "cancels too much for ball arithmetic to rule that out. If its argument only touches a branch "
                "point, or passes it by rounding, write sqrt(Max(0, ...)) or acosh(Max(1, ...))"
            )
