"""A neuron as a term of the error: its values, its enclosure on a real cell, and a majorant on a complex box."""

import contextlib
from dataclasses import dataclass, replace

from flint import arb

from .._arb import Ball
from ._charts import Grid, Patch, Region
from ._horospheres import Horospheres
from ._linear import UndefinedError
from ._sigmas import Sigma
from ._term import Enclosure

_UNBOUNDED = arb("inf")


@dataclass(eq=False, slots=True)
class Neuron:
    """``weight sigma(slope log w + tilt s - bias) w^-power``."""

    horospheres: Horospheres
    sigma: Sigma
    slope: Ball
    tilt: Ball
    bias: Ball
    weight: Ball
    cost: int = 1

    def values(self, grid: Grid) -> list[Ball]:
        sigma, slope, weight, found = self.sigma.value, self.slope, self.weight, []
        for s, row in self.horospheres.values(grid):
            shift = self.tilt * s - self.bias
            if not self.horospheres.power:
                found += [weight * sigma(slope * w.log() + shift) for w in row]
            elif self.horospheres.is_plane:
                found += [weight * sigma(slope * w.log() + shift) * w.rsqrt() for w in row]
            else:
                found += [weight * sigma(slope * w.log() + shift) / w for w in row]
        return found

    def enclose(self, patch: Patch) -> Enclosure:
        """Its range; or, for the pieces of an activation with a kink, which stay pending on small cells, a plane."""
        log_w, power = self.horospheres.log_range(patch.region), self.horospheres.power
        z = self.slope * log_w + self.tilt * patch.region.s - self.bias
        if self.sigma.pieces and (z < 0 or z > 0):
            return self._piece(z > 0, patch)
        kinked = self.sigma.pieces is not None
        if self.sigma.linear:
            with contextlib.suppress(UndefinedError):
                logarithm = self.horospheres.linear(patch).log()
                argument = logarithm * self.slope + (patch.hyperboloid[0] * self.tilt - self.bias)
                if kinked and (argument.high < 0 or argument.low > 0):
                    return self._piece(argument.low > 0, patch)
                value = self.sigma.linear(argument) * (logarithm * -power).exp()
                slopes = tuple(self.weight * slope for slope in value.slopes)
                return Enclosure(self, self.weight * value.constant, slopes, kinked)
        amplitude = (-power * log_w.lower()).exp().union((-power * log_w.upper()).exp())
        return Enclosure(self, self.weight * self.sigma.range(z) * amplitude, (), kinked)

    def _piece(self, is_positive: bool, patch: Patch) -> Enclosure:
        piece = self.sigma.pieces[is_positive] if self.sigma.pieces else self.sigma
        return Enclosure(None, arb(0)) if piece is None else replace(self, sigma=piece).enclose(patch)

    def majorant(self, region: Region) -> Ball:
        if (parts := self.horospheres.complex_log(region)) is None:
            return _UNBOUNDED
        log_w, turn = parts
        x = self.slope * log_w + self.tilt * region.s - self.bias
        y = abs(self.slope) * turn + abs(self.tilt) * region.s_height
        if not (x.is_finite() and y.is_finite()):
            return _UNBOUNDED
        return abs(self.weight) * self.sigma.majorant(x, y.upper()) * (-self.horospheres.power * log_w.lower()).exp()
