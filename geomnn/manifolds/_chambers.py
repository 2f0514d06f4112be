"""Rules for the directions of ``R^n``, whose axes the Weyl group of SPD(n) permutes."""

import itertools
import math

import torch

from .._numerics.quadrature import Rule, legendre_rule


def chamber_rule(n: int, resolution: int, folded: bool) -> Rule:
    """Gauss nodes on the unit sphere's part with ascending entries of positive sum, and unless ``folded`` its images.

    They crowd at the walls ``a_i = a_j``, where the Plancherel density has poles near by. ``n`` is 2 or 3.
    """
    latitude, weights = legendre_rule(resolution, 0, math.pi / 2)
    traceless = torch.tensor([[-1.0, 1.0]], dtype=torch.float64) / math.sqrt(2)
    if n == 3:
        longitude, arcs = legendre_rule(math.ceil(0.6 * resolution), 0, math.pi / 3)
        wall, normal = torch.tensor([[-1.0, -1.0, 2.0], [-1.0, 1.0, 0.0]], dtype=torch.float64)
        traceless = longitude.cos().outer(wall / math.sqrt(6)) + longitude.sin().outer(normal / math.sqrt(2))
        weights = (weights * latitude.sin()).outer(arcs).flatten()
    nodes = (latitude.cos()[:, None, None] / math.sqrt(n) + latitude.sin()[:, None, None] * traceless).flatten(0, 1)
    images = [sign * nodes[:, order] for sign in (1, -1) for order in itertools.permutations(range(n))]
    return Rule(nodes, len(images) * weights) if folded else Rule(torch.cat(images), weights.repeat(len(images)))
