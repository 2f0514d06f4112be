"""A linear function of Busemann functions on positive definite matrices."""

import torch
from torch import Tensor, nn

from .._numerics.blocks import blocks
from .._numerics.matrices import cholesky, diagonal, symmetrize, symmetrize64
from .._util.arguments import shaped, whole
from ..manifolds import SPD, logm
from ._kinds import require
from ._nets import Linear


def log_pivots(x: Tensor, filters: Tensor) -> Tensor:
    """Half the log pivots of ``F x F^*``, for each matrix ``F`` of ``filters``. Both may be complex.

    The shapes are ``(count, n, n)`` and ``(flags, depth, n)``, and that of the result ``(count, flags, depth)``.
    """

    def block(part: Tensor) -> Tensor:
        filtered = (part @ filters.flatten(0, 1).mH).unflatten(-1, filters.shape[:2])
        return diagonal(cholesky(symmetrize(torch.einsum("fin,cnfj->cfij", filters, filtered)))).real.log()

    if torch.compiler.is_compiling() or not len(x):
        return block(x)
    return torch.cat([block(x[rows]) for rows in blocks(len(x), filters.numel(), x.device)])


class BusemannDecoder(nn.Module):
    """A linear layer on Busemann functions of a positive definite matrix ``x``, and on the entries of ``logm(x)``.

    The Busemann functions are the first ``depth`` entries of ``<x,u>``, for each of ``count`` learnt flags ``u``. They
    are half the logarithms of the pivots of ``F x F^T``, where ``F = filters[j]`` holds the first rows of flag ``j``.

    If ``x`` is a covariance, each row is a spatial filter. The first entry is then the log standard deviation of the
    first filter's output. Each later one is that of the part of its filter's output which the earlier filters do not
    explain. The rows need not stay orthonormal, since that only adds constants. ``SPDClassifier("busemann")`` sets the
    weights in closed form.

    Args:
        space: ``SPD(n)``. The input has shape ``(..., n, n)``.
        count: The number of flags.
        depth: The number of rows of each flag, at most ``n``.
        out_features: The output has shape ``(..., out_features)``.

    Example:
        >>> decoder = gm.nn.BusemannDecoder(gm.SPD(8), count=6, depth=2, out_features=3)
        >>> decoder.filters.shape, decoder(torch.eye(8)).shape
        (torch.Size([6, 2, 8]), torch.Size([3]))
    """

    def __init__(self, space: SPD, count: int, depth: int, out_features: int) -> None:
        super().__init__()
        require("space", space, SPD)
        self.manifold, self.count, self.depth = space, whole("count", count, 1), whole("depth", depth, 1)
        if self.depth > space.n:
            raise ValueError(f"depth must be at most {space.n}, the size of the matrices, not {depth}")
        self.filters = nn.Parameter(torch.randn(self.count, self.depth, space.n) / space.n**0.5)
        self.linear = Linear(self.count * self.depth + space.n**2, whole("out_features", out_features, 1))

    def extra_repr(self) -> str:
        return f"count={self.count}, depth={self.depth}"

    def forward(self, x: Tensor) -> Tensor:
        x = shaped("x", x, self.manifold.point_shape)
        points = symmetrize64(x.reshape(x.shape[:-2].numel(), *x.shape[-2:]))
        features = torch.cat([log_pivots(points, self.filters.double()).flatten(1), logm(points).flatten(1)], 1)
        return self.linear(features.to(x.dtype)).reshape(*x.shape[:-2], self.linear.out_features)
