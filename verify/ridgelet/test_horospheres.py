"""From hyperplanes to horospheres."""

import sympy
from sympy import Matrix, Rational, diag, exp, eye, log, oo, sqrt

from geomnn.exact.symbolic import SPD, Euclidean, Hyperboloid, PoincareBall
from verify.algebra import at, circle, is_zero, k, reals, t
from verify.claims import BACKGROUND, HOLDS, HOLDS_IF, RIDGELET, SYMBOLIC, claim

X = Matrix(reals("x1:4"))
# Rotations preserve distances and composite distances, so one boundary point stands for all.
AXIS = Matrix([1, 0, 0])


@claim(RIDGELET, "Euclidean neuron", verdict=HOLDS_IF, method=SYMBOLIC)
def test_a_euclidean_neuron_reads_the_distance_to_a_hyperplane():
    r"""In $\mathbb{R}^3$, $a \cdot x - b$ is $r$ times the signed distance from $x$ to the hyperplane through $(b/r) u$
    with normal $u$, for $a = r u$, if $a$ is not zero.

    For $a = 0$ and $b = 1$ the set $a \cdot y = b$ is empty, and $a \cdot x - b$ is $-1$, which is no multiple of
    $r = 0$.
    """
    flat, (r, b, p, q) = Euclidean(3), reals("r b p q")
    (cosine, sine), turn = circle(p), circle(q)
    u, first, second = Matrix([cosine, *sine * turn]), Matrix([-sine, *cosine * turn]), Matrix([0, -turn[1], turn[0]])
    y = b / r * u + reals("y1") * first + reals("y2") * second
    assert is_zero(r * u.dot(y) - b)
    # By Pythagoras no point y of the hyperplane is nearer than the foot.
    signed = flat.composite_distance(X, u)[0] - b / r
    foot = X - signed * u
    assert is_zero(r * u.dot(foot) - b)
    assert is_zero(flat.dist(X, y) ** 2 - signed**2 - flat.dist(foot, y) ** 2)
    neuron = (r * u).dot(X) - b
    assert is_zero(neuron - r * signed)
    assert at(neuron, [r, b], [0, 1]) == -1


@claim(RIDGELET, "Composite distance", verdict=HOLDS, method=SYMBOLIC)
def test_a_hyperplane_is_a_sphere_of_infinite_radius():
    r"""In $\mathbb{R}^3$, the spheres through $x$ whose centres recede along $u$ tend to the hyperplane through $x$
    with normal $u$.
    """
    flat, y = Euclidean(3), Matrix(reals("y1:4"))
    excess = flat.dist(y, t * AXIS) - flat.dist(X, t * AXIS)
    assert is_zero(sympy.limit(excess, t, oo) - flat.composite_distance(X - y, AXIS)[0])


@claim(RIDGELET, "Composite distance", verdict=HOLDS_IF, method=SYMBOLIC)
def test_a_horosphere_is_a_sphere_of_infinite_radius_in_rank_one():
    r"""The horosphere through $x$ is the limit of the spheres through $x$ whose centres recede towards $u$, if the rank
    is one, as on $\mathbb{H}^3$.

    On SPD(2) it is a curve inside that limiting surface. With $u = I$ and the centres
    $\exp(s\ \mathrm{diag}(-3, 4) / 5)$, the spheres through $I$ come arbitrarily near to $\mathrm{diag}(e^8, e^6)$,
    whose composite distance is $(4, 3)$ and not zero.
    """
    # The centre is at the distance -log t. As both distances grow, their difference tends to the log of this ratio.
    space, y = Hyperboloid(3), Matrix(reals("y1:4"))
    center, points = Matrix([1 / t + t, 1 / t - t, 0, 0]) / 2, [space.point(X), space.point(y)]
    radius, distance = (sympy.cosh(space.dist(point, center)) for point in points)
    here, there = (space.composite_distance(point, AXIS)[0] for point in points)
    assert is_zero(sympy.cancel(distance / radius).subs(t, 0) - exp(here - there))

    space, outside = SPD(2), diag(exp(8), exp(6))
    center = diag(exp(-3 * t / 5), exp(4 * t / 5))
    assert sympy.limit(space.dist(outside, center) - space.dist(eye(2), center), t, oo) == 0
    assert space.composite_distance(outside, eye(2)) == Matrix([4, 3])
    # A shear runs along the horosphere through I. It is an isometry, and moves the centres less and less.
    shear = Matrix([[1, 0], [reals("w"), 1]])
    assert is_zero(space.composite_distance(shear * shear.T, eye(2)))
    seen_from_center = space.congruence(center.applyfunc(sqrt).inv() * shear, center)
    assert seen_from_center.applyfunc(lambda entry: sympy.limit(entry, t, oo)) == eye(2)


@claim(RIDGELET, "Composite distance", verdict=HOLDS, method=SYMBOLIC)
def test_the_boundary_point_is_normal_to_its_horospheres():
    """In the 3-ball of any curvature, the geodesic from $x$ to $u$ leaves the horosphere through $x$ at a
    right angle.
    """
    # The translation to x takes rays from the origin to geodesics from x, and keeps their directions.
    ball = PoincareBall(3, -(k**2))
    direction = k * ball.mobius_add(-X, AXIS / k)
    gradient = ball.metric(list(X)).gradient(ball.composite_distance(X, AXIS)[0])
    assert is_zero(gradient - (1 - k**2 * X.dot(X)) / 2 * direction)


@claim(RIDGELET, "Composite distance", verdict=HOLDS_IF, method=SYMBOLIC, role=BACKGROUND)
def test_composite_distance_is_not_the_distance_to_the_point():
    r"""On $\mathbb{H}^3$, $\lvert\langle x,u\rangle\rvert$ is also the distance from the origin to $x$ itself, if $x$
    lies on the line through the origin and $u$.

    Off that line $\lvert\langle x,u\rangle\rvert$ is less. For $x = (1/2, 0, 0)$ in the ball and $u$ at 60 degrees to
    it, $\langle x,u\rangle$ is 0 and the distance is $\log 3$.
    """
    ball, origin = PoincareBall(3), [0, 0, 0]
    growth = exp(ball.composite_distance(X, AXIS)[0])
    excess = sympy.cosh(ball.dist(origin, X)) - (growth + 1 / growth) / 2
    assert is_zero(excess - 2 * growth * (X[1] ** 2 + X[2] ** 2) / (1 - X.dot(X)) ** 2)
    x = AXIS / 2
    assert ball.composite_distance(x, [Rational(1, 2), sqrt(3) / 2, 0])[0] == 0
    assert is_zero(ball.dist(origin, x) - log(3))
