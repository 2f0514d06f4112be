"""The same data from compressed tables, Parquet, archives, arrays and data frames; and the limits on their size."""

import subprocess
import sys

import click
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from click.testing import CliRunner
from scipy import io, sparse

from geomnn.cli._reading import reading_options
from geomnn.data import _files, read_own_graph, read_own_matrices

EDGES = np.array([[0, 1], [0, 5], [1, 2], [2, 3], [3, 4]])
ADJACENCY = sparse.coo_array((np.ones(5), EDGES.T), shape=(6, 6)).tocsr()
FEATURES = np.arange(18.0).reshape(6, 3) / 4
LABELS = np.array([0, 1, 1, 0, 0, 1])
NAMES = np.array(["007", "NA", "1e3", "a, b", "Zürich", "7"])
NODES = pd.DataFrame({"node": NAMES, **dict(zip("abc", FEATURES.T, strict=True)), "label": LABELS})
LINKS = pd.DataFrame(NAMES[EDGES], columns=["source", "target"])
MATRICES = np.array([[2.0, 1], [1, 3]]) * np.arange(1, 7)[:, None, None]
HERMITIAN = MATRICES + np.array([[0, 0.5j], [-0.5j, 0]])


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_graph(graph, names=NAMES):
    assert graph.names == list(map(str, names))
    assert graph.data.edges.tolist() == EDGES.tolist()
    assert graph.data.features.tolist() == FEATURES.tolist()
    assert (graph.classes, graph.data.labels.tolist()) == (["0", "1"], LABELS.tolist())


def save(frame, name, **options):
    if name.endswith(".parquet"):
        return frame.to_parquet(name, **options)
    if not name.endswith(".zst"):
        return frame.to_csv(name, **options)
    with pa.output_stream(name) as file:
        return file.write(frame.to_csv(**options).encode())


SUFFIXES = [".csv", ".csv.gz", ".csv.bz2", ".csv.xz", ".csv.zip", ".csv.zst", ".parquet"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("nodes", [NODES, NODES.set_index("node"), NODES.set_index(NAMES).iloc[:, 1:]], ids=list("abc"))
def test_tables_in_every_format(suffix, nodes):
    save(nodes, f"nodes{suffix}")
    save(LINKS, f"edges{suffix}")
    assert_graph(read_own_graph(f"edges{suffix}", f"nodes{suffix}", label="label"))


@pytest.mark.parametrize("name", ["a*.csv", "[a].csv", "it's;.csv", "a?.parquet", "s3:/bucket/a.parquet", "~a.csv"])
def test_a_path_is_taken_literally(tmp_path, name):
    for decoy in ("a.csv", "ab.csv", "ab.parquet"):
        save(LINKS[:2], decoy)
    save(LINKS, made := f"made{(tmp_path / name).suffix}")
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / made).rename(name)
    assert_graph(read_own_graph(name, NODES, label="label"))


PACKED = NODES[["node", "label"]].assign(x=list(FEATURES))
IN_MEMORY = {
    "frames": (LINKS, NODES, "label"),
    "categories": (LINKS.astype("category"), NODES.astype({"node": "category", "label": "category"}), "label"),
    "other columns": (LINKS, NODES.assign(day=pd.Timestamp(0), photo=b"\xff", tags=[["a"]] * 6, none=None), "label"),
    "nullable types": (LINKS.convert_dtypes(), NODES.convert_dtypes(), "label"),
    "labels apart": (NAMES[EDGES].tolist(), NODES.drop(columns="label"), NODES["label"].astype(float)),
    "Arrow": (pa.table(LINKS), pa.table(PACKED), "label"),
    "lists in cells": (LINKS, PACKED, "label"),
    "dicts": (LINKS.to_dict("list"), {"node": NAMES, "x": FEATURES}, LABELS.tolist()),
    "a matrix beside names": (ADJACENCY, NODES, "label"),
    "a named matrix": (pd.DataFrame(ADJACENCY.toarray(), NAMES, NAMES).iloc[::-1, ::-1], NODES, "label"),
}


@pytest.mark.parametrize("form", IN_MEMORY)
def test_tables_in_memory(form):
    edges, nodes, label = IN_MEMORY[form]
    assert_graph(read_own_graph(edges, nodes, label=label, edge_layout="matrix" if form == "a named matrix" else None))


ARRAYS = {
    "rows": EDGES,
    "edge_index": torch.tensor(EDGES.T),
    "floats": EDGES.astype(float),
    "dense": ADJACENCY.toarray().astype(bool),
    "sparse": ADJACENCY + ADJACENCY.T,
}


@pytest.mark.parametrize("form", ARRAYS)
def test_arrays_in_memory(form):
    for features in (
        FEATURES,
        FEATURES.tolist(),
        torch.tensor(FEATURES, requires_grad=True),
        sparse.csr_array(FEATURES),
        pd.DataFrame(FEATURES),
    ):
        assert_graph(read_own_graph(ARRAYS[form], features, label=LABELS), range(6))


def test_an_array_takes_the_names_of_its_features_in_order():
    assert read_own_graph(None, FEATURES, features=list("cab")).data.features.tolist() == FEATURES.tolist()
    with pytest.raises(ValueError, match="holds 3 numbers, not 2"):
        read_own_graph(None, FEATURES, features=list("ab"))


@pytest.mark.parametrize("kind", [float, "Float64", object])
def test_a_missing_value_in_memory_has_its_row(kind):
    nodes = NODES.assign(b=NODES["b"].where(np.arange(6) != 4).astype(kind))
    with pytest.raises(ValueError, match=r"nodes, row 4 \(counted from 0\): the value of 'b' is missing"):
        read_own_graph(LINKS, nodes)
    found = read_own_graph(LINKS, NODES, label=pd.Series([1, 2, None, 1, 2, 1]).astype(kind))
    assert (found.classes, found.data.labels.tolist()) == (["1", "2"], [0, 1, -1, 0, 1, 0])


def test_a_frames_index_never_rewires_the_graph():
    with pytest.raises(ValueError, match="node-column"):
        read_own_graph(EDGES, pd.DataFrame({"user": [3, 5, 0, 1, 4, 2], "age": 1.0}))


def in_parts(stem, matrix):
    return {f"{stem}_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}


ARCHIVES = {
    "list.npz": {"edges": EDGES, "features": FEATURES, "labels": LABELS},
    "pyg.npz": {"edge_index": EDGES.T, "x": FEATURES, "labels": LABELS},
    "parts.npz": in_parts("adj", ADJACENCY) | in_parts("attr", sparse.csr_array(FEATURES)) | {"labels": LABELS},
    "sparse.mat": {"Network": ADJACENCY, "Attributes": sparse.csc_array(FEATURES), "Labels": LABELS[:, None]},
    "list.mat": {"edges": EDGES + 1.0, "X": FEATURES, "labels": LABELS.astype(float)},
}


def archive(name, arrays):
    io.savemat(name, arrays, do_compression=True) if name.endswith(".mat") else np.savez_compressed(name, **arrays)
    return name


@pytest.mark.parametrize("name", ARCHIVES)
@pytest.mark.parametrize("twice", [False, True])
def test_a_graph_in_an_archive(name, twice):
    graph = read_own_graph(archive(name, ARCHIVES[name]), name if twice else None, label="labels")
    assert_graph(graph, np.arange(6) + name.endswith(".mat"))


def test_arrays_in_files_of_their_own():
    sparse.save_npz("a.npz", ADJACENCY)
    sparse.save_npz("x.npz", sparse.csr_array(FEATURES))
    np.save("y.npy", LABELS)
    assert_graph(read_own_graph("a.npz", "x.npz", label="y.npy"), range(6))
    assert read_own_graph("a.npz").data.features.shape == (6, 0)
    with pytest.raises(ValueError, match="--array"):
        read_own_graph(archive("two.npz", {"edges": EDGES, "adj": np.ones((6, 6))}))
    assert read_own_graph("two.npz", array="edges").data.edges.tolist() == EDGES.tolist()


def test_a_matrix_is_not_laid_over_numbered_nodes_in_another_order():
    with pytest.raises(ValueError, match="out of order"):
        read_own_graph(ADJACENCY, NODES.assign(node=[3, 5, 0, 1, 4, 2]))
    with pytest.raises(ValueError, match="for 6 nodes, but there are 5"):
        read_own_graph(ADJACENCY, NODES[:5])


STACKS = {"real": MATRICES, "complex": HERMITIAN, "bank": np.stack([HERMITIAN, 2 * HERMITIAN, HERMITIAN.conj()], 1)}


@pytest.mark.parametrize("kind", STACKS)
def test_matrices_keep_their_shape_and_imaginary_parts(tmp_path, kind):
    x = STACKS[kind]
    np.save("x.npy", x)
    (tmp_path / "all").mkdir()
    for number, matrix in enumerate(x):
        np.save(f"all/{number}_{LABELS[number]}.npy", matrix)
    archives = [(archive(name, {"covs": x, "y": LABELS}),) for name in ("x.npz", "x.mat")]
    for arguments in ((x, LABELS), ("x.npy", pd.Series(LABELS)), ("all",), *archives):
        found = read_own_matrices(*arguments)
        assert found.matrices.dtype == x.dtype
        assert (found.matrices.tolist(), found.labels.tolist()) == (x.tolist(), LABELS.tolist())


def test_matrices_as_matlab_stacks_them():
    cells, words = np.empty(6, object), np.array(["left", "right"], object)[LABELS]
    cells[:] = list(MATRICES)
    for x in (np.moveaxis(MATRICES, 0, 2), cells):
        found = read_own_matrices(archive("x.mat", {"C": x, "label": words}))
        assert (found.matrices.tolist(), found.classes) == (MATRICES.tolist(), ["left", "right"])


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".npz", ".mat"])
def test_the_limit_is_on_the_unpacked_size(monkeypatch, suffix):
    monkeypatch.setattr(_files, "MOST_BYTES", 2**16)
    if suffix in (".npz", ".mat"):
        archive(f"big{suffix}", {"adj": sparse.csr_array(np.ones((99, 99))) if suffix == ".mat" else np.ones((99, 99))})
    else:
        save(pd.DataFrame({"source": ["a" * 1000] * 100, "target": "b"}), f"big{suffix}")
    with pytest.raises(ValueError, match=r"big\..* is larger than"):
        read_own_graph(f"big{suffix}")


def test_a_table_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(ValueError, match="larger than the 1 GiB"):
        read_own_graph("huge.csv")


@pytest.mark.parametrize("suffix", [*SUFFIXES[1:], ".npz", ".mat"])
def test_half_a_file_is_an_error_that_names_it(tmp_path, suffix):
    path = tmp_path / f"half{suffix}"
    archive(path.name, {"edges": EDGES}) if suffix in (".npz", ".mat") else save(LINKS, path.name)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"half\..* is not a whole"):
        read_own_graph(path)


def test_arrays_load_no_table_reader():
    archive("x.npz", {"covs": MATRICES, "y": LABELS})
    code = "import sys, geomnn.cli; geomnn.data.read_own_matrices('x.npz'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pyarrow", "pandas", "chardet", "clevercsv"} & set(loaded)


def test_the_commands_options_reach_the_readers():
    seen = []
    command = click.command("read")(reading_options(lambda reading: seen.append(reading)))
    for flags in ("", "--delimiter tab --no-header --edges-header --edge-columns b,a"):
        CliRunner().invoke(command, flags.split(), catch_exceptions=False)
    assert seen == [{}, {"delimiter": "\t", "header": False, "edges_header": True, "edge_columns": ["b", "a"]}]
    with pytest.raises(ValueError, match="--decimal is for graphs"):
        read_own_matrices(MATRICES, LABELS, decimal=",")
