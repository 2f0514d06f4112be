"""Bytes and arrays from files. Libraries get open files and never a path, so no path is a pattern or an address."""

import bz2
import contextlib
import gzip
import lzma
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from ._reading import listed, pa

MOST_BYTES = 2**30
ARCHIVES = (".npz", ".mat")
_BLOCK = 2**22
# In MATLAB's format of versions 5 to 7: the bytes of the header, and the type of a compressed variable.
_MAT_HEADER = 128
_MAT_COMPRESSED = 15


def has_suffix(source: Any, *suffixes: str) -> bool:
    return isinstance(source, str | Path) and Path(source).suffix.lower() in suffixes


def check_size(source: Any, size: int) -> None:
    if size > MOST_BYTES:
        raise OverflowError(f"{source} is larger than the {MOST_BYTES / 2**30:g} GiB that it may have when unpacked")


@contextlib.contextmanager
def opened(path: Path, kind: str) -> Iterator[IO[bytes]]:
    """Decompressors and SciPy have many kinds of error for a damaged file. All become one, which names the file."""
    with path.open("rb") as file:
        try:
            yield file
        except OverflowError as error:
            raise ValueError(str(error)) from None
        except Exception as error:
            raise ValueError(f"{path} is not a whole {kind}: {error}") from error


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise ValueError(f"it holds {listed(names) or 'nothing'}; unpack it")
    return archive.open(names[0])


_UNPACK: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": lambda file: pa.CompressedInputStream(pa.py_buffer(file.read()), "zstd"),
}


def read_bytes(path: Path) -> bytes:
    """Unpacked as the suffix says. The size is counted first, so that too large a file takes no memory."""
    with opened(path, f"{path.suffix} file of one table") as file:
        check_size(path, size := path.stat().st_size)
        if unpack := _UNPACK.get(path.suffix.lower()):
            stream, size = unpack(file), 0
            while block := stream.read(_BLOCK):
                check_size(path, size := size + len(block))
            file.seek(0)
            return unpack(file).read(size)
        # A pipe has no size.
        data = file.read(size or MOST_BYTES + 1)
        check_size(path, len(data))
        return data


def read_parquet(path: Path) -> Any:
    from pyarrow import parquet

    with opened(path, "Parquet file") as file:
        reader, size, batches = parquet.ParquetFile(file), 0, []
        groups = [reader.metadata.row_group(group) for group in range(reader.num_row_groups)]
        values = sum(group.column(column).num_values for group in groups for column in range(group.num_columns))
        check_size(path, max(8 * values, sum(group.total_byte_size for group in groups)))
        # Repeated text is stored once, so only reading shows its size.
        for batch in reader.iter_batches(2048, use_threads=False):
            check_size(path, size := size + batch.nbytes)
            batches.append(batch)
        return pa.Table.from_batches(batches, reader.schema_arrow)


def read_archive(path: Path) -> dict[str, Any]:
    """The arrays and sparse matrices of an ``.npz`` or ``.mat`` file, by name."""
    from scipy import io, sparse

    if has_suffix(path, ".mat"):
        with opened(path, ".mat file of version 7 or lower (save it with -v7)") as file:
            check_size(path, _mat_size(file) if io.matlab.matfile_version(file)[0] == 1 else 0)
            file.seek(0)
            return {name: _from_matlab(value) for name, value in io.loadmat(file).items() if not name.startswith("__")}
    with opened(path, ".npz file of numbers or text") as file:
        check_size(path, sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
        file.seek(0)
        arrays = {name: np.asarray(array) for name, array in np.load(file).items()}
        if {"format", "shape", "data"} <= arrays.keys():
            file.seek(0)
            arrays = {"matrix": sparse.load_npz(file)}
        # The benchmarks of Shchur et al. store a sparse matrix as adj_data, adj_indices, adj_indptr and adj_shape.
        for stem in [name.removesuffix("indptr") for name in arrays if name.endswith("indptr")]:
            *parts, shape = (arrays.pop(stem + part) for part in ("data", "indices", "indptr", "shape"))
            arrays[stem.rstrip("_.").removesuffix("_matrix")] = sparse.csr_array(tuple(parts), tuple(shape))
        for matrix in arrays.values():
            if hasattr(matrix, "check_format"):
                matrix.check_format()
        return arrays


def _mat_size(file: IO[bytes]) -> int:
    """Each variable starts with its type and size, and a compressed one does so again inside."""
    file.seek(0)
    tag, size = struct.Struct("<II" if file.read(_MAT_HEADER).endswith(b"IM") else ">II"), 0
    while start := file.read(tag.size):
        kind, stored = tag.unpack(start)
        end = file.tell() + stored
        is_packed = kind == _MAT_COMPRESSED
        size += tag.unpack(zlib.decompressobj().decompress(file.read(1024), tag.size))[1] if is_packed else stored
        file.seek(end)
    return size


def _from_matlab(value: Any) -> Any:
    """A cell array of strings or of matrices as one array, and a vector with one axis."""
    if isinstance(value, np.ndarray) and value.dtype == object and len({np.shape(cell) for cell in value.flat}) == 1:
        value = np.array(list(value.flat))
    return value.ravel() if isinstance(value, np.ndarray) and value.ndim == 2 and 1 in value.shape else value


def choose_array(path: Any, arrays: dict[str, Any], found: Sequence[str], wanted: str | None, what: str) -> Any:
    """The array that ``--array`` names, or else the only one ``found``."""
    if len(names := [name for name in arrays if name == wanted] if wanted else found) != 1:
        raise ValueError(f"{path} holds {listed(list(arrays)) or 'nothing'}; name the {what} with --array")
    return arrays[names[0]]
