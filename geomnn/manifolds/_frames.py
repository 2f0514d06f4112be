"""Orthonormal frames, and rules for the mean over all of them."""

import math

import torch
from torch import Tensor

from .._numerics.quadrature import Rule, sphere_rule, sphere_rule_size


def complete_frame(first: Tensor) -> Tensor:
    """An orthogonal matrix whose first row is the unit vector ``first``, by a Householder reflection."""
    identity = torch.eye(first.shape[-1], dtype=first.dtype, device=first.device)
    sign = identity[0, 0].copysign(first[..., :1])
    normal = first + sign * identity[0]
    return sign[..., None] * (normal[..., :, None] * normal[..., None, :] / normal[..., :1, None].abs() - identity)


def flag_rule(n: int, resolution: int) -> Rule:
    """The mean over orthogonal matrices of a function that ignores the signs of their rows."""
    if n == 1:
        return Rule(torch.ones(1, 1, 1, dtype=torch.float64), torch.ones(1, dtype=torch.float64))
    if n == 2:
        angle = math.pi * (torch.arange(resolution, dtype=torch.float64) + 0.25) / resolution
        frames = torch.stack([angle.cos(), angle.sin(), -angle.sin(), angle.cos()], -1).unflatten(-1, (2, 2))
        return Rule(frames, torch.full_like(angle, 1 / resolution))
    # An even number of heights, so that the first half of the nodes is a hemisphere.
    sphere = sphere_rule(n, _sphere_resolution(resolution))
    half = len(sphere.nodes) // 2
    frames = complete_frame(sphere.nodes[:half])[:, None]
    rest = flag_rule(n - 1, resolution)
    nodes = torch.cat([frames[..., :1, :].expand(-1, len(rest.nodes), -1, -1), rest.nodes @ frames[..., 1:, :]], -2)
    return Rule(nodes.flatten(0, 1), 2 * sphere.weights[:half].outer(rest.weights).flatten())


def flag_rule_size(n: int, resolution: int) -> int:
    """The number of nodes of ``flag_rule``, without building it."""
    if n <= 2:
        return resolution ** (n - 1)
    return sphere_rule_size(n, _sphere_resolution(resolution)) // 2 * flag_rule_size(n - 1, resolution)


def _sphere_resolution(resolution: int) -> int:
    return 4 * ((resolution + 1) // 2)
