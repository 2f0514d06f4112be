"""The eigenvalue layers of SPDNet (Huang and Van Gool 2017)."""

import torch
from torch import Tensor, nn

from .._numerics.eigen import Eigen, symmetric_eigen
from .._numerics.fused import is_differentiated
from .._numerics.matrices import compose, congruence, matmul, symmetrize, symmetrize64
from .._util.arguments import as_tensor, positive
from ..manifolds import as_diagonal, logm, motion, round_to_cone, spectral

# A smaller gap to the threshold is raised to this, so that its square is not zero.
_LEAST_GAP = 1e-100


class ReEig(nn.Module):
    """The rectifier of SPDNet (Huang and Van Gool 2017), which raises every eigenvalue to at least ``threshold``.

    For a symmetric ``x = U diag(l) U^T`` of shape ``(..., n, n)`` it gives ``U diag(max(l, threshold)) U^T``.
    Derivatives are exact at repeated eigenvalues, raised or not. One exactly at the threshold counts as not raised.

    Args:
        threshold: The least eigenvalue of the output, which is positive.

    Example:
        >>> gm.nn.ReEig(0.5)(torch.diag(torch.tensor([2.0, -1.0]))).diagonal()
        tensor([2.0000, 0.5000])
    """

    def __init__(self, threshold: float = 1e-4) -> None:
        super().__init__()
        self.threshold = positive("threshold", threshold)

    def extra_repr(self) -> str:
        return f"threshold={self.threshold}"

    def forward(self, x: Tensor) -> Tensor:
        """Add to ``x`` what its eigenvalues lack, so that a matrix with none to raise keeps every digit."""
        x = as_tensor(x, name="x")
        if x.ndim < 2 or x.shape[-2] != x.shape[-1]:
            raise ValueError(f"ReEig needs square matrices (..., n, n), not shape {tuple(x.shape)}")
        matrix = symmetrize64(x)
        values, vectors = symmetric_eigen(matrix)
        gaps = values - self.threshold
        if is_differentiated(matrix):
            deficit = congruence(vectors, _negative_part(gaps, motion(vectors, matrix)))
        else:
            deficit = compose(vectors, (-gaps).clamp(min=0))
        return round_to_cone(symmetrize(matrix + deficit), x.dtype).contiguous()


def _negative_part(values: Tensor, change: Tensor) -> Tensor:
    """``(sqrt(A^2) - A) / 2`` for ``A = diag(values) + change``, where ``change`` is zero but has derivatives.

    Squaring a diagonal matrix loses nothing, and the square root brings derivatives of every order.
    """
    eigen, matrix = as_diagonal(torch.where(values.abs() < _LEAST_GAP, _LEAST_GAP, values))
    matrix = matrix + change
    return (spectral("sqrt", Eigen(eigen.values**2, eigen.vectors), matmul(matrix, matrix)) - matrix) / 2


class LogEig(nn.Module):
    """The matrix logarithm, from positive definite matrices ``x`` of shape ``(..., n, n)`` to symmetric ones.

    Example:
        >>> gm.nn.LogEig()(torch.diag(torch.tensor([2.0, 0.5]))).diagonal()
        tensor([ 0.6931, -0.6931])
    """

    def forward(self, x: Tensor) -> Tensor:
        return logm(as_tensor(x, name="x"))
