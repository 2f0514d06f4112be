"""Safetensors files of named tensors and a JSON description, with a kind, a version and checksums."""

import contextlib
import io
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from ._atomic import FilePath, atomic_path

Source = FilePath | bytes
"""A file's name, or its contents."""

Description = dict[str, Any]

_KEY = "geomnn"
_LONGEST_HEADER = 100_000_000  # Safetensors' own limit.
_DTYPES = {
    *(torch.float64, torch.float32, torch.float16, torch.bfloat16),
    *(torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool),
}


class RefusalError(ValueError):
    """The cause of a refusal, still without the name of the file."""


@contextlib.contextmanager
def naming(action: str, source: Source) -> Iterator[None]:
    """Put the name of the file in front of each refusal."""
    try:
        yield
    except RefusalError as error:
        name = "a network in memory" if isinstance(source, bytes) else os.fspath(source)
        raise ValueError(f"cannot {action} {name}: {error}") from error.__cause__


def write_file(
    path: FilePath, tensors: Mapping[str, Tensor], description: Description, *, kind: str, version: int
) -> None:
    """Write atomically. The tensors may have any strides and device, and share memory."""
    from safetensors import SafetensorError
    from safetensors.torch import save_file

    with naming("save", os.fspath(path)):
        packed = _pack(tensors, description, kind, version)
    with atomic_path(path) as draft:
        try:
            save_file(packed[0], draft, packed[1])
        except SafetensorError as error:
            raise OSError(f"cannot write {path}: {error}") from error


def file_bytes(tensors: Mapping[str, Tensor], description: Description, *, kind: str, version: int) -> bytes:
    """What ``write_file`` would write."""
    from safetensors.torch import save

    return save(*_pack(tensors, description, kind, version))


def read_file(source: Source, *, kind: str, version: int) -> tuple[dict[str, Tensor], Description]:
    """The tensors, on the CPU, and the description of a file of this ``kind`` and of at most this ``version``."""
    from safetensors import SafetensorError
    from safetensors.torch import load, load_file

    with naming("load", source):
        envelope = _read_envelope(source, kind, version)
        try:
            mapped = load(source) if isinstance(source, bytes) else load_file(source)
        except (SafetensorError, KeyError, RuntimeError, TypeError) as error:
            raise RefusalError(f"it is corrupted ({error})") from error
        # Copies do not depend on the file, and are aligned as the originals were.
        tensors = {name: tensor.clone() for name, tensor in mapped.items()}
        if _tensors_checksum(tensors) != envelope.get("tensors_crc32"):
            raise RefusalError("it is corrupted (its tensors do not match their checksum)")
    return tensors, envelope["description"]


def read_description(source: Source, *, kind: str, version: int) -> Description:
    """The description alone, at a cost that does not grow with the tensors."""
    with naming("load", source):
        return _read_envelope(source, kind, version)["description"]


def check_storable(name: str, tensor: Tensor) -> None:
    if torch.nn.parameter.is_lazy(tensor) or tensor.is_meta:
        raise RefusalError(f"{name} has no values yet")
    if tensor.layout != torch.strided or tensor.dtype not in _DTYPES:
        raise RefusalError(f"{name} is {tensor.dtype} in {tensor.layout}, and only dense real tensors are stored")


def _pack(
    tensors: Mapping[str, Tensor], description: Description, kind: str, version: int
) -> tuple[dict[str, Tensor], dict[str, str]]:
    try:
        description = json.loads(json.dumps(description, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise RefusalError(f"only lists, dicts, strings and finite numbers go into JSON ({error})") from error
    packed, storages = {}, set()
    for name, tensor in tensors.items():
        check_storable(name, tensor)
        dense = tensor.detach().cpu().resolve_neg().contiguous()
        storage = dense.untyped_storage()
        packed[name] = dense.clone() if storage.data_ptr() in storages or storage.nbytes() != dense.nbytes else dense
        storages.add(packed[name].untyped_storage().data_ptr())
    envelope = {
        "kind": kind,
        "version": version,
        "description_crc32": _json_checksum(description),
        "tensors_crc32": _tensors_checksum(packed),
        "description": description,
    }
    return packed, {_KEY: json.dumps(envelope, separators=(",", ":"))}


def _json_checksum(value: Any, start: int = 0) -> int:
    return zlib.crc32(json.dumps(value).encode(), start)


def _tensors_checksum(tensors: Mapping[str, Tensor]) -> int:
    checksum = 0
    for name, tensor in sorted(tensors.items()):
        checksum = _json_checksum([name, str(tensor.dtype), tensor.shape], checksum)
        if tensor.numel():
            checksum = zlib.crc32(tensor.as_strided((tensor.numel(),), (1,)).view(torch.uint8).numpy().data, checksum)
    return checksum


def _read_envelope(source: Source, kind: str, version: int) -> dict[str, Any]:
    try:
        metadata = _read_header(source).get("__metadata__") or {}
        if _KEY not in metadata:
            raise RefusalError("it is a safetensors file, but geomnn did not write it")
        envelope = json.loads(metadata[_KEY])
        if envelope["kind"] != kind:
            raise RefusalError(f"it holds a {envelope['kind']}, not a {kind}")
        if envelope["version"] > version:
            raise RefusalError(
                f"it has the newer format version {envelope['version']}, and this geomnn reads up to {version}; "
                "upgrade geomnn"
            )
        if envelope["version"] < 1 or _json_checksum(envelope["description"]) != envelope["description_crc32"]:
            raise RefusalError("it is corrupted (its description does not match its checksum)")
    except RefusalError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise RefusalError(f"it is corrupted (its header cannot be read: {error!r})") from error
    return envelope


def _read_header(source: Source) -> dict[str, Any]:
    """The JSON that follows its own length. Safetensors would not say which of these faults a file has."""
    with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as stream:
        start, size = stream.read(9), stream.seek(0, os.SEEK_END)
        length = int.from_bytes(start[:8], "little")
        if length > _LONGEST_HEADER or start[8:] not in b"{":
            hint = "; torch.save writes a pickle, which geomnn never opens" if start.startswith(b"PK") else ""
            raise RefusalError(f"it is not a safetensors file{hint}")
        if size < max(9, 8 + length):
            raise RefusalError(f"it is truncated, at {size:,} bytes, within its header" if size else "it is empty")
        stream.seek(8)
        header = json.loads(stream.read(length))
    ends = [entry["data_offsets"][1] for name, entry in header.items() if name != "__metadata__"]
    if size < (needed := 8 + length + max(ends, default=0)):
        raise RefusalError(f"it is truncated, at {size:,} of {needed:,} bytes")
    return header
