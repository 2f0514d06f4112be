"""Manifolds, networks and the reconstruction formula at any precision, in mpmath and Arb.

Nothing here shares code with the torch side, so it can serve as a reference for it. A manifold's maps take one point at
a time. Input is nested lists or arrays of floats, integers, fractions, mpf or decimal strings. All are taken exactly,
so ``0.1`` and ``"0.1"`` differ. A result is an mpf or a NumPy object array of them.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._complex_ball import ComplexBall
from ._heat import HeatKernel
from ._hpd import HPD
from ._matrix_functions import expm, logm, sqrtm
from ._pairing import pairing
from ._product import Product
from ._quadrics import Hyperboloid, Sphere
from ._roots import RootSystem
from ._siegel import Siegel
from ._space_forms import Euclidean, PoincareBall
from ._spd import SPD, SPDLogEuclidean

if TYPE_CHECKING:
    from ._certificate import PROVED_ACTIVATIONS as PROVED_ACTIVATIONS
    from ._certificate import enclose_error as enclose_error
    from ._certificate import require_chart as require_chart
    from ._evaluate import evaluate
    from ._reconstruct import PointReconstruction, reconstruct_at

_ON_ARB = {"evaluate": "._evaluate", "PointReconstruction": "._reconstruct", "reconstruct_at": "._reconstruct"}
# These serve geomnn.certify, and are not public.
_ON_ARB |= dict.fromkeys(("PROVED_ACTIVATIONS", "enclose_error", "require_chart"), "._certificate")

__all__ = [
    "HPD",
    "SPD",
    "ComplexBall",
    "Euclidean",
    "HeatKernel",
    "Hyperboloid",
    "PoincareBall",
    "PointReconstruction",
    "Product",
    "RootSystem",
    "SPDLogEuclidean",
    "Siegel",
    "Sphere",
    "evaluate",
    "expm",
    "logm",
    "pairing",
    "reconstruct_at",
    "sqrtm",
]


def __getattr__(name: str) -> Any:
    """What needs SymPy or Arb loads on first use, so the manifolds' twins need only mpmath."""
    if name == "symbolic":
        return importlib.import_module(".symbolic", __name__)
    if name in _ON_ARB:
        return getattr(importlib.import_module(_ON_ARB[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
