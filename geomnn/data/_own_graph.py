"""A user's graph, from its edges and a table of its nodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._beside import Beside, Items, describe_split, find_column, find_split, read_groups, read_link_split, read_split
from ._containers import UNLABELLED, GraphData, LinkSplit, undirected
from ._edges import EdgeList, read_edges
from ._files import ARCHIVES, has_suffix
from ._labels import describe_labels, read_labels
from ._names import numbered
from ._nodes import archive_nodes, locate, name_column, read_features, read_names, read_nodes
from ._reading import Reading, key, listed, pa
from ._table import Table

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
        lines.append(
            f"{len(self.features)} feature{'s' * (len(self.features) > 1)}: {listed(self.features)}"
            if self.features
            else "no features"
        )
        if self.links is not None:
            sizes = len(self.links.train), len(self.links.validation.edges), len(self.links.test.edges)
            lines.append("a split of {} edges to train, {} to validate and {} to test".format(*sizes))
        labels = describe_labels(self.label, self.data.labels, self.classes)
        return lines + labels + describe_split(self.data.split, self.groups)


def read_own_graph(
    edges: Any,
    nodes: Any = None,
    *,
    label: Any = None,
    features: Sequence[str] | None = None,
    split: Any = None,
    groups: Any = None,
    **options: Any,
) -> OwnGraph:
    """Read a graph. The further keywords are the reading options of the commands.

    Args:
        edges: A path, a data frame, an array ``(edges, 2)`` or ``(2, edges)``, a sparse matrix, or None for no edge.
        nodes: A path, a data frame, a dict of columns or an array of features. With None the edges name the nodes.
        label: A column of ``nodes``, a path, or one label for each node.
        features: Their names, in any order or letter case; the result has them in this order. None takes all columns
            of numbers, which may be none, and ``()`` takes none.
        split: A column of ``nodes``, a path, or one of train, validation and test for each node. A path or a data frame
            may also split the edges.
        groups: A column of ``nodes``, a path, or one group for each node.
    """
    reading = Reading(**options)
    reading.refuse(["label_from"], "needs --matrices")
    features = None if features is None else [features] if isinstance(features, str) else [*map(str, features)]
    table: Table | None
    if nodes is not None:
        wanted = [name for name in (label, reading.node_column, *(features or ())) if isinstance(name, str)]
        table = read_nodes(nodes, wanted, reading)
    elif edges is None:
        raise ValueError("a graph needs edges or nodes")
    else:
        table = archive_nodes(Path(edges), reading, alone=False) if has_suffix(edges, *ARCHIVES) else None
    if table is None and features:
        raise ValueError(f"the features {listed(features)} need a table of nodes")
    names, column, pairs, source = _join(edges, table, reading, [label, split, groups], features or ())
    items = Items(len(names), "nodes", reading, table, names)
    found = {
        "labels": None if label is None else find_column(label, "labels", items),
        "groups": None if groups is None else find_column(groups, "groups", items),
        "split": None if split is None else find_split(split, items),
    }
    values, used = _features(table, column, features, found) if table else (np.empty((len(names), 0)), [])
    labels, classes, title = np.full(len(names), UNLABELLED), list[str](), None
    if isinstance(beside := found["labels"], Beside):
        title = beside.table.header[beside.columns[0]]
        labels, classes = read_labels(*beside.coded(), f"{beside.table.source}, column {title!r}", reading)
    distinct = pairs.astype(np.int64) if reading.as_listed else undirected(pairs, len(names))
    if repeats := len(pairs) - len(distinct) if source else 0:
        reading.notes.append(
            f"{source}: edges have no direction and count once, so {repeats} of {len(pairs)} rows are repeats"
        )
    parts = found["split"]
    links = read_link_split(parts, names, distinct) if isinstance(parts, EdgeList) else None
    rows = read_split(parts, labels != UNLABELLED if classes else True) if isinstance(parts, Beside) else None
    grouping = read_groups(beside, items) if isinstance(beside := found["groups"], Beside) else None
    header = None if table is None or column is None else table.header[column] or None
    # The names take most of the memory as Python's strings, so all else goes first.
    del table, items, found, beside, parts, pairs
    pa.default_memory_pool().release_unused()
    data = GraphData(distinct, values, labels, rows)
    return OwnGraph(data, names.to_pylist(), used, classes, reading.notes, header, title, grouping, links)


def _join(
    edges: Any, table: Table | None, reading: Reading, others: list[Any], features: Sequence[str]
) -> tuple[Any, int | None, np.ndarray, str | None]:
    """The nodes' names and their column, the pairs of their numbers, and the source of these if it is a list."""
    links = None if edges is None else read_edges(edges, reading, has_nodes=table is not None)
    names: Any = None
    column, known = None, "the graph"
    if table is not None:
        taken = {found for name in others if isinstance(name, str) and (found := table.find(name)) is not None}
        ends = (
            links.ends if isinstance(links, EdgeList) else [] if links is None or links.names is None else [links.names]
        )
        taken |= {column for column, _ in locate(table, features) if not ends or reading.named_by is not None}
        column = name_column(table, ends, taken)
        if column is None:
            names, known = numbered(len(table)), table.source
        elif isinstance(others[0], str) and column == table.find(others[0]):
            raise ValueError(f"{table.source}: {others[0]!r} cannot both name and label the nodes; give --node-column")
        else:
            names, known = read_names(table, column), f"the column {table.header[column]!r} of {table.source}"
            known += " (--node-column names another, and --no-header says that the first row is a node)"
    pairs = np.empty((0, 2), np.int64)
    if links is not None:
        names, pairs = links.link(names, known)
    is_summary = table is not None and key(last := names[-1].as_py()).rstrip(":") in _SUMMARIES
    if table is not None and is_summary and not (pairs == len(names) - 1).any():
        raise table.error(-1, f"{last!r} has no edge and looks like a summary of the rows above; remove or rename it")
    return names, column, pairs, links.table.source if isinstance(links, EdgeList) else None


def _features(
    table: Table, names: int | None, features: Sequence[str] | None, found: dict[str, Any]
) -> tuple[np.ndarray, list[str]]:
    """No column of the labels, the groups or the split is a feature, even if another file repeats it."""
    uses = {
        column: what
        for what, beside in found.items()
        if isinstance(beside, Beside)
        for name in (beside.table.header[own] for own in beside.columns)
        if (beside.table is table or beside.table.has_header) and (column := table.find(name)) is not None
    }
    for column, _ in locate(table, features or ()):
        if column in uses:
            cause = f"holds {table.header[column]!r}, the {uses[column]}, which would give the answer away"
            raise ValueError(f"--features {cause}")
    return read_features(table, features, {*uses, *([] if names is None else [names])})
