"""Sums of spherical functions of rank one, each with an error that is small beside its own envelope.

In dimension 64 the inversion formula multiplies ``phi_lam`` by ``lam^63``, so a small absolute error is not enough.
Here ``phi`` comes from the radial equation. For a root of length one, ``y = phi cosh(r)^varrho`` solves

    y'' + 2 (dim - 1) / sinh(2r) y' + (lam^2 - varrho (varrho + 1 - m2) / cosh(r)^2) y = 0,    y(0) = 1,  y'(0) = 0.

On a short panel, two independent solutions are power series in ``lam^2`` whose coefficients are found once, by
collocation. Their values at the panel's end carry ``y`` and ``y'`` to the next. A sum over distances, or over
frequencies, then needs only the coefficients' moments on each panel.
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from .._numerics import panels
from .._numerics.smooth import sinh_ratio
from ..manifolds import RankOne

# A panel holds this many radians of the fastest wave. The series then cancels one digit, and needs this many terms.
_PHASE, _TERMS = 3.0, 16
# The first-order term changes a solution by at most this many e-folds across a panel.
_DAMPING = 4.0


def log_cosh(root: RankOne, r: Tensor) -> Tensor:
    """``log(y / phi)``."""
    if not root.length:
        return torch.zeros_like(r)
    z = root.length * r
    return root.varrho / root.length * (torch.log1p(2 * (z.clamp(max=40) / 2).sinh() ** 2) + (z - 40).clamp(min=0))


def log_weight(root: RankOne, r: Tensor) -> Tensor:
    """The log of the area of the sphere of radius ``r``, times ``phi / y``."""
    sphere = math.log(2) + root.dim / 2 * math.log(math.pi) - math.lgamma(root.dim / 2)
    radius = torch.tanh(root.length * r) / root.length if root.length else r
    return sphere + torch.xlogy(root.dim - 1, radius) + log_cosh(root, r)


class RadialBasis:
    """``y_lam(r)`` for ``0 <= lam <= band`` and ``0 <= r <= radius``."""

    def __init__(self, root: RankOne, radius: float, band: float) -> None:
        self._band = band
        well = root.varrho * (root.varrho + root.length * (1 - root.double))
        self._edges = _edges(root, well, radius, band)
        width = self._edges.diff()[:, None, None]
        r = panels.rule(self._edges).nodes.view(-1, panels.NODES, 1)
        damping = width * (root.dim - 1) / (r * sinh_ratio((2 * root.length * r).clamp(max=600) ** 2))
        potential = -well * (width / (root.length * r).clamp(max=300).cosh()) ** 2

        # With each panel scaled to [0, 1], the unknown is the second derivative. The solutions start as 1 and as x.
        once, twice = panels.integration_matrix(1), panels.integration_matrix(2)
        factors = torch.linalg.lu_factor(torch.eye(panels.NODES) + damping * once[:-1] + potential * twice[:-1])
        value = torch.stack([torch.ones_like(once[:, 0]), once.sum(-1)], -1)
        slope = value.new_tensor([0.0, 1.0])
        source = damping * slope + potential * value[:-1]
        values, slopes = [], []
        for _ in range(_TERMS):
            second = -torch.linalg.lu_solve(*factors, source)
            values.append(value + twice @ second)
            slopes.append(slope + once[-1] @ second)
            source = (width * band) ** 2 * values[-1][:, :-1]
            value, slope = torch.zeros_like(value), torch.zeros_like(slope)
        series = torch.stack(values, -1)
        rescaling = torch.cat([width[1:], width[-1:]]) / width
        # Their axes: panel, node or component of the state, solution, and power of lam.
        self._series = series[:, :-1]
        self._transfer = torch.stack([series[:, -1], rescaling * torch.stack(slopes, -1)], 1)

    def _powers(self, lam: Tensor) -> Tensor:
        return (lam / self._band) ** torch.arange(0, 2 * _TERMS, 2)[:, None]

    def _states(self, powers: Tensor) -> Iterator[Tensor]:
        """At the start of each panel, ``y`` and the width times ``y'``, as ``(2, frequencies)``."""
        state = powers.new_tensor([[1.0], [0.0]]).expand(-1, powers.shape[1])
        for transfer in self._transfer:
            yield state
            first, second = (transfer @ powers).unbind(1)
            state = torch.addcmul(first * state[0], second, state[1])

    def sum_over_distances(self, lam: Tensor, r: Tensor, weights: Tensor) -> Tensor:
        """``sum_i weights_i y_lam(r_i)`` at each ``lam``."""
        if weights.is_complex():
            return torch.complex(*(self.sum_over_distances(lam, r, part) for part in (weights.real, weights.imag)))
        at_nodes = panels.anterpolate(self._edges, r, weights).view(-1, panels.NODES)
        moments, powers = torch.einsum("pn,pnck->pck", at_nodes, self._series), self._powers(lam)
        total = lam.new_zeros(2, len(lam))
        for moment, state in zip(moments, self._states(powers), strict=True):
            total.addcmul_(moment @ powers, state)
        return total.sum(0)

    def sum_over_frequencies(self, lam: Tensor, weights: Tensor, r: Tensor) -> Tensor:
        """``sum_j weights_j y_(lam_j)(r)`` at each ``r``."""
        if weights.is_complex():
            return torch.complex(*(self.sum_over_frequencies(lam, part, r) for part in (weights.real, weights.imag)))
        powers = self._powers(lam)
        weighted = (powers * weights).T.contiguous()
        moments = torch.stack([state @ weighted for state in self._states(powers)])
        return panels.interpolate(self._edges, torch.einsum("pnck,pck->pn", self._series, moments), r)

    def table(self, lam: Tensor, r: Tensor) -> Tensor:
        """All values, as ``(distances, frequencies)``."""
        powers = self._powers(lam)
        panel, basis = panels.lagrange(self._edges, r)
        solutions = torch.einsum("in,inck->ick", basis, self._series[panel]) @ powers
        return (solutions * torch.stack(list(self._states(powers)))[panel]).sum(1)


def _edges(root: RankOne, well: float, radius: float, band: float) -> Tensor:
    """Panels that resolve the wave, the two coefficients of the equation, and their poles on the imaginary axis."""
    edges = [0.0]
    while (r := edges[-1]) < radius:
        z = min(root.length * r, 300)
        rate = max(band, math.sqrt(abs(well)) / math.cosh(z)) / _PHASE
        if r:
            damping = (root.dim - 1) * (2 * root.length / math.sinh(2 * z) if z else 1 / r)
            rate = max(rate, 2 / r, damping / _DAMPING)
        else:
            rate = max(rate, 2 * root.length)
        edges.append(r + 1 / rate)
    return torch.tensor(edges, dtype=torch.float64)
