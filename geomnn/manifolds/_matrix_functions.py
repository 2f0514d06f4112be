"""Functions of symmetric matrices, with gradients that stay finite at repeated eigenvalues."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .._numerics.elementary import tanh_ratio


def symmetrize(matrix: Tensor) -> Tensor:
    return (matrix + matrix.mT) / 2


class _Spectral(torch.autograd.Function):
    """``U f(L) U^T``. The backward pass uses divided differences of ``f``, never ``1 / (l_i - l_j)``."""

    @staticmethod
    def forward(
        ctx: Any, matrix: Tensor, function: Callable[[Tensor], Tensor], slope: Callable[[Tensor, Tensor], Tensor]
    ) -> Tensor:
        values, vectors = torch.linalg.eigh(symmetrize(matrix))
        ctx.save_for_backward(values, vectors)
        ctx.slope = slope
        return symmetrize(vectors * function(values)[..., None, :] @ vectors.mT)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        values, vectors = ctx.saved_tensors
        slopes = ctx.slope(values[..., :, None], values[..., None, :])
        return vectors @ (slopes * (vectors.mT @ symmetrize(gradient) @ vectors)) @ vectors.mT, None, None


def _exp_slope(a: Tensor, b: Tensor) -> Tensor:
    return (a.exp() + b.exp()) / 2 * tanh_ratio((a - b) ** 2 / 4)


def _log_slope(a: Tensor, b: Tensor) -> Tensor:
    smaller = torch.minimum(a, b)
    gap = (a - b).abs() / smaller
    return torch.where(gap > 0, gap.log1p() / gap, 1.0) / smaller


def _sqrt_slope(a: Tensor, b: Tensor) -> Tensor:
    return 1 / (a.sqrt() + b.sqrt())


def expm(matrix: Tensor) -> Tensor:
    """The exponential of symmetric matrices ``(..., n, n)``."""
    return _Spectral.apply(matrix, torch.exp, _exp_slope)


def logm(matrix: Tensor) -> Tensor:
    """The symmetric logarithm of positive definite matrices ``(..., n, n)``."""
    return _Spectral.apply(matrix, torch.log, _log_slope)


def sqrtm(matrix: Tensor) -> Tensor:
    """The positive definite square root of positive definite matrices ``(..., n, n)``."""
    return _Spectral.apply(matrix, torch.sqrt, _sqrt_slope)
