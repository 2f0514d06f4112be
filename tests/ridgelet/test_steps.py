"""``reconstruct`` is a loop over the public steps, and a user can take those steps too."""

import math
import sys

import pytest
import torch

import geomnn as gm
from tests.helpers import DISK, ball_points, largest, on_disk, polar, tensor, true_error


def test_reconstruct_calls_the_public_steps():
    steps = {step.__code__: 0 for step in (gm.helgason_transform, gm.ridgelet_transform, gm.synthesize)}

    def count(frame, event, _):
        if event == "call" and frame.f_code in steps:
            steps[frame.f_code] += 1

    sys.setprofile(count)
    try:
        result = gm.reconstruct(DISK, on_disk, tol=1e-6)
    finally:
        sys.setprofile(None)
    assert list(steps.values()) == [1, 1, len(result.history)]


@pytest.mark.parametrize("verify", [True, False])
def test_the_steps_by_hand_give_f(verify):
    result = gm.reconstruct(DISK, on_disk, tol=1e-9)
    transform = gm.ridgelet_transform(DISK, on_disk, result.rho, tol=1e-9, verify=verify)
    stages = []
    network = gm.synthesize(
        DISK, transform, result.grid, factor=1 / result.pairing, fold=True, progress=lambda *stage: stages.append(stage)
    )
    x = ball_points(DISK, 1)
    assert network.width == result.network.width
    assert largest(network(x) - on_disk(x)) < 1e-9
    assert stages[-1] == (f"{network.width:,} neurons", 1)


def test_an_unverified_transform_is_right_and_claims_no_error():
    target, lam, u = gm.targets.bump(DISK, 3, polar(0.5, 1)), tensor([[0.5], [3.0]]), tensor([0.6, 0.8])
    fhat = gm.helgason_transform(DISK, target.f, verify=False)
    assert math.isnan(fhat.error)
    assert not fhat.converged
    assert "not verified" in repr(fhat)
    assert largest(fhat.invert(polar(1, 2)) - target(polar(1, 2))) < 1e-12
    assert largest(fhat(lam, u) - target.transform(lam, u)) < 1e-12


def test_factor_scales_the_network_of_any_gamma():
    def gamma(a, u, b):
        return torch.exp(-(a[:, 0] ** 2) - b**2) * (1 + u[:, 0])

    grid, x = gm.Grid(boundary=4, scale_max=1), ball_points(DISK, 1, count=10)
    once, scaled = (gm.synthesize(DISK, gamma, grid, activation="gaussian", factor=factor) for factor in (1, -2.5))
    assert largest(scaled(x) + 2.5 * once(x)) < 1e-14 < largest(once(x))


def test_folding_is_refused_where_it_would_change_the_network():
    odd = gm.ridgelet_transform(DISK, gm.targets.bump(DISK), gm.GaussianDerivative(3, 1.0), tol=1e-3)
    for gamma in (odd, lambda a, u, b: b):
        with pytest.raises(ValueError, match="fold=True needs"):
            gm.synthesize(DISK, gamma, gm.Grid(), activation="gaussian", fold=True)


def test_a_space_can_supply_its_own_transform():
    target, asked = gm.targets.bump(DISK, 3, polar(0.5, 1)), []

    class Quick(gm.PoincareBall):
        def fast_transform(self, f, center, radius, tol):
            asked.append((float(DISK.dist(center, polar(0.5, 1))), radius, tol))
            return target.transform

        def centered_chart(self, *arguments):
            raise AssertionError("the general route was taken")

    assert true_error(gm.reconstruct(Quick(2), target.f, tol=1e-8), target.f, 1) < 1e-8
    ((offset, radius, tol),) = asked
    assert tol <= 1e-8
    assert math.exp(-3 * (math.cosh(radius - offset) - 1)) < 1e-8
