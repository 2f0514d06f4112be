"""A user's graph, from its edges and a table of its nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ._beside import Beside, Items, describe_split, find_column, find_split, read_groups, read_link_split, read_split
from ._containers import UNLABELLED, GraphData, LinkSplit, undirected
from ._edges import Adjacency, EdgeList, read_edges
from ._files import ARCHIVES, has_suffix
from ._labels import describe_labels, read_labels
from ._names import Names
from ._nodes import archive_nodes, first_release_features, locate, name_column, read_features, read_names, read_nodes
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
        count = len(self.features)
        lines.append(
            f"{count} {'features' if count > 1 else 'feature'}: {listed(self.features)}" if count else "no features"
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
    as_first_release: bool = False,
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
        as_first_release: Choose the features as release 0.1.0 did, so that its checkpoints resume.
    """
    reading = Reading(**options)
    reading.refuse(["label_from"], "needs --matrices")
    if features is not None:
        features = [features] if isinstance(features, str) else [*map(str, features)]
    label = str(label) if isinstance(label, int) else label
    edges, nodes = _without_sparse_tensor(edges), _without_sparse_tensor(nodes)
    table = _table(edges, nodes, label, features or (), reading)
    links = None if edges is None else read_edges(edges, reading, has_nodes=table is not None)
    column = None
    if table is not None:
        ends = [] if links is None else links.ends
        taken = {table.find(name) for name in (label, split, groups) if isinstance(name, str)}
        taken |= {place for place, _ in locate(table, features or ()) if not ends or reading.named_by is not None}
        column = name_column(table, ends, taken)
        del ends
        if isinstance(label, str) and column is not None and column == table.find(label):
            raise ValueError(f"{table.source}: {label!r} cannot both name and label the nodes; give --node-column")
        if as_first_release and features is None:
            features = first_release_features(table, taken | {column})
    names, pairs = _join(links, None if table is None else read_names(table, column))
    source = links.source if isinstance(links, EdgeList) else None
    # Text takes most of the memory, first as the ends and at last as Python's strings. So all else goes before.
    del links
    pa.default_memory_pool().release_unused()
    listed_edges = len(pairs)
    pairs = pairs.astype(np.int64) if reading.as_listed else undirected(pairs, len(names))
    if source and (repeats := listed_edges - len(pairs)):
        cause = f"edges have no direction and count once, so {repeats} of {listed_edges} rows are repeats"
        reading.notes.append(f"{source}: {cause}")
    items = Items(len(names), "nodes", reading, table, names, is_ordered=table is not None or source is None)
    graph = _assemble(items, column, pairs, features, label, split, groups)
    del table, items
    pa.default_memory_pool().release_unused()
    return replace(graph, names=names.to_pylist())


def _without_sparse_tensor(source: Any) -> Any:
    """SciPy's sparse matrix in place of torch's."""
    if not isinstance(source, torch.Tensor) or source.layout == torch.strided:
        return source
    from scipy import sparse

    entries = source.detach().cpu().to_sparse_coo().coalesce()
    if (entries.sparse_dim(), entries.dense_dim()) != (2, 0):
        raise ValueError(f"a sparse tensor must be a matrix with two sparse axes, not of shape {tuple(source.shape)}")
    values = entries.values() if entries.is_complex() else entries.values().double()
    return sparse.coo_array((values.numpy(), tuple(entries.indices().numpy())), shape=tuple(source.shape))


def _table(edges: Any, nodes: Any, label: Any, features: Sequence[str], reading: Reading) -> Table | None:
    """An archive of edges may hold the nodes too."""
    if nodes is not None:
        wanted = [name for name in (label, reading.node_column, *features) if isinstance(name, str)]
        return read_nodes(nodes, wanted, reading)
    if edges is None:
        raise ValueError("a graph needs edges or nodes")
    table = archive_nodes(Path(edges), reading, alone=False) if has_suffix(edges, *ARCHIVES) else None
    if table is None and features:
        raise ValueError(f"the features {listed(features)} need a table of nodes")
    return table


def _join(links: EdgeList | Adjacency | None, nodes: Names | None) -> tuple[Any, np.ndarray]:
    """The nodes' names, and the pairs of their numbers."""
    if links is not None:
        names, pairs = links.link(nodes)
    elif nodes is not None:
        names, pairs = nodes.text, nodes.look_up().reshape(0, 2)
    last = names[-1].as_py()
    if nodes and nodes.table and key(last).rstrip(":") in _SUMMARIES and not (pairs == len(names) - 1).any():
        cause = f"{last!r} has no edge and looks like a summary of the rows above; remove or rename it"
        raise nodes.table.error(-1, cause)
    return names, pairs


def _assemble(
    items: Items,
    column: int | None,
    edges: np.ndarray,
    features: Sequence[str] | None,
    label: Any,
    split: Any,
    groups: Any,
) -> OwnGraph:
    """The graph, as yet without its names."""
    labels = None if label is None else find_column(label, "labels", items)
    grouping = None if groups is None else find_column(groups, "groups", items)
    parts = None if split is None else find_split(split, items)
    values, used, header = np.empty((items.size, 0)), list[str](), None
    if items.table is not None:
        taken = _reserved_columns(items.table, features or (), {"labels": labels, "groups": grouping, "split": parts})
        if label is None and features is None and (unasked := items.table.find("label", "labels")) is not None:
            taken.add(unasked)
            items.table.note(f"{items.table.header[unasked]!r} is no feature, unless --features names it")
        values, used = read_features(items.table, features, taken | {column})
        header = None if column is None else items.table.header[column] or None
    numbers, classes, title = np.full(items.size, UNLABELLED), list[str](), None
    if labels is not None:
        title = labels.table.header[labels.columns[0]]
        numbers, classes = read_labels(*labels.coded(), f"{labels.table.source}, column {title!r}", items.reading)
        if features is None and labels.table is not items.table:
            values, used = _without_copies(values, used, numbers, classes, items.reading)
    rows = read_split(parts, numbers != UNLABELLED if classes else True) if isinstance(parts, Beside) else None
    links = read_link_split(parts, items.names, edges) if isinstance(parts, EdgeList) else None
    data, numbered = GraphData(edges, values, numbers, rows), None if grouping is None else read_groups(grouping, items)
    return OwnGraph(data, [], used, classes, items.reading.notes, header, title, numbered, links)


def _without_copies(
    values: np.ndarray, features: list[str], labels: np.ndarray, classes: list[str], reading: Reading
) -> tuple[np.ndarray, list[str]]:
    """Labels that were given apart from the table may have been taken from one of its columns."""
    codes = [{"False": "0", "True": "1"}.get(name, name) for name in classes]
    if not all(code.removeprefix("-").isdecimal() for code in codes):
        return values, features
    is_labelled = labels != UNLABELLED
    is_copy = (values == np.array(codes, float)[labels, None])[is_labelled].all(0)
    is_copy &= np.array([not name.endswith("]") for name in features], bool)
    if not is_copy.any():
        return values, features
    reading.notes.append(f"{listed([*compress(features, is_copy)])} repeats the labels, and is no feature")
    return values[:, ~is_copy], [*compress(features, ~is_copy)]


def _reserved_columns(table: Table, features: Sequence[str], found: dict[str, Any]) -> set[int | None]:
    """The columns of the labels, the groups and the split. None is a feature, even if another file repeats it."""
    uses = {
        table.find(beside.table.header[column]): what
        for what, beside in found.items()
        if isinstance(beside, Beside) and (beside.table is table or beside.table.has_header)
        for column in beside.columns
    }
    for column, _ in locate(table, features):
        if column in uses:
            cause = f"holds {table.header[column]!r}, the {uses[column]}, which would give the answer away"
            raise ValueError(f"--features {cause}")
    return {*uses}
