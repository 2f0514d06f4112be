"""Spherical functions and densities where their factors overflow, and the limits on what a space will build."""

import math

import mpmath
import pytest
import torch

import geomnn as gm
from tests.helpers import tensor
from tests.layers import Quadrant


def hypergeometric(dim, lam, distance):
    """The spherical function at curvature -1."""
    varrho = mpmath.mpf(dim - 1) / 2
    square = mpmath.sinh(distance / 2) ** 2
    return mpmath.hyp2f1(varrho + 1j * lam, varrho - 1j * lam, mpmath.mpf(dim) / 2, -square, maxterms=10**5).real


@pytest.mark.parametrize("c", [1.0, 1e-4, 25.0])
@pytest.mark.parametrize("dim", [2, 3, 31, 32, 33, 512, 4097])
def test_the_spherical_function_is_accurate_relative_to_its_envelope(dim, c):
    """The envelope is the value at frequency zero. Rounding the distance changes it by ``eps varrho distance``."""
    distances = [each for each in (0, 1e-6, 0.01, 0.1, 1, 3, 12, 100) if dim * math.log(math.cosh(each / 2)) < 600]
    x = torch.zeros(len(distances), dim + 1, dtype=torch.float64)
    x[:, 0], x[:, 1] = tensor(distances).cosh() / c**0.5, tensor(distances).sinh() / c**0.5
    frequencies = [0, 1, 7.5, 40]
    found = gm.Hyperboloid(dim, -c).spherical_function(tensor(frequencies)[:, None, None] * c**0.5, x)
    with mpmath.workdps(30):
        for distance, values in zip(map(mpmath.mpf, distances), found.T.tolist(), strict=True):
            expected = [hypergeometric(dim, lam, distance) for lam in frequencies]
            allowed = float(expected[0] * (1e-13 + 1e-15 * dim * distance))
            assert values == pytest.approx([float(value) for value in expected], rel=0, abs=allowed)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_the_spherical_function_and_its_slope_on_the_ball_of_dimension_512(dtype):
    x = torch.zeros(3, 512, dtype=dtype)
    x[1:, 0] = tensor([0.05, 0.999])
    values = gm.PoincareBall(512).spherical_function([1.0], x.requires_grad_())
    (slopes,) = torch.autograd.grad(values.sum(), x)
    with mpmath.workdps(30):
        value, slope = mpmath.diffs(lambda t: hypergeometric(512, 1, 2 * mpmath.atanh(t)), x[1, 0].item(), 1)
    tolerance = 16 * torch.finfo(dtype).eps
    assert values.tolist() == pytest.approx([1, float(value), 0], abs=tolerance)
    assert slopes[:, 0].tolist() == pytest.approx([0, float(slope), 0], rel=tolerance)


@pytest.mark.parametrize("dim", [2, 31, 32, 512, 100_000])
def test_the_flat_spherical_function_is_a_bessel_function(dim):
    x, phases = torch.eye(1, dim, dtype=torch.float64)[0], [0, 0.5, 20, 700]
    with mpmath.workdps(30):
        expected = [float(mpmath.hyp0f1(dim / 2, -(phase**2) / 4)) for phase in phases]
    found = gm.Euclidean(dim).spherical_function(tensor(phases)[:, None], x)
    assert found.tolist() == pytest.approx(expected, rel=0, abs=1e-13)


@pytest.mark.parametrize(
    ("dim", "c", "lam"),
    [(512, 1, 1), (513, 1, 0.3), (512, 1e-6, 30), (1024, 0.05, 2), (4096, 1e-8, 100), (40, 1e-20, 2), (30, 1e15, 1e-9)],
)
def test_the_hyperbolic_density_is_right_wherever_it_fits(dim, c, lam):
    with mpmath.workdps(60):
        root, half = mpmath.sqrt(c), mpmath.mpf(dim) / 2
        quotient = mpmath.gamma(half - 0.5 + 1j * (lam / root)) / mpmath.gamma(1j * (lam / root))
        expected = float(root ** (dim - 1) * abs(quotient) ** 2 / (4 * mpmath.pi) ** half / mpmath.gamma(half))
    assert 0 < expected < math.inf
    found = gm.PoincareBall(dim, -c).plancherel([lam])
    assert found.item() == pytest.approx(expected, rel=min(1e-12, 1e-14 * dim), abs=0)


def test_a_density_past_the_range_is_infinite_and_never_nan():
    assert gm.PoincareBall(4096, -4).plancherel([[0], [1]]).tolist() == [0, math.inf]
    assert gm.PoincareBall(4096, -1e-12).plancherel([[0], [1]]).tolist() == [0, 0]


@pytest.mark.parametrize(("dim", "lam"), [(1, 0), (2, 3), (300, 20), (512, 30), (4096, 100)])
def test_the_flat_density_is_right_wherever_it_fits(dim, lam):
    with mpmath.workdps(30):
        expected = float(mpmath.mpf(lam) ** (dim - 1) / (4 * mpmath.pi) ** (dim / 2) / mpmath.gamma(dim / 2))
    assert gm.Euclidean(dim).plancherel([lam]).item() == pytest.approx(expected, rel=1e-14 * dim, abs=0)


@pytest.mark.parametrize(("n", "spacing"), [(1, 1), (4, 1), (30, 2), (64, 1.5)])
def test_the_density_on_large_matrices_is_right_wherever_it_fits(n, spacing):
    with mpmath.workdps(30):
        multigamma = mpmath.pi ** (n * (n - 1) / 4) * mpmath.fprod(mpmath.gamma((n - j) / 2) for j in range(n))
        constant = mpmath.mpf(2) ** (-n * (n + 7) / 4) / (mpmath.pi ** (n / 2) * mpmath.factorial(n) * multigamma)
        gaps = [mpmath.mpf(spacing) * (j - i) / 2 for j in range(n) for i in range(j)]
        expected = float(constant * mpmath.fprod(nu * mpmath.tanh(mpmath.pi * nu) for nu in gaps))
    assert 0 < expected < math.inf
    found = gm.SPD(n).plancherel(spacing * torch.arange(n, dtype=torch.float64))
    assert found.item() == pytest.approx(expected, rel=min(1e-11, 1e-14 * gm.SPD(n).dim), abs=0)


class Orthant(Quadrant):
    dim, point_shape = 5000, (5000,)


PAST_A_LIMIT = {
    "rule on H^10": (lambda: gm.PoincareBall(10).boundary_rule(64), r"resolution=64 needs about 1e14 .* 2\^28"),
    "rule on the circle": (lambda: gm.Euclidean(2).boundary_rule(1e12), r"2\^28"),
    "rule on H^512": (lambda: gm.Hyperboloid(512).boundary_rule(1e9), r"2\^28"),
    "rule on H^2048": (lambda: gm.PoincareBall(2048).boundary_rule(2), "limited to dimension 512"),
    "rule on SPD(8)": (lambda: gm.SPD(8).boundary_rule(4), r"2\^28"),
    "rule on SPD(2000)": (lambda: gm.SPD(2000).boundary_rule(4), "limited to dimension 512"),
    "frequency": (lambda: gm.PoincareBall(512).spherical_function([1e300], [0.01] * 512), "limited to 3e4"),
    "flat frequency": (lambda: gm.Euclidean(2).spherical_function([1e9], [1, 1]), "limited to 3e4"),
    "sample": (lambda: gm.SPD(100).sample(1e9), r"2\^32"),
    "inherited gradient": (lambda: Orthant().riemannian_gradient(torch.ones(5000), torch.ones(5000)), "to 1024"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_request_past_a_limit_is_refused_before_allocating(name):
    call, message = PAST_A_LIMIT[name]
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("n", [6, 2000])
def test_the_spherical_function_stops_at_five_by_five(n):
    with pytest.raises(NotImplementedError, match=r"up to SPD\(5\)"):
        gm.SPD(n).spherical_function(torch.zeros(n), torch.eye(n))


@pytest.mark.parametrize("space", [gm.Euclidean(40), gm.PoincareBall(2), gm.SPD(2), gm.SPD(3)], ids=repr)
def test_the_spherical_function_of_no_points_is_empty(space):
    assert space.spherical_function(torch.ones(space.rank), space.sample(0)).shape == (0,)
