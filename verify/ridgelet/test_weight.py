"""The factor exp(varrho . <x,u>) of a neuron: what it costs in a high dimension, and that a network can do without."""

import mpmath
import numpy as np
import sympy
import torch

import geomnn as gm
from geomnn import exact
from verify.algebra import is_zero, reals
from verify.claims import BACKGROUND, CASE, ENCLOSURE, FLOAT64, HOLDS, HOLDS_IF, RIDGELET, SYMBOLIC, claim, digits

from .references import largest

DIM = 16


def unit_vectors(random, count):
    vectors = random.normal(size=(count, DIM))
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def heights(distances, directions, u):
    """``<x,u>`` as ``(points, neurons)``, for points in geodesic polar coordinates about the origin."""
    return -np.log(np.cosh(distances)[:, None] - np.sinh(distances)[:, None] * (directions @ u.T))


@claim(
    RIDGELET,
    "Example: hyperbolic net",
    verdict=HOLDS,
    method=digits(30),
    role=BACKGROUND,
    bound=1e-25,
    sample=r"the sphere of radius 1 in $\mathbb{H}^{16}$, by quadrature over the angle to $u$",
)
def test_the_factor_peaks_on_a_tiny_part_of_the_rim(bound, measured):
    r"""On the unit ball of $\mathbb{H}^{16}$ a neuron's factor $\exp(\varrho \langle x,u\rangle)$ runs from
    $\exp(-7.5)$ to $\exp(7.5)$, about 1,800. Its mean square on the rim is 1, and it reaches a tenth of its peak on
    less than 1/30,000 of the rim.
    """
    space = exact.PoincareBall(DIM)
    with mpmath.workdps(40):

        def factor(angle):
            x = [mpmath.tanh(mpmath.mpf(1) / 2) * part for part in (mpmath.cos(angle), mpmath.sin(angle))]
            (height,) = space.composite_distance(x + [0] * (DIM - 2), [1] + [0] * (DIM - 1))
            return mpmath.exp(space.varrho[0] * height)

        def mean(function, end=mpmath.pi):
            """Over the rim, of a function that vanishes past the angle ``end``."""
            value, error = mpmath.quad(
                lambda t: function(t) * mpmath.sin(t) ** (DIM - 2), [0, end / 4, end], error=True
            )
            assert error < 1e-30
            return value / mpmath.beta(0.5, (DIM - 1) / 2)

        peak = mpmath.exp(7.5)
        for one in (factor(0) / peak, factor(mpmath.pi) * peak, mean(lambda angle: factor(angle) ** 2)):
            assert measured(float(abs(one - 1))) <= bound
        edge = mpmath.findroot(lambda angle: factor(angle) / peak - 0.1, (0, 1), solver="illinois")
        assert measured(float(mean(lambda angle: 1, edge)), "of the rim") < 1 / 30_000


@claim(
    RIDGELET,
    "cc-universality",
    verdict=HOLDS_IF,
    method=FLOAT64,
    role=BACKGROUND,
    bound=0.5,
    sample=(
        r"$\exp(-d^2)$ on the unit ball of $\mathbb{H}^{16}$, at 3,000 unseen points and on the diameter through each "
        "neuron's $u$"
    ),
)
def test_a_fit_of_the_papers_neurons_fails_in_sixteen_dimensions(bound, measured):
    r"""In $\mathbb{H}^{16}$, 64 random tanh neurons that are fitted to 3,000 samples of $f$ come within half its size
    on the whole ball, if they leave out the factor $\exp(\varrho \langle x,u\rangle)$. With it they are over ten times
    worse than zero.

    The same neurons are fitted by ridge regression to the same samples in both forms. The factor peaks on the rim
    towards $u$, where no sample falls. This limits the paper's network at a given width, and not its theorem.
    """
    random = np.random.default_rng(0)
    u, a, b = unit_vectors(random, 64), random.uniform(0.5, 1.5, 64), random.uniform(-1, 1, 64)
    samples, unseen = ((random.uniform(0, 1, 3000), unit_vectors(random, 3000)) for _ in range(2))
    diameters = np.repeat(np.linspace(-1, 1, 21), len(u)), np.tile(u, (21, 1))

    def error(varrho):
        def neurons(points):
            return np.tanh(a * heights(*points, u) - b) * np.exp(varrho * heights(*points, u))

        design = neurons(samples)
        c = np.linalg.solve(design.T @ design + 1e-6 * len(design) * np.eye(64), design.T @ np.exp(-(samples[0] ** 2)))
        return max(largest(neurons(points) @ c - np.exp(-(points[0] ** 2))) for points in (unseen, diameters))

    assert measured(error(0)) <= bound
    assert measured(error((DIM - 1) / 2), "with the factor") > 10


@claim(RIDGELET, "cc-universality", verdict=HOLDS, method=SYMBOLIC, role=BACKGROUND)
def test_a_gaussian_neuron_absorbs_the_factor():
    r"""On any space of rank one, a Gaussian neuron with $a \ne 0$ is a multiple of one without the factor
    $\exp(\varrho \langle x,u\rangle)$, whose bias is moved by $\varrho / a$.
    """
    a, b, varrho, height = reals("a b varrho t")
    weighted = sympy.exp(-((a * height - b) ** 2) / 2) * sympy.exp(varrho * height)
    unweighted = sympy.exp(-((a * height - b - varrho / a) ** 2) / 2)
    multiple = sympy.exp(varrho * b / a + varrho**2 / (2 * a**2))
    assert is_zero(sympy.expand_log(sympy.log(weighted) - sympy.log(multiple * unweighted), force=True))


@claim(
    RIDGELET,
    "cc-universality",
    verdict=HOLDS,
    method=FLOAT64,
    role=BACKGROUND,
    bound=1e-6,
    sample="one neuron, at 2,000 unseen points within distance 1 of $I$ and 500 at that distance",
)
def test_neurons_without_the_factor_approach_one_with_it(bound, measured):
    r"""On a ball of SPD(2), of rank two, a tanh neuron with the factor $\exp(\varrho \cdot \langle x,u\rangle)$ is
    within $10^{-6}$ of a sum of 300 without it, which all have its $u$.

    This is one case of a general argument, which no check tests as a whole. On any space, a neuron with the factor is a
    continuous function of $\langle x,u\rangle$, and a compact set of $x$ gives a compact set of $\langle x,u\rangle$ in
    $\mathbb{R}^{\mathrm{rank}}$. There, sums of $\sigma(a \cdot \langle x,u\rangle - b)$ approximate every continuous
    function, if $\sigma$ is continuous and no polynomial (Leshno, Lin, Pinkus and Schocken, 1993). So networks without
    the factor are universal wherever those with it are.
    """
    random = np.random.default_rng(0)
    u = np.array([[0.6, -0.8], [0.8, 0.6]])
    a, b = random.normal(size=(300, 2)), random.uniform(-1, 1, 300)

    def heights_at(distances):
        """Half the logarithms of the pivots of ``u x u^T``, for random ``x`` at these distances from I."""
        angles, turns = random.uniform(0, 2 * np.pi, (2, len(distances)))
        rotations = np.stack([np.cos(turns), -np.sin(turns), np.sin(turns), np.cos(turns)], -1).reshape(-1, 2, 2)
        spectra = np.exp(distances[:, None] * np.stack([np.cos(angles), np.sin(angles)], -1))
        x = (rotations * spectra[:, None]) @ rotations.mT
        return np.log(np.linalg.cholesky(u @ x @ u.T).diagonal(axis1=1, axis2=2))

    def with_factor(height):
        return np.tanh(height @ [1.0, 0.5] - 0.2) * np.exp((height[:, 1] - height[:, 0]) / 2)

    samples, unseen = (heights_at(np.append(random.uniform(0, 1, 2000), np.ones(500))) for _ in range(2))
    c = np.linalg.lstsq(np.tanh(samples @ a.T - b), with_factor(samples), rcond=1e-12)[0]
    assert measured(largest(np.tanh(unseen @ a.T - b) @ c - with_factor(unseen))) <= bound


@claim(
    RIDGELET,
    "cc-universality",
    verdict=HOLDS,
    method=ENCLOSURE,
    role=CASE,
    bound=1e-5,
    sample=r"$\sin(3p) \exp(q)$, at every point $(p, q)$ within distance 1 of the origin",
)
def test_networks_without_the_factor_approach_a_function(bound, measured, device):
    r"""On a whole ball of the disk, tanh networks without the factor $\exp(\varrho \langle x,u\rangle)$ are provably
    within $10^{-1}$, $10^{-3}$ and $10^{-5}$ of a smooth function.
    """
    p, q = sympy.symbols("p q")
    target = sympy.Lambda((p, q), sympy.sin(3 * p) * sympy.exp(q))
    for tol in (1e-1, 1e-3, bound):
        options = {"tol": 0.8 * tol, "method": "greedy", "weighted": False, "device": device}
        network = gm.approximate(
            gm.PoincareBall(2), lambda x: torch.sin(3 * x[:, 0]) * x[:, 1].exp(), **options
        ).network
        assert not network.weighted
        upper = gm.certify(network, target, radius=1).upper
        assert upper <= tol
    measured(f"{network.width} neurons")
    assert measured(upper) <= bound


@claim(
    RIDGELET,
    "cc-universality",
    verdict=HOLDS,
    method=FLOAT64,
    role=CASE,
    slow=True,
    bound=0.05,
    sample=(
        r"$\exp(-d^2)$ on the unit ball of $\mathbb{H}^{16}$, along 200 steps of gradient ascent of the error from "
        "2,000 starts"
    ),
)
def test_a_small_network_without_the_factor_serves_in_sixteen_dimensions(bound, measured, device):
    r"""On the unit ball of $\mathbb{H}^{16}$, a tanh network of at most 64 neurons without the factor
    $\exp(\varrho \langle x,u\rangle)$ is within 0.05 of $\exp(-d^2)$.
    """
    space = gm.PoincareBall(DIM)

    def f(x):
        return torch.exp(-space.sqdist(torch.zeros_like(x), x))

    network = gm.approximate(space, f, tol=bound, weighted=False, device=device).network
    assert network.width <= 64
    a, u, b, c = (part.cpu() for part in network.neurons())
    random = np.random.default_rng(0)
    others = unit_vectors(random, 2000 - 2 * len(u))
    others *= random.uniform(0, 2, (len(others), 1)).clip(1e-9, 1)
    others[0] *= 1e-9
    v, worst = torch.cat([u, -u, torch.from_numpy(others)]), 0.0
    for step in range(200):
        v = (v / v.norm(dim=-1, keepdim=True).clamp(min=1)).detach().requires_grad_()
        d = v.norm(dim=-1, keepdim=True)
        errors = (
            torch.tanh(-a.T * (d.cosh() - d.sinh() / d * v @ u.T).log() - b) @ c - torch.exp(-(d[:, 0] ** 2))
        ).abs()
        worst = max(worst, float(errors.detach().max()))
        v = v + 0.3 * 0.98**step * torch.nn.functional.normalize(torch.autograd.grad(errors.sum(), v)[0])
    measured(f"{network.width} neurons")
    assert measured(worst) <= bound
