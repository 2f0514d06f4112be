"""Covariances of sequences, and the files in which sequences and covariances are published."""

import random
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import sparse

from .._numerics.complex_matrices import as_pairs, embed
from .._numerics.definiteness import is_clearly_definite
from .._util.arguments import given_dtype
from ._containers import Covariances

SHRINKAGE = 1e-3
# Between a correlation and its transpose. It lies well above the rounding of float32.
_MOST_ASYMMETRY = 1e-4


def covariance(sequence: np.ndarray, shrinkage: float = SHRINKAGE) -> np.ndarray:
    """``S + shrinkage tr(S) / n I``, for the sample covariance ``S`` of a real or complex ``(n, frames)``."""
    sample = np.atleast_2d(np.cov(_in_double_precision(sequence)))
    return sample + shrinkage * np.trace(sample).real / len(sample) * np.eye(len(sample))


def _in_double_precision(array: np.ndarray) -> np.ndarray:
    return array.astype(np.complex128 if np.iscomplexobj(array) else np.float64, order="C")


def check_covariances(
    matrices: Any, name: str, place: Callable[[int], str] | None = None, *, general: bool = False
) -> np.ndarray:
    """``matrices`` as symmetric float64 ``(count, n, n)``, or a ValueError that names the first bad one by ``place``.

    They are judged by their correlations, so that units play no part. One that is singular to within the rounding of
    its own type is refused, since its logarithm would be noise. With ``general`` they may also be Hermitian, which
    gives complex128, and a bank ``(count, bands, n, n)``.
    """
    given = _square_matrices(matrices, name, general)
    x = _in_double_precision(given).reshape(-1, *given.shape[-2:])

    def refuse(bad: Any, cause: Callable[[int], str]) -> None:
        if bad.any():
            index = np.unravel_index(row := int(bad.argmax()), given.shape[:-2])
            where = f"{name}[{', '.join(map(str, index))}]" if place is None else place(int(index[0]))
            raise ValueError(f"{where} {cause(row)}")

    refuse(~np.isfinite(x).all((1, 2)), lambda row: "holds a missing or infinite value")
    variances, advice = np.einsum("nii->ni", x).real, "covariances of short or redundant recordings need shrinkage"
    refuse(
        (variances <= 0).any(1),
        lambda row: (
            f"is not positive definite (channel {variances[row].argmin()} has the variance "
            f"{variances[row].min():.3g}); {advice}"
        ),
    )
    correlations = x / np.sqrt(variances)[:, :, None] / np.sqrt(variances)[:, None, :]
    real_form, symmetry = torch.from_numpy(x), "symmetric"
    if real_form.is_complex():
        real_form, symmetry = embed(as_pairs(real_form)), "Hermitian"
    asymmetry = np.abs(correlations - correlations.conj().swapaxes(1, 2)).max((1, 2))
    refuse(asymmetry > _MOST_ASYMMETRY, lambda row: f"is not {symmetry}")
    refuse(
        ~is_clearly_definite(real_form, given_dtype(given.real)).numpy(),
        lambda row: (
            f"is singular or not positive definite (smallest eigenvalue {np.linalg.eigvalsh(correlations[row])[0]:.3g} "
            f"on a unit diagonal); {advice}"
        ),
    )
    return (x / 2 + x.conj().swapaxes(1, 2) / 2).reshape(given.shape)


def _square_matrices(matrices: Any, name: str, general: bool) -> np.ndarray:
    if sparse.issparse(matrices):
        raise TypeError(f"{name} must hold dense matrices; sparse input is not supported")
    try:
        given = np.asarray(matrices)
        # Such as a column of a data frame, with a matrix in each cell.
        given = np.array(given.tolist()) if given.dtype == object else given
    except ValueError as error:
        raise ValueError(f"{name} must hold matrices of one size: {error}") from error
    if given.dtype.kind not in ("fiuc" if general else "fiu"):
        kind = given.dtype if given.ndim else type(matrices).__name__
        raise ValueError(f"{name} must hold {'real or complex' if general else 'real'} numbers, not {kind}")
    if given.ndim not in ((3, 4) if general else (3,)) or given.shape[-2] != given.shape[-1] or not given.size:
        shapes = "(count, n, n) or (count, bands, n, n)" if general else "(count, n, n)"
        advice = "geomnn.estimators.SequenceCovariance makes covariances of sequences"
        if general and given.ndim < 3:
            advice += f". Reshape your data with {name}[None] if it is one matrix"
        raise ValueError(f"{name} must have shape {shapes}, not {given.shape}; {advice}")
    return given


def read_array(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        try:
            return np.lib.format.read_array(file)
        except (ValueError, MemoryError) as error:
            raise ValueError(f"{path} is not a whole .npy file of numbers or text: {error}") from error


def read_sequences(path: Path | str) -> Covariances:
    """Read multichannel recordings, and compute the covariance matrix of each.

    The matrices have the default shrinkage of ``geomnn.estimators.SequenceCovariance``.

    Args:
        path: An ``.npz`` file. Its array ``X`` has shape ``(count, channels, frames)``, with shorter recordings padded
            at the end. ``lengths``, ``labels`` and ``is_train`` have shape ``(count,)``.

    Returns:
        ``Covariances``, with matrices of shape ``(count, channels, channels)``.

    Example:
        >>> import numpy as np
        >>> np.savez("one.npz", X=[[[1, 2, 3, 0], [3, 0, 3, 0]]], lengths=[3], labels=[0], is_train=[True])
        >>> gm.data.read_sequences("one.npz").matrices.round(6).tolist()  # the variances are 1 and 3
        [[[1.002, 0.0], [0.0, 3.002]]]
    """
    try:
        with np.load(path) as file:
            sequences, lengths, labels, is_train = (file[key] for key in ("X", "lengths", "labels", "is_train"))
    except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is not an .npz of X, lengths, labels and is_train: {error}") from error
    matrices = [covariance(sequence[:, :length]) for sequence, length in zip(sequences, lengths, strict=True)]
    checked = check_covariances(matrices, str(path), lambda row: f"{path}: the covariance of sequence {row}")
    return Covariances(checked, labels.astype(np.int64), ~is_train.astype(bool))


def array_files(folder: Path) -> list[Path]:
    """Without the ``._`` twin that macOS leaves of every file in an archive."""
    return sorted(path for path in folder.glob("*.npy") if not path.name.startswith("._"))


def labelled_covariances(paths: list[Path], matrices: list[np.ndarray]) -> tuple[list[str], np.ndarray]:
    """The labels in the names ``*_<label>.npy``, and the files' matrices as one checked array."""
    for path, matrix in zip(paths, matrices, strict=True):
        if not re.fullmatch(r".*_[^_]+", path.stem):
            raise ValueError(f"{path} has no label: the name must end in _<label>.npy")
        if matrix.ndim != 2 or matrix.shape != (len(matrices[0]),) * 2:
            raise ValueError(f"{path} has the shape {matrix.shape}; every file must hold a square matrix of one size")
    checked = check_covariances(matrices, str(paths[0].parent), lambda row: str(paths[row]))
    return [path.stem.rpartition("_")[2] for path in paths], checked


def read_covariances(folder: Path | str) -> Covariances:
    """Read a folder with one matrix in each file, as the datasets AFEW and HDM05 are published.

    If the folder has ``train/`` and ``val/``, the second is the test set. Otherwise the test set is the first half of a
    shuffle, as for HDM05 in the code of Katsman et al. Their training script does not seed that shuffle; this one has
    the seed 0. As in their code, a complex matrix is replaced by its real part.

    Args:
        folder: It holds files ``*_<label>.npy`` of shape ``(n, n)``, where each label is a whole number.

    Returns:
        ``Covariances``. The classes are renumbered from 0, in the order of the labels.

    Example:
        >>> import os, numpy as np
        >>> os.mkdir("clips")
        >>> np.save("clips/a_7.npy", np.eye(3))
        >>> np.save("clips/b_2.npy", 2 * np.eye(3))
        >>> data = gm.data.read_covariances("clips")
        >>> data.matrices.shape, data.labels.tolist()
        ((2, 3, 3), [1, 0])
    """
    folder, paths = Path(folder), []
    for place in [folder / "train", folder / "val"] if (folder / "train").is_dir() else [folder]:
        if not (found := array_files(place)):
            raise FileNotFoundError(f"there is no *_<label>.npy in {place}")
        paths += found
    names, matrices = labelled_covariances(paths, [read_array(path).real for path in paths])
    if odd := [path for path, name in zip(paths, names, strict=True) if not name.isdecimal()]:
        raise ValueError(f"{odd[0]} must end in _<label>.npy, with a whole number for the label")
    if paths[0].parent == folder:
        order = list(range(len(paths)))
        random.Random(0).shuffle(order)
        is_test = np.isin(np.arange(len(paths)), order[: len(paths) // 2])
    else:
        is_test = np.array([path.parent.name == "val" for path in paths])
    return Covariances(matrices, np.unique([int(name) for name in names], return_inverse=True)[1], is_test)
