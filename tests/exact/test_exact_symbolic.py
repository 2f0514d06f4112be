"""The SymPy geometry against the mpmath one, its calculus against textbook values, and the claims' zero test."""

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Matrix, Rational, cos, diag, exp, log, sin, sqrt

from geomnn import exact
from geomnn.exact import symbolic
from verify.algebra import is_zero, reals, t

K = sympy.Symbol("K", negative=True)
CURVATURE = Rational(-4, 9)
MATRICES = [[2, 1], [1, 3]], [[5, -2], [-2, 1]], [[1, 2], [2, -1]]
POINTS_AND_TANGENT = {
    "euclidean": (lambda m, c: m.Euclidean(2), ([1, 2], [-3, 0.5], [2, 1])),
    "ball": (lambda m, c: m.PoincareBall(2, c), ([1, -0.5], [0.25, 1.25], [0.5, 2])),
    "hyperboloid": (lambda m, c: m.Hyperboloid(2, c), ([2.5, 2, 0], [4.5, 3, -3], [4, 5, 1])),
    "sphere": (lambda m, c: m.Sphere(2, -c), ([1, 0.5, 1], [-0.5, 1, -1], [1, 2, -2])),
    "spd": (lambda m, c: m.SPD(2), MATRICES),
    "log-euclidean": (lambda m, c: m.SPDLogEuclidean(2), ([[2, 1], [1, 2]], [[5, 0], [0, 1]], MATRICES[2])),
    "product": (
        lambda m, c: m.Product(m.SPD(2), m.PoincareBall(1, c)),
        [[*np.ravel(matrix).tolist(), last] for matrix, last in zip(MATRICES, [1, -0.5, 2], strict=True)],
    ),
}
FURTHER_MAPS = {
    "euclidean": {"composite_distance": "xu"},
    "ball": {"composite_distance": "xu", "mobius_add": "xy", "to_hyperboloid": "x"},
    "hyperboloid": {"composite_distance": "xu", "to_ball": "x"},
    "spd": {"composite_distance": "xq", "congruence": "vx"},
}


def agree(expression, reference):
    entries = list(expression) if isinstance(expression, sympy.MatrixBase) else [expression]
    with mpmath.workdps(60):
        values = np.array([mpmath.mpf(entry.subs(K, CURVATURE).evalf(60)) for entry in entries])
        return abs(values - np.ravel(reference)).max() <= 1e-49 * abs(np.ravel(reference)).max()


@pytest.mark.parametrize("name", POINTS_AND_TANGENT)
def test_symbolic_maps_agree_with_mpmath(name):
    build, (x, y, v) = POINTS_AND_TANGENT[name]
    space, reference = build(symbolic, K), build(exact, CURVATURE)
    u = [Rational(3, 5), Rational(-4, 5)]
    values = {"x": x, "y": y, "v": v, "u": u, "q": [u, [-u[1], u[0]]], "0": np.zeros_like(v)}
    maps = [("exp", "xv"), ("exp", "x0"), ("log", "xy"), ("log", "xx"), ("dist", "xy"), ("inner", "xvv")]
    for method, letters in [*maps, *FURTHER_MAPS.get(name, {}).items()]:
        arguments = [values[letter] for letter in letters]
        assert agree(getattr(space, method)(*arguments), getattr(reference, method)(*arguments)), method
    if name in FURTHER_MAPS:
        assert agree(space.varrho, reference.varrho)


def test_calculus_on_the_round_sphere():
    theta, phi = reals("theta phi")
    metric = symbolic.Metric([theta, phi], diag(4, 4 * sin(theta) ** 2))
    polar, azimuthal = metric.christoffel()
    assert is_zero(polar - diag(0, -sin(theta) * cos(theta)))
    assert is_zero(azimuthal - Matrix([[0, 1], [1, 0]]) * cos(theta) / sin(theta))
    assert is_zero(metric.sectional_curvature([1, phi], [0, theta]) - Rational(1, 4))
    assert is_zero(metric.gradient(phi) - Matrix([0, 1 / (4 * sin(theta) ** 2)]))
    assert is_zero(metric.laplacian(cos(theta)) + cos(theta) / 2)
    assert metric.length([sympy.pi / 6, t], t, 0, 2 * sympy.pi).doit() == 2 * sympy.pi
    assert metric.acceleration([sympy.pi / 4, t], t) == Matrix([Rational(-1, 2), 0])


def test_zero_test_applies_identities():
    x = reals("x")
    assert is_zero(sympy.cosh(x) ** 2 - sympy.sinh(x) ** 2 - 1)
    assert is_zero(sqrt(t**2 + 2 * t + 1) - t - 1)
    assert is_zero(1 / (sqrt(t + 1) - sqrt(t)) - sqrt(t + 1) - sqrt(t))
    assert is_zero(2 * sympy.atanh(t / (t + 2)) - log(t + 1))


def test_zero_test_refuses_what_is_nearly_or_only_sometimes_true():
    x, y = reals("x y")
    false = [
        sqrt(x**2 + 2 * x + 1) - x - 1,
        sqrt(x * y) - sqrt(x) * sqrt(y),
        log(x * y) - log(x) - log(y),
        sympy.acosh(sympy.cosh(x)) - x,
        sympy.acos(cos(t)) - t,
        sin(x) ** 2 + cos(x) ** 2 - 1 + exp(-(10**4)),
        sin(sympy.pi * t),
        Matrix([0, 1 / x - 1 / y]),
    ]
    assert not any(map(is_zero, false))
    with pytest.raises(ValueError, match="floats"):
        is_zero(0.5 * x - y)
    with pytest.raises(ZeroDivisionError):
        is_zero(x / (sin(x) ** 2 + cos(x) ** 2 - 1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: symbolic.PoincareBall(2, sympy.Symbol("K")), "known to be negative"),
        (lambda: symbolic.Sphere(2, -1), "known to be positive"),
        (lambda: symbolic.SPD(2).dist([1, 0, 1], sympy.eye(2)), r"x must have shape \(2, 2\)"),
        (lambda: symbolic.Metric([t, t], sympy.eye(2)), "distinct symbols"),
        (lambda: symbolic.Metric([t, K], [[1, t], [0, 1]]), "symmetric"),
        (lambda: symbolic.Product(exact.SPD(2)), "manifolds of geomnn.exact.symbolic"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
