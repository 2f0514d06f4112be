"""The horospherical coordinates of hyperbolic space in any model, at curvature -1."""

import torch
from torch import Tensor


def unbend(offset: Tensor) -> Tensor:
    """Arc length along a horocycle from the length of the chord. Slow tails are short in terms of the chord."""
    return 2 * torch.sinh(offset / 2)


def horospherical_distance(height: Tensor, offset: Tensor) -> Tensor:
    """The distance from the origin: Pythagoras' theorem holds for ``sinh`` of half of each length."""
    return 2 * torch.asinh(torch.cat([height, offset], -1).div(2).sinh().norm(dim=-1, keepdim=True))


def unbending_density(offset: Tensor) -> Tensor:
    """The Jacobian of ``unbend`` over the last axis."""
    return torch.cosh(offset / 2).prod(-1)
