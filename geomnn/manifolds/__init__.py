"""Geometry in torch, with each symmetric space's boundary and harmonic data."""

from ._ball import PoincareBall
from ._manifold import Manifold
from ._matrix_functions import expm, logm, sqrtm
from ._spd import SPD
from ._symmetric_space import SymmetricSpace

__all__ = ["SPD", "Manifold", "PoincareBall", "SymmetricSpace", "expm", "logm", "sqrtm"]
