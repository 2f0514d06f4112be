"""The eigendecomposition of a diagonal matrix. Its value is known, so nothing is factorised and no device waits."""

from typing import Any

import torch
from torch import Tensor

from .eigen import Eigen
from .fused import batch_first, nested_forward_mode
from .matrices import congruence, diagonal, identity, matmul, symmetrize


def diagonal_eigen(matrix: Tensor) -> Eigen:
    """The diagonal, whose entries must differ, and the identity, with the derivatives of ``eigh`` of every order."""
    return Eigen(*(_Decomposition if torch.compiler.is_compiling() else _DecompositionBothWays).apply(matrix))


def _over_gaps(matrix: Tensor, values: Tensor) -> Tensor:
    """``matrix_ij / (values_j - values_i)``, and zero on the diagonal."""
    eye = identity(matrix)
    return (1 - eye) * matrix / (values[..., None, :] - values[..., :, None] + eye)


class _Decomposition(torch.autograd.Function):
    """Each derivative is written in terms of the outputs, which therefore bring the next."""

    @staticmethod
    def forward(matrix: Tensor) -> tuple[Tensor, Tensor]:
        return diagonal(matrix).clone(), identity(matrix).expand(matrix.shape).clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor], output: tuple[Tensor, Tensor]) -> None:
        ctx.save_for_backward(*output)

    @staticmethod
    def backward(ctx: Any, to_values: Tensor, to_vectors: Tensor) -> Tensor:
        values, vectors = ctx.saved_tensors
        turn = _over_gaps(matmul(vectors.mT, to_vectors), values)
        return symmetrize(congruence(vectors, torch.diag_embed(to_values) + turn))


class _DecompositionBothWays(_Decomposition):
    """With forward mode as well, which torch.compile refuses to trace."""

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor], output: tuple[Tensor, Tensor]) -> None:
        ctx.save_for_backward(*output)
        ctx.save_for_forward(*output)

    @staticmethod
    def jvp(ctx: Any, change: Tensor) -> tuple[Tensor, Tensor]:
        with nested_forward_mode(ctx) as (values, vectors):
            turned = congruence(vectors.mT, change)
            return diagonal(turned).clone(), matmul(vectors, _over_gaps(turned, values))

    @staticmethod
    def vmap(info: Any, axes: tuple[int], matrix: Tensor) -> tuple[tuple[Tensor, Tensor], tuple[int, int]]:
        return _DecompositionBothWays.apply(*batch_first(info, axes, [matrix])), (0, 0)
