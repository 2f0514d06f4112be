"""The Poincaré ball of Table 4, and its horosphere feature."""

import sympy
from sympy import Matrix, Rational, cosh, eye, log

from geomnn.exact.symbolic import Metric, PoincareBall
from verify.algebra import at, circle, is_zero, k, normal, reals, starts_at, t
from verify.claims import BACKGROUND, CORRECTED, HOLDS, HOLDS_IF, OCR, RRESNET, SYMBOLIC, claim

BALL, DISK = PoincareBall(3, -(k**2)), PoincareBall(2, -(k**2))
X, Y = reals("x1:4"), reals("y1:4")
x, y = Matrix(X), Matrix(Y)
# Rotations preserve every formula here, so nothing is lost by laying one vector along the first axis.
AXIS, ORIGIN = Matrix([1, 0, 0]), sympy.zeros(3, 1)
CONFORMAL_FACTOR = 2 / (1 - k**2 * x.dot(x))


def unit_step():
    """Any point of the upper half disk and its unit vector along the first axis, in symbols that show every sign."""
    depth, slope = sympy.symbols("depth slope", positive=True)
    base = circle(slope) * depth / (k * (1 + depth))
    return base, Matrix([1 - k**2 * base.dot(base), 0]) / 2


@claim(
    RRESNET,
    "Table 4",
    verdict=CORRECTED,
    method=SYMBOLIC,
    printed=r"$g = \lambda I$",
    repaired=r"$g = \lambda^2 I$",
    grade=OCR,
)
def test_ball_metric_squares_the_conformal_factor():
    r"""The 3-ball of curvature $K$ has the metric $\lambda^2 I$, not $\lambda I$ as printed in our copy.

    The printed metric has the curvature $K / (1 + K\lVert x\rVert^2)$ on planes through the origin: for $K = -1$ that
    is $-4/3$ at $(1/2, 0, 0)$.
    """
    repaired, printed = (Metric(X, CONFORMAL_FACTOR**power * eye(3)) for power in (2, 1))
    assert is_zero(repaired.matrix - BALL.metric(X).matrix)
    assert is_zero(repaired.sectional_curvature(AXIS, y) + k**2)
    curvature = printed.sectional_curvature(AXIS, [0, 1, 0]).subs(X[2], 0)
    assert is_zero(curvature + k**2 / (1 - k**2 * (X[0] ** 2 + X[1] ** 2)))
    assert at(curvature, [k, *X], [1, Rational(1, 2), 0, 0]) == Rational(-4, 3)


@claim(RRESNET, "Table 4", verdict=HOLDS, method=SYMBOLIC)
def test_ball_exp_solves_the_geodesic_equation():
    r"""In the disk of any curvature, with the metric $\lambda^2 I$, $\exp(x, tv)$ is the geodesic from $x$ with
    velocity $v$.
    """
    base, v = unit_step()
    curve = normal(DISK.exp(base, t * v))
    assert starts_at(curve, base, v)
    assert is_zero(DISK.metric(X[:2]).acceleration(curve, t))


@claim(RRESNET, "Table 4", verdict=HOLDS, method=SYMBOLIC)
def test_ball_distance_is_the_least_length():
    """In the disk the table's distance is the infimum of equation 1: geodesics attain it, and its slope is 1."""
    metric, (base, v) = DISK.metric(X[:2]), unit_step()
    assert is_zero(DISK.inner(base, v, v) - 1)
    assert is_zero(cosh(k * DISK.dist(base, DISK.exp(base, t * v))) - cosh(k * t))
    gradient = metric.gradient(DISK.dist(X[:2], Y[:2]))
    assert is_zero(metric.inner(gradient, gradient) - 1)


@claim(RRESNET, "Table 4", verdict=HOLDS, method=SYMBOLIC, role=BACKGROUND)
def test_mobius_translation_is_an_isometry():
    """Möbius addition of a fixed point on the left preserves the metric of the 3-ball, at any curvature."""
    moved = BALL.metric(X, BALL.mobius_add(t * AXIS, x))
    assert is_zero(moved.matrix - BALL.metric(X).matrix)


@claim(RRESNET, "Appendix E", verdict=HOLDS, method=SYMBOLIC)
def test_ball_log_inverts_exp():
    r"""In the disk of any curvature, $\log$ inverts $\exp$ at every base point, however long the vector."""
    base, v = unit_step()
    v *= log(1 + t) / k
    assert is_zero(DISK.log(base, DISK.exp(base, 2 * v)) - 2 * v)


@claim(RRESNET, "Appendix E", verdict=HOLDS, method=SYMBOLIC)
def test_log_distorts_more_with_distance():
    r"""Seen through $\log$ at the origin of the disk, a circle of radius $r$ shrinks by $\sinh(kr)/(kr)$, where
    $K = -k^2$.
    """
    slope = reals("slope")
    polar = DISK.metric([t, slope], normal(DISK.exp([0, 0], t * circle(slope) / 2)))
    turning = circle(slope).diff(slope)
    assert is_zero(polar.matrix - sympy.diag(1, (sympy.sinh(k * t) / k) ** 2 * turning.dot(turning)))


@claim(RRESNET, "Section 4.2.1", verdict=HOLDS_IF, method=SYMBOLIC)
def test_horosphere_feature_is_the_busemann_limit():
    r"""The feature $-\log((1 - \lVert x\rVert^2)/\lVert x - \omega\rVert^2)$ is the limit of $d(x, y) - d(o, y)$ as $y$
    goes to $\omega$, if $K = -1$.

    At any curvature that limit is $-\langle x,\omega\rangle$. For $K = -1/4$, $x = (1/2, 0, 0)$ and
    $\omega = (1, 0, 0)$ it is $-2 \log(5/3)$, and the formula as printed in our copy gives $-\log 3$.
    """
    far = t * AXIS / k
    # Both distances grow without bound, so the exponential of their difference has the limit of this ratio.
    ratio = sympy.cancel(cosh(k * BALL.dist(x, far)) / cosh(k * BALL.dist(ORIGIN, far))).subs(t, 1)
    assert is_zero(ratio - sympy.exp(-k * BALL.composite_distance(x, AXIS)[0]))
    printed = -log((1 - x.dot(x)) / (x - AXIS).dot(x - AXIS))
    assert is_zero(ratio.subs(k, 1) - sympy.exp(printed))
    witness = [k, *X], [Rational(1, 2), Rational(1, 2), 0, 0]
    assert is_zero(at(log(ratio) / k, *witness) + 2 * log(Rational(5, 3)))
    assert at(printed, *witness) == -log(3)


@claim(RRESNET, "Section 4.2.1", verdict=HOLDS, method=SYMBOLIC, role=BACKGROUND)
def test_horosphere_feature_has_a_unit_gradient():
    r"""The gradient of a horosphere feature has length 1 in the 3-ball. The bare vector of partial derivatives has
    length $\lambda^2$, which is unbounded at the rim.
    """
    metric, feature = BALL.metric(X), -BALL.composite_distance(x, AXIS)
    gradient, partials = metric.gradient(feature[0]), feature.jacobian(X).T
    assert is_zero(metric.inner(gradient, gradient) - 1)
    assert is_zero(metric.inner(partials, partials) - CONFORMAL_FACTOR**4)


@claim(RRESNET, "Section 4.2.1", verdict=HOLDS, method=SYMBOLIC)
def test_horospheres_touch_the_rim_and_flatten_to_hyperplanes():
    r"""In the 3-ball, a level set of the horosphere feature is a sphere that touches the rim at $\omega$. As the
    curvature goes to 0 the feature becomes linear, so horospheres generalise hyperplanes.
    """
    height, radius = BALL.composite_distance(x, AXIS)[0], 1 / (k * (1 + t))
    chord = x - (1 / k - radius) * AXIS
    # The left side vanishes on the sphere, and the right side where the feature is -log(t) / k.
    level = (t - sympy.exp(k * height)) * (k * x - AXIS).dot(k * x - AXIS)
    assert is_zero(k**2 * (1 + t) * (chord.dot(chord) - radius**2) - level)
    assert (k * height).subs(k, 0) == 0
    assert is_zero((k * height).diff(k).subs(k, 0) - 2 * x.dot(AXIS))
