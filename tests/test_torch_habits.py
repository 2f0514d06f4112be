"""Networks under torch's transforms, on empty batches, in pickles and in torch.export."""

import copy
import functools
import io
import pickle
import subprocess
import sys

import pytest
import sympy
import torch
from torch.autograd import forward_ad, functional
from torch.func import functional_call, grad, hessian, jacfwd, jacrev, jvp, vmap
from torch.utils.checkpoint import checkpoint

import geomnn as gm
from geomnn._numerics import blocks
from geomnn.nn import HorosphericalNetwork, _neuron_sum
from tests import layers
from tests.helpers import DISK, SPD2, at_distance, largest, on_disk, polar, seeded
from tests.saved_networks import NETWORKS, quadrature_mixed, synthesis

GRID = {"boundary": 4, "scale_step": 0.5, "scale_max": 1, "bias_step": 0.5}


def trainable(space, activation="tanh"):
    network = synthesis(space, activation)[0]
    return HorosphericalNetwork.from_neurons(space, *network.neurons(), activation=activation)


KINDS = {
    "series": lambda: synthesis(DISK, "tanh", center=polar(0.2, 1.0), **GRID)[0],
    "knots": lambda: synthesis(gm.Hyperboloid(2, -0.5), "relu", knot_step=0.5)[0],
    "flat step": lambda: synthesis(gm.Euclidean(2), "step", knot_step=0.5)[0],
    "cube": lambda: synthesis(SPD2, "gaussian", radius=0.3, scale_base=0.1, scale_max=0.1)[0],
    "mixed": lambda: quadrature_mixed()[0],
    "trainable": lambda: trainable(DISK),
    "trainable, recomputed": lambda: trainable(DISK),
    "trainable on matrices, recomputed": lambda: trainable(SPD2, "softplus"),
}


@functools.cache
def built(kind):
    return KINDS[kind]()


@pytest.fixture(params=KINDS)
def net(request, monkeypatch):
    if request.param.endswith("recomputed"):
        monkeypatch.setattr(_neuron_sum, "_MOST_KEPT", 0)
    return built(request.param)


def by_definition(network):
    """The sum over the list of neurons, in plain torch."""
    a, u, b, c = network.neurons()

    def function(x):
        height = network.space.composite_distance(x.unsqueeze(-1 - len(network.space.point_shape)), u)
        return (c * network.activation((a * height).sum(-1) - b) * (height @ network.space.varrho).exp()).sum(-1)

    return function


def inside_and_outside(space):
    return torch.cat([at_distance(space, 2, distance) for distance in (0.17, 1.7)])


def _forward_mode(f, x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(f(forward_ad.make_dual(x, x.cos()))).tangent


def _gradient_penalty(f, x):
    x = x.clone().requires_grad_()
    (slope,) = torch.autograd.grad(f(x).sin().sum(), x, create_graph=True)
    return torch.autograd.grad(slope.square().sum(), x)[0]


def _vectorised_penalty(f, x):
    x = x.clone().requires_grad_()
    slopes = functional.jacobian(lambda x: f(x).sin(), x, create_graph=True, vectorize=True)
    return torch.autograd.grad(slopes.square().sum(), x)[0]


def _checkpointed_penalty(f, x):
    x = x.clone().requires_grad_()
    slope = checkpoint(lambda x: torch.autograd.grad(f(x).sin().sum(), x, create_graph=True)[0], x, use_reentrant=False)
    return torch.autograd.grad(slope.square().sum(), x)[0]


TRANSFORMS = {
    "vmap": lambda f, x: vmap(f)(x),
    "vmap of batches, on the last axis": lambda f, x: vmap(f, -1)(x.unflatten(0, (2, 2)).movedim(0, -1)),
    "vmap(vmap)": lambda f, x: vmap(vmap(f))(x.unflatten(0, (2, 2))),
    "vmap(grad)": lambda f, x: vmap(grad(f))(x),
    "grad(vmap)": lambda f, x: grad(lambda x: vmap(f)(x).square().sum())(x),
    "jacrev": lambda f, x: jacrev(f)(x),
    "jacfwd": lambda f, x: jacfwd(f)(x),
    "jvp": lambda f, x: jvp(f, (x,), (x.cos(),))[1],
    "hessian": lambda f, x: hessian(f)(x[0]),
    "vmap(hessian)": lambda f, x: vmap(hessian(f))(x),
    "jacfwd(jacfwd)": lambda f, x: vmap(jacfwd(jacfwd(f)))(x),
    "jacrev(jacfwd)": lambda f, x: vmap(jacrev(jacfwd(f)))(x),
    "third derivative": lambda f, x: jacrev(hessian(f))(x[0]),
    "forward mode": _forward_mode,
    "gradient penalty": _gradient_penalty,
    "vectorised gradient penalty": _vectorised_penalty,
    "checkpointed gradient penalty": _checkpointed_penalty,
    "vectorised hessian": lambda f, x: functional.hessian(lambda x: f(x).sin().sum(), x, vectorize=True),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_transforms_agree_with_the_sum_over_the_neurons(net, transform):
    x = inside_and_outside(net.space)
    reference = by_definition(net)
    # The added term keeps the derivatives of a step network, which are zero in flat space, in the graph.
    found, expected = (
        TRANSFORMS[transform](lambda x, f=f: f(x) + x.sin().flatten(-len(net.space.point_shape)).sum(-1), x)
        for f in (net, reference)
    )
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-9 * largest(expected))


@pytest.mark.parametrize("kind", ["series", "trainable, recomputed"])
def test_small_tiles_add_up_to_the_same_second_derivatives(kind, monkeypatch):
    net = built(kind)
    x = inside_and_outside(DISK)[[0, 2, 1, 3]]
    monkeypatch.setattr(_neuron_sum, "_MOST_KEPT", 0)
    monkeypatch.setattr(blocks, "_CPU_BLOCK", 100)
    torch.testing.assert_close(vmap(hessian(net))(x), vmap(hessian(by_definition(net)))(x), rtol=1e-9, atol=1e-9)


def test_derivatives_in_recomputed_weights_agree_with_those_of_a_kept_graph(monkeypatch):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        net = HorosphericalNetwork(gm.PoincareBall(2, learnable=True), 5, out_features=2).double()
    weights, x = {name: value.detach() for name, value in net.named_parameters()}, inside_and_outside(DISK)
    ensemble = {name: torch.stack([value, 0.5 * value - 0.1]) for name, value in weights.items()}

    def loss(weights, x):
        return functional_call(net, weights, (x,)).sin().sum()

    def derivatives():
        per_sample = vmap(grad(loss), (None, 0))(weights, x)
        per_member = vmap(grad(loss), (0, None))(ensemble, x)
        return per_sample, per_member, hessian(loss)(weights, x), jacrev(grad(loss, 1))(weights, x)

    expected = derivatives()
    monkeypatch.setattr(_neuron_sum, "_MOST_KEPT", 0)
    monkeypatch.setattr(blocks, "_CPU_BLOCK", 24)
    torch.testing.assert_close(derivatives(), expected, rtol=1e-11, atol=1e-12)


@pytest.mark.skipif(torch.__version__ < "2.13", reason="torch.func itself gives zeros in inference mode")
@pytest.mark.parametrize("transform", [grad, jacfwd, hessian])
def test_transforms_in_inference_mode(transform):
    net, x = built("series"), polar(0.3, 1.0)
    expected = transform(by_definition(net))(x)
    with torch.inference_mode():
        found = [transform(net)(point) for point in (x, x.clone())]
    torch.testing.assert_close(found, [expected] * 2, rtol=1e-9, atol=1e-9)


def test_a_complex_network_is_differentiated_in_both_parts():
    net = synthesis(DISK, "tanh", 1 - 2j)[0]
    found, expected = (
        vmap(hessian(lambda x, f=f: torch.view_as_real(f(x))))(inside_and_outside(DISK))
        for f in (net, by_definition(net))
    )
    torch.testing.assert_close(found, expected, rtol=1e-9, atol=1e-9)


def test_an_empty_batch(net):
    x = inside_and_outside(net.space)[:0].requires_grad_()
    values = net(x)
    (slope,) = torch.autograd.grad(values.sum(), x, create_graph=True)
    assert (values.shape, slope.shape) == ((0,), x.shape)
    assert net(x.unflatten(0, (3, 0))).shape == (3, 0)
    assert vmap(net)(x).shape == (0,)
    assert vmap(grad(net))(x).shape == x.shape
    assert jvp(net, (x,), (x,))[1].shape == (0,)


def test_a_point_off_the_manifold_is_refused_under_vmap():
    with pytest.raises(ValueError, match=r"x\[1\] is outside"):
        vmap(built("series"))(torch.tensor([[0.0, 0.0], [1.0, 1.0]], dtype=torch.float64))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in Linux's units")
def test_second_derivatives_take_bounded_memory():
    program = """
import resource, torch, geomnn as gm
from torch.func import hessian, vmap
disk = gm.PoincareBall(2)
constructed = gm.reconstruct(disk, gm.targets.bump(disk), tol=1e-4).network
x = torch.cat([disk.sample(4000), disk.sample(200, radius=9)]).requires_grad_()
hessian(constructed)(x[0].detach())
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
(slope,) = torch.autograd.grad(constructed(x).sum(), x, create_graph=True)
slope.square().sum().backward()
vmap(hessian(constructed))(x.detach()[-30:])
vmap(hessian(gm.nn.HorosphericalNetwork(disk, 900).double()))(x.detach()[:700])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""
    kilobytes = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert int(kilobytes) < 300_000


def through_torch_save(value):
    file = io.BytesIO()
    torch.save(value, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("name", layers.LAYERS)
def test_every_layer_pickles(name):
    layer, x = layers.make(name)
    again = pickle.loads(pickle.dumps(layer.eval()))
    found, expected = (layers.step(each, x, list(each.parameters())) for each in (again, layer))
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


@pytest.mark.parametrize("make", NETWORKS, ids=lambda make: make.__name__)
def test_every_network_pickles_and_can_then_be_saved(make):
    network, inputs = make()
    expected = network.eval()(*inputs)
    again = through_torch_save(network)
    for each in (again, copy.deepcopy(again), gm.storage.from_bytes(gm.storage.to_bytes(again))):
        assert torch.equal(each(*inputs), expected)


def test_an_unpickled_network_keeps_its_constraint_and_shares_nothing():
    net = built("trainable")
    before, again = net.u.clone(), pickle.loads(pickle.dumps(net))
    again.u = 3 * before.flip(-1)
    torch.testing.assert_close(again.u, before.flip(-1))
    assert torch.equal(net.u, before)


def test_results_and_activations_pickle():
    x = inside_and_outside(DISK)
    small = gm.approximate(DISK, on_disk, width=2, method="random")
    for result in (gm.reconstruct(DISK, on_disk, tol=1e-2), small):
        again = pickle.loads(pickle.dumps(result))
        assert (repr(again), again.history) == (repr(result), result.history)
        assert torch.equal(again.network(x), result.network(x))
    certificate = gm.certify(again.network, sympy.Lambda(sympy.symbols("p q"), 0), radius=0.1)
    assert repr(pickle.loads(pickle.dumps(certificate))) == repr(certificate)
    for activation in map(gm.activations.get, gm.activations.NAMES):
        assert pickle.loads(pickle.dumps(activation)) == activation


SPACES = [gm.Euclidean(3), DISK, gm.PoincareBall(6, learnable=True), gm.Hyperboloid(3), *map(gm.SPD, (2, 3, 4))]


@pytest.mark.parametrize("strict", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_export_with_a_dynamic_batch(space, strict):
    net = HorosphericalNetwork(space, 7, out_features=2).double()
    x = space.sample(11, generator=seeded())
    program = torch.export.export(net, (x[:5],), dynamic_shapes=({0: torch.export.Dim("batch")},), strict=strict)
    for count in (1, 3, 11):
        torch.testing.assert_close(program.module()(x[:count]), net(x[:count]), rtol=1e-13, atol=1e-13)
