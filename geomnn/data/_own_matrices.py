"""A user's covariance matrices, and their labels."""

import collections
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._containers import Split
from ._covariances import array_files, check_covariances, labelled_covariances, read_array
from ._labels import describe_labels, read_labels
from ._table import Table, key, listed, read_table

_LABEL = ("label", "labels", "class", "classes", "category", "target", "y")


@dataclass(frozen=True)
class OwnMatrices:
    """``names`` are the matrices' files, or their indices in the array. ``notes`` tell of all that was passed over."""

    matrices: np.ndarray
    labels: np.ndarray
    names: list[str]
    classes: list[str]
    notes: list[str]
    label: str | None = None
    split: Split | None = None
    groups: np.ndarray | None = None

    def describe(self) -> list[str]:
        """What was understood, in lines to print."""
        shape = " × ".join(map(str, self.matrices.shape[1:]))
        return [f"{len(self.matrices)} matrices of {shape}", *describe_labels(self.label, self.labels, self.classes)]


def read_own_matrices(
    matrices: Any,
    labels: Any = None,
    *,
    labelled: bool = True,
    label: str | None = None,
    split: Any = None,
    groups: Any = None,
    unlabelled: Sequence[str] = (),
    delimiter: str | None = None,
    encoding: str | None = None,
) -> OwnMatrices:
    """Read matrices, real or complex. The further keywords are the reading options of the commands.

    Args:
        matrices: A file, a folder, or an array ``(count, n, n)`` or ``(count, bands, n, n)``.
        labels: A path, a data frame, or one label for each matrix. A folder or an archive may hold them itself.
        labelled: With False no labels are looked for, and all are ``UNLABELLED``.
        label: Their column.
        split: A column beside the labels, a path, or one of train, validation and test for each matrix. The result's
            validation part may be empty.
        groups: A column beside the labels, a path, or one group for each matrix. The result numbers them from 0.
    """
    if split is not None or groups is not None or not labelled or not isinstance(matrices, Path):
        raise NotImplementedError("only files of matrices with their labels can be read")
    if not matrices.exists():
        raise FileNotFoundError(f"there is no file or folder {matrices}")
    if matrices.is_dir():
        if labels is not None:
            raise ValueError(f"the files in {matrices} carry their labels in their names, so leave out --labels")
        names, given, x, notes = _folder(matrices)
    elif labels is None:
        raise ValueError("--matrices needs --labels, unless it is a folder of *_<label>.npy")
    else:
        x = check_covariances(
            read_array(matrices), str(matrices), lambda row: f"{matrices}, row {row} (counted from 0)"
        )
        names = list(map(str, range(len(x))))
        if labels.suffix.lower() == ".npy":
            given, notes = _array(labels), []
        else:
            table = read_table(labels, delimiter, encoding)
            given, notes = _labels(table, label, len(x)), table.notes
        if len(given) != len(x):
            raise ValueError(f"{labels} has {len(given)} labels, for the {len(x)} matrices of {matrices}")
    numbers, classes, more = read_labels(given, str(labels or matrices), unlabelled)
    return OwnMatrices(x, numbers, names, classes, notes + more)


def _folder(folder: Path) -> tuple[list[str], list[str], np.ndarray, list[str]]:
    """The names, labels and matrices of the files in ``folder`` and below it, and the notes."""
    places = [folder, *sorted(path for path in folder.rglob("*") if path.is_dir())]
    if not (paths := [path for place in places for path in array_files(place)]):
        raise FileNotFoundError(f"there is no *_<label>.npy in {folder}")
    arrays, notes = list(map(read_array, paths)), []
    for path, array in zip(paths, arrays, strict=True):
        if array.dtype.kind == "c" and (np.abs(array.imag) > 1e-6 * np.abs(array).max(initial=0)).any():
            raise ValueError(f"{path} is complex; save its real part if the imaginary one does not matter")
    given, x = labelled_covariances(paths, [array.real for array in arrays])
    if len(used := {path.parent for path in paths}) > 1:
        notes.append(f"{folder}: the files of {len(used)} folders are pooled, and split anew")
    for path, label in zip(paths, given, strict=True):
        if not label.isdecimal() and path.stem.count("_") > 1:
            notes.append(f"{folder}: a label follows the last underscore, so {path.name} is of the class {label!r}")
            break
    return [path.relative_to(folder).as_posix() for path in paths], given, x, notes


def _array(path: Path) -> list[str]:
    labels = read_array(path)
    if labels.shape[1:] not in ((), (1,)) or not labels.ndim:
        raise ValueError(f"{path} must hold one label for each matrix, not an array of shape {labels.shape}")
    return [label.strip() for label in labels.ravel().astype(str).tolist()]


def _labels(table: Table, label: str | None, count: int) -> list[str]:
    """A word in several rows is no header: ``Y`` and ``Target`` are labels too."""
    seen = collections.Counter(word for row in table.rows for word in set(map(key, row)))
    names = _LABEL if label is None else (label,)
    named = table.skip_title(lambda keys: any(word in keys and seen[word] == 1 for word in map(key, names)))
    if not any(any(row[1:]) for row in table.rows):
        if label is not None and not named:
            raise ValueError(f"{table.path} has no column {label!r}; its only one starts with {table.rows[0][0]!r}")
        return _single_column(table, named, count)
    table.cut_columns(has_header=True)
    if (column := table.find(*names)) is None:
        raise ValueError(f"{table.path} has the columns {listed(table.header)}; name the labels' one with --label")
    others = [other for other in range(len(table.header)) if other != column]
    for other in others:
        numbers = [int(cell) for cell in table.cells(other) if cell.isdecimal()]
        if numbers != sorted(numbers) and sorted(numbers) in (list(range(count)), list(range(1, count + 1))):
            raise ValueError(
                f"{table.path}: the labels must be in the matrices' order, but the column {table.header[other]!r} "
                "numbers them in another; sort the rows by it, or remove it"
            )
    unused = listed([table.header[other] for other in others])
    table.note(f"the rows follow the matrices' order, so nothing is taken from {unused}")
    return table.cells(column)


def _single_column(table: Table, named: bool, count: int) -> list[str]:
    """It needs no header, and an empty row may be a missing label. But a wrong guess would shift all the others."""
    cells, given = table.cells(0), dict(zip(table.numbers, table.cells(0), strict=True))
    spaced = [given.get(number, "") for number in range(table.numbers[0], table.numbers[-1] + 1)]
    is_lone = cells.count(cells[0]) == 1
    if named or (is_lone and len(cells) == count + 1):
        cells, spaced = cells[1:], spaced[1:]
    elif is_lone and count in (len(cells), len(spaced)) and not cells[0].isdecimal():
        raise table.error(0, f"{cells[0]!r} occurs once, so it may be a header or a label; head the column 'label'")
    elif len(spaced) == count + 1 and (cells[0] == "0" or is_lone):
        raise table.error(0, f"{cells[0]!r} may be a header or a label; head the column 'label'")
    if len(cells) == count or len(spaced) != count:
        return cells
    table.note(f"the {count - len(cells)} empty rows are taken for matrices without a label")
    return spaced
