"""Sums of horospherical waves, which networks and the inversion formula both are."""

from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.fused import full_precision
from .._numerics.profiles import Profiles
from ._symmetric_space import SymmetricSpace


def superpose(space: SymmetricSpace, x: Tensor, u: Tensor, center: Tensor, profiles: Profiles) -> Tensor:
    """``sum_k profiles_k(H_k) exp(varrho . H_k)`` with ``H_k = <x,u_k> - <center,u_k>``, of shape ``(parts, n)``."""
    shift = space.composite_distance(center, u)
    total = x.new_zeros(len(profiles.table), len(x))
    # Mixing is a matrix product, which needs many rows at once to be quick.
    unpacked = 0 if profiles.mixing is None else profiles.table[:, 0].numel() // 8
    for points in blocks(len(x), 128, x.device):
        for members in blocks(len(u), max(4 * (points.stop - points.start), unpacked), x.device):
            height = space.composite_distance(x[points], u[members, None]) - shift[members, None]
            with full_precision(x):
                total[:, points] += (profiles(height, members) * space.amplitude(height)).sum(1)
    return total
