"""The steps of the certificate's proof, one by one. A whole certificate has slack that could hide a wrong step."""

import math

import mpmath
import numpy as np
import pytest
import sympy
import torch
from flint import acb, arb, ctx

import geomnn as gm
from geomnn.exact._certificate import _chebyshev as chebyshev
from geomnn.exact._certificate._charts import Grid, Region, chart_of
from geomnn.exact._certificate._formula import _FUNCTIONS, Formula, _acosh_squared, halves
from geomnn.exact._certificate._neurons import MAJORANTS, read_neurons
from geomnn.exact._certificate._search import Cell, Search

P, Q = sympy.symbols("p q")
BALLS = {
    "disk": (gm.PoincareBall(2, -1.7), 1.25, [0.3, -0.5]),
    "spd": (gm.SPD(2), 1.5, [[1.5, -0.375], [-0.375, 0.75]]),
}
SIGMAS = {
    "gaussian": lambda z: np.exp(-z * z / 2),
    "tanh": np.tanh,
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "softplus": lambda z: np.where(z.real > 0, z + np.log(1 + np.exp(-z)), np.log(1 + np.exp(z))),
}


@pytest.fixture(autouse=True)
def precision():
    with ctx.workprec(128):
        yield


def neurons_on(name, activation, width):
    torch.manual_seed(0)
    net = gm.nn.HorosphericalNetwork(BALLS[name][0], width, activation=activation)
    chart = chart_of(*BALLS[name])
    return net, chart, read_neurons(chart, activation, net.neurons())


def as_grid(chart, place):
    return Grid(chart, [[arb(entry)] for entry in place])


@pytest.mark.parametrize("activation", SIGMAS)
@pytest.mark.parametrize("name", BALLS)
def test_the_chart_has_the_radius_and_the_neurons_of_the_space(name, activation):
    net, chart, terms = neurons_on(name, activation, 5)
    space, radius, center = BALLS[name]
    twin = gm.exact.SPD(2) if name == "spd" else gm.exact.PoincareBall(2, space.curvature)
    for place in np.random.default_rng(0).random((4, space.dim)):
        grid = as_grid(chart, place)
        (point,) = chart.points(*grid.radial[0], [grid.angles[0].sin_cos()])
        assert point[-1].overlaps(chart.invariant(point[:-1]))
        assert point[-1].rad() < 1e-32
        x = [entry.mid().str(38, radius=False) for entry in point[:-1]]
        x = [x[:2], x[1:]] if name == "spd" else x
        value = sum(term.values(grid)[0] for term in terms)
        with mpmath.workdps(50):
            assert abs(twin.dist(center, x) - radius * mpmath.mpf(place[0])) < 1e-32
            assert abs(gm.exact.evaluate(net, x) - mpmath.mpf(value.mid().str(38, radius=False))) < 1e-32


@pytest.mark.parametrize("activation", SIGMAS)
def test_majorants_of_the_activations(activation):
    rng, finite = np.random.default_rng(0), 0
    for middle, half, height in rng.uniform([-4, 0, 0], [4, 2, 5], (200, 3)):
        bound = float(MAJORANTS[activation](arb(middle, half), arb(height)))
        z = middle + half * np.linspace(-1, 1, 21)[:, None] + 1j * height * np.linspace(-1, 1, 41)
        assert abs(SIGMAS[activation](z)).max() <= bound * (1 + 1e-12)
        pole = {"gaussian": math.inf, "tanh": math.pi / 2}.get(activation, math.pi)
        assert math.isinf(bound) or abs(middle) > half or height < pole
        finite += math.isfinite(bound)
    assert finite > 100


@pytest.mark.parametrize("activation", SIGMAS)
@pytest.mark.parametrize("name", BALLS)
def test_a_neuron_stays_within_its_range_and_its_majorant(name, activation):
    _, chart, terms = neurons_on(name, activation, 150)
    rng, axes, finite = np.random.default_rng(1), len(chart.variables), 0
    for term in terms:
        middle, half = rng.random(axes), 10 ** rng.uniform(-3, -0.7, axes)
        axis, height = rng.integers(axes), 10 ** rng.uniform(-2, -0.2)
        box = [arb(*side) for side in zip(middle, half, strict=True)]
        enclosure = term.range(Region(chart, box))
        box[axis] = acb(box[axis], arb(0, height))
        majorant = float(term.majorant(Region(chart, box)))
        finite += math.isfinite(majorant)

        def neuron(place, term=term):
            distance = float(chart.reach) * place[0]
            s, t = (
                (0, distance)
                if axes == 2
                else distance * np.array([np.cos(np.pi * place[1]), np.sin(np.pi * place[1])])
            )
            w = np.cosh(t) - np.sinh(t) * np.cos(2 * np.pi * place[-1] - float(term.angle))
            z = float(term.slope) * np.log(w) + float(term.tilt) * s - float(term.bias)
            return float(term.weight) * SIGMAS[activation](z) / np.sqrt(w)

        place = middle[:, None] + half[:, None] * rng.uniform(-2, 2, (axes, 300)).clip(-1, 1)
        assert abs(neuron(place) - float(enclosure.mid())).max() <= float(enclosure.rad()) + 1e-14
        place = place.astype(complex)
        place[axis] += 1j * height * rng.uniform(-2, 2, 300).clip(-1, 1)
        assert math.isinf(majorant) or abs(neuron(place)).max() <= majorant * (1 + 1e-12)
    assert finite > 75


@pytest.mark.parametrize("function", [*_FUNCTIONS, sympy.sqrt, lambda z: z**-3.0, lambda z: z**P])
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
        assert not _FUNCTIONS[function](acb(z) + acb(arb(0, 0.01), arb(0, 0.01))).is_finite()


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
    cell = search._absorb(Cell([0.9375] * axes, [0.03125] * axes, zero, arb(0), terms))
    grid = Grid(chart, [cell.places(axis, [arb(place) for place in chebyshev.PROBES]) for axis in range(axes)])
    assert not cell.pending
    misses = chebyshev.probe(cell.series).ravel() - sum(np.array(term.values(grid)) for term in terms)
    assert 0 < abs(misses.astype(float)).max() <= float(cell.remainder) < 4e-6
