"""Geometry in torch, with each symmetric space's boundary and harmonic data.

The spaces themselves, such as ``geomnn.SPD``, are listed under ``geomnn``. The rest helps you to write your own.
The names outside ``__all__`` serve the other packages, and are not public.
"""

from .._numerics.quadrature import Rule
from .._numerics.smooth import asinh_ratio, sinh_ratio, tanh_ratio
from ._affine_invariant import AffineInvariant as AffineInvariant
from ._ball import PoincareBall
from ._boundary import Boundary, FlagBoundary, SphereBoundary
from ._chambers import MOST_RANK as MOST_RANK
from ._cone import Cone as Cone
from ._cone import round_to_cone as round_to_cone
from ._cone import symmetric_coordinates as symmetric_coordinates
from ._cone import symmetric_matrix as symmetric_matrix
from ._euclidean import Euclidean
from ._harmonics import Harmonics, HopfHarmonics
from ._hpd import HPD
from ._hyperbolic_space import HyperbolicSpace as HyperbolicSpace
from ._hyperboloid import Hyperboloid
from ._manifold import Manifold
from ._manifold import variables as variables
from ._manifold import with_variables as with_variables
from ._matrix_functions import as_diagonal as as_diagonal
from ._matrix_functions import expm, logm, sqrtm
from ._matrix_functions import motion as motion
from ._matrix_functions import spectral as spectral
from ._product import Product
from ._product import SymmetricProduct as SymmetricProduct
from ._roots import RankOne as RankOne
from ._roots import RootSystem
from ._siegel import Siegel
from ._spd import SPD
from ._spd_log_euclidean import SPDLogEuclidean
from ._sphere import Sphere
from ._sphere_harmonics import SphereHarmonics
from ._superposition import superpose as superpose
from ._symmetric_space import Section, SymmetricSpace

# isort: split
# It is written against the names above, as a user's space is.
from ._complex_ball import ComplexBall

__all__ = [
    "HPD",
    "SPD",
    "Boundary",
    "ComplexBall",
    "Euclidean",
    "FlagBoundary",
    "Harmonics",
    "HopfHarmonics",
    "Hyperboloid",
    "Manifold",
    "PoincareBall",
    "Product",
    "RootSystem",
    "Rule",
    "SPDLogEuclidean",
    "Section",
    "Siegel",
    "Sphere",
    "SphereBoundary",
    "SphereHarmonics",
    "SymmetricSpace",
    "asinh_ratio",
    "expm",
    "logm",
    "sinh_ratio",
    "sqrtm",
    "tanh_ratio",
]
