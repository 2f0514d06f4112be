"""Only the values of ``f`` on the ball matter. Where the rest is the obstacle, a window takes it away."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ..harmonic._spectrum import Spectrum
from ..harmonic._support import locate
from ..harmonic._survey import spectrum_of
from ..harmonic._target import CheckedTarget
from ..harmonic._transform import SAFETY
from ._refinement import Refinement

# The widths of a window's edge, in radii of curvature. A steep one costs bandwidth, and a gentle one costs room.
_GENTLE, _STEEP = 0.6, 0.25
# More work than this, in calls of f, is worth a look at the alternative.
_HEAVY = 2e8


class Fading:
    """The choice, for one ball and tolerance, between ``f`` and ``f`` times a window."""

    def __init__(self, spectrum: Spectrum, center: Tensor, radius: float, tol: float) -> None:
        self.spectrum, self.center, self.radius, self.tol = spectrum, center, radius, tol
        relative = tol / max(spectrum.support.size, tol)
        # The edge's middle lies this many widths past the rim, so the window is one on the ball to well within tol.
        self._widths = math.sqrt(-math.log(min(max(relative / 100, 1e-16), 1e-4)))

    def _faded(self, steepness: float) -> Spectrum:
        f, space = self.spectrum.f, self.spectrum.space
        width = steepness * space._length_scale
        middle = self.radius + width * self._widths
        faded = CheckedTarget(space, lambda x: f(x) * torch.erfc((space.dist(self.center, x) - middle) / width) / 2)
        return spectrum_of(faded, locate(faded, self.center, self.radius))

    def within_range(self) -> Spectrum:
        """The spectrum of ``f`` itself, unless its tail outlasts the range of float64."""
        outlasts = self.spectrum.cutoff > max(self.tol / SAFETY, self.spectrum.rounding)
        return self._faded(_GENTLE) if outlasts else self.spectrum

    def _can_help(self, spectrum: Spectrum) -> bool:
        """Whether the steep window would cut anything off. A known transform is taken at its word."""
        if self.spectrum.f.target.transform is not None:
            return False
        space = spectrum.space
        reach = spectrum.extent(self.tol / SAFETY) * space._horosphere_spacing
        end = self.radius + 1.5 * self._widths * _STEEP * space._length_scale
        return self.tol >= spectrum.rounding and reach + float(space.dist(self.center, spectrum.support.center)) > end

    def run_best(self, plain: Refinement, prepare: Callable[[Spectrum], Refinement]) -> Refinement:
        """Run ``plain``, or the steep window if that promises much more, or if ``plain`` falls short."""
        if not self._can_help(plain.spectrum):
            plain.run()
            return plain
        goal = max(self.tol / SAFETY, self.spectrum.rounding)
        finished = plain.prospect().accuracy <= goal and plain.run(_HEAVY)
        if finished and plain.best.error <= self.tol:
            return plain
        faded = prepare(self._faded(_STEEP))
        promise, other = plain.prospect(), faded.prospect()
        if finished:
            if SAFETY * other.accuracy >= plain.best.error:
                return plain
            faded.run()
            return min(plain, faded, key=lambda run: run.best.error)
        better = other.accuracy < promise.accuracy / 3
        cheaper = other.accuracy <= goal and other.work < promise.work / 2
        run = faded if better or cheaper else prepare(plain.spectrum) if plain.history else plain
        run.run()
        return run
