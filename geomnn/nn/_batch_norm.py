"""Batch normalisation of positive definite matrices."""

import torch
from torch import Tensor, nn

from .._util.arguments import shaped
from ..manifolds import SPD, SPDLogEuclidean, expm
from ._kinds import MATRICES, SelfMap, require


class SPDBatchNorm(SelfMap):
    """Batch normalisation by an isometry, which moves the batch's Fréchet mean ``M`` to a learnt matrix ``B``.

    On ``SPD`` it is ``B^(1/2) M^(-1/2) x M^(-1/2) B^(1/2)`` (Brooks et al. 2019), and on ``SPDLogEuclidean`` it is
    ``expm(logm x - logm M + logm B)``. ``B`` is the attribute ``bias``, and starts at the identity.

    The input and the output have shape ``(..., n, n)``. All leading axes count as the batch, and gradients pass through
    ``M``. In evaluation mode ``running_mean`` takes the place of ``M``.

    Args:
        manifold: ``SPD(n)`` or ``SPDLogEuclidean(n)``.
        momentum: From 0 to 1. Each training batch moves ``running_mean`` this share of the way to ``M``, along the
            geodesic.

    Example:
        >>> x = torch.stack([2 * torch.eye(2), 8 * torch.eye(2)])  # their mean is 4 I
        >>> gm.nn.SPDBatchNorm(gm.SPD(2))(x).detach()[:, 0, 0]
        tensor([0.5000, 2.0000])
    """

    running_mean: Tensor

    def __init__(self, manifold: SPD | SPDLogEuclidean, momentum: float = 0.1) -> None:
        super().__init__()
        require("manifold", manifold, *MATRICES)
        if momentum is None or not 0 <= momentum <= 1:
            raise ValueError(f"momentum must be a number from 0 to 1, not {momentum!r}")
        self.manifold = manifold
        self.momentum = float(momentum)
        self.log_bias = nn.Parameter(torch.zeros(manifold.point_shape))
        self.register_buffer("running_mean", torch.eye(manifold.n))

    def extra_repr(self) -> str:
        return f"momentum={self.momentum}"

    @property
    def bias(self) -> Tensor:
        """``B``, of shape ``(n, n)``: the exponential of the symmetric part of the parameter ``log_bias``."""
        return expm(self.log_bias)

    def forward(self, x: Tensor) -> Tensor:
        x = shaped("x", x, self.manifold.point_shape)
        points, log_bias = x.double(), self.log_bias.double()
        if self.training:
            mean = self.manifold.mean(points.reshape(-1, *self.manifold.point_shape))
            self._track(mean.detach())
        else:
            mean = self.running_mean.double()
        return self.manifold.round_point(self.manifold._recenter(points, mean, log_bias), x.dtype)

    def _track(self, mean: Tensor) -> None:
        start = self.running_mean.double()
        end = self.manifold.exp(start, self.momentum * self.manifold.log(start, mean))
        self.running_mean.copy_(self.manifold.round_point(end, self.running_mean.dtype))
