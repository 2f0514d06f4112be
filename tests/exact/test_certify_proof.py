"""The steps of the certificate's proof, one by one. A whole certificate has slack that could hide a wrong step."""

import math
from itertools import product

import mpmath
import numpy as np
import pytest
import scipy.special
import sympy
import torch
from flint import acb, arb, ctx

import geomnn as gm
from geomnn.exact import symbolic
from geomnn.exact._certificate import _chebyshev as chebyshev
from geomnn.exact._certificate._charts import Grid, Patch, Region, chart_of
from geomnn.exact._certificate._formula import Formula, halves
from geomnn.exact._certificate._linear import SHAPES, Linear, UndefinedError
from geomnn.exact._certificate._operations import FUNCTIONS, _acosh_squared
from geomnn.exact._certificate._profiles import Bundle, polynomial, read_neurons
from geomnn.exact._certificate._search import Cell, Search
from geomnn.exact._certificate._sigmas import ACTIVATIONS
from geomnn.exact._certificate._squares import with_squares

P, Q, R = sympy.symbols("p q r")
BALLS = {
    "disk": (gm.PoincareBall(2, -1.7), 1.25, [0.3, -0.5]),
    "h3": (gm.PoincareBall(3, -0.8), 1.5, [0.25, -0.5, 0.375]),
    "spd": (gm.SPD(2), 1.5, [[1.5, -0.375], [-0.375, 0.75]]),
}
SIGMAS = {
    "gaussian": lambda z: np.exp(-z * z / 2),
    "tanh": np.tanh,
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "softplus": lambda z: np.where(z.real > 0, z + np.log(1 + np.exp(-z)), np.log(1 + np.exp(z))),
    "erf": scipy.special.erf,
    "gelu": lambda z: z * scipy.special.ndtr(z),
    "silu": lambda z: z / (1 + np.exp(-z)),
}
KINKED = {
    "relu": lambda z: np.maximum(z, 0),
    "elu": lambda z: np.where(z > 0, z, np.expm1(z)),
    "step": lambda z: np.heaviside(z, 0),
}


@pytest.fixture(autouse=True)
def precision():
    with ctx.workprec(128):
        yield


def neurons_on(name, activation, width):
    torch.manual_seed(0)
    net = gm.nn.HorosphericalNetwork(BALLS[name][0], width)
    chart = chart_of(*BALLS[name])
    return net, chart, read_neurons(chart, activation, net.neurons())


def as_grid(chart, place):
    return Grid(chart, [[arb(entry)] for entry in place])


def random_patch(chart, rng):
    """A cell that halving can reach, often at a face of the cube."""
    counts = 2 ** rng.integers(1, 9, len(chart.variables))
    indices = np.floor(counts * rng.uniform(-0.2, 1.2, len(counts))).clip(0, counts - 1)
    return Patch(chart, ((indices + 0.5) / counts).tolist(), (0.5 / counts).tolist())


def check_enclosure(term, patch, rng):
    """At the corners and inside, the term's values meet its enclosure, and those of its simpler form."""
    xi = [[arb(-1), arb(rng.uniform(-1, 1)), arb(1)] for _ in patch.half]
    grid = Grid(patch.chart, [patch.places(axis, row) for axis, row in enumerate(xi)])
    enclosure, values = term.enclose(patch), term.values(grid)
    simpler = enclosure.term.values(grid) if enclosure.term else [arb(0)] * len(values)
    for place, value, same in zip(product(*xi), values, simpler, strict=True):
        assert acb(value).overlaps(acb(sum(map(arb.__mul__, place, enclosure.slopes), enclosure.constant)))
        assert value.overlaps(same)
    return enclosure


@pytest.mark.parametrize("activation", [*SIGMAS, *KINKED])
@pytest.mark.parametrize("name", BALLS)
def test_the_chart_has_the_radius_and_the_neurons_of_the_space(name, activation):
    net, chart, terms = neurons_on(name, activation, 5)
    space, radius, center = BALLS[name]
    twin = gm.exact.SPD(2) if name == "spd" else gm.exact.PoincareBall(space.dim, space.curvature)
    a, u, b, c = (part.detach().double() for part in net.neurons())
    for place in np.random.default_rng(0).random((4, space.dim)):
        point = chart.point([arb(entry) for entry in place])
        assert point[-1].overlaps(chart.invariant(point[:-1]))
        assert point[-1].rad() < 1e-32
        x = [entry.mid().str(38, radius=False) for entry in point[:-1]]
        x = [x[:2], x[1:]] if name == "spd" else x
        value = sum(term.values(as_grid(chart, place))[0] for term in terms)
        height = space.composite_distance(torch.from_numpy(np.array(x, float)), u)
        neurons = (SIGMAS | KINKED)[activation](((a * height).sum(-1) - b).numpy()) * (
            height @ space.varrho
        ).exp().numpy()
        assert float(value) == pytest.approx(neurons @ c.numpy().ravel(), abs=1e-6)
        with mpmath.workdps(50):
            assert abs(twin.dist(center, x) - radius * mpmath.mpf(place[0])) < 1e-32
            if activation == "tanh":
                assert abs(gm.exact.evaluate(net, x) - mpmath.mpf(value.mid().str(38, radius=False))) < 1e-32


@pytest.mark.parametrize("activation", SIGMAS)
def test_majorants_of_the_activations(activation):
    rng, finite = np.random.default_rng(0), 0
    for middle, half, height in rng.uniform([-4, 0, 0], [4, 2, 5], (200, 3)):
        bound = float(ACTIVATIONS[activation].majorant(arb(middle, half), arb(height)))
        z = middle + half * np.linspace(-1, 1, 21)[:, None] + 1j * height * np.linspace(-1, 1, 41)
        assert abs(SIGMAS[activation](z)).max() <= bound * (1 + 1e-12)
        pole = {"tanh": math.pi / 2, **dict.fromkeys(("sigmoid", "softplus", "silu"), math.pi)}.get(
            activation, math.inf
        )
        assert math.isinf(bound) or abs(middle) > half or height < pole
        finite += math.isfinite(bound)
    assert finite > 100


def neuron_in_floats(name, chart, term, sigma, place):
    """At complex places too."""
    distance, theta = float(chart.reach) * place[0], 2 * np.pi * place[-1]
    s, t, direction = 0, distance, np.array([np.cos(theta), np.sin(theta)])
    if name == "spd":
        s, t = distance * np.cos(np.pi * place[1]), distance * np.sin(np.pi * place[1])
    if name == "h3":
        direction = np.array([*direction * np.sin(np.pi * place[1]), np.cos(np.pi * place[1])])
    w = np.cosh(t) - np.sinh(t) * (np.array(term.horospheres.normal, float) @ direction)
    z = float(term.slope) * np.log(w) + float(term.tilt) * s - float(term.bias)
    return float(term.weight) * sigma(z) / (w if name == "h3" else np.sqrt(w))


@pytest.mark.parametrize("activation", SIGMAS)
@pytest.mark.parametrize("name", BALLS)
def test_a_neuron_stays_within_its_majorant(name, activation):
    _, chart, terms = neurons_on(name, activation, 150)
    rng, axes, finite = np.random.default_rng(1), len(chart.variables), 0
    for term in terms:
        middle, half = rng.random(axes), 10 ** rng.uniform(-3, -0.7, axes)
        axis, height = rng.integers(axes), 10 ** rng.uniform(-2, -0.2)
        box = [arb(*side) for side in zip(middle, half, strict=True)]
        box[axis] = acb(box[axis], arb(0, height))
        majorant = float(term.majorant(Region(chart, box)))
        place = middle[:, None] + half[:, None] * rng.uniform(-2, 2, (axes, 300)).clip(-1, 1) + 0j
        place[axis] += 1j * height * rng.uniform(-2, 2, 300).clip(-1, 1)
        if math.isfinite(majorant):
            finite += 1
            assert abs(neuron_in_floats(name, chart, term, SIGMAS[activation], place)).max() <= majorant * (1 + 1e-12)
    assert finite > 75


@pytest.mark.parametrize("name", BALLS)
def test_the_complex_logarithm_of_w_is_enclosed(name):
    _, chart, terms = neurons_on(name, "tanh", 400)
    rng, axes, finite = np.random.default_rng(2), len(chart.variables), 0
    for term in terms:
        middle, axis, height = rng.random(axes), rng.integers(axes), 10 ** rng.uniform(-2, -0.5)
        box = [acb(part, arb(0, height)) if index == axis else arb(part) for index, part in enumerate(middle)]
        if parts := term.horospheres.complex_log(Region(chart, box)):
            finite += 1
            place = [acb(part, height * (index == axis)) for index, part in enumerate(middle)]
            _, t, direction = chart.polar(place)
            logarithm = (t.cosh() - t.sinh() * sum(np.multiply(term.horospheres.normal, direction))).log()
            assert parts[0].overlaps(logarithm.real)
            assert not abs(logarithm.imag) > parts[1]
    assert finite > 200


@pytest.mark.parametrize("activation", [*SIGMAS, *KINKED])
@pytest.mark.parametrize("name", BALLS)
def test_a_neuron_stays_within_its_enclosure(name, activation):
    _, chart, terms = neurons_on(name, activation, 100)
    rng = np.random.default_rng(1)
    enclosures = [check_enclosure(term, random_patch(chart, rng), rng) for term in terms]
    assert all(enclosure.constant.is_finite() for enclosure in enclosures)
    if activation in KINKED:
        assert {enclosure.kinked for enclosure in enclosures} == {True, False}
        assert not any(term.majorant(random_patch(chart, rng).region).is_finite() for term in terms)


def test_products_kinks_and_functions_of_linear_enclosures():
    """Each operand is a plane plus an error, which is taken at its extremes."""
    operations = [
        (lambda x, y: x * y, lambda x, y: x * y),
        (lambda x, y: x / (y + 5), lambda x, y: x / (y + 5)),
        (lambda x, y: x.square() - y, lambda x, y: x * x - y),
        (lambda x, y: abs(x) + y.bend(0), lambda x, y: abs(x) + y.max(arb(0))),
        (Linear.max, arb.max),
        *((lambda x, y, s=shape: x.apply(s), lambda x, y, n=name: getattr(x, n)()) for name, shape in SHAPES.items()),
    ]
    rng, defined = np.random.default_rng(0), np.zeros(len(operations))
    for _ in range(60):
        size = 10 ** rng.uniform(-2, 0)
        planes = [[arb(rng.uniform(-2, 2)), *map(arb, size * rng.uniform(-1, 1, 3))] for _ in range(2)]
        operands = [Linear(mid + rest * arb(0, 1), slopes, arb(-9), arb(9)) for mid, *slopes, rest in planes]
        for index, (on_linear, on_balls) in enumerate(operations):
            try:
                result = on_linear(*operands)
            except UndefinedError:
                continue
            defined[index] += 1
            for *xi, first, second in rng.uniform(-2, 2, (12, 4)).clip(-1, 1).tolist():
                x, y = (sum(np.multiply(p, [1, *xi, e])) for p, e in zip(planes, (first, second), strict=True))
                value = on_balls(x, y)
                assert value.is_finite()
                assert value.overlaps(result.ball())
                assert value.overlaps(sum((s * v for s, v in zip(result.slopes, xi, strict=False)), result.constant))
    assert defined.min() >= 3


ROUGH = {
    "disk": [
        symbolic.PoincareBall(2, -1.7).dist([0.4, -0.4], [P, Q]),
        sympy.Min(abs(P - 0.3), sympy.Max(Q + 0.5, P * Q), 0.2),
        abs(sympy.sin(9 * P)) ** sympy.Rational(1, 3) * (2 + Q) ** P,
        abs(P + sympy.I * Q - 0.3 + 0.5j) + sympy.conjugate(sympy.exp(sympy.I * P) + 2j) * sympy.im(Q * (1 + 1j * P)),
        sympy.acosh(1 + P - Q) ** 2 + sympy.acosh(P) ** 4,
    ],
    "h3": [abs(P + Q + R) - sympy.sqrt((P - 0.2) ** 2 + R**2)],
    "spd": [sympy.sqrt(P**2 - 2 * P * R + R**2 + 4 * Q**2), sympy.acosh((P + R) / (2 * sympy.sqrt(P * R - Q**2)))],
}


@pytest.mark.parametrize(("name", "expression"), [(name, each) for name in ROUGH for each in ROUGH[name]])
def test_a_rough_target_is_sympys_and_stays_within_its_enclosure(name, expression):
    chart, rng = chart_of(*BALLS[name]), np.random.default_rng(0)
    variables = (P, Q, R)[: len(chart.variables)]
    formula = Formula(chart, sympy.Lambda(variables, expression))
    formula.check_domain()
    plain = sympy.lambdify(variables, expression, "mpmath")
    for place in rng.random((5, len(variables))):
        point = map(float, chart.point([arb(entry) for entry in place])[:-1])
        assert complex(formula.values(as_grid(chart, place))[0]) == pytest.approx(-complex(plain(*point)), abs=1e-10)
    enclosures = [check_enclosure(formula, random_patch(chart, rng), rng) for _ in range(100)]
    assert sum(enclosure.constant.is_finite() for enclosure in enclosures) > 30


@pytest.mark.parametrize(
    "expression", [abs(P - 0.2), sympy.Max(P, 0.2), sympy.sqrt((P - 0.2) ** 2), abs(P - 0.2 + sympy.I * (P - 0.2) * Q)]
)
def test_a_majorant_is_finite_beside_a_kink_and_not_across_it(expression):
    """On the ray of angle 0, ``p = 0.2`` is at 0.405."""
    chart = chart_of(gm.PoincareBall(2), 1.0, [0, 0])
    formula = Formula(chart, sympy.Lambda((P, Q), expression))
    for middle, is_finite in ((0.2, True), (0.36, False), (0.45, False), (0.6, True)):
        box = [acb(arb(middle, 0.05), arb(0, 0.01)), arb(0, 0.001)]
        assert formula.majorant(Region(chart, box)).is_finite() == is_finite


def test_a_form_with_squares_is_the_same_function():
    rng = np.random.default_rng(0)
    for _ in range(10):
        first, second = (sum(rng.integers(-4, 5, 4) * np.array([P, Q, R, 1])) for _ in range(2))
        given = sympy.expand(first * second + first**2) / (3 + P * Q) + 0.5 * R
        exact = given.subs(0.5, sympy.S.Half)
        assert sympy.cancel(with_squares(given, (P, Q, R)) - exact) == 0
        assert sympy.cancel(with_squares(given, (P, Q, R), power=2, shift=1) - exact**2 + 1) == 0
    assert with_squares(sympy.sin(P), (P, Q)) is None
    assert with_squares((P + Q) ** 10**6, (P, Q)) is None


@pytest.mark.parametrize("unit", [1, 1j])
def test_a_polynomial_activation_has_its_range_and_its_majorant(unit):
    rng = np.random.default_rng(0)
    coefficients = rng.normal(size=40) * 0.7 ** np.arange(40) * unit
    sigma = polynomial([acb(c) if unit == 1j else arb(c) for c in coefficients.tolist()])
    for middle, half, height in rng.uniform([-1, 0, 0], [1, 0.2, 0.5], (30, 3)):
        z = (middle + half * np.linspace(-1, 1, 5)).clip(-1, 1)
        for value in np.polynomial.chebyshev.chebval(z, coefficients).tolist():
            assert acb(sigma.range(arb(middle, half))).contains(acb(value))
        continued = np.polynomial.chebyshev.chebval(z + 1j * height, coefficients)
        assert abs(continued).max() <= float(sigma.majorant(arb(middle, half), arb(height)))


@pytest.mark.parametrize("activation", SIGMAS)
@pytest.mark.parametrize("name", ["disk", "h3"])
def test_a_bundle_is_its_neurons_and_is_condensed_within_the_error_that_it_states(name, activation):
    """One of the five slopes is too steep to be interpolated."""
    chart, rng = chart_of(*BALLS[name]), np.random.default_rng(0)
    axes = len(chart.variables)
    a = np.repeat([0.0, 0.5, -2.0, 5.0, 3000.0], 8)[:, None]
    neurons = a, np.tile(rng.normal(size=axes), (40, 1)), rng.normal(size=40), rng.normal(size=40) + 1j * (axes - 2)
    (bundle,) = read_neurons(chart, activation, neurons)
    assert isinstance(bundle, Bundle)
    singles = [read_neurons(chart, activation, [part[[index]] for part in neurons])[0] for index in range(40)]
    terms, error = bundle.condense(arb(1e-6))
    assert len(terms) == 1 + 8
    grid = Grid(chart, [[arb(place) for place in (*rng.random(3), 1)] for _ in range(axes)])
    expected, condensed = (sum(np.array(term.values(grid)) for term in group) for group in (singles, terms))
    assert all(value.overlaps(same) for value, same in zip(bundle.values(grid), expected, strict=True))
    assert 0 < abs((condensed - expected).astype(complex)).max() <= float(error) <= 1.01e-6


@pytest.mark.parametrize("function", [*FUNCTIONS, sympy.sqrt, lambda z: z**-3.0, lambda z: z**P])
def test_each_function_is_sympys_and_is_bounded_by_its_majorant(function):
    chart = chart_of(gm.PoincareBall(2), 1.0, [0, 0])
    shift = sympy.Rational(2 if function is sympy.acosh else 0.5)
    for argument in (shift + P * Q, -shift + P / 2 + sympy.I * (Q + 0.75) / 2):
        formula = Formula(chart, sympy.Lambda((P, Q), function(argument)))

        def expected(place, angle, argument=argument):
            tau = sympy.tanh(sympy.S(place) / 2)
            point = {P: tau * sympy.cos(2 * sympy.pi * angle), Q: tau * sympy.sin(2 * sympy.pi * angle)}
            return complex(function(argument).subs({name: value.n(20) for name, value in point.items()}).n(20))

        assert complex(formula.values(as_grid(chart, [0.75, 0.3]))[0]) == pytest.approx(-expected(0.75, 0.3), rel=1e-13)
        majorant = formula.majorant(Region(chart, [arb(0.7, 0.05), acb(arb(0.3, 0.01), arb(0, 0.01))]))
        assert max(abs(expected(0.75, 0.31 + sign * 0.01j)) for sign in (-1, 1)) <= float(majorant) < math.inf


@pytest.mark.parametrize(
    ("function", "on_cut"),
    [
        (sympy.log, [-2]),
        (sympy.acosh, [0.5, -3]),
        (sympy.atan, [2j, -2j]),
        (sympy.asinh, [2j, -2j]),
        (sympy.asin, [2, -2]),
        (sympy.acos, [2, -2]),
        (sympy.atanh, [2, -2]),
    ],
)
def test_a_box_across_a_branch_cut_has_no_value(function, on_cut):
    for z in on_cut:
        assert not FUNCTIONS[function].on_balls(acb(z) + acb(arb(0, 0.01), arb(0, 0.01))).is_finite()


@pytest.mark.parametrize("middle", [1, 1.2, 0.5, 4, 1 + 0.3j])
@pytest.mark.parametrize("half", [1e-9, 0.3, 1.0])
def test_the_squared_acosh_is_enclosed_across_its_branch_point(middle, half):
    side = arb(0, half)
    enclosure = _acosh_squared(acb(middle) + acb(side, side))
    assert enclosure.is_finite()
    with mpmath.workdps(60):
        for step in (0, 1, -1, 1j, -1 - 1j):
            value = mpmath.mpc(mpmath.acosh(mpmath.mpc(middle) + half * step) ** 2)
            assert enclosure.contains(acb(str(value.real), str(value.imag)))
    assert not _acosh_squared(acb(side - 1, side)).is_finite()


def test_halves_cover_their_box():
    box = [acb(arb(1) / 3 + arb(0, 0.1), arb(0, 0.7))]
    for imaginary, part in ((False, lambda z: z.real), (True, lambda z: z.imag)):
        low, high = (part(half[0]) for half in halves(box, 0, imaginary))
        assert low.contains(part(box[0]).lower())
        assert high.contains(part(box[0]).upper())
        assert low.overlaps(high)


def chebyshev_values(series, x):
    return np.polynomial.chebyshev.chebval2d(*x, series.astype(float))


@pytest.mark.parametrize("count", [1, 4, 12])
def test_the_error_of_interpolation_is_bounded_and_nearly_attained(count):
    """``T_count`` vanishes at every node, and is at most ``cosh(count rate)`` in the ellipse."""
    values = chebyshev.array([node.chebyshev_t(count) for node in chebyshev.nodes(count)], (count, 1))
    assert abs(chebyshev.interpolate(values).astype(float)).max() < 1e-30
    assert 1 <= chebyshev.Decay(0, 3.0, arb(3 * count).cosh()).error(count) < 2.2


@pytest.mark.parametrize("shape", [(1, 2), (7, 12)])
def test_halving_probing_and_trimming_keep_the_polynomial(shape):
    rng = np.random.default_rng(0)
    coefficients = rng.normal(size=shape) * 0.2 ** np.indices(shape).sum(0)
    series, x = chebyshev.array([arb(c) for c in coefficients.flat], shape), rng.uniform(-1, 1, (2, 50))
    for axis in (0, 1):
        for sign in (-1, 1):
            moved = x.copy()
            moved[axis] = (x[axis] + sign) / 2
            half = chebyshev.halve(series, axis, sign)
            assert chebyshev_values(half, x) == pytest.approx(chebyshev_values(series, moved), abs=1e-14)
    grid = np.meshgrid(chebyshev.PROBES, chebyshev.PROBES, indexing="ij")
    assert chebyshev.probe(series).astype(float) == pytest.approx(chebyshev_values(series, grid), abs=1e-14)
    kept, dropped, shares = chebyshev.trim(series, arb(1e-3))
    assert float(abs(kept[0, 0]) + dropped + sum(shares)) == pytest.approx(abs(coefficients).sum(), rel=1e-14)
    assert abs(chebyshev_values(kept, x) - chebyshev_values(series, x)).max() <= float(dropped) <= 2e-3


@pytest.mark.parametrize("activation", SIGMAS)
@pytest.mark.parametrize("name", BALLS)
def test_a_cell_holds_its_terms_within_its_remainder(name, activation):
    _, chart, terms = neurons_on(name, activation, 3)
    axes, search = len(chart.variables), Search(chart, terms, lambda stage, done: None)
    search.found = arb(1e-4)
    zero = chebyshev.array([arb(0)], (1,) * axes)
    cell = search._absorb(Cell(Patch(chart, [0.9375] * axes, [0.03125] * axes), zero, arb(0), terms))
    grid = Grid(chart, [cell.patch.places(axis, [arb(place) for place in chebyshev.PROBES]) for axis in range(axes)])
    assert not cell.pending
    misses = chebyshev.probe(cell.series).ravel() - sum(np.array(term.values(grid)) for term in terms)
    assert 0 < abs(misses.astype(float)).max() <= float(cell.remainder) < 4e-6
