"""Proved errors where the target or the activation has a kink, in three dimensions, and for the quadrature itself."""

import sympy
import torch

import geomnn as gm
from geomnn.exact import symbolic
from verify.claims import CASE, ENCLOSURE, HOLDS, RIDGELET, claim

P, Q, R = sympy.symbols("p q r")
DISK = gm.PoincareBall(2)
PEAK = [0.3, 0.1]
DISTANCE = symbolic.PoincareBall(2).dist(PEAK, [P, Q])
WAVE = sympy.sin(3 * P) * sympy.exp(Q)
PROVED = {"verdict": HOLDS, "method": ENCLOSURE, "role": CASE}


def wave(x):
    return torch.sin(3 * x[:, 0]) * x[:, 1].exp()


def proved_bound(result, expression, radius, ratio, measured):
    """The bound lies above the error that the search in floats found, and within this ratio of it."""
    target = sympy.Lambda((P, Q, R)[: result.network.space.dim], expression)
    upper = gm.certify(result.network, target, radius=radius).upper
    measured(f"{result.network.width:,} neurons")
    assert 1 <= measured(upper / result.error, "times the error found") <= ratio
    return upper


@claim(
    RIDGELET,
    "cc-universality",
    **PROVED,
    bound=1e-6,
    headline=True,
    sample=r"$\exp(-d((0.3, 0.1), x)^2) (1 + q)$, at every point $x = (p, q)$ within distance 1 of the origin",
)
def test_a_certified_quadrature_of_the_ridgelet_transform(bound, measured, device):
    """The poster's own construction, a tanh network that is a quadrature of the ridgelet transform with no fitting, is
    provably near $f$ on a whole ball of the disk. The proved bound is within twice the error found.
    """

    def f(x):
        return torch.exp(-DISK.sqdist(x.new_tensor(PEAK), x)) * (1 + x[:, 1])

    result = gm.reconstruct(DISK, f, radius=1, tol=bound, activation="tanh", device=device)
    assert measured(proved_bound(result, sympy.exp(-(DISTANCE**2)) * (1 + Q), 1, 2, measured)) <= bound


@claim(
    RIDGELET,
    "cc-universality",
    **PROVED,
    bound=1.5e-2,
    slow=True,
    sample="the distance to $(0.3, 0.1)$, at every point within distance 1.5 of the origin",
)
def test_a_certified_network_for_a_cone(bound, measured, device):
    """A tanh network fitted to $10^{-2}$ is provably near an $f$ that is continuous and not differentiable, on a whole
    ball of the disk. The proved bound is within 1.5 times the error found.
    """
    result = gm.approximate(DISK, lambda x: DISK.dist(x.new_tensor(PEAK), x), radius=1.5, tol=1e-2, device=device)
    assert measured(proved_bound(result, DISTANCE, 1.5, 1.5, measured)) <= bound


@claim(
    RIDGELET,
    "cc-universality",
    **PROVED,
    bound=1e-2,
    slow=True,
    sample=r"$\sin(3p) \exp(q)$, at every point $(p, q)$ within distance 1.5 of the origin",
)
def test_a_certified_relu_network(bound, measured, device):
    """A fitted ReLU network of 100 neurons is provably near $f$ on a whole ball of the disk. The proved bound is within
    twice the error found.
    """
    result = gm.approximate(DISK, wave, radius=1.5, width=100, activation="relu", device=device)
    assert result.network.width == 100
    assert measured(proved_bound(result, WAVE, 1.5, 2, measured)) <= bound


@claim(
    RIDGELET,
    "cc-universality",
    **PROVED,
    bound=2e-3,
    slow=True,
    sample=r"$\sin(3p) \exp(q) \cos(r)$, at every point $(p, q, r)$ within distance 1 of the origin",
)
def test_a_certified_network_in_three_dimensions(bound, measured, device):
    r"""A tanh network fitted to $10^{-3}$ is provably near $f$ on a whole ball of $\mathbb{H}^3$. The proved bound is
    within twice the error found.
    """
    result = gm.approximate(gm.PoincareBall(3), lambda x: wave(x) * x[:, 2].cos(), radius=1, tol=1e-3, device=device)
    assert measured(proved_bound(result, WAVE * sympy.cos(R), 1, 2, measured)) <= bound
