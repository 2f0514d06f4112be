"""The mpmath geometry, against the stored cases and against facts that its formulas do not contain."""

import json
from pathlib import Path

import mpmath
import numpy as np
import pytest
import torch
from mpmath import mpf

from geomnn import exact

CASES = json.loads((Path(__file__).parents[1] / "cases" / "manifolds.json").read_text())
STEP = mpf(2) ** -70

SPACES = {
    "euclidean": exact.Euclidean(2),
    "sphere": exact.Sphere(3, 0.3),
    "ball": exact.PoincareBall(3, -1.7),
    "hyperboloid": exact.Hyperboloid(3, "-0.6"),
    "complex ball": exact.ComplexBall(2),
    "spd": exact.SPD(3),
    "hpd": exact.HPD(2),
    "siegel": exact.Siegel(2),
    "log-euclidean": exact.SPDLogEuclidean(3),
    "product": exact.Product(exact.Hyperboloid(2, -2), exact.SPD(2), exact.Sphere(1)),
}
every_space = pytest.mark.parametrize("space", SPACES.values(), ids=SPACES)


@pytest.fixture(autouse=True)
def _room_for_the_tests_own_arithmetic():
    with mpmath.workdps(80):
        yield


def lift(values):
    return np.frompyfunc(mpf, 1, 1)(np.array(values, dtype=object))


def size(values):
    return mpmath.norm(np.ravel(values).tolist())


def close(got, expected, tolerance=1e-48):
    return np.shape(got) == np.shape(expected) and size(got - np.array(expected)) <= tolerance * size(expected)


def slope(function):
    return (function(STEP) - function(-STEP)) / (2 * STEP)


def gradient(function, x):
    units = np.eye(x.size, dtype=object).reshape(-1, *x.shape)
    return np.array([slope(lambda h, unit=unit: function(x + unit * h)) for unit in units]).reshape(x.shape)


def draw(space, count, seed=0):
    """Points about the origin, and a tangent vector at the first."""
    noise = np.random.default_rng(seed).uniform(-0.5, 0.5, (count + 1, *space.point_shape))
    points = [space.exp(space.origin(), v) for v in noise[1:]]
    return *points, space.project_tangent(points[0], noise[0])


def space_of(case, curvature):
    n = len(case["args"][0])
    return {
        "poincare": lambda: exact.PoincareBall(n, curvature),
        "hyperboloid": lambda: exact.Hyperboloid(n - 1, curvature),
        "sphere": lambda: exact.Sphere(n - 1, curvature),
        "spd_affine": lambda: exact.SPD(n),
        "spd_logeuclid": lambda: exact.SPDLogEuclidean(n),
    }[case["manifold"]]()


def answer(case):
    space, (x, *rest) = space_of(case, case["curvature"]), map(lift, case["args"])
    match case["op"]:
        case "logm":
            return exact.logm(x)
        case "grad_sqdist":
            full = gradient(lambda x: space.sqdist(x, *rest), x)
            return full[1:] if case["manifold"] == "hyperboloid" else full
        case "grad_exp":
            return gradient(lambda v: (space.exp(x, v) * rest[1]).sum(), rest[0])
        case "grad_trace_logm":
            scale = abs(x).max()
            return gradient(lambda z: (exact.logm(z * scale) * rest[0]).sum(), x / scale) / scale
        case "grad_sqdist_curvature":
            return slope(lambda h: space_of(case, case["curvature"] + h).sqdist(x, *rest))
    return getattr(space, case["op"])(x, *rest)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_stored_case(case):
    got, expected = answer(case), np.array(case["expected"])
    assert np.shape(got) == expected.shape
    assert size(got - expected) <= (1e-15 * size(expected) or 1e-35)


@every_space
def test_exp_leaves_with_its_velocity_and_log_inverts_it(space):
    x, v = draw(space, 1)
    y = space.exp(x, v)
    assert close(slope(lambda t: space.exp(x, v * t)), v, 1e-38)
    assert close(space.log(x, y), v)
    assert close(space.sqdist(x, y), space.inner(x, v, v))
    assert close(space.dist(x, y) ** 2, space.inner(x, v, v))


@every_space
def test_transport_is_the_derivative_of_two_point_reflections(space):
    """In a symmetric space, reflecting in x and then in the midpoint slides the geodesic along itself."""
    x, y, v = draw(space, 2)
    midpoint = space.exp(x, space.log(x, y) / 2)
    slid = slope(lambda t: space.exp(midpoint, -space.log(midpoint, space.exp(x, v * -t))))
    assert close(space.transport(x, y, v), slid, 1e-38)


@every_space
def test_gradient_represents_the_differential_and_projection_keeps_tangents(space):
    x, y, v = draw(space, 2)
    g = np.random.default_rng(1).normal(size=space.point_shape)
    raised = space.riemannian_gradient(x, g)
    assert close(space.inner(x, raised, v), (v * g).sum())
    assert close(space.project_tangent(x, raised), raised)
    assert close(space.project_tangent(x, space.log(x, y)), space.log(x, y))


@pytest.mark.parametrize("name", ["sphere", "hyperboloid"])
def test_projection_removes_the_normal(name):
    x, v = draw(SPACES[name], 1)
    assert close(SPACES[name].project_tangent(x, v + x * 3), v)


@every_space
def test_mean_balances_the_logs_and_divides_a_geodesic(space):
    *points, _ = draw(space, 3)
    mean = space.mean(points, [1, 2, 4])
    assert size(sum(space.log(mean, y) * weight for y, weight in zip(points, [1, 2, 4], strict=True))) < 1e-50
    assert close(space.mean(points, [3, 1, 0]), space.exp(points[0], space.log(*points[:2]) / 4))
    assert close(space.mean(points[:1] * 2), points[0])


@pytest.mark.parametrize(
    ("space", "points"),
    [
        (exact.PoincareBall(2), [[1 - 1e-15, 0], [0, 1 - 1e-12], [-0.6, -0.79999999]]),
        (exact.Hyperboloid(2), [[1e20, 1e20, 0], [1e9, 0, 1e9], [5e14, -3e14, -4e14]]),
        (exact.SPD(2), [[[1e8, 0], [0, 1e-8]], [[1, 1], [1, 1 + 1e-15]], [[1e-6, 0], [0, 1e3]]]),
        (exact.Sphere(2), [[0.02, 1, 0], [0.02, 0.96, 0.28], [0.02, -1, 0]]),
    ],
)
def test_mean_of_scattered_points(space, points):
    mean = space.mean(points)
    total = sum(space.log(mean, y) for y in points)
    assert space.inner(mean, total, total) < 1e-90


@every_space
def test_a_zero_is_exact(space):
    x, v = draw(space, 1)
    assert space.dist(x, x) == 0
    assert not space.log(x, x).any()
    assert close(space.exp(x, v * 0), x)
    assert close(space.transport(x, x, v), v)


TINY, HUGE = 2.0**-900, 2.0**700
CANCELLING = {
    "close in the ball": (lambda: exact.PoincareBall(2).dist([0.5, 0], [0.5, TINY]), lambda: mpf(8) / 3 * TINY),
    "close log": (lambda: exact.PoincareBall(2).log([0.5, 0], [0.5, TINY])[1], lambda: mpf(TINY)),
    "the rim": (lambda: exact.PoincareBall(1).dist([0], ["0." + "9" * 200]), lambda: mpmath.log(2 * 10**200)),
    "nearly flat": (lambda: exact.PoincareBall(1, -TINY).composite_distance([3], [1])[0], lambda: mpf(6)),
    "far along a ray": (lambda: exact.Hyperboloid(1).dist([HUGE] * 2, [3 * HUGE] * 2), lambda: mpmath.log(3)),
    "far horosphere": (
        lambda: exact.Hyperboloid(1).composite_distance([HUGE] * 2, [1])[0],
        lambda: 701 * mpmath.log(2),
    ),
    "almost antipodal": (lambda: exact.Sphere(1).log([1, 0], [-1, TINY])[1], lambda: +mpmath.pi),
    "close matrices": (
        lambda: exact.SPD(2).dist(np.eye(2), [[1, TINY], [TINY, 1]]),
        lambda: mpmath.sqrt(2) * TINY,
    ),
    "almost singular": (
        lambda: exact.logm([[2**400 + 1, 2**400], [2**400, 2**400 + 1]])[0, 1],
        lambda: mpmath.log(2**401 + 1) / 2,
    ),
    "small beside large": (lambda: exact.expm([[0, 0], [0, -900]])[1, 1], lambda: mpmath.exp(-900)),
}


@pytest.mark.parametrize(("compute", "closed_form"), CANCELLING.values(), ids=CANCELLING)
def test_all_digits_are_correct_where_the_formula_cancels(compute, closed_form):
    assert close(compute(), closed_form(), 1e-50)


def test_repeated_eigenvalues_off_the_axes():
    """x has the eigenvalues 1, 1 and 4, and v lies in the repeated plane, where the logarithm has slope 1."""
    x, v = np.eye(3) + 1, np.outer([1, -1, 0], [1, -1, 0])
    assert close(exact.SPDLogEuclidean(3).inner(x, v, v), 4, 1e-50)
    assert close(exact.SPDLogEuclidean(3).exp(x, v), x + v * mpmath.expm1(2) / 2, 1e-50)


def test_matrix_functions_agree_with_series_and_squaring():
    x = [[2, "0.3", -1], ["0.3", 1, 0], [-1, 0, 3]]
    assert close(exact.expm(x), mpmath.expm(mpmath.matrix(x)).tolist())
    assert close(exact.sqrtm(x) @ exact.sqrtm(x), lift(x))
    assert close(np.array(mpmath.expm(mpmath.matrix(exact.logm(x).tolist())).tolist()), lift(x))


def test_ball_and_hyperboloid_are_one_space():
    ball, sheet, u = exact.PoincareBall(3, -1.7), exact.Hyperboloid(3, -1.7), [0.6, 0, -0.8]
    x, y, z, _ = draw(ball, 3)
    lifted = ball.to_hyperboloid(x)
    assert close(lifted[1:] @ lifted[1:] - lifted[0] ** 2, 1 / mpf(-1.7))
    assert close(sheet.to_ball(lifted), x)
    assert close(sheet.dist(lifted, ball.to_hyperboloid(y)), ball.dist(x, y))
    assert close(sheet.composite_distance(lifted, u), ball.composite_distance(x, u))
    assert close(ball.dist(ball.mobius_add(z, x), ball.mobius_add(z, y)), ball.dist(x, y))
    assert close(ball.mobius_add(z, ball.origin()), z)


def test_congruence_is_an_isometry():
    space, g = SPACES["spd"], [[0, 2, 1], [1, 0, 0], [3, 1, -1]]
    x, y, _ = draw(space, 2)
    assert close(space.dist(space.congruence(g, x), space.congruence(g, y)), space.dist(x, y))
    assert close(space.congruence(g, space.origin()), np.array(g) @ np.array(g).T)


@pytest.mark.parametrize("name", ["euclidean", "ball", "hyperboloid"])
def test_composite_distance_is_arc_length_towards_u(name):
    space = SPACES[name]
    u = lift(["0.6", "-0.8", 0][: space.dim])
    v = np.concatenate([[0] * (space.point_shape[0] - space.dim), u])
    x = space.exp(space.origin(), v)
    assert close(space.composite_distance(x, u), [space.dist(space.origin(), x)])


def test_composite_distance_reads_the_diagonal_of_a_triangular_factor():
    u, factor = lift([["0.6", "0.8"], ["-0.8", "0.6"]]), np.array([[2, 0], [7, 3]])
    got = exact.SPD(2).composite_distance(u.T @ factor @ factor.T @ u, u)
    assert close(got, [mpmath.log(2), mpmath.log(3)])
    assert not exact.SPD(2).composite_distance(np.eye(2), u.astype(float)).any()


def test_varrho():
    assert exact.PoincareBall(4, -9).varrho.tolist() == exact.Hyperboloid(4, -9).varrho.tolist() == [4.5]
    assert exact.SPD(3).varrho.tolist() == [-1, 0, 1]
    assert exact.Euclidean(3).varrho.tolist() == [0]


def test_input_is_taken_exactly_whatever_the_ambient_precision():
    line, third = exact.Euclidean(1, digits=70), mpf(1) / 3
    with mpmath.workdps(5):
        results = [line.dist([0], x) for x in (["0.1"], np.array([0.1]), torch.tensor([0.1]), [third])]
        assert mpmath.mp.dps == 5
    assert close(np.array(results), [mpf("0.1"), mpf(0.1), mpf(float(np.float32(0.1))), third], 1e-70)
    assert all(type(entry) is mpf for entry in [*results, *SPACES["product"].origin()])


def test_digits_can_be_many():
    with mpmath.workdps(520):
        assert close(exact.PoincareBall(1, digits=500).dist([0], [0.5]), mpmath.log(3), mpf(10) ** -500)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: exact.PoincareBall(2, 1), "signed sectional curvature.*negative"),
        (lambda: exact.Sphere(2, 0), "must be positive"),
        (lambda: exact.SPD(2.5), "n must be a positive integer"),
        (lambda: exact.Euclidean(2, digits=0), "digits must be a positive integer"),
        (lambda: exact.Product(), "one or more"),
        (lambda: exact.Euclidean(2).exp([0, 0], [[1, 2]]), r"v must have shape \(2,\)"),
        (lambda: exact.Euclidean(1).dist([0], [float("nan")]), "y holds nan"),
        (lambda: exact.Euclidean(1).dist([mpmath.inf], [0]), "not a finite real number"),
        (lambda: exact.PoincareBall(2).dist([0, 0], ["0.6", "0.8"]), "y is not inside the ball"),
        (lambda: exact.Sphere(1, 4).exp([1, 0], [0, 1]), "x is not on the sphere"),
        (lambda: exact.Hyperboloid(1).to_ball([-1, 0]), "x is not on the hyperboloid"),
        (lambda: exact.Hyperboloid(1).to_ball([1, 2]), "x is not on the hyperboloid"),
        (lambda: exact.Sphere(1).log([0.6, 0.8], [-0.6, -0.8]), "antipodal"),
        (lambda: exact.Sphere(1).mean([[1, 0], [-0.6, 0.8], [-0.6, -0.8]]), "hemisphere"),
        (lambda: exact.SPD(2).mean([np.eye(2), [[9, 3], [3, 1]]]), r"points\[1\] is not positive definite"),
        (lambda: exact.logm([[2, 1], [0, 2]]), "not symmetric"),
        (lambda: exact.expm([1, 2]), "must be square"),
        (lambda: exact.SPD(2).congruence([[1, 2], [2, 4]], np.eye(2)), "singular"),
        (lambda: exact.SPD(2).composite_distance(np.eye(2), [[1, 1], [0, 1]]), "orthogonal"),
        (lambda: exact.PoincareBall(2).composite_distance([0, 0], [1, 1]), "unit vector"),
        (lambda: exact.Euclidean(1).mean([[0], [1]], [2, -1]), "negative"),
        (lambda: exact.Euclidean(1).mean([]), "empty"),
        (lambda: exact.Product(exact.Euclidean(1), exact.SPD(1)).dist([0, 1], [0, -1]), "y in factor 1 is not"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
