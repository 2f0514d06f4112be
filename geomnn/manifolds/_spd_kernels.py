"""The distance, exp and log of the affine-invariant metric, from one eigendecomposition each.

With ``x = L L^T`` and ``L^-1 y L^-T = U diag(l) U^T``, both maps are ``Q f(l) Q^T`` for ``Q = L U``. Their gradients
are products with ``P = L^-T U``, so no factorisation is differentiated.

The hand-written passes also serve Hermitian matrices. Their ``read`` gives the matrix that a tensor stores.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from .._numerics.complex_matrices import as_pairs
from .._numerics.divided import EXP, LOG, slopes
from .._numerics.eigen import Eigen, relative_eigen, symmetric_eigen
from .._numerics.elementary import variation
from .._numerics.fused import Kernel
from .._numerics.matrices import (
    cholesky,
    compose,
    congruence,
    diagonal,
    identity,
    matmul,
    solve,
    symmetrize,
    symmetrize64,
    whiten,
)
from .._numerics.smooth import tanh_ratio
from .._util.arguments import common_dtype
from ._cone import round_to_cone, within_range
from ._matrix_functions import as_diagonal, motion, spectral
from ._mean import weighted_sum

Saved = tuple[Tensor, ...]
Read = Callable[[Tensor], Tensor]


def inner(x: Tensor, u: Tensor, v: Tensor) -> Tensor:
    """``tr(x^-1 u x^-1 v)`` in float64."""
    factor = cholesky(symmetrize64(x))
    first = whiten(factor, symmetrize64(u))
    return (first * (first if v is u else whiten(factor, symmetrize64(v)))).sum((-2, -1))


def hessian(mean: Tensor, x: Tensor, weights: Tensor) -> Callable[[Tensor], Tensor]:
    """Of half the variance. In a point's eigenvectors it is ``s coth s``, for half the gaps of the log eigenvalues."""
    factor = cholesky(mean)
    values, vectors = relative_eigen(mean, factor, symmetrize64(x))
    stiffness = 1 / tanh_ratio((values[..., :, None].log() - values[..., None, :].log()) ** 2 / 4)

    def apply(v: Tensor) -> Tensor:
        terms = congruence(vectors, stiffness * congruence(vectors.mT, whiten(factor, v)))
        return symmetrize(congruence(factor, weighted_sum(weights, terms)))

    return apply


def decompose(x: Tensor, y: Tensor, read: Read = symmetrize64, vectors: bool = True) -> tuple[Tensor, Eigen]:
    """``L``, and ``l`` and ``U``, as constants."""
    x = read(x.detach())
    factor = cholesky(x)
    return factor, relative_eigen(x, factor, read(y.detach()), vectors=vectors)


def _decompose_step(x: Tensor, v: Tensor, read: Read = symmetrize64) -> tuple[Tensor, Eigen, Tensor]:
    """The same for a tangent vector, and where its exp does not overflow."""
    point = read(x.detach())
    factor = cholesky(point)
    eigen = symmetric_eigen(whiten(factor, read(v.detach())))
    return factor, *within_range(eigen, diagonal(point).real.amax(-1), common_dtype(x, v))


class _Pencil:
    """``x`` and ``y`` in the fixed frame ``P``, where they are ``I`` and ``diag(l)``, with derivatives of any order."""

    def __init__(self, x: Tensor, y: Tensor, factor: Tensor, eigen: Eigen) -> None:
        self.x, self.y = symmetrize64(x), symmetrize64(y)
        self.p, self.q = solve(factor.mT, eigen.vectors, upper=True), matmul(factor, eigen.vectors)
        self.x_motion, self.y_motion = motion(self.p, self.x), motion(self.p, self.y)
        self.eigen, matrix = as_diagonal(eigen.values)
        self.factor = cholesky(identity(matrix) + self.x_motion)
        self.quotient = whiten(self.factor, matrix + self.y_motion)

    def function(self, name: str) -> Tensor:
        return spectral(name, self.eigen, self.quotient)

    def map(self, name: str) -> Tensor:
        sign, near = _linear_part(name, self.eigen.values)
        rest = congruence(self.factor, self.function(name)) - near * (sign * self.x_motion + self.y_motion)
        linear = sign * self.x + self.y
        return symmetrize(congruence(self.q, symmetrize(rest))) + near * variation(linear)


def _linear_part(name: str, values: Tensor) -> tuple[int, Tensor]:
    """The sign of ``x``, and a one where the map is near ``y + sign x``.

    There that part of the gradient bypasses ``P`` and ``Q``, which would multiply its error by the condition of ``x``.
    """
    sign, center = (1, 0.0) if name == "exp" else (-1, 1.0)
    return sign, ((values - center).abs().amax(-1) < 0.5).to(values.dtype)[..., None, None]


def _like(result: Tensor, *sources: Tensor) -> Tensor:
    if result.is_complex():
        return as_pairs(result).to(common_dtype(*sources))
    return result.to(common_dtype(*sources)).contiguous()


def sqdist_alone(x: Tensor, y: Tensor, read: Read = symmetrize64) -> Tensor:
    """The value without a gradient, which needs no eigenvectors."""
    return (decompose(x, y, read, vectors=False)[1].values.log() ** 2).sum(-1)


def _sqdist_formula(x: Tensor, y: Tensor) -> Tensor:
    return (_Pencil(x, y, *decompose(x, y)).function("log") ** 2).sum((-2, -1))


def sqdist_forward(x: Tensor, y: Tensor, read: Read = symmetrize64) -> tuple[Tensor, Saved]:
    factor, (values, vectors) = decompose(x, y, read)
    logs = values.log()
    return (logs**2).sum(-1), (factor, values, vectors, logs)


def sqdist_backward(gradient: Tensor, x: Tensor, y: Tensor, *saved: Tensor) -> Saved:
    factor, values, vectors, logs = saved
    p, weights = solve(factor.mH, vectors, upper=True), logs * (2 * gradient[..., None])
    return _like(symmetrize(compose(p, -weights)), x), _like(symmetrize(compose(p, weights / values)), y)


def map_backward(name: str, read: Read, gradient: Tensor, x: Tensor, y: Tensor, *saved: Tensor) -> Saved:
    factor, values, vectors, q = saved
    f = EXP if name == "exp" else LOG
    gradient = read(gradient)
    p, turned = solve(factor.mH, vectors, upper=True), congruence(q.mH, gradient)
    sign, near = _linear_part(name, values)
    to_y = (slopes(f, values) - near) * turned
    # The map is homogeneous of degree one in (x, y), eigenvalue by eigenvalue. That fixes the other gradient.
    rest = f.value(values)[..., None] - near * (values[..., None] + sign)
    to_x = (rest * turned).addcmul_(values[..., None], to_y, value=-1)
    return (
        _like(symmetrize(congruence(p, to_x).addcmul_(near, gradient, value=sign)), x),
        _like(symmetrize(congruence(p, to_y).addcmul_(near, gradient)), y),
    )


def _log_formula(x: Tensor, y: Tensor) -> Tensor:
    return _like(_Pencil(x, y, *decompose(x, y)).map("log"), x, y)


def log_forward(x: Tensor, y: Tensor, read: Read = symmetrize64) -> tuple[Tensor, Saved]:
    factor, (values, vectors) = decompose(x, y, read)
    q = matmul(factor, vectors)
    return _like(symmetrize(compose(q, values.log())), x, y), (factor, values, vectors, q)


def _exp_formula(x: Tensor, v: Tensor) -> Tensor:
    factor, eigen, fits = _decompose_step(x, v)
    value = _Pencil(x, v, factor, eigen).map("exp")
    return round_to_cone(torch.where(fits, value, value.detach()), common_dtype(x, v)).contiguous()


def exp_forward(
    x: Tensor, v: Tensor, read: Read = symmetrize64, write: Callable[[Tensor, torch.dtype], Tensor] = round_to_cone
) -> tuple[Tensor, Saved]:
    factor, (values, vectors), fits = _decompose_step(x, v, read)
    q = matmul(factor, vectors)
    value = write(symmetrize(compose(q, values.exp())), common_dtype(x, v))
    return value.contiguous(), (factor, values, vectors, q.mul_(fits))


def transport(x: Tensor, y: Tensor, v: Tensor, decomposition: tuple[Tensor, Eigen] | None = None) -> Tensor:
    """``E v E^T`` with ``E = (y x^-1)^(1/2)``."""
    pencil = _Pencil(x, y, *(decomposition or decompose(x, y)))
    halfway = matmul(pencil.q, matmul(pencil.factor, pencil.function("sqrt")))
    return _like(
        symmetrize(congruence(halfway, whiten(pencil.factor, congruence(pencil.p.mT, symmetrize64(v))))), x, y, v
    )


sqdist = Kernel(_sqdist_formula, sqdist_forward, sqdist_backward)
log = Kernel(_log_formula, log_forward, lambda *tensors: map_backward("log", symmetrize64, *tensors))
exp = Kernel(_exp_formula, exp_forward, lambda *tensors: map_backward("exp", symmetrize64, *tensors))
