"""``ComplexBall`` against its definition, and as a file that a user could have written."""

import ast
import inspect
import math
import runpy

import mpmath
import pytest
import torch
from scipy import special

import geomnn as gm
from tests.helpers import largest, seeded, tensor

PLANE = gm.ComplexBall(2)


def distance(x, y):
    """``cosh d = |1 - <x,y>| / sqrt((1 - |x|^2) (1 - |y|^2))``."""
    with mpmath.workdps(60):
        x, y = ([mpmath.mpc(*entry) for entry in point.tolist()] for point in (x, y))
        xy, xx, yy = (1 - mpmath.fdot(a, b, conjugate=True) for a, b in ((x, y), (x, x), (y, y)))
        return float(mpmath.acosh(abs(xy) / mpmath.sqrt(abs(xx * yy))))


@pytest.mark.parametrize(("far", "apart"), [(0, 1e-9), (0.5, 1e-6), (1, 2), (5, 1e-3), (5, 3)])
def test_distance_and_log_follow_the_definition(far, apart):
    directions = torch.nn.functional.normalize(torch.randn(2, 6, dtype=torch.float64, generator=seeded()), dim=-1)
    space = gm.ComplexBall(3)
    x = space.normal_point(space.origin(), far * directions[0])
    y = space.normal_point(x, apart * directions[1])
    # Rounding a point changes its gap by this, relatively.
    allowed = 20 * torch.finfo(torch.float64).eps * math.cosh(far + apart) ** 2
    v = space.log(x, y)
    assert space.dist(x, y).item() == pytest.approx(distance(x, y), rel=allowed, abs=0)
    assert space.inner(x, v, v).sqrt().item() == pytest.approx(distance(x, y), rel=allowed, abs=0)


def test_the_complex_line_is_the_disk_of_curvature_minus_four():
    line, disk = gm.ComplexBall(1), gm.PoincareBall(2, -4)
    x, y = line.sample(10, generator=seeded()).chunk(2)
    u, lam = tensor([[0.6, 0.8]]), tensor([1.7])
    assert largest(line.dist(x, y) - disk.dist(x[:, 0] / 2, y[:, 0] / 2)) < 1e-14
    assert largest(line.composite_distance(x, u) - disk.composite_distance(x[:, 0] / 2, u[0])) < 1e-14
    assert line.plancherel(lam).item() == pytest.approx(disk.plancherel(lam).item(), rel=1e-14)


def test_the_spherical_function_is_jacobis():
    x = tensor([[0.2, 0.1], [-0.1, 0.15]])
    square = float((x**2).sum())
    expected = complex(mpmath.hyp2f1(1 + 0.65j, 1 - 0.65j, 2, -square / (1 - square)))
    assert PLANE.spherical_function([1.3], x).item() == pytest.approx(expected, abs=1e-12)


def test_a_function_with_a_known_transform_is_reconstructed():
    """``cosh(d)^-s`` has the transform ``pi^2 |Gamma((s - 2 + i lam)/2)|^2 / Gamma(s/2)^2``."""
    center, s = tensor([[0.1, 0.05], [0.0, -0.1]]), 10

    def transform(lam, u):
        gammas = torch.from_numpy(special.loggamma((s - 2 + 1j * lam.numpy()) / 2).real)
        height = PLANE.composite_distance(center, u)
        return (math.pi**2 * (2 * gammas - 2 * math.lgamma(s / 2) + (2 - 1j * lam) * height).exp())[..., 0]

    target = gm.Target(lambda x: torch.cosh(PLANE.dist(center, x)) ** -s, transform)
    network = gm.reconstruct(PLANE, target, radius=0.3, tol=1e-4, activation="gaussian").network
    x = PLANE.sample(200, radius=0.3, generator=seeded())
    assert largest(network(x) - target(x)) < 1e-4


def test_the_transform_of_a_black_box_on_the_complex_line():
    line = gm.ComplexBall(1)
    fhat = gm.helgason_transform(line, lambda x: torch.cosh(line.dist(line.origin(), x)) ** -8)
    expected = math.pi * abs(mpmath.gamma((7 + 1.5j) / 2)) ** 2 / math.gamma(4) ** 2
    assert fhat([1.5], [[0.6, 0.8]]).item() == pytest.approx(float(expected), rel=1e-12)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_a_long_step_stays_inside(dtype):
    x = PLANE.sample(5, generator=seeded(), dtype=dtype)
    PLANE.check_point(PLANE.exp(x, 100 * x.flip(1)))
    PLANE.check_point(PLANE.sample(200, radius=10, generator=seeded(), dtype=dtype))


def test_two_points_outside_give_nan():
    x, y = torch.tensor([[[1.5, 0], [0, 0]], [[1.7, 0.1], [0, 0]]])
    for value in (PLANE.dist(x, y), PLANE.log(x, y), PLANE.transport(x, y, x), PLANE.inner(x, y, y)):
        assert value.isnan().all()


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="n must be an integer"):
        gm.ComplexBall(0)
    with pytest.raises(ValueError, match=r"x\[1\] is outside the open unit ball"):
        PLANE.check_point([[[0, 0], [0, 0]], [[0.8, 0], [0, 0.8]]])
    with pytest.raises(ValueError, match=r"y must have shape \(..., 2, 2\)"):
        PLANE.dist(PLANE.origin(), torch.zeros(1, 2))
    with pytest.raises(ValueError, match="complex"):
        PLANE.composite_distance(torch.zeros(2, 2, dtype=torch.complex128), torch.eye(2))


def test_the_file_uses_only_public_names():
    path = inspect.getsourcefile(gm.ComplexBall)
    tree = ast.parse(inspect.getsource(inspect.getmodule(gm.ComplexBall)))
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module not in ("torch", "typing"):
            assert node.module == "geomnn.manifolds"
            assert {alias.name for alias in node.names} <= set(gm.manifolds.__all__)
    names = {getattr(node, "attr", None) or getattr(node, "name", "") or "" for node in ast.walk(tree)}
    assert not {name for name in names & set(dir(gm.SymmetricSpace)) if name[0] == "_" and name[-1] != "_"}
    copied = runpy.run_path(path)["ComplexBall"](2)
    gm.testing.check_symmetric_space(copied)
    assert copied.dist([[0, 0], [0, 0]], [[0.6, 0], [0, 0]]).item() == pytest.approx(math.atanh(0.6), rel=1e-15)
    with pytest.raises(ValueError, match="view_as_real"):
        copied.dist(copied.origin(), 0.1j * torch.ones(2, 2))
