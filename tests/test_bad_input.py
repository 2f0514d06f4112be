"""What ``reconstruct`` refuses, and what it can only do its best at."""

import math

import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn.harmonic import _black_box
from geomnn.ridgelet import _refinement
from tests.helpers import BLACK_BOXES, DISK, SPD2, gaussian, on_disk, on_spd, polar, true_error

FUNCTIONS = {
    "NaN": (DISK, lambda x: on_disk(x) * x[:, 0].sqrt(), "f returned NaN at"),
    "infinity": (DISK, lambda x: on_disk(x) / (x[:, 0] > 0), "f returned (infinity|NaN) at"),
    "column": (DISK, lambda x: on_disk(x)[:, None], "one value for each row"),
    "scalar": (SPD2, lambda x: on_spd(x).sum(), "one value for each row"),
    "returns an array": (DISK, lambda x: (1 - np.linalg.norm(x.numpy(), axis=-1)) ** 4, "from_numpy"),
    "needs an array": (DISK, lambda x: (1 - np.sum(x**2, axis=-1)) ** 4, "from_numpy"),
    "constant": (DISK, lambda x: torch.ones(len(x)), "does not decay.*approximate"),
    "coordinate": (DISK, lambda x: x[:, 0], "does not decay.*approximate"),
    "not square-integrable": (DISK, lambda x: (1 - (x**2).sum(-1)) ** 0.4, "does not decay.*approximate"),
    "one-sided": (SPD2, lambda x: torch.exp(-x[:, 0, 0] - x[:, 1, 1]), "does not decay.*approximate"),
    "overflows": (DISK, lambda x: torch.exp(1 / (1 - (x**2).sum(-1))), "approximate"),
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("entry", [gm.reconstruct, gm.helgason_transform])
def test_bad_function_is_named(entry, name):
    space, f, message = FUNCTIONS[name]
    with pytest.raises(ValueError, match=message):
        entry(space, f)


def test_a_users_own_exception_passes_through():
    with pytest.raises(IndexError):
        gm.reconstruct(DISK, lambda x: x[:, 5])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("disk", {"center": [0.8, 0.7]}, "center is outside"),
        ("disk", {"center": [[0, 0]]}, "center must be one point"),
        ("disk", {"center": polar(27, 0)}, "too near the boundary"),
        ("spd", {"center": [[1, 2], [2, 1]]}, "center is not positive definite"),
        ("spd", {"center": [[1, 0.5], [0, 1]]}, "center is not symmetric"),
        ("disk", {"radius": 0}, "radius must be"),
        ("disk", {"radius": math.inf}, "radius must be"),
        ("disk", {"tol": -1}, "tol must be"),
        ("disk", {"tol": math.nan}, "tol must be"),
        ("disk", {"activation": "gelo"}, "one of gaussian, tanh"),
        ("disk", {"rho": gm.GaussianDerivative(10, 2)}, "not admissible.*parity"),
        ("spd", {"rho": gm.GaussianDerivative(1, 2)}, "not admissible.*diverges"),
        (
            "disk",
            {"activation": gm.Activation(torch.square, torch.zeros_like, 3, "even")},
            "not admissible.*polynomial",
        ),
        ("disk", {"radius": 15}, r"at least [\d.]+e\+\d+ neurons \(.* GB\).*max_width"),
        ("disk", {"radius": 1e6}, "neurons"),
        ("spd", {"radius": 15}, "too near the boundary"),
        ("spd", {"radius": 20}, r"at least [\d.]+e\+\d+ neurons"),
    ],
)
def test_bad_option_is_refused_before_f_is_called(name, options, message):
    with pytest.raises(ValueError, match=message):
        gm.reconstruct(BLACK_BOXES[name][0], lambda x: pytest.fail("f was called"), **options)


@pytest.mark.parametrize("options", [{"max_width": 50_000}, {"activation": "step", "tol": 1e-9}, {"radius": 10}])
def test_a_request_past_the_limit_is_refused_with_the_estimate(options):
    with pytest.raises(ValueError, match=r"about [\d.]+e\+\d+ neurons.*max_width"):
        gm.reconstruct(DISK, on_disk, **options)


def test_the_limit_admits_a_network_of_exactly_that_width():
    width = gm.reconstruct(DISK, on_disk, tol=1e-8).network.width
    assert gm.reconstruct(DISK, on_disk, tol=1e-8, max_width=width).converged


def test_a_space_must_be_symmetric():
    with pytest.raises(TypeError, match="symmetric space"):
        gm.reconstruct("disk", on_disk)


SHORTFALLS = {
    "kink": (DISK, lambda x: on_disk(x) * (x[:, 0] - 0.1).abs(), {}, "kink", 1e-2),
    "cone": (DISK, lambda x: gaussian(DISK, polar(0, 0))(x) * DISK.dist(polar(0.5, 1).to(x), x), {}, "kink", 0.05),
    "jump": (DISK, lambda x: (x**2).sum(-1) < 0.1, {"max_width": 300_000}, "jump", 1.0),
    "kink on spd": (SPD2, lambda x: on_spd(x) * x[:, 0, 1].abs(), {}, "kink", 0.05),
    "below rounding": (DISK, on_disk, {"tol": 1e-20}, "rounding", 1e-13),
    "below rounding on spd": (SPD2, on_spd, {"tol": 1e-20}, "rounding", 1e-10),
    "below rounding with relu": (DISK, on_disk, {"tol": 1e-20, "activation": "relu"}, "rounding", 1e-8),
    "rounding, for a wide f": (DISK, gaussian(DISK, polar(0.6, 0.4), 0.04), {"tol": 2e-14}, "rounding", 3e-13),
    "false transform": (DISK, gm.Target(on_disk, gm.targets.bump(DISK).transform), {}, "no longer reduces", 2.0),
}


@pytest.mark.parametrize("name", SHORTFALLS)
def test_a_missed_tolerance_warns_and_reports_the_true_error(name, device, monkeypatch):
    """A function with a kink or a jump spends all the work that is allowed, so here a tenth of it is."""
    space, f, options, message, ceiling = SHORTFALLS[name]
    if message in ("kink", "jump"):
        for module, limit in (
            (_black_box, "_MOST_NODES"),
            (_refinement, "_MODEST_WIDTH"),
            (_refinement, "_MODEST_CALLS"),
        ):
            monkeypatch.setattr(module, limit, getattr(module, limit) // 10)
    with pytest.warns(gm.ConvergenceWarning, match=message):
        result = gm.reconstruct(space, f, radius=0.6, device=device, **options)
    assert not result.converged
    assert result.tol < result.error <= ceiling
    assert true_error(result, lambda x: 1.0 * f(x), 0.6) <= 2 * result.error
    assert max(step.width for step in result.history) <= options.get("max_width", 50_000_000)
