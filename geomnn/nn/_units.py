"""Fixed first layers that take the units out of data. Both compute in float64."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from .._numerics.definiteness import is_clearly_definite
from .._numerics.fused import is_traced
from .._numerics.matrices import cholesky, cholesky_inverse, diagonal, identity, solve, symmetrize
from .._util.arguments import finite, first_row, positive, row_name, shaped, whole
from ..manifolds import SPD, SPDLogEuclidean, expm, logm
from ._kinds import MATRICES, SelfMap, require


class Standardize(nn.Module):
    """A fixed layer that computes ``(x - mean) / scale`` on the last axis. It is the identity until ``fit`` is called.

    In evaluation mode a value that is not finite, or would overflow in later layers, is an error, since a graph network
    would spread its NaN to other nodes. Compiled code and ``torch.func`` skip that check.

    Args:
        size: The number of columns. The input and the output have shape ``(..., size)``.

    Example:
        >>> layer = gm.nn.Standardize(1).fit([[10.0], [30.0]])  # mean 20, standard deviation 10
        >>> layer(torch.tensor([50.0]))
        tensor([3.])
    """

    mean: Tensor
    scale: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = whole("size", size, 1)
        self.register_buffer("mean", torch.zeros(self.size, dtype=torch.float64))
        self.register_buffer("scale", torch.ones(self.size, dtype=torch.float64))

    def extra_repr(self) -> str:
        return f"size={self.size}"

    def fit(self, x: Any) -> Self:
        """Set ``mean`` and ``scale`` from ``x`` of shape ``(..., size)``, and return the layer.

        Each column of ``x`` then comes out with mean 0 and variance 1, and a constant column as 0.
        """
        x = finite("x", x, (self.size,), self.mean.device).detach().reshape(-1, self.size)
        lowest, highest = x.aminmax(dim=0)
        span = torch.where(highest > lowest, highest - lowest, 1)
        deviation, mean = torch.std_mean((x - lowest) / span, dim=0, correction=0)
        self.mean, self.scale = lowest + span * mean, span * torch.where(deviation > 0, deviation, 1)
        return self

    def forward(self, x: Tensor) -> Tensor:
        x = shaped("x", x, (self.size,))
        standard = (x.double() - self.mean) / self.scale
        if not self.training and not is_traced(x):
            # Empirical: later layers take up to fourth powers, and the rest is a margin for their weights.
            limit = torch.finfo(torch.promote_types(x.dtype, torch.float32)).max ** (1 / 6)
            if (place := first_row(~(standard.abs() <= limit))) is not None:
                raise ValueError(f"{row_name('x', place)} is {x[place].item():.6g}, which is missing or out of range")
        return standard.to(x.dtype)


class Whiten(SelfMap):
    """A fixed layer that centres positive definite matrices at the identity: ``(L^-1 x L^-T)^power``.

    ``L`` is the buffer ``factor``, which is the identity until ``fit`` is called. The input and the output have shape
    ``(..., n, n)``. In evaluation mode a matrix that is singular or not finite is an error. Compiled code and
    ``torch.func`` skip that check.

    Args:
        manifold: ``SPD(n)`` or ``SPDLogEuclidean(n)``.
        power: A positive exponent. One below 1 draws the matrices towards the identity along geodesics.

    Example:
        >>> x = torch.stack([2 * torch.eye(2), 8 * torch.eye(2)])  # their centre is 4 I
        >>> gm.nn.Whiten(gm.SPD(2)).fit(x)(x)[:, 0, 0]
        tensor([0.5000, 2.0000])
    """

    factor: Tensor

    def __init__(self, manifold: SPD | SPDLogEuclidean, power: float = 1.0) -> None:
        super().__init__()
        require("manifold", manifold, *MATRICES)
        self.manifold, self.power = manifold, positive("power", power)
        self.register_buffer("factor", torch.eye(manifold.n, dtype=torch.float64))

    def extra_repr(self) -> str:
        return f"power={self.power}"

    def fit(self, x: Any) -> Self:
        """Make ``L L^T`` a centre of the matrices ``x`` of shape ``(..., n, n)``, and return the layer.

        The matrices are scaled to equal determinants. The centre lies midway along the geodesic between their
        arithmetic and harmonic means, and its log determinant is the mean of the original ones. Like the
        affine-invariant mean it follows any change of basis, but it needs no iteration. ``L`` is its Cholesky factor,
        which makes the output independent of each channel's unit; the symmetric root would not.
        """
        self.manifold.check_point(x)
        shape = self.manifold.point_shape
        x = shaped("x", x, shape, self.factor.device).detach().double().reshape(-1, *shape)
        units, space = (diagonal(x).log().mean(0) / 2).exp(), SPD(self.manifold.n)
        factors = cholesky(symmetrize(x / units[:, None] / units))
        sizes = diagonal(factors).log().mean(-1)
        factors = factors / sizes.exp()[:, None, None]
        arithmetic = symmetrize((factors @ factors.mT).mean(0))
        harmonic = symmetrize(torch.linalg.inv(cholesky_inverse(factors).mean(0)))
        middle = cholesky(space.exp(arithmetic, space.log(arithmetic, harmonic) / 2))
        self.factor = units[:, None] * middle * (sizes.mean() - diagonal(middle).log().mean()).exp()
        return self

    def forward(self, x: Tensor) -> Tensor:
        x, factor = shaped("x", x, self.manifold.point_shape), self.factor.double()
        if not self.training and not is_traced(x) and not is_clearly_definite(x.detach().double(), x.dtype).all():
            self.manifold.check_point(symmetrize(x.detach()))
        inverse = solve(factor, identity(factor))
        white = symmetrize(inverse @ x.double() @ inverse.mT)
        return self.manifold.round_point(white if self.power == 1 else expm(self.power * logm(white)), x.dtype)
