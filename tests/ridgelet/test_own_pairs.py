"""Activations and wavelets that the user brings."""

import math
import pickle

import mpmath
import pytest
import torch
from torch import nn
from torch.nn import functional

import geomnn as gm
from tests.helpers import DISK, SPD2, ball_points, largest, neuron_sum, on_disk, seeded, true_error

from_function = gm.Activation.from_function
BUMP = gm.targets.bump(DISK, 3, [0.2, -0.1])
TANH = gm.activations.get("tanh")
FREQUENCIES = torch.logspace(-3, 2, 61, dtype=torch.float64)


def quartic(w):
    return 1j * w**13 * torch.exp(-(w**4) / 4)


def compact(w):
    s = w.abs().log() / 1.2
    return torch.where(s.abs() < 1, torch.exp(-8 / (1 - s * s).clamp(min=1e-300)), 0)


def assert_transform(found, expected, pole_order, parity):
    assert (found.pole_order, found.parity) == (pole_order, parity)
    w = torch.cat([FREQUENCIES, -FREQUENCIES])
    weight = w.abs().clamp(max=1) ** pole_order
    assert largest(weight * (found.fourier(w) - expected(w))) <= 1e-12 * largest(weight * expected(w))


@pytest.mark.parametrize("name", gm.activations.NAMES)
def test_the_transform_of_each_built_in_is_found_from_its_values(name):
    known = gm.activations.get(name)
    assert_transform(from_function(lambda z: known(z)), known.fourier, known.pole_order, known.parity)


CLOSED_FORMS = {
    "slow asymptote": (torch.atan, lambda w: -1j * math.pi * torch.exp(-w.abs()) / w, 1, "odd"),
    "slow decay": (lambda z: 1 / (1 + z * z), lambda w: math.pi * torch.exp(-w.abs()), 0, "even"),
    "kinks off zero": (lambda z: z.clamp(-0.7, 0.7), lambda w: -2j * torch.sin(0.7 * w) / w**2, 1, "odd"),
    "jump off zero": (lambda z: (z > 0.3).double(), lambda w: torch.exp(-0.3j * w) / (1j * w), 1, None),
    "shifted": (lambda z: torch.tanh(z - 3), lambda w: torch.exp(-3j * w) * TANH.fourier(w), 1, None),
    "steep": (lambda z: torch.tanh(40 * z), lambda w: TANH.fourier(w / 40) / 40, 1, "odd"),
    "quadratic growth": (lambda z: z.relu() ** 2, lambda w: 2j / w**3, 3, "odd"),
    "overflowing": (lambda z: (1 + z.exp()).log(), gm.activations.get("softplus").fourier, 2, "even"),
}


@pytest.mark.parametrize("case", CLOSED_FORMS)
def test_the_transform_that_is_found_is_the_closed_form(case):
    sigma, *expected = CLOSED_FORMS[case]
    assert_transform(from_function(sigma), *expected)


def test_rounding_leaves_no_false_high_frequencies():
    """They would make the planner shorten the bias step tenfold."""
    assert not from_function(lambda z: z.tanh()).fourier(torch.logspace(1.5, 4, 4000, dtype=torch.float64)).any()


@pytest.mark.parametrize(
    ("activation", "tol"),
    [
        ("gelu", 1e-12),
        ("silu", 1e-12),
        ("erf", 1e-12),
        ("elu", 1e-5),
        (functional.mish, 1e-12),
        (torch.atan, 1e-12),
        (lambda z: torch.sigmoid(3 * z - 2), 1e-12),
        (nn.ELU(0.5), 1e-3),
        (nn.PReLU(), 1e-6),
    ],
    ids=["gelu", "silu", "erf", "elu", "mish", "atan", "no parity", "module", "module with weights"],
)
def test_an_activation_reconstructs(activation, tol, device):
    result = gm.reconstruct(DISK, BUMP, activation=activation, tol=tol, device=device)
    x = ball_points(DISK, 1, count=200)
    assert result.converged
    assert largest(result.network(x) - BUMP(x)) <= tol
    assert largest(neuron_sum(result.network, x[:2]) - BUMP(x[:2])) <= tol


def test_an_activation_without_parity_reconstructs_in_rank_two(device):
    f = gm.targets.wishart(SPD2, 4)
    result = gm.reconstruct(SPD2, f, radius=0.5, activation=lambda z: torch.tanh(z - 0.5), tol=1e-3, device=device)
    assert true_error(result, f, 0.5) <= 1e-3


@pytest.mark.parametrize(
    ("activation", "tol"),
    [("elu", 1e-5), (functional.hardtanh, 1e-3), (lambda z: (z - 0.3).relu() ** 3 / (1 + z * z), 1e-5)],
)
def test_a_kink_gets_a_default_tolerance_that_it_meets(activation, tol, device):
    result = gm.reconstruct(DISK, gm.targets.bump(DISK, 3), radius=0.2, activation=activation, device=device)
    assert result.converged
    assert result.tol == pytest.approx(tol, rel=0.01)


@pytest.mark.parametrize(
    ("form", "name"), [(torch.tanh, "tanh"), (nn.GELU(), "gelu"), (functional.silu, "silu"), (nn.ELU(), "elu")]
)
def test_torchs_own_forms_are_the_built_in_ones(form, name):
    assert gm.activations.get(form) is gm.activations.get(name)


@pytest.mark.parametrize("module", [nn.GELU("tanh"), nn.ELU(0.5), nn.Softplus(2), nn.SiLU(inplace=True)], ids=repr)
def test_a_module_with_other_arguments_keeps_its_own_values(module):
    z = torch.linspace(-3, 3, 13, dtype=torch.float64)
    assert torch.equal(gm.activations.get(module)(z), module(z.clone()))
    assert z[0] == -3


def test_a_network_with_a_bare_function_trains_and_pickles():
    net = gm.nn.HorosphericalNetwork(DISK, 4, activation=functional.mish)
    x = DISK.sample(5, generator=seeded()).float()
    net(x).sum().backward()
    assert net.b.grad.any()
    assert torch.equal(pickle.loads(pickle.dumps(net))(x), net(x))


@pytest.mark.parametrize(
    ("sigma", "error", "message"),
    [
        (lambda z: z**3 - z, ValueError, "is a polynomial"),
        (nn.Identity(), ValueError, "is a polynomial"),
        (torch.zeros_like, ValueError, "is a polynomial"),
        (lambda z: (z + 1) ** 7 / 3, ValueError, "is a polynomial"),
        (torch.sin, ValueError, "oscillates for ever.*approximate"),
        (torch.exp, ValueError, "grows faster than every polynomial"),
        (torch.log, ValueError, "not finite"),
        (lambda z: z.softmax(-1), ValueError, "each entry by itself"),
        (torch.tanh_, ValueError, "overwrites its argument"),
        (lambda z: (1j * z).exp(), ValueError, "real floating tensor"),
        (nn.GELU, TypeError, r"pass GELU\(\)"),
        (3, ValueError, "one of gaussian.*or a function"),
    ],
)
def test_an_unfit_activation_is_refused_with_the_reason(sigma, error, message):
    with pytest.raises(error, match=message):
        gm.reconstruct(DISK, BUMP, activation=sigma)


@pytest.mark.parametrize(
    ("fourier", "pole_order", "message"),
    [
        (lambda w: 2 * TANH.fourier(w), 1, "transform given as fourier .* is wrong"),
        (lambda w: -TANH.fourier(w), 1, "transform given as fourier .* is wrong"),
        (lambda w: TANH.fourier(2 * w), 1, "transform given as fourier .* is wrong"),
        (TANH.fourier, 0, "pole_order .* must be 1"),
    ],
)
def test_a_wrong_transform_is_refused(fourier, pole_order, message):
    with pytest.raises(ValueError, match=message):
        gm.reconstruct(DISK, BUMP, activation=gm.Activation(torch.tanh, fourier, pole_order, "odd"))


def test_a_slightly_wrong_transform_is_named_as_the_cause():
    activation = gm.Activation(torch.tanh, lambda w: 1.001 * TANH.fourier(w), 1, "odd")
    with pytest.warns(gm.ConvergenceWarning, match="transform given as fourier .* is wrong by 1.0e-03"):
        assert not gm.reconstruct(DISK, BUMP, activation=activation, tol=1e-5).converged
    with pytest.warns(gm.ConvergenceWarning, match="may be off"):
        gm.pairing(activation, gm.GaussianDerivative(3, 1), 1)


@pytest.mark.parametrize(
    ("activation", "fourier", "order", "parity"),
    [
        ("tanh", quartic, 13, "odd"),
        ("gaussian", lambda w: w**12 * torch.exp(-6 * w.abs()), 12, "even"),
        (functional.mish, compact, 30, "even"),
    ],
)
def test_a_wavelet_reconstructs(activation, fourier, order, parity, device):
    rho = gm.Wavelet(fourier, order, parity)
    result = gm.reconstruct(DISK, on_disk, activation=activation, rho=rho, tol=1e-10, device=device)
    assert result.rho is rho
    assert true_error(result, on_disk, 1) <= 1e-10


def test_a_wavelet_given_by_its_transform_has_the_values_and_pairing_of_the_closed_form():
    known = gm.GaussianDerivative(5, 1.3)
    rho, z = gm.Wavelet(known.fourier, 5, "odd"), torch.linspace(-12, 12, 49, dtype=torch.float64)
    assert isinstance(known, gm.Wavelet)
    assert largest(rho(z) - known(z)) <= 1e-13
    assert gm.pairing("tanh", rho, 2) == pytest.approx(float(gm.exact.pairing("tanh", 5, 1.3, 2, digits=16)), rel=1e-13)
    expected = -mpmath.quad(lambda w: w**12 * mpmath.exp(-(w**4) / 4) / mpmath.sinh(mpmath.pi * w / 2), [0, 1, 2, 3, 6])
    assert gm.pairing("tanh", gm.Wavelet(quartic, 13, "odd"), 1) == pytest.approx(float(expected), rel=1e-12)


@pytest.mark.parametrize(
    ("fourier", "order", "parity", "message"),
    [
        (quartic, 15, "odd", "declared of order 15.*order 13"),
        (quartic, 11, "odd", "declared of order 11.*order 13"),
        (quartic, 13, "even", "declared even, but its fourier is odd"),
        (lambda w: quartic(w).imag, 13, "odd", "1j may be missing"),
        (lambda w: w**4 * torch.exp(-w), 4, "even", "neither even nor odd"),
        (lambda w: w**2 / (1 + w**4), 2, "even", "fall to"),
        (torch.zeros_like, 2, "even", "zero or not finite"),
        (torch.sum, 2, "even", "same shape"),
        (quartic, 13, None, "parity must be"),
    ],
)
def test_a_wrongly_declared_wavelet_is_refused(fourier, order, parity, message):
    with pytest.raises(ValueError, match=message):
        gm.Wavelet(fourier, order, parity)


@pytest.mark.parametrize(
    "build", [gm.reconstruct, lambda *task, **pair: gm.approximate(*task, method="sampling", **pair)]
)
@pytest.mark.parametrize(
    ("activation", "rho", "message"),
    [
        ("gaussian", gm.Wavelet(quartic, 13, "odd"), "gaussian is even and the wavelet.*is odd"),
        (functional.mish, gm.GaussianDerivative(2, 1), "diverges .* at least 3"),
        (lambda z: (9 + 5 * z**2) * torch.exp(-(z**2) / 2), gm.GaussianDerivative(14, 2), "changes sign"),
        (lambda z: torch.exp(-((z / 50) ** 2)), gm.Wavelet(compact, 30, "even"), "vanishes in the band"),
    ],
)
def test_a_pair_that_is_not_admissible_is_refused_with_the_reason(build, activation, rho, message):
    with pytest.raises(ValueError, match=f"not admissible.*{message}"):
        build(DISK, BUMP, activation=activation, rho=rho)


def test_exact_reconstruct_refuses_a_wavelet_known_only_in_floats():
    with pytest.raises(TypeError, match="GaussianDerivative or a pair"):
        gm.exact.reconstruct_at(
            gm.exact.HeatKernel(gm.exact.PoincareBall(2), 1), [0, 0], rho=gm.Wavelet(quartic, 13, "odd")
        )


def test_a_wrong_transform_is_taken_where_the_tolerance_allows_for_it():
    activation = gm.Activation(torch.tanh, lambda w: 1.02 * TANH.fourier(w), 1, "odd")
    assert true_error(gm.reconstruct(DISK, BUMP, activation=activation, tol=0.05), BUMP, 1) <= 0.05
    with pytest.raises(ValueError, match="is wrong by"):
        gm.reconstruct(DISK, BUMP, activation=activation, tol=0.01)
    with pytest.raises(ValueError, match="is wrong by"):
        gm.pairing(activation, gm.GaussianDerivative(3, 1), 1)


def test_a_tiny_mistake_in_the_transform_is_not_blamed_for_a_large_error():
    activation = gm.Activation(torch.tanh, lambda w: (1 + 1e-9) * TANH.fourier(w), 1, "odd")
    coarse = gm.reconstruct(DISK, BUMP, tol=1e-2).grid
    with pytest.warns(gm.ConvergenceWarning) as caught:
        gm.reconstruct(DISK, BUMP, activation=activation, grid=coarse, tol=1e-6)
    assert "is wrong" not in str(caught[0].message)


def test_a_given_transform_may_overflow_where_it_has_died_out():
    def overflowing(w):
        return -(math.pi**2) * torch.cosh(math.pi * w) / torch.sinh(math.pi * w) ** 2

    silu = gm.Activation(functional.silu, overflowing, 2, "even")
    assert true_error(gm.reconstruct(DISK, BUMP, activation=silu, tol=1e-6), BUMP, 1) <= 1e-6
    options = {"points": DISK.sample(50, generator=seeded()), "width": 20, "method": "random"}
    given, built_in = (gm.approximate(DISK, BUMP, activation=sigma, **options).error for sigma in (silu, "silu"))
    assert given == pytest.approx(built_in)
    broken = gm.Activation(torch.tanh, lambda w: TANH.fourier(w) * (3 - w).sqrt(), 1, "odd")
    with pytest.raises(ValueError, match="fourier returned NaN"):
        gm.reconstruct(DISK, BUMP, activation=broken)


@pytest.mark.parametrize(
    ("sigma", "tol"), [(lambda z: (z > 0).float(), 1e-2), (lambda z: 1e-12 * z.tanh(), 1e-8)], ids=["float32", "tiny"]
)
def test_the_dtype_and_the_size_of_an_activation_do_not_matter(sigma, tol):
    assert true_error(gm.reconstruct(DISK, BUMP, activation=sigma, tol=tol), BUMP, 1) <= tol


def test_a_module_that_works_in_place_is_the_built_in_one_too():
    assert gm.activations.get(nn.ReLU(inplace=True)) is gm.activations.get("relu")


def test_a_wavelet_whose_transform_jumps_gets_a_warning():
    with pytest.warns(gm.ConvergenceWarning, match="not smooth"):
        gm.Wavelet(lambda w: ((w.abs() > 1) & (w.abs() < 2)).double(), 10, "even")


def test_the_norm_follows_the_order_that_a_wavelet_has_and_not_the_declared_one():
    def norms(fourier, order):
        transform = gm.ridgelet_transform(DISK, BUMP, gm.Wavelet(fourier, order, "even"))
        return transform.norm(1), transform.norm(2)

    assert norms(compact, 0) == pytest.approx(norms(compact, 30), rel=2e-3)
    # A dilation of the wavelet by two doubles the integral over the scales.
    narrow, wide = (norms(lambda w, s=s: (s * w).abs() ** 1.5 * torch.exp(-((s * w) ** 2)), 1)[0] for s in (1, 2))
    assert narrow < math.inf
    assert wide == pytest.approx(2 * narrow, rel=2e-3)
