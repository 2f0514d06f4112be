"""The spectrum of a function that can only be called, with the steps of its quadrature found by trial."""

import math

import numpy as np
import torch
from torch import Tensor

from .._numerics.blocks import blocks
from ._horospheres import HorosphereGrid
from ._spectrum import Spectrum, Table
from ._support import DECADES, Support
from ._target import CheckedTarget

_MOST_NODES = 4_000_000
_MOST_TRIALS = 30
# The step along horospheres is tried on sheets this much farther apart than the bandwidth asks.
_SPARSE = 2.5
# The pilots follow the function this much farther down, so that the edge of the grid is not taken for part of it.
_DEEPER = 200
# Errors along horospheres differ between boundary points, so the sum over them is about this much smaller.
_AVERAGING = 4
# Rounding grows towards the boundary. A flat spectrum up to this multiple of the noise at the centre is put down to it.
_NOISE_GROWTH = 1e4


class SampledSpectrum(Spectrum):
    """Two steps need choosing: between horospheres, and along them.

    The first limits the bandwidth, so it is right when the spectrum has died out before the Nyquist frequency. For the
    second, Poisson's formula says that the error at step ``h`` is the integrand's Fourier transform at ``2 pi / h``.
    One fine sample of the pilots so gives the error of every step that is at least twice as coarse.
    """

    def __init__(self, f: CheckedTarget, support: Support) -> None:
        super().__init__(f, support)
        self.cutoff = 20 * support.remainder
        self.floor = max(self.rounding, self.cutoff)
        self._surveyed = math.inf
        self._grids: dict[tuple[float, float], HorosphereGrid] = {}
        width = min(support.core, 1.5 * self.space._length_scale)
        self._height_step = width / 9 / self.space._horosphere_spacing
        self._offset_step = width / 14

    def survey(self, accuracy: float) -> None:
        accuracy = max(accuracy, self.floor)
        if accuracy >= self._surveyed:
            return
        # If this is a second survey, the first fell short: something may lie between its nodes.
        shrink = 1.0 if self._surveyed == math.inf else 0.7
        reached = self._refine(accuracy, shrink * self._height_step, shrink * self._offset_step)
        if reached > accuracy:
            self.floor = max(self.floor, reached)

    def _refine(self, accuracy: float, height_step: float, offset_step: float) -> float:
        """Shrink the steps until both errors are within ``accuracy`` or the grid is too large. Returns the worse."""
        self._surveyed, outline, deep = accuracy, self.support.outline, accuracy / _DEEPER
        least = self.extent(deep) / _MOST_NODES ** (1 / self.space.dim)
        height_step, offset_step = max(height_step, 2 * least), max(offset_step, least)
        along = between = math.inf
        for trial in range(_MOST_TRIALS):
            limits = outline.limits(accuracy)
            sparse = HorosphereGrid(self.support, deep, _SPARSE * height_step, limits.new_full((DECADES,), offset_step))
            if trial and sparse.size > _MOST_NODES // 2:
                break
            along = self._try_offsets(sparse)
            dense = HorosphereGrid(
                self.support, deep, height_step, self._offset_steps(accuracy / _AVERAGING, height_step)
            )
            if trial and dense.size > _MOST_NODES:
                break
            between = self._try_heights(dense)
            if max(along, between) <= accuracy and (outline.limits(accuracy) <= limits + 0.03 * limits.max()).all():
                break
            # Each error pollutes the measure of the other, so a far smaller one waits its turn.
            if along > max(accuracy, between * 1e-6):
                offset_step /= _refinement(
                    float(self._aliasing[0, len(self._steps) // 2]) / _AVERAGING, along, accuracy
                )
            if between > max(accuracy, along):
                height_step /= _refinement(self._tail_beyond(0.45 * math.pi / height_step), between, accuracy)
        return max(along, between)

    def _try_offsets(self, grid: HorosphereGrid) -> float:
        """Learn the outline and the aliasing along horospheres. Returns the error at twice the grid's offset step."""
        samples = list(grid.samples(self.f, self._pilots))
        for sheet, place, values in samples:
            radial = self.space._radial_from_horospherical(*grid.coordinates(sheet, place))
            self.support.outline.add(radial, values.abs().amax(-1))
        sheet, place, values = (torch.cat(column) for column in zip(*samples, strict=True))
        values = grid.weigh(sheet, place, values)
        half = int(grid.offsets[: int(place.max()) + 1].abs().max()) if grid.offsets.numel() else 0
        length = 2 * half + 2
        self._offset_step = float(grid.offset_steps[0])
        self._steps = self._offset_step * length / torch.arange(1, half + 2, dtype=torch.float64, device=self.device)
        # Each sheet stands for its neighbours, so it counts at the greatest depth among them and at all lesser ones.
        depth = self.support.outline.depth(grid.nearest, grid.height_step * math.sqrt(self.space.rank))
        aliasing, largest = self._steps.new_zeros(DECADES, half + 1), 1e-300
        for axis in grid.offsets.T:
            for column in values.T:
                lines = column.new_zeros(len(grid.heights), length)
                lines.index_put_((sheet, axis[place] + half), column, accumulate=True)
                modes = torch.fft.fft(lines).abs()
                modes = modes[:, 1 : half + 2] + modes[:, half + 1 :].flip(1)
                aliasing.scatter_reduce_(0, depth[:, None].expand_as(modes), modes, "amax")
                largest = max(largest, float(lines.abs().sum(1).max()))
        aliasing = aliasing.flip(0).cummax(0).values.flip(0) * (2 * self.support.size / largest)
        # The last mode alone could vanish by accident.
        aliasing[:, -1] = aliasing[:, -1 - half // 16 :].amax(1)
        aliasing = aliasing.flip(1).cummax(1).values.flip(1)
        noise = self._noise(float(aliasing[0, int(0.8 * half)]), float(aliasing[0, -1]))
        self._aliasing = torch.where(aliasing > noise, aliasing, 0)
        return float(self._aliasing[0, -1]) / _AVERAGING

    def _try_heights(self, grid: HorosphereGrid) -> float:
        """Learn the spectrum. Returns what a cut just below the Nyquist frequency would lose."""
        self.pilot = pilot = grid.integrate(self.f, self._pilots)
        self._height_step = grid.height_step
        self._grids.clear()
        lam, values, cell = pilot.on_lattice()
        self._record(lam.flatten(0, -2), values.flatten(1), cell)
        # The moduli add up to far more than a cut loses, above all where they are noise. So make the cuts.
        cuts = np.linspace(0, 0.9 * math.pi / grid.height_step, 19)
        terms, axes = values * (cell * self.space.plancherel(lam)), list(range(-self.space.rank, 0))
        radii, limits = lam.norm(dim=-1), torch.from_numpy(cuts).to(self.device).view(-1, *[1] * values.ndim)
        worst = [
            torch.fft.fftn(terms * (radii >= limits[block]), dim=axes).abs().flatten(1).amax(1)
            for block in blocks(len(cuts), 2 * terms.numel(), self.device)
        ]
        lost = torch.cat(worst).flip(0).cummax(0).values.flip(0).cpu().numpy() + 1e-300
        noise, logs = self._noise(lost[14], lost[-1]), np.log(lost)
        if 2 <= (first := int((lost > 2 * noise).sum())) < len(cuts):
            # The noise averages out over the boundary, so follow the spectrum down under it.
            fall = max(logs[first - 2] - logs[first - 1], 0.5)
            logs[first:] = np.minimum(logs[first:], logs[first - 1] - fall * np.arange(1, len(cuts) - first + 1))
        frequencies = self._frequencies.cpu().numpy()
        self._tail = torch.from_numpy(np.exp(np.interp(frequencies, cuts, logs)) * (frequencies <= cuts[-1] / 0.9))
        self._tail = self._tail.to(self.device)
        return 0.0 if noise else float(lost[-1])

    def _noise(self, earlier: float, last: float) -> float:
        """The level at which rounding or the grid's edge flattens an error curve, from two of its last values."""
        plausible = max(_NOISE_GROWTH * self.support.noise, 3 * self._surveyed)
        if earlier <= 2.5 * last and last <= plausible:
            return 1.5 * earlier
        return 1.5 * last if last <= 4 * self.rounding else 0.0

    def _offset_steps(self, accuracy: float, height_step: float) -> Tensor:
        """For each depth, the longest step whose aliasing is within ``accuracy``.

        Detail that lies across one boundary point's horospheres lies along another's, which ties the two steps.
        """
        steps = torch.cat([self._steps, self._steps.new_tensor([1.6 * self._offset_step])])
        steps = steps[(self._aliasing > max(accuracy, self.rounding)).sum(1)]
        longest = min(float(steps[0]), 2.5 * self.space._horosphere_spacing * height_step)
        return torch.minimum(steps, longest * (1 + torch.arange(DECADES, device=self.device) / 2))

    def _grid(self, accuracy: float) -> HorosphereGrid:
        """The coarsest grid that the survey vouches for."""
        accuracy = max(accuracy, self._surveyed)
        step = max(self._height_step, min(math.pi / self.bandwidth(accuracy), self.extent(accuracy) / 4))
        if (accuracy, step) not in self._grids:
            steps = self._offset_steps(_AVERAGING * accuracy, step)
            self._grids[accuracy, step] = HorosphereGrid(self.support, accuracy, step, steps)
        return self._grids[accuracy, step]

    def facing(self, u: Tensor, accuracy: float) -> Table:
        return self._grid(accuracy).integrate(self.f, u)

    def calls(self, accuracy: float) -> int:
        return self._grid(accuracy).size

    def memory(self, accuracy: float) -> int:
        return math.prod(self._grid(accuracy).shape) // 4


def _refinement(halfway: float, error: float, accuracy: float) -> float:
    """By what factor to shrink a step, if the error keeps falling as it did from twice that step."""
    rate = 2 * math.log(max(halfway / error, 1.001))
    return min(max(1.08 + math.log(error / accuracy) / rate, 1.15), 2.0)
