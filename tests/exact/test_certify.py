"""``certify`` as users call it. Each supremum is known in closed form, or sampled by other code."""

import copy
import dataclasses
import math
import re
from fractions import Fraction
from types import SimpleNamespace

import flint
import numpy as np
import pytest
import sympy
import torch
from sympy import Lambda, Rational, exp

import geomnn as gm
from geomnn.exact._certificate import _search

P, Q, R = sympy.symbols("p q r")
DISK, SPD = gm.PoincareBall(2), gm.SPD(2)
WAVE, ZERO = Lambda((P, Q), sympy.sin(3 * P) * exp(Q)), Lambda((P, Q), 0)
MATRIX = [[1.5, 0.375], [0.375, 0.75]]
SMOOTH = ["gaussian", "tanh", "sigmoid", "softplus"]
network = gm.nn.HorosphericalNetwork.from_neurons


def nothing(space=DISK):
    u = np.eye(2) if space is SPD else np.eye(space.dim)[0]
    return network(space, np.ones((1, space.rank)), u[None], [0.0], [0.0])


def function(target):
    plain = sympy.lambdify(target.variables, target.expr)
    return lambda x: torch.as_tensor(plain(*(x if x.ndim == 2 else x[:, [0, 0, 1], [0, 1, 1]]).numpy().T)).expand(
        len(x)
    )


@torch.no_grad()
def points(space, count, radius, center=None):
    """Half of them lie on the rim, moved inwards by more than rounding."""
    center = space.origin() if center is None else torch.tensor(center, dtype=torch.float64)
    x = space.sample(count // 2, radius=radius, center=center, generator=torch.Generator().manual_seed(count))
    stretch = (radius * (1 - 1e-12) / space.dist(center, x)).reshape(-1, *[1] * center.ndim)
    return torch.cat([x, space.exp(center, stretch * space.log(center, x))])


def fit(space, target, width, radius, center=None, activation="tanh", weighted=True):
    """Random features and least squares, whose coefficients are large and cancel."""
    torch.manual_seed(width)
    a, u, _, _ = gm.nn.HorosphericalNetwork(space, width).double().neurons()
    x = points(space, 16 * width, radius, center)
    b = (a * space.composite_distance(x[:width], u)).sum(-1)
    features = network(space, a, u, b, torch.eye(width), activation=activation, weighted=weighted)(x).detach()
    values = function(target)(x)
    c = torch.linalg.lstsq(features.to(values), values[:, None], driver="gelsd").solution[:, 0]
    return network(space, a, u, b, c, activation=activation, weighted=weighted)


def check_against_samples(net, target, radius, center=None):
    bound = gm.certify(net, target, radius=radius, center=center)
    x = points(net.space, 20_000, radius, center)
    values = function(target)(x)
    errors = (net(x).detach() - values).abs()
    worst = errors.topk(3).indices
    exact = float(abs(gm.exact.evaluate(net, x[worst], 20) - values[worst].numpy()).max())
    assert max(exact, errors.max()) <= bound.upper <= 1.21 * bound.lower
    assert bound.lower <= 1.05 * exact
    return bound


@pytest.mark.parametrize("activation", SMOOTH)
@pytest.mark.parametrize(("curvature", "radius", "center"), [(-1, 1.5, None), (-0.3, 1.2, [0.9, -0.7])])
def test_bounds_hug_the_sampled_error_on_the_disk(activation, curvature, radius, center):
    net = fit(gm.PoincareBall(2, curvature), WAVE, 30, radius, center, activation)
    check_against_samples(net, WAVE, radius, center)


@pytest.mark.parametrize(("activation", "center"), [("tanh", MATRIX), ("gaussian", None)])
def test_bounds_hug_the_sampled_error_on_spd(activation, center):
    target = Lambda((P, Q, R), P * Q - R)
    check_against_samples(fit(SPD, target, 12, 0.5, center, activation), target, 0.5, center)


@pytest.mark.parametrize(
    ("space", "target", "radius", "center", "activation"),
    [
        (gm.PoincareBall(2, -0.3), WAVE, 1.2, [0.9, -0.7], "tanh"),
        (DISK, WAVE, 1.0, [0.3, 0.1], "relu"),
        (gm.PoincareBall(3), Lambda((P, Q, R), P * Q - R), 0.5, [0.2, -0.3, 0.1], "gaussian"),
        (SPD, Lambda((P, Q, R), P * Q - R), 0.5, MATRIX, "tanh"),
    ],
)
def test_bounds_hug_the_sampled_error_of_an_unweighted_network(space, target, radius, center, activation):
    check_against_samples(fit(space, target, 12, radius, center, activation, weighted=False), target, radius, center)


@pytest.mark.parametrize("copies", [1, 40])
def test_an_unweighted_neuron_is_bounded_by_its_closed_form(copies):
    """<x,u> spans <center,u> +- radius, and <center,u> = log 3 here. Forty copies are enclosed as one profile."""
    ones = np.ones(copies)
    net = network(DISK, 0.25 * ones[:, None], [[1.0, 0.0]], 0 * ones, ones / copies, weighted=False, boundary_points=1)
    bound = gm.certify(net, Lambda((P, Q), 0), radius=1.5, center=[0.5, 0.0])
    assert bound.lower <= np.tanh(0.25 * (np.log(3) + 1.5)) + 1e-15 <= bound.upper + 2e-15 <= 1.21 * bound.lower


def test_complex_coefficients_and_targets():
    target = Lambda((P, Q), exp(sympy.I * (2 * P + Q)))
    check_against_samples(fit(DISK, target, 25, 1.0), target, 1.0)


def test_a_float32_network_with_a_learnable_curvature():
    torch.manual_seed(0)
    check_against_samples(gm.nn.HorosphericalNetwork(gm.PoincareBall(2, -2.0, learnable=True), 8), WAVE, 1.0)


def test_a_quadrature_network():
    bump = Lambda((P, Q), exp(-4 * (P**2 + Q**2) / (1 - P**2 - Q**2)))
    net = gm.reconstruct(DISK, function(bump), radius=0.3, tol=0.03, activation="gaussian").network
    check_against_samples(net, bump, 0.3)


@pytest.mark.parametrize(
    ("space", "expression", "radius", "center", "supremum"),
    [
        (DISK, P, 1.5, None, math.tanh(0.75)),
        (DISK, Q, 2.0, [0, -0.5], math.tanh(1 + math.atanh(0.5))),
        (DISK, 1 / (1 - P**2 - Q**2), 5.0, None, math.cosh(2.5) ** 2),
        (DISK, P, 1e-9, None, 5e-10),
        (gm.PoincareBall(2, -4.0), P + Q, 0.5, None, math.tanh(0.5) / math.sqrt(2)),
        (DISK, ((P + sympy.I * Q) / math.tanh(0.5)) ** 48, 1.0, None, 1.0),
        (DISK, 1 / (P - 0.47), 1.0, None, 1 / (0.47 - math.tanh(0.5))),
        (DISK, 1e-30 * sympy.sin(200 * P), 1.0, None, 1e-30),
        (DISK, 1 / (1 - P**2 - Q**2), 1.0, [0.99, 0], math.cosh(0.5 + math.atanh(0.99)) ** 2),
        (DISK, exp(-(sympy.acosh(1 + 2 * ((P - 0.2) ** 2 + Q**2) / (0.96 * (1 - P**2 - Q**2))) ** 2)), 1.0, None, 1.0),
        (DISK, sympy.acosh(2 / (1 - P**2 - Q**2) - 1) ** 2, 1.5, None, 2.25),
        (SPD, sympy.log(P * R - Q**2), 2.0, [[1, 0.75], [0.75, 1]], 2 * math.sqrt(2) - math.log(7 / 16)),
        (SPD, P, 1.0, MATRIX, 1.5 * math.e),
        (SPD, Q, 1.0, None, max(math.exp(s) * math.sinh(math.sqrt(0.5 - s * s)) for s in np.arange(0, 0.7, 1e-4))),
        (SPD, sympy.log(P * R - Q**2), 0.5, None, 0.5 * math.sqrt(2)),
    ],
)
def test_known_suprema(space, expression, radius, center, supremum):
    target = Lambda((P, Q, R)[: space.dim], expression)
    bound = gm.certify(nothing(space), target, radius=radius, center=center)
    assert bound.lower * (1 - 1e-7) <= supremum <= bound.upper * (1 + 1e-13)
    assert bound.upper <= 1.21 * bound.lower


RIM = math.tanh(0.5) * (1 - 1e-13)


@pytest.mark.parametrize("rate", [1e2, 1e5, 1e9, 1e16])
@pytest.mark.parametrize("place", [(0, 0), (0.2137, -0.1171), (0.3, -1e-9), (RIM * math.cos(2), RIM * math.sin(2))])
def test_a_hidden_spike_raises_the_bound(rate, place):
    """The places are the centre, the inside, the seam of the angle and the rim."""
    net = network(DISK, [[1.0], [-2.0]], [[0.6, 0.8], [-1, 0]], [0.1, 0.3], [1e-3, 1e-3])
    spike = 0.1 * exp(-sympy.Integer(rate) * ((P - place[0]) ** 2 + (Q - place[1]) ** 2))
    bound = gm.certify(net, Lambda((P, Q), spike), radius=1)
    assert abs(gm.exact.evaluate(net, place) - 0.1) <= bound.upper < 0.125
    assert bound.lower < 0.103


@pytest.mark.parametrize("height", [1.5, 3.0])
def test_a_spike_that_barely_tops_the_error_of_a_fit_is_seen(height):
    net, place = fit(DISK, WAVE, 30, 0.8), [0.111, 0.222]
    size = height * gm.certify(net, WAVE, radius=0.8).upper
    here = float(gm.exact.evaluate(net, place)) - float(WAVE(*place))
    spike = -math.copysign(size, here) / (1 + 10**10 * ((P - place[0]) ** 2 + (Q - place[1]) ** 2))
    assert gm.certify(net, Lambda((P, Q), WAVE.expr + spike), radius=0.8).upper >= size + abs(here)


def test_a_hidden_spike_on_spd():
    spike = exp(-(10**5) * ((P - 1.1) ** 2 + (Q - 0.07) ** 2 + (R - 0.93) ** 2))
    bound = gm.certify(nothing(SPD), Lambda((P, Q, R), Q / 100 + spike), radius=0.5)
    assert bound.lower <= 1.001
    assert 1.0007 <= bound.upper < 1.25


def test_a_spike_just_outside_the_ball_is_not_counted():
    spike = exp(-(10**8) * ((P - RIM - 1e-3) ** 2 + Q**2))
    assert gm.certify(nothing(), Lambda((P, Q), spike + 1e-3), radius=1).upper < 1.21e-3


@pytest.mark.parametrize("a", [30.0, 1e4, 1e9])
def test_a_sharp_gaussian_neuron_is_seen(a):
    """It peaks on the horocycle of height 1/4, where its weight is ``exp(1/8)``."""
    bound = gm.certify(network(DISK, [[a]], [[0.6, 0.8]], [a / 4], [1.0], activation="gaussian"), ZERO, radius=0.3)
    assert bound.lower <= math.exp(1 / 8 + 1 / (8 * a * a)) <= bound.upper < 1.4


@pytest.mark.parametrize(
    ("activation", "c", "offsets", "peak"),
    [
        ("tanh", [1, -1], [-1, 1], 2 * math.tanh(1)),
        ("sigmoid", [1, -1], [-1, 1], math.tanh(0.5)),
        ("softplus", [1, -2, 1], [-1, 0, 1], 2 * math.log(math.cosh(0.5))),
    ],
)
def test_a_thin_ridge_between_sharp_neurons_is_seen(activation, c, offsets, peak):
    n = len(c)
    net = network(DISK, [[100.0]] * n, [[0.6, -0.8]] * n, np.add(offsets, 25), c, activation=activation)
    bound = gm.certify(net, ZERO, radius=0.5)
    assert bound.lower / 1.01 <= peak * math.exp(1 / 8) <= bound.upper <= 1.21 * bound.lower


def test_cancellation_beyond_float64_is_kept():
    """In floats the small neuron is lost between the large ones."""
    net = network(DISK, [[1.0]] * 3, [[1.0, 0]] * 3, [0.0] * 3, [2.0**53, 0.5, -(2.0**53)])
    with pytest.warns(UserWarning, match="float64 may add rounding"):
        bound = gm.certify(net, ZERO, radius=1)
    assert bound.lower * (1 - 1e-14) <= 0.5 * math.tanh(1) * math.exp(0.5) <= bound.upper < 0.8


def test_a_network_that_equals_its_target():
    """``tanh(log K) sqrt(K)``, for the Poisson kernel ``K`` of a direction that no float holds."""
    u = np.float32([0.6, 0.8])
    first, second = (Rational(float(entry)) for entry in u)
    length = sympy.sqrt(first**2 + second**2)
    kernel = (1 - P**2 - Q**2) / ((P - first / length) ** 2 + (Q - second / length) ** 2)
    net = SimpleNamespace(space=DISK, activation="tanh", neurons=lambda: ([[1.0]], u[None], [0.0], [1.0]))
    bound = gm.certify(net, Lambda((P, Q), (kernel**2 - 1) / (kernel**2 + 1) * sympy.sqrt(kernel)), radius=0.25)
    assert bound.lower == 0 < bound.upper < 1e-17


@pytest.mark.parametrize("value", [Rational(1, 3), Rational(1, 10), sympy.Float(0.1), Rational(1, 10**400), 0])
def test_the_bounds_are_rounded_outwards(value):
    bound = gm.certify(nothing(), Lambda((P, Q), value), radius=1)
    assert Fraction(bound.lower) <= Fraction(*Rational(value).as_numer_denom()) <= Fraction(bound.upper)
    assert bound.upper <= 1.21 * bound.lower + 1e-320


def test_a_sympy_float_is_its_binary_value():
    target = Lambda((P, Q), sympy.Add(sympy.Float(0.1), -Rational(1, 10), evaluate=False))
    bound = gm.certify(nothing(), target, radius=1)
    assert Fraction(bound.lower) <= Fraction(0.1) - Fraction(1, 10) <= Fraction(bound.upper) < 1e-17


def test_a_spent_budget_warns_and_the_bounds_still_hold(monkeypatch):
    monkeypatch.setattr(_search, "_MOST_CELLS", 6)
    spike = exp(-(10**8) * ((P - 0.2137) ** 2 + Q**2))
    with pytest.warns(gm.ConvergenceWarning, match="both bounds are proved"):
        bound = gm.certify(nothing(), Lambda((P, Q), spike), radius=0.5)
    assert bound.lower <= 1 <= bound.upper


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (sympy.Piecewise((1, P > 0), (0, True)), "Piecewise may jump"),
        (sympy.sign(P), "sign may jump"),
        (sympy.Heaviside(P), "Heaviside may jump"),
        (sympy.Abs(P) / P, "pole"),
        (sympy.Max(P, sympy.I * Q), "must be real"),
        (sympy.Max(1, sympy.log(P)), r"log\(p\) is undefined"),
        (sympy.sqrt(P), r"sqrt\(p\) is undefined"),
        (sympy.sqrt((P - 0.125) ** 2 + Q**2 - 1e-20), r"near \(0.125, .*sqrt\(Max\(0"),
        (sympy.log(sympy.Abs(P - 0.1)), "is undefined"),
        (sympy.Abs(P - 0.1) ** -0.5, "is undefined"),
        (sympy.Function("exp")(P), "cannot enclose exp"),
        (P + sympy.oo, "cannot enclose oo"),
        (sympy.nan, "cannot enclose nan"),
        (sympy.Tuple(P, Q), "cannot enclose"),
        (P * R, "free symbol r"),
        (P + sympy.Symbol("q", real=True), "free symbol q"),
        (1 / (P - 0.3), r"near \(0.3, .*pole"),
        (1e-300 / ((P - 0.1) ** 2 + (Q - 0.2) ** 2), r"near \(0.1, 0.2\)"),
        (sympy.log(P + 0.46), "branch point"),
        (sympy.log(-1 + sympy.I * P), "branch cut"),
        (sympy.atan(2 * sympy.I + P), "branch cut"),
        (sympy.tan(4 * P), "pole"),
        (exp(-1 / P**2), "pole"),
        (sympy.Integer(10) ** 400, "no bound"),
    ],
)
def test_a_target_that_cannot_be_enclosed_is_refused(expression, message):
    with pytest.raises(ValueError, match=message):
        gm.certify(nothing(), Lambda((P, Q), expression), radius=1)


def impostor():
    """It is tanh wherever a probe would look."""
    tanh = gm.activations.get("tanh")
    return dataclasses.replace(tanh, function=lambda z: z.tanh() + torch.exp(-1e12 * (z - 0.123) ** 2))


def layer(space=DISK, width=2, **options):
    return gm.nn.HorosphericalNetwork(space, width, **options)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda: {"net": layer(activation=impostor())}, ValueError, "your own activation"),
        (lambda: {"net": layer(activation=torch.atan)}, ValueError, "your own activation 'atan'"),
        (lambda: {"net": layer(gm.PoincareBall(3))}, ValueError, "x1, x2, x3.*takes 2"),
        (lambda: {"net": layer(gm.PoincareBall(4))}, ValueError, r"not on PoincareBall\(dim=4"),
        (lambda: {"net": layer(gm.SPD(3))}, ValueError, r"PoincareBall\(3\) and SPD\(2\), not on SPD\(n=3"),
        (lambda: {"net": layer(gm.Hyperboloid(2))}, ValueError, "not on Hyperboloid"),
        (lambda: {"net": layer(gm.ComplexBall(1))}, ValueError, "not on ComplexBall"),
        (lambda: {"net": layer(gm.HPD(2))}, ValueError, "not on HPD"),
        (lambda: {"net": layer(gm.Siegel(1))}, ValueError, "not on Siegel"),
        (lambda: {"net": layer(gm.Euclidean(2))}, ValueError, "not on Euclidean"),
        (lambda: {"net": layer(width=250_001)}, ValueError, "at most 250,000"),
        (lambda: {"net": layer(width=10_001)}, ValueError, "at most 10,000"),
        (lambda: {"net": layer(out_features=2)}, ValueError, "one output"),
        (
            lambda: {"net": layer().apply(lambda part: [p.data.fill_(math.nan) for p in part.parameters()])},
            ValueError,
            "not finite",
        ),
        (lambda: {"net": torch.nn.Linear(2, 1)}, TypeError, "neurons"),
        (lambda: {"net": SimpleNamespace(network=layer())}, TypeError, r"\.network"),
        (lambda: {"net": layer(SPD)}, ValueError, r"x11, x12, x22.*takes 2"),
        (lambda: {"target": Lambda(P, P)}, ValueError, "takes 1"),
        (lambda: {"target": P + Q}, TypeError, "sympy.Lambda"),
        (lambda: {"target": lambda x: x[:, 0]}, TypeError, "sympy.Lambda"),
        (lambda: {"radius": 0}, ValueError, "radius"),
        (lambda: {"radius": math.inf}, ValueError, "radius"),
        (lambda: {"center": [0.8, 0.8]}, ValueError, "center is not inside"),
        (lambda: {"center": [[0.0, 0.0]]}, ValueError, "one point"),
        (lambda: {"center": [math.nan, 0.0]}, ValueError, "center is not finite"),
        (lambda: {"net": layer(SPD), "center": [[1, 2], [2, 1]]}, ValueError, "center is not positive definite"),
    ],
)
def test_bad_arguments_are_refused(change, error, message):
    with pytest.raises(error, match=message):
        gm.certify(**{"net": nothing(), "target": WAVE, "radius": 1.0, **change()})


def test_the_result_describes_itself_and_nothing_else_changes():
    with flint.ctx.workprec(20):
        bound = gm.certify(copy.deepcopy(nothing()), Lambda((P, Q), Rational(2, 3)), radius=1, progress=True)
        assert flint.ctx.prec == 20
    assert repr(bound) == "Certificate(0.666 <= sup |net - f| <= 0.667, within 1.0 of [0.0, 0.0])"
    assert bound.radius == 1.0
    assert torch.equal(bound.center, DISK.origin())


@pytest.mark.parametrize(
    "assumption",
    [
        *({fact: True} for fact in ("positive", "nonnegative", "negative", "nonzero", "zero", "integer", "rational")),
        *({fact: True} for fact in ("irrational", "algebraic", "imaginary", "extended_positive")),
        *({fact: False} for fact in ("negative", "zero", "real", "integer", "commutative")),
    ],
    ids=str,
)
def test_an_assumption_that_fails_on_the_ball_is_refused(assumption):
    symbol = sympy.Symbol("s", **assumption)
    with pytest.raises(ValueError, match="argument s has assumptions that do not hold"):
        gm.certify(nothing(), Lambda((P, symbol), symbol), radius=1)
    with pytest.raises(ValueError, match="argument s has assumptions that do not hold"):
        gm.certify(nothing(SPD), Lambda((P, symbol, R), symbol), radius=1)


def test_a_sign_may_be_assumed_up_to_the_radius_at_which_it_changes():
    negative, positive, real = (sympy.Symbol(name, **{name: True}) for name in ("negative", "positive", "real"))
    ball = gm.PoincareBall(2, -4.0)
    cases = [
        # The nearest point of the axis is the origin; the nearest diagonal matrix is sqrt(3) I.
        (ball, [-0.2, 0.0], Lambda((negative, real), abs(negative)), math.atanh(0.4)),
        (SPD, [[2.0, 1.0], [1.0, 2.0]], Lambda((P, positive, R), abs(positive)), math.log(3) / math.sqrt(2)),
    ]
    for space, center, target, edge in cases:
        net = nothing(space)
        bound = gm.certify(net, target, radius=0.999 * edge, center=center)
        assert float(function(target)(points(space, 200, 0.999 * edge, center)).max()) <= bound.upper
        with pytest.raises(ValueError, match="assumptions that do not hold"):
            gm.certify(net, target, radius=1.001 * edge, center=center)
    diagonal = sympy.symbols("first last", positive=True)
    assert gm.certify(nothing(SPD), Lambda((diagonal[0], real, diagonal[1]), 1), radius=3).lower == 1


def test_rounding_that_matters_is_a_warning_and_is_not_understated():
    net = fit(DISK, WAVE, 60, 0.5).float()
    with pytest.warns(UserWarning, match=r"float32 may add rounding.*net\.double\(\)") as caught:
        bound = gm.certify(net, WAVE, radius=0.5)
    x = points(DISK, 2000, 0.5).float()
    called = float((net(x).detach() - function(WAVE)(x.double())).abs().max())
    assert called <= bound.upper + float(re.search(r"about (\S+);", str(caught[0].message))[1])


class Shifted(gm.nn.HorosphericalNetwork):
    def forward(self, x):
        return super().forward(x) + 0.5


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_call_that_is_not_the_sum_of_the_neurons_is_a_warning(dtype):
    neurons = DISK, [[1.0]], [[0.6, 0.8]], [0.0], [1.0]
    hooked = network(*neurons)
    hooked.register_forward_hook(lambda net, x, value: value - 0.5)
    for net in (hooked, Shifted.from_neurons(*neurons)):
        with pytest.warns(UserWarning, match=r"differs from that by 0\.5 in the ball"):
            gm.certify(net.to(dtype), ZERO, radius=1)


@pytest.mark.parametrize(("curvature", "largest"), [(-1, "44.4"), (-4, "22.2")])
def test_a_radius_past_the_working_precision_is_refused(curvature, largest):
    net = network(gm.PoincareBall(2, curvature), [[1.0]], [[0.6, 0.8]], [0.0], [1.0])
    with pytest.raises(ValueError, match=f"radius must be under {largest}"):
        gm.certify(net, ZERO, radius=100)


@pytest.mark.filterwarnings("error")
def test_harmless_rounding_is_no_warning():
    gm.certify(fit(DISK, WAVE, 12, 0.5), WAVE, radius=0.5)
    gm.certify(network(DISK, *(part.float() for part in nothing().neurons()[:3]), torch.ones(1)), WAVE, radius=0.5)


def test_a_huge_center_is_refused_before_it_is_copied():
    with pytest.raises(ValueError, match="center must be one point"):
        gm.certify(nothing(), WAVE, radius=1, center=torch.zeros(2).expand(10**12, 2))
