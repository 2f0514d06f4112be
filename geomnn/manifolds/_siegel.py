"""Siegel's upper half space."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._numerics.elementary import dot
from .._numerics.fused import is_traced, may_hold
from .._numerics.matrices import cholesky, identity, matmul
from .._numerics.smooth import safe_sqrt
from .._util.arguments import Device, common_dtype, shaped, whole
from . import _horospherical_coordinates as hyperbolic
from . import _siegel_kernels as kernels
from ._affine_invariant import BLACK_BOXES
from ._cone import asymmetry, indefiniteness, round_to_cone, symmetric_coordinates, symmetric_matrix
from ._densities import Terms
from ._manifold import Fault
from ._roots import RootSystem, constant_terms, remembered
from ._symmetric_space import SymmetricSpace
from ._unitary import LagrangianFlagBoundary

# Where no entry differs this much from the origin's, the logarithm of a pivot would lose over two digits.
_NEAR = 0.01


class Siegel(SymmetricSpace):
    """The Siegel upper half-space: complex symmetric ``n x n`` matrices ``Z = X + iY`` with ``Y`` positive definite.

    The metric is ``tr(Y^-1 dX Y^-1 dX + Y^-1 dY Y^-1 dY)``, so ``Siegel(1)`` is the half-plane of curvature -1, and the
    points with ``X = 0`` are ``SPD(n)``. The origin is ``iI``, and the rank is ``n``.

    A point has shape ``(n, n, 2)``, as ``torch.view_as_real`` gives it. A boundary point is a unitary matrix of that
    shape; the signs of its rows do not matter. The maps compute in float64, whatever their input.

    Args:
        n: The size of the matrices. ``dim`` is ``n (n + 1)``.

    Example:
        >>> z = torch.view_as_real(torch.tensor([[3j, 0], [0, 1j]], dtype=torch.complex128))
        >>> gm.Siegel(2).dist(gm.Siegel(2).origin(), z)  # log 3
        tensor(1.0986, dtype=torch.float64)
    """

    def __init__(self, n: int) -> None:
        super().__init__()
        self.n = self.rank = whole("n", n, 1)
        self.dim = self.n * (self.n + 1)
        self.point_shape = self.boundary_shape = (self.n, self.n, 2)
        self.boundary = LagrangianFlagBoundary(self.n)

    def extra_repr(self) -> str:
        return f"n={self.n}"

    def _shaped(self, **given: Any) -> list[Tensor]:
        return [shaped(name, value, self.point_shape) for name, value in given.items()]

    # The set

    def origin(self, *, dtype: torch.dtype = torch.float64, device: Device = None) -> Tensor:
        return torch.nn.functional.pad(torch.eye(self.n, dtype=dtype, device=device)[..., None], (1, 0))

    def round_point(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        return x if x.dtype == dtype else torch.stack([x[..., 0].to(dtype), round_to_cone(x[..., 1], dtype)], -1)

    def _faults(self, x: Tensor, tolerance: float, dtype: torch.dtype) -> list[Fault]:
        real, imag = x.unbind(-1)
        indefinite = indefiniteness(imag, dtype)
        return [
            asymmetry(real, tolerance * x.abs().amax((-2, -1))),
            asymmetry(imag, tolerance * imag.diagonal(dim1=-2, dim2=-1).abs()),
            Fault(indefinite.rows, lambda row: f"has an imaginary part that {indefinite.describe(row)}"),
        ]

    def project_tangent(self, x: Tensor, v: Tensor) -> Tensor:
        x, v = torch.broadcast_tensors(*self._shaped(x=x, v=v))
        return kernels.join(kernels.split(v), common_dtype(x, v))

    # The Riemannian maps

    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        point, *vectors = map(kernels.split, self._shaped(x=x, u=u, v=v))
        factor = cholesky(point[1])
        (a, b), (c, d) = (kernels.whitened(factor, vector) for vector in vectors)
        return (a * c + b * d).sum((-2, -1)).to(common_dtype(x, u, v))

    def riemannian_gradient(self, x: Tensor, g: Tensor) -> Tensor:
        point, covector = map(kernels.split, self._shaped(x=x, g=g))
        return kernels.join(kernels.moved(point[1], covector), common_dtype(x, g))

    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        return kernels.exp(*self._shaped(x=x, v=v))

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        return kernels.log(*self._shaped(x=x, y=y))

    def sqdist(self, x: Tensor, y: Tensor) -> Tensor:
        return kernels.sqdist(*self._shaped(x=x, y=y)).to(common_dtype(x, y))

    def dist(self, x: Tensor, y: Tensor) -> Tensor:
        return safe_sqrt(kernels.sqdist(*self._shaped(x=x, y=y))).to(common_dtype(x, y))

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        return kernels.transport(*self._shaped(x=x, y=y, v=v))

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        """Compute the point with normal ``coordinates`` about ``center``, as ``Manifold.normal_point`` does.

        The frame is that of the origin, moved to the centre by ``translate``. The coordinates are those of ``SPD``,
        alternately for the real and the imaginary part. So the first two span the half-plane in which only the leading
        entry varies.
        """
        upright = tuple(symmetric_matrix(coordinates[..., part::2].double(), self.n) for part in (0, 1))
        step = kernels.join(kernels.moved(cholesky(kernels.split(center)[1]), upright), torch.float64)
        return self.round_point(self.exp(center.double(), step), common_dtype(center, coordinates))

    def _frame_coordinates(self, v: Tensor) -> Tensor:
        return torch.stack([symmetric_coordinates(part) for part in v.unbind(-1)], -1).flatten(-2)

    # The contract of a symmetric space

    @property
    def roots(self) -> RootSystem:  # type: ignore[override]
        """The roots ``(e_j - e_i) / 2`` and ``(e_j + e_i) / 2`` for ``i < j``, and ``e_j``, of multiplicity one."""
        return remembered(_roots, self.n)

    def _terms(self) -> Terms:
        return constant_terms(_roots, self.n)

    @property
    def length_scale(self) -> float:
        return 1.0

    def _make_varrho(self, device: Device) -> Tensor:
        """``j / 2`` for ``j = 1, ..., n``."""
        return torch.arange(1, self.n + 1, dtype=torch.float64, device=device) / 2

    def composite_distance(self, x: Any, u: Any) -> Tensor:
        """Compute ``<x,u>``, which locates the horosphere through ``x`` with normal ``u``.

        For ``x = Z`` and ``u = A + iB``, it is the logarithm of the pivots ``D`` in
        ``Im((A Z + B)(A - B Z)^-1) = L D L^T``. If ``u`` is the identity, those are the pivots of ``Y``.

        Args:
            x: Points, of shape ``(..., n, n, 2)``.
            u: Boundary points (unitary matrices), of shape ``(..., n, n, 2)``.

        Returns:
            A tensor of shape ``(..., n)``.

        Example:
            >>> z = torch.view_as_real(torch.tensor([[5 + 2j, 0], [0, 3j]]))
            >>> gm.Siegel(2).composite_distance(z, torch.view_as_real(torch.eye(2) + 0j))  # log 2 and log 3
            tensor([0.6931, 1.0986])
        """
        x = shaped("x", x, self.point_shape)
        u = shaped("u", u, self.boundary_shape, x.device)
        dtype, x, u = common_dtype(x, u), x.double(), u.double()
        origin = self.origin(device=x.device)
        is_near = (x - origin).abs().amax((-3, -2, -1)) < _NEAR
        if not is_traced(x) and not may_hold(is_near):
            return _log_pivots(x, u).to(dtype)
        near = _log_pivots_near_origin(torch.where(is_near[..., None, None, None], x, origin), u)
        return torch.where(is_near[..., None], near, _log_pivots(x, u)).to(dtype)

    def translate(self, center: Tensor, x: Tensor, *, inverse: bool = False) -> Tensor:
        """Compute ``X + L x L^T``, where ``center = X + i L L^T``. ``inverse`` undoes that map."""
        (shift, square), (real, imag) = kernels.split(center), kernels.split(x)
        factor = cholesky(square)
        if inverse:
            return kernels.join(kernels.whitened(factor, (real - shift, imag)), x.dtype)
        real, imag = kernels.moved(factor, (real, imag))
        return kernels.join((real + shift, imag), x.dtype)

    def translate_boundary(self, center: Tensor, u: Tensor, *, inverse: bool = False) -> Tensor:
        """Move the boundary points ``u`` by the isometry of ``translate``.

        The lower rows of the symplectic matrix of ``u`` are multiplied by the inverse isometry, and then
        orthonormalised from the last row up.
        """
        opposite = center if inverse else self.translate(center, self.origin(device=center.device), inverse=True)
        left, right = _lower_rows(opposite, u).chunk(2, -1)
        return self.boundary.project(torch.stack([right, -left], -1).flip(-3)).flip(-3)

    def radial_coordinates(self, x: Tensor) -> Tensor:
        """Compute the ``d >= 0``, in ascending order, for which a rotation takes ``x`` to ``i diag(exp(d))``."""
        squares = kernels.Geodesic(self.origin(device=x.device), x, vectors=False).squares
        return 2 * squares.sort(-1).values[..., :: squares.shape[-1] // self.n].sqrt().asinh()

    def horospherical_chart(self, height: Tensor, offset: Tensor, u: Tensor) -> Tensor:
        self._require_rank_one()
        upright = torch.complex(hyperbolic.arc_length(offset) * (height / 2).exp(), height.exp())
        cosine, sine = u[:, 0, 0].unbind(-1)
        below = sine * upright + cosine
        real = ((cosine * upright - sine) / below).real
        return torch.stack([real, upright.imag / below.abs() ** 2], -1)[..., None, None, :]

    def horospherical_density(self, offset: Tensor) -> Tensor:
        self._require_rank_one()
        return hyperbolic.arc_length_jacobian(offset)

    def _require_rank_one(self) -> None:
        if self.n != 1:
            raise NotImplementedError(f"{BLACK_BOXES} are available on Siegel(1), not on Siegel({self.n})")


def _rotation_rows(u: Tensor) -> Tensor:
    """``[-B, A]``, the lower rows of the rotation ``[[A, B], [-B, A]]``."""
    return torch.cat([-u[..., 1], u[..., 0]], -1)


def _times(rows: Tensor, top: Sequence[Tensor], bottom: Sequence[Tensor]) -> Tensor:
    """``rows`` times a block matrix. Where many points meet many boundary points, this is one large matrix product."""
    matrix = torch.cat([torch.cat(list(top), -1), torch.cat(list(bottom), -1)], -2)
    return torch.einsum("...ik,...kj->ij...", rows, matrix).movedim((0, 1), (-2, -1))


def _lower_rows(z: Tensor, u: Tensor) -> Tensor:
    """``F = [-B, A] g``, where the isometry ``g = [[L, X L^-T], [0, L^-T]]`` takes the origin to ``z``."""
    real, imag = kernels.split(z)
    factor = cholesky(imag)
    back = kernels.inverse(factor).mT
    return _times(_rotation_rows(u), (factor, matmul(real, back)), (torch.zeros_like(back), back))


def _log_pivots(z: Tensor, u: Tensor) -> Tensor:
    """The rotated ``Y`` is the inverse of ``F F^T``, whose pivots Gram-Schmidt finds, from the last row of ``F`` up."""
    rows, squares = _lower_rows(z, u), []
    while rows.shape[-2]:
        last, rows = rows[..., -1:, :], rows[..., :-1, :]
        squares.append(dot(last, last))
        rows = torch.addcmul(rows, (dot(rows, last) / squares[-1])[..., None], last, value=-1)
    return -_joined(squares[::-1]).log()


def _log_pivots_near_origin(z: Tensor, u: Tensor) -> Tensor:
    """The same by elimination on ``F F^T - I``, which keeps the relative accuracy of a small result."""
    (real, imag), rows = kernels.split(z), _rotation_rows(u)
    back, rise = kernels.inverse(cholesky(imag)), imag - identity(imag)
    inverse = matmul(back.mT, back)
    ratio = matmul(real, inverse)
    half = _times(rows, (rise + matmul(ratio, real), ratio), (ratio.mT, -matmul(inverse, rise)))
    excess = torch.add(
        *(matmul(left, right.mT) for left, right in zip(half.chunk(2, -1), rows.chunk(2, -1), strict=True))
    )
    pivots = []
    while excess.shape[-1]:
        pivots.append(excess[..., -1:, -1])
        column = excess[..., :-1, -1:]
        excess = excess[..., :-1, :-1] - column * column.mT / (1 + pivots[-1][..., None])
    return -_joined(pivots[::-1]).log1p()


def _joined(columns: list[Tensor]) -> Tensor:
    """Side by side, but stored one after another, which is quicker for all that follows."""
    return torch.stack([column[..., 0] for column in columns]).movedim(0, -1)


def _roots(n: int) -> RootSystem:
    axes = np.eye(n)
    later, earlier = (axes[index] for index in np.tril_indices(n, -1))
    return RootSystem(np.concatenate([(later - earlier) / 2, (later + earlier) / 2, axes]), np.ones(n * n))
