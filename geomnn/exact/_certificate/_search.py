"""Branch and bound: the cell with the largest bound is improved until that bound is near an error that was found."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from operator import add

import numpy as np
from flint import acb, arb

from .._arb import Ball
from . import _chebyshev as chebyshev
from ._charts import Chart, Grid, Region
from ._chebyshev import Decay, Series
from ._formula import FINEST, Formula
from ._neurons import Neuron

Term = Neuron | Formula
Report = Callable[[str, float], None]

# The search ends once upper <= _RATIO lower + _FLOOR size, where size adds up the terms' magnitudes.
_RATIO, _FLOOR = 1.2, 2.0**-60
# What all the interpolation on a cell, and one trimming along one axis, may add to it, as shares of the error.
_INTERPOLATION, _TRIMMING = 0.04, 0.001
# By the number of axes: a term that needs more nodes than this on one of them waits for a smaller cell.
_MOST_NODES = {2: 48, 3: 32}
# The logarithms of rho that are tried, in order.
_RATES = [0.35 * 1.2**k for k in range(16)]
# Work is counted in values of one neuron at one point.
_MOST_WORK, _MOST_CELLS = 150_000_000, 40_000


@dataclass
class Cell:
    """On ``middle +- half``, the error is within ``remainder`` of ``series`` plus the ``pending`` terms."""

    middle: list[float]
    half: list[float]
    series: Series
    remainder: Ball
    pending: list[Term]
    fresh: bool = True
    """Whether the pending terms have yet to be tried on this cell."""
    shares: list[Ball] = field(default_factory=list)
    spread: Ball = None

    def box(self) -> list[Ball]:
        return [arb(middle, half) for middle, half in zip(self.middle, self.half, strict=True)]

    def places(self, axis: int, nodes: list[Ball]) -> list[Ball]:
        return [node * self.half[axis] + self.middle[axis] for node in nodes]


class Search:
    def __init__(self, chart: Chart, terms: list[Term], report: Report) -> None:
        self.chart, self.terms, self.report = chart, terms, report
        self.axes = range(len(chart.variables))
        self.work, self.left = 0, 0.0
        self.cells: list[tuple[Ball, int, Cell]] = []
        self.serial = count()
        self.found, self.witness = arb(0), [[arb(0)] for _ in self.axes]
        self.floor = self.settled = arb(0)

    def run(self) -> tuple[Ball, Ball, bool]:
        """The lower and the upper bound, and whether they met the aim."""
        axes = len(self.axes)
        whole = Cell([0.5] * axes, [0.5] * axes, chebyshev.array([arb(0)], (1,) * axes), arb(0), self.terms)
        self._survey()
        self._file(whole)
        for _ in range(_MOST_CELLS):
            if not self.cells or self._is_settled(-self.cells[0][0]) or self.work > _MOST_WORK:
                break
            if min(self.cells[0][2].half) < FINEST:
                break
            cell = heapq.heappop(self.cells)[2]
            self.left -= self._share(cell)
            for better in [self._absorb(cell)] if cell.fresh and cell.pending else self._halve(cell):
                self._file(better)
            self.report("certifying", 1 - self.left)
        upper = max([self.settled, *[-bound for bound, _, _ in self.cells]])
        (error,) = self._sum(self.terms, Grid(self.chart, self.witness))
        return error.abs_lower() if error.is_finite() else arb(0), upper, self._is_settled(upper)

    def _is_settled(self, bound: Ball) -> bool:
        return bool(bound <= self.found * _RATIO + self.floor)

    def _share(self, cell: Cell) -> float:
        """A guess at the part of the whole task that is left in a cell."""
        return math.prod(2 * half for half in cell.half) * (0.2 + 0.8 * len(cell.pending) / len(self.terms))

    def _sum(self, terms: list[Term], grid: Grid) -> list[Ball]:
        total = [arb(0)] * math.prod(grid.shape)
        for term in terms:
            total = list(map(add, total, term.values(grid)))
            self.work += term.cost * len(total)
        return total

    def _survey(self) -> None:
        """A first look at the error and at the size of the terms, which set the accuracy of interpolation."""
        places = [[0.3, 0.7, 1.0], *[[0.1, 0.45, 0.8]] * (len(self.axes) - 2), [(k + 0.3) / 11 for k in range(11)]]
        balls = [[arb(place) for place in row] for row in places]
        grid = Grid(self.chart, balls)
        self._note(chebyshev.array(self._sum(self.terms, grid), grid.shape), arb(0), balls)
        sizes = [max(value.abs_lower() for value in term.values(grid)) for term in self.terms]
        self.floor = sum((size for size in sizes if size.is_finite()), arb(0)) * _FLOOR

    def _note(self, errors: np.ndarray, remainder: Ball, places: list[list[Ball]]) -> None:
        """Keep the point of a grid with the largest error so far."""
        sizes = [error.abs_lower() if error.is_finite() else arb(0) for error in errors.ravel().tolist()]
        best = max(range(len(sizes)), key=sizes.__getitem__)
        if (size := (sizes[best] - remainder).lower()) > self.found:
            self.found = size
            self.witness = [
                [row[index]] for row, index in zip(places, np.unravel_index(best, errors.shape), strict=True)
            ]

    def _file(self, cell: Cell) -> None:
        """Bound the error on a cell, and queue the cell unless that bound is low enough."""
        cell.series, dropped, cell.shares = chebyshev.trim(cell.series, (self.found + self.floor) * _TRIMMING)
        cell.remainder += dropped
        pending = arb(0)
        if cell.pending:
            region = Region(self.chart, cell.box())
            pending = sum((term.range(region) for term in cell.pending), pending)
        cell.spread = pending.rad() if pending.is_finite() else arb("inf")
        bound = (cell.series.flat[0] + pending).abs_upper() + sum(cell.shares) + cell.remainder
        bound = bound.upper() if bound.is_finite() and pending.is_finite() else arb("inf")
        self.work += 2 * cell.series.size + 10 * sum(term.cost for term in cell.pending)
        if self._is_settled(bound):
            self.settled = max(self.settled, bound)
        else:
            self.left += self._share(cell)
            heapq.heappush(self.cells, (-bound, next(self.serial), cell))

    def _halve(self, cell: Cell) -> list[Cell]:
        places = [cell.places(axis, [arb(place) for place in chebyshev.PROBES]) for axis in self.axes]
        errors = chebyshev.probe(cell.series)
        if cell.pending:
            errors = errors + chebyshev.array(self._sum(cell.pending, Grid(self.chart, places)), errors.shape)
        self._note(errors, cell.remainder, places)
        if cell.spread >= max(share.mid() for share in cell.shares):
            scores = self.chart.lengths(cell.box())
        else:
            scores = [share.mid() for share in cell.shares]
        axis = max(self.axes, key=scores.__getitem__)
        parts = []
        for sign in (-1, 1):
            middle, half = list(cell.middle), list(cell.half)
            half[axis] /= 2
            middle[axis] += sign * half[axis]
            parts.append(Cell(middle, half, chebyshev.halve(cell.series, axis, sign), cell.remainder, cell.pending))
        return parts

    def _absorb(self, cell: Cell) -> Cell:
        """Move into the series every pending term that few enough nodes resolve."""

        @cache
        def ellipse(axis: int, rate: float) -> Region:
            box, (sinh, cosh) = cell.box(), arb(rate).sinh_cosh()
            box[axis] = acb(arb(0, 1) * cosh, arb(0, 1) * sinh) * cell.half[axis] + cell.middle[axis]
            return Region(self.chart, box)

        allowed = (self.found + self.floor) * _INTERPOLATION / (2 * len(self.axes))
        groups: dict[tuple[int, ...], list[Term]] = defaultdict(list)
        series, remainder, pending = cell.series, cell.remainder, []
        for term in cell.pending:
            if plan := self._plan(term, ellipse, allowed if isinstance(term, Formula) else allowed / len(self.terms)):
                groups[plan[0]].append(term)
                remainder += plan[1]
            else:
                pending.append(term)
        for shape, terms in groups.items():
            grid = Grid(self.chart, [cell.places(axis, chebyshev.nodes(shape[axis])) for axis in self.axes])
            series = chebyshev.add(series, chebyshev.interpolate(chebyshev.array(self._sum(terms, grid), shape)))
        return replace(cell, series=series, remainder=remainder, pending=pending, fresh=False)

    def _plan(
        self, term: Term, ellipse: Callable[[int, float], Region], allowed: Ball
    ) -> tuple[tuple[int, ...], Ball] | None:
        """The nodes on each axis and the error that they leave, or None if there would be too many."""
        shape: list[int] = []
        error = arb(0)
        for axis in reversed(self.axes):
            least, best = math.inf, None
            for rate in _RATES[:: 2 if isinstance(term, Formula) else 1]:
                decay = Decay(axis, rate, term.majorant(ellipse(axis, rate)))
                self.work += 300 * term.cost if isinstance(term, Formula) else 15
                if not decay.majorant.is_finite() or not (needed := decay.needed(allowed)) < least:
                    break
                least, best = needed, decay
            if best is None or least > _MOST_NODES[len(self.axes)]:
                return None
            shape.insert(0, 4 * math.ceil(least / 4))
            error += best.error(shape[0])
        return tuple(shape), error
