"""The theorem on spaces that the poster gives no example of: complex hyperbolic space, HPD and Siegel's half space."""

import numpy as np
import pytest
import torch

import geomnn as gm
from verify.claims import BLACK_BOX, CASE, FLOAT64, HOLDS, INVERSION, KNOWN, OURS, PLANCHEREL, RIDGELET, claim

from .complex_spaces import FAMILIES
from .networks import on_sphere, residual
from .references import largest

# The step and the last frequency of a trapezoid rule. The step suits the nearest pole of the integrand.
RULES = {"CH": (0.125, 80), "HPD": (0.875, 70), "Siegel": (0.0625, 22)}


def two_bumps(kind, count, radius, origin="the origin"):
    return f"two off-centre {kind}, at {count} points within distance {radius} of {origin}"


def inversion_error(name, count, **options):
    family = FAMILIES[name]
    f, points = family.two_bumps(), torch.from_numpy(family.points(count, 1.0))
    fhat = gm.helgason_transform(family.space, f, **options)
    return largest((fhat.invert(points) - f(points)).numpy())


def network_error(name, radius, *, known=True, **options):
    family = FAMILIES[name]
    f, points = family.two_bumps(), family.points(200, radius)
    return residual(
        family.space, f if known else f.f, "tanh", family.heights, family.varrho, points, radius=radius, **options
    )


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    column=PLANCHEREL,
    sample="one power of sech, Wishart function or Berezin kernel on each space, at its centre",
)
@pytest.mark.parametrize("name", FAMILIES)
def test_plancherel_constant_of_complex_spaces(name, bound, measured, device):
    r"""On $\mathbb{CH}^2$, $\mathbb{CH}^3$, $\mathbb{CH}^8$, HPD(2), HPD(3) and Siegel(2), our Plancherel density
    inverts a closed-form transform, with no constant left.
    """
    family = FAMILIES[name]
    kind, rank = name.replace("^", "(").partition("(")[0], len(family.varrho)
    power, (step, last) = 2 * family.varrho[-1] + 3.0, RULES[kind]
    # At i lam = varrho the transform is the integral of f, which ties the pair to Riemannian volume.
    assert measured(abs(family.spectrum(power, -1j * family.varrho) / family.integral(power) - 1), space=name) <= bound
    axis = np.arange(-last, last, step) + step / 3
    lam = np.stack(np.meshgrid(*[axis] * rank), -1).reshape(-1, rank)
    density = family.space.plancherel(torch.tensor(lam, device=device)).cpu().numpy()
    assert measured(abs(step**rank * np.sum(family.spectrum(power, lam) * density) - 1), space=name) <= bound


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-8,
    role=OURS,
    sample="two off-centre powers of sech, at 12 frequencies and 5 boundary points, relative to the largest value",
)
def test_transform_of_a_black_box_on_the_complex_hyperbolic_plane(bound, measured, device):
    """On the complex hyperbolic plane, the transform that we integrate from values of $f$ is the closed form."""
    space, f = FAMILIES["CH^2"].space, FAMILIES["CH^2"].two_bumps()
    lam, u = torch.linspace(-10, 12, 12).double()[:, None, None], torch.from_numpy(on_sphere(5, 4)).view(5, 2, 2)
    found, expected = gm.helgason_transform(space, f.f, tol=bound, device=device)(lam, u), f.transform(lam, u)
    assert measured(largest((found - expected).numpy()) / largest(expected.numpy())) <= bound


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-11,
    slow=True,
    role=CASE,
    column=INVERSION,
    sample=two_bumps("powers of sech", 8, 1),
)
def test_inversion_on_the_complex_hyperbolic_plane(bound, measured, device):
    r"""On the complex hyperbolic plane, the inverse Helgason-Fourier transform of a closed-form $\hat f$ is $f$, out to
    radius 1.
    """
    assert measured(inversion_error("CH^2", 8, tol=bound, device=device), space="CH^2") <= bound


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-11,
    role=CASE,
    column=INVERSION,
    sample=two_bumps("Wishart functions", 8, 1, "$I$"),
)
def test_inversion_on_hermitian_matrices(bound, measured, device):
    r"""On HPD(2), the inverse Helgason-Fourier transform of a closed-form $\hat f$ is $f$, out to radius 1."""
    assert measured(inversion_error("HPD(2)", 8, tol=bound, device=device), space="HPD(2)") <= bound


@claim(
    RIDGELET,
    "Proof sketch, inversion",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-5,
    slow=True,
    role=CASE,
    column=INVERSION,
    sample=two_bumps("Berezin kernels", 4, 1, "$iI$"),
)
def test_inversion_on_siegel_space(bound, measured, device):
    r"""On Siegel(2), the inverse Helgason-Fourier transform of a closed-form $\hat f$ is $f$, out to radius 1."""
    assert measured(inversion_error("Siegel(2)", 4, tol=bound, device=device), space="Siegel(2)") <= bound


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-6,
    slow=True,
    role=CASE,
    column=KNOWN,
    sample=two_bumps("powers of sech", 200, 1),
)
def test_complex_hyperbolic_plane(bound, measured, device):
    r"""On the complex hyperbolic plane, with $\varrho = 2$, $S[R[f]] = ((\sigma,\rho)) f$ out to radius 1, for an $f$
    whose transform is in closed form.
    """
    assert measured(network_error("CH^2", 1.0, tol=bound, device=device), space="CH^2") <= bound


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-4,
    role=CASE,
    column=BLACK_BOX,
    sample=two_bumps("powers of sech", 200, 0.5),
)
def test_black_box_on_the_complex_hyperbolic_plane(bound, measured, device):
    r"""On the complex hyperbolic plane, $S[R[f]] = ((\sigma,\rho)) f$ out to radius 0.5, for an $f$ that is known only
    by its values.
    """
    assert measured(network_error("CH^2", 0.5, known=False, tol=bound, device=device), space="CH^2") <= bound


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-6,
    slow=True,
    role=CASE,
    column=KNOWN,
    sample=two_bumps("Wishart functions", 200, 1, "$I$"),
)
def test_hermitian_matrices(bound, measured, device):
    r"""On HPD(2), with $\varrho = (-1, 1)$, $S[R[f]] = ((\sigma,\rho)) f$ out to radius 1, for an $f$ whose transform
    is in closed form.
    """
    assert measured(network_error("HPD(2)", 1.0, tol=bound, device=device), space="HPD(2)") <= bound


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-4,
    slow=True,
    role=CASE,
    column=BLACK_BOX,
    sample=two_bumps("Wishart functions", 200, 0.7, "$I$"),
)
def test_black_box_on_hermitian_matrices(bound, measured, device):
    r"""On HPD(2), $S[R[f]] = ((\sigma,\rho)) f$ out to radius 0.7, for an $f$ that is known only by its values."""
    assert measured(network_error("HPD(2)", 0.7, known=False, tol=bound, device=device), space="HPD(2)") <= bound


@claim(
    RIDGELET,
    "Reconstruction formula",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-3,
    slow=True,
    role=CASE,
    column=KNOWN,
    sample=two_bumps("Berezin kernels", 200, 0.5, "$iI$"),
)
def test_siegel_space(bound, measured, device):
    r"""On Siegel(2), with $\varrho = (1/2, 1)$, $S[R[f]] = ((\sigma,\rho)) f$ out to radius 0.5, for an $f$ whose
    transform is in closed form.
    """
    assert measured(network_error("Siegel(2)", 0.5, tol=bound, device=device), space="Siegel(2)") <= bound
