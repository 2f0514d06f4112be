"""The reconstruction formula past two dimensions. The networks are unnormalised."""

import math

import numpy as np
import pytest
import torch
from scipy import linalg, special

import geomnn as gm
from verify.claims import BLACK_BOX, CASE, FLOAT64, HOLDS, INVERSION, KNOWN, RIDGELET, claim

from .networks import on_sphere, residual
from .references import largest


def ball_heights(x, u):
    return np.log((1 - x @ x) / ((x - u) ** 2).sum(-1, keepdims=True))


def spd_heights(x, u):
    return np.log(np.linalg.cholesky(u @ x @ u.swapaxes(1, 2)).diagonal(axis1=1, axis2=2))


def in_ball(dim):
    """Points of the ball of radius 1.5, half of them on its rim."""
    return np.tanh(np.resize([1.5, 0.4, 1.5, 1.1], (100, 1)) / 2) * on_sphere(100, dim)


def sechs(dim):
    """A sum of off-centre powers of sech, with its transform in closed form."""
    terms = [(1.0, 10.0, 0.25 * on_sphere(2, dim)[0]), (-0.7, 12.0, 0.35 * on_sphere(2, dim)[1])]
    varrho = (dim - 1) / 2

    def f(x):
        gap = 1 - (x**2).sum(-1)
        return sum(w * (1 + 2 * ((x - y) ** 2).sum(-1) / (gap * (1 - y @ y))) ** -s for w, s, y in terms)

    def transform(lam, u):
        def term(s, y):
            size = math.pi**varrho * 2 ** (s - 1) / math.gamma(s) * abs(special.gamma((s - varrho + 1j * lam) / 2)) ** 2
            return size * np.exp((varrho - 1j * lam) * ball_heights(y, u))

        return sum(w * term(s, y) for w, s, y in terms)[..., 0]

    return gm.Target(gm.from_numpy(f), gm.from_numpy(transform))


def bumps(x):
    """Off-centre bumps exp(-k (cosh d - 1)) in a ball of any dimension."""
    gap, total = 1 - (x * x).sum(-1), 0
    for weight, k, y in [(1.0, 3.0, [0.3, 0, 0, 0]), (-0.7, 5.0, [-0.2, 0.3, 0.15, 0.1])]:
        y = x.new_tensor(y[: x.shape[-1]])
        total = total + weight * torch.exp(-2 * k * (1 - gap - 2 * x @ y + y @ y) / (gap * (1 - y @ y)))
    return total


def wisharts():
    """A sum of off-centre terms det(P x)^s exp(s (3 - tr(P x))) on SPD(3), with its transform in closed form."""
    first = np.array([[1.3, -0.2, 0.1], [-0.2, 0.8, 0.25], [0.1, 0.25, 1.1]])
    second = np.array([[0.8, 0.2, 0.0], [0.2, 1.2, -0.15], [0.0, -0.15, 0.9]])
    terms = [(1.0, 2.0, first), (-0.6, 3.0, second)]

    def f(x):
        ratios = [(w, s, np.linalg.inv(center) @ x) for w, s, center in terms]
        return sum(w * np.linalg.det(y) ** s * np.exp(s * (3 - np.trace(y, axis1=1, axis2=2))) for w, s, y in ratios)

    def transform(lam, u):
        def term(s, center):
            logs = s + (0.5j * lam - s) * math.log(s) + special.loggamma(s - 0.5 - 0.5j * lam)
            height = spd_heights(center, u.reshape(-1, 3, 3)).reshape(u.shape[:-1])
            return np.exp(logs.sum(-1) + np.einsum("...j,...j", [-1, 0, 1] - 1j * lam, height))

        return (2 * math.pi) ** 1.5 * sum(w * term(s, center) for w, s, center in terms)

    return gm.Target(gm.from_numpy(f), gm.from_numpy(transform))


def in_spd_ball(count):
    """Points of the ball of radius 1 about I, half of them on its rim."""
    tangents = on_sphere(count, 9).reshape(-1, 3, 3)
    tangents = tangents + tangents.swapaxes(1, 2)
    lengths = np.resize([1.0, 0.5], count) / np.linalg.norm(tangents, axis=(1, 2))
    points = linalg.expm(lengths[:, None, None] * tangents)
    return (points + points.swapaxes(1, 2)) / 2


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-8,
    role=CASE,
    column=BLACK_BOX,
    sample="two off-centre Gaussians, one times $1 + x_1$, at 100 points within distance 1.5 of the origin",
)
@pytest.mark.parametrize("dim", [2, 3])
def test_flat_space(dim, bound, measured, device):
    r"""In the flat limit, $\mathbb{R}^2$ and $\mathbb{R}^3$, the formula is the classical ridgelet reconstruction by
    ordinary tanh neurons.
    """

    def f(x):
        return torch.exp(-((x - 0.3) ** 2).sum(-1)) * (1 + x[:, 0]) - 0.7 * torch.exp(-2 * ((x + 0.2) ** 2).sum(-1))

    points = np.resize([1.5, 0.4], (100, 1)) * on_sphere(100, dim)
    options = {"radius": 1.5, "tol": bound, "device": device}
    error = residual(gm.Euclidean(dim), f, "tanh", lambda x, u: u @ x[:, None], [0.0], points, **options)
    assert measured(error, space=f"R^{dim}") <= bound


@claim(
    RIDGELET,
    "Example: hyperbolic net",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-11,
    column=BLACK_BOX,
    sample="two off-centre bumps, at 100 points within distance 1.5 of the origin",
)
def test_three_dimensional_ball(bound, measured, device):
    r"""On $\mathbb{H}^3$, with $\varrho = 1$, $S[R[f]] = ((\sigma,\rho)) f$ out to radius 1.5, for an $f$ that is known
    only by its values.
    """
    options = {"radius": 1.5, "tol": bound, "device": device}
    error = residual(gm.PoincareBall(3), bumps, "tanh", ball_heights, [1.0], in_ball(3), **options)
    assert measured(error, space="H^3") <= bound


@claim(
    RIDGELET,
    "Example: hyperbolic net",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-5,
    role=CASE,
    column=KNOWN,
    sample="two off-centre powers of sech, at 100 points within distance 1.5 of the origin",
)
def test_four_dimensional_ball(bound, measured, device):
    r"""On $\mathbb{H}^4$, with $\varrho = 3/2$, $S[R[f]] = ((\sigma,\rho)) f$ out to radius 1.5, for an $f$ whose
    transform is in closed form.
    """
    options = {"radius": 1.5, "tol": bound, "device": device}
    error = residual(gm.PoincareBall(4), sechs(4), "tanh", ball_heights, [1.5], in_ball(4), **options)
    assert measured(error, space="H^4") <= bound


@claim(
    RIDGELET,
    "Example: hyperbolic net",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-5,
    slow=True,
    role=CASE,
    column=BLACK_BOX,
    sample="two off-centre bumps, at 100 points within distance 1.5 of the origin",
)
def test_four_dimensional_black_box(bound, measured, device):
    r"""On $\mathbb{H}^4$ the network can be built from values of $f$ alone, by integrating it over three-dimensional
    horospheres.
    """
    options = {"radius": 1.5, "tol": bound, "device": device}
    error = residual(gm.PoincareBall(4), bumps, "tanh", ball_heights, [1.5], in_ball(4), **options)
    assert measured(error, space="H^4") <= bound


@claim(
    RIDGELET,
    "Example: SPD net",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-3,
    slow=True,
    column=KNOWN,
    sample="two off-centre Wishart functions, at 40 points within distance 1 of $I$",
)
def test_spd3(bound, measured, device):
    r"""On SPD(3), of rank 3, $S[R[f]] = ((\sigma,\rho)) f$ out to radius 1, for an $f$ whose transform is in closed
    form.
    """
    options = {"radius": 1.0, "tol": bound, "device": device}
    error = residual(gm.SPD(3), wisharts(), "gaussian", spd_heights, [-1.0, 0, 1], in_spd_ball(40), **options)
    assert measured(error, space="SPD(3)") <= bound


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-10,
    slow=True,
    role=CASE,
    column=INVERSION,
    sample="two off-centre Wishart functions, at 4 points within distance 1 of $I$",
)
def test_inversion_on_spd3(bound, measured, device):
    r"""On SPD(3), the inverse Helgason-Fourier transform of a closed-form $\hat f$ is $f$, out to radius 1."""
    f, points = wisharts(), in_spd_ball(4)
    values = gm.helgason_transform(gm.SPD(3), f, tol=bound, device=device).invert(points)
    error = largest((values - f(points)).numpy())
    assert measured(error, space="SPD(3)") <= bound
