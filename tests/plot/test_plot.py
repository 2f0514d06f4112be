import math

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure

import geomnn as gm
from tests.helpers import DISK, SPD2, on_disk, polar, seeded, tensor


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


def new():
    return Figure().subplots()


def colours_at(ax):
    mesh = ax.collections[0]
    return np.asarray(mesh.get_array()).ravel(), *np.asarray(mesh.get_coordinates()).reshape(-1, 2).T


def test_convergence_draws_the_given_rate_and_names_the_methods():
    results = [gm.approximate(DISK, on_disk, width=12, method=name) for name in ("random", "greedy")]
    ax = gm.plot.convergence(*results, rate=0.5, ax=new())
    assert [text.get_text() for text in ax.get_legend().texts] == ["tanh, random", "tanh, greedy", "$n^{-0.5}$"]
    (first, high), (last, low) = ax.lines[-1].get_xydata()
    assert (last, low) == (12, results[1].error)
    assert high / low == pytest.approx(math.sqrt(last / first))


@pytest.mark.parametrize("space", [DISK, SPD2, gm.ComplexBall(2), gm.HPD(3), gm.Siegel(2)], ids=str)
def test_a_function_is_drawn_from_inside_the_ball_alone(space):
    ax = gm.plot.function(space, lambda x: (1 - space.dist(space.origin(), x)).sqrt(), radius=1, ax=new())
    assert 0 <= colours_at(ax)[0].min() < 1e-4


def test_an_offset_does_not_flatten_the_colours():
    mesh = gm.plot.function(DISK, lambda x: 100 + x[:, 0], radius=1, ax=new()).collections[0]
    assert mesh.get_clim() == pytest.approx((100 - math.tanh(0.5), 100 + math.tanh(0.5)))


@pytest.mark.parametrize("width", [1, 6, 30])
def test_a_short_history_has_whole_numbers_of_neurons_on_its_axis(width):
    ax = gm.plot.convergence(gm.approximate(DISK, on_disk, width=width, method="random"), ax=new())
    low, high = ax.get_xlim()
    ticks = [tick for tick in ax.get_xticks() if low <= tick <= high]
    assert ticks
    assert ticks == pytest.approx(np.round(ticks))


def test_error_is_the_network_minus_f():
    values, p, q = colours_at(gm.plot.error(DISK, lambda x: x[:, 0], lambda x: x[:, 1], radius=1, ax=new()))
    assert values == pytest.approx(p - q)


def test_a_neuron_is_drawn_by_its_formula():
    values, p, q = colours_at(gm.plot.neuron(DISK, 2, [0.6, 0.8], 0.5, radius=1.5, ax=new()))
    poisson = (1 - p**2 - q**2) / ((p - 0.6) ** 2 + (q - 0.8) ** 2)
    assert values == pytest.approx(np.tanh(2 * np.log(poisson) - 0.5) * np.sqrt(poisson))


def test_horocycles_are_circles_that_touch_the_rim_at_u():
    paths = gm.plot.horocycles(DISK, [0, 1], radius=2, count=4, ax=new()).collections[0].get_paths()
    assert len(paths) == 4
    for p, q in (path.vertices.T for path in paths):
        assert np.ptp((p**2 + (q - 1) ** 2) / (2 * (1 - q))) < 2e-3


@pytest.mark.parametrize(("space", "u"), [(DISK, [1.0, 0.0]), (SPD2, np.eye(2))])
def test_the_spectrum_has_a_across_and_b_up(space, u):
    f = gm.targets.heat_kernel(space, 0.3, space.sample(1, generator=seeded())[0])
    R = gm.ridgelet_transform(space, f, gm.GaussianDerivative(3, 1.0), tol=1e-6)
    values, a, b = colours_at(gm.plot.spectrum(R, u, ax=new()))
    top = abs(values).argmax()
    assert values[top] == pytest.approx(float(R([0.0] * (space.rank - 1) + [a[top]], u, b[top])), rel=1e-3)


def test_the_neurons_nearest_to_the_picture_are_drawn_over_the_spectrum():
    R = gm.ridgelet_transform(DISK, gm.targets.bump(DISK), gm.GaussianDerivative(2, 1.0), tol=1e-3)
    u = [[math.cos(angle), math.sin(angle)] for angle in (0.1, 3.0, -0.2, 0.0, 1.0)]
    a, b, c = [[1.0], [2.0], [-3.0], [9.0], [0.5]], [0.1, 0.2, 0.3, 0.4, 0.5], [-4.0, 3.0, 2.0, 1.0, 0.5]
    network = gm.nn.HorosphericalNetwork.from_neurons(DISK, a, u, b, c)
    dots = gm.plot.spectrum(R, [1.0, 0.0], network=network, count=2, ax=new()).collections[1]
    assert np.column_stack([dots.get_offsets(), dots.get_array()]).tolist() == [[-3, 0.3, 2], [1, 0.1, -4]]
    for wrong, error, message in [
        ({"network": gm.nn.HorosphericalNetwork(SPD2, 3)}, ValueError, "the network is on SPD"),
        ({"network": gm.nn.HorosphericalNetwork(DISK, 3, out_features=2)}, ValueError, "one output"),
        ({"network": gm.nn.HorosphericalNetwork(DISK, 3, weighted=False)}, ValueError, "weighted=False"),
        ({"network": network, "bias_max": 0.01}, ValueError, "no neuron"),
        ({"network": R}, TypeError, "horospherical network"),
    ]:
        with pytest.raises(error, match=message):
            gm.plot.spectrum(R, [1.0, 0.0], ax=new(), **wrong)


def test_in_higher_rank_the_neurons_along_the_direction_are_drawn():
    R = gm.ridgelet_transform(SPD2, gm.targets.heat_kernel(SPD2, 0.3), gm.GaussianDerivative(3, 1.0), tol=1e-2)
    a, u = [[2.0, 0.5], [0.1, -2.0]], [np.eye(2).tolist()] * 2
    network = gm.nn.HorosphericalNetwork.from_neurons(SPD2, a, u, [0.0, 1.0], [1j, 3 + 4j])
    dots = gm.plot.spectrum(R, np.eye(2), network=network, count=1, ax=new()).collections[1]
    assert np.column_stack([dots.get_offsets(), dots.get_array()]).tolist() == [[-2, 1, 5]]


def test_a_field_is_drawn_by_its_arrows_and_their_riemannian_length():
    arrows = gm.plot.field(gm.nn.EmbeddedField(DISK, lambda x: x.flip(-1)), radius=1, ax=new()).collections[0]
    assert np.stack([arrows.U, arrows.V]) == pytest.approx(np.stack([arrows.Y, arrows.X]), abs=1e-8)
    norms = np.hypot(arrows.X, arrows.Y)
    assert np.asarray(arrows.get_array()) == pytest.approx(2 * norms / (1 - norms**2))


def test_trajectories_run_from_the_points_to_the_outputs():
    model = gm.nn.RResNet([gm.nn.EmbeddedField(DISK, lambda x: 0.3 * x.flip(-1))] * 3)
    x = DISK.sample(5, generator=seeded())
    paths = np.stack(gm.plot.trajectories(model, x, labels=[0, 0, 1, 1, 2], ax=new()).collections[0].get_segments())
    assert paths[:, 0] == pytest.approx(x.numpy())
    assert paths[:, -1] == pytest.approx(model(x).numpy())


def test_spd_points_are_drawn_by_their_stretch_and_shear():
    x = torch.linalg.matrix_exp(tensor([[[0.5, 0.2], [0.2, -0.1]]]))
    ax = gm.plot.trajectories(gm.nn.RResNet([gm.nn.EmbeddedField(SPD2, lambda x: 0 * x)]), x, ax=new())
    assert ax.collections[-1].get_offsets().tolist()[0] == pytest.approx([0.3 * math.sqrt(2), 0.2 * math.sqrt(2)])


@pytest.mark.parametrize(
    ("draw", "error", "message"),
    [
        (lambda: gm.plot.convergence(), ValueError, "at least one"),
        (lambda: gm.plot.convergence([1, 2]), TypeError, "list"),
        (lambda: gm.plot.function(gm.Sphere(2), on_disk, radius=1), TypeError, "Sphere"),
        (lambda: gm.plot.function(DISK, on_disk, radius=0), ValueError, "radius"),
        (lambda: gm.plot.neuron(DISK, 1, [1.0, 1.0], 0, radius=1), ValueError, "u"),
        (lambda: gm.plot.spectrum(on_disk, [1.0, 0.0]), TypeError, "ridgelet_transform"),
        (lambda: gm.plot.field(on_disk, radius=1), TypeError, "manifold"),
        (lambda: gm.plot.trajectories(on_disk, [[0.0, 0.0]]), TypeError, "RResNet"),
    ],
)
def test_bad_arguments_are_refused(draw, error, message):
    with pytest.raises(error, match=message):
        draw()
