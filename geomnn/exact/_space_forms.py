"""Constant curvature: what its models share, and the two that need no ambient space."""

import functools
from abc import abstractmethod
from fractions import Fraction
from typing import Any

import numpy as np

from ._adaptive_precision import positive
from ._arb import Ball, ball, dot
from ._input import Array, read, read_count, show, to_mpf
from ._manifold import Manifold
from ._mean import Operator, newton_mean, weighted_sum
from ._planes import HyperbolicPlane, Plane
from ._precision import mp
from ._roots import Root
from ._symmetric_space import ChartMaker, Height, SymmetricSpace


def length(v: Array) -> Any:
    return mp.sqrt(v @ v)


def flat_plancherel(dim: int, lam: Any) -> Any:
    """Half the area of the sphere of radius ``lam``, over ``(2 pi)^dim``."""
    half = mp.mpf(dim) / 2
    return abs(lam) ** (dim - 1) / ((4 * mp.pi) ** half * mp.gamma(half))


class Euclidean(SymmetricSpace):
    """Flat space, at any precision. A point has shape ``(dim,)``.

    As a symmetric space it has rank 1, ``<x,u> = x . u`` and ``varrho = 0``.

    Args:
        dim: The dimension.
        digits: The correct digits of each result.

    Example:
        >>> from mpmath import nstr
        >>> nstr(gm.exact.Euclidean(2).dist([0, 0], [1, 1]), 30)
        '1.41421356237309504880168872421'
    """

    def __init__(self, dim: int, *, digits: int = 50) -> None:
        dim = read_count(dim, "dim")
        super().__init__(dim, (dim,), digits)

    def _varrho(self) -> Any:
        return [mp.zero]

    def _plancherel(self, lam: Array) -> Any:
        return flat_plancherel(self.dim, lam[0])

    def _spherical_function(self, lam: Array, x: Array) -> Any:
        return mp.hyp0f1(mp.mpf(self.dim) / 2, -(lam[0] ** 2) * (x @ x) / 4, maxterms=10**6)

    def _composite_distance(self, x: Array, u: Array) -> Any:
        return [x @ u / length(u)]

    def _arb_varrho(self) -> list[Ball]:
        return [ball(0)]

    def _arb_composite_distance(self, x: Array) -> Height:
        entries = [ball(entry) for entry in x]
        return lambda u: [dot(entries, u) / dot(u, u).sqrt()]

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
        """The sectional curvature, as an mpf."""
        return self._evaluate(lambda: self._curvature, [])

    @property
    def _curvature(self) -> Any:
        return to_mpf(self._exact_curvature)

    @property
    def _radius(self) -> Any:
        return 1 / mp.sqrt(abs(self._curvature))

    def _log_and_hessian(self, x: Array, y: Array) -> tuple[Array, Operator]:
        """By Jacobi's equation the Hessian is 1 along the geodesic, and ``t cot t`` or ``t coth t`` across it."""
        log = self._log(x, y)
        distance = self._norm(x, log)
        if not distance:
            return log, lambda v: v
        angle = distance / self._radius
        across = angle / (mp.tan(angle) if self._sign > 0 else mp.tanh(angle))
        return log, lambda v: v * across + log * ((1 - across) * self._inner(x, log, v) / distance**2)

    def _mean(self, points: list[Array], weights: Array) -> Array:
        return newton_mean(self, self._log_and_hessian, points, weights)


class Hyperbolic(Curved, SymmetricSpace):
    """A model of hyperbolic space: a symmetric space of rank 1, with ``varrho = sqrt(-K) (dim - 1) / 2``.

    A boundary point ``u`` is a unit vector of length ``dim``. ``<x,u>`` is the signed distance from the origin to the
    horosphere through ``x`` that touches the rim at ``u``, and grows towards ``u``.
    """

    _sign = -1

    def __init__(self, dim: int, curvature: Any = -1, *, digits: int = 50) -> None:
        super().__init__(dim, curvature, digits)

    def _varrho(self) -> Any:
        return [(self.dim - 1) / (2 * self._radius)]

    def _roots(self) -> list[Root]:
        return [Root(np.array([1 / self._radius]), self.dim - 1)]

    def _plancherel(self, lam: Array) -> Any:
        return super()._plancherel(lam) if self.dim > 1 else flat_plancherel(1, lam[0])

    def _composite_distance(self, x: Array, u: Array) -> Any:
        return [self._radius * mp.log(positive(self._poisson_kernel(x, u / length(u))))]

    def _arb_varrho(self) -> list[Ball]:
        return [ball(-self._exact_curvature).sqrt() * (self.dim - 1) / 2]

    def _arb_composite_distance(self, x: Array) -> Height:
        time, *spatial = self._on_unit_hyperboloid(x)
        root = ball(-self._exact_curvature).sqrt()
        return lambda u: [-(time - dot(spatial, u) / dot(u, u).sqrt()).log() / root]

    def _on_unit_hyperboloid(self, x: Array) -> list[Ball]:
        """``(cosh r, sinh r direction)``, for ``r`` in radii of curvature."""
        c = -self._exact_curvature
        spatial = self._spatial_part(x)
        return [ball(1 + c * (spatial @ spatial)).sqrt(), *(ball(c).sqrt() * ball(entry) for entry in spatial)]

    def _plane(self) -> Plane | None:
        return HyperbolicPlane(self._exact_curvature, self._on_unit_hyperboloid) if self.dim == 2 else None

    @abstractmethod
    def _spatial_part(self, x: Array) -> Array:
        """Of the same point on the hyperboloid of this curvature, in fractions."""

    @abstractmethod
    def _poisson_kernel(self, x: Array, u: Array) -> Any: ...


class PoincareBall(Hyperbolic):
    """The Poincaré ball model of hyperbolic space, at any precision. A point has shape ``(dim,)``.

    With ``c = -curvature``, it is the ball ``c|x|^2 < 1`` with the metric ``(2 / (1 - c|x|^2))^2 I``. The maps are
    written with Ungar's Möbius addition and gyration. It is a symmetric space of rank 1, with
    ``varrho = sqrt(-curvature) (dim - 1) / 2``. A boundary point is a unit vector of shape ``(dim,)``.

    Args:
        dim: The dimension.
        curvature: The sectional curvature, a negative number.
        digits: The correct digits of each result.

    Example:
        >>> from mpmath import nstr
        >>> nstr(gm.exact.PoincareBall(2).dist([0, 0], ["0.5", 0]), 30)  # log 3
        '1.09861228866810969139524523692'
    """

    _extra_coordinates = 0

    def mobius_add(self, x: Any, y: Any) -> Array:
        """The image of ``y`` under the translation that takes the origin to ``x``."""
        return self._evaluate(self._mobius_add, self._points(x=x, y=y))

    def to_hyperboloid(self, x: Any) -> Array:
        """The point ``x`` on the hyperboloid of the same curvature, with the time coordinate first."""

        def formula(x: Array) -> list[Any]:
            factor = self._conformal_factor(x)
            return [(factor - 1) * self._radius, *x * factor]

        return self._evaluate(formula, self._points(x=x))

    def _fault(self, x: Array) -> str | None:
        excess = -self._exact_curvature * (x @ x) - 1
        return f"is not inside the ball: -curvature |x|^2 exceeds 1 by {show(excess)}" if excess >= 0 else None

    def _spatial_part(self, x: Array) -> Array:
        return x * (2 / (1 + self._exact_curvature * (x @ x)))

    def _chart_maker(self) -> ChartMaker | None:
        from ._certificate._charts import Poincare

        return functools.partial(Poincare, self._exact_curvature) if self.dim in (2, 3) else None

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
