"""The Plancherel density, constant included: it must turn a transform that is known in closed form back into f."""

import functools
import math

import numpy as np
import pytest
import torch
from scipy import special

import geomnn as gm
from verify.claims import FLOAT64, HOLDS, OURS, PLANCHEREL, RIDGELET, claim

from .references import gauss, largest, midpoints, sech_spectrum, sphere_area

DISTANCES = np.array([0, 0.4, 1.0])


def density(space, lam, device):
    return space.plancherel(torch.tensor(lam, device=device)).cpu().numpy()


def graded(panels, high):
    """Gauss nodes on ``(0, high)``, crowded at zero, where the density has a kink or nearby poles."""
    v, weights = gauss(panels, 0, math.asinh(high))
    return np.sinh(v), weights * np.cosh(v)


def radial_inverse(space, spectrum, heights, varrho, high, device):
    """The inversion formula in rank one, for a radial function. ``heights`` maps ``cos(x, u)`` to ``<x,u>``."""
    lam, weights = graded(12, high)
    both_signs = density(space, lam[:, None], device) + density(space, -lam[:, None], device)
    angle, du = gauss(8, 0, math.pi)
    du = du * np.sin(angle) ** (space.dim - 2)
    height = heights(np.cos(angle))[..., None]
    return np.exp(varrho * height) * np.cos(lam * height) @ (weights * both_signs * spectrum(lam)) @ du / du.sum()


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=2e-14,
    role=OURS,
    column=PLANCHEREL,
    sample=r"$\mathrm{sech}^9$ of the distance, at the 3 distances 0, 0.4 and 1, in two models and at three curvatures",
)
@pytest.mark.parametrize("curvature", [-1.0, -0.37, -2.5])
@pytest.mark.parametrize("model", [gm.PoincareBall, gm.Hyperboloid])
def test_plancherel_constant_of_hyperbolic_space(model, curvature, bound, measured, device):
    r"""On $\mathbb{H}^2$ to $\mathbb{H}^8$, our Plancherel density inverts the transform of a power of sech, with no
    constant left.
    """
    root, r, power = math.sqrt(-curvature), DISTANCES[:, None], 9
    for dim in range(2, 9):
        # At lam = i varrho the transform is the integral of f, which ties the pair to Riemannian volume.
        volume = sphere_area(dim) * special.beta(dim / 2, (power - dim + 1) / 2) / 2
        assert measured(abs(sech_spectrum(dim, power, 0.5j * (dim - 1)) / volume - 1), space=f"H^{dim}") <= bound
        values = radial_inverse(
            model(dim, curvature),
            lambda lam, dim=dim: sech_spectrum(dim, power, lam / root) / root**dim,
            lambda cosine: -np.log(np.cosh(r) - np.sinh(r) * cosine) / root,
            root * (dim - 1) / 2,
            root * 50,
            device,
        )
        assert measured(largest(values - np.cosh(DISTANCES) ** -power), space=f"H^{dim}") <= bound


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=2e-14,
    role=OURS,
    sample="a Gaussian, at the 3 distances 0, 0.4 and 1",
)
def test_plancherel_constant_of_flat_space(bound, measured, device):
    """In flat space of dimension 2 to 8, our Plancherel density gives Fourier's inversion in polar coordinates."""
    for dim in range(2, 9):
        values = radial_inverse(
            gm.Euclidean(dim),
            lambda lam, dim=dim: (2 * math.pi) ** (dim / 2) * np.exp(-(lam**2) / 2),
            lambda cosine: DISTANCES[:, None] * cosine,
            0,
            11,
            device,
        )
        assert measured(largest(values - np.exp(-(DISTANCES**2) / 2))) <= bound


def wishart_factor(n, power, lam):
    """The transform of ``(det(x) exp(n - tr x))^power`` is the product of this over the entries of ``lam``."""
    exponent = power + (0.5j * lam - power) * math.log(power) + special.loggamma(power - (n - 1) / 4 - 0.5j * lam)
    return (2 * math.pi) ** ((n - 1) / 4) * np.exp(exponent)


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    column=PLANCHEREL,
    sample="two Wishart functions on each space, at the one point $I$",
)
@pytest.mark.parametrize("power", [2.5, 4])
@pytest.mark.parametrize("n", [2, 3, 4])
def test_plancherel_constant_of_spd_matrices(n, power, bound, measured, device):
    """On SPD(2) to SPD(4), our Plancherel density inverts the transform of a Wishart function at its centre, with no
    constant left."""
    factor = functools.partial(wishart_factor, n, power)
    # At i lam = varrho the transform is the integral of f, which ties the pair to Riemannian volume.
    volume = 2 ** (n * (n - 1) / 4) * math.exp(special.multigammaln(power, n)) * (math.e / power) ** (n * power)
    error = abs(factor(-1j * (np.arange(n) - (n - 1) / 2)).prod() / volume - 1)
    assert measured(error, space=f"SPD({n})") <= bound

    # One of the n! orderings, by the gaps between entries. Only the transform depends on where the second entry is.
    second, (gap, weights) = midpoints(0.5, 140) - 70, graded(7, 100)
    above, offset = np.ones(len(second)), np.zeros(())
    for _ in range(n - 2):
        offset = offset[..., None] + gap
        above = above[..., None, :] * weights[:, None] * factor(second + offset[..., None])
    below = weights[:, None] * factor(second - gap[:, None]) * factor(second)
    summed = 0.5 * np.inner(below, above).real

    gaps = np.stack(np.meshgrid(*[gap] * (n - 1), indexing="ij"), -1)
    lam = np.concatenate([0 * gaps[..., :1], gaps.cumsum(-1)], -1)
    # The density is read in every ordering and at many shifts, so that its symmetries are not taken on trust.
    random = np.random.default_rng(0)
    lam = random.permuted(lam, axis=-1) + random.normal(size=(*summed.shape, 1))
    error = abs(math.factorial(n) * np.sum(summed * density(gm.SPD(n), lam, device)) - 1)
    assert measured(error, space=f"SPD({n})") <= bound


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    sample="our density, at 50 random frequencies of scales 0.01 to 8 on each space",
)
def test_the_density_is_a_multiple_of_the_inverse_square_of_the_c_function(bound, measured, device):
    r"""The measure of inversion is a constant times $d\lambda\ du / \lvert c(\lambda)\rvert^2$, with Harish-Chandra's
    $c$-function, on $\mathbb{H}^2$ to $\mathbb{H}^8$ and on SPD(2) to SPD(4).
    """

    def modulus(shift, lam):
        """``|Gamma(i lam) / Gamma(shift + i lam)|``, the factor of one root in Gindikin and Karpelevich's product."""
        return np.exp((special.loggamma(1j * lam) - special.loggamma(shift + 1j * lam)).real)

    lam = np.random.default_rng(0).normal(size=(50, 4)) * np.geomspace(0.01, 8, 50)[:, None]
    ratios = [
        density(gm.PoincareBall(m), lam[:, :1], device) * modulus((m - 1) / 2, lam[:, 0]) ** 2 for m in range(2, 9)
    ]
    for n in (2, 3, 4):
        c = math.prod(modulus(0.5, (lam[:, i] - lam[:, j]) / 2) for i in range(n) for j in range(i))
        ratios.append(density(gm.SPD(n), lam[:, :n], device) * c**2)
    assert measured(largest([ratio / ratio.mean() - 1 for ratio in ratios])) <= bound
