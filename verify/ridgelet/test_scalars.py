"""The scalar ((σ,ρ)), for ρ the derivative of order n of the normal density of width s, in rank r."""

import itertools
import math

import pytest
import sympy

import geomnn as gm
from geomnn import exact
from verify.algebra import t
from verify.claims import BACKGROUND, FLOAT64, HOLDS, HOLDS_IF, RIDGELET, SYMBOLIC, claim

from .references import ACTIVATIONS, gauss, largest, wavelet

CASES = [(1, 4, 1.0), (1, 24, 2.5), (2, 4, 0.7), (2, 14, 1.6), (3, 12, 1.7), (4, 6, 1.2)]


def error(activation, r, n, s, expected):
    computed = gm.pairing(activation, gm.GaussianDerivative(n, s), r), exact.pairing(activation, n, s, r, digits=17)
    return largest([float(value) / expected - 1 for value in computed])


@claim(
    RIDGELET,
    "Proof sketch, scalar product",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-14,
    role=BACKGROUND,
    sample="6 choices of $r$, $n$ and $s$, with ranks 1 to 4 and orders 4 to 24",
)
def test_scalar_of_a_gaussian(bound, measured):
    r"""For a Gaussian $\sigma$ and $\rho$ of even order $n$ and width $s$,
    $((\sigma,\rho)) = (-1)^{n/2} \Gamma(q) (2 / (1 + s^2))^q / \sqrt{2\pi}$, with $q = (n - r + 1)/2$.
    """
    for r, n, s in CASES:
        q = (n - r + 1) / 2
        expected = (-1) ** (n // 2) * math.gamma(q) * (2 / (1 + s**2)) ** q / math.sqrt(2 * math.pi)
        assert measured(error("gaussian", r, n, s, expected)) <= bound


@claim(
    RIDGELET,
    "Proof sketch, scalar product",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-14,
    role=BACKGROUND,
    sample="6 choices of $r$, $n$ and $s$, with ranks 1 to 4 and orders 4 to 24",
)
def test_scalars_of_relu_and_the_step(bound, measured):
    r"""For ReLU and $\rho$ of even order $n$ and width $s$,
    $((\sigma,\rho)) = -(-1)^{n/2} \Gamma(q) (2/s^2)^q / (2\pi)$, with $q = (n - r - 1)/2$. The step with the order
    $n - 1$ gives the opposite.
    """
    for r, n, s in CASES:
        q = (n - r - 1) / 2
        expected = -((-1) ** (n // 2)) * math.gamma(q) * (2 / s**2) ** q / (2 * math.pi)
        assert measured(error("relu", r, n, s, expected)) <= bound
        assert measured(error("step", r, n - 1, s, -expected)) <= bound


@claim(
    RIDGELET,
    "Proof sketch, scalar product",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=BACKGROUND,
    sample=r"one $\rho$ for each activation, of order 4 or 5 and width 1.3",
)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_scalar_in_rank_two_needs_no_fourier_transform(activation, bound, measured):
    r"""In rank 2, $((\sigma,\rho))$ is minus the integral of $\sigma$ times the second antiderivative of $\rho$, for
    all six activations.
    """
    n, s = 5 if activation in ("tanh", "sigmoid", "step") else 4, 1.3
    z, weights = gauss(28, -14, 14)
    assert measured(error(activation, 2, n, s, -weights @ (ACTIVATIONS[activation](z) * wavelet(n - 2, s, z)))) <= bound


@claim(RIDGELET, "Proof sketch, scalar product", verdict=HOLDS_IF, method=SYMBOLIC, role=BACKGROUND)
def test_a_higher_rank_needs_more_vanishing_moments():
    r"""For ReLU, $((\sigma,\rho))$ is finite if the order of $\rho$ is at least the rank plus 2: $\sigma^\sharp$ has a
    double pole at zero.

    ReLU with the order 4 and the width 1 gives $-1/\pi$ in rank 1 and $-1/\sqrt{2\pi}$ in rank 2, and diverges in rank
    3. So a pair can serve one space and not another.
    """

    def integrand(order, rank):
        return -(t**-2) * (-sympy.I * t) ** order * sympy.exp(-(t**2) / 2) / t**rank / sympy.pi

    assert sympy.integrate(integrand(4, 1), (t, 0, sympy.oo)) == -1 / sympy.pi
    assert sympy.integrate(integrand(4, 2), (t, 0, sympy.oo)) == -1 / sympy.sqrt(2 * sympy.pi)
    assert sympy.limit(t * integrand(4, 3), t, 0) == -1 / sympy.pi
    for order, rank in itertools.product((2, 4, 6), (1, 2, 3, 4)):
        if sympy.limit(t * integrand(order, rank), t, 0) == 0:
            assert order >= rank + 2
            assert gm.pairing("relu", gm.GaussianDerivative(order, 1), rank) != 0
        else:
            assert order < rank + 2
            with pytest.raises(ValueError, match="diverges"):
                gm.pairing("relu", gm.GaussianDerivative(order, 1), rank)
