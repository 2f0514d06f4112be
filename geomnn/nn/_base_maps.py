"""Maps from one manifold to another: the ``h_i`` in equation 8 of Katsman et al. 2023."""

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from .._numerics.fused import point_dtype
from .._numerics.matrices import symmetrize
from .._numerics.smooth import tanh_ratio
from .._util.arguments import positive, shaped, whole
from ..manifolds import SPD, Euclidean, Manifold, SPDLogEuclidean
from ._kinds import MATRICES, require
from ._nets import Linear
from ._origin import log_at_origin, origin_like, require_maps
from ._orthonormal import Parametrized, Stiefel

# From here on tanh is one in float64.
_SATURATED = 20.0


class LinearMap(nn.Module):
    """A linear layer between the normal coordinates about the origins of two manifolds.

    The coordinates are orthonormal, so their norm is the distance from the origin. The layer is the attribute
    ``linear``; between Euclidean spaces the map is that layer itself.

    Args:
        source: Where the input lies. It must define ``origin`` and ``log``.
        target: Where the output lies. It must define ``origin``.
        bias: Whether the linear layer has a bias. Without one, the origin goes to the origin.

    Example:
        >>> layer = gm.nn.LinearMap(gm.PoincareBall(3), gm.SPD(2), bias=False)
        >>> layer(torch.zeros(3)).detach()
        tensor([[1., 0.],
                [0., 1.]])
    """

    def __init__(self, source: Manifold, target: Manifold, *, bias: bool = True) -> None:
        super().__init__()
        require_maps("source", source, "origin", "log")
        require_maps("target", target, "origin")
        self.source, self.target = source, target
        self.linear = Linear(source.dim, target.dim, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        """Map ``x`` of shape ``(..., *source.point_shape)`` to ``(..., *target.point_shape)``."""
        coordinates = self.linear(self.source._frame_coordinates(log_at_origin(self.source, x)))
        return self._point(coordinates.to(point_dtype(coordinates)))

    def _point(self, coordinates: Tensor) -> Tensor:
        return self.target.normal_point(origin_like(self.target, coordinates), coordinates)


class FromEuclidean(LinearMap):
    """A linear layer whose output is read as normal coordinates about the origin of ``target``.

    It maps ``(..., in_features)`` to ``(..., *target.point_shape)``. Before training, features of unit variance land at
    a mean squared distance of one from the origin, in any dimension.

    Args:
        in_features: The length of an input vector.
        target: Where the output lies. It must define ``origin``.
        bias: Whether the linear layer has a bias, which starts at zero.
        max_radius: With this ``R``, coordinates of norm ``r`` keep their direction and land at the distance
            ``R tanh(r / R)``. That is smooth, is near ``r`` while ``r`` is small, and never exceeds ``R``.

    Example:
        >>> ball = gm.PoincareBall(8)
        >>> points = gm.nn.FromEuclidean(3, ball, max_radius=2.0)(torch.full((3,), 1e6))
        >>> round(ball.dist(ball.origin(), points).item(), 4)
        2.0
    """

    # For a layer that was pickled before it had this attribute.
    max_radius: float | None = None

    def __init__(
        self, in_features: int, target: Manifold, *, bias: bool = True, max_radius: float | None = None
    ) -> None:
        super().__init__(Euclidean(whole("in_features", in_features, 1)), target, bias=bias)
        self.max_radius = None if max_radius is None else positive("max_radius", max_radius)
        with torch.no_grad():
            self.linear.weight /= self.linear.weight.norm()
        if bias:
            nn.init.zeros_(self.linear.bias)

    def extra_repr(self) -> str:
        return "" if self.max_radius is None else f"max_radius={self.max_radius}"

    def _point(self, coordinates: Tensor) -> Tensor:
        if self.max_radius is None:
            return super()._point(coordinates)
        # Far out only the direction matters, so shortening there changes nothing, and the square cannot overflow.
        far = coordinates.detach().abs().amax(-1, keepdim=True) / (_SATURATED * self.max_radius)
        coordinates = coordinates / far.clamp(min=1)
        return super()._point(coordinates * tanh_ratio((coordinates / self.max_radius).square().sum(-1, keepdim=True)))


class BiMap(Parametrized):
    """The bilinear map ``W^T x W`` of Huang and Van Gool (2017), which makes positive definite matrices smaller.

    ``W`` is the attribute ``weight``. It has shape ``(n, m)`` and orthonormal columns, under any optimiser. It starts
    uniformly at random, and a value that is assigned to it is orthonormalised.

    Args:
        source: ``SPD(n)`` or ``SPDLogEuclidean(n)``. The input has shape ``(..., n, n)``.
        target: ``SPD(m)`` or ``SPDLogEuclidean(m)``, with ``m <= n``. The output has shape ``(..., m, m)``.

    Example:
        >>> layer = gm.nn.BiMap(gm.SPD(3), gm.SPD(2))
        >>> layer.weight = torch.eye(3)[:, 1:]  # keeps the last two channels
        >>> layer(torch.diag(torch.tensor([1.0, 2.0, 3.0]))).diagonal().tolist()
        [2.0, 3.0]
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
        """Compute ``W^T x W``, in float64 so that rounding cannot make the result indefinite."""
        x, weight = shaped("x", x, self.source.point_shape), self.weight.double()
        return self.target.round_point(symmetrize((x.double() @ weight).mT @ weight), x.dtype)
