"""A network of rank one at many points, by piecewise polynomials.

Each boundary point's term is ``g(H) exp(varrho H)``, where ``g`` is a Chebyshev series of about a hundred terms in the
height ``H``. On a short panel a polynomial of degree six or so equals it to rounding, and is far cheaper. One matrix
product expands a series on all the panels. That pays from about a thousand points on, so each call does it afresh, a
few boundary points at a time, and nothing is stored.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._numerics import chebyshev
from .._numerics.blocks import Scratch, blocks
from .._numerics.fused import is_differentiated
from .._numerics.profiles import Profiles, RidgeSeries
from ..manifolds import SymmetricSpace

# With fewer points, or fewer pairs of a point and a boundary point, the series itself is quicker (empirical).
_LEAST_POINTS, _LEAST_PAIRS = 512, 1 << 17
_HIGHEST_DEGREE = 11
# Taylor's polynomial has so many more terms, before it is economised.
_SPARE_TERMS = 2
_LONGEST_SERIES, _LARGEST_EXPANSION = 1 << 10, 1 << 22
# Times, in units of one look-up and step of Horner's rule: a multiplication in a matrix product, and a series for each
# unit of its ``cost`` (empirical).
_PRODUCT_TIME, _SERIES_TIME = 0.05, 1.5
# Numbers of scratch: for one pair, and for one point, which leaves a block room for several boundary points.
_PAIR_COST, _POINT_COST = 3, 32


class PanelSum(NamedTuple):
    """The sum over ``u`` of the terms, for heights within ``reach`` of the centre's.

    Attributes:
        series: Coefficients ``(parts, rows, length)``, in Chebyshev's basis or in another.
        mixing: The combination of the rows for each ``u``, unless each has a row.
        expansion: From a series to its term's polynomials, of shape ``(length, degree + 1, panels)``.
        step: The width of a panel. It is a power of two, and the panels are centred on its multiples.
    """

    space: SymmetricSpace
    u: Tensor
    shift: Tensor
    reach: float
    series: Tensor
    mixing: Tensor | None
    expansion: Tensor
    step: float

    def total(self, x: Tensor) -> Tensor:
        """The whole sum, of shape ``(parts, n)``."""
        total = x.new_zeros(len(self.series), len(x))
        for members, table in self.tables():
            for points in blocks(len(x), _POINT_COST, x.device, wide=True):
                total[:, points] += self.terms(members, table, x[points])
        return total

    def tables(self) -> Iterator[tuple[slice, Tensor]]:
        """Runs of boundary points, each with its polynomials ``(parts, members, degree + 1, panels)``."""
        cost = len(self.series) * self.expansion[0].numel()
        for members in blocks(len(self.u), cost, self.u.device):
            series = self.series[:, members] if self.mixing is None else self.mixing[members] @ self.series
            yield members, torch.tensordot(series, self.expansion, 1)

    def terms(self, members: slice, table: Tensor, x: Tensor) -> Tensor:
        """The sum over these boundary points, of shape ``(parts, n)``."""
        u, shift = self.u[members], self.shift[members]
        positions = self.space._table_positions(x, self.reach, self.step)
        total = x.new_zeros(len(self.series), len(x))
        runs = list(blocks(len(u), _PAIR_COST * len(x), x.device, wide=True))
        # Reusing three arrays keeps them in the cache, which saves a quarter of the time.
        arrays = None if is_differentiated(x) else x.new_empty(3, math.ceil(len(u) / len(runs)), len(x))
        for some in runs:
            first, second, third = [None] * 3 if arrays is None else arrays[:, : some.stop - some.start]
            position = positions(u[some], shift[some], (first, second))
            total = total + _piecewise(table[:, some], position, (second, third))
        return total


def _piecewise(table: Tensor, position: Tensor, scratch: Scratch) -> Tensor:
    """``k`` piecewise polynomials at their own positions ``(k, n)``, summed to ``(parts, n)``.

    Position zero is the middle of the table. The positions are overwritten.
    """
    nearest = torch.round(position.detach(), out=scratch[0])
    offset, look_up = position.sub_(nearest), _look_up(table.shape, nearest)
    sums = []
    for part in table:
        leading, *lower = reversed(range(table.shape[2]))
        value = look_up(part, leading, scratch[0])
        for turn, power in enumerate(lower, 1):
            value = look_up(part, power, scratch[turn % 2]).addcmul_(value, offset)
        sums.append(value.sum(0))
    return torch.stack(sums)


def _look_up(shape: torch.Size, nearest: Tensor) -> Callable[[Tensor, int, Tensor | None], Tensor]:
    """From a part of a table of this shape, a power and scratch to that coefficient on the ``nearest`` panels.

    ``index_select`` is the quicker on one thread, but only ``gather`` uses more. The index is clamped because a height
    that is lost in a narrow dtype must give NaN, and not a read out of range.
    """
    _, count, terms, panels = shape
    half = panels // 2
    if not nearest.is_cpu or torch.get_num_threads() > 1:
        index = nearest.long().clamp_(-half, half).add_(half)
        return lambda part, power, out: torch.gather(part[:, power], 1, index, out=out)
    middles = torch.arange(half, count * terms * panels, terms * panels, dtype=torch.int32, device="cpu")
    flat = nearest.int().clamp_(-half, half).add_(middles[:, None]).flatten()

    def select(part: Tensor, power: int, out: Tensor | None) -> Tensor:
        found = torch.index_select(part.flatten()[power * panels :], 0, flat, out=None if out is None else out.view(-1))
        return found.view_as(nearest)

    return select


def panel_sum(
    space: SymmetricSpace, u: Tensor, center: Tensor, tables: Profiles, reach: float, points: int, order: int
) -> PanelSum | None:
    """The quickest panels for so many points, or None if the tables are quicker as they are, or of another kind.

    Derivatives up to ``order`` are as accurate as the values.
    """
    if not isinstance(tables, RidgeSeries) or space.rank > 1 or u.dtype.itemsize < 4:
        return None
    if points < _LEAST_POINTS or points * len(u) < _LEAST_PAIRS or tables.table[0, 0].numel() > _LONGEST_SERIES:
        return None
    ridges, varrho = chebyshev.unsplit(tables.table), float(space._varrho_on("cpu"))
    series, mixing = ridges.flatten(2), tables.mixing
    directions, bounds = _taylor_bounds(ridges, tables, reach)
    bounds = np.convolve(bounds, _exponential(varrho, len(bounds)))[: len(bounds)] / torch.finfo(u.dtype).eps
    layouts = [
        layout for layout in _layouts(bounds, reach, order) if layout.size * series.shape[-1] <= _LARGEST_EXPANSION
    ]

    def time(layout: _Layout) -> float:
        return layout.degree + 1 + _PRODUCT_TIME * layout.size * series.shape[-1] / points

    layout = min(layouts, key=time, default=None)
    if layout is None or time(layout) > _SERIES_TIME * tables.cost:
        return None
    expansions = [_expansion(ridges.shape[-1], direction, varrho, layout) for direction in directions]
    expansion = torch.from_numpy(np.concatenate(expansions)).to(u, non_blocking=True)
    if mixing is not None and len(series) == 1 and mixing.shape[1] < len(expansion):
        series, mixing, expansion = mixing[None], None, torch.tensordot(series[0], expansion, 1)
    return PanelSum(space, u, space.composite_distance(center, u), reach, series, mixing, expansion, layout.step)


class _Layout(NamedTuple):
    """Polynomials of this degree on the panels that are centred on ``-half * step, ..., half * step``."""

    step: float
    half: int
    degree: int

    @property
    def size(self) -> int:
        return (self.degree + 1) * (2 * self.half + 1)


def _layouts(bounds: np.ndarray, reach: float, order: int) -> Iterator[_Layout]:
    """For ever shorter panels, the least degree that errs by half a unit of ``bounds``, and one more for each order."""
    for halvings in range(3, 14):
        step = 2.0 ** (math.ceil(math.log2(reach)) - halvings)
        sizes = bounds * (step / 2) ** np.arange(len(bounds))
        if degree := next((k for k in range(1, _HIGHEST_DEGREE + 1) if _remainder(sizes, k) <= 0.5), None):
            yield _Layout(step, math.ceil(reach / step), degree + order)


def _remainder(sizes: np.ndarray, degree: int) -> float:
    """The error of economising a Taylor series to this degree, if its terms are so large at the panel's ends.

    ``s^k`` lies within ``2^(1-k)`` of a polynomial of lower degree. The first omitted term stands for the rest.
    """
    powers = degree + 1 + np.arange(_SPARE_TERMS)
    return sizes[powers] @ 2.0 ** (1 - powers) + sizes[powers[-1] + 1]


def _taylor_bounds(ridges: Tensor, tables: RidgeSeries, reach: float) -> tuple[list[float], np.ndarray]:
    """The factors from a height to the ridges' arguments, and bounds on ``sum_u |g^(k)| / k!`` over that on ``|g|``.

    Meta tensors have no numbers. They get the bounds of a wave with a quarter as many radians as the series has terms.
    """
    length, count = ridges.shape[-1], _HIGHEST_DEGREE + _SPARE_TERMS + 2
    differentiation = torch.from_numpy(np.polynomial.chebyshev.chebder(np.eye(length), axis=1))
    differentiation = torch.nn.functional.pad(differentiation, (0, 1)).to(ridges.device, non_blocking=True)
    derivative = ridges.double()
    if tables.mixing is not None:
        derivative = derivative * tables.mixing.abs().sum(0)[:, None, None]
    norms = [derivative.abs().sum()]
    for _ in range(1, count):
        derivative = derivative @ differentiation
        norms.append(derivative.abs().sum())
    if ridges.is_meta:
        return [1 / reach] * len(tables.directions), _exponential(length / 4 / reach, count)
    found = torch.cat([torch.stack(norms), tables.directions[:, 0].double()]).cpu().numpy()
    bounds, directions = found[:count] / (found[0] or 1), found[count:]
    return directions.tolist(), bounds * _exponential(np.abs(directions).max(), count)


def _exponential(rate: float, count: int) -> np.ndarray:
    """The first Taylor coefficients of ``exp(rate h)``."""
    return np.array([rate**power / math.factorial(power) for power in range(count)])


def _expansion(length: int, direction: float, varrho: float, layout: _Layout) -> np.ndarray:
    """Polynomials in ``|s| <= 1/2`` for ``T_k(direction H) exp(varrho H)``, at ``H = (panel + s) step``.

    Chebyshev's recurrence runs on Taylor polynomials, so the small coefficients keep their relative accuracy. The
    highest powers are then cancelled by multiples of ``T_power(2s)``, which is Lanczos' economisation.
    """
    step, half, degree = layout
    middles, count = step * np.arange(-half, half + 1), degree + 1 + _SPARE_TERMS
    terms = np.empty((count, length, len(middles)))
    terms[:, 0] = np.outer(_exponential(varrho * step, count), np.exp(varrho * middles))
    for k in range(1, length):
        product = direction * middles * terms[:, k - 1]
        product[1:] += direction * step * terms[:-1, k - 1]
        terms[:, k] = product if k == 1 else 2 * product - terms[:, k - 2]
    for power in range(count - 1, degree, -1):
        least = np.polynomial.chebyshev.cheb2poly([0] * power + [1]) * 2.0 ** np.arange(power + 1)
        for lower in range(power % 2, power, 2):
            terms[lower] -= least[lower] / least[power] * terms[power]
    return np.ascontiguousarray(terms[: degree + 1].swapaxes(0, 1))
