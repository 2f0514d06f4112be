"""Chebyshev series in several variables on ``[-1, 1]^d``, as object arrays of real or complex balls."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from flint import acb_mat, arb, arb_mat, fmpq

from .._arb import Ball

Series = np.ndarray

PROBES = (-1.0, -0.5, 0.0, 0.5, 1.0)
"""Where ``probe`` evaluates, on each axis."""
_LEBESGUE, _MOST_NODES = 4, 100


def array(entries: list[Ball], shape: tuple[int, ...]) -> np.ndarray:
    return np.fromiter(entries, object, len(entries)).reshape(shape)


def _along(matrix: Any, values: np.ndarray, axis: int) -> np.ndarray:
    moved = np.moveaxis(values, axis, 0)
    entries = len(moved), moved[0:1].size, moved.ravel().tolist()
    try:
        result = matrix * arb_mat(*entries)
    except TypeError:
        result = acb_mat(matrix) * acb_mat(*entries)
    return np.moveaxis(array(result.entries(), (matrix.nrows(), *moved.shape[1:])), 0, axis)


@cache
def nodes(count: int) -> list[Ball]:
    """The zeros of ``T_count``."""
    return [arb.cos_pi_fmpq(fmpq(2 * j + 1, 2 * count)) for j in range(count)]


@cache
def _analysis(count: int) -> Any:
    """From values at the nodes to coefficients."""
    cosines = [[arb.cos_pi_fmpq(fmpq(k * (2 * j + 1), 2 * count)) for j in range(count)] for k in range(count)]
    return arb_mat([[cos * (2 if k else 1) / count for cos in row] for k, row in enumerate(cosines)])


def _synthesis(places: list[Ball], count: int) -> Any:
    return arb_mat([[place.chebyshev_t(k) for k in range(count)] for place in places])


@cache
def _halving(count: int, sign: int) -> Any:
    """Column ``k`` holds the coefficients of ``T_k((x + sign) / 2)``, which are dyadic, from the recurrence."""
    columns = [[fmpq(1)] + [fmpq(0)] * count, [fmpq(sign, 2), fmpq(1, 2)] + [fmpq(0)] * (count - 1)]
    while len(columns) < count:
        before, last = columns[-2:]
        shifted = [last[1] / 2, *[(last[j - 1] * (2 if j == 1 else 1) + last[j + 1]) / 2 for j in range(1, count)]]
        columns.append([shifted[j] + sign * last[j] - before[j] for j in range(count)] + [fmpq(0)])
    return arb_mat([[arb(columns[k][j]) for k in range(count)] for j in range(count)])


@cache
def _probing(count: int) -> Any:
    return _synthesis([arb(place) for place in PROBES], count)


def _each_axis(matrix: Callable[[int], Any], values: np.ndarray) -> np.ndarray:
    for axis, count in enumerate(values.shape):
        values = _along(matrix(count), values, axis)
    return values


def interpolate(values: np.ndarray) -> Series:
    return _each_axis(_analysis, values)


def probe(series: Series) -> np.ndarray:
    return _each_axis(_probing, series)


def halve(series: Series, axis: int, sign: int) -> Series:
    """The same polynomial, expanded on the lower (-1) or the upper (+1) half of an axis."""
    return _along(_halving(series.shape[axis], sign), series, axis)


def add(first: Series, second: Series) -> Series:
    total = np.full(np.maximum(first.shape, second.shape), arb(0), object)
    for series in (first, second):
        total[tuple(map(slice, series.shape))] += series
    return total


def trim(series: Series, allowed: Ball) -> tuple[Series, Ball, list[Ball]]:
    """The series without its negligible end, a bound on that end, and how much varies along each axis.

    Those shares add up to the sum of ``|c_k|`` over ``k != 0``: a coefficient counts for the axis of its top degree.
    """
    sizes, dropped = abs(series), arb(0)
    for axis in range(series.ndim):
        slices, end = np.moveaxis(sizes, axis, 0), arb(0)
        while len(slices) > 1 and (longer := end + slices[-1:].sum()) <= allowed:
            slices, end = slices[:-1], longer
        sizes, dropped = np.moveaxis(slices, 0, axis), dropped + end
    owner = np.indices(sizes.shape).argmax(0)
    owner.flat[0] = -1
    shares = [sum(sizes[owner == axis].tolist(), arb(0)) for axis in range(series.ndim)]
    return series[tuple(map(slice, sizes.shape))].copy(), dropped, shares


class Decay(NamedTuple):
    """Along ``axis``, a function is holomorphic and at most ``majorant`` in the ellipse of ``rho = exp(rate)``."""

    axis: int
    rate: float
    majorant: Ball

    def line_error(self, count: int) -> Ball:
        """The error of interpolation along this axis alone, on ``count`` nodes."""
        rho = arb(self.rate).exp()
        return 4 * self.majorant * rho ** (1 - count) / (rho - 1)

    def error(self, count: int) -> Ball:
        """This axis's share of the error of interpolation along all axes."""
        if count > _MOST_NODES:
            raise ValueError(f"the Lebesgue constant is known to be under {_LEBESGUE} only up to {_MOST_NODES} nodes")
        return _LEBESGUE**self.axis * self.line_error(count)

    def needed(self, allowed: Ball) -> float:
        """The nodes that bring the error down to ``allowed``."""
        if self.majorant.is_zero():
            return 1.0
        excess = float((self.error(1) / allowed).log())
        return 1 + max(excess, 0) / self.rate if math.isfinite(excess) else math.inf


def best_decay(decays: Iterable[Decay], allowed: Ball) -> tuple[Decay | None, float]:
    """The ellipses are tried in order while they lower the nodes needed. The best of them, and its nodes."""
    best, least = None, math.inf
    for decay in decays:
        if not decay.majorant.is_finite() or not (needed := decay.needed(allowed)) < least:
            break
        best, least = decay, needed
    return best, least
