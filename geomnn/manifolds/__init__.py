"""Geometry in torch, with each symmetric space's boundary and harmonic data."""

from ._ball import PoincareBall
from ._euclidean import Euclidean
from ._hyperboloid import Hyperboloid
from ._manifold import Manifold
from ._matrix_functions import expm, logm, sqrtm
from ._product import Product
from ._spd import SPD
from ._spd_log_euclidean import SPDLogEuclidean
from ._sphere import Sphere
from ._symmetric_space import SymmetricSpace

__all__ = [
    "SPD",
    "Euclidean",
    "Hyperboloid",
    "Manifold",
    "PoincareBall",
    "Product",
    "SPDLogEuclidean",
    "Sphere",
    "SymmetricSpace",
    "expm",
    "logm",
    "sqrtm",
]
