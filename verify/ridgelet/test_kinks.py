"""S[R[f]] for activations that are not smooth. The rule in b follows the kink, so each point has its own nodes."""

import math

import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn import exact
from verify.claims import CASE, FLOAT64, HOLDS, RIDGELET, claim

from .bumps import BUMPS
from .references import ACTIVATIONS, DISK, SPD2, directions, flags, gauss, half_line

ORDERS, WIDTH = {"relu": 22, "step": 21}, 2.0
either_activation = pytest.mark.parametrize("activation", ORDERS)


def transform(name, order, device):
    return gm.ridgelet_transform(BUMPS[name].space, BUMPS[name].f, gm.GaussianDerivative(order, WIDTH), device=device)


def value(name, x):
    return float(BUMPS[name].f(torch.from_numpy(x[None])))


def synthesis(transform, setting, x, u, a, da, z, weights):
    """The sum over ``u``, ``a`` and ``z = a . <x,u> - b``. The ``weights`` of ``z`` hold the activation."""
    heights = setting.composite_distance(x, u)
    values = transform(a[:, None], u[:, None, None], (heights @ a.T)[..., None] - z).cpu().numpy()
    return np.mean((values * weights).sum(-1) @ da * np.exp(heights @ setting.varrho))


def split_error(name, setting, activation, x, u, a, da, reach, device):
    """Both activations vanish for ``z < 0``, and are polynomials beyond. R ends ``reach |a|`` past the wavelet."""
    order, (nodes, weights) = ORDERS[activation], gauss(2, 0, 1, order=48)
    length = 26 + reach * np.linalg.norm(a, axis=-1, keepdims=True)
    z, weights = length * nodes, length * weights * ACTIVATIONS[activation](length * nodes)
    total = synthesis(transform(name, order, device), setting, x, u, a, da, z, weights)
    return abs(total / float(exact.pairing(activation, order, WIDTH, setting.rank, digits=18)) - value(name, x))


def disk_rules():
    """``(a, b)`` and ``(-a, -b)`` give the same integral, so ``a`` is positive and counts twice."""
    a, da = half_line(0.4, 0.1, 22)
    return directions(2 * np.pi * np.arange(36) / 36), a[:, None], 2 * da


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-12,
    role=CASE,
    sample="two off-centre bumps, at the 2 points $(0.15, 0.2)$ and $(-0.1, -0.2)$",
)
@either_activation
def test_the_continuous_formula_with_a_kink_on_the_disk(activation, bound, measured, device):
    """On the disk, ReLU and the step satisfy the continuous formula at single points, with the integral over $b$ split
    at the kink.
    """
    for x in np.array([[0.15, 0.2], [-0.1, -0.2]]):
        assert measured(split_error("disk", DISK, activation, x, *disk_rules(), 4.5, device)) <= bound


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-12,
    slow=True,
    role=CASE,
    sample=(
        "two off-centre bumps, at the one point "
        r"$\bigl(\begin{smallmatrix} 1.1 & -0.15 \cr -0.15 & 0.85 \end{smallmatrix}\bigr)$"
    ),
)
@either_activation
def test_the_continuous_formula_with_a_kink_on_spd(activation, bound, measured, device):
    """On SPD(2), ReLU and the step satisfy the continuous formula at a single point, with the integral over $b$ split
    at the kink.
    """
    # After the sum over u, swapping the entries of a changes nothing either, so one quadrant counts four times.
    (line, dline), (plane, dplane) = half_line(0.4, 0.1, 22), half_line(0.4, 0.1, 30)
    a = (line[:, None, None] * [1, 1] + plane[:, None] * [-1, 1]).reshape(-1, 2) / math.sqrt(2)
    x, u = np.array([[1.1, -0.15], [-0.15, 0.85]]), flags(np.pi * np.arange(24) / 24)
    assert (
        measured(split_error("spd", SPD2, activation, x, u, a, 4 * np.outer(dline, dplane).ravel(), 4.5, device))
        <= bound
    )


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-12,
    sample="two off-centre bumps, at the one point $(0.15, 0.2)$",
)
def test_the_activation_may_be_a_distribution(bound, measured, device):
    r"""On the disk the formula holds for a $\sigma$ that is no function: for Dirac's delta, $S$ integrates $R[f]$ over
    the horospheres through $x$.
    """
    # The transform of the delta is one, which leaves a Gaussian moment as the scalar.
    order, x = 20, np.array([0.15, 0.2])
    scalar = (-2 / WIDTH**2) ** (order // 2) * math.gamma(order / 2) / (2 * math.pi)
    total = synthesis(transform("disk", order, device), DISK, x, *disk_rules(), np.zeros(1), np.ones(1))
    assert measured(abs(total / scalar - value("disk", x))) <= bound
