"""The search for Gromov's δ that the claims about data rest on."""

import collections
import itertools

import numpy as np
import pytest

from verify.rresnet import gromov

Graph = collections.namedtuple("Graph", "nodes edges")


def cycle(nodes):
    return Graph(nodes, np.array([(node, (node + 1) % nodes) for node in range(nodes)]))


def test_delta_of_known_graphs():
    assert [gromov.delta(cycle(nodes)) for nodes in (3, 4, 5, 8, 12)] == [0, 1, 0.5, 2, 3]
    assert gromov.delta(Graph(5, np.array([[0, 1], [0, 2], [2, 3], [2, 4]]))) == 0
    assert gromov.sums(cycle(8), [0, 2, 4, 6]) == [8, 4, 4]
    with pytest.raises(ValueError, match="not in one component"):
        gromov.sums(cycle(4)._replace(nodes=5), [0, 1, 2, 4])


def test_pruned_search_agrees_with_trying_every_quadruple():
    random, seen = np.random.default_rng(0), set()
    a, b, c, e = np.array(list(itertools.combinations(range(24), 4))).T
    for _ in range(100):
        graph = Graph(24, random.integers(24, size=(random.integers(18, 50), 2)))
        d = gromov.distances(gromov.adjacency(graph))
        connected = np.min([d[a, b], d[a, c], d[a, e]], axis=0) != gromov.APART
        _, middle, largest = np.sort([d[a, b] + d[c, e], d[a, c] + d[b, e], d[a, e] + d[b, c]], axis=0)
        seen.add(expected := (largest - middle)[connected].max() / 2)
        assert gromov.delta(graph) == expected
    assert seen >= {0, 0.5, 1, 1.5, 2}
