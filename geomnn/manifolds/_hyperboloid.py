"""Hyperbolic space in the hyperboloid model.

The Minkowski product of two far points cancels, so nothing here forms it. All is written in the spatial parts, with
``t = sqrt(1 + c |x|^2)`` for the time in radii of curvature, and with wedge products, which only add.
"""

import math
from typing import Any

import torch
from torch import Tensor

from .._numerics.elementary import dot
from .._numerics.pairwise_sqdist import squared_chords
from .._numerics.smooth import asinh, asinh_ratio, safe_sqrt, sinh_ratio
from .._util.arguments import Device, common_dtype, shaped
from ._ball import into_ball
from ._ball_kernels import sqdist_from
from ._hyperbolic_space import HyperbolicSpace
from ._manifold import HEADROOM, Fault

Size = float | Tensor

# The largest time, in radii of curvature. Beyond it the squares of the coordinates, or their gradients, overflow.
_LARGEST_TIME = 1e150
# A step of this many radii passes the largest time from anywhere. A longer one is cut, so that its square is finite.
_LONGEST_STEP = 1e3


def _spatial(x: Tensor) -> Tensor:
    return x[..., 1:].double()


def _dot(x: Tensor, y: Tensor) -> Tensor:
    return dot(x, y)[..., None]


def _time(x: Tensor, c: Size) -> Tensor:
    return (1 + c * _dot(x, x)).sqrt()


def _across(x: Tensor, v: Tensor) -> Tensor:
    """``v`` less a constant multiple of ``x``. That changes neither ``x ^ v`` nor any of its derivatives."""
    length = torch.linalg.vector_norm(x.detach(), dim=-1, keepdim=True).clamp(min=1e-150)
    unit = x / length
    return v - _dot(unit, v).detach() * unit


def _to_origin(x: Tensor, v: Tensor, c: Size) -> Tensor:
    """Parallel transport to the origin, which divides the part along ``x`` by ``t``."""
    t, across = _time(x, c), _across(x, v)
    return v / t + c * (_dot(x / t, x / (1 + t)) * across - _dot(x / t, across) * (x / (1 + t)))


def _from_origin(x: Tensor, v: Tensor, c: Size) -> Tensor:
    return v + c * _dot(x / (1 + _time(x, c)), v) * x


def _plane(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Two nearly orthogonal vectors whose wedge is ``x ^ y``: the shorter point, and the chord's part across it."""
    shorter = torch.where(_dot(x, x) <= _dot(y, y), x, y)
    return shorter, _across(shorter, y - x)


def _chordal(x: Tensor, y: Tensor, c: Size) -> Tensor:
    s, t, chord, overlap = _time(x, c), _time(y, c), y - x, _dot(x, y)
    aligned, total = overlap >= 0, s * t + 1
    scale = (2 * (total + c * torch.where(aligned, overlap, 0.0))).rsqrt()
    first, second = _plane(x, y)
    first, chord = scale * first, scale * chord
    together = _dot(chord, chord) + c * (_dot(first, first) * _dot(second, second) - _dot(first, second) ** 2)
    apart = (_dot(x, x) * (t * (t / total)) + _dot(y, y) / total - overlap) / 2
    return torch.where(aligned, together, apart)


def _exp(x: Tensor, v: Tensor, c: Size) -> Tensor:
    """``cosh(s) x + sinh(s) v / s`` for the length ``s``, in radii of curvature."""
    t, size = _time(x, c), (c * _dot(x, x)).detach().sqrt()
    v = v * (_LONGEST_STEP * t / (c**0.5 * v.abs().amax(-1, keepdim=True))).detach().clamp(max=1)
    step = _to_origin(x, v, c)
    square = c * _dot(step, step)
    # No step need be longer than the one that crosses the origin and reaches the largest time.
    inward = (size > 1) & (square > 1) & (_dot(x, v) < 0)
    longest = math.log(2 * _LARGEST_TIME) + torch.where(inward, asinh(size), 0.0)
    shortening = (longest * square.detach().rsqrt()).clamp(max=1)
    v, square = v * shortening, square * shortening**2
    plain = torch.where(inward, 0.0, square)
    outward = (1 + plain / 2 * sinh_ratio(plain / 4) ** 2) * x + sinh_ratio(plain) * v
    # Where the step is not inward, this one gets a harmless stand-in.
    scaled, length = torch.where(inward, c**0.5 * x, 1.0), torch.where(inward, square, 1.0).sqrt()
    back = _step_back(scaled, torch.where(inward, c**0.5 * v / length, 0.0), length)
    return torch.where(inward, back / c**0.5, outward)


def _step_back(x: Tensor, heading: Tensor, s: Tensor) -> Tensor:
    """``cosh(s) x + sinh(s) heading`` at curvature -1, for a unit tangent that points towards the origin.

    The two terms cancel. Along ``x``, at distance ``r``, their sum is ``sinh(r - s)`` and a positive rest.
    """
    size, t = _dot(x, x).sqrt(), _time(x, 1.0)
    radial = _dot(x / size, heading)
    across = heading - radial * (x / size)
    rest = (s.sinh() * (t * _dot(across, across) / (1 - radial / t))).clamp(max=1e305)
    return (torch.sinh(asinh(size) - s) + rest) * (x / size) + s.sinh() * across


class Hyperboloid(HyperbolicSpace):
    """Hyperbolic space of curvature ``-c``, as the sheet ``[x,x] = -1 / c`` with ``x_0 > 0`` (the Lorentz model).

    The metric is the Minkowski product ``[x,y] = -x_0 y_0 + x_1 y_1 + ... + x_dim y_dim``. The first entry is called
    the time, and the others the spatial part. The origin has spatial part zero. A boundary point is a unit vector of
    shape ``(dim,)``, the same as for ``PoincareBall``.

    - ``dist(x, y) = arcosh(-c [x,y]) / sqrt(c)``
    - ``exp(x, v) = cosh(s) x + sinh(s) v / s``, where ``s = sqrt(c [v,v])``
    - ``log(x, y) = s (y - cosh(s) x) / sinh(s)``, where ``s = sqrt(c) dist(x, y)``

    The maps compute in float64. They read the spatial part of a point or tangent vector and recompute its time, so
    rounding off the sheet does no harm.

    Args:
        dim: The dimension. Points have shape ``(dim + 1,)``.
        curvature: The sectional curvature, which is negative: a number, or a 0-d tensor that gradients will reach.
        learnable: Make the curvature trainable, through the parameter ``log_curvature``, the logarithm of its size.

    Example:
        >>> space, origin, x = gm.Hyperboloid(1), torch.tensor([1.0, 0.0]), torch.tensor([1.25, 0.75])
        >>> space.dist(origin, x)  # arcosh(5 / 4) = log 2
        tensor(0.6931)
        >>> space.exp(origin, torch.tensor([0.0, 1.0]))  # (cosh 1, sinh 1)
        tensor([1.5431, 1.1752])
    """

    def __init__(self, dim: int, curvature: float | Tensor = -1.0, *, learnable: bool = False) -> None:
        super().__init__(dim, curvature, learnable=learnable)
        self.point_shape = (self.dim + 1,)

    def _point(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        """The point with this spatial part, or the farthest one in its direction that ``dtype`` can hold."""
        c = self._c(x)
        limit = min(_LARGEST_TIME, torch.finfo(dtype).max / HEADROOM)
        size = torch.linalg.vector_norm(x.detach() / limit, dim=-1, keepdim=True)
        x = x * (1 / (size * (1 + c) ** 0.5)).detach().clamp(max=1)
        return torch.cat([_time(x, c) * c**-0.5, x], -1).to(dtype)

    def _tangent(self, x: Tensor, v: Tensor, dtype: torch.dtype) -> Tensor:
        c = self._c(x)
        return torch.cat([_dot(c**0.5 * x / _time(x, c), v), v], -1).to(dtype)

    def origin(self, *, dtype: torch.dtype = torch.float64, device: Device = None) -> Tensor:
        return self._point(torch.zeros(self.dim, dtype=torch.float64, device=device), dtype)

    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        point = _spatial(x)
        return dot(*[_to_origin(point, _spatial(w), self._c(point)) for w in (u, v)]).to(common_dtype(x, u, v))

    def project_tangent(self, x: Tensor, v: Tensor) -> Tensor:
        """Project ``v`` onto the tangent space at ``x``, as ``v + c [x,v] x`` with the Minkowski product.

        Far from the origin, the rounding of ``v`` alone would make that a large change. So a product ``[x,v]`` within
        rounding error of zero counts as zero.
        """
        point, step, dtype = _spatial(x), _spatial(v), common_dtype(x, v)
        c = self._c(point)
        time = c**0.5 * _time(point, c) * v[..., :1]
        normal, rounding = c * _dot(point, step) - time, c * _dot(point.abs(), step.abs()) + time.abs()
        noise = normal.abs() <= (torch.finfo(dtype).eps + 2 * torch.finfo(torch.float64).eps) * rounding
        return self._tangent(point, step + (normal - normal.detach() * noise) * point, dtype)

    def riemannian_gradient(self, x: Tensor, g: Tensor) -> Tensor:
        point, step = _spatial(x), _spatial(g)
        c = self._c(point)
        normal = c * _dot(point, step) + c**0.5 * _time(point, c) * g[..., :1]
        return self._tangent(point, step + normal * point, common_dtype(x, g))

    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        point, step = torch.broadcast_tensors(_spatial(x), _spatial(v))
        return self._point(_exp(point, step, self._c(point)), common_dtype(x, v))

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        start, end = _spatial(x), _spatial(y)
        q = self._c(start) * _chordal(start, end, self._c(start))
        size = asinh_ratio(q) * (1 + q).rsqrt()
        return self._tangent(start, size * (end - start) - (2 * q * size) * start, common_dtype(x, y))

    def _chordal(self, x: Tensor, y: Tensor) -> Tensor:
        point = _spatial(x)
        return _chordal(point, _spatial(y), self._c(point))[..., 0]

    def sqdist(self, x: Tensor, y: Tensor) -> Tensor:
        chordal = self._chordal(x, y)
        return sqdist_from(chordal, self._c(chordal)).to(common_dtype(x, y))

    def dist(self, x: Tensor, y: Tensor) -> Tensor:
        chordal = self._chordal(x, y)
        return safe_sqrt(sqdist_from(chordal, self._c(chordal))).to(common_dtype(x, y))

    def _pairwise(self, x: Tensor, y: Tensor) -> Tensor:
        """On the hemisphere ``(1 / sqrt(c), x) / t``, a squared chord times both times is ``4 sinh(d / 2)^2``."""
        rows, columns = _spatial(x), _spatial(y)
        c = self._c(rows)
        s, t = _time(rows, c), _time(columns, c)
        lifted = (torch.cat([points, torch.ones_like(k) * c**-0.5], -1) / k for points, k in ((rows, s), (columns, t)))
        return safe_sqrt(sqdist_from(squared_chords(*lifted) * (s / 4) * t.mT, c)).to(common_dtype(x, y))

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        """Compute the parallel transport of ``v`` from ``x`` to ``y``, ``v + c [y,v] (x + y) / (1 - c [x,y])``.

        It is computed as a transport to the origin, a rotation there by Cayley's transform, and a transport to ``y``.
        The angle is ``c`` times the area of the triangle of ``x``, ``y`` and the origin.
        """
        start, end = _spatial(x), _spatial(y)
        c, (first, second) = self._c(start), _plane(start, end)
        s, t, q = _time(start, c), _time(end, c), c * _chordal(start, end, c)
        total = 2 + s + t + 2 * q

        def spin(w: Tensor) -> Tensor:
            return c * (_dot(second / total, w) * first - _dot(first / total, w) * second)

        vector = _to_origin(start, _spatial(v), c)
        once = spin(vector)
        turned = vector + (once + spin(once)) * (total / (2 + 2 * q)) * (total / ((1 + s) * (1 + t)))
        return self._tangent(end, _from_origin(end, turned, c), common_dtype(x, y, v))

    def to_ball(self, x: Tensor) -> Tensor:
        """Convert points to the ``PoincareBall`` of the same curvature.

        Args:
            x: Points, of shape ``(..., dim + 1)``.

        Returns:
            The spatial part over ``1 + sqrt(c) x_0``, of shape ``(..., dim)``. A point that would round onto the rim
            stops just inside it.

        Example:
            >>> gm.Hyperboloid(1).to_ball(torch.tensor([1.25, 0.75]))
            tensor([0.3333])
        """
        point = self._to_ball(x)
        return into_ball(point, self._c(point), common_dtype(x))

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        """Compute the point with normal ``coordinates`` about ``center``, as ``Manifold.normal_point`` does.

        The frame is the spatial axes at the origin, transported to the centre.
        """
        point, v = torch.broadcast_tensors(_spatial(center), coordinates.double())
        c = self._c(point)
        return self._point(_exp(point, _from_origin(point, v, c), c), common_dtype(center, coordinates))

    def composite_distance(self, x: Any, u: Any) -> Tensor:
        """Compute ``<x,u>``, the signed distance from the origin to the horosphere through ``x`` with normal ``u``.

        It is ``-log(sqrt(c) (x_0 - z . u)) / sqrt(c)``, where ``z`` is the spatial part. Where that difference would
        cancel, it is computed as ``(1 / c + |w|^2) / (x_0 + z . u)``, with ``w`` the part of ``z`` orthogonal to ``u``.

        Args:
            x: Points, of shape ``(..., dim + 1)``.
            u: Boundary points (unit vectors), of shape ``(..., dim)``.

        Returns:
            A tensor of shape ``(..., 1)``.

        Example:
            >>> gm.Hyperboloid(1).composite_distance(torch.tensor([1.25, 0.75]), torch.tensor([1.0]))  # -log(1 / 2)
            tensor([0.6931])
        """
        x = shaped("x", x, self.point_shape)
        u = shaped("u", u, self.boundary_shape, x.device)
        dtype, u = common_dtype(x, u), u.double()
        root = self._c(u) ** 0.5
        z = root * _spatial(x)
        along = dot(z, u)
        across = torch.zeros_like(along)
        for entry, part in zip(z.unbind(-1), u.unbind(-1), strict=True):
            across = across + (entry - along * part) ** 2
        sign = along.new_ones(()).copysign(along.detach())
        outer = torch.log1p(sign * along + dot(z, z) / (1 + _time(z, 1.0)[..., 0]))
        return ((sign * outer - sign.clamp(min=0) * torch.log1p(across)) / root)[..., None].to(dtype)

    def _gap(self, x: Tensor) -> Tensor:
        return 2 / (1 + _time(_spatial(x), self._c(x.double())))

    def _frame_coordinates(self, v: Tensor) -> Tensor:
        return v[..., 1:]

    def _from_frame(self, x: Tensor, gap: Tensor, v: Tensor) -> Tensor:
        point = _spatial(x)
        return self._tangent(point, _from_origin(point, v.double(), self._c(point)), v.dtype)

    def _to_ball(self, x: Tensor) -> Tensor:
        point = _spatial(x)
        return point / (1 + _time(point, self._c(point)))

    def _from_ball(self, x: Tensor) -> Tensor:
        c, gap = self._root**2, 1 - self._root**2 * _dot(x, x)
        return torch.cat([(2 - gap) * c**-0.5, 2 * x], -1) / gap

    def round_point(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        return x if x.dtype == dtype else self._point(_spatial(x), dtype)

    def _faults(self, x: Tensor, tolerance: float, dtype: torch.dtype) -> list[Fault]:
        t = _time(_spatial(x), self._c(x))[..., 0]
        time, expected = x[..., 0], t * self.length_scale
        message = "is not on the hyperboloid (time comes first: it is {:.9g}, and the other entries make it {:.9g})"
        return [
            Fault(t > 2 * _LARGEST_TIME, lambda row: f"is too far out: time is limited to {_LARGEST_TIME:.0e} radii"),
            Fault((time / expected - 1).abs() > tolerance, lambda row: message.format(time[row], expected[row])),
        ]
