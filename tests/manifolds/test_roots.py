"""``RootSystem`` against the product of Gamma functions in mpmath, and against integrals with known values."""

import math

import mpmath
import pytest
import torch

import geomnn as gm
from geomnn._numerics.quadrature import legendre_rule
from tests.helpers import largest, seeded, tensor

# The positive roots, their multiplicities, the dimension and the order of the Weyl group.
SYSTEMS = {
    "H2": ([[1.0]], [1], 2, 2),
    "H5": ([[0.7]], [4], 5, 2),
    "complex plane": ([[1.0], [2.0]], [2, 1], 4, 2),
    "complex 3-space": ([[2.0], [1.0]], [1, 4], 6, 2),
    "quaternionic plane": ([[1.5], [3.0]], [4, 3], 8, 2),
    "octonionic plane": ([[1.0], [2.0]], [8, 7], 16, 2),
    "HPD(2)": ([[-0.5, 0.5]], [2], 4, 2),
    "SPD(3)": ([[-0.5, 0.5, 0], [-0.5, 0, 0.5], [0, -0.5, 0.5]], [1, 1, 1], 6, 6),
    "SL(3)": ([[1, 0], [0.5, 0.75**0.5], [-0.5, 0.75**0.5]], [1, 1, 1], 5, 6),
    "Siegel(2)": ([[0.5, 0.5], [-0.5, 0.5], [1, 0], [0, 1]], [1, 1, 1, 1], 6, 8),
    "SU(2,3)": ([[1, 1], [-1, 1], [1, 0], [0, 1], [2, 0], [0, 2]], [2, 2, 2, 2, 1, 1], 12, 8),
    "H2 x H3 x H2": ([[1, 0, 0], [0, 2, 0], [0, 0, 0.5]], [1, 2, 1], 7, 8),
}
every_system = pytest.mark.parametrize("name", SYSTEMS)


def gindikin_karpelevich(positive, multiplicities, order, lam):
    counts = dict(zip(map(tuple, positive), multiplicities, strict=True))
    varrho = sum(m * mpmath.matrix(alpha) for alpha, m in counts.items()) / 2
    density = (2 * mpmath.pi) ** -len(lam) / order
    for alpha, m in counts.items():
        if tuple(entry / 2 for entry in alpha) in counts:
            continue
        m2 = counts.get(tuple(2 * entry for entry in alpha), 0)
        d, square = m + m2, mpmath.fdot(alpha, alpha)

        def g(s, m=m, m2=m2):
            return 2**s * mpmath.gamma((m / 2 + 1 + s) / 2) * mpmath.gamma((m / 2 + m2 + s) / 2) / mpmath.gamma(s)

        k = 2 * mpmath.pi * 2 ** (1 - d - m2) / square**d
        density *= abs(g(1j * mpmath.fdot(lam, alpha) / square)) ** 2
        density /= g(mpmath.fdot(varrho, alpha) / square) * mpmath.pi ** (d / 2) * mpmath.sqrt(k)
    return float(density)


@every_system
@pytest.mark.parametrize("scale", [1e-6, 1, 300])
def test_the_density_is_the_product_of_gamma_functions(name, scale):
    positive, multiplicities, dim, order = SYSTEMS[name]
    roots = gm.RootSystem(positive, multiplicities)
    lam = [scale * entry for entry in (0.3, -1.1, 2.5)[: roots.rank]]
    assert (roots.dim, roots.weyl_order) == (dim, order)
    with mpmath.workdps(30):
        expected = gindikin_karpelevich(positive, multiplicities, order, lam)
    assert roots.plancherel(lam).item() == pytest.approx(expected, rel=2e-14, abs=0)


@every_system
def test_small_balls_and_high_frequencies_are_flat(name):
    """Over a ball, both densities must then add up to those of ``R^dim``."""
    roots = gm.RootSystem(*SYSTEMS[name][:2])
    directions, weights = roots.direction_rule(40, folded=True)
    area = 2 * math.pi ** (roots.dim / 2) / math.gamma(roots.dim / 2)
    power = roots.dim - roots.rank
    volume = roots.volume_density(1e-7 * directions) @ weights / roots.weyl_order * 1e7**power
    assert volume.item() == pytest.approx(area, rel=1e-10)
    density = roots.plancherel(1e9 * directions) @ weights / 1e9**power
    assert density.item() == pytest.approx(area / (2 * math.pi) ** roots.dim, rel=1e-10)


def test_the_volume_of_a_ball_in_the_complex_hyperbolic_plane():
    r, weights = legendre_rule(30, 0, 1.5)
    volume = gm.ComplexBall(2).roots.volume_density(r[:, None]) @ weights
    assert volume.item() == pytest.approx(math.pi**2 / 2 * math.sinh(1.5) ** 4, rel=1e-13)


@every_system
def test_the_direction_rule_integrates_over_the_sphere(name):
    roots = gm.RootSystem(*SYSTEMS[name][:2])
    nodes, weights = roots.direction_rule(16, folded=False)
    v = tensor([0.3, -0.8, 0.5][: roots.rank])
    r = float(v.norm())
    expected = [2 * math.cosh(r), 2 * math.pi * float(mpmath.besseli(0, r)), 4 * math.pi * math.sinh(r) / r]
    assert float((nodes @ v).exp() @ weights) == pytest.approx(expected[roots.rank - 1], rel=1e-13)


@every_system
def test_into_chamber_keeps_the_orbit(name):
    roots = gm.RootSystem(*SYSTEMS[name][:2])
    height = torch.randn(50, roots.rank, dtype=torch.float64, generator=seeded())
    inside = roots.into_chamber(height)
    assert (inside @ roots.positive.T).min() > -1e-15
    before, after = ((each @ roots.positive.T).abs().sort().values for each in (height, inside))
    assert largest(after - before) < 1e-14


def test_a_product_of_systems_multiplies_their_densities():
    parts = [gm.RootSystem.flat(3), gm.ComplexBall(2).roots, gm.RootSystem.flat(1)]
    roots, lam = gm.RootSystem.product(*parts), tensor([0.4, 1.3, 2.0])
    assert (roots.rank, roots.dim, roots.varrho.tolist()) == (3, 8, [0, 2, 0])
    expected = 0.4**2 / (4 * math.pi**2) * parts[1].plancherel([1.3]).item() / (2 * math.pi)
    assert roots.plancherel(lam).item() == pytest.approx(expected, rel=1e-14)


def test_the_density_has_a_gradient_in_the_frequency_and_a_learnt_curvature():
    lam = tensor([[0.0], [0.7]]).requires_grad_()
    assert torch.autograd.gradcheck(gm.ComplexBall(2).plancherel, lam)
    curvature = tensor(-1.3).requires_grad_()
    assert torch.autograd.gradcheck(lambda c: gm.PoincareBall(4, c).plancherel([0.7]), curvature)


@pytest.mark.parametrize(
    ("positive", "multiplicities", "message"),
    [
        ([1.0], [1], r"shape \(count, rank\)"),
        ([[1.0]], [1, 1], "one for each positive root"),
        ([[1.0]], [-1], r"multiplicities\[0\] must be an integer"),
        ([[1.0]], [1.5], r"multiplicities\[0\] must be an integer"),
        ([[math.nan]], [1], "not finite"),
        ([[0.0]], [1], "cannot be zero"),
        ([[1.0], [1.0]], [1, 1], "are parallel"),
        ([[1.0], [3.0]], [2, 1], "are parallel"),
        ([[1.0], [2.0], [4.0]], [2, 1, 1], "are parallel|an even and an odd"),
        ([[1.0], [2.0]], [1, 2], "an even and an odd multiplicity"),
        ([[1.0], [-1.0]], [1, 1], "not the positive roots"),
        ([[1, 0], [1, 1]], [1, 1], "not the positive roots"),
        (SYSTEMS["SPD(3)"][0], [1, 2, 1], "not the positive roots"),
        ([[1, 0], [-0.5, -(0.75**0.5)], [-0.5, 0.75**0.5]], [1, 1, 1], "not the positive roots"),
    ],
)
def test_what_is_no_root_system_is_refused(positive, multiplicities, message):
    with pytest.raises(ValueError, match=message):
        gm.RootSystem(positive, multiplicities)
