"""Networks on manifolds."""

from ._eigenvalues import Eigenvalues
from ._features import FeatureMap, Hyperplanes
from ._fields import EmbeddedField, InducedField
from ._graph import Graph
from ._horospheres import Horospheres, LaplaceEigenfunctions
from ._nets import SpectralConvolution
from ._pseudo_hyperplanes import PseudoHyperplanes
from ._quadrature import QuadratureNetwork
from ._rresnet import RResNet
from ._spd_fields import ConstantField, SpectralField, StructuredField

__all__ = [
    "ConstantField",
    "Eigenvalues",
    "EmbeddedField",
    "FeatureMap",
    "Graph",
    "Horospheres",
    "Hyperplanes",
    "InducedField",
    "LaplaceEigenfunctions",
    "PseudoHyperplanes",
    "QuadratureNetwork",
    "RResNet",
    "SpectralConvolution",
    "SpectralField",
    "StructuredField",
]
