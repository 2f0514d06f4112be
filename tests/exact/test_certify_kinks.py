"""``certify`` at kinks, on three-space and on networks with shared boundary points. Suprema are known or sampled."""

import math

import numpy as np
import pytest
import sympy
from sympy import Abs, I, Lambda, Max, Min, Rational, acosh, sqrt

import geomnn as gm
from geomnn.exact import symbolic
from geomnn.exact._certificate import _profiles, _search

from .test_certify import DISK, RIM, SPD, WAVE, ZERO, P, Q, R, check_against_samples, fit, network, nothing

H3 = gm.PoincareBall(3)
CONE = symbolic.PoincareBall(2).dist([0.3, 0.1], [P, Q])
OFFSET = 2 * math.atanh(math.sqrt(0.1))
"""The distance of the cone's tip from the origin."""
CHORD = ((P - 0.3) ** 2 + (Q - 0.1) ** 2) / (0.9 * (1 - P**2 - Q**2))
Z, TIP = P + I * Q, 0.3 + 0.1 * I


def check_supremum(net, expression, radius, supremum, center=None):
    bound = gm.certify(net, Lambda((P, Q, R)[: net.space.dim], expression), radius=radius, center=center)
    assert bound.lower * (1 - 1e-12) <= supremum <= bound.upper * (1 + 1e-12)
    assert bound.upper <= 1.21 * bound.lower


@pytest.mark.parametrize(
    "distance",
    [
        CONE,
        acosh(1 + 2 * CHORD),
        acosh(sympy.together(sympy.nsimplify(1 + 2 * CHORD))),
        sqrt(acosh(1 + 2 * CHORD) ** 2),
        2 * sympy.asinh(sqrt(CHORD)),
        2 * sympy.atanh(Abs((Z - TIP) / (1 - sympy.conjugate(TIP) * Z))),
    ],
    ids=["symbolic", "acosh", "expanded", "root of the square", "asinh", "Möbius"],
)
def test_a_distance_is_enclosed_at_its_tip_however_it_is_written(distance):
    check_supremum(nothing(), 1 / (1 + 10 * distance), 1.0, 1.0)
    check_supremum(nothing(), distance, 1.0, 1 + OFFSET)


@pytest.mark.parametrize(
    ("space", "expression", "supremum"),
    [
        (DISK, Abs(P) + Abs(Q), math.sqrt(2) * math.tanh(0.5)),
        (DISK, Min(P, Q, 0) * 3, 3 * math.tanh(0.5)),
        (DISK, Max(0, Min(P, Q)), math.tanh(0.5) / math.sqrt(2)),
        (DISK, 1 - sqrt(Abs(P - Rational(1, 7))), 1),
        (DISK, 1 - Abs(P - Q) ** Rational(1, 3), 1),
        (DISK, sqrt(Max(0, Rational(1, 16) - P**2 - Q**2)), 0.25),
        (DISK, 1 - acosh(2 / (1 - P**2 - Q**2) - 1), 1),
        (DISK, 1 - sqrt(sympy.expand((P - Rational(1, 3)) ** 2 + Q**2)), 1),
        (H3, P + Q + R, math.sqrt(3) * math.tanh(0.5)),
        (H3, Max(0, 1 - 3 * symbolic.PoincareBall(3).dist([0.1, -0.2, 0.15], [P, Q, R])), 1),
        (SPD, Max(*sympy.Matrix([[P, Q], [Q, R]]).eigenvals()), math.e),
        (SPD, Abs(sympy.log(P * R - Q**2)), math.sqrt(2)),
    ],
)
def test_known_suprema_of_rough_targets(space, expression, supremum):
    check_supremum(nothing(space), expression, 1.0, supremum)


@pytest.mark.parametrize(
    ("curvature", "center", "tip", "radius"),
    [(-1, [0, 0], [0.3, 0.1], 6.0), (-1, [0.99, 0], [0.99, 0.001], 1.0), (-1.7, [0.1, 0.7], [0.12, 0.69], 2.0)],
)
def test_a_distance_is_enclosed_near_the_rim(curvature, center, tip, radius):
    distance = symbolic.PoincareBall(2, curvature).dist(tip, [P, Q])
    farthest = radius + float(gm.exact.PoincareBall(2, curvature).dist(center, tip))
    check_supremum(nothing(gm.PoincareBall(2, curvature)), distance, radius, farthest, center)


@pytest.mark.parametrize(
    ("expression", "supremum"),
    [(0.3 * (P**2 + Q**2 - 1), 0.3), (2 - 2 * P**2 - Q**2, 2), (1 + P**2 + Q**2, 1 + math.tanh(1) ** 2)],
)
def test_only_a_true_multiple_of_the_invariant_is_read_as_one(expression, supremum):
    check_supremum(nothing(), expression, 2.0, supremum)


def test_the_distance_on_spd_is_enclosed_at_its_tip():
    distance = symbolic.SPD(2).dist(sympy.eye(2), sympy.Matrix([[P, Q], [Q, R]]))
    check_supremum(nothing(SPD), Max(0, 1 - 20 * distance, evaluate=False), 0.1, 1.0)


# The first cuts of the unit ball are at the distances 1/2 and 1/4, and on the axes and the diagonals.
HALF, QUARTER = sympy.tanh(Rational(1, 4)), sympy.tanh(Rational(1, 8))
ON_EDGES = {
    "centre": (0, 0),
    "seam": (Rational(3, 10), 0),
    "corner on the seam": (HALF, 0),
    "corner": (0, -QUARTER),
    "diagonal": (Rational(1, 5), Rational(1, 5)),
    "rim": (-sympy.tanh(Rational(1, 2)), 0),
    "inside": (0.2137, -0.1171),
}


@pytest.mark.parametrize("place", ON_EDGES)
@pytest.mark.parametrize("width", [1e-2, 1e-9])
@pytest.mark.parametrize("norm", [lambda x, y: sqrt(x**2 + y**2), lambda x, y: Abs(x) + Abs(y)], ids=["l2", "l1"])
def test_a_hidden_tent_raises_the_bound(norm, width, place):
    """It is exactly zero away from its tip, so no sample and no derivative hints at it."""
    p, q = ON_EDGES[place]
    tent = Max(0, 1 - norm(P - p, Q - q) / width, evaluate=False)
    check_supremum(nothing(), (1 + tent) / 2, 1.0, 1.0)


@pytest.mark.parametrize("crease", [P, Q, P - Q, P**2 + Q**2 - HALF**2], ids=str)
def test_a_thin_crease_along_the_edges_of_cells_raises_the_bound(crease):
    check_supremum(nothing(), 1 + Max(0, 1 - 10**6 * Abs(crease)), 1.0, 2.0)


@pytest.mark.parametrize("place", [(0, 0, 0), (0, 0, HALF), (0, 0, -0.3), (0.2, 0, 0), (0.11, -0.07, 0.23)])
def test_a_hidden_tent_in_three_space_raises_the_bound(place):
    """The places are the centre, the polar axis, the seam on the equator and the inside."""
    distance = sqrt(sum((x - at) ** 2 for x, at in zip((P, Q, R), place, strict=True)))
    check_supremum(nothing(H3), 1 + Max(0, 1 - 10**4 * distance, evaluate=False), 1.0, 2.0)


def test_a_tent_just_outside_the_ball_is_not_counted():
    check_supremum(nothing(), 1 + Max(0, 1 - 10**4 * (Abs(P - RIM - 2e-4) + Abs(Q))), 1.0, 1.0)


def test_a_tent_that_barely_tops_the_error_of_a_fit_is_seen():
    net, place = fit(DISK, WAVE, 8, 0.5), [0.111, 0.122]
    size = 1.5 * gm.certify(net, WAVE, radius=0.5).upper
    here = float(gm.exact.evaluate(net, place)) - float(WAVE(*place))
    tent = -math.copysign(size, here) * Max(0, 1 - 10**7 * (Abs(P - place[0]) + Abs(Q - place[1])))
    assert gm.certify(net, Lambda((P, Q), WAVE.expr + tent), radius=0.5).upper >= size + abs(here)


def test_bounds_hug_the_sampled_error_of_a_cone():
    target = Lambda((P, Q), CONE)
    net = fit(DISK, target, 12, 1.0)
    bound = gm.certify(net, target, radius=1.0)
    at_tip = abs(gm.exact.evaluate(net, [0.3, 0.1]))
    assert bound.lower <= at_tip <= bound.upper <= 1.21 * bound.lower


@pytest.mark.parametrize("activation", [name for name in gm.activations.NAMES if name not in ("tanh", "step")])
def test_bounds_hug_the_sampled_error_for_each_activation(activation):
    space, center = gm.PoincareBall(2, -0.5), [0.4, -0.3]
    check_against_samples(fit(space, WAVE, 14, 1.0, center, activation), WAVE, 1.0, center)


@pytest.mark.parametrize(
    ("space", "activation", "center"),
    [(gm.PoincareBall(3, -2.0), "tanh", [0.1, -0.2, 0.3]), (H3, "relu", None), (SPD, "relu", None)],
)
def test_bounds_hug_the_sampled_error_in_three_dimensions(space, activation, center):
    target = Lambda((P, Q, R), P * Q - R)
    check_against_samples(fit(space, target, 8, 0.5, center, activation), target, 0.5, center)


@pytest.mark.parametrize("height", [0.0, 0.5, 0.3137])
@pytest.mark.parametrize(
    ("activation", "offsets", "c", "top"), [("relu", [-1, 0, 1], [1, -2, 1], 0), ("step", [0, 1], [1, -1], 0.01)]
)
def test_a_thin_ridge_between_kinked_neurons_is_seen(activation, offsets, c, top, height):
    """The first two horocycles pass through corners of cells. The ridge is 1 times the weight, at ``height + top``."""
    count = len(c)
    net = network(DISK, [[100.0]] * count, [[1.0, 0]] * count, np.add(offsets, 100 * height), c, activation=activation)
    check_supremum(net, 0, 1.0, math.exp((height + top) / 2))


def test_a_step_that_is_on_only_in_a_sliver_at_the_rim_is_seen():
    check_supremum(network(DISK, [[1.0]], [[0.6, 0.8]], [1 - 1e-6], [1.0], activation="step"), 0, 1.0, math.exp(0.5))


@pytest.mark.parametrize("slope", [40.0, 1e4])
@pytest.mark.parametrize("unit", [1, 1j])
def test_a_sharp_neuron_among_many_with_its_boundary_point_is_seen(slope, unit):
    """The others cancel in pairs. It peaks just above the horocycle of height 1/4."""
    a, b = [[1.0]] * 40 + [[slope]], [*np.repeat(np.linspace(-1, 1, 20), 2), slope / 4]
    net = network(DISK, a, [[0.6, 0.8]] * 41, b, np.multiply([100.0, -100.0] * 20 + [1.0], unit), activation="gaussian")
    check_supremum(net, 0, 0.5, math.exp(1 / 8 + 1 / (8 * slope**2)))


def test_the_error_of_summing_neurons_into_a_polynomial_is_part_of_the_bound(monkeypatch):
    """The polynomial is allowed to be useless. The supremum is that of 40 equal gaussians."""
    monkeypatch.setattr(_search, "_CONDENSING", 1e3)
    monkeypatch.setattr(_search, "_MOST_CELLS", 20)
    net = network(DISK, [[4.0]] * 40, [[0.6, 0.8]] * 40, [1.0] * 40, [1 / 40] * 40, activation="gaussian")
    with pytest.warns(gm.ConvergenceWarning):
        bound = gm.certify(net, ZERO, radius=1)
    assert bound.lower <= math.exp(1 / 8 + 1 / 128) <= bound.upper


@pytest.mark.parametrize("argument", [1 + P, 1 - 1e-10 + (P - 0.125) ** 2 + Q**2, -1 - P**2])
def test_an_acosh_of_what_falls_below_one_is_refused(argument):
    with pytest.raises(ValueError, match=r"acosh\(.*is undefined there"):
        gm.certify(nothing(), Lambda((P, Q), acosh(argument)), radius=1)


def test_too_many_kinked_neurons_are_refused_though_they_share_a_boundary_point():
    count = 10_001
    net = network(DISK, np.ones((count, 1)), [[1.0, 0]] * count, np.zeros(count), np.ones(count), activation="relu")
    with pytest.raises(ValueError, match="10,001 neurons that must be enclosed one by one"):
        gm.certify(net, ZERO, radius=1)


def test_as_many_sharp_neurons_as_the_limit_may_share_a_boundary_point(monkeypatch):
    monkeypatch.setattr(_profiles, "MOST_TERMS", 32)
    net = network(DISK, [[1e3]] * 32, [[0.6, 0.8]] * 32, [0.0] * 32, [1 / 32] * 32)
    check_supremum(net, 0, 0.5, math.exp(1 / 4))


@pytest.mark.parametrize("power", [(P + Q + 0.1) ** 48, (P + 0.5) ** 10**9, (1 + (P + 0.1) ** 4 / (2 + Q) ** 4) ** -12])
def test_a_root_of_high_degree_is_refused_without_factoring(power, monkeypatch):
    monkeypatch.delattr(sympy.Poly, "factor_list")
    with pytest.raises(ValueError, match="is undefined there"):
        gm.certify(nothing(), Lambda((P, Q), sqrt(power * Q - 1e-3)), radius=1)


def test_a_small_sharp_neuron_that_stays_pending_in_three_space_is_counted():
    """Both have their largest value, the weight ``exp(1/2)`` times ``c``, at the same point of the rim."""
    net = network(H3, [[0.0], [60.0]], [[0.0, 0.6, 0.8]] * 2, [-30.0, 6.0], [1.0, 0.5])
    check_supremum(net, 0, 0.5, 1.5 * math.exp(0.5))
