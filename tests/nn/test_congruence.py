"""The learnt congruence, against NumPy and SciPy."""

import math

import numpy as np
import pytest
import scipy.linalg
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.func import functional_call

import geomnn as gm
from geomnn import nn
from tests.helpers import largest, seeded

AFFINE = [gm.SPD(1), gm.SPD(2), gm.SPD(4), gm.HPD(1), gm.HPD(3)]
every_space = pytest.mark.parametrize("space", [*AFFINE, gm.SPDLogEuclidean(3)], ids=str)


def layer_on(space, device, size=1.0):
    layer = nn.Congruence(space).double()
    with torch.no_grad():
        layer.generator.normal_(std=size, generator=seeded(3))
    return layer.to(device)


def matrices(space, value):
    """As NumPy's matrices, which are complex on HPD."""
    value = value.detach().cpu().numpy()
    return value @ np.array([1, 1j]) if len(space.point_shape) == 3 else value


@every_space
def test_it_starts_as_the_identity(space, device):
    x = space.sample(5, radius=3, generator=seeded(), device=device)
    assert largest(nn.Congruence(space).to(device)(x) - x) < 1e-14


@every_space
def test_it_is_the_documented_congruence(space, device):
    layer, x = layer_on(space, device, 0.5), space.sample(6, generator=seeded(), device=device).unflatten(0, (2, 3))
    a, eye = matrices(space, layer.generator), np.eye(space.n)
    skew = (a - a.conj().T) / 2
    cayley = (eye + skew / 4) @ np.linalg.inv(eye - skew / 4)
    g = scipy.linalg.expm(a - skew) @ cayley @ cayley
    np.testing.assert_allclose(matrices(space, layer.weight), g, atol=1e-12)
    np.testing.assert_allclose(matrices(space, layer(x)), g @ matrices(space, x) @ g.conj().T, atol=1e-12)


@pytest.mark.parametrize("space", AFFINE, ids=str)
def test_it_is_an_isometry_of_the_affine_invariant_metric(space, device):
    layer = layer_on(space, device)
    x, y = space.sample(20, radius=2, generator=seeded(), device=device).chunk(2)
    assert space.dist(layer(x), x).min() > 0.1
    assert largest(space.dist(layer(x), layer(y)) - space.dist(x, y)) < 1e-10


def test_it_reaches_a_matrix_that_is_no_real_exponential(device):
    """diag(-2, -3) has no real logarithm. It is a half turn and then a stretch."""
    layer = nn.Congruence(gm.SPD(2)).to(device, torch.float64)
    layer.load_state_dict({"generator": torch.tensor([[math.log(2), -4], [4, math.log(3)]], dtype=torch.float64)})
    np.testing.assert_allclose(layer.weight.detach().cpu(), np.diag([-2, -3]), atol=1e-14)


@pytest.mark.parametrize("space", [gm.SPD(4), gm.HPD(2)], ids=str)
def test_it_recovers_a_planted_congruence(space, device):
    planted = space.origin() + 0.4 * torch.randn(space.point_shape, generator=seeded(5), dtype=torch.float64)
    g, x = matrices(space, planted), space.sample(30, radius=2, generator=seeded())
    y = torch.from_numpy(g @ matrices(space, x) @ g.conj().T)
    x, y = x.to(device), (torch.view_as_real(y) if y.is_complex() else y).to(device)
    layer = nn.Congruence(space).to(device, torch.float64)
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=80, tolerance_change=0, line_search_fn="strong_wolfe")

    def closure():
        optimiser.zero_grad()
        loss = space.sqdist(layer(x), y).mean()
        loss.backward()
        return loss

    optimiser.step(closure)
    # The map fixes G only up to a number of modulus one.
    ratio = np.linalg.solve(g, matrices(space, layer.weight))
    assert abs(ratio[0, 0]) == pytest.approx(1, abs=1e-5)
    np.testing.assert_allclose(ratio, ratio[0, 0] * np.eye(space.n), atol=1e-5)


@every_space
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_its_results_are_points_when_it_is_trained_towards_a_singular_matrix(space, dtype, device):
    layer = nn.Congruence(space).to(device, dtype)
    x = space.sample(8, generator=seeded(), dtype=dtype, device=device)
    optimiser = torch.optim.Adam(layer.parameters(), lr=1.0)
    for _ in range(12):
        optimiser.zero_grad()
        layer(x)[:, 0, 0].sum().log().backward()
        optimiser.step()
    assert layer(x).dtype == dtype
    assert layer(x)[:, 0, 0].max() < 1e-3
    space.check_point(layer(x))


@pytest.mark.parametrize("space", [gm.SPD(2), gm.SPD(4), gm.HPD(2)], ids=str)
@pytest.mark.parametrize("size", [0.0, 0.5])
def test_two_derivatives_are_right_at_the_start_and_later(space, size, device):
    layer, x = layer_on(space, device, size), space.sample(2, generator=seeded(), device=device)

    def function(generator, x):
        return functional_call(layer, {"generator": generator}, (x,))

    inputs = layer.generator, x.requires_grad_()
    assert gradcheck(function, inputs, fast_mode=True, check_forward_ad=True)
    assert gradgradcheck(function, inputs, fast_mode=True, check_fwd_over_rev=True)


def test_a_residual_network_checks_it_as_a_base_map():
    field = nn.ConstantField(gm.SPD(3))
    assert nn.RResNet([field], [nn.Congruence(gm.SPD(3))])(torch.eye(3)).shape == (3, 3)
    with pytest.raises(ValueError, match=r"its base map gives points of SPD\(n=2\)"):
        nn.RResNet([field], [nn.Congruence(gm.SPD(2))])
    with pytest.raises(TypeError, match="Congruence gives points"):
        nn.RResNet([nn.Congruence(gm.SPD(3))])


def test_bad_input_is_named():
    with pytest.raises(TypeError, match=r"manifold must be a geomnn\.SPD or .*HPD, not PoincareBall"):
        nn.Congruence(gm.PoincareBall(2))
    with pytest.raises(ValueError, match=r"x must have shape \(\.\.\., 3, 3\)"):
        nn.Congruence(gm.SPD(3))(torch.eye(2))
