"""A text file as rows of text. CleverCSV finds the dialect, and Arrow splits the file."""

import contextlib
import csv
import functools
import io
import itertools
import re
import statistics
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._decoding import read_utf8
from ._dialect import Dialect, find_dialect
from ._files import MOST_BYTES
from ._reading import Reading, listed, pa, pc

MOST_COLUMNS = 2**16
# Arrow reads blocks of this many bytes, or of so many for each column. A row must fit into one.
_BLOCK = 2**20
_BLOCK_PER_COLUMN = 2**10
_TOP_ROWS = 200


class Misfit(NamedTuple):
    """A line with another count of cells than most. One that ``is_padded`` is among the rows all the same."""

    line: str
    cells: int
    is_padded: bool


def read_rows(path: Path, reading: Reading, *, spaces: bool) -> tuple[Any, np.ndarray, Dialect, dict[int, Misfit]]:
    """The rows as stripped text, their numbers as a spreadsheet shows them, the dialect, and the misfits."""
    data = read_utf8(path, reading)
    dialect = find_dialect(path, data, reading.delimiter, spaces=spaces)
    separator, quote = dialect.separator.encode(), dialect.quote.encode()
    if quote in data and b" " + quote in data:
        # Arrow has no option for a space before a quote, as in `a, "b"`.
        padded = rb'(?<![^\n%b]) *("[^"]*(?:""[^"]*)*"?)'.replace(b'"', quote) % re.escape(separator)
        data = re.sub(padded, rb"\1", data)
    rows, others = _read(path, data, dialect)
    if quote in data and (any("\n" in line for line in others.values()) or any(map(_has_line_feed, rows.columns))):
        _check_joined_lines(path, data, dialect, reading)
    has_blanks = quote in data or any(blank in data for blank in (b" ", b"\t") if blank != separator)
    # Block by block, so that there is never a second copy of the table.
    blocks, schema = rows.to_batches(), rows.schema
    del rows, data
    for index in range(len(blocks)) if has_blanks else ():
        blocks[index] = pa.record_batch([*map(pc.utf8_trim_whitespace, blocks[index].columns)], schema.names)
    pa.default_memory_pool().release_unused()
    rows, numbers, misfits = _with_others(pa.Table.from_batches(blocks, schema), others, dialect)
    return rows, numbers, dialect, misfits


def _read(path: Path, data: bytes, dialect: Dialect) -> tuple[Any, dict[int, str]]:
    """The rows that are as wide as most of the first ones, and the text of the others by their numbers."""
    from pyarrow import csv as arrow

    with _splitter(dialect) as split:
        top = (row for row in split(_lines(data)) if row and not re.match("[#%]+( |$)", row[0]))
        width = statistics.mode([*map(len, itertools.islice(top, _TOP_ROWS))][::-1] or [1])
    if width > MOST_COLUMNS:
        raise ValueError(f"{path} has {width} columns, and a table may have {MOST_COLUMNS}; save an array as .npy")
    others, names, block = {}, [*map(str, range(width))], max(_BLOCK, _BLOCK_PER_COLUMN * width)

    def set_aside(row: Any) -> str:
        others[row.number] = row.text
        return "skip"

    marks = {"delimiter": dialect.separator, "quote_char": dialect.quote, "escape_char": dialect.escape or False}
    try:
        return arrow.read_csv(
            pa.BufferReader(data),
            arrow.ReadOptions(column_names=names, use_threads=False, block_size=block),
            arrow.ParseOptions(
                **marks, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        ), others
    except pa.ArrowInvalid as error:
        raise ValueError(f"{path} has an unclosed quote, or a row of over {block // 2**20} MiB") from error


def _lines(data: bytes) -> Iterable[str]:
    return map(bytes.decode, io.BytesIO(data))


@contextlib.contextmanager
def _splitter(dialect: Dialect) -> Iterator[Any]:
    """Python's reader, which takes rows of any width, without its limit on the length of a cell."""
    limit = csv.field_size_limit(MOST_BYTES)
    try:
        yield functools.partial(
            csv.reader,
            delimiter=dialect.separator,
            quotechar=dialect.quote,
            escapechar=dialect.escape,
            skipinitialspace=True,
        )
    finally:
        csv.field_size_limit(limit)


def _with_others(rows: Any, others: dict[int, str], dialect: Dialect) -> tuple[Any, np.ndarray, dict[int, Misfit]]:
    """A row that differs from the usual width only by empty cells at its end takes its place among the ``rows``."""
    numbers = np.delete(np.arange(1, len(rows) + len(others) + 1, dtype=np.int32), [number - 1 for number in others])
    width, fitted, misfits = rows.num_columns, {}, {}
    with _splitter(dialect) as split:
        for number, line in others.items():
            cells = [cell.strip() for cell in next(split([line]))]
            if fits := not any(cells[width:]):
                fitted[number] = cells[:width] + [""] * (width - len(cells))
            if not fits or len(cells) < width:
                misfits[number] = Misfit(line, len(cells), fits)
    if not fitted:
        return rows, numbers, misfits
    above = int(np.searchsorted(numbers, max(fitted)))
    top = pa.concat_tables([rows[:above], pa.table([*zip(*fitted.values(), strict=True)], schema=rows.schema)])
    order = np.argsort(mixed := np.concatenate([numbers[:above], np.array([*fitted], np.int32)]))
    return pa.concat_tables([top.take(order), rows[above:]]), np.concatenate([mixed[order], numbers[above:]]), misfits


def _has_line_feed(cells: Any) -> bool:
    return bool(pc.any(pc.match_substring(cells, "\n")).as_py())


def _check_joined_lines(path: Path, data: bytes, dialect: Dialect, reading: Reading) -> None:
    """Arrow lets a stray quote swallow rows, so a file with a cell of several lines must be strictly quoted."""
    joined, number = [], 0
    with _splitter(dialect) as split:
        try:
            for number, row in enumerate(split(_lines(data), strict=True), 1):
                if "\n" in "".join(row):
                    joined.append(str(number))
        except csv.Error as error:
            raise ValueError(
                f"{path}, row {number + 1}: a cell starts with a quote and does not end with one"
            ) from error
    reading.notes.append(f"{path}: quotes join further lines to the rows {listed(joined, 5)}")
