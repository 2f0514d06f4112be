"""The Riemannian product of symbolic manifolds."""

import math
from collections.abc import Iterator

import sympy
from sympy import Expr, Matrix

from .._input import check_factors
from ._manifold import Manifold


def _join(parts: Iterator[Matrix]) -> Matrix:
    return Matrix([entry for part in parts for entry in part])


class Product(Manifold):
    """A product of manifolds, in SymPy.

    A point is the factors' points, flattened and concatenated. So are its coordinates.

    Args:
        *factors: Manifolds of ``geomnn.exact.symbolic``.

    Example:
        >>> from geomnn.exact.symbolic import Euclidean, Product, Sphere
        >>> cylinder = Product(Sphere(1), Euclidean(1))
        >>> cylinder.dist([1, 0, 0], [0, 1, 1])  # a quarter turn, and one unit up
        sqrt(1 + pi**2/4)
    """

    def __init__(self, *factors: Manifold) -> None:
        check_factors(factors, Manifold, "geomnn.exact.symbolic")
        self.factors = factors
        super().__init__(sum(f.dim for f in factors), (sum(math.prod(f.point_shape) for f in factors),))

    def _split(self, *vectors: Matrix) -> Iterator[tuple[Manifold, list[Matrix]]]:
        """Each factor with its part of each vector."""
        streams = [iter(vector) for vector in vectors]
        for factor in self.factors:
            rows, columns = (*factor.point_shape, 1)[:2]
            yield factor, [Matrix(rows, columns, [next(stream) for _ in range(rows * columns)]) for stream in streams]

    def _point(self, coordinates: Matrix) -> Matrix:
        stream = iter(coordinates)
        return _join(factor.point([next(stream) for _ in range(factor.dim)]) for factor in self.factors)

    def _inner(self, x: Matrix, u: Matrix, v: Matrix) -> Expr:
        return sum(factor.inner(*parts) for factor, parts in self._split(x, u, v))

    def _exp(self, x: Matrix, v: Matrix) -> Matrix:
        return _join(factor.exp(*parts) for factor, parts in self._split(x, v))

    def _log(self, x: Matrix, y: Matrix) -> Matrix:
        return _join(factor.log(*parts) for factor, parts in self._split(x, y))

    def _dist(self, x: Matrix, y: Matrix) -> Expr:
        return sympy.sqrt(sum(factor.dist(*parts) ** 2 for factor, parts in self._split(x, y)))
