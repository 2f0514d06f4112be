"""Telling one function from another by what it returns, since neither its name nor its code says what it computes."""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor


class Fingerprint:
    """A hash of some facts, and of every call of the functions that it has wrapped, up to ``close``."""

    def __init__(self, *facts: Any) -> None:
        self._hash = hashlib.sha256()
        self._is_open = True
        self.add(*facts)

    def add(self, *facts: Any) -> None:
        for fact in facts:
            if isinstance(fact, Tensor):
                self._hash.update(fact.detach().cpu().to(torch.complex128).resolve_conj().numpy().tobytes())
            else:
                self._hash.update(repr(fact).encode())

    def wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def recorded(*arguments: Any) -> Any:
            values = function(*arguments)
            if self._is_open:
                self.add(*arguments, values)
            return values

        return recorded

    def close(self) -> str:
        self._is_open = False
        return self._hash.hexdigest()[:32]


@functools.cache
def software() -> str:
    """Another release of torch, or any edit of geomnn, may build other networks."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return Fingerprint(torch.__version__, *(source.read_bytes() for source in sources)).close()
