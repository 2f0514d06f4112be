"""The composite distance, and the poster's two examples of it."""

import pytest
import sympy
from sympy import I, Matrix, Rational, diag, exp, eye, log

from geomnn.exact.symbolic import SPD, Metric, PoincareBall
from verify.algebra import at, is_zero, k, reals, rotation, t
from verify.claims import BACKGROUND, CORRECTED, HOLDS, HOLDS_IF, OCR, RIDGELET, SYMBOLIC, claim

BALL = PoincareBall(3, -(k**2))
X = reals("x1:4")
# Rotations preserve the metric and the composite distance, so one boundary point stands for all; on SPD, u = I.
AXIS = Matrix([1, 0, 0])


def laplace_quotient(metric, exponent):
    """The Laplacian of ``exp(exponent)``, divided by that function, by the chain rule."""
    gradient = metric.gradient(exponent)
    return metric.laplacian(exponent) + metric.inner(gradient, gradient)


@claim(RIDGELET, "Composite distance", verdict=HOLDS, method=SYMBOLIC)
def test_composite_distance_in_the_ball_is_the_distance_to_the_horosphere():
    r"""In the 3-ball of any curvature, $\lvert\langle x,u\rangle\rvert$ is the distance from the origin to the
    horosphere through $x$.
    """
    # It vanishes at the origin and has slope 1, so no path to a level set is shorter. The diameter attains it.
    metric = BALL.metric(X)
    gradient = metric.gradient(BALL.composite_distance(X, AXIS)[0])
    assert is_zero(metric.inner(gradient, gradient) - 1)
    for side in (1, -1):
        foot = side * AXIS * t / (k * (1 + t))
        assert is_zero(BALL.composite_distance(foot, AXIS)[0] - side * BALL.dist([0, 0, 0], foot))


@claim(RIDGELET, "Composite distance", verdict=HOLDS_IF, method=SYMBOLIC)
def test_composite_distance_on_spd_is_half_the_distance_to_the_horosphere():
    r"""On SPD(2), $\lVert\langle x,u\rangle\rVert$ is the distance from $I$ to the horosphere, if the metric is a
    quarter of $\mathrm{tr}(x^{-1} U x^{-1} V)$.

    Under that usual metric itself the distance is $2\lVert\langle x,u\rangle\rVert$: for $x = \mathrm{diag}(4, 1)$ and
    $u = I$ it is $\log 4$, not $\log 2$.
    """
    # The components of 2<x,u> have orthonormal gradients, so no path to a level set is shorter. A diagonal attains it.
    space, heights = SPD(2), Matrix(reals("h1:3"))
    metric = space.metric(X)
    gradients = [metric.gradient(2 * height) for height in space.composite_distance(space.point(X), eye(2))]
    assert is_zero(Matrix([[metric.inner(u, v) for v in gradients] for u in gradients]) - eye(2))
    foot = diag(*(2 * heights).applyfunc(exp))
    assert is_zero(space.composite_distance(foot, eye(2)) - heights)
    assert is_zero(space.dist(eye(2), foot) ** 2 - 4 * heights.dot(heights))
    assert is_zero(space.composite_distance(diag(4, 1), eye(2)) - Matrix([log(2), 0]))
    assert space.dist(eye(2), diag(4, 1)) == log(4)


@claim(RIDGELET, "Composite distance", verdict=HOLDS, method=SYMBOLIC, role=BACKGROUND)
def test_cocycle_identity_in_the_ball():
    r"""For a translation $g$ of the 3-ball of any curvature,
    $\langle gx,gu\rangle = \langle x,u\rangle + \langle go,gu\rangle$.
    """
    shift = Matrix([*reals("g1:3"), 0])
    normal = (k * BALL.mobius_add(shift, AXIS / k)).applyfunc(sympy.factor)
    (after,), (before,), (offset,) = (
        BALL.composite_distance(x, u) for x, u in [(BALL.mobius_add(shift, X), normal), (X, AXIS), (shift, normal)]
    )
    assert is_zero(exp(k * after) - exp(k * before) * exp(k * offset))


@claim(RIDGELET, "Composite distance", verdict=HOLDS, method=SYMBOLIC, role=BACKGROUND)
def test_cocycle_identity_on_spd():
    r"""For a congruence $g$ of SPD(2), $\langle gx,gu\rangle = \langle x,u\rangle + \langle go,gu\rangle$."""
    # The flag of u moves to that of v where v g u^T is lower triangular, and every g has this form for some v.
    space, (u, v), (a, b, c) = SPD(2), map(rotation, reals("u v")), reals("a b c")
    g, x = v.T * Matrix([[a, 0], [b, c]]) * u, space.point(X)
    after = space.composite_distance(space.congruence(g, x), v)
    parts = zip(after, space.composite_distance(x, u), space.composite_distance(g * g.T, v), strict=True)
    assert is_zero(Matrix([exp(2 * total) - exp(2 * before) * exp(2 * offset) for total, before, offset in parts]))


@claim(
    RIDGELET,
    "Example: hyperbolic net",
    verdict=CORRECTED,
    method=SYMBOLIC,
    printed=r"$g = 4 (1 - \lVert x\rVert)^{-2} I$",
    repaired=r"$g = 4 (1 - \lVert x\rVert^2)^{-2} I$",
    grade=OCR,
)
def test_ball_metric_squares_the_norm():
    r"""The disk of curvature $-1$ has the metric $4 (1 - \lVert x\rVert^2)^{-2} I$, not $4 (1 - \lVert x\rVert)^{-2} I$
    as printed in our copy.

    The printed metric has the curvature $-1/(4\lVert x\rVert)$. It puts $(1/2, 0)$ at $\log 4$ from the origin, where
    the poster's own composite distance gives $\log 3$.
    """
    norm = sympy.sqrt(X[0] ** 2 + X[1] ** 2)
    repaired, printed = (Metric(X[:2], 4 * eye(2) / (1 - norm**power) ** 2) for power in (2, 1))
    assert is_zero(repaired.sectional_curvature([1, 0], [0, 1]) + 1)
    assert is_zero(at(printed.sectional_curvature([1, 0], [0, 1]), X[:2], [t, 0]) + 1 / (4 * t))
    radius = [t / (1 + t), 0]
    assert is_zero(printed.length(radius, t, 0, 1).doit() - log(4))
    assert is_zero(repaired.length(radius, t, 0, 1).doit() - log(3))
    assert PoincareBall(2).composite_distance([Rational(1, 2), 0], [1, 0])[0] == log(3)


@claim(RIDGELET, "Example: hyperbolic net", verdict=HOLDS, method=SYMBOLIC, role=BACKGROUND)
@pytest.mark.parametrize("dim", [2, 3])
def test_plane_waves_in_the_ball_are_laplace_eigenfunctions(dim):
    r"""On $\mathbb{H}^2$ and $\mathbb{H}^3$, $\exp((i \lambda + \varrho) \langle x,u\rangle)$ has the Laplace
    eigenvalue $-(\lambda^2 + \varrho^2)$, at any curvature.
    """
    space, lam = PoincareBall(dim, -(k**2)), reals("lam")
    (varrho,), (height,) = space.varrho, space.composite_distance(X[:dim], AXIS[:dim])
    assert is_zero(laplace_quotient(space.metric(X[:dim]), (I * lam + varrho) * height) + lam**2 + varrho**2)


@claim(RIDGELET, "Example: SPD net", verdict=HOLDS_IF, method=SYMBOLIC)
@pytest.mark.parametrize("n", [2, 3])
def test_plane_waves_on_spd_are_laplace_eigenfunctions(n):
    r"""On SPD(2) and SPD(3), $\exp((i \lambda + \varrho) \cdot \langle x,u\rangle)$ has the Laplace eigenvalue
    $-(\lVert\lambda\rVert^2 + \lVert\varrho\rVert^2)/4$, if $\varrho$ is the half-sum of roots and "the diagonal in the
    Cholesky decomposition" means $D$ in $L D L^\top$.

    The diagonal of the triangular factor would halve $\langle x,u\rangle$. At $\lambda = (1, 0, \dots)$ the eigenvalue
    then has the imaginary part $(n - 1)/16$, so the wave is no part of the Laplacian's spectral decomposition.
    """
    space, lam = SPD(n), Matrix(reals(f"lam1:{n + 1}"))
    coordinates = reals(f"x1:{space.dim + 1}")
    metric, heights = space.metric(coordinates), space.composite_distance(space.point(coordinates), eye(n))
    exponent = (I * lam + space.varrho).dot(heights)
    assert is_zero(laplace_quotient(metric, exponent) + (lam.dot(lam) + space.varrho.dot(space.varrho)) / 4)
    halved = laplace_quotient(metric, at(exponent, lam, eye(n)[0, :]) / 2)
    identity = [entry for i in range(n) for entry in eye(n)[i, i:]]
    assert sympy.im(at(halved, coordinates, identity)) == Rational(n - 1, 16)
