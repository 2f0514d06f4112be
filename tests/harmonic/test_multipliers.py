"""``invert`` with multipliers that are narrow, jump or are singular.

The references integrate the heat kernel's closed-form transform with SciPy, at the kernel's centre.
"""

import math
import re
import warnings

import mpmath
import numpy as np
import pytest
import torch
from scipy import integrate, special

import geomnn as gm
from tests.helpers import DISK, SPD2, largest, polar, tensor

TIME = 0.2


@pytest.fixture(scope="module")
def fhat(device):
    return gm.helgason_transform(DISK, gm.targets.heat_kernel(DISK, TIME).f, device=device)


def density(lam):
    """The transform times the Plancherel density, for both signs of lam."""
    return math.exp(-TIME * (lam**2 + 0.25)) * lam * math.tanh(math.pi * lam) / (2 * math.pi)


def integral(g, low, high, **options):
    return integrate.quad(g, low, high, epsabs=1e-15, epsrel=1e-13, limit=400, **options)[0]


def window(middle, width):
    return lambda lam: torch.exp(-(((lam.norm(dim=-1) - middle) / width) ** 2) / 2) / (width * math.sqrt(2 * math.pi))


def through_window(g, middle, width):
    return integral(lambda s: g(middle + width * s) * math.exp(-s * s / 2) / math.sqrt(2 * math.pi), -9, 9)


def value_and_estimate(call):
    with warnings.catch_warnings(record=True, action="always") as caught:
        value = call()
    found = [re.search(r"settled only to ([\d.e+-]+\d)", str(warning.message)) for warning in caught]
    return float(value), max([float(match[1]) for match in found if match], default=0.0)


@pytest.mark.parametrize("middle", [0.93, 2.0, 6.1])
@pytest.mark.parametrize("width", [0.1, 3e-3, 1e-3, 1e-5])
def test_a_narrow_window_is_found(fhat, middle, width):
    assert abs(float(fhat.invert([0, 0], window(middle, width))) - through_window(density, middle, width)) < 1e-10


@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_a_window_of_any_height_on_a_smooth_background(fhat, size):
    value = fhat.invert([0, 0], lambda lam: size * (window(3, 1e-4)(lam) + 1 / (1 + lam[:, 0] ** 2)))
    expected = through_window(density, 3, 1e-4) + integral(lambda lam: density(lam) / (1 + lam**2), 0, 20)
    assert abs(float(value) / size - expected) < 1e-10


def test_a_window_too_narrow_for_the_scan_needs_a_break_point(fhat):
    with pytest.warns(gm.ConvergenceWarning, match="zero wherever it was sampled.*breakpoints="):
        fhat.invert([0, 0], window(2, 1e-9))
    value = fhat.invert([0, 0], window(2, 1e-7), breakpoints=[-2, 2, 1e3])
    assert abs(float(value) - density(2)) < 1e-8


@pytest.mark.parametrize("breakpoints", [None, np.array([1.3, 2.0])])
def test_an_ideal_band_pass_away_from_the_centre(fhat, breakpoints):
    def spherical(lam):
        return float(mpmath.legenp(-0.5 + 1j * lam, 0, math.cosh(0.8), type=3).real)

    value = fhat.invert(polar(0.8, 1), lambda lam: (lam[:, 0].abs() - 1.65).abs() < 0.35, breakpoints=breakpoints)
    assert abs(float(value) - integral(lambda lam: density(lam) * spherical(lam), 1.3, 2)) < 1e-13


def test_a_window_on_one_sign_of_lam_gives_half(fhat):
    value = fhat.invert([0, 0], lambda lam: window(2, 1e-3)(lam) * (lam[:, 0] < 0))
    assert abs(complex(value) - through_window(density, 2, 1e-3) / 2) < 1e-11


def test_a_singularity_at_zero(fhat):
    value = fhat.invert([0, 0], lambda lam: lam[:, 0].abs() ** -2.5)
    expected = integral(lambda s: 2 * density(s * s) / s**4, 0, 5)
    assert abs(float(value) - expected) < 1e-9


def test_a_singularity_at_a_break_point_is_right_or_says_how_wrong(fhat):
    value, estimate = value_and_estimate(
        lambda: fhat.invert([0, 0], lambda lam: (lam[:, 0].abs() - 2).abs() ** -0.5, breakpoints=2)
    )
    expected = integral(lambda s: 2 * density(2 + s * s), 0, 5) + integral(lambda s: 2 * density(2 - s * s), 0, 2**0.5)
    assert abs(value - expected) <= max(estimate, 1e-8) < 1e-5


@pytest.mark.parametrize("power", [-0.75, -0.9])
def test_a_strong_singularity_at_zero_gets_a_fair_estimate(power):
    fhat = gm.helgason_transform(gm.Euclidean(1), lambda x: torch.exp(-(x[:, 0] ** 2)))
    value, estimate = value_and_estimate(lambda: fhat.invert([0], lambda lam: lam[:, 0].abs() ** power))
    error = abs(value - 2**power * math.gamma((1 + power) / 2) / math.sqrt(math.pi))
    assert error <= estimate <= 1e4 * error


@pytest.mark.parametrize("time", [40.0, 1000.0])
def test_a_fast_oscillation_is_right_or_says_how_wrong(fhat, time):
    value, estimate = value_and_estimate(lambda: fhat.invert([0, 0], lambda lam: torch.cos(time * lam[:, 0])))
    assert abs(value - integral(density, 0, 20, weight="cos", wvar=time)) <= max(estimate, 1e-12)


def test_a_loose_tolerance_still_holds_with_a_tall_window(device):
    fhat = gm.helgason_transform(DISK, gm.targets.heat_kernel(DISK, TIME).f, tol=1e-3, device=device)
    assert abs(float(fhat.invert([0, 0], window(2, 1e-4))) - density(2)) < 1e-3


def spd_density(s, t):
    """On SPD(2) = R x H², with lam = (s + t, s - t) / sqrt(2). The constant follows from the kernel's peak below."""
    return math.exp(-TIME * (s * s + t * t + 0.5) / 4) * t * math.tanh(math.pi * t / math.sqrt(2))


@pytest.fixture(scope="module")
def on_spd(device):
    heat = gm.targets.heat_kernel(SPD2, TIME)
    whole = math.sqrt(4 * math.pi / TIME) * 2 * integral(lambda t: spd_density(0, t), 0, 40)
    return gm.helgason_transform(SPD2, heat, tol=1e-7, device=device), float(heat(SPD2.origin()[None])) / whole


def test_a_narrow_ring_of_frequencies_on_spd(on_spd):
    fhat, constant = on_spd

    def ring(r):
        return r * integral(lambda angle: spd_density(r * math.cos(angle), r * math.sin(angle)), 0, 2 * math.pi)

    value = fhat.invert(SPD2.origin(), window(3, 3e-3))
    assert abs(float(value) - constant * through_window(ring, 3, 3e-3)) < 1e-7


@pytest.mark.parametrize("width", [0.1, 0.02])
def test_a_window_about_one_frequency_on_spd_is_right_or_says_how_wrong(on_spd, width):
    fhat, constant = on_spd
    middle = tensor([3.0 + 2.0, 3.0 - 2.0]) / math.sqrt(2)

    def spot(lam):
        squares = [((lam - sign * middle.to(lam)) ** 2).sum(-1) for sign in (1, -1)]
        return sum(torch.exp(-square / (2 * width**2)) for square in squares) / (4 * math.pi * width**2)

    nodes, weights = special.roots_hermitenorm(20)
    table = np.array([[spd_density(3 + width * s, 2 + width * t) for s in nodes] for t in nodes])
    value, estimate = value_and_estimate(lambda: fhat.invert(SPD2.origin(), spot))
    assert abs(value - constant * (weights @ table @ weights) / (2 * math.pi)) <= max(estimate, 1e-7)


def test_a_small_multiplier_that_amplifies_the_rounding_warns(fhat):
    with pytest.warns(gm.ConvergenceWarning, match="multiplier grows"):
        fhat.invert([0, 0], lambda lam: 1e-20 * torch.exp(0.18 * lam[:, 0] ** 2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"breakpoints": [2.0]}, "none is given"),
        ({"multiplier": window(2, 1), "breakpoints": [1, math.nan]}, r"breakpoints\[1\] is not finite"),
        ({"multiplier": window(2, 1), "breakpoints": [[1, 2]]}, r"values of \|lam\|"),
        ({"multiplier": window(2, 1), "breakpoints": range(300)}, "past the limit"),
    ],
)
def test_bad_break_points_are_named(fhat, options, message):
    with pytest.raises(ValueError, match=message):
        fhat.invert([0, 0], **options)


def test_a_constant_multiplier_changes_nothing(fhat):
    x = torch.stack([polar(distance, 1) for distance in (0, 1, 2.5)])
    assert largest(fhat.invert(x, lambda lam: 3 + 0 * lam[:, 0]) - 3 * gm.targets.heat_kernel(DISK, TIME)(x)) < 1e-13
