"""A user's edges, as a list or an adjacency matrix, and the nodes that they join."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._covariances import read_array
from ._files import ARCHIVES, choose_array, has_suffix, read_archive
from ._header import Row, Text
from ._names import Names, enumerate_names, numbered
from ._numbers import MISSING, is_number, read_numbers
from ._reading import Reading, as_array, key, listed, pa, pc
from ._sources import read_table, table_of
from ._table import ROW_INDEX, Table

MOST_NODES = 2**25
_ENDS = ["source target", "src dst", "from to", "origin destination", "node1 node2", "id1 id2", "head tail"]
_ENDS += ["child parent", "hyponym hypernym"]
END_HEADERS = [[end + tail for end in ends.split()] for tail in ("", " id", " node", " name") for ends in _ENDS]
_EDGE_NUMBERS = (*ROW_INDEX, "id", "edge", "edge id")
_ARRAYS = ("edges", "edge index", "edge list", "adjacency", "adj", "a", "w", "network", "graph", "matrix")
_SAMPLE = 1000  # The rows by which a column is judged.
_LAYOUT = "give --edge-layout rows for an edge in each row, columns for 2 × edges, or matrix for an adjacency matrix"
_HEADER = "give --edges-header or --no-edges-header"


@dataclass
class EdgeList:
    """The ``ends`` are two Arrow arrays of names. If the first row ``is_doubtful``, it is an edge or a header."""

    table: Table
    ends: list[Any]
    is_doubtful: bool = False

    @property
    def source(self) -> str:
        return self.table.source

    def link(self, nodes: Names | None) -> tuple[Any, np.ndarray]:
        """The nodes' names, which without ``nodes`` are the ends, and the pairs ``(edges, 2)`` of their numbers."""
        for end in self.ends:
            if (row := pc.index(end, "").as_py()) >= 0:
                raise self.table.error(row, "an end of the edge is missing")
        if nodes is None:
            self._check_alone()
            names, ends = enumerate_names(*self.ends)
            return names, ends.reshape(2, -1).T
        pairs = nodes.look_up(*self.ends).reshape(2, -1).T
        if skipped := int(self.is_doubtful and (pairs[0] < 0).all()):
            self.table.note(f"{self._row(0)} are taken for the header of the ends")
        if len(pairs := pairs[skipped:]) and pairs.min() < 0:
            row, end = np.argwhere(pairs < 0)[0] + (skipped, 0)
            name = self.ends[end][row].as_py()
            error = self.table.error(row, f"the node {name!r} is unknown: it is not in {nodes.place}")
            self.table.check_separator(str(error))
            raise error
        return nodes.text, pairs

    def _check_alone(self) -> None:
        """With no table of nodes, a misread end would pass for a new node."""
        self.table.check_separator()
        last = [end[-1].as_py() for end in self.ends]
        if self.is_doubtful:
            raise self.table.error(0, f"{self._row(0)} may be a header or an edge; {_HEADER}")
        if last[0][0] in "([" and not {")", "]"} & {*last[0]}:
            raise self.table.error(-1, f"{self._row(-1)} are pieces of names; quote them, or give --delimiter")
        for whole, real in ((0, 1), (1, 0)):
            if last[whole].isdecimal() and pc.all(pc.ends_with(self.ends[real][-_SAMPLE:], ".0")).as_py():
                raise self.table.error(-1, f"{self._row(-1)}: names are text, so 1.0 is not 1; write both ends alike")

    def _row(self, row: int) -> str:
        return listed([end[row].as_py() for end in self.ends])


@dataclass
class Adjacency:
    """The ``pairs`` count the matrix's rows, which may have ``names``. If not, they follow the table of nodes."""

    source: str
    pairs: np.ndarray
    size: int
    names: Any = None
    first: int = 0

    @property
    def ends(self) -> list[Any]:
        return [] if self.names is None else [self.names]

    def link(self, nodes: Names | None) -> tuple[Any, np.ndarray]:
        own = numbered(self.size, self.first) if self.names is None else self.names
        if nodes is None:
            return own, self.pairs
        rows = nodes.look_up(own)
        if self.names is not None:
            if rows.min() < 0:
                raise ValueError(f"{self.source}: the node {own[rows.argmin()].as_py()!r} is not in {nodes.place}")
            return nodes.text, rows[self.pairs]
        if (count := len(nodes.text)) != self.size:
            raise ValueError(f"{self.source} is a matrix for {self.size} nodes, but there are {count} in {nodes.place}")
        if (np.diff(rows[rows >= 0]) < 0).any() and np.count_nonzero(rows < 0) <= 1:
            raise ValueError(f"the rows of {self.source} follow the nodes, which are out of order in {nodes.place}")
        return nodes.text, self.pairs


def read_edges(source: Any, reading: Reading, *, has_nodes: bool) -> EdgeList | Adjacency:
    """MATLAB numbers its nodes from 1."""
    place, first = str(source) if isinstance(source, str | Path) else "edges", int(has_suffix(source, ".mat"))
    if has_suffix(source, *ARCHIVES):
        arrays = read_archive(Path(source))
        found = [name for name in arrays if key(name) in _ARRAYS or len(arrays) == 1]
        source = choose_array(source, arrays, found, reading.array, "edges")
    elif has_suffix(source, ".npy"):
        source = read_array(Path(source))
    if hasattr(source, "tocoo"):
        return _adjacency(place, source.tocoo(), reading, first)
    if isinstance(source, str | Path | dict) or hasattr(source, "columns"):
        return _from_table(source, reading, has_nodes)
    if hasattr(source, "nodes") and hasattr(source, "edges"):
        raise ValueError("edges is a graph, which as an array lists its nodes; pass list(graph.edges)")
    if not (array := as_array(source)).ndim:
        raise ValueError(f"{place} must be a list, an array, a table or a path, not {type(source).__name__}")
    if array.shape == (2, 2) and isinstance(source, list) and isinstance(source[0], tuple) and not reading.edge_layout:
        return _from_table({"source": array[:, 0], "target": array[:, 1]}, reading, has_nodes)
    return _from_array(place, array, reading, first)


def _from_array(place: str, array: np.ndarray, reading: Reading, first: int = 0) -> EdgeList | Adjacency:
    rows, columns = array.shape if array.ndim == 2 else (0, 0)
    fits = {"rows": columns == 2, "columns": rows == 2, "matrix": rows == columns > 2}
    layouts = [reading.edge_layout] if reading.edge_layout else [layout for layout in fits if fits[layout]]
    if not array.size:
        raise ValueError(f"{place} holds no edge")
    if len(layouts) != 1 or not (fits[layouts[0]] or (layouts != ["columns"] and columns > 1)):
        raise ValueError(f"{place} has the shape {array.shape}; {_LAYOUT}")
    if layouts == ["matrix"]:
        return _adjacency(place, array, reading, first)
    ends = (array.T if layouts == ["rows"] else array)[:2]
    table = table_of(place, list(zip(("source", "target"), ends, strict=True)), reading)
    return EdgeList(table, [table.text(1), table.text(2)])


def _adjacency(place: str, matrix: Any, reading: Reading, first: int = 0, names: Any = None) -> Adjacency:
    if matrix.shape != (matrix.shape[0],) * 2 or matrix.dtype.kind not in "biuf" or matrix.shape[0] > MOST_NODES:
        raise ValueError(f"{place} must be a square matrix of real numbers with at most {MOST_NODES} rows")
    weights = matrix[matrix != 0] if isinstance(matrix, np.ndarray) else matrix.data[matrix.data != 0]
    if not np.isfinite(weights).all():
        raise ValueError(f"{place} holds a missing or infinite value")
    if (weights != 1).any():
        reading.notes.append(f"{place}: edges have no weights, so every entry but 0 is an edge")
    return Adjacency(place, np.stack(matrix.nonzero(), 1), matrix.shape[0], names, first)


def _from_table(source: Any, reading: Reading, has_nodes: bool) -> EdgeList | Adjacency:
    """Without one of the usual headers the ends are the first two columns that do not number the edges."""
    headers = [[*map(key, reading.edge_columns)]] if reading.edge_columns else END_HEADERS
    is_doubtful = False

    def start(text: Text) -> tuple[Row, bool]:
        nonlocal is_doubtful
        row, is_header = _start(text, headers, has_nodes)
        is_doubtful = is_header is None
        return row, bool(is_header)

    table = read_table(source, "edges", reading, start)
    columns = [column for column, name in enumerate(table.keys) if name]
    if reading.edge_layout == "matrix":
        return _table_as_matrix(table)
    if reading.edge_layout == "columns":
        return _from_array(table.source, np.array([table.text(c).to_pylist() for c in columns]).T, reading)
    if named := reading.edge_columns or next((ends for ends in headers if {*ends} <= {*table.keys}), None):
        chosen = [table.column(end) for end in named]
    else:
        chosen = sorted(sorted(columns, key=lambda column: table.keys[column] in _EDGE_NUMBERS)[:2])
        _check_unnamed_ends(table, chosen, columns, has_nodes)
        if table.has_header:
            table.note(f"{listed([table.header[column] for column in chosen])} are taken for the header of the ends")
    if not reading.as_listed and (flag := table.find("is edge")) is not None and len(table.coded(flag)[0]) > 1:
        raise ValueError(f"{table.source} also lists pairs without an edge (is_edge); give it to --split")
    if unused := [table.header[column] for column in columns if column not in chosen]:
        table.note(f"edges have no weights or other data, so nothing is taken from {listed(unused)}")
    return EdgeList(table, [table.text(column) for column in chosen], is_doubtful)


def _check_unnamed_ends(table: Table, chosen: list[int], columns: list[int], has_nodes: bool) -> None:
    """The table may have another layout. With no table of nodes to say so, an end may be a relation or a time."""

    def overlap(first: int, second: int) -> bool:
        return bool(pc.any(pc.is_in(table.text(first), table.text(second)[:_SAMPLE].combine_chunks())).as_py())

    if len(columns) < 2:
        raise ValueError(f"{table.source} has a single column, and needs two; name its separator with --delimiter")
    if len(columns) == 2:
        return
    if not has_nodes:
        table.check_separator()
    is_square = abs(len(table) - len(columns)) < 2 and all(is_number(table.text(c)[-1].as_py()) for c in columns[1:])
    if table.reading.edge_layout is None and (len(table) == 2 or is_square):
        raise ValueError(f"{table.source} has {len(table)} rows of {len(columns)} cells; {_LAYOUT}")
    if not has_nodes and not overlap(*chosen):
        for pair in ((end, other) for end in chosen for other in columns[:4] if other not in chosen):
            if overlap(*pair):
                names = [listed([table.header[column] for column in both]) for both in (chosen, pair)]
                raise ValueError(f"{table.source}: the ends may be {names[0]} or {names[1]}; give --edge-columns")
    if not has_nodes and not table.has_header and table.separator == " ":
        last = [table.text(column)[-1].as_py() for column in columns]
        if not all(map(is_number, last[:2])) and any(cell[:1].isalpha() for cell in last[2:]):
            cause = f"{listed(last)} may be two names that hold spaces; quote them, or give --edge-columns 1,2"
            raise table.error(-1, cause)


def _start(text: Text, headers: list[list[str]], has_nodes: bool) -> tuple[Row, bool | None]:
    """The first row, and whether it is a header; None if only the nodes can tell. An edge's ends tend to recur."""

    def recur(row: Row) -> list[bool]:
        return [text.occurs_below(row, cell) for cell in row.cells[:2]]

    given, first = text.reading.edges_header, text.first(lambda row: any(recur(row)))
    named = next((row for row in text.top if any(row.keys.issuperset(ends) for ends in headers)), None)
    if given is False:
        return first, False
    if named and not headers[0][0].isdecimal() and (named.place <= first.place or not any(recur(named) + recur(first))):
        if given is None and all(recur(named)):
            raise ValueError(f"{text.path}: {listed(named.cells)} recur, and may be a header or an edge; {_HEADER}")
        return named, True
    below = [row.cells for row in text.top[first.place + 1 :]]
    heads_numbers = [
        bool(below) and not is_number(cell) and cell.lower() not in MISSING and all(is_number(row[i]) for row in below)
        for i, cell in enumerate(first.cells)
    ]
    if given or any(heads_numbers[2:]) or text.lacks_index(first) or (not first.cells[0] and first.filled > 2):
        return first, True
    if text.reading.edge_layout == "matrix":
        return first, len(text.rows) - first.place > first.filled
    if first.cells == [*map(str, range(first.filled))]:
        # This is what pandas calls columns without a name.
        if len(below) == 2 < first.filled or (below and not any([*map(is_number, below[-1][:2]), *recur(first)])):
            return first, True
        if text.separator == ",":
            text.reading.notes.append(f"{text.path}: 0,1 is taken for an edge; for pandas' header give --edges-header")
    if all(map(is_number, first.cells[:2])) or any(recur(first)):
        return first, False
    return first, key(first.cells[0]) in _EDGE_NUMBERS[1:] or (all(heads_numbers[:2]) and not has_nodes) or None


def _table_as_matrix(table: Table) -> Adjacency:
    """A header names the nodes, and a first column may name them again."""
    size, width = len(table), len(table.header)
    if width not in (size, size + 1):
        raise ValueError(f"{table.source} has {size} rows of {width} cells, and so is no square matrix")
    names = table.header[-size:] if table.has_header else None
    rows = table.text(0).to_pylist() if width > size else names
    if names and (len({*names}) < size or rows not in (names, [*map(str, range(size))])):
        raise ValueError(f"{table.source} must name each node once, and its rows and its columns in the same order")
    matrix = read_numbers(table, dict.fromkeys(range(width - size, width), 1))
    names = names or rows
    return _adjacency(table.source, matrix, table.reading, names=names and pa.chunked_array([names]))
