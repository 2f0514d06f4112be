"""The spectrum of a black box from one polar grid, on a space that supplies its ``harmonics``.

A horospherical grid samples ``f`` anew for each boundary point, and past two dimensions there are thousands. A polar
grid (``_polar_grid``) serves them all: ``fhat(., u)`` is the Fourier transform of its integrals over horospheres times
the harmonics at ``u``. That is the transform of the interpolant, so its error is how far the interpolant is from ``f``.
A grid is accepted when it passes three tests:

1. The highest frequencies on each axis, and the values at the edge, are negligible.
2. The interpolant meets ``f`` at random points all over the grid, and at the points that other searches have marked.
   Aliasing can pass the first test, but not this one.
3. The integrals agree with those from other heights and other nodes. Their rules are refined without calling ``f``.

A kink, or a narrow bump far from the centre, may need a finer grid than is affordable. Horospherical grids then take
over, unless the boundary has so many dimensions that they would cost still more.
"""

import copy
import math
from collections.abc import Callable

import torch
from torch import Tensor

from .._numerics.elementary import join_parts
from ..manifolds import Harmonics
from ._black_box import SampledSpectrum
from ._horospheres import HorosphereIntegrals
from ._polar_grid import DEEPER, Errors, Expansion, PolarGrid, Resolution
from ._spectrum import Table
from ._support import EPSILON, Support
from ._target import CheckedTarget

# All these are empirical.
_FIRST_DEGREE, _FIRST_SPHERES = 10, 6
# The limits on a grid, for a boundary of one dimension, of two, and of more. Horospherical grids can replace the first
# two kinds. The calls are estimated by the boundary's own rule, and a grid may take about twice as many.
_MOST_DEGREE, _MOST_CALLS = (256, 128, 72), (4_000_000, 20_000_000, 30_000_000)
_MOST_ON_AN_AXIS, _MOST_TRIALS = 400, 30
# The digits grow with the nodes on an axis, for an analytic function in proportion and for a Gaussian as their square.
# An axis that falls short grows by this power of the ratio of the digits wanted to those reached, within these limits.
_GROWTH_POWER, _LEAST_GROWTH, _MOST_GROWTH = 0.85, 1.2, 2.5
# A feature between the nodes could lie on any axis. All of them grow by this factor, at most so many times.
_BLIND_GROWTH, _MOST_BLIND = 1.5, 3
# The misfit holds the errors of all axes and the noise of f itself, and may be this multiple of the accuracy.
_MISFIT = 2
# Up to this multiple of the noise floor, an error that no longer halves is put down to the noise.
_NEAR_NOISE = 300
# The spheres and directions of the second test. If nothing will check the result, it has far more of each.
_TESTS, _CAUTIOUS_SPHERES, _CAUTIOUS_DIRECTIONS = (24, 12), 128, (512, 2048, 2048)
_PROBES = 16
# The highest degrees are dropped as far as they add up to this fraction of the accuracy.
_CHOP = 16
# The integrals are checked at heights that are this much farther apart, with this share of the step along horospheres.
_SPARSE, _CHECK_STEP = 1 + math.sqrt(2), 0.83
# The relative difference between the two that rounding causes.
_ROUNDING = 10 * EPSILON
_HEIGHT_GROWTH, _MOST_HEIGHT_TRIALS = 1.3, 6
# The frequencies above this share of Nyquist's measure the error of the step between horospheres.
_HIGH = 0.9


class PolarSpectrum(SampledSpectrum):
    """``make`` gives the space's harmonics up to a degree.

    Attributes:
        is_polar: False once horospherical grids have taken over.
        fell_short: Whether the polar grid is in use although it missed the accuracy asked.
    """

    def __init__(self, f: CheckedTarget, support: Support, make: Callable[[int], Harmonics]) -> None:
        super().__init__(f, support)
        self._make = make
        self.is_polar = True
        self.fell_short = False
        self._size_class = min(self.space.boundary.dim, 3) - 1
        self._tests = _TESTS
        self._marked = [(support.landmarks, f(support.landmarks))]
        self._resolved_for = math.inf
        self._sampled: Expansion | None = None

    def mark(self, x: Tensor, values: Tensor) -> None:
        self._marked.append((x, values))

    def estimate_cautiously(self, accuracy: float) -> None:
        self._tests = _CAUTIOUS_SPHERES * self.space.rank**2, _CAUTIOUS_DIRECTIONS[self._size_class]
        super().estimate_cautiously(accuracy)

    def estimate_bandwidth(self, accuracy: float) -> None:
        accuracy = max(accuracy, self.floor)
        if self.is_polar and accuracy < self._resolved_for:
            self._resolved_for = accuracy
            self.is_polar = self._resolve(accuracy)
        if not self.is_polar:
            self._sampled = None
            super().estimate_bandwidth(accuracy)

    def _resolve(self, accuracy: float) -> bool:
        """Refine the grid until it passes the tests. Returns False if horospherical grids are to take over."""
        has_rival = self.space.boundary.dim <= 2
        step = min(self.support.core, 2 * self.space.length_scale) / _FIRST_SPHERES
        step = max(step, 4 * self.space.largest_distance(self.extent(accuracy)) / _MOST_ON_AN_AXIS)
        resolution = Resolution(step, step, _FIRST_DEGREE, 0.0)
        if self._sampled is not None:
            resolution = self._sampled.grid.resolution
        grid = PolarGrid(self.support, accuracy / DEEPER, resolution)
        before, blind = math.inf, 0
        for _ in range(_MOST_TRIALS):
            self._sampled = expansion = Expansion(self.f, grid, self._make)
            errors = expansion.errors()
            error = max(errors)
            if is_blind := error <= accuracy:
                allowed = _MISFIT * max(accuracy, expansion.gain * self.noise_floor)
                error = expansion.misfit(self.f, *self._tests)
                if error <= allowed and self._misfit_at_marks() <= allowed:
                    error = self._build(accuracy)
                    if error <= accuracy:
                        return True
                    break
            blind += is_blind
            is_noise = not is_blind and before / 2 < error <= _NEAR_NOISE * self.noise_floor
            if is_noise or blind > _MOST_BLIND:
                break
            if has_rival and before < math.inf and not is_blind and self._is_hopeless(grid, errors, accuracy):
                break
            if (finer := self._finer(grid, errors, accuracy)) is None:
                break
            grid, before = finer, error
        # On a sphere of boundary points, horospherical grids are too expensive to try for the sake of the last digit.
        is_noise = error <= _NEAR_NOISE * self.noise_floor and self._misfit_at_marks() <= _NEAR_NOISE * self.noise_floor
        if has_rival and not (is_noise and self.space.boundary.dim > 1):
            return False
        error = max(*errors, expansion.misfit(self.f, *self._tests) / _MISFIT)
        error = max(error, self._build(max(error, accuracy)))
        self.fell_short = True
        if error > accuracy:
            self.floor = max(self.floor, error)
            if is_noise:
                self.noise_floor = self.floor
        return True

    def _misfit_at_marks(self) -> float:
        assert self._sampled is not None
        x, values = (torch.cat(parts) for parts in zip(*self._marked, strict=True))
        return float((self._sampled(x) - values).abs().max())

    def _digit_ratios(self, errors: Errors, accuracy: float) -> list[float]:
        """For the two steps and the degree, the digits wanted over those reached. One if there is nothing to gain."""
        size = max(self.support.size, 10 * accuracy)
        # Each error pollutes the measure of the others, so a far smaller one waits its turn.
        least = max(accuracy, max(errors) * 1e-4)
        return [
            math.log(size / accuracy) / max(math.log(size / error), 1.0) if error > least else 1.0
            for error in errors[:3]
        ]

    def _grown(self, grid: PolarGrid, factors: list[float], margin: float, accuracy: float) -> PolarGrid | None:
        """The grid with so many times the nodes on each axis, or None if that passes the limits."""
        line_step, step, degree, _ = grid.resolution
        resolution = Resolution(line_step / factors[0], step / factors[1], math.ceil(factors[2] * degree), margin)
        if resolution.degree > _MOST_DEGREE[self._size_class]:
            return None
        grown = PolarGrid(self.support, accuracy / DEEPER, resolution)
        calls = int(grown.inside.sum()) * self.space.boundary.rule_size(2 * resolution.degree + 2)
        fits = max(grown.inside.shape) <= _MOST_ON_AN_AXIS and calls <= _MOST_CALLS[self._size_class]
        return grown if fits else None

    def _is_hopeless(self, grid: PolarGrid, errors: Errors, accuracy: float) -> bool:
        """Whether the limits would be passed even if the errors went on to fall like a Gaussian's."""
        factors = [math.sqrt(ratio) for ratio in self._digit_ratios(errors, accuracy)]
        return self._grown(grid, factors, grid.resolution.margin, accuracy) is None

    def _finer(self, grid: PolarGrid, errors: Errors, accuracy: float) -> PolarGrid | None:
        """The next grid to try: the one that the errors call for, or else a smaller step towards it."""
        margin = grid.resolution.margin
        if max(errors) <= accuracy:
            factors = [_BLIND_GROWTH] * 3
        else:
            ratios = self._digit_ratios(errors, accuracy)
            factors = [
                min(max(ratio**_GROWTH_POWER, _LEAST_GROWTH), _MOST_GROWTH) if ratio != 1 else 1.0 for ratio in ratios
            ]
            if errors.margin > accuracy:
                margin += 0.1 * grid.radius
        for power in (1, 0.5):
            if (finer := self._grown(grid, [factor**power for factor in factors], margin, accuracy)) is not None:
                return finer
        return None

    def _build(self, accuracy: float) -> float:
        """Integrate over horospheres, and study the result. Returns the error of the third test."""
        assert self._sampled is not None
        space, size = self.space, self.support.size
        self._expansion = expansion = copy.copy(self._sampled)
        expansion.chop(accuracy / _CHOP)
        # Where circles are stretched, a horosphere sweeps over a radian or so for each radius of curvature.
        turning = int(expansion.harmonics.degrees.max()) / space.length_scale if space.roots.varrho.any() else 0.0
        step, before = expansion.grid.resolution.step, math.inf
        for _ in range(_MOST_HEIGHT_TRIALS):
            along = 4 / (math.pi / step + turning)
            self._terms = self._integrate(step, along)
            # The root mean square over all boundary points shows what lies in a beam that no probe direction meets.
            lam, values, cell = self._terms.on_lattice()
            mean = size * (values.abs() / size).norm(dim=0, keepdim=True)
            self.probes = probes = self._at_boundary(self._directions())
            self._record(lam.flatten(0, -2), torch.cat([probes.on_lattice()[1], mean]).flatten(1), cell)
            is_high = (lam @ expansion.grid.frame[1]).abs() > _HIGH * math.pi / space.largest_height(step)
            high = float((self._significant(mean) * space.plancherel(lam) * is_high).sum()) * cell
            mismatch = self._terms.mismatch(self._integrate(_SPARSE * step, _CHECK_STEP * along), order=2)
            error = max(high, size * (mismatch - _ROUNDING))
            if error <= accuracy:
                break
            if before / 2 < error <= _NEAR_NOISE * self.noise_floor:
                return 0.0
            step, before = step / _HEIGHT_GROWTH, error
        return error

    def _directions(self) -> Tensor:
        """The probe directions. They call for no values of ``f``, so in rank one there are more than usual."""
        count = _PROBES if self.space.rank == 1 else 0
        more = self.space.boundary.sample(count, generator=torch.Generator().manual_seed(0)).to(self.device)
        return torch.cat([self._probe_directions, self.space.translate_boundary(self.support.center, more)])

    def _integrate(self, step: float, along: float) -> HorosphereIntegrals:
        """Each harmonic's integrals over horospheres ``step`` apart, from nodes that are ``along`` apart on them."""
        grid = self._expansion.grid
        count = int(grid.radius / step) + 1
        both = self._expansion.integrals(step * torch.arange(count).to(grid.radii), along)
        box = join_parts(torch.cat([both[:, :, 1, 1:].flip(2), both[:, :, 0]], 2))
        steps = [self.space.largest_height(length) for length in (grid.resolution.line_step, step)]
        axes = slice(2 - self.space.rank, 2)
        corner = [grid.first_position, 1 - count][axes]
        return HorosphereIntegrals(box.flatten(0, axes.start), steps[axes], corner, grid.frame[axes])

    def _at_boundary(self, u: Tensor) -> HorosphereIntegrals:
        u = self.space.translate_boundary(self.support.center, u, inverse=True)
        return self._terms.with_box(self._expansion.synthesize(self._terms.box, u))

    def at_boundary(self, u: Tensor, accuracy: float) -> Table:
        return self._at_boundary(u) if self.is_polar else super().at_boundary(u, accuracy)

    def calls(self, accuracy: float) -> int:
        return 0 if self.is_polar else super().calls(accuracy)

    def memory(self, accuracy: float) -> int:
        return math.prod(self._terms.box.shape[:-1]) // 4 if self.is_polar else super().memory(accuracy)

    def missed(self, x: Tensor) -> Tensor:
        return (self._expansion(x) - self.f(x)).abs() if self.is_polar else super().missed(x)
