"""Pairs for which the formula gives nothing back. Each is set beside an admissible pair on the same grid."""

import dataclasses
import functools
import math

import pytest
import torch

import geomnn as gm
from geomnn import exact
from verify.claims import CASE, FLOAT64, HOLDS_IF, RIDGELET, claim

from .references import ACTIVATIONS, BOTH, BOTH_MIXES, DISK_MIX, largest

GRIDS = {
    "disk": gm.Grid(boundary=56, scale_step=0.16, scale_max=14, bias_step=0.5, radius=1.5),
    "spd": gm.Grid(boundary=26, directions=20, scale_step=0.22, scale_max=20, bias_step=0.6, bias_margin=6, radius=1),
}
WIDTH = 2.0
on_both = pytest.mark.parametrize("name", BOTH)


@functools.cache
def transform(name, order, device):
    setting = BOTH[name]
    return gm.ridgelet_transform(setting.space, setting.f, gm.GaussianDerivative(order, WIDTH), tol=1e-6, device=device)


def synthesis(name, order, device, activation="gaussian", sigma=ACTIVATIONS["gaussian"], **changes):
    """S[R[f]] at the points, with ``a`` in all directions, and the sum of the coefficients' moduli."""
    setting, grid = BOTH[name], dataclasses.replace(GRIDS[name], **changes)
    network = gm.synthesize(setting.space, transform(name, order, device), grid, activation=activation)
    return setting.neuron_sum(network, sigma), float(network.neurons()[3].abs().sum())


@functools.cache
def admissible_error(name, device):
    scalar = float(exact.pairing("gaussian", 14, WIDTH, BOTH[name].rank, digits=15))
    return largest(synthesis(name, 14, device)[0] / scalar - BOTH[name].values())


@claim(RIDGELET, "Reconstruction formula", verdict=HOLDS_IF, method=FLOAT64, bound=1e-5, role=CASE, sample=BOTH_MIXES)
@on_both
def test_parities_must_agree(name, bound, measured, device):
    r"""The formula recovers $f$, and does not just read $0 = 0$, if $((\sigma,\rho))$ is finite and not zero. Opposite
    parities of $\sigma$ and $\rho$ make it zero.

    A Gaussian $\sigma$ recovers $f$ with $\rho$ of order 14. With the order 15, the neurons at $a$ and $-a$ cancel: the
    network is zero to $10^{-14}$ of its coefficients. Equal parities are necessary, and not sufficient.
    """
    assert measured(admissible_error(name, device)) <= bound
    sums, mass = synthesis(name, 15, device)
    assert mass > 1
    assert measured(largest(sums) / mass, "without the condition, S[R[f]] over its coefficients") <= 1e-14


@claim(RIDGELET, "Reconstruction formula", verdict=HOLDS_IF, method=FLOAT64, bound=1e-5, role=CASE, sample=BOTH_MIXES)
@on_both
def test_activation_must_not_be_a_polynomial(name, bound, measured, device):
    r"""The formula recovers $f$, and does not just read $0 = 0$, if $((\sigma,\rho))$ is finite and not zero. A
    polynomial $\sigma$ can make it zero.

    With $\rho$ of order 14, whose moments vanish, a Gaussian $\sigma$ recovers $f$. With $\sigma = 1 + z + z^2$ the
    network is zero to $10^{-11}$ of its coefficients. That $\sigma$ is no polynomial is not sufficient: another check
    has a Schwartz $\sigma$ whose scalar is zero.
    """
    assert measured(admissible_error(name, device)) <= bound
    quadratic = gm.Activation(lambda z: 1 + z + z**2, torch.zeros_like, pole_order=3, parity="even")
    sums, mass = synthesis(name, 14, device, quadratic, quadratic.function)
    assert mass > 1
    assert measured(largest(sums) / mass, "without the condition, S[R[f]] over its coefficients") <= 1e-11


@claim(
    RIDGELET, "Reconstruction formula", verdict=HOLDS_IF, method=FLOAT64, bound=1e-5, headline=True, sample=BOTH_MIXES
)
@on_both
def test_scalar_must_converge(name, bound, measured, device):
    r"""The formula holds if the integral $((\sigma,\rho))$ converges, which it need not for a tempered $\sigma$ and a
    Schwartz $\rho$.

    With $\sigma$ and $\rho$ both Gaussian, $S[R[f]]$ grows without bound as larger scales $A$ are let in: by
    $\sqrt{2/\pi} f$ for each $e$-fold of $A$ on the disk, and in proportion to $A$ on SPD(2).
    """
    assert measured(admissible_error(name, device)) <= bound
    # At a step of log(2) / 4, each doubling of the limit adds four scales.
    few = {"boundary": 16, "directions": 8} if name == "spd" else {}
    sums = [
        synthesis(name, 0, device, scale_step=math.log(2) / 4, scale_max=limit, **few)[0] for limit in (50, 100, 200)
    ]
    first, second = sums[1] - sums[0], sums[2] - sums[1]
    measured(largest(second), "growth from A = 100 to 200")
    if name == "disk":
        assert largest(second - math.log(2) * math.sqrt(2 / math.pi) * BOTH[name].values()) <= 0.01
    else:
        assert largest(first) > 1
        assert largest(second - 2 * first) <= 0.1 * largest(second)


@claim(RIDGELET, "Reconstruction formula", verdict=HOLDS_IF, method=FLOAT64, bound=1e-5, headline=True, sample=DISK_MIX)
def test_scalar_must_not_vanish(bound, measured, device):
    r"""On the disk, $S[R[f;\rho]]$ recovers $f$ if $((\sigma,\rho))$ is finite and not zero. It can vanish for even
    Schwartz $\sigma$ and $\rho$.

    $\sigma = (9 + 5z^2) \exp(-z^2/2)$ has a transform that changes sign. Against $\rho$ of order 14 and width 2 the two
    parts cancel and the network is zero to $10^{-10}$ of its coefficients, while the order 16 recovers $f$.
    """

    def sigma(z):
        return (9 + 5 * z**2) * math.e ** (-(z**2) / 2)

    # Its transform is (14 - 5 w^2) times a Gaussian's, and -w^2 raises the order of the wavelet by two.
    activation = gm.Activation(
        sigma, lambda w: (14 - 5 * w**2) * math.sqrt(2 * math.pi) * torch.exp(-(w**2) / 2), 0, "even"
    )
    gaussian = {order: float(exact.pairing("gaussian", order, WIDTH, 1, digits=15)) for order in (16, 18)}
    finer = {"scale_step": 0.13, "scale_max": 24, "bias_step": 0.4}
    sums, _ = synthesis("disk", 16, device, activation, sigma, **finer)
    assert measured(largest(sums / (14 * gaussian[16] + 5 * gaussian[18]) - BOTH["disk"].values())) <= bound
    sums, mass = synthesis("disk", 14, device, activation, sigma, **finer)
    assert mass > 1
    assert measured(largest(sums) / mass, "without the condition, S[R[f]] over its coefficients") <= 1e-10
