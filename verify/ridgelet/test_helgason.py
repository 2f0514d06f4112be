"""The Helgason-Fourier transform, on which the proof of the reconstruction formula stands."""

import functools

import pytest

import geomnn as gm
from verify.claims import BACKGROUND, CASE, FLOAT64, HOLDS, INVERSION, RIDGELET, claim

from .references import BOTH, DISK_FUNCTIONS, FUNCTIONS, SPD_FUNCTIONS, largest, with_function


@functools.cache
def transform(name, function, device):
    return gm.helgason_transform(BOTH[name].space, FUNCTIONS[name][function], device=device)


def inversion_error(name, function, device):
    setting = with_function(name, function)
    return largest(transform(name, function, device).invert(setting.points).numpy() - setting.values())


def plancherel_error(name, device):
    return abs(transform(name, "mix", device).norm() ** 2 / BOTH[name].squared_norm - 1)


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    sample=DISK_FUNCTIONS,
    column=INVERSION,
)
@pytest.mark.parametrize("function", FUNCTIONS["disk"])
def test_inversion_on_the_disk(function, bound, measured, device):
    r"""On the disk, the inverse Helgason-Fourier transform of $\hat f$ is $f$."""
    assert measured(inversion_error("disk", function, device), space="H^2") <= bound


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-11,
    role=CASE,
    sample=SPD_FUNCTIONS,
    column=INVERSION,
)
@pytest.mark.parametrize("function", FUNCTIONS["spd"])
def test_inversion_on_spd(function, bound, measured, device):
    r"""On SPD(2), the inverse Helgason-Fourier transform of $\hat f$ is $f$."""
    assert measured(inversion_error("spd", function, device), space="SPD(2)") <= bound


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=BACKGROUND,
    sample="the norm over the whole disk of one sum of two off-centre bumps",
)
def test_plancherel_on_the_disk(bound, measured, device):
    """On the disk, the measure of the inversion formula makes the transform an isometry of $L^2$ (Plancherel)."""
    assert measured(plancherel_error("disk", device)) <= bound


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-11,
    role=BACKGROUND,
    sample="the norm over all SPD(2) of one sum of two off-centre Wishart functions",
)
def test_plancherel_on_spd(bound, measured, device):
    """On SPD(2), the measure of the inversion formula makes the transform an isometry of $L^2$ (Plancherel)."""
    assert measured(plancherel_error("spd", device)) <= bound
