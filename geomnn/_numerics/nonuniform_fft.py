"""Fourier sums over a plane lattice at scattered frequencies, to rounding.

This is the nonuniform FFT of type 2 (Dutt and Rokhlin 1993). Divide the terms by the transform of a narrow kernel, take
an FFT that is oversampled twice, and convolve that with the kernel at the frequencies wanted. The kernel is Kaiser's.
"""

import math

import torch
from scipy import fft
from torch import Tensor

from .blocks import blocks

# The kernel covers this many nodes of the FFT, and each gives a digit. Its shape is the best for that oversampling.
_WIDTH = 16
_SHAPE = math.pi * math.sqrt((0.75 * _WIDTH) ** 2 - 0.8)


class PlaneSums:
    """``sum_ij terms[i, j] exp(-1j (a (i - middle[0]) + b (j - middle[1])))`` for ``k`` real arrays."""

    def __init__(self, terms: Tensor) -> None:
        """``terms`` has shape ``(rows, columns, k)``."""
        self.middle = [length // 2 for length in terms.shape[:2]]
        self._lengths = [2 * fft.next_fast_len(max(length, _WIDTH), real=True) for length in terms.shape[:2]]
        half = torch.fft.rfft(self._padded(terms.permute(2, 0, 1), 1)).permute(2, 0, 1)
        # The other half follows by symmetry, and the kernel reaches a little way into it.
        before, after = half[1 : _WIDTH // 2 + 1], half[-1 - _WIDTH // 2 : -1]
        rows = torch.cat([before.flip(0).conj(), half, after.flip(0).conj()])
        table = rows.new_empty(len(rows), self._lengths[0], terms.shape[2])
        for block in blocks(len(rows), 16 * table[0].numel(), terms.device):
            table[block] = torch.fft.fft(self._padded(rows[block], 0)).mT
        self._table = torch.view_as_real(table).flatten(2).flatten(0, 1)

    def _padded(self, terms: Tensor, axis: int) -> Tensor:
        """Along the last axis: divided by the kernel's transform, and wrapped round so that the middle comes first."""
        count, middle, length = terms.shape[-1], self.middle[axis], self._lengths[axis]
        phase = (torch.arange(count, dtype=torch.float64, device=terms.device) - middle) * (math.pi * _WIDTH / length)
        root = (_SHAPE**2 - phase**2).sqrt()
        # This is exp(_SHAPE) root / (_WIDTH sinh(root)), without the rounding of a large exponent.
        factor = 2 * root / _WIDTH * torch.exp(phase**2 / (_SHAPE + root))
        padded = terms.new_zeros(*terms.shape[:-1], length)
        torch.mul(terms[..., middle:], factor[middle:], out=padded[..., : count - middle])
        torch.mul(terms[..., :middle], factor[:middle], out=padded[..., length - middle :])
        return padded

    def __call__(self, angles: Tensor) -> Tensor:
        """The complex sums ``(m, k)`` at ``m`` pairs ``(a, b)`` in ``[-pi, pi]``."""
        is_mirrored = angles[:, 1:] < 0
        places = torch.where(is_mirrored, -angles, angles) * angles.new_tensor(self._lengths) / (2 * math.pi)
        sums = angles.new_empty(len(angles), self._table.shape[1])
        for block in blocks(len(angles), 4 * _WIDTH**2, angles.device):
            nodes = places[block, :, None].floor() + torch.arange(1 - _WIDTH // 2, 1 + _WIDTH // 2).to(angles)
            square = ((places[block, :, None] - nodes) * (2 / _WIDTH)) ** 2
            root = (1 - square).sqrt()
            weights = torch.special.i0e(_SHAPE * root) * torch.exp(-_SHAPE * square / (1 + root))
            first, second = nodes.int().unbind(1)
            index = (first % self._lengths[0])[:, :, None] + ((second + _WIDTH // 2) * self._lengths[0])[:, None]
            products = weights[:, 0, :, None] * weights[:, 1, None]
            sums[block] = torch.nn.functional.embedding_bag(
                index.flatten(1), self._table, mode="sum", per_sample_weights=products.flatten(1)
            )
        values = torch.view_as_complex(sums.unflatten(1, (-1, 2)))
        return torch.where(is_mirrored, values.conj(), values)
