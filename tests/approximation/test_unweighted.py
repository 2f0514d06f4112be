"""``approximate(weighted=False)``, and high dimensions. Errors are found again by gradient ascent with autograd."""

import warnings

import pytest
import torch
from torch.nn.functional import normalize

import geomnn as gm
from geomnn.approximation import METHODS, _fitted, _growth, _marquardt
from geomnn.approximation._least_squares import Data, Fit
from geomnn.approximation._neurons import Neurons
from tests.helpers import DISK, SPD2, ball_points, largest, on_disk, polar, seeded


def point_at(space, distance, seed=1):
    direction = torch.randn(1, space.dim, dtype=torch.float64, generator=seeded(seed))
    return space.normal_point(space.origin(), distance * normalize(direction))[0]


def gaussian(space, peak):
    return lambda x: torch.exp(-space.sqdist(peak.to(x), x))


def searched_error(network, f, center, radius, starts=48):
    """From the centre, from the rim towards and away from each neuron's u, and from random points."""
    space, (a, u, _, _) = network.space, network.cpu().neurons()
    zeros = torch.zeros(len(u), space.dim, dtype=torch.float64, requires_grad=True)
    (own,) = torch.autograd.grad((a * space.composite_distance(space.normal_point(center, zeros), u)).sum(), zeros)
    others = normalize(torch.randn(starts, space.dim, dtype=torch.float64, generator=seeded(2)))
    sites = torch.cat([normalize(own), -normalize(own), others * torch.linspace(1e-6, 1, starts)[:, None]])
    worst = 0.0
    for step in range(50):
        x = space.normal_point(center, radius * sites.requires_grad_())
        errors = (network(x) - f(x)).abs()
        worst = max(worst, largest(errors))
        moved = sites + 0.25 * 0.92**step * normalize(torch.autograd.grad(errors.sum(), sites)[0])
        sites = (moved / moved.norm(dim=-1, keepdim=True).clamp(min=1)).detach()
    return worst


@pytest.mark.parametrize("method", [name for name, method in METHODS.items() if method.fitted])
def test_each_fitted_method_goes_without_the_factor_in_a_far_ball(method, device):
    center = polar(3, 1)
    f = gaussian(DISK, polar(3.2, 1.02))
    result = gm.approximate(DISK, f, radius=0.8, center=center, tol=0.03, method=method, weighted=False, device=device)
    x, (a, u, b, c) = ball_points(DISK, 0.8, center), (part.cpu() for part in result.network.neurons())
    heights = ((1 - x.square().sum(-1, keepdim=True)) / (x[:, None] - u).square().sum(-1)).log()
    assert largest((a.T * heights - b).tanh() @ c - f(x)) <= 1.05 * result.error <= 1.05 * 0.03
    assert "weighted=False" in repr(result)


@pytest.mark.parametrize("method", ["sampling", "ridgelet"])
def test_the_methods_that_discretise_the_integral_refuse(method):
    with pytest.raises(ValueError, match=f"'{method}' discretises .* auto, refined"):
        gm.approximate(DISK, on_disk, method=method, weighted=False)


def test_a_network_that_is_scaled_down_stays_unweighted():
    result = gm.approximate(DISK, lambda x: (40 * x[:, 0]).sin(), width=3, method="random", weighted=False)
    assert not result.network.weighted
    assert result.error <= result.size


def test_the_tip_of_a_cone_is_found_in_sixteen_dimensions(device):
    space = gm.PoincareBall(16)
    tip = point_at(space, 0.5)

    def f(x):
        return space.dist(tip.to(x), x)

    result = gm.approximate(space, f, width=6, method="random", weighted=False, device=device)
    assert result.size == pytest.approx(1.5, rel=1e-3)
    assert 0.2 < largest(result.network(tip.to(device))) <= 1.001 * result.error


def test_the_error_on_a_crease_is_found_in_six_dimensions():
    """The largest coordinate has creases where any of them tie. Those of one set lie in a linear subspace."""
    space = gm.PoincareBall(6)
    result = gm.approximate(space, lambda x: x.amax(-1), width=16, method="greedy", weighted=False, seed=6)
    ties = torch.cartesian_prod(*[torch.tensor([False, True])] * 6)[1:].repeat(4, 1)
    v, worst = torch.randn(ties.shape, dtype=torch.float64, generator=seeded()) / 3, 0.0
    for step in range(100):
        v = torch.where(ties, (v * ties).sum(-1, keepdim=True) / ties.sum(-1, keepdim=True), v)
        v = (v / v.norm(dim=-1, keepdim=True).clamp(min=1)).detach().requires_grad_()
        x = space.normal_point(space.origin(), v)
        errors = (result.network(x) - x.amax(-1)).abs()
        worst = max(worst, largest(errors))
        v = v + 0.3 * 0.96**step * normalize(torch.autograd.grad(errors.sum(), v)[0])
    assert result.error == pytest.approx(worst, rel=0.005)


@pytest.mark.parametrize(
    ("space", "factor"),
    [
        (gm.Hyperboloid(12, -0.5), 1 - 2j),
        (gm.ComplexBall(5), 1),
        pytest.param(gm.Product(gm.PoincareBall(8), SPD2), 1, marks=pytest.mark.slow),
        pytest.param(gm.SPD(5), 1, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_the_error_is_true_in_a_high_dimension(space, factor, device):
    center = point_at(space, 1.0, seed=3)
    bump = gaussian(space, space.translate(center, point_at(space, 0.3)))

    def f(x):
        return factor * bump(x)

    result = gm.approximate(space, f, center=center, width=6, method="refined", weighted=False, device=device)
    assert searched_error(result.network, f, center, 1.0) <= 1.02 * result.error < 0.5 * abs(factor)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("space", [gm.PoincareBall(10), gm.ComplexBall(5)], ids=str)
def test_boundary_points_move_along_the_gradient_of_the_loss(space, weighted):
    """At the best output weights, the gradient that holds them fixed is that of the projected loss."""
    generator = seeded()
    x, u = space.sample(50, radius=0.5, generator=generator), space.boundary.sample(3, generator=generator)
    a, b, y = (torch.randn(*shape, dtype=torch.float64, generator=generator) for shape in ((3, 1), (3,), (50, 1)))
    weights = torch.linspace(0.5, 1, 50, dtype=torch.float64)
    neurons = Neurons(space, gm.activations.get("tanh"), a, u, b, weighted)
    fit = Fit(neurons, Data(x, y, weights, lambda a: 0 * a[:, 0], 50))
    u = u.clone().requires_grad_()
    heights = space.composite_distance(x[:, None], space.boundary.project(u))[..., 0]
    values = (a.T * heights - b).tanh() * (weighted * space.varrho * heights).exp()
    (gradient,) = torch.autograd.grad((weights[:, None] * (values @ fit.c - y)).square().sum(), u)
    with torch.inference_mode():
        assert largest(_marquardt._descents(fit) + gradient / 2) <= 1e-4 * largest(gradient)


def test_the_budget_counts_the_searches_of_a_high_dimension(monkeypatch):
    """The fits alone would not spend it in a dozen rounds."""
    for module in (_growth, _fitted):
        monkeypatch.setattr(module, "BUDGET", 1e10)
    space = gm.PoincareBall(12)
    with pytest.warns(gm.ConvergenceWarning, match="budget"):
        result = gm.approximate(space, gaussian(space, space.origin()), tol=1e-3, method="random", weighted=False)
    assert len(result.history) <= 8


@pytest.mark.slow
@pytest.mark.parametrize(("dim", "distance"), [(16, 0.5), (32, 0.0)])
def test_a_gaussian_is_met_within_five_percent(dim, distance, device):
    space = gm.PoincareBall(dim)
    f = gaussian(space, point_at(space, distance))
    result = gm.approximate(space, f, tol=0.05, method="refined", weighted=False, device=device)
    assert searched_error(result.network, f, space.origin(), 1.0, 256) <= 0.05


def test_the_weighted_form_warns_where_its_factor_spans_four_orders():
    options = {"f": lambda x: x[:, 0], "width": 2, "method": "random"}
    with pytest.warns(UserWarning, match="radius 10 .* 4 orders of magnitude.*weighted=False") as caught:
        gm.approximate(DISK, radius=10, **options)
    assert caught[0].filename == __file__
    with pytest.warns(gm.ConvergenceWarning, match="too few neurons; weighted=False"):
        gm.approximate(DISK, radius=5, tol=1e-3, **options)
    with warnings.catch_warnings(action="error"):
        gm.approximate(DISK, radius=9, **options)
        gm.approximate(DISK, radius=10, weighted=False, **options)


def test_given_points_warn_by_their_own_range():
    space = gm.Product(DISK, gm.Euclidean(1))
    line = torch.linspace(-1, 1, 9, dtype=torch.float64)
    options = {"f": line, "width": 2, "method": "random"}
    with warnings.catch_warnings(action="error"):
        gm.approximate(space, points=torch.stack([line / 2, 0 * line, 10 * line], -1), **options)
    with pytest.warns(UserWarning, match="these points .* 4 orders of magnitude"):
        gm.approximate(space, points=torch.stack([(5 * line).tanh(), 0 * line, line], -1), **options)
