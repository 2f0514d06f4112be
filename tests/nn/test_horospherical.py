"""The trainable horospherical network."""

import math

import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn.nn import HorosphericalNetwork, _neuron_sum
from tests.helpers import DISK, SPD2, largest, on_disk, seeded, tensor
from tests.zoo import rounded, twin

SPACES = [gm.Euclidean(3), gm.PoincareBall(5, -0.6), gm.Hyperboloid(2, -2), gm.SPD(1), SPD2, gm.SPD(4)]


@pytest.fixture(autouse=True)
def _seed():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_the_network_is_its_sum_of_neurons(space, device):
    net = HorosphericalNetwork(space, 3, out_features=2).to(device, torch.float64)
    x, exact = space.sample(1, radius=2, generator=seeded(), device=device)[0], twin(space)
    a, u, b, c = (part.cpu() for part in net.neurons())
    height = torch.stack([rounded(exact.composite_distance(x.tolist(), normal.tolist())) for normal in u])
    expected = (((a * height).sum(-1) - b).tanh() * (height @ rounded(exact.varrho)).exp()) @ c
    assert largest(net(x).cpu() - expected) < 1e-12
    assert net(x.expand(4, 1, *x.shape)).shape == (4, 1, 2)
    assert net(x.expand(0, *x.shape)).shape == (0, 2)


def test_from_neurons_equals_the_constructed_network(device):
    result = gm.reconstruct(DISK, lambda x: (1 + 2j) * on_disk(x), radius=0.5, tol=0.1, device=device)
    x, state = DISK.sample(5, generator=seeded(), device=device), torch.get_rng_state()
    net = HorosphericalNetwork.from_neurons(DISK, *result.network.neurons())
    assert torch.equal(state, torch.get_rng_state())
    assert net.width == result.network.width
    torch.testing.assert_close(net(x), result.network(x), rtol=0, atol=1e-10)
    torch.testing.assert_close(net.neurons(), result.network.neurons(), rtol=0, atol=1e-15)
    torch.testing.assert_close(net.float()(x.float()), result.network(x.float()), rtol=0, atol=1e-3)


def test_complex_weights_keep_their_outputs_apart():
    c = np.array([[1 + 2j, 3 - 4j, 5j]])
    net = HorosphericalNetwork.from_neurons(gm.Euclidean(1), [[1]], [[1]], [0], c, activation="relu")
    np.testing.assert_array_equal(net([[2.0], [3.0]]).detach(), [[2], [3]] * c)


def test_neurons_are_copied_on_the_way_in_and_out():
    given = [tensor([[2.0]]), tensor([[0.6, 0.8]]), tensor([0.5]), tensor([3.0])]
    net = HorosphericalNetwork.from_neurons(gm.Euclidean(2), *given, activation="relu")
    for part in (*given, *net.neurons()):
        part.zero_()
    assert net([1.0, 1.0]).item() == pytest.approx(3 * (2 * 1.4 - 0.5), abs=1e-14)


def test_blocks_keep_no_table_for_the_backward_pass_and_give_the_same_gradients(device, monkeypatch):
    monkeypatch.setattr(_neuron_sum, "_MOST_KEPT", 1000)
    net = HorosphericalNetwork(gm.PoincareBall(2, learnable=True), 1500).to(device, torch.float64)
    x, kept = DISK.sample(400, generator=seeded(), device=device), []
    log_curvature = tensor(-0.7).to(device).requires_grad_()
    x = x * log_curvature.cos()
    with torch.autograd.graph.saved_tensors_hooks(lambda saved: kept.append(saved.numel()) or saved, lambda t: t):
        got = torch.func.functional_call(net, {"space.log_curvature": log_curvature}, (x,))
    assert sum(kept) < 400 * 1500 / 4
    root = (log_curvature / 2).exp()
    kernel = (1 - (root * x).square().sum(-1, keepdim=True)) / (root * x[:, None] - net.u).square().sum(-1)
    expected = ((net.a.T * kernel.log() / root - net.b).tanh() * kernel.sqrt()) @ net.c
    inputs = log_curvature, net.a, net.parametrizations.u.original, net.b, net.c
    torch.testing.assert_close(
        *[(y, torch.autograd.grad(y.square().sum(), inputs, retain_graph=True)) for y in (got, expected)]
    )


@pytest.mark.parametrize("space", [gm.PoincareBall(16), gm.Hyperboloid(16), gm.SPD(10)], ids=repr)
@pytest.mark.filterwarnings("ignore:.*orders of magnitude")
def test_it_trains_in_float32_and_u_stays_on_the_boundary(space, device):
    net = HorosphericalNetwork(space, 32).to(device)
    x = space.sample(32, radius=1.5, generator=seeded(), dtype=torch.float32, device=device)
    target, start, losses = space.dist(x[0], x).cos(), net.neurons()[1], []
    optimiser = torch.optim.Adam(net.parameters(), lr=0.02, weight_decay=1e-4)
    for _ in range(60):
        optimiser.zero_grad()
        loss = (net(x) - target).square().mean()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    assert losses[0] < 3
    assert losses[-1] < losses[0] / 4
    assert largest(net.u - start) > 0.05
    space.check_boundary(net.u)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"space": gm.Sphere(2)}, "space must be a geomnn.SymmetricSpace"),
        ({"a": [1.0, 2.0]}, r"a must have shape \(2, 1\)"),
        ({"u": np.eye(3)}, r"u must have shape \(2, 2\)"),
        ({"u": [[1, 0], [1, 1]]}, r"u\[1\] is not a unit vector"),
        ({"b": []}, "at least one neuron"),
        ({"b": [0, math.inf]}, r"b\[1\] is not finite"),
        ({"c": [1, 2, 3]}, r"c must have shape \(2,\)"),
        ({"c": [complex(0, math.nan), 1]}, r"c\[0\] is not finite"),
        ({"activation": "swish"}, "activation must be"),
    ],
)
def test_bad_neurons_are_named(change, message):
    valid = {"space": DISK, "a": [[1], [2]], "u": np.eye(2), "b": [0, 1], "c": [1, 2]}
    with pytest.raises((TypeError, ValueError), match=message):
        HorosphericalNetwork.from_neurons(**valid | change)
