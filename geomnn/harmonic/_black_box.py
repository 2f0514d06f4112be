"""The spectrum of a function that can only be called, with the steps of its quadrature found by trial."""

import math

import numpy as np
import torch
from torch import Tensor

from .._numerics.blocks import blocks
from ._horospheres import HorosphereGrid, HorosphereIntegrals
from ._spectrum import Spectrum, Table
from ._support import DECADES, Support
from ._target import CheckedTarget

# All these are empirical.
_MOST_NODES = 4_000_000
_MOST_PER_AXIS = 8000
_MOST_TRIALS = 30
# The step along horospheres is tried on sheets this much farther apart than the bandwidth asks.
_SPARSE = 1 + math.sqrt(2)
# The probes follow the function this much farther down, so that the edge of the grid is not taken for part of it.
_DEEPER = 200
# Errors along horospheres differ between boundary points, so the sum over them is about this much smaller.
_AVERAGING = 4
# They also differ between horospheres, and so pose as high frequencies, this much more for each power in the density.
_POLLUTION = 10
# On a sphere of boundary points the probes miss the worst one, and the density amplifies its error.
_CAUTION = 300
# Rounding grows towards the boundary. A flat spectrum up to this multiple of the noise at the centre is put down to it.
_NOISE_GROWTH = 1e4
# The first steps put so many nodes across the core of f: between horospheres, and along them.
_FIRST_HEIGHTS, _FIRST_OFFSETS = 9, 14
# A function that has given seven digits is smooth. It gets a larger grid, as does a horosphere with several axes.
_SMOOTH, _LARGER_GRID = 1e-7, 5
# The spectrum is cut at so many frequencies, up to this share of Nyquist's. Noise shows as a loss that stays level
# from the cut with this index on.
_CUTS, _LAST_CUT, _LEVEL_FROM = 19, 0.9, 14


class SampledSpectrum(Spectrum):
    """Two steps need choosing: between horospheres, and along them.

    The first limits the bandwidth, so it is right when the spectrum has died out before the Nyquist frequency. For the
    second, Poisson's formula says that the error at step ``h`` is the integrand's Fourier transform at ``2 pi / h``.
    So one fine sample at the probe directions gives the error of every step that is at least twice as coarse.
    """

    probes: HorosphereIntegrals

    def __init__(self, f: CheckedTarget, support: Support) -> None:
        super().__init__(f, support)
        self.tail_floor = support.tail_floor
        self.floor = max(self.noise_floor, self.tail_floor)
        self._estimated_for, self._caution = math.inf, 1.0
        self._grids: dict[tuple[float, float], HorosphereGrid] = {}
        width = min(support.core, 1.5 * self.space.length_scale)
        self._height_step = self.space.largest_height(width / _FIRST_HEIGHTS)
        self._offset_step = width / _FIRST_OFFSETS
        # The density amplifies noise by one more power of the frequency for each dimension of a horosphere past one.
        self._powers = max(self.space.dim - self.space.rank - 1, 0)

    def estimate_bandwidth(self, accuracy: float) -> None:
        accuracy = max(accuracy, self.floor)
        if accuracy >= self._estimated_for:
            return
        # If this is a second estimate, the first fell short: something may lie between its nodes.
        shrink = 1.0 if self._estimated_for == math.inf else 0.7
        reached = self._refine(accuracy, shrink * self._height_step, shrink * self._offset_step)
        if reached > accuracy:
            self.floor = max(self.floor, reached)

    def estimate_cautiously(self, accuracy: float) -> None:
        if self.space.dim - self.space.rank > 1:
            self._caution = _CAUTION
        self.estimate_bandwidth(accuracy)

    def _cautious(self, accuracy: float) -> float:
        """The accuracy to ask along horospheres and at their edges."""
        return max(accuracy / self._caution, min(accuracy, self.noise_floor))

    def _refine(self, accuracy: float, height_step: float, offset_step: float) -> float:
        """Shrink the steps until both errors are within ``accuracy`` or the grid is too large. Returns the worse."""
        self._estimated_for, outline, deep = accuracy, self.support.outline, self._cautious(accuracy) / _DEEPER
        least = self.extent(deep) / min(_MOST_NODES ** (1 / self.space.dim), _MOST_PER_AXIS / 2)
        height_step, offset_step = max(height_step, 2 * least), max(offset_step, least)
        along = between = math.inf
        for trial in range(_MOST_TRIALS):
            is_smooth = max(along, between) < _SMOOTH * self.support.size
            budget = _MOST_NODES * (_LARGER_GRID if is_smooth or self.space.dim - self.space.rank > 1 else 1)
            budget = min(budget, _MOST_PER_AXIS**self.space.dim)
            limits = outline.limits(deep)
            steps = limits.new_full((DECADES,), offset_step)
            sparse = HorosphereGrid(
                self.support, deep, _SPARSE * height_step, steps, margin=1.5 * _SPARSE * height_step
            )
            if trial and sparse.size > budget // 2:
                break
            along, witness = self._try_offsets(sparse)
            dense = self._lay_out(deep, height_step, self._cautious(accuracy) / _AVERAGING / _POLLUTION**self._powers)
            if trial and dense.size > budget:
                break
            between = self._try_heights(dense)
            # Detail past the Nyquist frequency can pose as a low one. Sheets that lie between the nodes expose it.
            between = max(between, self.probes.mismatch(witness) * self.support.size / 100)
            bracketed = bool((outline.limits(deep) <= limits + sparse.height_step + 0.03 * limits.max()).all())
            if along <= self._cautious(accuracy) and between <= accuracy and bracketed:
                break
            # Each error pollutes the measure of the other, so a far smaller one waits its turn.
            if along > max(self._cautious(accuracy), between * 1e-6):
                halfway = float(self._aliasing[0, len(self._steps) // 2]) / _AVERAGING
                offset_step /= _refinement(halfway, along, self._cautious(accuracy))
            if between > max(accuracy, along):
                height_step /= _refinement(self._tail_beyond(0.45 * math.pi / height_step), between, accuracy)
        return max(along, between)

    def _try_offsets(self, grid: HorosphereGrid) -> tuple[float, HorosphereIntegrals]:
        """Learn the outline and the aliasing. Returns the error at twice the grid's offset step, and the integrals."""
        # For each axis of the offset, the integrand summed over the other axes.
        half, flat = grid.farthest_offset, self.space.dim - self.space.rank
        offsets = grid.offsets.T if flat else grid.offsets.new_zeros(1, 1)
        lines = grid.nearest.new_zeros(len(offsets), len(grid.heights), 2 * half + 2, len(self._probe_directions))
        for sheet, place, values in grid.samples(self.f, self._probe_directions):
            radial = self.space.chart_radial_coordinates(*grid.coordinates(sheet, place))
            self.support.outline.add(radial, values.abs().amax(-1))
            lines, terms = lines.to(values.dtype), grid.weigh(sheet, place, values)
            for line, offset in zip(lines, offsets, strict=True):
                line.index_put_((sheet, offset[place] + half), terms, accumulate=True)
        self._offset_step, self._margin = float(grid.offset_steps[0]), grid.height_step * (self.space.rank - 1) / 2
        self._steps = self._offset_step * (2 * half + 2) / torch.arange(1, half + 2, device=self.device).double()
        # Each sheet stands for its neighbours, so it counts at the greatest depth among them and at all lesser ones.
        depth = self.support.outline.depth(grid.nearest, grid.height_step * math.sqrt(self.space.rank))
        aliasing, largest = self._steps.new_zeros(DECADES, half + 1), 1e-300
        for block in blocks(len(depth), lines[:, 0].numel(), self.device):
            modes = torch.fft.fft(lines[:, block], dim=2).abs()
            modes = (modes[:, :, 1 : half + 2] + modes[:, :, half + 1 :].flip(2)).amax((0, 3))
            aliasing.scatter_reduce_(0, depth[block, None].expand_as(modes), modes, "amax")
            largest = max(largest, float(lines[:, block].abs().sum(2).max()))
        # On a line a horosphere is one point, whose integral is exact.
        aliasing = aliasing.flip(0).cummax(0).values.flip(0) * (2 * self.support.size / largest if flat else 0)
        # The last mode alone could vanish by accident.
        aliasing[:, -1] = aliasing[:, -1 - half // 16 :].amax(1)
        aliasing = aliasing.flip(1).cummax(1).values.flip(1)
        noise = self._noise(float(aliasing[0, int(0.8 * half)]), float(aliasing[0, -1]))
        self._aliasing = torch.where(aliasing > noise, aliasing, 0)
        return float(self._aliasing[0, -1]) / _AVERAGING, grid.on_box(lines[0].sum(1))

    def _try_heights(self, grid: HorosphereGrid) -> float:
        """Learn the spectrum. Returns what a cut just below the Nyquist frequency would lose."""
        self.probes = grid.integrate(self.f, self._probe_directions)
        self._height_step = grid.height_step
        self._grids.clear()
        lam, values, cell = self.probes.on_lattice()
        self._record(lam.flatten(0, -2), values.flatten(1), cell)
        # The moduli add up to far more than a cut loses, above all where they are noise. So make the cuts.
        cuts = np.linspace(0, _LAST_CUT * math.pi / grid.height_step, _CUTS)
        terms, axes = values * (cell * self.space.plancherel(lam)), list(range(-self.space.rank, 0))
        radii, limits = lam.norm(dim=-1), torch.from_numpy(cuts).to(self.device).view(-1, *[1] * values.ndim)
        worst = [
            torch.fft.fftn(terms * (radii >= limits[block]), dim=axes).abs().flatten(1).amax(1)
            for block in blocks(len(cuts), 2 * terms.numel(), self.device)
        ]
        lost = torch.cat(worst).flip(0).cummax(0).values.flip(0).cpu().numpy() + 1e-300
        noise, logs = self._noise(lost[_LEVEL_FROM], lost[-1]), np.log(lost)
        if 2 <= (first := int((lost > 2 * noise).sum())) < len(cuts):
            # The noise averages out over the boundary, so follow the spectrum down under it.
            fall = max(logs[first - 2] - logs[first - 1], 0.5)
            logs[first:] = np.minimum(logs[first:], logs[first - 1] - fall * np.arange(1, len(cuts) - first + 1))
        frequencies = self._frequencies.cpu().numpy()
        self._tail = torch.from_numpy(
            np.exp(np.interp(frequencies, cuts, logs)) * (frequencies <= cuts[-1] / _LAST_CUT)
        )
        self._tail = self._tail.to(self.device)
        return 0.0 if noise else float(lost[-1])

    def _noise(self, earlier: float, last: float) -> float:
        """The level at which rounding or the grid's edge flattens an error curve, from two of its last values."""
        amplification = max(self.space.length_scale / (3 * self._height_step), 1.0) ** self._powers
        plausible = max(_NOISE_GROWTH * amplification * self.support.noise, 3 * self._estimated_for)
        if earlier <= 2.5 * last and last <= plausible:
            return 1.5 * earlier
        return 1.5 * last if last <= 4 * self.noise_floor else 0.0

    def _lay_out(self, level: float, height_step: float, aliasing: float) -> HorosphereGrid:
        """A grid that follows the function down to ``level``, with the longest offset steps that ``aliasing`` allows.

        Detail that lies across one boundary point's horospheres lies along another's, which ties the two steps.
        """
        steps = torch.cat([self._steps, self._steps.new_tensor([1.6 * self._offset_step])])
        steps = steps[(self._aliasing > max(aliasing, self.noise_floor)).sum(1)]
        longest = min(float(steps[0]), 2.5 * self.space.largest_distance(height_step))
        steps = torch.minimum(steps, longest * (1 + torch.arange(DECADES, device=self.device) / 2))
        return HorosphereGrid(self.support, level, height_step, steps, margin=self._margin)

    def _grid(self, accuracy: float) -> HorosphereGrid:
        """The coarsest grid whose estimated error is within the accuracy."""
        accuracy = max(accuracy, self._estimated_for)
        step = max(self._height_step, min(math.pi / self.bandwidth(accuracy), self.extent(accuracy) / 4))
        if (accuracy, step) not in self._grids:
            level = self._cautious(accuracy)
            self._grids[accuracy, step] = self._lay_out(level, step, _AVERAGING * level)
        return self._grids[accuracy, step]

    def at_boundary(self, u: Tensor, accuracy: float) -> Table:
        return self._grid(accuracy).integrate(self.f, u)

    def calls(self, accuracy: float) -> int:
        return self._grid(accuracy).size

    def memory(self, accuracy: float) -> int:
        return math.prod(self._grid(accuracy).shape) // 4


def _refinement(halfway: float, error: float, accuracy: float) -> float:
    """By what factor to shrink a step, if the error keeps falling as it did from twice that step."""
    rate = 2 * math.log(max(halfway / error, 1.001))
    return min(max(1.08 + math.log(error / accuracy) / rate, 1.15), 2.0)
