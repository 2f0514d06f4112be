"""A table as people save it: finding its header, and naming the place of whatever is wrong in it."""

import codecs
import collections
import csv
import io
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MOST_BYTES = 2**30
DELIMITERS = ",;\t|"
_ODD_SPACE = re.compile("[\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}]")
_NO_SEPARATOR = "\x1f"
_SAMPLE = 2**15
_MOST_TITLE_ROWS = 50
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")


def key(name: str) -> str:
    """Headers that differ only in letter case or spacing are the same."""
    return " ".join(name.casefold().replace("_", " ").split())


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(repr(name[:40]) for name in names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


@dataclass
class Table:
    """The rows that hold anything, as stripped text, and their ``numbers`` as a spreadsheet shows them.

    ``notes`` collects, for the user, everything that was passed over.
    """

    path: Path
    delimiter: str
    numbers: list[int]
    rows: list[tuple[str, ...]]
    header: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def error(self, index: int, cause: str) -> ValueError:
        return ValueError(f"{self.path}, row {self.numbers[index]}: {cause}")

    def note(self, text: str) -> None:
        self.notes.append(f"{self.path}: {text}")

    def skip_title(
        self, is_header: Callable[[set[str]], bool], is_data: Callable[[tuple[str, ...]], bool] = lambda row: False
    ) -> bool:
        """Start at the first row whose keys ``is_header`` accepts, and say whether there is one.

        Otherwise start at the first that ``is_data``, or that is as wide as most rows and is no ``#`` comment.
        """
        top = self.rows[:_MOST_TITLE_ROWS]
        usual = collections.Counter(map(_width, self.rows[: 20 * _MOST_TITLE_ROWS])).most_common(1)[0][0]
        several = [index for index, row in enumerate(top) if sum(map(bool, row)) >= min(usual, 2)]
        named = [index for index in several if is_header(set(map(key, top[index])))]
        full = [index for index in several if _width(top[index]) >= usual and not top[index][0].startswith("#")]
        data = [index for index in several if is_data(top[index])]
        if start := min(named or full + data, default=0):
            self.note(f"passed over {listed([' '.join(row).strip() for row in top[:start]], 3)} above the table")
        del self.rows[:start], self.numbers[:start]
        return bool(named)

    def cut_columns(self, *, has_header: bool) -> None:
        """Take the header off, and make sure that no row's cells have shifted."""
        width = _width(self.rows[0])
        self.header = [*self.rows[0][:width]] if has_header else [f"column {number + 1}" for number in range(width)]
        del self.rows[: int(has_header)], self.numbers[: int(has_header)]
        if not self.rows:
            raise ValueError(f"{self.path} has a header and no rows")
        for index, row in enumerate(self.rows):
            if len(row) < width or (len(row) > width and _width(row) > width):
                cause = "a cell is missing" if len(row) < width else "a cell that holds the separator needs quotes"
                raise self.error(index, f"{listed(row, 4)} does not fit the {width} columns of the table; {cause}")

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the header has."""
        for name in names:
            alike = [column for column, given in enumerate(self.header) if key(given) == key(name)]
            if len(found := [column for column in alike if self.header[column] == name] or alike) > 1:
                raise ValueError(f"{self.path} has {len(found)} columns named {name!r}; rename all but one")
            if found:
                return found[0]
        return None

    def column(self, name: str) -> int:
        if (found := self.find(name)) is None:
            cause = f"{self.path} has no column {name!r}; its columns are {listed(self.header)}"
            raise ValueError(". ".join([cause, *self.notes]))
        return found

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]


def _width(row: Sequence[str]) -> int:
    """Without the empty cells that trailing separators leave."""
    return max(column + 1 for column, cell in enumerate(row) if cell)


def read_table(path: Path, delimiter: str | None = None, encoding: str | None = None) -> Table:
    """chardet tells Unicode from the code page ``encoding``, and CleverCSV finds the separator and the quotes.

    A table's few names are too little text to tell code pages apart. An unusual ``delimiter`` joins the usual ones,
    since a command's other table may have one of those.
    """
    # Imported here, since they are slow to load and nothing else in this package needs them.
    import chardet
    import clevercsv

    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path} is larger than the {MOST_BYTES // 2**30} GiB that a table may have")
    data, page = path.read_bytes(), encoding or "cp1252"
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=(*_UNICODE, page), no_match_encoding=page)
    if found["encoding"] is None:
        raise ValueError(f"{path} is not text; save a workbook as CSV, and unpack an archive")
    try:
        text = _ODD_SPACE.sub(" ", unicodedata.normalize("NFC", data.decode(found["encoding"])))
    except UnicodeError as error:
        raise ValueError(f"{path} is neither Unicode nor {page}; name its code page with --encoding") from error
    separators = delimiter if delimiter and delimiter in DELIMITERS else DELIMITERS + (delimiter or "")
    try:
        dialect = clevercsv.Sniffer().sniff(text[:_SAMPLE], delimiters=separators)
    except (clevercsv.Error, clevercsv.cparser.Error) as error:
        raise ValueError(f"{path} cannot be read as CSV: {error}") from error
    if dialect is None:
        raise ValueError(f"{path} is empty, or its separator is unclear; name it with --delimiter")
    table = _split(path, text, dialect)
    if encoding is None and codecs.lookup(found["encoding"]).name == page and not text.isascii():
        table.note("it is not Unicode, and is read as Windows-1252; --encoding names another code page")
    return table


def _split(path: Path, text: str, dialect: Any) -> Table:
    """A quote counts only at the start of a cell, so the one in ``12" pipe`` swallows no rows."""
    table, number, long = Table(path, dialect.delimiter or "", [], []), 0, list[str]()
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=dialect.delimiter or _NO_SEPARATOR,
        # A sample without quotes says nothing of the rows after it.
        quotechar=dialect.quotechar or '"',
        escapechar=dialect.escapechar or None,
        skipinitialspace=True,
        strict=True,
    )
    try:
        for number, given in enumerate(reader, 1):
            if reader.line_num > number and any("\n" in cell or "\r" in cell for cell in given):
                long.append(str(number))
            if any(row := tuple(map(str.strip, given))):
                table.numbers.append(number)
                table.rows.append(row)
    except csv.Error as error:
        raise ValueError(
            f"{path}, row {number + 1}: a cell starts with a quote and does not end with one ({error})"
        ) from error
    if not table.rows:
        raise ValueError(f"{path} is empty")
    if long:
        table.note(f"quotes join {reader.line_num - number} further lines to the rows {listed(long, 5)}")
    return table
