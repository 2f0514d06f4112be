"""Horospherical networks without the factor exp(varrho . <x,u>), and with shared boundary points."""

import json
import pickle
import warnings

import numpy as np
import pytest
import safetensors
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import geomnn as gm
from geomnn.nn import HorosphericalNetwork, _neuron_sum
from tests.helpers import DISK, SPD2, largest, seeded
from tests.zoo import rounded, twin

from_neurons = HorosphericalNetwork.from_neurons
SPACES = [gm.PoincareBall(5, -0.6), gm.Hyperboloid(2, -2), gm.SPD(5), gm.ComplexBall(2), gm.Product(DISK, SPD2)]


@pytest.fixture(autouse=True)
def _seed():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


@pytest.mark.parametrize(("weighted", "shared"), [(False, None), (False, 2), (True, 3)])
@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_the_network_and_its_exact_value_are_the_sum_of_its_neurons(space, weighted, shared, device):
    net = HorosphericalNetwork(space, 6, out_features=2, weighted=weighted, boundary_points=shared)
    net.to(device, torch.float64)
    x, exact = space.sample(1, radius=2, generator=seeded(), device=device)[0], twin(space)
    a, u, b, c = (part.cpu() for part in net.neurons())
    assert len(u.flatten(1).unique(dim=0)) == len(net.u) == (shared or 6)
    height = torch.stack([rounded(exact.composite_distance(x.tolist(), normal.tolist())) for normal in u])
    factor = (height @ rounded(exact.varrho)).exp() if weighted else 1
    expected = (((a * height).sum(-1) - b).tanh() * factor) @ c
    assert largest(net(x).cpu() - expected) < 1e-12
    np.testing.assert_allclose(gm.exact.evaluate(net, x, 20).astype(float), expected, atol=1e-12)
    assert net(x.expand(0, *x.shape)).shape == (0, 2)
    assert torch.vmap(net)(x.expand(0, 3, *x.shape)).shape == (0, 3, 2)


@pytest.mark.parametrize("most_kept", [0, 1 << 24])
def test_a_shared_boundary_point_gets_the_gradients_of_all_its_neurons(most_kept, device, monkeypatch):
    monkeypatch.setattr(_neuron_sum, "_MOST_KEPT", most_kept)
    space = gm.SPD(3)
    shared = HorosphericalNetwork(space, 1200, weighted=False, boundary_points=3).to(device, torch.float64)
    apart = from_neurons(space, *shared.neurons(), weighted=False)
    x = space.sample(300, generator=seeded(), device=device)
    for net in (shared, apart):
        net(x).square().sum().backward()
    for name in "abc":
        torch.testing.assert_close(getattr(shared, name).grad, getattr(apart, name).grad)
    got, each = (net.parametrizations.u.original.grad for net in (shared, apart))
    torch.testing.assert_close(got, each.unflatten(0, (3, 400)).sum(1))


def test_from_neurons_takes_the_shared_points_once_or_repeated():
    a, u, b, c = HorosphericalNetwork(SPD2, 6, boundary_points=2).double().neurons()
    x = SPD2.sample(4, generator=seeded())
    expected = from_neurons(SPD2, a, u, b, 1j * c, weighted=False)(x)
    for given in (u, u[::3]):
        net = from_neurons(SPD2, a, given, b, 1j * c, weighted=False, boundary_points=2)
        assert net.u.shape == (2, 2, 2)
        torch.testing.assert_close(net(x), expected)
    with pytest.raises(ValueError, match=r"u\[3\] differs from u\[2\]"):
        from_neurons(SPD2, a, u, b, c, boundary_points=3)
    with pytest.raises(ValueError, match=r"u must have shape \(6, 2, 2\)"):
        from_neurons(SPD2, a, u[::3], b, c)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weighted": "False"}, "weighted must be True or False"),
        ({"weighted": None}, "weighted must be True or False"),
        ({"boundary_points": 0}, "boundary_points must be an integer of at least 1"),
        ({"boundary_points": 4}, "must divide the 6 neurons"),
        ({"boundary_points": 12}, "must divide the 6 neurons"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        HorosphericalNetwork(DISK, 6, **options)


@pytest.mark.parametrize("options", [{}, {"weighted": False}, {"boundary_points": 2}])
def test_a_file_names_a_later_argument_only_where_it_is_used(options, tmp_path):
    """Release 0.1.0 refuses any argument beyond its four, and so cannot misread these networks."""
    path, net = tmp_path / "net.safetensors", HorosphericalNetwork(DISK, 4, **options)
    gm.save(net, path)
    with safetensors.safe_open(path, "pt") as file:
        arguments = json.loads(file.metadata()["geomnn"])["description"]["modules"][""]["arguments"]
    assert arguments.keys() == {"space", "width", "activation", "out_features", *options}
    x = DISK.sample(3, generator=seeded())
    for again in (gm.load(path), pickle.loads(pickle.dumps(net))):
        assert torch.equal(again(x), net(x))
    with pytest.raises(ValueError, match="weighted"):
        gm.load(path, into=HorosphericalNetwork(DISK, 4, **options | {"weighted": not net.weighted}))


def test_a_network_pickled_without_the_new_attributes_is_weighted(tmp_path):
    net, x = HorosphericalNetwork(DISK, 4), DISK.sample(3, generator=seeded())
    expected = net(x)
    del net.weighted, net.boundary_points
    gm.save(pickle.loads(pickle.dumps(net)), tmp_path / "net.safetensors")
    assert torch.equal(gm.load(tmp_path / "net.safetensors")(x), expected)


def count_warnings(action):
    with warnings.catch_warnings(record=True, action="always") as caught:
        action()
    return sum("weighted=False" in str(warning.message) for warning in caught)


def on_sphere(space, radius):
    directions = torch.randn(9, space.dim, dtype=torch.float64)
    return space.normal_point(space.origin(), radius * torch.nn.functional.normalize(directions))


@pytest.mark.parametrize(
    ("space", "radius", "expected"),
    [
        (gm.PoincareBall(16), 3.0, 1),
        (gm.PoincareBall(8, learnable=True), 2.0, 1),
        (gm.SPD(6), 4.0, 1),
        (gm.PoincareBall(8), 1.0, 0),
        (gm.PoincareBall(16, -0.01), 3.0, 0),
        (DISK, 6.0, 0),
        (SPD2, 6.0, 0),
        (gm.Euclidean(50), 100.0, 0),
    ],
    ids=str,
)
def test_a_new_weighted_network_warns_once_where_its_factor_spans_four_orders(space, radius, expected):
    """On H^n the logarithm of the range is (n - 1) radius, against log 1e4 = 9.2."""
    x = on_sphere(space, radius)

    def use(**options):
        net = HorosphericalNetwork(space, 4, **options)
        return net(x[:0]), net(x), net(x)

    assert count_warnings(use) == expected
    assert count_warnings(lambda: use(weighted=False)) == 0


@pytest.mark.parametrize("space", [SPD2, gm.SPD(3)], ids=str)
def test_the_scale_of_a_matrix_is_no_cause_to_warn(space):
    """The entries of varrho sum to 0. At a diagonal x, the range is the product of all sqrt(x_ii / x_jj) > 1."""
    x = space.sample(9, generator=seeded())
    assert not count_warnings(lambda: HorosphericalNetwork(space, 4)(1e-12 * x))
    for ratio, expected in ((0.9e4, 0), (1.1e4, 1)):
        diagonal = torch.logspace(0, np.log10(ratio) * 2 / (space.n - 1), space.n, dtype=torch.float64).diag()
        assert count_warnings(lambda x=diagonal: HorosphericalNetwork(space, 4)(1e6 * x)) == expected


def test_a_flat_factor_is_no_cause_to_warn():
    net = HorosphericalNetwork(gm.Product(DISK, gm.Euclidean(2)), 4)
    assert not count_warnings(lambda: net(torch.tensor([0.1, 0.1, 30.0, 2.0])))


@pytest.mark.parametrize("weighted", [False, True])
def test_the_state_dict_of_the_other_form_is_refused(weighted, tmp_path):
    saved, same, other = (
        torch.nn.Sequential(HorosphericalNetwork(DISK, 4, weighted=form)) for form in (weighted, weighted, not weighted)
    )
    torch.save(saved.state_dict(), tmp_path / "state.pt")
    state, x = torch.load(tmp_path / "state.pt"), DISK.sample(3, generator=seeded())
    same.load_state_dict(state)
    assert torch.equal(same(x), saved(x))
    before = other(x)
    with pytest.raises(ValueError, match=f"is of a network with weighted={weighted}"):
        other.load_state_dict(state)
    assert torch.equal(other(x), before)
    other.load_state_dict(dict(state))
    assert torch.equal(other[0].c, saved[0].c)


def test_a_state_dict_that_names_no_form_is_weighted():
    """As release 0.1.0 wrote it."""
    state = HorosphericalNetwork(DISK, 4).state_dict()
    state._metadata[""] = {"version": 1}
    HorosphericalNetwork(DISK, 4).load_state_dict(state)
    with pytest.raises(ValueError, match="is of a network with weighted=True"):
        HorosphericalNetwork(DISK, 4, weighted=False).load_state_dict(state)


def test_a_network_that_is_copied_saved_or_loaded_does_not_warn_again(tmp_path):
    space, path = gm.PoincareBall(16), tmp_path / "net.safetensors"
    with pytest.warns(UserWarning, match="7 orders of magnitude.*weighted=False"):
        net = HorosphericalNetwork(space, 4)
    x = on_sphere(space, 3.0)
    assert not count_warnings(lambda: (gm.save(net, path), gm.load(path)(x), from_neurons(space, *net.neurons())(x)))
    assert torch.equal(gm.load(path)(x), net(x))


def test_the_warning_reads_no_number_that_a_tracer_or_the_meta_device_lacks():
    with torch.device("meta"):
        assert HorosphericalNetwork(gm.PoincareBall(3, learnable=True), 4).a.is_meta
    net, x = HorosphericalNetwork(DISK, 4), DISK.sample(3, generator=seeded())
    assert torch.equal(make_fx(net)(x)(x / 2), net(x / 2))
