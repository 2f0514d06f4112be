"""The transform of radial functions, against closed forms."""

import contextlib
import math
import pickle
import re

import mpmath
import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn.harmonic._radial_basis import RadialBasis
from geomnn.manifolds import RankOne
from tests import radial
from tests.helpers import largest, tensor

H3 = gm.Hyperboloid(3)
DISTANCES = torch.linspace(0, 2, 41, dtype=torch.float64) ** 2
FREQUENCIES = torch.linspace(-60, 60, 161, dtype=torch.float64)


def gaussian(r):
    return torch.exp(-(r**2) / 2)


def heat_on_h3(time):
    return lambda r: (
        torch.exp(-time - r**2 / (4 * time)) / (4 * math.pi * time) ** 1.5 / torch.sinc(1j * r / math.pi).real
    )


@pytest.fixture(scope="module")
def heat():
    """Its values are exp(-(lam^2 + 1) / 4)."""
    return gm.spherical_transform(H3, heat_on_h3(0.25))


def stated_error(record):
    return float(re.search(r"about (\S+?),?( |$)", str(record[0].message))[1])


@pytest.mark.parametrize(("m", "m2"), [(1, 0), (8, 7), (63, 0)])
def test_the_basis_is_accurate_beside_its_envelope(m, m2):
    """Far below the 1e-13 of phi_0 to which ``spherical_function`` is accurate."""
    twin, lam, r = gm.exact.RootSystem([[1], [2]], [m, m2], digits=20), tensor([0, 7, 90, 90.5]), tensor([0.01, 0.8, 3])
    expected = tensor([[float(twin.spherical_function([each], [at])) for each in lam.tolist()] for at in r.tolist()])
    found = RadialBasis(RankOne(1.0, m, m2), 3.0, 100.0).table(lam, r) / r.cosh()[:, None] ** (m / 2 + m2)
    assert largest(found / expected - 1) < 1e-11


@pytest.mark.parametrize(
    ("space", "length", "m", "m2", "power"),
    [
        (gm.PoincareBall(1), 1, 0, 0, 3),
        (gm.PoincareBall(2), 1, 1, 0, 2.5),
        (gm.Siegel(1), 1, 1, 0, 6),
        (gm.ComplexBall(1), 2, 1, 0, 6),
        (gm.Hyperboloid(10, -1e-4), 0.01, 9, 0, 13),
        (gm.PoincareBall(33, -9), 3, 32, 0, 40),
        (gm.Hyperboloid(64), 1, 63, 0, 40),
        (gm.ComplexBall(32), 1, 62, 1, 70),
        (gm.RootSystem([[1], [2]], [60, 3]), 1, 60, 3, 200),
        (gm.RootSystem([[-0.5], [-1]], [8, 7]), 0.5, 8, 7, 26),
        (gm.Hyperboloid(128), 1, 127, 0, 200),
    ],
    ids=lambda value: repr(value).partition("\n")[0],
)
def test_the_transform_and_its_inverse(space, length, m, m2, power, device):
    ghat = gm.spherical_transform(space, lambda r: (length * r).cosh() ** -power, device=device)
    expected = radial.sech_transform(m, m2, power, FREQUENCIES) / length**space.dim
    found = ghat(length * FREQUENCIES[:, None].to(device))
    assert found.device.type == device.type
    assert largest(found.cpu() - expected) < 1e-12 * largest(expected)
    error = largest(ghat.invert(DISTANCES.to(device) / length).cpu() - DISTANCES.cosh() ** -power)
    assert error <= ghat.error < 1e-12
    assert ghat.converged


@pytest.mark.parametrize(("dim", "width"), [(1, 1), (2, 1e4), (64, 1e-3)])
def test_a_gaussian_in_flat_space(dim, width):
    ghat = gm.spherical_transform(gm.Euclidean(dim), lambda r: gaussian(r / width))
    assert largest(ghat(FREQUENCIES / width) / (2 * math.pi * width**2) ** (dim / 2) - gaussian(FREQUENCIES)) < 1e-12
    # The heat flow for this time doubles the variance.
    flowed = ghat.invert(width * DISTANCES, lambda lam: gaussian(width * lam))
    assert largest(flowed * 2 ** (dim / 2) - gaussian(DISTANCES / math.sqrt(2))) < 1e-12


@pytest.mark.parametrize("later", [1e-4, 0.3])
@pytest.mark.parametrize("space", [gm.Hyperboloid(64), gm.ComplexBall(5), gm.SPD(1), radial.SlowHeights()], ids=type)
def test_the_heat_flow_of_a_heat_kernel(space, later):
    """The short time leaves the noise at high frequencies undamped. Two of the spaces rescale ``lam``."""

    def kernel(time, r):
        points = space.normal_point(space.origin(), r[:, None] * torch.eye(space.dim, dtype=torch.float64)[0])
        return space.heat_kernel(time, space.origin(), points)

    ghat = gm.spherical_transform(space, lambda r: kernel(0.02, r))
    lam = FREQUENCIES[:, None]
    assert largest(ghat(lam) - torch.exp(0.02 * space.laplace_eigenvalue(lam))) < 1e-12
    expected = kernel(0.02 + later, DISTANCES)
    found = ghat.invert(DISTANCES, lambda lam: torch.exp(later * space.laplace_eigenvalue(lam)))
    assert largest(found - expected) < 1e-11 * largest(expected)


def test_it_is_the_helgason_transform_at_every_boundary_point():
    disk = gm.PoincareBall(2, -0.5)
    fhat = gm.helgason_transform(disk, lambda x: gaussian(2 * disk.dist(disk.origin(), x)))
    ghat = gm.spherical_transform(disk, lambda r: gaussian(2 * r))
    assert largest(ghat(FREQUENCIES[:, None]) - fhat(FREQUENCIES[:, None], [0.6, 0.8])) < 1e-12


def test_convolution_and_a_complex_multiplier(heat):
    other = gm.spherical_transform(H3, heat_on_h3(0.5))
    assert largest(heat.invert(DISTANCES, other) - heat_on_h3(0.75)(DISTANCES)) < 1e-14
    # Schroedinger's equation is the heat equation at an imaginary time, and an odd part adds nothing.
    found = heat.invert(DISTANCES, lambda lam: torch.exp(0.3j * H3.laplace_eigenvalue(lam)) + lam[:, 0])
    assert largest(found - heat_on_h3(tensor(0.25) + 0.3j)(DISTANCES)) < 1e-14


def test_a_complex_function():
    time = tensor(0.25) + 0.1j
    ghat = gm.spherical_transform(H3, heat_on_h3(time))
    assert largest(ghat(FREQUENCIES) - torch.exp(-time * (FREQUENCIES**2 + 1))) < 1e-13
    assert largest(ghat.invert(DISTANCES) - heat_on_h3(time)(DISTANCES)) < 1e-13


def test_a_wave_far_past_the_end_of_g(heat):
    """On H³, sinh(r) times the solution of the shifted wave equation travels as on a line."""
    r = 60 + DISTANCES - 2
    found = heat.invert(r, lambda lam: torch.cos(60 * lam[:, 0])) * r.sinh()
    assert largest(found - heat_on_h3(0.25)(r - 60) * (r - 60).sinh() / 2) < 1e-13


def test_a_wave_that_focuses_the_rounding_of_g_says_so():
    ghat = gm.spherical_transform(gm.Euclidean(100), gaussian)
    with pytest.warns(gm.ConvergenceWarning, match="inversion is accurate only") as record:
        found = ghat.invert(0.0, lambda lam: torch.cos(7 * lam[:, 0]))
    error = abs(found.item() - float(mpmath.hyp1f1(50, 0.5, -49 / 2)))
    assert 1e-10 < error < 3 * stated_error(record)


@pytest.mark.parametrize(
    ("multiplier", "edges", "breakpoints"),
    [
        (lambda lam: 1.0 * (lam < 2.345), [0, 2.345], None),
        (lambda lam: 1.0 * ((lam > 3) & (lam < 3.001)), [3, 3.001], None),
        (lambda lam: 1.0 * ((lam > 3) & (lam < 3.000001)), [3, 3.000001], [3]),
        (lambda lam: lam**-2.5, [0, 1, 5, 20], None),
    ],
    ids=["jump", "window", "narrow window", "singularity"],
)
def test_a_rough_multiplier(heat, multiplier, edges, breakpoints):
    def integrand(lam):
        return multiplier(lam) * mpmath.exp(-(lam**2 + 1) / 4) * lam * mpmath.sin(lam) / mpmath.sinh(1)

    with mpmath.workdps(40):
        expected = float(mpmath.quad(integrand, edges) / (2 * mpmath.pi**2))
    allowed = 1e-14 + 1e-9 * abs(expected) * (breakpoints is not None)
    with pytest.warns(gm.ConvergenceWarning) if breakpoints else contextlib.nullcontext():
        found = heat.invert(1.0, lambda lam: multiplier(lam[:, 0].abs()), breakpoints=breakpoints)
    assert abs(found.item() - expected) < allowed


def test_a_multiplier_that_is_never_seen_or_grows_is_a_warning(heat):
    with pytest.warns(gm.ConvergenceWarning, match="zero wherever it was sampled"):
        assert heat.invert(1.0, lambda lam: 1.0 * (lam[:, 0].abs() > 500)).item() == 0
    with pytest.warns(gm.ConvergenceWarning, match="inversion is accurate only"):
        heat.invert(0.0, lambda lam: torch.exp(0.24 * lam[:, 0] ** 2))


@pytest.mark.parametrize(
    "g",
    [
        lambda r: gaussian(7 * (r - 6)) / 100,
        lambda r: gaussian(2 * r) * (1 + torch.cos(60 * r)),
        lambda r: gaussian(r) + gaussian(30 * r) / 1e4,
    ],
    ids=["far ring", "second band", "spike"],
)
def test_features_apart_from_the_rest_are_found(g):
    r = torch.linspace(0, 8, 2001, dtype=torch.float64)
    ghat = gm.spherical_transform(H3, g)
    assert largest(ghat.invert(r) - g(r)) <= ghat.error < 1e-11


def test_a_jump_spoils_the_inverse_but_not_the_values():
    with pytest.warns(gm.ConvergenceWarning, match="not smooth"):
        ghat = gm.spherical_transform(gm.Euclidean(3), lambda r: 1.0 * (r < 1.3))
    lam = tensor([0.5, 7, 5000])
    expected = 4 * math.pi * (torch.sin(1.3 * lam) - 1.3 * lam * torch.cos(1.3 * lam)) / lam**3
    assert largest(ghat(lam) - expected) < 9.2 * ghat.value_error < 1e-10
    with pytest.warns(gm.ConvergenceWarning, match="inversion is accurate only"):
        assert 0.01 < largest(ghat.invert(DISTANCES) - 1.0 * (DISTANCES < 1.3)) < ghat.error
    # The heat flow removes what the band lacks. At the centre it leaves the mass of a normal law within the ball.
    smoothed = ghat.invert(0.0, lambda lam: gaussian(lam[:, 0]))
    assert smoothed.item() == pytest.approx(float(mpmath.gammainc(1.5, 0, 1.3**2 / 2, regularized=True)), abs=1e-12)
    with pytest.raises(ValueError, match="lam is limited"):
        ghat([1e6])


@pytest.mark.parametrize(
    ("space", "g", "cause"),
    [
        (H3, lambda r: gaussian(r.float()), "relative noise"),
        (gm.Hyperboloid(24), lambda r: torch.exp(-(r**2)), "must cancel"),
    ],
    ids=["float32", "too wide"],
)
def test_a_missed_tolerance_names_its_cause_and_its_size(space, g, cause):
    with pytest.warns(gm.ConvergenceWarning, match=cause):
        ghat = gm.spherical_transform(space, g)
    with pytest.warns(gm.ConvergenceWarning, match=cause):
        error = largest(ghat.invert(DISTANCES) - g(DISTANCES))
    assert not ghat.converged
    assert ghat.error / 1000 < error < ghat.error
    assert gm.spherical_transform(space, g, tol=1e-4).converged


def test_an_inverse_with_no_correct_digit_says_so():
    with pytest.warns(gm.ConvergenceWarning, match="no correct digit.*narrower or smoother g"):
        gm.spherical_transform(gm.Hyperboloid(32), lambda r: torch.exp(-(r**2)))


def test_zero_is_a_warning_and_has_the_transform_zero():
    with pytest.warns(gm.ConvergenceWarning, match="zero wherever it was probed"):
        ghat = gm.spherical_transform(H3, torch.zeros_like)
    assert ghat([[0.0], [1.0]]).tolist() == ghat.invert([0.0, 1.0]).tolist() == [0, 0]


def test_a_formula_may_overflow_where_it_no_longer_matters():
    ghat = gm.spherical_transform(H3, lambda r: torch.exp(-20 * r**2) * torch.exp(10 * r**2))
    assert ghat.probed < 9
    assert largest(ghat.invert(DISTANCES) - torch.exp(-10 * DISTANCES**2)) < 1e-13


def test_shapes_and_pickling():
    ghat = pickle.loads(pickle.dumps(gm.spherical_transform(gm.Euclidean(1), gaussian)))
    assert ghat(np.ones((2, 3, 1))).shape == ghat(np.ones((2, 3))).shape == ghat.invert(np.ones((2, 3))).shape == (2, 3)
    assert ghat([1.0]).shape == ghat(1).shape == ghat.invert(1).shape == ()
    assert ghat(torch.empty(0, 1)).shape == ghat.invert([]).shape == (0,)
    assert ghat([1e300]).item() == ghat.invert(1e300).item() == 0


@pytest.mark.parametrize(
    ("space", "g"),
    [
        (H3, torch.ones_like),
        (gm.Hyperboloid(5), lambda r: r.cosh() ** -2),
        (gm.Hyperboloid(64), lambda r: gaussian(r / 2)),
        (H3, lambda r: torch.exp(r**2)),
        (gm.Euclidean(2), lambda r: 1 / (1 + r**2)),
    ],
    ids=["constant", "at the threshold", "underflows first", "overflows", "flat"],
)
def test_a_function_that_does_not_decay_is_refused(space, g):
    with pytest.raises(ValueError, match="g does not decay quickly enough"):
        gm.spherical_transform(space, g)


def test_bad_input_is_refused(heat):
    for space in (gm.SPD(2), gm.Product(H3, H3), gm.HPD(5).roots):
        with pytest.raises(ValueError, match="needs rank one"):
            gm.spherical_transform(space, gaussian)
    with pytest.raises(TypeError, match="must be a symmetric space or"):
        gm.spherical_transform(gm.Sphere(2), gaussian)
    refusals = {
        "limited to dimension 128": lambda: gm.spherical_transform(gm.Hyperboloid(129), gaussian),
        "tol must be": lambda: gm.spherical_transform(H3, gaussian, tol=0),
        "g must return one value": lambda: gm.spherical_transform(H3, torch.sum),
        "from_numpy": lambda: gm.spherical_transform(H3, lambda r: np.ones(len(r))),
        "NaN|finite": lambda: gm.spherical_transform(H3, lambda r: (2 - r).sqrt()),
        r"lam\[1\] is not finite": lambda: heat([0, math.nan]),
        r"distance\[1\] is negative": lambda: heat.invert([0, -1]),
        "distance is limited": lambda: heat.invert(1e5, gaussian),
        "multiplier is a transform on": lambda: heat.invert(1, gm.spherical_transform(gm.Euclidean(3), gaussian)),
        "none is given": lambda: heat.invert(1, breakpoints=[1]),
    }
    for message, call in refusals.items():
        with pytest.raises(ValueError, match=message):
            call()
