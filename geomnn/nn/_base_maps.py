"""Maps from one manifold to another: the ``h_i`` in equation 8 of Katsman et al. 2023."""

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from .._numerics.fused import point_dtype
from .._numerics.matrices import symmetrize
from .._util.arguments import shaped, whole
from ..manifolds import SPD, Euclidean, Manifold, SPDLogEuclidean
from ._kinds import MATRICES, require
from ._nets import Linear
from ._origin import log_at_origin, origin_like, require_maps
from ._orthonormal import Parametrized, Stiefel


class LinearMap(nn.Module):
    """``linear``, acting between the normal coordinates about the origins of ``source`` and ``target``.

    The coordinates are orthonormal, so their norm is the distance from the origin. Between Euclidean spaces this is
    ``linear`` itself.
    """

    def __init__(self, source: Manifold, target: Manifold, *, bias: bool = True) -> None:
        super().__init__()
        require_maps("source", source, "origin", "log")
        require_maps("target", target, "origin")
        self.source, self.target = source, target
        self.linear = Linear(source.dim, target.dim, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        """Map ``(..., *source.point_shape)`` to ``(..., *target.point_shape)``."""
        coordinates = self.linear(self.source._frame_coordinates(log_at_origin(self.source, x)))
        coordinates = coordinates.to(point_dtype(coordinates))
        return self.target.normal_point(origin_like(self.target, coordinates), coordinates)


class FromEuclidean(LinearMap):
    """A linear layer whose output is read as normal coordinates about the origin of ``target``.

    At first, features of unit variance land at a mean squared distance of one from the origin, in any dimension.
    """

    def __init__(self, in_features: int, target: Manifold, *, bias: bool = True) -> None:
        super().__init__(Euclidean(whole("in_features", in_features, 1)), target, bias=bias)
        with torch.no_grad():
            self.linear.weight /= self.linear.weight.norm()
        if bias:
            nn.init.zeros_(self.linear.bias)


class BiMap(Parametrized):
    """``W^T x W``, where ``W = weight`` has shape ``(source.n, target.n)`` and orthonormal columns.

    From Huang and Van Gool 2017. ``W`` starts uniformly at random; assigning to ``weight`` orthonormalises the columns.
    """

    weight: Tensor

    def __init__(self, source: SPD | SPDLogEuclidean, target: SPD | SPDLogEuclidean) -> None:
        super().__init__()
        require("source", source, *MATRICES)
        require("target", target, *MATRICES)
        if target.n > source.n:
            raise ValueError(
                f"BiMap cannot enlarge matrices from n={source.n} to n={target.n}: the result would be singular"
            )
        self.source, self.target = source, target
        self.weight = nn.Parameter(torch.randn(source.n, target.n))
        parametrize.register_parametrization(self, "weight", Stiefel())

    def forward(self, x: Tensor) -> Tensor:
        """The product is formed in float64, so that rounding cannot take it out of the cone."""
        x, weight = shaped("x", x, self.source.point_shape), self.weight.double()
        return self.target.round_point(symmetrize((x.double() @ weight).mT @ weight), x.dtype)
