"""Finite networks on a compact set. Errors are the largest at sample points of a ball and of its rim."""

import functools

import numpy as np
import torch

import geomnn as gm
from verify.claims import CASE, FLOAT64, HOLDS, HOLDS_IF, RIDGELET, claim

from .references import ACTIVATIONS, DISK, DISK_MIX, directions, largest, wavelet

RHO = gm.GaussianDerivative(19, 2.0)


def disk_network(f, tol, device):
    return gm.reconstruct(DISK.space, f, radius=DISK.radius, tol=tol, activation="tanh", rho=RHO, device=device).network


def circles(radii, count):
    return np.tanh(np.array(radii) / 2)[:, None, None] * directions(2 * np.pi * np.arange(count) / count)


def windowed(f):
    """``f`` up to the distance 1, to rounding, and negligible beyond 5."""
    return lambda x: f(x) * torch.erfc((DISK.space.sqdist(torch.zeros_like(x), x) - 13) / 2) / 2


def window_error(f, tol, device):
    """The error on the ball of radius 1, for a smooth ``f`` that need not decay, and the network's width."""
    x = torch.tensor(circles([0.25, 0.5, 0.75, 1], 50).reshape(-1, 2), device=device)
    network = gm.reconstruct(DISK.space, windowed(f), radius=1, tol=tol, device=device).network
    return float((network(x, literal=True) - f(x)).abs().max()), network.width


@claim(
    RIDGELET,
    "cc-universality",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-9,
    role=CASE,
    sample=r"$1 + \sin(3p) \exp(q)$, at 200 points $(p, q)$ of four circles within distance 1 of the origin",
)
def test_finite_networks_approach_a_smooth_function(bound, measured, device):
    """On a ball in the disk, the discretised formula gives finite tanh networks within $10^{-3}$, $10^{-6}$ and
    $10^{-9}$ of a smooth function that does not decay.
    """
    widths = []
    for tol in (1e-3, 1e-6, bound):
        error, width = window_error(lambda x: 1 + torch.sin(3 * x[:, 0]) * torch.exp(x[:, 1]), tol, device)
        assert error <= tol
        widths.append(width)
    assert measured(error) <= bound
    assert widths == sorted(set(widths))


@claim(
    RIDGELET,
    "Hyperbolic and SPD layers",
    verdict=HOLDS_IF,
    method=FLOAT64,
    bound=1e-6,
    sample="the unit with $w = (1, 0)$, at 200 points of four circles within distance 1 of the origin",
)
def test_a_hyperbolic_unit_is_approximated_but_is_no_neuron(bound, measured, device):
    r"""The horospherical network covers a unit $\tanh(w \cdot \log x)$ of a hyperbolic network on the disk, if covering
    means approximating it on a ball.

    The unit is no horospherical tanh neuron, which vanishes on a horocycle. For $w = (1, 0)$ it vanishes at the origin
    and at $(0, \pm 1/2)$, where $\exp(-\langle x,u\rangle)$ is 1 and has the mean $5/3$, whatever $u$ is.
    """

    def unit(x):
        return torch.tanh(DISK.space.log(torch.zeros_like(x), x)[:, 0])

    assert measured(window_error(unit, bound, device)[0]) <= bound
    zeros, u = np.array([[0, 0], [0, 0.5], [0, -0.5]]), directions(np.arange(20))
    assert not unit(torch.from_numpy(zeros)).any()
    origin, above, below = (np.exp(-DISK.composite_distance(x, u)) for x in zeros)
    assert largest([origin - 1, (above + below) / 2 - 5 / 3]) <= 1e-14


@claim(
    RIDGELET,
    "cc-universality",
    verdict=HOLDS_IF,
    method=FLOAT64,
    bound=1e-9,
    headline=True,
    sample=r"$\exp(-3 (\cosh d - 1))$, at the origin and at 128 points of each of the circles of radius 1 and 1.5",
)
def test_polynomial_activations_are_not_universal(bound, measured, device):
    r"""Finite networks approach $f$ on a ball in the disk, if $\sigma$ is a continuous function with a finite, non-zero
    $((\sigma,\rho))$ for some $\rho$, as tanh is. The theorem as printed admits any tempered $\sigma$, and is false for
    a cubic.

    If $\sigma$ is zero or of degree up to 3, one weighted sum of the means over the circles of radius 0, 1 and $3/2$
    vanishes for every network. That keeps them all, of any width, more than 0.1 from $f$. To exclude polynomials would
    not be enough: Dirac's delta is tempered too, and a finite network of deltas is no function.
    """
    radii = np.array([0, 1, 1.5])
    x = circles(radii, 128)

    def f(x):
        return torch.exp(-6 * (x**2).sum(-1) / (1 - (x**2).sum(-1)))

    values = np.exp(-3 * (np.cosh(radii) - 1))
    network = disk_network(f, bound, device)
    assert measured(largest(network(torch.tensor(x, device=device)).cpu().numpy() - values[:, None])) <= bound

    # Each such neuron is a sum of these four, turned about the origin, and turning keeps the means.
    heights = np.array([[DISK.composite_distance(point, np.array([1.0, 0]))[0] for point in circle] for circle in x])
    means = np.array([(heights**degree * np.exp(heights / 2)).mean(-1) for degree in range(4)])
    weights = np.cross(means[0], means[2])
    weights /= np.abs(weights).sum()
    assert largest(means @ weights) <= 1e-14
    assert measured(abs(weights @ values), "least error of a cubic σ") > 0.1


@claim(RIDGELET, "cc-universality", verdict=HOLDS, method=FLOAT64, bound=1e-6, sample=DISK_MIX)
def test_the_printed_weight_also_approximates(bound, measured, device):
    r"""On the disk, finite tanh networks also approach $f$ with the weight $\exp(\rho \langle x,u\rangle)$ that our
    copy prints, where the continuous network has $\exp(\varrho \langle x,u\rangle)$.

    $\rho$ is the wavelet, so we take it for a misprint or a misreading of $\varrho$, which refutes nothing. With a
    wavelet of height 1 applied to $\langle x,u\rangle$, or with 0, 1 or $-1/2$ in its place, 600 random neurons are
    fitted by least squares to $f$ at 3,000 other points. At its natural height of 55 the weight reaches $\exp(55)$, and
    that fit fails in float64. It is the proof's construction that needs $\varrho$: its own coefficients meet the bound
    with that weight, and miss $f$ by more than 0.01 with each of the four others.
    """
    random, width = np.random.default_rng(1), 600
    u = directions(random.uniform(0, 2 * np.pi, width))
    a = random.uniform(0.6, 2, width)
    b = a * random.uniform(-DISK.radius, DISK.radius, width)
    # The rings crowd at the rim, and just enclose the points at which the error is measured.
    training = circles(1.51 * np.sin(np.linspace(0.05, np.pi / 2, 25)), 120).reshape(-1, 2)
    targets = DISK.f(torch.from_numpy(training)).numpy()

    def neurons(points, a, u, b, exponent):
        for x in points:
            heights = DISK.composite_distance(x, u)[:, 0]
            yield np.tanh(a * heights - b) * np.exp(exponent(heights))

    def error_after_fitting(exponent):
        c = np.linalg.lstsq(list(neurons(training, a, u, b, exponent)), targets, rcond=1e-14)[0]
        return largest([row @ c for row in neurons(DISK.points, a, u, b, exponent)] - DISK.values())

    rho = functools.partial(wavelet, RHO.order, RHO.width)
    height = largest(rho(np.linspace(-DISK.radius, DISK.radius, 1001)))
    exponents = [lambda heights: rho(heights) / height]
    exponents += [functools.partial(np.multiply, number) for number in (0, 1, -0.5)]
    for exponent in exponents:
        assert measured(error_after_fitting(exponent)) <= bound
    measured(error_after_fitting(rho), f"at the height {height:.0f}")

    network = disk_network(DISK.f, bound, device)
    assert measured(largest(DISK.neuron_sum(network, ACTIVATIONS["tanh"]) - DISK.values())) <= bound
    own_a, own_u, own_b, own_c = (part.cpu().numpy() for part in network.neurons())
    misses = []
    for exponent in exponents:
        sums = [row @ own_c for row in neurons(DISK.points, own_a[:, 0], own_u, own_b, exponent)]
        misses.append(largest(sums - DISK.values()))
    assert measured(np.min(misses), "least error without fitting") > 0.01
