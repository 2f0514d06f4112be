"""Formulas from their definitions, in mpmath. Nothing here uses torch, so it can judge the torch side."""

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
