"""The set of positive definite matrices, whatever its metric: its coordinates, its checks, and staying inside it."""

import math
from abc import abstractmethod
from typing import Any

import torch
from torch import Tensor

from .._numerics.definiteness import is_clearly_definite, singular_below, unit_diagonal
from .._numerics.eigen import Eigen
from .._numerics.fused import is_traced, may_hold
from .._numerics.matrices import congruence, diagonal, identity, is_definite, rotation, symmetrize, symmetrize64
from .._util.arguments import Device, common_dtype, whole
from ._manifold import HEADROOM, Fault, Manifold
from ._matrix_functions import expm

_EPSILON = torch.finfo(torch.float64).eps
# exp overflows float64 at 709.8.
_LARGEST_LOG = 700
SHRINKAGE = "; covariances of short or redundant recordings need shrinkage"


class Cone(Manifold):
    """Symmetric positive definite ``n x n`` matrices. The maps compute in float64, whatever their input."""

    _has_units = True
    _spectral_step: Any = None
    """Optional: a method ``(x, Q, f, eigen, reach)`` that computes ``exp(x, v)`` quickly for ``v = Q diag(f) Q^T``.

    ``eigen`` is the eigendecomposition of ``x``. Unless ``reach`` is None, ``v`` becomes ``reach v / sqrt(1 + |v|^2)``.
    """

    def __init__(self, n: int) -> None:
        super().__init__()
        self.n = whole("n", n, 1)
        self.dim = self.n * (self.n + 1) // 2
        self.point_shape = (self.n, self.n)

    def extra_repr(self) -> str:
        return f"n={self.n}"

    def origin(self, *, dtype: torch.dtype = torch.float64, device: Device = None) -> Tensor:
        return torch.eye(self.n, dtype=dtype, device=device)

    def project_tangent(self, x: Tensor, v: Tensor) -> Tensor:
        return symmetrize(torch.broadcast_tensors(x, v)[1].to(common_dtype(x, v)))

    def congruence(self, g: Tensor, x: Tensor) -> Tensor:
        """Compute ``g x g^T``. Tangent vectors move by the same formula.

        For an invertible ``g`` it is an isometry of ``SPD``, but in general not of ``SPDLogEuclidean``.

        Args:
            g: Matrices, of shape ``(..., n, n)``.
            x: Points or tangent vectors, of shape ``(..., n, n)``.

        Returns:
            Symmetric matrices, of shape ``(..., n, n)``.

        Example:
            >>> gm.SPD(2).congruence(torch.tensor([[1.0, 0.0], [2.0, 1.0]]), torch.eye(2))
            tensor([[1., 2.],
                    [2., 5.]])
        """
        dtype, x = common_dtype(g, x), symmetrize64(x)
        moved, is_point = symmetrize(congruence(g.double(), x)), is_definite(x.detach())[..., None, None]
        return torch.where(is_point, round_to_cone(moved, dtype), moved.to(dtype)).contiguous()

    def _invertible(self, generator: Tensor) -> Tensor:
        """A ``g`` for ``congruence``: the exponential of the symmetric part, after the skew part's rotation."""
        return expm(generator) @ rotation(generator)

    @abstractmethod
    def _recenter(self, x: Tensor, old: Tensor, log_new: Tensor) -> Tensor:
        """``x`` under the isometry that slides ``old`` to the identity, and on to ``expm(log_new)``, in float64."""

    def _gyro_step(self, x: Tensor, v: Tensor) -> Tensor:
        """``sqrt(l) x sqrt(l)`` for ``l = expm(v)``, where ``v`` is flattened."""
        root = expm(v.double().unflatten(-1, self.point_shape) / 2)
        return self.round_point(symmetrize(root @ x.double() @ root), x.dtype)

    def _frame_coordinates(self, v: Tensor) -> Tensor:
        return symmetric_coordinates(v)

    def round_point(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        return x if x.dtype == dtype else round_to_cone(x, dtype)

    def _faults(self, x: Tensor, tolerance: float, dtype: torch.dtype) -> list[Fault]:
        return [asymmetry(x, tolerance * diagonal(x).abs()), indefiniteness(x, dtype, SHRINKAGE)]


def symmetric_matrix(coordinates: Tensor, n: int) -> Tensor:
    """The first ``n`` coordinates fill the diagonal, the others the entries below it, row by row. It keeps the norm."""
    rows, columns = torch.tril_indices(n, n, -1, device=coordinates.device)
    matrix = torch.diag_embed(coordinates[..., :n])
    matrix[..., rows, columns] = math.sqrt(2) * coordinates[..., n:]
    return symmetrize(matrix)


def symmetric_coordinates(matrix: Tensor) -> Tensor:
    """The inverse of ``symmetric_matrix``."""
    rows, columns = torch.tril_indices(matrix.shape[-1], matrix.shape[-1], -1, device=matrix.device)
    return torch.cat([diagonal(matrix), math.sqrt(2) * matrix[..., rows, columns]], -1)


def asymmetry(x: Tensor, allowed: Tensor, kind: str = "symmetric") -> Fault:
    """Entry ``(i, j)`` may differ from its mirror image by the geometric mean of ``allowed_i`` and ``allowed_j``."""
    root = allowed.sqrt()
    skew = (x - x.mT).abs()
    return Fault(
        (skew > root[..., :, None] * root[..., None, :]).flatten(-2).any(-1),
        lambda row: f"is not {kind} (entries differ by {float(skew[row].max()):.3g})",
    )


def indefiniteness(x: Tensor, dtype: torch.dtype, advice: str = "") -> Fault:
    """``advice`` follows the description of a matrix that is singular to within the rounding of ``dtype``."""

    def describe(row: tuple[int, ...]) -> str:
        correlations = unit_diagonal(x[row])
        if correlations.isfinite().all():
            smallest = float(torch.linalg.eigvalsh(correlations)[0])
            if smallest > -singular_below(dtype):
                return (
                    f"is not positive definite: it is singular to within the rounding of {dtype} (smallest "
                    f"eigenvalue {smallest:.3g} on a unit diagonal){advice}"
                )
        smallest = float(torch.linalg.eigvalsh(x[row] / 2 + x[row].mT / 2)[0])
        return f"is not positive definite (smallest eigenvalue {smallest:.3g})"

    return Fault(~is_clearly_definite(x, dtype), describe)


def within_range(eigen: Eigen, scale: Tensor, dtype: torch.dtype) -> tuple[Eigen, Tensor]:
    """``eigen``, cut so that its exponential times ``scale`` fits ``dtype``, and which matrices were left whole."""
    most = (math.log(torch.finfo(dtype).max / HEADROOM) - scale.detach().log()).clamp(0, _LARGEST_LOG)[..., None]
    return Eigen(eigen.values.clamp(max=most), eigen.vectors), ~(eigen.values > most).any(-1)[..., None, None]


def _margin(matrix: Tensor) -> float:
    """If Cholesky's method accepts a matrix with a diagonal this much smaller, it accepts the matrix on any machine."""
    return (4 if matrix.is_complex() else 2) * matrix.shape[-1] * _EPSILON


def could_be_singular(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """Which of the matrices, which are rounded to ``dtype``, might fail ``check_point``, as ``(..., 1, 1)``."""
    trial = matrix.detach().to(torch.complex128 if matrix.is_complex() else torch.float64, copy=True)
    diagonal(trial).mul_(1 - singular_below(dtype) - _margin(matrix)).sub_(HEADROOM * torch.finfo(dtype).tiny / 2)
    return ~is_definite(trial)[..., None, None]


def round_to_cone(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """Round a product ``G G^T`` to ``dtype``, and raise the diagonal of a result that could count as singular.

    It first gains an amount that cures underflow. If that is not enough, it gains a few last digits as well.
    """
    n, rounded, info = matrix.shape[-1], matrix.to(dtype), torch.finfo(dtype)
    unsafe = could_be_singular(rounded, dtype)
    if not is_traced(rounded) and not may_hold(unsafe):
        return rounded
    eye = identity(rounded)
    rounded = rounded + HEADROOM * info.tiny * eye * unsafe
    lift = rounded.detach() * (singular_below(dtype) + n * info.eps + 2 * _margin(matrix))
    return rounded + torch.where(could_be_singular(rounded, dtype) & (eye > 0), lift, 0.0)
