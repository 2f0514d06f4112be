"""Measuring the errors of the networks that ``reconstruct`` builds."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from .._numerics.team import Team
from ..harmonic._target import CheckedTarget
from ..manifolds._search import climb, scatter, uniform
from ..nn import QuadratureNetwork

_MOST_WORK = 300_000_000


@dataclass
class Inspector:
    """Compares networks with ``factor`` times ``f`` on a ball.

    The ``landmarks`` are points where ``|f|`` is large, and the worst point of every search so far.
    """

    f: CheckedTarget
    factor: float
    center: Tensor
    radius: float
    landmarks: Tensor
    team: Team

    def errors(self, network: QuadratureNetwork, x: Tensor) -> Tensor:
        """``|network / factor - f|``. Each member of the team sums the terms of its share of the boundary points."""
        part = network._part(self.team.share(len(network.u)))
        values = self.f(x)
        total = self.team.sum(part(x), {"the points to measure at": x, "the values of f": values})
        return (total / self.factor - values).abs()

    def search(self, network: QuadratureNetwork, effort: int, slack: float) -> tuple[float, Tensor]:
        """The largest error found, and where, on points that the construction never saw.

        They fill the ball, its rim, and the centre's neighbourhood, where the errors of all ridges are in phase. The
        landmarks join them, and a local search then climbs from the worst. A dear network gets fewer points, and is
        searched through a sketch that is off by up to ``slack``.
        """
        space, center, radius, landmarks = self.f.space, self.center, self.radius, self.landmarks
        generator = torch.Generator().manual_seed(1 + len(landmarks))
        count = 512 * min(space.dim, 4) * effort
        guide = network._sketch(abs(self.factor) * slack) if count * network._work() > _MOST_WORK else network
        if count * guide._work() > _MOST_WORK * effort:
            count = max(32 if guide._tables is None else 128 * effort, _MOST_WORK * effort // guide._work())
            landmarks = landmarks.flip(0)[:: math.ceil(len(landmarks) / count)]
        fill, near = uniform(2 * count, generator) ** (1 / space.dim), 1e-4 ** uniform(count // 4, generator)
        lengths = radius * torch.cat([fill, near, fill.new_ones(count), fill.new_zeros(1)])
        inside = landmarks[space.dist(center, landmarks) <= radius]
        points, errors = climb(
            space,
            lambda x: self.errors(guide, x),
            torch.cat([scatter(space, center, lengths, generator), inside]),
            center=center,
            radius=radius,
            steps=[radius * step for step in (0.15, 0.05, 0.015, 0.005, 0.0015)],
            generator=generator,
            count=min(12, count // 32),
        )
        if guide is not network:
            points = points[errors.topk(8).indices]
            errors = self.errors(network, points)
        worst = points[errors.argmax(), None]
        self.landmarks = torch.cat([self.landmarks, worst])
        return float(errors.max()), worst
