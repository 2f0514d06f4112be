"""Columns under a header, and the place of whatever is wrong in them."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._reading import Reading, key, listed, pa, pc

# What pandas, R and spreadsheets write above row numbers.
ROW_INDEX = ("", "unnamed: 0", "unnamed: 0.1", "index", "level 0", "...1", "no.", "#", "row", "rowname")


@dataclass
class Table:
    """Each of the ``columns`` is an Arrow array, or a NumPy array with one or two axes.

    ``numbers`` are those of the rows of a text file, as a spreadsheet shows them. Other rows count from 0.
    The ``rivals`` could separate its cells as well as the ``separator``.
    """

    source: str
    header: list[str]
    columns: list[Any]
    reading: Reading
    numbers: np.ndarray | None = None
    separator: str | None = None
    has_header: bool = True
    rivals: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.columns[0])

    def place(self, row: int) -> str:
        return f"row {row} (counted from 0)" if self.numbers is None else f"row {self.numbers[row]}"

    def error(self, row: int, cause: str) -> ValueError:
        return ValueError(f"{self.source}, {self.place(row)}: {cause}")

    def check_separator(self, fault: str = "") -> None:
        """For when nothing else shows that the cells were split rightly, or a ``fault`` suggests that they were not."""
        if self.rivals:
            marks = listed([str(self.separator), *self.rivals])
            cause = f"{self.source} can be split at any of {marks}; name its separator with --delimiter"
            raise ValueError(f"{fault}. {cause}" if fault else cause)

    def note(self, text: str) -> None:
        self.reading.notes.append(f"{self.source}: {text}")

    @functools.cached_property
    def keys(self) -> list[str]:
        return list(map(key, self.header))

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the header has. Without a header, ``2`` and ``last`` do."""
        for name in names:
            if not self.has_header and (name.isdecimal() or name == "last"):
                name = f"column {len(self.header) if name == 'last' else name}"
            among, wanted = (self.header, name) if name in self.header else (self.keys, key(name))
            if (count := among.count(wanted)) > 1:
                raise ValueError(f"{self.source} has {count} columns named {name!r}; rename all but one")
            if count:
                return among.index(wanted)
        return None

    def column(self, name: str) -> int:
        if (found := self.find(name)) is None:
            cause = f"{self.source} has no column {name!r}; its columns are {listed([*filter(None, self.header)])}"
            raise ValueError(". ".join([cause, *self.reading.notes]))
        return found

    def is_flat(self, column: int) -> bool:
        """Whether each cell is one value, and neither a list nor a block of bytes."""
        cells = self.columns[column]
        return (
            cells.ndim == 1
            if isinstance(cells, np.ndarray)
            else not (pa.types.is_nested(cells.type) or pa.types.is_binary(cells.type))
        )

    def is_typed(self, column: int) -> bool:
        """Whether the column is stored as numbers, and not as text."""
        cells = self.columns[column]
        if isinstance(cells, np.ndarray):
            return cells.dtype.kind in "biufc"
        return bool(pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type))

    def is_fractional(self, column: int) -> bool:
        return self.is_typed(column) and any(
            value % 1 for value in np.asarray(self.columns[column][:100]).real.tolist()
        )

    def text(self, column: int) -> Any:
        """An Arrow array of stripped text, which is empty where a value is missing. ``1.0`` becomes ``1``."""
        cells = self.columns[column]
        if self.separator is not None:
            return cells
        if isinstance(cells, np.ndarray):
            cells = pa.table({"": self._flat(column)})[0]
        if pa.types.is_nested(cells.type):
            raise ValueError(f"{self.source}: {self.header[column]!r} must hold one value in each row")
        if pa.types.is_floating(cells.type):
            cells = pa.table({"": _spelled(cells.to_numpy())})[0]
        text = pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null(""))
        return pc.ascii_capitalize(text) if pa.types.is_boolean(cells.type) else text

    def coded(self, column: int) -> tuple[list[str], np.ndarray]:
        """The different texts of a column, and each row's place among them."""
        if isinstance(self.columns[column], np.ndarray):
            distinct, codes = np.unique(np.char.strip(self._flat(column).astype(str)), return_inverse=True)
            return distinct.tolist(), codes
        encoded = pc.dictionary_encode(self.text(column)).combine_chunks()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    def _flat(self, column: int) -> np.ndarray:
        cells = self.columns[column]
        if cells.shape[1:] not in ((), (1,)):
            raise ValueError(f"{self.source} must hold one value in each row, not an array of shape {cells.shape}")
        return (
            _spelled(cells.ravel()) if cells.dtype.kind in "fc" else cells.ravel().astype(cells.dtype.newbyteorder("="))
        )


def _spelled(values: np.ndarray) -> np.ndarray:
    """Whole numbers as integers, and NaN as nothing."""
    with np.errstate(all="ignore"):
        is_whole = values == (whole := values.real.astype(np.int64))
    return (
        whole
        if is_whole.all()
        else np.where(is_whole, whole.astype(str), np.where(np.isnan(values), "", values.astype(str)))
    )
