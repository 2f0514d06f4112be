import dataclasses
import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import geomnn as gm
from tests.helpers import (
    BLACK_BOXES,
    DISK,
    SPD2,
    ball_points,
    gaussian,
    largest,
    on_disk,
    on_spd,
    polar,
    seeded,
    tensor,
    true_error,
)


def meets(result, f, tol, radius=1.0, center=None):
    """The tolerance holds on other points too, and the reported error is close to what they show."""
    error = true_error(result, f, radius, center)
    return result.converged and max(error, result.error) <= tol and error <= 2 * result.error + 1e-15 * result.tol


@pytest.mark.parametrize(
    ("name", "activation", "target"),
    [
        *[("disk", activation, 1e-13) for activation in ("gaussian", "tanh", "sigmoid", "softplus")],
        ("disk", "relu", 1e-6),
        ("disk", "step", 1e-3),
        ("spd", "gaussian", 1e-10),
        ("spd", "tanh", 1e-8),
        ("spd", "relu", 1e-6),
    ],
)
def test_default_tolerance_reaches_the_documented_accuracy(name, activation, target, device):
    (space, f), radius = BLACK_BOXES[name], {"disk": 1.5, "spd": 1.0}[name]
    result = gm.reconstruct(space, f, radius=radius, activation=activation, device=device)
    assert meets(result, f, target, radius)
    assert (result.network.width, result.error) in [step[:2] for step in result.history]
    assert result.network.u.device.type == device.type


def gap(x):
    return 1 - (x**2).sum(-1)


OTHER_SHAPES = {
    "narrow": gaussian(DISK, polar(0.9, 4), 25),
    "wide": lambda x: gaussian(DISK, polar(0.8, 1), 1 / 8)(x) * torch.sin(2 * x[:, 1] + 1),
    "oscillating": lambda x: on_disk(x) * torch.cos(12 * x[:, 0]),
    "polynomial": lambda x: gap(x) ** 4 * (x[:, 0] + 0.3),
    "too slow for float64": lambda x: gap(x) * (x[:, 0] + 0.3),
    "complex": lambda x: on_disk(x) * torch.exp(3j * x[:, 1]),
    "mostly outside the ball": gaussian(DISK, polar(3, 2), 2),
}


@pytest.mark.parametrize("name", OTHER_SHAPES)
def test_other_shapes_on_the_disk(name, device):
    f = OTHER_SHAPES[name]
    assert meets(gm.reconstruct(DISK, f, radius=1.5, tol=1e-13, device=device), f, 1e-13, 1.5)


@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(
    distance=st.floats(0, 4),
    offset=st.floats(0, 1.5),
    angle=st.floats(0, 6.3),
    log_rate=st.floats(-1, 2),
    radius=st.floats(0.05, 2.5),
    digits=st.floats(1, 11),
    activation=st.sampled_from(["gaussian", "tanh", "sigmoid", "softplus"]),
)
def test_any_centre_radius_and_tolerance(distance, offset, angle, log_rate, radius, digits, activation, device):
    center = polar(distance, 1.0)
    peak = DISK.normal_point(center, offset * tensor([math.cos(angle), math.sin(angle)]))

    def f(x):
        return gaussian(DISK, peak, math.exp(log_rate))(x) - gaussian(DISK, center, 2)(x) / 2

    result = gm.reconstruct(
        DISK, f, radius=radius, center=center, tol=10**-digits, activation=activation, device=device
    )
    assert meets(result, f, 10**-digits, radius, center)


def test_spd_centre_of_any_scale_and_shape(device):
    center = 1e6 * tensor([[30, 8], [8, 5]])

    def f(x):
        return gaussian(SPD2, 1.3 * center)(x) * torch.exp(2j * x[:, 0, 1] / (x[:, 0, 0] + x[:, 1, 1]))

    assert meets(gm.reconstruct(SPD2, f, radius=1.4, center=center, tol=1e-7, device=device), f, 1e-7, 1.4, center)


def test_spd_tail_towards_singular_matrices(device):
    def f(x):
        return torch.linalg.det(x) * torch.exp(2 - x[:, 0, 0] - 1.5 * x[:, 1, 1])

    assert meets(gm.reconstruct(SPD2, f, tol=1e-7, activation="gaussian", device=device), f, 1e-7)


@pytest.mark.parametrize(
    "space", [gm.PoincareBall(2, -1e-4), gm.PoincareBall(2, -9), gm.PoincareBall(3), gm.PoincareBall(1)], ids=repr
)
def test_other_curvatures_and_dimensions(space, device):
    f = gaussian(space, torch.full((space.dim,), 0.08, dtype=torch.float64), 6)
    assert meets(gm.reconstruct(space, f, radius=0.5, tol=1e-9, device=device), f, 1e-9, 0.5)


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_default_tolerance_is_relative(size):
    def f(x):
        return size * on_disk(x)

    assert meets(gm.reconstruct(DISK, f, activation="gaussian"), f, 1e-13 * size)


def test_default_tolerance_respects_the_noise_in_f():
    result = gm.reconstruct(DISK, lambda x: on_disk(x).float())
    assert result.converged
    assert true_error(result, on_disk, 1) < 1e-5


def test_zero_function_gives_the_zero_network():
    result = gm.reconstruct(SPD2, lambda x: torch.zeros(len(x)))
    assert result.converged
    assert result.error == largest(result.network(ball_points(SPD2, 1, count=10))) == 0


def test_known_transform_spares_the_calls_of_f(device):
    target, calls = gm.targets.wishart(SPD2, 2, [[1.5, 0.4], [0.4, 0.8]]), []

    def counted(x):
        calls.append(len(x))
        return target(x)

    result = gm.reconstruct(SPD2, gm.Target(counted, target.transform), activation="gaussian", device=device)
    assert meets(result, target, 1e-10)
    assert sum(calls) < 200_000


def test_unnormalised_network_carries_the_pairing():
    rho = gm.GaussianDerivative(8, 1.2)
    result = gm.reconstruct(DISK, on_disk, tol=1e-7, activation="gaussian", rho=rho, normalize=False)
    pairing = math.gamma(4) * (2 / (1 + 1.2**2)) ** 4 / math.sqrt(2 * math.pi)
    assert (result.rho, result.pairing) == (rho, pytest.approx(pairing, rel=1e-14))
    assert true_error(result, lambda x: pairing * on_disk(x), 1) <= 2 * pairing * result.error <= 2e-7 * pairing


def test_a_given_grid_is_kept_and_one_axis_can_be_studied():
    options = {"radius": 1.2, "center": polar(0.3, 2), "tol": 1e-10}
    first = gm.reconstruct(DISK, on_disk, **options)
    again = gm.reconstruct(DISK, on_disk, grid=first.grid, **options)
    assert (again.grid, again.network.width, len(again.history)) == (first.grid, first.network.width, 1)
    assert again.converged
    with pytest.warns(gm.ConvergenceWarning, match="given grid"):
        errors = [
            gm.reconstruct(DISK, on_disk, grid=dataclasses.replace(first.grid, boundary=n), **options).error
            for n in (8, 16, 24)
        ]
    assert errors[0] > 20 * errors[1] > 400 * errors[2]


def test_a_grid_brings_its_ball_and_the_error_is_measured_there():
    f, center = gaussian(DISK, polar(2, 0.4), 2), polar(0.5, 0)
    grid = dataclasses.replace(gm.reconstruct(DISK, f, radius=2, center=center, tol=1e-6).grid, boundary=30)
    result = gm.reconstruct(DISK, f, grid=grid, tol=1.0)
    assert result.error == pytest.approx(true_error(result, f, 2, center), rel=0.1)
    for conflict in ({"radius": 1.0}, {"center": [0, 0]}):
        with pytest.raises(ValueError, match="contradicts the grid"):
            gm.reconstruct(DISK, f, grid=grid, **conflict)


TROUBLE_OUTSIDE = {
    "a far bump": lambda x: on_disk(x) + gaussian(DISK, polar(6, 3))(x),
    "a far kink": lambda x: gaussian(DISK, polar(0.3, 1), 0.1)(x) * (DISK.sqdist(x, 0 * x) / 25 - 1).abs(),
    "a tail that is barely square-integrable": lambda x: (1 - (x**2).sum(-1)) ** 0.6 * (1 + x[:, 0]),
}


@pytest.mark.parametrize("name", TROUBLE_OUTSIDE)
def test_trouble_outside_the_ball_costs_no_digits(name, device):
    f = TROUBLE_OUTSIDE[name]
    assert meets(gm.reconstruct(DISK, f, radius=1.5, tol=1e-13, device=device), f, 1e-13, 1.5)


def test_a_spike_that_the_probes_miss_shows_in_the_error():
    with pytest.warns(gm.ConvergenceWarning):
        result = gm.reconstruct(
            DISK, lambda x: on_disk(x) + gaussian(DISK, polar(1.2, 2), 4e4)(x), radius=1.5, tol=1e-6
        )
    assert result.error >= 0.9 * abs(result.network(polar(1.2, 2)) - on_disk(polar(1.2, 2)[None]) - 1)


def test_an_ordinary_function_is_not_faded():
    assert not gm.reconstruct(DISK, on_disk).faded
    assert gm.reconstruct(DISK, TROUBLE_OUTSIDE["a far bump"], tol=1e-6).faded


@pytest.mark.parametrize("angle", [0, 2, 4])
def test_a_tiny_lone_bump_is_not_taken_for_the_zero_function(angle):
    def f(x):
        return (1 - DISK.sqdist(polar(1.2, angle), x) / 0.03**2).clamp(min=0) ** 8

    with pytest.warns(gm.ConvergenceWarning, match="too fine|limits on work"):
        result = gm.reconstruct(DISK, f, radius=1.5, max_width=3e5)
    assert result.error >= abs(result.network(polar(1.2, angle)) - 1) / 2


@pytest.mark.parametrize(
    "space", [gm.Hyperboloid(2), gm.Hyperboloid(2, -0.2, learnable=True), gm.Hyperboloid(3, -4)], ids=repr
)
def test_the_hyperboloid_reconstructs_like_the_ball(space, device):
    center, peak = space.sample(2, radius=0.4, generator=seeded())
    tol = 1e-13 if space.dim == 2 else 1e-8

    def f(x):
        return gaussian(space, peak, 4)(x) * torch.cos(x[:, 1] / x[:, 0])

    assert meets(gm.reconstruct(space, f, radius=0.7, center=center, tol=tol, device=device), f, tol, 0.7, center)


def test_a_network_keeps_the_curvature_that_it_was_built_for():
    space = gm.PoincareBall(2, -2, learnable=True)
    network = gm.reconstruct(space, gm.targets.bump(space), tol=1e-6).network
    before = network([0.1, 0.2])
    space.log_curvature.data.zero_()
    assert network([0.1, 0.2]) == before


def test_runs_repeat_and_leave_the_global_generator_alone():
    state = torch.get_rng_state()
    first, second = (gm.reconstruct(SPD2, on_spd, tol=1e-3) for _ in range(2))
    assert torch.equal(state, torch.get_rng_state())
    assert first.error == second.error
    assert torch.equal(first.network.neurons()[3], second.network.neurons()[3])


def test_numpy_function_and_one_that_overwrites_its_input(device):
    def g(x):
        x **= 2
        return (1 - x.sum(-1)) ** 6 * np.cos(x[:, 0])

    f = gm.from_numpy(g)
    assert meets(
        gm.reconstruct(DISK, f, center=np.array([0.1, 0.0]), tol=1e-10, device=device), f, 1e-10, 1, tensor([0.1, 0])
    )


OWN_ACTIVATIONS = {
    "erf": (gm.Activation(torch.erf, lambda w: -2j * torch.exp(-(w**2) / 4) / w, 1, "odd"), 1e-12),
    "sech": (gm.Activation(lambda z: 1 / z.cosh(), lambda w: math.pi / torch.cosh(math.pi * w / 2), 0, "even"), 1e-12),
    "abs": (gm.Activation(torch.abs, lambda w: -2 / w**2, 2, "even"), 1e-6),
    "squared relu": (gm.Activation(lambda z: z.relu() ** 2, lambda w: 2j / w**3, 3, "odd"), 1e-8),
    "kinked and decaying": (gm.Activation(lambda z: torch.exp(-z.abs()), lambda w: 2 / (1 + w**2), 0, "even"), 1e-2),
}


@pytest.mark.parametrize("name", OWN_ACTIVATIONS)
def test_own_activation(name, device):
    activation, tol = OWN_ACTIVATIONS[name]
    assert meets(gm.reconstruct(DISK, on_disk, tol=tol, activation=activation, device=device), on_disk, tol)
