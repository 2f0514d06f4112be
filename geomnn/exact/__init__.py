"""Formulas from their definitions, in mpmath, Arb and SymPy. Nothing here uses torch, so it can judge that side."""

import importlib
from types import ModuleType

from ._evaluate import evaluate
from ._heat import HeatKernel
from ._matrix_functions import expm, logm, sqrtm
from ._pairing import pairing
from ._product import Product
from ._quadrics import Hyperboloid, Sphere
from ._reconstruct import PointReconstruction, reconstruct_at
from ._space_forms import Euclidean, PoincareBall
from ._spd import SPD, SPDLogEuclidean

__all__ = [
    "SPD",
    "Euclidean",
    "HeatKernel",
    "Hyperboloid",
    "PoincareBall",
    "PointReconstruction",
    "Product",
    "SPDLogEuclidean",
    "Sphere",
    "evaluate",
    "expm",
    "logm",
    "pairing",
    "reconstruct_at",
    "sqrtm",
]


def __getattr__(name: str) -> ModuleType:
    """``geomnn.exact.symbolic`` loads on first use, and SymPy with it."""
    if name == "symbolic":
        return importlib.import_module(".symbolic", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
