"""What the ridgelet transform says of networks with random neurons. None of this is on the poster."""

import functools
import math

import numpy as np
import pytest
import torch
from scipy import interpolate, linalg

import geomnn as gm
from geomnn import exact
from verify.claims import BACKGROUND, EXPERIMENT, FLOAT64, HOLDS, OURS, RIDGELET, claim

from .references import DISK, directions, gauss, half_line, midpoints, wavelet_spectrum

# Each term of DISK.f is weight * exp(-k (cosh d(x, y) - 1)).
TERMS = [(1.0, 4.0, np.array([0.25, -0.2])), (-0.8, 2.5, np.array([-0.1, 0.35]))]
# Beyond this frequency their transforms are below 1e-15.
BANDWIDTH = 28.0
BUMPS = "a sum of two off-centre bumps on the disk"


@functools.cache
def filtered_bump(k):
    """The Plancherel density times the transform of a centred bump, ``2 sqrt(2 pi / k) exp(k) K_{i lam}(k)``."""
    lam, t = np.linspace(0, BANDWIDTH, 8000), midpoints(0.04, 4)
    bessel = np.cos(np.outer(lam, t)) @ np.exp(-k * (np.cosh(t) - 1)) * 0.04
    values = lam * np.tanh(np.pi * lam) / (4 * np.pi) * 2 * math.sqrt(2 * np.pi / k) * bessel
    spline = interpolate.CubicSpline(lam, values)
    return lambda lam: np.where(lam < BANDWIDTH, spline(np.minimum(lam, BANDWIDTH)), 0)


def filtered_transform(lam, u):
    """``p(lam) fhat(lam, u)`` for ``lam >= 0``, with a row for each ``u``."""
    return sum(
        weight * filtered_bump(k)(lam) * np.exp((0.5 - 1j * lam) * DISK.composite_distance(y, u))
        for weight, k, y in TERMS
    )


def spectrum(order, width, a, u, b):
    """``R[f](a,u,b) = (1/pi) Re int_0^inf (p fhat)(w a, u) conj(rho#(w)) exp(i w b) dw`` for lists with ``a > 0``."""
    w, weights = gauss(12, 0, 8 / width)
    kernel = weights * wavelet_spectrum(order, width, w).conj() / np.pi
    return ((filtered_transform(np.outer(a, w), u) * np.exp(1j * np.outer(b, w))) @ kernel).real


def literal_norms(order, width):
    """The integrals of ``|R|`` and ``R²`` on a product grid, in ``t = b / a``. The half ``a < 0`` mirrors the other."""
    u, totals = directions(np.arange(48) * 2 * np.pi / 48), np.zeros(2)
    for a, weight in zip(*half_line(0.1, 0.1, 1000), strict=True):
        band, reach = min(BANDWIDTH, a * (math.sqrt(order) + 8) / width), 16 + 12 * width / a
        lam, weights = gauss(math.ceil(band * reach / 14), 0, band)
        t, step = np.linspace(-reach, reach, math.ceil(8 * band * reach), retstep=True)
        rays = filtered_transform(lam, u) * (weights * wavelet_spectrum(order, width, lam / a).conj() / (np.pi * a))
        phase = np.outer(lam, t + step / 5)
        values = np.abs(rays.real @ np.cos(phase) - rays.imag @ np.sin(phase))
        totals += 2 * weight * a * step / len(u) * np.array([values.sum(), np.square(values).sum()])
    return totals[0], math.sqrt(totals[1])


def in_ball(random, count, radius):
    """Uniform in the hyperbolic area."""
    distance = np.arccosh(1 + (math.cosh(radius) - 1) * random.random(count))
    return np.tanh(distance / 2)[:, None] * directions(random.uniform(0, 2 * np.pi, count))


def neuron_values(sigma, x, a, u, b):
    """With a row for each point."""
    heights = (DISK.composite_distance(point, u)[:, 0] for point in x)
    return np.array([sigma(a * height - b) * np.exp(height / 2) for height in heights])


@claim(RIDGELET, "Ridgelet transform", verdict=HOLDS, method=FLOAT64, bound=1e-3, role=OURS, sample=BUMPS)
def test_norms_of_the_transform(bound, measured, device):
    """`R.norm(1)` and `R.norm(2)` are the norms of $R[f]$ over $(a, u, b)$, relative to a quadrature of its closed
    form.
    """
    transform = gm.ridgelet_transform(DISK.space, DISK.f, gm.GaussianDerivative(3, 1.0), tol=1e-8, device=device)
    for p, expected in zip((1, 2), literal_norms(3, 1.0), strict=True):
        assert measured(abs(transform.norm(p) / expected - 1)) <= bound


@claim(
    RIDGELET,
    "Continuous network",
    verdict=HOLDS,
    method=EXPERIMENT,
    role=BACKGROUND,
    sample=f"{BUMPS}, at 96 points of six circles within distance 1.5 of the origin; 200 networks of each width",
)
@pytest.mark.parametrize(("order", "width"), [(19, 1.9), (3, 1.0), (3, 2.2)])
def test_maureys_bound_holds(order, width, measured, device):
    r"""Draw $n$ tanh neurons from $\lvert R[f]\rvert$, and fit nothing. The root mean square error, over a ball about
    the origin and over the draws, is at most $\lVert R[f]\rVert_1 / (\lvert((\sigma,\rho))\rvert \sqrt{n})$, for $n$
    equal to 64, 1,024 and 16,384.

    This is Maurey's argument, which the poster does not make. The square of $\exp(\varrho \langle x,u\rangle)$ has the
    mean one on every sphere about the origin, so each neuron has a norm of at most one. The bound depends on $\rho$,
    and the error follows it.
    """
    rho, random = gm.GaussianDerivative(order, width), np.random.default_rng(0)
    norm = gm.ridgelet_transform(DISK.space, DISK.f, rho, tol=1e-6, device=device).norm(1)
    constant = norm / abs(float(exact.pairing("tanh", order, width, 1, digits=15)))
    network = gm.reconstruct(DISK.space, DISK.f, radius=1.5, tol=2e-3, rho=rho, device=device).network
    a, u, b, c = (part.cpu().numpy() for part in network.neurons())
    # The circles enclose equal areas.
    radii = np.arccosh(1 + (math.cosh(1.5) - 1) * midpoints(1 / 6, 1))
    x = (np.tanh(radii / 2)[:, None, None] * directions(np.arange(16) * np.pi / 8)).reshape(-1, 2)
    terms = neuron_values(np.tanh, x, a[:, 0], u, b).T * (np.sign(c) * np.abs(c).sum())[:, None]
    values = DISK.f(torch.from_numpy(x)).numpy()
    for count in (64, 1024, 16_384):
        counts = random.multinomial(count, np.abs(c) / np.abs(c).sum(), 200)
        error = math.sqrt(np.mean((counts @ terms / count - values) ** 2))
        assert error <= constant / math.sqrt(count)
        if count == 1024:
            measured(error, f"error of 1,024 neurons for ρ = ({order}, {width})")
            measured(constant / 32, f"bound for ρ = ({order}, {width})")


@claim(
    RIDGELET,
    "Ridgelet transform",
    verdict=HOLDS,
    method=EXPERIMENT,
    role=BACKGROUND,
    sample=f"{BUMPS}, at 1,000 random points within distance 2.5 of the origin; 20,000 neurons; a ridge of $10^{{-6}}$",
)
def test_ridge_regression_finds_the_ridgelet_spectrum(measured):
    r"""Our own claim, not the poster's: if $\sigma$ is admissible with itself, ridge regression on many random neurons
    finds $R[f;\sigma] / ((\sigma,\sigma))$. The fitted weights correlate with it above 0.95, and have its size to
    within 10%.

    That transform lies in the range of the adjoint of $S$, so it is the solution of $S[\gamma] = f$ with the least
    $L^2$ norm. Sonoda, Ishikawa and Ikeda (AISTATS 2021) show this in flat space. Here $\sigma$ is the second
    derivative of a Gaussian, and the neurons are uniform in $0 \lt a \lt 8$, $u$ and $\lvert b\rvert \lt 10$. With the
    wavelet of order 8, $R[f;\rho]$ solves the same equation, and the weights correlate less with it.
    """
    random, count, volume = np.random.default_rng(0), 20_000, 8 * 20
    a, b = random.uniform(0, 8, count), random.uniform(-10, 10, count)
    u, x = directions(random.uniform(0, 2 * np.pi, count)), in_ball(random, 1000, 2.5)
    features = neuron_values(lambda z: (z * z - 1) * np.exp(-z * z / 2) / math.sqrt(2 * np.pi), x, a, u, b)
    gram = features @ features.T
    gram += 1e-6 * gram.diagonal().mean() * np.eye(len(x))
    c = linalg.solve(gram, DISK.f(torch.from_numpy(x)).numpy(), assume_a="pos") @ features

    # ((σ,σ)) is the integral of w³ exp(-w²) / π over w > 0. Each neuron stands for its mirror image too.
    expected = 2 * volume / count * spectrum(2, 1.0, a, u, b) * 2 * np.pi
    correlation = measured(np.corrcoef(c, expected)[0, 1], "correlation")
    assert correlation > 0.95
    assert measured(c @ expected / (expected @ expected), "slope") == pytest.approx(1, abs=0.1)
    other = abs(np.corrcoef(c, spectrum(8, 1.0, a, u, b))[0, 1])
    assert measured(other, "correlation for the other wavelet") < correlation
