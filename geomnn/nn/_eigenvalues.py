"""The spectrum of positive definite matrices as a feature map."""

import torch
from torch import Tensor

from .._numerics.diagonal import diagonal_eigen
from .._numerics.eigen import Eigen, definite_eigen
from .._numerics.elementary import variation
from .._numerics.fused import Kernel, is_differentiated
from .._numerics.matrices import compose, congruence, diagonal, matmul, symmetrize, symmetrize64
from .._util.arguments import as_tensor
from ..manifolds import Cone, motion
from ._features import Combination, Features
from ._kinds import MATRICES, require

# Eigenvalues count as tied if they are within this many times what rounding the matrix can move them.
_TIED = 32


def _descending(x: Tensor) -> Eigen:
    values, vectors = definite_eigen(symmetrize64(x))
    values, order = values.sort(dim=-1, descending=True)
    return Eigen(values, vectors.take_along_dim(order[..., None, :], -1))


def _decompose(x: Tensor) -> Eigen:
    """Differentiable to any order where no eigenvalues tie. Tied eigenvectors do not turn into each other."""
    values, vectors = _descending(x)
    if not is_differentiated(x):
        return Eigen(values, vectors)
    n = values.shape[-1]
    ranks = torch.arange(n, dtype=values.dtype, device=values.device)
    rounding = torch.finfo(x.dtype).eps * diagonal(congruence(vectors.abs().mT, symmetrize64(x.detach()).abs()))
    apart = (values[..., :, None] - values[..., None, :]).abs() > _TIED * rounding[..., :, None]
    free = (apart & apart.mT) | (ranks[:, None] == ranks)
    # In its own frame the matrix is diagonal. With ties parted by a few last digits, no gap is zero.
    parted = torch.diag_embed(values.nan_to_num(1.0) * (1 - 1e-15 * ranks))
    moved, turn = diagonal_eigen(parted + (free * motion(vectors, symmetrize64(x))).nan_to_num())
    return Eigen(values + variation(moved), matmul(vectors, turn))


def _spectrum_forward(x: Tensor, eigen: Eigen) -> tuple[Tensor, tuple[Tensor]]:
    values, order = eigen.values.sort(dim=-1, descending=True)
    return values.to(x.dtype).contiguous(), (order,)


def _spectrum_backward(gradient: Tensor, x: Tensor, order: Tensor, eigen: Eigen) -> tuple[Tensor]:
    return (compose(eigen.vectors, gradient.scatter(-1, order, gradient).double()).to(x.dtype),)


_spectrum = Kernel(lambda x, eigen: _decompose(x).values.to(x.dtype), _spectrum_forward, _spectrum_backward)


def spectrum(x: Tensor) -> tuple[Tensor, Eigen]:
    """The eigenvalues, largest first and differentiable, and the decomposition that they came from."""
    eigen = definite_eigen(symmetrize64(x.detach()))
    return _spectrum(x, eigen=eigen), eigen


class Eigenvalues(Features):
    """The eigenvalues of a positive definite matrix, largest first, as features for ``InducedField``.

    It maps ``(..., n, n)`` to ``(..., n)``. Under both metrics the gradient of the eigenvalue ``l_j`` is
    ``l_j^2 u_j u_j^T``, for its eigenvector ``u_j``. So an induced field never turns the eigenvectors. Where
    eigenvalues tie they have a kink, and the field and its derivatives take one choice of eigenvectors.

    Args:
        manifold: ``SPD(n)`` or ``SPDLogEuclidean(n)``.

    Example:
        >>> gm.nn.Eigenvalues(gm.SPD(2))(torch.tensor([[2.0, 1.0], [1.0, 2.0]]))
        tensor([3., 1.])
    """

    def __init__(self, manifold: Cone) -> None:
        require("manifold", manifold, *MATRICES)
        super().__init__(manifold)
        self.size = manifold.n

    def forward(self, x: Tensor) -> Tensor:
        """Map ``x`` of shape ``(..., n, n)`` to its eigenvalues, of shape ``(..., n)``."""
        return spectrum(as_tensor(x, name="x"))[0]

    def _fixed_field(self, x: Tensor, riemannian: bool) -> Tensor:
        """With the eigenvalues as coefficients the sum is ``x^3``, or ``x`` without the metric: smooth at ties too."""
        point = symmetrize64(x)
        return (symmetrize(congruence(point, point)) if riemannian else point).to(x.dtype).contiguous()

    def linearize(self, x: Tensor) -> tuple[Tensor, Combination]:
        x = as_tensor(x, name="x")
        values, vectors = _decompose(x)
        return values.to(x.dtype), lambda a: symmetrize(compose(vectors, values**2 * a)).to(x.dtype).contiguous()
