"""Where the points start: a layout of a spanning tree, which saves gradient descent from untangling the branches."""

import math

import numpy as np
import torch
from torch import Tensor

from ...manifolds import Manifold
from ._adjacency import Adjacency, spanning_tree

# About how far from the origin the deepest nodes start, in radii of curvature. Empirical.
_RADIUS = 6.0


def length_scale(manifold: Manifold) -> float:
    """The unit of the settings that are lengths: the radius of curvature, if the manifold gives one."""
    return float(getattr(manifold, "length_scale", 1.0))


def starting_points(graph: Adjacency, manifold: Manifold, random: np.random.Generator) -> Tensor:
    """One float64 point for each node."""
    parents, levels = spanning_tree(graph)
    if manifold.dim <= 2:
        # The two halves of a path point up and down, so a line takes the second coordinate.
        coordinates = length_scale(manifold) * _radial_layout(parents, levels)[:, -manifold.dim :]
        return manifold.normal_point(manifold.origin(), torch.from_numpy(coordinates))
    return _branching_walk(parents, levels, manifold, random)


def _branching_walk(
    parents: np.ndarray, levels: list[np.ndarray], manifold: Manifold, random: np.random.Generator
) -> Tensor:
    """Each child lies one step from its parent, in a random direction; in many dimensions these are nearly orthogonal.

    In hyperbolic space, such steps of a length ``s`` leave the origin at a speed of about ``s^2 / 2``.
    """
    length = length_scale(manifold) * min(1.0, math.sqrt(2 * _RADIUS / len(levels)))
    steps = torch.from_numpy(random.normal(size=(len(parents), manifold.dim)))
    steps *= length / steps.norm(dim=-1, keepdim=True)
    points = manifold.origin().expand(len(parents), *manifold.point_shape).clone()
    for level in levels[1:]:
        points[level] = manifold.normal_point(points[parents[level]], steps[level])
    return points


def _radial_layout(parents: np.ndarray, levels: list[np.ndarray]) -> np.ndarray:
    """Normal coordinates in a plane: the radius is the depth, and a subtree's angle is its share of the leaves."""
    leaves = np.zeros(len(parents))
    for level in levels[:0:-1]:
        leaves[level] = leaves[level].clip(min=1)
        np.add.at(leaves, parents[level], leaves[level])
    first_leaf, radii = np.zeros(len(parents)), np.zeros(len(parents))
    for depth, level in enumerate(levels[1:], 1):
        nodes = level[np.argsort(parents[level], kind="stable")]
        before = leaves[nodes].cumsum() - leaves[nodes]
        eldest = np.searchsorted(parents[nodes], parents[nodes])
        first_leaf[nodes] = first_leaf[parents[nodes]] + before - before[eldest]
        radii[nodes] = depth * min(1.0, _RADIUS / len(levels))
    angles = 2 * math.pi * (first_leaf + leaves / 2) / leaves[levels[0]]
    return radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)
