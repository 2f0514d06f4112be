"""The transform of a function as seen from its own centre, to any accuracy asked."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.elementary import cis, distinct_rows
from ._support import Support
from ._target import CheckedTarget, Transform, tabulated

ROUGH = "f has a kink, a jump or detail too fine to resolve"

# The largest of many errors is about this multiple of the noise. Empirical.
_NOISE_MULTIPLE = 5
# For twice the digits an analytic function needs at most twice the bandwidth. Past this factor it counts as rough.
_ROUGH_GROWTH = 2.6
# A known transform is scanned at this many frequencies, on a band that starts at so many radians across the core of f
# and doubles until its last quarter is negligible. Empirical.
_BAND_NODES, _FIRST_BAND, _MOST_DOUBLINGS = 256, 8, 10
# The probe directions are a few nodes of a rule of this resolution, or random points if that rule is too large.
_PROBE_RESOLUTION, _MOST_PROBE_NODES = 7, 100_000

Table = Callable[[Tensor], Tensor]
"""Maps frequencies ``(m, rank)`` to values ``(k, m)``, for ``k`` boundary points fixed beforehand."""


class Spectrum(ABC):
    """``fhat(lam, u) exp((i lam - varrho) . <y,u>)``, where ``y`` is the centre of the support.

    An ``accuracy`` is the absolute error allowed in the function that inversion would return. ``estimate_bandwidth``
    studies a few boundary points, the probe directions. What it finds sets the bandwidth and cost of all the others.

    Attributes:
        floor: The best accuracy that can be had, as far as is known. It is at least the next two.
        noise_floor: The best that the noise in ``f`` allows.
        tail_floor: The best that the tail beyond the range of float64 allows.
        max_bandwidth: A limit on the bandwidth, for a function that no affordable one resolves.
        probes: The spectrum at the probe directions.
    """

    probes: Table

    def __init__(self, f: CheckedTarget, support: Support) -> None:
        self.f, self.space, self.support = f, f.space, support
        self.device = support.center.device
        self.noise_floor = _NOISE_MULTIPLE * support.noise
        self.tail_floor = 0.0
        self.max_bandwidth = math.inf
        self.floor = self.noise_floor
        self._frequencies = self._mass = self._tail = torch.zeros(1, dtype=torch.float64, device=self.device)
        if self.space.boundary.rule_size(_PROBE_RESOLUTION) <= _MOST_PROBE_NODES:
            nodes = self.space.boundary_rule(_PROBE_RESOLUTION).nodes
        else:
            nodes = self.space.boundary.sample(10, generator=torch.Generator().manual_seed(0))
        chosen = torch.linspace(0, 0.8 * len(nodes), 5 if self.space.dim <= 2 else 3).long()
        self._probe_directions = self.space.translate_boundary(support.center, nodes[chosen].to(self.device))

    @property
    def parts(self) -> list["Spectrum"]:
        """The spectra of functions with disjoint supports that add up to ``f``."""
        return [self]

    @property
    def is_estimated(self) -> bool:
        return all(hasattr(part, "probes") for part in self.parts)

    @abstractmethod
    def estimate_bandwidth(self, accuracy: float) -> None:
        """Study the probe directions down to ``accuracy``, or raise ``floor`` to what proved affordable."""

    def estimate_cautiously(self, accuracy: float) -> None:
        """``estimate_bandwidth``, for values that no later measurement of the error will check."""
        self.estimate_bandwidth(accuracy)

    @abstractmethod
    def at_boundary(self, u: Tensor, accuracy: float) -> Table:
        """The spectrum at the boundary points ``u``."""

    def calls(self, accuracy: float) -> int:
        """The calls of ``f`` that one boundary point takes."""
        return 0

    def memory(self, accuracy: float) -> int:
        """The numbers that ``at_boundary`` keeps for one boundary point."""
        return 1

    def mark(self, x: Tensor, values: Tensor) -> None:  # noqa: B027
        """Tell the next estimate these values of ``f``, at points where it may have features that a grid steps over."""

    def missed(self, x: Tensor) -> Tensor:
        """At each point, how far ``f`` is from the function whose spectrum this is; zero where that is not known."""
        return x.new_zeros(len(x))

    def bandwidth(self, accuracy: float) -> float:
        """The ``|lam|`` beyond which the spectrum adds less than ``accuracy``."""
        above = min(int((self._tail > accuracy).sum()), len(self._tail) - 1)
        return max(min(float(self._frequencies[above]), self.max_bandwidth), 0.5 / self.extent(accuracy))

    def extent(self, accuracy: float) -> float:
        """The largest height of a horosphere, from the centre, that still meets the function."""
        return max(self.support.outline.extent(accuracy), self.space.largest_height(self.support.core))

    def moment(self, power: int, accuracy: float) -> float:
        """``int |lam|^power |fhat| p dlam`` over the band."""
        return float((self._mass * self._frequencies**power)[self._frequencies <= self.bandwidth(accuracy)].sum())

    def is_rough(self, accuracy: float) -> bool:
        """Whether the spectrum falls much more slowly than an analytic function's, on the way to ``accuracy``."""
        if self.floor > max(self.tail_floor, self.noise_floor):
            return True
        return self.bandwidth(accuracy) > _ROUGH_GROWTH * self.bandwidth(
            math.sqrt(accuracy) * math.sqrt(self.support.size)
        )

    def obstacle(self) -> str:
        """Why the accuracy stops at ``floor``."""
        if self.floor <= self.noise_floor:
            return self.support.describe_noise()
        if self.floor <= self.tail_floor:
            return "f decays too slowly to be followed to its end in float64"
        return ROUGH

    def shift(self, values: Tensor, lam: Tensor, u: Tensor, center: Tensor) -> Tensor:
        """Values ``(k, m)`` as seen from ``center``. From the origin they are ``fhat`` itself."""
        height = self.space.composite_distance(self.support.center, u) - self.space.composite_distance(center, u)
        return values * cis(-height @ lam.T) * self.space.amplitude(height)[:, None]

    def by_direction(self, u: Tensor, batch: torch.Size, accuracy: float) -> Iterator[tuple[Table, Tensor, Tensor]]:
        """Go once through the distinct boundary points of ``u``, broadcast to ``batch``.

        Yields ``fhat`` for a block of them, the flat positions that use the block, and each position's row in it.
        """
        shape, origin = self.space.boundary_shape, self.space.origin(device=self.device)
        distinct, label = distinct_rows(u.reshape(-1, *shape))
        label = label.view(u.shape[: -len(shape)]).expand(batch).flatten()
        for block in blocks(len(distinct), max(4096, self.memory(accuracy)), self.device):
            some, table = distinct[block], self.at_boundary(distinct[block], accuracy)
            members = ((label >= block.start) & (label < block.stop)).nonzero()[:, 0]

            def fhat(lam: Tensor, some: Tensor = some, table: Table = table) -> Tensor:
                return self.shift(table(lam), lam, some, origin)

            yield fhat, members, label[members] - block.start

    def _record(self, lam: Tensor, values: Tensor, measure: Tensor | float) -> None:
        """Keep the tail sums of the probes' ``values`` at ``lam``, less those that are only rounding."""
        mass = self._significant(values).amax(0) * self.space.plancherel(lam) * measure
        self._frequencies, order = lam.norm(dim=-1).sort()
        self._mass = mass[order]
        self._tail = self._mass.flip(0).cumsum(0).flip(0)

    def _significant(self, values: Tensor) -> Tensor:
        """The moduli of values of the spectrum, with zero for those that are only rounding."""
        magnitude = values.abs()
        noise = 0.5 * self.support.noise / self.support.size * magnitude.max()
        return torch.where(magnitude > noise, magnitude, 0)

    def _tail_beyond(self, frequency: float) -> float:
        return float(self._tail[self._frequencies >= frequency][0])


class KnownSpectrum(Spectrum):
    """The spectrum from a target's own formula."""

    def __init__(self, f: CheckedTarget, support: Support, transform: Transform) -> None:
        super().__init__(f, support)
        directions = self.space.roots.direction_rule(1, folded=False).nodes[[0, -1, 0, -1, 0, -1, 0]].to(self.device)
        lam = torch.arange(1, 8, device=self.device)[:, None] * directions / (7 * support.core)
        self._formula = tabulated(transform, lam, self._probe_directions)

    def estimate_bandwidth(self, accuracy: float) -> None:
        self.probes = self.at_boundary(self._probe_directions, accuracy)
        directions, weights = self.space.roots.direction_rule(6, folded=False).to(self.device)
        unit = (torch.arange(_BAND_NODES, dtype=torch.float64, device=self.device) + 0.5) / _BAND_NODES
        for doubling in range(_MOST_DOUBLINGS):
            high = 2.0**doubling * _FIRST_BAND / self.support.core
            lam = (high * unit[:, None, None] * directions).flatten(0, 1)
            measure = ((high * unit) ** (self.space.rank - 1) * high / _BAND_NODES).outer(weights).flatten()
            self._record(lam, self.probes(lam), measure)
            if (missing := self._tail_beyond(0.75 * high)) <= accuracy:
                return
        self.floor = max(self.noise_floor, missing)

    def at_boundary(self, u: Tensor, accuracy: float) -> Table:
        return functools.partial(self._table, u, self.space.composite_distance(self.support.center, u))

    def _table(self, u: Tensor, height: Tensor, lam: Tensor) -> Tensor:
        damping = self.space.amplitude(-height)[:, None]
        parts = (lam[block] for block in blocks(len(lam), 4 * len(u), self.device))
        return torch.cat([self._formula(some, u) * cis(height @ some.T) * damping for some in parts], 1)


class ZeroSpectrum(Spectrum):
    """The spectrum of a function that every probe found to be zero."""

    def estimate_bandwidth(self, accuracy: float) -> None:
        self.probes = self.at_boundary(self._probe_directions, accuracy)

    def at_boundary(self, u: Tensor, accuracy: float) -> Table:
        return functools.partial(self._table, u)

    def _table(self, u: Tensor, lam: Tensor) -> Tensor:
        return lam.new_zeros(len(u), len(lam), dtype=torch.complex128)

    def is_rough(self, accuracy: float) -> bool:
        return False
