"""``Target.from_samples``. Errors are measured against the function that made the samples, at fresh points."""

import math
import pickle

import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn._numerics.kernel_ridge import KernelRidge
from tests.helpers import DISK, SPD2, gaussian, largest, polar, seeded, tensor


def bumps(space, center=None):
    center = space.origin() if center is None else center
    first, second = space.normal_point(center, tensor([[0.6, 0, 0.2], [-0.4, 0.8, 0]])[:, : space.dim])
    return lambda x: gaussian(space, first, 1.5)(x) - 0.7 * gaussian(space, second, 2.5)(x)


def samples(space, f, count, noise=0.05, radius=1.5, center=None):
    generator = seeded(1)
    x = space.sample(count, radius=radius, center=center, generator=generator)
    return x, f(x) + noise * torch.randn(count, dtype=torch.float64, generator=generator)


def rms(values):
    return float(values.abs().square().mean().sqrt())


def error(space, target, f, radius=1.5, center=None):
    x = space.sample(1000, radius=radius, center=center, generator=seeded(2))
    return rms(target(x) - f(x))


@pytest.fixture(scope="module")
def small():
    x, y = samples(DISK, bumps(DISK), 150)
    return x, y, gm.Target.from_samples(DISK, x, y)


def test_two_noisy_bumps_on_the_disk_are_recovered_to_a_fifth_of_the_noise():
    f = bumps(DISK)
    target = gm.Target.from_samples(DISK, *samples(DISK, f, 2000))
    assert error(DISK, target, f) <= 0.01
    assert target.noise == pytest.approx(0.05, rel=0.06)
    assert target.held_out_error == pytest.approx(0.051, rel=0.06)


@pytest.mark.parametrize("space", [DISK, gm.Hyperboloid(3), SPD2, gm.Euclidean(2)], ids=str)
def test_the_transform_inverts_to_the_fit_and_the_held_out_error_predicts_that_at_new_points(space, device):
    f = bumps(space)
    x, y = samples(space, f, 120, radius=1.2)
    target = gm.Target.from_samples(space, x.to(device), y)
    found = error(space, target, f, 1.2)
    assert found < 0.06
    assert target.held_out_error == pytest.approx(math.hypot(found, 0.05), rel=0.3)
    fhat = gm.helgason_transform(space, target, tol=1e-4, verify=False, device=device)
    near = space.sample(3, radius=0.3, generator=seeded(3)).to(device)
    assert largest(fhat.invert(near) - target(near)) < 1e-4


def test_the_transform_the_spectrum_and_the_network_are_near_those_of_the_sampled_function():
    true = gm.targets.bump(DISK, 3, [0.2, 0.0]) - 0.5j * gm.targets.bump(DISK, 4, [-0.1, 0.2])
    target = gm.Target.from_samples(DISK, *samples(DISK, true, 200, noise=0.005, radius=2.0))
    lam, u = tensor([[0.0], [1.0], [-3.0]]), DISK.boundary_rule(5).nodes[:, None]
    assert largest(target.transform(lam, u) - true.transform(lam, u)) < 0.03 * largest(true.transform(lam, u))
    rho, a, b = gm.GaussianDerivative(3, 1.0), tensor([[1.0], [2.0]]), tensor([0.3, -0.5])
    found, expected = (gm.ridgelet_transform(DISK, f, rho, tol=1e-4, verify=False)(a, u, b) for f in (target, true))
    assert largest(found - expected) < 0.03 * largest(expected)
    assert error(DISK, gm.reconstruct(DISK, target, tol=1e-3).network, true, 1.0) < 0.01


def test_noiseless_samples_are_interpolated():
    f = bumps(DISK)
    target = gm.Target.from_samples(DISK, *samples(DISK, f, 300, noise=0, radius=1.0))
    assert error(DISK, target, f, 0.9) < 1e-5
    assert target.held_out_error < 1e-4


def test_fine_detail_on_a_large_bump_is_not_taken_for_noise():
    line = gm.Euclidean(1)

    def f(x):
        return torch.exp(-(x[:, 0] ** 2)) + 0.1 * torch.sin(60 * x[:, 0])

    assert error(line, gm.Target.from_samples(line, *samples(line, f, 500, noise=0.01)), f) < 0.01


def test_noise_alone_is_not_fitted():
    target = gm.Target.from_samples(DISK, *samples(DISK, lambda x: 0, 300, noise=1.0))
    assert error(DISK, target, lambda x: 0) < 0.25
    assert target.held_out_error == pytest.approx(1, rel=0.15)


def test_the_held_out_errors_of_the_ridge_are_those_of_fits_without_the_sample():
    x, y = samples(gm.Euclidean(1), lambda x: torch.sin(2 * x[:, 0]), 12)
    kernel = torch.exp(-40 * (x - x.T) ** 2) * 0.1 + torch.exp(-((x - x.T) ** 2)) * 0.89 + 0.01 * torch.eye(12).double()
    fit = KernelRidge(lambda index: kernel[index], y[:, None], 12)
    assert len(fit.pivots) == 12
    for index, found in enumerate(fit.solve()[1][:, 0]):
        rest = torch.arange(12) != index
        weights = torch.linalg.solve(kernel[rest][:, rest] + fit.ridge * torch.eye(11).double(), y[rest])
        assert float(found) == pytest.approx(float(y[index] - kernel[index, rest] @ weights), abs=1e-5)


def test_copies_of_the_samples_change_nothing(small):
    x, y, target = small
    repeated = gm.Target.from_samples(DISK, x.repeat(2, 1), y.repeat(2))
    assert error(DISK, repeated, target) < 1e-9
    assert repeated.held_out_error == pytest.approx(target.held_out_error)


def test_values_that_disagree_at_one_point_count_as_noise(small):
    x, y, target = small
    repeated = gm.Target.from_samples(DISK, x.repeat(2, 1), torch.cat([y + 0.5, y - 0.5]))
    assert error(DISK, repeated, target) < 1e-6
    assert repeated.held_out_error == pytest.approx(math.hypot(target.held_out_error, 0.5))


@pytest.mark.parametrize("scale", [1e-200, -1e200])
def test_the_fit_scales_with_the_values(small, scale):
    x, y, target = small
    scaled = gm.Target.from_samples(DISK, x, scale * y)
    assert error(DISK, lambda x: scaled(x) / scale, target) < 1e-6
    assert scaled.held_out_error / abs(scale) == pytest.approx(target.held_out_error)


def test_an_offset_costs_no_accuracy_until_it_warns(small):
    x, y, target = small
    shifted, f = gm.Target.from_samples(DISK, x, y + 1000), bumps(DISK)
    assert error(DISK, lambda x: shifted(x) - 1000, f) < 1.5 * error(DISK, target, f)
    assert abs(float(shifted(polar(25, 0)))) < 1e-20
    with pytest.warns(gm.ConvergenceWarning, match="subtract the mean"):
        swamped = gm.Target.from_samples(DISK, x, y + 1e12)
    assert swamped.held_out_error > 0.3 * error(DISK, lambda x: swamped(x) - 1e12, f)


@pytest.mark.parametrize("value", [0.0, 3.0])
def test_constant_values(small, value):
    assert error(DISK, gm.Target.from_samples(DISK, small[0][:20], [value] * 20), lambda x: value, 0.7) < 1e-4


@pytest.mark.parametrize(("space", "center"), [(DISK, polar(12, 1)), (SPD2, 1e-12 * torch.eye(2).double())], ids=str)
def test_samples_far_from_the_origin(space, center):
    f = bumps(space, center)
    target = gm.Target.from_samples(space, *samples(space, f, 150, radius=1.2, center=center))
    assert error(space, target, f, 1.2, center) < 0.06
    assert space.dist(target.center, center) < 0.4


def test_samples_in_a_tiny_ball():
    def f(x):
        return torch.sin(4e6 * x[:, 0])

    assert error(DISK, gm.Target.from_samples(DISK, *samples(DISK, f, 150, radius=1e-6)), f, 1e-6) < 0.04


def test_arrays_in_float32_with_several_axes_and_pickling(small):
    x, y, target = small
    fitted = gm.Target.from_samples(DISK, x.float().numpy().reshape(3, 50, 2), y.float().numpy().reshape(3, 50))
    assert error(DISK, pickle.loads(pickle.dumps(fitted)), target) < 0.01
    values = fitted(x.float().view(3, 50, 2))
    assert (values.shape, values.dtype) == ((3, 50), torch.float32)
    assert "held_out_error=0.0" in repr(fitted)


@pytest.mark.parametrize(
    ("change", "kind", "message"),
    [
        ({"y": [1, math.nan, 2]}, ValueError, r"y\[1\] is NaN"),
        ({"y": np.ma.array([1, 2, 3], mask=[0, 0, 1])}, ValueError, r"y\[2\] is NaN"),
        ({"y": [1, 2]}, ValueError, "one value for each point"),
        ({"y": ["a", "b", "c"]}, ValueError, "array of numbers"),
        ({"x": [[0, 0], [math.nan, 0], [0, 0.1]]}, ValueError, r"x\[1\] is not finite"),
        ({"x": [[0, 0], [0, 0.1], [2, 0]]}, ValueError, r"x\[2\]"),
        ({"x": [[0, 0.1]] * 3}, ValueError, "one distinct point"),
        ({"x": [[0, 0], [0, 1 - 1e-14], [0, 1e-14 - 1]]}, ValueError, "too far out"),
        ({"x": np.zeros((0, 2)), "y": []}, ValueError, "0 samples"),
        ({"x": np.zeros((20_001, 2)), "y": np.zeros(20_001)}, ValueError, "limited to between 2 and 20,000"),
        ({"space": gm.Sphere(1)}, TypeError, "symmetric space"),
    ],
)
def test_bad_samples_are_refused(change, kind, message):
    with pytest.raises(kind, match=message):
        gm.Target.from_samples(**{"space": DISK, "x": [[0, 0], [0.1, 0], [0, 0.1]], "y": [1, 2, 3], **change})


@pytest.mark.parametrize("factor", [1, 1 + 2j])
def test_approximate_takes_values_in_place_of_f(factor, device):
    def f(x):
        return factor * bumps(DISK)(x)

    x = DISK.sample(60, generator=seeded())
    options = {"points": x.view(6, 10, 2), "width": 8, "method": "greedy", "device": device}
    result = gm.approximate(DISK, f(x).view(6, 10).numpy(), **options)
    assert result.error == pytest.approx(largest(result.network(x.to(device)).cpu() - f(x)))
    assert result.error == pytest.approx(gm.approximate(DISK, f, **options).error)


def test_approximate_refuses_values_that_do_not_match_its_points():
    with pytest.raises(TypeError, match="needs points="):
        gm.approximate(DISK, [1.0, 2.0])
    with pytest.raises(ValueError, match=r"shape \(1,\), not \(2,\)"):
        gm.approximate(DISK, [1.0, 2.0], points=[[0.0, 0.1]])


@pytest.mark.parametrize("decimals", [3, 7])
def test_rounded_copies_do_not_predict_each_other(decimals):
    x = DISK.sample(40, radius=1.5, generator=seeded())
    y = torch.sin(5 * x[:, 0]) + 0.1 * torch.randn(40, generator=seeded(1), dtype=torch.float64)
    once = gm.Target.from_samples(DISK, x, y)
    twice = gm.Target.from_samples(DISK, torch.cat([x, x.round(decimals=decimals)]), y.repeat(2))
    assert twice.held_out_error == pytest.approx(once.held_out_error, rel=0.1)
    assert 0.05 < twice.noise < 0.2


def test_approximate_names_conflicting_values_at_a_repeated_point():
    x = DISK.sample(30, generator=seeded())
    with pytest.warns(gm.ConvergenceWarning, match="repeated point differ from their mean by up to 5.00e-01"):
        result = gm.approximate(DISK, torch.cat([x[:, 0], x[:, 0] + 1]), points=x.repeat(2, 1), tol=0.05)
    assert not result.converged
    assert 0.5 <= result.error <= 0.55
