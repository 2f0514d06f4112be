"""A learnt change of basis for positive definite matrices."""

import torch
from torch import Tensor, nn

from .._util.arguments import shaped
from ..manifolds import HPD, SPD, SPDLogEuclidean
from ._kinds import MATRICES, SelfMap, require


class Congruence(SelfMap):
    """``G x G^T``, or ``G x G^*`` on ``HPD``, for a learnt invertible ``G = weight`` that starts at the identity.

    It is an isometry of ``SPD`` and ``HPD``, but not of ``SPDLogEuclidean``. ``G = expm(S) R`` is a polar
    decomposition: ``S`` is the symmetric part of the parameter ``generator``, and its skew part ``K`` gives the
    rotation ``R = ((I + K/4) (I - K/4)^-1)^2``. So no step of an optimiser makes ``G`` singular, and weight decay draws
    it to the identity. It can become any real matrix of positive determinant, or any invertible complex one.

    Args:
        manifold: Where the input and the output lie. Both have shape ``(..., *manifold.point_shape)``.

    Example:
        >>> layer = gm.nn.Congruence(gm.SPD(2))
        >>> with torch.no_grad():
        ...     layer.generator[0, 0] = 1
        ...     layer(torch.eye(2))
        tensor([[7.3891, 0.0000],
                [0.0000, 1.0000]])
    """

    def __init__(self, manifold: SPD | SPDLogEuclidean | HPD) -> None:
        super().__init__()
        require("manifold", manifold, *MATRICES, HPD)
        self.manifold = manifold
        self.generator = nn.Parameter(torch.zeros(manifold.point_shape))

    @property
    def weight(self) -> Tensor:
        """``G``, in float64 and in the shape of a point."""
        return self.manifold._invertible(self.generator.double())

    def forward(self, x: Tensor) -> Tensor:
        x = shaped("x", x, self.manifold.point_shape)
        return self.manifold.round_point(self.manifold.congruence(self.weight, x), x.dtype)
