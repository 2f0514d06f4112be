"""The compact set on which ``f`` is known: a ball, or given points. All calls of ``f`` go through here."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..._numerics.arguments import Device, shaped
from ..._numerics.blocks import blocks
from ...harmonic._support import _middle
from ...harmonic._target import Function, checked_call
from ...manifolds import SymmetricSpace
from ._hunt import ascend, jitter, spread, summits

# Points of the rim lie this much inside it, relative to the radius, so that rounding leaves them in the closed ball.
_INSETS = (1e-12, 1e-9, 1e-6, 1e-3)


class Domain(ABC):
    """A set within ``radius`` of ``center``. A *site* names one of its points.

    Attributes:
        size: The largest ``|f|`` at a first sample.
        count: The number of points.
        exact: Whether one hunt meets every point, so that no further one can find more.
    """

    size: float
    count: float
    exact = False

    def __init__(self, space: SymmetricSpace, f: Function, center: Tensor, radius: float) -> None:
        space._check_ball(center, radius)
        self.space, self.center, self.radius, self.device = space, center, radius, center.device
        self._f, self.is_complex = f, False

    def _call(self, x: Tensor) -> Tensor:
        values = checked_call("f", self._f, x)
        self.is_complex |= values.is_complex()
        return values

    @abstractmethod
    def draw(self, count: int, generator: torch.Generator) -> Tensor:
        """Up to ``count`` further sites, spread over the set."""

    @abstractmethod
    def at(self, sites: Tensor) -> tuple[Tensor, Tensor]:
        """The points, and the values of ``f``."""

    @abstractmethod
    def extended(self, x: Tensor) -> Tensor:
        """``f`` at the points of the set that are nearest to ``x``."""

    @abstractmethod
    def hunt(self, network: Function, effort: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Sites where ``|network - f|`` peaks, and the errors there. About ``effort`` points start the search."""

    def around(self, sites: Tensor, generator: torch.Generator) -> Tensor:
        """The sites, with neighbours at every small distance where the set has them."""
        return sites

    def recheck(self, network: Function, sites: Tensor, errors: Tensor, most: int) -> tuple[Tensor, Tensor]:
        """A hunt's peaks, with the worst of the ``most`` latest sites from ``draw`` if the hunt missed it."""
        return sites, errors

    def errors(self, network: Function, sites: Tensor) -> Tensor:
        x, values = self.at(sites)
        return (network(x) - values).abs().nan_to_num(math.inf, math.inf)


class Ball(Domain):
    """A site is the normal coordinates about the centre, in units of the radius."""

    count = math.inf

    def __init__(self, space: SymmetricSpace, f: Function, center: Tensor, radius: float) -> None:
        super().__init__(space, f, center, radius)
        # Where earlier networks were worst. A kink stays among these after the fit has made its peak too narrow to hit.
        self._landmarks = center.new_zeros(1, space.dim)
        self._drawn = self._landmarks
        first = torch.cat([self._landmarks, self.draw(4096, torch.Generator().manual_seed(0))])
        self.size = float(self.at(first)[1].abs().max())

    def draw(self, count: int, generator: torch.Generator) -> Tensor:
        sites = self._spread(count, generator)
        self._drawn = torch.cat([self._drawn, sites])
        return sites

    def _spread(self, count: int, generator: torch.Generator) -> Tensor:
        return spread(count, self.space.dim, generator).to(self.device)

    def recheck(self, network: Function, sites: Tensor, errors: Tensor, most: int) -> tuple[Tensor, Tensor]:
        drawn = self._drawn[-most:]
        error, worst = self.errors(network, drawn).max(0, keepdim=True)
        if error <= errors.max():
            return sites, errors
        self._landmarks = torch.cat([self._landmarks, drawn[worst]])
        return torch.cat([sites, drawn[worst]]), torch.cat([errors, error])

    def _inside(self, place: Callable[[Any, float], Tensor]) -> Tensor:
        """``place(rows, radius)``, with a smaller radius for the rows that rounding has put outside."""
        x = place(slice(None), self.radius * (1 - _INSETS[0]))
        for inset in _INSETS[1:]:
            outside = self.space.dist(self.center, x) > self.radius * (1 - _INSETS[0] / 2)
            if not outside.any():
                return x
            x[outside] = place(outside, self.radius * (1 - inset))
        raise ValueError(f"float64 cannot resolve a ball of radius {self.radius:g} about this centre")

    def at(self, sites: Tensor) -> tuple[Tensor, Tensor]:
        x = self._inside(lambda rows, radius: self.space.normal_point(self.center, radius * sites[rows]))
        return x, self._call(x)

    def extended(self, x: Tensor) -> Tensor:
        space, distance = self.space, self.space.dist(self.center, x)
        far = distance > self.radius * (1 - _INSETS[0])
        if far.any():
            outwards = space.log(self.center, x[far]) / distance[far].view(-1, *[1] * self.center.ndim)
            x = x.index_put((far,), self._inside(lambda rows, radius: space.exp(self.center, radius * outwards[rows])))
        return self._call(x)

    def around(self, sites: Tensor, generator: torch.Generator) -> Tensor:
        return torch.cat([sites, jitter(sites, torch.full_like(sites[:, 0], 0.1), 3, 0.01, generator).flatten(0, 1)])

    def hunt(self, network: Function, effort: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Climb from the summits of a fresh sample and of the landmarks' surroundings, and far up the highest few."""

        def score(sites: Tensor) -> Tensor:
            return self.errors(network, sites)

        landmarks = self._landmarks
        near = jitter(
            landmarks, torch.full_like(landmarks[:, 0], 0.1), 1 + effort // 8 // len(landmarks), 1e-3, generator
        )
        spacing = min(2 * effort ** (-1 / self.space.dim), 0.3)
        starts = []
        for sites, count, apart in (
            (self._spread(effort, generator), min(effort // 48, 384), spacing),
            (torch.cat([landmarks, near.flatten(0, 1)]), 4 + effort // 512, spacing / 4),
        ):
            errors = score(sites)
            chosen = summits(sites, errors, count, apart)
            starts.append((sites[chosen], errors[chosen]))
        sites, errors = (torch.cat(parts) for parts in zip(*starts, strict=True))
        sites, errors = ascend(score, sites, errors, spacing, 8, generator)
        top = summits(sites, errors, 3 + effort // 2048, spacing / 4)
        sites[top], errors[top] = ascend(score, sites[top], errors[top], spacing / 4, 16 + effort // 1024, generator)
        self._landmarks = torch.cat([landmarks, sites[top]])
        return sites, errors


class Points(Domain):
    """A site is an index. ``f`` is called once, at all the points, and errors are exact."""

    exact = True

    def __init__(self, space: SymmetricSpace, f: Function, points: Any, device: Device) -> None:
        x = shaped("points", points, space.point_shape, device).detach()
        if x.numel() == 0:
            raise ValueError("points is empty")
        space.check_point(points, name="points")
        self.points = x = x.double().reshape(-1, *space.point_shape)
        center, _ = _middle(space, x[:: math.ceil(len(x) / 256)])
        radius = float(space.dist(center, x).max())
        super().__init__(space, f, center, radius if radius > 1e-12 * space._length_scale else space._length_scale)
        self.values = self._call(x)
        self.size, self.count = float(self.values.abs().max()), len(x)
        self._unused = torch.randperm(len(x), generator=torch.Generator().manual_seed(0)).to(self.device)

    def draw(self, count: int, generator: torch.Generator) -> Tensor:
        sites, self._unused = self._unused[:count], self._unused[count:]
        return sites

    def at(self, sites: Tensor) -> tuple[Tensor, Tensor]:
        return self.points[sites], self.values[sites]

    def extended(self, x: Tensor) -> Tensor:
        parts = blocks(len(x), len(self.points), self.device)
        return self.values[torch.cat([self.space.cdist(x[part], self.points).argmin(1) for part in parts])]

    def hunt(self, network: Function, effort: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        errors = self.errors(network, torch.arange(len(self.points), device=self.device))
        errors, sites = errors.topk(min(len(errors), 16 + effort // 32))
        return sites, errors
