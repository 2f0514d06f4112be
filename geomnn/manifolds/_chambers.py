"""Rules for the directions of a flat, built on one Weyl chamber and carried to the others by reflections.

The Plancherel density has poles near the walls of a chamber. Gauss nodes crowd there, and so converge quickly.
"""

import functools
import math

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import linalg

from .._numerics.quadrature import Rule, legendre_rule

MOST_RANK = 3

# The nodes on a chamber's arc, relative to those in a quarter turn. Empirical. Even on a narrow arc it must be over a
# half: a rule is tested against one whose resolution is higher by two, and that has to be another rule.
_ARC_DENSITY = 0.6


def chamber_rule(simple: NDArray[np.float64], resolution: int, folded: bool) -> Rule:
    """A rule on the unit sphere, for the chamber whose walls have the unit normals ``simple`` ``(count, rank)``.

    The flat is a sum of orthogonal parts: lines on which the Weyl group does nothing, and the spans of the irreducible
    root systems. Each part has a rule of its own, and these are joined one by one.
    """
    count, rank = simple.shape
    # Walls belong to one irreducible system if a chain of walls that are not orthogonal links them.
    linked = np.linalg.matrix_power(abs(simple @ simple.T) > 1e-6, MOST_RANK)
    components = [simple[members] for members in np.unique(linked, axis=0)[::-1]] if count else []
    if rank > MOST_RANK or any(len(walls) > 2 for walls in components):
        raise NotImplementedError(f"the rank is limited to {MOST_RANK}, and that of an irreducible root system to 2")
    lines = list(linalg.null_space(simple).T if count else np.eye(rank))
    lines = [line if line.sum() >= 0 else -line for line in lines]

    # A change of sign reverses the first line, and each other line keeps both its directions.
    parts = [(_points(*([line, -line] if index else [line])), 1) for index, line in enumerate(lines)]
    parts += [(_points(*walls) if len(walls) == 1 else _arc(walls, resolution), len(walls)) for walls in components]
    (nodes, weights), _ = functools.reduce(functools.partial(_join, resolution=resolution), parts)

    group = _reflection_group(simple)
    images = [sign * nodes @ torch.from_numpy(element) for sign in ((1, -1) if lines else (1,)) for element in group]
    return Rule(nodes, len(images) * weights) if folded else Rule(torch.cat(images), weights.repeat(len(images)))


def _points(*vectors: NDArray[np.float64]) -> Rule:
    return Rule(torch.from_numpy(np.stack(vectors)), torch.ones(len(vectors), dtype=torch.float64))


def _arc(walls: NDArray[np.float64], resolution: int) -> Rule:
    """From the first wall to the second."""
    first, second = torch.from_numpy(walls)
    start = torch.nn.functional.normalize(second - (first @ second) * first, dim=0)
    opening = math.acos(-float(first @ second))
    angles, weights = legendre_rule(math.ceil(_ARC_DENSITY * resolution - 1e-9), 0, opening)
    return Rule(angles.cos().outer(start) + angles.sin().outer(first), weights)


def _join(first: tuple[Rule, int], second: tuple[Rule, int], resolution: int) -> tuple[Rule, int]:
    """The rule at ``cos(t) p + sin(t) q``, from those at ``p`` and ``q`` in orthogonal spaces of given dimensions."""
    (p, p_dim), (q, q_dim) = first, second
    t, weights = legendre_rule(resolution, 0, math.pi / 2)
    weights = weights * t.cos() ** (p_dim - 1) * t.sin() ** (q_dim - 1)
    nodes = t.cos()[:, None, None, None] * p.nodes[:, None] + t.sin()[:, None, None, None] * q.nodes
    weights = weights[:, None, None] * p.weights[:, None] * q.weights
    return Rule(nodes.flatten(0, 2), weights.flatten()), p_dim + q_dim


def _reflection_group(normals: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """The matrices that the reflections in these walls generate, starting with the identity."""
    elements = [np.eye(normals.shape[1])]
    for element in elements:
        for normal in normals:
            image = element - 2 * np.outer(element @ normal, normal)
            if all(abs(image - known).max() > 1e-3 for known in elements):
                elements.append(image)
    return elements
