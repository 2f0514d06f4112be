"""Radial functions on the four families of rank one, each known only by the multiplicities of its roots.

A point at distance ``r`` has ``<x,u> = -log(cosh(r)^2 - sinh(2r) sqrt(y) c + sinh(r)^2 y) / 2``. Here ``y`` is the
squared modulus of the component of ``u`` along ``x``, and ``c`` the cosine of its phase. So the integral over the
boundary has two dimensions, whatever the space has.
"""

import math

import numpy as np
import pytest
import torch
from scipy import special

import geomnn as gm
from geomnn import exact
from verify.claims import CASE, FLOAT64, HOLDS, INVERSION, OURS, PLANCHEREL, RADIAL, RIDGELET, claim

from .references import ACTIVATIONS, largest

# The real dimension of the field.
FIELDS = {"H": 1, "CH": 2, "HH": 4, "OH": 8}
DISTANCES = (0.0, 0.3, 0.8)
BOUNDARY_NODES = 48
ORDER, WIDTH = 24, 2.5
# Past these frequencies the transforms of the wavelet, and of every function here, are below rounding.
WAVELET_BAND, BAND = 5.5, 160.0

# The bound judges the result, whatever the product thinks of it.
pytestmark = pytest.mark.filterwarnings("ignore::geomnn.ConvergenceWarning")


def multiplicities(name):
    family, n = name.split("^")
    return FIELDS[family] * (int(n) - 1), FIELDS[family] - 1


def roots_of(name):
    return gm.RootSystem([[1.0], [2.0]], multiplicities(name))


def boundary_rule(name, r):
    """The values of ``<x,u>`` and their weights, by Gauss-Jacobi rules for the laws of ``y`` and ``c``."""
    m, m2 = multiplicities(name)
    t, weights = special.roots_jacobi(BOUNDARY_NODES, m / 2 - 1, (m2 - 1) / 2)
    c, phases = special.roots_jacobi(BOUNDARY_NODES, m2 / 2 - 1, m2 / 2 - 1) if m2 else (np.array([-1, 1]), np.ones(2))
    y = (1 + t[:, None]) / 2
    heights = -np.log(math.cosh(r) ** 2 - math.sinh(2 * r) * np.sqrt(y) * c + math.sinh(r) ** 2 * y) / 2
    return heights.ravel(), np.outer(weights / weights.sum(), phases / phases.sum()).ravel()


def sech_power(name):
    """Four more than the least for which cosh^-power is integrable."""
    m, m2 = multiplicities(name)
    return m + 2 * m2 + 4


def sech_transform(name, power, lam):
    m, m2 = multiplicities(name)
    logs = 2 * special.loggamma((power - m / 2 - m2 + 1j * lam) / 2).real
    return np.exp(
        logs + (m + m2 + 1) / 2 * math.log(math.pi) - math.lgamma(power / 2) - math.lgamma((power - m2 + 1) / 2)
    )


def inversion(name, r):
    """The inversion formula for the closed-form transform, by the midpoint rule in ``lam``.

    Each sum over the boundary is real and even in ``lam``, so the positive frequencies suffice. The imaginary part is
    kept as error: an error in ``varrho`` would change the real part only to second order.
    """
    roots, step = roots_of(name), 1 / 8
    lam, (heights, weights) = np.arange(step / 2, BAND, step), boundary_rule(name, r)
    density = sech_transform(name, sech_power(name), lam) * roots.plancherel(lam[:, None]).numpy()
    return 2 * step * density @ np.exp(1j * np.outer(lam, heights)) @ (weights * np.exp(roots.varrho.item() * heights))


def neurons(roots, ghat):
    """For each scale ``a > 0``: the biases, and ``R[f](a,u,b)`` times the weights of ``a``, ``-a`` and ``b``.

    For a radial ``f`` they are the same at every ``u``. The slice integral over ``w`` is a midpoint rule, whose step
    keeps the aliases of ``R`` away: on the plane ``R`` falls only like ``exp(-|b| / 2a)``.
    """
    least, scale_step, bias_step = 0.2, 0.1, 0.4
    for v in np.arange(scale_step / 2, math.asinh(2 * BAND / least), scale_step):
        a = least * math.sinh(v)
        reach = math.ceil((a * max(DISTANCES) + 9) / bias_step)
        b = bias_step * np.arange(-reach, reach + 1)
        step = 2 * math.pi / (2 * b[-1] + 80 * a + 30 * WIDTH)
        w = np.arange(step / 2, min(WAVELET_BAND, BAND / a), step)
        lam = torch.from_numpy(a * w)[:, None]
        wavelet = (-1) ** (ORDER // 2) * w**ORDER * np.exp(-((WIDTH * w) ** 2) / 2)
        ridgelet = step / math.pi * np.cos(np.outer(b, w)) @ ((roots.plancherel(lam) * ghat(lam)).numpy() * wavelet)
        yield a, b, 2 * least * math.cosh(v) * scale_step * bias_step * ridgelet


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-12,
    role=CASE,
    column=RADIAL,
    sample=(
        r"$\cosh(d)^{-s} (1 - 3 \tanh^2 d)$ with $s = 2 \varrho + 4$, known only by its values, at distances 0, 0.3 "
        "and 0.8"
    ),
)
@pytest.mark.parametrize("name", ["H^2", "H^3", "H^10", "CH^2", "CH^8", "HH^2", "HH^4", "OH^2"])
def test_reconstruction_of_a_radial_function(name, bound, measured):
    r"""For a radial $f$, $S[R[f]] = ((\sigma,\rho)) f$ on real, complex, quaternionic and octonionic hyperbolic space.

    $R$ comes from the spherical transform and the slice formula. $S$ is summed over Gaussian neurons, one for each
    scale, bias and node of the boundary rule.
    """

    def g(r):
        return r.cosh() ** -sech_power(name) * (1 - 3 * r.tanh() ** 2)

    roots = roots_of(name)
    network = list(neurons(roots, gm.spherical_transform(roots, g)))
    sums = []
    for r in DISTANCES:
        heights, weights = boundary_rule(name, r) if r else (np.zeros(1), np.ones(1))
        profile = sum(ACTIVATIONS["gaussian"](a * heights[:, None] - b) @ c for a, b, c in network)
        sums.append(weights @ (profile * np.exp(roots.varrho.item() * heights)))
    scalar = float(exact.pairing("gaussian", ORDER, WIDTH, 1, digits=18))
    error = largest(np.array(sums) / scalar - g(torch.tensor(DISTANCES, dtype=torch.float64)).numpy())
    assert measured(error, space=name) <= bound


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-12,
    role=CASE,
    column=PLANCHEREL,
    sample=r"$\cosh(d)^{-s}$ with $s = 2 \varrho + 4$, at its centre",
)
@pytest.mark.parametrize("name", ["HH^2", "HH^4", "OH^2"])
def test_plancherel_constant_from_the_roots(name, bound, measured):
    """On quaternionic and octonionic hyperbolic space, the roots alone give the constant of the inversion formula."""
    assert measured(abs(inversion(name, 0.0) - 1), space=name) <= bound


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-12,
    role=CASE,
    column=INVERSION,
    sample=r"$\cosh(d)^{-s}$ with $s = 2 \varrho + 4$, from its closed-form transform, at distances 0.3 and 0.8",
)
@pytest.mark.parametrize("name", ["HH^2", "HH^4", "OH^2"])
def test_inversion_from_the_roots(name, bound, measured):
    """On quaternionic and octonionic hyperbolic space, the waves of a radial function sum to it over the boundary."""
    errors = np.array([inversion(name, r) - math.cosh(r) ** -sech_power(name) for r in DISTANCES[1:]])
    assert measured(largest(errors), space=name) <= bound


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-10,
    role=OURS,
    sample=r"$\cosh(d)^{-s}$ with $s = 2 \varrho + 4$, at 200 frequencies up to 60 and 200 distances up to 3",
)
@pytest.mark.parametrize("name", ["H^10", "H^64", "CH^32", "HH^16", "OH^2"])
def test_spherical_transform_up_to_dimension_64(name, bound, measured):
    r"""Our spherical transform is the closed form. Its inverse is the function, or under a multiplier its Laplacian.

    With $c = \cosh d$, the Laplacian of $c^{-s}$ is $s (s - 2\varrho) c^{-s} - s (s + 1 - m_2) c^{-(s+2)}$, where $m_2$
    is the multiplicity of the doubled root. Errors are relative to the largest value. Near the centre the transform is
    fitted to the function, within its noise, so the closed form and the Laplacian are the stricter tests.
    """
    roots, s, (m, m2) = roots_of(name), sech_power(name), multiplicities(name)
    ghat = gm.spherical_transform(roots, lambda r: r.cosh() ** -s)
    lam, r = np.linspace(0, 60, 200), np.linspace(0, 3, 200)
    laplacian = s * (s - m - 2 * m2) * np.cosh(r) ** -s - s * (s + 1 - m2) * np.cosh(r) ** -(s + 2)
    pairs = [
        (ghat(lam[:, None]), sech_transform(name, s, lam)),
        (ghat.invert(r), np.cosh(r) ** -s),
        (ghat.invert(r, roots.laplace_eigenvalue), laplacian),
    ]
    for found, expected in pairs:
        assert measured(largest(found.numpy() - expected) / largest(expected)) <= bound
