"""Geodesics and the spaces of constant curvature."""

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Matrix, Rational, eye, pi

from geomnn import exact
from geomnn.exact.symbolic import SPD, Euclidean, Hyperboloid, Metric, PoincareBall, Sphere
from verify.algebra import at, circle, is_zero, k, normal, reals, starts_at, t
from verify.claims import BACKGROUND, CASE, CORRECTED, HOLDS, HOLDS_IF, RRESNET, SYMBOLIC, TYPOGRAPHICAL, claim, digits

X, Y = reals("x1:4"), reals("y1:4")


@claim(RRESNET, "Section 3.2", verdict=HOLDS_IF, method=SYMBOLIC)
def test_a_geodesic_minimises_only_while_it_is_short():
    r"""A geodesic is as long as the distance between its ends, if it is short enough: up to $\pi$ on the unit sphere.

    Three quarters of a great circle is a geodesic of length $3 \pi/2$ whose ends are $\pi/2$ apart.
    """
    sphere, start = Sphere(2), [1, 0, 0]
    curve = sphere.exp(start, [0, t, 0])
    assert is_zero(sphere.inner(curve, curve.diff(t), curve.diff(t)) - 1)
    # The distance is an arc cosine, and the cosine is one-to-one up to pi.
    assert is_zero(sympy.cos(sphere.dist(start, curve)) - sympy.cos(t))
    assert sphere.dist(start, curve.subs(t, 3 * pi / 2)) == pi / 2


@claim(RRESNET, "Section 3.2", verdict=HOLDS_IF, method=SYMBOLIC, role=BACKGROUND)
def test_exp_needs_a_complete_metric():
    r"""$\exp$ is defined on the whole tangent space if the metric is complete, as the affine-invariant one on SPD(2)
    is.

    Under the Frobenius metric, which is not complete, the geodesic from $I$ with velocity $-I$ reaches the zero matrix
    at time 1, so that step has no end on the manifold.
    """
    space, g, rates = SPD(2), Matrix(2, 2, reals("g1:5")), reals("d1:3")
    curve = space.exp(g * g.T, t * g * sympy.diag(*rates) * g.T)
    assert is_zero(curve[0, 0] * curve[1, 1] - curve[0, 1] * curve[1, 0] - g.det() ** 2 * sympy.exp(t * sum(rates)))
    frobenius, line = Metric(X, sympy.diag(1, 2, 1)), Matrix([1 - t, 0, 1 - t])
    assert is_zero(frobenius.acceleration(line, t))
    assert space.point(line.subs(t, 1)).det() == 0


@claim(RRESNET, "Section 3.4", verdict=HOLDS, method=SYMBOLIC)
@pytest.mark.parametrize(
    ("space", "curvature"),
    [(Euclidean(3), 0), (Sphere(3, k**2), k**2), (Hyperboloid(3, -(k**2)), -(k**2))],
    ids=["euclidean", "sphere", "hyperboloid"],
)
def test_model_spaces_have_constant_curvature(space, curvature):
    """In dimension 3, the metrics of flat space, the sphere and the hyperboloid curve alike on every plane."""
    # A rotation of the chart brings one vector of any plane onto the first axis.
    assert is_zero(space.metric(X).sectional_curvature([1, 0, 0], Y) - curvature)


@claim(RRESNET, "Section 3.4", verdict=HOLDS_IF, method=SYMBOLIC)
def test_constant_curvature_gives_a_model_space_locally():
    """A surface of constant curvature is one of the three model spaces, if only a neighbourhood of a point is meant.

    In polar coordinates the curvature fixes the metric. But a flat cylinder has a closed geodesic, and the plane none.
    """
    polar, width = [t, reals("slope")], sympy.Function("width")
    metric = Metric(polar, sympy.diag(1, width(*polar) ** 2))
    assert is_zero(metric.sectional_curvature([1, 0], [0, 1]) + width(*polar).diff(t, 2) / width(*polar))
    direction, start = t * circle(polar[1]), {width(0): 0, width(t).diff(t).subs(t, 0): 1}
    turning = circle(polar[1]).diff(polar[1])
    for space, curvature, point in (
        (Euclidean(2), 0, direction),
        (Sphere(2, k**2), k**2, Sphere(2, k**2).exp([1 / k, 0, 0], [0, *direction])),
        (Hyperboloid(2, -(k**2)), -(k**2), Hyperboloid(2, -(k**2)).exp([1 / k, 0, 0], [0, *direction])),
    ):
        forced = sympy.dsolve(width(t).diff(t, 2) + curvature * width(t), ics=start).rhs
        assert is_zero(space.metric(polar, normal(point)).matrix - sympy.diag(1, forced**2 * turning.dot(turning)))
    cylinder = Matrix([sympy.cos(X[0]), sympy.sin(X[0]), X[1]])
    assert is_zero(Euclidean(3).metric(X[:2], cylinder).matrix - eye(2))
    assert cylinder.subs(X[0], 0) == cylinder.subs(X[0], 2 * pi)


@claim(RRESNET, "Section 3.4", verdict=HOLDS, method=SYMBOLIC, role=BACKGROUND)
@pytest.mark.parametrize(("model", "sign"), [(Sphere, 1), (Hyperboloid, -1)])
def test_exp_on_a_quadric_solves_the_geodesic_equation(model, sign):
    r"""On the 2-sphere and the hyperboloid of any curvature, $\exp(x, tv)$ is the geodesic from $x$ with
    velocity $v$.
    """
    space, (offset, slope) = model(2, sign * k**2), reals("offset slope")
    cosine, sine = Matrix([1 - sign * offset**2, 2 * offset]) / (1 + sign * offset**2)
    x = Matrix([cosine, sine, 0]) / k
    v = Matrix([[-sign * sine, 0], [cosine, 0], [0, 1]]) * circle(slope)
    curve = normal(space.exp(x, t * v))
    assert starts_at(curve, x, v)
    assert is_zero(space.inner(curve, curve, curve) - sign / k**2)
    assert is_zero(space.metric(X[:2]).acceleration(curve[1:], t))


@claim(RRESNET, "Section 3.4", verdict=HOLDS, method=SYMBOLIC)
def test_ball_and_hyperboloid_are_isometric():
    """The 3-ball, the hyperboloid and Klein's model of one curvature are isometric, by projections of the second."""
    ball, sheet = PoincareBall(3, -(k**2)), Hyperboloid(3, -(k**2))
    lifted = ball.to_hyperboloid(X)
    assert is_zero(sheet.inner(lifted, lifted, lifted) + 1 / k**2)
    assert is_zero(sheet.to_ball(lifted) - Matrix(X))
    assert is_zero(sheet.metric(X, lifted).matrix - ball.metric(X).matrix)
    y = lifted[1:, :] / (k * lifted[0])
    gap, jacobian = 1 - k**2 * y.dot(y), y.jacobian(X)
    klein = eye(3) / gap + k**2 * y * y.T / gap**2
    assert is_zero(jacobian.T * klein * jacobian - ball.metric(X).matrix)


@claim(
    RRESNET,
    "Appendix E",
    verdict=CORRECTED,
    method=SYMBOLIC,
    printed="these spaces have non-negative curvature",
    repaired="non-positive curvature",
    grade=TYPOGRAPHICAL,
)
def test_unique_geodesics_come_from_non_positive_curvature():
    r"""Hyperbolic space and SPD matrices have non-positive curvature, not non-negative as printed in our copy.

    The disk has $-1$, and SPD(2) has $-1/2$ on the traceless plane at $I$. The printed sign would not make geodesics
    unique: all those of length $\pi$ from a pole of the unit sphere meet. Nor does the right sign without simple
    connectedness: on a flat cylinder, two of length $\pi$ join opposite points.
    """
    assert is_zero(PoincareBall(2).metric(X[:2]).sectional_curvature([1, 0], [0, 1]) + 1)
    assert at(SPD(2).metric(X).sectional_curvature([1, 0, -1], [0, 1, 0]), X, [1, 0, 1]) == Rational(-1, 2)
    assert is_zero(normal(Sphere(2).exp([1, 0, 0], [0, *pi * circle(t)])) - Matrix([-1, 0, 0]))
    cylinder = Matrix([sympy.cos(X[0]), sympy.sin(X[0]), X[1]])
    assert is_zero(Euclidean(3).metric(X[:2], cylinder).matrix - eye(2))
    assert cylinder.subs(X[0], pi) == cylinder.subs(X[0], -pi)


@claim(
    RRESNET,
    "Appendix E",
    verdict=HOLDS,
    method=digits(50),
    bound=1e-50,
    role=CASE,
    sample="10 random points of each space, with one vector at each",
)
@pytest.mark.parametrize(
    "space",
    [exact.Hyperboloid(3, -2, digits=70), exact.SPD(3, digits=70), exact.SPDLogEuclidean(3, digits=70)],
    ids=lambda space: type(space).__name__,
)
def test_log_inverts_exp_far_from_the_base_point(space, bound, measured):
    r"""On the hyperboloid and on SPD(3) under both metrics, $\log$ inverts $\exp$ on sampled vectors of
    length 1 to 10.
    """
    random = np.random.default_rng(0)
    with mpmath.workdps(80):
        for length in range(1, 11):
            x = space.exp(space.origin(), random.normal(size=space.point_shape))
            v = space.project_tangent(x, random.normal(size=space.point_shape))
            v *= length / mpmath.sqrt(space.inner(x, v, v))
            assert measured(abs(space.log(x, space.exp(x, v)) - v).max() / abs(v).max()) <= bound
