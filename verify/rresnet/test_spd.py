"""The two metrics on positive definite matrices."""

import functools

import mpmath
import numpy as np
import sympy
from sympy import Matrix, Rational, diag, eye, log, sqrt

from geomnn import exact
from geomnn.exact.symbolic import SPD, Euclidean, PoincareBall, Product, SPDLogEuclidean
from verify.algebra import at, circle, is_zero, reals, rotation, starts_at, t
from verify.claims import BACKGROUND, CORRECTED, HOLDS, RRESNET, SUBSTANTIVE, SYMBOLIC, claim, digits

AFFINE, LOG_EUCLIDEAN = SPD(2), SPDLogEuclidean(2)
X, IDENTITY = reals("x11 x12 x22"), [1, 0, 1]

# Any point and any tangent vector there are g g^T and g D g^T, for one invertible g and one diagonal D.
G, RATES = Matrix(2, 2, reals("g1:5")), reals("d1:3")
BASE, VELOCITY = G * G.T, G * diag(*RATES) * G.T

# Eigenvalues and the turn of the eigenvectors: a chart of the matrices that are no multiple of I.
SPECTRAL = (*sympy.symbols("a b", positive=True), reals("slope"))
TURN = rotation(SPECTRAL[2])


def with_eigenvalues(*values):
    return TURN.T * diag(*values) * TURN


@functools.cache
def log_euclidean_metric():
    return LOG_EUCLIDEAN.metric(SPECTRAL, with_eigenvalues(*SPECTRAL[:2]))


def chart(matrix):
    return Matrix([matrix[0, 0], matrix[0, 1], matrix[1, 1]])


@claim(RRESNET, "Section 3.5", verdict=HOLDS, method=SYMBOLIC)
def test_exp_at_the_identity_is_the_matrix_exponential():
    r"""On SPD(2), under either metric, $\exp$ at the identity is the matrix exponential."""
    expected = with_eigenvalues(*map(sympy.exp, RATES))
    for space in (AFFINE, LOG_EUCLIDEAN):
        assert is_zero(space.exp(eye(2), with_eigenvalues(*RATES)) - expected)


@claim(RRESNET, "Section 3.5", verdict=HOLDS, method=SYMBOLIC)
def test_log_euclidean_metric_is_flat():
    """The log-Euclidean metric on SPD(2) has curvature zero on every plane."""
    assert is_zero(log_euclidean_metric().sectional_curvature(reals("u1:4"), reals("v1:4")))


@claim(
    RRESNET,
    "Section 3.5",
    verdict=CORRECTED,
    method=SYMBOLIC,
    printed="the affine-invariant curvature is negative",
    repaired="it is non-positive",
    grade=SUBSTANTIVE,
)
def test_affine_invariant_curvature_is_non_positive():
    r"""The affine-invariant curvature varies and is non-positive, not negative as printed in our copy.

    At $I$ in SPD(2) it is $-\lVert UV - VU\rVert^2/4$ for orthonormal $U$ and $V$. That is 0 on the plane of $I$ and
    $\mathrm{diag}(1, -1)$, and $-1/2$ on the traceless plane.
    """
    u, v = reals("u1:4"), reals("v1:4")
    curvature = at(AFFINE.metric(X).sectional_curvature(u, v), X, IDENTITY)
    first, second = AFFINE.point(u), AFFINE.point(v)
    bracket = first * second - second * first
    squared_area = (first**2).trace() * (second**2).trace() - (first * second).trace() ** 2
    assert is_zero(curvature + (bracket * bracket.T).trace() / (4 * squared_area))
    assert at(curvature, u + v, [1, 0, -1, *IDENTITY]) == 0
    assert at(curvature, u + v, [1, 0, -1, 0, 1, 0]) == Rational(-1, 2)


@claim(RRESNET, "Section 3.5", verdict=HOLDS, method=SYMBOLIC, role=BACKGROUND)
def test_spd2_is_a_line_times_a_hyperbolic_plane():
    """Affine-invariant SPD(2) is no model space: it is the product of a line and a disk of curvature $-1/2$."""
    coordinates = height, *_ = reals("height p q")
    disk = PoincareBall(2, Rational(-1, 2))
    time, p, q = disk.to_hyperboloid(coordinates[1:]) / sqrt(2)
    x = sympy.exp(height / sqrt(2)) * Matrix([[time + p, q], [q, time - p]])
    assert is_zero(AFFINE.metric(coordinates, x).matrix - Product(Euclidean(1), disk).metric(coordinates).matrix)


@claim(RRESNET, "Table 5", verdict=HOLDS, method=SYMBOLIC, role=BACKGROUND)
def test_affine_invariant_metric_is_invariant():
    r"""On SPD(2), the metric $\mathrm{tr}(X^{-1} U X^{-1} V)$ is preserved by every congruence."""
    assert is_zero(AFFINE.metric(X, AFFINE.congruence(G, AFFINE.point(X))).matrix - AFFINE.metric(X).matrix)


@claim(RRESNET, "Table 5", verdict=HOLDS, method=SYMBOLIC)
def test_affine_invariant_exp_solves_the_geodesic_equation():
    r"""On SPD(2), $X \exp(t X^{-1} V)$ is symmetric, and is the affine-invariant geodesic from $X$ with
    velocity $V$.
    """
    curve = AFFINE.exp(BASE, t * VELOCITY).applyfunc(sympy.cancel)
    assert is_zero(curve - curve.T)
    assert starts_at(curve, BASE, VELOCITY)
    assert is_zero(AFFINE.metric(X).acceleration(chart(curve), t))


@claim(
    RRESNET,
    "Table 5",
    verdict=CORRECTED,
    method=digits(50),
    bound=1e-50,
    printed=r"$d(X, Y) = \lVert\log(X^{-1} Y)\rVert_F$",
    repaired=r"$\lVert\log(X^{-1/2} Y X^{-1/2})\rVert_F$",
    grade=SUBSTANTIVE,
    sample="the witness, one pair in SPD(2)",
)
def test_affine_invariant_distance_needs_the_symmetric_quotient(bound, measured):
    r"""The affine-invariant distance is $\lVert\log(X^{-1/2} Y X^{-1/2})\rVert_F$, not $\lVert\log(X^{-1} Y)\rVert_F$
    as printed in our copy.

    The geodesic from $\mathrm{diag}(1, 4)$ to $\bigl(\begin{smallmatrix} 2 & 1 \cr 1 & 2 \end{smallmatrix}\bigr)$ has
    length 1.3028, and the printed form gives 1.5069. The subscript $F$, for Frobenius's norm, is what makes it wrong:
    the 2-norm of the eigenvalues of $\log(X^{-1} Y)$ is right.
    """
    with mpmath.workdps(60):
        x, y = mpmath.diag([1, 4]), mpmath.matrix([[2, 1], [1, 2]])
        quotient, whitener = mpmath.logm(x**-1 * y), mpmath.sqrtm(x) ** -1

        def speed(time):
            point = x * mpmath.expm(time * quotient)
            return mpmath.sqrt(exact.SPD(2, digits=60).inner(point, point * quotient, point * quotient))

        assert measured(mpmath.mnorm(x * mpmath.expm(quotient) - y, "F")) <= bound
        length, error = mpmath.quad(speed, [0, 1], method="gauss-legendre", error=True)
        assert measured(abs(mpmath.mnorm(mpmath.logm(whitener * y * whitener), "F") - length) + error) <= bound
        assert measured(abs(mpmath.norm(mpmath.eig(quotient, right=False)) - length)) <= bound
        assert [mpmath.nstr(value, 5) for value in (length, mpmath.mnorm(quotient, "F"))] == ["1.3028", "1.5069"]
        measured(mpmath.mnorm(quotient, "F") - length, "as printed")


@claim(RRESNET, "Table 5", verdict=HOLDS, method=SYMBOLIC)
def test_log_euclidean_distance_is_that_of_the_logarithms():
    r"""On SPD(2) the logarithm maps the log-Euclidean metric to Frobenius's, so the distance is
    $\lVert\log Y - \log X\rVert$.
    """
    a, b, _ = SPECTRAL
    flat = Euclidean(4).metric(SPECTRAL, list(with_eigenvalues(log(a), log(b))))
    assert is_zero(log_euclidean_metric().matrix - flat.matrix)


@claim(
    RRESNET,
    "Table 5",
    verdict=CORRECTED,
    method=digits(50),
    bound=1e-50,
    printed=r"the log-Euclidean $\exp$ is $\exp(\log X + V)$",
    repaired=r"$\exp(\log X + \mathrm{D}\log_X V)$",
    grade=SUBSTANTIVE,
    sample="the witness in SPD(2), and one point and vector in SPD(3)",
)
def test_log_euclidean_exp_carries_the_vector_to_the_logarithms(bound, measured):
    r"""For the table's log-Euclidean metric, $\exp$ is $\exp(\log X + \mathrm{D}\log_X V)$, not $\exp(\log X + V)$ as
    printed in our copy.

    Both follow straight lines of logarithms, but from $X = \mathrm{diag}(2, 1)$ with $V = \mathrm{diag}(1, 0)$ the
    printed curve leaves with velocity $2V$. It ends with the first entry $2e = 5.437$, not $2 \sqrt{e} = 3.297$. It is
    right if $V$ stands for a change of $\log X$, and not of $X$ as in the table's metric.
    """

    def velocity(curve):
        step = mpmath.mpf(10) ** -30
        return (curve(step) - curve(-step)) / (2 * step)

    def line(x, direction):
        return lambda time: exact.expm(exact.logm(x, digits=90) + direction * time, digits=90)

    def repaired(x, v):
        return line(x, velocity(lambda time: exact.logm(x + v * time, digits=90)))

    with mpmath.workdps(100):
        x, v = np.array([[4, 1, 0], [1, 3, -1], [0, -1, 2]]), np.array([[1, -2, 1], [-2, 0, 3], [1, 3, -1]])
        assert measured(abs(velocity(repaired(x, v)) - v).max()) <= bound
        assert measured(abs(repaired(x, v)(1) - exact.SPDLogEuclidean(3).exp(x, v)).max()) <= bound
        x, v = np.diag([2, 1]), np.diag([1, 0])
        assert measured(abs(velocity(line(x, v)) - 2 * v).max()) <= bound
        assert measured(abs(line(x, v)(1)[0, 0] - 2 * mpmath.e)) <= bound
        assert measured(abs(repaired(x, v)(1)[0, 0] - 2 * mpmath.sqrt(mpmath.e))) <= bound
        measured(abs(line(x, v)(1) - repaired(x, v)(1)).max(), "as printed")


@claim(
    RRESNET,
    "Section 4.2.1",
    verdict=CORRECTED,
    method=SYMBOLIC,
    printed="the SPD manifold has no innate representation of a hyperplane",
    repaired="it has horospheres (affine-invariant) and true hyperplanes (log-Euclidean)",
    grade=SUBSTANTIVE,
)
def test_spd_has_analogues_of_hyperplanes():
    r"""SPD(2) has analogues of a hyperplane under both of the paper's metrics, though our copy says that it has none.

    The same section accepts horospheres as the analogue in hyperbolic space. Under the affine-invariant metric, for any
    unit vector $a$, the horosphere feature $2 a \cdot \langle X,u\rangle$ of Sonoda et al. has a gradient of length 1,
    so it is a signed distance. Its level sets have constant mean curvature, and those of $\log \det X$ contain their
    tangent geodesics. Under the log-Euclidean metric, $\log$ is an isometry to flat space, and
    $\mathrm{tr}(W \log X) = b$ is an ordinary hyperplane there.
    """
    # Rotations are isometries, so u = I stands for every boundary point.
    metric, direction = AFFINE.metric(X), circle(reals("turn"))
    feature = 2 * direction.dot(AFFINE.composite_distance(AFFINE.point(X), eye(2)))
    gradient = metric.gradient(feature)
    assert is_zero(metric.inner(gradient, gradient) - 1)
    assert is_zero(metric.laplacian(feature) - (direction[0] - direction[1]) / 2)
    curve = AFFINE.exp(BASE, t * VELOCITY)
    assert is_zero(curve[0, 0] * curve[1, 1] - curve[0, 1] * curve[1, 0] - G.det() ** 2 * sympy.exp(t * sum(RATES)))

    metric, weight = log_euclidean_metric(), AFFINE.point(reals("w1:4"))
    logarithm = with_eigenvalues(*map(log, SPECTRAL[:2]))
    assert is_zero(metric.matrix - Euclidean(4).metric(SPECTRAL, list(logarithm)).matrix)
    gradient = metric.gradient((weight * logarithm).trace())
    assert is_zero(metric.inner(gradient, gradient) - (weight * weight).trace())
