"""Divided differences of exp, log and sqrt, of any order, accurate where the arguments meet."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

# Arguments closer than this, relative to the function's own scale, take so many terms of its Taylor series.
_NEAR = 0.1
_TERMS = 14


class Analytic(NamedTuple):
    """A function ``f``, with ``slope(a, b) = f[a, b]``.

    ``local(m)`` gives a size and a unit such that ``f(m + unit d) = f(m) + size sum_(j > 0) series(j) d^j``.
    """

    value: Callable[[Tensor], Tensor]
    slope: Callable[[Tensor, Tensor], Tensor]
    local: Callable[[Tensor], tuple[Tensor | float, Tensor | float]]
    series: Callable[[int], float]


def _exp_slope(a: Tensor, b: Tensor) -> Tensor:
    """tanh is slower than expm1, but torch.compile evaluates that as ``exp(t) - 1``."""
    gap = (a - b).abs().clamp(min=1e-100)
    if torch.compiler.is_compiling():
        return (a.exp() + b.exp()) * (torch.tanh(gap / 2) / gap)
    return torch.maximum(a.exp(), b.exp()) * (torch.expm1(gap.neg_()) / gap)


def _log_slope(a: Tensor, b: Tensor) -> Tensor:
    smaller = torch.minimum(a, b)
    gap = ((a - b).abs() / smaller).clamp(min=1e-100)
    return gap.log1p() / gap / smaller


EXP = Analytic(torch.exp, _exp_slope, lambda m: (m.exp(), 1.0), lambda j: 1 / math.factorial(j))
LOG = Analytic(torch.log, _log_slope, lambda m: (1.0, m), lambda j: (-1) ** (j + 1) / j)
SQRT = Analytic(
    torch.sqrt,
    lambda a, b: 1 / (a.sqrt() + b.sqrt()),
    lambda m: (m.sqrt(), m),
    lambda j: math.comb(2 * j, j) / (-4) ** j / (1 - 2 * j),
)


def slopes(f: Analytic, values: Tensor) -> Tensor:
    """``f[values_i, values_j]``, of shape ``(..., n, n)``."""
    return f.slope(values[..., :, None], values[..., None, :])


class Differences:
    """Tables of ``f[values_i, values_j, ...]`` with ``order + 1`` indices, for ``n`` ascending values.

    A divided difference ignores the order of its arguments, so it is worked out for ascending indices alone.
    """

    def __init__(self, n: int, order: int, device: torch.device) -> None:
        self.shape = (n,) * (order + 1)
        self.levels = [_ascending(n, length, device) for length in range(2, order + 2)]

    def __call__(self, f: Analytic, values: Tensor) -> Tensor:
        table = f.slope(*values[..., self.levels[0][0]].unbind(-2))
        for indices, _ in self.levels[1:]:
            arguments = [values[..., row] for row in indices]
            spread = arguments[-1] - arguments[0]
            middle = arguments[0] + spread / 2
            size, unit = f.local(middle)
            offsets = [(argument - middle) / unit for argument in arguments]
            near = size * _taylor(f, offsets) / unit ** (len(indices) - 1)
            far = (table[..., _rank(indices[1:])] - table[..., _rank(indices[:-1])]) / spread
            table = torch.where(spread < _NEAR * unit, near, far)
        return table[..., self.levels[-1][1]].unflatten(-1, self.shape)


def _taylor(f: Analytic, offsets: list[Tensor]) -> Tensor:
    """The divided difference of the series, by repeated synthetic division."""
    order = len(offsets) - 1
    quotients = [torch.full_like(offsets[0], f.series(order + _TERMS))] * len(offsets)
    for j in range(order + _TERMS - 1, order - 1, -1):
        carry = offsets[0].new_full((), f.series(j))
        for k, offset in enumerate(offsets):
            quotients[k] = carry = torch.addcmul(carry, quotients[k], offset)
    return quotients[-1]


def _ascending(n: int, length: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The ascending tuples of indices, as columns, and the place among them of every tuple once it is sorted."""
    every = torch.cartesian_prod(*[torch.arange(n, device=device)] * length).sort(-1).values.T
    places = _rank(every)
    tuples = every.new_zeros(length, math.comb(n + length - 1, length))
    return tuples.scatter(1, places.expand(length, -1), every), places


def _rank(indices: Tensor) -> Tensor:
    """The combinatorial number system: the sum over ``k`` of ``binomial(indices_k + k, k + 1)``."""
    total = indices[0]
    for k in range(1, len(indices)):
        rising = indices[k]
        for step in range(1, k + 1):
            rising = rising * (indices[k] + step)
        total = total + rising // math.factorial(k + 1)
    return total
