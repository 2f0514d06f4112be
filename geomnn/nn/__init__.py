"""Networks on manifolds."""

from ._base_maps import BiMap, FromEuclidean, LinearMap
from ._batch_norm import SPDBatchNorm
from ._decoders import FermiDirac, LinearDecoder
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
    "BiMap",
    "ConstantField",
    "Eigenvalues",
    "EmbeddedField",
    "FeatureMap",
    "FermiDirac",
    "FromEuclidean",
    "Graph",
    "Horospheres",
    "Hyperplanes",
    "InducedField",
    "LaplaceEigenfunctions",
    "LinearDecoder",
    "LinearMap",
    "PseudoHyperplanes",
    "QuadratureNetwork",
    "RResNet",
    "SPDBatchNorm",
    "SpectralConvolution",
    "SpectralField",
    "StructuredField",
]
