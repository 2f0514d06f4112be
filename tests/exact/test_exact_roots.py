"""Plancherel densities and spherical functions at any precision, against closed forms and boundary integrals."""

import mpmath
import pytest

import geomnn as gm
from geomnn import exact

HERMITIAN = [[-0.5, 0.5, 0], [-0.5, 0, 0.5], [0, -0.5, 0.5]], [2, 2, 2]


def agree(found, expected, digits=48):
    return abs(found - expected) <= abs(expected) * mpmath.mpf(10) ** -digits


def test_closed_forms_in_low_dimensions():
    with mpmath.workdps(60):
        pi, lam = mpmath.pi, mpmath.mpf("1.3")
        assert agree(exact.PoincareBall(2).plancherel([lam]), lam * mpmath.tanh(pi * lam) / (4 * pi))
        assert agree(exact.Hyperboloid(3, -7).plancherel([lam]), lam**2 / (4 * pi**2))
        assert agree(exact.Euclidean(3).plancherel([lam]), lam**2 / (4 * pi**2))
        assert agree(exact.PoincareBall(1).plancherel([0]), 1 / (2 * pi))
        assert agree(exact.ComplexBall(2).plancherel([lam]), lam**3 / mpmath.tanh(pi * lam / 2) / (16 * pi**2))
        r = 2 * mpmath.atanh(0.5)
        value = exact.PoincareBall(3).spherical_function([lam], [0, 0.5, 0])
        assert agree(value, mpmath.sin(lam * r) / (lam * mpmath.sinh(r)))
        assert agree(exact.PoincareBall(1).spherical_function([lam], [0.5]), mpmath.cos(lam * r))
        assert agree(exact.Euclidean(2).spherical_function([lam], [3, 4]), mpmath.besselj(0, 5 * lam))
    assert exact.PoincareBall(2).plancherel([0]) == 0


@pytest.mark.parametrize(
    "roots",
    [
        HERMITIAN,
        ([[1], [2]], [8, 7]),
        ([[1], [2]], [0, 1]),
        ([[1, 1], [-1, 1], [1, 0], [0, 1], [2, 0], [0, 2]], [2] * 4 + [1] * 2),
    ],
    ids=["hermitian", "octonionic", "complex line", "with doubles in rank two"],
)
def test_the_density_is_that_of_the_torch_side(roots):
    ours, theirs = exact.RootSystem(*roots), gm.RootSystem(*roots)
    lam = [0.7, -1.9, 2.3][: ours.rank]
    assert (ours.rank, ours.dim, list(ours.varrho)) == (theirs.rank, theirs.dim, theirs.varrho.tolist())
    assert theirs.plancherel(lam).item() == pytest.approx(float(ours.plancherel(lam)), rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("space", "twin"),
    [
        (gm.SPD(1), exact.SPD(1)),
        (gm.SPD(2), exact.SPD(2)),
        (gm.HPD(2), exact.HPD(2)),
        (gm.Siegel(1), exact.Siegel(1)),
        (gm.Hyperboloid(2, -2), exact.Hyperboloid(2, -2)),
        (gm.Product(gm.Euclidean(1), gm.SPD(2)), exact.Product(exact.Euclidean(1), exact.SPD(2))),
    ],
    ids=lambda space: type(space).__name__,
)
def test_a_twin_gives_the_mean_of_the_wave(space, twin):
    origin = space.origin()
    x, lam = (
        space.normal_point(origin, origin.new_tensor([0.3, -0.2, 0.4, 0.1][: space.dim])),
        [1.1, -0.4, 2][: space.rank],
    )
    u, weights = space.boundary_rule(48)
    expected = (
        weights * (space.composite_distance(x, u) + 0j).matmul(1j * x.new_tensor(lam) + space.varrho).exp()
    ).sum()
    assert complex(twin.spherical_function(lam, x)) == pytest.approx(expected.item(), abs=1e-14)
    assert space.plancherel(lam).item() == pytest.approx(float(twin.plancherel(lam)), rel=1e-13, abs=0)


def test_a_complex_group_gives_the_determinant_of_gelfand_and_naimark():
    roots = exact.RootSystem(*HERMITIAN, digits=30)

    def expected(lam, h):
        pairs = [(j, i) for j in range(3) for i in range(j)]
        below = mpmath.fprod(2j * (lam[j] - lam[i]) * mpmath.sinh((h[j] - h[i]) / 2) for j, i in pairs)
        return 2 * mpmath.det([[mpmath.expj(a * b) for a in lam] for b in h]) / below

    with mpmath.workdps(200):
        lam, h, tiny = [0.5, -1.25, 2], [-0.25, 0.5, 1.5], mpmath.mpf(10) ** -40
        assert agree(roots.spherical_function(lam, h), expected(lam, h), 29)
        assert agree(roots.spherical_function([1, 1, 2], [0, 1, 1]), expected([1, 1 + tiny, 2], [0, 1, 1 + tiny]), 29)
        assert agree(roots.spherical_function(lam, [0, 0, 0]), 1, 29)


def test_the_twins_of_higher_rank():
    lam, diagonal = [0.5, -1.25, 2], [0.5, 1, 4]
    x = [[[entry * (i == j), 0] for j in range(3)] for i, entry in enumerate(diagonal)]
    with mpmath.workdps(60):
        expected = exact.RootSystem(*HERMITIAN).spherical_function(
            [a / 2 for a in lam], list(map(mpmath.log, diagonal))
        )
        assert agree(exact.HPD(3).spherical_function(lam, x), expected)
    for name in ("SPD", "HPD", "Siegel"):
        expected = float(getattr(exact, name)(3).plancherel(lam))
        assert getattr(gm, name)(3).plancherel(lam).item() == pytest.approx(expected, rel=1e-13, abs=0)


def test_what_is_not_available_is_refused():
    with pytest.raises(NotImplementedError, match="orthogonal roots"):
        exact.SPD(3).spherical_function([1, 2, 3], exact.SPD(3).origin())
    for positive, multiplicities, message in [
        ([[1], [3]], [2, 1], "not the positive roots"),
        ([[1], [-1]], [1, 1], "not the positive roots"),
        ([[1, 0], [1, 1]], [1, 1], "not the positive roots"),
        ([[0]], [1], "cannot be zero"),
        ([[1]], [1.5], "whole numbers"),
        ([1], [1], "shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            exact.RootSystem(positive, multiplicities)
    with pytest.raises(ValueError, match=r"lam must have shape \(1,\)"):
        exact.RootSystem([[1]], [1]).plancherel(2)
