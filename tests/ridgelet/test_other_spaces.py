"""The transforms and networks on products, and on a space written from outside."""

import math
import pickle

import pytest
import torch
from matplotlib.figure import Figure

import geomnn as gm
from geomnn.nn import _neuron_sum
from tests.helpers import DISK, SPD2, ball_points, largest, neuron_sum, polar, seeded, tensor, true_error
from tests.own_spaces import Bidisk

LINE = gm.Euclidean(1)
TWO_DISKS, CYLINDER = gm.Product(DISK, DISK), gm.Product(LINE, DISK)
BUMPS = gm.targets.bump(DISK, 3, polar(0.45, 0.5)), gm.targets.bump(DISK, 2, polar(0.55, 2.0))


def test_a_product_is_symmetric_only_if_its_factors_are():
    assert isinstance(TWO_DISKS, gm.Product)
    assert isinstance(pickle.loads(pickle.dumps(gm.Product(TWO_DISKS, SPD2))), gm.SymmetricSpace)
    assert not isinstance(gm.Product(DISK, gm.Sphere(2)), gm.SymmetricSpace)


def test_the_laplace_eigenvalue_has_a_quarter_on_matrices():
    """Against ``-|lam|^2 - |varrho|^2`` on the disk, and second differences of a wave on SPD(2)."""
    assert DISK.laplace_eigenvalue([2.0]).item() == -4.25
    lam, u, step = tensor([0.7, -1.2]), SPD2.boundary_rule(3).nodes[0], 1e-3
    x = SPD2.normal_point(SPD2.origin(), step * torch.cat([torch.eye(3), -torch.eye(3)]).double())
    waves = torch.exp(SPD2.composite_distance(x, u).to(torch.complex128) @ (1j * lam + SPD2.varrho))
    assert SPD2.laplace_eigenvalue(lam).item() == pytest.approx((waves - 1).sum().item() / step**2, rel=1e-6)


def test_two_disks_reconstruct_a_product_of_bumps(device):
    target = gm.targets.product(TWO_DISKS, *BUMPS)
    result = gm.reconstruct(TWO_DISKS, target, radius=0.5, tol=1e-6, device=device)
    x = ball_points(TWO_DISKS, 0.5, count=400)
    assert largest(result.network(x.to(device)).cpu() - BUMPS[0](x[:, :2]) * BUMPS[1](x[:, 2:])) < 1e-6


def test_a_line_times_a_disk_reconstructs_a_black_box():
    def f(x):
        return torch.exp(-2 * (x[:, 0] - 0.2) ** 2) * BUMPS[0](x[:, 1:]) * (1 + x[:, 0] * x[:, 1])

    assert true_error(gm.reconstruct(CYLINDER, f, radius=1, tol=1e-8), f, 1) < 1e-8


def test_an_outside_space_reconstructs_a_black_box():
    space = Bidisk()

    def f(x):
        return BUMPS[0](x[:, 0]) * BUMPS[1](x[:, 1])

    result = gm.reconstruct(space, f, radius=0.4, tol=1e-2, activation="gaussian")
    x = ball_points(space, 0.4, count=400)
    assert largest(result.network(x) - f(x)) < 1e-2


def test_the_transform_of_a_black_box_on_a_product_is_the_product_of_the_transforms():
    gaussian = gm.targets.heat_kernel(LINE, 0.2, [0.3])
    target = gm.targets.product(CYLINDER, gaussian, BUMPS[0])
    fhat = gm.helgason_transform(CYLINDER, target.f, tol=1e-8)
    lam, u, x = tensor([[0.5, 1.5], [-2.0, 0.3]]), tensor([-1, 0.6, 0.8]), CYLINDER.sample(4, generator=seeded())
    expected = torch.exp(-0.2 * lam[:, 0] ** 2 + 0.3j * lam[:, 0]) * BUMPS[0].transform(lam[:, 1:], u[1:])
    assert largest(fhat(lam, u) - expected) < 1e-8
    assert largest(fhat.invert(x) - target(x)) < 1e-8


def test_heat_flows_at_the_same_rate_in_factors_with_different_units():
    space = gm.Product(LINE, SPD2)
    fhat = gm.helgason_transform(space, gm.targets.heat_kernel(space, 0.3), tol=1e-5)
    x = space.sample(3, radius=0.3, generator=seeded())
    line, matrices = space.split(x)
    expected = (
        torch.exp(-(line[:, 0] ** 2) / 1.2) / math.sqrt(1.2 * math.pi) * gm.targets.heat_kernel(SPD2, 0.3)(matrices)
    )
    assert largest(fhat.invert(x) - expected) < 1e-5


@pytest.mark.parametrize("space", [Bidisk(), gm.Product(SPD2, DISK), gm.ComplexBall(2)], ids=repr)
def test_trained_boundary_points_stay_on_the_boundary_and_reach_all_of_it(space):
    torch.manual_seed(0)
    network, x = gm.nn.HorosphericalNetwork(space, 6).double(), space.sample(20, generator=seeded())
    optimiser = torch.optim.Adam(network.parameters(), 0.1)
    for _ in range(3):
        network(x).square().mean().backward()
        optimiser.step()
    space.check_boundary(network.u)
    assert largest(network(x) - neuron_sum(network, x)) < 1e-13
    u = space.boundary.sample(6, generator=seeded())
    a, _, b, c = network.neurons()
    assert largest(gm.nn.HorosphericalNetwork.from_neurons(space, a, u, b, c).u - u) < 1e-15


def test_an_outside_space_and_the_product_agree_on_a_layer():
    torch.manual_seed(0)
    ours, theirs = gm.nn.Horospheres(TWO_DISKS, 3).double(), gm.nn.Horospheres(Bidisk(), 3).double()
    theirs.load_state_dict({"normals": ours.normals.view(3, 2, 2), "bias": ours.bias})
    x, weights = TWO_DISKS.sample(5, generator=seeded()), torch.randn(5, 6, dtype=torch.float64)
    (values, combine), (others, combine_others) = ours.linearize(x), theirs.linearize(x.view(5, 2, 2))
    assert largest(values - others) < 1e-14
    assert largest(combine(weights) - combine_others(weights).flatten(1)) < 1e-14


def test_a_wide_network_gives_the_factors_curvatures_their_gradients(monkeypatch):
    given = tensor(-0.7).requires_grad_()
    space = gm.Product(gm.PoincareBall(2, -1.3, learnable=True), gm.PoincareBall(2, given))
    network, x = gm.nn.HorosphericalNetwork(space, 5).double(), space.sample(7, generator=seeded())
    curvatures = [space.factors[0].log_curvature, given]
    expected = torch.stack(torch.autograd.grad(network(x).sum(), curvatures))
    monkeypatch.setattr(_neuron_sum, "_MOST_KEPT", 0)
    assert expected.abs().min() > 1e-4
    assert largest(torch.stack(torch.autograd.grad(network(x).sum(), curvatures)) - expected) < 1e-13


@pytest.mark.parametrize("space", [Bidisk(), CYLINDER, gm.ComplexBall(2)], ids=repr)
def test_approximate_and_plot(space):
    center = space.sample(1, radius=0.3, generator=seeded())[0]

    def f(x):
        return torch.exp(-space.sqdist(center, x))

    result = gm.approximate(space, f, radius=0.5, center=center, tol=0.02, method="refined")
    assert true_error(result, f, 0.5, center) < 0.02
    rim = gm.plot.function(space, f, radius=0.5, center=center, ax=Figure().subplots()).lines[0].get_xydata()
    assert largest(torch.from_numpy(rim).norm(dim=-1) - 0.5) < 1e-8


def test_horocycles_on_a_product_follow_the_drawn_factor():
    ax = gm.plot.horocycles(TWO_DISKS, [1, 0, 0, 1], radius=1, count=3, ax=Figure().subplots())
    assert ax.collections[0].levels.tolist() == pytest.approx([-0.5, 0, 0.5], abs=1e-8)


@pytest.mark.parametrize("method", ["importance", "sampling", "ridgelet"])
def test_a_method_that_takes_the_transform_refuses_a_high_rank(method):
    with pytest.raises(ValueError, match="limited to rank 3"):
        gm.approximate(gm.Product(*[LINE] * 4), lambda x: x[:, 0], tol=0.1, method=method)


def test_the_positive_numbers_are_a_line():
    space = gm.SPD(1)
    fhat = gm.helgason_transform(space, lambda x: torch.exp(-(x[:, 0, 0].log() ** 2)))
    assert fhat([3.0], [[1.0]]).item() == pytest.approx(math.sqrt(math.pi) * math.exp(-(1.5**2) / 4), rel=1e-12)
