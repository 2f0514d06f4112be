"""S[R[f]] = ((σ,ρ)) f. The networks are unnormalised and summed here, so geomnn's own scalar plays no part."""

import functools

import numpy as np
import pytest

import geomnn as gm
from geomnn import exact
from verify.claims import BLACK_BOX, CASE, CORRECTED, FLOAT64, HOLDS, RIDGELET, SUBSTANTIVE, TYPOGRAPHICAL, claim

from .references import (
    ACTIVATIONS,
    BOTH,
    BOTH_MIXES,
    DISK,
    DISK_FUNCTIONS,
    DISK_MIX,
    FUNCTIONS,
    SPD2,
    SPD_FUNCTIONS,
    SPD_MIX,
    largest,
    with_function,
)

# The wavelet's order, and its two widths. With one width a wrong scalar could pass by accident.
WAVELETS = {
    "gaussian": (18, (2.2, 3.1)),
    "tanh": (19, (2.0, 2.9)),
    "sigmoid": (19, (3.9, 5.5)),
    "softplus": (20, (4.0, 5.5)),
    "relu": (16, (1.5, 2.5)),
    "step": (15, (1.5, 2.5)),
}
either_width = pytest.mark.parametrize("which", [0, 1], ids=["narrow", "wide"])


@functools.cache
def build(name, activation, which, tol, device, function):
    setting, (order, widths) = with_function(name, function), WAVELETS[activation]
    options = {"activation": activation, "rho": gm.GaussianDerivative(order, widths[which]), "normalize": False}
    return gm.reconstruct(setting.space, setting.f, radius=setting.radius, tol=tol, device=device, **options).network


def scalar(activation, which, exponent):
    order, widths = WAVELETS[activation]
    return float(exact.pairing(activation, order, widths[which], exponent, digits=18))


@functools.cache
def synthesis(name, activation, which, tol, device, function):
    """S[R[f]] at the points."""
    return BOTH[name].neuron_sum(build(name, activation, which, tol, device, function), ACTIVATIONS[activation])


def residual(name, activation, which, tol, device, function="mix"):
    """The largest of |S[R[f]] / ((σ,ρ)) - f|."""
    setting, sums = with_function(name, function), synthesis(name, activation, which, tol, device, function)
    return largest(sums / scalar(activation, which, setting.rank) - setting.values())


def functions_and_widths(name):
    """Every function with the narrow wavelet, and one with the wide one too."""
    cases = [pytest.param(function, 0, id=f"{function}-narrow") for function in FUNCTIONS[name]]
    return pytest.mark.parametrize(("function", "which"), [*cases, pytest.param("mix", 1, id="mix-wide")])


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    headline=True,
    sample=DISK_FUNCTIONS,
    column=BLACK_BOX,
)
@functions_and_widths("disk")
@pytest.mark.parametrize("activation", ["gaussian", "tanh", "sigmoid", "softplus"])
def test_smooth_activations_on_the_disk(activation, function, which, bound, measured, device):
    r"""$S[R[f;\rho]] = ((\sigma,\rho)) f$ on the disk, for a Gaussian, tanh, sigmoid or softplus $\sigma$ and a
    Gaussian derivative $\rho$.
    """
    assert measured(residual("disk", activation, which, bound, device, function), space="H^2") <= bound


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-10,
    role=CASE,
    headline=True,
    sample=SPD_FUNCTIONS,
    column=BLACK_BOX,
)
@functions_and_widths("spd")
def test_gaussian_on_spd(function, which, bound, measured, device):
    r"""$S[R[f;\rho]] = ((\sigma,\rho)) f$ on SPD(2), for a Gaussian $\sigma$ and a Gaussian derivative $\rho$."""
    assert measured(residual("spd", "gaussian", which, bound, device, function), space="SPD(2)") <= bound


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-10,
    role=CASE,
    slow=True,
    sample=SPD_FUNCTIONS,
)
@functions_and_widths("spd")
def test_tanh_on_spd(function, which, bound, measured, device):
    r"""$S[R[f;\rho]] = ((\sigma,\rho)) f$ on SPD(2), for $\sigma = \tanh$ and a Gaussian derivative $\rho$."""
    assert measured(residual("spd", "tanh", which, bound, device, function)) <= bound


@claim(RIDGELET, "Reconstruction formula", verdict=HOLDS, method=FLOAT64, bound=1e-6, role=CASE, sample=BOTH_MIXES)
@either_width
@pytest.mark.parametrize("name", BOTH)
def test_relu(name, which, bound, measured, device):
    """The formula holds on both spaces for ReLU, which grows and has a kink."""
    assert measured(residual(name, "relu", which, bound, device)) <= bound


@claim(RIDGELET, "Reconstruction formula", verdict=HOLDS, method=FLOAT64, bound=1e-3, role=CASE, sample=BOTH_MIXES)
@either_width
@pytest.mark.parametrize("name", BOTH)
def test_step(name, which, bound, measured, device):
    """The formula holds on both spaces for the step, which jumps."""
    assert measured(residual(name, "step", which, bound, device)) <= bound


@claim(
    RIDGELET,
    "Proof sketch, scalar product",
    verdict=CORRECTED,
    method=FLOAT64,
    bound=1e-13,
    printed=r"$\lvert\omega\rvert^{-m}$, where $m$ is the dimension of the hyperbolic example",
    repaired=r"$\lvert\omega\rvert^{-r}$, with $r$ the rank",
    grade=TYPOGRAPHICAL,
    sample=DISK_MIX,
)
def test_exponent_in_the_scalar_is_the_rank(bound, measured, device):
    r"""The weight in $((\sigma,\rho))$ is $\lvert\omega\rvert^{-r}$ with $r$ the rank, not $\lvert\omega\rvert^{-m}$
    with $m$ the dimension as printed in our copy.

    On the disk ($r = 1$, $m = 2$), $S[R[f]]$ is a multiple of the printed scalar times $f$, but the multiple changes by
    more than 10% between two widths of $\rho$. So no constant, $\lvert W\rvert$ included, repairs the printed form. On
    $\mathrm{SPD}(m)$ the rank is $m$, and the printed form is right; step 1 has the rank too.
    """
    multiples = []
    for which in (0, 1):
        sums = synthesis("disk", "gaussian", which, bound, device, "mix")
        assert measured(largest(sums / scalar("gaussian", which, exponent=1) - DISK.values())) <= bound
        multiples.append(sums @ DISK.values() / (DISK.values() @ DISK.values()) / scalar("gaussian", which, exponent=2))
    assert measured(abs(multiples[0] / multiples[1] - 1), "change of the multiple, as printed") > 0.1


@claim(
    RIDGELET,
    "Example: SPD net",
    verdict=CORRECTED,
    method=FLOAT64,
    bound=1e-10,
    printed=r"$\varrho = (-1/2, \dots, -1/2, (m - 1)/4)$",
    repaired=r"$\varrho_j = (2j - m - 1)/2$",
    grade=SUBSTANTIVE,
    sample=SPD_MIX,
)
def test_spd_varrho_is_half_the_sum_of_the_roots(bound, measured, device):
    r"""With $\langle x,u\rangle$ half the log pivots, $\varrho_j$ is $(2j - m - 1)/2$, not
    $(-1/2, \dots, -1/2, (m - 1)/4)$ as printed in our copy.

    The mean over $u$ of $\exp(2 \varrho \cdot \langle x,u\rangle)$ must be 1, and with the printed vector it is 0.82 at
    $\mathrm{diag}(4, 1)$. Put into $S$ alone, with $R[f]$ unchanged, that vector misses $f$ on SPD(2) by more than
    0.005. It is right in other coordinates: against the logs of the leading minors of $u x u^\top$, and not half the
    logs of its pivots.
    """
    printed = np.array([-0.5, 0.25])
    network, factor = build("spd", "gaussian", 0, bound, device, "mix"), scalar("gaussian", 0, SPD2.rank)
    assert measured(residual("spd", "gaussian", 0, bound, device)) <= bound
    miss = largest(SPD2.neuron_sum(network, ACTIVATIONS["gaussian"], printed) / factor - SPD2.values())
    assert measured(miss, "as printed") > 0.005

    angle = np.pi * np.arange(64) / 64
    flags = np.stack([np.cos(angle), np.sin(angle), -np.sin(angle), np.cos(angle)], -1).reshape(-1, 2, 2)
    heights = SPD2.composite_distance(np.diag([4.0, 1.0]), flags)
    assert measured(abs(np.exp(2 * heights @ SPD2.space.varrho.numpy()).mean() - 1)) <= bound
    assert measured(np.exp(2 * heights @ printed).mean(), "its mean over u") == pytest.approx(0.82, abs=0.005)

    # The log of minor j is twice the sum of the first j heights.
    for m in (2, 3, 4):
        for_minors = np.array([-0.5] * (m - 1) + [(m - 1) / 4])
        assert (2 * for_minors @ np.tri(m) == np.arange(m) - (m - 1) / 2).all()
