"""Symmetric positive definite matrices with the affine-invariant metric."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._numerics.arguments import ConvergenceWarning, common_dtype, finite, first_row, row_name, shaped
from .._numerics.blocks import blocks
from .._numerics.eigen import relative_eigen
from .._numerics.elementary import cis, long_product
from .._numerics.fused import is_differentiated
from .._numerics.matrices import cholesky, congruence, diagonal, is_definite, matmul, symmetrize, whiten, working
from .._numerics.quadrature import Rule
from .._numerics.smooth import root, tanh_ratio
from . import _hyperbolic_analysis as hyperbolic
from . import _spd_kernels as kernels
from . import _spd_plane as plane
from ._chambers import chamber_rule
from ._cone import Cone, round_to_cone
from ._frames import flag_rule, flag_rule_size
from ._mean import weighted_sum
from ._symmetric_space import Section, SymmetricSpace

_LARGEST_CONDITION = 1e13
_MOST_FLAGS = 3_000_000
# The largest n for which the two coarsest rules, whose difference shows the error, stay within that many flags.
_LARGEST_SPHERICAL = 5
_BLACK_BOXES = "transforms of a function without a known one (see geomnn.Target)"


class SPD(Cone, SymmetricSpace):
    """Positive definite ``n x n`` matrices with metric ``tr(x^-1 u x^-1 v)``.

    A boundary point is an orthogonal matrix whose rows are the flag; their signs do not matter.
    """

    _horosphere_spacing = 2.0

    def __init__(self, n: int) -> None:
        super().__init__(n)
        self.rank, self.boundary_shape = self.n, self.point_shape

    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        factor = cholesky(working(x))
        first = whiten(factor, working(u))
        return (first * (first if v is u else whiten(factor, working(v)))).sum((-2, -1)).to(common_dtype(x, u, v))

    def riemannian_gradient(self, x: Tensor, g: Tensor) -> Tensor:
        return symmetrize(congruence(working(x), working(g))).to(common_dtype(x, g)).contiguous()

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
        return root(self._sqdist(x, y)).to(common_dtype(x, y))

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        return kernels.transport(x, y, v)

    def congruence(self, g: Tensor, x: Tensor) -> Tensor:
        """``g x g^T``, an isometry for every invertible ``g``. Tangent vectors move by the same formula."""
        dtype, x = common_dtype(g, x), working(x)
        moved, is_point = symmetrize(congruence(g.double(), x)), is_definite(x.detach())[..., None, None]
        return torch.where(is_point, round_to_cone(moved, dtype), moved.to(dtype)).contiguous()

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        """The frame is that of the identity, moved by the Cholesky factor of the centre."""
        step = congruence(cholesky(working(center)), self._symmetric(coordinates.double()))
        return self._round(self.exp(center.double(), step), common_dtype(center, coordinates))

    def _hessian(self, mean: Tensor, x: Tensor, weights: Tensor) -> Callable[[Tensor], Tensor]:
        """In each point's eigenvectors it is ``s coth s``, for half the differences of the log eigenvalues."""
        factor = cholesky(mean)
        values, vectors = relative_eigen(mean, factor, working(x))
        stiffness = 1 / tanh_ratio((values[..., :, None].log() - values[..., None, :].log()) ** 2 / 4)

        def apply(v: Tensor) -> Tensor:
            terms = congruence(vectors, stiffness * congruence(vectors.mT, whiten(factor, v)))
            return symmetrize(congruence(factor, weighted_sum(weights, terms)))

        return apply

    def _log_determinant(self, x: Tensor) -> Tensor:
        if self.n == 2:
            return torch.addcmul(x[..., 0, 0] * x[..., 1, 1], x[..., 0, 1], x[..., 1, 0], value=-1).log()
        return torch.logdet(x)

    @property
    def _length_scale(self) -> float:
        return math.sqrt(2)

    @property
    def varrho(self) -> Tensor:
        """``(2j - n - 1) / 2``. The vector that Sonoda et al. print belongs to the logs of the leading minors."""
        return torch.arange(self.n, dtype=torch.float64) - (self.n - 1) / 2

    def composite_distance(self, x: Any, u: Any) -> Tensor:
        """Half the log pivots of ``u x u^T = L D L^T``, of shape ``(..., n)``.

        The horosphere lies twice this far from the identity (Sonoda et al. 2022 omit the factor).
        """
        x = shaped("x", x, self.point_shape)
        u = shaped("u", u, self.boundary_shape, x.device)
        if self.n == 2:
            return plane.composite_distance(x, u)
        return diagonal(cholesky(congruence(u.double(), working(x)))).log().to(common_dtype(x, u))

    def plancherel(self, lam: Any) -> Tensor:
        """A constant times the product over ``i < j`` of ``nu tanh(pi nu)``, with ``nu = (lam_i - lam_j) / 2``."""
        n, lam = self.n, shaped("lam", lam, (self.n,))
        log_multigamma = n * (n - 1) / 4 * math.log(math.pi) + sum(math.lgamma((n - j) / 2) for j in range(n))
        log_constant = (
            (n * (n - 1) / 4 - n - self.dim) * math.log(2)
            - n / 2 * math.log(math.pi)
            - math.lgamma(n + 1)
            - log_multigamma
        )
        precise, pairs = lam.double(), n * (n - 1) // 2
        # Each factor takes its share of the constant, which alone underflows from about n = 25 on.
        share = math.exp(log_constant / (pairs + 1))
        gaps = ((precise[..., i] - precise[..., j]) / 2 for j in range(n) for i in range(j))
        factors = (share * nu * torch.tanh(math.pi * nu) for nu in gaps)
        return long_product(precise.new_full(lam.shape[:-1], share), factors).to(lam.dtype)

    def spherical_function(self, lam: Any, x: Any) -> Tensor:
        """Complex, and available up to ``n = 5``.

        For ``n > 2`` it is the boundary integral, refined to an absolute error of 1e-12 or with a ConvergenceWarning.
        """
        if self.n > _LARGEST_SPHERICAL:
            raise NotImplementedError(f"the spherical function is available up to SPD(5), not on SPD({self.n})")
        self.check_point(x)
        x = shaped("x", x, self.point_shape)
        lam = finite("lam", lam, (self.n,), x.device)
        route = plane.spherical_function if self.n == 2 else self._boundary_mean
        return route(lam, x.double()).to(torch.promote_types(x.dtype, torch.complex64))

    def _boundary_mean(self, lam: Tensor, x: Tensor) -> Tensor:
        cost = self.n**2 * math.prod(torch.broadcast_shapes(lam.shape[:-1], x.shape[:-2]))

        def mean(resolution: int) -> Tensor:
            flags, weights = self.boundary_rule(resolution).to(x.device)
            total = x.new_zeros(())
            for block in blocks(len(flags), cost, x.device):
                height = self.composite_distance(x[..., None, :, :], flags[block])
                amplitude = weights[block] * torch.exp(height @ self.varrho.to(x))
                total = total + (amplitude * cis((height * lam[..., None, :]).sum(-1))).sum(-1)
            return total

        resolution, value, change = 2, mean(2), math.inf
        if value.numel() == 0:
            return value
        while (
            change > 1e-12
            and self._boundary_size(resolution := max(resolution + 2, resolution * 4 // 3)) <= _MOST_FLAGS
        ):
            previous, value = value, mean(resolution)
            change = float((value - previous).detach().abs().nan_to_num(math.inf).max())
        if change > 1e-12:
            warnings.warn(f"the spherical function settled only to {change:.1e}", ConvergenceWarning, stacklevel=3)
        return value

    def boundary_rule(self, resolution: int) -> Rule:
        return flag_rule(self.n, self._affordable_resolution(resolution))

    def check_boundary(self, u: Any, *, name: str = "u") -> None:
        u = finite(name, u, self.boundary_shape).detach()
        defect = (u @ u.mT - self.origin(device=u.device)).abs().amax((-2, -1))
        if (row := first_row(defect > 1e-6)) is not None:
            raise ValueError(f"{row_name(name, row)} is not orthogonal (u u^T is off by {float(defect[row]):.3g})")

    def _busemann(self, x: Tensor, u: Tensor, bias: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """With ``u x u^T = L L^T``, entry ``i`` of ``<x,u>`` has the gradient ``g g^T / 2``, for ``g = u^T L e_i``."""
        factor = cholesky(congruence(u, working(x)[..., None, :, :]))

        def combine(coefficients: Tensor) -> Tensor:
            columns = matmul(u.mT, factor).movedim(-3, -2).flatten(-2)
            return symmetrize((columns * (coefficients[..., None, :] / -2)) @ columns.mT).to(x.dtype)

        return bias - diagonal(factor).log().flatten(-2).to(x.dtype), combine

    def _boundary_size(self, resolution: int) -> int:
        return flag_rule_size(self.n, resolution)

    def _boundary_resolution(self, radius: float, frequency: float, efolds: float) -> float:
        return hyperbolic.circle_resolution(radius / math.sqrt(2), frequency / math.sqrt(2), efolds)

    def _move_boundary(self, center: Tensor, u: Tensor) -> Tensor:
        """Gram-Schmidt on the rows of ``u L^-1``, where ``center = L L^T``."""
        rows = torch.linalg.solve_triangular(torch.linalg.cholesky(center), u, upper=False, left=False)
        return torch.linalg.qr(rows.mT).Q.mT.contiguous()

    def _recenter(self, center: Tensor, x: Tensor) -> Tensor:
        inverse = torch.linalg.inv(torch.linalg.cholesky(center))
        return inverse @ x @ inverse.mT

    def _direction_rule(self, resolution: int, *, folded: bool) -> Rule:
        if self.n not in (2, 3):
            raise NotImplementedError(f"the transforms are available on SPD(2) and SPD(3), not on SPD({self.n})")
        return chamber_rule(self.n, resolution, folded)

    def _into_chamber(self, height: Tensor) -> Tensor:
        return height.sort(-1).values

    def _horospherical_points(self, height: Tensor, offset: Tensor, u: Tensor, center: Tensor) -> Tensor:
        """``G T T^T G^T``, where ``T`` is lower triangular with diagonal ``exp(height)`` and ``G G^T = center``."""
        self._require_plane(_BLACK_BOXES)
        frame = u.mT @ torch.linalg.cholesky(u @ center @ u.mT)
        mixing = symmetrize(torch.einsum("kia,kjb->abkij", frame, frame))
        return torch.tensordot(plane.upright_points(height, offset), mixing, dims=2)

    def _horospherical_density(self, offset: Tensor) -> Tensor:
        return 2 ** (self.n * (self.n + 3) / 4) * hyperbolic.unbending_density(offset)

    def _radial_coordinates(self, x: Tensor) -> Tensor:
        return plane.radial_coordinates(x) if self.n == 2 else torch.linalg.eigvalsh(x).log() / 2

    def _radial_from_horospherical(self, height: Tensor, offset: Tensor) -> Tensor:
        self._require_plane(_BLACK_BOXES)
        return plane.radial_from_horospherical(height, offset)

    def _reach(self, center: Tensor) -> float:
        radial = self._radial_coordinates(center)
        return (math.log(_LARGEST_CONDITION) - 2 * float(radial[-1] - radial[0])) / math.sqrt(2)

    def _require_plane(self, feature: str) -> None:
        if self.n != 2:
            raise NotImplementedError(f"{feature} are available on SPD(2), not on SPD({self.n})")

    def _laplace_eigenvalue(self, lam: Tensor) -> Tensor:
        return -((lam**2).sum(-1) + float((self.varrho**2).sum())) / 4

    def _heat_kernel(self, time: float, x: Tensor, y: Tensor) -> Tensor:
        self._require_plane("heat kernels")
        return plane.heat_kernel(time, x, y)

    def _section(self, center: Tensor, plane: Tensor) -> Section:
        """The surface of constant determinant on which the leading two-by-two block varies."""
        if self.n == 1:
            raise ValueError("SPD(1) holds no surface to draw")
        coordinates = plane.new_zeros(*plane.shape[:-1], self.dim)
        coordinates[..., 0] = plane[..., 0] / math.sqrt(2)
        coordinates[..., 1] = -coordinates[..., 0]
        coordinates[..., self.n] = plane[..., 1]
        return Section(self.normal_point(center, coordinates), plane, ("stretch", "shear"))

    def _position(self, center: Tensor, x: Tensor) -> Tensor:
        coordinates = self._frame_coordinates(self.log(self.origin(device=x.device), self._recenter(center, x)))
        return torch.stack([(coordinates[..., 0] - coordinates[..., 1]) / math.sqrt(2), coordinates[..., self.n]], -1)
