"""Hermitian positive definite matrices with the affine-invariant metric."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._numerics.complex_matrices import as_complex, as_pairs, embed, unembed, working_form
from .._numerics.matrices import (
    cholesky,
    congruence,
    diagonal,
    is_definite,
    log_determinant,
    rotation,
    symmetrize,
    symmetrize64,
)
from .._numerics.smooth import safe_sqrt
from .._util.arguments import Device, common_dtype, finite, shaped, whole
from . import _hpd_harmonic as harmonic
from . import _hpd_kernels as kernels
from . import _hpd_plane as plane
from . import _spd_kernels as real
from ._affine_invariant import AffineInvariant
from ._cone import SHRINKAGE, asymmetry, indefiniteness, symmetric_coordinates, symmetric_matrix
from ._heat import read_time
from ._manifold import Fault
from ._unitary import ComplexFlagBoundary


class HPD(AffineInvariant):
    """Hermitian positive definite ``n x n`` matrices, with the affine-invariant metric ``tr(x^-1 u x^-1 v)``.

    The formulas of ``SPD`` hold, with the conjugate transpose ``^*`` for the transpose. The origin is the identity, and
    the rank is ``n``.

    A point has shape ``(n, n, 2)``, as ``torch.view_as_real`` gives it. A boundary point is a unitary matrix of that
    shape, whose leading rows span a flag; the phases of the rows do not matter. The maps compute in float64, whatever
    their input.

    Args:
        n: The size of the matrices. ``dim`` is ``n^2``.

    Example:
        >>> x = torch.view_as_real(torch.tensor([[2, 1j], [-1j, 2]], dtype=torch.complex128))  # eigenvalues 1 and 3
        >>> gm.HPD(2).dist(gm.HPD(2).origin(), x)  # log 3
        tensor(1.0986, dtype=torch.float64)
    """

    _multiplicity = 2
    _has_units = True

    def __init__(self, n: int) -> None:
        super().__init__()
        self.n = self.rank = whole("n", n, 1)
        self.dim = self.n**2
        self.point_shape = self.boundary_shape = (self.n, self.n, 2)
        self.boundary = ComplexFlagBoundary(self.n)

    def extra_repr(self) -> str:
        return f"n={self.n}"

    def _shaped(self, **given: Any) -> list[Tensor]:
        return [shaped(name, value, self.point_shape) for name, value in given.items()]

    # The set

    def origin(self, *, dtype: torch.dtype = torch.float64, device: Device = None) -> Tensor:
        return unembed(torch.eye(2 * self.n, dtype=dtype, device=device))

    def round_point(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        return x if x.dtype == dtype else kernels.round_pairs(x, dtype)

    def _faults(self, x: Tensor, tolerance: float, dtype: torch.dtype) -> list[Fault]:
        x = embed(x)
        return [asymmetry(x, tolerance * diagonal(x).abs(), "Hermitian"), indefiniteness(x, dtype, SHRINKAGE)]

    def project_tangent(self, x: Tensor, v: Tensor) -> Tensor:
        x, v = torch.broadcast_tensors(*self._shaped(x=x, v=v))
        return unembed(symmetrize(embed(v.to(common_dtype(x, v)))))

    # The Riemannian maps

    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        return (real.inner(*map(embed, self._shaped(x=x, u=u, v=v))) / 2).to(common_dtype(x, u, v))

    def riemannian_gradient(self, x: Tensor, g: Tensor) -> Tensor:
        point, covector = (symmetrize64(embed(each)) for each in self._shaped(x=x, g=g))
        return unembed(symmetrize(congruence(point, covector))).to(common_dtype(x, g))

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

    def congruence(self, g: Tensor, x: Tensor) -> Tensor:
        """Compute ``g x g^*``, an isometry for every invertible ``g``. Tangent vectors move by the same formula.

        Args:
            g: Complex matrices, of shape ``(..., n, n, 2)``.
            x: Points or tangent vectors, of shape ``(..., n, n, 2)``.

        Returns:
            Hermitian matrices, of shape ``(..., n, n, 2)``.

        Example:
            >>> gm.HPD(1).congruence(torch.tensor([[[3.0, 4.0]]]), torch.tensor([[[2.0, 0.0]]]))[..., 0]  # 2 |3 + 4i|^2
            tensor([[50.]])
        """
        dtype = common_dtype(g, x)
        g, x = (embed(each.double()) for each in self._shaped(g=g, x=x))
        moved = unembed(symmetrize(congruence(g, x)))
        is_point = is_definite(symmetrize(x.detach()))[..., None, None, None]
        return torch.where(is_point, kernels.round_pairs(moved, dtype), moved.to(dtype))

    def _invertible(self, generator: Tensor) -> Tensor:
        """A ``g`` for ``congruence``: the exponential of the Hermitian part, after the skew part's rotation."""
        origin = self.origin(device=generator.device)
        stretch = self.exp(origin, self.project_tangent(origin, generator))
        return unembed(embed(stretch) @ rotation(embed(generator)))

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        """Compute the point with normal ``coordinates`` about ``center``, as ``Manifold.normal_point`` does.

        The frame is that of the identity, moved by the Cholesky factor of the centre. The coordinates are those of the
        real part, as on ``SPD``, and then the imaginary parts below the diagonal.
        """
        even, odd = coordinates.double().tensor_split([self.n * (self.n + 1) // 2], -1)
        lower = symmetric_matrix(torch.nn.functional.pad(odd, (self.n, 0)), self.n).tril()
        upright = torch.stack([symmetric_matrix(even, self.n), lower - lower.mT], -1)
        step = unembed(congruence(cholesky(symmetrize64(embed(center))), embed(upright)))
        return self.round_point(self.exp(center.double(), step), common_dtype(center, coordinates))

    def _frame_coordinates(self, v: Tensor) -> Tensor:
        return torch.cat([symmetric_coordinates(v[..., 0]), symmetric_coordinates(v[..., 1])[..., self.n :]], -1)

    def _hessian(self, mean: Tensor, x: Tensor, weights: Tensor) -> Callable[[Tensor], Tensor]:
        doubled = real.hessian(embed(mean), embed(x), weights)
        return lambda v: unembed(doubled(embed(v)))

    def _inverse(self, x: Tensor) -> Tensor:
        return as_pairs(torch.linalg.inv(as_complex(x))).to(x.dtype)

    def _log_determinant(self, x: Tensor) -> Tensor:
        if self.n == 2:
            return (x[..., 0, 0, 0] * x[..., 1, 1, 0] - x[..., 1, 0, 0] ** 2 - x[..., 1, 0, 1] ** 2).log()
        return log_determinant(as_complex(x)).to(x.dtype)

    # The contract of a symmetric space

    def composite_distance(self, x: Any, u: Any) -> Tensor:
        """Compute ``<x,u>``, which locates the horosphere through ``x`` with normal ``u``.

        It is half the logarithm of the pivots ``D`` in ``u x u^* = L D L^*``.

        Args:
            x: Points, of shape ``(..., n, n, 2)``.
            u: Boundary points (unitary matrices), of shape ``(..., n, n, 2)``.

        Returns:
            A tensor of shape ``(..., n)``.

        Example:
            >>> x = torch.view_as_real(torch.tensor([[4, 2j], [-2j, 10]]))  # pivots 4 and 9
            >>> gm.HPD(2).composite_distance(x, torch.view_as_real(torch.eye(2) + 0j))  # log 2 and log 3
            tensor([0.6931, 1.0986])
        """
        x = shaped("x", x, self.point_shape)
        u = shaped("u", u, self.boundary_shape, x.device)
        if self.n == 2:
            return plane.composite_distance(x.double(), u.double()).to(common_dtype(x, u))
        point, flag = (working_form(*each.double().unbind(-1)) for each in (x, u))
        roots = diagonal(cholesky(congruence(flag, symmetrize(point)))).real
        return roots[..., :: roots.shape[-1] // self.n].log().to(common_dtype(x, u))

    def spherical_function(self, lam: Any, x: Any) -> Tensor:
        """Compute the mean over ``u`` of ``exp((i lam + varrho).<x,u>)``, for ``lam`` of shape ``(..., n)``.

        It is complex, has a closed form, and is available up to ``n = 6``. Repeated eigenvalues or frequencies cost no
        digits.
        """
        if self.n > harmonic.LARGEST_SPHERICAL:
            raise NotImplementedError(
                f"the spherical function is available up to HPD({harmonic.LARGEST_SPHERICAL}), not on HPD({self.n})"
            )
        if self.n == 1:
            return super().spherical_function(lam, x)
        self.check_point(x)
        x = shaped("x", x, self.point_shape)
        lam = finite("lam", lam, (self.n,), x.device) / self.horosphere_spacing
        value = harmonic.spherical_function(lam, self.origin(device=x.device), x.double())
        return value.to(torch.promote_types(x.dtype, torch.complex64))

    def heat_kernel(self, time: float, x: Tensor, y: Tensor) -> Tensor:
        """Compute the kernel of ``exp(time * Laplacian)`` at the points ``x`` and ``y``, in closed form.

        For ``n > 2``, second derivatives, ``torch.func`` and compiled code take ``O(n^6)`` operations for each pair.
        """
        if self.n == 1:
            return super().heat_kernel(time, x, y)
        x, y = self._shaped(x=x, y=y)
        return harmonic.heat_kernel(read_time(time), x.double(), y.double()).to(common_dtype(x, y))

    def translate(self, center: Tensor, x: Tensor, *, inverse: bool = False) -> Tensor:
        """Compute ``L x L^*``, where ``L`` is the Cholesky factor of ``center``. ``inverse`` undoes that map."""
        factor = torch.linalg.cholesky(as_complex(center))
        factor = torch.linalg.inv(factor) if inverse else factor
        return as_pairs(factor @ as_complex(x) @ factor.mH)

    def translate_boundary(self, center: Tensor, u: Tensor, *, inverse: bool = False) -> Tensor:
        """Move ``u`` by the isometry of ``translate``, by Gram-Schmidt on the rows of ``u L^-1``."""
        factor = torch.linalg.cholesky(as_complex(center))
        return self.boundary.project(as_pairs(as_complex(u) @ (factor if inverse else torch.linalg.inv(factor))))

    def radial_coordinates(self, x: Tensor) -> Tensor:
        if self.n == 2:
            return plane.radial_coordinates(x)
        return torch.linalg.eigvalsh(as_complex(x)).log() / 2

    def _boundary_towards(self, x: Tensor) -> Tensor:
        return as_pairs(torch.linalg.eigh(as_complex(x)).eigenvectors.mH.resolve_conj())

    def centered_chart(self, center: Tensor, height: Tensor, offset: Tensor, u: Tensor) -> Tensor:
        """Compute the points of ``horospherical_chart`` about ``center``, as ``SymmetricSpace.centered_chart`` does.

        They are ``G T T^* G^*``, where ``T`` is lower triangular with diagonal ``exp(height)`` and ``G G^* = center``.
        The chart is available up to ``n = 2``.
        """
        if self.n == 1:
            return center * (2 * height).exp()[:, None, :, None, None].expand(-1, len(u), 1, 1, 1)
        self._require_rank_two()
        flags = as_complex(u)
        frames = flags.mH @ torch.linalg.cholesky(flags @ as_complex(center) @ flags.mH)
        return plane.chart(frames, height, offset)
