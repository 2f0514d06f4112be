"""What is particular to Siegel's space. The shared suite holds its maps against the exact twin."""

import math

import pytest
import torch

import geomnn as gm
from tests.helpers import largest, seeded, tensor

pairs, numbers = torch.view_as_real, torch.view_as_complex


def symplectic_action(n):
    """``Z -> (A Z + B)(C Z + D)^-1`` for the exponential of a random Hamiltonian matrix."""
    noise = torch.randn(2 * n, 2 * n, dtype=torch.float64, generator=seeded(3)) / (4 * n**0.5)
    form = torch.kron(tensor([[0, 1], [-1, 0]]), torch.eye(n))
    rows = torch.linalg.matrix_exp(form @ (noise + noise.T)).to(torch.complex128).chunk(2)
    (a, b), (c, d) = (row.chunk(2, -1) for row in rows)
    return lambda z: pairs(((a @ numbers(z) + b) @ torch.linalg.inv(c @ numbers(z) + d)).contiguous())


def test_siegel_one_is_the_half_plane_of_curvature_minus_one():
    space = gm.Siegel(1)
    x, y = space.sample(20, radius=3, generator=seeded()).chunk(2)
    z, w = numbers(x).flatten(), numbers(y).flatten()
    assert largest(space.dist(x, y) - 2 * torch.asinh((z - w).abs() / (2 * (z.imag * w.imag).sqrt()))) < 1e-14


@pytest.mark.parametrize("n", [2, 3, 8])
def test_the_distance_is_siegels_formula_in_the_cross_ratio(n):
    space = gm.Siegel(n)
    x, y = space.sample(8, radius=2, generator=seeded()).chunk(2)
    z, w, inv = numbers(x), numbers(y), torch.linalg.inv
    ratios = torch.linalg.eigvals((z - w) @ inv(z - w.conj()) @ (z.conj() - w.conj()) @ inv(z.conj() - w)).real
    assert largest(space.dist(x, y) - (2 * ratios.clamp(min=0).sqrt().atanh()).norm(dim=-1)) < 1e-12


@pytest.mark.parametrize("n", [2, 5])
def test_symplectic_matrices_are_isometries_that_move_geodesics(n):
    space, act = gm.Siegel(n), symplectic_action(n)
    x, y = space.sample(8, radius=2, generator=seeded()).chunk(2)
    assert largest(space.dist(act(x), act(y)) - space.dist(x, y)) < 1e-12
    middle = space.exp(x, space.log(x, y) / 2)
    assert largest(space.exp(act(x), space.log(act(x), act(y)) / 2) - act(middle)) < 1e-12


@pytest.mark.parametrize("n", [2, 5])
def test_the_imaginary_matrices_are_spd(n):
    real, space = gm.SPD(n), gm.Siegel(n)
    x, y = real.sample(8, radius=2, generator=seeded()).chunk(2)
    assert largest(space.dist(pairs(1j * x), pairs(1j * y)) - real.dist(x, y)) < 1e-13
    assert largest(space.log(pairs(1j * x), pairs(1j * y)) - pairs(1j * real.log(x, y))) < 1e-12


@pytest.mark.parametrize("n", [1, 2, 4])
@pytest.mark.parametrize(("dtype", "height"), [(torch.float64, 1e-60), (torch.float32, 1e-20)], ids=str)
def test_the_distance_keeps_its_digits_near_the_boundary(n, dtype, height):
    """Diagonal matrices form a product of half-planes. The cross-ratio rounds to one here."""
    space = gm.Siegel(n)
    z = torch.arange(1, n + 1, dtype=torch.float64) + 1j * height
    y = pairs(torch.diag_embed(z)).to(dtype)
    z = numbers(y.double()).diagonal()
    expected = (2 * torch.asinh((z - 1j).abs() / (2 * z.imag.sqrt()))).norm().item()
    assert space.dist(space.origin(dtype=dtype), y).item() == pytest.approx(expected, rel=4 * torch.finfo(dtype).eps)


@pytest.mark.parametrize("n", [1, 2, 4])
@pytest.mark.parametrize("length", [1e-9, 1, 12])
def test_log_undoes_exp(n, length):
    """Rounding the end moves it by about ``eps exp(sqrt(2) length)``."""
    space = gm.Siegel(n)
    x, y = space.sample(20, generator=seeded()).chunk(2)
    v = length * space.log(x, y) / space.dist(x, y)[:, None, None, None]
    miss = space.log(x, space.exp(x, v)) - v
    assert largest(space.inner(x, miss, miss).sqrt()) < 1e-14 * math.exp(math.sqrt(2) * length)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ([[1j, 1], [-1, 1j]], "is not symmetric"),
        ([[1j, 0.5j], [0, 1j]], "is not symmetric"),
        ([[1j, 2j], [2j, 1j]], "has an imaginary part that is not positive definite"),
        ([[1, 0], [0, 1]], "has an imaginary part that is"),
    ],
)
def test_a_bad_matrix_is_named(matrix, cause):
    with pytest.raises(ValueError, match=rf"x\[1\] {cause}"):
        gm.Siegel(2).check_point(pairs(torch.tensor([[[1j, 0], [0, 1j]], matrix])))


def test_a_spherical_function_past_the_limit_is_refused():
    with pytest.raises(NotImplementedError, match=r"too large on Siegel\(n=4\)"):
        gm.Siegel(4).spherical_function(torch.ones(4), gm.Siegel(4).origin())
