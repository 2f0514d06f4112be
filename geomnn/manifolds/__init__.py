"""Geometry in torch, with each symmetric space's boundary and harmonic data."""

from .._numerics.quadrature import Rule
from .._numerics.smooth import asinh_ratio, sinh_ratio, tanh_ratio
from ._ball import PoincareBall
from ._boundary import Boundary, FlagBoundary, SphereBoundary
from ._euclidean import Euclidean
from ._hyperboloid import Hyperboloid
from ._manifold import Manifold
from ._matrix_functions import expm, logm, sqrtm
from ._product import Product
from ._roots import RootSystem
from ._spd import SPD
from ._spd_log_euclidean import SPDLogEuclidean
from ._sphere import Sphere
from ._symmetric_space import Section, SymmetricSpace

# isort: split
# It is written against the names above, as a user's space is.
from ._complex_ball import ComplexBall

__all__ = [
    "SPD",
    "Boundary",
    "ComplexBall",
    "Euclidean",
    "FlagBoundary",
    "Hyperboloid",
    "Manifold",
    "PoincareBall",
    "Product",
    "RootSystem",
    "Rule",
    "SPDLogEuclidean",
    "Section",
    "Sphere",
    "SphereBoundary",
    "SymmetricSpace",
    "asinh_ratio",
    "expm",
    "logm",
    "sinh_ratio",
    "sqrtm",
    "tanh_ratio",
]
