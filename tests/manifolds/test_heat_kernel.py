"""The heat kernel and the spherical function that every space of rank one gets from its roots."""

import math
import pickle

import mpmath
import pytest
import torch

import geomnn as gm
from tests import radial
from tests.helpers import largest, seeded, tensor
from tests.own_spaces import Bidisk

SPACES = [
    gm.Euclidean(3),
    gm.PoincareBall(1),
    gm.PoincareBall(2),
    gm.Hyperboloid(3),
    gm.PoincareBall(5, -2.5),
    gm.Hyperboloid(10, -0.3),
    gm.ComplexBall(1),
    gm.ComplexBall(3),
    gm.SPD(1),
    gm.SPD(2),
    gm.HPD(1),
    gm.Siegel(1),
    gm.Product(gm.PoincareBall(4), gm.ComplexBall(2)),
    radial.SlowHeights(),
]


def at(space, distance):
    return space.normal_point(space.origin(), distance * torch.eye(space.dim, dtype=torch.float64)[0])


@pytest.mark.parametrize(
    ("space", "length", "m", "m2", "time", "distance"),
    [
        (gm.Hyperboloid(2), 1, 1, 0, 1e-8, 0),
        (gm.Hyperboloid(2), 1, 1, 0, 900, 200),
        (gm.Hyperboloid(4), 1, 3, 0, 0.05, 9),
        (gm.PoincareBall(5, -4), 2, 4, 0, 5, 1),
        (gm.Hyperboloid(63), 1, 62, 0, 0.05, 0.7),
        (gm.Hyperboloid(64), 1, 63, 0, 0.3, 5),
        (gm.Hyperboloid(130, -1e-2), 0.1, 129, 0, 0.2, 20),
        (gm.ComplexBall(1), 2, 1, 0, 0.2, 2),
        (gm.ComplexBall(2), 1, 2, 1, 20, 3),
        (gm.ComplexBall(32), 1, 62, 1, 0.01, 2),
        (radial.SlowHeights(), 0.5, 3, 0, 0.7, 2),
    ],
    ids=lambda value: repr(value).partition("\n")[0],
)
def test_the_error_is_relative(space, length, m, m2, time, distance, device):
    expected = mpmath.mpf(length) ** space.dim * radial.heat_kernel(m, m2, length**2 * time, length * distance)
    found = space.heat_kernel(time, space.origin().to(device), at(space, distance).to(device))
    assert found.device.type == device.type
    assert found.item() == pytest.approx(float(expected), rel=1e-15 * (space.dim + abs(math.log(expected))), abs=0)


@pytest.mark.parametrize("distance", [0, 1e-9, 0.8])
@pytest.mark.parametrize("space", SPACES, ids=lambda space: f"{type(space).__name__}{space.dim}")
def test_the_kernel_solves_the_heat_equation(space, distance):
    """At the centre of normal coordinates the Laplacian is the trace of the Hessian."""
    x, y, step = at(space, distance), space.origin(), 1e-4
    hessian = torch.autograd.functional.hessian(
        lambda v: space.heat_kernel(0.3, space.normal_point(x, v), y), torch.zeros(space.dim, dtype=torch.float64)
    )
    values = [space.heat_kernel(0.3 + k * step, x, y).item() for k in (-2, -1, 1, 2)]
    rate = (values[0] - 8 * values[1] + 8 * values[2] - values[3]) / (12 * step)
    assert hessian.trace().item() == pytest.approx(rate, rel=1e-9, abs=0)


@pytest.mark.parametrize("space", SPACES, ids=lambda space: f"{type(space).__name__}{space.dim}")
def test_float32_is_the_rounding_of_float64(space):
    x = space.sample(6, generator=seeded()).float().requires_grad_()
    found = space.heat_kernel(0.02, x[:, None], x)
    assert found.dtype == torch.float32
    assert largest(found / space.heat_kernel(0.02, x[:, None].double(), x.double()) - 1) < 3e-7
    assert torch.autograd.grad(found.sum(), x)[0].isfinite().all()


def test_what_underflows_is_zero_and_has_a_gradient():
    space = gm.Hyperboloid(6)
    x = torch.stack([at(space, 30), at(space, 300)]).requires_grad_()
    for time in (1e-30, 1e-3, 1e5, 1e300):
        values = space.heat_kernel(time, space.origin(), x)
        assert values.tolist() == [0, 0]
        assert not torch.autograd.grad(values.sum(), x)[0].any()


@pytest.mark.parametrize("space", [gm.PoincareBall(2), gm.ComplexBall(2)], ids=repr)
def test_the_kernel_compiles_and_maps(space):
    x = space.sample(4, generator=seeded())
    expected = space.heat_kernel(0.37, x, x[0])
    compiled = torch.compile(lambda x: space.heat_kernel(0.37, x, x[0]), fullgraph=True, backend="eager")
    assert largest(compiled(x) - expected) < 1e-15
    assert largest(torch.func.vmap(lambda point: space.heat_kernel(0.37, point, x[0]))(x) - expected) < 1e-15


def test_the_target_is_refused_when_it_is_made():
    for space in (gm.SPD(3), Bidisk(), gm.Product(gm.Euclidean(1), gm.SPD(3))):
        with pytest.raises(NotImplementedError, match="does not define heat_kernel"):
            gm.targets.heat_kernel(space)
    with pytest.raises(TypeError, match="symmetric space"):
        gm.targets.heat_kernel(gm.Sphere(2))
    with pytest.raises(ValueError, match="limited to dimension 1024"):
        gm.targets.heat_kernel(gm.PoincareBall(2000))
    space = gm.PoincareBall(5)
    target = pickle.loads(pickle.dumps(gm.targets.heat_kernel(space, 0.5)))
    assert target(at(space, 1)).item() == pytest.approx(float(radial.heat_kernel(4, 0, 0.5, 1)), rel=1e-14)


@pytest.mark.parametrize("time", [0, -1, math.nan, tensor([1, 2]), tensor(1).requires_grad_()], ids=str)
def test_a_bad_time_is_refused(time):
    with pytest.raises(ValueError, match="time must be"):
        gm.PoincareBall(4).heat_kernel(time, torch.zeros(4), torch.zeros(4))


@pytest.mark.parametrize("n", [1, 2, 15, 16, 200])
def test_the_spherical_function_of_the_complex_ball(n):
    space, twin = gm.ComplexBall(n), gm.exact.ComplexBall(n, digits=16)
    for x in (at(space, distance) for distance in (0, 0.01, 0.5, 2)):
        expected = [float(twin.spherical_function([lam], x)) for lam in (0, 1.5, 30)]
        found = space.spherical_function([[0], [1.5], [30]], x)
        assert found.tolist() == pytest.approx(expected, rel=0, abs=expected[0] * (1e-13 + 4e-15 * n))


def test_the_spherical_function_of_a_users_space_is_its_boundary_integral():
    space = radial.SlowHeights()
    x, (u, weights) = at(space, 1.0), space.boundary_rule(30)
    heights = space.composite_distance(x, u)
    expected = weights @ (space.amplitude(heights) * torch.cos(4 * heights[:, 0]))
    assert space.spherical_function([4.0], x).item() == pytest.approx(expected.item(), abs=1e-14)
