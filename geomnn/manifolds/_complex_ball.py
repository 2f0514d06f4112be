"""Complex hyperbolic space. It uses only public names, and so serves as the model for a space of your own.

Write ``<z,w> = sum z_j conj(w_j)``, and ``gap(z) = 1 - |z|^2``. Complex numbers are pairs on the last axis, so that the
maps compile. The formulas go through the chord ``y - x``, which keeps them accurate for near points and at the rim.
"""

import functools
import numbers
from typing import Any

import numpy as np
import torch
from torch import Tensor

from geomnn.manifolds import HopfHarmonics, RootSystem, SphereBoundary, SymmetricSpace, asinh_ratio, tanh_ratio


class ComplexBall(SymmetricSpace):
    """Complex hyperbolic space, as the open unit ball of ``C^n`` with Bergman's metric.

    The metric is scaled so that ``dist(0, x) = artanh |x|``. The sectional curvatures then run from -4, on complex
    lines, to -1, and ``cosh(dist(x, y)) = |1 - y^* x| / sqrt((1 - |x|^2) (1 - |y|^2))``.

    A point has shape ``(n, 2)``, as ``torch.view_as_real`` gives it, and a boundary point is a unit vector of that
    shape. The origin is zero. The maps compute in float64, whatever their input.

    Args:
        n: The complex dimension. ``dim`` is ``2 n``.

    Example:
        >>> x = torch.view_as_real(torch.tensor([0.3 + 0.4j, 0j]))
        >>> gm.ComplexBall(2).dist(torch.zeros(2, 2), x)  # artanh(1 / 2)
        tensor(0.5493)
    """

    def __init__(self, n: int) -> None:
        super().__init__()
        if isinstance(n, bool) or not isinstance(n, numbers.Integral) or n < 1:
            raise ValueError(f"n must be an integer of at least 1, not {n!r}")
        self.n: int = int(n)
        self.dim = 2 * self.n
        self.point_shape = (self.n, 2)
        self.roots = RootSystem([[1.0], [2.0]], [2 * self.n - 2, 1])
        self.boundary = SphereBoundary(self.n, 2)
        self.harmonics = HopfHarmonics if self.n == 2 else None

    def extra_repr(self) -> str:
        return f"n={self.n}"

    def _read(self, **given: Any) -> tuple[torch.dtype, list[Tensor]]:
        """The dtype of a result, and the arguments in float64."""
        tensors = [
            value if isinstance(value, Tensor) else torch.from_numpy(np.array(value)) for value in given.values()
        ]
        for name, tensor in zip(given, tensors, strict=True):
            if tensor.is_complex():
                raise ValueError(f"{name} is complex; pass torch.view_as_real({name})")
            if tensor.shape[-2:] != self.point_shape:
                raise ValueError(f"{name} must have shape (..., {self.n}, 2), not {tuple(tensor.shape)}")
        dtype = functools.reduce(torch.promote_types, [tensor.dtype for tensor in tensors])
        return dtype if dtype.is_floating_point else torch.float64, [tensor.double() for tensor in tensors]

    # The Riemannian maps

    def origin(self, *, dtype: torch.dtype = torch.float64, device: torch.device | str | None = None) -> Tensor:
        return torch.zeros(self.point_shape, dtype=dtype, device=device)

    def check_point(self, x: Tensor, *, name: str = "x") -> None:
        super().check_point(x, name=name)
        norms = torch.linalg.matrix_norm(torch.as_tensor(x, dtype=torch.float64).detach())
        for row in (norms >= 1).nonzero()[:1].tolist():
            raise ValueError(f"{name}{row or ''} is outside the open unit ball (its norm is {norms[tuple(row)]:.9g})")

    def round_point(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        """Convert ``x`` to ``dtype``. A point that would round onto the rim stops a few last digits inside it."""
        limit = (1 - 4 * torch.finfo(dtype).eps) ** 2
        return (x * (limit / _real(x, x).clamp(min=limit)).sqrt()).to(dtype)

    def project_tangent(self, x: Tensor, v: Tensor) -> Tensor:
        dtype, (x, v) = self._read(x=x, v=v)
        return (torch.zeros_like(x) + v).to(dtype)

    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        dtype, (x, u, v) = self._read(x=x, u=u, v=v)
        gap = _gap(x)
        return ((gap * _real(u, v) + _real(_hermitian(u, x), _hermitian(v, x))) / gap**2)[..., 0, 0].to(dtype)

    def riemannian_gradient(self, x: Tensor, g: Tensor) -> Tensor:
        dtype, (x, g) = self._read(x=x, g=g)
        return (_gap(x) * (g - _times(_hermitian(g, x), x))).to(dtype)

    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        dtype, (x, v) = self._read(x=x, v=v)
        return self.round_point(_step(x, _shrink_across(x, v) / _gap(x)), dtype)

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        """Compute the point with normal ``coordinates`` about ``center``, as ``Manifold.normal_point`` does.

        The frame is the real and imaginary axes at the origin, moved to the centre by ``translate``.
        """
        dtype, (center, w) = self._read(center=center, coordinates=coordinates.unflatten(-1, self.point_shape))
        return self.round_point(_step(center, w), dtype)

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        dtype, (x, y) = self._read(x=x, y=y)
        chord = y - x
        square = _squared_sinh(x, y)
        direction = _over(chord, _complex(_gap(x)) - _hermitian(chord, x))
        return (direction * (_gap(x) * asinh_ratio(square) * (1 + square).sqrt())).to(dtype)

    def sqdist(self, x: Tensor, y: Tensor) -> Tensor:
        dtype, (x, y) = self._read(x=x, y=y)
        square = _squared_sinh(x, y)[..., 0, 0]
        return (square * asinh_ratio(square) ** 2).to(dtype)

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        """Compute the parallel transport of ``v`` from ``x`` to ``y``.

        It applies the formula of the hyperboloid in ``C^(n+1)``, to the lifts of ``x`` and ``y`` whose Hermitian
        product is real.
        """
        dtype, (x, y, v) = self._read(x=x, y=y, v=v)
        chord = y - x
        product = _complex(_gap(x)) - _hermitian(x, chord)
        modulus = _real(product, product).sqrt()
        phase = product / modulus
        lift = _hermitian(v, x) / _gap(x)
        towards_y = _over(_hermitian(v, chord) + _times(lift, _hermitian(x, chord)), phase)
        moved = v - _times(lift + towards_y / ((_gap(x) * _gap(y)).sqrt() + modulus), chord)
        return (_over(moved, phase) * (_gap(y) / _gap(x)).sqrt()).to(dtype)

    # The contract of a symmetric space, beside roots and boundary

    def composite_distance(self, x: Tensor, u: Tensor) -> Tensor:
        """Compute ``<x,u>``, the signed distance from the origin to the horosphere through ``x`` with normal ``u``.

        It is ``log((1 - |x|^2) / |1 - u^* x|^2) / 2``.

        Args:
            x: Points, of shape ``(..., n, 2)``.
            u: Boundary points (unit vectors), of shape ``(..., n, 2)``.

        Returns:
            A tensor of shape ``(..., 1)``.

        Example:
            >>> gm.ComplexBall(1).composite_distance(torch.tensor([[0.6, 0.0]]), torch.tensor([[1.0, 0.0]]))  # log 2
            tensor([0.6931])
        """
        dtype, (x, u) = self._read(x=x, u=u)
        # Many points meet many boundary points, so the products are matrix products.
        real, imaginary = (torch.einsum("...ij,...ij->...", x, axis) for axis in (u, _times_i(u)))
        square = _real(x, x)[..., 0, 0]
        imaginary = imaginary**2
        far = ((1 - square) / ((_real(u, u)[..., 0, 0] - real) ** 2 + imaginary)).log()
        # Near the origin that quotient is nearly one, and log1p keeps the relative accuracy.
        is_near = square < 0.25
        near = torch.log1p(-square) - torch.log1p((real * (real - 2) + imaginary) * is_near)
        return (torch.where(is_near, near, far)[..., None] / 2).to(dtype)

    def translate(self, center: Tensor, x: Tensor, *, inverse: bool = False) -> Tensor:
        return self.round_point(_moebius(-center if inverse else center, x), x.dtype)

    def translate_boundary(self, center: Tensor, u: Tensor, *, inverse: bool = False) -> Tensor:
        return self.boundary.project(_moebius(-center if inverse else center, u))

    def horospherical_chart(self, height: Tensor, offset: Tensor, u: Tensor) -> Tensor:
        return self.centered_chart(self.origin(device=u.device), height, offset, u)

    def centered_chart(self, center: Tensor, height: Tensor, offset: Tensor, u: Tensor) -> Tensor:
        """Compute the points of ``horospherical_chart`` about ``center``, as ``SymmetricSpace.centered_chart`` does.

        A horosphere is a copy of the Heisenberg group. The last offset runs along that group's centre, which belongs to
        the root 2. If a point ``z`` is written as the line through ``(1, z)``, the rotation towards ``u`` and the
        translation to ``center`` are linear.
        """
        across = torch.view_as_complex(2 * torch.sinh(offset[:, :-1] / 2).unflatten(1, (self.n - 1, 2)).contiguous())
        bend = torch.complex(across.abs().square().sum(1, keepdim=True) / 2, offset[:, -1:].sinh())
        upright = torch.cat([height.cosh() + bend, height.sinh() + bend, across * torch.exp(-height / 2)], 1)
        # The rows of a unitary matrix, of which the first is u as the centre sees it.
        first = torch.view_as_complex(self.translate_boundary(center, u, inverse=True).contiguous())
        frame = torch.view_as_real(_complete_unitary(first))
        axes = torch.cat([_hermitian(frame, center), _shrink_across(center, frame)], -2)
        lifted = torch.cat([_complex(center.new_ones(1, 1)), center]).expand(len(u), 1, -1, -1)
        matrices = torch.cat([lifted, axes], 1)
        # In real arithmetic, with the short axes first, which is three times quicker.
        matrices = torch.stack([matrices, _times_i(matrices)], 2).flatten(1, 2)
        lines = torch.view_as_real(upright).flatten(1) @ matrices.permute(2, 3, 1, 0)
        real, imaginary = lines[0] / (lines[0, 0] ** 2 + lines[0, 1] ** 2)
        quotients = [(a * real + b * imaginary, b * real - a * imaginary) for a, b in lines[1:]]
        return torch.stack([part for pair in quotients for part in pair], -1).unflatten(-1, self.point_shape)

    def chart_radial_coordinates(self, height: Tensor, offset: Tensor) -> Tensor:
        """Compute the distance ``r`` from the origin of the chart's points at ``height`` and ``offset``.

        It satisfies ``cosh r = |cosh(height) + 2 sum_j sinh(a_j / 2)^2 + i sinh(b)|``, where ``b`` is the last offset
        and the ``a_j`` are the others.
        """
        bend = 2 * torch.sinh(offset[:, :-1] / 2).square().sum(1, keepdim=True)
        square = height.sinh() ** 2 + bend * (2 * height.cosh() + bend) + offset[:, -1:].sinh() ** 2
        return square.sqrt() * asinh_ratio(square)

    def horospherical_density(self, offset: Tensor) -> Tensor:
        return torch.cosh(offset[..., :-1] / 2).prod(-1) * torch.cosh(offset[..., -1])

    def resolvable_radius(self, center: Tensor) -> float:
        """Return 14 minus the distance of ``center`` from the origin. At distance 14, ``1 - |x|^2`` is 3e-12.

        The inherited radius is half as large, and would cut off functions that decay slowly.
        """
        return 14.0 - float(self.radial_coordinates(center))


def _real(z: Tensor, w: Tensor) -> Tensor:
    """The real part of ``<z,w>``, of shape ``(..., 1, 1)``. Torch sums short axes far quicker as a matrix product."""
    terms = (z * w).flatten(-2)
    return (terms @ terms.new_ones(terms.shape[-1]))[..., None, None]


def _gap(z: Tensor) -> Tensor:
    """NaN outside the ball, where the product of two negative gaps would pass for a valid one."""
    gap = 1 - _real(z, z)
    return gap.masked_fill(gap < 0, torch.nan)


def _times_i(z: Tensor) -> Tensor:
    return torch.cat([-z[..., 1:], z[..., :1]], -1)


def _complex(real: Tensor) -> Tensor:
    return torch.cat([real, torch.zeros_like(real)], -1)


def _hermitian(z: Tensor, w: Tensor) -> Tensor:
    """``<z,w>``, of shape ``(..., 1, 2)``."""
    return torch.cat([_real(z, w), _real(z, _times_i(w))], -1)


def _times(number: Tensor, z: Tensor) -> Tensor:
    return number[..., :1] * z + number[..., 1:] * _times_i(z)


def _over(z: Tensor, number: Tensor) -> Tensor:
    return (number[..., :1] * z - number[..., 1:] * _times_i(z)) / _real(number, number)


def _squared_sinh(x: Tensor, y: Tensor) -> Tensor:
    """``sinh(d)^2`` for the distance ``d``, as a sum of positive terms."""
    chord = y - x
    along = _hermitian(chord, x)
    return (_gap(x) * _real(chord, chord) + _real(along, along)) / (_gap(x) * _gap(y))


def _shrink_across(a: Tensor, z: Tensor) -> Tensor:
    """Keep the part of ``z`` on the complex line of ``a``, and multiply the rest by ``sqrt(gap(a))``."""
    root = _gap(a).sqrt()
    return root * z + _times(_hermitian(z, a), a) / (1 + root)


def _moebius(a: Tensor, z: Tensor) -> Tensor:
    """The image of ``z`` under the isometry that slides the origin along a geodesic to ``a``."""
    return _over(_shrink_across(a, z + a), _complex(_gap(a)) + _hermitian(z + a, a))


def _step(x: Tensor, w: Tensor) -> Tensor:
    """The end of the geodesic that leaves the origin with velocity ``w``, moved with the origin to ``x``."""
    return _moebius(x, tanh_ratio(_real(w, w)) * w)


def _complete_unitary(first: Tensor) -> Tensor:
    """Unitary matrices whose first rows are the unit vectors ``first``. A Householder reflection gives the others."""
    axes = torch.eye(first.shape[-1], dtype=first.dtype, device=first.device)
    sign = axes[0, 0].real.copysign(first[..., :1].real)
    normal = first + sign * axes[0]
    shares = (first[..., 1:] / (1 + sign * first[..., :1])).conj()
    return torch.cat([first[..., None, :], axes[1:] - shares[..., None] * normal[..., None, :]], -2)
