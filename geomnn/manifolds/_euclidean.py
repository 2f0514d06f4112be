"""Flat space, as a manifold and as the limit of hyperbolic space."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._numerics.elementary import dot
from .._numerics.fused import full_product
from .._numerics.pairwise_sqdist import squared_chords
from .._numerics.smooth import safe_sqrt
from .._util.arguments import Device, common_dtype, finite, shaped, whole
from ._boundary import SphereBoundary, complete_frame, direction_of
from ._densities import Terms
from ._mean import weighted_sum
from ._roots import RankOne, RootSystem, constant_terms, remembered
from ._sphere_harmonics import SphereHarmonics
from ._spherical import spherical_function
from ._symmetric_space import SymmetricSpace, _Default

# Flat space has no scale of its own. The transforms look for a function this far from where they start.
_RESOLVABLE = 1e3


class Euclidean(SymmetricSpace):
    """Flat space ``R^dim``, as a manifold and as the limit of hyperbolic space at zero curvature.

    Here ``exp(x, v) = x + v`` and ``log(x, y) = y - x``. A boundary point is a unit vector, ``<x,u> = x . u`` and
    ``varrho = 0``. So the rank is one, the horospheres are hyperplanes, and the transforms are the classical Fourier
    and ridgelet transforms.

    Args:
        dim: The dimension. Points and boundary points have shape ``(dim,)``.

    Example:
        >>> plane, x = gm.Euclidean(2), torch.tensor([3.0, 4.0])
        >>> plane.dist(torch.zeros(2), x), plane.composite_distance(x, torch.tensor([0.0, 1.0]))
        (tensor(5.), tensor([4.]))
    """

    rank = 1
    harmonics = _Default(lambda space: space._harmonics())
    _curvature_sign = 0.0

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = whole("dim", dim, 1)
        self.point_shape = self.boundary_shape = (self.dim,)

    def extra_repr(self) -> str:
        return f"dim={self.dim}"

    def origin(self, *, dtype: torch.dtype = torch.float64, device: Device = None) -> Tensor:
        return torch.zeros(self.dim, dtype=dtype, device=device)

    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        return dot(self.project_tangent(x, u), v)

    def project_tangent(self, x: Tensor, v: Tensor) -> Tensor:
        return torch.zeros_like(x) + v

    def riemannian_gradient(self, x: Tensor, g: Tensor) -> Tensor:
        return self.project_tangent(x, g)

    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        return x + v

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        return y - x

    def dist(self, x: Tensor, y: Tensor) -> Tensor:
        return safe_sqrt(self.sqdist(x.double(), y)).to(common_dtype(x, y))

    def _pairwise(self, x: Tensor, y: Tensor) -> Tensor:
        dtype = common_dtype(x, y)
        return safe_sqrt(squared_chords(x.to(dtype), y.to(dtype))).to(dtype)

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        return self.project_tangent(x, self.project_tangent(y, v))

    def _mean(self, x: Tensor, weights: Tensor) -> Tensor:
        return weighted_sum(weights, x).to(common_dtype(x))

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        return center + coordinates

    def _frame_coordinates(self, v: Tensor) -> Tensor:
        return v

    @property
    def roots(self) -> RootSystem:  # type: ignore[override]
        return remembered(_roots, self.dim)

    def _harmonics(self) -> Callable[[int], SphereHarmonics] | None:
        return functools.partial(SphereHarmonics, dim=self.dim) if self.dim > 1 else None

    def _terms(self) -> Terms:
        return constant_terms(_roots, self.dim)

    def _rank_one(self) -> RankOne:
        return RankOne(0.0, self.dim - 1)

    @property
    def boundary(self) -> SphereBoundary:  # type: ignore[override]
        return SphereBoundary(self.dim)

    def _make_varrho(self, device: Device) -> Tensor:
        return torch.zeros(1, dtype=torch.float64, device=device)

    def composite_distance(self, x: Any, u: Any) -> Tensor:
        x = shaped("x", x, self.point_shape)
        return dot(x, shaped("u", u, self.boundary_shape, x.device))[..., None]

    def spherical_function(self, lam: Any, x: Any) -> Tensor:
        """Compute the mean of ``cos(lam x . u)`` over unit vectors ``u``, which is a Bessel function of ``lam |x|``.

        The error is absolute, and below 1e-13.

        Args:
            lam: Frequencies, of shape ``(..., 1)``.
            x: Points, of shape ``(..., dim)``.

        Returns:
            A real tensor of shape ``(...)``.

        Example:
            >>> gm.Euclidean(3).spherical_function(torch.tensor([1.0]), torch.tensor([1.0, 0.0, 0.0]))  # sin(1) / 1
            tensor(0.8415)
        """
        self.check_point(x)
        x = shaped("x", x, self.point_shape)
        lam = finite("lam", lam, (1,), x.device)[..., 0]
        return spherical_function(self.dim, lam, dot(x.double(), x), 0.0).to(x.dtype)

    def busemann(self, x: Tensor, u: Tensor, bias: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        normals = -u.to(x.dtype)
        return bias + full_product(x, normals.T), lambda coefficients: full_product(coefficients, normals)

    def _boundary_towards(self, x: Tensor) -> Tensor:
        return direction_of(x)

    def translate(self, center: Tensor, x: Tensor, *, inverse: bool = False) -> Tensor:
        return x - center if inverse else x + center

    def translate_boundary(self, center: Tensor, u: Tensor, *, inverse: bool = False) -> Tensor:
        return u

    def horospherical_chart(self, height: Tensor, offset: Tensor, u: Tensor) -> Tensor:
        return torch.einsum("na,kab->nkb", torch.cat([height, offset], -1), complete_frame(u))

    def horospherical_density(self, offset: Tensor) -> Tensor:
        return offset.new_ones(offset.shape[:-1])

    def chart_radial_coordinates(self, height: Tensor, offset: Tensor) -> Tensor:
        return torch.cat([height, offset], -1).norm(dim=-1, keepdim=True)

    def resolvable_radius(self, center: Tensor) -> float:
        return _RESOLVABLE

    def section_position(self, center: Tensor, x: Tensor) -> Tensor:
        return x[..., :2]


def _roots(dim: int) -> RootSystem:
    return RootSystem.flat(dim)
