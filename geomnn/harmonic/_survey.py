"""Finding all of a function before it is transformed, and what of it the transform then lacks.

``reconstruct`` measures its network afterwards, and needs ``f`` on one ball alone. Nothing checks a transform
afterwards, so it takes a wider search beforehand.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from ._ball import GeodesicBall
from ._black_box import SampledSpectrum
from ._limits import check_integrable
from ._parts import FAR, SumOfSpectra, cell_centers, growth, in_cell, left_on_cuts, restricted
from ._peaks import Peaks, find_peaks
from ._polar import PolarSpectrum
from ._scan import Scan
from ._spectrum import KnownSpectrum, Spectrum, ZeroSpectrum
from ._support import Support, locate
from ._target import CheckedTarget
from ._unresolved import angular_roughness, unresolved

# Cuts that leave more than this share of the size of f are no gain over one grid.
_LARGEST_OVERLAP = 1e-3
# One grid may still resolve bumps that are this many length scales apart. Empirical.
_WITHIN_REACH = 8.0
# The dense scan covers this multiple of the core's radius, where a Gaussian has fallen to 1e-3.
_SCANNED = 1.5
# The whole scan would take longer than the transform of a simple function.
_SHARE_OF_NODES = 0.25


class Coverage(NamedTuple):
    """The widest gaps between the probes within the distances ``probed`` and ``bulk`` of the support's centre."""

    resolution: float
    probed: float
    bulk_resolution: float
    bulk: float


def spectrum_of(f: CheckedTarget, support: Support, accuracy: float) -> Spectrum:
    """From the target's own formula, the space's fast transform, a polar grid or horospherical ones, in that order."""
    if support.size == 0:
        return ZeroSpectrum(f, support)
    transform = f.target.transform
    if transform is None:
        radius = f.space.largest_distance(support.outline.extent(accuracy))
        transform = f.space.fast_transform(f, support.center, radius, accuracy)
    if transform is None:
        check_integrable(f.space)
        harmonics = f.space.harmonics
        return SampledSpectrum(f, support) if harmonics is None else PolarSpectrum(f, support, harmonics)
    return KnownSpectrum(f, support, transform)


class Survey:
    """Probes ``f`` from the ball of this ``radius`` about ``start`` and from the ``landmarks``.

    It then probes on far spheres, and densely over the bulk of ``f``.

    Attributes:
        size: The largest ``|f|``.
        coverage: What the probes could have missed.
    """

    def __init__(self, f: CheckedTarget, start: Tensor, radius: float, landmarks: Tensor) -> None:
        self._f = f
        self._start = start
        self._radius = radius
        space = f.space
        self._support = support = locate(f, start, radius, landmarks)
        self._peaks: Peaks = find_peaks(f, support, landmarks)
        radius = min(_SCANNED * support.core, space.resolvable_radius(support.center) / 2)
        bulk = GeodesicBall(space, support.center, radius)
        scan = Scan(bulk, f, _SHARE_OF_NODES)
        self._marked = torch.cat([landmarks, bulk.points(scan.spikes)])
        self.size = max(support.size, scan.size, *self._peaks.heights[:1].tolist())
        probed = max(self._peaks.probed, radius)
        self._probed = GeodesicBall(space, support.center, probed)
        self.coverage = Coverage(max(self._peaks.resolution, scan.resolution), probed, scan.resolution, radius)
        self._centers = self._significant = landmarks[:0]

    def spectra(self, accuracy: float) -> Iterator[Spectrum]:
        """The ways to transform all the peaks above ``accuracy``: on one grid, or as parts that lie far apart.

        Each is for the case that those before it fall short.
        """
        f, space = self._f, self._f.space
        self._significant = peaks = self._peaks.points[self._peaks.heights > max(accuracy, 100 * self._support.noise)]
        centers = cell_centers(space, peaks)
        if len(centers) < 2 or f.target.transform is not None:
            yield from self._whole(accuracy)
            return
        if (overlap := left_on_cuts(f, centers, peaks, self._probed)) <= accuracy:
            yield self._in_parts(centers, overlap, accuracy)
            return
        # Cutting now costs digits. It is for bumps that one grid cannot resolve, and not for the ripples of a tail.
        centers = cell_centers(space, torch.cat([peaks[:1], self._lone(peaks[0], FAR)]))
        overlap = left_on_cuts(f, centers, peaks, self._probed) if len(centers) > 1 else math.inf
        worthwhile = overlap <= _LARGEST_OVERLAP * self.size
        if not worthwhile or space.dist(centers[0], centers).max() <= _WITHIN_REACH * space.length_scale:
            yield from self._whole(accuracy)
        if worthwhile:
            yield self._in_parts(centers, overlap, accuracy)

    def _whole(self, accuracy: float) -> Iterator[Spectrum]:
        f, support = self._f, self._support
        if len(self._significant) > 1 or self.size > 2 * support.size:
            support = locate(f, self._start, self._radius, torch.cat([self._significant, self._marked]))
        yield (spectrum := self._spectrum_of(f, support, accuracy, torch.cat([self._significant, self._marked])))
        # A narrow bump far from the centre takes harmonics of a high degree, and horospherical grids may do better.
        if isinstance(spectrum, PolarSpectrum) and spectrum.fell_short:
            yield SampledSpectrum(f, support)

    def _in_parts(self, centers: Tensor, overlap: float, accuracy: float) -> Spectrum:
        self._centers = centers
        spectra = []
        for index, center in enumerate(centers):
            part = restricted(self._f, centers, index)
            support = locate(part, center, part.space.length_scale, self._in_cell(index, self._significant))
            marks = self._in_cell(index, torch.cat([self._significant, self._marked]))
            spectra.append(self._spectrum_of(part, support, accuracy * support.size / self.size or accuracy, marks))
        return SumOfSpectra(self._f, spectra, overlap)

    @staticmethod
    def _spectrum_of(f: CheckedTarget, support: Support, accuracy: float, marks: Tensor) -> Spectrum:
        spectrum = spectrum_of(f, support, accuracy)
        if len(marks):
            spectrum.mark(marks, f(marks))
        return spectrum

    def _in_cell(self, index: int, x: Tensor) -> Tensor:
        return x[in_cell(self._f.space, self._centers, index, x)] if len(self._centers) else x

    def _lone(self, center: Tensor, least: float) -> Tensor:
        """The peaks ``least`` radii of curvature from ``center``, or more, that are no part of a ring about it."""
        peaks = self._significant
        if not len(peaks):
            return peaks
        return peaks[angular_roughness(self._f, center, peaks, least) > 0.01 * self._f(peaks).abs()]

    def farthest_bump(self, spectrum: Spectrum, tol: float) -> float:
        """The distance from the spectrum's centre to the farthest lone bump that matters, or zero if none is far.

        What a bump adds to an integral near the centre falls like a spherical function, as ``exp(-varrho . radial)``.
        """
        space, center = spectrum.space, spectrum.support.center
        bumps = self._lone(center, FAR / 2)
        if len(bumps):
            bumps = bumps[self._f(bumps).abs() * torch.exp(-growth(space, center, bumps)) > tol / 2]
        return max(space.dist(center, bumps).tolist(), default=0.0)

    def lost(self, parts: list[Spectrum], accuracy: float) -> tuple[float, Tensor]:
        """About the height of the tallest feature that the spectra lack, and its place."""
        worst = 0.0, self._start
        for index, part in enumerate(parts):
            points = self._in_cell(index, torch.cat([self._significant, self._marked]))
            if len(points):
                heights = unresolved(part, accuracy, points, self._probed)
                worst = max(worst, (float(heights.max()), points[heights.argmax()]), key=lambda pair: pair[0])
        return worst
