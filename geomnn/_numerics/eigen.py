"""Eigendecompositions of float64 symmetric matrices, as constants: nothing here has a gradient.

Eigenvalues come in no fixed order. Those of a positive definite matrix keep their relative accuracy, however small.
"""

import itertools
import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .fused import batch_first, is_traced, widen
from .matrices import cholesky, diagonal, entries_first, from_rows, identity, is_small, solve, whiten

# One rotation diagonalises a 2 x 2 matrix. At 3 x 3, four sweeps leave up to 2e-15 and five leave rounding alone.
_SWEEPS = {1: 0, 2: 1, 3: 5}
# LAPACK's eigenvalues have an error relative to the largest. Below this ratio they are found again from the factors.
_REPAIR_BELOW = 1e-3
# cuSOLVER refuses to decompose about 32,000 matrices at once.
LARGEST_BATCH = 1 << 14
_TINY = torch.finfo(torch.float64).tiny


class Eigen(NamedTuple):
    """``vectors`` has the eigenvectors as columns."""

    values: Tensor
    vectors: Tensor


def symmetric_eigen(matrix: Tensor) -> Eigen:
    matrix = matrix.detach()
    return _two_sided_jacobi(matrix) if is_small(matrix) else _lapack(matrix, True)


def definite_eigen(matrix: Tensor) -> Eigen:
    matrix = matrix.detach()
    if is_small(matrix):
        return _one_sided_jacobi(cholesky(matrix), True)
    return Eigen(*(_repair_op if is_traced() else _repair)(*_lapack(matrix, True), identity(matrix), matrix))


def relative_eigen(x: Tensor, factor: Tensor, y: Tensor, *, vectors: bool = True) -> Eigen:
    """Of ``factor^-1 y factor^-T``, where ``factor`` is the Cholesky factor of ``x``. For ``y = x`` it is exact.

    Without ``vectors`` it is quicker, and that field is empty.
    """
    x, factor, y = x.detach(), factor.detach(), y.detach()
    if is_small(x):
        return _one_sided_jacobi(solve(factor, cholesky(y)), vectors)
    # The ratio of the traces lies among the eigenvalues, so where it is near one, a shift by one loses nothing.
    shift = ((diagonal(y).sum(-1) / diagonal(x).sum(-1) - 1).abs() < 0.5).to(x.dtype)[..., None]
    values, basis = _lapack(whiten(factor, torch.addcmul(y, shift[..., None], x, value=-1)), vectors)
    return Eigen(*(_repair_op if is_traced() else _repair)(values + shift, basis, factor, y))


def _lapack(matrix: Tensor, vectors: bool) -> Eigen:
    """Torch raises for a whole batch if one matrix holds NaN; here that matrix alone gets NaN eigenvalues."""
    poison = 0 * matrix.sum((-2, -1))[..., None]
    matrix = matrix.nan_to_num(0.0, 0.0, 0.0)
    values, basis = _eigh(matrix, vectors)
    return Eigen(values + poison, basis)


def _eigh(matrix: Tensor, vectors: bool) -> tuple[Tensor, Tensor]:
    batch = matrix.shape[:-2]
    if matrix.is_cpu or math.prod(batch) <= LARGEST_BATCH:
        return torch.linalg.eigh(matrix) if vectors else (torch.linalg.eigvalsh(matrix), matrix[..., :0])
    parts = [_eigh(part, vectors) for part in matrix.flatten(0, -3).split(LARGEST_BATCH)]
    values, basis = (torch.cat(each).unflatten(0, batch) for each in zip(*parts, strict=True))
    return values, basis


def _repair(values: Tensor, vectors: Tensor, factor: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Redo the ill-conditioned matrices by the SVD of ``factor^-1 cholesky(y)``, whose condition is not squared."""
    poor = values[..., 0] <= _REPAIR_BELOW * values[..., -1]
    if not poor.any():
        return values, vectors
    quotient = solve(factor.expand(*poor.shape, -1, -1)[poor], cholesky(y.expand(*poor.shape, -1, -1)[poor]))
    poison = 0 * quotient.sum((-2, -1))[..., None]
    quotient = quotient.nan_to_num(0.0, 0.0, 0.0)
    # With the largest rows and columns first, Householder's reduction respects channels that differ in their units.
    rows, columns = (quotient.norm(dim=axis).argsort(dim=-1, descending=True) for axis in (-1, -2))
    quotient = quotient.take_along_dim(rows[..., None], -2).take_along_dim(columns[..., None, :], -1)
    values, vectors = values.clone(), vectors.clone()
    if vectors.shape[-1]:
        left, singular, _ = torch.linalg.svd(quotient)
        vectors[poor] = left.take_along_dim(rows.argsort(-1)[..., None], -2)
    else:
        singular = torch.linalg.svdvals(quotient)
    values[poor] = singular**2 + poison
    return values, vectors


@torch.library.custom_op("geomnn::repair_eigen", mutates_args=())
def _repair_op(values: Tensor, vectors: Tensor, factor: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    values, vectors = _repair(values, vectors, factor, y)
    return values.clone(memory_format=torch.contiguous_format), vectors.clone(memory_format=torch.contiguous_format)


@_repair_op.register_fake
def _(values: Tensor, vectors: Tensor, factor: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    return values.new_empty(values.shape), vectors.new_empty(vectors.shape)


@_repair_op.register_vmap
def _(info: Any, axes: tuple[int | None, ...], *tensors: Tensor) -> tuple[tuple[Tensor, Tensor], tuple[int, int]]:
    values, vectors, *rest = batch_first(info, axes, tensors)
    return _repair_op(values, vectors, *[widen(tensor, vectors.ndim) for tensor in rest]), (0, 0)


def _rotation(first: Tensor, second: Tensor, coupling: Tensor) -> tuple[Tensor, Tensor]:
    """The tangent and cosine of the smallest rotation that diagonalises ``[[first, coupling], [coupling, second]]``."""
    half = (second - first) / 2
    tangent = coupling / (half + torch.hypot(half, coupling).clamp(min=_TINY).copysign(half))
    return tangent, (1 + tangent * tangent).rsqrt()


def _rotate(a: Tensor, b: Tensor, tangent: Tensor, cosine: Tensor) -> tuple[Tensor, Tensor]:
    return torch.addcmul(a, b, tangent, value=-1).mul_(cosine), torch.addcmul(b, a, tangent).mul_(cosine)


def _schedule(n: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(n), 2)) * _SWEEPS[n]


def _unit_vectors(matrix: Tensor) -> list[Tensor]:
    return list(entries_first(identity(matrix).expand(matrix.shape)).contiguous())


def _two_sided_jacobi(matrix: Tensor) -> Eigen:
    a, n = entries_first(matrix), matrix.shape[-1]
    values, vectors = [a[i, i] for i in range(n)], _unit_vectors(matrix)
    coupling = [[a[max(i, j), min(i, j)] for j in range(n)] for i in range(n)]
    for p, q in _schedule(n):
        tangent, cosine = _rotation(values[p], values[q], coupling[p][q])
        change = tangent * coupling[p][q]
        values[p], values[q] = values[p] - change, values[q] + change
        coupling[p][q] = coupling[q][p] = torch.zeros_like(change)
        for r in range(n):
            if r not in (p, q):
                coupling[r][p], coupling[r][q] = _rotate(coupling[r][p], coupling[r][q], tangent, cosine)
                coupling[p][r], coupling[q][r] = coupling[r][p], coupling[r][q]
        vectors[p], vectors[q] = _rotate(vectors[p], vectors[q], tangent, cosine)
    return Eigen(torch.stack(values).movedim(0, -1), from_rows(vectors).mT)


def _one_sided_jacobi(factor: Tensor, with_vectors: bool) -> Eigen:
    """Of ``factor factor^T``, which is never formed: the rows are rotated until they are orthogonal."""
    rows, vectors = list(entries_first(factor)), _unit_vectors(factor) if with_vectors else []
    values = [_product(row, row) for row in rows]
    for p, q in _schedule(len(rows)):
        tangent, cosine = _rotation(values[p], values[q], _product(rows[p], rows[q]))
        rows[p], rows[q] = _rotate(rows[p], rows[q], tangent, cosine)
        values[p], values[q] = _product(rows[p], rows[p]), _product(rows[q], rows[q])
        if with_vectors:
            vectors[p], vectors[q] = _rotate(vectors[p], vectors[q], tangent, cosine)
    return Eigen(torch.stack(values).movedim(0, -1), from_rows(vectors).mT if with_vectors else factor[..., :0])


def _product(a: Tensor, b: Tensor) -> Tensor:
    total = a[0] * b[0]
    for k in range(1, len(a)):
        total = torch.addcmul(total, a[k], b[k])
    return total
