"""A folder with a file for each matrix, and the labels in the names of the files or of their folders."""

from pathlib import Path

import numpy as np

from ._beside import PARTS
from ._covariances import array_files, check_covariances, read_array
from ._reading import Reading
from ._sources import table_of
from ._table import Table

# Real covariances that went through a complex eigensolver have imaginary correlations up to this.
_ROUNDING = 1e-6


def read_folder(folder: Path, reading: Reading, labelled: bool) -> tuple[np.ndarray, list[str], Table]:
    """The matrices in ``folder`` and below it, their names, and a table of each one's top ``folder`` and ``label``."""
    places = [folder, *sorted(path for path in folder.rglob("*") if path.is_dir())]
    if hidden := [place for place in places if any(part.startswith(".") for part in place.relative_to(folder).parts)]:
        places = sorted({*places} - {*hidden})
        reading.notes.append(f"{folder}: hidden folders such as {hidden[0].name!r} are passed over")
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
    homes = ["/".join(part for part in name.parent.parts if part.lower() not in PARTS) for name in names]
    homes = [home.rpartition("/")[2] for home in homes]
    place, pairs = reading.label_from, {*zip(homes, endings, strict=True)}
    if place is None and len({*homes}) > 1 and not len(pairs) == len({*homes}) == len({*endings}):
        are_numbers = all(map(str.isdecimal, endings))
        counts_files = are_numbers and len({*zip((n.parent for n in names), endings, strict=True)}) == len(names)
        # Where the rest of a name tells the files apart, as in 003_1.npy, a recurring end does not count them.
        starts_differ = len({(name.parent, name.stem.rpartition("_")[0]) for name in names}) == len(names)
        is_spare = starts_differ and 2 * len({*endings}) <= len(names)
        counts_many = counts_files and len({*endings}) > len({*homes})
        if not all(endings) or len({*endings}) == 1 or (counts_many and not is_spare):
            place = "folder"
        elif are_numbers and (counts_many or not is_spare):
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
    if (
        place == "folder"
        and len({name.parts[0] for name in names if name.parts[0].lower() not in PARTS} - {*homes}) > 1
    ):
        reading.notes.append(f"{folder}: the class is the innermost folder; --label folder takes the top one")
    if place != "folder":
        if len(used := {name.parent for name in names}) > 1:
            reading.notes.append(f"{folder}: the files of {len(used)} folders are pooled")
        if odd := [n for n, end in zip(names, endings, strict=True) if not end.isdecimal() and n.stem.count("_") > 1]:
            cause = f"{odd[0].name} is of the class {odd[0].stem.rpartition('_')[2]!r}"
            reading.notes.append(f"{folder}: a label follows the last underscore, so {cause}")
    return labels
