"""Networks on manifolds."""

from ._base_maps import BiMap, FromEuclidean, LinearMap
from ._batch_norm import SPDBatchNorm
from ._decoders import FermiDirac, LinearDecoder
from ._quadrature import QuadratureNetwork

__all__ = ["BiMap", "FermiDirac", "FromEuclidean", "LinearDecoder", "LinearMap", "QuadratureNetwork", "SPDBatchNorm"]
