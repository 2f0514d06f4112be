"""Integrals of a function over parallel horospheres, whose Euclidean Fourier transform is ``fhat(., u)``."""

import functools
import math
from collections.abc import Callable, Iterator

import torch
from scipy import fft
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.elementary import cis
from .._numerics.nonuniform_fft import PlaneSums
from ._support import Support
from ._target import CheckedTarget

# In rank two, a nonuniform FFT is quicker than the plain sums from this many frequencies on. Empirical.
_MANY_FREQUENCIES = 400


def _lattice(dim: int, half: int, device: torch.device) -> Tensor:
    """The integer points of ``[-half, half]^dim``, of shape ``(n, dim)``."""
    axis = torch.arange(-half, half + 1, device=device)
    return torch.cartesian_prod(*[axis] * dim).reshape(-1, dim) if dim else axis.new_zeros(1, 0)


class HorosphereGrid:
    """Trapezoid nodes in horospherical coordinates about the support's centre, kept where the function matters.

    Horosphere ``i`` has height ``height_step * heights[i]``. Node ``j`` lies on horosphere ``sheet[j]``, at offset
    ``offset_steps[sheet[j]] * offsets[place[j]]``. A horosphere on which the function is small can take a long step, so
    the steps are given for each decade of the function's fall. The ``margin`` allows for the gaps between the samples
    that drew the outline.
    """

    def __init__(
        self, support: Support, accuracy: float, height_step: float, steps_by_depth: Tensor, *, margin: float
    ) -> None:
        self.space = space = support.space
        self.center = support.center
        self.height_step = height_step
        device, outline = self.center.device, support.outline
        limits = outline.limits(accuracy).clamp(min=space.largest_height(0.5 * support.core)) + margin
        reach = space.resolvable_radius(self.center)
        extent = min(1.01 * float(limits.max()), space.largest_height(reach))
        spacing = limits.new_tensor(space.horosphere_spacing)

        def inside(radial: Tensor) -> Tensor:
            is_resolvable = (spacing * radial).norm(dim=-1) <= reach
            return (outline.normals @ radial.T - limits[:, None]).amax(0).le(0) & is_resolvable

        flat = space.dim - space.rank
        heights = _lattice(space.rank, math.ceil(extent / height_step), device)
        nearest = space.chart_radial_coordinates(height_step * heights.double(), limits.new_zeros(len(heights), flat))
        kept = inside(nearest)
        self.heights, self.nearest = heights[kept], nearest[kept]
        self.corner = self.heights.amin(0)
        self.shape: list[int] = (self.heights.amax(0) - self.corner + 1).tolist()
        self.offset_steps = steps_by_depth[outline.depth(self.nearest)]
        offsets = _lattice(flat, math.ceil(space.largest_distance(extent) / float(steps_by_depth.min())), device)
        self.offsets = offsets[(offsets**2).sum(-1).argsort(stable=True)]

        # With one root, or one axis, rotations keep the distance from offset zero, and the support is about a ball.
        self._places = None
        if flat <= 1 or len(space.roots.multiplicities) == 1:
            self._counts = self._bisect(inside)
            used = self.offsets[: int(self._counts.max())]
        else:
            self._counts, self._places = self._enumerate(inside)
            used = self.offsets[self._places.unique()]
        self.size = int(self._counts.sum())
        self.farthest_offset = int(used.abs().max()) if flat else 0

    def _bisect(self, inside: Callable[[Tensor], Tensor]) -> Tensor:
        """How many of the offsets, nearest first, lie in the support on each horosphere."""
        sheets = torch.arange(len(self.heights), device=self.heights.device)
        low, high = torch.ones_like(sheets), torch.full_like(sheets, len(self.offsets))
        for _ in range(len(self.offsets).bit_length()):
            middle = (low + high + 1) // 2
            within = inside(self.space.chart_radial_coordinates(*self.coordinates(sheets, middle - 1)))
            low, high = torch.where(within, middle, low), torch.where(within, high, middle - 1)
        return low

    def _enumerate(self, inside: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        """The same counts, and each node's place among the offsets. The support's ends on the axes bound the search."""
        sheets = torch.arange(len(self.heights), device=self.heights.device)
        on_axis = ((self.offsets != 0).sum(-1) <= 1).nonzero()[:, 0]
        sheet, place = torch.cartesian_prod(sheets, on_axis).T
        within = inside(self.space.chart_radial_coordinates(*self.coordinates(sheet, place)))
        ends = (self.offsets[place].abs() * within[:, None]).view(len(sheets), len(on_axis), -1).amax(1)
        counts, places = [], []
        for block in blocks(len(sheets), self.offsets.numel(), sheets.device):
            sheet, place = (self.offsets.abs() <= ends[block, None]).all(-1).nonzero().T
            radial = self.space.chart_radial_coordinates(*self.coordinates(sheet + block.start, place))
            within = inside(radial) | (place == 0)
            counts.append(sheet[within].bincount(minlength=block.stop - block.start))
            places.append(place[within].int())
        return torch.cat(counts), torch.cat(places)

    def samples(self, f: CheckedTarget, u: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Blocks of ``sheet``, ``place`` and the values ``(nodes, len(u))`` of ``f``."""
        ends = self._counts.cumsum(0)
        starts = ends - self._counts
        for block in blocks(self.size, 4 * len(u) * math.prod(self.space.point_shape), u.device):
            node = torch.arange(block.start, block.stop, device=u.device)
            sheet = torch.searchsorted(ends, node, right=True)
            place = node - starts[sheet] if self._places is None else self._places[block].long()
            points = self.space.centered_chart(self.center, *self.coordinates(sheet, place), u)
            values = f(points.flatten(0, 1)).view(len(node), len(u))
            yield sheet, place, values.to(torch.complex128) if f.is_complex else values

    def coordinates(self, sheet: Tensor, place: Tensor) -> tuple[Tensor, Tensor]:
        return self.height_step * self.heights[sheet].double(), self.offset_steps[sheet, None] * self.offsets[place]

    def weigh(self, sheet: Tensor, place: Tensor, values: Tensor) -> Tensor:
        step = self.offset_steps[sheet, None]
        density = self.space.horospherical_density(step * self.offsets[place])
        return values * (density[:, None] * step ** self.offsets.shape[-1])

    def integrate(self, f: CheckedTarget, u: Tensor) -> "HorosphereIntegrals":
        total = u.new_zeros(len(self.heights), len(u))
        for sheet, place, values in self.samples(f, u):
            total = total.to(values.dtype).index_put_((sheet,), self.weigh(sheet, place, values), accumulate=True)
        return self.on_box(total)

    def on_box(self, integrals: Tensor) -> "HorosphereIntegrals":
        """From the integrals ``(horospheres, k)``."""
        box = integrals.new_zeros(*self.shape, integrals.shape[-1])
        box[(self.heights - self.corner).unbind(-1)] = integrals
        return HorosphereIntegrals(box, [self.height_step] * self.space.rank, self.corner.tolist())


class HorosphereIntegrals:
    """The integrals ``(..., k)`` for ``k`` boundary points, on a box of heights that starts at ``steps * corner``.

    The box's axes are the rows of the orthogonal ``frame``, by default those of the heights. Calling it gives the
    Fourier transform of the integrals.
    """

    def __init__(self, box: Tensor, steps: list[float], corner: list[int], frame: Tensor | None = None) -> None:
        self.steps = steps
        self._corner = corner
        self.frame = torch.eye(len(steps), dtype=torch.float64, device=box.device) if frame is None else frame
        self.axes = [
            step * (first + torch.arange(length, dtype=torch.float64, device=box.device))
            for step, first, length in zip(steps, corner, box.shape[:-1], strict=True)
        ]
        self.box = box * math.prod(steps)

    def with_box(self, box: Tensor) -> "HorosphereIntegrals":
        """For a ``box`` whose columns are combinations of those of this one."""
        return HorosphereIntegrals(box / math.prod(self.steps), self.steps, self._corner, self.frame)

    def __call__(self, lam: Tensor) -> Tensor:
        """``(m, rank)`` to ``(k, m)``; zero past the Nyquist frequency, where the sums would only repeat."""
        count, lam = self.box.shape[-1], lam @ self.frame.T
        values = lam.new_zeros(len(lam), count, dtype=torch.complex128)
        rows = (lam.abs() * lam.new_tensor(self.steps) <= math.pi).all(-1).nonzero()[:, 0]
        is_fast = len(self.axes) == 2 and len(rows) >= _MANY_FREQUENCIES
        cost = count if is_fast else max(len(self.box), self._parts[0].numel() // 2)
        for block in blocks(len(rows), cost, lam.device):
            sums = (self._fast_sum if is_fast else self._sum)(lam[rows[block]]).unflatten(-1, (count, -1))
            values[rows[block]] = sums[..., 0] + 1j * sums[..., 1] if self.box.is_complex() else sums[..., 0]
        return values.T

    @property
    def _parts(self) -> Tensor:
        """The box in real numbers."""
        return torch.view_as_real(self.box).flatten(-2) if self.box.is_complex() else self.box

    @functools.cached_property
    def _plane_sums(self) -> PlaneSums:
        return PlaneSums(self._parts)

    def _fast_sum(self, lam: Tensor) -> Tensor:
        angles = lam * lam.new_tensor(self.steps)
        middle = lam.new_tensor(self._corner) + lam.new_tensor(self._plane_sums.middle)
        return self._plane_sums(angles) * cis(-angles @ middle)[:, None]

    def _sum(self, lam: Tensor) -> Tensor:
        """Contract one axis at a time, in real arithmetic."""
        phase = lam[:, :1] * self.axes[0]
        sums = torch.stack([phase.cos(), -phase.sin()], 1) @ self._parts.flatten(1)
        for frequency, axis in zip(lam.T[1:], self.axes[1:], strict=True):
            phase = frequency[:, None] * axis
            cos, sin = phase.cos(), phase.sin()
            rotation = torch.stack([torch.cat([cos, sin], 1), torch.cat([-sin, cos], 1)], 1)
            sums = rotation @ sums.view(len(lam), 2 * len(axis), -1)
        return torch.complex(sums[:, 0], sums[:, 1])

    def mismatch(self, other: "HorosphereIntegrals", order: float = math.inf) -> float:
        """How far sinc interpolation of these integrals misses those of another grid, relative to their size.

        Both are measured by the norm of this ``order`` over the last axis.
        """
        values = self.box
        for axis, (own, others, step) in enumerate(zip(self.axes, other.axes, self.steps, strict=True)):
            kernels = (
                torch.sinc((others[some, None] - own) / step) for some in blocks(len(others), len(own), own.device)
            )
            rows = [torch.tensordot(kernel.to(values.dtype), values, ([1], [axis])) for kernel in kernels]
            values = torch.cat(rows).movedim(0, axis) * (other.steps[axis] / step)
        unit = other.box.abs().max().clamp(min=1e-300)
        miss, size = (torch.linalg.vector_norm(box / unit, order, -1).max() for box in (values - other.box, other.box))
        return float(miss / size.clamp(min=1))

    def on_lattice(self) -> tuple[Tensor, Tensor, float]:
        """The Nyquist box's frequencies ``(..., rank)``, the values ``(k, ...)`` up to a phase, and a cell's volume."""
        lengths = [fft.next_fast_len(len(axis) + 8) for axis in self.axes]
        values = torch.fft.fftn(self.box, s=lengths, dim=list(range(len(lengths)))).movedim(-1, 0).contiguous()
        axes = [
            2 * math.pi * torch.fft.fftfreq(n, step, dtype=torch.float64, device=values.device)
            for n, step in zip(lengths, self.steps, strict=True)
        ]
        lam = torch.stack(torch.meshgrid(*axes, indexing="ij"), -1) @ self.frame
        return lam, values, math.prod(float(axis[1]) for axis in axes)
