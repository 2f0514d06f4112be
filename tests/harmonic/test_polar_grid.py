"""One polar grid serves every boundary point, and aliasing on it never passes for a small error."""

import math

import numpy as np
import pytest
import torch
from scipy import special

import geomnn as gm
from geomnn._catalogue import disk_targets
from geomnn._numerics.nonuniform_fft import PlaneSums
from tests.helpers import DISK, SPD2, at_distance, gaussian, largest, on_disk, polar, seeded, tensor, true_error

PLANE = gm.Euclidean(2)


class Counted:
    def __init__(self, f):
        self.f, self.calls = f, 0

    def __call__(self, x):
        self.calls += len(x)
        return self.f(x)


@pytest.mark.parametrize(("dim", "degree"), [(3, 100), (4, 20), (5, 9)])
def test_harmonics_obey_the_addition_theorem_and_are_recovered_from_their_nodes(dim, degree):
    harmonics = gm.manifolds.SphereHarmonics(degree, dim=dim)
    u = gm.manifolds.SphereBoundary(dim).sample(2, generator=seeded())
    u[0] = torch.eye(dim)[0]
    order = dim / 2 - 1

    def zonal(degree, cosine):
        return torch.from_numpy((1 + degree / order) * special.eval_gegenbauer(degree, order, cosine.numpy()))

    sums = harmonics.degrees.bincount(harmonics(u).prod(0))
    assert largest(sums / zonal(np.arange(degree + 1), u[0] @ u[1]) - 1) < 1e-9
    values = zonal(degree, harmonics.nodes @ u[1])
    expected = harmonics(u)[1] * (harmonics.degrees == degree)
    assert largest(harmonics.expand(values[None]) - expected) < 1e-11


def test_harmonics_on_the_circle_are_found_to_rounding_at_every_degree():
    """An FFT whose length has a large prime factor can spread tens of rounding errors of the mean over the modes."""
    for degree in range(1, 257):
        harmonics = gm.manifolds.SphereHarmonics(degree, dim=2)
        expected = torch.nn.functional.pad(tensor([1, 0.25 / math.sqrt(2)]), (0, 2 * degree - 1))
        assert largest(harmonics.expand(1 + harmonics.nodes.T[:1] / 4) - expected) < 2 * math.ulp(1)


@pytest.mark.parametrize(
    ("space", "tol"),
    [(gm.Hyperboloid(2, -2.5), 1e-12), (gm.Euclidean(3), 1e-10), (gm.PoincareBall(4, -0.3), 1e-5), (gm.HPD(2), 1e-4)],
    ids=str,
)
def test_further_boundary_points_take_no_calls(space, tol, device):
    center = at_distance(space, 1, 2.0)[0]
    first, second = (gm.targets.heat_kernel(space, 0.15, x) for x in at_distance(space, 2, 0.25, center))
    target = (first - 0.5j * second) * (1 / float(gm.targets.heat_kernel(space, 0.15)(space.origin())))
    fhat = gm.helgason_transform(space, f := Counted(target.f), center=center, tol=tol, verify=False, device=device)
    u = space.translate_boundary(center, space.boundary.sample(30, generator=seeded()))
    lam = 3 * torch.randn(20, 1, space.rank, dtype=torch.float64, generator=seeded())
    fhat(lam, u[0])
    calls, expected = f.calls, target.transform(lam, u)
    assert largest((fhat(lam, u) - expected) / expected.abs().amax(0)) < tol
    assert fhat.calls == f.calls == calls


@pytest.mark.parametrize("order", [22, 44, 52])
def test_an_angular_frequency_that_poses_as_a_constant_is_found(order):
    """The first grid has 22 angles. In the plane, a harmonic polynomial times a Gaussian is its own transform."""
    height = 1e-4 / (order / math.e) ** (order / 2)

    def f(x, sign=1):
        return torch.exp(-x.square().sum(-1) / 2) * (1 + sign * height * (torch.view_as_complex(x) ** order).real)

    lam, u = torch.linspace(0, 12, 25, dtype=torch.float64)[:, None, None], PLANE.boundary_rule(7).nodes
    expected = 2 * math.pi * f(lam * u, (-1) ** (order // 2))
    assert largest(gm.helgason_transform(PLANE, f, tol=1e-9, verify=False)(lam, u) - expected) < 1e-8


@pytest.mark.parametrize(("dim", "frequency"), [(2, 25.0), (3, 12.0)])
def test_a_wave_that_runs_round_the_centre_is_not_aliased_in_the_heights(dim, frequency):
    """The spheres need not resolve it along the radius, and it shows in a narrow beam of boundary points alone."""
    space, (place, along) = gm.Euclidean(dim), torch.eye(dim).double()[:2]

    def f(x):
        wave = torch.exp(-(x - 2 * place).square().sum(1) + 1j * frequency * x @ along.to(torch.complex128))
        return torch.exp(-x.square().sum(1)) + 0.01 * wave

    lam = torch.linspace(0, frequency + 6, 40, dtype=torch.float64)
    expected = math.pi ** (dim / 2) * (torch.exp(-(lam**2) / 4) + 0.01 * torch.exp(-((lam - frequency) ** 2) / 4))
    fhat = gm.helgason_transform(space, f, tol=1e-6, verify=False)
    assert largest(fhat(lam[:, None], along) - expected) < 1e-6 * largest(expected)


def test_a_low_narrow_bump_in_the_tail_is_transformed():
    target = gm.targets.bump(DISK, 1) + 1e-5 * gm.targets.bump(DISK, 150, polar(2.9, 1))
    lam, u = torch.linspace(0, 40, 21, dtype=torch.float64)[:, None], tensor([math.cos(1), math.sin(1)])
    fhat = gm.helgason_transform(DISK, target.f, tol=1e-7)
    assert largest(fhat(lam, u) - target.transform(lam, u)) < fhat.error <= 1e-7


def test_reconstruct_resolves_a_low_bump_that_the_first_grids_step_over():
    def f(x):
        return on_disk(x) + 0.02 * gaussian(DISK, polar(0.4, 1), 0.03**-2)(x)

    result = gm.reconstruct(DISK, f, radius=0.5, tol=3e-3)
    assert result.converged
    assert largest(result.network(polar(0.4, 1)) - f(polar(0.4, 1)[None])) < 3e-3


def test_a_space_without_harmonics_takes_the_horospheres():
    space, target = gm.SPD(2), gm.targets.heat_kernel(SPD2, 0.2, [[1.5, 0.4], [0.4, 0.8]])
    space.harmonics = None
    fhat, u = gm.helgason_transform(space, target.f, tol=1e-6, verify=False), SPD2.boundary_rule(3).nodes
    fhat([1, 2], u[0])
    calls = fhat.calls
    assert largest(fhat([1, 2], u) - target.transform([1, 2], u)) < 1e-6
    assert fhat.calls > calls


def test_the_disk_takes_under_100_000_calls_and_all_are_counted():
    result = gm.reconstruct(DISK, f := Counted(disk_targets()["mix"].f), radius=1.5)
    assert result.calls == f.calls < 100_000
    assert true_error(result, f, 1.5) < 1e-14


def test_the_calls_behind_a_window_and_a_second_search_for_the_support_are_counted():
    faded = gm.reconstruct(DISK, f := Counted(lambda x: (1 - x.square().sum(1)) ** 0.6), tol=1e-3)
    assert faded.faded
    assert faded.calls == f.calls
    with pytest.warns(gm.ConvergenceWarning):
        spiked = gm.reconstruct(
            DISK,
            f := Counted(lambda x: on_disk(x) + 9 * gaussian(DISK, polar(0.8, 1), 1e6)(x)),
            grid=gm.Grid(boundary=4),
            tol=0.1,
        )
    assert spiked.calls == f.calls


@pytest.mark.parametrize("shape", [(37, 50), (3, 1)])
def test_the_nonuniform_fft_gives_the_plain_sums(shape):
    terms = torch.randn(*shape, 2, dtype=torch.float64, generator=seeded())
    angles = math.pi * (2 * torch.rand(100, 2, dtype=torch.float64, generator=seeded()) - 1)
    angles[:3] = tensor([[math.pi], [-math.pi], [0]])
    waves = [torch.exp(-1j * a[:, None] * (torch.arange(n) - n // 2)) for a, n in zip(angles.T, shape, strict=True)]
    expected = torch.einsum("mi,mj,ijk->mk", *waves, terms + 0j)
    assert largest(PlaneSums(terms)(angles) - expected) < 1e-14 * float(terms.abs().sum())
