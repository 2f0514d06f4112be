"""The rows of a text file, without its titles and comments, under their header."""

import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ._numbers import is_number
from ._reading import Reading, key, listed, pc
from ._table import Table
from ._text import Misfit, read_rows

_TOP_ROWS = 50


class Row(NamedTuple):
    """One of the first rows. A comment right above them is one too, since ``numpy.savetxt`` writes a header so."""

    place: int
    number: int
    cells: list[str]
    is_comment: bool

    @property
    def keys(self) -> set[str]:
        return {key(cell.lstrip("#%")) for cell in self.cells}

    @property
    def filled(self) -> int:
        return len(self.cells) - next(count for count, cell in enumerate(reversed(self.cells)) if cell)


class Text:
    """The rows that hold anything, before it is known which of the ``top`` ones is the header."""

    def __init__(self, path: Path, reading: Reading, *, spaces: bool) -> None:
        self.path, self.reading = path, reading
        rows, numbers, dialect, misfits = read_rows(path, reading, spaces=spaces)
        self.separator, self.rivals = dialect.separator, dialect.rivals
        self.misfits = {number: misfit for number, misfit in misfits.items() if not self._is_remark(misfit)}
        keep, is_comment = ~np.isin(numbers, [*misfits.keys() - self.misfits.keys()]), np.zeros(len(rows), bool)
        # Only a first cell that sorts before & can be empty, or start with # or %.
        if (odd := np.flatnonzero(pc.less(rows[0], "&"))).size:
            cells = pc.binary_join_element_wise(*rows.take(odd).columns, "\n")
            keep[odd] &= np.asarray(pc.match_substring_regex(cells, r"\S"))
            is_comment[odd] = pc.match_substring_regex(cells, r"^[#%]+\s" if self.separator == " " else "^[#%]+ ")
        remarks = [misfits[number].line.strip(f" \t{self.separator}") for number in misfits.keys() - self.misfits]
        if comments := np.count_nonzero(is_comment & keep) + sum(map(bool, remarks)):
            reading.notes.append(f"{path}: {comments} lines that start with # or % are not taken for rows")
        if not (keep & ~is_comment).any():
            raise ValueError(f"{path} is empty")
        above = np.flatnonzero(keep[: (keep & ~is_comment).argmax()])[-1:]
        keep &= ~is_comment
        keep[above] = True
        start, count = keep.argmax(), keep.sum()
        self.rows = rows.slice(start, count) if keep[start : start + count].all() else rows.filter(keep)
        self.numbers = numbers[keep]
        top = zip(*self.rows.slice(0, _TOP_ROWS).to_pydict().values(), strict=True)
        self.top = [Row(place, self.numbers[place], [*cells], place < len(above)) for place, cells in enumerate(top)]
        self.filled = statistics.mode(row.filled for row in reversed(self.top) if not row.is_comment)

    def _is_remark(self, misfit: Misfit) -> bool:
        """Whether it is empty or a comment. ``#cats,#dogs`` may be a row that only lacks an empty last cell."""
        line = misfit.line.strip(f" \t{self.separator}")
        return line[:1] in "#%" and not (misfit.is_padded and misfit.cells > 1 and line[1:2].strip(" #%"))

    def first(self, is_data: Callable[[Row], bool] = lambda row: False) -> Row:
        """The first row that is no title: it is ``filled`` as far as most rows are, or it fits and ``is_data``."""
        for row in self.top:
            is_whole = row.filled >= self.filled or self.lacks_index(row)
            if not row.is_comment and (is_whole or (row.number not in self.misfits and is_data(row))):
                break
        return row

    def occurs_below(self, row: Row, cell: str) -> bool:
        """Whether the cell is in one of the first three columns of a later row."""
        return bool(cell) and any(pc.index(cells, cell, row.place + 1).as_py() >= 0 for cells in self.rows.columns[:3])

    def lacks_index(self, row: Row) -> bool:
        """R's ``write.table`` has no header for the rows' names. It quotes the others, or numbers the rows from 1."""
        below, misfit = self.top[min(row.place + 1, len(self.top) - 1)], self.misfits.get(row.number)
        if misfit is None or not row.filled + 1 == below.filled == len(below.cells) > 2:
            return False
        is_numbered = all(other.cells[0] == str(other.place) for other in self.top[1:])
        return misfit.line.startswith('"') or (row.place == 0 and is_numbered and not any(map(is_number, row.cells)))

    def table(self, start: Row, has_header: bool) -> Table:
        """The table from the row ``start`` on. No later row may have too few or too many cells."""
        rows, numbers = self.rows.slice(start.place + has_header), self.numbers[start.place + has_header :]
        if not len(rows):
            raise ValueError(f"{self.path} has a header and no rows")
        header = [""] * self.lacks_index(start) + start.cells[: start.filled] if has_header else []
        width = rows.num_columns
        while width > max(len(header), 1) and pc.all(pc.equal(rows[width - 1], "")).as_py():
            width -= 1
        if has_header and width > len(header):
            row = int(np.flatnonzero(pc.not_equal(rows[width - 1], ""))[0])
            line = self.separator.join(rows.slice(row, 1).to_pylist()[0].values())
            raise self._error(numbers[row], Misfit(line, width, False), len(header))
        titles = {row.number: " ".join(row.cells).strip() for row in self.top[: start.place] if not row.is_comment}
        for number, misfit in sorted(self.misfits.items()):
            is_row = not has_header and self.occurs_below(start, misfit.line.split(self.separator)[0].strip())
            if number < start.number and not is_row:
                titles[number] = misfit.line.strip()
            elif not (misfit.is_padded and (misfit.cells >= width or (has_header and number == start.number))):
                raise self._error(number, misfit, width)
        header = header or [f"column {number + 1}" for number in range(width)]
        table = Table(str(self.path), header, rows.columns[:width], self.reading, numbers, self.separator, has_header)
        table.rivals = [mark for mark in self.rivals if not has_header or mark in "".join(header)]
        if titles:
            table.note(f"passed over {listed([titles[number] for number in sorted(titles)], 3)} above the table")
        return table

    def _error(self, number: Any, misfit: Misfit, width: int) -> ValueError:
        cause = "a cell is missing" if misfit.cells < width else "a cell that holds the separator needs quotes"
        if "\n" in misfit.line:
            cause = "a cell starts with a quote and may not end with one"
        fit = f"does not fit the {width} columns of the table, which is split at {self.separator!r} (see --delimiter)"
        return ValueError(f"{self.path}, row {number}: {misfit.line[:60]!r} {fit}; {cause}")
