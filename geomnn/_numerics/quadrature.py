"""Quadrature rules, as float64 nodes and weights."""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import special
from torch import Tensor

from .._util.arguments import Device


class Rule(NamedTuple):
    """A quadrature rule, which approximates the integral of ``f`` by ``weights @ f(nodes)``.

    Attributes:
        nodes: The points, of shape ``(count, ...)``.
        weights: Their weights, of shape ``(count,)``.

    Example:
        >>> simpson = gm.manifolds.Rule(torch.tensor([0.0, 0.5, 1.0]), torch.tensor([1.0, 4.0, 1.0]) / 6)
        >>> simpson.weights @ simpson.nodes**3
        tensor(0.2500)
    """

    nodes: Tensor
    weights: Tensor

    def to(self, device: Device) -> "Rule":
        """Return the same rule on ``device``."""
        return Rule(self.nodes.to(device), self.weights.to(device))


def _rule(nodes: NDArray[np.float64], weights: NDArray[np.float64]) -> Rule:
    return Rule(torch.from_numpy(nodes), torch.from_numpy(weights))


def legendre_rule(count: int, low: float, high: float) -> Rule:
    """Gauss-Legendre on ``[low, high]``."""
    nodes, weights = special.roots_legendre(count)
    return _rule(low + (nodes + 1) * (high - low) / 2, weights * (high - low) / 2)


def lobatto_rule(count: int) -> Rule:
    """Gauss-Lobatto on ``[0, 1]``, whose nodes include both ends."""
    nodes = np.concatenate([[-1.0], special.roots_jacobi(count - 2, 1, 1)[0], [1.0]])
    return _rule((nodes + 1) / 2, 1 / (count * (count - 1) * special.eval_legendre(count - 1, nodes) ** 2))


def height_rule(dim: int, count: int) -> Rule:
    """Gauss rule for the mean over the unit sphere of R^dim of a function of one coordinate."""
    nodes, weights = special.roots_gegenbauer(count, dim / 2 - 1)
    return _rule(nodes, weights / weights.sum())


def sphere_rule(dim: int, resolution: int) -> Rule:
    """The mean over the unit sphere of R^dim, exact for polynomials of degree below ``resolution``."""
    if dim == 1:
        return _rule(np.array([[1.0], [-1.0]]), np.full(2, 0.5))
    if dim == 2:
        angle = 2 * np.pi * (np.arange(resolution) + 0.25) / resolution
        return _rule(np.stack([np.cos(angle), np.sin(angle)], -1), np.full(resolution, 1 / resolution))
    height = height_rule(dim, (resolution + 1) // 2)
    ring = sphere_rule(dim - 1, resolution)
    rings = (1 - height.nodes**2).sqrt()[:, None, None] * ring.nodes
    nodes = torch.cat([height.nodes[:, None, None].expand(-1, len(ring.nodes), 1), rings], -1)
    return Rule(nodes.flatten(0, 1), height.weights.outer(ring.weights).flatten())


def sphere_rule_size(dim: int, resolution: int) -> int:
    """The number of nodes of ``sphere_rule``, without building it."""
    return 2 if dim == 1 else resolution * ((resolution + 1) // 2) ** (dim - 2)


def radial_rule(dim: int, base: float, step: float, limit: float) -> Rule:
    """A rule for ``int_0^limit g(r) r^(dim-1) dr``, where g is smooth, even, and negligible at the limit.

    With ``r = base sinh(v)`` the nodes are uniform near zero and geometric far from it. In ``v`` they lie at the
    zeros of the Bessel function of order ``dim/2 - 1``, about ``step`` apart. That is the midpoint rule for
    ``dim = 1``, and keeps its exponential convergence in spite of the factor ``|v|^(dim-1)``.
    """
    order = dim / 2 - 1
    count = max(1, math.ceil(math.asinh(limit / base) / step - order / 2 + 0.25 - 1e-9))
    zeros = (np.arange(1, count + 1) + order / 2 - 0.25) * np.pi
    for _ in range(5):
        zeros -= special.jv(order, zeros) / special.jvp(order, zeros)
    v = zeros * step / np.pi
    # By the Wronskian this is 2 / (pi z J'(z)^2); the modulus does not feel the rounding of z.
    spacing = step * np.pi * zeros * (special.jv(order, zeros) ** 2 + special.yv(order, zeros) ** 2) / 2
    nodes = base * np.sinh(v)
    return _rule(nodes, spacing * base * np.cosh(v) * nodes ** (dim - 1))


def frequency_rule(low: float, high: float, per_efold: float, per_unit: float) -> Rule:
    """A trapezoid rule on ``(0, high)`` whose nodes have density ``per_efold / t + per_unit``.

    The first term resolves wavelets of every scale and keeps poles on the imaginary axis at a distance; the second
    resolves oscillation. Below ``low`` the integrand must be plain, as the nodes thin out double-exponentially.
    """
    thinning = 4.0
    low = min(low, high / 4)
    start, stop = (per_efold * math.log(t) + per_unit * t for t in (low, high))
    index = np.arange(-math.ceil(thinning * math.log(40 * per_efold / thinning)), stop - start + 2)
    decay = np.exp(-index / thinning)
    ratio = per_unit / per_efold
    # t solves log(t) + ratio t = v / per_efold.
    nodes = special.wrightomega((start + index - thinning * decay) / per_efold + math.log(ratio)) / ratio
    return _rule(nodes, (1 + decay) * nodes / (per_efold + per_unit * nodes))
