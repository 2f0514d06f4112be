"""A function with bumps far apart, as a sum of parts that are each transformed about their own centre.

One grid cannot serve them all: at distance ``d`` from its centre, the nodes on a horosphere are up to ``exp(d)`` times
farther apart. So the space is cut into the cells of the points nearest to each bump. What ``f`` has left on the cuts
counts as an error.
"""

import math
import operator
from functools import partial

import torch
from torch import Tensor

from .._numerics.ascent import ascend
from ..manifolds import SymmetricSpace
from ._ball import GeodesicBall
from ._peaks import geodesic_steps
from ._spectrum import Spectrum, Table
from ._target import CheckedTarget

FAR = 7.0
"""The distance, in length scales, past which one grid no longer resolves two bumps. Empirical."""

_MOST_PARTS = 16


def cell_centers(space: SymmetricSpace, peaks: Tensor) -> Tensor:
    """The first of the peaks, and each later one that is far from all those chosen."""
    centers = peaks[:0]
    while len(peaks) and len(centers) < _MOST_PARTS:
        centers = torch.cat([centers, peaks[:1]])
        peaks = peaks[space.dist(peaks[0], peaks) >= FAR * space.length_scale]
    return centers


def growth(space: SymmetricSpace, center: Tensor, x: Tensor) -> Tensor:
    """The logarithm of the largest ``exp(varrho . <x,u>)``, as seen from ``center``."""
    return space.radial_coordinates(space.translate(center, x, inverse=True)) @ space.varrho.to(x)


def left_on_cuts(f: CheckedTarget, centers: Tensor, peaks: Tensor, probed: GeodesicBall) -> float:
    """The largest share in an integral over a horosphere that ``f`` has on the boundary of a cell."""
    space, scale = f.space, f.space.length_scale

    def log_share(x: Tensor) -> Tensor:
        """Less a penalty on the distance from a cut, which holds the search to within a tenth of the length scale."""
        distances, nearest = space.cdist(x, centers).topk(2, largest=False)
        gains = torch.stack([growth(space, center, x) for center in centers], -1).gather(1, nearest[:, :1])[:, 0]
        return f(x).abs().clamp(min=1e-300).log() + gains - (5 * distances.diff()[:, 0] / scale) ** 2

    first, second = centers[torch.combinations(torch.arange(len(centers))).T]
    starts = torch.cat([space.exp(first, space.log(first, second) / 2), peaks])
    propose = geodesic_steps(probed, torch.Generator().manual_seed(0))
    return math.exp(float(ascend(log_share, propose, starts, log_share(starts), scale, 30)[1].max()))


def restricted(f: CheckedTarget, centers: Tensor, index: int) -> CheckedTarget:
    """``f`` on one cell, and zero elsewhere."""
    return CheckedTarget(f.space, partial(_on_cell, f, centers, index))


def in_cell(space: SymmetricSpace, centers: Tensor, index: int, x: Tensor) -> Tensor:
    return torch.stack([space.sqdist(center, x) for center in centers]).argmin(0) == index


def _on_cell(f: CheckedTarget, centers: Tensor, index: int, x: Tensor) -> Tensor:
    inside = in_cell(f.space, centers, index, x)
    if not inside.any():
        return x.new_zeros(len(x), dtype=torch.complex128 if f.is_complex else torch.float64)
    values = f(x[inside])
    return values.new_zeros(len(x)).index_put_((inside,), values)


class SumOfSpectra(Spectrum):
    """The spectrum of ``f`` from those of its ``parts``, as seen from the centre of the first."""

    def __init__(self, f: CheckedTarget, parts: list[Spectrum], overlap: float) -> None:
        super().__init__(f, parts[0].support)
        self._parts = parts
        self.overlap = overlap
        self.noise_floor = max(part.noise_floor for part in parts)
        self.tail_floor = max(part.tail_floor for part in parts)
        self.floor = max(overlap, *(part.floor for part in parts))

    @property
    def parts(self) -> list[Spectrum]:
        return self._parts

    def _share(self, part: Spectrum, accuracy: float) -> float:
        """A low bump gets the same relative accuracy as the tallest, since it outweighs it at some boundary points."""
        return max(accuracy * part.support.size / self.support.size, self.overlap, part.floor)

    def estimate_cautiously(self, accuracy: float) -> None:
        for part in self.parts:
            part.estimate_cautiously(self._share(part, accuracy))
        self.floor = max(self.overlap, *(part.floor for part in self.parts))

    estimate_bandwidth = estimate_cautiously

    def at_boundary(self, u: Tensor, accuracy: float) -> Table:
        tables = [(part, part.at_boundary(u, self._share(part, accuracy))) for part in self.parts]
        center = self.support.center
        return lambda lam: torch.stack([part.shift(table(lam), lam, u, center) for part, table in tables]).sum(0)

    def calls(self, accuracy: float) -> int:
        return sum(part.calls(self._share(part, accuracy)) for part in self.parts)

    def memory(self, accuracy: float) -> int:
        return sum(part.memory(self._share(part, accuracy)) for part in self.parts)

    def bandwidth(self, accuracy: float) -> float:
        return max(part.bandwidth(self._share(part, accuracy)) for part in self.parts)

    def extent(self, accuracy: float) -> float:
        space, center = self.space, self.support.center
        offsets = (space.largest_height(float(space.dist(center, part.support.center))) for part in self.parts)
        extents = (part.extent(self._share(part, accuracy)) for part in self.parts)
        return max(map(operator.add, offsets, extents))

    def obstacle(self) -> str:
        if self.floor <= self.overlap:
            return "f has bumps too far apart for one grid, and their tails overlap; transform each on its own"
        return max(self.parts, key=lambda part: part.floor).obstacle()
