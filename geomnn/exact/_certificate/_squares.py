"""Rational functions rewritten with squares, so that their range shows them not to be negative.

No enclosure of ``p^2 - 2 p r + r^2`` on a cell that meets ``p = r`` stays above zero; that of ``(p - r)^2`` does. The
discriminant in the eigenvalues of a 2 by 2 matrix is of this kind. The algebra is exact, over the rationals.
"""

import math
from collections.abc import Sequence
from typing import Any

import sympy

# Past this, factoring may take minutes (empirical). A distance needs degree 4.
_MOST_DEGREE = 12


def _degree(node: Any) -> float:
    """A bound on a polynomial's degree. A divisor counts as a factor, and what is not rational as infinite."""
    if node.is_Symbol:
        return 1
    if node.is_Rational:
        return 0
    if node.is_Add:
        return max(map(_degree, node.args))
    if node.is_Mul:
        return sum(map(_degree, node.args))
    if node.is_Pow and node.exp.is_Integer and 0 < abs(node.exp) <= _MOST_DEGREE:
        return abs(int(node.exp)) * _degree(node.base)
    return math.inf


def _complete_squares(polynomial: Any) -> Any:
    """Lagrange's reduction of a quadratic."""
    squares = []
    if polynomial.total_degree() == 2:
        for variable in polynomial.gens:
            if leading := polynomial.coeff_monomial(variable**2):
                root = polynomial.diff(variable).quo_ground(2 * leading)
                squares.append(leading * root.as_expr() ** 2)
                polynomial -= (root**2).mul_ground(leading)
    return sympy.Add(*squares, polynomial.as_expr())


def with_squares(expression: Any, variables: Sequence[Any], power: int = 1, shift: int = 0) -> Any:
    """``expression^power - shift`` in factors with completed squares, or None unless it is a small rational function.

    The two are equal wherever the expression is defined.
    """
    exact = expression.xreplace({number: sympy.Rational(number) for number in expression.atoms(sympy.Float)})
    exact = exact**power - shift
    if _degree(exact) > _MOST_DEGREE:
        return None
    # A common denominator may raise the degree.
    parts = exact.as_numer_denom()
    if max(map(_degree, parts)) > _MOST_DEGREE:
        return None
    factors = []
    for part, sign in zip(parts, (1, -1), strict=True):
        scale, found = sympy.Poly(part, *variables, domain=sympy.QQ).factor_list()
        factors += [scale**sign, *(_complete_squares(factor) ** (sign * count) for factor, count in found)]
    return sympy.Mul(*factors)
