"""The networks and layers that the poster writes down, against the torch modules."""

import numpy as np
import pytest
import torch
from scipy import linalg

import geomnn as gm
from geomnn import exact
from verify.claims import BACKGROUND, CORRECTED, FLOAT64, HOLDS, HOLDS_IF, OURS, RIDGELET, SUBSTANTIVE, claim

from .references import largest

WIDTH = 5
either_curvature = pytest.mark.parametrize("curvature", [-1.0, -0.37])


def floats(values):
    return np.array(values, dtype=float)


def apply(module, x, device):
    return module.to(device)(torch.tensor(x, device=device)).detach().cpu().numpy()


def unit_vectors(random, dim):
    u = random.normal(size=(WIDTH, dim))
    return u / np.linalg.norm(u, axis=-1, keepdims=True)


def spd_points(random, n):
    return np.array([(x + x.T) / 2 for x in (linalg.expm((v + v.T) / 3) for v in random.normal(size=(4, n, n)))])


def network_error(space, x, u, heights, varrho, device):
    """How far the space's ``<x,u>`` and ``varrho``, and a network on it, are from what these values give."""
    random = np.random.default_rng(1)
    a, b, c = random.normal(size=(WIDTH, len(varrho))), random.normal(size=WIDTH), random.normal(size=WIDTH)
    expected = (np.tanh((a * heights).sum(-1) - b) * np.exp(heights @ varrho)) @ c
    network = gm.nn.HorosphericalNetwork.from_neurons(space, a, u, b, c, activation="tanh")
    computed = space.composite_distance(torch.tensor(x[:, None], device=device), torch.tensor(u, device=device))
    errors = [
        largest(computed.cpu().numpy() - heights),
        largest(space.varrho.cpu().numpy() - varrho),
        largest(apply(network, x, device) - expected) / largest(expected),
    ]
    return largest(errors)


@claim(
    RIDGELET,
    "Euclidean network",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-14,
    role=OURS,
    sample=r"5 random tanh neurons, at 4 random points of $\mathbb{R}^3$",
)
def test_the_flat_case_is_a_euclidean_network(bound, measured, device):
    r"""With $\langle x,u\rangle = x \cdot u$ and $\varrho = 0$, the horospherical network is the usual sum of
    $c \sigma(a \cdot x - b)$, for $a = r u$.
    """
    random = np.random.default_rng(0)
    x, a, (b, c) = random.normal(size=(4, 3)), random.normal(size=(WIDTH, 3)), random.normal(size=(2, WIDTH))
    r = np.linalg.norm(a, axis=-1, keepdims=True)
    network = gm.nn.HorosphericalNetwork.from_neurons(gm.Euclidean(3), r, a / r, b, c, activation="tanh")
    assert measured(largest(apply(network, x, device) - np.tanh(x @ a.T - b) @ c)) <= bound
    assert measured(network_error(gm.Euclidean(3), x, a / r, (x @ (a / r).T)[..., None], np.zeros(1), device)) <= bound


@claim(
    RIDGELET,
    "Example: hyperbolic net",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample=(
        r"5 random tanh neurons, at 5 points with $\lVert x\rVert \le 0.8$, in dimensions 2, 3 and 8 and at two "
        "curvatures"
    ),
)
@either_curvature
@pytest.mark.parametrize("dim", [2, 3, 8])
def test_hyperbolic_modules_follow_the_printed_formulas(dim, curvature, bound, measured, device):
    r"""On the ball and the hyperboloid, our network has
    $\langle x,u\rangle = \log((1 - \lVert x\rVert^2) / \lVert x - u\rVert^2)$ and $\varrho = (m - 1)/2$, in units of
    the radius of curvature.
    """
    random, radius = np.random.default_rng(0), (-curvature) ** -0.5
    x, u = unit_vectors(random, dim) * np.linspace(0.1, 0.8, WIDTH)[:, None], unit_vectors(random, dim)
    gap = 1 - (x**2).sum(-1, keepdims=True)
    heights = radius * np.log(gap / ((x[:, None] - u) ** 2).sum(-1))[..., None]
    varrho = np.array([(dim - 1) / (2 * radius)])
    assert measured(network_error(gm.PoincareBall(dim, curvature), radius * x, u, heights, varrho, device)) <= bound
    lifted = radius * np.hstack([2 - gap, 2 * x]) / gap
    assert measured(network_error(gm.Hyperboloid(dim, curvature), lifted, u, heights, varrho, device)) <= bound


@claim(
    RIDGELET,
    "Example: SPD net",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="5 random tanh neurons, at 4 random points of each space",
)
@pytest.mark.parametrize("n", [2, 3, 4])
def test_spd_modules_follow_the_repaired_formulas(n, bound, measured, device):
    r"""On SPD(2) to SPD(4), our network has half the log pivots of $u x u^\top$ as $\langle x,u\rangle$, and as
    $\varrho$ half the sum of the roots $e_i - e_j$, $i \gt j$.
    """
    random = np.random.default_rng(0)
    x, u = spd_points(random, n), np.linalg.qr(random.normal(size=(WIDTH, n, n))).Q
    heights = floats([[exact.SPD(n).composite_distance(point, flag) for flag in u] for point in x])
    varrho = sum(np.eye(n)[i] - np.eye(n)[j] for i in range(n) for j in range(i)) / 2
    assert measured(network_error(gm.SPD(n), x, u, heights, varrho, device)) <= bound


@claim(
    RIDGELET,
    "Hyperbolic and SPD layers",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-14,
    role=OURS,
    sample="one random layer from the 3-ball to the disk, at 5 points and two curvatures",
)
@either_curvature
def test_the_affine_map_of_a_hyperbolic_network_is_gyrovector_calculus(curvature, bound, measured, device):
    """A hyperbolic layer replaces $Wx + b$ by a Möbius product and a Möbius sum, which `MobiusLinear` computes."""
    random, root = np.random.default_rng(0), (-curvature) ** 0.5
    x, weight, bias = 0.6 * unit_vectors(random, 3) / root, random.normal(size=(2, 3)) / 2, np.array([0.3, -0.2])
    layer = gm.nn.MobiusLinear(gm.PoincareBall(3, curvature), gm.PoincareBall(2, curvature)).double()
    layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)}, strict=False)
    before, after = (root * np.linalg.norm(v, axis=-1, keepdims=True) for v in (x, x @ weight.T))
    products = np.tanh(after / before * np.arctanh(before)) * (x @ weight.T) / after
    ball = exact.PoincareBall(2, curvature)
    expected = floats([ball.mobius_add(product, ball.exp(ball.origin(), bias)) for product in products])
    assert measured(largest(apply(layer, x, device) - expected)) <= bound


@claim(
    RIDGELET,
    "Hyperbolic and SPD layers",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-14,
    role=OURS,
    sample=r"tanh, at 5 points of the 3-ball with $\lVert x\rVert = 0.9$ and two curvatures",
)
@either_curvature
def test_a_hyperbolic_activation_acts_in_the_tangent_space(curvature, bound, measured, device):
    r"""A hyperbolic activation is ${\exp} \circ \sigma \circ {\log}$ at the origin, which `MobiusActivation`
    computes.
    """
    x, ball = 0.9 * unit_vectors(np.random.default_rng(0), 3), exact.PoincareBall(3, curvature)
    expected = floats([ball.exp(ball.origin(), np.tanh(floats(ball.log(ball.origin(), point)))) for point in x])
    layer = gm.nn.MobiusActivation(gm.PoincareBall(3, curvature), "tanh")
    assert measured(largest(apply(layer, x, device) - expected)) <= bound


@claim(
    RIDGELET,
    "Hyperbolic and SPD layers",
    verdict=HOLDS_IF,
    method=FLOAT64,
    bound=1e-13,
    role=BACKGROUND,
    sample=r"one random $4 \times 2$ matrix $w$, at 4 random points of SPD(4)",
)
def test_bimap_needs_independent_columns(bound, measured, device):
    r"""The BiMap layer $w^\top x w$ gives an SPD matrix, if the columns of $w$ are independent. Ours keeps them
    orthonormal.

    With two equal columns the result has the eigenvalue zero, whatever $x$ is.
    """
    random = np.random.default_rng(0)
    x, w = spd_points(random, 4), np.linalg.qr(random.normal(size=(4, 2))).Q
    layer = gm.nn.BiMap(gm.SPD(4), gm.SPD(2)).double()
    layer.weight = torch.tensor(w)
    result = apply(layer, x, device)
    assert measured(largest(result - w.T @ x @ w)) <= bound
    assert (np.linalg.eigvalsh(result)[:, 0] >= np.linalg.eigvalsh(x)[:, 0]).all()
    repeated = w[:, [0, 0]]
    assert measured(largest(np.linalg.eigvalsh(repeated.T @ x @ repeated)[:, 0])) <= bound


@claim(
    RIDGELET,
    "Hyperbolic and SPD layers",
    verdict=CORRECTED,
    method=FLOAT64,
    bound=1e-14,
    printed=r"ReEig is $u^\top \max(0, \lambda - b) u$",
    repaired=r"$u^\top \max(b, \lambda) u$, which is that plus $b I$",
    grade=SUBSTANTIVE,
    sample="the witness, one point of SPD(3)",
)
def test_reeig_raises_eigenvalues_to_the_threshold(bound, measured, device):
    """The ReEig layer keeps matrices positive definite by raising eigenvalues to $b$, not by taking $b$ off and cutting
    at zero as printed in our copy.

    With the eigenvalues $(1/4, 1, 3)$ and $b = 1/2$ the printed layer gives $(0, 1/2, 5/2)$, a singular matrix.
    """
    u, values, b = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3, np.array([0.25, 1, 3]), 0.5
    printed = u.T @ np.diag(np.maximum(0, values - b)) @ u
    assert measured(largest(np.linalg.eigvalsh(printed) - [0, 0.5, 2.5])) <= bound
    measured(np.linalg.eigvalsh(printed)[0], "least eigenvalue as printed")
    result = apply(gm.nn.ReEig(b), u.T @ np.diag(values) @ u, device)
    assert measured(largest(result - (printed + b * np.eye(3)))) <= bound
    assert measured(largest(np.linalg.eigvalsh(result) - [0.5, 1, 3])) <= bound
