"""The hand-written derivative of the ball's maps in the curvature, against mpmath and the plain formulas."""

import mpmath
import pytest
import torch

import geomnn as gm
from geomnn._numerics.smooth import coth_excess
from tests.helpers import largest, seeded
from tests.zoo import normal, rounded, twin

both_dtypes = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
every_map = pytest.mark.parametrize("name", ["dist", "sqdist", "cdist", "exp", "log"])
DIM = 6


def by_hand_and_by_formula(name, size, x, second, weights):
    def loss(curvature):
        return (getattr(gm.PoincareBall(DIM, curvature), name)(x, second) * weights).sum()

    curvature = torch.tensor(-size, dtype=torch.float64, device=x.device, requires_grad=True)
    return torch.autograd.grad(loss(curvature), curvature)[0].item(), torch.func.grad(loss)(curvature.detach()).item()


def by_mpmath(name, size, x, second):
    with mpmath.workdps(60):
        step = size * mpmath.mpf(10) ** -22
        balls = (twin(gm.PoincareBall(DIM), -size + k * step) for k in (-1, 1))
        low, high = (getattr(ball, name.removeprefix("c"))(x, second) for ball in balls)
        return rounded((high - low) / (2 * step))


@every_map
@both_dtypes
@pytest.mark.parametrize("size", [2.0**-40, 1.0, 64.0])
def test_the_gradient_is_accurate_from_the_origin_to_the_rim(name, dtype, size, device):
    """The radii are shares of the ball's. Rounding ``c |x|^2`` costs a factor of one over the gap."""
    generator, eps = seeded(), torch.finfo(dtype).eps
    near_rim = 1 - eps**0.5
    for radii in [(0, 1e-6), (1e-6, 2e-6), (0.02, 0.1), (0.2, 0.3), (0.5, 0.8), (0.3, near_rim), (near_rim, near_rim)]:
        directions = torch.nn.functional.normalize(normal(generator, 2, DIM), dim=-1)
        x, y = (directions * directions.new_tensor(radii)[:, None] / size**0.5).to(dtype)
        second = gm.PoincareBall(DIM, -size).log(x, y) / 2 if name == "exp" else y
        expected = by_mpmath(name, size, x, second)
        weights = expected.sign().to(device, dtype)
        found, _ = by_hand_and_by_formula(name, size, x[None].to(device), second[None].to(device), weights)
        assert abs(found / expected.abs().sum() - 1) < 16 * eps / (1 - max(radii) ** 2), radii


@every_map
@both_dtypes
def test_the_gradient_is_zero_at_zero_distance(name, dtype, device):
    for radius in (0, 0.5, 1 - 2 * torch.finfo(dtype).eps):
        x = radius * torch.eye(1, DIM, dtype=dtype, device=device)
        assert by_hand_and_by_formula(name, 1.0, x, 0 * x if name == "exp" else x, 1.0) == (0, 0)


@both_dtypes
@pytest.mark.parametrize("length", [50, 1e4, 1e25])
def test_a_step_onto_the_rim_has_the_gradient_of_the_rim(dtype, length, device):
    """From the origin it ends at ``v / (|v| sqrt(c))``, and ``c^(-1/2)`` has the derivative ``1 / 16`` in K = -4."""
    v = length * torch.eye(1, DIM, dtype=dtype, device=device)
    for found in by_hand_and_by_formula("exp", 4.0, 0 * v, v, 1.0):
        assert found == pytest.approx(1 / 16, rel=16 * torch.finfo(dtype).eps)


@every_map
def test_all_gradients_of_a_broadcast_batch_are_those_of_the_formula(name, device):
    ball = gm.PoincareBall(DIM, -0.7, learnable=True).to(device)
    x, y = ball.sample(12, radius=4, generator=seeded(), device=device).detach().split([8, 4])
    inputs = [x.view(4, 2, 1, DIM).requires_grad_(), y.requires_grad_()]
    value = getattr(ball, name)(*inputs)
    weights = normal(seeded(), *value.shape).to(device)
    # A backward pass that keeps its graph takes the formula.
    found, expected = (
        torch.autograd.grad(value, [*inputs, ball.log_curvature], weights, retain_graph=True, create_graph=keeps)
        for keeps in (False, True)
    )
    for part, reference in zip(found, expected, strict=True):
        assert largest(part - reference.detach()) < 1e-12 * largest(reference.detach())


@every_map
def test_a_learnt_curvature_keeps_few_arrays_for_the_backward_pass(name):
    """The formulas keep dozens, for their series."""
    ball, kept = gm.PoincareBall(DIM, learnable=True), []
    x, y = ball.sample(40, generator=seeded()).detach().chunk(2)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t.numel()) or t, lambda t: t):
        getattr(ball, name)(x, y)
    assert sum(kept) < 6 * x.numel()


@both_dtypes
def test_coth_excess_is_accurate_on_both_sides_of_its_seam(dtype):
    s = torch.cat([torch.logspace(-12, 9, 22), torch.linspace(0.5, 4, 29)]).to(dtype)
    with mpmath.workdps(60):
        expected = rounded([(t * mpmath.coth(t) - 1) / t**2 for t in map(mpmath.mpf, s.tolist())])
    assert largest(coth_excess(s, s.tanh()) / expected - 1) < 4 * torch.finfo(dtype).eps
    assert coth_excess(0 * s[0], 0 * s[0]).item() == pytest.approx(1 / 3, rel=torch.finfo(dtype).eps)
