"""Transforms and networks on the complex ball, HPD and Siegel space. ``verify/`` has the expensive cases."""

import pytest
import torch

import geomnn as gm
from tests.helpers import at_distance, ball_points, largest, seeded, tensor

PLANE, HPD2, SIEGEL2 = gm.ComplexBall(2), gm.HPD(2), gm.Siegel(2)


def off_centre(make, space, power, distance=0.3):
    return make(space, power, at_distance(space, 1, distance)[0])


def twisted(x):
    """Complex values, and no rotation leaves it unchanged."""
    z = torch.view_as_complex(x.contiguous())
    return off_centre(gm.targets.sech, PLANE, 12)(x) * (1 + z[:, 0] * z[:, 1].conj() + 1j * z[:, 1])


@pytest.mark.parametrize(
    ("space", "f", "radius", "tol", "activation"),
    [
        (PLANE, twisted, 0.3, 1e-3, "relu"),
        (HPD2, off_centre(gm.targets.wishart, HPD2, 3), 0.5, 1e-3, "gaussian"),
        (SIEGEL2, off_centre(gm.targets.berezin, SIEGEL2, 4), 0.1, 1e-2, "tanh"),
    ],
    ids=["ball", "HPD", "Siegel"],
)
def test_the_reported_error_is_that_of_fresh_points(space, f, radius, tol, activation, tmp_path, device):
    center = at_distance(space, 2, 0.2)[1]
    result = gm.reconstruct(space, f, center=center, radius=radius, tol=tol, activation=activation, device=device)
    gm.save(result.network, tmp_path / "net.safetensors")
    x = ball_points(space, radius, center, count=500)
    error = largest(gm.load(tmp_path / "net.safetensors")(x) - f(x))
    assert result.error / 3 < error < 1.02 * result.error < tol


def test_the_directions_are_refined_in_a_narrow_chamber():
    """The resolutions 9 and 11 must not give the same rule, or their agreement would pass for convergence."""
    counts = [len(SIEGEL2.roots.direction_rule(resolution, folded=True).nodes) for resolution in range(1, 60)]
    assert all(finer > coarser for coarser, finer in zip(counts, counts[2:], strict=False))


@pytest.mark.parametrize("space", [PLANE, HPD2, SIEGEL2], ids=repr)
@pytest.mark.parametrize("resolution", [5, 6])
def test_a_boundary_rule_has_its_stated_size_and_order(space, resolution):
    """The Poisson kernel has mean one, and the rule is exact for the terms of its Taylor series below this order."""
    u, weights = space.boundary_rule(resolution)
    assert len(u) == space.boundary.rule_size(resolution)

    def error(distance):
        return largest(
            space.amplitude(2 * space.composite_distance(at_distance(space, 8, distance)[:, None], u)) @ weights - 1
        )

    assert error(0.04) < 1.3 * error(0.08) / 2**resolution


def test_a_polar_grid_follows_a_black_box_far_from_the_origin():
    center = at_distance(PLANE, 1, 2.5)[0]
    target = gm.targets.sech(PLANE, 10, center) - 0.5j * gm.targets.sech(
        PLANE, 14, at_distance(PLANE, 1, 0.2, center)[0]
    )
    lam, u = (
        tensor([0.3, -2, 7])[:, None, None],
        PLANE.translate_boundary(center, PLANE.boundary.sample(4, generator=seeded())),
    )
    expected = target.transform(lam, u)
    fhat = gm.helgason_transform(PLANE, target.f, tol=1e-6)
    assert fhat.converged
    assert largest((fhat(lam, u) - expected) / expected.abs().amax(0)) < 1e-6


@pytest.mark.parametrize(
    ("space", "error", "message"),
    [
        (SIEGEL2, NotImplementedError, r"black box .* Siegel\(n=2\) has 6; give its transform"),
        (gm.ComplexBall(3), NotImplementedError, r"black box .* ComplexBall\(n=3\) has 6"),
        (gm.HPD(3), NotImplementedError, r"black box .* HPD\(n=3\) has 9"),
        (gm.Siegel(3), NotImplementedError, r"Siegel\(n=3\) has no transforms"),
        (gm.HPD(4), NotImplementedError, r"up to rank 3.* HPD\(n=4\)"),
        (gm.ComplexBall(200), ValueError, "neurons|dimension"),
    ],
    ids=repr,
)
def test_a_black_box_past_the_limits_is_refused_before_it_is_called(space, error, message):
    for call in (gm.reconstruct, gm.helgason_transform):
        with pytest.raises(error, match=message):
            call(space, lambda x: pytest.fail("f was called"))


@pytest.mark.parametrize(
    ("space", "make", "radius"),
    [(SIEGEL2, gm.targets.berezin, 2), (gm.ComplexBall(3), gm.targets.sech, 1.1)],
    ids=["Siegel", "ball"],
)
def test_a_network_past_the_limits_is_refused_before_any_is_built(space, make, radius, monkeypatch):
    monkeypatch.setattr(gm.ridgelet._reconstruct, "synthesize", lambda *_, **__: pytest.fail("a network was built"))
    with pytest.raises(ValueError, match="past the limit of max_width"):
        gm.reconstruct(space, off_centre(make, space, 10), radius=radius)


def test_a_request_that_a_coarse_network_may_meet_is_not_refused(monkeypatch):
    """On SPD(3) the grid for 1.5 times the tolerance has 6e8 neurons here. The next one is past the limit."""

    def synthesize(*_, **__):
        raise InterruptedError("a network is built")

    monkeypatch.setattr(gm.ridgelet._reconstruct, "synthesize", synthesize)
    with pytest.raises(InterruptedError):
        gm.reconstruct(gm.SPD(3), off_centre(gm.targets.wishart, gm.SPD(3), 2), radius=2)
