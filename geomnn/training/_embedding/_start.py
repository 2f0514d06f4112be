"""Where the points start: a layout of a spanning tree, which saves gradient descent from untangling the branches."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...manifolds import Manifold
from ._adjacency import Adjacency, spanning_tree
from ._scores import score

# About how far from the origin the deepest nodes start, in radii of curvature. Empirical.
_RADIUS = 6.0
# A larger radius is tried if it lengthens the edges by the factor _LEAST_STRETCH. It is taken if it raises the mean
# average precision of _SCORED_NODES nodes by _LEAST_GAIN. Empirical.
_LARGER_RADII = (10.0, 14.0)
_LEAST_STRETCH = 1.5
_LEAST_GAIN = 0.15
_SCORED_NODES = 64


def length_scale(manifold: Any) -> float:
    """The unit of the settings that are lengths: the smallest radius of curvature, if the manifold gives one."""
    if hasattr(manifold, "length_scale"):
        return float(manifold.length_scale)
    if hasattr(manifold, "factors"):
        return min(map(length_scale, manifold.factors))
    curvature = getattr(manifold, "curvature", None)
    return abs(curvature) ** -0.5 if isinstance(curvature, float) and curvature else 1.0


def starting_points(graph: Adjacency, manifold: Manifold, random: np.random.Generator) -> Tensor:
    """One float64 point for each node. An edge is at most one radius of curvature long."""
    parents, levels = spanning_tree(graph)
    layout, length = _layout(parents, levels, manifold, random)
    return layout(length)


def stretched_starting_points(graph: Adjacency, manifold: Manifold, random: np.random.Generator) -> Tensor:
    """``starting_points``, with longer edges if they rank the neighbours much better.

    In the hyperbolic plane, ``k`` children are nearer to their parent than to each other only from a length of about
    ``2 log(k / pi)`` on. From much shorter edges, gradient descent draws them all into their parent.
    """
    parents, levels = spanning_tree(graph)
    layout, length = _layout(parents, levels, manifold, random)
    longer = [each for radius in _LARGER_RADII if (each := radius / (len(levels) - 1)) > _LEAST_STRETCH * length]
    chosen, wanted = layout(length), -math.inf
    for points in [chosen, *map(layout, longer)] if longer else []:
        if (precision := score(graph, manifold, points, _SCORED_NODES, 0).map) > wanted:
            chosen, wanted = points, precision + _LEAST_GAIN
    return chosen


def _layout(
    parents: np.ndarray, levels: list[np.ndarray], manifold: Manifold, random: np.random.Generator
) -> tuple[Callable[[float], Tensor], float]:
    """The points as a function of the length of an edge, in radii of curvature; and the length that suits ``_RADIUS``.

    Above two dimensions each child lies one step from its parent, in a random direction; in many dimensions these are
    nearly orthogonal. In hyperbolic space, such steps of a length ``s`` leave the origin at about the speed ``s^2/2``.
    """
    unit = length_scale(manifold)
    if manifold.dim <= 2:
        # The two halves of a path point up and down, so a line takes the second coordinate.
        coordinates = unit * torch.from_numpy(_radial_layout(parents, levels)[:, -manifold.dim :])
        usual = min(1.0, _RADIUS / len(levels))
        return lambda length: manifold.normal_point(manifold.origin(), length * coordinates), usual
    directions = torch.from_numpy(random.normal(size=(len(parents), manifold.dim)))

    def walk(length: float) -> Tensor:
        steps = directions * (unit * length / directions.norm(dim=-1, keepdim=True))
        points = manifold.origin().expand(len(parents), *manifold.point_shape).clone()
        for level in levels[1:]:
            points[level] = manifold.normal_point(points[parents[level]], steps[level])
        return points

    return walk, min(1.0, math.sqrt(2 * _RADIUS / len(levels)))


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
        radii[nodes] = depth
    angles = 2 * math.pi * (first_leaf + leaves / 2) / leaves[levels[0]]
    return radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)
