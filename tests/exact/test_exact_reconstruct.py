"""S[R[f]] at one point, its error estimate, and the references that judge it."""

import math

import flint
import mpmath
import pytest
import torch
from mpmath import mpf

import geomnn as gm
from geomnn import exact
from geomnn.exact import _activations, _plan, _precision, _reconstruct

DISK, SPD = exact.PoincareBall(2), exact.SPD(2)
F, X = exact.HeatKernel(DISK, 0.5, [0.3, -0.2]), [-0.1, 0.25]
CENTER = [[1.5, 0.4], [0.4, 0.8]]


def true_error(result, terms, x, activation, digits):
    with mpmath.workdps(digits + 15):
        scalar = exact.pairing(activation, result.order, result.width, terms[0].space.rank, digits=digits + 12)
        return abs(result.value - scalar * sum(f(x, digits + 12) for f in terms))


def assert_honest(terms, x, digits, activation="gaussian", **options):
    result = exact.reconstruct_at(terms, x, digits, activation=activation, **options)
    assert true_error(result, terms, x, activation, digits) <= result.error <= abs(result.value) / 10**digits
    return result


@pytest.mark.parametrize(
    ("space", "time", "center", "x", "digits", "activation"),
    [
        (DISK, 0.5, None, [0, 0], 45, "gaussian"),
        (DISK, 0.5, [0.3, 0.1], [0.3, 0.1], 20, "tanh"),
        (DISK, 0.2, [0.1, 0.6], [0.3, 0.2], 10, "sigmoid"),
        (DISK, 2, [-0.4, 0], [0.3, 0.2], 10, "softplus"),
        *[(DISK, 0.5, [0.1, 0.2], [0.3, 0], 14, activation) for activation in ("gelu", "silu", "erf")],
        (DISK, 0.5, [0.3, 0], [0, 0], 1, "tanh"),
        (DISK, 0.02, [0.5, 0], [0, 0.2], 8, "gaussian"),
        (DISK, "1e-6", None, [1e-3, 0], 10, "gaussian"),
        (DISK, 1e6, None, [0.5, 0], 10, "gaussian"),
        (DISK, 3, [-0.8, 0], [0.7, 0.3], 8, "gaussian"),
        (DISK, 1, ["0." + "9" * 40, 0], ["0." + "9" * 39 + "8", "1e-40"], 15, "gaussian"),
        (gm.PoincareBall(2, -0.01), 30, [1, 2], [-3, 4], 15, "gaussian"),
        (gm.Hyperboloid(2, -4.0), 0.1, [0.707, 0.3, 0.4], [0.51, -0.1, 0], 15, "gaussian"),
        (SPD, 0.3, CENTER, [[3, 0.8], [0.8, 1.6]], 12, "gaussian"),
        (gm.SPD(2), 4, None, [[5, 1], [1, 0.5]], 6, "gaussian"),
        (SPD, 0.5, CENTER, [[1, 0.2], [0.2, 0.9]], 4, "tanh"),
    ],
)
def test_the_digits_are_true_and_the_estimate_covers_the_error(space, time, center, x, digits, activation):
    assert_honest([exact.HeatKernel(space, time, center)], x, digits, activation)


@pytest.mark.parametrize("rho", [gm.GaussianDerivative(18, 2.2), (12, 1.0), (60, 7.5)], ids=str)
def test_a_wavelet_of_ones_own(rho):
    result = assert_honest([F], X, 12, rho=rho)
    assert (result.order, result.width) == (rho if isinstance(rho, tuple) else (rho.order, rho.width))


def test_a_wavelet_of_low_order_needs_no_refinement(monkeypatch):
    monkeypatch.setattr(_reconstruct, "_MOST_ATTEMPTS", 1)
    assert_honest([F], [0.3, -0.1], 16, rho=(10, 2.0))


def test_terms_that_nearly_cancel_are_refined_further():
    other = exact.HeatKernel(DISK, 0.25, [0, 0.4])
    other = exact.HeatKernel(DISK, 0.25, [0, 0.4], weight=-float(F(X) / other(X)) * (1 + 1e-6))
    assert_honest([F, other], X, 8)


def test_terms_that_cancel_have_no_relative_digits():
    with pytest.raises(ArithmeticError, match="could not reach 2 digits"):
        exact.reconstruct_at([F, exact.HeatKernel(DISK, 0.5, [0.3, -0.2], weight=-1)], X, 2, activation="gaussian")


SPOILT = {
    "directions": lambda plan: {"directions": plan.directions // 3},
    "scale_step": lambda plan: {"scale_step": 2.5 * plan.scale_step},
    "largest_scale": lambda plan: {"largest_scale": plan.largest_scale / 2},
    "bias_step": lambda plan: {"bias_step": 1.4 * plan.bias_step, "period": round(plan.period / 1.4)},
    "biases": lambda plan: {"biases": plan.biases // 6},
    "window": lambda plan: {"window": 0.6 * plan.window},
    "period": lambda plan: {"period": plan.period // 5, "frequencies": plan.frequencies // 5},
    "frequencies": lambda plan: {"frequencies": plan.frequencies * 3 // 5},
    "bits": lambda plan: {"bits": plan.bits // 3},
}


@pytest.mark.parametrize("axis", SPOILT)
def test_a_poor_grid_is_caught(axis, monkeypatch):
    """The first two runs are spoilt. They must not be accepted, and further runs must mend the result."""

    def spoil(problem, sigma, rho, efolds):
        plan = _plan.plan(problem, sigma, rho, efolds)
        return plan._replace(**SPOILT[axis](plan)) if efolds < 8 * math.log(10) + 15 else plan

    monkeypatch.setattr(_reconstruct, "plan", spoil)
    with monkeypatch.context() as patch:
        patch.setattr(_reconstruct, "_MOST_ATTEMPTS", 1)
        with pytest.raises(ArithmeticError, match="is uncertain by"):
            exact.reconstruct_at(F, X, 8, activation="gaussian")
    assert_honest([F], X, 8)


@pytest.mark.parametrize("activation", _activations.SMOOTH)
@pytest.mark.parametrize("efolds", [7, 75, 480])
def test_the_second_run_is_finer_on_every_axis(activation, efolds):
    """An axis that both runs shared would be missing from the estimate."""
    problems = [_plan.Problem(2, 0.5, 0.1, 0.01)]
    rho = _plan.default_wavelet(_activations.SMOOTH[activation], 2, efolds)
    (old,), (new,) = _reconstruct._plans(problems, activation, rho, efolds)
    for fineness in (
        lambda plan: plan.directions,
        lambda plan: 1 / plan.scale_step,
        lambda plan: plan.largest_scale,
        lambda plan: 1 / plan.bias_step,
        lambda plan: plan.biases * plan.bias_step,
        lambda plan: plan.window,
        lambda plan: plan.period * plan.bias_step,
        lambda plan: plan.frequencies / (plan.period * plan.bias_step),
    ):
        assert fineness(new) > fineness(old)


def test_sigma_is_evaluated_at_every_neuron(monkeypatch):
    """Squeezing sigma by k = 17/16 has the effect of widening rho by k, times k^(order - 1)."""
    calls = []

    def squeezed(z):
        calls.append(None)
        return (-0.5 * (z * 1.0625) ** 2).exp()

    monkeypatch.setitem(_activations.SIGMAS, "gaussian", squeezed)
    result = exact.reconstruct_at(F, X, 8, activation="gaussian", rho=(20, 2.0))
    scalar = exact.pairing("gaussian", 20, 2.125, 1) * 1.0625**19
    assert float(result.value / (scalar * F(X))) == pytest.approx(1, abs=1e-8)
    assert len(calls) > result.neurons > 1000


@pytest.mark.parametrize(
    ("f", "x", "options", "error", "message"),
    [
        (F, X, {"digits": 101}, ValueError, "digits must be at most 100"),
        (F, X, {"activation": "relu"}, ValueError, "activation must be one of"),
        (F, X, {"rho": (20, 2.0)}, ValueError, "must be odd"),
        (F, X, {"rho": (1, 2.0)}, ValueError, "from 2 to 400"),
        (F, X, {"rho": (21, 0.0)}, ValueError, "width of rho"),
        (F, X, {"rho": 21}, TypeError, "rho must be"),
        (F, X, {"rho": (3, 1.0)}, ValueError, "the limit is 5e"),
        (F, [0.999999, 0], {}, ValueError, "the limit is 5e"),
        (F, [1, 0], {}, ValueError, "x is not inside the ball"),
        (exact.HeatKernel(DISK, 1e-4), X, {}, ValueError, "too far from the centre"),
        (exact.HeatKernel(SPD, 1), CENTER, {"digits": 100}, ValueError, "the limit is 5e"),
        ([F, exact.HeatKernel(SPD, 1)], X, {}, ValueError, "share one space"),
        ([], X, {}, TypeError, "f must be"),
        (gm.targets.heat_kernel(gm.PoincareBall(2)), X, {}, TypeError, "f must be"),
    ],
)
def test_refusals_come_before_any_sum(f, x, options, error, message, monkeypatch):
    monkeypatch.delattr(_reconstruct, "synthesis")
    with pytest.raises(error, match=message):
        exact.reconstruct_at(f, x, **options)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((gm.PoincareBall(3), 1), ValueError, r"not PoincareBall\(3\)"),
        ((gm.Sphere(2), 1), TypeError, "not a Sphere"),
        ((DISK, 0), ValueError, "time must be from"),
        ((DISK, math.inf), ValueError, "not a finite real number"),
        ((SPD, 1, [[1, 2], [2, 1]]), ValueError, "center is not positive definite"),
    ],
)
def test_bad_heat_kernels(arguments, error, message):
    with pytest.raises(error, match=message):
        exact.HeatKernel(*arguments)


def test_the_callers_precision_neither_matters_nor_changes():
    expected = exact.reconstruct_at(F, X, 6), F(X)
    with mpmath.workprec(10), flint.ctx.workprec(11):
        found = exact.reconstruct_at(F, X, 6), F(X)
        assert (mpmath.mp.prec, flint.ctx.prec) == (10, 11)
    assert found == expected


@pytest.mark.parametrize("space", [gm.PoincareBall(2, -0.5), gm.Hyperboloid(2, -3.0), gm.SPD(2)], ids=str)
def test_the_heat_kernel_is_that_of_the_targets(space):
    center, x = space.sample(2, generator=torch.Generator().manual_seed(0))
    expected = gm.targets.heat_kernel(space, 0.3, center).f(x[None])
    assert float(exact.HeatKernel(space, 0.3, center)(x)) == pytest.approx(expected.item(), rel=1e-12)


def test_mckeans_integral_against_the_spectral_one_at_the_centre():
    def spectral(lam):
        return mpmath.exp(-3 * (lam**2 + 0.25)) * lam * mpmath.tanh(mpmath.pi * lam) / (2 * mpmath.pi)

    with mpmath.workdps(70):
        expected = _precision.integrate(spectral, [0, 0.5, 1, 2, 4, 8], 60)
        assert abs(exact.HeatKernel(DISK, 3)([0, 0], 60) / expected - 1) < 1e-60


@pytest.mark.parametrize("size", ["1e-200", "1", "1e200"])
def test_a_quadrature_checks_itself_at_any_size(size):
    with mpmath.workdps(40):
        found = _precision.integrate(lambda t: mpf(size) * mpmath.exp(-t * t), [0, 1, mpmath.inf], 25)
        assert abs(found / (mpf(size) * mpmath.sqrt(mpmath.pi) / 2) - 1) < 1e-25
        with pytest.raises(ArithmeticError, match="is uncertain by"):
            _precision.integrate(lambda t: mpf(size) * abs(t - 0.3), [0, 1], 25)


@pytest.mark.parametrize(("order", "width"), [(2, 1.0), (100, 0.125), (100, 50.0), (400, 8.0)])
def test_the_pairing_keeps_its_digits_however_large_or_small(order, width):
    with mpmath.workdps(50):
        expected = mpmath.gamma(order // 2) * (-2 / mpf(1 + width**2)) ** (order // 2) / mpmath.sqrt(2 * mpmath.pi)
        assert abs(exact.pairing("gaussian", order, width, 1) / expected - 1) < 1e-30
