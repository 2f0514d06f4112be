"""Hyperbolic space in the Poincaré ball model."""

import math
from typing import Any

import torch
from torch import Tensor

from .._numerics.arguments import Device, finite, first_row, row_name, shaped, whole
from .._numerics.elementary import asinh_ratio, dot, tanh_ratio
from .._numerics.quadrature import Rule, sphere_rule, sphere_rule_size
from . import _hyperbolic_analysis as hyperbolic
from ._frames import complete_frame
from ._symmetric_space import Section, SymmetricSpace

# At this distance, in radii of curvature, 1 - |x|^2 is 3e-12.
_REACH = 28.0


class PoincareBall(SymmetricSpace):
    """The ball ``c |x|^2 < 1`` with metric ``4 |dx|^2 / (1 - c |x|^2)^2``, where ``c = -curvature``.

    A boundary point is a unit vector, whatever the curvature.
    """

    rank = 1
    _horosphere_spacing = 1.0

    def __init__(self, dim: int, curvature: float = -1.0) -> None:
        super().__init__()
        self.dim = whole("dim", dim, 1)
        self.curvature = float(curvature)
        if not -math.inf < self.curvature < 0:
            raise ValueError(f"curvature is the signed sectional curvature, so it must be negative, not {curvature}")
        self.point_shape = self.boundary_shape = (self.dim,)
        self._root = math.sqrt(-self.curvature)
        self._length_scale = 1 / self._root

    def extra_repr(self) -> str:
        return f"dim={self.dim}, curvature={self.curvature}"

    def origin(self, *, dtype: torch.dtype = torch.float64, device: Device = None) -> Tensor:
        return torch.zeros(self.dim, dtype=dtype, device=device)

    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        return 4 * dot(u, v) / self._gap(x) ** 2

    def project_tangent(self, x: Tensor, v: Tensor) -> Tensor:
        return torch.broadcast_tensors(x, v)[1]

    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        """``x (+) tanh(t) v / (sqrt(c) |v|)``, with the Möbius sum's denominator written as two positive terms."""
        c, gap = -self.curvature, self._gap(x)
        t_squared = c * dot(v, v) / gap**2
        ratio = tanh_ratio(t_squared)
        step = (ratio / gap)[..., None] * v
        tanh_squared = t_squared * ratio**2
        denominator = gap * (1 - tanh_squared) + c * dot(x + step, x + step)
        return x + (gap / denominator)[..., None] * (step + tanh_squared[..., None] * x)

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        c, chord = -self.curvature, y - x
        q = c * self._chordal(x, y)
        direction = self._gap(x)[..., None] * chord - c * dot(chord, chord)[..., None] * x
        return (asinh_ratio(q) / (self._gap(y) * (1 + q).sqrt()))[..., None] * direction

    def sqdist(self, x: Tensor, y: Tensor) -> Tensor:
        chordal = self._chordal(x, y)
        return 4 * chordal * asinh_ratio(-self.curvature * chordal) ** 2

    def dist(self, x: Tensor, y: Tensor) -> Tensor:
        q = -self.curvature * self._chordal(x, y)
        return torch.log1p(2 * (q + (q * (1 + q)).sqrt())) / self._root

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        return self.exp(center, coordinates * self._gap(center)[..., None] / 2)

    def _gap(self, x: Tensor) -> Tensor:
        return 1 + self.curvature * dot(x, x)

    def _chordal(self, x: Tensor, y: Tensor) -> Tensor:
        """``sinh(sqrt(c) d / 2)^2 / c`` for the distance ``d``."""
        chord = y - x
        return dot(chord, chord) / (self._gap(x) * self._gap(y))

    def _check_membership(self, x: Tensor, name: str) -> None:
        if (row := first_row(self._gap(x) <= 0)) is not None:
            raise ValueError(
                f"{row_name(name, row)} is outside the open ball of radius {self._length_scale:.6g} "
                f"(its norm is {float(x[row].norm()):.6g})"
            )

    @property
    def varrho(self) -> Tensor:
        return torch.tensor([self._root * (self.dim - 1) / 2], dtype=torch.float64)

    def composite_distance(self, x: Any, u: Any) -> Tensor:
        """``log((1 - c |x|^2) / |sqrt(c) x - u|^2) / sqrt(c)``, of shape ``(..., 1)``.

        The quotient is turned to exceed one and its excess is formed directly, which keeps the relative accuracy
        near the origin, at small curvature and at the rim.
        """
        x = shaped("x", x, self.point_shape)
        u = shaped("u", u, self.boundary_shape, x.device)
        scaled = (self._root * x).movedim(-1, 0).contiguous()
        chords = [end - start for start, end in zip(scaled, u.unbind(-1), strict=True)]
        half_excess, squared_chord = scaled[0] * chords[0], chords[0] ** 2
        for start, chord in zip(scaled[1:], chords[1:], strict=True):
            half_excess = torch.addcmul(half_excess, start, chord)
            squared_chord = torch.addcmul(squared_chord, chord, chord)
        sign = half_excess.new_ones(()).copysign(half_excess.detach())
        smaller = torch.lerp(self._gap(x).to(sign.dtype), squared_chord, sign.clamp(min=0))
        return (torch.log1p(2 * sign * half_excess / smaller) * (sign / self._root))[..., None]

    def plancherel(self, lam: Any) -> Tensor:
        lam = shaped("lam", lam, (1,))[..., 0]
        return self._root ** (self.dim - 1) * hyperbolic.plancherel(self.dim, lam / self._root)

    def spherical_function(self, lam: Any, x: Any) -> Tensor:
        """Real, and a function of the distance from the origin alone."""
        self.check_point(x)
        x = shaped("x", x, self.point_shape)
        lam = finite("lam", lam, (1,), x.device)[..., 0]
        distance = 2 * torch.atanh(self._root * x.double().norm(dim=-1))
        return hyperbolic.spherical_function(self.dim, lam / self._root, distance).to(x.dtype)

    def boundary_rule(self, resolution: int) -> Rule:
        return sphere_rule(self.dim, whole("resolution", resolution, 1))

    def check_boundary(self, u: Any, *, name: str = "u") -> None:
        norm = finite(name, u, self.boundary_shape).detach().norm(dim=-1)
        if (row := first_row((norm - 1).abs() > 1e-6)) is not None:
            raise ValueError(f"{row_name(name, row)} is not a unit vector (its norm is {float(norm[row]):.8g})")

    def _boundary_size(self, resolution: int) -> int:
        return sphere_rule_size(self.dim, resolution)

    def _boundary_resolution(self, radius: float, frequency: float, efolds: float) -> float:
        return hyperbolic.circle_resolution(self._root * radius, frequency / self._root, efolds)

    def _move_boundary(self, center: Tensor, u: Tensor) -> Tensor:
        shift = self._root * center
        chord = u + shift
        moved = shift + (self._gap(center) / dot(chord, chord))[..., None] * chord
        return moved / moved.norm(dim=-1, keepdim=True)

    def _recenter(self, center: Tensor, x: Tensor) -> Tensor:
        chord, gap = x - center, self._gap(center)
        square = -self.curvature * dot(chord, chord)
        return (gap * chord - square[..., None] * center) / (gap * self._gap(x) + square)[..., None]

    def _direction_rule(self, resolution: int, *, folded: bool) -> Rule:
        signs = torch.tensor([[1.0]] if folded else [[1.0], [-1.0]], dtype=torch.float64)
        return Rule(signs, signs.new_full((len(signs),), 2 / len(signs)))

    def _horospherical_points(self, height: Tensor, offset: Tensor, u: Tensor, center: Tensor) -> Tensor:
        """On the hyperboloid, turning towards ``u`` and moving to the centre are one linear map."""
        t, eta = self._root * height, hyperbolic.unbend(self._root * offset)
        bend = (eta**2).sum(-1, keepdim=True) / 2
        upright = torch.cat([t.cosh() + bend, t.sinh() + bend, eta * torch.exp(-t / 2)], -1)
        frame = complete_frame(self._move_boundary(-center, u))
        shift = self._root * center
        lifted = 2 * shift / self._gap(center)
        along = frame @ lifted
        time = torch.cat([(1 + lifted @ shift).expand(len(u), 1), along], -1)
        space = torch.cat([lifted.expand(len(u), 1, -1), frame + along[..., None] * shift], -2)
        denominator = torch.addmm(t.new_tensor(self._root), upright, time.T, alpha=self._root)
        coordinates = (upright @ space.permute(2, 1, 0)).div_(denominator)
        return torch.stack(coordinates.unbind(), -1)

    def _horospherical_density(self, offset: Tensor) -> Tensor:
        return hyperbolic.unbending_density(self._root * offset)

    def _radial_coordinates(self, x: Tensor) -> Tensor:
        return 2 * torch.atanh(self._root * dot(x, x).sqrt())[..., None] / self._root

    def _radial_from_horospherical(self, height: Tensor, offset: Tensor) -> Tensor:
        return hyperbolic.horospherical_distance(self._root * height, self._root * offset) / self._root

    def _reach(self, center: Tensor) -> float:
        return _REACH / self._root - float(self._radial_coordinates(center))

    def _laplace_eigenvalue(self, lam: Tensor) -> Tensor:
        return -(lam[..., 0] ** 2) - float(self.varrho) ** 2

    def _heat_kernel(self, time: float, x: Tensor, y: Tensor) -> Tensor:
        c = -self.curvature
        return self._root**self.dim * hyperbolic.heat_kernel(self.dim, c * time, c * self.sqdist(x, y))

    def _section(self, center: Tensor, plane: Tensor) -> Section:
        if self.dim == 1:
            raise ValueError("a ball of dimension 1 holds no surface to draw")
        points = self.normal_point(center, torch.nn.functional.pad(plane, (0, self.dim - 2)))
        return Section(points, points[..., :2], ("$x_1$", "$x_2$"))
