"""Formulas from their definitions, in mpmath and SymPy. Nothing here uses torch, so it can judge the torch side."""

import importlib
from types import ModuleType

from ._matrix_functions import expm, logm, sqrtm
from ._pairing import pairing
from ._product import Product
from ._quadrics import Hyperboloid, Sphere
from ._space_forms import Euclidean, PoincareBall
from ._spd import SPD, SPDLogEuclidean

__all__ = [
    "SPD",
    "Euclidean",
    "Hyperboloid",
    "PoincareBall",
    "Product",
    "SPDLogEuclidean",
    "Sphere",
    "expm",
    "logm",
    "pairing",
    "sqrtm",
]


def __getattr__(name: str) -> ModuleType:
    """``geomnn.exact.symbolic`` loads on first use, and SymPy with it."""
    if name == "symbolic":
        return importlib.import_module(".symbolic", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
