"""A user's table of nodes: which column names them, and which columns are their features."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ._beside import NAME_HEADERS, archive_columns, split_columns
from ._files import ARCHIVES, has_suffix, read_archive
from ._header import Row, Text
from ._names import Names, joined, numbered
from ._numbers import MISSING, is_number, numbers_in_a_cell, read_numbers
from ._reading import Reading, key, listed, pc
from ._sources import PACKED, read_table, table_of
from ._table import ROW_INDEX, Table

_ARRAYS = ("features", "node features", "x", "attr", "attributes", "feat", "feats", "fea")
_LIKE_A_NAME = re.compile(r".*\b(id|name|node)|.*[a-z](Id|ID)")
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_SAMPLE = 200  # The edges whose ends are looked for in a column that may name the nodes.
_FIRST_RELEASE_ROW_NUMBERS = ("", "unnamed: 0", "index", "id", "no.", "#", "row", "edge", "edge id")
# The numbers of a node rise so many times in a row with a chance of 1 in 120.
_LONG_RISE = 5


def archive_nodes(path: Path, reading: Reading, *, alone: bool) -> Table | None:
    """The features and the other arrays of their length. An archive given ``alone`` may hold them under any name."""
    arrays = read_archive(path)
    found = [name for name in arrays if key(name) in _ARRAYS or (alone and len(arrays) == 1)]
    if len(found) > 1:
        raise ValueError(f"{path} holds {listed(found)}, of which only one may be the features")
    sizes = [arrays[name].shape[0] for name in found or arrays if found or key(name) in ("label", "labels", "y")]
    if not sizes:
        return None
    columns = [(PACKED if name in found else name, array) for name, array in archive_columns(path, arrays, sizes[0])]
    columns = [(name, array) for name, array in columns if name == PACKED or array.ndim == 1]
    return table_of(str(path), columns, reading, ("", np.arange(sizes[0]) + has_suffix(path, ".mat")))


def read_nodes(source: Any, wanted: Sequence[str], reading: Reading) -> Table:
    """The header is the row that holds most of the ``wanted`` columns, or else a usual name for the nodes' one."""
    words = {key(name.partition("[")[0]) for name in wanted if not name.isdecimal()}

    def start(text: Text) -> tuple[Row, bool]:
        first = text.first()
        if reading.header is False:
            return text.first(lambda row: any(map(is_number, row.cells[1:]))), False
        rows = [row for row in text.top if row.filled > 1 or text.filled == 1]
        best = max(rows, key=lambda row: (len(row.keys & words), not row.keys.isdisjoint(NAME_HEADERS)))
        is_far_down = best.place > first.place and any(map(is_number, best.cells))
        if best.keys & words or (not best.keys.isdisjoint(NAME_HEADERS) and not is_far_down):
            return best, True
        cells, below = first.cells[: first.filled], [row.cells for row in text.top[first.place + 1 :]]
        if reading.header is None and cells[0] and _is_like_a_node(cells, below):
            place = f"{text.path}, row {first.number}: {listed(cells, 4)}"
            if not _is_header_of_numbers(cells, below, wanted):
                raise ValueError(
                    f"{place} may be a header or a node; "
                    "give --header, or --no-header and columns by number, as in --label 3 or --label last"
                )
            reading.notes.append(f"{place} are taken for the header; --no-header makes them a node")
        return first, True

    if not has_suffix(source, *ARCHIVES):
        return read_table(source, "nodes", reading, start)
    if (table := archive_nodes(Path(source), reading, alone=True)) is None:
        raise ValueError(f"{source} holds neither features nor labels under these names")
    return table


def _is_like_a_node(cells: list[str], below: list[list[str]]) -> bool:
    """Whether the first row holds a number, or a text that recurs below it, as a label does."""
    return any(is_number(cell) or (cell and any(row[i] == cell for row in below)) for i, cell in enumerate(cells))


def _is_header_of_numbers(cells: list[str], below: list[list[str]], wanted: Sequence[str]) -> bool:
    """Whether a row such as ``country,2019,2020`` or ``0,1,2`` is too unlike those below to be a node.

    Its cells differ. Either a word heads numbers, or it names several ``wanted`` columns, or its numbers rise, as
    years, wavelengths and indices do.
    """
    if len({*cells}) < len(cells):
        return False
    columns = {cell: [row[i] for row in below] for i, cell in enumerate(cells)}
    words = [cell for cell in cells if not is_number(cell) and cell.lower() not in MISSING]
    if below and any(all(map(is_number, columns[word])) for word in words):
        return True
    if any(word in columns[word] for word in words):
        return False
    are_asked_for = bool(wanted) and {*wanted} <= {*cells}
    if are_asked_for and len(wanted) > 1:
        return True
    numbers = [cell for cell in cells if _PLAIN_NUMBER.fullmatch(cell)]
    if not numbers or numbers != sorted(numbers, key=float) or len(numbers) < sum(map(is_number, cells)):
        return False
    are_indices = len(cells) > 2 and cells == [*map(str, range(len(cells)))]
    stand_out = all(
        cell.isdecimal() and not any(other.isdecimal() and len(other) >= len(cell) - 1 for other in columns[cell])
        for cell in numbers
    )
    return len(numbers) >= _LONG_RISE or are_indices or are_asked_for or stand_out


def name_column(table: Table, ends: list[Any], taken: set[int | None]) -> int | None:
    """The column that names the nodes, given the ``ends`` of the edges. With None they are numbered.

    A row index may hold the same numbers as the true names, in another order, and would then rewire the graph.
    """
    if table.reading.node_column is not None:
        return table.column(table.reading.node_column)
    if table.reading.named_by and (trained := table.find(table.reading.named_by)) is not None:
        return trained
    free = [column for column in range(len(table.header)) if column not in taken and table.is_flat(column)]
    named = [c for c in free if _LIKE_A_NAME.fullmatch(table.keys[c]) or _LIKE_A_NAME.fullmatch(table.header[c])]
    usual = table.find(*NAME_HEADERS)
    if not ends:
        return _name_column_alone(table, free, named) if usual is None else usual
    is_anywhere = table.reading.named_by is not None and usual is None
    usual = min(free, default=0) if usual is None else usual
    sample = pc.unique(joined(*(end[-_SAMPLE:] for end in ends)))

    def holds_ends(column: int) -> bool:
        if table.is_fractional(column):
            return False
        found = table.text(column).filter(pc.is_in(table.text(column), sample))
        return len(sample) / 2 < len(found) == len(pc.unique(found))

    rivals = [
        column for column in (free if is_anywhere or table.keys[usual] in ROW_INDEX else named) if column != usual
    ]
    if not rivals or (table.keys[usual].startswith("node") and holds_ends(usual)):
        return usual
    fitting = [column for column in (usual, *rivals) if holds_ends(column)] or [usual]
    if not all(table.text(column).equals(table.text(fitting[0])) for column in fitting[1:]):
        shown = " or ".join(
            repr(table.header[c]) + (" (the row index)" if not table.header[c] else "") for c in fitting
        )
        raise ValueError(f"{table.source}: the edges may refer to {shown}; name the right one with --node-column")
    return next((column for column in fitting if column in named), fitting[0])


def _name_column_alone(table: Table, free: list[int], named: list[int]) -> int | None:
    """With no ends to look for, the names only head the results. They must be distinct, and no measurements."""
    first = [column for column in free if table.keys[column] not in ROW_INDEX][:1]
    first = [c for c in first if not numbers_in_a_cell(table, c) or (c == 0 and table.text(c)[-1].as_py().isdecimal())]
    index = [column for column in free[:1] if table.keys[column] in ROW_INDEX]
    return next((column for column in first + named + index if len(pc.unique(table.text(column))) == len(table)), None)


def read_names(table: Table, column: int | None) -> Names:
    if column is None:
        return Names(numbered(len(table)), table.source)
    names, header = table.text(column), table.header[column]
    if (row := pc.index(names, "").as_py()) >= 0:
        raise table.error(row, f"the node's name is missing from {header!r}")
    if table.separator and table.keys[column] in ROW_INDEX:
        table.note("the row index names the nodes; --node-column names another column")
    options = "--node-column names another" + (
        ", and --no-header makes the first row a node" if table.separator else ""
    )
    return Names(
        names, f"{f'the column {header!r}' if header else 'the row index'} of {table.source} ({options})", table
    )


def locate(table: Table, features: Sequence[str]) -> list[tuple[int, int | None]]:
    """Each feature's column, and for ``packed[3]`` its place in that column's lists. An array's have no names."""
    if table.header == ["", PACKED] and not any(name.startswith(PACKED) for name in features):
        return [(1, place) for place in range(len(features))]
    located: list[tuple[int, int | None]] = []
    for name in features:
        packed = re.fullmatch(r"(.*)\[(\d+)\]", name) if table.find(name) is None else None
        located.append((table.column(packed[1]), int(packed[2])) if packed else (table.column(name), None))
    return located


def read_features(table: Table, features: Sequence[str] | None, taken: set[int | None]) -> tuple[np.ndarray, list[str]]:
    """The values and the names of the ``features``, or with None of all columns of numbers that are not ``taken``."""
    if features is None:
        others = [column for column in range(len(table.header)) if column not in taken]
        barred = {*split_columns(table), *(c for c in others if table.keys[c] in (*ROW_INDEX, *NAME_HEADERS))}
        if has_suffix(table.source, *ARCHIVES):
            barred |= {column for column in others if table.header[column] != PACKED}
        widths = {c: width for c in others if c not in barred and (width := numbers_in_a_cell(table, c))}
        if unused := [table.header[column] for column in others if column not in widths and table.header[column]]:
            table.note(f"no features are taken from {listed(unused)} (text, row numbers, or a split)")
        return read_numbers(table, widths), [
            name for column in widths for name in _names(table, column, widths[column])
        ]
    located = list(dict.fromkeys(locate(table, features)))
    widths = {column: numbers_in_a_cell(table, column) or 1 for column, _ in located}
    starts = dict(zip(widths, np.cumsum([0, *widths.values()]), strict=False))
    for column, width in widths.items():
        wanted = sorted(place for other, place in located if other == column and place is not None)
        if wanted and wanted != [*range(width)]:
            raise ValueError(f"{table.source}: {table.header[column]!r} holds {width} numbers, not {len(wanted)}")
    order = [starts[c] + i for c, place in located for i in (range(widths[c]) if place is None else [place])]
    values, names = read_numbers(table, widths), [n for column in widths for n in _names(table, column, widths[column])]
    is_bare = table.header == ["", PACKED] and len(features) == len(order) > 1
    return values if order == sorted(order) else values[:, order], [*features] if is_bare else [names[i] for i in order]


def first_release_features(table: Table, taken: set[int | None]) -> list[str]:
    """Release 0.1.0 took each column of single numbers, also one that holds a split or unused labels."""
    others = [c for c, name in enumerate(table.keys) if c not in taken and name not in _FIRST_RELEASE_ROW_NUMBERS]
    return [table.header[column] for column in others if numbers_in_a_cell(table, column) == 1]


def _names(table: Table, column: int, width: int) -> list[str]:
    return [table.header[column]] if width == 1 else [f"{table.header[column]}[{place}]" for place in range(width)]
