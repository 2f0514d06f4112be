"""Tables that stand in for sums of neurons, and fingerprints that show when they no longer do."""

import functools
from collections.abc import Iterable

import torch
from torch import Tensor

from .._numerics import chebyshev
from .._numerics.blocks import blocks
from .._numerics.fused import full_precision
from .._numerics.profiles import KnotSums, NeuronSums, Profiles, quickest_series
from ..activations import Activation

# The most terms of one series, and the most numbers in all. Past either, the network sums its neurons instead.
_LONGEST_SERIES = 1 << 15
_LARGEST_TABLE = 40_000_000
# A unit vector may be this long once it has been rounded to bfloat16.
_ROUNDED_UNIT = 1 + 2.0**-8
# Chebyshev nodes for each unit of a neuron's argument on half the interval. They then lie at most 4 pi apart, so a
# Gaussian shows at the nearest of them with 3e-9 of its height. Sparser nodes could miss it, and find the series zero.
_NODES_PER_UNIT = 0.25


def tabulate(
    sums: NeuronSums, activation: Activation, half_width: float, stretch: float, allowed: float
) -> Profiles | None:
    """The quickest form that equals ``sums`` to rounding, or to ``allowed``; None if they are too rough to have one.

    It holds for heights up to ``half_width``, and along each ridge ``stretch`` times as far.
    """
    if activation.homogeneous and bool((sums.scales == 1).all() and (sums.biases.diff() >= 0).all()):
        return KnotSums(sums, activation.pole_order - 1)
    if sums.directions.norm(dim=-1).max() > _ROUNDED_UNIT or (not allowed and activation._has_kink):
        return None
    device = sums.table.device
    interval = half_width * stretch
    # Three heights can miss a neuron's peak, so each counts with at least the size of the activation, up to one.
    size = min(float(activation(torch.linspace(-64, 64, 257, dtype=torch.float64, device=device)).abs().max()), 1.0)
    largest = sums.activations(sums.scales.new_tensor([-interval, 0, interval])).abs().amax(0).clamp(min=size)
    mass = torch.linalg.vector_norm(sums.table, 1, dim=(0, 1, 2)) @ largest
    floor = max(0.25 * torch.finfo(torch.float64).eps * float(mass), allowed)

    def ridges(t: Tensor) -> Tensor:
        values = t.new_zeros(sums.table[..., 0].numel(), len(t))
        for block in blocks(len(sums.scales), min(len(t), 1024), device):
            values.addmm_(sums.table.flatten(0, 2)[:, block], sums.activations(interval * t, block).T)
        return values.view(*sums.table.shape[:-1], -1)

    # An analytic activation needs about as many terms as a ridge has neurons, at the most.
    limit = min(_LONGEST_SERIES, 2048 + 16 * len(sums.scales), _LARGEST_TABLE // sums.table[..., 0].numel())
    least = _NODES_PER_UNIT * interval * float(sums.scales.abs().max())
    series = chebyshev.resolve(ridges, floor, limit, device, least)
    if series is None:
        return None
    return quickest_series(series, sums.directions, half_width, stretch, floor)


def fingerprint(tensors: Iterable[Tensor]) -> Tensor:
    """A short vector that changes with any edit of the tensors that is not lost in their rounding.

    Torch's version counters miss an edit through ``.data`` or NumPy, so the numbers themselves are read. A vector is
    kept whole. Of a larger tensor, each row's product with fixed random weights is kept, which costs one pass.
    """
    parts = []
    for tensor in tensors:
        rows = tensor.detach().flatten(min(2, tensor.ndim - 1))
        if rows.ndim > 1:
            with full_precision(rows):
                rows = rows @ _weights(rows.shape[-1], rows.dtype, rows.device)
        parts.append(rows.flatten())
    return torch.cat(parts)


@functools.lru_cache(maxsize=64)
def _weights(count: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """None is near zero, so every entry counts. They sum to at most one, so a product with them cannot overflow."""
    draws = torch.rand(count, dtype=torch.float64, generator=torch.Generator().manual_seed(0), device="cpu")
    return ((1 + draws) / (2 * count)).to(device, dtype)
