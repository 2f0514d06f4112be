"""Spikes, far bumps, noise and a network's own peaks: each is in the result, in its error, or below its resolution."""

import math
import pickle
import warnings

import numpy as np
import pytest
import torch

import geomnn as gm
from tests.helpers import (
    DISK,
    SPD2,
    at_distance,
    ball_points,
    gaussian,
    largest,
    on_disk,
    on_spd,
    polar,
    seeded,
    tensor,
)


def quietly(call, *arguments, **options):
    with warnings.catch_warnings(action="ignore", category=gm.ConvergenceWarning):
        return call(*arguments, **options)


def plus(f, g, factor=1.0):
    return lambda x: f(x) + factor * g(x)


def tent(space, place, radius):
    return lambda x: (1 - space.dist(place.to(x), x) / radius).clamp(min=0)


def error_at(result, f, x):
    x = x.reshape(-1, *result.network.space.point_shape).to(result.network.u.device)
    return largest(result.network(x) - f(x))


def small_fit(space, f, **options):
    return gm.approximate(space, f, width=3, method="random", **options)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("radius", "width"), [(1, 1e-3), (3, 5e-3), (4, 1e-2)])
def test_a_gaussian_spike_is_found_by_its_tail(radius, width, seed):
    place = DISK.sample(1, radius=radius, generator=seeded(seed))[0] if seed else polar(0.999 * radius, 2)
    result = small_fit(DISK, plus(gaussian(DISK, polar(0.6, 0.3)), gaussian(DISK, place, width**-2), 9), radius=radius)
    assert width < result.resolution
    assert result.size > 8.9


@pytest.mark.parametrize(("radius", "place", "width"), [(1, polar(0.8, 1), 1e-3), (3, polar(2.7, 1), 5e-3)])
def test_reconstruct_reports_a_spike_and_is_accurate_elsewhere(radius, place, width, device):
    f = plus(on_disk, gaussian(DISK, place, width**-2))
    with pytest.warns(gm.ConvergenceWarning, match=f"at the point \\({str(float(place[0]))[:4]}.*too fine"):
        result = gm.reconstruct(DISK, f, radius=radius, tol=1e-3, device=device)
    assert result.error >= 0.95 * error_at(result, f, place) > 0.9
    assert error_at(result, f, at_distance(DISK, 50, radius / 3)) < 1e-2


SPACES = [DISK, gm.Hyperboloid(2, -3), gm.Euclidean(1), gm.Euclidean(2), gm.PoincareBall(3), SPD2, gm.PoincareBall(5)]


@pytest.mark.parametrize("space", SPACES, ids=str)
def test_a_feature_as_wide_as_the_resolution_is_found_beside_a_crease(space):
    center = at_distance(space, 1, 0.9)[0]
    options = {"radius": 1.5, "center": center}

    def crease(x):
        return (space.dist(center, x) - 0.7).abs()

    resolution = small_fit(space, crease, **options).resolution
    assert resolution < {1: 1e-3, 2: 0.05, 3: 0.3}.get(space.dim, 2)
    for place in space.sample(2, generator=seeded(), **options):
        f = plus(crease, tent(space, place, resolution / 2), 30)
        result = small_fit(space, f, **options)
        assert result.error >= 0.95 * error_at(result, f, place)


@pytest.mark.filterwarnings("ignore:.*orders of magnitude")
def test_the_resolution_admits_that_a_high_dimension_hides_almost_anything():
    space = gm.PoincareBall(16)
    assert 1 < small_fit(space, gaussian(space, space.origin())).resolution <= 2


@pytest.mark.parametrize("space", [DISK, gm.Hyperboloid(2), SPD2], ids=str)
@pytest.mark.parametrize("build", [gm.reconstruct, gm.approximate])
def test_a_landmark_shows_a_spike_that_no_search_finds(build, space, device):
    center = at_distance(space, 1, 0.9)[0]
    place = at_distance(space, 2, 0.4, center)[1]
    f = plus(gaussian(space, center), tent(space, place, 1e-7))
    options = {"radius": 0.5, "center": center, "tol": 0.03, "device": device}
    options |= {"method": "random", "max_width": 60} if build is gm.approximate else {}
    assert build(space, f, **options).converged
    with pytest.warns(gm.ConvergenceWarning):
        result = build(space, f, landmarks=[place], **options)
    assert result.error >= 0.99 * error_at(result, f, place) > 0.4


def test_a_landmark_need_only_be_near():
    f = plus(on_disk, tent(DISK, polar(0.5, 1), 1e-4), 5)
    result = small_fit(DISK, f, landmarks=polar(0.5002, 1).tolist())
    assert result.error >= 0.95 * error_at(result, f, polar(0.5, 1)) > 2


def test_a_landmark_lets_reconstruct_resolve_a_lone_narrow_bump():
    place = polar(0.1, 1)
    f = gaussian(DISK, place, 0.004**-2)
    result = gm.reconstruct(DISK, f, radius=0.12, tol=1e-3, landmarks=place.float().numpy())
    assert error_at(result, f, DISK.sample(200, center=place, radius=0.01, generator=seeded())) < 1e-3


@pytest.mark.parametrize("build", [gm.reconstruct, gm.approximate, gm.helgason_transform])
@pytest.mark.parametrize(
    ("landmarks", "message"),
    [
        ([[0, 0], [1, 1]], r"landmarks\[1\] is outside"),
        ([[0, 0, 0]], "landmarks must have shape"),
        ([tensor([0, 0]), tensor([0, 0, 0])], "landmarks must be points"),
        (np.zeros((10_001, 2)), "past the limit"),
    ],
)
def test_bad_landmarks_are_refused_before_f_is_called(build, landmarks, message):
    with pytest.raises(ValueError, match=message):
        build(DISK, lambda x: pytest.fail("f was called"), landmarks=landmarks)


@pytest.mark.parametrize("build", [gm.reconstruct, gm.approximate])
def test_landmarks_lie_in_the_closed_ball(build):
    assert build(DISK, on_disk, tol=0.1, landmarks=polar(1, 2).float()).converged
    assert build(DISK, on_disk, tol=0.1, landmarks=[]).converged
    with pytest.raises(ValueError, match=r"landmarks\[1\] is at distance 1.2 .* enlarge radius"):
        build(DISK, on_disk, landmarks=[polar(0.2, 0), polar(1.2, 0)])


def test_summaries_say_what_could_have_been_missed():
    for result in (gm.reconstruct(DISK, on_disk, tol=0.1), gm.approximate(DISK, on_disk, tol=0.1)):
        assert f"converged=True, resolution={result.resolution:.2g}, probed={result.probed:.3g}" in repr(result)
        assert f"narrower than {result.resolution:.2g}" in result._repr_html_()
    assert result.probed == 1
    assert "converged" not in repr(small_fit(DISK, on_disk))
    assert "met" not in small_fit(DISK, on_disk)._repr_html_().replace("method", "")
    assert small_fit(DISK, on_disk, points=ball_points(DISK, 1, count=10)).resolution == 0
    with pytest.raises(ValueError, match="add them there"):
        small_fit(DISK, on_disk, points=[[0, 0]], landmarks=[[0, 0]])


@pytest.mark.parametrize(
    ("space", "radius", "method", "activation"),
    [
        (gm.PoincareBall(16), 1, "greedy", "tanh"),
        (gm.PoincareBall(16), 1, "random", "relu"),
        (gm.PoincareBall(32), 0.5, "refined", "gaussian"),
        (gm.Hyperboloid(6, -4), 1, "greedy", "sigmoid"),
        (DISK, 10, "random", "tanh"),
        (gm.SPD(3), 4, "greedy", "tanh"),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*orders of magnitude")
def test_a_fit_is_no_worse_than_zero_and_its_own_peaks_are_in_its_error(space, radius, method, activation):
    """The peaks are found again by projected gradient ascent with autograd, from the rim towards each u."""
    f, origin = gaussian(space, space.origin()), space.origin()
    result = gm.approximate(space, f, radius=radius, width=10, method=method, activation=activation)
    u = result.network.neurons()[1]
    start = torch.zeros(len(u), space.dim, dtype=torch.float64, requires_grad=True)
    (sites,) = torch.autograd.grad(
        (space.composite_distance(space.normal_point(origin, start), u) @ space.varrho).sum(), start
    )
    sites, worst = (sites / sites.norm(dim=-1, keepdim=True)).requires_grad_(), 0.0
    for step in range(40):
        x = space.normal_point(origin, radius * sites)
        errors = (result.network(x) - f(x)).abs()
        worst = max(worst, largest(errors))
        moved = sites + 0.2 * 0.9**step * torch.nn.functional.normalize(torch.autograd.grad(errors.sum(), sites)[0])
        sites = (moved / moved.norm(dim=-1, keepdim=True).clamp(min=1)).detach().requires_grad_()
    assert result.network.width == 10
    assert worst <= 1.02 * result.error <= 1.02


def noisy(f, level):
    generator = seeded()
    return lambda x: f(x) * (1 + level * torch.randn(len(x), dtype=x.dtype, generator=generator).to(x.device))


@pytest.mark.parametrize("level", [0.1, 1e-2, 1e-5, 1e-9])
@pytest.mark.parametrize("build", [gm.reconstruct, gm.helgason_transform])
def test_noise_that_costs_digits_is_named(build, level):
    with pytest.warns(gm.ConvergenceWarning, match="noise"):
        result = build(DISK, noisy(on_disk, level))
    assert result.error > level
    assert level < 1e-3 or not result.converged


def test_noise_above_a_given_tolerance_is_named_and_is_in_the_error():
    with pytest.warns(gm.ConvergenceWarning, match="noise"):
        result = gm.reconstruct(DISK, noisy(on_disk, 0.1), tol=1e-6)
    assert error_at(result, on_disk, ball_points(DISK, 1)) < result.error


def test_noise_that_does_not_decay_is_named():
    with pytest.raises(ValueError, match="does not decay, because its values carry noise"):
        gm.reconstruct(DISK, plus(on_disk, lambda x: noisy(lambda y: 1 + 0 * y[:, 0], 1e-3)(x) - 1))


def transform_error(fhat, target, peaks):
    """The largest error relative to the largest value, over boundary points that pass each peak at every distance."""
    offsets = torch.cat([torch.logspace(-7, 0.4, 12, dtype=torch.float64), tensor([0])])
    angles = torch.cat([math.atan2(peak[1], peak[0]) + offsets for peak in peaks])
    u = torch.stack([angles.cos(), angles.sin()], -1)[:, None]
    lam = torch.linspace(0, 10, 11, dtype=torch.float64)[:, None]
    expected = target.transform(lam, u)
    return float(((fhat(lam, u).cpu() - expected).abs().amax(1) / expected.abs().amax(1)).max())


@pytest.mark.parametrize(
    ("peaks", "heights"),
    [
        ([polar(8, 2)], [1]),
        ([polar(10, 2)], [1j]),
        ([polar(12, 4)], [1e-3]),
        ([polar(16, 5)], [-2]),
        ([polar(9, 0), polar(9, 2), polar(13, 3)], [1, 1, 1]),
    ],
)
def test_far_bumps_are_transformed(peaks, heights, device):
    target = gm.targets.bump(DISK, 1)
    for peak, height in zip(peaks, heights, strict=True):
        target = target + height * gm.targets.heat_kernel(DISK, 0.2, peak)
    fhat = gm.helgason_transform(DISK, target.f, tol=1e-5, device=device)
    assert transform_error(fhat, target, peaks) < 1e-5
    assert largest(fhat.invert(torch.stack(peaks)) - target(torch.stack(peaks))) < 1e-5


@pytest.mark.parametrize(
    ("space", "distance"),
    [(DISK, 12), (gm.Hyperboloid(2, -4), 6), (gm.Euclidean(2), 15), (gm.Euclidean(1), 60)],
    ids=str,
)
def test_two_equal_bumps_have_root_two_times_the_norm(space, distance):
    one = gaussian(space, space.origin(), 4)
    both = gm.helgason_transform(space, plus(one, gaussian(space, at_distance(space, 1, distance)[0], 4)), tol=1e-8)
    assert both.norm() == pytest.approx(math.sqrt(2) * gm.helgason_transform(space, one, tol=1e-8).norm(), rel=1e-7)
    assert both.probed > distance
    assert f"probed={both.probed:.3g}" in repr(both)


@pytest.mark.parametrize(
    "profile", [lambda d: d.cosh() ** -3 * torch.cos(2 * d), lambda d: torch.exp(-(d**2) / 4) * torch.cos(2 * d)]
)
def test_the_ripples_of_a_tail_are_not_taken_for_far_bumps(profile):
    def f(x):
        return profile(DISK.dist(0 * x, x))

    x = torch.stack([polar(0, 0), polar(0.5, 0.7)])
    assert largest(gm.helgason_transform(DISK, f).invert(x) - f(x)) < 1e-13


def test_bumps_that_one_grid_resolves_are_not_cut_apart():
    target = gm.targets.heat_kernel(DISK, 0.25, polar(3.6, 1)) + gm.targets.heat_kernel(DISK, 0.25, -polar(3.6, 1))
    assert transform_error(gm.helgason_transform(DISK, target.f, tol=1e-6), target, [polar(3.6, 1)]) < 1e-5


def test_rounding_at_a_far_bump_is_not_taken_for_a_lost_feature():
    assert gm.helgason_transform(DISK, gm.targets.bump(DISK) + gm.targets.bump(DISK, center=polar(12, 0.7))).converged


@pytest.mark.parametrize("u", [[2 / 3, 1 / 3, 2 / 3], [0, -0.6, 0.8]])
def test_a_far_bump_in_three_dimensions(u):
    space = gm.PoincareBall(3)
    target = gm.targets.heat_kernel(space, 0.25) + gm.targets.heat_kernel(space, 0.25, math.tanh(6) * tensor(u))
    fhat = gm.helgason_transform(space, target.f, tol=1e-4)
    assert complex(fhat([1], u)) == pytest.approx(complex(target.transform([1], u)), rel=1e-3)


def test_a_far_bump_on_spd():
    peak = tensor([[math.exp(9), 0], [0, math.exp(-8)]])
    target = gm.targets.heat_kernel(SPD2, 0.2) + gm.targets.heat_kernel(SPD2, 0.2, peak)
    fhat, u = gm.helgason_transform(SPD2, target.f, tol=1e-5), tensor([[0, 1], [1, 0]])
    assert complex(fhat([1, 2], u)) == pytest.approx(complex(target.transform([1, 2], u)), rel=1e-4)


@pytest.mark.parametrize(
    "target",
    [
        gm.targets.sech(DISK, 4) + gm.targets.sech(DISK, 4, polar(8, 2)),
        gm.targets.sech(DISK, 1.7) + gm.targets.sech(DISK, 4, polar(8, 2)),
        gm.targets.bump(DISK, 1e-3) + gm.targets.bump(DISK, 4, polar(8, 2)),
    ],
)
def test_far_bumps_whose_tails_overlap_get_a_true_error(target):
    with pytest.warns(gm.ConvergenceWarning):
        fhat = gm.helgason_transform(DISK, target.f, tol=1e-8, landmarks=polar(8, 2))
    assert transform_error(fhat, target, [polar(8, 2)]) <= fhat.error


def test_the_norm_of_a_known_transform_with_a_far_bump_is_refused_and_not_wrong():
    fhat = gm.helgason_transform(DISK, gm.targets.bump(DISK, 1) + 0.01 * gm.targets.bump(DISK, 1, polar(14, 2)))
    with pytest.raises(ValueError, match="past the limit"):
        fhat.norm()


def test_a_landmark_brings_a_far_bump_of_compact_support_into_the_transform():
    def compact(place):
        return lambda x: (1 - DISK.sqdist(place, x) / 4).clamp(min=0) ** 10

    f = plus(compact(polar(0, 0)), compact(polar(15, 1)))
    alone, both = (gm.helgason_transform(DISK, f, tol=1e-5, landmarks=marks) for marks in (None, polar(15.5, 1)))
    assert alone.resolution > 4
    assert both.norm() == pytest.approx(math.sqrt(2) * alone.norm(), rel=1e-5)


@pytest.mark.parametrize(("width", "landmarks"), [(2e-3, None), (1e-6, polar(0.8, 1))])
def test_a_spike_is_in_the_error_of_a_transform(width, landmarks):
    f = plus(on_disk, gaussian(DISK, polar(0.8, 1), width**-2), 0.1)
    with pytest.warns(gm.ConvergenceWarning):
        assert gm.ridgelet_transform(DISK, f, gm.GaussianDerivative(4, 1), tol=1e-6, landmarks=landmarks).error >= 0.1


def test_a_formula_that_overflows_far_out_is_probed_up_to_there():
    def f(x):
        return gaussian(DISK, polar(0, 0))(x) / (DISK.sqdist(0 * x, x) < 100)

    fhat = gm.helgason_transform(DISK, f)
    assert fhat.converged
    assert 7 < fhat.probed < 10


@pytest.mark.parametrize("dim", [6, 10, 13, 512])
def test_the_transforms_refuse_a_high_dimension_before_f_is_called(dim):
    space, rho = gm.PoincareBall(dim), gm.GaussianDerivative(4, 1)
    for call in (gm.helgason_transform, gm.reconstruct, lambda *task: gm.ridgelet_transform(*task, rho)):
        with pytest.raises(ValueError, match=r"dimension|neurons"):
            call(space, lambda x: pytest.fail("f was called"))
    with pytest.raises(ValueError, match="neurons"):
        gm.synthesize(space, lambda a, u, b: pytest.fail("gamma was called"), gm.Grid())


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_float32_module_can_be_f(wrapped):
    layer = torch.nn.Linear(2, 1)
    layer.load_state_dict({"weight": torch.tensor([[1.0, -2.0]]), "bias": torch.tensor([0.5])})
    module = torch.nn.Sequential(layer, torch.nn.Tanh(), torch.nn.Flatten(0))
    result = gm.approximate(DISK, (lambda x: module(x)) if wrapped else module, tol=1e-2, method="greedy")
    assert error_at(result, lambda x: torch.tanh(x[:, 0] - 2 * x[:, 1] + 0.5), ball_points(DISK, 1)) < 1e-2
    assert layer.weight.dtype == torch.float32

    def decaying(x):
        return module(x) * on_disk(x)

    assert error_at(gm.reconstruct(DISK, decaying), lambda x: decaying(x.float()), ball_points(DISK, 1)) < 1e-5


@pytest.mark.parametrize(
    ("space", "f"),
    [
        (DISK, on_disk),
        (DISK, 2 * gm.targets.bump(DISK) - gm.targets.sech(DISK)),
        (DISK, (gm.targets.heat_kernel(DISK) + gm.targets.bump(DISK, 3, polar(9, 1))).f),
        (SPD2, gm.targets.wishart(SPD2)),
        (SPD2, on_spd),
    ],
)
def test_transforms_pickle(space, f):
    transform = gm.ridgelet_transform(space, f, gm.GaussianDerivative(4, 1), tol=1e-3)
    arguments = torch.ones(space.rank), space.boundary_rule(3).nodes, 0.3
    assert torch.equal(pickle.loads(pickle.dumps(transform))(*arguments), transform(*arguments))
