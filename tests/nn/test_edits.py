"""An edit of a constructed network takes effect or is refused, in every copy of it."""

import copy
import functools
import math
import pickle

import pytest
import torch

import geomnn as gm
from geomnn.storage import from_bytes, to_bytes
from tests.helpers import DISK, SPD2, at_distance, largest, neuron_sum, polar, rotation
from tests.saved_networks import quadrature_mixed, synthesis

GRID = {"boundary": 4, "scale_step": 0.5, "scale_max": 2, "bias_step": 0.5}
KINDS = {
    "series": lambda: synthesis(gm.PoincareBall(2), "tanh", 1 - 2j, **GRID),
    "knots": lambda: synthesis(gm.PoincareBall(2), "relu", knot_step=0.5, **GRID),
    "mixed": quadrature_mixed,
    "cube": lambda: synthesis(SPD2, "gaussian", radius=0.3, scale_base=0.1, scale_max=0.1),
}


@functools.cache
def _built(kind):
    return KINDS[kind]()[0]


def fresh(kind="series"):
    return copy.deepcopy(_built(kind))


def probes(net):
    return torch.cat([at_distance(net.space, 2, distance) for distance in (0.1, 0.7, 1.6, 2.5)])


def assert_is_the_sum_of_its_neurons(net, x):
    expected = neuron_sum(net, x)
    assert largest(net(x) - expected) <= 1e-12 * max(largest(expected), float(net.neurons()[3].abs().sum()))


def _load_negated(net):
    net.load_state_dict(net.state_dict() | {"_sums.table": -net.state_dict()["_sums.table"]})


def _nudge_one_coefficient(net):
    table = net._sums.table.numpy()
    table[0, 0, 0, table.shape[-1] // 3] += 1e-3


def _scale_every_table(net):
    for name, buffer in net.named_buffers():
        if name.endswith("table"):
            buffer.mul_(3 if name.startswith("_sums") else 2)


WEIGHT_EDITS = {
    "state_dict": lambda net: net.state_dict()["_sums.table"].mul_(2),
    "data": lambda net: net._sums.table.data.neg_(),
    "new data": lambda net: setattr(net._sums.table, "data", net._sums.table.roll(1, -1)),
    "numpy": _nudge_one_coefficient,
    "load_state_dict": _load_negated,
    "tables too": _scale_every_table,
    "biases": lambda net: net._sums.biases.data.mul_(-0.75),
    "scales": lambda net: net._sums.scales.mul_(0.5),
    "directions": lambda net: net._sums.directions.mul_(3),
    "activation": lambda net: setattr(net, "activation", "softplus"),
}
DISK_EDITS = {
    "center": lambda net: setattr(net, "center", polar(0.6, 2.0)),
    "center in place": lambda net: net.center.data.add_(0.2),
    "u": lambda net: net.u.copy_(net.u @ rotation(0.3)),
    "curvature": lambda net: setattr(net.space, "given_curvature", -0.3),
    "space": lambda net: setattr(net, "space", gm.PoincareBall(2, -0.5)),
}
COPIES = {
    "itself": lambda net: net,
    "deepcopy": copy.deepcopy,
    "pickle": lambda net: pickle.loads(pickle.dumps(net)),
    "file": lambda net: from_bytes(to_bytes(net)),
    "to": lambda net: net.to("cpu", torch.float64),
}


@pytest.mark.parametrize(
    ("kind", "edit"),
    [(kind, edit) for kind in KINDS for edit in WEIGHT_EDITS] + [("series", edit) for edit in DISK_EDITS],
)
def test_an_edit_takes_effect(kind, edit):
    net = fresh(kind)
    x = probes(net)
    before = net(x)
    (WEIGHT_EDITS | DISK_EDITS)[edit](net)
    assert largest(net(x[:2]) - before[:2]) > 1e-9
    assert_is_the_sum_of_its_neurons(net, x)


@pytest.mark.parametrize("way", COPIES)
def test_edits_before_and_after_a_copy_take_effect(way):
    net = fresh()
    x = probes(net)
    before = net(x)
    net.state_dict()["_sums.table"].mul_(2)
    net.radius = 2.0
    other = COPIES[way](net)
    torch.testing.assert_close(other(x), 2 * before, rtol=1e-11, atol=0)
    other = COPIES[way](other)
    other._sums.table.data.mul_(2)
    torch.testing.assert_close(other(x), 4 * before, rtol=1e-11, atol=0)


def test_a_file_replaces_the_edits_of_the_model_that_it_fills():
    net, model = fresh(), fresh()
    model._sums.table.zero_()
    assert torch.equal(from_bytes(to_bytes(net), into=model)(probes(net)), net(probes(net)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("radius", [0.05, 2, 1e6])
def test_the_radius_changes_no_value(kind, radius):
    net = fresh(kind)
    net.radius = radius
    assert_is_the_sum_of_its_neurons(net, probes(net))


@torch.no_grad()
def test_an_activation_with_weights_of_its_own():
    leaky = torch.nn.PReLU().double()
    net, _ = synthesis(DISK, gm.Activation(leaky, gm.activations.get("relu").fourier, 2, "even"), knot_step=0.5)
    assert net._tables is not None
    leaky.weight.fill_(0.5)
    assert_is_the_sum_of_its_neurons(net, probes(net))


def test_an_edit_is_found_in_inference_mode_and_under_transforms():
    net, x = fresh("knots"), probes(fresh())
    slopes = torch.func.vmap(torch.func.grad(net))
    expected = slopes(x)
    net._sums.table.mul_(2)
    torch.testing.assert_close(slopes(x), 2 * expected)
    net._sums.table.mul_(2)
    with torch.inference_mode():
        net(x)
    torch.testing.assert_close(slopes(x), 4 * expected)


def test_weights_given_to_functional_call_are_used_and_can_be_differentiated():
    net, x = fresh("knots"), probes(fresh()).requires_grad_()
    values, table = net(x), net._sums.table

    def scaled(factor):
        return torch.func.functional_call(net, {"_sums.table": factor * table}, (x,))

    doubled = scaled(2.0)
    torch.testing.assert_close(net(x), values)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (doubled, 2 * values)))
    factors = torch.tensor([2.0, 3.0], dtype=torch.float64)
    torch.testing.assert_close(torch.func.vmap(scaled)(factors), factors[:, None] * values)
    torch.testing.assert_close(torch.func.jacrev(scaled)(factors[0]), values)
    factor = factors[0].clone().requires_grad_()
    torch.testing.assert_close(torch.autograd.grad(scaled(factor).sum(), factor)[0], values.sum())


def test_an_unedited_network_keeps_its_tables():
    for way in COPIES.values():
        net = way(fresh("mixed"))
        tables = net._tables
        net(probes(net))
        net.float()(probes(net))
        assert net._tables is tables


@pytest.mark.parametrize(
    ("edit", "error", "message"),
    [
        (lambda net: setattr(net, "radius", -1), ValueError, "radius must be a finite positive number"),
        (lambda net: setattr(net, "activation", "sine"), ValueError, "activation must be one of"),
        (lambda net: setattr(net, "space", gm.Sphere(2)), TypeError, "space must be a"),
        (lambda net: setattr(net, "space", gm.Euclidean(2)) or net.u.mul_(2), ValueError, r"the network's u\[0\]"),
        (lambda net: setattr(net, "u", net.u[:2]), ValueError, "the network's u must have shape"),
        (lambda net: net.center.fill_(1), ValueError, "center .* is not a point of PoincareBall"),
        (lambda net: net._sums.table.fill_(math.nan), ValueError, "_sums.table holds a value that is not finite"),
        (lambda net: setattr(net._sums, "sigma", torch.sin), ValueError, "assign network.activation"),
    ],
)
@pytest.mark.parametrize("use", [lambda net: net([0.1, 0.2]), to_bytes], ids=["call", "save"])
def test_an_edit_that_makes_no_sense_is_refused(edit, error, message, use):
    net = fresh()
    with pytest.raises(error, match=message):
        (edit(net), use(net))


def of_size(size, trainable):
    net = synthesis(DISK, "tanh", size, **GRID)[0]
    return gm.nn.HorosphericalNetwork.from_neurons(DISK, *net.neurons()) if trainable else net


@pytest.mark.parametrize("trainable", [False, True])
@pytest.mark.parametrize(("size", "dtype"), [(1e50, torch.float32), (1e-50, torch.float32), (1e6, torch.float16)])
def test_a_dtype_that_cannot_hold_the_weights_is_refused_and_nothing_is_lost(size, dtype, trainable):
    net = of_size(size, trainable)
    before = net(probes(net))
    with pytest.raises(ValueError, match=r"Keep it in torch\.float64"):
        torch.nn.Sequential(net).to(dtype)
    assert torch.equal(net(probes(net)), before)


@pytest.mark.parametrize("trainable", [False, True])
@pytest.mark.parametrize("size", [1e30, 1e-30])
def test_float32_serves_where_it_can_hold_the_weights(size, trainable):
    net = of_size(size, trainable)
    before = net(probes(net))
    assert largest(net.float()(probes(net)) - before) < 1e-5 * largest(before)


def test_values_that_are_lost_in_float32_are_refused():
    with pytest.raises(ValueError, match="keep both the network and x in float64"):
        of_size(1e50, False)(torch.zeros(2))
