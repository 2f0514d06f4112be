"""The ridgelet transform, and the networks that its quadrature gives."""

from ._approximate import Approximation, approximate
from ._grid import Grid
from ._reconstruct import reconstruct
from ._result import Reconstruction, Step
from ._synthesis import synthesize
from ._transform import RidgeletTransform, ridgelet_transform
from ._wavelet import GaussianDerivative, pairing

__all__ = [
    "Approximation",
    "GaussianDerivative",
    "Grid",
    "Reconstruction",
    "RidgeletTransform",
    "Step",
    "approximate",
    "pairing",
    "reconstruct",
    "ridgelet_transform",
    "synthesize",
]
