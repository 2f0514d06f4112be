"""The readers for the files that the datasets' owners publish, on small files of that layout and on the real ones."""

import collections
import csv
import pickle
import random
import sys
import types

import numpy as np
import pytest
from scipy import sparse

import geomnn as gm
from geomnn.data import disjoint, hgcn_links, random_links, stratified
from geomnn.experiments import read_covariances, read_graph, read_sequences
from geomnn.experiments._protocols import problem_for


def write(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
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
def test_airport(tmp_path, inner):
    populations = {70: 0.9, 3: 1.0, 9: 1.2, 4: 1.3}
    nodes = {node: {"feat": [node, 0, 0, 0, population]} for node, population in populations.items()}
    write(
        tmp_path / inner, "airport/airport.p", networkx_pickle(_node=nodes, _adj={70: {9: {}}, 3: {3: {}}, 9: {70: {}}})
    )
    graph = read_graph(tmp_path, "airport")
    assert graph.edges.tolist() == [[0, 2], [1, 1]]
    assert graph.features[:, 0].tolist() == [70, 3, 9, 4]
    assert graph.labels.tolist() == [0, 1, 2, 3]
    problem = problem_for("airport", "nc", tmp_path)
    assert problem.features[:, 4:].argmax(1).tolist() == [1, 1, 1, 0]
    assert not np.isin(problem.features, [0.9, 1.2, 1.3]).any()


def write_disease(folder, labels=(1, 0, 0, 1)):
    write(folder, "disease_nc/disease_nc.edges.csv", b"7,1\r\n3,1\r\n1,2\r\n")
    sparse.save_npz(folder / "disease_nc/disease_nc.feats.npz", sparse.csr_matrix(np.diag([1.0, 2, 3, 4])))
    np.save(folder / "disease_nc/disease_nc.labels.npy", np.array(labels, dtype=float))


def test_disease_numbers_its_nodes_as_the_edges_first_name_them(tmp_path):
    write_disease(tmp_path)
    graph = read_graph(tmp_path, "disease_nc")
    assert graph.edges.tolist() == [[0, 1], [1, 2], [1, 3]]
    assert graph.features.tolist() == np.diag([1, 2, 3, 4]).tolist()
    assert graph.labels.tolist() == [1, 0, 0, 1]
    write_disease(tmp_path, labels=(1, 0, 0))
    with pytest.raises(ValueError, match="4 feature rows and 3 labels"):
        read_graph(tmp_path, "disease_nc")


def test_pubmed_puts_its_test_rows_in_place(tmp_path):
    features, classes = np.arange(10.0).reshape(5, 2), np.eye(3, dtype=np.int32)[[0, 1, 2, 2, 1]]
    parts = {"allx": sparse.csr_matrix(features[:3]), "tx": sparse.csr_matrix(features[[4, 3]])}
    parts |= {"y": classes[:2], "ally": classes[:3], "ty": classes[[4, 3]]}
    parts["graph"] = collections.defaultdict(list, {0: [4, 4], 1: [2], 2: [1], 3: [], 4: [0]})
    for name, part in parts.items():
        write(tmp_path, f"pubmed/ind.pubmed.{name}", pickle.dumps(part, protocol=3))
    write(tmp_path, "pubmed/ind.pubmed.test.index", b"4\n3\n")
    graph = read_graph(tmp_path, "pubmed")
    assert graph.features.tolist() == features.tolist()
    assert graph.labels.tolist() == [0, 1, 2, 2, 1]
    assert graph.edges.tolist() == [[0, 4], [1, 2]]
    assert [part.tolist() for part in graph.split] == [[0, 1], [2], [3, 4]]


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    class Toucher:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    write(tmp_path, "airport/airport.p", pickle.dumps(Toucher()))
    with pytest.raises(ValueError, match=r"airport\.p is refused: it names _?io\.open"):
        read_graph(tmp_path, "airport")
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs\n", pickle.dumps([1, 2])])
def test_a_file_that_is_no_graph_is_named(tmp_path, content):
    write(tmp_path, "airport/airport.p", content)
    with pytest.raises(ValueError, match="does not hold HGCN's airport"):
        read_graph(tmp_path, "airport")


def test_covariance_folders(tmp_path):
    names = [f"{number:02}_40_{label}.npy" for number, label in enumerate([10, 2, 2, 10, 0, 0])]
    for number, name in enumerate(names):
        for folder in (tmp_path / "hdm05", tmp_path / "afew" / ("val" if number > 3 else "train")):
            write(folder, f"._{name}", b"left by an archiver")
            np.save(folder / name, (number + 1) * np.eye(2, dtype=np.complex64))
    flat, nested = read_covariances(tmp_path / "hdm05"), read_covariances(tmp_path / "afew")
    for data in (flat, nested):
        assert data.matrices[:, 0, 0].tolist() == [1, 2, 3, 4, 5, 6]
        assert data.labels.tolist() == [2, 1, 1, 2, 0, 0]
    assert nested.is_test.tolist() == [False] * 4 + [True] * 2
    shuffled = names.copy()
    random.Random(0).shuffle(shuffled)
    assert flat.is_test.tolist() == [name in shuffled[:3] for name in names]
    np.save(tmp_path / "hdm05" / names[3], np.ones((2, 2)))
    with pytest.raises(ValueError, match=r"03_40_10\.npy is singular"):
        read_covariances(tmp_path / "hdm05")


def test_sequences_end_at_their_lengths(tmp_path):
    padded = np.array([[[1, 3, 0], [5, 5, 0]], [[0, 1, 2], [0, 0, 3]]], dtype=np.float32)
    np.savez(tmp_path / "a.npz", X=padded, lengths=[2, 3], labels=[1, 0], is_train=[True, False])
    data = read_sequences(tmp_path / "a.npz")
    np.testing.assert_allclose(data.matrices, [[[2.001, 0], [0, 0.001]], [[1.002, 1.5], [1.5, 3.002]]], atol=1e-14)
    assert data.is_test.tolist() == [False, True]


def test_our_split_is_disjoint_even_and_without_the_unlabelled():
    labels = np.random.default_rng(0).permutation(np.repeat([-1, 0, 1, 2], [50, 200, 99, 1]))
    split = stratified(labels, seed=3)
    assert np.sort(np.concatenate(split)).tolist() == np.flatnonzero(labels >= 0).tolist()
    for part in split[1:]:
        assert np.abs(np.bincount(labels[part]) - [30, 15]).max() <= 1
    assert split.test.tolist() != stratified(labels, seed=4).test.tolist()


def test_our_link_split_holds_out_edges_and_pairs_that_are_none():
    edges = np.array([(node, node + step) for node in range(50) for step in (1, 2)])
    split = random_links(edges, 52, seed=0)
    held = np.concatenate([split.train, split.validation.edges, split.test.edges])
    assert sorted(held.tolist()) == edges.tolist()
    others = np.concatenate([split.validation.others, split.test.others])
    assert len(np.unique(others, axis=0)) == 15
    assert (others[:, 1] - others[:, 0] > 2).all()


def converted(data, name, file):
    """The same datasets as plain tables, which other code made from the owners' files."""
    if not (path := data / "graphs" / name / file).exists():
        pytest.skip(f"needs graphs/{name}/{file}")
    with path.open(encoding="utf-8") as stream:
        header, *rows = csv.reader(stream)
    return dict(zip(header, np.array(rows).T, strict=True))


@pytest.mark.parametrize("name", ["airport", "disease_lp", "cora"])
def test_the_real_graphs_and_their_splits_match_the_converted_ones(data, name):
    edges, nodes, links = (converted(data, name, f"{file}.csv") for file in ("edges", "nodes", "lp_split"))
    graph = read_graph(data, name)
    assert np.array_equal(graph.edges.T, np.array(list(edges.values()), dtype=int))
    assert np.array_equal(graph.labels, nodes["label"].astype(int))
    split, pairs = hgcn_links(graph.edges, graph.nodes), np.array([links["source"], links["target"]], dtype=int).T
    parts = [("train", "1"), ("val", "1"), ("val", "0"), ("test", "1"), ("test", "0")]
    for found, (part, is_edge) in zip([split.train, *split.validation, *split.test], parts, strict=True):
        assert np.array_equal(found, pairs[(links["split"] == part) & (links["is_edge"] == is_edge)])
    if name == "cora":
        arrays = np.load(data / "graphs/cora/cora.npz")
        assert np.array_equal(graph.features, arrays["features"])
        assert all(map(np.array_equal, graph.split, (arrays[f"{part}_idx"] for part in ("train", "val", "test"))))
        return
    columns = list(nodes)[3:8] if name == "airport" else list(nodes)[1:12]
    assert np.array_equal(graph.features.T, np.array([nodes[column] for column in columns], dtype=float))
    if name == "airport":
        for part, published, ours in zip(("train", "val", "test"), graph.split, disjoint(graph.nodes), strict=True):
            assert np.array_equal(np.bincount(published, minlength=graph.nodes), nodes[f"hgcn_{part}"].astype(int))
            assert np.array_equal(np.sort(ours), np.flatnonzero(nodes["disjoint_split"] == part))


@pytest.mark.parametrize("name", ["Covariances", "GraphData", "Split"])
def test_datasets_that_a_release_pickled_find_their_classes(name):
    assert pickle.loads(f"cgeomnn.experiments._data\n{name}\n.".encode()) is getattr(gm.data, name)
