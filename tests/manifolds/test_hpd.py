"""What is particular to Hermitian matrices. The shared suite holds their maps against the exact twin."""

import math

import numpy as np
import pytest
import torch
from pyriemann.geometry import distance, mean, tangentspace

import geomnn as gm
from geomnn import exact
from tests.helpers import largest, seeded, tensor

pytestmark = pytest.mark.filterwarnings("ignore:::pyriemann")
EPS = torch.finfo(torch.float64).eps


def pairs(matrices):
    return torch.view_as_real(torch.as_tensor(matrices))


def cross_spectra(count, n):
    frames = torch.randn(count, n, 3 * n, dtype=torch.complex128, generator=seeded(n))
    return (frames @ frames.mH).numpy()


def assert_agrees_with_pyriemann(matrices):
    """Pyriemann's error is eps times the product of both condition numbers. Where it is largest, mpmath decides."""
    space, twin, (x, y) = gm.HPD(matrices.shape[-1]), exact.HPD(matrices.shape[-1]), np.split(matrices, 2)
    space.check_point(pairs(matrices))
    first, second = torch.as_tensor(np.linalg.cond(matrices)).chunk(2)
    distances = torch.as_tensor(distance.distance_riemann(x, y))
    for name, theirs in (("dist", distances), ("log", pairs(tangentspace.log_map_riemann(y, x, C12=True)))):
        ours = getattr(space, name)(pairs(x), pairs(y))
        gaps = (ours - theirs).reshape(len(x), -1).norm(dim=1) / theirs.reshape(len(x), -1).norm(dim=1)
        assert (gaps < 1e-13 + EPS * first * second).all()
        worst = gaps.argmax()
        expected = tensor(np.array(getattr(twin, name)(pairs(x)[worst], pairs(y)[worst]), dtype=float))
        assert (ours[worst] - expected).norm() < (1e-13 + EPS * (first + second)[worst]) * expected.norm()
    expected = pairs(mean.mean_riemann(matrices, tol=1e-10, maxiter=100))
    assert largest(space.mean(pairs(matrices)) - expected) < 1e-9 * largest(expected)


@pytest.mark.parametrize("n", [1, 2, 3, 8])
def test_distance_log_and_mean_are_pyriemanns(n):
    assert_agrees_with_pyriemann(cross_spectra(20, n))


@pytest.mark.parametrize("band", range(3))
def test_they_are_pyriemanns_on_recorded_eeg(band, request):
    folder = request.config.getoption("--data")
    if folder is None or not (folder / "eeg").is_dir():
        pytest.skip("needs --data, with the folder eeg")
    assert_agrees_with_pyriemann(np.load(folder / "eeg" / "ssvep.npz")["cross_spectra"][:, band])


@pytest.mark.parametrize("n", [2, 5])
def test_real_matrices_keep_the_geometry_of_spd(n):
    real, space = gm.SPD(n), gm.HPD(n)
    x, y = real.sample(8, radius=2, generator=seeded()).chunk(2)
    u = real.boundary.sample(4, generator=seeded())
    for name, second in (("dist", y), ("log", y), ("exp", y - x), ("composite_distance", u)):
        got, expected = getattr(space, name)(pairs(x + 0j), pairs(second + 0j)), getattr(real, name)(x, second)
        assert largest(got - (pairs(expected + 0j) if got.ndim == 4 else expected)) < 1e-13 * largest(expected)


@pytest.mark.parametrize("n", [2, 5])
def test_a_change_of_channels_is_an_isometry(n):
    space, (x, y) = gm.HPD(n), pairs(cross_spectra(8, n)).chunk(2)
    g = torch.randn(n, n, dtype=torch.complex128, generator=seeded())
    moved = space.congruence(pairs(g), x)
    assert largest(moved - pairs(g @ torch.view_as_complex(x) @ g.mH)) < 1e-14 * largest(moved)
    assert largest(space.dist(moved, space.congruence(pairs(g), y)) - space.dist(x, y)) < 1e-11


@pytest.mark.parametrize("n", [2, 3, 6])
def test_the_units_of_the_channels_cost_no_digits(n):
    space, (x, y) = gm.HPD(n), pairs(cross_spectra(8, n)).chunk(2)
    units = 2.0 ** (-20 * torch.arange(n, dtype=torch.float64))
    scales = (units[:, None] * units)[..., None]
    assert largest(space.dist(x * scales, y * scales) - space.dist(x, y)) < 1e-13


def test_a_phase_between_channels_is_seen():
    """The two matrices have the same real part, and their quotient has the eigenvalues 3 and 1/3."""
    x = np.array([[2, 1j], [-1j, 2]])
    assert gm.HPD(2).dist(pairs(x), pairs(x.conj())).item() == pytest.approx(math.sqrt(2) * math.log(3), rel=1e-15)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[2, 1j], [1j, 2]], "not Hermitian"),
        ([[2 + 1j, 0], [0, 2]], "not Hermitian"),
        ([[1, 2j], [-2j, 1]], "not positive definite"),
        ([[1, 1j], [-1j, 1]], "singular|not positive definite"),
    ],
)
def test_a_bad_matrix_is_named(matrix, cause):
    with pytest.raises(ValueError, match=rf"x\[1\] is ({cause})"):
        gm.HPD(2).check_point(pairs(np.array([np.eye(2), matrix])))


def test_complex_tensors_get_the_way_out():
    with pytest.raises(ValueError, match="view_as_real"):
        gm.HPD(2).dist(*torch.as_tensor(cross_spectra(2, 2)))


@pytest.mark.parametrize("form", [np.asarray, torch.as_tensor, lambda x: x.astype(np.complex64)])
def test_the_regressor_takes_complex_arrays_as_they_come(form):
    matrices = cross_spectra(300, 2) / 6
    coherence = matrices[:, 1, 0].imag / np.sqrt(matrices[:, 0, 0].real * matrices[:, 1, 1].real)
    model = gm.estimators.HorosphericalRegressor(gm.HPD(2), epochs=20).fit(form(matrices[:200]), coherence[:200])
    assert model.score(form(matrices[200:]), coherence[200:]) > 0.9
    assert np.abs(model.predict(form(matrices)) - model.predict(pairs(matrices))).max() < 1e-4
