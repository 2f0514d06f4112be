"""The closed-form transforms of the built-in targets on complex spaces, against their defining integrals."""

import math
import pickle

import mpmath
import pytest
import torch

import geomnn as gm
from geomnn._numerics.quadrature import legendre_rule
from tests.helpers import at_distance, largest, seeded, tensor

PLANE, HPD2, SIEGEL2 = gm.ComplexBall(2), gm.HPD(2), gm.Siegel(2)
MAKERS = {PLANE: gm.targets.sech, HPD2: gm.targets.wishart, gm.HPD(3): gm.targets.wishart, SIEGEL2: gm.targets.berezin}


def at_origin(space, target, lam):
    return target.transform(tensor(lam), space.boundary.sample(1, generator=seeded())[0]).item()


@pytest.mark.parametrize("n", [2, 5])
def test_sech_on_the_complex_ball(n):
    """The integral over spheres, on which the mean of a wave is a Jacobi function."""
    power, lam = 2 * n + 3, 1.7

    def shell(r):
        area = 2 * mpmath.pi**n / mpmath.factorial(n - 1) * mpmath.sinh(r) ** (2 * n - 1) * mpmath.cosh(r)
        wave = mpmath.hyp2f1((n + 1j * lam) / 2, (n - 1j * lam) / 2, n, -(mpmath.sinh(r) ** 2))
        return area * wave.real * mpmath.sech(r) ** power

    space, expected = gm.ComplexBall(n), float(mpmath.quad(shell, [0, 1, 3, 12], method="gauss-legendre"))
    assert at_origin(space, gm.targets.sech(space, power), [lam]) == pytest.approx(expected, rel=1e-12)


def test_sech_on_the_complex_line_is_that_of_the_disk_of_its_curvature():
    line, disk = gm.targets.sech(gm.ComplexBall(1), 3), gm.targets.sech(gm.PoincareBall(2, -4), 3)
    assert line(tensor([[0.3, 0.4]])).item() == pytest.approx(math.cosh(2 * math.atanh(0.5)) ** -3, rel=1e-14)
    assert line.transform([1.7], tensor([[1, 0]])).item() == pytest.approx(disk.transform([1.7], [1, 0]).item())


def test_wishart_on_hermitian_matrices():
    """In ``x = T T^*``, with ``T`` lower triangular, the volume is ``8 t_2^-2 d(log t_1) d(log t_2) d^2 t_21``."""
    power, lam = 2.5, (0.8, -1.9)

    def along(exponent):
        return mpmath.quad(
            lambda h: mpmath.exp(exponent * h + power * (2 * h + 1 - mpmath.exp(2 * h))), [-14, -3, 0, 2]
        )

    expected = 8 * math.pi / power * along(-1 - 1j * lam[0]) * along(1 - 2 - 1j * lam[1])
    assert at_origin(HPD2, gm.targets.wishart(HPD2, power), lam) == pytest.approx(complex(expected), rel=1e-12)


def test_berezin_on_siegel_space():
    """The integral in polar coordinates, over one chamber and the boundary."""
    target, lam = gm.targets.berezin(SIEGEL2, 30), tensor([1.5, -2.5])
    (lengths, dr), (angles, da) = legendre_rule(20, 0, 1.8), legendre_rule(7, 0, math.pi / 4)
    radial = (lengths[:, None, None] * torch.stack([angles.sin(), angles.cos()], -1)).view(-1, 2)
    volume = SIEGEL2.roots.volume_density(radial) * (lengths * dr).outer(da).flatten()
    x = torch.view_as_real(1j * torch.diag_embed(radial.exp()))
    u, du = SIEGEL2.boundary_rule(13)
    heights = SIEGEL2.composite_distance(x[:, None], u)
    expected = (volume * target(x)) @ (SIEGEL2.amplitude(heights) * torch.cos(heights @ lam)) @ du
    assert at_origin(SIEGEL2, target, lam.tolist()) == pytest.approx(expected.item(), rel=1e-6)


def test_on_the_half_plane_berezin_is_a_function_of_the_distance():
    space = gm.Siegel(1)
    center, *x = space.sample(5, generator=seeded()).double()
    x, target = torch.stack(x), gm.targets.berezin(space, 5, center)
    assert largest(target(x) - torch.cosh(space.dist(center, x) / 2) ** -10) < 1e-14
    lam, u = tensor([[0.4], [-2.0]]), space.boundary.sample(2, generator=seeded())
    assert largest(gm.helgason_transform(space, target.f)(lam, u) - target.transform(lam, u)) < 1e-12


@pytest.mark.parametrize("space", MAKERS, ids=repr)
def test_an_off_centre_target_is_the_centred_one_moved(space):
    center, x = at_distance(space, 1, 0.8)[0], space.sample(6, generator=seeded(1)).double()
    moved = pickle.loads(pickle.dumps(MAKERS[space](space, 5, center)))
    assert moved(center).item() == pytest.approx(1, rel=1e-13)
    assert largest(moved(space.translate(center, x)) - MAKERS[space](space, 5)(x)) < 1e-13
    assert moved(x.float()).dtype == torch.float32


@pytest.mark.parametrize(("space", "least"), [(PLANE, 2), (HPD2, 0.5), (SIEGEL2, 1)], ids=repr)
def test_a_target_refuses_another_space_and_a_power_with_no_transform(space, least):
    with pytest.raises(ValueError, match=f"power must exceed {least}"):
        MAKERS[space](space, least)
    for other in {PLANE, HPD2, SIEGEL2} - {space}:
        with pytest.raises(TypeError, match="this target lives on"):
            MAKERS[space](other)


@pytest.mark.parametrize("space", [gm.SPD(2), gm.SPD(3), gm.SPD(4), gm.HPD(3), gm.Siegel(1), gm.Siegel(2)], ids=repr)
def test_targets_with_a_determinant_have_second_derivatives_in_every_mode(space):
    center, x, y = space.sample(3, radius=0.5, generator=seeded())
    target = (gm.targets.berezin if isinstance(space, gm.Siegel) else gm.targets.wishart)(space, 4, center)

    def along(t):
        return target((x + t * (y - x))[None])[0]

    zero, step = torch.zeros((), dtype=torch.float64), 1e-4
    expected = float(along(zero + step) - 2 * along(zero) + along(zero - step)) / step**2
    for outer in (torch.func.jacfwd, torch.func.jacrev):
        for inner in (torch.func.jacfwd, torch.func.jacrev):
            assert float(outer(inner(along))(zero)) == pytest.approx(expected, rel=1e-5)
