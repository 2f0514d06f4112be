"""The sphere and the hyperboloid: the surfaces ``<x,x> = 1/K`` of a Euclidean and a Minkowski form."""

from typing import Any

import numpy as np
from scipy.optimize import linprog

from ._input import Array, nearly_equal_squares, show
from ._precision import mp
from ._space_forms import Curved, Hyperbolic, length


class Quadric(Curved):
    """The ambient form gives the first coordinate the sign of the curvature."""

    _extra_coordinates = 1

    def _form(self, u: Array, v: Array) -> Any:
        return self._sign * u[0] * v[0] + u[1:] @ v[1:]

    def _origin(self) -> Array:
        return np.array([self._radius] + [0] * self.dim)

    def _inner(self, x: Array, u: Array, v: Array) -> Any:
        return self._form(u, v)

    def _project_tangent(self, x: Array, v: Array) -> Array:
        return v - x * (self._curvature * self._form(x, v))

    def _riemannian_gradient(self, x: Array, g: Array) -> Array:
        return self._project_tangent(x, np.array([self._sign * g[0], *g[1:]]))

    def _exp(self, x: Array, v: Array) -> Array:
        if not any(v):
            return x
        angle = self._norm(x, v) / self._radius
        cosine, sine = (mp.cos, mp.sin) if self._sign > 0 else (mp.cosh, mp.sinh)
        return x * cosine(angle) + v * (sine(angle) / angle)

    def _log(self, x: Array, y: Array) -> Array:
        direction = self._project_tangent(x, y - x)
        if not any(y - x):
            return direction
        return direction * (self._dist(x, y) / self._norm(x, direction))

    def _transport(self, x: Array, y: Array, v: Array) -> Array:
        return v - (x + y) * (self._form(y, v) / (1 / self._curvature + self._form(x, y)))


class Sphere(Quadric):
    """The sphere of radius ``1/sqrt(curvature)``, at any precision. A point has shape ``(dim + 1,)``.

    The origin is on the first axis. A rounded point is scaled onto the sphere, and a rounded tangent vector is
    projected.

    Args:
        dim: The dimension.
        curvature: The sectional curvature, a positive number.
        digits: The correct digits of each result.

    Example:
        >>> from mpmath import nstr
        >>> nstr(gm.exact.Sphere(2).dist([1, 0, 0], [-1, 0, 0]), 30)
        '3.14159265358979323846264338328'
    """

    _sign = 1

    def __init__(self, dim: int, curvature: Any = 1, *, digits: int = 50) -> None:
        super().__init__(dim, curvature, digits)

    def _fault(self, x: Array) -> str | None:
        if nearly_equal_squares(x @ x, 1 / self._exact_curvature):
            return None
        return f"is not on the sphere: curvature |x|^2 is {show(self._exact_curvature * (x @ x))}, not 1"

    def _antipodal(self, x: Array, y: Array) -> bool:
        return x @ y < 0 and (x @ y) ** 2 == (x @ x) * (y @ y)

    def _project_point(self, x: Array) -> Array:
        return x * (self._radius / length(x))

    def _dist(self, x: Array, y: Array) -> Any:
        return 2 * self._radius * mp.atan2(length(y - x), length(y + x))

    def _mean(self, points: list[Array], weights: Array) -> Array:
        """A hemisphere that holds the points holds one critical point, the mean (Buss and Fillmore 2001)."""
        directions = np.array([point / self._radius for point in points], dtype=float)
        pole = linprog(np.zeros(self.dim + 1), -directions, -np.ones(len(points)), bounds=(None, None)).x
        if pole is None or any(point @ pole <= 0 for point in points):
            raise ValueError("points must lie inside one open hemisphere; beyond that their mean need not be unique")
        mean = super()._mean(points, weights)
        if mean @ pole <= 0:
            raise ArithmeticError("the search for the mean left the hemisphere of the points")
        return mean


class Hyperboloid(Quadric, Hyperbolic):
    """The hyperboloid model of hyperbolic space, at any precision. A point has shape ``(dim + 1,)``.

    It is the sheet ``-x0^2 + sum_i xi^2 = 1/curvature`` with ``x0 > 0``. The time entry ``x0`` of a point or a tangent
    vector is recomputed from the others. It is a symmetric space of rank 1, with
    ``varrho = sqrt(-curvature) (dim - 1) / 2``. A boundary point is a unit vector of shape ``(dim,)``.

    Args:
        dim: The dimension.
        curvature: The sectional curvature, a negative number.
        digits: The correct digits of each result.

    Example:
        >>> from mpmath import nstr
        >>> nstr(gm.exact.Hyperboloid(2).dist([1, 0, 0], ["1.25", "0.75", 0]), 30)  # arcosh(5/4) = log 2
        '0.693147180559945309417232121458'
    """

    def to_ball(self, x: Any) -> Array:
        """The point ``x`` in the Poincaré ball of the same curvature."""
        return self._evaluate(lambda x: x[1:] / (1 + x[0] / self._radius), self._points(x=x))

    def _fault(self, x: Array) -> str | None:
        square = x[1:] @ x[1:] - 1 / self._exact_curvature
        if x[0] > 0 and nearly_equal_squares(x[0] ** 2, square):
            return None
        return f"is not on the hyperboloid: its first entry is {show(x[0])}, and must be the root of {show(square)}"

    def _project_point(self, x: Array) -> Array:
        return np.array([mp.sqrt(x[1:] @ x[1:] - 1 / self._curvature), *x[1:]])

    def _tangent(self, x: Array, v: Array) -> Array:
        return np.array([x[1:] @ v[1:] / x[0], *v[1:]])

    def _spatial_part(self, x: Array) -> Array:
        return x[1:]

    def _poisson_kernel(self, x: Array, u: Array) -> Any:
        return self._radius / (x[0] - x[1:] @ u)

    def _dist(self, x: Array, y: Array) -> Any:
        return 2 * self._radius * mp.asinh(self._norm(x, y - x) / (2 * self._radius))
