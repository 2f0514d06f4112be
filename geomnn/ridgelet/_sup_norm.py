"""The search for the largest error of a network on a ball, which ``reconstruct`` and ``approximate`` share.

It is a multi-start local search. The starts come from the places where an error can hide:

- a fresh quasi-random sample of the ball and its rim;
- the narrow features of ``f``, from one dense scan of ``f`` alone, and in a thorough search that scan's nodes;
- the user's landmarks, the centre, and the worst points of earlier networks, each with its neighbourhood;
- the geodesics towards the neurons' boundary points, along which the network itself peaks.

In a high dimension no sample comes near a peak, and the error at a start says little of where it leads. There every
start follows the gradient, some from inside the ball whatever their error, and the extrema of ``f`` are starts too.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from .._numerics.ascent import (
    Score,
    ascend,
    gradient_steps,
    jitter,
    local_maxima,
    random_steps,
    spread,
    subgradient_ascent,
)
from .._numerics.blocks import blocks
from ..harmonic import Function, GeodesicBall, Scan
from ..nn import HorosphericalNetwork, QuadratureNetwork

Network = HorosphericalNetwork | QuadratureNetwork

Residual = Callable[[Tensor, Tensor], Tensor]
"""Maps points, and the values of ``f`` there, to the network's signed errors."""

HIGH_DIMENSION = 7
"""From this dimension on, a sample of some thousand points leaves most of a ball far from all of them (empirical)."""

# The starts, and the rounds, of the search for each extremum of f in a high dimension.
_EXTREMUM_STARTS, _EXTREMUM_ROUNDS = 4, 30
# Where a geodesic towards a boundary point is sampled, in units of the radius.
_STATIONS = (1.0, 0.85, 0.7, 0.5, 0.25, -1.0)
# A landmark's neighbourhood is sampled at these distances and all between, in units of the radius.
_FARTHEST, _NEAREST = 0.1, 1e-5
# The first step along a gradient, in the same units. Its trials reach eight times as far.
_FIRST_STEP = 0.075
# The nodes of the scan against which a transform is tested.
_ROUGHEST, _SPREAD = 128, 384
# Sites this near the centre count as inner ones.
_INNER = 0.7
# The first and last step, and the rounds, of the subgradient ascent from every start; and of the one that follows from
# the highest peaks in a thorough search, above three dimensions (empirical).
_EXPLORING, _SETTLING = (0.25, 0.02, 12), (0.15, 0.001, 56)


class Effort(NamedTuple):
    """The size of the fresh sample, the rounds of local search, and how many nodes of the scan to try.

    In a high dimension, about ``starts`` sites follow the gradient.
    """

    points: int
    rounds: int
    nodes: int = 0
    starts: int = 32


class ErrorSearch:
    """Finds the peaks of ``|network - f|``, for one network after another. ``landmarks`` are points of the ball."""

    def __init__(self, ball: GeodesicBall, f: Function, landmarks: Tensor) -> None:
        self.ball = ball
        self.f = f
        self.scan = Scan(ball, f)
        given = ball.sites(landmarks)
        extrema = self._extrema() if ball.space.dim >= HIGH_DIMENSION else given[:0]
        self._features = torch.cat([given, self.scan.spikes])
        # A kink stays among these after a fit has made its peak too narrow to hit.
        self._remembered = torch.cat([given.new_zeros(1, ball.space.dim), given, extrema])
        self.size = max(self.scan.size, float(f(ball.points(self._remembered)).abs().max()))

    def _extrema(self) -> Tensor:
        """Local maxima and minima of each part of ``f``. The tip of a cone is one, and lies on no ray of the scan."""
        found = []
        for phase in (1, -1, 1j, -1j) if self.scan.values.is_complex() else (1, -1):

            def score(sites: Tensor, phase: complex = phase) -> Tensor:
                return (phase * self.f(self.ball.points(sites))).real

            values, rows = (phase * self.scan.values).real.topk(_EXTREMUM_STARTS)
            sites, values = ascend(
                score, gradient_steps(score), self.scan.sites[rows], values, _FIRST_STEP, _EXTREMUM_ROUNDS
            )
            found.append(sites[local_maxima(sites, values, _EXTREMUM_STARTS, _FARTHEST)])
        return torch.cat(found)

    def remember(self, sites: Tensor) -> None:
        """Look at these sites, and about them, in every later search."""
        self._remembered = torch.cat([self._remembered, sites])

    def known_values(self) -> tuple[Tensor, Tensor]:
        """Points and ``f`` there: the landmarks and spikes, the scan's roughest nodes, and some from all over it."""
        count, device = len(self.scan.sites), self.ball.center.device
        rows = torch.cat([torch.arange(min(count, _ROUGHEST)), torch.linspace(0, count - 1, _SPREAD).long()]).to(device)
        x, values = self.ball.points(torch.cat([self.scan.sites[rows], self._features])), self.scan.values[rows]
        return x, torch.cat([values, self.f(x[len(rows) :])]) if len(self._features) else values

    def at_feature(self, site: Tensor) -> bool:
        """Whether this site is beside a landmark, or a feature of ``f`` that the scan did not resolve."""
        return bool(((self._features - site).norm(dim=-1) < _FARTHEST / 10).any())

    def errors(self, residual: Residual, sites: Tensor, values: Tensor | None = None) -> Tensor:
        """The absolute errors at ``sites``, with infinity for NaN. ``values`` are those of ``f``, if known."""
        errors = sites.new_empty(len(sites))
        for part in blocks(len(sites), self.ball.center.numel() // 2, sites.device):
            x = self.ball.points(sites[part])
            errors[part] = residual(x, self.f(x) if values is None else values[part]).abs()
        return errors.nan_to_num(torch.inf, torch.inf)

    def peaks(
        self, network: Network, effort: Effort, generator: torch.Generator, residual: Residual | None = None
    ) -> tuple[Tensor, Tensor]:
        """Sites where the error has a local maximum, and the errors there. By default it is ``network - f``."""
        residual = residual or (lambda x, values: network(x) - values)
        dim, count = self.ball.space.dim, effort.points

        def score(sites: Tensor) -> Tensor:
            return self.errors(residual, sites)

        spacing = min(2 * count ** (-1 / dim), 0.3)
        fresh = spread(count, dim, generator).to(self.ball.center.device)
        near = self._neighbours(count // 4, generator)
        known = torch.cat([self.scan.spikes, self.scan.highest[None], self._remembered, near])
        own = self._own_sites(network, count // 16)
        nodes = self.scan.sites[: effort.nodes]
        sites = torch.cat([fresh, known, own])
        errors = torch.cat([score(sites), self.errors(residual, nodes, self.scan.values[: effort.nodes])])
        sites = torch.cat([sites, nodes])

        if dim >= HIGH_DIMENSION:
            return self._follow_gradients(score, sites, errors, [len(fresh), len(known), len(own), len(nodes)], effort)

        # Each kind of start gets a share, so that many equal peaks of one kind do not crowd out a narrow one.
        few = 1 + min(count // 128, 3) + count // 512
        kinds = (
            (len(fresh), min(1 + count // 48, 384), spacing),
            (len(known), few, spacing / 4),
            (len(own), few, spacing / 4),
            (len(nodes), few, spacing / 4),
        )
        starts, first = [], 0
        for length, most, apart in kinds:
            rows = slice(first, first + length)
            starts.append(first + local_maxima(sites[rows], errors[rows], most, apart))
            first += length
        chosen = torch.cat(starts)
        sites, errors = ascend(score, random_steps(generator), sites[chosen], errors[chosen], spacing, effort.rounds)

        top = local_maxima(sites, errors, 3 + count // 2048, spacing / 4)
        best, heights = sites[top], errors[top]
        rounds = effort.rounds * (2 + count // 8192)
        if dim > 3:
            if effort.nodes:
                # On a crease of f, almost every random step and every line search leads down.
                best, heights = subgradient_ascent(score, best, heights, *_SETTLING)
            affordable = 2 * count // (len(top) * dim)
            best, heights = ascend(score, gradient_steps(score), best, heights, spacing / 4, min(rounds, affordable))
        sites[top], errors[top] = ascend(score, random_steps(generator), best, heights, spacing / 4, rounds)
        self.remember(sites[top])
        return sites, errors

    def _follow_gradients(
        self, score: Score, sites: Tensor, errors: Tensor, lengths: list[int], effort: Effort
    ) -> tuple[Tensor, Tensor]:
        """Ascend from the best sites of each kind, which come in runs of these ``lengths``, and from inner ones."""
        each = max(2, effort.starts // 4)
        rows = torch.arange(len(sites), device=sites.device).split(lengths)
        starts = [kind[local_maxima(sites[kind], errors[kind], each, _FIRST_STEP)] for kind in rows]
        inner = rows[0][sites[rows[0]].norm(dim=-1) < _INNER][:each]
        chosen = torch.cat([*starts, inner])
        sites, errors = subgradient_ascent(score, sites[chosen], errors[chosen], *_EXPLORING)
        top = local_maxima(sites, errors, each, _FIRST_STEP)
        if effort.nodes:
            sites[top], errors[top] = subgradient_ascent(score, sites[top], errors[top], *_SETTLING)
        propose = gradient_steps(score)
        sites[top], errors[top] = ascend(score, propose, sites[top], errors[top], _FIRST_STEP / 8, effort.rounds)
        self.remember(sites[top])
        return sites, errors

    def _own_sites(self, network: Network, most: int) -> Tensor:
        """Where the neurons with the largest output weights peak, or an even selection of a quadrature's."""
        if isinstance(network, QuadratureNetwork):
            return self.ball.towards(network.u[:: 1 + len(network.u) // most], _STATIONS)
        a, u, _, c = network.neurons()
        rows = c.abs().topk(min(most, len(c))).indices
        return self.ball.towards(u[rows], _STATIONS, None if network.weighted else a[rows])

    def _neighbours(self, count: int, generator: torch.Generator) -> Tensor:
        """At least one point near each remembered site, and about ``count`` in all."""
        each = 1 + count // len(self._remembered)
        return jitter(self._remembered, _FARTHEST, each, _NEAREST / _FARTHEST, generator).flatten(0, 1)
