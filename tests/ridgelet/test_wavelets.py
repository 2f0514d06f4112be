import math

import mpmath
import pytest
import torch
from scipy import special

import geomnn as gm
from tests.helpers import largest, tensor


@pytest.mark.parametrize(("order", "width"), [(0, 1.0), (3, 0.5), (24, 2.5)])
def test_wavelet_is_the_derivative_and_has_its_fourier_transform(order, width):
    rho = gm.GaussianDerivative(order, width)
    z = width * torch.linspace(-16, 16, 801, dtype=torch.float64)
    density = torch.exp(-((z / width) ** 2) / 2) / (width * math.sqrt(2 * math.pi))
    expected = (-1 / width) ** order * tensor(special.eval_hermitenorm(order, (z / width).numpy())) * density
    assert largest(rho(z) - expected) <= 1e-13 * largest(expected)
    w = torch.linspace(-9, 9, 19, dtype=torch.float64) / width
    sums = (expected * torch.exp(-1j * w[:, None] * z)).sum(-1) * (32 * width / 800)
    assert largest(rho.fourier(w) - sums) <= 1e-12 * largest(sums)


@pytest.mark.parametrize("name", gm.activations.NAMES)
def test_each_activation_has_its_fourier_transform(name):
    """Parseval against a wavelet whose moments remove the polynomial part; in rank 2, |w|^-2 undoes two derivatives."""
    sigma = gm.activations.get(name)
    order = 6 + (sigma.parity == "odd")
    lower = gm.GaussianDerivative(order - 2, 1.3)

    def integrand(z):
        return float(sigma(float(z)) * lower(float(z)))

    integral, error = mpmath.quad(integrand, [-16, -8, -4, 0, 4, 8, 16], method="gauss-legendre", error=True)
    expected = -integral
    assert error < 1e-12 * abs(integral)
    assert gm.pairing(name, gm.GaussianDerivative(order, 1.3), 2) == pytest.approx(float(expected), rel=1e-11)


@pytest.mark.parametrize("name", gm.activations.NAMES)
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize(("excess", "width"), [(0, 0.3), (1, 1.0), (30, 4.0), (31, 0.7)])
def test_pairing_matches_mpmath_from_the_least_order_up(name, rank, excess, width):
    order = gm.activations.get(name).pole_order + rank + excess
    expected = float(gm.exact.pairing(name, order, width, rank, digits=16))
    assert gm.pairing(name, gm.GaussianDerivative(order, width), rank) == pytest.approx(expected, rel=2e-14, abs=0)


@pytest.mark.parametrize(
    ("name", "order", "rank"), [("gaussian", 0, 1), ("tanh", 1, 1), ("relu", 2, 1), ("tanh", 2, 2)]
)
def test_divergent_pairing_is_an_error(name, order, rank):
    with pytest.raises(ValueError, match="diverges"):
        gm.pairing(name, gm.GaussianDerivative(order, 1), rank)


def test_softplus_is_accurate_where_torch_cuts_it_off():
    assert float(gm.activations.get("softplus")(21.0)) - 21 == pytest.approx(math.exp(-21), rel=1e-4)


def test_only_relu_and_the_step_are_homogeneous():
    assert [name for name in gm.activations.NAMES if gm.activations.get(name).homogeneous] == ["relu", "step"]


@pytest.mark.parametrize(("order", "width"), [(-1, 1), (2.5, 1), (2, 0), (2, math.nan), (101, 1)])
def test_bad_wavelets_are_refused(order, width):
    with pytest.raises(ValueError, match=r"order|width"):
        gm.GaussianDerivative(order, width)


def test_a_false_parity_is_caught():
    tanh = gm.activations.get("tanh")
    with pytest.raises(ValueError, match="declared even"):
        gm.pairing(gm.Activation(tanh.function, tanh.fourier, 1, "even"), gm.GaussianDerivative(4, 1), 1)
