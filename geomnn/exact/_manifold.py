"""What every manifold offers, and the passage from a caller's numbers to a textbook formula and back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sized
from fractions import Fraction
from typing import Any

from ._adaptive_precision import with_correct_digits
from ._input import MOST_DIGITS, Array, check_size, read, read_digits
from ._precision import context_for, mp


class Manifold(ABC):
    """A Riemannian manifold whose maps take one point at a time and return ``digits`` correct digits.

    A public method reads and checks its input exactly. The private method of the same name is the formula, which sees
    arrays of mpf that satisfy the manifold's constraints to the working precision.
    """

    def __init__(
        self, dim: int, point_shape: tuple[int, ...], digits: int, constants: tuple[Fraction, ...] = ()
    ) -> None:
        check_size(f"a point of this {type(self).__name__}", point_shape)
        self.dim = dim
        self.point_shape = point_shape
        self.digits = read_digits(digits, MOST_DIGITS)
        self._constants = constants

    def origin(self) -> Array:
        """The space's base point, as an array of mpf."""
        return self._evaluate(self._origin, [])

    def exp(self, x: Any, v: Any) -> Array:
        """The point that the geodesic from ``x`` with velocity ``v`` reaches at time 1."""
        return self._evaluate(lambda x, v: self._exp(x, self._tangent(x, v)), self._points(x=x), *self._vectors(v=v))

    def log(self, x: Any, y: Any) -> Array:
        """The velocity at ``x`` of the shortest geodesic that reaches ``y`` at time 1."""
        return self._evaluate(self._log, self._ends(x, y))

    def dist(self, x: Any, y: Any) -> Any:
        """The geodesic distance between the points ``x`` and ``y``, as an mpf."""
        return self._evaluate(self._dist, self._points(x=x, y=y))

    def sqdist(self, x: Any, y: Any) -> Any:
        """The square of the distance between the points ``x`` and ``y``, as an mpf."""
        return self._evaluate(lambda x, y: self._dist(x, y) ** 2, self._points(x=x, y=y))

    def inner(self, x: Any, u: Any, v: Any) -> Any:
        """The inner product of the tangent vectors ``u`` and ``v`` at ``x``, as an mpf."""

        def formula(x: Array, u: Array, v: Array) -> Any:
            return self._inner(x, self._tangent(x, u), self._tangent(x, v))

        return self._evaluate(formula, self._points(x=x), *self._vectors(u=u, v=v))

    def transport(self, x: Any, y: Any, v: Any) -> Array:
        """Parallel transport of ``v`` along the shortest geodesic from ``x`` to ``y``."""

        def formula(x: Array, y: Array, v: Array) -> Array:
            return self._transport(x, y, self._tangent(x, v))

        return self._evaluate(formula, self._ends(x, y), *self._vectors(v=v))

    def project_tangent(self, x: Any, v: Any) -> Array:
        """The orthogonal projection of ``v``, any array of a point's shape, onto the tangent space at ``x``."""
        return self._evaluate(self._project_tangent, self._points(x=x), *self._vectors(v=v))

    def riemannian_gradient(self, x: Any, g: Any) -> Array:
        """The Riemannian gradient at ``x`` of a function whose Euclidean gradient is ``g``.

        It is the tangent vector whose inner product with each tangent ``v`` is ``sum(g * v)``.
        """
        return self._evaluate(self._riemannian_gradient, self._points(x=x), *self._vectors(g=g))

    def mean(self, points: Any, weights: Any = None) -> Array:
        """The Fréchet mean: the point ``m`` that minimises ``sum_i weights[i] dist(m, points[i])^2``.

        Args:
            points: Of shape ``(count, *point_shape)``.
            weights: Of shape ``(count,)`` and not negative; by default all equal.
        """
        if isinstance(points, Sized):
            check_size("points", (len(points), *self.point_shape))
        members = self._points(**{f"points[{index}]": point for index, point in enumerate(points)})
        if not members:
            raise ValueError("points is empty; a mean needs at least one")
        shares = read([1] * len(members) if weights is None else weights, "weights", (len(members),))
        if min(shares) < 0 or max(shares) == 0:
            raise ValueError("weights must not be negative, and at least one must be positive")
        members = [member for member, share in zip(members, shares, strict=True) if share]
        shares = shares[shares > 0] / shares.sum()
        return self._evaluate(lambda *arrays: self._mean(list(arrays[:-1]), arrays[-1]), members, shares)

    def _evaluate(self, formula: Callable[..., Any], points: list[Array], *others: Array) -> Any:
        def on_the_manifold(*arrays: Array) -> Any:
            return formula(*map(self._project_point, arrays[: len(points)]), *arrays[len(points) :])

        with context_for(*self._classes()):
            return with_correct_digits(on_the_manifold, [*points, *others], self.digits, self._constants)

    def _name(self) -> str:
        return f"{type(self).__name__}({self.dim})"

    def _classes(self) -> list[type]:
        """Those whose formulas a map may run."""
        return [type(self)]

    def _vectors(self, **named: Any) -> list[Array]:
        return [read(value, name, self.point_shape) for name, value in named.items()]

    def _points(self, **named: Any) -> list[Array]:
        points = self._vectors(**named)
        for name, point in zip(named, points, strict=True):
            if fault := self._fault(point):
                raise ValueError(f"{name} {fault}")
        return points

    def _ends(self, x: Any, y: Any) -> list[Array]:
        ends = self._points(x=x, y=y)
        if self._antipodal(*ends):
            raise ValueError("x and y are antipodal, so no single geodesic between them is the shortest")
        return ends

    def _fault(self, x: Array) -> str | None:
        """Why these fractions are not a point, or the rounding of one."""
        return None

    def _antipodal(self, x: Array, y: Array) -> bool:
        return False

    def _project_point(self, x: Array) -> Array:
        """The point that a rounded point stands for."""
        return x

    def _tangent(self, x: Array, v: Array) -> Array:
        """The tangent vector that a rounded one stands for."""
        return self._project_tangent(x, v)

    def _project_tangent(self, x: Array, v: Array) -> Array:
        return v

    def _norm(self, x: Array, v: Array) -> Any:
        # An indefinite ambient form can round below zero. The next run then disagrees.
        return mp.sqrt(abs(self._inner(x, v, v)))

    @abstractmethod
    def _origin(self) -> Array: ...

    @abstractmethod
    def _exp(self, x: Array, v: Array) -> Array: ...

    @abstractmethod
    def _log(self, x: Array, y: Array) -> Array: ...

    @abstractmethod
    def _dist(self, x: Array, y: Array) -> Any: ...

    @abstractmethod
    def _inner(self, x: Array, u: Array, v: Array) -> Any: ...

    @abstractmethod
    def _transport(self, x: Array, y: Array, v: Array) -> Array: ...

    @abstractmethod
    def _riemannian_gradient(self, x: Array, g: Array) -> Array: ...

    @abstractmethod
    def _mean(self, points: list[Array], weights: Array) -> Array:
        """For positive weights that sum to 1."""
