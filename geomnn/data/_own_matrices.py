"""A user's covariance matrices, and their labels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from . import _beside
from ._containers import UNLABELLED, Split
from ._covariances import check_covariances, read_array
from ._files import ARCHIVES, choose_array, has_suffix, read_archive
from ._folders import read_folder
from ._labels import describe_labels, read_labels
from ._reading import Reading, as_array, key, listed, pa
from ._sources import table_of
from ._table import Table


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
        *bands, size, _ = self.matrices.shape[1:]
        shape = f"{size} × {size}" + "".join(f", in each of {count} bands" for count in bands)
        kind = "complex matrices" if np.iscomplexobj(self.matrices) else "matrices"
        labels = describe_labels(self.label, self.labels, self.classes)
        return [f"{len(self.matrices)} {kind} of {shape}", *labels, *_beside.describe_split(self.split, self.groups)]


def read_own_matrices(
    matrices: Any,
    labels: Any = None,
    *,
    labelled: bool = True,
    label: str | None = None,
    split: Any = None,
    groups: Any = None,
    **options: Any,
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
    reading = Reading(**options)
    graphs = ["node_column", "decimal", "edges_header", "edge_columns", "edge_layout"]
    reading.refuse(graphs, "is for graphs, and does not go with --matrices")
    is_path = isinstance(matrices, str | Path)
    if is_path and not Path(matrices).exists():
        raise FileNotFoundError(f"there is no file or folder {matrices}")
    table: Table | None
    if is_folder := is_path and Path(matrices).is_dir():
        if labels is not None:
            raise ValueError(f"the files in {matrices} carry their labels in their names, so leave out --labels")
        x, names, table = read_folder(Path(matrices), reading, labelled and key(label or "") != "folder")
        if labelled and split is None and {0, 2} <= {_beside.PARTS.get(top.lower()) for top in table.coded(1)[0]}:
            table.note("the files are split anew; --split folder keeps the folders' split")
    else:
        x, table = _array(matrices, reading)
        names = list(map(str, range(len(x))))
    items = _beside.Items(len(x), f"matrices of {matrices}" if is_path else "matrices", reading)
    numbers, classes, title = np.full(len(x), UNLABELLED), list[str](), None
    if labelled:
        table, column = _label_column(labels, label, table, items)
        given, title = _beside.aligned(table, [column], "labels", items), table.header[column]
        numbers, classes = read_labels(*given.coded(), table.source, reading)
        used = [title, "", *(name for name in (split, groups) if isinstance(name, str))]
        if table.separator and (unused := [name for name in table.header if key(name) not in map(key, used)]):
            table.note(f"the rows follow the matrices' order, so nothing is taken from {listed(unused)}")
    by_name = is_folder and (split is not None or groups is not None)
    items = items._replace(table=table, names=pa.chunked_array([names]) if by_name else None)
    parts = None if split is None else _beside.find_split(split, items)
    if not isinstance(parts, _beside.Beside | None):
        raise ValueError(f"{parts.table.source} is a split of edges, and not of matrices")
    rows = parts and _beside.read_split(parts, numbers != UNLABELLED if classes else True)
    numbered = None if groups is None else _beside.read_groups(_beside.find_column(groups, "groups", items), items)
    return OwnMatrices(x, numbers, names, classes, reading.notes, title, rows, numbered)


def _label_column(labels: Any, label: str | None, own: Table | None, items: _beside.Items) -> tuple[Table, int]:
    """The labels' table, which is that of the folder or archive unless ``labels`` is given, and their column."""
    words = _beside.LABEL_HEADERS if label is None else [label]
    table = own if labels is None else _beside.read_beside(labels, "labels", words, items)
    if table is None or (labels is None and label is None and table.find(*words) is None):
        raise ValueError("--matrices needs --labels, unless it is a folder, or an archive that holds labels")
    hint = "name the labels' one with --label"
    return table, _beside.value_column(table, words, hint) if label is None else table.column(label)


def _counts_along_last_axis(x: np.ndarray) -> bool:
    """In a cube, the axes of the matrices are those in which it is nearer to symmetric."""
    if len({*x.shape}) > 1 or x.dtype.kind not in "fc":
        return x.shape[0] == x.shape[1] != x.shape[2]
    return bool(np.abs(x - x.swapaxes(0, 1).conj()).sum() < np.abs(x - x.swapaxes(1, 2).conj()).sum())


def _array(source: Any, reading: Reading) -> tuple[np.ndarray, Table | None]:
    """The matrices, and the other arrays of an archive that have a row for each. MATLAB counts along the last axis."""
    place, arrays = str(source) if isinstance(source, str | Path) else "matrices", {}
    if has_suffix(source, *ARCHIVES):
        arrays = read_archive(Path(source))
        x = choose_array(source, arrays, [name for name in arrays if arrays[name].ndim > 2], reading.array, "matrices")
        if has_suffix(source, ".mat") and x.ndim == 3 and _counts_along_last_axis(x):
            x = np.moveaxis(x, 2, 0)
    elif isinstance(source, str | Path):
        x = read_array(Path(source))
    else:
        x = as_array(source.to_dense()) if isinstance(source, torch.Tensor) else source
    x = check_covariances(x, place, lambda row: f"{place}, row {row} (counted from 0)", general=True)
    columns = _beside.archive_columns(source, arrays, len(x))
    return x, table_of(place, columns, reading) if columns else None
