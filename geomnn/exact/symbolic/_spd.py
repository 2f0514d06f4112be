"""Symmetric positive definite matrices, as far as SymPy finds their eigenvalues in closed form."""

from collections.abc import Callable
from typing import Any

import sympy
from sympy import Expr, Matrix

from .._input import read_count
from ._manifold import Manifold


def _determinant(matrix: Matrix) -> Expr:
    """By cofactors. SymPy's own simplifies as it goes, which can take minutes on a 2 by 2 matrix."""
    terms = ((-1) ** j * matrix[0, j] * _determinant(matrix.minor_submatrix(0, j)) for j in range(matrix.cols))
    return sum(terms) if matrix.cols else sympy.S.One


def _projectors(matrix: Matrix) -> dict[Expr, Matrix]:
    """Each eigenvalue of a diagonalisable matrix with the projector onto its eigenspace, by Sylvester's formula.

    Eigenvalues that differ as expressions are taken to differ. Where they meet, a result has to be read as a limit.
    """
    matrix = matrix.applyfunc(sympy.cancel)
    values, identity = list(matrix.eigenvals()), sympy.eye(matrix.rows)
    return {a: sympy.prod(((matrix - b * identity) / (a - b) for b in values if b != a), identity) for a in values}


def _apply(function: Callable[[Expr], Expr], matrix: Matrix) -> Matrix:
    return sum((function(value) * projector for value, projector in _projectors(matrix).items()), matrix * 0)


def _scale(x: Matrix, v: Matrix, power: int) -> Matrix:
    """A power of the derivative of the logarithm at ``x``, applied to ``v`` (Daleckii and Krein)."""

    def slope(a: Expr, b: Expr) -> Expr:
        return 1 / a if a == b else (sympy.log(a) - sympy.log(b)) / (a - b)

    parts = [(value, projector.applyfunc(sympy.factor)) for value, projector in _projectors(x).items()]
    v = v.applyfunc(sympy.factor)
    blocks = ((slope(a, b), (left * v * right).applyfunc(sympy.factor)) for a, left in parts for b, right in parts)
    return sum((factor**power * block for factor, block in blocks), x * 0)


class PositiveMatrices(Manifold):
    """The chart lists the upper triangle row by row: ``x11, x12, x22`` for ``n = 2``."""

    def __init__(self, n: int) -> None:
        self.n = read_count(n, "n")
        super().__init__(self.n * (self.n + 1) // 2, (self.n, self.n))

    def _point(self, coordinates: Matrix) -> Matrix:
        places = [(i, j) for i in range(self.n) for j in range(i, self.n)]
        return Matrix(self.n, self.n, lambda i, j: coordinates[places.index((min(i, j), max(i, j)))])


class SPD(PositiveMatrices):
    """Positive definite matrices with the affine-invariant metric ``tr(x^-1 u x^-1 v)``, in SymPy.

    A point is an ``n`` by ``n`` matrix. The standard chart lists its upper triangle row by row: ``x11, x12, x22`` for
    ``n = 2``.

    Args:
        n: The size of the matrices.

    Example:
        >>> import sympy
        >>> a = sympy.Symbol("a", positive=True)
        >>> gm.exact.symbolic.SPD(2).inner(sympy.diag(a, 1), sympy.eye(2), sympy.eye(2))
        1 + a**(-2)
    """

    @property
    def varrho(self) -> Matrix:
        """The column of ``(2j - n - 1) / 2`` for ``j = 1, ..., n``."""
        return Matrix([sympy.Rational(2 * j - self.n - 1, 2) for j in range(1, self.n + 1)])

    def composite_distance(self, x: Any, u: Any) -> Matrix:
        """Half the logs of the ratios of successive leading minors of ``u x u^T``, for an orthogonal ``u``."""
        (u,) = self._read(u=u)
        turned = self.congruence(u, x)
        minors = [_determinant(turned[:j, :j]) for j in range(self.n + 1)]
        return Matrix([sympy.log(minors[j + 1] / minors[j]) / 2 for j in range(self.n)])

    def congruence(self, g: Any, x: Any) -> Matrix:
        """``g x g^T``, an isometry for every invertible ``g``."""
        g, x = self._read(g=g, x=x)
        return g * x * g.T

    @staticmethod
    def _divide(x: Matrix, y: Matrix) -> Matrix:
        return x.adjugate() * y / _determinant(x)

    def _inner(self, x: Matrix, u: Matrix, v: Matrix) -> Expr:
        return (self._divide(x, u) * self._divide(x, v)).trace()

    def _exp(self, x: Matrix, v: Matrix) -> Matrix:
        return x * _apply(sympy.exp, self._divide(x, v))

    def _log(self, x: Matrix, y: Matrix) -> Matrix:
        return x * _apply(sympy.log, self._divide(x, y))

    def _dist(self, x: Matrix, y: Matrix) -> Expr:
        values = self._divide(x, y).applyfunc(sympy.cancel).eigenvals(multiple=True)
        return sympy.sqrt(sum(sympy.log(value) ** 2 for value in values))


class SPDLogEuclidean(PositiveMatrices):
    """Positive definite matrices with the flat metric that makes the matrix logarithm an isometry, in SymPy.

    A point is an ``n`` by ``n`` matrix. The standard chart lists its upper triangle row by row: ``x11, x12, x22`` for
    ``n = 2``. A tangent vector is the velocity of a curve of matrices, not that of their logarithms.

    Args:
        n: The size of the matrices.

    Example:
        >>> import sympy
        >>> gm.exact.symbolic.SPDLogEuclidean(2).dist(sympy.eye(2), sympy.diag(sympy.exp(3), sympy.exp(4)))
        5
    """

    def _inner(self, x: Matrix, u: Matrix, v: Matrix) -> Expr:
        return (u * _scale(x, v, 2)).trace()

    def _exp(self, x: Matrix, v: Matrix) -> Matrix:
        return _apply(sympy.exp, _apply(sympy.log, x) + _scale(x, v, 1))

    def _log(self, x: Matrix, y: Matrix) -> Matrix:
        return _scale(x, _apply(sympy.log, y) - _apply(sympy.log, x), -1)

    def _dist(self, x: Matrix, y: Matrix) -> Expr:
        difference = _apply(sympy.log, y) - _apply(sympy.log, x)
        return sympy.sqrt((difference * difference).trace())
