"""The boundary and harmonic data of the symmetric spaces."""

import math

import mpmath
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import geomnn as gm
from tests.helpers import DISK, SPD2, largest, seeded, tensor
from tests.zoo import at, excess, rounded, twin

WITH_TRANSFORMS = [
    DISK,
    gm.PoincareBall(3, -0.3),
    gm.PoincareBall(2, -7.0),
    gm.Hyperboloid(3, -2.0),
    gm.Euclidean(3),
    SPD2,
    gm.HPD(2),
    gm.Siegel(1),
]
SPACES = [*WITH_TRANSFORMS, gm.SPD(3)]
COMPLEX = [gm.ComplexBall(2), gm.HPD(3), gm.Siegel(2), gm.Siegel(3)]
every_space = pytest.mark.parametrize("space", SPACES, ids=repr)
seeds = given(seed=st.integers(0, 2**32))
quick = settings(max_examples=10, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("curvature", "x"), [(-1, [1e-12, 2e-12]), (-1e-14, [0.3, -0.2]), (-1, [-0.999999, 0]), (-4, [0.29, 0.39])]
)
def test_ball_composite_distance_keeps_its_relative_accuracy(curvature, x):
    with mpmath.workdps(60):
        root, u = mpmath.sqrt(-curvature), mpmath.matrix([3, 4]) / 5
        y = root * mpmath.matrix(x)
        expected = float(mpmath.log((1 - mpmath.norm(y) ** 2) / mpmath.norm(y - u) ** 2) / root)
        condition = float(1 / (1 - mpmath.norm(y) ** 2))
    value = gm.PoincareBall(2, curvature).composite_distance(x, [0.6, 0.8])
    assert float(value) == pytest.approx(expected, rel=2e-15 * condition, abs=0)


@every_space
def test_composite_distance_broadcasts_keeps_the_dtype_and_has_gradients(space):
    x = torch.cat([space.origin()[None], space.sample(2, generator=seeded())])
    u = space.boundary_rule(3).nodes[:2]
    assert space.composite_distance(x[:, None], u).shape == (3, 2, space.rank)
    assert space.composite_distance(x.float(), u[0].float()).dtype == torch.float32

    def along(coordinates):
        return space.composite_distance(space.normal_point(x, coordinates)[:, None], u)

    assert torch.autograd.gradcheck(along, torch.zeros(3, space.dim, dtype=torch.float64, requires_grad=True))


@every_space
def test_boundary_rule_averages_the_poisson_kernel_to_one(space):
    u, weights = space.boundary_rule(30)
    x = space.sample(3, radius=0.25, generator=seeded())
    space.check_boundary(u)
    assert len(u) == space.boundary.rule_size(30)
    assert largest(torch.exp(2 * space.composite_distance(x[:, None], u) @ space.varrho) @ weights - 1) < 1e-13


@pytest.mark.parametrize("space", WITH_TRANSFORMS, ids=repr)
@quick
@seeds
def test_horospherical_points_have_their_height_and_radial_coordinates(space, seed):
    center = space.sample(1, generator=seeded(seed))[0]
    height, offset = (torch.rand(5, space.dim, dtype=torch.float64, generator=seeded(seed)) - 0.5).split(
        [space.rank, space.dim - space.rank], -1
    )
    u = space.boundary_rule(3).nodes
    x = space.centered_chart(center, height, offset, u)
    assert largest(space.composite_distance(x, u) - space.composite_distance(center, u) - height[:, None]) < 1e-12
    radial = space.chart_radial_coordinates(height, offset)[:, None]
    assert largest(space.radial_coordinates(space.translate(center, x, inverse=True)) - radial) < 1e-12
    assert largest((tensor(space.horosphere_spacing) * radial).norm(dim=-1) - space.dist(center, x)) < 1e-12


@pytest.mark.parametrize(("dim", "lam", "r"), [(2, 40, 3), (2, 0.3, 12), (5, 7, 2), (8, 0, 0.5), (3, 2, 0)])
def test_spherical_function_is_the_hypergeometric_one(dim, lam, r):
    x = tensor([math.tanh(r / 2)] + [0] * (dim - 1))
    with mpmath.workdps(40):
        varrho, square = mpmath.mpf(dim - 1) / 2, mpmath.mpf(float(x[0])) ** 2
        expected = float(mpmath.hyp2f1(varrho + 1j * lam, varrho - 1j * lam, dim / 2, -square / (1 - square)).real)
    assert float(gm.PoincareBall(dim).spherical_function([lam], x)) == pytest.approx(expected, abs=3e-14)


@pytest.mark.parametrize("space", [*SPACES, gm.SPD(4), *COMPLEX, gm.Hyperboloid(2, -1e-12)], ids=repr)
@quick
@seeds
def test_composite_distance_and_varrho_are_the_exact_ones(space, seed):
    generator, reference = seeded(seed), twin(space)
    x, u = at(space, space.origin(), 10.0 ** (seed % 8 - 6), generator), space.boundary_rule(3).nodes[seed % 3]
    assert excess(space.composite_distance(x, u), reference.composite_distance, (x, u), generator) <= 1
    assert largest(space.varrho - rounded(reference.varrho)) <= 1e-15


def test_far_out_on_the_hyperboloid_the_composite_distance_is_the_distance():
    x, u = tensor([math.cosh(200), math.sinh(200), 0]), tensor([[1, 0], [-1, 0]])
    assert gm.Hyperboloid(2).composite_distance(x, u)[:, 0].tolist() == pytest.approx([200, -200], rel=1e-15)


@pytest.mark.parametrize("dim", [1, 2, 3, 6])
def test_flat_space_is_the_limit_of_the_hyperboloid(dim):
    flat, curved = gm.Euclidean(dim), gm.Hyperboloid(dim, -1e-18)
    x, u, lam = curved.sample(5, radius=3, generator=seeded()), flat.boundary_rule(3).nodes[0], tensor([2.5])
    assert largest(flat.composite_distance(x[:, 1:], u) - curved.composite_distance(x, u)) < 1e-8
    assert largest(flat.spherical_function(lam, x[:, 1:]) - curved.spherical_function(lam, x)) < 1e-12
    assert float(flat.plancherel(lam)) == pytest.approx(float(curved.plancherel(lam)), rel=1e-13)
