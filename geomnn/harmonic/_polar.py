"""The spectrum of a black box from one polar grid, on a space that supplies its ``harmonics``.

A horospherical grid samples ``f`` anew for each boundary point, and in four dimensions there are thousands. Here:

1. Sample ``f`` on equally spaced spheres about its centre, and expand each sphere in harmonics.
2. Each coefficient, times ``cosh(varrho r)``, is a smooth even or odd function of the radius that dies out. Its sinc
   series is the interpolant between the spheres.
3. The harmonics' ``kernel`` turns the coefficients into integrals over horospheres, by one matrix for each kind.
4. ``fhat(., u)`` is the Fourier transform of the sum of those integrals times the harmonics at ``u``.

The grid is refined until the highest degrees, the highest radial frequencies and the last sphere are negligible, and
the interpolant meets ``f`` at other points.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from .._numerics.ascent import uniform
from .._numerics.blocks import blocks
from .._numerics.elementary import join_parts
from .._numerics.quadrature import radial_rule
from ..manifolds import Harmonics
from ._ball import GeodesicBall
from ._horospheres import HorosphereIntegrals
from ._spectrum import Spectrum, Table
from ._support import Support, scatter
from ._target import CheckedTarget

# All these are empirical.
_FIRST_DEGREE, _MOST_DEGREE = 8, 72
_FIRST_SPHERES, _MOST_SPHERES = 6, 320
_MOST_CALLS, _MOST_TRIALS = 30_000_000, 30
# An axis of the grid that falls short grows by this factor.
_GROWTH = 1.4
# The Plancherel density amplifies the step at the last sphere, so f is followed this much farther down.
_DEEPER = 30
# The radial frequencies above this share of Nyquist's measure the error of the step.
_HIGH = 0.8
# Up to this multiple of the noise floor, an error that no longer halves is put down to the noise.
_NEAR_NOISE = 300
_TEST_POINTS, _PROBES = 256, 16
# The rule along a horosphere has a step of at most this many length scales over the degree.
_KERNEL_STEP = 4.0


class _Grid(NamedTuple):
    """Spheres ``step`` apart out to ``radius``, with harmonics up to ``degree``."""

    step: float
    radius: float
    degree: int

    @property
    def spheres(self) -> int:
        return int(self.radius / self.step + 0.5)


class _Expansion:
    """Steps 1 and 2. The ``coefficients`` have shape ``(parts, spheres, harmonics)``."""

    def __init__(self, f: CheckedTarget, support: Support, make: Callable[[int], Harmonics], grid: _Grid) -> None:
        self.space = space = f.space
        self.center, self.grid = support.center, grid
        self._make, self.harmonics = make, make(grid.degree)
        device = self.center.device
        self._radii = grid.step * (torch.arange(grid.spheres, dtype=torch.float64, device=device) + 0.5)
        u = space.translate_boundary(self.center, self.harmonics.nodes.to(device))
        heights, offsets = space.largest_height(1.0) * self._radii[:, None], u.new_zeros(grid.spheres, space.dim - 1)
        columns = [
            f(space.centered_chart(self.center, heights, offsets, u[block]).flatten(0, 1)).view(grid.spheres, -1)
            for block in blocks(len(u), 4 * grid.spheres * self.center.numel(), device)
        ]
        values = torch.cat(columns, 1)
        support.outline.add(heights, values.abs().amax(1))
        rows = torch.cat([values.real, values.imag]) if values.is_complex() else values
        expanded = torch.cat([self.harmonics.expand(rows[block]) for block in blocks(len(rows), len(u) // 4, device)])
        self.coefficients = expanded.unflatten(0, (-1, grid.spheres)) * self._weight(self._radii)[:, None]

    def _weight(self, distance: Tensor) -> Tensor:
        return torch.cosh(float(self.space.roots.varrho) * distance)

    def _cardinal(self, distance: Tensor) -> Tensor:
        """What each sphere adds to the even and to the odd coefficients of ``f`` here, as ``(2, ..., spheres)``."""
        near, mirrored = (torch.sinc((distance[..., None] - sign * self._radii) / self.grid.step) for sign in (1, -1))
        return torch.stack([near + mirrored, near - mirrored]) / self._weight(distance)[..., None]

    def _bounds(self, coefficients: Tensor) -> Tensor:
        """For each sphere and degree, a bound on the sum of its terms, by the addition theorem."""
        degrees = self.harmonics.degrees
        members = torch.nn.functional.one_hot(degrees).to(coefficients)
        return (coefficients.square().sum(0) @ members * members.sum(0)).sqrt()

    def errors(self) -> tuple[float, float, float]:
        """Those of the grid's step, radius and degree."""
        signs = 1 - 2 * (self.harmonics.degrees % 2).to(self.coefficients)
        near, mirrored = ((self._radii[:, None] - sign * self._radii) / self.grid.step for sign in (1, -1))
        near, mirrored = (torch.sinc(gap) - _HIGH * torch.sinc(_HIGH * gap) for gap in (near, mirrored))
        high = self._bounds(near @ self.coefficients + mirrored @ self.coefficients * signs)
        bounds = self._bounds(self.coefficients)
        return float(high.sum(1).max()), _DEEPER * float(bounds[-1].sum()), float(bounds[:, -2:].sum(1).max())

    def chop(self, allowed: float) -> None:
        """Drop the highest degrees, as far as they add up to less than is ``allowed``."""
        tails = self._bounds(self.coefficients).flip(1).cumsum(1).amax(0)
        degree = max(int((tails > allowed).sum()) - 1, 0)
        self.coefficients = self.coefficients[..., (self.harmonics.degrees <= degree).to(tails.device)]
        self.harmonics = self._make(degree)

    def __call__(self, x: Tensor) -> Tensor:
        """The interpolant, which is zero past the last sphere."""
        space, origin = self.space, self.space.origin(device=x.device)
        x = space.translate(self.center, x, inverse=True)
        distance = space.dist(origin, x)
        # At the centre every direction serves.
        sites = GeodesicBall(space, origin, self.grid.radius).sites(x)
        u = space.boundary.project(torch.where(sites.any(1, keepdim=True), sites, 1.0).view(-1, *space.boundary_shape))
        is_odd = (self.harmonics.degrees % 2).bool().to(x.device)
        values = []
        for block in blocks(len(x), len(is_odd) // 8, x.device):
            even, odd = self._cardinal(distance[block])[:, None] @ self.coefficients
            values.append((torch.where(is_odd, odd, even) * self.harmonics(u[block])).sum(-1))
        return join_parts(torch.cat(values, 1)) * (distance <= self.grid.radius)

    def integrals(self) -> Tensor:
        """Step 3, as ``(parts, heights, harmonics)``, for the heights from ``-spheres`` to ``spheres`` steps.

        With ``r^2 = t^2 + v^2`` at the height ``t``, the integrand is ``v^(dim - 2)`` times a smooth even function.
        """
        space, grid, harmonics, device = self.space, self.grid, self.harmonics, self.center.device
        step = min(grid.step, _KERNEL_STEP * space.length_scale / max(int(harmonics.degrees.max()), 1))
        # The base is so large that the nodes are about evenly spaced.
        v, weights = radial_rule(space.dim - 1, 2 * grid.radius, step / (2 * grid.radius), grid.radius).to(device)
        heights = grid.step * torch.arange(-grid.spheres, grid.spheres + 1).to(v)
        kinds = harmonics.kinds.to(device)
        is_odd = torch.zeros(int(kinds.max()) + 1, dtype=torch.bool, device=device)
        is_odd[kinds] = (harmonics.degrees % 2).bool().to(device)
        matrices = v.new_zeros(len(is_odd), len(heights), grid.spheres)
        for row, height in enumerate(heights):
            r = torch.hypot(height, v)
            if count := int((r <= grid.radius).sum()):
                kernel = harmonics.kernel(space.largest_height(1.0) * height.expand(count), r[:count])
                measure = (weights * v ** (3 - space.dim) / r)[:count, None]
                even, odd = (kernel * measure).T @ self._cardinal(r[:count])
                matrices[:, row] = torch.where(is_odd[:, None], odd, even)
        integrals = v.new_empty(len(self.coefficients), len(heights), len(kinds))
        for matrix, members in zip(matrices, kinds.argsort().split(kinds.bincount().tolist()), strict=True):
            integrals[..., members] = matrix @ self.coefficients[..., members]
        return integrals


class PolarSpectrum(Spectrum):
    """``make`` gives the space's harmonics up to a degree."""

    def __init__(self, f: CheckedTarget, support: Support, make: Callable[[int], Harmonics]) -> None:
        super().__init__(f, support)
        self._make = make
        self.tail_floor = support.tail_floor
        self.floor = max(self.noise_floor, self.tail_floor)
        self._estimated_for = math.inf
        self._reach = self.space.resolvable_radius(support.center)
        self._grid = _Grid(min(support.core, 2 * self.space.length_scale) / _FIRST_SPHERES, 0.0, _FIRST_DEGREE)
        generator = torch.Generator().manual_seed(0)
        distances = min(2 * support.core, self._reach) * uniform(_TEST_POINTS, generator)
        self._tests = torch.cat([support.landmarks, scatter(self.space, support.center, distances, generator)])
        self._probe_directions = torch.cat(
            [self._probe_directions, self.space.boundary.sample(_PROBES, generator=generator).to(self.device)]
        )

    def estimate_bandwidth(self, accuracy: float) -> None:
        accuracy = max(accuracy, self.floor)
        if accuracy >= self._estimated_for:
            return
        self._estimated_for = accuracy
        radius = min(self.space.largest_distance(self.extent(accuracy / _DEEPER)), self._reach)
        grid = self._grid._replace(radius=radius, step=max(self._grid.step, radius / _MOST_SPHERES))
        before = math.inf
        for _ in range(_MOST_TRIALS):
            self._grid, self._expansion = grid, _Expansion(self.f, self.support, self._make, grid)
            step, end, degree = self._expansion.errors()
            # What lies past the range of float64 is in the tail floor.
            errors = [step, end if grid.radius < self._reach else 0.0, degree]
            if is_resolved := max(errors) <= accuracy:
                # A feature between the nodes could lie on either axis.
                errors[0] = errors[2] = float(self.missed(self._tests).max())
            if is_built := max(errors) <= accuracy:
                errors[0] = self._build(accuracy)
            error = max(errors)
            is_noise = not is_resolved and before / 2 < error <= _NEAR_NOISE * self.noise_floor
            if error <= accuracy or is_noise or (finer := self._finer(grid, errors, accuracy)) == grid:
                break
            grid, before = finer, error
        if not is_built:
            error = max(error, float(self.missed(self._tests).max()))
            self._build(error)
        if error > accuracy:
            self.floor = max(self.floor, error)
            if error <= _NEAR_NOISE * self.noise_floor:
                self.noise_floor = self.floor

    def _finer(self, grid: _Grid, errors: list[float], accuracy: float) -> _Grid:
        """Grow each axis that falls short, unless that passes the limits. A far smaller error waits its turn."""
        step, end, degree = (error > max(accuracy, max(errors) / 100) for error in errors)
        finer = _Grid(
            grid.step / _GROWTH if step and not end else grid.step,
            min(math.sqrt(_GROWTH) * grid.radius, self._reach) if end else grid.radius,
            min(math.ceil(_GROWTH * grid.degree), _MOST_DEGREE) if degree else grid.degree,
        )
        calls = finer.spheres * self.space.boundary.rule_size(2 * finer.degree + 1)
        return finer if finer.spheres <= _MOST_SPHERES and calls <= _MOST_CALLS else grid

    def _build(self, accuracy: float) -> float:
        """Steps 3 and 4. Returns what the probes' highest frequencies add to the inversion formula."""
        self._expansion.chop(accuracy / 2)
        self._integrals = self._expansion.integrals()
        self.probes = probes = self._at_boundary(self._probe_directions)
        lam, values, cell = probes.on_lattice()
        self._record(lam, values, cell)
        return self._tail_beyond(0.9 * float(lam.max()))

    def _at_boundary(self, u: Tensor) -> HorosphereIntegrals:
        space, harmonics = self.space, self._expansion.harmonics
        u = space.translate_boundary(self.support.center, u, inverse=True)
        parts = blocks(len(u), len(harmonics.kinds) // 8, self.device)
        box = join_parts(torch.cat([self._integrals @ harmonics(u[block]).T for block in parts], -1))
        return HorosphereIntegrals(box, space.largest_height(self._grid.step), [-self._grid.spheres])

    def at_boundary(self, u: Tensor, accuracy: float) -> Table:
        return self._at_boundary(u)

    def memory(self, accuracy: float) -> int:
        return self._integrals.shape[1]

    def missed(self, x: Tensor) -> Tensor:
        return (self._expansion(x) - self.f(x)).abs()
