"""Branch and bound: the cell with the largest bound is improved until that bound is near an error that was found."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate, count
from operator import add, itemgetter

import numpy as np
from flint import acb, arb

from .._arb import Ball
from . import _chebyshev as chebyshev
from ._charts import FINEST, Chart, Grid, Patch, Region
from ._chebyshev import Decay, Series
from ._formula import Formula
from ._profiles import Bundle, check_terms
from ._term import Enclosure, Term

Report = Callable[[str, float], None]

# The search ends once upper <= _RATIO lower + _FLOOR size, where size adds up the terms' magnitudes.
_RATIO, _FLOOR = 1.2, 2.0**-60
# What all the interpolation on a cell, and one trimming along one axis, may add to it, as shares of the error.
_INTERPOLATION, _TRIMMING = 0.04, 0.001
# What all the bundles' polynomials may add, likewise.
_CONDENSING = 0.01
# By the number of axes: a term that needs more nodes than this on one of them waits for a smaller cell.
_MOST_NODES = {2: 48, 3: 32}
# The same for minor terms, whose enclosures' radii add up to at most _MINOR times the error. In three dimensions it is
# quicker to leave them pending, since most cells are settled without them (empirical).
_MOST_MINOR_NODES = {2: 48, 3: 8}
_MINOR = 2.0
# The logarithms of rho that are tried, in order.
_RATES = [0.35 * 1.2**k for k in range(16)]
# Work is counted in values of one neuron at one point.
_MOST_WORK, _MOST_CELLS = 150_000_000, 40_000
# About the work of a majorant of a neuron and of the target, and of an enclosure on a cell, for each unit of cost.
_NEURON_MAJORANT, _TARGET_MAJORANT, _ENCLOSING = 15, 300, 30


@dataclass
class Cell:
    """On the ``patch``, the error is within ``remainder`` of ``series`` plus the ``pending`` terms."""

    patch: Patch
    series: Series
    remainder: Ball
    pending: list[Term]
    fresh: bool = True
    """Whether the pending terms are still worth trying on this cell."""
    kinked: set[Term] = field(default_factory=set)
    """Those of them that no series will resolve here."""
    minor: set[Term] = field(default_factory=set)
    """Those that are enclosed so narrowly that only a short series is worth its cost."""
    shares: list[Ball] = field(default_factory=list)
    """How much the series and the pending terms' slopes vary along each axis."""
    spread: Ball = None
    """The radius of the constant part of the pending terms' enclosure."""


class Search:
    """Steps 6 to 8 of the proof.

    Attributes:
        given: The terms of ``net - f``, with each bundle as it stands.
        terms: The same, with each bundle replaced as in step 5.
        cells: A heap of the cells whose bounds are too large, the largest first.
        settled: The largest bound of any other cell.
        found: The largest error found so far, at the point ``witness`` of the cube. It guides the search, and the
            lower bound is computed afresh there.
        floor: An error that is negligible beside the sizes of the terms.
        left: An estimate of the share of the work that remains, for the progress bar.
    """

    def __init__(self, chart: Chart, given: list[Term | Bundle], report: Report) -> None:
        self.chart, self.given, self.report = chart, given, report
        self.terms = [term for term in given if not isinstance(term, Bundle)]
        self.axes = range(len(chart.variables))
        self.work = 0
        self.left = 0.0
        self.cells: list[tuple[Ball, int, Cell]] = []
        self.serial = count()
        self.found, self.witness = arb(0), [[arb(0)] for _ in self.axes]
        self.floor = self.settled = arb(0)

    def run(self) -> tuple[Ball, Ball, bool]:
        """The lower and the upper bound, and whether they met the aim."""
        axes = len(self.axes)
        self._first_estimate()
        remainder = self._condense()
        whole = Patch(self.chart, [0.5] * axes, [0.5] * axes)
        self._bound_and_queue(Cell(whole, chebyshev.array([arb(0)], (1,) * axes), remainder, self.terms))
        for _ in range(_MOST_CELLS):
            if not self.cells or self._is_settled(-self.cells[0][0]) or self.work > _MOST_WORK:
                break
            if min(self.cells[0][2].patch.half) < FINEST:
                break
            cell = heapq.heappop(self.cells)[2]
            self.left -= self._share(cell)
            for better in [self._absorb(cell)] if cell.fresh and cell.pending else self._halve(cell):
                self._bound_and_queue(better)
            self.report("certifying", 1 - self.left)
        upper = max([self.settled, *[-bound for bound, _, _ in self.cells]])
        (error,) = self._sum(self.given, Grid(self.chart, self.witness))
        return error.abs_lower() if error.is_finite() else arb(0), upper, self._is_settled(upper)

    def _is_settled(self, bound: Ball) -> bool:
        return bool(bound <= self.found * _RATIO + self.floor)

    def _share(self, cell: Cell) -> float:
        """A guess at the part of the whole task that is left in a cell."""
        return math.prod(2 * half for half in cell.patch.half) * (0.2 + 0.8 * len(cell.pending) / len(self.terms))

    def _sum(self, terms: Sequence[Term | Bundle], grid: Grid) -> list[Ball]:
        total = [arb(0)] * math.prod(grid.shape)
        for term in terms:
            total = list(map(add, total, term.values(grid)))
            self.work += term.cost * len(total)
        return total

    def _first_estimate(self) -> None:
        """A first look at the error and at the size of the terms, which set the accuracy of interpolation."""
        places = [[0.3, 0.7, 1.0], *[[0.1, 0.45, 0.8]] * (len(self.axes) - 2), [(k + 0.3) / 11 for k in range(11)]]
        balls = [[arb(place) for place in row] for row in places]
        grid = Grid(self.chart, balls)
        total, size = [arb(0)] * math.prod(grid.shape), arb(0)
        for term in self.given:
            values = term.values(grid)
            total = list(map(add, total, values))
            size += max((value.abs_lower() for value in values if value.is_finite()), default=0)
        self._update_witness(chebyshev.array(total, grid.shape), arb(0), balls)
        self.floor = size * _FLOOR

    def _condense(self) -> Ball:
        """Add the terms that stand for the bundles, and return a bound on the difference."""
        bundles = [term for term in self.given if isinstance(term, Bundle)]
        remainder = arb(0)
        for index, bundle in enumerate(bundles):
            terms, error = bundle.condense((self.found + self.floor) * _CONDENSING / len(bundles))
            self.terms += terms
            remainder += error
            # One of the terms is the target.
            check_terms(len(self.terms) - 1)
            self.report("summing the neurons", (index + 1) / len(bundles))
        return remainder

    def _update_witness(self, errors: np.ndarray, remainder: Ball, places: list[list[Ball]]) -> None:
        """Keep the point of a grid with the largest error so far."""
        sizes = [error.abs_lower() if error.is_finite() else arb(0) for error in errors.ravel().tolist()]
        best = max(range(len(sizes)), key=sizes.__getitem__)
        if (size := (sizes[best] - remainder).lower()) > self.found:
            self.found = size
            self.witness = [
                [row[index]] for row, index in zip(places, np.unravel_index(best, errors.shape), strict=True)
            ]

    def _bound_and_queue(self, cell: Cell) -> None:
        """Bound the error on a cell, and queue the cell unless that bound is low enough."""
        cell.series, dropped, cell.shares = chebyshev.trim(cell.series, (self.found + self.floor) * _TRIMMING)
        cell.remainder += dropped
        constant = cell.series.flat[0] + self._enclose_pending(cell)
        bound = constant.abs_upper() + sum(cell.shares) + cell.remainder
        bound = bound.upper() if bound.is_finite() and constant.is_finite() else arb("inf")
        self.work += 2 * cell.series.size
        if self._is_settled(bound):
            self.settled = max(self.settled, bound)
        else:
            self.left += self._share(cell)
            heapq.heappush(self.cells, (-bound, next(self.serial), cell))

    def _enclose_pending(self, cell: Cell) -> Ball:
        """The constant part of the pending terms' enclosure. Its slopes join those of the series in the shares."""
        self.work += _ENCLOSING * sum(term.cost for term in cell.pending)
        parts = [term.enclose(cell.patch) for term in cell.pending]
        cell.pending = [part.term for part in parts if part.term is not None]
        cell.kinked = {part.term for part in parts if part.term is not None and part.kinked}
        cell.minor = self._minor(parts)
        for axis in self.axes:
            if slopes := [part.slopes[axis] for part in parts if len(part.slopes) > axis]:
                index = tuple(int(other == axis) for other in self.axes)
                own = cell.series[index] if cell.series.shape[axis] > 1 else arb(0)
                cell.shares[axis] += abs(sum(slopes, own)) - abs(own)
        smooth = sum((part.constant for part in parts if not part.kinked), arb(0))
        if smooth.is_finite() and smooth.rad() <= (self.found + self.floor) * _INTERPOLATION:
            cell.fresh = False
        constant = sum((part.constant for part in parts if part.kinked), smooth)
        cell.spread = constant.rad() if constant.is_finite() else arb("inf")
        return constant

    def _minor(self, parts: list[Enclosure]) -> set[Term]:
        """The terms with the narrowest enclosures, as many as fit into a multiple of the error."""
        widths = [(part.constant.rad(), part.term) for part in parts if part.term and part.constant.is_finite()]
        widths.sort(key=itemgetter(0))
        totals = accumulate(width for width, _ in widths)
        return {term for (_, term), total in zip(widths, totals, strict=True) if total <= self.found * _MINOR}

    def _halve(self, cell: Cell) -> list[Cell]:
        places = [cell.patch.places(axis, [arb(place) for place in chebyshev.PROBES]) for axis in self.axes]
        errors = chebyshev.probe(cell.series)
        if cell.pending:
            errors = errors + chebyshev.array(self._sum(cell.pending, Grid(self.chart, places)), errors.shape)
        self._update_witness(errors, cell.remainder, places)
        if cell.spread >= max(share.mid() for share in cell.shares):
            scores = self.chart.lengths(cell.patch.box)
        else:
            scores = [share.mid() for share in cell.shares]
        axis = max(self.axes, key=scores.__getitem__)
        return [
            Cell(patch, chebyshev.halve(cell.series, axis, sign), cell.remainder, cell.pending)
            for sign, patch in zip((-1, 1), cell.patch.halves(axis), strict=True)
        ]

    def _absorb(self, cell: Cell) -> Cell:
        """Move into the series every pending term that few enough nodes resolve."""

        @cache
        def ellipse(axis: int, rate: float) -> Region:
            box, (sinh, cosh) = list(cell.patch.box), arb(rate).sinh_cosh()
            (box[axis],) = cell.patch.places(axis, [acb(arb(0, 1) * cosh, arb(0, 1) * sinh)])
            return Region(self.chart, box)

        allowed = (self.found + self.floor) * _INTERPOLATION / (2 * len(self.axes))
        groups: dict[tuple[int, ...], list[Term]] = defaultdict(list)
        series, remainder, pending = cell.series, cell.remainder, []
        for term in cell.pending:
            share = allowed if isinstance(term, Formula) else allowed / len(self.terms)
            most = (_MOST_MINOR_NODES if term in cell.minor else _MOST_NODES)[len(self.axes)]
            if term not in cell.kinked and (plan := self._plan(term, ellipse, share, most)):
                groups[plan[0]].append(term)
                remainder += plan[1]
            else:
                pending.append(term)
        for shape, terms in groups.items():
            grid = Grid(self.chart, [cell.patch.places(axis, chebyshev.nodes(shape[axis])) for axis in self.axes])
            series = chebyshev.add(series, chebyshev.interpolate(chebyshev.array(self._sum(terms, grid), shape)))
        return replace(cell, series=series, remainder=remainder, pending=pending, fresh=False)

    def _plan(
        self, term: Term, ellipse: Callable[[int, float], Region], allowed: Ball, most: int
    ) -> tuple[tuple[int, ...], Ball] | None:
        """The nodes on each axis and the error that they leave, or None if an axis needs more than ``most``."""

        def decays(axis: int) -> Iterator[Decay]:
            is_target = isinstance(term, Formula)
            for rate in _RATES[:: 2 if is_target else 1]:
                self.work += term.cost * (_TARGET_MAJORANT if is_target else _NEURON_MAJORANT)
                yield Decay(axis, rate, term.majorant(ellipse(axis, rate)))

        shape: list[int] = []
        error = arb(0)
        for axis in reversed(self.axes):
            best, least = chebyshev.best_decay(decays(axis), allowed)
            if best is None or least > most:
                return None
            shape.insert(0, 4 * math.ceil(least / 4))
            error += best.error(shape[0])
        return tuple(shape), error
