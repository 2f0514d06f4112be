"""The horospherical coordinates of hyperbolic space in any model, at curvature -1."""

import torch
from torch import Tensor


def arc_length(offset: Tensor) -> Tensor:
    """The length of an arc of a horocycle, from the distance between its ends, in which slow tails decay sooner."""
    return 2 * torch.sinh(offset / 2)


def horospherical_distance(height: Tensor, offset: Tensor) -> Tensor:
    """The distance from the origin: Pythagoras' theorem holds for ``sinh`` of half of each length."""
    return 2 * torch.asinh(torch.cat([height, offset], -1).div(2).sinh().norm(dim=-1, keepdim=True))


def arc_length_jacobian(offset: Tensor) -> Tensor:
    """The Jacobian of ``arc_length`` over the last axis."""
    return torch.cosh(offset / 2).prod(-1)
