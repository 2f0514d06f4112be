"""The ends of each model's range, pairwise distances, isometries, and what ``check_point`` says."""

import math

import mpmath
import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn import exact
from tests.helpers import DISK, SPD2, largest, polar, seeded, tensor
from tests.zoo import every_manifold, label, normal, rounded, tangent, twin

both_dtypes = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)


@every_manifold
@both_dtypes
@pytest.mark.parametrize("length", [30, 200, 1e4, 1e25])
def test_a_step_of_any_length_ends_on_a_valid_point_with_finite_gradients(manifold, dtype, length, device):
    generator = seeded()
    x = manifold.sample(40, radius=2, generator=generator)
    v = tangent(manifold, x, generator, length)
    x, v = (part.to(device, dtype).requires_grad_() for part in (x, v))
    for y in (manifold.exp(x, v), torch.func.vmap(manifold.exp)(x, v)):
        manifold.check_point(y)
        for loss in (y.sum(), manifold.dist(x, y).sum()):
            assert all(part.isfinite().all() for part in torch.autograd.grad(loss, (x, v), retain_graph=True))
        assert manifold.dist(x, y).isfinite().all()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("dim", [1, 2, 16, 1000])
def test_the_ball_stops_just_inside_the_rim_in_the_right_direction(dtype, dim, device):
    ball, v = gm.PoincareBall(dim, -3), (100 * normal(seeded(), 2000, dim)).sign().to(device, dtype) * 50
    v = v * torch.rand(v.shape, generator=seeded()).add(1).to(v)
    y = ball.exp(ball.origin(dtype=dtype, device=device), v)
    ball.check_point(y)
    rim = v.double() / v.double().norm(dim=-1, keepdim=True)
    assert largest((3**0.5 * y.double() - rim).norm(dim=-1)) < 8 * torch.finfo(dtype).eps


@pytest.mark.parametrize("manifold", [SPD2, gm.SPDLogEuclidean(2)], ids=label)
def test_an_eigenvalue_that_underflows_leaves_the_others_and_their_gradients(manifold):
    v = torch.diag(torch.tensor([1.0, -1e4])).requires_grad_()
    y = manifold.exp(torch.eye(2), v)
    assert y.flatten().tolist() == pytest.approx([math.e, 0, 0, 0], rel=1e-6, abs=1e-34)
    slopes = torch.autograd.grad(y.sum(), v)[0].flatten().tolist()
    assert slopes == pytest.approx([math.e, math.e / 10001, math.e / 10001, 0], rel=1e-6)


def test_the_last_point_before_the_rim_is_usable_and_the_outside_is_nan():
    x = torch.tensor([[1 - 2.0**-24, 0], [1.001, 0]])
    inside, outside = DISK.dist(torch.zeros(2), x).tolist()
    assert inside == pytest.approx(math.log(2**25), rel=1e-6)
    assert math.isnan(outside)


@pytest.mark.parametrize("distance", [5, 40, 300])
def test_the_hyperboloid_goes_far_out_and_comes_back(distance):
    space = gm.Hyperboloid(2)
    origin, x = space.origin(), tensor([math.cosh(distance), math.sinh(distance), 0])
    assert largest(space.exp(origin, tensor([0, distance, 0])) / x[0] - x / x[0]) < 1e-15 * distance
    assert space.dist(x, x * tensor([1, -1, 1])).item() == pytest.approx(2 * distance, rel=1e-15)
    assert largest(space.exp(x, space.log(x, origin)) - origin) < 1e-15 * distance
    assert largest(space.transport(x, origin, x[[1, 0, 2]]) - tensor([0, 1, 0])) < 1e-15


@both_dtypes
@pytest.mark.parametrize("dim", [1, 2, 7])
def test_log_of_the_antipode_heads_for_the_axis_of_the_smallest_entry(dim, dtype):
    sphere = gm.Sphere(dim, 4.0)
    x = torch.cat([sphere.origin()[None], sphere.sample(50, radius=1.5, generator=seeded())]).to(dtype)
    v, eps = sphere.log(x.requires_grad_(), -x), torch.finfo(dtype).eps
    axes = torch.eye(dim + 1, dtype=dtype)[x.abs().argmin(-1)]
    heading = axes - 4 * (axes * x).sum(-1, keepdim=True) * x
    assert largest(v - math.pi / 2 * heading / heading.norm(dim=-1, keepdim=True)) < 16 * eps
    assert largest(sphere.exp(x, v) + x) < 16 * eps
    assert largest(sphere.transport(x, -x, v) + v) < 32 * eps
    assert torch.autograd.grad(v.sum() + sphere.dist(x, -x).sum(), x)[0].isfinite().all()


@pytest.mark.parametrize("n", [2, 3, 6, 20])
def test_channels_in_different_units_keep_their_digits(n, device):
    """The entries span 24 decades, in no order, so the small eigenvalues are far below the largest one's rounding."""
    units = torch.logspace(-12, 0, n, dtype=torch.float64)[torch.randperm(n, generator=seeded())]
    x, y = units.outer(units) * gm.SPD(n).sample(2, generator=seeded())
    assert largest(gm.manifolds.logm(x.to(device)).cpu() - rounded(exact.logm(x, digits=20))) < 1e-12
    for pair in ((gm.SPD(n).origin(), x), (x, gm.SPD(n).origin()), (x, y)):
        expected = float(exact.SPD(n, digits=20).dist(*pair))
        assert gm.SPD(n).dist(*[part.to(device) for part in pair]).item() == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("name", ["logm", "expm", "sqrtm"])
@pytest.mark.parametrize("spectrum", [(2, 2), (1, 1, 1), (0.5, 0.5 + 1e-9, 3), (1, 1, 1.04, 1.2, 4)], ids=str)
def test_matrix_functions_have_three_exact_derivatives_at_ties(name, spectrum, device):
    n, generator = len(spectrum), seeded()
    frame = torch.linalg.qr(normal(generator, n, n)).Q
    x, move, weights = frame * tensor(spectrum) @ frame.T, normal(generator, n, n), normal(generator, n, n)
    x, move = (x + x.T) / 2, (move + move.T) / 4
    time = torch.zeros((), dtype=torch.float64, device=device, requires_grad=True)
    value = (getattr(gm.manifolds, name)(x.to(device) + time * move.to(device)) * weights.to(device)).sum()

    def reference(t):
        return (getattr(exact, name)(x.numpy() + t * move.numpy().astype(object), digits=60) * weights.numpy()).sum()

    for order in range(4):
        with mpmath.workdps(60):
            expected = float(mpmath.diff(reference, 0, order, h=mpmath.mpf(10) ** -10))
        assert value.item() == pytest.approx(expected, rel=1e-11)
        (value,) = torch.autograd.grad(value, time, create_graph=True)


@every_manifold
@pytest.mark.parametrize(("dtype", "spread"), [(torch.float32, 1e-5), (torch.float64, 1e-6)], ids=str)
def test_cdist_is_accurate_inside_tight_clusters(manifold, dtype, spread, device):
    centers = manifold.sample(2, radius=3, generator=seeded())
    x = torch.cat([manifold.sample(3, radius=spread, center=center, generator=seeded(1)) for center in centers])
    x = x.to(dtype)
    expected = rounded([[twin(manifold).dist(a, b) for b in x[1:]] for a in x[::2]])
    got = manifold.cdist(x[::2].to(device), x[1:].to(device)).cpu()
    assert ((got - expected).abs() <= 4 * torch.finfo(dtype).eps * expected + 1e-13).all()


@pytest.mark.parametrize("dim", [1, 3, 300])
@pytest.mark.parametrize("manifold", [gm.PoincareBall, gm.Euclidean])
def test_cdist_resolves_the_last_digits_of_float64(manifold, dim):
    manifold, generator = manifold(dim), seeded()
    x = 0.5 * dim**-0.5 * (1 + torch.logspace(-12, -1, 40, dtype=torch.float64)[:, None] * normal(generator, 40, dim))
    assert largest((manifold.cdist(x, x) / manifold.dist(x[:, None], x) - 1).fill_diagonal_(0)) < 1e-10


@every_manifold
def test_cdist_broadcasts_and_has_the_gradient_of_dist(manifold, device):
    x = manifold.sample(6, generator=seeded(), device=device).unflatten(0, (2, 3)).requires_grad_()
    y = manifold.sample(4, generator=seeded(1), device=device).requires_grad_()
    weights = normal(seeded(), 2, 3, 4).to(device)
    got, expected = (
        torch.autograd.grad(distances, (x, y), weights)
        for distances in (manifold.cdist(x, y), manifold.dist(x[:, :, None], y))
    )
    assert max(largest(a - b) for a, b in zip(got, expected, strict=True)) < 1e-11


def test_cdist_makes_no_tensor_of_all_the_differences():
    class Watch(torch.utils._python_dispatch.TorchDispatchMode):
        most = 0

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            self.most = max(self.most, result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    for manifold in (gm.PoincareBall(8), gm.PoincareBall(8, learnable=True), gm.Hyperboloid(8), gm.Sphere(8)):
        x = manifold.sample(700, generator=seeded()).requires_grad_()
        with Watch() as watch:
            distances = manifold.cdist(x, x)
            distances.sum().backward()
        assert watch.most == 700**2
        assert largest(distances - manifold.dist(x[:, None], x)) < 1e-13


@pytest.mark.parametrize("curvature", [-1e-8, -1.0, -30.0])
def test_conversions_and_mobius_addition_are_exact_isometries(curvature):
    ball, sheet = gm.PoincareBall(3, curvature), gm.Hyperboloid(3, curvature)
    a, x, y = ball.sample(3, radius=0.7, generator=seeded())
    lifted, u = ball.to_hyperboloid(x), tensor([0.6, 0, 0.8])
    assert largest(lifted / rounded(twin(ball).to_hyperboloid(x)) - 1) < 1e-14
    assert largest(sheet.to_ball(lifted) - x) < 1e-15
    assert largest(ball.mobius_add(a, x) - rounded(twin(ball).mobius_add(a, x))) < 1e-15
    assert largest(ball.dist(ball.mobius_add(a, x), ball.mobius_add(a, y)) - ball.dist(x, y)) < 1e-13
    assert largest(sheet.dist(lifted, ball.to_hyperboloid(y)) - ball.dist(x, y)) < 1e-14
    assert largest(sheet.composite_distance(lifted, u) - ball.composite_distance(x, u)) < 1e-14


def test_far_out_a_tangent_vector_is_its_own_projection():
    space = gm.Hyperboloid(3)
    x = space.sample(50, radius=14, generator=seeded())
    x, v = x.float(), space.log(x, space.sample(50, generator=seeded(1))).float()
    assert torch.equal(space.project_tangent(x, v)[:, 1:], v[:, 1:])


def test_a_congruence_that_rounds_to_a_singular_matrix_is_valid():
    assert SPD2.check_point(SPD2.congruence(torch.tensor([[1, 0], [1, 1e-4]]), torch.eye(2))) is None


def test_results_beyond_the_rim_of_the_ball_are_valid():
    x = polar(12, 1).float()
    far = gm.Hyperboloid(2).to_ball(tensor([math.cosh(80), 0, math.sinh(80)]))
    assert DISK.check_point(DISK.mobius_add(x, x)) is DISK.check_point(far) is None


@pytest.mark.parametrize("n", [2, 5])
def test_congruence_is_an_isometry(n):
    spd, g = gm.SPD(n), normal(seeded(), n, n)
    x, y = spd.sample(2, generator=seeded())
    assert largest(spd.congruence(g, x) - rounded(twin(spd).congruence(g, x))) < 1e-14
    assert largest(spd.dist(spd.congruence(g, x), spd.congruence(g, y)) - spd.dist(x, y)) < 1e-11


@pytest.mark.parametrize(
    ("manifold", "x", "message"),
    [
        (DISK, [[0, 0], [0.8, 0.6], [math.nan, 0]], r"x\[1\] is outside the open ball"),
        (gm.PoincareBall(2, -4), [0.6, 0], "x is outside the open ball of radius 0.5"),
        (DISK, [[[0, 0]], [[math.nan, 0]], [[2, 0]]], r"x\[1, 0\] is not finite \(it holds NaN\)"),
        (gm.Euclidean(1), [[0], [math.inf]], r"x\[1\] is not finite \(it holds infinity\)"),
        (DISK, [0.1, 0.2, 0.3], r"shape \(..., 2\)"),
        (DISK, [0.1j, 0], "complex"),
        (gm.Sphere(1, 4), [[0.5, 0], [1, 0]], r"x\[1\] is not on the sphere of radius 0.5 \(its norm is 1\)"),
        (gm.Hyperboloid(1), [[1, 0], [-1, 0]], r"x\[1\] is not on the hyperboloid"),
        (gm.Hyperboloid(1), [0.75, 1.25], "time comes first"),
        (gm.Hyperboloid(1), [1e200, 1e200], "too far out"),
        (SPD2, [[[1, 0], [0, 1]], [[1, 2], [2, 1]], [[1, 1], [0, 1]]], r"x\[1\] is not positive definite .* -1\)"),
        (gm.SPDLogEuclidean(4), torch.ones(4, 4), "x is not positive definite"),
        (SPD2, [[1e-12, 1e-13], [0, 1e-12]], "x is not symmetric"),
        (SPD2, [1, 2], r"shape \(..., 2, 2\)"),
        (gm.Product(DISK, gm.SPD(1)), [[0, 0, 1], [0, 0, -1], [2, 0, 1]], r"x\[1\] in factor 1, SPD.*not positive"),
    ],
)
def test_check_point_names_the_first_bad_row_and_the_cause(manifold, x, message):
    with pytest.raises(ValueError, match=message):
        manifold.check_point(x)


@pytest.mark.parametrize("manifold", [gm.Sphere(3, 1e-9), gm.Hyperboloid(3, -50), gm.SPD(3)], ids=label)
def test_check_point_allows_for_the_dtype(manifold):
    x = manifold.sample(20, radius=2, generator=seeded())
    x = x * (1 + 1e-6 * normal(seeded(), *x.shape))
    manifold.check_point(x.float())
    manifold.check_point(x.numpy().astype(np.float32))
    with pytest.raises(ValueError, match=r"x\[0\] is not"):
        manifold.check_point(x)


def test_check_point_accepts_extreme_valid_points():
    assert DISK.check_point(polar(30, 1)) is None
    assert SPD2.check_point([[1e-20, 1e-11], [1e-11, 1]]) is None


def test_a_nested_product_runs_a_factors_own_check():
    line = gm.Euclidean(1)
    space = gm.Product(gm.Product(gm.ComplexBall(1), line), line)
    space.check_point([0.5, 0, 7, 7])
    with pytest.raises(ValueError, match=r"factor 0 of factor 0 of center.*x\[1\] is outside the open unit ball"):
        space.check_point([[0.5, 0, 7, 7], [2, 0, 0, 0]], name="center")
