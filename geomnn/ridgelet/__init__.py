"""The ridgelet transform, and the networks that its quadrature gives.

The names outside ``__all__`` serve the other packages, and are not public.
"""

import importlib
from typing import Any

from ._coefficients import ridgelet_network as ridgelet_network
from ._grid import Grid
from ._grid import Limit as Limit
from ._grid import Nodes as Nodes
from ._norms import sampling_wavelet as sampling_wavelet
from ._pairing import admissible_pairing as admissible_pairing
from ._pairing import blame_transform as blame_transform
from ._pairing import default_wavelet as default_wavelet
from ._pairing import own_frequency as own_frequency
from ._pairing import pairing
from ._pairing import require_true_transform as require_true_transform
from ._planning import Planner as Planner
from ._reconstruct import reconstruct
from ._request import DEFAULT_RADIUS as DEFAULT_RADIUS
from ._result import Reconstruction, Step
from ._result import Result as Result
from ._sup_norm import HIGH_DIMENSION as HIGH_DIMENSION
from ._sup_norm import Effort as Effort
from ._sup_norm import ErrorSearch as ErrorSearch
from ._sup_norm import Network as Network
from ._synthesis import synthesize
from ._transform import RidgeletTransform, ridgelet_transform
from ._wavelet import GaussianDerivative, Wavelet

__all__ = [
    "Approximation",
    "GaussianDerivative",
    "Grid",
    "Reconstruction",
    "RidgeletTransform",
    "Step",
    "Wavelet",
    "approximate",
    "pairing",
    "reconstruct",
    "ridgelet_transform",
    "synthesize",
]


def __getattr__(name: str) -> Any:
    """Two names of ``geomnn.approximation``, which builds on this package, are public here too."""
    if name in ("Approximation", "approximate"):
        return getattr(importlib.import_module("..approximation", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
