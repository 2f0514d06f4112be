"""Complex hyperbolic space, as the negative lines of ``C^(n+1)`` under the form ``-a_0 conj(b_0) + sum a_j conj(b_j)``.

A point ``z`` of the ball stands for the line through ``(1, z)``. The maps lift to the unit hyperboloid, where geodesics
are ``cosh(t) X + sinh(t) V`` for a velocity ``V`` that is orthogonal to ``X``.
"""

from typing import Any

import numpy as np

from ._adaptive_precision import positive
from ._arb import Ball, ball, dot
from ._complex_matrices import as_complex, as_pairs
from ._input import Array, read_count, show
from ._mean import Operator, newton_mean
from ._precision import mp
from ._roots import Root
from ._symmetric_space import Height, SymmetricSpace


def _form(a: Array, b: Array) -> Any:
    return mp.fdot(a[1:], b[1:], conjugate=True) - a[0] * mp.conj(b[0])


def _lift(x: Array) -> Array:
    return np.array([mp.one, *as_complex(x)]) / mp.sqrt(positive(1 - (x * x).sum()))


def _lift_tangent(point: Array, v: Array) -> Array:
    velocity = np.array([mp.zero, *as_complex(v)]) * point[0]
    return velocity + point * _form(velocity, point)


def _project_tangent(point: Array, velocity: Array) -> Array:
    """The derivative of ``point[1:] / point[0]``."""
    return as_pairs((velocity[1:] - point[1:] * (velocity[0] / point[0])) / point[0])


def _aligned_lifts(x: Array, y: Array) -> tuple[Array, Array, Any]:
    """Lifts whose product is real, and so minus the cosh of their distance; and that cosh."""
    start, end = _lift(x), _lift(y)
    product = -_form(start, end)
    return start, end * (product / abs(product)), abs(product)


class ComplexBall(SymmetricSpace):
    """Complex hyperbolic space as the unit ball of ``C^n``, with ``d(0, z) = artanh |z|``, at any precision.

    A point or a boundary point has shape ``(n, 2)``, with the real and imaginary parts on the last axis.

    Args:
        n: The complex dimension.
        digits: The correct digits of each result.

    Example:
        >>> from mpmath import nstr
        >>> space = gm.exact.ComplexBall(2)
        >>> nstr(space.dist(space.origin(), [[0, "0.6"], [0, 0]]), 30)  # artanh(3/5) = log 2
        '0.693147180559945309417232121458'
    """

    def __init__(self, n: int, *, digits: int = 50) -> None:
        self.n = read_count(n, "n")
        super().__init__(2 * self.n, (self.n, 2), digits)

    def _name(self) -> str:
        return f"ComplexBall({self.n})"

    @property
    def boundary_shape(self) -> tuple[int, ...]:
        return self.point_shape

    def _fault(self, x: Array) -> str | None:
        excess = (x * x).sum() - 1
        return f"is not inside the ball: |x|^2 exceeds 1 by {show(excess)}" if excess >= 0 else None

    def _boundary_fault(self, u: Array) -> str | None:
        return super()._boundary_fault(u.ravel())

    def _origin(self) -> Array:
        return np.zeros(self.point_shape, dtype=object)

    def _inner(self, x: Array, u: Array, v: Array) -> Any:
        point = _lift(x)
        return mp.re(_form(_lift_tangent(point, u), _lift_tangent(point, v)))

    def _riemannian_gradient(self, x: Array, g: Array) -> Array:
        z, covector = as_complex(x), as_complex(g)
        return as_pairs(covector - z * mp.fdot(covector, z, conjugate=True)) * (1 - (x * x).sum())

    def _exp(self, x: Array, v: Array) -> Array:
        if not v.any():
            return x
        point, length = _lift(x), self._norm(x, v)
        end = point * mp.cosh(length) + _lift_tangent(point, v) * (mp.sinh(length) / length)
        return as_pairs(end[1:] / end[0])

    def _dist(self, x: Array, y: Array) -> Any:
        if (x == y).all():
            return mp.zero
        return mp.acosh(1 + positive(_aligned_lifts(x, y)[2] - 1))

    def _log(self, x: Array, y: Array) -> Array:
        if not (distance := self._dist(x, y)):
            return x * 0
        start, end, cosh = _aligned_lifts(x, y)
        return _project_tangent(start, (end - start * cosh) * (distance / mp.sinh(distance)))

    def _transport(self, x: Array, y: Array, v: Array) -> Array:
        if (x == y).all():
            return v
        start, end, cosh = _aligned_lifts(x, y)
        velocity = _lift_tangent(start, v)
        return _project_tangent(end, velocity + (start + end) * (_form(velocity, end) / (1 + cosh)))

    def _log_and_hessian(self, x: Array, y: Array) -> tuple[Array, Operator]:
        """By Jacobi's equation it is 1 along the geodesic, ``2d coth 2d`` along ``i`` times it, else ``d coth d``."""
        log = self._log(x, y)
        distance = self._norm(x, log)
        if not distance:
            return log, lambda v: v
        across = distance / mp.tanh(distance)
        special = [(log, 1), (as_pairs(as_complex(log) * 1j), 2 * distance / mp.tanh(2 * distance))]

        def hessian(v: Array) -> Array:
            changes = (axis * ((value - across) * self._inner(x, axis, v) / distance**2) for axis, value in special)
            return sum(changes, v * across)

        return log, hessian

    def _mean(self, points: list[Array], weights: Array) -> Array:
        return newton_mean(self, self._log_and_hessian, points, weights)

    def _varrho(self) -> Any:
        return [mp.mpf(self.n)]

    def _roots(self) -> list[Root]:
        return [Root(np.array([mp.one]), 2 * self.n - 2, 1) if self.n > 1 else Root(np.array([2 * mp.one]), 1)]

    def _composite_distance(self, x: Array, u: Array) -> Any:
        null = np.array([mp.sqrt((u * u).sum()), *as_complex(u)])
        return [-mp.log(positive(abs(_form(_lift(x), null)) / null[0]))]

    def _arb_varrho(self) -> list[Ball]:
        return [ball(self.n)]

    def _arb_composite_distance(self, x: Array) -> Height:
        entries = [ball(entry) for entry in x.ravel()]
        times_i = [ball(entry) for real, imaginary in x for entry in (-imaginary, real)]
        gap = ball(1 - (x * x).sum())

        def height(u: list[Ball]) -> list[Ball]:
            norm = dot(u, u).sqrt()
            real, imaginary = 1 - dot(entries, u) / norm, dot(times_i, u) / norm
            return [(gap / (real * real + imaginary * imaginary)).log() / 2]

        return height
