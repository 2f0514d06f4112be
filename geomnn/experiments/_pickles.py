"""The pickles of the HGCN repository, read without running any code that they name."""

import collections
import pickle
from pathlib import Path
from typing import Any

import numpy as np


class Record:
    """Stands in for a class of networkx or SciPy, and only keeps its attributes."""


_REBUILD_ARRAY = np.empty(0).__reduce__()[0]
_ALLOWED = {
    "networkx.classes.graph.Graph": Record,
    "networkx.classes.reportviews.NodeView": Record,
    "scipy.sparse.csr.csr_matrix": Record,
    "scipy.sparse._csr.csr_matrix": Record,
    "numpy.core.multiarray._reconstruct": _REBUILD_ARRAY,
    "numpy._core.multiarray._reconstruct": _REBUILD_ARRAY,
    "numpy.dtype": np.dtype,
    "numpy.ndarray": np.ndarray,
    "collections.defaultdict": collections.defaultdict,
    "builtins.dict": dict,
    "builtins.list": list,
    "__builtin__.list": list,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in _ALLOWED:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which no graph needs")
        return _ALLOWED[f"{module}.{name}"]


def unpickle(path: Path) -> Any:
    """Python 2 wrote the citation graphs, and its arrays come through as Latin-1."""
    with path.open("rb") as file:
        try:
            return _Unpickler(file, encoding="latin1").load()
        except (pickle.UnpicklingError, EOFError, ValueError) as error:
            raise ValueError(f"{path} is refused: {error}") from error
