"""Piecewise polynomials on an interval, by their values at the Gauss nodes of each panel. All is on the CPU."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.polynomial import chebyshev
from torch import Tensor

from .blocks import blocks
from .quadrature import Rule, legendre_rule

NODES = 24
RESOLVED_PHASE = 8.0
"""A wave that turns by this many radians across a panel is interpolated to rounding."""

_GAUSS = legendre_rule(NODES, 0, 1)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(2 * _GAUSS.nodes.numpy() - 1, NODES - 1))
_EPSILON = 2.0**-52
# Bisection looks at Chebyshev's extrema, which also show a jump beside an edge, and at the last four coefficients.
_EXTREMA = -np.cos(np.linspace(0, np.pi, NODES))
_TO_TAIL = torch.from_numpy(np.linalg.inv(chebyshev.chebvander(_EXTREMA, NODES - 1))[-4:].T)
# A relative noise in the first range is put down to the function's rounding. Below the second a panel is negligible.
_NOISE, _NEGLIGIBLE = (1e-13, 1e-5), 1e-17
# Enough levels for an inverse square root at zero, and enough panels for a hundred jumps.
_MOST_LEVELS, _MOST_ADDED = 200, 8192


def rule(edges: Tensor) -> Rule:
    """The Gauss nodes of all panels, in order, and their weights."""
    left, width = edges[:-1, None], edges.diff()[:, None]
    return Rule((left + width * _GAUSS.nodes).flatten(), (width * _GAUSS.weights).flatten())


def even_edges(length: float, widest: float) -> Tensor:
    """Equal panels on ``[0, length]``."""
    return torch.linspace(0, length, int(length / widest) + 2, dtype=torch.float64)


def integration_matrix(times: int) -> Tensor:
    """From values at the nodes of ``[0, 1]`` to their repeated integral from zero, at the nodes and then at 1."""
    series = chebyshev.chebint(_TO_SERIES, times, lbnd=-1, scl=0.5)
    return torch.from_numpy(chebyshev.chebvander(np.append(2 * _GAUSS.nodes.numpy() - 1, 1), len(series) - 1) @ series)


def lagrange(edges: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    """The panel of each of ``n`` points, and the values ``(n, NODES)`` of that panel's Lagrange polynomials."""
    panel = (torch.searchsorted(edges, x.contiguous()) - 1).clamp(0, len(edges) - 2)
    t = 2 * (x - edges[panel]) / edges.diff()[panel] - 1
    return panel, torch.from_numpy(chebyshev.chebvander(t.clamp(-1, 1).numpy(), NODES - 1) @ _TO_SERIES)


def interpolate(edges: Tensor, values: Tensor, x: Tensor) -> Tensor:
    """The piecewise polynomial with these values at the nodes, at ``x``."""
    result = values.new_empty(len(x))
    for block in blocks(len(x), NODES, x.device):
        panel, basis = lagrange(edges, x[block])
        result[block] = (basis * values.reshape(-1, NODES)[panel]).sum(-1)
    return result


def anterpolate(edges: Tensor, x: Tensor, weights: Tensor) -> Tensor:
    """The transpose of ``interpolate``: weights at the nodes that integrate each polynomial as those at ``x`` do."""
    result = weights.new_zeros(len(edges) - 1, NODES)
    for block in blocks(len(x), NODES, x.device):
        panel, basis = lagrange(edges, x[block])
        result.index_add_(0, panel, basis * weights[block, None])
    return result.flatten()


class Bisection(NamedTuple):
    """Panels that resolve a function, and two figures relative to its size: its noise, and the integral's error."""

    edges: Tensor
    noise: float
    error: float


def bisect(function: Callable[[Tensor], Tensor], edges: Tensor) -> Bisection:
    """Halve panels until the function is a polynomial on each, up to its own noise or a negligible integral."""
    left, right = edges[:-1], edges[1:]
    tail, height = _inspect(function, left, right)
    mass = height * (right - left)
    total = float(mass.sum())
    tails = (tail / height)[mass > 1e-3 * mass.max()]
    noise = float(tails.median()) if len(tails) >= 8 and tails.median() < _NOISE[1] else 0.0
    found, error, budget = [edges], 0.0, _MOST_ADDED
    for level in range(_MOST_LEVELS + 1):
        width = right - left
        halved = (tail > max(10 * noise, _NOISE[0]) * height) & (tail * width > _NEGLIGIBLE * total)
        halved &= width > 16 * _EPSILON * right
        budget -= int(halved.sum())
        if budget < 0 or level == _MOST_LEVELS:
            halved.zero_()
        error += float((tail * width)[~halved].sum())
        if not halved.any():
            break
        found.append(middle := (left + right)[halved] / 2)
        left, right = torch.cat([left[halved], middle]), torch.cat([middle, right[halved]])
        tail, height = _inspect(function, left, right)
    return Bisection(torch.cat(found).unique(), noise, error / total if total else 0.0)


def _inspect(function: Callable[[Tensor], Tensor], left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
    """On each panel, the size of the last coefficients and of the inner values."""
    low, high = left[:, None], right[:, None]
    # The end nodes move just inside, since the function may jump or be singular at an edge.
    x = (low + (high - low) * torch.from_numpy(_EXTREMA + 1) / 2).clamp(low + _EPSILON * high, high * (1 - _EPSILON))
    values = function(x.flatten()).view(x.shape)
    return (values @ _TO_TAIL.to(values.dtype)).abs().amax(-1), values[:, 1:-1].abs().mean(-1)
