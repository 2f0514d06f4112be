"""The boundary and harmonic data of hyperbolic space, which its two models share."""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._numerics.blocks import Scratch
from .._numerics.elementary import dot
from .._numerics.fused import is_traced
from .._util.arguments import Device, finite, shaped
from . import _busemann as busemann
from . import _horospherical_coordinates as hyperbolic
from ._boundary import SphereBoundary, complete_frame, direction_of
from ._curved import Curved
from ._densities import plancherel
from ._roots import RankOne, RootSystem, constant_terms, remembered
from ._sphere_harmonics import SphereHarmonics
from ._spherical import spherical_function
from ._symmetric_space import SymmetricSpace, _Default

# At this distance, in radii of curvature, 1 - |x|^2 is 3e-12 in the ball.
_RESOLVABLE = 28.0
# The logarithm of the Poisson kernel has an absolute error. Heights of this many radii of curvature round as much.
_LEAST_REACH = 0.5


class HyperbolicSpace(Curved, SymmetricSpace):
    """Curvature ``-c``. The private methods work in the coordinates of the ball."""

    _curvature_sign = -1.0
    rank = 1
    harmonics = _Default(lambda space: space._harmonics())

    def __init__(self, dim: int, curvature: float | Tensor = -1.0, *, learnable: bool = False) -> None:
        super().__init__(dim, curvature, learnable)
        self.boundary_shape = (self.dim,)

    @abstractmethod
    def _to_ball(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def _from_ball(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def _gap(self, x: Tensor) -> Tensor:
        """``1 - c |x|^2`` in the ball, of shape ``(..., 1)``."""

    @abstractmethod
    def _from_frame(self, x: Tensor, gap: Tensor, v: Tensor) -> Tensor:
        """The tangent vector with components ``v`` in the orthonormal frame that is carried from the origin."""

    @abstractmethod
    def _chordal(self, x: Tensor, y: Tensor) -> Tensor:
        """``sinh(sqrt(c) d / 2)^2 / c`` for the distance ``d``."""

    @property
    def _root(self) -> float:
        return math.sqrt(-self._frozen().curvature)

    @property
    def roots(self) -> RootSystem:  # type: ignore[override]
        """The one root ``sqrt(c)``, of multiplicity ``dim - 1``, at the present curvature ``-c``."""
        return remembered(_one_root, self._root, self.dim - 1)

    def _harmonics(self) -> Callable[[int], SphereHarmonics] | None:
        """At the present curvature."""
        return functools.partial(SphereHarmonics, dim=self.dim, curvature=-(self._root**2)) if self.dim > 1 else None

    def _rank_one(self) -> RankOne:
        return RankOne(self._root if self.dim > 1 else 0.0, self.dim - 1)

    @property
    def boundary(self) -> SphereBoundary:  # type: ignore[override]
        return SphereBoundary(self.dim)

    @property
    def length_scale(self) -> float:
        return 1 / self._root

    def _make_varrho(self, device: Device) -> Tensor:
        """It has a gradient if the curvature has one, as has ``plancherel``."""
        size = -self.curvature
        size = size.double() if isinstance(size, Tensor) else torch.full((), size, dtype=torch.float64, device=device)
        return size.sqrt()[None] * ((self.dim - 1) / 2)

    def plancherel(self, lam: Any) -> Tensor:
        lam = shaped("lam", lam, (1,))
        return plancherel(constant_terms(_one_root, 1.0, self.dim - 1), lam, self._c(lam.double()) ** 0.5)

    def spherical_function(self, lam: Any, x: Any) -> Tensor:
        """Compute the mean over ``u`` of ``exp((i lam + varrho) <x,u>)``, for ``lam`` of shape ``(..., 1)``.

        It is real, and depends only on the distance of ``x`` from the origin. ``SymmetricSpace.spherical_function``
        gives its accuracy and an example.
        """
        self.check_point(x)
        x = shaped("x", x, self.point_shape)
        lam = finite("lam", lam, (1,), x.device)[..., 0]
        sqdist = self.sqdist(self.origin(device=x.device), x.double())
        return spherical_function(self.dim, lam, sqdist, self._c(lam)).to(x.dtype)

    def busemann(self, x: Tensor, u: Tensor, bias: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        dtype, points = torch.promote_types(x.dtype, torch.float32), x.reshape(-1, x.shape[-1]).double()
        root = self._c(points) ** 0.5
        y, gap = root * self._to_ball(points), self._gap(points)
        # At a small curvature the log is divided by a small number, and float32 would show its rounding.
        precise = isinstance(root, float) and root < 0.1
        quotient = busemann.quotients(y, gap, u, torch.float64 if precise else dtype)
        logs, quotient, y, u = (tensor.to(dtype) for tensor in (quotient.log(), quotient, y, u))
        if isinstance(root, Tensor) or root != 1:
            logs = logs / (root.to(dtype) if isinstance(root, Tensor) else root)
        values = logs + bias if is_traced(logs, bias) else logs.add_(bias)

        def combine(coefficients: Tensor) -> Tensor:
            step = busemann.combine(coefficients.reshape(quotient.shape).to(dtype), quotient, y, u)
            return self._from_frame(points, gap, step).to(x.dtype).reshape(x.shape)

        return values.to(x.dtype).reshape(*x.shape[:-1], len(u)), combine

    def _table_positions(self, x: Tensor, reach: float, step: float) -> Callable[[Tensor, Tensor, Scratch], Tensor]:
        """The logarithm of the Poisson kernel as it stands, without the passes that keep small heights accurate."""
        root, is_overridden = self._root, not self.composite_distance.__module__.startswith("geomnn.")
        if is_overridden or root * reach < _LEAST_REACH:
            return super()._table_positions(x, reach, step)
        scale = 1 / self._gap(x)[:, 0]
        first, *others = (root * self._to_ball(x)).T.contiguous()

        def positions(u: Tensor, shift: Tensor, scratch: Scratch) -> Tensor:
            if u.dtype != first.dtype:
                # The hyperboloid works in float64, where a short chord would show that u is not quite a unit vector.
                u = direction_of(u.to(first))
            chord = torch.sub(first, u[:, :1], out=scratch[0])
            square = torch.mul(chord, chord, out=scratch[0])
            for axis, coordinate in enumerate(others, 1):
                chord = torch.sub(coordinate, u[:, axis, None], out=scratch[1])
                square.addcmul_(chord, chord)
            return torch.add(shift / -step, square.mul_(scale).log_(), alpha=-1 / (root * step), out=scratch[0])

        return positions

    def _boundary_towards(self, x: Tensor) -> Tensor:
        return direction_of(self._to_ball(x))

    def translate_boundary(self, center: Tensor, u: Tensor, *, inverse: bool = False) -> Tensor:
        return _translate_boundary((-self._root if inverse else self._root) * self._to_ball(center), u)

    def translate(self, center: Tensor, x: Tensor, *, inverse: bool = False) -> Tensor:
        """Compute the Möbius sum ``center (+) x``, in the ball's coordinates. ``inverse`` negates ``center``."""
        c = self._root**2
        shift = -self._to_ball(center) if inverse else self._to_ball(center)
        x = self._to_ball(x)
        chord = x + shift
        gap = 1 - c * dot(shift, shift)
        square = c * dot(chord, chord)[..., None]
        return self._from_ball((gap * chord + square * shift) / (gap * (1 - c * dot(x, x))[..., None] + square))

    def horospherical_chart(self, height: Tensor, offset: Tensor, u: Tensor) -> Tensor:
        return self.centered_chart(self.origin(device=u.device), height, offset, u)

    def centered_chart(self, center: Tensor, height: Tensor, offset: Tensor, u: Tensor) -> Tensor:
        """Compute the points of ``horospherical_chart`` about ``center``, as ``SymmetricSpace.centered_chart`` does.

        On the hyperboloid, the rotation towards ``u`` and the translation to the centre combine into one linear map.
        """
        root = self._root
        t, eta = root * height, hyperbolic.arc_length(root * offset)
        bend = (eta**2).sum(-1, keepdim=True) / 2
        upright = torch.cat([t.cosh() + bend, t.sinh() + bend, eta * torch.exp(-t / 2)], -1)
        shift = root * self._to_ball(center)
        frame = complete_frame(_translate_boundary(-shift, u))
        lifted = 2 * shift / (1 - dot(shift, shift))
        along = frame @ lifted
        time = torch.cat([(1 + lifted @ shift).expand(len(u), 1), along], -1)
        space = torch.cat([lifted.expand(len(u), 1, -1), frame + along[..., None] * shift], -2)
        denominator = torch.addmm(t.new_tensor(root), upright, time.T, alpha=root)
        coordinates = (upright @ space.permute(2, 1, 0)).div_(denominator)
        return self._from_ball(torch.stack(coordinates.unbind(), -1))

    def horospherical_density(self, offset: Tensor) -> Tensor:
        return hyperbolic.arc_length_jacobian(self._root * offset)

    def chart_radial_coordinates(self, height: Tensor, offset: Tensor) -> Tensor:
        return hyperbolic.horospherical_distance(self._root * height, self._root * offset) / self._root

    def resolvable_radius(self, center: Tensor) -> float:
        return _RESOLVABLE / self._root - float(self.radial_coordinates(center))

    def section_position(self, center: Tensor, x: Tensor) -> Tensor:
        return self._to_ball(x)[..., :2]


def _one_root(length: float, multiplicity: int) -> RootSystem:
    """The hyperbolic line is flat, and keeps both its boundary points."""
    return RootSystem([[length]], [multiplicity]) if multiplicity else RootSystem.flat(1)


def _translate_boundary(shift: Tensor, u: Tensor) -> Tensor:
    """``shift (+) u`` in the unit ball."""
    chord = u + shift
    moved = shift + ((1 - dot(shift, shift)) / dot(chord, chord))[..., None] * chord
    return moved / moved.norm(dim=-1, keepdim=True)
