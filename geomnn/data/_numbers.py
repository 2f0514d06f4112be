"""The numbers in a table's columns, whichever mark its decimals have."""

import math
import re

import numpy as np

from ._table import Table

MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-"}
_TRUTH = {"true": 1.0, "false": 0.0}
_SPACES = " '\N{RIGHT SINGLE QUOTATION MARK}"
# Such as (1.5), 12 % and $3, which are refused, where a column of text is only left out.
_LIKE_A_NUMBER = re.compile(rf"\W{{0,3}}\d[\d.,{_SPACES}]*(?:[eE][-+]?\d+)?\W{{0,3}}")


class _Style:
    """Numbers with this decimal ``mark``, whose thousands the ``other`` mark or a space may set apart."""

    def __init__(self, mark: str, other: str) -> None:
        grouped = rf"[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{3}})+(?:[{mark}]\d*)?"
        plain = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
        self._pattern = re.compile(rf"[-+\N{{MINUS SIGN}}]?(?:{plain}|{grouped})")
        self._plain = str.maketrans(f"{mark}\N{MINUS SIGN}", ".-", other + _SPACES)

    def read(self, cells: list[str]) -> np.ndarray:
        """NaN where a cell is no such number."""
        values = {
            cell: float(cell.translate(self._plain)) if self._pattern.fullmatch(cell) else _TRUTH.get(cell.lower())
            for cell in set(cells)
        }
        return np.array([values[cell] for cell in cells], dtype=float)


STYLES = {".": _Style(".", ","), ",": _Style(",", ".")}


def is_numeric(table: Table, column: int) -> bool:
    """Whether the column is meant for numbers: most of its values, of at most a thousand, are or resemble one."""
    cells = [cell for cell in table.cells(column) if cell.lower() not in MISSING]
    cells = cells[:: math.ceil(len(cells) / 1000) or 1]
    alike = sum(bool(_LIKE_A_NUMBER.fullmatch(cell)) or cell.lower() in _TRUTH for cell in cells)
    return bool(cells) and alike >= len(cells) / 2


def read_numbers(table: Table, columns: list[int], decimal: str | None = None) -> np.ndarray:
    """Of shape ``(rows, columns)``.

    ``1,234`` and ``1.234`` can be read in two ways. They follow ``decimal``, or else the rest of their column, or else
    the rest of the table. Failing all that, only a point in a comma-separated file is taken for the decimal mark.
    """
    readings = [_readings(table, column, decimal or "".join(STYLES)) for column in columns]
    shown = {mark for found in readings if len(found) == 1 for mark in found}
    for column, found in zip(columns, readings, strict=True):
        if len(found) > 1 and (differs := found["."] != found[","]).any():
            cell = table.rows[index := int(differs.argmax())][column]
            marks = shown or ({"."} if table.delimiter == "," and "." in cell else set())
            if len(marks) != 1:
                cause = f"{cell!r} in {table.header[column]!r} may be {found['.'][index]:g} or {found[','][index]:g}"
                raise table.error(index, f"{cause}; name the decimal mark with --decimal")
            found["."] = found[min(marks)]
    return np.stack([next(iter(found.values())) for found in readings], 1)


def _readings(table: Table, column: int, marks: str) -> dict[str, np.ndarray]:
    """The column's values under each decimal mark with which all of it can be read."""
    cells, name = table.cells(column), table.header[column]
    values = {mark: STYLES[mark].read(cells) for mark in marks}
    good = np.isfinite(list(values.values()))
    if not good.any(0).all():
        cell = cells[index := int(good.any(0).argmin())]
        missing = cell.lower() in MISSING
        raise table.error(
            index, f"the value of {name!r} is missing" if missing else f"{cell!r} in {name!r} is no plain number"
        )
    if not good.all(1).any():
        index, earlier = int(good[good.sum(1).argmax()].argmin()), int(good[1 - good.sum(1).argmax()].argmin())
        raise table.error(index, f"{cells[index]!r} in {name!r} has another decimal mark than {cells[earlier]!r}")
    return {mark: found for mark, found in values.items() if np.isfinite(found).all()}
