"""Riemannian calculus from nothing but the matrix of a metric."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import sympy
from sympy import Expr, Matrix, Symbol
from sympy.polys.matrices import DomainMatrix

from ._input import read
from ._locking import OneThreadAtATime


class Metric(OneThreadAtATime):
    """Any Riemannian metric in a chart, with its connection, curvature and Laplacian, in SymPy.

    The metric is ``sum_ij matrix[i, j] dx_i dx_j``. Vectors and curves are lists of components in that chart. Results
    are not simplified.

    Args:
        coordinates: The distinct symbols ``x_i``.
        matrix: A symmetric matrix of expressions in them, of shape ``(dim, dim)``.

    Example:
        >>> import sympy
        >>> x, y = sympy.symbols("x y", positive=True)
        >>> half_plane = gm.exact.symbolic.Metric([x, y], sympy.eye(2) / y**2)
        >>> sympy.cancel(half_plane.sectional_curvature([1, 0], [0, 1]))
        -1
        >>> half_plane.laplacian(y**3)
        6*y**3
    """

    def __init__(self, coordinates: Sequence[Symbol], matrix: Any) -> None:
        self.coordinates = tuple(coordinates)
        if not all(isinstance(x, Symbol) for x in self.coordinates) or len(set(coordinates)) < len(coordinates):
            raise ValueError(f"coordinates must be distinct symbols, not {self.coordinates}")
        self.matrix = read(matrix, "matrix", (len(coordinates),) * 2).applyfunc(sympy.factor)
        if not self.matrix.is_symmetric():
            raise ValueError("the matrix of a metric must be symmetric")

    def inner(self, u: Any, v: Any) -> Expr:
        """The inner product of the vectors ``u`` and ``v``."""
        return self._vector(u, "u").dot(self.matrix * self._vector(v, "v"))

    def christoffel(self) -> list[Matrix]:
        """The symbols of the Levi-Civita connection: ``Gamma^k_ij`` is ``christoffel()[k][i, j]``."""
        axes = sympy.eye(len(self.coordinates)).columnspace()
        table = [[self._connection(u, v) for v in axes] for u in axes]
        return [Matrix([[entry[k] for entry in row] for row in table]) for k in range(len(axes))]

    def sectional_curvature(self, u: Any, v: Any) -> Expr:
        """``<R(u,v)v,u> / |u ^ v|^2``, the curvature of the plane that ``u`` and ``v`` span."""
        u, v = self._vector(u, "u"), self._vector(v, "v")

        def bend(a: Matrix, b: Matrix) -> Matrix:
            return self._combine([self._along(slope, a) for slope in self._slopes], b)

        linear = u.dot(bend(u, v) * v) - (v.dot(bend(u, u) * v) + u.dot(bend(v, v) * u)) / 2
        mixed = self._connection(u, v)
        quadratic = self.inner(mixed, mixed) - self.inner(self._connection(u, u), self._connection(v, v))
        return (linear + quadratic) / (self.inner(u, u) * self.inner(v, v) - self.inner(u, v) ** 2)

    def gradient(self, f: Expr) -> Matrix:
        """The Riemannian gradient of the expression ``f``, as a column."""
        return self._inverse * Matrix([sympy.diff(f, x) for x in self.coordinates])

    def laplacian(self, f: Expr) -> Expr:
        """The Laplace-Beltrami operator ``div grad f``, whose spectrum is not positive."""
        terms = zip(self.gradient(f), self.coordinates, self._slopes, strict=True)
        return sum(component.diff(x) + component * (self._inverse * slope).trace() / 2 for component, x, slope in terms)

    def acceleration(self, curve: Any, t: Symbol) -> Matrix:
        """The covariant acceleration of ``curve``, whose parameter is ``t``. It is zero for a geodesic."""
        curve = self._vector(curve, "curve")
        velocity = curve.diff(t)
        symbols = [self._on(gamma.applyfunc(sympy.factor), curve) for gamma in self.christoffel()]
        return velocity.diff(t) + Matrix([velocity.dot(gamma * velocity) for gamma in symbols])

    def speed(self, curve: Any, t: Symbol) -> Expr:
        """The length of the velocity of ``curve``, whose parameter is ``t``."""
        curve = self._vector(curve, "curve")
        velocity = curve.diff(t)
        return sympy.sqrt(sympy.factor(velocity.dot(self._on(self.matrix, curve) * velocity)))

    def length(self, curve: Any, t: Symbol, start: Any, stop: Any) -> sympy.Integral:
        """The length of ``curve`` as its parameter ``t`` runs from ``start`` to ``stop``.

        It is an unevaluated integral: ``doit()`` seeks a closed form, and ``evalf(digits)`` a number.
        """
        return sympy.Integral(self.speed(curve, t), (t, start, stop))

    @cached_property
    def _inverse(self) -> Matrix:
        return DomainMatrix.from_Matrix(self.matrix).to_field().inv().to_Matrix()

    @cached_property
    def _slopes(self) -> list[Matrix]:
        return [self.matrix.diff(x) for x in self.coordinates]

    def _vector(self, value: Any, name: str) -> Matrix:
        return read(value, name, (len(self.coordinates),))

    def _on(self, field: Matrix, point: Matrix) -> Matrix:
        return field.xreplace(dict(zip(self.coordinates, point, strict=True)))

    def _combine(self, matrices: list[Matrix], v: Matrix) -> Matrix:
        return sum((matrix * entry for matrix, entry in zip(matrices, v, strict=True)), self.matrix * 0)

    def _along(self, field: Matrix, v: Matrix) -> Matrix:
        return self._combine([field.diff(x) for x in self.coordinates], v)

    def _connection(self, u: Matrix, v: Matrix) -> Matrix:
        """``Gamma^k_ij u^i v^j``, by Koszul's formula."""
        across = Matrix([u.dot(slope * v) for slope in self._slopes])
        return self._inverse * (self._combine(self._slopes, u) * v + self._combine(self._slopes, v) * u - across) / 2
