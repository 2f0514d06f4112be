"""A user's graph, from a table of nodes and a table of edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._containers import UNLABELLED, GraphData, LinkSplit, undirected
from ._labels import describe_labels, read_labels
from ._numbers import is_numeric, read_numbers
from ._table import Table, key, listed, read_table

_NODE = ("node", "node id", "nodeid", "id", "node name", "name")
_ENDS = (("source", "target"), ("src", "dst"), ("from", "to"), ("origin", "destination"), ("node1", "node2"))
_END_HEADERS = [(first + tail, second + tail) for tail in ("", " id", " node", " name") for first, second in _ENDS]
_ROW_NUMBERS = ("", "unnamed: 0", "index", "id", "no.", "#", "row", "edge", "edge id")
_SUMMARIES = ("total", "totals", "grand total", "sum", "average", "mean")


@dataclass(frozen=True)
class OwnGraph:
    """``data`` with the names of its nodes, features and classes. ``notes`` tell of all that was passed over.

    Attributes:
        data: Its ``features`` may have no column. Its ``split`` is the user's, whose validation part may be empty.
        groups: Each node's group, from 0. A group must stay within one part of a split.
        links: The user's split of the edges. Its validation part, and its pairs without an edge, may be empty.
    """

    data: GraphData
    names: list[str]
    features: list[str]
    classes: list[str]
    notes: list[str]
    node_column: str | None = None
    label: str | None = None
    groups: np.ndarray | None = None
    links: LinkSplit | None = None

    def describe(self) -> list[str]:
        """What was understood, in lines to print."""
        lines = [f"{self.data.nodes} nodes" + (f", named by {self.node_column!r}" if self.node_column else "")]
        lines.append(f"{len(self.data.edges)} edges")
        lines.append(f"{len(self.features)} features: {listed(self.features)}" if self.features else "no features")
        return lines + describe_labels(self.label, self.data.labels, self.classes)


def read_own_graph(
    edges: Any,
    nodes: Any = None,
    *,
    label: Any = None,
    features: Sequence[str] | None = None,
    split: Any = None,
    groups: Any = None,
    node_column: str | None = None,
    unlabelled: Sequence[str] = (),
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> OwnGraph:
    """Read a graph. The further keywords are the reading options of the commands.

    Args:
        edges: A path, a data frame, an array ``(edges, 2)`` or ``(2, edges)``, a sparse matrix, or None for no edge.
        nodes: A path, a data frame, a dict of columns or an array of features. With None the edges name the nodes.
        label: A column of ``nodes``, or one label for each node.
        features: Their names, in any order or letter case; the result has them in this order. None takes all columns
            of numbers, which may be none, and ``()`` takes none.
        split: A column of ``nodes``, a path, or one of train, validation and test for each node. A path or a data frame
            may also split the edges.
        groups: A column of ``nodes``, a path, or one group for each node.
    """
    if split is not None or groups is not None or not isinstance(nodes, Path) or not isinstance(edges, Path):
        raise NotImplementedError("only an edges file with a nodes file can be read")
    features = features or ()
    table = _several_columns(nodes, delimiter, encoding)
    wanted = {key(name) for name in (label, node_column, *features) if name}
    table.skip_title(lambda keys: wanted <= keys if wanted else not keys.isdisjoint(_NODE))
    table.cut_columns(has_header=True)
    label_column = None if label is None else table.column(label)
    names_column = (table.find(*_NODE) or 0) if node_column is None else table.column(node_column)
    if names_column == label_column:
        raise ValueError(
            f"{nodes}: {label!r} cannot both name and label the nodes; name their column with --node-column"
        )
    number = _numbered(table, names_column)
    columns = _feature_columns(table, features, names_column, label_column)
    values = read_numbers(table, columns, decimal)
    links = _several_columns(edges, delimiter, encoding)
    pairs = _pairs(links, number, f"the column {table.header[names_column]!r} of {nodes}")
    if key(last := table.rows[-1][names_column]).rstrip(":") in _SUMMARIES and not (pairs == len(number) - 1).any():
        raise table.error(-1, f"{last!r} has no edge and looks like a summary of the rows above; remove or rename it")
    distinct = undirected(pairs, len(number))
    if repeats := len(pairs) - len(distinct):
        links.note(f"edges have no direction and count once, so {repeats} of {len(pairs)} rows are repeats")
    labels, classes = np.full(len(number), UNLABELLED), list[str]()
    if label_column is not None:
        labels, classes, notes = read_labels(table.cells(label_column), f"{nodes}, column {label!r}", unlabelled)
        table.notes += notes
    used = [table.header[column] for column in columns]
    data, notes = GraphData(distinct, values, labels), table.notes + links.notes
    return OwnGraph(data, list(number), used, classes, notes, table.header[names_column], label)


def _several_columns(path: Path, delimiter: str | None, encoding: str | None) -> Table:
    table = read_table(path, delimiter, encoding)
    if not any(any(row[1:]) for row in table.rows):
        raise ValueError(
            f"{path} has a single column, and needs two; if its separator is not , ; | or tab, give --delimiter"
        )
    return table


def _numbered(table: Table, column: int) -> dict[str, int]:
    number: dict[str, int] = {}
    for index, name in enumerate(table.cells(column)):
        if not name:
            raise table.error(index, f"the node's name is missing from {table.header[column]!r}")
        if (first := number.setdefault(name, index)) != index:
            cause = f"the node {name!r} of the column {table.header[column]!r} is a duplicate of row"
            raise table.error(index, f"{cause} {table.numbers[first]}")
    return number


def _feature_columns(table: Table, features: Sequence[str], names: int, label: int | None) -> list[int]:
    if features:
        columns = list(dict.fromkeys(map(table.column, features)))
        if label in columns:
            raise ValueError(f"--features holds the label {table.header[label]!r}, which would give the answer away")
        return columns
    others = [column for column in range(len(table.header)) if column not in (names, label)]
    named = [column for column in others if key(table.header[column]) not in _ROW_NUMBERS]
    columns = [column for column in named if is_numeric(table, column)]
    if not columns:
        raise ValueError(f"{table.path} has no column of numbers to learn from, beside the nodes' names and labels")
    if unused := [table.header[column] for column in sorted({*others} - {*columns})]:
        table.note(f"no features are taken from {listed(unused)} (text, or row numbers)")
    return columns


def _pairs(table: Table, number: dict[str, int], known: str) -> np.ndarray:
    """Without one of the usual headers the ends are the first two columns, and a first row of nodes is an edge."""
    named = table.skip_title(
        lambda keys: any(keys.issuperset(ends) for ends in _END_HEADERS),
        lambda row: row[0] in number and row[1] in number,
    )
    is_edge = any(cell in number or cell.lstrip("-").isdecimal() for cell in table.rows[0][:2])
    table.cut_columns(has_header=named or not is_edge)
    keys = list(map(key, table.header))
    if named:
        columns = [table.column(name) for name in next(ends for ends in _END_HEADERS if {*ends} <= {*keys})]
    else:
        columns = [column for column, name in enumerate(keys) if name not in _ROW_NUMBERS or len(keys) == 2][:2]
        if len(columns) < 2:
            raise ValueError(f"{table.path} needs two columns of nodes; head them source and target")
        if not is_edge:
            table.note(f"{listed([table.header[column] for column in columns])} are taken for the header of the ends")
        elif table.rows[0][:2] == ("0", "1"):
            table.note("the first row, 0 and 1, is taken for an edge; if it is pandas' header, write source and target")
    if unused := [name for column, name in enumerate(table.header) if column not in columns]:
        table.note(f"edges have no weights or other data, so nothing is taken from {listed(unused)}")
    pairs = np.array([[number.get(name, -1) for name in table.cells(column)] for column in columns]).T
    if (unknown := np.argwhere(pairs < 0)).size:
        name = table.rows[unknown[0, 0]][columns[unknown[0, 1]]]
        cause = f"the node {name!r} is unknown: it is not in {known}" if name else "an end of the edge is missing"
        raise table.error(unknown[0, 0], cause)
    return pairs
