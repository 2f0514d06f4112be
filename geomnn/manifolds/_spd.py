"""Symmetric positive definite matrices with the affine-invariant metric."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._numerics.eigen import Eigen
from .._numerics.fused import is_differentiated
from .._numerics.matrices import (
    cholesky,
    congruence,
    diagonal,
    log_determinant,
    matmul,
    qr,
    solve,
    symmetrize,
    symmetrize64,
)
from .._numerics.smooth import safe_sqrt
from .._util.arguments import common_dtype, finite, shaped
from . import _spd_kernels as kernels
from . import _spd_plane as plane
from ._affine_invariant import AffineInvariant
from ._boundary import FlagBoundary
from ._cone import Cone, symmetric_matrix
from ._heat import read_time
from ._matrix_functions import expm, sqrtm
from ._spd_spectral_step import spectral_step

# The largest n for which the two coarsest boundary rules, whose difference shows the error, are affordable.
_LARGEST_SPHERICAL = 5


class SPD(Cone, AffineInvariant):
    """Symmetric positive definite ``n x n`` matrices, with the affine-invariant metric ``tr(x^-1 u x^-1 v)``.

    Tangent vectors are symmetric matrices, and the origin is the identity. With ``r = sqrtm(x)``:

    - ``dist(x, y) = |logm(r^-1 y r^-1)|``, in the Frobenius norm
    - ``exp(x, v) = r expm(r^-1 v r^-1) r``
    - ``log(x, y) = r logm(r^-1 y r^-1) r``
    - ``transport(x, y, v) = e v e^T``, where ``e = r sqrtm(r^-1 y r^-1) r^-1``

    The rank is ``n``. A boundary point is a flag, the nested subspaces spanned by the leading rows of an orthogonal
    matrix; the signs of the rows do not matter. The maps compute in float64, whatever their input.

    Args:
        n: The size of the matrices. Points and boundary points have shape ``(n, n)``, and ``dim`` is ``n (n + 1) / 2``.

    Example:
        >>> space, x = gm.SPD(2), torch.tensor([[2.0, 1.0], [1.0, 2.0]])  # eigenvalues 1 and 3
        >>> space.dist(torch.eye(2), x)  # log 3
        tensor(1.0986)
        >>> space.exp(torch.eye(2), space.log(torch.eye(2), x) / 2)  # the midpoint sqrtm(x): (sqrt(3) +- 1) / 2
        tensor([[1.3660, 0.3660],
                [0.3660, 1.3660]])
    """

    _multiplicity = 1

    def __init__(self, n: int) -> None:
        super().__init__(n)
        self.rank, self.boundary_shape = self.n, self.point_shape

    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        return kernels.inner(x, u, v).to(common_dtype(x, u, v))

    def riemannian_gradient(self, x: Tensor, g: Tensor) -> Tensor:
        return symmetrize(congruence(symmetrize64(x), symmetrize64(g))).to(common_dtype(x, g)).contiguous()

    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        return kernels.exp(x, v)

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        return kernels.log(x, y)

    def _sqdist(self, x: Tensor, y: Tensor) -> Tensor:
        if is_differentiated(x, y):
            return kernels.sqdist(x, y)
        return plane.sqdist(x.double(), y.double()) if self.n == 2 else kernels.sqdist_alone(x, y)

    def sqdist(self, x: Tensor, y: Tensor) -> Tensor:
        return self._sqdist(x, y).to(common_dtype(x, y))

    def dist(self, x: Tensor, y: Tensor) -> Tensor:
        return safe_sqrt(self._sqdist(x, y)).to(common_dtype(x, y))

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        return kernels.transport(x, y, v)

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        """Compute the point with normal ``coordinates`` about ``center``, as ``Manifold.normal_point`` does.

        The result is ``L expm(S) L^T``, where ``center = L L^T`` is the Cholesky factorisation. The coordinates list
        the diagonal of the symmetric matrix ``S``, and then ``sqrt(2)`` times its entries below the diagonal.
        """
        step = congruence(cholesky(symmetrize64(center)), symmetric_matrix(coordinates.double(), self.n))
        return self.round_point(self.exp(center.double(), step), common_dtype(center, coordinates))

    def _spectral_step(self, x: Tensor, frame: Tensor, f: Tensor, eigen: Eigen, reach: Tensor | None) -> Tensor:
        if reach is not None:
            # The squared length of v is f . (G * G) f, for G = Q^T x^-1 Q.
            whitened = solve(cholesky(symmetrize64(x)), frame)
            square = (f[..., :, None] * (whitened.mT @ whitened) ** 2 * f[..., None, :]).sum((-2, -1))
            f = f * (reach * (1 + square).rsqrt())[..., None]
        return spectral_step(x, frame, f, eigen=eigen)

    def _recenter(self, x: Tensor, old: Tensor, log_new: Tensor) -> Tensor:
        shift = expm(log_new / 2) @ torch.linalg.inv_ex(sqrtm(old)).inverse
        return symmetrize(shift @ x @ shift.mT)

    def _hessian(self, mean: Tensor, x: Tensor, weights: Tensor) -> Callable[[Tensor], Tensor]:
        return kernels.hessian(mean, x, weights)

    def _inverse(self, x: Tensor) -> Tensor:
        return torch.linalg.inv(x)

    def _log_determinant(self, x: Tensor) -> Tensor:
        if self.n == 2:
            return torch.addcmul(x[..., 0, 0] * x[..., 1, 1], x[..., 0, 1], x[..., 1, 0], value=-1).log()
        return log_determinant(x)

    @property
    def boundary(self) -> FlagBoundary:  # type: ignore[override]
        return FlagBoundary(self.n)

    def composite_distance(self, x: Any, u: Any) -> Tensor:
        """Compute ``<x,u>``, which locates the horosphere through ``x`` with normal ``u``.

        It is half the logarithm of the pivots ``D`` in ``u x u^T = L D L^T``. The horosphere lies twice this far from
        the identity; Sonoda et al. (2022) omit that factor.

        Args:
            x: Points, of shape ``(..., n, n)``.
            u: Boundary points (orthogonal matrices), of shape ``(..., n, n)``.

        Returns:
            A tensor of shape ``(..., n)``.

        Example:
            >>> gm.SPD(2).composite_distance(torch.diag(torch.tensor([4.0, 9.0])), torch.eye(2))  # log 2 and log 3
            tensor([0.6931, 1.0986])
        """
        x = shaped("x", x, self.point_shape)
        u = shaped("u", u, self.boundary_shape, x.device)
        if self.n == 2:
            return plane.composite_distance(x, u)
        return diagonal(cholesky(congruence(u.double(), symmetrize64(x)))).log().to(common_dtype(x, u))

    def spherical_function(self, lam: Any, x: Any) -> Tensor:
        """Compute the mean over ``u`` of ``exp((i lam + varrho).<x,u>)``, for ``lam`` of shape ``(..., n)``.

        It is complex, and available up to ``n = 5``. For ``n > 2`` the integral is refined to an absolute error of
        1e-12, or gives a ``ConvergenceWarning``.
        """
        if self.n > _LARGEST_SPHERICAL:
            raise NotImplementedError(
                f"the spherical function is available up to SPD({_LARGEST_SPHERICAL}), not on SPD({self.n})"
            )
        if self.n != 2:
            return super().spherical_function(lam, x)
        self.check_point(x)
        x = shaped("x", x, self.point_shape)
        lam = finite("lam", lam, (2,), x.device)
        return plane.spherical_function(lam, x.double()).to(torch.promote_types(x.dtype, torch.complex64))

    def busemann(self, x: Tensor, u: Tensor, bias: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """Compute the features ``bias - <x,u_j>`` and sums of their gradients, as ``SymmetricSpace.busemann`` does.

        With ``u x u^T = L L^T``, entry ``i`` of ``<x,u>`` has the gradient ``g g^T / 2``, where ``g = u^T L e_i``.
        """
        factor = cholesky(congruence(u, symmetrize64(x)[..., None, :, :]))

        def combine(coefficients: Tensor) -> Tensor:
            columns = matmul(u.mT, factor).movedim(-3, -2).flatten(-2)
            return symmetrize((columns * (coefficients[..., None, :] / -2)) @ columns.mT).to(x.dtype)

        return bias - diagonal(factor).log().flatten(-2).to(x.dtype), combine

    def translate(self, center: Tensor, x: Tensor, *, inverse: bool = False) -> Tensor:
        """Compute ``L x L^T``, where ``L`` is the Cholesky factor of ``center``. ``inverse`` undoes that map."""
        factor = torch.linalg.cholesky(center)
        factor = torch.linalg.inv(factor) if inverse else factor
        return factor @ x @ factor.mT

    def translate_boundary(self, center: Tensor, u: Tensor, *, inverse: bool = False) -> Tensor:
        """Move ``u`` by the isometry of ``translate``, by Gram-Schmidt on the rows of ``u L^-1``."""
        factor = torch.linalg.cholesky(center)
        rows = u @ factor if inverse else torch.linalg.solve_triangular(factor, u, upper=False, left=False)
        return qr(rows.mT)[0].mT.contiguous()

    def centered_chart(self, center: Tensor, height: Tensor, offset: Tensor, u: Tensor) -> Tensor:
        """Compute the points of ``horospherical_chart`` about ``center``, as ``SymmetricSpace.centered_chart`` does.

        They are ``G T T^T G^T``, where ``T`` is lower triangular with diagonal ``exp(height)`` and ``G G^T = center``.
        The chart is available up to ``n = 2``.
        """
        if self.n == 1:
            return center * (2 * height).exp()[:, None, :, None].expand(-1, len(u), 1, 1)
        self._require_rank_two()
        frame = u.mT @ torch.linalg.cholesky(u @ center @ u.mT)
        mixing = symmetrize(torch.einsum("kia,kjb->abkij", frame, frame))
        return torch.tensordot(plane.upright_points(height, offset), mixing, dims=2)

    def radial_coordinates(self, x: Tensor) -> Tensor:
        return plane.radial_coordinates(x) if self.n == 2 else torch.linalg.eigvalsh(x).log() / 2

    def _boundary_towards(self, x: Tensor) -> Tensor:
        return torch.linalg.eigh(x).eigenvectors.mT.contiguous()

    def heat_kernel(self, time: float, x: Tensor, y: Tensor) -> Tensor:
        if self.n != 2:
            return super().heat_kernel(time, x, y)
        return plane.heat_kernel(read_time(time), x.double(), y.double()).to(common_dtype(x, y))
