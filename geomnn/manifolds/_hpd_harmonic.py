"""The heat kernel and the spherical functions of HPD(n), which are elementary because its group is complex.

Let ``H`` be the log eigenvalues, and ``j`` the product of ``z / sinh z`` over ``z = (H_k - H_l) / 2`` for ``k < l``.
The heat kernel is ``j exp(-|varrho|^2 t)`` times that of flat space (Gangolli). With ``V`` for Vandermonde's
determinant, the spherical function is Harish-Chandra's

    j 1! 2! ... (n - 1)! det(exp(i lam_k H_l)) / (V(i lam) V(H)),

which is 0/0 at a tie in ``H`` or in ``lam``. The quotient is the determinant of the divided differences of
``exp(i lam H)`` in both variables. By Opitz's formula those form a column of ``exp(i Z(lam) kron Z(H))``, where ``Z``
has its argument on the diagonal and ones below it. No step of that divides.

Eigenvalues have no second derivatives at a tie, so ``H`` is held constant. ``Z(H)`` is the multiplication by ``t``
modulo the characteristic polynomial of ``log x``, in Newton's basis. That polynomial is smooth in ``x``, and a change
in it changes only the last column of ``Z(H)``. This gives the derivatives of every order.
"""

import math

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.complex_matrices import as_complex, embed, unembed
from .._numerics.elementary import cis, variation
from .._numerics.fused import Kernel, is_differentiated, vjp
from .._numerics.matrices import cholesky, diagonal, identity, symmetrize64, whiten
from .._numerics.quadrature import legendre_rule
from .._numerics.smooth import sin_ratio, sinh_ratio
from . import _hpd_kernels as kernels
from . import _hpd_plane as plane
from . import _spd_kernels as real
from ._matrix_functions import expm, logm

LARGEST_SPHERICAL = 6
"""The largest ``n`` at which the cancellation in the determinant has been measured."""
_LARGEST_PHASE = 3e4
# This rule integrates the powers of a matrix to rounding, up to the condition number 1e30.
_POWERS = legendre_rule(32, -0.5, 0.5)


def _log_eigenvalues(x: Tensor) -> Tensor:
    """In descending order. As singular values they meet only the root of the condition number."""
    return 2 * torch.linalg.svdvals(torch.linalg.cholesky(kernels.hermitian(x))).log()


def _log_j(logs: Tensor) -> Tensor:
    gaps = (logs[..., None] - logs[..., None, :]) / 2
    return -sinh_ratio(gaps**2).log().sum((-2, -1)) / 2


def _log_j_formula(x: Tensor, y: Tensor) -> Tensor:
    """Without eigenvalues, whose second derivatives are infinite at a tie. It works on matrices of size ``n^2``.

    For ``A = x^-1/2 y x^-1/2``, the mean of ``A^s kron A^-s`` over ``|s| < 1/2`` has each ``sinh z / z`` twice among
    its eigenvalues, and otherwise ones.
    """
    s, weights = _POWERS.to(x.device)
    logarithm = logm(whiten(cholesky(symmetrize64(embed(x))), symmetrize64(embed(y))))
    powers = as_complex(unembed(expm(s[:, None, None] * logarithm[..., None, :, :])))
    mean = torch.einsum("...sik,...sjl->...ijkl", weights[:, None, None] * powers, powers.flip(-3))
    return -torch.linalg.cholesky(mean.flatten(-2).flatten(-3, -2)).diagonal(0, -2, -1).real.log().sum(-1)


def _log_j_forward(x: Tensor, y: Tensor) -> tuple[Tensor, real.Saved]:
    factor, (values, vectors) = real.decompose(x, y, kernels.hermitian)
    return _log_j(values.log()), (factor, values, vectors)


def _log_j_backward(
    gradient: Tensor, x: Tensor, y: Tensor, factor: Tensor, values: Tensor, vectors: Tensor
) -> real.Saved:
    """That of the squared distance, with other slopes in place of ``2H``."""
    slopes = vjp(_log_j, values.log())[1](torch.ones_like(values[..., 0]))
    return real.sqdist_backward(gradient, x, y, factor, values, vectors, slopes / 2)


_log_j_between = Kernel(_log_j_formula, _log_j_forward, _log_j_backward)


def heat_kernel(time: float, x: Tensor, y: Tensor) -> Tensor:
    """For float64 points and ``n > 1``."""
    n = x.shape[-2]
    if n == 2:
        mean, square = plane.split(x, y)
        sqdist, log_j = 2 * (mean**2 + square), -sinh_ratio(square).log()
    else:
        sqdist = kernels.sqdist(x, y)
        log_j = _log_j_formula(x, y) if torch.compiler.is_compiling() else _log_j_between(x, y)
    varrho_squared = n * (n**2 - 1) / 12
    return torch.exp(log_j - sqdist / (4 * time) - varrho_squared * time - n**2 / 2 * math.log(4 * math.pi * time))


def spherical_function(lam: Tensor, origin: Tensor, x: Tensor) -> Tensor:
    """For float64 input and ``n > 1``. ``lam`` is dual to the log eigenvalues."""
    n = lam.shape[-1]
    if n == 2:
        mean, square = plane.split(origin, x)
        return cis(mean * lam.sum(-1)) * sin_ratio((lam[..., 0] - lam[..., 1]) ** 2 * square) / sinh_ratio(square)
    logs = _log_eigenvalues(x.detach())
    mean, log_j, changes = logs.mean(-1), _log_j(logs), torch.zeros_like(logs)
    logs = logs - mean[..., None]
    if is_differentiated(x):
        moving_mean, coefficients = _characteristic_polynomial(x)
        mean, changes = mean + variation(moving_mean), variation(coefficients)
        log_j = log_j + variation(_log_j_between(origin, x))
    shift = cis(lam.sum(-1) * mean)
    if not shift.numel():
        return shift
    lam = lam.sort(descending=True).values - lam.mean(-1, keepdim=True)
    phase = float((lam[..., 0] - lam[..., -1]).mul(logs[..., 0] - logs[..., -1]).detach().max())
    if phase > _LARGEST_PHASE:
        raise ValueError(f"frequency times distance is {phase:.3g}; the spherical function is limited to 3e4")
    rows = [each.reshape(-1, n) for each in torch.broadcast_tensors(lam, logs, changes)]
    quotients = [_quotient(*(each[block] for each in rows)) for block in blocks(shift.numel(), n**4, lam.device)]
    return shift * log_j.exp() * torch.cat(quotients).view(shift.shape)


def _characteristic_polynomial(x: Tensor) -> tuple[Tensor, Tensor]:
    """The mean of ``H``, and the coefficients of ``t^(n-1), ..., 1`` in ``prod(t - H_l + mean)``.

    The recurrence is Faddeev and LeVerrier's, in the real form, whose traces are twice as large.
    """
    logarithm = logm(embed(x))
    mean = diagonal(logarithm).mean(-1)
    centered = logarithm - mean[..., None, None] * identity(logarithm)
    product, coefficients = centered, []
    for k in range(1, x.shape[-2] + 1):
        coefficients.append(diagonal(product).sum(-1) / (-2 * k))
        product = centered @ product + coefficients[-1][..., None, None] * centered
    return mean, torch.stack(coefficients, -1)


def _quotient(lam: Tensor, logs: Tensor, changes: Tensor) -> Tensor:
    """Harish-Chandra's formula without ``j``, for rows of mean zero.

    ``changes`` is zero, with the derivatives of the coefficients of the characteristic polynomial of ``logs``.
    """
    n = lam.shape[-1]
    # Only the product of lam and logs matters, so both are scaled to the same size.
    balance = ((lam.detach().norm(dim=-1) + 1) / (logs.norm(dim=-1) + 1)).sqrt()[:, None]
    ones, axes = torch.diag(lam.new_ones(n - 1), -1), torch.eye(n).to(lam)
    first, second = torch.diag_embed(lam / balance) + ones, torch.diag_embed(logs * balance) + ones
    # Horner's rule, for the change of the polynomial in Newton's basis.
    column = torch.zeros_like(logs)
    for k in range(n):
        column = (second @ column[..., None])[..., 0] + changes[:, k, None] * balance ** (k + 1) * axes[0]
    second = second - column[..., None] * axes[-1]
    product = torch.einsum("bik,bjl->bijkl", first, second).reshape(-1, n * n, n * n)
    differences = torch.linalg.matrix_exp(1j * product)[..., 0].reshape(-1, n, n)
    return _determinant(differences) * (math.prod(map(math.factorial, range(n))) / 1j ** (n * (n - 1) // 2))


def _determinant(matrix: Tensor) -> Tensor:
    """Torch's own has wrong second derivatives if the first is taken in forward mode."""
    permutation, _, upper = torch.linalg.lu(matrix)
    return math.prod(diagonal(upper).unbind(-1), start=torch.linalg.det(permutation.detach()))
