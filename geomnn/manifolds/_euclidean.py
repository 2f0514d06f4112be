"""Flat space, as a manifold and as the limit of hyperbolic space."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._numerics.arguments import Device, common_dtype, finite, shaped, whole
from .._numerics.chords import squared_chords
from .._numerics.elementary import dot
from .._numerics.fused import full_product
from .._numerics.smooth import root
from ._frames import complete_frame
from ._mean import weighted_sum
from ._rank_one import RankOneSpace
from ._spherical import spherical_function
from ._symmetric_space import Section

# Flat space has no scale of its own. The transforms look for a function this far from where they start.
_REACH = 1e3


class Euclidean(RankOneSpace):
    """``R^dim``. Its horospheres are hyperplanes: ``<x,u> = x . u`` and ``varrho = 0``."""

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
        return root(self.sqdist(x.double(), y)).to(common_dtype(x, y))

    def _pairwise(self, x: Tensor, y: Tensor) -> Tensor:
        dtype = common_dtype(x, y)
        return root(squared_chords(x.to(dtype), y.to(dtype))).to(dtype)

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        return self.project_tangent(x, self.project_tangent(y, v))

    def _mean(self, x: Tensor, weights: Tensor) -> Tensor:
        return weighted_sum(weights, x).to(common_dtype(x))

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        return center + coordinates

    def _frame_coordinates(self, v: Tensor) -> Tensor:
        return v

    @property
    def varrho(self) -> Tensor:
        return torch.zeros(1, dtype=torch.float64)

    def composite_distance(self, x: Any, u: Any) -> Tensor:
        x = shaped("x", x, self.point_shape)
        return dot(x, shaped("u", u, self.boundary_shape, x.device))[..., None]

    def plancherel(self, lam: Any) -> Tensor:
        """Fourier's density in polar coordinates, halved because ``lam`` takes both signs."""
        lam = shaped("lam", lam, (1,))[..., 0]
        if self.dim == 1:
            return lam**0 / (2 * math.pi)
        # The constant goes inside the power, since either may overflow alone.
        log_constant = -self.dim / 2 * math.log(4 * math.pi) - math.lgamma(self.dim / 2)
        return ((lam.double().abs() * math.exp(log_constant / (self.dim - 1))) ** (self.dim - 1)).to(lam.dtype)

    def spherical_function(self, lam: Any, x: Any) -> Tensor:
        """Real: the mean of ``cos(lam x . u)``, a Bessel function. The error is absolute, and below 1e-13."""
        self.check_point(x)
        x = shaped("x", x, self.point_shape)
        phase = finite("lam", lam, (1,), x.device)[..., 0] * root(dot(x.double(), x))
        return spherical_function(self.dim, phase, phase.new_zeros(())).to(x.dtype)

    @property
    def _length_scale(self) -> float:
        return 1.0

    def _busemann(self, x: Tensor, u: Tensor, bias: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        normals = -u.to(x.dtype)
        return bias + full_product(x, normals.T), lambda coefficients: full_product(coefficients, normals)

    def _boundary_resolution(self, radius: float, frequency: float, efolds: float) -> float:
        """Bessel functions of order past ``frequency * radius`` fall faster than exponentially."""
        return frequency * radius + efolds / 3 + (frequency * radius) ** (1 / 3) * efolds ** (2 / 3)

    def _move_boundary(self, center: Tensor, u: Tensor) -> Tensor:
        return u

    def _recenter(self, center: Tensor, x: Tensor) -> Tensor:
        return x - center

    def _horospherical_points(self, height: Tensor, offset: Tensor, u: Tensor, center: Tensor) -> Tensor:
        return center + torch.einsum("na,kab->nkb", torch.cat([height, offset], -1), complete_frame(u))

    def _horospherical_density(self, offset: Tensor) -> Tensor:
        return offset.new_ones(offset.shape[:-1])

    def _radial_from_horospherical(self, height: Tensor, offset: Tensor) -> Tensor:
        return torch.cat([height, offset], -1).norm(dim=-1, keepdim=True)

    def _reach(self, center: Tensor) -> float:
        return _REACH

    def _heat_kernel(self, time: float, x: Tensor, y: Tensor) -> Tensor:
        return torch.exp(-self.sqdist(x, y) / (4 * time) - self.dim / 2 * math.log(4 * math.pi * time))

    def _section(self, center: Tensor, plane: Tensor) -> Section:
        points = self._plane_points(center, plane)
        return Section(points, self._position(center, points), ("$x_1$", "$x_2$"))

    def _position(self, center: Tensor, x: Tensor) -> Tensor:
        return x[..., :2]
