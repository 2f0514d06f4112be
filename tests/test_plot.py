import math

import pytest
from matplotlib.figure import Figure

import geomnn as gm

from .helpers import DISK, SPD2, on_disk, polar, tensor


def test_disk_is_drawn_in_its_own_coordinates():
    ax = Figure().subplots()
    assert gm.plot.function(DISK, lambda x: x[:, 0], radius=1, center=polar(0.5, 0), ax=ax) is ax
    mesh = ax.collections[0]
    assert mesh.get_array().ravel().tolist() == pytest.approx(mesh.get_coordinates()[..., 0].ravel().tolist())
    assert mesh.get_array().max() == pytest.approx(math.tanh(0.75))


def test_spd_is_drawn_at_the_centres_determinant_out_to_the_radius():
    center = tensor([[2, 1], [1, 3]])
    mesh = gm.plot.function(SPD2, lambda x: x.det(), radius=2, center=center, ax=Figure().subplots()).collections[0]
    assert mesh.get_array().min() == pytest.approx(5) == mesh.get_array().max()
    ax = gm.plot.function(SPD2, lambda x: 1j * SPD2.dist(center, x), radius=2, center=center, ax=Figure().subplots())
    assert ax.collections[0].get_array().max() == pytest.approx(2)


def test_convergence_shows_the_history():
    result = gm.reconstruct(DISK, on_disk, tol=1e-6)
    ax = gm.plot.convergence(result, ax=Figure().subplots())
    assert ax.lines[0].get_xydata().tolist() == [[step.width, step.error] for step in result.history]
