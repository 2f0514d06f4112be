"""The norms of a ridgelet transform. ``verify/ridgelet/test_random_neurons.py`` has those on the disk."""

import math

import numpy as np
import pytest
import torch
from scipy import integrate, special

import geomnn as gm
from tests.helpers import DISK, SPD2

RHO = gm.GaussianDerivative(3, 1.0)


def self_pairing(rho, rank):
    power = rho.order + (1 - rank) / 2
    return special.gamma(power) / (2 * math.pi * rho.width ** (2 * power))


def test_both_norms_of_a_gaussian_on_the_line(device):
    """There ``R(a, b)`` is ``1 / 2 pi`` times the derivative of a normal density of variance ``1 + a^2``."""
    f = lambda x: torch.exp(-((x[:, 0] - 0.4) ** 2) / 2) / math.sqrt(2 * math.pi)  # noqa: E731
    R = gm.ridgelet_transform(gm.Euclidean(1), f, RHO, device=device)
    assert float(R([0.0], [1.0], 1.0)) == pytest.approx(-float(RHO(1.0)) / (2 * math.pi))
    variation = integrate.quad(lambda z: abs(float(RHO(z))), -12, 12, points=[-(3**0.5), 0, 3**0.5])[0]
    assert R.norm(1) == pytest.approx(2 * variation / (2 * math.pi), rel=1e-3)
    # The integral of (1 + a^2)^(-7/2) is 16/15.
    assert R.norm(2) ** 2 == pytest.approx(16 / 15 * special.gamma(3.5) / (2 * math.pi) ** 3, rel=1e-9)


def test_the_second_norm_of_a_heat_kernel_in_three_dimensions(device):
    space, time = gm.PoincareBall(3), 0.3
    R = gm.ridgelet_transform(space, gm.targets.heat_kernel(space, time, [0.2, 0.1, -0.3]), RHO, device=device)
    squares = integrate.quad(lambda lam: (lam**2 / (4 * np.pi**2) * np.exp(-time * (lam**2 + 1))) ** 2, -30, 30)[0]
    assert R.norm(2) ** 2 == pytest.approx(self_pairing(RHO, 1) * squares, rel=1e-9)


def test_the_first_norm_in_rank_two_is_the_mass_of_a_fine_quadrature(device):
    rho = gm.GaussianDerivative(8, 1.5)
    R = gm.ridgelet_transform(SPD2, gm.targets.wishart(SPD2, 4, [[1.2, 0.2], [0.2, 0.9]]), rho, tol=1e-4, device=device)
    grid = gm.Grid(boundary=8, directions=8, scale_base=0.3, scale_step=0.25, scale_max=20, bias_step=0.2, radius=3)
    mass = gm.synthesize(SPD2, R, grid, activation="gaussian").neurons()[3].abs().sum()
    assert R.norm(1, tol=1e-2) == pytest.approx(float(mass), rel=2e-2)


@pytest.mark.parametrize("p", [1, 2])
def test_a_norm_scales_with_the_modulus_of_a_factor(p):
    f = gm.targets.bump(DISK, 3, [0.3, 0.0])
    plain, scaled = (gm.ridgelet_transform(DISK, g, RHO).norm(p) for g in (f, (3e-100 - 4e-100j) * f))
    assert scaled == pytest.approx(5e-100 * plain, rel=1e-6, abs=0)


def test_norms_that_are_zero_infinite_or_undefined():
    f = gm.targets.bump(DISK)
    with pytest.warns(gm.ConvergenceWarning, match="f is zero"):
        assert gm.ridgelet_transform(DISK, lambda x: 0 * x[:, 0], RHO).norm(1) == 0
    assert gm.ridgelet_transform(DISK, f, gm.GaussianDerivative(1, 1.0)).norm(1) == math.inf
    assert gm.ridgelet_transform(DISK, f, gm.GaussianDerivative(0, 1.0)).norm(2) == math.inf
    for p in (0, 1.5, math.inf, True, "1"):
        with pytest.raises(ValueError, match="p must be 1 or 2"):
            gm.ridgelet_transform(DISK, f, RHO).norm(p)


def test_the_norm_follows_a_band_that_is_wider_than_its_order_suggests():
    """Taken to be of order two, the same wavelet is followed to scales that are a thousand times larger."""
    rho = gm.Wavelet(lambda w: torch.exp(-0.3 / w.abs() - w * w), 30, "even")
    transform = gm.ridgelet_transform(DISK, gm.targets.bump(DISK, 3), rho)
    found = transform.norm(1)
    rho.order = rho._slope = 2
    assert found == pytest.approx(transform.norm(1), rel=2e-3)
