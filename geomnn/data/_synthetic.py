"""Synthetic datasets, for the demonstrations."""

import numpy as np
from scipy import linalg

from ._containers import Covariances, GraphData, undirected


def epidemic(nodes: int = 1000, seed: int = 0) -> GraphData:
    """A random tree of contacts, in which a node's label says whether an infection from the root reached it.

    Three traits are inherited with noise. The viral load is inherited too, and falls in hosts whose first two traits
    disagree. A node is infected if its load is above the median. The features are the traits and a noisy test
    of the load.
    """
    random = np.random.default_rng(seed)
    parents = (np.arange(nodes) * random.uniform(0.2, 0.5, nodes)).astype(np.int64)
    traits, load = random.normal(scale=0.5, size=(nodes, 3)), np.zeros(nodes)
    for node in range(1, nodes):
        traits[node] += traits[parents[node]]
        load[node] = load[parents[node]] + np.tanh(traits[node, 0] * traits[node, 1])
    features = np.column_stack([traits, load + random.normal(scale=load.std(), size=nodes)])
    edges = undirected(np.stack([parents, np.arange(nodes)], 1)[1:], nodes)
    return GraphData(edges, features, (load > np.median(load)).astype(np.int64))


def covariance_classes(count: int = 360, n: int = 6, classes: int = 3, seed: int = 0) -> Covariances:
    """Sample covariances of ``4 n`` frames. Each class has its own true covariance, and each recording its own gain."""
    random, labels = np.random.default_rng(seed), np.arange(count) % classes
    mixing = linalg.expm(random.normal(scale=0.25 / np.sqrt(n), size=(classes, n, n)))
    frames = mixing[labels] @ random.normal(size=(count, n, 4 * n)) * random.lognormal(sigma=0.3, size=(count, 1, 1))
    return Covariances(frames @ frames.swapaxes(1, 2) / (4 * n), labels, np.arange(count) >= 2 * count // 3)
