"""A text file as rows of text. chardet finds its encoding, and Arrow splits it."""

import codecs
import collections
import functools
import io
import itertools
import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._files import read_bytes
from ._reading import Reading, listed, pa, pc

MOST_COLUMNS = 2**16
# Arrow reads blocks of this many bytes, or of so many for each column. A row must fit into one.
_BLOCK = 2**20
_BLOCK_PER_COLUMN = 2**10
_MOST_MISFITS = 10**5
_TOP_BYTES = 2**16
_TOP_LINES = 200
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ODD_SPACES = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_IN_APOSTROPHES = re.compile(rb"(?m)(^|[,;|\t] ?)'[^'\n]*'([,;|\t]|$)")


class Misfit(NamedTuple):
    """A line with another count of cells than most. One that ``is_padded`` is among the rows all the same."""

    line: str
    cells: int
    is_padded: bool


def read_rows(path: Path, reading: Reading, *, spaces: bool) -> tuple[Any, np.ndarray, str, dict[int, Misfit]]:
    """The rows as stripped text, their numbers as a spreadsheet shows them, the separator, and the misfits.

    Spaces separate only with ``spaces``, or as the given delimiter.
    """
    from pyarrow import csv

    data = _utf8(path, reading)
    quote = b"'" if b'"' not in data and _IN_APOSTROPHES.search(data, 0, _TOP_BYTES) else b'"'
    separator = _separator(path, data, quote, reading.delimiter, spaces)
    data = _without_padding(data, separator, quote)
    data, width, misfits = _fit_top(data, separator, quote)
    if width > MOST_COLUMNS:
        raise ValueError(f"{path} has {width} columns, and a table may have {MOST_COLUMNS}; save an array as .npy")

    def skip(row: Any) -> str:
        misfits[row.number] = Misfit(row.text, row.actual_columns, False)
        return "skip" if len(misfits) < _MOST_MISFITS else "error"

    names, block = list(map(str, range(width))), max(_BLOCK, _BLOCK_PER_COLUMN * width)
    dialect = {"delimiter": separator.decode(), "quote_char": quote.decode(), "newlines_in_values": True}
    try:
        rows = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=block),
            csv.ParseOptions(**dialect, ignore_empty_lines=False, invalid_row_handler=skip),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        cause = f"an unclosed quote, or a row of over {block // 2**20} MiB"
        if len(misfits) >= _MOST_MISFITS:
            cause = f"a great many rows without the {width} cells of its first ones, such as row {max(misfits)}"
        raise ValueError(f"{path} has {cause}") from error
    skipped = [number - 1 for number, misfit in misfits.items() if not misfit.is_padded]
    numbers = np.delete(np.arange(1, len(rows) + len(skipped) + 1, dtype=np.int32), skipped)
    if quote in data:
        _check_joined_lines(path, data, quote, rows, numbers, reading)
    has_blanks = quote in data or any(blank in data for blank in (b" ", b"\t") if blank != separator)
    # Block by block, so that there is never a second copy of the table.
    blocks, schema = rows.to_batches(), rows.schema
    del rows, data
    for index in range(len(blocks)) if has_blanks else ():
        blocks[index] = pa.record_batch([*map(pc.utf8_trim_whitespace, blocks[index].columns)], names)
    pa.default_memory_pool().release_unused()
    return pa.Table.from_batches(blocks, schema), numbers, separator.decode(), misfits


def _utf8(path: Path, reading: Reading) -> bytes:
    """With a line feed at the end of every line."""
    data = read_bytes(path)
    if not data.isascii() or b"\0" in data:
        data = _decoded(path, data, reading)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if data.startswith(b"%%MatrixMarket matrix coordinate"):
        # The line after its comments holds the sizes.
        data = re.sub(rb"\A(?:%.*\n)+", rb"\g<0>% ", data)
    return data if data.endswith(b"\n") else data + b"\n"


def _decoded(path: Path, data: bytes, reading: Reading) -> bytes:
    """chardet only tells Unicode from one code page: a table's few names are too little text to tell pages apart."""
    import chardet

    page = reading.encoding or "cp1252"
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=(*_UNICODE, page), no_match_encoding=page)
    if found["encoding"] is None:
        raise ValueError(f"{path} is not text; save a workbook as CSV, and give a compressed file its suffix")
    try:
        text = data.decode(found["encoding"])
    except UnicodeError as error:
        raise ValueError(f"{path} is neither Unicode nor {page}; name its code page with --encoding") from error
    if reading.encoding is None and codecs.lookup(found["encoding"]).name == page:
        reading.notes.append(f"{path}: it is not Unicode, and is read as Windows-1252; --encoding names another")
    plain = functools.reduce(lambda text, space: text.replace(space, " "), _ODD_SPACES, text)
    plain = unicodedata.normalize("NFC", plain)
    return data if plain is text and found["encoding"] == "utf-8" else plain.encode()


def _top(data: bytes, separators: bytes, quote: bytes) -> list[bytes]:
    """The first lines, with an x for each character in quotes."""
    file = io.BytesIO(data)
    top = b"".join([*file.readlines(_TOP_BYTES), *itertools.islice(file, _TOP_LINES // 4)])
    quoted = rb'"(?<![^\n%b]")[^"]*(?:""[^"]*)*(?:"|\Z)'.replace(b'"', quote) % re.escape(separators)
    return re.sub(quoted, lambda cell: b"x" * len(cell[0]), top).split(b"\n")[:-1]


def _sample(lines: list[bytes]) -> list[bytes]:
    """The first lines that are neither empty nor comments."""
    return [*itertools.islice((line for line in lines if not re.match(rb"\s*$|[#%]+( |$)", line)), _TOP_LINES)]


def _separator(path: Path, data: bytes, quote: bytes, given: str | None, spaces: bool) -> bytes:
    """Of those in most rows: the given one, else the tab, else the one in the longest run of lines.

    That run takes in the header, which has no decimal comma and no list.
    """
    marks = [(given or "\t").encode(), b"\t", b";", b",", b"|", *[b" "] * spaces]
    lines = _sample(_top(data, b"".join(marks) + b" ", quote))
    lines = [re.sub(rb"([,;|])\s+| \{[^{]*\}$", rb"\1", line.strip(b" ")) for line in lines]
    lower = lines[len(lines) // 2 :]
    of_one_column = [mark for mark in marks if any(line.endswith(mark) for line in lines)][:1] or [b","]
    marks = [mark for mark in marks if 2 * sum(mark in line for line in lower) > len(lower)] or of_one_column
    if len(marks) == 1 or marks[0].decode() in (given, "\t"):
        return marks[0]
    runs = {}
    for mark in marks:
        # Titles hold spaces too, so the lines of a run of spaces must agree in their count.
        counts = (len(line.split()) - 1 if mark == b" " else mark in line for line in lines)
        runs[mark] = max(len(list(run)) for count, run in itertools.groupby(counts) if count)
    best = [mark for mark in marks if runs[mark] == max(runs.values())]
    are_decimal = best[:2] == [b";", b","] and not re.search(rb"\D,|,\D", b" ".join(lower))
    if len(tied := [mark.decode() for mark in best if mark != b" "]) > 1 and not are_decimal:
        raise ValueError(f"{path} can be split at any of {listed(tied)}; name its separator with --delimiter")
    return best[0]


def _without_padding(data: bytes, separator: bytes, quote: bytes) -> bytes:
    """Arrow takes one character for the separator, and a quote only right after it."""
    if separator != b" ":
        padded = re.escape(separator) + rb' +(?="(?!"\w))'.replace(b'"', quote)
        return re.sub(padded, lambda _: separator, data) if quote in data and b" " + quote in data else data
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    data = data.replace(b"\n ", b"\n").replace(b" \n", b"\n").lstrip(b" ")
    # networkx ends each edge with a dict.
    return re.sub(rb" \{[^{\n]*\}\n", b"\n", data) if b"}" in data else data


def _fit_top(data: bytes, separator: bytes, quote: bytes) -> tuple[bytes, int, dict[int, Misfit]]:
    """Arrow takes rows of one width, which a header may lack. So the first lines gain or lose empty cells."""
    lines, fitted, short, start = _top(data, separator, quote), [], {}, 0
    counts = collections.Counter(line.count(separator) for line in reversed(_sample(lines)))
    usual = max(counts, key=counts.__getitem__, default=0)
    for number, masked in enumerate(lines, 1):
        line, missing = data[start : start + len(masked)], usual - masked.count(separator)
        if missing > 0:
            short[number] = Misfit(line.decode(), usual + 1 - missing, True)
        fitted.append(line.removesuffix(separator * -missing) + separator * missing + b"\n")
        start += len(masked) + 1
    top = b"".join(fitted)
    return data if top == data[:start] else b"".join([top, memoryview(data)[start:]]), usual + 1, short


def _check_joined_lines(
    path: Path, data: bytes, quote: bytes, rows: Any, numbers: np.ndarray, reading: Reading
) -> None:
    """Arrow lets a stray quote swallow rows. A cell of several lines must stand in the file between two quotes."""
    joined = []
    for column in rows.columns:
        is_long, place = pc.match_substring(column, "\n"), 0
        for number, cell in zip(numbers[np.asarray(is_long)], column.filter(is_long).to_pylist(), strict=True):
            if (place := data.find(quote + cell.encode().replace(quote, 2 * quote) + quote, place)) < 0:
                raise ValueError(f"{path}, row {number}: a cell starts with a quote and does not end with one")
            joined.append(str(number))
    if joined:
        reading.notes.append(f"{path}: quotes join further lines to the rows {listed(joined, 5)}")
