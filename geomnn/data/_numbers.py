"""The numbers in a table's columns: with either decimal mark, and one or a list of them in each cell."""

import contextlib
import re
from typing import Any

import numpy as np

from ._reading import pa, pc
from ._table import Table

MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-"}
_SAMPLE = 100  # The cells by which a column is judged.
_SPACES = " '\N{RIGHT SINGLE QUOTATION MARK}"
# Such as (1.5), 12 % and $3, which are refused, where a column of text is only left out.
_LIKE_A_NUMBER = re.compile(rf"(?i)\W{{0,3}}\d[\d.,{_SPACES}]*(?:e[-+]?\d+)?\W{{0,3}}|true|false")
_PLAIN = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_LIST = re.compile(rf"[\[(]?\s*{_PLAIN}(?:[,;|\s]+{_PLAIN})*\s*[\])]?")
_OTHER = {".": ",", ",": "."}
_NUMBER = {
    mark: "^[-+\N{MINUS SIGN}]?"
    rf"(?:(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|[1-9]\d?\d?(?:[{other}{_SPACES}]\d{{3}})+(?:[{mark}]\d*)?)$"
    for mark, other in _OTHER.items()
}


def is_number(cell: str) -> bool:
    return bool(_LIKE_A_NUMBER.fullmatch(cell))


def numbers_in_a_cell(table: Table, column: int) -> int:
    """0 for text. It judges by a sample, and by most of its cells, so that a faulty one is reported later."""
    cells = table.columns[column]
    if table.is_typed(column):
        return 1 if table.is_flat(column) else cells.shape[1]
    if not table.is_flat(column):
        if isinstance(cells, np.ndarray):
            raise ValueError(f"{table.source}: {table.header[column]!r} must hold numbers, not {cells.dtype}")
        is_numeric = pa.types.is_primitive(getattr(cells.type, "value_type", cells.type))
        return max(len(cell or ()) for cell in _sample(cells)) if is_numeric else 0
    text = table.text(column)
    if not (sample := [cell for cell in _sample(text) if cell.lower() not in MISSING]):
        return 0
    marks = table.reading.decimal or ".,"
    lengths = [
        len(re.findall(_PLAIN, cell)) if _LIST.fullmatch(cell) else 0 for cell in sample[:: len(sample) // 8 or 1]
    ]
    length = max(lengths, key=lengths.count)
    is_single = any(4 * sum(bool(re.match(_NUMBER[mark], cell)) for cell in sample) > 3 * len(sample) for mark in marks)
    if length > 1 and lengths.count(length) >= len(lengths) - 1 and 2 * lengths.count(length) > len(lengths):
        return 1 if is_single else length
    return int(2 * sum(map(is_number, sample)) >= len(sample))


def _sample(cells: Any) -> list[str]:
    """From the top and the bottom."""
    return cells[: _SAMPLE // 2].to_pylist() + cells[max(_SAMPLE // 2, len(cells) - _SAMPLE // 2) :].to_pylist()


def read_numbers(table: Table, widths: dict[int, int]) -> np.ndarray:
    """The columns side by side, as float64. ``widths`` gives each its count of numbers in a cell."""
    values, start = np.empty((len(table), sum(widths.values()))), 0
    shown: dict[str, str] = {}
    doubtful = []
    for column, width in widths.items():
        cells, name, part = table.columns[column], table.header[column], values[:, start : start + width]
        start += width
        if table.is_typed(column):
            if np.iscomplexobj(numbers := np.asarray(cells)):
                raise ValueError(f"{table.source}: {name!r} must hold real numbers, not {numbers.dtype}")
            part[:] = numbers.reshape(part.shape)
        elif width > 1 or not table.is_flat(column):
            _unpack(table, column, part)
        else:
            found = _readings(table, column)
            part[:, 0] = next(iter(found.values()))
            if len(found) == 1:
                shown.setdefault(next(iter(found)), name)
            elif (found["."] != found[","]).any():
                doubtful.append((column, part, found))
            continue
        if not (is_finite := np.isfinite(part).all(1)).all():
            raise table.error(int(is_finite.argmin()), f"the value of {name!r} is missing or infinite")
    for column, part, found in doubtful:
        part[:, 0] = found[_settle(table, column, found, shown)]
    if "," in shown and table.separator != ";" and table.reading.decimal is None:
        table.note(f"the commas in {shown[',']!r} are taken for decimal marks; for lists of numbers give --decimal .")
    return values


def _parse(cells: Any, mark: str) -> np.ndarray:
    """NaN where a cell is no number with this decimal mark. Thousands may be set apart, and true is 1."""
    with contextlib.suppress(pa.ArrowInvalid):
        return (
            (cells if mark == "." else pa.chunked_array(map(_swap_marks, cells.chunks))).cast(pa.float64()).to_numpy()
        )
    lower = pc.ascii_lower(cells)
    cells = pc.if_else(pc.match_substring_regex(cells, _NUMBER[mark]), cells, "nan")
    for old, new in (*((blank, "") for blank in _OTHER[mark] + _SPACES), (mark, "."), ("\N{MINUS SIGN}", "-")):
        cells = pc.replace_substring(cells, old, new)
    truth = np.where(pc.equal(lower, "true"), 1.0, np.where(pc.equal(lower, "false"), 0.0, np.nan))
    return np.fmin(cells.cast(pa.float64()).to_numpy(), truth)


def _swap_marks(cells: Any) -> Any:
    """Commas for points and points for commas, in the bytes of all cells at once, which is far quicker than in each."""
    nulls, offsets, text = cells.buffers()
    swapped = pa.py_buffer(bytes(text or b"").translate(bytes.maketrans(b".,", b",.")))
    return pa.Array.from_buffers(cells.type, len(cells), [nulls, offsets, swapped], offset=cells.offset)


def _readings(table: Table, column: int) -> dict[str, np.ndarray]:
    """The column's values under each decimal mark with which all of it can be read."""
    cells, name, marks = table.text(column), table.header[column], table.reading.decimal or ".,"
    sample = [cell for cell in _sample(cells) if "." in cell or "," in cell]
    if not sample:
        with contextlib.suppress(pa.ArrowInvalid):
            return dict.fromkeys(marks, cells.cast(pa.int64()).to_numpy())
    likely = [mark for mark in marks if all(re.match(_NUMBER[mark], cell) for cell in sample)]
    values = {mark: _parse(cells, mark) for mark in likely}
    if found := {mark: numbers for mark, numbers in values.items() if np.isfinite(numbers).all()}:
        return found
    good = np.isfinite([_parse(cells, mark) for mark in marks])
    if not good.any(0).all():
        cell = cells[row := int(good.any(0).argmin())].as_py()
        is_missing = cell.lower() in MISSING
        raise table.error(
            row, f"the value of {name!r} is missing" if is_missing else f"{cell[:40]!r} in {name!r} is no plain number"
        )
    row, other = (int(good[mark].argmin()) for mark in np.argsort(-good.sum(1), kind="stable"))
    raise table.error(row, f"{cells[row].as_py()!r} in {name!r} has another decimal mark than {cells[other].as_py()!r}")


def _settle(table: Table, column: int, found: dict[str, np.ndarray], shown: dict[str, str]) -> str:
    """The decimal mark of a column such as ``1.234``, given those that other columns have ``shown``.

    Another column's ``1,2`` may be a list, so it counts only between semicolons, or if this column has both ``950``
    and ``1.200``, which no program writes for decimals.
    """
    cells, name = table.text(column), table.header[column]
    cell = cells[row := int((found["."] != found[","]).argmax())].as_py()
    has_bare = (found["."] == found[","]).any()
    groups = table.separator == ";" or (has_bare and pc.any(pc.match_substring_regex(cells, r"\.\d\d0$")).as_py())
    is_plain = "." in cell and table.separator in (",", " ", None)
    if "." in cell and ("." in shown or (is_plain and not (shown and has_bare))):
        return "."
    if [*shown] == ["."] or ([*shown] == [","] and (groups or "," in cell)):
        mark = next(iter(shown))
        table.note(f"{cell!r} in {name!r} is read as {found[mark][row]:g}, with the decimal mark of {shown[mark]!r}")
        return mark
    cause = f"{cell!r} in {name!r} may be {found['.'][row]:g} or {found[','][row]:g}"
    raise table.error(row, f"{cause}; name the decimal mark with --decimal")


def _unpack(table: Table, column: int, out: np.ndarray) -> None:
    """A column of lists, a block of rows at a time."""
    cells, name, width = table.columns[column], table.header[column], out.shape[1]
    is_text = table.is_flat(column)
    cells, step = table.text(column) if is_text else cells, max(1, 2**18 // width)
    for start in range(0, len(cells), step):
        lists = cells.slice(start, step)
        if is_text:
            for mark in ",;|":
                lists = pc.replace_substring(lists, mark, " ")
            lists = pc.ascii_split_whitespace(pc.ascii_trim(lists, "[]() \n"))
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        if (odd := np.flatnonzero(lengths != width)).size:
            raise table.error(start + odd[0], f"{name!r} holds {lengths[odd[0]]} numbers, and in other rows {width}")
        flat = pc.list_flatten(lists)
        numbers = _parse(flat, ".") if is_text else flat.cast(pa.float64(), safe=False).to_numpy()
        out[start : start + step] = numbers.reshape(-1, width)
