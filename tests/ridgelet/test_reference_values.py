"""The values in tests/cases, each of which was computed by two independent routes."""

import functools
import json
import math
from pathlib import Path

import pytest
import torch

import geomnn as gm
from tests.helpers import SPD2, rotation, tensor


def load(name):
    return json.loads((Path(__file__).parents[1] / "cases" / f"{name}.json").read_text())


HYPERBOLIC, SPD = load("hyperbolic"), load("spd")
SPD_VALUES = {case["id"]: case["value"] for case in SPD["values"]}
A2, B2, A3, B3 = (tensor(SPD["conventions"][name]) for name in ("A2", "B2", "A3", "B3"))
U2, U3 = rotation(0.3), tensor([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3
SPD3 = gm.SPD(3)
F2 = gm.targets.wishart(SPD2, 2, A2) - 0.7 * gm.targets.wishart(SPD2, 3, B2)


def g2(x):
    return torch.exp(-SPD2.sqdist(A2.to(x), x)) * (1 + 2 * x[:, 0, 1] / (1 + x[:, 0, 0] + x[:, 1, 1]))


def number(value):
    return complex(float(value["re"]), float(value["im"])) if isinstance(value, dict) else float(value)


def close(value, expected, rel=2e-14):
    return complex(value) == pytest.approx(number(expected), rel=rel, abs=0)


def hyperbolic_cases(prefix):
    cases = [case for case in HYPERBOLIC["values"] if case["id"].startswith(prefix)]
    return pytest.mark.parametrize("case", cases, ids=[case["id"] for case in cases])


def planar(dim, length, angle=0.0):
    return tensor([length * math.cos(angle), length * math.sin(angle)] + [0.0] * (dim - 2))


def hyperbolic_target(kind, dim):
    make, shape = {"bump": (gm.targets.bump, 3), "sech": (gm.targets.sech, 6)}[kind]
    return make(gm.PoincareBall(dim), shape, planar(dim, math.tanh(0.3)))


@hyperbolic_cases("plancherel")
def test_hyperbolic_plancherel(case):
    assert close(gm.PoincareBall(case["params"]["m"]).plancherel([case["params"]["lam"]]), case["value"])


@hyperbolic_cases("spherical")
def test_hyperbolic_spherical_function(case):
    m, lam, r = case["params"].values()
    assert close(gm.PoincareBall(m).spherical_function([lam], planar(m, math.tanh(r / 2), 1.0)), case["value"])


@hyperbolic_cases("heat")
def test_hyperbolic_heat_kernel(case):
    m, r, tau = case["params"].values()
    assert close(gm.targets.heat_kernel(gm.PoincareBall(m), tau)(planar(m, math.tanh(r / 2))), case["value"])


@hyperbolic_cases("fhat")
def test_hyperbolic_transform(case, device):
    m, lam, theta = case["params"].values()
    target, u = hyperbolic_target(case["id"].split("_")[1], m), planar(m, 1, theta)
    assert close(target.transform(tensor([lam]), u), case["value"])
    fhat = gm.helgason_transform(gm.PoincareBall(m), target.f, device=device)
    assert close(fhat([lam], u), case["value"], rel=2e-14 if m == 2 else 1e-11)


@hyperbolic_cases("scalar")
def test_hyperbolic_pairing(case):
    sigma, order, width = case["params"].values()
    assert close(gm.pairing(sigma, gm.GaussianDerivative(order, width), 1), case["value"])
    assert close(gm.exact.pairing(sigma, order, width, 1), case["value"], rel=1e-15)


@hyperbolic_cases("ridgelet")
@pytest.mark.parametrize("known", [True, False])
def test_hyperbolic_ridgelet_transform(case, known, device):
    m, a, theta, b, order, width = case["params"].values()
    target, rho = hyperbolic_target("bump", m), gm.GaussianDerivative(order, width)
    transform = gm.ridgelet_transform(gm.PoincareBall(m), target if known else target.f, rho, device=device)
    assert close(transform([a], planar(m, 1, theta), b), case["value"], rel=1e-13 if m == 2 else 1e-10)


@functools.cache
def black_box(name, device):
    return gm.helgason_transform(SPD2, {"f2": F2.f, "g2": g2}[name], device=device)


def ridgelet_f2(order, a, b):
    return gm.ridgelet_transform(SPD2, F2, gm.GaussianDerivative(order, 1))(a, U2, b)


SPD_ROUTES = {
    "distance_m2": lambda: SPD2.dist(A2, B2),
    "plancherel_m2": lambda: SPD2.plancherel([1, -2]),
    "plancherel_m3": lambda: SPD3.plancherel([1, -2, 0.5]),
    "spherical_m2_a": lambda: SPD2.spherical_function([1, -2], [[4, 0], [0, 1]]),
    "spherical_m3": lambda: SPD3.spherical_function([1, -2, 0.5], tensor([4, 2, 1]).diag()),
    "fhat_f2_a": lambda: F2.transform([1, -2], U2),
    "fhat_f2_b": lambda: F2.transform([0, 0], U2),
    "fhat_f3": lambda: gm.helgason_transform(
        SPD3, gm.targets.wishart(SPD3, 2, A3) - 0.7 * gm.targets.wishart(SPD3, 3, B3)
    )([1, -2, 0.5], U3),
    "norm2_f2": lambda: gm.helgason_transform(SPD2, F2, tol=1e-13).norm() ** 2,
    "ridgelet_f2_1": lambda: ridgelet_f2(4, [1, -2], 0.3),
    "ridgelet_f2_3": lambda: ridgelet_f2(2, [0.5, 3], 1),
    "scalar_gauss": lambda: gm.pairing("gaussian", gm.GaussianDerivative(4, 1), 2),
    "scalar_tanh": lambda: gm.pairing("tanh", gm.GaussianDerivative(5, 1), 2),
}


@pytest.mark.parametrize("name", SPD_ROUTES)
def test_spd_value(name):
    assert close(SPD_ROUTES[name](), SPD_VALUES[name], rel=1e-12 if name.startswith("ridgelet") else 1e-13)


def test_spd_composite_distance():
    assert SPD2.composite_distance(A2, U2).tolist() == pytest.approx(SPD_VALUES["composite_m2"], rel=1e-14)
    assert SPD3.composite_distance(A3, U3).tolist() == pytest.approx(SPD_VALUES["composite_m3"], rel=1e-14)


@pytest.mark.parametrize(("name", "lam"), [("fhat_f2_a", [1, -2]), ("fhat_f2_b", [0, 0]), ("fhat_g2", [1, -2])])
def test_spd_transform_of_a_black_box(name, lam, device):
    assert close(black_box(name.split("_")[1], device)(lam, U2), SPD_VALUES[name], rel=1e-11)


def test_spd_norm_of_a_black_box(device):
    assert close(black_box("g2", device).norm() ** 2, SPD_VALUES["norm2_g2"], rel=1e-11)


def test_every_case_is_used():
    assert set(SPD_VALUES) == {*SPD_ROUTES, "composite_m2", "composite_m3", "fhat_g2", "norm2_g2"}
    kinds = {case["id"].split("_")[0] for case in HYPERBOLIC["values"]}
    assert kinds == {"plancherel", "spherical", "heat", "fhat", "scalar", "ridgelet"}
