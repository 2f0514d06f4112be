"""Functions of symmetric matrices, with derivatives of every order that stay finite at repeated eigenvalues."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.divided import EXP, LOG, SQRT, Analytic, Differences, slopes
from .._numerics.eigen import Eigen, definite_eigen, symmetric_eigen
from .._numerics.elementary import variation
from .._numerics.fused import batch_first, is_differentiated, nested_forward_mode, widen
from .._numerics.matrices import compose, congruence, identity, symmetrize, symmetrize64
from .._util.arguments import as_tensor

_FUNCTIONS = {"exp": EXP, "log": LOG, "sqrt": SQRT}


def spectral(name: str, eigen: Eigen, matrix: Tensor, *directions: Tensor) -> Tensor:
    """``f(matrix)``, or its derivative along each of the ``directions`` in turn.

    The values come from ``eigen``, a decomposition of ``matrix``; ``matrix`` itself only receives the gradient.
    """
    if not is_differentiated(matrix, *directions):
        return _derivative(_FUNCTIONS[name], eigen, directions)
    function = _Derivative if torch.compiler.is_compiling() else _DerivativeBothWays
    return function.apply(name, *eigen, matrix, *directions)


def motion(frame: Tensor, matrix: Tensor) -> Tensor:
    """Zero, with the derivatives of ``frame^T matrix frame``."""
    return congruence(frame.mT, variation(matrix))


def as_diagonal(values: Tensor) -> tuple[Eigen, Tensor]:
    """A matrix in its own eigenvectors. Gradients through it are scaled entry by entry, so nothing cancels."""
    matrix = torch.diag_embed(values)
    return Eigen(values, identity(matrix).expand(matrix.shape)), matrix


def _derivative(f: Analytic, eigen: Eigen, directions: tuple[Tensor, ...]) -> Tensor:
    """The formula of Daleckii and Krein, which has divided differences of ``f`` and never ``1 / (l_i - l_j)``."""
    values, vectors = eigen
    if not directions:
        return symmetrize(compose(vectors, f.value(values)))
    if len(directions) == 1:
        return symmetrize(congruence(vectors, slopes(f, values) * congruence(vectors.mT, symmetrize64(directions[0]))))
    values, order = values.sort(-1)
    vectors = vectors.take_along_dim(order[..., None, :], -1)
    turned = [congruence(vectors.mT, symmetrize64(direction)) for direction in directions]
    shape, n = torch.broadcast_shapes(*[part.shape for part in turned]), values.shape[-1]
    values, flat = values.expand(shape[:-1]).reshape(-1, n), [part.expand(shape).reshape(-1, n, n) for part in turned]
    differences = Differences(n, len(flat), values.device)
    sums = [
        _sum_over_paths(differences(f, values[block]), [part[block] for part in flat])
        for block in blocks(len(values), n ** (len(flat) + 1), values.device)
    ]
    return 2 * symmetrize(congruence(vectors, torch.cat([flat[0][:0], *sums]).view(shape)))


def _sum_over_paths(table: Tensor, directions: list[Tensor]) -> Tensor:
    """``sum table[i, k, ..., j] E[i, k] ... G[., j]`` over half the orderings; the rest give the transpose."""
    count, terms = len(directions), []
    for ordering in itertools.permutations(range(count)):
        if ordering[0] < ordering[-1]:
            term = table
            for place, index in enumerate(ordering):
                term = term * directions[index][(slice(None), *[None] * place, ..., *[None] * (count - 1 - place))]
            terms.append(term.sum(list(range(2, count + 1))))
    return torch.stack(terms).sum(0)


class _Derivative(torch.autograd.Function):
    """``tr(G D^k f[X](E_1, ..., E_k))`` is symmetric in ``G`` and the ``E``, so each gradient is such a derivative."""

    generate_vmap_rule = True

    @staticmethod
    def forward(name: str, values: Tensor, vectors: Tensor, matrix: Tensor, *directions: Tensor) -> Tensor:
        return _derivative(_FUNCTIONS[name], Eigen(values, vectors), directions)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.name = inputs[0]
        ctx.save_for_backward(*inputs[1:])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        saved, needed = ctx.saved_tensors, ctx.needs_input_grad[3:]
        gradients = [
            _along(ctx.name, saved, place, gradient).sum_to_size(tensor.shape) if needed[place] else None
            for place, tensor in enumerate(saved[2:])
        ]
        return None, None, None, *gradients


class _DerivativeBothWays(_Derivative):
    """With forward mode as well, which torch.compile refuses to trace."""

    generate_vmap_rule = False

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        _Derivative.setup_context(ctx, inputs, output)
        ctx.save_for_forward(*inputs[1:])

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Tensor:
        with nested_forward_mode(ctx) as saved:
            return torch.stack([_along(ctx.name, saved, *pair) for pair in enumerate(tangents[3:])]).sum(0)

    @staticmethod
    def vmap(info: Any, axes: tuple[int | None, ...], name: str, *tensors: Tensor) -> tuple[Tensor, int]:
        values, *matrices = batch_first(info, axes[1:], tensors)
        ndim = max(matrix.ndim for matrix in matrices)
        return _DerivativeBothWays.apply(name, widen(values, ndim - 1), *[widen(m, ndim) for m in matrices]), 0


def _along(name: str, saved: Sequence[Tensor], place: int, change: Tensor) -> Tensor:
    """The response to a change of the matrix (place 0) or of one of the directions."""
    values, vectors, matrix, *directions = saved
    others = [direction for index, direction in enumerate(directions, 1) if index != place]
    return spectral(name, Eigen(values, vectors), matrix, *others, change)


def _apply(name: str, decompose: Callable[[Tensor], Eigen], matrix: Any) -> Tensor:
    matrix = as_tensor(matrix, name="matrix")
    if matrix.ndim < 2 or matrix.shape[-2] != matrix.shape[-1]:
        raise ValueError(f"{name}m needs square matrices (..., n, n), not shape {tuple(matrix.shape)}")
    symmetric = symmetrize64(matrix)
    return spectral(name, decompose(symmetric), symmetric).to(matrix.dtype).contiguous()


def expm(matrix: Any) -> Tensor:
    """Compute the exponential ``Q exp(D) Q^T`` of a symmetric matrix ``Q D Q^T``.

    Its derivatives are correct at repeated eigenvalues too.

    Args:
        matrix: Symmetric matrices, of shape ``(..., n, n)``.

    Returns:
        Positive definite matrices, of shape ``(..., n, n)``.

    Example:
        >>> gm.manifolds.expm(torch.tensor([[0.0, 1.0], [1.0, 0.0]]))  # cosh 1 and sinh 1
        tensor([[1.5431, 1.1752],
                [1.1752, 1.5431]])
    """
    return _apply("exp", symmetric_eigen, matrix)


def logm(matrix: Any) -> Tensor:
    """Compute the logarithm ``Q log(D) Q^T`` of a positive definite matrix ``Q D Q^T``.

    Its derivatives are correct at repeated eigenvalues too.

    Args:
        matrix: Symmetric positive definite matrices, of shape ``(..., n, n)``. One that is not positive definite gives
            NaN.

    Returns:
        Symmetric matrices, of shape ``(..., n, n)``.

    Example:
        >>> gm.manifolds.logm(torch.tensor([[2.0, 1.0], [1.0, 2.0]]))  # eigenvalues 1 and 3, so log(3) / 2
        tensor([[0.5493, 0.5493],
                [0.5493, 0.5493]])
    """
    return _apply("log", definite_eigen, matrix)


def sqrtm(matrix: Any) -> Tensor:
    """Compute the square root ``Q sqrt(D) Q^T`` of a positive definite matrix ``Q D Q^T``.

    Its derivatives are correct at repeated eigenvalues too.

    Args:
        matrix: Symmetric positive definite matrices, of shape ``(..., n, n)``. One that is not positive definite gives
            NaN.

    Returns:
        Positive definite matrices, of shape ``(..., n, n)``.

    Example:
        >>> gm.manifolds.sqrtm(torch.tensor([[2.5, 1.5], [1.5, 2.5]]))  # eigenvalues 1 and 4
        tensor([[1.5000, 0.5000],
                [0.5000, 1.5000]])
    """
    return _apply("sqrt", definite_eigen, matrix)
