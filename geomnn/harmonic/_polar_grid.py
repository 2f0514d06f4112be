"""A function sampled on a polar grid, its interpolant, and the integrals of that over horospheres.

The space has rank one, or is a line times a space of rank one. A point has a *position* on that line, which in rank
one is always zero, and a radius and a direction in the other factor.

1. Sample ``f`` on equally spaced spheres about its centre, and expand each sphere in the space's ``harmonics``.
2. Each coefficient, times ``cosh(varrho r)``, is a smooth function that dies out, and is even or odd in the radius.
   Its sinc series is the interpolant between the spheres.
3. The harmonics' ``kernel`` turns the coefficients into integrals over horospheres, by one matrix for each kind.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from .._numerics.ascent import uniform
from .._numerics.blocks import blocks
from .._numerics.elementary import join_parts
from .._numerics.quadrature import Rule, radial_rule
from ..manifolds import Harmonics, SymmetricSpace
from ._ball import GeodesicBall
from ._support import Support
from ._target import CheckedTarget

# All these are empirical.
DEEPER = 30
"""The Plancherel density amplifies the jump at the edge of the grid, so ``f`` is followed this much farther down."""
# The frequencies above this share of Nyquist's measure the error of a step, and those above this share of the highest
# degree measure that of the degree.
_HIGH, _HIGH_DEGREES = 0.85, 0.92
# A coefficient's square is put down to noise up to this multiple of what ``Support.noise`` gives it on average.
_NOISE_ALLOWANCE = 2


class Resolution(NamedTuple):
    """The steps along the line and between spheres, the highest degree, and the margin past the function's outline."""

    line_step: float
    step: float
    degree: int
    margin: float


class Errors(NamedTuple):
    """The error in ``f`` that is due to each entry of a ``Resolution``."""

    line_step: float
    step: float
    degree: float
    margin: float


class PolarGrid:
    """The spheres on which the function exceeds ``level``, and one more on every side.

    Attributes:
        positions, radii: The two axes.
        inside: Which of their pairs are sampled.
        edge: The outermost of those, except where float64 ends.
        frame: Unit vectors of the flat along the line and along the root, as rows. In rank one the first is zero.
    """

    def __init__(self, support: Support, level: float, resolution: Resolution) -> None:
        self.space = space = support.space
        self.support = support
        self.resolution = resolution
        line_step, step, _, margin = resolution
        device, outline = support.center.device, support.outline
        self.frame = _frame(space).to(device)
        longest = max(step, line_step) if space.rank > 1 else step
        limits = outline.limits(level).clamp(min=space.largest_height(support.core / 2))
        limits = limits + space.largest_height(margin + longest)
        reach = space.resolvable_radius(support.center)
        extent = min(1.01 * space.largest_distance(float(limits.max())), reach)
        half = math.ceil(extent / line_step) + 1 if space.rank > 1 else 0
        index = torch.arange(-half, half + 1, device=device)
        positions = line_step * index.double()
        radii = step * (torch.arange(math.ceil(extent / step) + 1, dtype=torch.float64, device=device) + 0.5)

        is_resolvable = torch.hypot(positions[:, None], radii) <= reach
        matters = (self.heights(positions[:, None], radii) @ outline.normals.T <= limits).all(-1)
        inside, cut = matters & is_resolvable, ~matters & is_resolvable
        beside_cut = cut.roll(1, 0) | cut.roll(-1, 0) | torch.nn.functional.pad(cut[:, 1:], (0, 1))
        rows, columns = inside.any(1).nonzero()[:, 0], inside.any(0).nonzero()[:, 0]
        box = slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[-1]) + 1)
        self.first_position = int(index[rows[0]])
        self.positions, self.radii = positions[box[0]], radii[box[1]]
        self.inside, self.edge = inside[box], (inside & beside_cut)[box]
        self.radius = step * len(self.radii)

    def heights(self, position: Tensor, radius: Tensor) -> Tensor:
        """The radial coordinates ``(..., rank)``."""
        return self.space.largest_height(1.0) * (
            position[..., None] * self.frame[0] + radius[..., None] * self.frame[1]
        )

    def weight(self, radius: Tensor) -> Tensor:
        return torch.cosh(float(self.space.roots.varrho.norm()) * radius)

    def sample(self, f: CheckedTarget, position: Tensor, radius: Tensor, u: Tensor) -> Tensor:
        """The values ``(n, k)`` on ``n`` spheres, in ``k`` directions as seen from the centre."""
        space, center = self.space, self.support.center
        heights, offsets = self.heights(position, radius), u.new_zeros(len(radius), space.dim - space.rank)
        values = u.new_empty(len(radius), len(u))
        for block in blocks(len(u), 4 * len(radius) * center.numel(), u.device):
            found = f(space.translate(center, space.horospherical_chart(heights, offsets, u[block]).flatten(0, 1)))
            values = values.to(torch.promote_types(values.dtype, found.dtype))
            values[:, block] = found.view(len(radius), -1)
        return values

    def along_line(self, position: Tensor) -> Tensor:
        """What each position of the grid adds to the interpolant at these, as ``(..., positions)``."""
        return sincs(position / self.resolution.line_step - self.first_position, len(self.positions))

    def along_radius(self, radius: Tensor) -> Tensor:
        """The same for each sphere, for even and for odd functions, as ``(2, ..., spheres)``."""
        near, mirrored = (sincs(sign * radius / self.resolution.step - 0.5, len(self.radii)) for sign in (1, -1))
        return torch.stack([near + mirrored, near - mirrored])


def _frame(space: SymmetricSpace) -> Tensor:
    if space.rank == 1:
        return torch.tensor([[0.0], [1.0]], dtype=torch.float64)
    root = torch.nn.functional.normalize(space.roots.positive[0], dim=0)
    return torch.stack([torch.stack([root[1], -root[0]]), root])


def _rule_along(dim: int, step: float, limit: float) -> Rule:
    """For ``int_0^limit g(v) v^(dim-1) dv``, where ``g`` is smooth and even, with nodes about ``step`` apart."""
    if dim % 2 == 0:
        # The base is so large that the nodes are about evenly spaced.
        return radial_rule(dim, 4 * limit, step / (4 * limit), limit)
    # The integrand is even, so the midpoint rule serves. It is free of the rounding in Bessel functions.
    v = step * (torch.arange(math.ceil(limit / step), dtype=torch.float64) + 0.5)
    return Rule(v, step * v ** (dim - 1))


def sincs(x: Tensor, count: int) -> Tensor:
    """``sinc(x - j)`` for ``j < count`` on a new last axis, from one sine for each ``x``."""
    nearest, j = x.round(), torch.arange(count).to(x)
    rest = (x - nearest).where(x != nearest, 1e-100)
    sine = torch.sin(math.pi * rest) * (1 - 2 * (nearest % 2)) / math.pi
    return torch.div(sine[..., None], (nearest[..., None] - j).add_(rest[..., None]).mul_(1 - 2 * (j % 2)))


class Expansion:
    """Steps 1 to 3. The weighted ``coefficients`` have shape ``(parts, positions, spheres, harmonics)``."""

    def __init__(self, f: CheckedTarget, grid: PolarGrid, make: Callable[[int], Harmonics]) -> None:
        self.space = grid.space
        self.grid = grid
        self._make = make
        self.harmonics = harmonics = make(grid.resolution.degree)
        support, u = grid.support, harmonics.nodes.to(grid.radii.device)
        row, column = grid.inside.nonzero().T
        position, radius = grid.positions[row], grid.radii[column]
        values = grid.sample(f, position, radius, u)
        largest, weight = torch.linalg.vector_norm(values, math.inf, dim=1), grid.weight(radius)
        support.outline.add(grid.heights(position, radius), largest)
        self._on_edge = float((largest * weight * grid.edge[row, column]).max())
        self.gain = max(float((largest * weight).max()) / support.size, 1.0)
        self._noise = _NOISE_ALLOWANCE * (self.gain * support.noise / support.size) ** 2 / len(u)

        parts = [values.real, values.imag] if values.is_complex() else [values]
        self.coefficients = radius.new_zeros(len(parts), *grid.inside.shape, len(harmonics.degrees))
        for part, coefficients in zip(parts, self.coefficients, strict=True):
            for some in blocks(len(part), len(u) // 4, u.device):
                coefficients[row[some], column[some]] = harmonics.expand(part[some]) * weight[some, None]

    @property
    def _is_odd(self) -> Tensor:
        return (self.harmonics.degrees % 2).bool().to(self.coefficients.device)

    def _bounds(self, coefficients: Tensor) -> Tensor:
        """For each sphere and degree, a bound on the sum of its terms, by the addition theorem. Noise is left out."""
        degrees = self.harmonics.degrees.to(coefficients.device)
        size, counts = self.grid.support.size, degrees.bincount()
        squares = (coefficients / size).square_().sum(0).flatten(0, 1)
        sums = squares.new_zeros(len(squares), len(counts)).index_add_(1, degrees, squares)
        return size * ((sums - self._noise * counts.double()).clamp(min=0) * counts).sqrt()

    def errors(self) -> Errors:
        """Estimates from the highest frequencies along each axis, and from the values at the edge."""

        def high_pass(gaps: Tensor) -> Tensor:
            return torch.sinc(gaps) - _HIGH * torch.sinc(_HIGH * gaps)

        def size(coefficients: Tensor) -> float:
            return float(self._bounds(coefficients).sum(1).max())

        coefficients = self.coefficients
        i, j = (torch.arange(length).to(coefficients) for length in self.grid.inside.shape)
        line = size((high_pass(i[:, None] - i) @ coefficients.flatten(2)).view_as(coefficients)) if len(i) > 1 else 0.0
        signs = torch.where(self._is_odd, -1.0, 1.0).to(coefficients)
        step = size(high_pass(j[:, None] - j) @ coefficients + high_pass(j[:, None] + j + 1) @ coefficients * signs)
        degree = self.grid.resolution.degree
        highest = self._bounds(coefficients)[:, min(math.ceil(_HIGH_DEGREES * degree), degree - 1) :]
        return Errors(line, step, float(highest.sum(1).max()), DEEPER * self._on_edge)

    def chop(self, allowed: float) -> None:
        """Drop the highest degrees, as far as they add up to less than is ``allowed``."""
        tails = self._bounds(self.coefficients).flip(1).cumsum(1).amax(0)
        degree = max(int((tails > allowed).sum()) - 1, 0)
        self.coefficients = self.coefficients[..., (self.harmonics.degrees <= degree).to(tails.device)]
        self.harmonics = self._make(degree)

    @property
    def _row_cost(self) -> int:
        """The numbers that ``_between`` takes for one sphere. Matrix products are quicker in larger blocks."""
        _, positions, spheres, harmonics = self.coefficients.shape
        return spheres * harmonics if positions > 1 else max(spheres, harmonics // 8)

    def _between(self, position: Tensor, radius: Tensor) -> Tensor:
        """The weighted coefficients ``(parts, n, harmonics)`` on ``n`` other spheres."""
        line, radial = self.grid.along_line(position), self.grid.along_radius(radius)
        if line.shape[1] == 1:
            even, odd = radial[:, None] @ self.coefficients[:, 0]
        else:
            on_line = (line @ self.coefficients.flatten(2)).unflatten(2, self.coefficients.shape[2:])
            even, odd = (radial.transpose(0, 1) @ on_line).unbind(2)
        return torch.where(self._is_odd, odd, even)

    def synthesize(self, coefficients: Tensor, u: Tensor) -> Tensor:
        """From ``(..., harmonics)`` to the values ``(..., k)`` in ``k`` directions."""
        parts = torch.stack([coefficients.real, coefficients.imag]) if coefficients.is_complex() else coefficients[None]
        some = blocks(len(u), coefficients.shape[-1] // 8, u.device)
        return join_parts(torch.cat([parts @ self.harmonics(u[block]).T for block in some], -1))

    def __call__(self, x: Tensor) -> Tensor:
        """The interpolant, which is zero past the last sphere."""
        space, grid, origin = self.space, self.grid, self.space.origin(device=x.device)
        x = space.translate(grid.support.center, x, inverse=True)
        position, radius = space.largest_distance(1.0) * grid.frame @ space.radial_coordinates(x).T
        u = space.boundary.project(self.harmonics.towards(GeodesicBall(space, origin, grid.radius).sites(x)))
        values = [
            (self._between(position[block], radius[block]) * self.harmonics(u[block])).sum(-1)
            for block in blocks(len(x), self._row_cost, x.device)
        ]
        return join_parts(torch.cat(values, 1)) * (radius <= grid.radius) / grid.weight(radius)

    def misfit(self, f: CheckedTarget, spheres: int, directions: int) -> float:
        """The largest weighted error of the interpolant on random spheres all over the grid, in random directions."""
        grid, generator = self.grid, torch.Generator().manual_seed(0)
        nodes = grid.inside.nonzero()
        row, column = nodes[torch.linspace(0, len(nodes) - 1, spheres).round().long()].T
        shifts = uniform(2 * spheres, generator).view(2, -1).to(grid.radii)
        # Each node moves towards the centre, and so stays where float64 resolves points.
        position = grid.positions[row] - grid.resolution.line_step * shifts[0] * grid.positions[row].sign()
        radius = (grid.radii[column] - grid.resolution.step * shifts[1]).abs()
        u = self.space.boundary.sample(directions, generator=generator).to(radius.device)
        expected = grid.sample(f, position, radius, u) * grid.weight(radius)[:, None]
        rows = [self._between(position[some], radius[some]) for some in blocks(spheres, self._row_cost, u.device)]
        return float((self.synthesize(join_parts(torch.cat(rows, 1)), u) - expected).abs().max())

    def integrals(self, heights: Tensor, step: float) -> Tensor:
        """Step 3, as ``(parts, positions, 2, n, harmonics)``, for ``n`` distances ``heights`` and their negatives.

        With ``r^2 = t^2 + v^2`` at the height ``t``, the integrand is ``v^(d - 1)`` times a smooth even function, where
        ``d`` is the dimension of a horosphere. The nodes in ``v`` are about ``step`` apart.
        """
        space, grid, harmonics, device = self.space, self.grid, self.harmonics, heights.device
        flat, unit = space.dim - space.rank, space.largest_height(1.0)
        v, weights = _rule_along(flat, step, grid.radius).to(device)
        kinds = harmonics.kinds.to(device)
        is_odd = torch.zeros(int(kinds.max()) + 1, dtype=torch.bool, device=device)
        is_odd[kinds] = self._is_odd
        matrices = v.new_zeros(2, len(heights), len(is_odd), len(grid.radii))
        for rows in blocks(len(heights), 2 * len(v) * max(len(is_odd), len(grid.radii)), device):
            t = heights[rows, None]
            count = max(int((torch.hypot(t.min(), v) <= grid.radius).sum()), 1)
            r = torch.hypot(t, v[:count])
            # The kernel is singular at r = t. This factor cancels that, and so must share the rounding of r.
            measure = weights[:count] * ((r - t) * (r + t)) ** (1 - flat / 2) * (r <= grid.radius) / r
            both = torch.stack([t, -t]).expand(-1, -1, count)
            kernel = harmonics.kernel(unit * both.flatten(), r.expand_as(both).flatten()).unflatten(0, both.shape)
            kernel = kernel * (measure / grid.weight(r))[..., None]
            for chosen, cardinal in zip((~is_odd, is_odd), grid.along_radius(r), strict=True):
                matrices[:, rows, chosen] = kernel[..., chosen].mT @ cardinal
        integrals = v.new_empty(*self.coefficients.shape[:2], 2 * len(heights), len(kinds))
        groups = kinds.argsort().split(kinds.bincount().tolist())
        for matrix, members in zip(matrices.flatten(0, 1).unbind(1), groups, strict=True):
            integrals[..., members] = (self.coefficients[..., members].mT @ matrix.T).mT
        # The line is measured by distance, and its height is another multiple of that.
        return integrals.unflatten(2, (2, -1)) / unit ** (space.rank - 1)
