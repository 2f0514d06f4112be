import dataclasses
import math

import pytest
import torch

import geomnn as gm
from tests.helpers import BLACK_BOXES, DISK, SPD2, ball_points, largest, on_disk, polar


@pytest.mark.parametrize("name", BLACK_BOXES)
def test_coefficients_are_values_of_the_ridgelet_transform_times_weights(name, device):
    """Along b the weight is constant, so within each (a, u) the coefficients are proportional to R."""
    space, f = BLACK_BOXES[name]
    center = space.normal_point(space.origin(), torch.full((space.dim,), 0.2, dtype=torch.float64))
    result = gm.reconstruct(space, f, center=center, tol=1e-9, activation="gaussian", device=device)
    a, u, b, c = result.network.neurons()
    transform = gm.ridgelet_transform(space, f, result.rho, device=device)
    for index in c.abs().topk(5000).indices[::1000]:
        row = (a == a[index]).all(-1) & (u == u[index]).flatten(1).all(-1)
        values = transform(a[index], u[index], b[row])
        weight = c[index] / transform(a[index], u[index], b[index])
        assert weight * result.pairing > 0
        assert largest(c[row] - weight * values) <= 1e-8 * largest(c[row])


def test_a_separable_gamma_gives_its_closed_form(device):
    """For independent normal a and b, a t - b is normal with mean t - 1 and variance 1 + t^2."""

    def gamma(a, u, b):
        return torch.exp(-((a[:, 0] - 1) ** 2 + (b - 1) ** 2) / 2) * (1 + 2j * u[:, 0])

    grid = gm.Grid(boundary=70, scale_base=2, scale_step=0.05, scale_max=10, bias_margin=10, center=polar(0.4, 1))
    network = gm.synthesize(DISK, gamma, grid, activation="gaussian", device=device)
    x = ball_points(DISK, 1, polar(0.4, 1), count=20)
    angle = torch.arange(400, dtype=torch.float64) * (2 * math.pi / 400)
    u = torch.stack([angle.cos(), angle.sin()], -1)
    t = torch.log((1 - (x**2).sum(-1, keepdim=True)) / torch.cdist(x, u) ** 2)
    ridge = 2 * math.pi * torch.exp(t / 2 - (t - 1) ** 2 / (2 * (2 + t**2))) / (2 + t**2).sqrt()
    assert largest(network(x) - (ridge * (1 + 2j * u[:, 0])).mean(-1)) < 1e-12


@pytest.mark.parametrize(
    ("activation", "tol"), [("gaussian", 1e-5), ("tanh", 1e-4), ("softplus", 1e-3), ("relu", 1e-2)]
)
def test_any_gamma_takes_the_same_values_as_the_closed_form_route(activation, tol, device):
    """A wrapped transform is sampled node by node and its tails are summed term by term."""
    center, target = polar(0.5, 2), gm.targets.heat_kernel(DISK, 0.1, polar(0.3, 1))
    result = gm.reconstruct(DISK, target, radius=0.5, center=center, tol=tol, activation=activation, device=device)
    transform = gm.ridgelet_transform(DISK, target, result.rho, device=device)
    closed = gm.synthesize(DISK, transform, result.grid, activation=activation)
    sampled = gm.synthesize(
        DISK, lambda *node: transform(*node), result.grid, activation=activation, tol=1e-8, device=device
    )
    x = ball_points(DISK, 0.5, center, count=100)
    assert closed.width == sampled.width == 2 * result.network.width
    assert largest(closed(x) / result.pairing - target(x)) <= tol
    assert largest((closed(x) - sampled(x)) / result.pairing) <= (tol if activation == "relu" else 1e-7)


def test_directions_on_spd_cover_the_plane():
    grid = gm.Grid(boundary=2, directions=12, scale_base=2, scale_step=0.08, scale_max=10)

    def gamma(a, u, b):
        return torch.exp(-((a[:, 0] - 0.5) ** 2 + a[:, 1] ** 2 + b**2) / 2)

    value = gm.synthesize(SPD2, gamma, grid, activation="gaussian")(SPD2.origin())
    assert float(value) == pytest.approx(2 * math.pi**1.5, rel=1e-12)


def test_a_gamma_that_does_not_decay_warns():
    with pytest.warns(gm.ConvergenceWarning, match="decays too slowly"):
        gm.synthesize(DISK, lambda a, u, b: 1 / (1 + b.abs()), gm.Grid(boundary=2, scale_max=1))


def test_ridgelet_transform_broadcasts_and_is_linear_in_a_complex_f(device):
    rho = gm.GaussianDerivative(4, 1.5)
    a, b = torch.tensor([0, 1e-3, -0.7, 5, 300])[:, None, None], torch.tensor([-40, 0.0, 2])
    real = gm.ridgelet_transform(DISK, on_disk, rho, device=device)(a, [0, 1], b)
    both = gm.ridgelet_transform(DISK, lambda x: (2 - 1j) * on_disk(x), rho, device=device)(a, [0, 1], b)
    assert real.shape == (5, 3)
    assert real.dtype == torch.float64
    assert largest(real) > 1e-3
    assert largest(both - (2 - 1j) * real) < 1e-14


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"bias_step": 0}, ValueError, "bias_step"),
        ({"boundary": 10**9}, ValueError, "max_width"),
        ({"knot_step": 0.1}, ValueError, "homogeneous"),
        ({"center": [2, 0]}, ValueError, "center is outside"),
        ({}, ValueError, "gamma must return one value for each row"),
    ],
)
def test_bad_grids_and_gammas_are_refused(changes, error, message):
    with pytest.raises(error, match=message):
        gm.synthesize(DISK, lambda a, u, b: a, dataclasses.replace(gm.Grid(), **changes))
