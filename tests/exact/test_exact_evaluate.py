"""Finite networks at any precision, against sums in mpmath and closed forms."""

import math
import subprocess
import sys

import flint
import mpmath
import numpy as np
import pytest
import torch
from mpmath import mpf

import geomnn as gm
from geomnn import exact

SIGMAS = {
    "gaussian": lambda z: mpmath.exp(-(z**2) / 2),
    "tanh": mpmath.tanh,
    "sigmoid": mpmath.sigmoid,
    "softplus": lambda z: mpmath.log1p(mpmath.exp(z)),
    "relu": lambda z: max(z, 0),
    "step": lambda z: int(z > 0),
    "gelu": lambda z: z * mpmath.ncdf(z),
    "silu": lambda z: z * mpmath.sigmoid(z),
    "elu": lambda z: z if z > 0 else mpmath.expm1(z),
    "erf": mpmath.erf,
}
SPACES = [
    ("Euclidean", 1),
    ("Euclidean", 3),
    ("PoincareBall", 2),
    ("PoincareBall", 4, -0.3),
    ("Hyperboloid", 3, -2.5),
    ("SPD", 1),
    ("SPD", 2),
    ("SPD", 4),
]
LINE, DISK = gm.Euclidean(1), gm.PoincareBall(2)
from_neurons = gm.nn.HorosphericalNetwork.from_neurons


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


def on_line(a, b, c, activation):
    return from_neurons(LINE, [[scale] for scale in a], [[1.0]] * len(a), b, c, activation=activation)


def literal(net, space, sigma, x):
    """One neuron at a time, in mpmath at the precision in force."""
    total, varrho = 0, space.varrho
    for a, u, b, c in zip(*(part.tolist() for part in net.neurons()), strict=True):
        height = space.composite_distance(x, u)
        total = total + np.array(c, dtype=object) * (sigma(height @ a - b) * mpmath.exp(height @ varrho))
    return total


def agree(found, expected, digits):
    return np.all(abs(found - expected) <= abs(expected) * mpf(10) ** -digits)


@pytest.mark.parametrize("activation", SIGMAS)
@pytest.mark.parametrize("case", SPACES, ids=str)
def test_every_space_and_activation(case, activation):
    space, reference = getattr(gm, case[0])(*case[1:]), getattr(exact, case[0])(*case[1:], digits=80)
    net = gm.nn.HorosphericalNetwork(space, 8, activation=activation).double()
    x = space.sample(1, radius=2.0)[0]
    found = exact.evaluate(net, x, 60)
    assert isinstance(found, mpf)
    assert found != 0
    assert float(found) == pytest.approx(net(x).item(), abs=1e-13)
    with mpmath.workdps(80):
        assert agree(found, literal(net, reference, SIGMAS[activation], x), 60)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_short_weights_several_outputs_and_a_batch(dtype):
    net = gm.nn.HorosphericalNetwork(DISK, 5, out_features=3).to(dtype)
    x = DISK.sample(4).reshape(2, 2, 2).float().requires_grad_()
    found = exact.evaluate(net, x)
    assert found.shape == (2, 2, 3)
    with mpmath.workdps(70):
        assert agree(found[1, 0], literal(net, exact.PoincareBall(2, digits=70), mpmath.tanh, x[1, 0]), 50)
    assert exact.evaluate(net, x[:0, 0].detach()).shape == (0, 3)


@pytest.mark.parametrize("outputs", [(), (2,)])
def test_complex_coefficients_and_shared_boundary_points(outputs):
    u = DISK.boundary_rule(4).nodes[[0, 1, 0, 0, 1, 2]]
    a = torch.tensor([[1.0], [1.0], [1.0], [2.0], [-0.5], [-0.5]], dtype=torch.float64)
    net = from_neurons(DISK, a, u, torch.randn(6), torch.randn(6, *outputs, dtype=torch.complex128))
    with mpmath.workdps(70):
        expected = literal(net, exact.PoincareBall(2, digits=70), mpmath.tanh, [0.3, -0.1])
        assert agree(exact.evaluate(net, [0.3, -0.1]), expected, 50)


def test_a_learnt_curvature_counts_at_its_present_value():
    space = gm.Hyperboloid(2, -0.7, learnable=True)
    net = gm.nn.HorosphericalNetwork(space, 4).double()
    with torch.no_grad():
        space.log_curvature += 0.5
        x = space.sample(3)
        assert np.allclose(exact.evaluate(net, x).astype(float), net(x), rtol=0, atol=1e-14)


def test_a_constructed_network_about_another_centre():
    center = [0.2, -0.3]
    net = gm.reconstruct(DISK, gm.targets.bump(DISK), center=center, tol=1e-4).network
    x = DISK.sample(3, radius=1.5, center=torch.tensor(center, dtype=torch.float64))
    assert np.allclose(exact.evaluate(net, x).astype(float), net(x), rtol=0, atol=1e-13)


def test_points_are_read_exactly():
    net = on_line([1.0], [0.0], [1.0], "relu")
    with mpmath.workdps(70):
        tenth = mpf(1) / 10
        for x in (["0.1"], [tenth], np.array([tenth])):
            assert agree(exact.evaluate(net, x), tenth, 50)
    for x in ([0.1], np.array([0.1]), torch.tensor([0.1], dtype=torch.float64)):
        assert exact.evaluate(net, x) == 0.1


def test_a_point_nearer_the_rim_than_any_float():
    net = from_neurons(DISK, [[1.0]], [[1.0, 0.0]], [0.0], [1.0], activation="relu")
    with mpmath.workdps(70):
        kernel = mpf(2 * 10**200 - 1)
        assert agree(exact.evaluate(net, ["0." + "9" * 200, 0]), mpmath.log(kernel) * mpmath.sqrt(kernel), 50)


@pytest.mark.parametrize(
    ("net", "expected"),
    [
        (on_line([1.0] * 3, [0.0] * 3, [1e300, 1e-300, -1e300], "tanh"), lambda: 1e-300 * mpmath.tanh(1)),
        (on_line([900.0, 901.0], [0.0, 0.0], [1.0, -1.0], "tanh"), lambda: mpmath.tanh(900) - mpmath.tanh(901)),
        (on_line([1.0, 1.0], [0.0, 1e-200], [1.0, -1.0], "relu"), lambda: mpf(1e-200)),
        (on_line([1e3], [0.0], [1.0], "gaussian"), lambda: mpmath.exp(-500_000)),
        (on_line([-1e4], [0.0], [1.0], "softplus"), lambda: mpmath.exp(-10_000)),
    ],
)
def test_digits_survive_cancellation_and_underflow(net, expected):
    found = exact.evaluate(net, [1], 40)
    with mpmath.workdps(1000):
        assert agree(found, expected(), 40)


def test_a_sum_that_is_zero():
    net = from_neurons(DISK, [[1.5], [-1.5]], [[0.6, 0.8]] * 2, [0.25, -0.25], [[1.0, 1.0], [1.0, 0.0]])
    vanishing, other = exact.evaluate(net, [0.3, 0.1])
    assert vanishing == 0
    assert float(other) == pytest.approx(net([0.3, 0.1])[1].item(), abs=1e-15)


@pytest.mark.parametrize("activation", ["step", "relu"])
def test_a_tie_counts_as_zero_and_a_near_tie_does_not(activation):
    net = on_line([10.0, 0.0], [1.0, -1.0], [1.0, 1.0], activation)
    assert exact.evaluate(net, ["0.1"]) == 1
    assert exact.evaluate(on_line([10.0], [1.0], [1.0], activation), ["0.1" + "0" * 400 + "1"]) > 0
    # This horosphere passes through the origin and the point, whatever the rounding of u.
    net = from_neurons(DISK, [[1.0]], [[math.sqrt(0.5)] * 2], [0.0], [1.0], activation=activation)
    assert exact.evaluate(net, [0, 0]) == 0


def test_an_activation_of_ones_own():
    def silu(name):
        return on_line([2.0], [0.5], [1.0], gm.Activation(torch.nn.functional.silu, torch.exp, 2, "even", name))

    found = exact.evaluate(silu("swish"), [1], sigma=lambda z: z / (1 + (-z).exp()))
    with mpmath.workdps(70):
        assert agree(found, 1.5 * mpmath.sigmoid(1.5), 50)
    with pytest.raises(TypeError, match="pass sigma="):
        exact.evaluate(silu("swish"), [1])
    with pytest.raises(ValueError, match="the built-in softplus is"):
        exact.evaluate(silu("softplus"), [1])
    with pytest.raises(ValueError, match="but sigma is"):
        exact.evaluate(silu("swish"), [1], sigma=flint.arb.tanh)
    with pytest.raises(TypeError, match=r"must return a flint\.arb"):
        exact.evaluate(silu("swish"), [1], sigma=math.tanh)


def test_a_pole_of_sigma_is_an_error_and_not_a_zero():
    net = on_line([10.0], [1.0], [1.0], gm.Activation(torch.reciprocal, torch.exp, 0, "odd"))
    with pytest.raises(ArithmeticError, match="could not reach 50 digits"):
        exact.evaluate(net, ["0.1"], sigma=lambda z: 1 / z)


@pytest.mark.parametrize(
    ("x", "digits", "message"),
    [
        ([[0, 0], [1, 0]], 50, r"x\[1\] is not inside the ball"),
        ([0, 0, 0], 50, r"x must have shape \(\.\.\., 2\)"),
        (0.5, 50, "x must have shape"),
        ([math.nan, 0], 50, "not a finite real number"),
        ([0, 0], 0, "digits must be a positive integer"),
        ([0, 0], 10**6, "digits must be at most"),
    ],
)
def test_bad_input(x, digits, message):
    with pytest.raises(ValueError, match=message):
        exact.evaluate(gm.nn.HorosphericalNetwork(DISK, 2), x, digits)


def test_networks_that_cannot_be_evaluated():
    with pytest.raises(TypeError, match="not a RResNet"):
        exact.evaluate(gm.nn.RResNet([gm.nn.EmbeddedField(DISK, hidden=2)]), [0, 0])

    class Stretched(gm.Euclidean):
        def composite_distance(self, x, u):
            return 2 * super().composite_distance(x, u)

    with pytest.raises(TypeError, match="not a Stretched"):
        exact.evaluate(gm.nn.HorosphericalNetwork(Stretched(2), 2), [0, 0])
    diverged = gm.nn.HorosphericalNetwork(DISK, 2)
    torch.nn.init.constant_(diverged.b, math.inf)
    with pytest.raises(ValueError, match="b holds a value that is not finite"):
        exact.evaluate(diverged, [0, 0])


def test_the_callers_precision_neither_matters_nor_changes():
    net = gm.nn.HorosphericalNetwork(DISK, 3)
    expected = exact.evaluate(net, ["0.1", "0.2"])
    with mpmath.workprec(10), flint.ctx.workprec(11):
        found = exact.evaluate(net, ["0.1", "0.2"])
        with pytest.raises(ZeroDivisionError):
            exact.evaluate(net, [0, 0], sigma=lambda z: 1 / 0)
        assert (mpmath.mp.prec, flint.ctx.prec) == (10, 11)
    assert found == expected


def test_a_bare_import_reaches_it_and_loads_arb_and_sympy_only_when_they_are_needed():
    program = """
import sys, geomnn as gm
assert callable(gm.certify) and not {"sympy", "flint"} & set(sys.modules)
gm.exact.SPD(2)
assert "sympy" not in sys.modules
gm.exact.evaluate(gm.nn.HorosphericalNetwork(gm.SPD(2), 2), [[1, 0], [0, 2]])
import flint, mpmath
assert (flint.ctx.prec, mpmath.mp.prec) == (53, 53)
gm.exact.symbolic.Metric
"""
    subprocess.run([sys.executable, "-c", program], check=True)
