"""Dimensions, tangent spaces and the projections that embedded fields use."""

import sympy
from sympy import Matrix, Rational, eye

from geomnn.exact.symbolic import SPD, Hyperboloid, PoincareBall, SPDLogEuclidean, Sphere
from verify.algebra import at, is_zero, k, reals, rotation
from verify.claims import HOLDS, HOLDS_IF, RRESNET, SYMBOLIC, claim

X, V = reals("x1:3"), Matrix(reals("v0:3"))


def assert_projects(space, projection):
    """That it gives tangent vectors, keeps those of the stereographic chart, and takes away only a normal vector."""
    square = space.curvature * Matrix(X).dot(X)
    x = Matrix([(1 - square) / k, *2 * Matrix(X)]) / (1 + square)
    assert is_zero(space.inner(x, x, x) - 1 / space.curvature)
    assert is_zero(space.inner(x, x, projection(x, V)))
    for velocity in map(x.diff, X):
        assert is_zero(projection(x, velocity) - velocity)
        assert is_zero(space.inner(x, V - projection(x, V), velocity))


@claim(RRESNET, "Table 4", verdict=HOLDS, method=SYMBOLIC)
def test_ball_has_full_dimension():
    r"""For $n$ up to 3, the ball of equation 9 has dimension $n$ and the tangent space $\mathbb{R}^n$, so projection
    changes nothing.

    It is the open set where the conformal factor is finite, and there every vector but 0 has a positive length.
    """
    for n in (1, 2, 3):
        ball, x, v = PoincareBall(n, -(k**2)), Matrix(reals(f"x:{n}")), Matrix(reals(f"v:{n}"))
        assert ball.dim == n
        assert is_zero(ball.metric(list(x)).inner(v, v) * (k**2 * (1 / k**2 - x.dot(x))) ** 2 - 4 * v.dot(v))


@claim(RRESNET, "Table 5", verdict=HOLDS, method=SYMBOLIC)
def test_spd_tangents_are_the_symmetric_matrices():
    r"""For $n$ up to 4, $\mathrm{SPD}(n)$ has dimension $n(n + 1)/2$, and its tangent vectors are all the symmetric
    matrices.

    The map from a Cholesky factor to the upper triangle of its matrix has a positive Jacobian determinant.
    """
    for n in (1, 2, 3, 4):
        places = [(i, j) for i in range(n) for j in range(i, n)]
        entries = {(i, j): sympy.Symbol(f"l{i}{j}", real=True, positive=i == j or None) for i, j in places}
        factor = Matrix(n, n, lambda i, j, entries=entries: entries.get((i, j), 0))
        x = factor.T * factor
        triangle = Matrix([x[place] for place in places])
        assert SPD(n).dim == SPDLogEuclidean(n).dim == n * (n + 1) // 2 == len(entries)
        assert is_zero(SPD(n).point(triangle) - x)
        assert triangle.jacobian(list(entries.values())).det().is_positive


@claim(RRESNET, "Table 5", verdict=HOLDS, method=SYMBOLIC)
def test_symmetrising_is_the_orthogonal_projection():
    r"""On SPD(2), $(V + V^\top)/2$ is the orthogonal projection to the tangent space under both metrics
    (equation 14).
    """
    turn, v, tangent = rotation(reals("slope")), Matrix(2, 2, reals("v1:5")), SPD(2).point(reals("u1:4"))
    x = turn.T * sympy.diag(*sympy.symbols("a b", positive=True)) * turn
    for space in (SPD(2), SPDLogEuclidean(2)):
        assert is_zero(space.inner(x, v - (v + v.T) / 2, tangent))


@claim(RRESNET, "Appendix B.1", verdict=HOLDS_IF, method=SYMBOLIC)
def test_embedded_hyperbolic_field_lives_on_the_hyperboloid():
    r"""Equation 11 turns a net on $\mathbb{R}^3$ into a field on $\mathbb{H}^2$, if $\mathbb{H}^2$ is the hyperboloid
    and the projection is $v - K\langle x,v\rangle x$ with Minkowski's product.

    The paper works in the ball, which has one coordinate fewer, and gives only the ball's projection. For $K = -1$,
    $x = (5/4, 3/4, 0)$ and $v = (0, 1, 0)$, that leaves $\langle x,v\rangle = 3/4$, and the sphere's projection leaves
    $3/2$. Neither is tangent.
    """
    sheet = Hyperboloid(2, -(k**2))
    assert_projects(sheet, lambda x, v: v + k**2 * sheet.inner(x, x, v) * x)
    x, v = at(sheet.point(X), [k, *X], [1, Rational(3, 4), 0]), eye(3)[:, 1]
    assert x == Matrix([5, 3, 0]) / 4
    assert [sheet.inner(x, x, w) for w in (v, v - x.dot(v) * x)] == [Rational(3, 4), Rational(3, 2)]


@claim(RRESNET, "Appendix B.3", verdict=HOLDS, method=SYMBOLIC)
def test_embedded_spherical_field_is_tangent():
    r"""Equation 18, with the projection $v - K(x \cdot v)x$, turns a net on $\mathbb{R}^3$ into a field on
    $\mathbb{S}^2$, and can give every one.
    """
    assert_projects(Sphere(2, k**2), lambda x, v: v - k**2 * x.dot(v) * x)
