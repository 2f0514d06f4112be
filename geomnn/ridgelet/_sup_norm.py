"""The search for the largest error of a network on a ball, which ``reconstruct`` and ``approximate`` share.

It is a multi-start local search. The starts come from the places where an error can hide:

- a fresh quasi-random sample of the ball and its rim;
- the narrow features of ``f``, from one dense scan of ``f`` alone, and in a thorough search that scan's nodes;
- the user's landmarks, the centre, and the worst points of earlier networks, each with its neighbourhood;
- the geodesics towards the neurons' boundary points, along which the network itself peaks.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from .._numerics.ascent import ascend, gradient_steps, jitter, local_maxima, random_steps, spread
from .._numerics.blocks import blocks
from ..harmonic import Function, GeodesicBall, Scan
from ..nn import HorosphericalNetwork, QuadratureNetwork

Network = HorosphericalNetwork | QuadratureNetwork

Residual = Callable[[Tensor, Tensor], Tensor]
"""Maps points, and the values of ``f`` there, to the network's signed errors."""

# Where a geodesic towards a boundary point is sampled, in units of the radius.
_STATIONS = (1.0, 0.85, 0.7, 0.5, 0.25, -1.0)
# A landmark's neighbourhood is sampled at these distances and all between, in units of the radius.
_FARTHEST, _NEAREST = 0.1, 1e-5


class Effort(NamedTuple):
    """The size of the fresh sample, the rounds of local search, and how many nodes of the scan to try."""

    points: int
    rounds: int
    nodes: int = 0


class ErrorSearch:
    """Finds the peaks of ``|network - f|``, for one network after another. ``landmarks`` are points of the ball."""

    def __init__(self, ball: GeodesicBall, f: Function, landmarks: Tensor) -> None:
        self.ball = ball
        self.f = f
        self.scan = Scan(ball, f)
        given = ball.sites(landmarks)
        self._features = torch.cat([given, self.scan.spikes])
        # A kink stays among these after a fit has made its peak too narrow to hit.
        self._remembered = torch.cat([given.new_zeros(1, ball.space.dim), given])
        self.size = max(self.scan.size, float(f(ball.points(self._remembered)).abs().max()))

    def remember(self, sites: Tensor) -> None:
        """Look at these sites, and about them, in every later search."""
        self._remembered = torch.cat([self._remembered, sites])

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
        own = self.ball.towards(_boundary_points(network, count // 16), _STATIONS)
        nodes = self.scan.sites[: effort.nodes]
        sites = torch.cat([fresh, known, own])
        errors = torch.cat([score(sites), self.errors(residual, nodes, self.scan.values[: effort.nodes])])
        sites = torch.cat([sites, nodes])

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
            affordable = 2 * count // (len(top) * dim)
            best, heights = ascend(score, gradient_steps(score), best, heights, spacing / 4, min(rounds, affordable))
        sites[top], errors[top] = ascend(score, random_steps(generator), best, heights, spacing / 4, rounds)
        self.remember(sites[top])
        return sites, errors

    def _neighbours(self, count: int, generator: torch.Generator) -> Tensor:
        """At least one point near each remembered site, and about ``count`` in all."""
        each = 1 + count // len(self._remembered)
        return jitter(self._remembered, _FARTHEST, each, _NEAREST / _FARTHEST, generator).flatten(0, 1)


def _boundary_points(network: Network, most: int) -> Tensor:
    """Those of the neurons with the largest output weights, or an even selection of a quadrature's."""
    if isinstance(network, QuadratureNetwork):
        return network.u[:: 1 + len(network.u) // most]
    _, u, _, c = network.neurons()
    return u[c.abs().topk(min(most, len(c))).indices]
