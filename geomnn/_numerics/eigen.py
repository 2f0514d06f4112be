"""Eigendecompositions of symmetric or Hermitian matrices in double precision, as constants with no gradient.

Eigenvalues come in no fixed order. Those of a positive definite matrix keep their relative accuracy, however small.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .fused import batch_first, is_traced, widen
from .matrices import cholesky, diagonal, entries_first, from_rows, identity, is_small, over_real, solve, whiten
from .operations import host_operation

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
    shift = ((diagonal(y).real.sum(-1) / diagonal(x).real.sum(-1) - 1).abs() < 0.5).double()[..., None]
    values, basis = _lapack(whiten(factor, torch.addcmul(y, shift[..., None], x, value=-1)), vectors)
    return Eigen(*(_repair_op if is_traced() else _repair)(values + shift, basis, factor, y))


def gram_eigen(matrix: Tensor, *, vectors: bool = True) -> Eigen:
    """Of ``matrix matrix^T``, where only one plus each eigenvalue, and their sum, need be accurate."""
    matrix = matrix.detach()
    if is_small(matrix):
        return _one_sided_jacobi(matrix, vectors)
    return Eigen(*(_gram_op if is_traced() else _gram)(matrix, vectors))


def refine(matrix: Tensor, eigen: Eigen, least_gap: float) -> Eigen:
    """One Newton step on the eigenvectors, between eigenvalues that differ by more than ``least_gap``.

    LAPACK's eigenvectors have an absolute error of ``eps``. The residual is accurate entry by entry, so the step gives
    relative accuracy to the entries that are small because blocks of the matrix are nearly decoupled.
    """
    values, vectors = eigen
    residual = vectors.mH @ (matrix.detach() @ vectors - vectors * values[..., None, :])
    gaps = values[..., None, :] - values[..., :, None]
    return Eigen(values, vectors + vectors @ torch.where(gaps.abs() > least_gap, residual / gaps, 0.0))


def _lapack(matrix: Tensor, vectors: bool) -> Eigen:
    """Torch raises for a whole batch if one matrix holds NaN; here that matrix alone gets NaN eigenvalues."""
    values, basis = (_eigh_op if torch.compiler.is_compiling() else _eigh)(matrix.nan_to_num(0.0, 0.0, 0.0), vectors)
    return Eigen(values + _nan_unless_finite(matrix), basis)


def _nan_unless_finite(matrix: Tensor) -> Tensor:
    """Zero, or NaN for a matrix that is not finite."""
    return (0 * matrix.sum((-2, -1))).real[..., None]


def _eigh(matrix: Tensor, vectors: bool) -> tuple[Tensor, Tensor]:
    batch = matrix.shape[:-2]
    if matrix.is_cpu or math.prod(batch) <= LARGEST_BATCH:
        return torch.linalg.eigh(matrix) if vectors else (torch.linalg.eigvalsh(matrix), matrix[..., :0])
    parts = [_eigh(part, vectors) for part in matrix.flatten(0, -3).split(LARGEST_BATCH)]
    values, basis = (torch.cat(each).unflatten(0, batch) for each in zip(*parts, strict=True))
    return values, basis


def _gram(matrix: Tensor, vectors: bool) -> tuple[Tensor, Tensor]:
    values, basis = _lapack(matrix @ matrix.mH, vectors)
    poor = 1 + values[..., 0] <= _REPAIR_BELOW * values[..., -1]
    if poor.any():
        values[poor], basis[poor] = _by_svd(matrix[poor], vectors)
    return values.abs(), basis


def _repair(values: Tensor, vectors: Tensor, factor: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Redo the ill-conditioned matrices by the SVD of ``factor^-1 cholesky(y)``, whose condition is not squared."""
    # Complex arithmetic rounds up to 2 sqrt(2) times as much as real arithmetic.
    poor = values[..., 0] <= _REPAIR_BELOW * (math.sqrt(8) if y.is_complex() else 1) * values[..., -1]
    if not poor.any():
        return values, vectors
    quotient = solve(factor.expand(*poor.shape, -1, -1)[poor], cholesky(y.expand(*poor.shape, -1, -1)[poor]))
    values, vectors = values.clone(), vectors.clone()
    values[poor], vectors[poor] = _by_svd(quotient, bool(vectors.shape[-1]))
    return values, vectors


def _by_svd(factor: Tensor, with_vectors: bool) -> Eigen:
    """Of ``factor factor^T``, which is never formed."""
    matrix = factor.nan_to_num(0.0, 0.0, 0.0)
    # With the largest rows and columns first, Householder's reduction respects channels that differ in their units.
    rows, columns = (matrix.norm(dim=axis).argsort(dim=-1, descending=True) for axis in (-1, -2))
    matrix = matrix.take_along_dim(rows[..., None], -2).take_along_dim(columns[..., None, :], -1)
    if not with_vectors:
        return Eigen(torch.linalg.svdvals(matrix) ** 2 + _nan_unless_finite(factor), matrix[..., :0])
    left, singular, _ = torch.linalg.svd(matrix)
    return Eigen(singular**2 + _nan_unless_finite(factor), left.take_along_dim(rows.argsort(-1)[..., None], -2))


def _as_operation(name: str, decompose: Callable[[Tensor, bool], tuple[Tensor, Tensor]]) -> Callable[..., Any]:
    """``decompose(matrix, vectors)`` as one operation, which tracers do not look into."""

    @host_operation(name)
    def operation(matrix: Tensor, vectors: bool) -> tuple[Tensor, Tensor]:
        values, basis = decompose(matrix, vectors)
        return values.contiguous(), basis.clone(memory_format=torch.contiguous_format)

    @operation.register_fake
    def _(matrix: Tensor, vectors: bool) -> tuple[Tensor, Tensor]:
        *rows, n = matrix.shape
        return matrix.real.new_empty(rows), matrix.new_empty(*rows, n if vectors else 0)

    @operation.register_vmap
    def _(info: Any, axes: tuple[int, None], matrix: Tensor, vectors: bool) -> tuple[Any, tuple[int, int]]:
        return operation(matrix.movedim(axes[0], 0), vectors), (0, 0)

    return operation


# Torch's own eigh reads its error codes on the host, but has no tag that says so.
_eigh_op = _as_operation("eigh", _eigh)
_gram_op = _as_operation("gram_eigen", _gram)


@host_operation("repair_eigen")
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
    size = coupling.abs() if coupling.is_complex() else coupling
    tangent = over_real(coupling, half + torch.hypot(half, size).clamp(min=_TINY).copysign(half))
    return tangent, (1 + (tangent * tangent.conj()).real).rsqrt()


def _rotate(a: Tensor, b: Tensor, tangent: Tensor, cosine: Tensor) -> tuple[Tensor, Tensor]:
    return torch.addcmul(a, b, tangent, value=-1).mul_(cosine), torch.addcmul(b, a, tangent.conj()).mul_(cosine)


def _schedule(n: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(n), 2)) * _SWEEPS[n]


def _unit_vectors(matrix: Tensor) -> list[Tensor]:
    return list(entries_first(identity(matrix).expand(matrix.shape)).contiguous())


def _two_sided_jacobi(matrix: Tensor) -> Eigen:
    a, n = entries_first(matrix), matrix.shape[-1]
    values, vectors = [a[i, i].real for i in range(n)], _unit_vectors(matrix)
    coupling = [[a[i, j] if i > j else a[j, i].conj() for j in range(n)] for i in range(n)]
    for p, q in _schedule(n):
        tangent, cosine = _rotation(values[p], values[q], coupling[p][q])
        change = (tangent * coupling[q][p]).real
        values[p], values[q] = values[p] - change, values[q] + change
        coupling[p][q] = coupling[q][p] = torch.zeros_like(tangent)
        for r in range(n):
            if r not in (p, q):
                coupling[p][r], coupling[q][r] = _rotate(coupling[p][r], coupling[q][r], tangent, cosine)
                coupling[r][p], coupling[r][q] = coupling[p][r].conj(), coupling[q][r].conj()
        vectors[p], vectors[q] = _rotate(vectors[p], vectors[q], tangent, cosine)
    return Eigen(torch.stack(values).movedim(0, -1), from_rows(vectors).mH)


def _one_sided_jacobi(factor: Tensor, with_vectors: bool) -> Eigen:
    """Of ``factor factor^T``, which is never formed: the rows are rotated until they are orthogonal."""
    rows, vectors = list(entries_first(factor)), _unit_vectors(factor) if with_vectors else []
    values = [_product(row, row).real for row in rows]
    for p, q in _schedule(len(rows)):
        tangent, cosine = _rotation(values[p], values[q], _product(rows[p], rows[q]))
        rows[p], rows[q] = _rotate(rows[p], rows[q], tangent, cosine)
        values[p], values[q] = _product(rows[p], rows[p]).real, _product(rows[q], rows[q]).real
        if with_vectors:
            vectors[p], vectors[q] = _rotate(vectors[p], vectors[q], tangent, cosine)
    return Eigen(torch.stack(values).movedim(0, -1), from_rows(vectors).mH if with_vectors else factor[..., :0])


def _product(a: Tensor, b: Tensor) -> Tensor:
    b = b.conj()
    total = a[0] * b[0]
    for k in range(1, len(a)):
        total = torch.addcmul(total, a[k], b[k])
    return total
