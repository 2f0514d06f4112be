"""``approximate``. Errors are measured again on other points, among them the kinks that it was not told about."""

import functools
import math
import warnings

import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn._catalogue import SETTINGS
from geomnn.approximation import METHODS, _fitted, _growth
from tests.helpers import DISK, SPD2, ball_points, largest, neuron_sum, on_disk, on_spd, polar, seeded, tensor

TIP = polar(0.43, 2.2)


def cone(x):
    return DISK.dist(TIP.to(x), x)


def error_of(result, f, radius, center=None, kink=None):
    space = result.network.space
    x = ball_points(space, radius, center)
    if kink is not None:
        x = torch.cat([x, kink[None], *(space.sample(300, radius=r, center=kink) for r in (1e-1, 1e-2, 1e-3))])
    x = x.to(result.network.u.device)
    return largest(result.network(x) - f(x))


def check(result, f, radius, center=None, kink=None):
    error = error_of(result, f, radius, center, kink)
    assert result.converged
    assert error <= result.tol
    assert error <= 1.05 * result.error + 1e-15


def inside_only(f, space, radius, center):
    def guarded(x):
        assert x.dtype == torch.float64
        assert space.dist(center.to(x), x).max() <= radius
        return f(x)

    return guarded


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("name", "target", "tol", "most"),
    [
        ("disk", "mix", 1e-3, 50),
        ("disk", "cone", 1e-2, 400),
        ("spd", "mix", 1e-3, 60),
        pytest.param("disk", "mix", 1e-6, 200, marks=pytest.mark.slow),
        pytest.param("disk", "mix", 1e-10, 700, marks=pytest.mark.slow),
        pytest.param("disk", "cone", 1e-3, 2500, marks=pytest.mark.slow),
        pytest.param("spd", "mix", 1e-6, 700, marks=pytest.mark.slow),
    ],
)
def test_auto_needs_few_neurons(name, target, tol, most, device):
    space, radius, targets = SETTINGS[name]
    result = gm.approximate(space, targets[target], radius=radius, tol=tol, device=device)
    check(result, targets[target], radius, kink=polar(0.6, 0) if target == "cone" else None)
    assert result.network.width <= most
    assert result.history[-1][:2] == (result.network.width, result.error)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_stays_in_a_far_ball_and_is_a_sum_of_neurons(method, device):
    center, tip = polar(3, 1), polar(3.2, 1.02)

    def f(x):
        return DISK.dist(tip.to(x), x)

    guarded, tol = inside_only(f, DISK, 0.8, center), {"sampling": 1.0}.get(method, 0.06)
    result = gm.approximate(DISK, guarded, radius=0.8, center=center, tol=tol, method=method, device=device)
    check(result, f, 0.8, center, tip)
    x = ball_points(DISK, 0.8, center, count=4)
    assert largest(neuron_sum(result.network, x) - result.network(x.to(device)).cpu()) < 1e-8


@pytest.mark.parametrize(
    ("space", "center"),
    [
        (gm.PoincareBall(3), [0.2, 0.0, -0.1]),
        (gm.PoincareBall(2, -0.2), [1.0, 0.5]),
        (gm.Hyperboloid(2, -2.0), None),
        (gm.Euclidean(1), [40.0]),
        (gm.Euclidean(2), [5.0, -3.0]),
        (SPD2, [[300.0, 20.0], [20.0, 5.0]]),
    ],
    ids=str,
)
def test_other_spaces_and_centres(space, center, device):
    center = space.origin() if center is None else tensor(center)
    peak = space.normal_point(center, torch.full((space.dim,), 0.2, dtype=torch.float64))

    def f(x):
        return torch.cos(2 * space.dist(peak.to(x), x))

    guarded = inside_only(f, space, 0.7, center)
    options = {"radius": 0.7, "center": center, "tol": 1e-2, "method": "refined", "device": device}
    check(gm.approximate(space, guarded, **options), f, 0.7, center)


@pytest.mark.parametrize("activation", gm.activations.NAMES)
def test_every_activation_meets_its_default_tolerance(activation, device):
    check(
        gm.approximate(DISK, on_disk, radius=0.6, activation=activation, method="refined", device=device), on_disk, 0.6
    )


@pytest.mark.parametrize("factor", [1e-120, 1e120, 1 - 2j])
def test_the_size_of_f_does_not_matter(factor, device):
    def f(x):
        return factor * on_disk(x)

    result = gm.approximate(DISK, f, tol=1e-3 * abs(factor), method="greedy", device=device)
    assert result.network.width < 100
    assert error_of(result, f, 1) <= 1e-3 * abs(factor)


@pytest.mark.parametrize("method", ["auto", "random", "importance", "sampling", "ridgelet"])
def test_the_zero_function(method):
    result = gm.approximate(DISK, lambda x: torch.zeros(len(x)), method=method)
    assert (result.converged, result.error) == (True, 0)
    assert not result.network(tensor([[0.1, 0.2]])).any()


def test_a_crease_along_a_curve_is_found():
    def f(x):
        return (x[:, 1] - 0.1 - x[:, 0] ** 2).abs()

    result, along = gm.approximate(DISK, f, radius=0.8, tol=1e-2, method="greedy"), torch.linspace(-0.28, 0.28, 5000)
    crease = torch.stack([along, 0.1 + along**2], -1).double()
    assert largest(result.network(crease) - f(crease)) <= 1.05 * result.error
    check(result, f, 0.8)


@pytest.mark.parametrize("seed", range(8))
def test_a_spike_that_any_call_of_f_has_met_is_not_forgotten(seed):
    """It is so narrow that it is met late or never: by a search, by the points of a fit, or after a first success."""
    place, met = DISK.sample(1, radius=0.8, generator=seeded(seed))[0], [0.0]

    def f(x):
        spike = (1 - DISK.dist(place, x) / 0.005).clamp(min=0)
        met.append(float(spike.max()))
        return x[:, 0] + spike

    with warnings.catch_warnings(action="ignore", category=gm.ConvergenceWarning):
        result = gm.approximate(DISK, f, max_width=12, tol=0.005)
    assert result.error >= 0.4 * max(met)


@functools.cache
def of_seventeen_neurons(method, device):
    return gm.approximate(DISK, cone, width=17, method=method, device=device)


@pytest.mark.parametrize("method", ["auto", "greedy", "random", "importance", "sampling"])
def test_a_width_is_exact_and_its_error_true(method, device):
    result = of_seventeen_neurons(method, device)
    assert (result.network.width, result.converged, result.tol) == (17, True, math.inf)
    assert error_of(result, cone, 1, kink=TIP) == pytest.approx(result.error, rel=0.05)


def test_more_care_gives_a_better_network_of_the_same_width(device):
    errors = [of_seventeen_neurons(name, device).error for name in ("auto", "greedy", "random")]
    assert errors == sorted(errors)


@pytest.mark.parametrize(("space", "f"), [(DISK, cone), (SPD2, on_spd)], ids=["disk", "spd"])
def test_on_given_points_f_is_called_there_alone_and_the_error_is_exact(space, f, device):
    x, seen = space.sample(400, radius=1.2, generator=seeded()), []
    result = gm.approximate(space, lambda y: f(seen.append(y) or y), points=x.tolist(), tol=1e-2, device=device)
    assert torch.equal(torch.cat(seen).cpu(), x)
    assert largest(result.network(x.to(device)).cpu() - f(x)) == pytest.approx(result.error, rel=1e-6)
    assert result.error <= 1e-2


@pytest.mark.parametrize("points", [[[0.3, 0.1]], [[0.3, 0.1]] * 3, [[0.3, 0.1], [-0.9, 0.0]], np.float32([0.3, 0.1])])
def test_very_few_points(points):
    network, x = gm.approximate(DISK, cone, points=points, tol=1e-8).network, tensor(points).view(-1, 2)
    assert largest(network(x) - cone(x)) <= 1e-8


def test_the_proof_works_from_given_points():
    x = DISK.sample(200, radius=0.7, generator=seeded())
    result = gm.approximate(DISK, cone, points=x, tol=0.15, method="ridgelet")
    assert largest(result.network(x) - cone(x)) == pytest.approx(result.error)
    assert result.error <= 0.15


def test_a_seed_fixes_the_network_and_leaves_the_global_generator_alone(monkeypatch):
    """The budget leaves room for one round of polishing, in place of some dozen."""
    monkeypatch.setattr(_fitted, "BUDGET", 3e10)
    state = torch.get_rng_state()
    first, again, other = (gm.approximate(DISK, cone, width=4, seed=seed).network.neurons() for seed in (1, 1, 2))
    assert all(map(torch.equal, first, again))
    assert not torch.equal(first[0], other[0])
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("f", "options", "message"),
    [
        (cone, {"max_width": 12}, "max_width=12"),
        (cone, {"width": 12, "method": "refined"}, "width=12 is too few"),
        (cone, {"method": "ridgelet", "max_width": 20_000}, "max_width=20,000"),
        (lambda x: (x[:, 0] > 0.1).double(), {"method": "random"}, "jump"),
    ],
)
def test_a_missed_tolerance_warns_with_the_cause_and_the_true_error(f, options, message):
    with pytest.warns(gm.ConvergenceWarning, match=message):
        result = gm.approximate(DISK, f, tol=1e-4, **options)
    assert not result.converged
    assert 1e-4 < error_of(result, f, 1, kink=TIP) <= 1.05 * result.error


def test_the_budget_ends_a_search_unless_max_width_is_given(monkeypatch):
    monkeypatch.setattr(_growth, "BUDGET", 1e9)
    with pytest.warns(gm.ConvergenceWarning, match="budget"):
        assert not gm.approximate(DISK, on_disk, tol=1e-4, method="random").converged
    assert gm.approximate(DISK, on_disk, tol=1e-4, method="random", max_width=1000).converged


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"method": "adam"}, ValueError, "method must be one of"),
        ({"tol": 0}, ValueError, "tol"),
        ({"width": 0}, ValueError, "width"),
        ({"width": 10**6}, ValueError, "max_width"),
        ({"width": 10, "method": "ridgelet"}, ValueError, "more than 10 neurons"),
        ({"radius": -1}, ValueError, "radius"),
        ({"radius": 60}, ValueError, "boundary"),
        ({"center": [1.0, 1.0]}, ValueError, "center"),
        ({"points": [[0.0, 0.0], [2.0, 0.0]]}, ValueError, r"points\[1\]"),
        ({"points": np.zeros((0, 2))}, ValueError, "empty"),
        ({"points": [[0.0, 0.0]], "radius": 2}, ValueError, "not both"),
        ({"f": lambda x: x[:, 0].log()}, ValueError, "f returned"),
        ({"f": lambda x: x}, ValueError, "shape"),
        ({"f": 3}, TypeError, "f must"),
        ({"space": gm.Sphere(2)}, TypeError, "Sphere"),
    ],
)
def test_bad_arguments_are_refused(change, error, message):
    with pytest.raises(error, match=message):
        gm.approximate(**{"space": DISK, "f": cone, **change})


@pytest.mark.parametrize(
    ("method", "advice"), [("ridgelet", "allow more neurons"), ("sampling", "use a smaller domain")]
)
def test_more_neurons_are_advised_only_where_they_enlarge_the_quadrature(method, advice):
    with pytest.raises(ValueError, match=f"too many calls of f; {advice}"):
        gm.approximate(gm.PoincareBall(6), lambda x: x[:, 0], width=10, method=method)


def test_results_describe_themselves():
    tanh = gm.activations.get("tanh")
    own = gm.Activation(tanh.function, tanh.fourier, tanh.pole_order, tanh.parity, name="<b>")
    result = gm.approximate(DISK, cone, width=5, activation=own, method="random")
    assert f"width=5, error={result.error:.1e}" in repr(result)
    assert "<td>&lt;b&gt;</td>" in result._repr_html_()
    built = gm.reconstruct(DISK, on_disk, tol=1e-3)
    assert f"<td>{built.network.width:,}</td>" in built._repr_html_()
