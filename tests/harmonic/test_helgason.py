import math

import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn import targets
from tests.helpers import DISK, SPD2, ball_points, gaussian, largest, on_disk, polar, rotation, seeded, tensor

CURVED = gm.PoincareBall(2, -6.25)
KNOWN = {
    "bump": (DISK, targets.bump(DISK, 2, polar(0.5, 1))),
    "narrow and far": (DISK, targets.bump(DISK, 60, polar(3, 4))),
    "two far apart": (DISK, targets.bump(DISK, 8, polar(1.5, 0)) + 0.01 * targets.bump(DISK, 8, polar(1.5, 3))),
    "slow tail": (DISK, targets.sech(DISK, 2.5, polar(0.4, 2))),
    "heat": (DISK, targets.heat_kernel(DISK, 0.7, polar(1, 5))),
    "complex": (DISK, targets.bump(DISK, 3, polar(0.5, 1)) + 2j * targets.sech(DISK, 8)),
    "other curvature": (CURVED, targets.sech(CURVED, 5, [0.1, 0.05]) + targets.heat_kernel(CURVED, 0.05)),
    "wishart": (SPD2, targets.wishart(SPD2, 6, [[30, 4], [4, 9]])),
    "heat on spd": (SPD2, targets.heat_kernel(SPD2, 0.2, [[1.5, 0.4], [0.4, 0.8]])),
}


@pytest.mark.parametrize("name", KNOWN)
def test_black_box_agrees_with_the_closed_form(name, device):
    space, target = KNOWN[name]
    fhat = gm.helgason_transform(space, target.f, device=device)
    lam = 4 * torch.randn(40, 1, space.rank, dtype=torch.float64, generator=seeded())
    lam[0], lam[1] = 0, 500
    u = space.boundary_rule(9).nodes
    expected = target.transform(lam, u)
    assert fhat.converged
    assert largest(fhat(lam, u) - expected) <= (1e-13 if space.rank == 1 else 1e-11) * largest(expected)


@pytest.mark.parametrize("name", ["bump", "complex", "other curvature", "heat on spd"])
def test_known_transform_inverts_to_its_function(name, device):
    space, target = KNOWN[name]
    fhat, x = gm.helgason_transform(space, target, device=device), ball_points(space, 0.8, count=40)
    values = fhat.invert(x)
    assert values.dtype == target(x).dtype
    assert largest(values - target(x)) <= fhat.error <= 1e-11


@pytest.mark.parametrize("tol", [1e-3, 1e-8])
def test_inversion_meets_a_given_tolerance(tol, device):
    x = ball_points(DISK, 3, count=200)
    assert largest(gm.helgason_transform(DISK, on_disk, tol=tol, device=device).invert(x) - on_disk(x)) <= tol


@pytest.mark.parametrize(("space", "eigenvalue"), [(DISK, lambda s: s + 0.25), (SPD2, lambda s: (s + 0.5) / 4)])
def test_heat_multiplier_advances_the_heat_kernel(space, eigenvalue, device):
    center, x = space.sample(1, generator=seeded())[0], ball_points(space, 1, count=10)
    fhat = gm.helgason_transform(space, targets.heat_kernel(space, 0.2, center).f, tol=1e-10, device=device)
    later = fhat.invert(x, lambda lam: torch.exp(-0.3 * eigenvalue((lam**2).sum(-1))))
    assert not later.is_complex()
    assert largest(later - targets.heat_kernel(space, 0.5, center)(x)) <= 1e-10


def test_a_multiplier_without_symmetry_gives_a_complex_result(device):
    x = ball_points(DISK, 1, count=4)
    values = gm.helgason_transform(DISK, on_disk, device=device).invert(x, lambda lam: 2j + 0 * lam[:, 0])
    assert largest(values - 2j * on_disk(x)) < 1e-13


def test_arguments_broadcast_and_may_be_lists_or_arrays(device):
    fhat = gm.helgason_transform(DISK, on_disk, device=device)
    lam, u = np.linspace(-3, 3, 5)[:, None], DISK.boundary_rule(5).nodes
    table = fhat(lam[:, None], u).cpu()
    assert table.shape == (5, 5)
    assert largest(fhat(lam[::-1], u.flip(0).tolist()).cpu() - table.diagonal().flip(0)) < 1e-15
    assert fhat(lam[:0], u[0]).shape == fhat.invert(np.zeros((0, 2))).shape == (0,)


def test_center_finds_a_function_that_the_probes_miss():
    far = 1e30 * SPD2.origin()
    target = targets.heat_kernel(SPD2, 0.1, far)
    with pytest.warns(gm.ConvergenceWarning, match="center="):
        gm.helgason_transform(SPD2, target.f)
    value = gm.helgason_transform(SPD2, target.f, center=far)([1, 2], rotation(1))
    assert complex(value) == pytest.approx(complex(target.transform([1, 2], rotation(1))), rel=1e-10)


def test_a_tail_past_float64_is_reported_with_a_true_error():
    target = targets.sech(DISK, 1.2, polar(0.3, 1))
    with pytest.warns(gm.ConvergenceWarning, match="decays too slowly"):
        fhat = gm.helgason_transform(DISK, target.f)
    assert not fhat.converged
    assert abs(complex(fhat([0.5], [0, 1]) - target.transform([0.5], [0, 1]))) <= fhat.error < 1e-3


@pytest.mark.parametrize("frequency", [70, 110])
def test_a_fast_wave_is_not_mistaken_for_a_slow_one(frequency):
    """A power of the determinant shifts the spectrum, leaving nothing near the first Nyquist frequencies tried."""
    heat = targets.heat_kernel(SPD2, 0.1)
    fhat = gm.helgason_transform(SPD2, lambda x: heat(x) * torch.exp(0.5j * frequency * x.logdet()), tol=1e-3)
    assert complex(fhat([frequency, frequency], rotation(1))) == pytest.approx(math.exp(-0.1 / 8), abs=1e-3)


def test_a_kink_is_reported():
    with pytest.warns(gm.ConvergenceWarning, match="kink"):
        fhat = gm.helgason_transform(DISK, lambda x: gaussian(DISK, polar(0, 0), 4)(x) * x[:, 0].abs())
    assert not fhat.converged


@pytest.mark.parametrize(
    ("lam", "u", "message"),
    [
        (1.0, [1, 0], r"lam must have shape \(..., 1\)"),
        ([1], [1, 1], "not a unit vector"),
        ([math.inf], [1, 0], "finite"),
    ],
)
def test_bad_arguments_are_named(lam, u, message):
    with pytest.raises(ValueError, match=message):
        gm.helgason_transform(DISK, KNOWN["bump"][1])(lam, u)


def test_points_too_far_to_invert_are_refused():
    with pytest.raises(ValueError, match="past the limit"):
        gm.helgason_transform(DISK, on_disk).invert(polar(20, 0))


def test_targets_refuse_the_wrong_space_and_a_missing_transform_stays_missing():
    with pytest.raises(TypeError, match="hyperbolic"):
        targets.bump(SPD2)
    with pytest.raises(ValueError, match="square-integrable"):
        targets.wishart(SPD2, 0.2)
    total = targets.bump(DISK) + gm.Target(on_disk)
    assert total.transform is None
    assert float(total([[0, 0]])) == pytest.approx(1 + float(on_disk(tensor([[0, 0]]))))


def test_a_multiplier_that_amplifies_the_rounding_warns():
    """Running the heat equation backwards is sound for a short time, and ill-posed for a long one."""
    fhat = gm.helgason_transform(DISK, gm.targets.heat_kernel(DISK, 0.3).f)

    def backwards(time):
        return fhat.invert([0, 0], lambda lam: torch.exp(time * (lam[:, 0] ** 2 + 0.25)))

    assert largest(backwards(0.03) - gm.targets.heat_kernel(DISK, 0.27)([0, 0])) < 1e-11
    with pytest.warns(gm.ConvergenceWarning, match="multiplier grows"):
        backwards(0.2)


@pytest.mark.parametrize("tol", [1e-6, 1e-10])
def test_a_black_box_in_three_dimensions_is_within_tol_at_every_boundary_point(tol, device):
    space = gm.PoincareBall(3)
    f = gm.targets.bump(space, 2, [0.3, 0, 0]) - gm.targets.bump(space, 5, [-0.15, 0.37, 0.1])
    u, lam = space.boundary_rule(10).nodes[:, None], torch.linspace(0, 30, 61, dtype=torch.float64)[:, None]
    expected = f.transform(lam, u)
    values = gm.helgason_transform(space, f.f, tol=tol, device=device)(lam, u)
    assert largest(values - expected) < tol * largest(expected)
