"""Products and triangular factors of batches of square matrices.

Up to 3 x 3 the loops over entries are unrolled and the batch is kept last in memory, so that every operation is one
pass over contiguous numbers. Shapes are ``(..., n, n)`` all the same. Nothing raises: a failed matrix becomes NaN.

The matrices may be complex. Then read Hermitian for symmetric, and the conjugate transpose for ``^T``.
"""

import math

import torch
from torch import Tensor

SMALL = 3


def is_small(matrix: Tensor) -> bool:
    return matrix.shape[-1] <= SMALL


def symmetrize(matrix: Tensor) -> Tensor:
    return (matrix + matrix.mH) * 0.5


def symmetrize64(matrix: Tensor) -> Tensor:
    """The symmetric part in float64, laid out for the functions here."""
    if is_small(matrix):
        matrix = matrix.movedim((-2, -1), (0, 1)).contiguous().movedim((0, 1), (-2, -1))
    return symmetrize(matrix.to(torch.complex128 if matrix.is_complex() else torch.float64))


def diagonal(matrix: Tensor) -> Tensor:
    return matrix.diagonal(dim1=-2, dim2=-1)


def identity(like: Tensor) -> Tensor:
    return torch.eye(like.shape[-1], dtype=like.dtype, device=like.device)


def entries_first(matrix: Tensor) -> Tensor:
    return matrix.movedim((-2, -1), (0, 1))


def from_rows(rows: list[Tensor]) -> Tensor:
    """Matrices from their rows, each of shape ``(n, ...)``."""
    return torch.stack(rows).movedim((0, 1), (-2, -1))


def over_real(numerator: Tensor, divisor: Tensor) -> Tensor:
    """The quotient by real numbers. Torch would make them complex, and lose both time and the last digit."""
    if numerator.is_complex():
        return torch.complex(numerator.real / divisor, numerator.imag / divisor)
    return numerator / divisor


def _aligned(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Both with their entries first, and batches that still broadcast."""
    a, b = a.reshape((1,) * (b.ndim - a.ndim) + a.shape), b.reshape((1,) * (a.ndim - b.ndim) + b.shape)
    return entries_first(a), entries_first(b)


def matmul(a: Tensor, b: Tensor) -> Tensor:
    if not is_small(a):
        return a @ b
    a, b = _aligned(a, b)
    total = a.narrow(1, 0, 1) * b.narrow(0, 0, 1)
    for k in range(1, len(a)):
        total = torch.addcmul(total, a.narrow(1, k, 1), b.narrow(0, k, 1))
    return total.movedim((0, 1), (-2, -1))


def congruence(g: Tensor, matrix: Tensor) -> Tensor:
    """``g matrix g^T``."""
    return matmul(matmul(g, matrix), g.mH)


def compose(vectors: Tensor, values: Tensor) -> Tensor:
    """``vectors diag(values) vectors^T``."""
    return matmul(vectors * values[..., None, :], vectors.mH)


def rotation(generator: Tensor) -> Tensor:
    """``((I + K/4) (I - K/4)^-1)^2`` for the skew part ``K``, which agrees with ``expm(K)`` to second order.

    A Cayley transform misses the half turns, but its square reaches every rotation.
    """
    eye, skew = identity(generator), (generator - generator.mH) / 2
    cayley = 2 * torch.linalg.inv_ex(eye - skew / 4).inverse - eye
    return cayley @ cayley


def cholesky(matrix: Tensor) -> Tensor:
    """The lower triangular ``L`` with ``L L^T = matrix``."""
    if not is_small(matrix):
        factor, info = torch.linalg.cholesky_ex(matrix)
        return factor * torch.where(info > 0, math.nan, 1.0)[..., None, None]
    a = entries_first(matrix)
    factor = [[torch.zeros_like(a[0, 0])] * len(a) for _ in range(len(a))]
    for i in range(len(a)):
        for j in range(i + 1):
            rest = a[i, j]
            for k in range(j):
                rest = torch.addcmul(rest, factor[i][k], factor[j][k].conj(), value=-1)
            factor[i][j] = rest.real.sqrt() if i == j else over_real(rest, factor[j][j])
    entries = torch.stack([entry for row in factor for entry in row]).to(matrix.dtype)
    return entries.unflatten(0, (len(a), len(a))).movedim((0, 1), (-2, -1))


def cholesky_inverse(factor: Tensor) -> Tensor:
    """``(factor factor^T)^-1``. On an accelerator torch would invert one matrix at a time."""
    if factor.is_cpu:
        return torch.cholesky_inverse(factor)
    inverse = solve(factor, identity(factor))
    return matmul(inverse.mH, inverse)


def qr(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """The reduced factors of real matrices ``(..., m, n)`` of rank ``n``. The signs of ``Q``'s columns are arbitrary.

    On an accelerator torch would form ``Q`` for one matrix at a time.
    """
    return torch.linalg.qr(matrix) if matrix.is_cpu else householder_qr(matrix)


def householder_qr(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """LAPACK's method, with each reflection applied to the whole batch at once."""
    m, n = matrix.shape[-2:]
    axes = torch.eye(m, n, dtype=matrix.dtype, device=matrix.device)
    from_the_diagonal = torch.ones_like(axes).tril()
    basis, reflections = axes.expand(matrix.shape), []
    for k in range(n):
        column = matrix[..., k, None] * from_the_diagonal[:, k, None]
        length = column.square().sum(-2, keepdim=True).sqrt().copysign(column[..., k, None, :])
        normal = column + length * axes[:, k, None]
        normal = normal / normal[..., k, None, :]
        reflections.append((normal, 1 + column[..., k, None, :] / length))
        matrix = _reflect(matrix, *reflections[-1])
    for reflection in reversed(reflections):
        basis = _reflect(basis, *reflection)
    return basis, matrix[..., :n, :].triu()


def _reflect(matrix: Tensor, normal: Tensor, scale: Tensor) -> Tensor:
    """``(I - scale normal normal^T) matrix``."""
    return matrix - normal * (scale * (normal * matrix).sum(-2, keepdim=True))


def log_determinant(matrix: Tensor) -> Tensor:
    """Of a positive definite matrix. Torch's own has wrong second derivatives in forward mode."""
    return 2 * diagonal(cholesky(symmetrize(matrix))).real.log().sum(-1)


def is_definite(matrix: Tensor) -> Tensor:
    if is_small(matrix):
        return cholesky(matrix)[..., -1, -1].real > 0
    return torch.linalg.cholesky_ex(matrix).info == 0


def solve(triangle: Tensor, matrix: Tensor, *, upper: bool = False) -> Tensor:
    """``triangle^-1 matrix``, for a triangle with a real diagonal."""
    if not is_small(triangle):
        return torch.linalg.solve_triangular(triangle, matrix, upper=upper)
    t, b = _aligned(triangle, matrix)
    rows: dict[int, Tensor] = {}
    for i in range(len(t) - 1, -1, -1) if upper else range(len(t)):
        rest = b[i]
        for k, row in rows.items():
            rest = torch.addcmul(rest, row, t[i, k], value=-1)
        rows[i] = over_real(rest, t[i, i].real)
    return from_rows([rows[i] for i in range(len(t))])


def whiten(factor: Tensor, matrix: Tensor) -> Tensor:
    """``factor^-1 matrix factor^-T`` for a lower triangular factor and a symmetric matrix."""
    return solve(factor, solve(factor, matrix).mH)
