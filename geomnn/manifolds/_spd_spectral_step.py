"""``exp(x, Q diag(f) Q^T)`` under the affine-invariant metric, when the eigendecomposition of ``x`` is at hand.

With ``x = C C^T`` for ``C = U sqrt(l)``, the step as seen from the identity is ``W diag(f) W^T`` for ``W = C^-1 Q``. So
nothing else is factorised, and the tangent vector and its gradient are never formed.
"""

import torch
from torch import Tensor

from .._numerics.definiteness import singular_below
from .._numerics.divided import EXP, slopes
from .._numerics.eigen import Eigen, symmetric_eigen
from .._numerics.fused import Kernel, may_hold
from .._numerics.matrices import compose, congruence, matmul, symmetrize, symmetrize64
from . import _spd_kernels as kernels
from ._cone import round_to_cone, within_range
from ._manifold import HEADROOM

Saved = tuple[Tensor, ...]


def _formula(x: Tensor, frame: Tensor, f: Tensor, eigen: Eigen) -> Tensor:
    return round_to_cone(kernels.exp.formula(x.double(), compose(frame, f)), x.dtype)


def _forward(x: Tensor, frame: Tensor, f: Tensor, eigen: Eigen) -> tuple[Tensor, Saved]:
    roots = eigen.values.sqrt()
    w = matmul(eigen.vectors.mT, frame).div_(roots[..., None])
    (values, turn), fits = within_range(symmetric_eigen(compose(w, f)), eigen.values.amax(-1), x.dtype)
    q = matmul(eigen.vectors, turn * roots[..., None])
    y = symmetrize(compose(q, values.exp()))
    # The two spectra bound that of y, so most results are known to round to a valid point.
    least, most = (bound(eigen.values, -1) * bound(values, -1).exp() for bound in (torch.amin, torch.amax))
    info = torch.finfo(x.dtype)
    if may_hold(least < (8 * x.shape[-1] ** 2 * info.eps + singular_below(x.dtype)) * most + HEADROOM * info.tiny):
        y = round_to_cone(y, x.dtype)
    return y.to(x.dtype).contiguous(), (w, values, turn, q, fits)


def _backward(gradient: Tensor, x: Tensor, frame: Tensor, f: Tensor, *saved: Tensor, eigen: Eigen) -> Saved:
    """As for ``exp``, with ``P = C^-T turn`` and ``P^T Q = z``."""
    w, values, turn, q, fits = saved
    p, z = matmul(eigen.vectors, turn * eigen.values.rsqrt()[..., None]), matmul(turn.mT, w)
    turned = congruence(q.mT, symmetrize64(gradient)).mul_(fits)
    to_v = slopes(EXP, values).mul_(turned)
    to_x = turned.mul_(values.exp()[..., None]).addcmul_(values[..., None], to_v, value=-1)
    on_z = matmul(to_v, z)
    to_f = z.mul_(on_z).sum(-2)
    return symmetrize(congruence(p, to_x)).to(x.dtype), matmul(p, on_z.mul_(2 * f[..., None, :])), to_f


spectral_step = Kernel(_formula, _forward, _backward)
