"""R[f] as the poster defines it, an integral over X against c[f]. geomnn computes it from a slice of fhat."""

import functools
import math

import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn import exact
from verify.claims import BACKGROUND, CASE, FLOAT64, HOLDS, RIDGELET, claim

from .bumps import BUMPS, InBall, filtered_in_three_dimensions, filtered_on_the_disk
from .references import ACTIVATIONS, DISK, DISK_POINTS, cosh_distance, directions, largest, wavelet

WIDTH = 1.0
# The weight a, the angle of u, and b. In rank one the first entry of a is taken.
NEURONS = [((1.5, -0.5), 1.0, 0.4), ((-2.0, 0.7), 2.5, -0.3), ((0.9, 3.0), 4.0, 1.2)]


def multiplied(bumps, x, device):
    """``c[f]`` from geomnn: the inverse transform of ``p fhat``."""
    target = functools.reduce(gm.Target.__add__, (w * gm.targets.bump(bumps.space, k, y) for w, k, y in bumps.terms))
    fhat = gm.helgason_transform(bumps.space, target, device=device)
    return fhat.invert(x, multiplier=bumps.space.plancherel).numpy()


def literal_error(bumps, order, device):
    """How far geomnn's ``R[f]``, with ``f`` as a black box, is from the literal integral, relative to the largest."""
    transform = gm.ridgelet_transform(bumps.space, bumps.f, gm.GaussianDerivative(order, WIDTH), device=device)
    neurons = [(np.array(a[: bumps.space.rank]), bumps.boundary(angle), b) for a, angle, b in NEURONS]
    literal = np.array([bumps.literal(functools.partial(wavelet, order, WIDTH), *neuron) for neuron in neurons])
    sliced = transform(*map(np.array, zip(*neurons, strict=True))).cpu().numpy()
    return largest(sliced - literal) / largest(literal)


@claim(
    RIDGELET,
    "Ridgelet transform",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-11,
    role=BACKGROUND,
    sample=r"two off-centre bumps, at 3 points with $\lVert x\rVert \lt 0.4$",
)
def test_the_multiplier_is_local_in_three_dimensions(bound, measured, device):
    r"""On $\mathbb{H}^3$, the multiplier $c[f]$, whose transform is the Plancherel density times $\hat f$, is
    $-(\Delta + 1) f / (4\pi^2)$.
    """
    bumps, x = BUMPS["h3"], np.array([[0, 0, 0], [0.3, -0.1, 0.2], [-0.2, 0.1, 0.1]])
    expected = sum(
        weight * filtered_in_three_dimensions(k, np.arccosh(cosh_distance(x, np.array(y))))
        for weight, k, y in bumps.terms
    )
    assert measured(largest(multiplied(bumps, x, device) - expected)) <= bound


@claim(
    RIDGELET,
    "Ridgelet transform",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=BACKGROUND,
    sample="one off-centre bump, at 4 points within distance 3.8 of the origin",
)
def test_the_multiplier_is_not_local_on_the_disk(bound, measured, device):
    r"""On the disk $c[f]$ is not local, and is not integrable: far from a bump $f$ it is $-\exp(-d) / (8\pi^3)$ times
    the integral of $f$, to $10^{-4}$ at the distances $d = 12$ and $16$.
    """
    k, center, x = 3.0, (0.2, -0.1), np.tanh(np.array([[0], [0.5], [1], [1.9]])) * directions(np.arange(4))
    bumps, r = InBall(2, ((1.0, k, center),)), np.arccosh(cosh_distance(x, np.array(center)))
    computed = multiplied(bumps, x, device)
    assert measured(largest(computed - filtered_on_the_disk(k)(r))) <= bound
    assert bumps.f(torch.from_numpy(x))[-1] < 1e-30
    assert computed[-1] < -1e-5
    far, integral = np.array([12.0, 16.0]), 2 * math.pi / k
    assert largest(filtered_on_the_disk(k)(far) / (-integral * np.exp(-far) / (8 * math.pi**3)) - 1) <= 1e-4


@claim(
    RIDGELET,
    "Ridgelet transform",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    sample=r"two off-centre bumps, at 3 neurons $(a, u, b)$, for $\rho$ of orders 3 and 4",
)
@pytest.mark.parametrize("order", [3, 4])
def test_literal_integral_on_the_disk(order, bound, measured, device):
    r"""On the disk, the integral over $X$ that defines $R[f]$ equals the integral along a line through $\hat f$."""
    assert measured(literal_error(BUMPS["disk"], order, device)) <= bound


@claim(
    RIDGELET,
    "Ridgelet transform",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-11,
    role=CASE,
    sample="two off-centre bumps, at 3 neurons $(a, u, b)$",
)
def test_literal_integral_in_three_dimensions(bound, measured, device):
    r"""On $\mathbb{H}^3$, $R[f]$ is the integral over $X$ of the neuron against a differential operator
    applied to $f$.
    """
    assert measured(literal_error(BUMPS["h3"], 3, device)) <= bound


@claim(
    RIDGELET,
    "Ridgelet transform",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-11,
    role=CASE,
    sample="two off-centre bumps, at 3 neurons $(a, u, b)$",
)
def test_literal_integral_on_spd(bound, measured, device):
    r"""On SPD(2), where $a$ is a vector, the integral over $X$ that defines $R[f]$ equals that along its line through
    $\hat f$.
    """
    assert measured(literal_error(BUMPS["spd"], 3, device)) <= bound


@claim(
    RIDGELET,
    "Ridgelet transform",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=BACKGROUND,
    sample="one complex combination of two off-centre bumps, at 3 neurons $(a, u, b)$",
)
def test_the_transform_is_linear_over_the_complex_numbers(bound, measured, device):
    r"""On the disk, $R[v f + w g] = v R[f] + w R[g]$ for complex $v$ and $w$: the conjugate falls on $\rho$ and not on
    $f$.
    """
    (_, *first), (_, *second) = BUMPS["disk"].terms
    assert measured(literal_error(InBall(2, ((0.3 + 1j, *first), (-0.8 + 0.5j, *second))), 3, device)) <= bound


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-11,
    role=CASE,
    sample=rf"two off-centre bumps times $\exp(i (1 + 2p - q))$, at {DISK_POINTS}",
)
def test_a_complex_function_is_reconstructed(bound, measured, device):
    r"""On the disk, $S[R[f;\rho]] = ((\sigma,\rho)) f$ also for a complex $f$ whose phase varies from point
    to point.
    """

    def f(x):
        return DISK.f(x) * torch.exp(1j * (1 + 2 * x[:, 0] - x[:, 1]))

    options = {"activation": "tanh", "rho": gm.GaussianDerivative(19, 2.0), "normalize": False, "device": device}
    network = gm.reconstruct(DISK.space, f, radius=DISK.radius, tol=bound, **options).network
    sums = DISK.neuron_sum(network, ACTIVATIONS["tanh"]) / float(exact.pairing("tanh", 19, 2.0, 1, digits=18))
    assert measured(largest(sums - f(torch.from_numpy(DISK.points)).numpy())) <= bound
