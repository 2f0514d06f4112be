"""The spherical transform of a profile on a band of frequencies, and the inversion integral over that band.

1. The transform is integrated twice, on different nodes. The difference is its noise, and the band ends where the
   transform sinks into it.
2. The inversion multiplies that noise by the Plancherel density, and all of it adds up at the origin. In dimension 64
   the rounding of ``g`` alone would leave six digits there. But the volume gave the values of ``g`` near the origin no
   weight, so they are independent data. The transform is moved, within its noise, until its inverse agrees with them.
   That is a linear least-squares problem, with the noise at each frequency as the scale of its unknown.
3. Both copies are kept, and the difference of their inverses estimates the error under any multiplier.

Lengths are in a unit near the width of ``g``, and values in units of its size, which keeps all numbers within range.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from .._numerics import panels
from ..manifolds import RankOne, RootSystem
from ._radial_basis import RadialBasis, log_cosh
from ._radial_profile import Profile

# The transform stands out from its noise where it is this many times as large.
_SIGNAL = 8.0
# What the inversion itself adds to an error in rounding, relative to the size of g.
_ROUNDING = 1e-14
# A correction of more than this many times the noise is no correction of noise, and is not made.
_LARGEST_CORRECTION = 100.0
# A multiplier is sampled on this many panels, and ever shorter ones about a break point, down to this power of a half.
_MULTIPLIER_PANELS, _GRADING = 4096, 40
# The share of the inversion integral that is left out at the end of the band.
_NEGLIGIBLE = 1e-18
# From this share on, a frequency is at the end of the band.
_BAND_END = 0.875
LARGEST_PHASE = 8192
"""Of the frequency times the distance. The work grows as its square."""


class Inverse(NamedTuple):
    """The inversion's values and their error; the mean of ``|m|`` over the spectrum, and its largest at the end."""

    values: Tensor
    error: float
    gain: float
    last_gain: float


class RadialSpectrum:
    """The transform up to the frequency ``phase / radius``, or as far as it stands out from its noise.

    Attributes:
        unit: The unit of length.
        band: The highest frequency, in that unit.
        is_complete: Whether the transform has sunk into its noise by then.
        value_error: The noise in the transform, relative to its largest value.
        cancellation: The integral of the modulus of the inversion's integrand at the origin, over the size of ``g``.
    """

    def __init__(self, root: RankOne, profile: Profile, phase: float) -> None:
        self._profile = profile
        self.unit = 2.0 ** math.floor(math.log2(min(profile.radius / 8, 1 / root.length if root.length else math.inf)))
        self._root = root = root._replace(length=root.length * self.unit)
        self._roots = (
            RootSystem([[root.length], [2 * root.length]], root[1:]) if root.varrho else RootSystem.flat(root.dim)
        )
        self.radius = profile.radius / self.unit
        self._edges = self._frequency_edges(phase / self.radius)
        lam = panels.rule(self._edges).nodes
        self._copies = torch.stack([self.integrate(lam, copy) for copy in range(2)]).view(2, -1, panels.NODES)
        height = self._copies[0].abs().amax(-1)
        noise = _widen(self._copies.diff(dim=0)[0].abs().amax(-1))
        self.value_error = float(2 * noise.max() / height.max()) + profile.tail

        # The panels up to the last of signal, and one more.
        count = 2 + max((height > _SIGNAL * noise).nonzero().flatten().tolist(), default=0)
        self.is_complete = count + max(2, count // 8) <= len(height)
        if self.is_complete:
            noise = self._continue(count, height[:count], noise[:count])
        else:
            # The difference from a copy with a shorter band shows the truncation.
            self._copies[1, self._edges[:-1] >= _BAND_END * self.band] = 0
        self.cancellation = float((self._measure() * self._copies[0].abs()).sum())
        if not math.isfinite(self.cancellation):
            raise ValueError("g decays so slowly for this dimension that its transform overflows")
        if self.is_complete and _ROUNDING * self.cancellation < 1:
            self._correct(noise.repeat_interleave(panels.NODES))

    @property
    def band(self) -> float:
        return float(self._edges[-1])

    def _measure(self) -> Tensor:
        """The weights of the inversion at the nodes, as ``(panels, nodes)``."""
        lam, weights = panels.rule(self._edges)
        return (weights * self._density(lam)).view(-1, panels.NODES)

    def _continue(self, count: int, height: Tensor, noise: Tensor) -> Tensor:
        """Put zeros in place of all past ``count`` panels, and return the uncertainty on each panel.

        The zeros go on for as long as the inversion's integrand would matter if it kept its last rate of decay.
        """
        shares = self._measure()[:count].sum(-1) * torch.maximum(height, _SIGNAL * noise)
        back = min(max(2, count // 8), count - 1)
        rate = max(float((shares[-1 - back] / shares[-1]).log()) / back, 1 / count)
        added = min(math.ceil(math.log1p(float(shares[-1]) / _ROUNDING) / rate), count)
        steps = torch.arange(1, added + 1, dtype=torch.float64)
        self._edges = torch.cat([self._edges[: count + 1], self._edges[count] + steps * self._edges.diff()[count]])
        self._copies = torch.nn.functional.pad(self._copies[:, :count], (0, 0, 0, added))
        return torch.cat([noise, shares[-1] * torch.exp(-rate * steps) / self._measure()[count:].sum(-1)])

    def _frequency_edges(self, band: float) -> Tensor:
        """Towards zero they close in on the poles of the Plancherel density, at half the root's length or more."""
        even = panels.even_edges(band, panels.RESOLVED_PHASE / self.radius)
        octaves = math.ceil(math.log2(even[1] / self._root.length)) + 1 if self._root.length else 0
        return torch.cat([even, even[1] * 0.5 ** torch.arange(max(octaves, 0) + 1)]).unique()

    def _density(self, lam: Tensor) -> Tensor:
        """Of the inversion over positive frequencies."""
        return 2 * self._roots.plancherel(lam[:, None])

    def integrate(self, lam: Tensor, copy: int = 0) -> Tensor:
        """The transform by quadrature. Copy 1 shares no node with copy 0."""
        band = max(float(lam.max()), 1 / self.radius) * (1 + copy / 8)
        even = panels.even_edges(self.radius, panels.RESOLVED_PHASE / band)
        edges = torch.cat([self._profile.edges / self.unit, even]).unique()
        if copy:
            edges = torch.cat([edges, edges[:-1].lerp(edges[1:], 0.5)]).unique()
        r, weights = panels.rule(edges)
        weights = weights * self._profile.weighted(r, self._root, self.unit)
        return RadialBasis(self._root, self.radius, band).sum_over_distances(lam, r, weights)

    def interpolate(self, lam: Tensor, copy: int = 0) -> Tensor:
        """The transform within the band."""
        return panels.interpolate(self._edges, self._copies[copy], lam)

    def _correct(self, noise: Tensor) -> None:
        """Step 2."""
        lam, measure = panels.rule(self._edges).nodes, self._measure().flatten()
        allowed = max(_ROUNDING * max(self.cancellation / 10, 1), self._profile.noise)
        if measure @ noise < 10 * allowed:
            return
        # Two points to a radian of the fastest wave, out to where the spherical functions no longer focus.
        count = 6 * self._root.dim + 32
        step = min(1 / (2 * self.band), self.radius / count)
        basis = RadialBasis(self._root, count * step, self.band)
        for copy, values in enumerate(self._copies.view(2, -1)):
            r = step * (torch.arange(count, dtype=torch.float64) + (1 + copy) / 3)
            waves = basis.table(lam, r) * (-log_cosh(self._root, r)).exp()[:, None] * measure
            left, singular, right = torch.linalg.svd(waves * noise, full_matrices=False)
            # Tikhonov's filter. Where the noise is huge, the rounding of the decomposition is the larger floor.
            floor = max(allowed, 1e-15 * float(singular[0]))
            filtered = (singular / floor) / (1 + (singular / floor) ** 2) / floor
            residual = self._profile(r * self.unit) / self._profile.size - waves.to(values.dtype) @ values
            correction = right.T.to(values.dtype) @ (filtered * (left.T.to(values.dtype) @ residual))
            if correction.abs().max() <= _LARGEST_CORRECTION:
                values += noise * correction

    def residual(self) -> float:
        """The largest difference between ``g`` and the inverse, at new points, or what rounding may make it."""
        even = panels.even_edges(self.radius, panels.RESOLVED_PHASE / self.band)
        edges = torch.cat([self._profile.edges / self.unit, even]).unique()
        r = panels.rule(edges).nodes
        r = r[:-1].lerp(r[1:], 0.5)
        weights = (self._measure() * self._copies[0]).flatten()
        (inverse,) = self._synthesize(panels.rule(self._edges).nodes, [weights], r)
        difference = inverse - self._profile(r * self.unit) / self._profile.size
        return max(float(difference.abs().max()), _ROUNDING / 4 * self.cancellation)

    def invert(self, r: Tensor, multiplier: Callable[[Tensor], Tensor] | None, breakpoints: Tensor) -> Inverse:
        """The inversion of an even multiplier times the transform."""
        edges, shortfall = self._edges, 0.0
        if multiplier is not None:
            offsets = self.band * 0.5 ** torch.arange(math.log2(_MULTIPLIER_PANELS), _GRADING, 2, dtype=torch.float64)
            graded = breakpoints[:, None] + torch.cat([offsets, -offsets, offsets.new_zeros(1)])
            even = panels.even_edges(self.band, self.band / _MULTIPLIER_PANELS)
            edges = torch.cat([edges, even, graded.flatten().clamp(0, self.band)]).unique()
            edges, _, shortfall = panels.bisect(
                lambda lam: multiplier(lam) * self._density(lam) * self.interpolate(lam), edges
            )
        # Gauss's rule must also integrate the wave at the farthest point.
        count = min(self.band * float(r.max()) / panels.RESOLVED_PHASE, LARGEST_PHASE)
        edges = torch.cat([edges, panels.even_edges(self.band, self.band / max(count, 1))]).unique()
        lam, weights = panels.rule(edges)
        factors = torch.ones_like(lam) if multiplier is None else multiplier(lam)
        weights = weights * self._density(lam) * factors
        copies = [weights * self.interpolate(lam, copy) for copy in range(2)]
        beyond = copies[0].abs().flip(0).cumsum(0).flip(0)
        total = float(beyond[0])
        if not math.isfinite(total):
            raise ValueError("the multiplier times the transform overflows")
        needed = max(int((beyond > _NEGLIGIBLE * total).sum()), 1)
        first, second = self._synthesize(lam[:needed], [copy[:needed] for copy in copies], r)
        error = 2 * float((first - second).abs().max()) + (shortfall + self._profile.tail + _ROUNDING / 2) * total
        return Inverse(first, error, total / self.cancellation, float(factors[lam > _BAND_END * self.band].abs().max()))

    def _synthesize(self, lam: Tensor, weights: list[Tensor], r: Tensor) -> list[Tensor]:
        """``sum_j w_j phi_(lam_j)(r)`` for each ``w``, from as few frequencies as the distances need."""
        band = float(lam[-1])
        radius = max(float(r.max()), 1 / band)
        if band * radius > LARGEST_PHASE:
            raise ValueError(
                f"distance is limited to {LARGEST_PHASE / band * self.unit:.3g} for this function and multiplier, "
                f"which is {LARGEST_PHASE} radians of their fastest wave"
            )
        edges = panels.even_edges(band, panels.RESOLVED_PHASE / radius)
        basis, nodes = RadialBasis(self._root, radius, band), panels.rule(edges).nodes
        decay = (-log_cosh(self._root, r)).exp()
        return [decay * basis.sum_over_frequencies(nodes, panels.anterpolate(edges, lam, each), r) for each in weights]


def _widen(noise: Tensor) -> Tensor:
    """A difference may be small by chance, so each panel takes the larger of its own and the next one's."""
    return torch.maximum(noise, torch.cat([noise[1:], noise[-1:]]))
