"""The layouts in which graphs are published. Each gives the right data, or names the option for it."""

import numpy as np
import pandas as pd
import pytest
import torch

from geomnn.data import read_own_graph

RING = [(node, (node + 1) % 6) for node in range(6)]
NAMES = [f"n{node}" for node in range(6)]
ADJACENCY = np.array([[int((i - j) % 6 in (1, 5)) for j in range(6)] for i in range(6)])


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def ring(names=NAMES, separator=",", tail=()):
    return lines([(names[i], names[j], *tail) for i, j in RING], separator)


def table(names=NAMES, separator="\t"):
    return lines([("id", "x", "kind"), *((name, i / 2, "ab"[i % 2]) for i, name in enumerate(names))], separator)


def assert_ring(graph, names=NAMES):
    names = list(map(str, names))
    assert sorted(graph.names) == sorted(names)
    found = [frozenset(graph.names[end] for end in edge) for edge in graph.data.edges]
    assert (len(found), set(found)) == (6, {frozenset((names[i], names[j])) for i, j in RING})


@pytest.fixture
def read(tmp_path):
    def read(edges, nodes=None, **options):
        paths = [content and tmp_path / f"{name}.txt" for name, content in (("edges", edges), ("nodes", nodes))]
        for path, content in zip(paths, (edges, nodes), strict=True):
            if path:
                path.write_text(content, encoding="utf-8")
        return read_own_graph(*paths, **options)

    return read


GRID = [str(divmod(node, 3)) for node in range(6)]
PROTEINS = [f"sp|P{node}|X" for node in range(6)]
IRISH = [f"O'{name}" for name in NAMES]
NUMBERS = list(range(6))
WORDS = ["the", "of", "from", "to", "source", "target"]
ODD = ["007", "7", "NA", "1e3", "1000", "7.0"]
HUGE = [10**20, 10**20 + 1, 2**31, 2**32, 999_999_999, 0]
SNAP = "# Directed graph (each pair is saved once): x.txt\n# Nodes: 6 Edges: 6\n# FromNodeId\tToNodeId\n"
LISTS = {
    "spaces": (ring(NAMES, " "), NAMES),
    "aligned": (lines([(f"{i:>4}", f"{j:>4} ") for i, j in RING], " "), NUMBERS),
    "networkx": (ring(NAMES, " ", ["{'weight': 1, 'colour': 'red'}"]), NAMES),
    "SNAP with spaces": (SNAP + ring(NUMBERS, " "), NUMBERS),
    "SNAP with tabs": (SNAP + ring(NUMBERS, "\t"), NUMBERS),
    "KONECT": ("% sym unweighted\n% 6 6\n" + ring(NUMBERS, " ", [1]), NUMBERS),
    "Matrix Market": ("%%MatrixMarket matrix coordinate real symmetric\n6 6 6\n" + ring(NUMBERS, " ", [1]), NUMBERS),
    "apostrophes": (ring([f"'{name}'" for name in GRID]), GRID),
    "hashtags before an empty cell": (
        "#n5,#n0\n" + ring([f"#{n}" for n in NAMES], tail=[""])[:-9],
        [f"#{n}" for n in NAMES],
    ),
    "comments among edges": (ring().replace("n2,", "# one, two\n%three\n#, and, more\nn2,"), NAMES),
    "many comments": ("# a, b\n" * 300 + "source,target\n" + ring(), NAMES),
    "many comments with no separator": ("# a b\n\n" * 300 + ring(NAMES, ";"), NAMES),
    "savetxt header": ("# source,target\n" + ring(), NAMES),
    "commas in names": (ring(GRID, "\t"), GRID),
    "pipes in names": ("source,target\n" + ring(PROTEINS), PROTEINS),
    "pipes between cells": (ring(NAMES, "|"), NAMES),
    "decimal commas": (ring(NAMES, ";", ["0,5"]), NAMES),
    "empty last cell": (lines([(f"n{i}", f"n{j}", "knows", i % 3 or "") for i, j in RING], "\t"), NAMES),
    "trailing separator below the header": ("source,target\n" + ring(tail=[""]), NAMES),
    "trailing separator in the header": ("source,target,\n" + ring(), NAMES),
    "header over weights": ("left,right,weight\n" + ring(tail=[1]), NAMES),
    "header over numbers": ("left,right\n" + ring(NUMBERS), NUMBERS),
    "pandas' header and index": (pd.DataFrame(RING).to_csv(), NUMBERS),
    "pandas' header over names": ("0,1\n" + ring(), NAMES),
    "R's write.table": ('"a" "b"\n' + lines([(f'"{i + 1}"', f'"n{i}"', f'"n{j}"') for i, j in RING], " "), NAMES),
    "words like a header": (ring(WORDS), WORDS),
    "names like numbers": (ring(ODD), ODD),
    "huge numbers": (ring(HUGE), HUGE),
    "sparse numbers": (ring(range(0, 6000, 1000)), range(0, 6000, 1000)),
    "hashtags": (ring([f"#{name}" for name in NAMES]), [f"#{name}" for name in NAMES]),
    "backslashes before quotes": (ring(['"a\\"b"', *NAMES[1:]]), ['a"b', *NAMES[1:]]),
    "apostrophes in quotes": (ring([f'"O\'{name}"' for name in NAMES], tail=[""]).replace(",\n", "\n", 1), IRISH),
    "apostrophes among spaces": ("# Ann's\n" + ring(IRISH, " "), IRISH),
    "title like R's header": ("Export,2024\n" + ring(range(1, 7), tail=[3]) * 2, range(1, 7)),
    "title with a comma over spaces": ("Survey, 2024\n" + ring(NAMES, " ", [1]), NAMES),
    "commas in quotes among spaces": (ring([f'"{name}"' for name in GRID], " "), GRID),
    "space before a quote": (lines([(f'"{GRID[i]}"', f'"{GRID[j]}"') for i, j in RING], ", "), GRID),
}


@pytest.mark.parametrize("form", LISTS)
@pytest.mark.parametrize("has_nodes", [True, False])
def test_an_edge_list_as_it_is_published(read, form, has_nodes):
    edges, names = LISTS[form]
    graph = read(edges, table(names) if has_nodes else None)
    assert_ring(graph, names)
    assert graph.data.features.shape == (6, has_nodes)


LABELLED = pd.DataFrame(ADJACENCY, NAMES, NAMES)
QUESTIONS = {
    "2 x E": (lines(zip(*RING, strict=True)), NUMBERS, {"edge_layout": "columns"}),
    "2 x E by pandas": (pd.DataFrame(np.array(RING).T).to_csv(), NUMBERS, {"edge_layout": "columns"}),
    "2 x E, no index": (pd.DataFrame(np.array(RING).T).to_csv(index=False), NUMBERS, {"edge_layout": "columns"}),
    "adjacency": (lines(ADJACENCY), NUMBERS, {"edge_layout": "matrix"}),
    "adjacency of floats": (lines(ADJACENCY / 2, " "), NUMBERS, {"edge_layout": "matrix"}),
    "adjacency with names": (LABELLED.to_csv(), NAMES, {"edge_layout": "matrix"}),
    "adjacency with a header": (LABELLED.to_csv(index=False), NAMES, {"edge_layout": "matrix"}),
    "pipes and commas": (ring(PROTEINS), PROTEINS, {"delimiter": ","}),
    "commas in names, below a title": ("Survey, 2024\n" + ring(GRID, "\t"), GRID, {"delimiter": "\t"}),
    "pipes and spaces": (ring(PROTEINS, " "), PROTEINS, {"delimiter": " "}),
    "first edge like a header": (ring(WORDS[2:] + WORDS[:2]), WORDS[2:] + WORDS[:2], {"edges_header": False}),
}


@pytest.mark.parametrize("form", QUESTIONS)
@pytest.mark.parametrize("has_nodes", [True, False])
def test_edges_with_two_readings_name_the_option(read, form, has_nodes):
    edges, names, option = QUESTIONS[form]
    nodes = table(names) if has_nodes else None
    with pytest.raises(ValueError, match=next(iter(option)).replace("_", "-")):
        read(edges, nodes)
    assert_ring(read(edges, nodes, **option), names)


def test_only_the_nodes_tell_a_header_of_words_from_an_edge(read):
    edges = "word1,word2\n" + ring(WORDS)
    assert_ring(read(edges, table(WORDS)), WORDS)
    with pytest.raises(ValueError, match="--edges-header"):
        read(edges)
    assert_ring(read(edges, edges_header=True), WORDS)
    assert len(read(edges, edges_header=False).names) == 8


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (ring(GRID, " "), "--delimiter"),
        (lines([pair] for pair in RING), "pieces of names"),
        (lines([(i, float(j)) for i, j in RING]), r"1\.0 is not 1"),
    ],
    ids=["spaces", "tuples", "typed"],
)
def test_edges_alone_make_no_nodes_of_misread_names(read, edges, message):
    with pytest.raises(ValueError, match=message):
        read(edges)


def test_a_relation_is_not_taken_for_an_end(read):
    triples = lines([(f"n{i}", "hypernym", f"n{j}") for i, j in RING], "\t")
    with pytest.raises(ValueError, match="--edge-columns"):
        read(triples)
    assert_ring(read(triples, edge_columns=["1", "3"]))
    assert_ring(read("child\tis\tparent\n" + triples, edge_columns=["Child", "parent"]))


@pytest.mark.parametrize("row", [0, 3, 20_000])
@pytest.mark.parametrize("line", ["n1", "n1 n2 n3"])
def test_a_row_of_another_width_is_never_dropped(read, row, line):
    rows = ring(NAMES, " ").splitlines() * 4000
    with pytest.raises(ValueError, match=f"row {row + 1}: '{line}' does not fit"):
        read("\n".join([*rows[:row], line, *rows[row:]]))


def test_rows_may_differ_in_their_trailing_separators_anywhere(read):
    rows = [f"n{node},n{node + 1}" + "," * (node % 9000 in (5, 7)) * (node % 4) for node in range(20_000)]
    edges = read("\n".join(rows), edges_header=False)
    assert [[edges.names[end] for end in edge] for edge in edges.data.edges] == [row.split(",")[:2] for row in rows]
    with pytest.raises(ValueError, match="row 19001: an end of the edge is missing"):
        read("\n".join([*rows[:19_000], "n1,,,", *rows[19_000:]]), edges_header=False)


@pytest.mark.parametrize("line", ['n0,"n1', 'n0, "n1,n2'])
def test_an_unclosed_quote_has_its_row(read, line):
    with pytest.raises(ValueError, match="row 7: a cell starts with a quote"):
        read(f"{ring()}{line}\n{ring()}")


IDS = [3, 5, 0, 1, 4, 2]
USERS = pd.DataFrame({"user": IDS, "age": [20 + user for user in IDS]})
INDEXED = {
    "pandas": USERS.to_csv(),
    "pandas, read and written again": USERS.to_csv(index_label="Unnamed: 0"),
    "reset_index": USERS.reset_index().to_csv(index=False),
    "write.csv": lines([('""', '"user"', '"age"'), *((f'"{i + 1}"', v, 20 + v) for i, v in enumerate(IDS))]),
    "write.table": lines([('"user"', '"age"'), *((f'"{i + 1}"', v, 20 + v) for i, v in enumerate(IDS))], " "),
}


@pytest.mark.parametrize("form", INDEXED)
def test_a_row_index_never_rewires_the_graph(read, form):
    with pytest.raises(ValueError, match=r"'user'.*--node-column"):
        read(ring(NUMBERS), INDEXED[form])
    graph = read(ring(NUMBERS), INDEXED[form], node_column="user")
    assert_ring(graph, NUMBERS)
    assert graph.features == ["age"]
    assert graph.data.features[:, 0].tolist() == [20 + int(name) for name in graph.names]


def test_the_one_column_that_holds_the_ends_names_the_nodes(read):
    by_name = read(ring(), pd.DataFrame({"age": 20.0, "user": NAMES}).to_csv())
    assert (by_name.names, by_name.node_column, by_name.features) == (NAMES, "user", ["age"])
    by_index = read(ring(NUMBERS), pd.DataFrame({"age": [20, 1, 1, 2, 2, 3]}).to_csv())
    assert (by_index.names, by_index.features) == (list("012345"), ["age"])
    beside_id = read(ring(), pd.DataFrame({"id": IDS, "name": NAMES, "age": 1}).to_csv(index=False))
    assert (beside_id.names, beside_id.features) == (NAMES, ["age"])


def test_a_table_without_a_header_keeps_its_first_node(read):
    nodes = table().split("\n", 1)[1]
    with pytest.raises(ValueError, match="--no-header"):
        read(ring(), nodes)
    for label in ("3", "last"):
        graph = read(ring(), nodes, header=False, label=label)
        assert (graph.names, graph.features, graph.classes) == (NAMES, ["column 2"], ["a", "b"])
    with pytest.raises(ValueError, match="--no-header"):
        read(ring(), lines([(name, "a") for name in NAMES]))


@pytest.mark.parametrize(
    ("header", "names", "cells"),
    [
        ("country,2019,2020", NAMES, "7,3"),
        ("gene,2,1", NUMBERS, "7,3"),
        ("0,1,2", NAMES, "7,3"),
        ("gene,0,1", NAMES, "0.5,0.25"),
        ("sample,400.5,401,401.5,402,402.5", NAMES, "1.5,2.5,1.5,2.5,3"),
    ],
)
def test_a_header_of_numbers_is_read(read, header, names, cells):
    graph = read(ring(names), f"{header}\n" + lines((name, cells) for name in names))
    assert_ring(graph, names)
    assert graph.features == header.split(",")[1:]


@pytest.mark.parametrize(("first", "cells"), [("1,2", "7,3"), ("0.1,0.2", "0.5,0.25"), ("0,a", "0.5,a"), ("a", "a")])
def test_a_first_node_without_edges_is_not_lost_as_a_header(read, first, cells):
    with pytest.raises(ValueError, match="may be a header or a node"):
        read(ring(), f"alone,{first}\n" + lines((name, cells) for name in NAMES))


def test_features_named_by_numbers_come_in_any_order(read):
    assert read(None, "gene,2,1\na,5,7\nb,6,8\n", features=["1", "2"]).data.features.tolist() == [[7, 5], [8, 6]]


def test_unused_labels_are_no_feature(read):
    nodes = columns(",", y=1.5, Label=[0, 1] * 3)
    assert read(ring(), nodes).features == ["y"]
    assert read(ring(), nodes, features=["label"]).features == ["Label"]


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("layout", ["to_sparse_coo", "to_sparse_csr"])
def test_sparse_tensors(layout):
    edges, features = (getattr(torch.tensor(array), layout)() for array in (ADJACENCY, np.eye(6, 3)))
    graph = read_own_graph(edges, features)
    assert_ring(graph, NUMBERS)
    assert np.array_equal(graph.data.features, np.eye(6, 3))


def test_labels_without_features(read):
    graph = read(ring(), lines([("node", "kind"), *zip(NAMES, "aabbab", strict=True)]), label="kind")
    assert (graph.data.features.shape, graph.data.labels.tolist()) == ((6, 0), [0, 0, 1, 1, 0, 1])


def columns(separator, **given):
    return pd.DataFrame({"id": NAMES} | given).to_csv(sep=separator, index=False)


POINTS = [f"{node + 1}.234" for node in range(6)]


def test_a_list_in_one_column_does_not_move_the_point_of_another(read):
    pairs = [f"{node},{node + 1}" for node in range(6)]
    assert read(ring(), columns(",", x=POINTS, other=pairs)).data.features[1, 0] == 2.234
    for nodes in (columns("\t", x=POINTS, other=pairs), columns(",", x=[*POINTS[:5], "7"], other=pairs)):
        with pytest.raises(ValueError, match="--decimal"):
            read(ring(), nodes)
        assert read(ring(), nodes, decimal=".").data.features[1].tolist() == [2.234, 1, 2]


@pytest.mark.parametrize(
    ("separator", "cell"),
    [("\t", "{},0,1"), (",", "{},0,1"), (",", "[{}.0, 0, 1e0]"), (",", "[{}. 0. 1.]"), (",", "{};0;1")],
)
def test_packed_features(read, separator, cell):
    nodes = columns(separator, feature=[cell.format(node) for node in range(6)], age=7, label=list("ababab"))
    graph = read(ring(), nodes, label="label")
    assert graph.features == ["feature[0]", "feature[1]", "feature[2]", "age"]
    assert graph.data.features.tolist() == [[node, 0, 1, 7] for node in range(6)]
    again = read(None, nodes, features=["AGE", "Feature[2]", "feature[0]", "feature[1]"])
    assert again.data.features.tolist() == [[7, 1, node, 0] for node in range(6)]
    with pytest.raises(ValueError, match="holds 3 numbers, not 2"):
        read(None, nodes, features=["feature[0]", "feature[1]"])


@pytest.mark.parametrize(("cell", "message"), [("1,2", "holds 2 numbers"), ("1,nan,2", "missing"), ("", "holds")])
def test_a_fault_in_packed_features_has_its_row(read, cell, message):
    with pytest.raises(ValueError, match=f"row 5: .*{message}"):
        read(ring(), columns("\t", feature=[cell if node == 3 else "1,0,1" for node in range(6)]))


def test_a_long_cell(read):
    assert read(ring(), columns(",", x=1, text=["word, " * 30_000, *"abcde"])).features == ["x"]


def test_features_by_name_need_no_label_edges_or_names(read):
    graph = read(None, "B,kind,a\n1,x,2.5\n3,x,4.5\n", features=["A", "b"])
    assert (graph.names, graph.data.features.tolist()) == (["0", "1"], [[2.5, 1], [4.5, 3]])
    assert read(None, "user,a\nann,1\nbob,2\n", features=["a"]).names == ["ann", "bob"]
    with pytest.raises(ValueError, match="has no column 'c'"):
        read(None, "id,a\nann,1\n", features=["a", "c"])


def test_what_was_understood(read):
    assert read(ring(), table(), label="kind").describe() == [
        "6 nodes, named by 'id'",
        "6 edges",
        "1 feature: 'x'",
        "2 classes in 'kind': 'a' (3), 'b' (3)",
    ]


def test_a_third_word_may_be_part_of_a_name(read):
    with pytest.raises(ValueError, match="names that hold spaces; quote them, or give --edge-columns"):
        read("New York Boston\nNew York Denver\nNew York Reno\nSan Diego Reno\n")
    assert_ring(read(ring(separator=" ", tail=["knows"]), edge_columns=["1", "2"]))
    for tail in ("0.5", "2020-01-01", "{}", "{'colour': 'red'}"):
        assert_ring(read(ring(separator=" ", tail=[tail])))


def test_features_may_be_bfloat16():
    graph = read_own_graph(RING, torch.arange(12.0, dtype=torch.bfloat16).reshape(6, 2))
    assert graph.data.features.tolist() == np.arange(12.0).reshape(6, 2).tolist()
