"""Finite networks on a compact set. Errors are the largest at sample points of a ball and of its rim."""

import numpy as np
import torch

import geomnn as gm
from verify.claims import CASE, CORRECTED, FLOAT64, HOLDS, HOLDS_IF, OCR, RIDGELET, claim

from .references import ACTIVATIONS, DISK, directions, largest, wavelet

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


@claim(RIDGELET, "cc-universality", verdict=HOLDS, method=FLOAT64, bound=1e-9, role=CASE)
def test_finite_networks_approach_a_smooth_function(bound, measured, device):
    """On a ball in the disk, the discretised formula gives finite tanh networks within 1e-3, 1e-6 and 1e-9 of a smooth
    function that does not decay, at 200 points that include the rim."""
    widths = []
    for tol in (1e-3, 1e-6, bound):
        error, width = window_error(lambda x: 1 + torch.sin(3 * x[:, 0]) * torch.exp(x[:, 1]), tol, device)
        assert error <= tol
        widths.append(width)
    assert widths == sorted(set(widths))


@claim(RIDGELET, "Hyperbolic and SPD layers", verdict=HOLDS_IF, method=FLOAT64, bound=1e-6)
def test_a_hyperbolic_unit_is_approximated_but_is_no_neuron(bound, measured, device):
    """The horospherical network covers a unit tanh(w . log x) of a hyperbolic network on the disk, if covering means
    approximating it on a ball.

    The unit is no horospherical tanh neuron, which vanishes on a horocycle. For w = (1, 0) it vanishes at the origin
    and at (0, ±1/2), where exp(-<x,u>) is 1 and has the mean 5/3, whatever u is.
    """

    def unit(x):
        return torch.tanh(DISK.space.log(torch.zeros_like(x), x)[:, 0])

    assert measured(window_error(unit, bound, device)[0]) <= bound
    zeros, u = np.array([[0, 0], [0, 0.5], [0, -0.5]]), directions(np.arange(20))
    assert not unit(torch.from_numpy(zeros)).any()
    origin, above, below = (np.exp(-DISK.composite_distance(x, u)) for x in zeros)
    assert largest([origin - 1, (above + below) / 2 - 5 / 3]) <= 1e-14


@claim(RIDGELET, "cc-universality", verdict=HOLDS_IF, method=FLOAT64, bound=1e-9)
def test_polynomial_activations_are_not_universal(bound, measured, device):
    """Finite networks approach f on a ball in the disk, if σ is not a polynomial, as with tanh.

    The theorem admits any tempered σ. But if σ is zero or of degree up to 3, one weighted sum of the means over the
    circles of radius 0, 1 and 3/2 vanishes for every network. That keeps them all, of any width, more than 0.1 from
    f = exp(-3 (cosh d - 1)).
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
    assert abs(weights @ values) > 0.1


@claim(
    RIDGELET,
    "cc-universality",
    verdict=CORRECTED,
    method=FLOAT64,
    bound=1e-9,
    printed="f(x) = Σ c σ(a . <x,u> - b) exp(ρ <x,u>)",
    repaired="f_n(x) = Σ c σ(a . <x,u> - b) exp(varrho . <x,u>)",
    grade=OCR,
)
def test_the_finite_network_is_weighted_by_varrho(bound, measured, device):
    """The finite network has the weight exp(varrho . <x,u>) of the continuous one, not exp(ρ <x,u>) as printed in our
    copy, where ρ is the wavelet.

    With the printed weight, the discretised formula on the disk misses f by more than 0.01, whether the wavelet is
    applied to <x,u> or a number 0, 1 or -1/2 stands in for it.
    """
    network = disk_network(DISK.f, bound, device)
    assert measured(largest(DISK.neuron_sum(network, ACTIVATIONS["tanh"]) - DISK.values())) <= bound
    for number in (0, 1, -0.5):
        assert largest(DISK.neuron_sum(network, ACTIVATIONS["tanh"], np.array([number])) - DISK.values()) > 0.01
    a, u, b, c = (part.cpu().numpy() for part in network.neurons())
    heights = np.array([DISK.composite_distance(x, u)[:, 0] for x in DISK.points])
    printed = np.tanh(a[:, 0] * heights - b) * np.exp(wavelet(RHO.order, RHO.width, heights)) @ c
    assert largest(printed - DISK.values()) > 0.01
