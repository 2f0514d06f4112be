"""Finite networks for functions that are merely continuous, or known on a compact set alone."""

import itertools

import numpy as np
import pytest
import sympy
import torch

import geomnn as gm
from verify.claims import BACKGROUND, CASE, ENCLOSURE, EXPERIMENT, FLOAT64, HOLDS, RIDGELET, claim

from .references import ACTIVATIONS, BOTH, DISK, DISK_MIX, DISK_POINTS, cosh_distance, directions, largest


def disk_distance(x, y):
    return np.arccosh(cosh_distance(x, y))


def spd_distance(x, y):
    """To one matrix ``y``, from the eigenvalues of ``L^-1 x L^-T`` in closed form, where ``y = L L^T``."""
    inverse = np.linalg.inv(np.linalg.cholesky(y))
    first, mixed, _, last = np.kron(inverse, inverse) @ x.reshape(-1, 4).T
    middle, gap = (first + last) / 2, np.hypot((first - last) / 2, mixed)
    return np.hypot(np.log(middle + gap), np.log(middle - gap))


DISTANCES = {"disk": disk_distance, "spd": spd_distance}


def doubling_errors(name, tolerances, device):
    """The errors at 10 points by the sum of neurons, the cone's tip among them, and at 1,000 by the network's call."""
    setting = BOTH[name]._replace(points=BOTH[name].points[:10])
    distance = DISTANCES[name]
    origin, tip = setting.points[:2]

    def cone(x):
        assert distance(x, origin).max() <= setting.radius * (1 + 1e-9)
        return distance(x, tip)

    x = setting.space.sample(1000, radius=setting.radius, generator=torch.Generator().manual_seed(0))
    errors, bandwidths = [], []
    for tol in tolerances:
        options = {"radius": setting.radius, "tol": tol, "method": "ridgelet", "device": device}
        result = gm.approximate(setting.space, gm.from_numpy(cone), **options)
        by_neurons = setting.neuron_sum(result.network, ACTIVATIONS["tanh"]) - distance(setting.points, tip)
        elsewhere = result.network(x.to(device)).cpu().numpy() - cone(x.numpy())
        errors.append(largest(np.r_[by_neurons, elsewhere]))
        bandwidths.append(result.bandwidth)
    assert bandwidths == [bandwidths[0] * 2**step for step in range(len(tolerances))]
    assert all(coarse >= 1.7 * fine for coarse, fine in itertools.pairwise(errors))
    return errors


@claim(
    RIDGELET,
    "cc-universality",
    verdict=HOLDS,
    method=FLOAT64,
    bound=0.05,
    headline=True,
    sample="the distance to a point, at 1,010 points within distance 1.5 of the origin, with its tip",
)
def test_the_proof_approaches_a_continuous_function_on_the_disk(bound, measured, device):
    """Extending, cutting off, mollifying and discretising give finite tanh networks that approach a merely continuous
    $f$, known on a ball of the disk alone. For the distance to a point, each of three doublings of the bandwidth cuts
    the error at least 1.7-fold.
    """
    assert measured(doubling_errors("disk", [0.28, 0.14, 0.07, 0.035], device)[-1]) <= bound


@claim(
    RIDGELET,
    "cc-universality",
    verdict=HOLDS,
    method=FLOAT64,
    bound=0.05,
    role=CASE,
    sample="the distance to a point, at 1,010 points within distance 1 of $I$, with its tip",
)
def test_the_proof_approaches_a_continuous_function_on_spd(bound, measured, device):
    """On a ball of SPD(2) too, each of two doublings of the bandwidth cuts the error for the distance to a point at
    least 1.7-fold."""
    assert measured(doubling_errors("spd", [0.24, 0.12, 0.06], device)[-1]) <= bound


KINKED = {
    "ridge": lambda x: (x[:, 0] - 0.1).abs(),
    "corner": lambda x: torch.maximum(x[:, 0], x[:, 1]),
    "clipped wave": lambda x: torch.sin(3 * x[:, 0] * x[:, 1].exp()).clamp(min=0) / 2,
}


@claim(
    RIDGELET,
    "cc-universality",
    verdict=HOLDS,
    method=FLOAT64,
    bound=0.05,
    role=CASE,
    sample=rf"$\lvert p - 0.1\rvert$, $\max(p, q)$ and $\max(0, \sin(3p \exp q))/2$, each at {DISK_POINTS}",
)
@pytest.mark.parametrize("function", KINKED)
def test_the_proof_approaches_functions_with_kinks_along_curves(function, bound, measured, device):
    """The proof's construction, in which nothing is fitted, also approaches functions of a point $(p, q)$ of the disk
    that have kinks along curves.
    """
    setting = DISK._replace(f=KINKED[function])
    options = {"radius": DISK.radius, "tol": bound, "method": "ridgelet", "device": device}
    network = gm.approximate(DISK.space, setting.f, **options).network
    assert measured(largest(setting.neuron_sum(network, ACTIVATIONS["tanh"]) - setting.values())) <= bound


@claim(
    RIDGELET,
    "cc-universality",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-2,
    role=CASE,
    sample=r"$\lvert p - 0.1\rvert$, at 4,000 random points $(p, q)$ of the arcs that the fit has not seen",
)
def test_a_compact_set_need_not_be_a_ball(bound, measured, device):
    """A finite network, fitted to a kinked $f$ at 600 points of two disjoint arcs of the disk, approaches $f$ at other
    points of those arcs.
    """

    def arcs(angle):
        return np.concatenate([0.3 * directions(angle), 0.6 * directions(angle + 3)])

    training = arcs(np.linspace(0, 2.5, 300))
    unseen = DISK._replace(points=arcs(np.random.default_rng(0).uniform(0, 2.5, 2000)), f=KINKED["ridge"])
    options = {"points": training, "tol": bound / 2, "method": "greedy", "device": device}
    network = gm.approximate(DISK.space, unseen.f, **options).network
    assert measured(largest(unseen.neuron_sum(network, ACTIVATIONS["tanh"]) - unseen.values())) <= bound


@claim(RIDGELET, "cc-universality", verdict=HOLDS, method=EXPERIMENT, role=BACKGROUND, slow=True, sample=DISK_MIX)
def test_neurons_drawn_from_the_transform_converge_at_the_monte_carlo_rate(measured, device):
    r"""With $n$ neurons drawn from $\lvert R[f]\rvert$ and nothing fitted, the mean square error on the disk falls like
    $1/n$: over eight seeds, the exponent from 64 to 1,024 neurons is within 0.25 of that.
    """
    squares = np.zeros(2)
    for (index, width), seed in itertools.product(enumerate((64, 1024)), range(8)):
        options = {"radius": DISK.radius, "width": width, "method": "sampling", "seed": seed, "device": device}
        network = gm.approximate(DISK.space, DISK.f, **options).network
        squares[index] += np.mean((DISK.neuron_sum(network, ACTIVATIONS["tanh"]) - DISK.values()) ** 2)
    assert measured(np.log(squares[0] / squares[1]) / np.log(16), "exponent") == pytest.approx(1, abs=0.25)


@claim(
    RIDGELET,
    "cc-universality",
    verdict=HOLDS,
    method=ENCLOSURE,
    bound=1e-6,
    role=CASE,
    headline=True,
    sample=r"$\sin(3p) \exp(q)$, at every point $(p, q)$ within distance 1.5 of the origin",
)
def test_a_certified_network_on_the_disk(bound, measured, device):
    """A fitted tanh network of at most 300 neurons is provably near $f$ on a whole ball of the disk. It comes from
    greedy selection and least squares, and not from the ridgelet transform.
    """
    p, q = sympy.symbols("p q")
    options = {"radius": 1.5, "tol": bound / 2, "method": "greedy", "max_width": 300, "device": device}
    network = gm.approximate(DISK.space, lambda x: torch.sin(3 * x[:, 0]) * x[:, 1].exp(), **options).network
    assert (
        measured(gm.certify(network, sympy.Lambda((p, q), sympy.sin(3 * p) * sympy.exp(q)), radius=1.5).upper) <= bound
    )


@claim(
    RIDGELET,
    "cc-universality",
    verdict=HOLDS,
    method=ENCLOSURE,
    bound=1e-3,
    role=CASE,
    sample=r"$x_{12} \exp(1 - \mathrm{tr}(x)/2)$, at every $x$ within distance 1 of $I$",
)
def test_a_certified_network_on_spd(bound, measured, device):
    """A fitted tanh network of at most 100 neurons is provably near $f$ on a whole ball of SPD(2). It comes from greedy
    selection and Levenberg-Marquardt, and not from the ridgelet transform.
    """
    first, mixed, last = sympy.symbols("x11 x12 x22")
    target = sympy.Lambda((first, mixed, last), mixed * sympy.exp(1 - (first + last) / 2))

    def f(x):
        return x[:, 0, 1] * torch.exp(1 - (x[:, 0, 0] + x[:, 1, 1]) / 2)

    network = gm.approximate(gm.SPD(2), f, radius=1, tol=bound / 1.3, max_width=100, device=device).network
    assert measured(gm.certify(network, target, radius=1).upper) <= bound
