"""A user's covariance matrices, and their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ._covariances import check_covariances, covariance_files, read_array
from ._labels import read_labels
from ._table import key, listed, read_table

_LABEL = ("label", "labels", "class", "classes", "category", "target", "y")


@dataclass(frozen=True)
class OwnMatrices:
    """``names`` are the matrices' files, or their indices in the array. ``notes`` tell of all that was passed over."""

    matrices: np.ndarray
    labels: np.ndarray
    names: list[str]
    classes: list[str]
    notes: list[str]


def read_own_matrices(
    matrices: Path,
    labels: Path | None,
    *,
    label: str | None = None,
    unlabelled: Sequence[str] = (),
    delimiter: str | None = None,
) -> OwnMatrices:
    """The arguments are the options of ``geomnn train``."""
    notes: list[str] = []
    if matrices.is_dir():
        if labels is not None:
            raise ValueError(f"the files in {matrices} carry their labels in their names, so leave out --labels")
        paths, given, x = covariance_files(matrices)
        names = [path.relative_to(matrices).as_posix() for path in paths]
    elif labels is None:
        raise ValueError("--matrices needs --labels, unless it is a folder of *_<label>.npy")
    else:
        x = check_covariances(
            read_array(matrices), str(matrices), lambda row: f"{matrices}, row {row} (counted from 0)"
        )
        names = list(map(str, range(len(x))))
        given, notes = _array(labels) if labels.suffix.lower() == ".npy" else _column(labels, label, delimiter, len(x))
        if len(given) != len(x):
            raise ValueError(f"{labels} has {len(given)} labels, for the {len(x)} matrices of {matrices}")
    numbers, classes, more = read_labels(given, str(labels or matrices), unlabelled)
    return OwnMatrices(x, numbers, names, classes, notes + more)


def _array(path: Path) -> tuple[list[str], list[str]]:
    labels = read_array(path)
    if labels.shape[1:] not in ((), (1,)) or not labels.ndim:
        raise ValueError(f"{path} must hold one label for each matrix, not an array of shape {labels.shape}")
    return [label.strip() for label in labels.ravel().astype(str).tolist()], []


def _column(path: Path, label: str | None, delimiter: str | None, count: int) -> tuple[list[str], list[str]]:
    """A single column needs no header. But a header that was taken for a label would shift all the others."""
    table, names = read_table(path, delimiter), _LABEL if label is None else (label,)
    named = table.skip_title(lambda keys: not keys.isdisjoint(map(key, names)))
    if any(any(row[1:]) for row in table.rows):
        table.cut_columns(has_header=True)
        if (column := table.find(*names)) is None:
            raise ValueError(f"{path} has the columns {listed(table.header)}; name the labels' one with --label")
        return table.cells(column), table.notes
    cells = table.cells(0)
    is_lone = cells.count(cells[0]) == 1
    if is_lone and not named and len(cells) == count and not cells[0].isdecimal():
        raise table.error(0, f"{cells[0]!r} occurs once, so it may be a header or a label; head the column 'label'")
    return cells[1:] if is_lone and (named or len(cells) == count + 1) else cells, table.notes
