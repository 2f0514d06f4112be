"""The two steps of the proof sketch."""

import math

import numpy as np
import pytest
import torch
from scipy import special

import geomnn as gm
from geomnn import exact
from verify.claims import FLOAT64, HOLDS, HOLDS_IF, RIDGELET, claim

from .bumps import BUMPS, disk_density
from .references import (
    ACTIVATIONS,
    BOTH,
    DISK,
    DISK_MIX,
    DISK_POINTS,
    SPD_POINTS,
    directions,
    half_line,
    largest,
    midpoints,
    sech_spectrum,
    wavelet_spectrum,
)

ORDER, WIDTHS = 22, (2.2, 3.1)
on_both = pytest.mark.parametrize("name", BOTH)
GRIDS = {
    "disk": gm.Grid(
        boundary=96, scale_base=1, scale_step=0.06, scale_max=5.5, bias_step=0.25, bias_margin=11, radius=1.5
    ),
    "spd": gm.Grid(boundary=56, directions=12, scale_base=2, scale_step=0.07, scale_max=5.5, bias_step=0.45, radius=1),
}
SPECTRA = {
    "gaussian": lambda w: math.sqrt(2 * math.pi) * np.exp(-(w**2) / 2),
    "sigmoid": lambda w: -1j * np.pi / np.sinh(np.pi * w),
}


def shape(u):
    """A complex weight, and a centre in ``a``, that vary with the boundary point. Signs of a flag do not matter."""
    first, second = (u[:, 0], u[:, 1]) if u.ndim == 2 else (u[:, 0, 0] ** 2, u[:, 0, 0] * u[:, 0, 1])
    return 1 + 0.5 * first + 0.7j * second, 0.3 + 0.4 * second


def gamma(mean):
    """Gaussians in ``a`` and ``b`` with no symmetry. The integral over ``b`` is proportional to ``mean``."""

    def values(a, u, b):
        (weight, center), z = shape(u), b - 0.2 - 0.5 * a[:, 0]
        return weight * torch.exp(-1.5 * ((a - center[:, None]) ** 2).sum(-1) - z**2 / 2) * (mean + z)

    return values


def fourier_expression(name, activation, mean):
    """The right side of step 1 for that ``gamma``, with a principal value at ``w = 0``; and the value for ``σ = 1``."""
    setting, u = BOTH[name], BUMPS[name].boundary(2 * np.pi * np.arange(129) / 129)
    (weight, center), w = shape(u), midpoints(0.2, 20)[:, None] - 10
    heights = np.array([setting.composite_distance(x, u) for x in setting.points])
    # Over lam, gamma#(lam / w, u, w) is a Gaussian of width |w| / sqrt(3). Its integral with the wave is one too.
    shifted = (heights - 0.5 * np.eye(setting.rank)[0])[:, None]
    wave = np.exp(1j * w * center * shifted.sum(-1) - w**2 * (shifted**2).sum(-1) / 6)
    in_b = math.sqrt(2 * math.pi) * (mean - 1j * w) * np.exp(-(w**2) / 2 - 0.2j * w)
    outer = weight * np.exp(heights @ setting.varrho) * (2 * math.pi / 3) ** (setting.rank / 2)
    bracket = (outer[:, None] * np.abs(w) ** setting.rank * wave * in_b).mean(-1)
    expression = 0.2 / (2 * math.pi) * bracket @ (np.abs(w) ** -setting.rank * SPECTRA[activation](w))[:, 0]
    return expression, outer.mean(-1) * math.sqrt(2 * math.pi) * mean


def network_values(name, activation, mean, device):
    setting = BOTH[name]
    network = gm.synthesize(setting.space, gamma(mean), GRIDS[name], activation=activation, tol=1e-14, device=device)
    return network(torch.tensor(setting.points, device=device)).cpu().numpy()


@claim(
    RIDGELET,
    "Proof sketch, step 1",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-12,
    sample=(
        rf"one $\gamma$ that is Gaussian in $a$ and $b$, on the disk at {DISK_POINTS}, and on SPD(2) at {SPD_POINTS}"
    ),
)
@on_both
def test_a_network_is_a_fourier_expression(name, bound, measured, device):
    r"""For a Gaussian $\sigma$ and a complex $\gamma$ that is no ridgelet transform, $S[\gamma]$ is the integral over
    $\omega$ of plane waves with the amplitudes $\gamma^\sharp(\lambda/\omega, u, \omega)$, against
    $\lvert\omega\rvert^{-r} \sigma^\sharp(\omega) / (2\pi)$.
    """
    expected, _ = fourier_expression(name, "gaussian", 1)
    assert measured(largest(network_values(name, "gaussian", 1, device) - expected) / largest(expected)) <= bound


@claim(
    RIDGELET,
    "Proof sketch, step 1",
    verdict=HOLDS_IF,
    method=FLOAT64,
    bound=1e-12,
    sample=rf"the sigmoid with two $\gamma$ that are Gaussian in $a$ and $b$, at {DISK_POINTS}",
)
def test_the_fourier_expression_needs_care_at_frequency_zero(bound, measured, device):
    r"""On the disk, step 1 holds as an ordinary integral for a $\sigma$ that does not decay, if $\gamma$ has mean zero
    in $b$.

    Otherwise the part of $\sigma^\sharp$ at $\omega = 0$ counts. For the sigmoid, the principal value over $\omega$
    falls short of $S[\gamma]$ by the network of the constant $\sigma = 1/2$.
    """
    expected, _ = fourier_expression("disk", "sigmoid", 0)
    assert measured(largest(network_values("disk", "sigmoid", 0, device) - expected) / largest(expected)) <= bound
    principal, constant = fourier_expression("disk", "sigmoid", 1)
    assert np.abs(constant).min() > 1
    shortfall = network_values("disk", "sigmoid", 1, device) - principal
    assert measured(largest(shortfall - constant / 2) / largest(constant)) <= bound


@claim(
    RIDGELET,
    "Proof sketch, step 2",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-11,
    sample=r"two off-centre bumps on the disk and on SPD(2), at one $\lambda$, one $u$ and 3 frequencies $\omega$",
)
@on_both
def test_the_ridgelet_transform_has_the_separated_form(name, bound, measured, device):
    r"""The Fourier transform of $R[f;\rho]$ in $b$, at $a = \lambda/\omega$, is $\hat f(\lambda,u)$ times the
    Plancherel density at $\lambda$ times the conjugate of $\rho^\sharp(\omega)$.
    """
    bumps, order, width = BUMPS[name], 5, 1.0
    transform = gm.ridgelet_transform(bumps.space, bumps.f, gm.GaussianDerivative(order, width), device=device)
    lam, u = np.array([[1.2, -0.5][: bumps.space.rank]]), bumps.boundary(np.array([1.0]))
    separated = (bumps.transform(lam, u) * bumps.density(lam)).item()
    b = midpoints(0.25, 120) - 60
    for w in (-2.5, 1.5, 3.0):
        sharp = 0.25 * transform(lam / w, u, b).cpu().numpy() @ np.exp(-1j * w * b)
        assert measured(abs(sharp / (separated * wavelet_spectrum(order, width, w).conjugate()) - 1)) <= bound


def separated_network(transform, density, width):
    """``S[gamma]`` on the disk for the separated ``gamma`` of a real ``f``, with a Gaussian σ and none of geomnn."""
    u = directions(2 * np.pi * np.arange(96) / 96)
    heights = np.array([DISK.composite_distance(x, u) for x in DISK.points])
    total = 0
    for a, da in zip(*half_line(0.25, 0.1, 40), strict=True):
        step = min(0.1, 0.06 / a)
        w, b = midpoints(step, min(13 / width, 40 / a)), midpoints(0.4, 3 * a + 18) - 1.5 * a - 9
        sharp = transform(a * w[:, None], u) * density(a * w) * wavelet_spectrum(ORDER, width, w).conj()
        values = step / np.pi * (sharp @ np.exp(1j * np.outer(w, b))).real
        neurons = ACTIVATIONS["gaussian"](a * heights - b) * np.exp(heights / 2)
        total = total + 2 * da * 0.4 * (values * neurons).sum(-1).mean(-1)
    return total


def scalar(width):
    return float(exact.pairing("gaussian", ORDER, width, 1, digits=18))


def disk_values():
    return BUMPS["disk"].f(torch.from_numpy(DISK.points)).numpy()


@claim(RIDGELET, "Proof sketch, step 2", verdict=HOLDS, method=FLOAT64, bound=1e-13, sample=DISK_MIX)
@pytest.mark.parametrize("width", WIDTHS)
def test_the_separated_form_solves_the_equation(width, bound, measured):
    r"""On the disk, the $\gamma$ that is defined by the separated form, from a closed form of $\hat f$, has
    $S[\gamma] = ((\sigma,\rho)) f$.
    """
    sums = separated_network(BUMPS["disk"].transform, disk_density, width)
    assert measured(largest(sums / scalar(width) - disk_values())) <= bound


@claim(RIDGELET, "Proof sketch, step 2", verdict=HOLDS, method=FLOAT64, bound=1e-12, sample=DISK_MIX)
def test_the_solution_is_only_a_particular_one(bound, measured, device):
    r"""On the disk, $R[f;\rho] / ((\sigma,\rho))$ is a right inverse of $S$ and no left inverse: two widths of $\rho$
    give solutions whose coefficients differ by more than their mean size.
    """
    grid = gm.Grid(boundary=80, scale_step=0.11, scale_max=30, radius=DISK.radius)
    coefficients = []
    for width in WIDTHS:
        transform = gm.ridgelet_transform(DISK.space, DISK.f, gm.GaussianDerivative(ORDER, width), device=device)
        network = gm.synthesize(DISK.space, transform, grid, activation="gaussian")
        assert (
            measured(largest(DISK.neuron_sum(network, ACTIVATIONS["gaussian"]) / scalar(width) - DISK.values()))
            <= bound
        )
        coefficients.append(network.neurons()[3] / scalar(width))
    first, second = coefficients
    assert (first - second).abs().sum() > (first.abs().sum() + second.abs().sum()) / 2


@claim(RIDGELET, "Proof sketch, scalar product", verdict=HOLDS_IF, method=FLOAT64, bound=1e-13, sample=DISK_MIX)
def test_the_weyl_factor_needs_a_normalisation(bound, measured):
    r"""The scalar has the factor $\lvert W\rvert / (2\pi)$, if $c(\lambda)$ and the measures are scaled so that
    inversion is the integral against $d\lambda\ du / (\lvert W\rvert \lvert c(\lambda)\rvert^2)$. The poster fixes
    neither.

    On the disk, with Riemannian volume, $du$ of mass one, Lebesgue's $d\lambda$ and Harish-Chandra's
    $c(-i \varrho) = 1$, $S[R[f]]$ is $2\pi^2$ times that scalar times $f$. Our density includes $1/\lvert W\rvert$, so
    our factor is $1/(2\pi)$.
    """
    weyl, width = 2, WIDTHS[0]

    def c(lam):
        return special.gamma(1j * lam) / (math.sqrt(math.pi) * special.gamma(0.5 + 1j * lam))

    assert measured(abs(c(-0.5j) - 1)) <= bound
    printed = weyl * scalar(width)
    scaled = separated_network(BUMPS["disk"].transform, lambda lam: weyl * disk_density(lam), width)
    assert measured(largest(scaled / printed - disk_values())) <= bound
    usual = separated_network(BUMPS["disk"].transform, lambda lam: np.abs(c(lam)) ** -2, width)
    assert measured(largest(usual / printed / (2 * math.pi**2) - disk_values())) <= bound


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    sample=f"that one function, at {DISK_POINTS}",
)
def test_square_integrability_is_enough(bound, measured):
    r"""On the disk the formula holds for $\cosh(d)^{-0.9}$, which is square-integrable but not integrable."""
    power, width = 0.9, WIDTHS[0]
    sums = separated_network(lambda lam, u: sech_spectrum(2, power, lam.T), disk_density, width)
    squares = (DISK.points**2).sum(-1)
    assert measured(largest(sums / scalar(width) - ((1 - squares) / (1 + squares)) ** power)) <= bound
