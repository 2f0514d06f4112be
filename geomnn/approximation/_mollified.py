"""The steps of the universality proof that make a continuous function smooth: extend, cut off, mollify."""

import math

import torch
from torch import Tensor

from ..harmonic import DECADES, EPSILON, CheckedTarget, HorosphereGrid, Outline, Spectrum, Support, Table
from ._domain import Domain

# Beyond this multiple of the bandwidth the filter is below 1e-3.
_BAND_EDGE = 1.65


def first_bandwidth(domain: Domain) -> float:
    """Ten radians across the radius of the domain, or across one and a half radii of curvature."""
    return 10 / min(domain.radius, 1.5 * domain.space.length_scale)


class MollifiedSpectrum(Spectrum):
    """The transform of the extended ``f`` times a window, filtered by ``exp(-(frequency / bandwidth)^4)``.

    Frequencies are in radians for a unit of distance. The window is one on the domain. Its edge narrows more slowly
    than the filter's kernel, so the filter feels less and less of it.
    """

    def __init__(self, domain: Domain, bandwidth: float) -> None:
        space = domain.space
        size = domain.size or 1.0
        edge = 10 / bandwidth * (bandwidth / first_bandwidth(domain)) ** 0.3
        reach = domain.radius + edge

        def windowed(x: Tensor) -> Tensor:
            t = ((reach - space.dist(domain.center, x)) / edge).clamp(0, 1)
            return domain.extended(x) * t**3 * (10 - 15 * t + 6 * t**2)

        outline = Outline(space, size, domain.device)
        outline.bounds.fill_(space.largest_height(reach))
        support = Support(space, size, domain.center, domain.radius, EPSILON * size, 0.0, outline, domain.center[None])
        super().__init__(CheckedTarget(space, windowed), support)
        self.f.is_complex = domain.is_complex
        self._cutoff = space.largest_distance(bandwidth)
        step = math.pi / (_BAND_EDGE * self._cutoff)
        # A sum along a horosphere aliases at twice the frequency of a transform across them, so its step can be longer.
        # That blurs a kink a little, and is worth it only where a horosphere has several axes.
        along = min(
            (1.6 if space.dim - space.rank > 1 else 1.0) * space.largest_distance(step), 0.4 * space.length_scale
        )
        self._grid = HorosphereGrid(support, size, step, outline.bounds.new_full((DECADES,), along), margin=0.0)

    def _filter(self, lam: Tensor) -> Tensor:
        return torch.exp(-((lam.norm(dim=-1) / self._cutoff) ** 4))

    def estimate_bandwidth(self, accuracy: float) -> None:
        integrals = self._grid.integrate(self.f, self._probe_directions)
        self.probes = lambda lam: integrals(lam) * self._filter(lam)
        lam, values, cell = integrals.on_lattice()
        self._record(lam.flatten(0, -2), (values * self._filter(lam)).flatten(1), cell)

    def at_boundary(self, u: Tensor, accuracy: float) -> Table:
        integrals = self._grid.integrate(self.f, u)
        return lambda lam: integrals(lam) * self._filter(lam)

    def calls(self, accuracy: float) -> int:
        return self._grid.size

    def memory(self, accuracy: float) -> int:
        return math.prod(self._grid.shape)

    def is_rough(self, accuracy: float) -> bool:
        return False
