"""The Helgason-Fourier transform, on which the proof of the reconstruction formula stands."""

import functools

import geomnn as gm
from verify.claims import BACKGROUND, CASE, FLOAT64, HOLDS, RIDGELET, claim

from .references import BOTH, largest


@functools.cache
def transform(name, device):
    return gm.helgason_transform(BOTH[name].space, BOTH[name].f, device=device)


def inversion_error(name, device):
    setting = BOTH[name]
    return largest(transform(name, device).invert(setting.points).numpy() - setting.values())


def plancherel_error(name, device):
    return abs(transform(name, device).norm() ** 2 / BOTH[name].squared_norm - 1)


@claim(RIDGELET, "Proof sketch, inversion", verdict=HOLDS, method=FLOAT64, bound=1e-13)
def test_inversion_on_the_disk(bound, measured, device):
    """On the disk, the inverse Helgason-Fourier transform of fhat is f."""
    assert measured(inversion_error("disk", device)) <= bound


@claim(RIDGELET, "Proof sketch, inversion", verdict=HOLDS, method=FLOAT64, bound=1e-11, role=CASE)
def test_inversion_on_spd(bound, measured, device):
    """On SPD(2), the inverse Helgason-Fourier transform of fhat is f."""
    assert measured(inversion_error("spd", device)) <= bound


@claim(RIDGELET, "Proof sketch, inversion", verdict=HOLDS, method=FLOAT64, bound=1e-13, role=BACKGROUND)
def test_plancherel_on_the_disk(bound, measured, device):
    """On the disk, the measure of the inversion formula makes the transform an isometry of L² (Plancherel)."""
    assert measured(plancherel_error("disk", device)) <= bound


@claim(RIDGELET, "Proof sketch, inversion", verdict=HOLDS, method=FLOAT64, bound=1e-11, role=BACKGROUND)
def test_plancherel_on_spd(bound, measured, device):
    """On SPD(2), the measure of the inversion formula makes the transform an isometry of L² (Plancherel)."""
    assert measured(plancherel_error("spd", device)) <= bound
