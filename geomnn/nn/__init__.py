"""Networks on manifolds."""

from ._base_maps import BiMap, FromEuclidean, LinearMap
from ._batch_norm import SPDBatchNorm
from ._decoders import FermiDirac, LinearDecoder
from ._gyro import GyroResidual
from ._horospherical import HorosphericalNetwork
from ._mobius import MobiusActivation, MobiusBias, MobiusLinear
from ._quadrature import QuadratureNetwork
from ._spdnet import LogEig, ReEig

__all__ = [
    "BiMap",
    "FermiDirac",
    "FromEuclidean",
    "GyroResidual",
    "HorosphericalNetwork",
    "LinearDecoder",
    "LinearMap",
    "LogEig",
    "MobiusActivation",
    "MobiusBias",
    "MobiusLinear",
    "QuadratureNetwork",
    "ReEig",
    "SPDBatchNorm",
]
