"""A zero test that is a proof, and the symbols in which the claims are stated."""

import functools
import math
import operator
from collections import Counter

import sympy
from sympy import Matrix

k = sympy.Symbol("k", positive=True)
"""Every negative curvature is -k^2, and every positive one is k^2."""

t = sympy.Symbol("t", positive=True)

_EXPONENTIAL = (sympy.sinh, sympy.cosh, sympy.tanh, sympy.sin, sympy.cos)
_LOGARITHMIC = (sympy.acosh, sympy.atanh)


def reals(names):
    return sympy.symbols(names, real=True)


def circle(slope):
    """Every unit vector of the plane but (-1, 0), as a rational function of the tangent of half its angle."""
    return Matrix([1 - slope**2, 2 * slope]) / (1 + slope**2)


def rotation(slope):
    cosine, sine = circle(slope)
    return Matrix([[cosine, sine], [-sine, cosine]])


def _is_arithmetic(node):
    return node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer)


@functools.cache
def _variables(node):
    if _is_arithmetic(node):
        return frozenset().union(*map(_variables, node.args))
    return frozenset() if node.is_Rational else frozenset([node])


def _lowest_terms(expression):
    """One fraction, in which each root, exponential and logarithm counts as a variable of its own.

    A denominator is kept as a count of irreducible factors, which spares the gcds that make SymPy's own slow.
    The closing ``expand`` restores what the variables know of each other, such as ``sqrt(x)^2 = x``.
    """
    variables = list(sympy.ordered(_variables(expression)))
    ring, *generators = sympy.ring([sympy.Symbol(f"v{i}") for i in range(len(variables))], sympy.QQ)

    def restore(polynomial):
        return polynomial.as_expr(*variables).expand()

    def product(factors):
        return math.prod(factors.elements(), start=ring.one)

    def cancel(top, bottom):
        for factor in list(bottom.elements()):
            quotient, remainder = top.div(factor)
            if not remainder:
                top, bottom = quotient, bottom - Counter([factor])
        return top, bottom

    @functools.cache
    def fraction(node):
        if not _is_arithmetic(node):
            return ring(node) if node.is_Rational else generators[variables.index(node)], Counter()
        if node.is_Pow:
            top, bottom = fraction(node.base)
            if node.exp < 0:
                if restore(top) == 0:
                    raise ZeroDivisionError(f"{node} divides by zero")
                constant, factors = top.factor_list()
                top, bottom = product(bottom) / constant, Counter(dict(factors))
            power = abs(int(node.exp))
            return top**power, Counter({factor: count * power for factor, count in bottom.items()})
        tops, bottoms = zip(*map(fraction, node.args), strict=True)
        if node.is_Mul:
            return cancel(math.prod(tops), sum(bottoms, Counter()))
        common = functools.reduce(operator.or_, bottoms)
        return cancel(sum(top * product(common - bottom) for top, bottom in zip(tops, bottoms, strict=True)), common)

    top, bottom = fraction(expression)
    return restore(top) / sympy.prod(restore(factor) for factor in bottom.elements())


def normal(expression):
    """The same value, in roots, exponentials and logarithms of factored arguments. Signs come from assumptions only."""
    return expression.applyfunc(_normal) if isinstance(expression, sympy.MatrixBase) else _normal(expression)


@functools.cache
def _normal(expression):
    if not expression.args:
        return expression
    arguments = [_normal(argument) for argument in expression.args]
    if expression.is_Function or (expression.is_Pow and not expression.exp.is_Integer):
        arguments[0] = sympy.factor(_lowest_terms(arguments[0]))
    result = expression.func(*arguments)
    if isinstance(result, _EXPONENTIAL):
        return result.rewrite(sympy.exp, deep=False)
    if isinstance(result, _LOGARITHMIC):
        return _normal(result.rewrite(sympy.log, deep=False))
    return sympy.expand_log(result) if isinstance(result, sympy.log) else result


def is_zero(expression):
    """True proves that the expression, or each entry of it, vanishes wherever it is defined.

    Only identities are applied, and no number is ever substituted. False proves nothing, so a claim that a formula
    fails gives a witness with its exact value.
    """
    entries = expression if isinstance(expression, sympy.MatrixBase) else [sympy.sympify(expression)]
    if any(entry.has(sympy.Float, sympy.nan, sympy.zoo) for entry in entries):
        raise ValueError("a proof has no room for floats or undefined values")
    return all(_lowest_terms(normal(entry)) == 0 for entry in entries)


def at(expression, symbols, values):
    return expression.subs(dict(zip(symbols, values, strict=True)), simultaneous=True)


def starts_at(curve, x, v):
    """Whether a curve in ``t`` leaves ``x`` with the velocity ``v``."""
    return is_zero(curve.subs(t, 0) - x) and is_zero(curve.diff(t).subs(t, 0) - v)
