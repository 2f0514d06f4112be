"""The heat kernel and the spherical function that every space of rank one gets from its roots."""

import itertools
import math
import pickle

import mpmath
import pytest
import torch
from scipy import special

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
    gm.HPD(2),
    gm.HPD(3),
    gm.Siegel(1),
    gm.Product(gm.PoincareBall(4), gm.ComplexBall(2)),
    radial.SlowHeights(),
]


def at(space, distance):
    return space.normal_point(space.origin(), distance * torch.eye(space.dim, dtype=torch.float64)[0])


def laplacian(space, f, x):
    """At the centre of normal coordinates it is the trace of the Hessian."""
    return torch.autograd.functional.hessian(lambda v: f(space.normal_point(x, v)), x.new_zeros(space.dim)).trace()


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
    x, y, step = at(space, distance), space.origin(), 1e-4
    found = laplacian(space, lambda x: space.heat_kernel(0.3, x, y), x)
    values = [space.heat_kernel(0.3 + k * step, x, y).item() for k in (-2, -1, 1, 2)]
    rate = (values[0] - 8 * values[1] + 8 * values[2] - values[3]) / (12 * step)
    assert found.item() == pytest.approx(rate, rel=1e-9, abs=0)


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


@pytest.mark.parametrize("space", [gm.PoincareBall(2), gm.ComplexBall(2), gm.HPD(3)], ids=repr)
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
@pytest.mark.parametrize("space", [gm.PoincareBall(4), gm.SPD(2), gm.HPD(3)], ids=repr)
def test_a_bad_time_is_refused(space, time):
    with pytest.raises(ValueError, match="time must be"):
        space.heat_kernel(time, space.origin(), space.origin())


def test_a_time_in_float32_costs_no_digits():
    space = gm.Hyperboloid(3)
    found = space.heat_kernel(torch.tensor(2.0, dtype=torch.float32), space.origin(), space.origin())
    assert found.item() == pytest.approx(math.exp(-2) / (8 * math.pi) ** 1.5, rel=1e-14, abs=0)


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


def hermitian(logs):
    """With these log eigenvalues, in a fixed random frame."""
    frame = torch.view_as_complex(gm.HPD(len(logs)).boundary.sample(1, generator=seeded())[0].contiguous())
    return torch.view_as_real((frame * tensor(logs).exp()) @ frame.mH)


@pytest.mark.parametrize(
    ("lam", "logs"),
    [
        ([3, -40], [0.5, -1]),
        ([2, 2], [0.3, 0.3]),
        ([1, -4, 2.5], [0.2, 1.5, -1]),
        ([30, 0, 30], [1, 1 + 1e-9, -0.5]),
        ([0, 0, 0], [0, 0, 0]),
        ([5, 5, -9, 5], [1, -1, 1, -1]),
    ],
)
def test_the_spherical_function_of_hermitian_matrices(lam, logs, device):
    space, x = gm.HPD(len(lam)), hermitian(logs).to(device)
    twin = gm.exact.RootSystem(space.roots.positive, space.roots.multiplicities, digits=16)
    expected = complex(twin.spherical_function([each / 2 for each in lam], logs))
    assert space.spherical_function(lam, x).item() == pytest.approx(expected, abs=1e-13)
    assert space.spherical_function(tensor([lam] * 3)[:, None], x.expand(2, *x.shape).float()).shape == (3, 2)
    assert space.spherical_function(lam, x[None][:0]).shape == (0,)


def test_the_spherical_function_of_hpd3_has_the_gradient_of_its_boundary_integral():
    space, lam = gm.HPD(3), tensor([1, -0.5, 1])
    x = hermitian([0.02, 0.02, -0.01]).requires_grad_()
    gradients = [
        space.project_tangent(x, torch.autograd.grad(value.real + value.imag, x)[0])
        for value in (space.spherical_function(lam, x), space._mean_wave(lam, x, 8))
    ]
    assert largest(gradients[0] - gradients[1]) < 1e-10


@pytest.mark.parametrize("logs", [[0.4, -1], [0.5, 0.5, -1], [1.5, 0.2, 0.2 + 1e-9, -2]])
def test_the_heat_kernel_of_hermitian_matrices_is_the_inverse_of_its_multiplier(logs, device):
    """At the centre by Gauss-Hermite quadrature, as the density is a polynomial; elsewhere by Gangolli's formula."""
    space, n, time = gm.HPD(len(logs)), len(logs), 0.3
    nodes, weights = map(torch.from_numpy, special.roots_hermite(n))
    scale = 2 / math.sqrt(time)
    density = space.plancherel(scale * torch.cartesian_prod(*[nodes] * n)) @ torch.cartesian_prod(*[weights] * n).prod(
        -1
    )
    peak = scale**n * density * torch.exp(time * space.laplace_eigenvalue([0.0] * n))
    halves = [(a - b) / 2 for a, b in itertools.combinations(logs, 2)]
    fall = math.exp(-sum(each**2 for each in logs) / (4 * time)) * math.prod(z / math.sinh(z) for z in halves if z)
    x = hermitian(logs).to(device).requires_grad_()
    found = space.heat_kernel(time, space.origin().to(device), x)
    assert found.item() == pytest.approx(peak.item() * fall, rel=1e-13, abs=0)
    # The hand-written backward pass, against the formula that serves higher derivatives.
    plain = torch.func.grad(lambda x: space.heat_kernel(time, space.origin().to(device), x))(x)
    assert largest(torch.autograd.grad(found, x)[0] - plain) < 1e-12 * largest(plain)


@pytest.mark.parametrize(
    ("space", "x"),
    [
        *[(space, space.origin()) for space in [*SPACES, gm.Hyperboloid(33)]],
        (gm.SPD(2), 3 * gm.SPD(2).origin()),
        (gm.HPD(3), hermitian([0.3, 0.3, -0.5])),
        (gm.HPD(3), hermitian([0.3, 0.3 + 1e-13, -0.5])),
        (gm.HPD(4), hermitian([2, -1, 2, 0.5])),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_spherical_function_is_an_eigenfunction_at_the_origin_and_at_ties(space, x):
    lam = torch.linspace(1.3, -0.4, space.rank, dtype=torch.float64)
    expected = space.laplace_eigenvalue(lam) * space.spherical_function(lam, x).real
    found = laplacian(space, lambda y: space.spherical_function(lam, y).real, x)
    assert found.item() == pytest.approx(expected.item(), rel=1e-11, abs=0)


def test_the_spherical_function_of_hpd3_has_second_derivatives_in_forward_mode():
    space, lam, logs = gm.HPD(3), tensor([1, 1, -2]), [0.3, 0.3, -0.5]
    x, step = hermitian(logs), at(space, 0.5) - space.origin()

    def along(t):
        return space.spherical_function(lam, x + t * step).real

    values = [along(k / 100) for k in range(-2, 3)]
    expected = torch.stack(values) @ tensor([-1, 16, -30, 16, -1]) * (100**2 / 12)
    assert torch.func.jacfwd(torch.func.jacfwd(along))(tensor(0)).item() == pytest.approx(expected.item(), rel=1e-7)
