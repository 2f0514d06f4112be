"""What stands beside each node or matrix: its label, its group, and its part of a user's split."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._containers import Links, LinkSplit, Split, edge_keys, undirected
from ._edges import END_HEADERS, EdgeList
from ._files import ARCHIVES, has_suffix, read_archive
from ._header import Row, Text
from ._names import Names, numbered
from ._reading import Reading, key, listed, pc
from ._sources import read_table, table_of
from ._table import ROW_INDEX, Table

NAME_HEADERS = ("node", "node id", "nodeid", "id", "node name", "name")
LABEL_HEADERS = ("label", "labels", "class", "classes", "category", "target", "y")
_GROUP_HEADERS = ("group", "groups", "subject", "subjects")
_SPLIT_HEADERS = ("split", "part", "set", "subset")
PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2, "testing": 2}
_NO_PART = ("", "none", "na", "nan", "unused", "unlabelled", "unlabeled")
_TRUTH = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False, "": False}
_HEADER = "give --header or --no-header"


class Items(NamedTuple):
    """The nodes or matrices: how many, what they are called, their own table, and their names as an Arrow array.

    Nodes that only a list of edges names are in no order that the user could follow, unless they are numbered.
    """

    size: int
    kind: str
    reading: Reading
    table: Table | None = None
    names: Any = None
    is_ordered: bool = True


class Beside(NamedTuple):
    """Columns of a table, and each item's row in it, which is -1 if it has none."""

    table: Table
    columns: list[int]
    rows: Any = slice(None)

    def coded(self, column: int = 0) -> tuple[list[str], np.ndarray]:
        texts, codes = self.table.coded(self.columns[column])
        return [*texts, ""], codes if isinstance(self.rows, slice) else np.append(codes, len(texts))[self.rows]


def archive_columns(source: Any, arrays: dict[str, Any], count: int) -> list[tuple[str, Any]]:
    """The arrays with a row for each item. A list of rows such as ``train_idx`` becomes a column of true and false.

    MATLAB counts rows from 1, and stores them as real numbers.
    """
    columns, rows = [], np.arange(count) + has_suffix(source, ".mat")
    for name, array in arrays.items():
        if re.search(r"\b(idx|index|indices|ids)\b", key(name)) and _part(name) and array.dtype.kind in "iuf":
            if not np.isin(array, rows).all():
                raise ValueError(f"{source}: {name!r} must list rows from {rows[0]} to {rows[-1]}")
            array = np.isin(rows, array)
        if array.ndim in (1, 2) and array.shape[0] == count:
            columns.append((name, array))
    return columns


def read_beside(source: Any, what: str, words: Sequence[str], items: Items) -> Table:
    """A table with a row for each item. One column needs no header, but a wrong guess would shift all its rows."""

    has_option = items.names is None and what == "labels"
    given = items.reading.header if has_option else None

    def start(text: Text) -> tuple[Row, bool]:
        first = text.first()
        for row in text.top if given is not False else ():
            # A word in several rows is no header: Y and Target are labels too.
            found = [cell for cell in row.cells if key(cell) in map(key, words) and not text.occurs_below(row, cell)]
            found = [cell for cell in found if not any(cell in above.cells for above in text.top[: row.place])]
            if found and row.filled >= min(text.filled, 2):
                return row, True
        if given is not None or (what == "split" and [*map(key, first.cells)] in [[part] for part in PARTS]):
            return first, bool(given)
        if text.filled == 1:
            return first, _has_header(text, first, items.size, _HEADER if has_option else f"head it {words[0]!r}")
        if items.names is None:
            return first, len(text.rows) - first.place != items.size or not first.cells[0].isdecimal()
        return first, pc.index(items.names, first.cells[0]).as_py() < 0

    if has_suffix(source, *ARCHIVES):
        if not (columns := archive_columns(source, read_archive(Path(source)), items.size)):
            raise ValueError(f"{source} holds no array with a row for each of the {items.size} {items.kind}")
        return table_of(str(source), columns, items.reading)
    if items.names is not None and hasattr(source, "to_frame") and hasattr(source, "iloc"):
        source = source.to_frame(source.name or what)
    elif items.names is not None and isinstance(source, Mapping) and all(map(np.isscalar, source.values())):
        source = {"node": [*source], what: [*source.values()]}
    elif what == "split" and _lists_rows(source, items.size):
        raise ValueError(
            f"split must give each of the {items.kind} its part, such as 'train' or 'test', and not list rows"
        )
    return read_table(source, what, items.reading, start, spaces=items.names is not None)


def _lists_rows(split: Any, count: int) -> bool:
    """As ``(train, test)`` and ``{"train": rows, "test": rows}`` do."""
    if isinstance(split, Mapping):
        return all(key(str(name)) in PARTS and np.size(rows) != count for name, rows in split.items())
    return isinstance(split, tuple | list) and 0 < len(split) <= len(Split._fields) and np.ndim(split[0]) > 0


def _has_header(text: Text, first: Row, count: int, remedy: str) -> bool:
    """For a single column, in which an empty row may be a missing value."""
    cell, filled = first.cells[0], len(text.rows) - first.place
    spaced, is_lone = text.numbers[-1] - first.number + 1, not text.occurs_below(first, cell)
    if is_lone and filled == count + 1:
        return True
    place = f"{text.path}, row {first.number}: {cell!r}"
    if is_lone and count in (filled, spaced) and (cell == "0" or not cell.isdecimal()):
        raise ValueError(f"{place} occurs once, so it may be a header or a label; {remedy}")
    if count + 1 in (filled, spaced) and (cell == "0" or is_lone):
        raise ValueError(f"{place} may be a header or a label; {remedy}")
    if cell == "0":
        text.reading.notes.append(f"{place} is taken for a label; if it is pandas' header, a label is missing")
    return False


def value_column(table: Table, words: Sequence[str], hint: str) -> int:
    """The column under one of the words, or else the only one that does not number the rows."""
    others = [column for column, name in enumerate(table.keys) if name not in ROW_INDEX or len(table.keys) == 1]
    if (column := table.find(*words)) is None and len(others) != 1:
        raise ValueError(f"{table.source} has the columns {listed([*filter(None, table.header)])}; {hint}")
    return others[0] if column is None else column


def aligned(table: Table, columns: list[int], what: str, items: Items) -> Beside:
    """By the items' names if the table has them, and else by its order."""
    others = [column for column in range(len(table.header)) if column not in columns]
    if items.names is not None:
        others = [] if has_suffix(table.source, *ARCHIVES) else others
        if table.separator is None and 0 in others and not _index_names_items(table, others, items):
            others.remove(0)
        if others:
            return Beside(table, columns, _rows_by_name(table, others, items))
        if not items.is_ordered and not any(items.names.equals(numbered(items.size, first)) for first in (0, 1)):
            raise ValueError(
                f"{table.source}: the edges put the nodes in no order, so the {what} need the nodes' names beside them"
            )
    if table.numbers is not None and not others and len(table) < items.size:
        first = table.numbers[0]
        if table.numbers[-1] - first + 1 == items.size:
            table.note(f"the {items.size - len(table)} empty rows are taken for {items.kind} without a value")
            rows = np.full(items.size, -1)
            rows[table.numbers - first] = np.arange(len(table))
            return Beside(table, columns, rows)
    if len(table) != items.size:
        raise ValueError(f"{table.source} has {len(table)} {what}, for the {items.size} {items.kind}")
    for other in others if table.separator else ():
        numbers = [int(cell) for cell in table.text(other).to_pylist() if cell.isdecimal() and len(cell) < 19]
        if numbers != sorted(numbers) and sorted(numbers) in ([*range(items.size)], [*range(1, items.size + 1)]):
            raise ValueError(
                f"{table.source}: the {what} must be in the order of the {items.kind}, but the column "
                f"{table.header[other]!r} numbers them in another; sort the rows by it, or remove it"
            )
    return Beside(table, columns)


def _index_names_items(table: Table, others: list[int], items: Items) -> bool:
    """Whether the index of a data frame or a series is to be looked up. One that the items' own frame has is not."""
    if not table.is_flat(0):
        return False
    index, own = table.text(0), items.table
    is_alike = own is not None and own.separator is None and own.header[0] == table.header[0] and own.is_flat(0)
    if own is not None and is_alike and index.equals(own.text(0)):
        return False
    is_name = pc.is_in(index, items.names.combine_chunks())
    if table.header[0] or not table.is_typed(0):
        return pc.any(is_name).as_py() or not items.names.equals(numbered(items.size))
    if others != [0] or index.equals(numbered(len(index))) or index.equals(items.names):
        return False
    are_names = pc.all(is_name).as_py()
    if are_names and own is not None and len(index) == items.size:
        raise ValueError(
            f"{table.source}: its index holds the names of the {items.kind} in another order; "
            "pass .rename_axis('node') to match the rows by it, or .to_numpy() to keep their order"
        )
    return are_names


def _rows_by_name(table: Table, others: list[int], items: Items) -> np.ndarray:
    found = table.find(*filter(None, [items.reading.node_column]), *NAME_HEADERS, "file", "matrix")
    column = min(others, key=lambda other: table.keys[other] in ROW_INDEX) if found is None else found
    names, header = table.text(column), table.header[column]
    is_counted = any(names.equals(numbered(items.size, first)) for first in (0, 1))
    if table.keys[column] in ROW_INDEX and is_counted and not names.equals(items.names):
        raise ValueError(f"{table.source}: its row index may not name the {items.kind}; head it 'id', or remove it")
    rows = Names(names, repr(header), table).look_up(items.names)
    if (unknown := np.setdiff1d(np.arange(len(table)), rows)).size:
        raise table.error(unknown[0], f"{names[unknown[0]].as_py()!r} in {header!r} is none of the {items.kind}")
    return rows


def _own_columns(given: Any, items: Items) -> Beside | None:
    """A text names columns of the items' own table if it has them, and else a file."""
    if not isinstance(given, str):
        return None
    if items.table is not None and (items.table.find(given) is not None or not Path(given).exists()):
        names = [given] if items.table.find(given) is not None else given.split(",")
        return Beside(items.table, [items.table.column(name.strip()) for name in names])
    if not Path(given).exists():
        raise ValueError(f"{given!r} is no file, and the {items.kind} have no table in which it could be a column")
    return None


def find_column(given: Any, what: str, items: Items) -> Beside:
    """The ``labels`` or the ``groups``, from a column's name, a file or the values themselves."""
    words = LABEL_HEADERS if what == "labels" else _GROUP_HEADERS
    if found := _own_columns(given, items):
        if len(found.columns) > 1:
            raise ValueError(f"the {what} must be one column, not {given!r}")
        return found
    table = read_beside(given, what, words, items)
    return aligned(table, [_value_or_last(table, words)], what, items)


def _value_or_last(table: Table, words: Sequence[str]) -> int:
    is_pair = len(table.header) == 2 and table.find(*words) is None
    return 1 if is_pair else value_column(table, words, f"head the one to use {words[0]!r}")


def read_groups(groups: Beside, items: Items) -> np.ndarray:
    texts, codes = groups.coded()
    if (is_empty := np.array([not text for text in texts])[codes]).any():
        cause = f"{np.count_nonzero(is_empty)} {items.kind} have no group, first number {is_empty.argmax()}"
        raise ValueError(f"{groups.table.source}: {cause} (counted from 0)")
    return np.unique(np.argsort(np.argsort(texts))[codes], return_inverse=True)[1]


def _part(name: str) -> tuple[int, str] | None:
    """For ``train_mask`` or ``hgcn_test``: the part, and the rest of the name."""
    words = key(name).split()
    found = [word for word in words if word in PARTS]
    return (PARTS[found[0]], " ".join(word for word in words if word not in PARTS)) if len(found) == 1 else None


def split_columns(table: Table) -> list[int]:
    """Those that look like a split, used or not: ``split``, ``fold``, ``is_train``, or a pair such as the above."""
    parts = {column: part for column, name in enumerate(table.header) if (part := _part(name))}
    masks = [
        c for c, (_, stem) in parts.items() if stem in ("is", "mask") or {(0, stem), (2, stem)} <= {*parts.values()}
    ]
    return masks + [c for c, name in enumerate(table.keys) if re.fullmatch(r"(.* )?split|(cv |k)?fold", name)]


def find_split(given: Any, items: Items) -> Beside | EdgeList:
    """A table with two ends in each row splits the edges."""
    if found := _own_columns(given, items):
        return found
    table = read_beside(given, "split", _SPLIT_HEADERS, items)
    if ends := next((ends for ends in END_HEADERS if {*ends} <= {*table.keys}), None):
        return EdgeList(table, [table.text(table.column(end)) for end in ends])
    masks = [column for column in split_columns(table) if _part(table.header[column])]
    columns = masks if masks and table.find(*_SPLIT_HEADERS) is None else [_value_or_last(table, _SPLIT_HEADERS)]
    return aligned(table, columns, "parts", items)


def _decoded(found: Beside, column: int, meanings: dict[str, Any], expected: str) -> np.ndarray:
    texts, codes = found.coded(column)
    if odd := [text for text in texts if text.lower() not in meanings]:
        name = found.table.header[found.columns[column]]
        raise ValueError(f"{found.table.source}: {name!r} must hold {expected}, not {listed(odd, 3)}")
    return np.array([meanings[text.lower()] for text in texts])[codes]


def _overlap_error(found: Beside, cause: str) -> ValueError:
    table = found.table
    others = [column for column in split_columns(table) if column not in found.columns and table.is_flat(column)]
    whole = [table.header[c] for c in others if {*map(str.lower, table.coded(c)[0])} <= {*PARTS, *_NO_PART}]
    instead = f"--split {whole[0]}" if whole else "a split with each row in one part"
    return ValueError(f"{table.source}: {cause}; give {instead}, or leave out --split for a random one")


def _parts(found: Beside) -> np.ndarray:
    """0, 1 and 2 for training, validation and test, and -1 for none. A lone ``is_train`` leaves the rest to test."""
    named = [_part(found.table.header[column]) for column in found.columns]
    if len(named) == 1 and not (named[0] and all(t.lower() in _TRUTH or t.isdecimal() for t in found.coded()[0])):
        return _decoded(found, 0, PARTS | dict.fromkeys(_NO_PART, -1), "train, validation, test or nothing")
    if not all(named):
        raise ValueError(f"{found.table.source}: the names of a split's columns must hold train, val and test")
    repeats = {
        text: True for c in range(len(named)) for text in found.coded(c)[0] if text.isdecimal() and text.strip("0")
    }
    masks = np.array([_decoded(found, column, repeats | _TRUTH, "0 or 1") for column in range(len(named))])
    if twice := np.count_nonzero(masks.sum(0) > 1):
        raise _overlap_error(found, f"{twice} rows are in several parts, which would inflate the score")
    if counts := sorted(repeats.keys() - _TRUTH.keys()):
        raise _overlap_error(found, f"the split lists rows {counts[0]} times, and no row may count twice")
    parts = np.array([part[0] for part in named if part])
    return np.where(masks.any(0), parts[masks.argmax(0)], 2 - parts[0] if len(parts) == 1 else -1)


def read_split(found: Beside, is_labelled: np.ndarray | bool) -> Split:
    parts = _parts(found)
    if lacking := np.count_nonzero((parts >= 0) & ~np.asarray(is_labelled)):
        found.table.note(f"{lacking} rows of the split have no label, and are left out of it")
    split = Split(*(np.flatnonzero((parts == part) & is_labelled) for part in range(3)))
    if not (len(split.train) and len(split.test)):
        raise ValueError(f"{found.table.source}: the split needs labelled rows both to train and to test on")
    return split


def read_link_split(found: EdgeList, names: Any, edges: np.ndarray) -> LinkSplit:
    """Pairs with 0 under ``is_edge`` are those without an edge. If no pair trains, all edges that are not listed do."""
    table, nodes = found.table, len(names)
    pairs = np.sort(found.link(Names(names, "the graph"))[1].astype(np.int64))
    parts = _parts(Beside(table, [value_column(table, _SPLIT_HEADERS, "head the parts' one 'split'")]))
    column = table.find("is edge", "label")
    is_edge = np.ones(len(pairs), bool) if column is None else _decoded(Beside(table, [column]), 0, _TRUTH, "0 or 1")
    keys = edge_keys(pairs, nodes)
    _, first, same = np.unique(keys, return_index=True, return_inverse=True)
    if (clash := is_edge & (parts != parts[first[same]])).any():
        raise table.error(int(clash.argmax()), "this edge is also in another part, which would inflate the score")
    if (clash := ~is_edge & np.isin(keys, np.append(edge_keys(edges, nodes), keys[is_edge]))).any():
        raise table.error(int(clash.argmax()), "this pair is said to be no edge, but the graph has it")
    train, validation, test = (
        Links(*(undirected(pairs[(parts == part) & (is_edge == kind)], nodes) for kind in (True, False)))
        for part in range(3)
    )
    trained = train.edges if len(train.edges) else edges[~np.isin(edge_keys(edges, nodes), keys)]
    if not (len(trained) and len(test.edges)):
        raise ValueError(f"{table.source}: the split needs edges both to train and to test on")
    return LinkSplit(trained, validation, test)


def describe_split(split: Split | None, groups: np.ndarray | None) -> list[str]:
    sizes = [] if split is None else ["a split of {} to train, {} to validate and {} to test".format(*map(len, split))]
    return sizes + ([] if groups is None else [f"{groups.max() + 1} groups"])
