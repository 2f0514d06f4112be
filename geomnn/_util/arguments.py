"""Reading users' arguments, and the warning for a missed tolerance."""

import math
import numbers
from typing import Any

import numpy as np
import torch
from torch import Tensor

Device = torch.device | str | None


class ConvergenceWarning(UserWarning):
    """A result missed its tolerance. The result's ``error`` says by how much."""


def as_tensor(value: Any, device: Device = None, *, name: str = "an argument") -> Tensor:
    """A floating tensor keeps its dtype and its graph; anything else that is real becomes float64."""
    tensor = value if isinstance(value, Tensor) else torch.from_numpy(np.array(value, order="C"))
    if tensor.is_complex():
        raise ValueError(
            f"{name} is complex: expected real numbers, got complex ones. "
            "If the imaginary part is only rounding error, pass the real part. "
            "A complex space, such as ComplexBall, takes torch.view_as_real of its points"
        )
    keep = isinstance(value, Tensor) and value.is_floating_point()
    return tensor.to(device=device, dtype=None if keep else torch.float64)


def is_complex(value: Any) -> bool:
    """Whether ``float(value)`` could drop an imaginary part."""
    return value.is_complex() if isinstance(value, Tensor) else isinstance(value, complex | np.complexfloating)


def usable_device(name: str) -> torch.device:
    """The device of this name, once it has computed in float64."""
    try:
        torch.ones(1, dtype=torch.float64, device=name).item()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise ValueError(f"cannot compute in float64 on device {name!r}: {str(error).splitlines()[0]}") from error
    return torch.device(name)


def common_dtype(*tensors: Tensor) -> torch.dtype:
    """The floating dtype of a result."""
    dtype = tensors[0].dtype
    for tensor in tensors[1:]:
        dtype = torch.promote_types(dtype, tensor.dtype)
    return dtype if dtype.is_floating_point else torch.float64


def given_dtype(value: Any) -> torch.dtype:
    """The floating dtype to which ``value`` was rounded; float64 if it is exact or more precise."""
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return {2: torch.float16, 4: torch.float32}.get(value.itemsize, torch.float64)
    return common_dtype(value) if isinstance(value, Tensor) else torch.float64


def precision(value: Any) -> float:
    """The machine epsilon of the type in which ``value`` was given."""
    return torch.finfo(given_dtype(value)).eps


def shaped(name: str, value: Any, shape: tuple[int, ...], device: Device = None) -> Tensor:
    """``value`` as a tensor whose last axes are ``shape``."""
    tensor = as_tensor(value, device, name=name)
    if tuple(tensor.shape[tensor.ndim - len(shape) :]) != shape:
        raise ValueError(f"{name} must have shape (..., {', '.join(map(str, shape))}), not {tuple(tensor.shape)}")
    return tensor


def finite(name: str, value: Any, shape: tuple[int, ...], device: Device = None) -> Tensor:
    """``value`` as a finite float64 tensor whose last axes are ``shape``."""
    tensor = shaped(name, value, shape, device).double()
    rows = tensor.isfinite().reshape(*tensor.shape[: tensor.ndim - len(shape)], math.prod(shape))
    if (row := first_row(~rows.all(-1))) is not None:
        raise ValueError(f"{row_name(name, row)} is not finite")
    return tensor


def node_pairs(edges: Any, nodes: int) -> np.ndarray:
    """``edges`` as an array ``(edges, 2)`` of numbers below ``nodes``."""
    pairs = edges.cpu().numpy() if isinstance(edges, Tensor) else np.asarray(edges)
    if not pairs.size:
        return np.empty((0, 2), np.int64)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise ValueError(f"edges must be integers of shape (edges, 2), not {pairs.dtype.name} of {pairs.shape}")
    for row in np.flatnonzero(((pairs < 0) | (pairs >= nodes)).any(1))[:1]:
        raise ValueError(f"edges[{row}] is {pairs[row].tolist()}, but the points run from 0 to {nodes - 1}")
    return pairs.astype(np.int64)


def positive(name: str, value: Any) -> float:
    """``value`` as a finite positive float."""
    if value is None or isinstance(value, str | bool) or is_complex(value) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a finite positive number, not {value!r}")
    return float(value)


def whole(name: str, value: Any, least: int) -> int:
    """``value`` as an integer of at least ``least``; 1e8 counts as one."""
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")
    return int(value)


def truth(name: str, value: Any) -> bool:
    """``value`` as a bool. Anything but True and False is refused, as the string "False" would count as true."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def first_row(bad: Tensor) -> tuple[int, ...] | None:
    """The index of the first true entry."""
    return tuple(bad.nonzero()[0].tolist()) if bad.any() else None


def row_name(name: str, row: tuple[int, ...]) -> str:
    """``x[3, 1]``, or plain ``x`` for a single item."""
    return f"{name}[{', '.join(map(str, row))}]" if row else name
