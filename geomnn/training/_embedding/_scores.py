"""Mean average precision and distortion (De Sa, Gu, Ré and Sala 2018), from a few rows of distances at a time."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...manifolds import Manifold
from ._adjacency import Adjacency, degrees, hops_from

# Up to this many nodes, scoring all of them takes less time than the default training.
_MOST_NODES_IN_FULL = 5000
_SAMPLED_NODES = 1000
_DISTANCES_AT_ONCE = 1 << 22


class EmbeddingScores(NamedTuple):
    """How well points on a manifold keep the structure of a graph.

    Attributes:
        map: The mean average precision, from 0 to 1. It is 1 if all neighbours of each node are strictly nearer to it
            than any other node.
        distortion: The mean of ``|d(a, b) / scale - hops(a, b)| / hops(a, b)`` over the pairs that a path joins.
        scale: The length on the manifold that stands for one edge. It minimises the distortion, which for more than
            2,048 nodes is that of a random sample of the pairs.
        sampled: Whether the means run over a random sample of the nodes, each against all others.
        scored_nodes: The number of nodes in the means. One without a neighbour is never among them.
        map_standard_error, distortion_standard_error: Those of the sampling, and so zero without it.

    Example:
        >>> path = [(0, 1), (1, 2)]
        >>> scores = gm.training.score_embedding(gm.Euclidean(1), [[0.0], [1.0], [3.0]], path)
        >>> scores.map, scores.scale  # the three pairs have the lengths 1, 2 and 1.5 per edge
        (1.0, 1.5)
        >>> round(scores.distortion, 4)  # the mean of 1/3, 1/3 and 0
        0.2222
    """

    map: float
    distortion: float
    scale: float
    sampled: bool
    scored_nodes: int
    map_standard_error: float
    distortion_standard_error: float


@torch.no_grad()
def score(
    graph: Adjacency,
    manifold: Manifold,
    points: Tensor,
    sample: int | None,
    seed: int,
    report: Callable[[float], None] = lambda fraction: None,
) -> EmbeddingScores:
    """``sample`` is the most nodes to score; None chooses by the size of the graph."""
    population = np.random.default_rng(seed).permutation(np.flatnonzero(degrees(graph)))
    sources = population[: sample or (None if len(population) <= _MOST_NODES_IN_FULL else _SAMPLED_NODES)]
    rows, scale = max(1, _DISTANCES_AT_ONCE // len(points)), None
    precisions, errors, pairs = list[float](), [], []
    for start in range(0, len(sources), rows):
        block = sources[start : start + rows]
        distances = manifold.cdist(points[torch.from_numpy(block).to(points.device)], points).cpu().numpy()
        if not np.isfinite(distances).all():
            first, second = np.argwhere(~np.isfinite(distances))[0]
            raise ValueError(f"the distance between the points {block[first]} and {second} is not finite")
        hops = hops_from(graph, block)
        precisions += map(_average_precision, distances, hops)
        is_joined = (hops > 0) & (hops < np.inf)
        ratios = distances / hops.clip(min=1)
        scale = scale or _best_scale(ratios[is_joined])
        errors.append(np.abs(ratios / scale - 1).sum(1, where=is_joined))
        pairs.append(is_joined.sum(1))
        report((start + len(block)) / len(sources))
    share = len(sources) / len(population)
    precision, precision_error = _ratio_estimate(np.array(precisions), np.ones(len(sources)), share)
    distortion, distortion_error = _ratio_estimate(np.concatenate(errors), np.concatenate(pairs), share)
    assert scale is not None
    return EmbeddingScores(precision, distortion, scale, share < 1, len(sources), precision_error, distortion_error)


def _average_precision(distances: np.ndarray, hops: np.ndarray) -> float:
    """The mean of ``i / rank`` over a node's ``i``-th nearest neighbours. In a tie every non-neighbour ranks first."""
    neighbours = np.sort(distances[hops == 1])
    others = np.sort(distances[(hops > 1) & (distances <= neighbours[-1])])
    places = np.arange(1, len(neighbours) + 1)
    return float(np.mean(places / (places + np.searchsorted(others, neighbours, side="right"))))


def _best_scale(ratios: np.ndarray) -> float:
    """``sum |r / s - 1| = sum r |1 / s - 1 / r|`` is least at the median of the ``r``, each weighted by itself."""
    ratios = np.sort(ratios)
    weights = ratios.cumsum()
    return float(ratios[np.searchsorted(weights, weights[-1] / 2)]) or 1.0


def _ratio_estimate(totals: np.ndarray, counts: np.ndarray, share: float) -> tuple[float, float]:
    """``sum(totals) / sum(counts)`` and its standard error, for a share of a population drawn without repeats."""
    ratio = totals.sum() / counts.sum()
    variance = (1 - share) * np.var(totals - ratio * counts, ddof=1) / len(totals)
    return float(ratio), float(math.sqrt(variance) / counts.mean())
