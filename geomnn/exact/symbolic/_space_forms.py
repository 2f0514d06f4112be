"""The spaces of constant curvature."""

from typing import Any

import sympy
from sympy import Expr, Matrix, sqrt

from .._input import read_count
from ._input import read, without_floats
from ._manifold import Manifold


def _length(v: Matrix) -> Expr:
    return sqrt(v.dot(v))


class Euclidean(Manifold):
    """Flat space, in SymPy. A point is a column of ``dim`` entries.

    Args:
        dim: The dimension.

    Example:
        >>> import sympy
        >>> gm.exact.symbolic.Euclidean(2).dist([0, 0], sympy.symbols("x y"))
        sqrt(x**2 + y**2)
    """

    def __init__(self, dim: int) -> None:
        super().__init__(read_count(dim, "dim"), (dim,))

    @property
    def varrho(self) -> Matrix:
        """Zero, as a column of one entry."""
        return Matrix([0])

    def composite_distance(self, x: Any, u: Any) -> Matrix:
        """``<x,u> = x . u`` for a unit vector ``u``, as a column of one entry."""
        x, u = self._read(x=x, u=u)
        return x.T * u

    def _inner(self, x: Matrix, u: Matrix, v: Matrix) -> Expr:
        return u.dot(v)

    def _exp(self, x: Matrix, v: Matrix) -> Matrix:
        return x + v

    def _log(self, x: Matrix, y: Matrix) -> Matrix:
        return y - x

    def _dist(self, x: Matrix, y: Matrix) -> Expr:
        return _length(y - x)


class Curved(Manifold):
    """A space of constant sectional curvature other than zero, and of radius ``1/sqrt|curvature|``."""

    _sign: int
    _extra_coordinates: int

    def __init__(self, dim: int, curvature: Any) -> None:
        super().__init__(read_count(dim, "dim"), (dim + self._extra_coordinates,))
        self.curvature = without_floats(sympy.sympify(curvature, strict=True))
        if not (self._sign * self.curvature).is_positive:
            sign = "positive" if self._sign > 0 else "negative"
            raise ValueError(
                f"curvature is the signed sectional curvature, so on a {type(self).__name__} it must be known to be "
                f"{sign}, as Symbol('K', {sign}=True) is; {self.curvature} is not"
            )
        self._radius = 1 / sqrt(self._sign * self.curvature)


class Hyperbolic(Curved):
    _sign = -1

    def __init__(self, dim: int, curvature: Any = -1) -> None:
        super().__init__(dim, curvature)

    @property
    def varrho(self) -> Matrix:
        """``sqrt(-curvature) (dim - 1) / 2``, as a column of one entry."""
        return Matrix([(self.dim - 1) / (2 * self._radius)])


class PoincareBall(Hyperbolic):
    """The Poincaré ball ``-curvature |x|^2 < 1``, in SymPy. A point is the column of its ``dim`` coordinates.

    Args:
        dim: The dimension.
        curvature: The sectional curvature: a negative number, or an expression that is known to be negative, such as
            ``Symbol("K", negative=True)``.

    Example:
        >>> import sympy
        >>> disk = gm.exact.symbolic.PoincareBall(2, sympy.Symbol("K", negative=True))
        >>> sympy.cancel(disk.metric(sympy.symbols("x y")).sectional_curvature([1, 0], [0, 1]))
        K
    """

    _extra_coordinates = 0

    def composite_distance(self, x: Any, u: Any) -> Matrix:
        """The signed distance from the origin to the horosphere through ``x`` with the unit vector ``u`` as normal."""
        x, u = self._read(x=x, u=u)
        return Matrix([self._radius * sympy.log(self._gap(x) / _length(x / self._radius - u) ** 2)])

    def mobius_add(self, x: Any, y: Any) -> Matrix:
        """The image of ``y``, which may lie on the rim, under the translation that takes the origin to ``x``."""
        x, y = self._read(x=x, y=y)
        c = -self.curvature
        numerator = (1 + 2 * c * x.dot(y) + c * y.dot(y)) * x + self._gap(x) * y
        return numerator / (1 + 2 * c * x.dot(y) + c**2 * x.dot(x) * y.dot(y))

    def to_hyperboloid(self, x: Any) -> Matrix:
        """The point ``x`` on the hyperboloid of the same curvature, with the time coordinate first."""
        (x,) = self._read(x=x)
        return Matrix([self._radius * (2 - self._gap(x)), *2 * x]) / self._gap(x)

    def _gap(self, x: Matrix) -> Expr:
        return 1 + self.curvature * x.dot(x)

    def _inner(self, x: Matrix, u: Matrix, v: Matrix) -> Expr:
        return 4 * u.dot(v) / self._gap(x) ** 2

    def _exp(self, x: Matrix, v: Matrix) -> Matrix:
        reach = self._radius * sympy.tanh(_length(v) / (self._radius * self._gap(x)))
        return self.mobius_add(x, reach * v / _length(v))

    def _log(self, x: Matrix, y: Matrix) -> Matrix:
        step = self.mobius_add(-x, y)
        return self._radius * self._gap(x) * sympy.atanh(_length(step) / self._radius) * step / _length(step)

    def _dist(self, x: Matrix, y: Matrix) -> Expr:
        return self._radius * sympy.acosh(1 - 2 * self.curvature * _length(y - x) ** 2 / (self._gap(x) * self._gap(y)))


class Quadric(Curved):
    """The surface ``<x,x> = 1/curvature``. Its chart leaves out the first entry, and covers where that is positive."""

    _extra_coordinates = 1

    def _point(self, coordinates: Matrix) -> Matrix:
        return Matrix([sqrt(self._radius**2 - self._sign * coordinates.dot(coordinates)), *coordinates])

    def _inner(self, x: Matrix, u: Matrix, v: Matrix) -> Expr:
        return self._sign * u[0] * v[0] + u[1:, :].dot(v[1:, :])

    def _exp(self, x: Matrix, v: Matrix) -> Matrix:
        cosine, sine = (sympy.cos, sympy.sin) if self._sign > 0 else (sympy.cosh, sympy.sinh)
        angle = sqrt(self._inner(x, v, v)) / self._radius
        return cosine(angle) * x + sine(angle) / angle * v

    def _log(self, x: Matrix, y: Matrix) -> Matrix:
        direction = y - self.curvature * self._inner(x, x, y) * x
        return self._dist(x, y) * direction / sqrt(self._inner(x, direction, direction))

    def _dist(self, x: Matrix, y: Matrix) -> Expr:
        arc = sympy.acos if self._sign > 0 else sympy.acosh
        return self._radius * arc(self.curvature * self._inner(x, x, y))


class Sphere(Quadric):
    """The sphere of radius ``1/sqrt(curvature)``, in SymPy.

    A point is a column of ``dim + 1`` entries. The standard chart leaves out the first, and covers the half where that
    is positive.

    Args:
        dim: The dimension.
        curvature: The sectional curvature: a positive number, or an expression that is known to be positive.

    Example:
        >>> gm.exact.symbolic.Sphere(2).dist([1, 0, 0], [0, 1, 0])
        pi/2
    """

    _sign = 1

    def __init__(self, dim: int, curvature: Any = 1) -> None:
        super().__init__(dim, curvature)


class Hyperboloid(Quadric, Hyperbolic):
    """Hyperbolic space as the upper sheet of a hyperboloid in Minkowski space, in SymPy.

    A point is a column of ``dim + 1`` entries. The standard chart leaves out the first, which is the time.

    Args:
        dim: The dimension.
        curvature: The sectional curvature: a negative number, or an expression that is known to be negative, such as
            ``Symbol("K", negative=True)``.

    Example:
        >>> import sympy
        >>> t = sympy.Symbol("t", positive=True)
        >>> list(gm.exact.symbolic.Hyperboloid(2).exp([1, 0, 0], [0, t, 0]))
        [cosh(t), sinh(t), 0]
    """

    def composite_distance(self, x: Any, u: Any) -> Matrix:
        """``<x,u>``, as for the same point of the ball. ``u`` is a unit vector of ``dim`` entries."""
        (x,) = self._read(x=x)
        height = x[0] - x[1:, :].dot(read(u, "u", (self.dim,)))
        return Matrix([-self._radius * sympy.log(height / self._radius)])

    def to_ball(self, x: Any) -> Matrix:
        """The point ``x`` in the Poincaré ball of the same curvature."""
        (x,) = self._read(x=x)
        return x[1:, :] / (1 + x[0] / self._radius)
