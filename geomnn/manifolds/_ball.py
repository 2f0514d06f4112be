"""Hyperbolic space in the Poincaré ball model."""

from typing import Any

import torch
from torch import Tensor

from .._numerics.elementary import dot
from .._numerics.fused import Kernel, point_dtype
from .._util.arguments import Device, common_dtype, shaped
from . import _ball_kernels as kernels
from ._hyperbolic_space import HyperbolicSpace
from ._manifold import Fault


def _working(*tensors: Tensor) -> list[Tensor]:
    dtype = torch.promote_types(common_dtype(*tensors), torch.float32)
    return [tensor.to(dtype) for tensor in tensors]


def _limit(working: torch.dtype, result: torch.dtype) -> float:
    """The largest share of the radius at which a computed point is sure to stay inside the rim when rounded."""
    return 1 - 4 * torch.finfo(working).eps - (result != working) * torch.finfo(result).eps / 2


def into_ball(x: Tensor, c: float | Tensor, dtype: torch.dtype) -> Tensor:
    return (x * kernels.shrinkage(dot(x, x)[..., None], c, _limit(x.dtype, dtype))).to(dtype)


class PoincareBall(HyperbolicSpace):
    """Hyperbolic space of curvature ``-c``, as the open ball ``c |x|^2 < 1``.

    The metric is ``4 |dx|^2 / g(x)^2``, where ``g(x) = 1 - c |x|^2``. The origin is zero, and a boundary point is a
    unit vector at every curvature. With ``(+)`` for ``mobius_add`` and ``s = sqrt(c)``:

    - ``dist(x, y) = arcosh(1 + 2 c |x - y|^2 / (g(x) g(y))) / s``
    - ``exp(x, v) = x (+) (tanh(s |v| / g(x)) v / (s |v|))``
    - ``log(x, y) = g(x) artanh(s |w|) w / (s |w|)``, where ``w = (-x) (+) y``

    The maps compute in their input's dtype, but at least in float32. A result that would round onto the rim stops a few
    last digits inside it.

    Args:
        dim: The dimension. Points and boundary points have shape ``(dim,)``.
        curvature: The sectional curvature, which is negative: a number, or a 0-d tensor that gradients will reach.
        learnable: Make the curvature trainable, through the parameter ``log_curvature``, the logarithm of its size.

    Example:
        >>> ball, origin, x = gm.PoincareBall(2), torch.zeros(2), torch.tensor([0.5, 0.0])
        >>> ball.dist(origin, x)  # 2 artanh(1 / 2) = log 3
        tensor(1.0986)
        >>> ball.exp(origin, 2 * ball.log(origin, x))  # twice as far, tanh(log 3)
        tensor([0.8000, 0.0000])
    """

    def __init__(self, dim: int, curvature: float | Tensor = -1.0, *, learnable: bool = False) -> None:
        super().__init__(dim, curvature, learnable=learnable)
        self.point_shape = (self.dim,)

    def origin(self, *, dtype: torch.dtype = torch.float64, device: Device = None) -> Tensor:
        return torch.zeros(self.dim, dtype=dtype, device=device)

    def _gap(self, x: Tensor) -> Tensor:
        return kernels.gap(x, self._c(x))

    def _run(self, kernel: Kernel, first: Tensor, second: Tensor, **constants: Any) -> Tensor:
        x, y = _working(first, second)
        return kernel(x, y, c=self._c(x), **constants).to(common_dtype(first, second))

    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        dtype, (x, u, v) = common_dtype(x, u, v), _working(x, u, v)
        return (4 * dot(u, v) / self._gap(x)[..., 0] ** 2).to(dtype)

    def project_tangent(self, x: Tensor, v: Tensor) -> Tensor:
        return torch.zeros_like(x) + v

    def riemannian_gradient(self, x: Tensor, g: Tensor) -> Tensor:
        dtype, (x, g) = common_dtype(x, g), _working(x, g)
        return (self._gap(x) ** 2 / 4 * g).to(dtype)

    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        dtype = common_dtype(x, v)
        return self._run(kernels.exp, x, v, limit=_limit(torch.promote_types(dtype, torch.float32), dtype))

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        return self._run(kernels.log, x, y)

    def sqdist(self, x: Tensor, y: Tensor) -> Tensor:
        return self._run(kernels.dist, x, y, squared=True)

    def dist(self, x: Tensor, y: Tensor) -> Tensor:
        return self._run(kernels.dist, x, y, squared=False)

    def _pairwise(self, x: Tensor, y: Tensor) -> Tensor:
        batch = torch.broadcast_shapes(x.shape[:-2], y.shape[:-2])
        return self._run(kernels.cdist, x.expand(*batch, -1, -1), y.expand(*batch, -1, -1))

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        """Compute the parallel transport of ``v`` from ``x`` to ``y``.

        It is a rotation in the plane of ``x`` and ``y``, formed by Cayley's transform, times the factor
        ``(1 - c |y|^2) / (1 - c |x|^2)``.

        Example:
            >>> gm.PoincareBall(2).transport(torch.zeros(2), torch.tensor([0.5, 0.0]), torch.tensor([0.0, 1.0]))
            tensor([0.0000, 0.7500])
        """
        dtype, (x, y, v) = common_dtype(x, y, v), _working(x, y, v)
        c, chord, a, b = self._c(x), y - x, self._gap(x), self._gap(y)
        square = c * dot(chord, chord)[..., None]

        def spin(w: Tensor) -> Tensor:
            return c * (dot(chord, w)[..., None] * x - dot(x, w)[..., None] * chord)

        once = spin(v)
        return (b / a * (v + ((a + b + square) * once + 2 * spin(once)) / (a * b + square))).to(dtype)

    def mobius_add(self, x: Tensor, y: Tensor) -> Tensor:
        """Compute the Möbius sum ``x (+) y``: the image of ``y`` under the translation that takes the origin to ``x``.

        It is ``((1 + 2 c x . y + c |y|^2) x + (1 - c |x|^2) y) / (1 + 2 c x . y + c^2 |x|^2 |y|^2)``.

        Args:
            x, y: Points, of shape ``(..., dim)``.

        Returns:
            Points, of shape ``(..., dim)``.

        Example:
            >>> x = torch.tensor([0.5, 0.0])
            >>> gm.PoincareBall(2).mobius_add(x, x)  # on a line, (x + y) / (1 + x y)
            tensor([0.8000, 0.0000])
        """
        dtype, (x, y) = common_dtype(x, y), _working(x, y)
        c, total, a = self._c(x), x + y, self._gap(x)
        square = c * dot(total, total)[..., None]
        return into_ball((a * total + square * x) / (a * self._gap(y) + square), c, dtype)

    def _gyro_step(self, x: Tensor, v: Tensor) -> Tensor:
        """``x (+) exp(origin, v)``."""
        v = v.to(point_dtype(v))
        return self.mobius_add(x, self.exp(self.origin(dtype=v.dtype, device=v.device), v))

    def to_hyperboloid(self, x: Tensor) -> Tensor:
        """Convert points to the ``Hyperboloid`` of the same curvature.

        Args:
            x: Points, of shape ``(..., dim)``.

        Returns:
            The points ``((1 + c |x|^2) / sqrt(c), 2 x) / (1 - c |x|^2)``, of shape ``(..., dim + 1)``.

        Example:
            >>> gm.PoincareBall(1).to_hyperboloid(torch.tensor([0.5]))  # (5 / 3, 4 / 3)
            tensor([1.6667, 1.3333])
        """
        point = x.double()
        gap = self._gap(point)
        return (torch.cat([(2 - gap) * self._c(point) ** -0.5, 2 * point], -1) / gap).to(common_dtype(x))

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        return self.exp(center, coordinates * (self._gap(center) / 2))

    def _frame_coordinates(self, v: Tensor) -> Tensor:
        return 2 * v

    def _from_frame(self, x: Tensor, gap: Tensor, v: Tensor) -> Tensor:
        return v * (gap / 2).to(v.dtype)

    def _lower(self, x: Tensor, v: Tensor) -> Tensor:
        return v * (4 / self._gap(x.double()) ** 2).to(v.dtype)

    def composite_distance(self, x: Any, u: Any) -> Tensor:
        """Compute ``<x,u>``, the signed distance from the origin to the horosphere through ``x`` with normal ``u``.

        It is ``log((1 - c |x|^2) / |sqrt(c) x - u|^2) / sqrt(c)``. The quotient, or its reciprocal if that is larger,
        is formed as one plus an excess. This keeps the relative accuracy near the origin, at small curvature and at the
        rim.

        Args:
            x: Points, of shape ``(..., dim)``.
            u: Boundary points (unit vectors), of shape ``(..., dim)``.

        Returns:
            A tensor of shape ``(..., 1)``.

        Example:
            >>> gm.PoincareBall(2).composite_distance(torch.tensor([0.5, 0.0]), torch.eye(2))  # log 3, log 0.6
            tensor([[ 1.0986],
                    [-0.5108]])
        """
        x = shaped("x", x, self.point_shape)
        u = shaped("u", u, self.boundary_shape, x.device)
        dtype, (x, u) = common_dtype(x, u), _working(x, u)
        root = self._c(x) ** 0.5
        scaled = (root * x).movedim(-1, 0).contiguous()
        chords = [end - start for start, end in zip(scaled, u.unbind(-1), strict=True)]
        half_excess, squared_chord = scaled[0] * chords[0], chords[0] ** 2
        for start, chord in zip(scaled[1:], chords[1:], strict=True):
            half_excess = torch.addcmul(half_excess, start, chord)
            squared_chord = torch.addcmul(squared_chord, chord, chord)
        sign = half_excess.new_ones(()).copysign(half_excess.detach())
        smaller = torch.lerp(self._gap(x)[..., 0], squared_chord, sign.clamp(min=0))
        return (torch.log1p(2 * sign * half_excess / smaller) * (sign / root))[..., None].to(dtype)

    def _chordal(self, x: Tensor, y: Tensor) -> Tensor:
        return kernels.chordal(x, y, self._c(x))

    def _to_ball(self, x: Tensor) -> Tensor:
        return x

    def _from_ball(self, x: Tensor) -> Tensor:
        return x

    def round_point(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        return x if x.dtype == dtype else into_ball(x, self._c(x), dtype)

    def _faults(self, x: Tensor, tolerance: float, dtype: torch.dtype) -> list[Fault]:
        message = f"is outside the open ball of radius {self.length_scale:.6g} (its norm is {{:.9g}})"
        return [Fault(self._c(x) * dot(x, x) >= 1, lambda row: message.format(float(x[row].norm())))]
