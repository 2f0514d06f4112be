"""Networks on manifolds.

The names outside ``__all__`` serve the other packages, and are not public.
"""

from ._banks import Bank, RealForm
from ._base_maps import BiMap, FromEuclidean, LinearMap
from ._batch_norm import SPDBatchNorm
from ._busemann import BusemannDecoder
from ._busemann import log_pivots as log_pivots
from ._chain import Chain
from ._congruence import Congruence
from ._decoders import FermiDirac, LinearDecoder
from ._eigenvalues import Eigenvalues
from ._embedding import Embedding
from ._factor import log_factor_range as log_factor_range
from ._factor import log_factor_ranges as log_factor_ranges
from ._factor import warn_of_factor as warn_of_factor
from ._features import Combination as Combination
from ._features import FeatureMap, Hyperplanes
from ._features import Features as Features
from ._fields import EmbeddedField, InducedField
from ._graph import Graph
from ._gyro import GyroResidual
from ._horospheres import Horospheres, LaplaceEigenfunctions
from ._horospherical import HorosphericalNetwork
from ._kinds import require as require
from ._mobius import MobiusActivation, MobiusBias, MobiusLinear
from ._nets import BatchNormNet, SpectralConvolution
from ._nets import Bounded as Bounded
from ._nets import Linear as Linear
from ._nets import OnSpectrum as OnSpectrum
from ._nets import Unitless as Unitless
from ._neuron_sum import neuron_values as neuron_values
from ._origin import exp_at_origin as exp_at_origin
from ._origin import log_at_origin as log_at_origin
from ._origin import origin_like as origin_like
from ._origin import require_maps as require_maps
from ._orthonormal import OnBoundary as OnBoundary
from ._orthonormal import Stiefel as Stiefel
from ._pseudo_hyperplanes import PseudoHyperplanes
from ._quadrature import MOST_STORED as MOST_STORED
from ._quadrature import QuadratureNetwork
from ._quadrature import _build_tables as _build_tables
from ._quadrature import half_width as half_width
from ._quadrature import table_stretch as table_stretch
from ._rresnet import RResNet
from ._spd_fields import ConstantField, SpectralField, StructuredField
from ._spdnet import LogEig, ReEig
from ._units import Standardize, Whiten

__all__ = [
    "Bank",
    "BatchNormNet",
    "BiMap",
    "BusemannDecoder",
    "Chain",
    "Congruence",
    "ConstantField",
    "Eigenvalues",
    "EmbeddedField",
    "Embedding",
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
    "RealForm",
    "SPDBatchNorm",
    "SpectralConvolution",
    "SpectralField",
    "Standardize",
    "StructuredField",
    "Whiten",
]
