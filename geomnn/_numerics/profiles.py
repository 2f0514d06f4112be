"""Families of functions on R^rank, one for each boundary point, and the ways to evaluate them.

Each function is a sum of ridges ``g(direction . height)``. Values carry a first axis of parts: the real part, and the
imaginary part where there is one.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor, nn

from . import chebyshev
from .blocks import blocks, tiles

_LONGEST_ON_CUBE = {2: 256, 3: 32}


class Profiles(nn.Module, ABC):
    """``table`` has shape ``(parts, boundary points, ...)``; one value takes ``cost`` numbers of scratch.

    With a ``mixing`` matrix the table holds fewer functions, and each boundary point's is a combination of them.
    """

    table: Tensor
    mixing: Tensor | None

    def __init__(self, table: Tensor, cost: int) -> None:
        super().__init__()
        self.register_buffer("table", table)
        self.register_buffer("mixing", None)
        self.cost = cost

    def rows(self, members: slice) -> Tensor:
        """The table of these boundary points."""
        if self.mixing is None:
            return self.table[:, members]
        return (self.mixing[members] @ self.table.flatten(2)).unflatten(2, self.table.shape[2:])

    def forward(self, height: Tensor, members: slice) -> Tensor:
        """The functions ``members`` at their own arguments: ``(k, n, rank)`` to ``(parts, k, n)``."""
        table = self.rows(members)
        values = height.new_empty(len(table), *height.shape[:2])
        for rows, columns in tiles(height.shape[0], height.shape[1], self.cost, height.device, wide=True):
            values[:, rows, columns] = self._tile(table[:, rows], height[rows, columns])
        return values

    @abstractmethod
    def _tile(self, table: Tensor, height: Tensor) -> Tensor: ...


class RidgeProfiles(Profiles):
    """Profiles evaluated ridge by ridge, from a table ``(parts, boundary points, directions, ...)``."""

    directions: Tensor

    def __init__(self, table: Tensor, directions: Tensor, cost: int) -> None:
        super().__init__(table, cost * len(directions))
        self.register_buffer("directions", directions)

    def _tile(self, table: Tensor, height: Tensor) -> Tensor:
        if self.directions.shape == (1, 1):
            return self._ridges(table[:, :, 0], height[..., 0] * self.directions)
        t = (self.directions @ height.mT).flatten(0, 1)
        return self._ridges(table.flatten(1, 2), t).unflatten(1, (len(height), -1)).sum(2)

    @abstractmethod
    def _ridges(self, table: Tensor, t: Tensor) -> Tensor:
        """``(parts, k, ...)`` and ``(k, n)`` to ``(parts, k, n)``."""


class NeuronSums(RidgeProfiles):
    """The literal sums ``sum_j table_j sigma(scales_j t - biases_j)``."""

    scales: Tensor
    biases: Tensor

    def __init__(
        self, table: Tensor, directions: Tensor, scales: Tensor, biases: Tensor, sigma: Callable[[Tensor], Tensor]
    ) -> None:
        super().__init__(table, directions, 2 * len(scales))
        self.register_buffer("scales", scales)
        self.register_buffer("biases", biases)
        self.sigma = sigma

    def activations(self, t: Tensor, neurons: slice = slice(None)) -> Tensor:
        return self.sigma(torch.addcmul(-self.biases[neurons], t[..., None], self.scales[neurons]))

    def _ridges(self, table: Tensor, t: Tensor) -> Tensor:
        return (table.transpose(0, 1) @ self.activations(t).mT).transpose(0, 1)


class RidgeSeries(RidgeProfiles):
    """A Chebyshev series for each ridge, valid for ``|t| <= half_width``."""

    def __init__(self, series: Tensor, directions: Tensor, half_width: float) -> None:
        table = chebyshev.signed(chebyshev.split(series))
        super().__init__(table, directions / half_width, sum(table.shape[-2:]))

    def _ridges(self, table: Tensor, t: Tensor) -> Tensor:
        return chebyshev.evaluate(table, t)


class CubeSeries(Profiles):
    """Each profile's ridges summed into one series on the cube ``|height_j| <= half_width``, in rank two or three."""

    def __init__(self, series: Tensor, directions: Tensor, half_width: float, stretch: float, floor: float) -> None:
        """``series`` holds the ridges on ``stretch`` times the half width."""
        length, rank = series.shape[-1], directions.shape[-1]
        # Along an axis of the cube a ridge varies at most 1 / stretch as fast as along its own interval.
        grid = chebyshev.nodes(min(length, math.ceil(length / stretch) + 16), series.device)
        t = directions @ torch.cartesian_prod(*[grid] * rank).reshape(-1, rank).T / stretch
        signed = (series * chebyshev.signs(length, series)).permute(2, 0, 1, 3).flatten(1, 2)
        # The second half of the nodes are the negatives of the first, and each term is even or odd.
        half = (t.shape[1] + 1) // 2
        even = series.new_zeros(signed.shape[1], half)
        odd = torch.zeros_like(even)
        for ridge, argument in zip(signed, t[:, :half], strict=True):
            basis = chebyshev.signed_basis(argument, length)
            even.addmm_(ridge[:, ::2], basis[::2])
            odd.addmm_(ridge[:, 1::2], basis[1::2])
        values = torch.cat([even + odd, (even - odd)[:, : t.shape[1] - half].flip(1)], 1)
        table = values.view(*series.shape[:2], *[len(grid)] * rank)
        for _ in range(rank):
            table = chebyshev.coefficients(table).movedim(-1, 2)
        for _ in range(rank):
            table = chebyshev.chop(table, floor).movedim(-1, 2)
        cost = sum(table.shape[-2:]) // 2 * math.prod(table.shape[2:-2])
        super().__init__(chebyshev.signed(table).contiguous(), cost)
        self.half_width = half_width

    def _tile(self, table: Tensor, height: Tensor) -> Tensor:
        *first, outer, inner = (height / self.half_width).unbind(-1)
        if not first:
            return chebyshev.evaluate(table, inner, outer)
        count = table.shape[2]
        planes = chebyshev.evaluate(table.transpose(1, 2).flatten(0, 1), inner, outer).unflatten(0, (-1, count))
        return (planes * chebyshev.signed_basis(first[0], count) * chebyshev.signs(count, table)[:, None, None]).sum(1)


def quickest_series(series: Tensor, directions: Tensor, half_width: float, stretch: float, floor: float) -> Profiles:
    """Ridges on ``stretch`` times the half width, summed on the cube if that is cheap and loses less than ``floor``.

    The corners may lie past the ridges' interval, where their polynomials grow and their rounding errors with them.
    """
    length, rank = series.shape[-1], directions.shape[-1]
    if length <= _LONGEST_ON_CUBE.get(rank, 0):
        corner = max(math.sqrt(rank) / stretch, 1.0)
        growth = torch.cosh(torch.arange(length).to(series) * math.acosh(corner)) - 1
        if float(series.abs().sum((0, 1, 2)) @ growth) * torch.finfo(series.dtype).eps <= floor:
            return CubeSeries(series, directions, half_width, stretch, floor)
    return RidgeSeries(series, directions, stretch * half_width)


class KnotSums(RidgeProfiles):
    """The same sums for a homogeneous ``sigma`` and ascending knots: one polynomial between each two knots."""

    knots: Tensor

    def __init__(self, sums: NeuronSums, degree: int) -> None:
        knots, weights = sums.biases, sums.table
        left, right = sums.sigma(knots.new_tensor([-1.0, 1.0])).tolist()
        table = weights.new_zeros(*weights.shape[:-1], len(knots) + 1, degree + 1)
        for block in blocks(weights.shape[1], weights[:, 0].numel(), weights.device):
            for power in range(degree + 1):
                terms = weights[:, block] * (math.comb(degree, power) * (-knots) ** (degree - power))
                table[:, block, :, 1:, power] += right * terms.cumsum(-1)
                table[:, block, :, :-1, power] += left * (-1) ** degree * terms.flip(-1).cumsum(-1).flip(-1)
        super().__init__(table, sums.directions, 4 + degree)
        self.register_buffer("knots", knots)

    def _ridges(self, table: Tensor, t: Tensor) -> Tensor:
        cell = count_below(self.knots, t.detach()).expand(len(table), -1, -1)
        *lower, leading = table.unbind(-1)
        value = leading.gather(-1, cell)
        for column in reversed(lower):
            value = torch.addcmul(column.gather(-1, cell), value, t)
        return value


def count_below(knots: Tensor, t: Tensor) -> Tensor:
    """``torch.searchsorted``, which is slow on the CPU. Of even knots, only the nearest need be compared with ``t``."""
    if t.is_cpu and t.dtype == torch.float64 and t.numel() > len(knots) > 1:
        first, last = float(knots[0]), float(knots[-1])
        step = (last - first) / (len(knots) - 1)
        if (knots - torch.linspace(first, last, len(knots), dtype=t.dtype, device="cpu")).abs().max() < step / 4:
            nearest = (t - first).div_(step).nan_to_num_().clamp(0, len(knots) - 1).round_().long()
            return nearest.add_(t > knots.index_select(0, nearest.flatten()).view(t.shape))
    return torch.searchsorted(knots, t.contiguous())
