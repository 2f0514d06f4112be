"""A user's covariance matrices, and their labels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import _beside
from ._containers import UNLABELLED, Split
from ._covariances import array_files, check_covariances, read_array
from ._files import ARCHIVES, choose_array, has_suffix, read_archive
from ._labels import describe_labels, read_labels
from ._reading import Reading, listed, pa
from ._sources import table_of
from ._table import Table

# Covariances that went through a complex eigensolver have imaginary parts up to this share of their entries.
_ROUNDING = 1e-6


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
        x, names, table = _folder(Path(matrices), reading, labelled)
    else:
        x, table = _array(matrices, reading)
        names = list(map(str, range(len(x))))
    items = _beside.Items(len(x), f"matrices of {matrices}" if is_path else "matrices", reading)
    numbers, classes, title = np.full(len(x), UNLABELLED), list[str](), None
    if labelled:
        words = _beside.LABEL_HEADERS if label is None else [label]
        if labels is not None:
            table = _beside.read_beside(labels, "labels", words, items)
        elif table is None or (label is None and table.find(*words) is None):
            raise ValueError("--matrices needs --labels, unless it is a folder, or an archive that holds labels")
        column = (
            table.column(label) if label else _beside.value_column(table, words, "name the labels' one with --label")
        )
        given, title = _beside.aligned(table, [column], "labels", items), table.header[column]
        numbers, classes = read_labels(*given.coded(), table.source, reading)
        used = [title, "", *(name for name in (split, groups) if isinstance(name, str))]
        if table.separator and (unused := [name for name in table.header if name not in used]):
            table.note(f"the rows follow the matrices' order, so nothing is taken from {listed(unused)}")
    by_name = is_folder and (split is not None or groups is not None)
    items = items._replace(table=table, names=pa.chunked_array([names]) if by_name else None)
    parts = None if split is None else _beside.find_split(split, items)
    if not isinstance(parts, _beside.Beside | None):
        raise ValueError(f"{parts.table.source} is a split of edges, and not of matrices")
    rows = parts and _beside.read_split(parts, numbers != UNLABELLED if classes else True)
    numbered = None if groups is None else _beside.read_groups(_beside.find_column(groups, "groups", items), items)
    return OwnMatrices(x, numbers, names, classes, reading.notes, title, rows, numbered)


def _array(source: Any, reading: Reading) -> tuple[np.ndarray, Table | None]:
    """The matrices, and the other arrays of an archive that have a row for each. MATLAB counts along the last axis."""
    place, arrays = str(source) if isinstance(source, str | Path) else "matrices", {}
    if has_suffix(source, *ARCHIVES):
        arrays = read_archive(Path(source))
        x = choose_array(source, arrays, [name for name in arrays if arrays[name].ndim > 2], reading.array, "matrices")
        if has_suffix(source, ".mat") and x.ndim == 3 and x.shape[0] == x.shape[1] != x.shape[2]:
            x = np.moveaxis(x, 2, 0)
    else:
        x = read_array(Path(source)) if isinstance(source, str | Path) else source
    x = check_covariances(x, place, lambda row: f"{place}, row {row} (counted from 0)", general=True)
    columns = _beside.archive_columns(arrays, len(x))
    return x, table_of(place, columns, reading) if columns else None


def _folder(folder: Path, reading: Reading, labelled: bool) -> tuple[np.ndarray, list[str], Table]:
    """The matrices in ``folder`` and below it, their names, and a table of each one's top ``folder`` and ``label``."""
    places = [folder, *sorted(path for path in folder.rglob("*") if path.is_dir())]
    if not (paths := [path for place in places for path in array_files(place)]):
        raise FileNotFoundError(f"there is no .npy file in {folder}")
    arrays, names = list(map(read_array, paths)), [path.relative_to(folder) for path in paths]
    for path, array in zip(paths, arrays, strict=True):
        if array.ndim < 2 or array.shape != (*arrays[0].shape[:-1], array.shape[-2]):
            raise ValueError(f"{path} has the shape {array.shape}; every file must hold a square matrix of one size")
    x = np.array(arrays)
    if np.iscomplexobj(x):
        scales = np.sqrt(np.abs(np.einsum("...ii->...i", x)))
        x = x.real if (np.abs(x.imag) <= _ROUNDING * scales[..., None] * scales[..., None, :]).all() else x
    x = check_covariances(x, str(folder), lambda row: str(paths[row]), general=True)
    columns = [("folder", np.array([name.parts[0] if name.parent.name else "" for name in names]))]
    columns += [("label", np.array(_folder_labels(folder, names, reading)))] if labelled else []
    return x, [name.as_posix() for name in names], table_of(str(folder), columns, reading)


def _folder_labels(folder: Path, names: list[Path], reading: Reading) -> list[str]:
    """A label ends the file's name, as in ``003_rest.npy``, or is its folder, as in ``rest/trial_3.npy``."""
    endings = [name.stem.rpartition("_")[2] if "_" in name.stem else "" for name in names]
    homes = ["/".join(part for part in name.parent.parts if part.lower() not in _beside.PARTS) for name in names]
    homes = [home.rpartition("/")[2] for home in homes]
    place, pairs = reading.label_from, {*zip(homes, endings, strict=True)}
    if place is None and len({*homes}) > 1 and not len(pairs) == len({*homes}) == len({*endings}):
        are_numbers = all(map(str.isdecimal, endings))
        counts_files = are_numbers and len({*zip((n.parent for n in names), endings, strict=True)}) == len(names)
        if not all(endings) or len({*endings}) == 1 or (counts_files and len({*endings}) > len({*homes})):
            place = "folder"
        elif are_numbers:
            raise ValueError(
                f"{folder}: the class of {names[-1].as_posix()} may be {endings[-1]!r} or {homes[-1]!r}; "
                "give --label-from name or --label-from folder"
            )
        cause = f"{names[-1].as_posix()} is of the class {(homes if place else endings)[-1]!r}"
        reading.notes.append(f"{folder}: {cause}; --label-from says whether that is the name's end or the folder")
    labels = homes if place == "folder" else endings
    if not all(labels):
        cause = "it is in no folder of a class" if place == "folder" else "the name must end in _<label>.npy"
        raise ValueError(f"{folder / names[labels.index('')]} has no label: {cause}")
    if place != "folder":
        if len(used := {name.parent for name in names}) > 1:
            reading.notes.append(f"{folder}: the files of {len(used)} folders are pooled")
        if odd := [n for n, end in zip(names, endings, strict=True) if not end.isdecimal() and n.stem.count("_") > 1]:
            cause = f"{odd[0].name} is of the class {odd[0].stem.rpartition('_')[2]!r}"
            reading.notes.append(f"{folder}: a label follows the last underscore, so {cause}")
    return labels
