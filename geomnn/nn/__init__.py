"""Networks on manifolds."""

from ._base_maps import BiMap, FromEuclidean, LinearMap
from ._batch_norm import SPDBatchNorm
from ._chain import Chain
from ._decoders import FermiDirac, LinearDecoder
from ._eigenvalues import Eigenvalues
from ._features import FeatureMap, Hyperplanes
from ._fields import EmbeddedField, InducedField
from ._graph import Graph
from ._gyro import GyroResidual
from ._horospheres import Horospheres, LaplaceEigenfunctions
from ._horospherical import HorosphericalNetwork
from ._mobius import MobiusActivation, MobiusBias, MobiusLinear
from ._nets import BatchNormNet, SpectralConvolution
from ._pseudo_hyperplanes import PseudoHyperplanes
from ._quadrature import QuadratureNetwork
from ._rresnet import RResNet
from ._spd_fields import ConstantField, SpectralField, StructuredField
from ._spdnet import LogEig, ReEig
from ._units import Standardize, Whiten

__all__ = [
    "BatchNormNet",
    "BiMap",
    "Chain",
    "ConstantField",
    "Eigenvalues",
    "EmbeddedField",
    "FeatureMap",
    "FermiDirac",
    "FromEuclidean",
    "Graph",
    "GyroResidual",
    "Horospheres",
    "HorosphericalNetwork",
    "Hyperplanes",
    "InducedField",
    "LaplaceEigenfunctions",
    "LinearDecoder",
    "LinearMap",
    "LogEig",
    "MobiusActivation",
    "MobiusBias",
    "MobiusLinear",
    "PseudoHyperplanes",
    "QuadratureNetwork",
    "RResNet",
    "ReEig",
    "SPDBatchNorm",
    "SpectralConvolution",
    "SpectralField",
    "Standardize",
    "StructuredField",
    "Whiten",
]
