"""Users' tables and arrays: the forms in which people save them, and the errors that name a file and a row."""

import unicodedata

import numpy as np
import pytest

from geomnn.data import read_own_graph, read_own_matrices

NODES = [
    ["node", "height", "mass", "kind"],
    ["São Paulo", "0.5", "1200", "café"],
    ["NA", "-1.25", "950", "bar"],
    ["007", "2e-3", "3", "café"],
    ["O'Hare, Chicago", "4", "12000", "bar"],
    ["Zürich", "1.125", "7", ""],
]
EDGES = [["source", "target"], ["NA", "São Paulo"], ["007", "O'Hare, Chicago"], ["Zürich", "NA"]]
FEATURES = [[0.5, 1200], [-1.25, 950], [0.002, 3], [4, 12000], [1.125, 7]]


def text(rows, separator=",", end="\n"):
    return "".join(separator.join(f'"{c}"' if separator in c else c for c in row) + end for row in rows)


def german(rows):
    return [[cell.replace(".", ",").replace("12000", "12.000") for cell in row] for row in rows]


@pytest.fixture
def read(tmp_path):
    def read(nodes=NODES, edges=EDGES, form=text, **options):
        for name, rows in (("nodes", nodes), ("edges", edges)):
            content = form(rows)
            (tmp_path / f"{name}.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_own_graph(tmp_path / "edges.csv", tmp_path / "nodes.csv", **{"label": "kind"} | options)

    return read


FORMS = {
    "clean": text,
    "semicolons and decimal commas": lambda rows: text(german(rows), ";"),
    "quoted decimal commas": lambda rows: text(german(rows)),
    "tabs in UTF-16": lambda rows: text(rows, "\t", "\r\n").encode("utf-16"),
    "byte-order mark and CRLF": lambda rows: text(rows, end="\r\n").encode("utf-8-sig"),
    "no-break spaces": lambda rows: text(rows).replace("12000", "12 000").replace(" ", "\N{NO-BREAK SPACE}"),
    "combining accents": lambda rows: unicodedata.normalize("NFD", text(rows)),
    "CR": lambda rows: text(rows, end="\r"),
    "Windows code page": lambda rows: text(rows).encode("cp1252"),
    "capitals": lambda rows: text([[f" {name.upper()} " for name in rows[0]], *rows[1:]]),
    "empty rows": lambda rows: text([[], rows[0], [""] * len(rows[0]), *rows[1:], [], [" "]]),
    "title": lambda rows: text([["Survey of 2024"], ["made by", "us"], [], *rows]),
    "padded title": lambda rows: text([["Survey", *[""] * (len(rows[0]) - 1)], *german(rows)], ";"),
    "sep line": lambda rows: "sep=;\n" + text(rows, ";"),
    "trailing separators": lambda rows: text([[*row, "", ""] for row in rows]),
    "pandas index": lambda rows: text([[str(i - 1) if i else "", *row] for i, row in enumerate(rows)]),
    "columns reversed": lambda rows: text([row[::-1] for row in rows]),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_as_people_save_it_gives_the_clean_result(read, form):
    graph = read(form=FORMS[form])
    order = -1 if form == "columns reversed" else 1
    assert graph.names == [row[0] for row in NODES[1:]]
    assert graph.data.features[:, ::order].tolist() == FEATURES
    assert graph.classes == ["bar", "café"]
    assert graph.data.labels.tolist() == [1, 0, 1, 0, -1]
    assert graph.data.edges.tolist() == [[0, 1], [1, 4], [2, 3]]


def test_an_accent_or_a_quote_far_down_a_large_file(read):
    many = [[f"node number {i}", "1", "2", "bar"] for i in range(20_000)]
    graph = read([NODES[0], *many, *NODES[1:]])
    assert graph.names[-5:] == [row[0] for row in NODES[1:]]


@pytest.mark.parametrize("page", ["utf-8", "cp1252", "utf-16-le"])
@pytest.mark.parametrize("shift", ["", "x"])
def test_accents_that_start_late_and_go_on(read, page, shift):
    names = [f"{shift * (i == 0)}{i}{letter * 1000}" for i, letter in enumerate("e" * 1100 + "é" * 2200)]
    nodes = [NODES[0], *([name, "1", "2", "bar"] for name in names), *NODES[1:]]
    assert read(nodes, form=lambda rows: text(rows).encode(page)).names[:-5] == names


@pytest.mark.parametrize(("name", "page"), [("Niño", None), ("Forlì", None), ("Łódź", "cp1250"), ("Казань", "cp1251")])
def test_a_code_page_is_never_guessed(read, name, page):
    rows = [
        NODES[0],
        *([node, *row[1:3], kind] for node, row, kind in zip([name, *"bcd"], NODES[1:], "xxyy", strict=False)),
    ]
    graph = read(rows, [[name, "b"]], lambda rows: text(rows).encode(page or "cp1252"), encoding=page)
    assert graph.names[0] == name
    assert any("--encoding" in note for note in graph.notes) == (page is None)


def test_a_quote_swallows_no_row_unseen(read):
    def commented(*comments):
        return [[*row, comment] for row, comment in zip(EDGES, ["comment", *comments], strict=True)]

    assert len(read(edges=commented('12" pipe', "fine", "fine")).data.edges) == 3
    with pytest.raises(ValueError, match=r"edges\.csv, row 4: a cell starts with a quote"):
        read(edges=commented("fine", "fine", '"oops'))
    assert "further lines to the rows '2'" in " ".join(read(edges=commented('"two\nlines"', "a", "b")).notes)


def test_an_edge_is_never_taken_for_a_title_or_a_number_for_an_end(read):
    nodes = [NODES[0], *([name, *row[1:]] for name, row in zip(["#a", "#b", "0", "1", "2"], NODES[1:], strict=True))]
    assert read(nodes, [["#a", "#b"], ["0", "2"], ["1", "2"]]).data.edges.tolist() == [[0, 1], [2, 4], [3, 4]]
    assert read(nodes, [["link", "source_id", "target_id"], ["0", "1", "2"]]).data.edges.tolist() == [[3, 4]]
    assert "pandas' header" in " ".join(read(nodes, [["0", "1"], ["1", "2"]]).notes)


def test_edges_with_spaces_beside_nodes_with_commas(read):
    nodes = [NODES[0], *([str(number), *row[1:]] for number, row in enumerate(NODES[1:]))]
    edges = [["1", "2"], ["2", "4"], ["0", "3"]]
    graph = read(nodes, edges, lambda rows: text(rows, " " if rows is edges else ","), delimiter=" ")
    assert graph.data.edges.tolist() == [[0, 3], [1, 2], [2, 4]]


@pytest.mark.parametrize("top", [[], [["airport", "other airport"]], [["# a comment"], ["From", "To"]]])
def test_edges_with_another_header_or_none(read, top):
    assert read(edges=[*top, *EDGES[1:]]).data.edges.tolist() == [[0, 1], [1, 4], [2, 3]]


def changed(rows, row, column, cell):
    return [[cell if (i, j) == (row - 1, column) else c for j, c in enumerate(r)] for i, r in enumerate(rows)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"edges": changed(EDGES, 3, 0, "7")}, r"edges\.csv, row 3: the node '7' is unknown"),
        ({"edges": [[], [], *changed(EDGES, 3, 0, "7")]}, r"edges\.csv, row 5: the node '7'"),
        ({"edges": [["NA", "Oslo"], *EDGES[1:]]}, r"edges\.csv, row 1: the node 'Oslo'"),
        ({"edges": changed(EDGES, 4, 1, "")}, r"edges\.csv, row 4: an end of the edge is missing"),
        ({"edges": EDGES[:1]}, r"edges\.csv has a header and no rows"),
        ({"edges": []}, r"edges\.csv is empty"),
        ({"edges": [["NA"]] * 3}, r"edges\.csv has a single column"),
        ({"nodes": changed(NODES, 4, 1, "")}, r"nodes\.csv, row 4: the value of 'height' is missing"),
        ({"nodes": changed(NODES, 4, 1, "NaN")}, r"nodes\.csv, row 4: the value of 'height' is missing"),
        ({"nodes": changed(NODES, 4, 1, "1e999")}, r"nodes\.csv, row 4: '1e999' in 'height' is no plain number"),
        ({"nodes": changed(NODES, 2, 2, "12 kg")}, r"nodes\.csv, row 2: '12 kg' in 'mass' is no plain number"),
        ({"nodes": [NODES[0], *([*r[:2], f"({r[2]})", r[3]] for r in NODES[1:])]}, r"row 2: '\(1200\)' in 'mass'"),
        ({"nodes": changed(NODES, 5, 1, "4,5")}, r"row 5: '4,5' in 'height' has another decimal mark"),
        ({"nodes": changed(NODES, 6, 0, "NA")}, r"nodes\.csv, row 6: the node 'NA' .* duplicate of row 3"),
        ({"nodes": changed(NODES, 6, 0, "")}, r"nodes\.csv, row 6: the node's name is missing"),
        ({"nodes": [*NODES, ["Oslo", "1", "bar"]]}, r"nodes\.csv, row 7: .* a cell is missing"),
        ({"nodes": [*NODES, ["Oslo", "1", "5", "2", "bar"]]}, r"nodes\.csv, row 7: .* needs quotes"),
        ({"nodes": [*NODES, ["Total", "4", "14160", ""]]}, r"nodes\.csv, row 7: 'Total' has no edge"),
        ({"nodes": changed(NODES, 1, 1, "kind")}, "2 columns named 'kind'"),
        ({"label": "sort"}, "no column 'sort'; its columns are 'node', 'height', 'mass', 'kind'"),
        ({"label": "height"}, "5 different labels in 5 rows"),
        ({"features": ["mass", "KIND"]}, "would give the answer away"),
        ({"unlabelled": ["bar"]}, "at least two classes"),
        ({"form": lambda rows: b"PK\x03\x04" + bytes(range(256))}, r"nodes\.csv is not text"),
    ],
)
def test_a_fault_is_reported_with_its_file_and_row(read, arguments, message):
    with pytest.raises(ValueError, match=message):
        read(**arguments)


@pytest.mark.parametrize(("cell", "separator"), [("1.234", ";"), ("1,234", ";"), ("1,234", ",")])
def test_a_number_with_two_readings_needs_the_decimal_mark(read, cell, separator):
    options = {"nodes": changed(NODES, 2, 2, cell), "form": lambda rows: text(rows, separator), "features": ["mass"]}
    with pytest.raises(ValueError, match=r"row 2: .* may be .*--decimal"):
        read(**options)
    for mark in ".,":
        assert read(**options, decimal=mark).data.features[0, 0] == (1.234 if mark in cell else 1234)


def test_all_that_is_passed_over_is_noted(read):
    nodes = [["A title"], *([*row, "country" if row is NODES[0] else "Peru"] for row in NODES)]
    edges = [[*row, "weight" if row is EDGES[0] else "1"] for row in [*EDGES, EDGES[1][::-1]]]
    notes = " ".join(read(nodes, edges).notes)
    for part in ("'A title'", "'country'", "'weight'", "1 of 4 rows are repeats"):
        assert part in notes


@pytest.mark.parametrize(
    ("given", "classes", "labels"),
    [
        (["10", "2.0", "2", "10", "NA"], ["2", "10"], [1, 0, 0, 1, -1]),
        (["EU", "NA", "NA", "EU", ""], ["EU", "NA"], [0, 1, 1, 0, -1]),
    ],
)
def test_na_is_missing_among_numbers_and_a_class_among_text(read, given, classes, labels):
    graph = read([[*row[:3], label] for row, label in zip(NODES, ["kind", *given], strict=True)])
    assert (graph.classes, graph.data.labels.tolist()) == (classes, labels)
    assert "'NA'" in graph.notes[0]


@pytest.fixture
def matrices(tmp_path):
    def read(labels, x=np.eye(2) * np.arange(1, 5)[:, None, None], **options):  # noqa: B008
        np.save(tmp_path / "x.npy", x)
        path = tmp_path / ("y.csv" if isinstance(labels, str) else "y.npy")
        path.write_text(labels) if isinstance(labels, str) else np.save(path, labels)
        return read_own_matrices(tmp_path / "x.npy", path, **options)

    return read


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["right hand", "left hand", "left hand", "right hand"]),
        np.array([[7.0], [3], [3], [7]]),
        "right hand\nleft hand\nleft hand\nright hand\n",
        "movement\n\nright hand\nleft hand\nleft hand\nright hand\n",
        "My trials\nLabel\n1\n0\n0\n1",
        "trial;Class\n1;b\n2;a\n3;a\n4;b\n",
        "Y\nN\nN\nY\n",
        "sick\nTarget\nNonTarget\nNonTarget\nTarget\n",
    ],
)
def test_labels_of_matrices(matrices, labels):
    assert matrices(labels).labels.tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("labels", "spoilt", "message"),
    [
        ("a\nb\nb\n", None, r"y\.csv has 3 labels, for the 4 matrices"),
        ("movement\na\nb\nb\n", None, "'movement' occurs once, so it may be a header or a label"),
        ('0\n0\n""\n1\n1\n', None, "row 1: '0' may be a header or a label"),
        ("matrix,label\n1,a\n0,b\n2,b\n3,a\n", None, "the column 'matrix' numbers them in another"),
        (np.eye(4), None, "one value in each row"),
        (np.array(["a", None, "b", "a"]), None, r"y\.npy is not a whole \.npy file"),
        ("a\nb\nb\na\n", [[1, 1], [1, 1]], r"x\.npy, row 2 \(counted from 0\) is singular"),
        ("a\nb\nb\na\n", [[1, np.nan], [0, 1]], r"x\.npy, row 2 .* missing"),
        ("a\nb\nb\na\n", [[1, 0.5], [0, 1]], r"x\.npy, row 2 .* not symmetric"),
    ],
)
def test_faults_in_matrices_and_their_labels(matrices, labels, spoilt, message):
    with pytest.raises(ValueError, match=message):
        matrices(labels, np.array([np.eye(2), np.eye(2), np.eye(2) if spoilt is None else spoilt, np.eye(2)]))


def test_an_empty_row_in_a_single_column_is_an_unlabelled_matrix(matrices):
    assert matrices('label\na\n""\nb\nb\na\n', np.array([np.eye(2)] * 5)).labels.tolist() == [0, -1, 1, 1, 0]


def test_no_file_or_part_of_a_folder_is_lost_unseen(tmp_path):
    names = ["test/0_feet.npy", "train/1_left_hand.npy", "train/2_feet.npy", "val/3_right_hand.npy"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.save(tmp_path / name, np.eye(2, dtype=complex))
    found = read_own_matrices(tmp_path, None)
    assert (found.names, found.classes) == (names, ["feet", "hand"])
    assert "1_left_hand.npy is of the class 'hand'" in " ".join(found.notes)
