"""The readers and the search for Gromov's δ that the claims about data rest on."""

import collections
import itertools
import pickle
import sys
import types

import numpy as np
import pytest

from verify.rresnet import datasets, gromov


def write(folder, name, content):
    (folder / name).parent.mkdir(parents=True)
    (folder / name).write_bytes(content)


def networkx_pickle(**attributes):
    """What networkx would write, from a stand-in that is gone again before the file is read."""
    module = types.ModuleType("networkx.classes.graph")
    module.Graph = type("Graph", (), {"__module__": module.__name__})
    graph = module.Graph()
    vars(graph).update(attributes, node_dict_factory=dict)
    with pytest.MonkeyPatch.context() as patch:
        for name in ("networkx", "networkx.classes", module.__name__):
            patch.setitem(sys.modules, name, module)
        return pickle.dumps(graph, protocol=3)


@pytest.mark.parametrize("inner", [".", "hgcn"])
def test_readers(tmp_path, inner):
    nodes = {70: {"feat": [0.5, 1.0]}, 3: {"feat": [2.0, 3.0]}, 9: {"feat": [4.0, 5.0]}}
    routes = {70: {9: {}}, 3: {3: {}}, 9: {70: {}}}
    write(tmp_path / inner, "airport/airport.p", networkx_pickle(_node=nodes, _adj=routes))
    citations = collections.defaultdict(list, {0: [2, 2], 1: [], 2: [0]})
    write(tmp_path / inner, "cora/ind.cora.graph", pickle.dumps(citations, protocol=2))
    write(tmp_path / inner, "disease_lp/disease_lp.edges.csv", b"0,1\n3,1\n1,2\n")
    graphs = [read(tmp_path) for read in (datasets.airport, datasets.cora, datasets.disease)]
    assert [graph.nodes for graph in graphs] == [3, 3, 4]
    assert [graph.edges.tolist() for graph in graphs] == [[[0, 2], [1, 1]], [[0, 2]], [[0, 1], [1, 2], [1, 3]]]
    assert graphs[0].columns.tolist() == [[0.5, 1], [2, 3], [4, 5]]


def test_a_missing_file_is_a_skip_that_names_it(tmp_path):
    with pytest.raises(pytest.skip.Exception, match=r"cora/ind\.cora\.graph"):
        datasets.cora(tmp_path)


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    class Toucher:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    write(tmp_path, "cora/ind.cora.graph", pickle.dumps(Toucher()))
    with pytest.raises(ValueError, match=r"ind\.cora\.graph is refused: it names _?io\.open"):
        datasets.cora(tmp_path)
    assert not (tmp_path / "touched").exists()


def test_an_empty_pickle_is_refused(tmp_path):
    write(tmp_path, "airport/airport.p", b"")
    with pytest.raises(ValueError, match=r"airport\.p is refused"):
        datasets.airport(tmp_path)


def cycle(nodes):
    return datasets.Graph(nodes, np.array([(node, (node + 1) % nodes) for node in range(nodes)]))


def test_delta_of_known_graphs():
    assert [gromov.delta(cycle(nodes)) for nodes in (3, 4, 5, 8, 12)] == [0, 1, 0.5, 2, 3]
    assert gromov.delta(datasets.Graph(5, np.array([[0, 1], [0, 2], [2, 3], [2, 4]]))) == 0
    assert gromov.sums(cycle(8), [0, 2, 4, 6]) == [8, 4, 4]
    with pytest.raises(ValueError, match="not in one component"):
        gromov.sums(cycle(4)._replace(nodes=5), [0, 1, 2, 4])


def test_pruned_search_agrees_with_trying_every_quadruple():
    random, seen = np.random.default_rng(0), set()
    a, b, c, e = np.array(list(itertools.combinations(range(24), 4))).T
    for _ in range(100):
        graph = datasets.Graph(24, random.integers(24, size=(random.integers(18, 50), 2)))
        d = gromov.distances(gromov.adjacency(graph))
        connected = np.min([d[a, b], d[a, c], d[a, e]], axis=0) != gromov.APART
        _, middle, largest = np.sort([d[a, b] + d[c, e], d[a, c] + d[b, e], d[a, e] + d[b, c]], axis=0)
        seen.add(expected := (largest - middle)[connected].max() / 2)
        assert gromov.delta(graph) == expected
    assert seen >= {0, 0.5, 1, 1.5, 2}
