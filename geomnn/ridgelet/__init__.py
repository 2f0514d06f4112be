"""The ridgelet transform, and the networks that its quadrature gives."""

from ._grid import Grid
from ._reconstruct import reconstruct
from ._result import Reconstruction, Step
from ._synthesis import synthesize
from ._transform import RidgeletTransform, ridgelet_transform
from ._wavelet import GaussianDerivative, pairing

__all__ = [
    "GaussianDerivative",
    "Grid",
    "Reconstruction",
    "RidgeletTransform",
    "Step",
    "pairing",
    "reconstruct",
    "ridgelet_transform",
    "synthesize",
]
