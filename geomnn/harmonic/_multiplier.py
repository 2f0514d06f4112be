"""A rule for the length of ``lam`` that resolves a user's multiplier.

The transform varies slowly with the frequency, but a multiplier may have a narrow window or a jump anywhere. It is
cheap to evaluate, so it is studied alone, times the Plancherel density and the fastest wave that it will meet:

1. The band is cut into many short panels, and ever shorter ones about each break point.
2. A panel is halved until its Gauss rule agrees with a Lobatto rule, whose end nodes also see a jump beside an edge.
3. Neighbouring panels are merged wherever one Gauss rule gives the same integral.

What the halving leaves unsettled is kept as the rule's error.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.elementary import cis
from .._numerics.quadrature import Rule, legendre_rule, lobatto_rule
from .._util.arguments import finite
from ._spectrum import Spectrum
from ._support import EPSILON
from ._target import checked_call

Multiplier = Callable[[Tensor], Tensor]

_NODES = 16
_GAUSS, _LOBATTO = legendre_rule(_NODES, 0, 1), lobatto_rule(_NODES + 1)
# For each rank: the first panels, the most that halving may add, and the most after merging.
_FIRST_PANELS = {1: 8192, 2: 128, 3: 32}
_MOST_ADDED = {1: 65_536, 2: 1024, 3: 256}
_MOST_MERGED = {1: 2048, 2: 96, 3: 32}
# The resolution of the directions along which the multiplier is studied.
_DIRECTIONS = {1: 1, 2: 64, 3: 10}
_MOST_BREAKPOINTS = 200
# The panels about a break point shrink to this power of a half of the band.
_GRADING = 40


def read_breakpoints(breakpoints: Any) -> Tensor:
    """A user's ``breakpoints=`` as distinct lengths of ``lam``."""
    lengths = finite("breakpoints", [] if breakpoints is None else breakpoints, (), "cpu").detach()
    if lengths.ndim > 1 and lengths.shape[-1] > 1:
        raise ValueError(f"breakpoints must list values of |lam|, not have shape {tuple(lengths.shape)}")
    lengths = lengths.abs().unique()
    if len(lengths) > _MOST_BREAKPOINTS:
        raise ValueError(f"breakpoints has {len(lengths):,} values, past the limit of {_MOST_BREAKPOINTS}")
    return lengths


class MultiplierRule:
    """Gauss panels on the band of ``spectrum``, for waves at heights up to ``span`` from its centre.

    Attributes:
        gain: The largest mean of ``|m|`` over a stretch of frequencies across which the transform hardly changes.
        bound: About the largest value that the inversion can have.
        error: About how much the panels, or the rounding of their nodes, move the inversion.
    """

    def __init__(
        self, spectrum: Spectrum, accuracy: float, span: float, multiplier: Multiplier, breakpoints: Tensor
    ) -> None:
        self._space = space = spectrum.space
        self._multiplier = multiplier
        self._device = spectrum.device
        self._band = band = spectrum.bandwidth(accuracy)
        self._phase = spectrum.extent(accuracy) + span
        self._directions = space.roots.direction_rule(_DIRECTIONS[space.rank], folded=False).to(self._device)
        self._envelope = _envelope(spectrum, band)

        breakpoints = breakpoints[breakpoints < band].to(self._device)
        edges = self._first_edges(breakpoints)
        self._allowed = accuracy * float(self._mean_moduli(edges).max()) / 4
        left, integrals, self.error = self._halve(edges[:-1], edges[1:], breakpoints)
        edges = torch.cat([left, edges[-1:]])
        self._profile = self._mean_moduli(edges)
        self.gain = float(self._profile.max())
        self.bound = float(integrals[..., 0].abs().sum(1) @ self._size_at(left))
        self._allowed = accuracy * self.gain / 4
        self._edges = self._merge(edges, integrals, breakpoints)

    def lengths(self, factor: float) -> Rule:
        """The rule, with ``factor`` times as many nodes on each panel."""
        nodes, weights = legendre_rule(math.ceil(factor * _NODES), 0, 1).to(self._device)
        left, width = self._edges[:-1, None], self._edges.diff()[:, None]
        return Rule((left + width * nodes).flatten(), (width * weights).flatten())

    def missed_between(self, directions: Rule) -> float:
        """How much of the multiplier lies between these directions, if they are fewer than those studied."""
        if len(directions.nodes) >= len(self._directions.nodes):
            return 0.0
        lam, weights = self.lengths(1)
        weights = weights * self._size_at(lam)
        coarse, fine = (
            rule.weights @ self._weighted(rule.nodes, lam).abs() @ weights for rule in (directions, self._directions)
        )
        # A smooth multiplier is left to the refinement of the whole integral, which is the more accurate test.
        return float((coarse - fine).abs()) if (coarse - fine).abs() > 0.01 * fine else 0.0

    def gain_up_to(self, frequency: float) -> float:
        return float(self._profile[: math.ceil(frequency / self._band * len(self._profile))].max())

    def _values(self, directions: Tensor, tau: Tensor) -> tuple[Tensor, Tensor]:
        """The multiplier, and the measure's density in polar coordinates, both as ``(directions, tau)``."""
        lam = directions[:, None] * tau[:, None]
        values = checked_call("multiplier", self._multiplier, lam.flatten(0, 1)).reshape(lam.shape[:2])
        return values, self._space.plancherel(lam) * tau ** (self._space.rank - 1)

    def _weighted(self, directions: Tensor, tau: Tensor) -> Tensor:
        return torch.mul(*self._values(directions, tau))

    def _size_at(self, tau: Tensor) -> Tensor:
        """About the largest modulus of the transform from ``tau`` on."""
        return self._envelope[(tau / self._band * len(self._envelope)).long().clamp(max=len(self._envelope) - 1)]

    def _first_edges(self, breakpoints: Tensor) -> Tensor:
        count = max(_FIRST_PANELS[self._space.rank], math.ceil(self._band * self._phase / 4))
        even = torch.linspace(0, self._band, count + 1, dtype=torch.float64, device=self._device)
        offsets = self._band * 0.5 ** torch.arange(math.ceil(math.log2(count)), _GRADING + 1, 2).to(even)
        graded = (breakpoints[:, None] + torch.cat([offsets, -offsets])).flatten()
        return torch.cat([even, breakpoints, graded.clamp(0, self._band)]).unique()

    def _mean_moduli(self, edges: Tensor) -> Tensor:
        """The largest mean of ``|m|`` along a direction, on stretches of one radian of the fastest wave.

        The mean is weighted by the Plancherel density, which can tame a singularity at zero.
        """
        directions, (nodes, weights) = self._directions.nodes, _GAUSS.to(self._device)
        count = min(math.ceil(self._band * self._phase), _FIRST_PANELS[self._space.rank])
        sums = edges.new_zeros(2, len(directions), count)
        for part in blocks(len(edges) - 1, 4 * _NODES * len(directions), self._device):
            width = edges.diff()[part, None]
            tau = (edges[part, None] + width * nodes).flatten()
            values, density = self._values(directions, tau)
            measure = density * (width * weights).flatten()
            stretch = (tau / self._band * count).long().clamp(max=count - 1)
            sums.index_add_(2, stretch, torch.stack([values.abs() * measure, measure]))
        return (sums[0] / sums[1].clamp(min=1e-300)).amax(0)

    def _integrate(self, left: Tensor, right: Tensor, rule: Rule) -> tuple[Tensor, Tensor]:
        """On each panel, the integrals ``(panels, directions, 2)`` with and without the wave, and their rounding."""
        (directions, areas), (nodes, weights) = self._directions, rule.to(self._device)
        integrals, rounding = [], []
        for part in blocks(len(left), 8 * len(nodes) * len(directions), self._device):
            low, high = left[part, None], right[part, None]
            # The end nodes move just inside, since a multiplier may be singular at zero or at a break point.
            tau = (low + (high - low) * nodes).clamp(low + 2 * EPSILON * high, high * (1 - 2 * EPSILON))
            values = self._weighted(directions, tau.flatten()).view(-1, *tau.shape) * areas[:, None, None]
            terms = values * ((high - low) * weights)
            integrals.append(torch.stack([terms.sum(-1), (terms * cis(self._phase * tau)).sum(-1)], -1).movedim(1, 0))
            moved = values.diff().abs().sum((0, 2)) * high[:, 0]
            rounding.append(EPSILON * (4 * moved + terms.abs().sum((0, 2)) * (4 + self._phase * high[:, 0])))
        return torch.cat(integrals), torch.cat(rounding)

    def _halve(self, left: Tensor, right: Tensor, breakpoints: Tensor) -> tuple[Tensor, Tensor, float]:
        """The left edges of panels that resolve the multiplier, their integrals, and the error that is left."""
        finished, error = [], 0.0
        budget, allowed = _MOST_ADDED[self._space.rank], self._allowed / len(left)
        while len(left):
            integrals, rounding = self._integrate(left, right, _GAUSS)
            change = (integrals - self._integrate(left, right, _LOBATTO)[0]).abs().sum(1).amax(-1)
            size = self._size_at(left)
            divisible = (right - left > EPSILON**2 * self._band) & (right - left > 64 * EPSILON * right)
            halved = (change * size > allowed) & (change > rounding) & divisible
            # At a singularity the end node says nothing. Ten times the integral covers powers down to about -0.98.
            change = torch.where(divisible, change, change.clamp(max=10 * integrals[..., 0].abs().sum(1)))
            # Rounding can end the halving beside a singularity while the two rules agree by chance.
            is_beside = torch.isin(left, breakpoints) | torch.isin(right, breakpoints)
            change = torch.where(is_beside & divisible, torch.maximum(change, rounding), change)
            budget -= int(halved.sum())
            if budget < 0:
                halved.zero_()
            # Beside a singularity both rules err the same way, so their difference counts double.
            error += 2 * float((change * size)[~halved].sum())
            finished.append((left[~halved], integrals[~halved]))
            middle = (left + right)[halved] / 2
            left, right = torch.cat([left[halved], middle]), torch.cat([middle, right[halved]])
        left, integrals = (torch.cat(parts) for parts in zip(*finished, strict=True))
        left, order = left.sort()
        return left, integrals[order], error

    def _merge(self, edges: Tensor, integrals: Tensor, breakpoints: Tensor) -> Tensor:
        """A few of the ``edges``, with the break points. A run of panels is split until one rule integrates it."""
        last = len(edges) - 1
        kept = sorted({0, last, *torch.searchsorted(edges, breakpoints).tolist()})
        runs = list(itertools.pairwise(kept))
        while runs := [(start, stop) for start, stop in runs if stop - start > 1]:
            left, right = edges[np.array(runs).T]
            whole, rounding = self._integrate(left, right, _GAUSS)
            sums = torch.stack([integrals[start:stop].sum(0) for start, stop in runs])
            change = (whole - sums).abs().sum(1).amax(-1)
            moved = change * self._size_at(left)
            # A panel holds at most one radian of the fastest wave for each node, however small the integrand is.
            split = ((moved > self._allowed / 8) & (change > rounding)) | ((right - left) * self._phase > _NODES)
            if len(kept) + int(split.sum()) > _MOST_MERGED[self._space.rank] + self._band * self._phase / 8:
                split.zero_()
            self.error += float(moved[~split].sum())
            cuts = [(start, (start + stop) // 2, stop) for start, stop in itertools.compress(runs, split.tolist())]
            kept += [middle for _, middle, _ in cuts]
            runs = [run for cut in cuts for run in itertools.pairwise(cut)]
        return edges[sorted(kept)]


def _envelope(spectrum: Spectrum, band: float) -> Tensor:
    """At 64 equally spaced lengths of ``lam``, the largest modulus of the trial transforms from there on."""
    directions = spectrum.space.roots.direction_rule(4, folded=False).nodes.to(spectrum.device)
    tau = band / 64 * torch.arange(64).to(directions)
    moduli = spectrum.probes((directions[:, None] * tau[:, None]).flatten(0, 1)).abs()
    return moduli.reshape(-1, len(tau)).amax(0).flip(0).cummax(0).values.flip(0)
