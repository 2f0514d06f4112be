"""The separator and the quotes of a table, as CleverCSV finds them in its first lines."""

import io
import itertools
import re
from pathlib import Path
from typing import NamedTuple

_SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\x1f"
# The dialect is judged by so many lines. CleverCSV sees at most _BYTES of them, and _rivals _LINE_START of each.
_LINES = 200
_LINE_START = 200
_BYTES = 2**15
# An empty line, a comment, the dict with which networkx ends an edge, or padding.
_NO_CELLS = re.compile(rb"^\s+$|^[#%]+( .*)?\n| \{'[^{]*\}$|(?<=[,;|])[ \t]+|^ +")


class Dialect(NamedTuple):
    """The ``rivals`` are other separators that most lines hold, so that the table may have a second reading."""

    separator: str
    quote: str
    escape: str | None
    rivals: list[str]


def find_dialect(path: Path, data: bytes, given: str | None, *, spaces: bool) -> Dialect:
    """With ``spaces``, these separate what would be a single column. A ``given`` separator may be another file's."""
    import clevercsv

    rows = b"".join(itertools.islice(filter(None, (_NO_CELLS.sub(b"", line) for line in io.BytesIO(data))), _LINES))
    if not (lines := [line.rstrip(" ") for line in re.sub(r'\B"[^"]*"', '""', rows.decode()).split("\n")[:-1]]):
        raise ValueError(f"{path} is empty")
    marks, is_settled = _candidates(lines, given, spaces)
    comments = next(number for number, line in enumerate(io.BytesIO(data)) if _NO_CELLS.sub(b"", line))
    head = b"".join(itertools.islice(io.BytesIO(data), comments + _LINES))[:_BYTES].decode(errors="ignore")
    try:
        found = clevercsv.Detector().detect(head, marks)
    except (clevercsv.Error, clevercsv.cparser.Error):
        found = None
    if found is None and marks and not is_settled:
        raise ValueError(f"the separator of {path} is unclear; name it with --delimiter")
    separator, quote, escape = (found.delimiter, found.quotechar, found.escapechar) if found else ("", "", "")
    separator = marks[0] if is_settled else separator or _NO_SEPARATOR
    # A head without quotes says nothing of the rows after it, and CleverCSV may take those of "O'Hare" for text.
    quote = "'" if quote == "'" and not any(f'{separator}"' in separator + line for line in lines) else '"'
    return Dialect(
        separator, quote, escape if escape == "\\" else None, [] if is_settled else _rivals(lines, separator)
    )


def _candidates(lines: list[str], given: str | None, spaces: bool) -> tuple[list[str], bool]:
    """The separators from which CleverCSV may choose, and whether there is nothing to choose.

    It prefers many columns, and so would split at the commas of ``(0, 1)`` among tabs, or at the pipes of ``sp|P1|X``
    under a header without any.
    """
    if given and given in _SEPARATORS and _in_most(re.escape(given), lines):
        return [given], True
    for mark in filter(None, (given, "\t")):
        if all(mark in line for line in lines):
            return [mark], True
    marks = [mark for mark in _SEPARATORS + (given or "") if any(mark in line for line in lines)]
    if spaces and _in_most(" ", lines) and not any(_in_most(re.escape(mark), lines) for mark in marks):
        return [" "], True
    is_even = any(len({line.count(mark) for line in lines}) == 1 for mark in marks)
    # A title's comma may be as frequent as the decimal commas below it, so the semicolon always stays.
    return [mark for mark in marks if not is_even or mark in lines[0] + ";"], False


def _rivals(lines: list[str], separator: str) -> list[str]:
    """Not a decimal comma among semicolons, and the space only between two words that both hold the separator."""
    starts = [line[:_LINE_START] for line in lines]
    signs = {mark: re.escape(mark) for mark in _SEPARATORS} | ({",": r"\D,|,\D"} if separator == ";" else {})
    signs[" "] = rf"^(\d+ +)?[^ ]*{re.escape(separator)}[^ ]* +[^ ]*{re.escape(separator)}"
    return [mark for mark, sign in signs.items() if mark != separator and _in_most(sign, starts)]


def _in_most(pattern: str, lines: list[str]) -> bool:
    """Of the lower half, which is below any titles."""
    lower = lines[len(lines) // 2 :]
    return 2 * sum(bool(re.search(pattern, line)) for line in lower) > len(lower)
