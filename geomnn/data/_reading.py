"""What all readers of users' data share: their options, their notes, and Arrow."""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

EDGE_LAYOUTS = ("rows", "columns", "matrix")
LABEL_PLACES = ("name", "folder")


@dataclass(frozen=True)
class Reading:
    """The reading options of the commands. ``notes`` collects, for the user, everything that was passed over.

    Two more serve prediction. ``named_by`` is the column that named the nodes in training, or ``""`` if that is not
    known; without it in the table, the names may be in any column that is no feature. With ``as_listed`` the edges are
    pairs to be scored, and keep their order, direction and repeats.
    """

    unlabelled: Sequence[str] = ()
    delimiter: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    header: bool | None = None
    array: str | None = None
    node_column: str | None = None
    edges_header: bool | None = None
    edge_columns: Sequence[str] | None = None
    edge_layout: str | None = None
    label_from: str | None = None
    named_by: str | None = None
    as_listed: bool = False
    notes: list[str] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        if self.delimiter is not None and (len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n\0'):
            raise ValueError(f"--delimiter must be one character of ASCII, tab or space, not {self.delimiter!r}")
        if self.edge_columns is not None and (isinstance(self.edge_columns, str) or len(self.edge_columns) != 2):
            raise ValueError(f"--edge-columns must name two columns, not {self.edge_columns!r}")
        for name, choices in (("decimal", (".", ",")), ("edge_layout", EDGE_LAYOUTS), ("label_from", LABEL_PLACES)):
            if getattr(self, name) not in (None, *choices):
                raise ValueError(f"{name} must be one of {listed(choices)}, not {getattr(self, name)!r}")

    def refuse(self, names: Sequence[str], cause: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise ValueError(f"--{name.replace('_', '-')} {cause}")


def key(name: str) -> str:
    """Headers that differ only in letter case or spacing are the same."""
    return " ".join(name.casefold().replace("_", " ").split())


def listed(names: Sequence[str], most: int = 12) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def as_array(values: Any, dtype: Any = None) -> np.ndarray:
    """Also of a tensor on any device. NumPy has no bfloat16."""
    if isinstance(values, torch.Tensor) and values.dtype == torch.bfloat16:
        values = values.float()
    return np.asarray(values.numpy(force=True) if isinstance(values, torch.Tensor) else values, dtype)


class _OnFirstUse:
    """A module that is slow to load, and that only tables need."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(importlib.import_module(self._name), attribute)


pa: Any = _OnFirstUse("pyarrow")
pc: Any = _OnFirstUse("pyarrow.compute")
