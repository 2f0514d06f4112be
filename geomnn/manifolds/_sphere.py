"""The round sphere."""

import math

import torch
from torch import Tensor

from .._numerics.elementary import dot
from .._numerics.pairwise_sqdist import squared_chords
from .._numerics.smooth import atan_ratio, safe_sqrt, sin_ratio
from .._util.arguments import Device, common_dtype
from ._curved import Curved
from ._manifold import Fault
from ._mean import weighted_sum


def _unit(x: Tensor) -> Tensor:
    x = x.double()
    return x / dot(x, x).sqrt()[..., None]


def _reject(unit: Tensor, v: Tensor) -> Tensor:
    """The part of ``v`` across the unit vector."""
    return v - dot(unit, v)[..., None] * unit


def _squared_angle(near: Tensor, far: Tensor) -> Tensor:
    """From ``|x - y|^2`` and ``|x + y|^2`` for unit vectors, whose ratio is ``tan(angle / 2)^2``."""
    acute = near <= far
    ratio = torch.where(acute, near, far) / torch.where(acute, far, near)
    return torch.where(acute, 4 * ratio * atan_ratio(ratio) ** 2, (math.pi - 2 * safe_sqrt(ratio).atan()) ** 2)


def _log(x: Tensor, y: Tensor) -> Tensor:
    """On the unit sphere."""
    near, far = dot(y - x, y - x), dot(y + x, y + x)
    square, acute = _squared_angle(near, far)[..., None], (near <= far)[..., None]
    # The shorter chord keeps its relative accuracy. It may be mostly radial rounding, so it is projected twice.
    across = _reject(x, _reject(x, torch.where(acute, y - x, y + x)))
    axis = torch.arange(x.shape[-1], device=x.device) == x.abs().argmin(-1, keepdim=True)
    lost = acute | (dot(across, across) <= 1e-6 * far)[..., None]
    heading = _unit(torch.where(lost, _reject(x, axis.to(x.dtype)), across))
    return torch.where(acute, across / sin_ratio(torch.where(acute, square, 0.0)), heading * safe_sqrt(square))


class Sphere(Curved):
    """The sphere of curvature ``K``, which has radius ``1 / sqrt(K)`` in ``R^(dim + 1)``.

    The metric is the dot product, and the origin lies on the first axis.

    - ``dist(x, y) = arccos(K x . y) / sqrt(K)``
    - ``exp(x, v) = cos(s) x + sin(s) v / s``, where ``s = sqrt(K) |v|``
    - ``log(x, y) = s (y - cos(s) x) / sin(s)``, where ``s = sqrt(K) dist(x, y)``

    The maps compute in float64. They use only a point's direction, so rounding off the sphere does no harm. Every
    geodesic from ``x`` reaches ``-x``; ``log`` takes the one towards the axis on which ``x`` is smallest in size.

    Args:
        dim: The dimension. Points have shape ``(dim + 1,)``.
        curvature: The sectional curvature, which is positive: a number, or a 0-d tensor that gradients will reach.
        learnable: Make the curvature trainable, through the parameter ``log_curvature``, the logarithm of its size.

    Example:
        >>> sphere = gm.Sphere(2, curvature=0.25)  # of radius 2
        >>> sphere.dist(torch.tensor([2.0, 0.0, 0.0]), torch.tensor([0.0, 2.0, 0.0]))  # a quarter of a great circle
        tensor(3.1416)
    """

    _curvature_sign = 1.0

    def __init__(self, dim: int, curvature: float | Tensor = 1.0, *, learnable: bool = False) -> None:
        super().__init__(dim, curvature, learnable)
        self.point_shape = (self.dim + 1,)

    def _radius(self, like: Tensor) -> float | Tensor:
        return self._c(like) ** -0.5

    def origin(self, *, dtype: torch.dtype = torch.float64, device: Device = None) -> Tensor:
        axis = torch.eye(1, self.dim + 1, dtype=torch.float64, device=device)[0]
        return (axis * self._radius(axis)).to(dtype)

    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        unit = _unit(x)
        return dot(_reject(unit, u.double()), _reject(unit, v.double())).to(common_dtype(x, u, v))

    def project_tangent(self, x: Tensor, v: Tensor) -> Tensor:
        return _reject(_unit(x), v.double()).to(common_dtype(x, v))

    def riemannian_gradient(self, x: Tensor, g: Tensor) -> Tensor:
        return self.project_tangent(x, g)

    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        unit = _unit(x)
        radius, step = self._radius(unit), _reject(unit, v.double())
        square = (dot(step, step) / radius**2)[..., None]
        cosine = 1 - square / 2 * sin_ratio(square / 4) ** 2
        return (radius * cosine * unit + sin_ratio(square) * step).to(common_dtype(x, v))

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        v = _log(_unit(x), _unit(y))
        return (self._radius(v) * v).to(common_dtype(x, y))

    def _sqdist(self, x: Tensor, y: Tensor) -> Tensor:
        x, y = _unit(x), _unit(y)
        return _squared_angle(dot(y - x, y - x), dot(y + x, y + x)) / self._c(x)

    def sqdist(self, x: Tensor, y: Tensor) -> Tensor:
        return self._sqdist(x, y).to(common_dtype(x, y))

    def dist(self, x: Tensor, y: Tensor) -> Tensor:
        return safe_sqrt(self._sqdist(x, y)).to(common_dtype(x, y))

    def _pairwise(self, x: Tensor, y: Tensor) -> Tensor:
        rows, columns = _unit(x), _unit(y)
        near, far = safe_sqrt(squared_chords(rows, columns)), safe_sqrt(squared_chords(rows, -columns))
        return (2 * self._radius(near) * torch.atan2(near, far)).to(common_dtype(x, y))

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        """Compute the parallel transport of ``v`` from ``x`` to ``y``.

        The component of ``v`` along the geodesic turns with the geodesic, and the rest is unchanged.
        """
        unit = _unit(x)
        step, vector = _log(unit, _unit(y)), _reject(unit, v.double())
        square = dot(step, step)[..., None]
        turn = sin_ratio(square / 4) ** 2 / 2 * step + sin_ratio(square) * unit
        return (vector - dot(step, vector)[..., None] * turn).to(common_dtype(x, y, v))

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        """Compute the point with normal ``coordinates`` about ``center``, as ``Manifold.normal_point`` does.

        The frame is the last ``dim`` axes, moved to the centre by a Householder reflection.
        """
        unit, v = _unit(center), torch.nn.functional.pad(coordinates.double(), (1, 0))
        normal = torch.cat([unit[..., :1] + torch.ones_like(unit[..., :1]).copysign(unit[..., :1]), unit[..., 1:]], -1)
        step = v - (dot(normal, v) / normal[..., 0].abs())[..., None] * normal
        return self.exp(center, step).to(common_dtype(center, coordinates))

    def _frame_coordinates(self, v: Tensor) -> Tensor:
        return v[..., 1:]

    def _first_guess(self, x: Tensor, weights: Tensor) -> Tensor:
        """The direction of the ambient mean. For scattered points it is nudged off any symmetry that holds a saddle."""
        total = weighted_sum(weights, _unit(x))
        nudge = 0.01 * _unit(torch.arange(1, self.dim + 2, device=x.device).double().sin())
        return self._radius(x) * _unit(total + nudge * (dot(total, total) < 0.5)[..., None])

    def _faults(self, x: Tensor, tolerance: float, dtype: torch.dtype) -> list[Fault]:
        radius, norm = float(self._radius(x)), x.norm(dim=-1)
        message = f"is not on the sphere of radius {radius:.6g} (its norm is {{:.9g}})"
        return [Fault((norm / radius - 1).abs() > tolerance, lambda row: message.format(float(norm[row])))]
