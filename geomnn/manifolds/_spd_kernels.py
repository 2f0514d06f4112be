"""The distance, exp and log of the affine-invariant metric, from one eigendecomposition each.

With ``x = L L^T`` and ``L^-1 y L^-T = U diag(l) U^T``, both maps are ``Q f(l) Q^T`` for ``Q = L U``. Their gradients
are products with ``P = L^-T U``, so no factorisation is differentiated.
"""

import torch
from torch import Tensor

from .._numerics.arguments import common_dtype
from .._numerics.divided import EXP, LOG, Analytic, slopes
from .._numerics.eigen import Eigen, relative_eigen, symmetric_eigen
from .._numerics.fused import Kernel
from .._numerics.matrices import cholesky, compose, congruence, diagonal, matmul, solve, symmetrize, whiten, working
from ._cone import round_to_cone, within_range
from ._matrix_functions import spectral

Saved = tuple[Tensor, ...]


def relative(name: str, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """``L`` and ``f(L^-1 y L^-T)``, differentiable to any order."""
    x, y = working(x), working(y)
    factor = cholesky(x)
    return factor, spectral(name, relative_eigen(x, factor, y), whiten(factor, y))


def _decompose(x: Tensor, y: Tensor, vectors: bool = True) -> tuple[Tensor, Eigen]:
    x = working(x)
    factor = cholesky(x)
    return factor, relative_eigen(x, factor, working(y), vectors=vectors)


def _like(result: Tensor, source: Tensor) -> Tensor:
    return result.to(source.dtype).contiguous()


def sqdist_alone(x: Tensor, y: Tensor) -> Tensor:
    """With no gradient in view, the eigenvectors are not needed."""
    return (_decompose(x, y, False)[1].values.log() ** 2).sum(-1)


def _sqdist_formula(x: Tensor, y: Tensor) -> Tensor:
    return (relative("log", x, y)[1] ** 2).sum((-2, -1))


def _sqdist_forward(x: Tensor, y: Tensor) -> tuple[Tensor, Saved]:
    factor, (values, vectors) = _decompose(x, y)
    logs = values.log()
    return (logs**2).sum(-1), (factor, values, vectors, logs)


def _sqdist_backward(
    gradient: Tensor, x: Tensor, y: Tensor, factor: Tensor, values: Tensor, vectors: Tensor, logs: Tensor
) -> Saved:
    p, weights = solve(factor.mT, vectors, upper=True), logs * (2 * gradient[..., None])
    return _like(symmetrize(compose(p, -weights)), x), _like(symmetrize(compose(p, weights / values)), y)


def _map_backward(
    f: Analytic, gradient: Tensor, x: Tensor, y: Tensor, factor: Tensor, values: Tensor, vectors: Tensor, q: Tensor
) -> Saved:
    p, turned = solve(factor.mT, vectors, upper=True), congruence(q.mT, working(gradient))
    to_y = slopes(f, values) * turned
    # The map is homogeneous of degree one in (x, y), eigenvalue by eigenvalue. That fixes the other gradient.
    to_x = torch.addcmul(f.value(values)[..., None] * turned, values[..., None], to_y, value=-1)
    return _like(symmetrize(congruence(p, to_x)), x), _like(symmetrize(congruence(p, to_y)), y)


def _log_formula(x: Tensor, y: Tensor) -> Tensor:
    return symmetrize(congruence(*relative("log", x, y))).to(common_dtype(x, y)).contiguous()


def _log_forward(x: Tensor, y: Tensor) -> tuple[Tensor, Saved]:
    factor, (values, vectors) = _decompose(x, y)
    q = matmul(factor, vectors)
    return symmetrize(compose(q, values.log())).to(common_dtype(x, y)).contiguous(), (factor, values, vectors, q)


def _step(x: Tensor, v: Tensor) -> tuple[Tensor, Tensor, Eigen, Tensor]:
    """``L``, the step as seen from the identity, its decomposition, and where the result does not overflow."""
    point = working(x)
    factor = cholesky(point)
    step = whiten(factor, working(v))
    return factor, step, *within_range(symmetric_eigen(step), diagonal(point).amax(-1), common_dtype(x, v))


def _exp_formula(x: Tensor, v: Tensor) -> Tensor:
    factor, step, eigen, fits = _step(x, v)
    # As G G^T, which rounding cannot make indefinite by more than the last digits of its diagonal.
    half = matmul(factor, spectral("exp", Eigen(eigen.values / 2, eigen.vectors), step / 2))
    half = torch.where(fits, half, half.detach())
    return round_to_cone(symmetrize(matmul(half, half.mT)), common_dtype(x, v)).contiguous()


def _exp_forward(x: Tensor, v: Tensor) -> tuple[Tensor, Saved]:
    factor, _, (values, vectors), fits = _step(x, v)
    q = matmul(factor, vectors)
    value = round_to_cone(symmetrize(compose(q, values.exp())), common_dtype(x, v))
    return value.contiguous(), (factor, values, vectors, q.mul_(fits))


sqdist = Kernel(_sqdist_formula, _sqdist_forward, _sqdist_backward)
log = Kernel(_log_formula, _log_forward, lambda *tensors: _map_backward(LOG, *tensors))
exp = Kernel(_exp_formula, _exp_forward, lambda *tensors: _map_backward(EXP, *tensors))
