"""The weighted Fréchet mean."""

import math

import pytest
import torch

import geomnn as gm
from tests.helpers import DISK, largest, seeded, tensor
from tests.zoo import every_manifold, label, normal, rounded, twin


@every_manifold
def test_mean_is_the_exact_one(manifold, device):
    x, weights = manifold.sample(3, generator=seeded(), device=device), [0.2, 3.0, 1.0]
    expected = rounded(twin(manifold, digits=20).mean(x, weights))
    assert largest(manifold.mean(x, weights).cpu() - expected) < 1e-14 * max(1, largest(expected))
    assert manifold.mean(x.float()).dtype == torch.float32


@pytest.mark.parametrize("manifold", [gm.PoincareBall(2), gm.Hyperboloid(8), gm.SPD(3), gm.SPD(6)], ids=label)
@pytest.mark.parametrize("radius", [1e-9, 3, 12])
@pytest.mark.parametrize("count", [1, 2, 3, 50])
def test_mean_settles_for_tight_and_widely_spread_points(manifold, radius, count):
    x = manifold.sample(8 * count, radius=radius, generator=seeded()).unflatten(0, (count, 8))
    mean = manifold.mean(x)
    pull = manifold.log(mean, x).mean(0)
    assert largest(manifold.inner(mean, pull, pull).sqrt()) < (1e-8 if radius > 3 else 1e-13)


def test_mean_of_points_around_the_equator_is_a_pole_and_not_a_saddle():
    x = [[math.cos(angle), math.sin(angle), 0] for angle in (0, 2 * math.pi / 3, 4 * math.pi / 3)]
    assert largest(gm.Sphere(2).mean(x).abs() - tensor([0, 0, 1])) < 1e-14


def test_mean_of_commuting_matrices_is_geometric():
    x = torch.diag_embed(tensor([[1e-12, 4, 1, 9], [1e-8, 1, 1, 1e6]]))
    for manifold in (gm.SPD(4), gm.SPDLogEuclidean(4)):
        assert manifold.mean(x).diagonal().tolist() == pytest.approx([1e-10, 2, 1, 3e3], rel=1e-13, abs=0)


@every_manifold
@pytest.mark.parametrize("spread", [0.0, 0.3])
def test_mean_has_first_and_second_derivatives(manifold, spread, device):
    """With no spread the points coincide, and the search has nothing to do."""
    generator = seeded()
    start, move = (normal(generator, 3, manifold.dim).to(device) / manifold.dim**0.5 for _ in range(2))
    x = manifold.normal_point(manifold.origin(device=device), spread * start)
    v = manifold.log(x, manifold.normal_point(x, move / 3))
    weights, probe = tensor([[1, 2, 3], [1, -1, 0.5]]).to(device), normal(generator, *manifold.point_shape).to(device)

    def height(t):
        return (manifold.mean(manifold.exp(x, t * v), weights[0] + t * weights[1]) * probe).sum()

    times = tensor([-0.02, -0.01, 0, 0.01, 0.02]).to(device)
    moved = torch.stack([manifold.exp(x, t * v) for t in times], 1)
    means = manifold.mean(moved, weights[0, :, None] + weights[1].outer(times))
    values = (means * probe).flatten(1).sum(1).cpu()
    time = x.new_zeros((), requires_grad=True)
    (first,) = torch.autograd.grad(height(time), time, create_graph=True)
    assert first.item() == pytest.approx(float(values @ tensor([1, -8, 0, 8, -1])) / 0.12, abs=1e-8)
    second = float(values @ tensor([-1, 16, -30, 16, -1])) / 12e-4
    assert torch.autograd.grad(first, time)[0].item() == pytest.approx(second, abs=1e-7)


@pytest.mark.parametrize("kind", [gm.PoincareBall, gm.Hyperboloid, gm.Sphere])
def test_mean_has_a_gradient_in_the_curvature(kind):
    x = kind(2).sample(4, generator=seeded())
    curvature = torch.tensor(kind(2).curvature, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda k: kind(2, k).mean(x), curvature)


@pytest.mark.parametrize("manifold", [DISK, gm.SPD(4)], ids=label)
def test_a_batch_of_means_equals_each_alone_and_vmap(manifold):
    x = manifold.sample(12, generator=seeded()).unflatten(0, (4, 3)).requires_grad_()
    weights = torch.rand(4, 3, dtype=torch.float64, generator=seeded())
    means = manifold.mean(x, weights)
    assert largest(means[1] - manifold.mean(x[:, 1], weights[:, 1])) < 1e-14
    gradient = torch.func.vmap(torch.func.grad(lambda x, w: manifold.mean(x, w).sum()), 1, 1)(x, weights)
    assert largest(gradient - torch.autograd.grad(means.sum(), x)[0]) < 1e-13

    def height(weights):
        return manifold.mean(x[:, 0].detach(), weights).sum()

    expected = torch.autograd.functional.hessian(height, weights[:, 0])
    assert largest(torch.func.jacfwd(torch.func.jacfwd(height))(weights[:, 0]) - expected) < 1e-12


@pytest.mark.parametrize(
    ("count", "weights", "message"),
    [
        (0, None, "at least one point"),
        (2, [1, 2, 3], r"weights must have shape \(2,\)"),
        (2, [1, -1], r"weights\[1\] is -1"),
        (2, [math.nan, 1], r"weights\[0\] is nan"),
        (2, [0, 0], "all zero"),
    ],
)
def test_bad_weights_are_named(count, weights, message):
    with pytest.raises(ValueError, match=message):
        DISK.mean(DISK.sample(count), weights)


def test_a_mean_that_float64_cannot_place_warns():
    with pytest.warns(gm.ConvergenceWarning, match="settled only"):
        DISK.mean(DISK.sample(5, center=[0.6 * math.tanh(16), 0.8 * math.tanh(16)], generator=seeded()))
