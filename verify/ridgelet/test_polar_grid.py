"""The transform of a black box from one polar grid, against formulas that use no harmonics."""

import numpy as np
import pytest
import torch

import geomnn as gm
from verify.claims import FLOAT64, HOLDS, OURS, RIDGELET, claim

# Each bump's height, sharpness, and centre in the unit ball, of which the first ``n`` coordinates are used.
BUMPS = (1.0, 3.0, [0.2, -0.1, 0.05]), (-0.7, 5.0, [-0.15, 0.3, 0.1])


def bumps(x):
    total = 0
    for height, sharpness, center in BUMPS:
        y = x.new_tensor(center[: x.shape[1]])
        cosh_less_one = 2 * (x - y).square().sum(1) / ((1 - x.square().sum(1)) * (1 - y @ y))
        total = total + height * torch.exp(-sharpness * cosh_less_one)
    return total


def transform_of_bumps(lam, u):
    """``K_(i lam)(s)`` is the integral of ``exp(-s cosh t) cos(lam t)`` over ``t > 0``, by the trapezoid rule."""
    n, (t, step) = u.shape[1], np.linspace(-5, 5, 401, retstep=True)
    total = 0
    for height, s, center in BUMPS:
        y = np.array(center[:n])
        bessel = step / 2 * np.cos(lam * t) @ np.exp(-s * (np.cosh(t) - 1))
        poisson = (1 - y @ y) / ((u - y) ** 2).sum(1)
        radial = 2 * (2 * np.pi / s) ** ((n - 1) / 2) * bessel
        total = total + height * radial[:, None] * poisson ** ((n - 1) / 2 - 1j * lam)
    return total


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-12,
    role=OURS,
    sample="two off-centre bumps in dimensions 2 and 3, at 41 frequencies up to 20 and 50 random boundary points",
)
@pytest.mark.parametrize("n", [2, 3])
def test_transform_from_one_polar_grid(n, bound, measured, device):
    r"""From one polar grid, $e^{-s(\cosh d(x,y) - 1)}$ on $\mathbb{H}^n$ gets the transform
    $2 e^s (2\pi/s)^{\varrho} K_{i\lambda}(s) e^{(\varrho - i\lambda)\langle y,u\rangle}$ at every boundary point.

    The error is relative to the largest value. Further boundary points take no further values of $f$.
    """
    lam, u = np.linspace(0, 20, 41)[:, None], np.random.default_rng(0).normal(size=(50, n))
    u /= np.linalg.norm(u, axis=1, keepdims=True)
    fhat = gm.helgason_transform(gm.PoincareBall(n), bumps, verify=False, device=device)
    fhat(lam, u[0])
    calls, expected = fhat.calls, transform_of_bumps(lam, u)
    assert measured(np.abs(fhat(lam[:, None], u).cpu().numpy() - expected).max() / np.abs(expected).max()) <= bound
    assert fhat.calls == calls
