"""Constant curvature: what its models share, and the two that need no ambient space."""

from abc import abstractmethod
from fractions import Fraction
from typing import Any

import numpy as np

from ._manifold import Manifold
from ._mean import Operator, newton_mean, weighted_sum
from ._precision import mp, public
from ._reading import Array, read, read_count, read_unit_vector, show, to_mpf
from ._settling import positive


def length(v: Array) -> Any:
    return mp.sqrt(v @ v)


class Euclidean(Manifold):
    """Flat space. As a symmetric space it has rank 1, ``<x,u> = x . u`` and ``varrho = 0``."""

    rank = 1

    def __init__(self, dim: int, *, digits: int = 50) -> None:
        dim = read_count(dim, "dim")
        super().__init__(dim, (dim,), digits)

    @property
    def varrho(self) -> Array:
        return np.array([public(mp.zero)])

    def composite_distance(self, x: Any, u: Any) -> Array:
        """The signed distance from the origin to the hyperplane through ``x`` with the unit normal ``u``."""
        return self._evaluate(lambda x, u: [x @ u / length(u)], self._points(x=x), read_unit_vector(u, "u", self.dim))

    def _origin(self) -> Array:
        return np.zeros(self.dim, dtype=object)

    def _exp(self, x: Array, v: Array) -> Array:
        return x + v

    def _log(self, x: Array, y: Array) -> Array:
        return y - x

    def _dist(self, x: Array, y: Array) -> Any:
        return length(y - x)

    def _inner(self, x: Array, u: Array, v: Array) -> Any:
        return u @ v

    def _transport(self, x: Array, y: Array, v: Array) -> Array:
        return v

    def _riemannian_gradient(self, x: Array, g: Array) -> Array:
        return g

    def _mean(self, points: list[Array], weights: Array) -> Array:
        return weighted_sum(points, weights)


class Curved(Manifold):
    """A space whose sectional curvature is a constant K other than zero. Its radius is ``1/sqrt|K|``."""

    _sign: int
    _extra_coordinates: int

    def __init__(self, dim: int, curvature: Any, digits: int) -> None:
        dim = read_count(dim, "dim")
        self._exact_curvature: Fraction = read(curvature, "curvature", ()).item()
        if self._exact_curvature * self._sign <= 0:
            raise ValueError(
                f"curvature is the signed sectional curvature, so on a {type(self).__name__} it must be "
                f"{'positive' if self._sign > 0 else 'negative'}, not {show(self._exact_curvature)}"
            )
        super().__init__(dim, (dim + self._extra_coordinates,), digits, (self._exact_curvature,))

    @property
    def curvature(self) -> Any:
        return self._evaluate(lambda: self._curvature, [])

    @property
    def _curvature(self) -> Any:
        return to_mpf(self._exact_curvature)

    @property
    def _radius(self) -> Any:
        return 1 / mp.sqrt(abs(self._curvature))

    def _pull(self, x: Array, y: Array) -> tuple[Array, Operator]:
        """By Jacobi's equation the Hessian is 1 along the geodesic, and ``t cot t`` or ``t coth t`` across it."""
        log = self._log(x, y)
        distance = self._norm(x, log)
        if not distance:
            return log, lambda v: v
        angle = distance / self._radius
        across = angle / (mp.tan(angle) if self._sign > 0 else mp.tanh(angle))
        return log, lambda v: v * across + log * ((1 - across) * self._inner(x, log, v) / distance**2)

    def _mean(self, points: list[Array], weights: Array) -> Array:
        return newton_mean(self, self._pull, points, weights)


class Hyperbolic(Curved):
    """A model of hyperbolic space, which is a symmetric space of rank 1."""

    rank = 1
    _sign = -1

    def __init__(self, dim: int, curvature: Any = -1, *, digits: int = 50) -> None:
        super().__init__(dim, curvature, digits)

    @property
    def varrho(self) -> Array:
        """``sqrt(-K) (dim - 1) / 2``, of shape ``(1,)``."""
        return self._evaluate(lambda: [(self.dim - 1) / (2 * self._radius)], [])

    def composite_distance(self, x: Any, u: Any) -> Array:
        """The signed distance from the origin to the horosphere through ``x`` that touches the rim at ``u``.

        ``u`` is a unit vector of length ``dim``. The result has shape ``(1,)`` and grows towards ``u``.
        """

        def formula(x: Array, u: Array) -> list[Any]:
            return [self._radius * mp.log(positive(self._poisson_kernel(x, u / length(u))))]

        return self._evaluate(formula, self._points(x=x), read_unit_vector(u, "u", self.dim))

    @abstractmethod
    def _poisson_kernel(self, x: Array, u: Array) -> Any: ...


class PoincareBall(Hyperbolic):
    """The ball ``c|x|^2 < 1``, where ``c = -curvature``, with the metric ``(2 / (1 - c|x|^2))^2 I``.

    The maps are written with Ungar's Möbius addition and gyration.
    """

    _extra_coordinates = 0

    def mobius_add(self, x: Any, y: Any) -> Array:
        """The image of ``y`` under the translation that takes the origin to ``x``."""
        return self._evaluate(self._mobius_add, self._points(x=x, y=y))

    def to_hyperboloid(self, x: Any) -> Array:
        """The same point on the hyperboloid of the same curvature, time first."""

        def formula(x: Array) -> list[Any]:
            factor = self._conformal_factor(x)
            return [(factor - 1) * self._radius, *x * factor]

        return self._evaluate(formula, self._points(x=x))

    def _fault(self, x: Array) -> str | None:
        excess = -self._exact_curvature * (x @ x) - 1
        return f"is not inside the ball: -curvature |x|^2 exceeds 1 by {show(excess)}" if excess >= 0 else None

    def _conformal_factor(self, x: Array) -> Any:
        return 2 / positive(1 + self._curvature * (x @ x))

    def _poisson_kernel(self, x: Array, u: Array) -> Any:
        return 2 / (self._conformal_factor(x) * length(x / self._radius - u) ** 2)

    def _mobius_add(self, x: Array, y: Array) -> Array:
        c, xx, xy, yy = -self._curvature, x @ x, x @ y, y @ y
        return (x * (1 + 2 * c * xy + c * yy) + y * (1 - c * xx)) / (1 + 2 * c * xy + c**2 * xx * yy)

    def _gyration(self, x: Array, y: Array, v: Array) -> Array:
        """The rotation by which the translations by ``y`` and then ``x`` differ from that by their Möbius sum."""
        c, xx, xy, yy, xv, yv = -self._curvature, x @ x, x @ y, y @ y, x @ v, y @ v
        turn = x * (c * yv + c**2 * (2 * xy * yv - xv * yy)) - y * (c * xv + c**2 * yv * xx)
        return v + turn * (2 / (1 + 2 * c * xy + c**2 * xx * yy))

    def _origin(self) -> Array:
        return np.zeros(self.dim, dtype=object)

    def _exp(self, x: Array, v: Array) -> Array:
        if not any(v):
            return x
        reach = self._radius * mp.tanh(self._norm(x, v) / (2 * self._radius))
        return self._mobius_add(x, v * (reach / length(v)))

    def _log(self, x: Array, y: Array) -> Array:
        distance = self._dist(x, y)
        if not distance:
            return x * 0
        direction = self._mobius_add(-x, y)
        return direction * (distance / self._norm(x, direction))

    def _dist(self, x: Array, y: Array) -> Any:
        chord = length(y - x) * mp.sqrt(self._conformal_factor(x) * self._conformal_factor(y))
        return 2 * self._radius * mp.asinh(chord / (2 * self._radius))

    def _inner(self, x: Array, u: Array, v: Array) -> Any:
        return self._conformal_factor(x) ** 2 * (u @ v)

    def _transport(self, x: Array, y: Array, v: Array) -> Array:
        return self._gyration(y, -x, v) * (self._conformal_factor(x) / self._conformal_factor(y))

    def _riemannian_gradient(self, x: Array, g: Array) -> Array:
        return g / self._conformal_factor(x) ** 2
