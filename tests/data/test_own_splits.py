"""A user's own split and groups, as a column, a file or an array."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import io

from geomnn.data import read_own_graph, read_own_matrices

PARTS = np.array(["train", "Test", "val", "train", "none", "test"])
SPLIT = [[0, 3], [2], [1, 5]]
MASKS = {
    f"my_{part}": np.isin(np.arange(6), rows) * 1 for part, rows in zip(("train", "val", "test"), SPLIT, strict=True)
}
NODES = pd.DataFrame({"node": list("abcdef"), "blood_test": [0, 1] * 3, "kind": list("xyxyxy")})
EDGES = pd.DataFrame({"source": list("abcde"), "target": list("bcdef")})
MATRICES = np.eye(2) * np.ones((6, 1, 1))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="given.csv"):
    Path(name).write_text(content if isinstance(content, str) else content.to_csv(index=False))
    return name


def lists(split):
    return [part.tolist() for part in split]


def indices():
    np.savez("split.npz", x=np.ones((6, 2)), **dict(zip(("train_idx", "val_idx", "test_idx"), SPLIT, strict=True)))
    return "split.npz"


def matlab_indices(kind):
    lists = {"train_idx": [1, 4], "val_idx": [3], "test_idx": [2, 6]}
    io.savemat("split.mat", {name: np.array(rows, kind) for name, rows in lists.items()})
    return "split.mat"


WAYS = {
    "column": lambda: "fold",
    "three columns": lambda: "my_train,my_val,my_test",
    "array": lambda: PARTS,
    "one column in a file": lambda: saved("\n".join(PARTS)),
    "the same under a header": lambda: saved("\n".join(["split", *PARTS])),
    "three columns in a file": lambda: saved(pd.DataFrame(MASKS)),
    "lists of rows": indices,
    "MATLAB's lists": lambda: matlab_indices(float),
    "MATLAB's lists of integers": lambda: matlab_indices(int),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_split_is_read_and_is_no_feature(way):
    table = saved(NODES.assign(fold=PARTS, **MASKS), "nodes.csv")
    graph = read_own_graph(EDGES, table, label="kind", split=WAYS[way]())
    assert (lists(graph.data.split), graph.features) == (SPLIT, ["blood_test"])
    assert lists(read_own_matrices(MATRICES, table, label="kind", split=WAYS[way]()).split) == SPLIT


@pytest.mark.parametrize("header", ["node,split\n", "who,where\n"])
def test_a_file_with_names_may_have_any_order_and_leave_nodes_out(header):
    file = saved(header + "f,test\nd,train\nc,val\nb,test\na,train\n")
    assert lists(read_own_graph(EDGES, NODES, label="kind", split=file).data.split) == SPLIT


def test_a_frame_indexed_by_names_may_have_any_order():
    frame = pd.DataFrame({"split": PARTS}, list("abcdef"))[::-1]
    assert lists(read_own_graph(EDGES, NODES, label="kind", split=frame).data.split) == SPLIT


def labels_by_name(edges, nodes, label):
    graph = read_own_graph(edges, nodes, label=label)
    return {name: graph.classes[k] for name, k in zip(graph.names, graph.data.labels, strict=True)}


@pytest.mark.parametrize("names", [list("abcdef"), list(range(6))], ids=["text", "numbers"])
def test_a_series_never_gives_a_node_the_label_of_another(names):
    edges = pd.DataFrame({"source": names[:-1], "target": names[1:]})
    nodes, expected = NODES.assign(node=names), dict(zip(map(str, names), "xyxyxy", strict=True))
    kinds, shuffled = pd.Series(list("xyxyxy"), names)[::-1], nodes[::-1]
    assert labels_by_name(edges, None, kinds) == expected
    assert labels_by_name(edges, nodes, kinds.rename_axis("node")) == expected
    assert labels_by_name(edges, shuffled, shuffled["kind"]) == expected
    assert labels_by_name(edges, shuffled.reset_index(drop=True), nodes.set_index("node")["kind"]) == expected


def test_labels_by_name_in_a_dict_or_beside_a_space():
    expected = dict(zip("fedcba", "110100", strict=True))
    pairs = "".join(f"{name} {label}\n" for name, label in expected.items())
    for label in (expected, saved(pairs), saved(f"node label\n{pairs}", "headed.txt")):
        assert labels_by_name(EDGES, None, label) == expected


def test_the_column_that_the_labels_were_taken_from_is_no_feature():
    nodes = NODES.assign(age=range(6))
    for label in (nodes["blood_test"].to_numpy(), [False, True, False, True, None, True]):
        graph = read_own_graph(EDGES, nodes, label=label)
        assert (graph.features, graph.data.features[:, 0].tolist()) == (["age"], [*range(6)])


@pytest.mark.parametrize("split", [([0, 1, 2], [3, 4]), {"train": [0, 1, 2], "test": [3, 4, 5]}], ids=["tuple", "dict"])
def test_lists_of_rows_are_told_from_parts(split):
    with pytest.raises(ValueError, match="and not list rows"):
        read_own_graph(EDGES, NODES, label="kind", split=split)


def test_two_tuples_are_two_edges():
    assert read_own_graph([(0, 1), (2, 3)]).data.edges.tolist() == [[0, 1], [2, 3]]


@pytest.mark.parametrize("axis", [0, 2])
def test_as_many_matrices_as_channels_in_a_mat_file(axis):
    matrices = np.array([[[2.0, 1], [1, 3]], [[5, -1], [-1, 4]]])
    io.savemat("x.mat", {"covariances": np.moveaxis(matrices, 0, axis)})
    assert np.array_equal(read_own_matrices("x.mat", labelled=False).matrices, matrices)


def test_an_index_that_may_or_may_not_name_the_nodes():
    edges, x, kinds = [(0, 1), (1, 2), (4, 5)], np.ones((6, 2)), NODES["kind"]
    assert [*labels_by_name(edges, x, kinds.set_axis(list("uvwxyz"))).values()] == list("xyxyxy")
    with pytest.raises(ValueError, match=r"rename_axis.*to_numpy"):
        read_own_graph(edges, x, label=kinds[::-1])


def test_nodes_that_only_the_edges_name_have_no_order():
    for label in (list("xyxyxy"), saved("label\nx\ny\nx\ny\nx\ny\n")):
        with pytest.raises(ValueError, match="need the nodes' names beside them"):
            read_own_graph(EDGES, label=label)
        assert labels_by_name([(5, 4), (3, 2), (1, 0)], None, label) == dict(zip("012345", "xyxyxy", strict=True))


@pytest.mark.parametrize("test", [[0, 1, 0, 1, 1, 1], [0, 0, 0, 1, 1, 1]], ids=["overlapping", "repeating"])
def test_a_split_that_counts_rows_twice_names_a_sound_one(test):
    nodes = NODES.assign(old_train=[1, 2, 1, 0, 0, 0], old_test=test, new_split=PARTS)
    with pytest.raises(ValueError, match="give --split new_split, or leave out --split"):
        read_own_graph(EDGES, nodes, label="kind", split="old_train,old_test")


def test_unlabelled_rows_leave_the_split_and_one_mask_leaves_the_rest_to_test():
    nodes = NODES.assign(kind=["x", "y", "x", "y", "", "x"], is_train=np.arange(6) < 3)
    assert lists(read_own_graph(EDGES, nodes, label="kind", split="is_train").data.split) == [[0, 1, 2], [], [3, 5]]


def test_groups_are_read_and_are_no_feature():
    nodes = NODES.assign(site=[7, 7, 3, 3, 9, 7])
    for groups in ("site", nodes["site"], saved(nodes[["node", "site"]][::-1])):
        graph = read_own_graph(EDGES, nodes, label="kind", groups=groups)
        assert (graph.groups.tolist(), graph.features) == ([1, 1, 0, 0, 2, 1], ["blood_test"])
    with pytest.raises(ValueError, match="holds 'site'"):
        read_own_graph(EDGES, nodes, groups="site", features=["site"])


def test_a_split_of_the_edges():
    rows = "source,target,split,is_edge\nb,a,train,1\nb,c,train,1\nc,d,val,1\na,f,val,0\ne,d,test,1\na,c,test,0\n"
    links = read_own_graph(EDGES, NODES, split=saved(rows)).links
    assert links.train.tolist() == [[0, 1], [1, 2]]
    assert (lists(links.validation), lists(links.test)) == ([[[2, 3]], [[0, 5]]], [[[3, 4]], [[0, 2]]])
    links = read_own_graph(EDGES, NODES, split=saved("source,target,split\nd,c,test\n")).links
    assert (links.train.tolist(), lists(links.test)) == ([[0, 1], [1, 2], [3, 4], [4, 5]], [[[2, 3]], []])
    with pytest.raises(ValueError, match="give it to --split"):
        read_own_graph(saved(rows), NODES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("node,split\na,train\nz,test\n", "row 3: .*'z'"),
        ("node,split\na,train\nb,test\na,test\n", "row 4: .*'a'"),
        ("node,split\na,train\nb,holdout\n", "not 'holdout'"),
        ("node,split\na,train\nb,val\n", "both to train and to test"),
        ("node,train,test\na,1,1\nb,0,1\n", "1 rows are in several parts"),
        (pd.Series(PARTS, name="split").to_csv(), "row index may not name the nodes"),
        ("split\ntrain\ntest\n", "has 2 .*, for the 6 nodes"),
        ("source,target,split\na,b,train\nb,a,test\n", "row 3: this edge is also in another part"),
        ("source,target,split,is_edge\na,b,test,1\nb,c,test,0\n", "row 3: .* but the graph has it"),
    ],
)
def test_a_faulty_split_is_refused(content, message):
    with pytest.raises(ValueError, match=message):
        read_own_graph(EDGES, NODES, label="kind", split=saved(content))
