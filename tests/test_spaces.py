import math

import mpmath
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg

import geomnn as gm

from .helpers import DISK, SPD2, largest, polar, seeded, tensor

WITH_TRANSFORMS = [DISK, gm.PoincareBall(3, -0.3), gm.PoincareBall(2, -7.0), SPD2]
SPACES = [*WITH_TRANSFORMS, gm.SPD(3)]
every_space = pytest.mark.parametrize("space", SPACES, ids=repr)
seeds = given(seed=st.integers(0, 2**32))
quick = settings(max_examples=10, derandomize=True, deadline=None, database=None)


@every_space
@quick
@seeds
def test_log_inverts_exp_and_has_the_length_of_the_distance(space, seed):
    x, y = space.sample(8, radius=1.5, generator=seeded(seed)).chunk(2)
    v = space.log(x, y)
    assert largest(space.exp(x, v) - y) < 1e-13
    assert largest(space.inner(x, v, v) - space.sqdist(x, y)) < 1e-12
    assert largest(space.dist(x, y) ** 2 - space.sqdist(y, x)) < 1e-12


@every_space
def test_squared_distance_has_gradient_zero_where_the_points_meet(space):
    x = space.sample(3, generator=seeded()).requires_grad_()
    (gradient,) = torch.autograd.grad(space.sqdist(x, x.detach()).sum(), x)
    assert largest(gradient) < 1e-13


@every_space
def test_samples_fill_their_ball_and_repeat(space):
    center = space.sample(1, generator=seeded(1))[0]
    x = space.sample(500, radius=0.7, center=center, generator=seeded())
    assert 0.69 < float(space.dist(center, x).max()) <= 0.7
    assert torch.equal(x, space.sample(500, radius=0.7, center=center.tolist(), generator=seeded()))
    assert space.sample(2, dtype=torch.float32).dtype == torch.float32


def test_distances_match_the_textbook():
    assert float(DISK.dist(DISK.origin(), tensor([0.5, 0]))) == pytest.approx(math.log(3), rel=1e-15)
    for space in (SPD2, gm.SPD(4)):
        x, y = space.sample(2, radius=3, generator=seeded())
        expected = (tensor(linalg.eigvalsh(y, x)).log() ** 2).sum()
        assert float(space.sqdist(x, y)) == pytest.approx(float(expected), rel=1e-13)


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
    assert len(u) == space._boundary_size(30)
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
    x = space._horospherical_points(height, offset, u, center)
    assert largest(space.composite_distance(x, u) - space.composite_distance(center, u) - height[:, None]) < 1e-12
    radial = space._radial_from_horospherical(height, offset)[:, None]
    assert largest(space._radial_coordinates(space._recenter(center, x)) - radial) < 1e-12
    assert largest(space._horosphere_spacing * radial.norm(dim=-1) - space.dist(center, x)) < 1e-12


@pytest.mark.parametrize(("dim", "lam", "r"), [(2, 40, 3), (2, 0.3, 12), (5, 7, 2), (8, 0, 0.5), (3, 2, 0)])
def test_spherical_function_is_the_hypergeometric_one(dim, lam, r):
    x = tensor([math.tanh(r / 2)] + [0] * (dim - 1))
    with mpmath.workdps(40):
        varrho, square = mpmath.mpf(dim - 1) / 2, mpmath.mpf(float(x[0])) ** 2
        expected = float(mpmath.hyp2f1(varrho + 1j * lam, varrho - 1j * lam, dim / 2, -square / (1 - square)).real)
    assert float(gm.PoincareBall(dim).spherical_function([lam], x)) == pytest.approx(expected, abs=3e-14)


@pytest.mark.parametrize("name", ["logm", "expm", "sqrtm"])
def test_matrix_functions_match_scipy_and_differentiate_at_repeated_eigenvalues(name):
    function, x = getattr(gm.manifolds, name), gm.SPD(3).sample(1, generator=seeded())[0]
    assert largest(function(x) - torch.from_numpy(getattr(linalg, name)(x.numpy()))) < 1e-13
    assert torch.autograd.gradcheck(function, torch.stack([x, 2 * gm.SPD(3).origin()]).requires_grad_())


@pytest.mark.parametrize(
    ("space", "x", "message"),
    [
        (DISK, [[0, 0], [0.8, 0.6]], r"x\[1\] is outside the open ball"),
        (gm.PoincareBall(2, -4), [0.6, 0], "x is outside the open ball of radius 0.5"),
        (DISK, [[0, 0], [math.nan, 0]], r"x\[1\] is not finite"),
        (DISK, [0.1, 0.2, 0.3], r"shape \(..., 2\)"),
        (DISK, [0.1j, 0], "complex"),
        (SPD2, [[[1, 0], [0, 1]], [[1, 2], [2, 1]]], r"x\[1\] is not positive definite \(smallest eigenvalue -1\)"),
        (SPD2, [[1e-12, 1e-13], [0, 1e-12]], "x is not symmetric"),
        (SPD2, [1, 2], r"shape \(..., 2, 2\)"),
    ],
)
def test_check_point_names_the_row_and_the_cause(space, x, message):
    with pytest.raises(ValueError, match=message):
        space.check_point(x)


def test_check_point_accepts_extreme_valid_points():
    assert DISK.check_point(polar(30, 1)) is None
    assert SPD2.check_point([[1e-20, 1e-11], [1e-11, 1]]) is None


@pytest.mark.parametrize("curvature", [1, 0, math.nan])
def test_curvature_of_the_wrong_sign_states_the_convention(curvature):
    with pytest.raises(ValueError, match="signed sectional curvature"):
        gm.PoincareBall(2, curvature)
