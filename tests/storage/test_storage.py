"""Networks come back from a file as they were, or are refused."""

import copy
import inspect

import numpy as np
import pytest
import torch
from torch import nn

import geomnn as gm
from geomnn.storage import _table, from_bytes, read_file, read_notes, to_bytes
from tests import saved_networks
from tests.helpers import DISK, SPD2, on_disk, polar
from tests.saved_networks import NETWORKS, points, synthesis, used
from tests.zoo import every_manifold

pytest.importorskip("safetensors")

every_network = pytest.mark.parametrize("make", NETWORKS, ids=lambda make: make.__name__)
SINE = gm.Activation(lambda z: z.sin() * torch.exp(-z * z), lambda w: w, 0, "odd")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "net.safetensors"


@pytest.fixture(autouse=True)
def seed():
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield


def again(network, **options):
    return from_bytes(to_bytes(network), **options)


def output(network, *inputs):
    torch.manual_seed(1)
    return network(*inputs)


def assert_same(first, second, *inputs):
    assert repr(first) == repr(second)
    assert [(name, type(part).__name__, part.training) for name, part in first.named_modules()] == [
        (name, type(part).__name__, part.training) for name, part in second.named_modules()
    ]
    assert [(name, part.requires_grad) for name, part in first.named_parameters()] == [
        (name, part.requires_grad) for name, part in second.named_parameters()
    ]
    torch.testing.assert_close(first.state_dict(), second.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(output(first, *inputs), output(second, *inputs), rtol=0, atol=0)


@every_network
@pytest.mark.parametrize("dtype", [None, torch.float32, torch.float64], ids=["as made", "float32", "float64"])
@pytest.mark.parametrize("training", [True, False], ids=["train", "eval"])
def test_outputs_are_the_same_to_the_bit(make, dtype, training, path, device):
    network, inputs = used(make)
    network.to(device, dtype).train(training)
    inputs = [x.to(device, dtype if x.is_floating_point() else None) for x in inputs]
    gm.save(network, path)
    assert_same(network, gm.load(path, device=device), *inputs)


@every_network
def test_into_takes_the_files_weights_dtypes_and_mode(make):
    network, inputs = used(make)
    model = make()[0].float()
    parameters = list(model.parameters())
    assert again(network.eval(), into=model) is model
    assert_same(network, model, *inputs)
    assert all(old is new for old, new in zip(parameters, model.parameters(), strict=True))


@pytest.mark.parametrize("make", [saved_networks.on_the_ball, saved_networks.on_matrices, saved_networks.horospherical])
def test_a_loaded_network_trains_as_the_original_does(make):
    network, (x,) = used(make)
    next(network.parameters()).requires_grad_(False)
    list(network.modules())[-1].eval()
    loaded = again(network)
    for model in (network, loaded):
        optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
        for _ in range(2):
            optimizer.zero_grad()
            model(x).square().sum().backward()
            optimizer.step()
    assert_same(network, loaded, x)


@pytest.mark.parametrize("activation", gm.activations.NAMES)
def test_constructed_networks_keep_their_neurons_inside_the_ball_and_beyond(activation):
    ball = {"radius": 0.5, "center": polar(0.4, 1.0), "activation": activation}
    grid = gm.Grid(boundary=8, scale_step=0.6, scale_max=2)
    results = gm.reconstruct(DISK, on_disk, grid=grid, tol=10, **ball), gm.approximate(DISK, on_disk, width=3, **ball)
    for network in (result.network for result in results):
        loaded = again(network)
        assert_same(network, loaded, points(DISK, 1.0))
        torch.testing.assert_close(loaded.neurons(), network.neurons(), rtol=0, atol=0)


@pytest.mark.parametrize("space", [gm.Euclidean(2), gm.PoincareBall(3, -2.0, learnable=True), gm.SPD(3)], ids=repr)
def test_quadratures_on_other_spaces(space):
    network, inputs = synthesis(space, "gaussian", radius=0.2)
    assert_same(network, again(network), *inputs)


def test_tables_that_were_rounded_or_never_made_stay_so():
    network, inputs = saved_networks.quadrature_complex()
    network.float().double()
    assert_same(network, again(network), *inputs)
    network._tables = None
    for loaded in (again(network), again(network, into=saved_networks.quadrature_complex()[0])):
        assert torch.equal(loaded(*inputs), network(*inputs, literal=True))


@every_manifold
def test_every_manifold(manifold):
    loaded, x = again(manifold), points(manifold)
    assert repr(loaded) == repr(manifold)
    assert torch.equal(loaded.cdist(x, x), manifold.cdist(x, x))


@pytest.mark.parametrize(
    "wrap", [torch.Tensor.requires_grad_, nn.Parameter, lambda k: k, lambda k: 2 * nn.Parameter(k)]
)
def test_a_curvature_given_as_a_tensor_stays_one_tensor(wrap):
    curvature = wrap(torch.tensor(-0.3))
    first, second = again(gm.Product(gm.PoincareBall(2, curvature), gm.Hyperboloid(3, curvature))).factors
    assert first.curvature is second.curvature
    assert (type(first.curvature), first.curvature.requires_grad) == (type(curvature), curvature.requires_grad)
    torch.testing.assert_close(first.curvature, curvature, rtol=0, atol=0)


def test_shared_modules_and_tied_weights_stay_shared():
    ball = gm.PoincareBall(2, learnable=True)
    first, second = gm.nn.EmbeddedField(ball), gm.nn.EmbeddedField(ball)
    second.net.weight = first.net.weight
    one, two, three = again(gm.nn.RResNet([first, second, first])).fields
    assert one is three
    assert one.manifold is two.manifold
    assert one.net.weight is two.net.weight
    assert one.net.bias is not two.net.bias


@pytest.mark.parametrize(
    ("view", "strides"),
    [
        (lambda w: w[:5, :4].contiguous().T, (1, 4)),
        (lambda w: w[1:5, ::2], (10, 2)),
        (lambda w: w[0, :5].expand(4, 5), (0, 1)),
    ],
    ids=["transposed", "sliced", "expanded"],
)
def test_strided_weights(view, strides):
    layer = nn.Linear(5, 4)
    layer.weight = nn.Parameter(view(torch.randn(10, 10)))
    loaded = again(layer)
    assert loaded.weight.stride() == strides
    assert_same(layer, loaded, torch.randn(7, 5))


def test_neither_saving_nor_loading_draws_a_random_number_or_follows_the_defaults():
    network, (x,) = used(saved_networks.on_the_ball)
    state = torch.get_rng_state()
    with torch.device("meta"):
        loaded = again(network)
    assert torch.equal(torch.get_rng_state(), state)
    assert_same(network, loaded, x)


def test_mobius_layers_whose_curvatures_were_learnt_apart():
    layer = gm.nn.MobiusLinear(gm.PoincareBall(2, learnable=True), gm.PoincareBall(3, learnable=True))
    nn.init.constant_(layer.target.log_curvature, 0.5)
    assert_same(layer, again(layer), points(DISK))


def test_device():
    assert {tensor.device.type for tensor in again(used(saved_networks.on_matrices)[0], device="meta").buffers()} == {
        "meta"
    }


def test_a_loaded_network_does_not_depend_on_its_file(path):
    network = nn.Linear(3, 2)
    gm.save(network, path)
    loaded = gm.load(str(path))
    path.write_bytes(bytes(path.stat().st_size))
    assert_same(network, loaded, torch.ones(3))


def test_notes(path):
    notes = {"classes": ["ĉat", "dog"], "epochs": 3, "score": 0.1, "more": {"none": None}}
    gm.save(DISK, path, notes=notes)
    for bad in ({"classes": np.arange(2)}, {"loss": float("nan")}):
        with pytest.raises(ValueError, match=r"net\.safetensors.*JSON"):
            gm.save(DISK, path, notes=bad)
    assert read_notes(path) == notes


def test_only_modules_are_saved(path):
    with pytest.raises(TypeError, match=r"not Approximation; pass its \.network"):
        gm.save(gm.approximate(DISK, on_disk, width=2, method="random"), path)


def test_a_compiled_network_is_saved_as_the_one_inside():
    network, inputs = used(saved_networks.horospherical)
    compiled = torch.compile(network, backend="eager")
    compiled(*inputs)
    assert_same(network, again(compiled), *inputs)


def block(curvature=-1.0, net=None, count=3, **options):
    ball = gm.PoincareBall(2, curvature)
    field = gm.nn.InducedField(gm.nn.Horospheres(ball, count), net or nn.Linear(count, count), **options)
    return nn.Sequential(gm.nn.RResNet([field]), gm.nn.LinearDecoder(ball, 2))


class Constrained(nn.Parameter):
    pass


def field_of(model):
    return model[0].fields[0]


@pytest.mark.parametrize(
    "change",
    [
        lambda model: setattr(field_of(model), "net", nn.Sequential(nn.Linear(3, np.int64(3)), nn.Tanh())),
        lambda model: setattr(field_of(model), "gradient", "coordinate"),
        lambda model: setattr(field_of(model).manifold, "given_curvature", -0.5),
        lambda model: setattr(field_of(model).net, "bias", None),
        lambda model: setattr(model[1], "linear", nn.Identity()),
        lambda model: model[1].register_buffer("count", torch.tensor(3)),
        lambda model: model[1].register_buffer("scratch", torch.ones(0), persistent=False),
        lambda model: model.append(nn.Hardtanh(0.0, float("inf"))),
    ],
)
def test_a_change_that_a_file_can_hold_is_kept(change):
    model = block()
    change(model)
    assert_same(model, again(model), points(DISK).float())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda field: setattr(field, "forward", lambda x, graph: x), "added attribute forward"),
        (lambda field: field.net.register_forward_hook(lambda *_: None), r"net \(torch.Linear\).*hook"),
        (lambda field: setattr(field, "gradient", "other"), "gradient must be"),
        (lambda field: setattr(field.features, "size", 2), "its size is 2, where its constructor gives 3"),
        (lambda field: setattr(field.features, "_unit_gradients", False), "_unit_gradients"),
        (lambda field: setattr(field.features, "bias", nn.Parameter(torch.ones(1))), r"bias of shape \(3,\)"),
        (lambda field: delattr(field, "features"), "no attribute 'features'"),
        (lambda field: setattr(field.net, "bias", nn.Parameter(field.features.bias.data)), "views of the same memory"),
        (lambda field: setattr(field.net, "bias", Constrained(torch.ones(3))), "its bias is a Constrained"),
        (lambda field: field.net.to("meta"), "weight has no values"),
        (lambda field: field.register_buffer("graph", torch.eye(2).to_sparse()), "only dense real"),
    ],
)
def test_any_other_change_is_refused_before_a_file_is_written(change, message, path):
    model = block()
    change(field_of(model))
    with pytest.raises(ValueError, match=rf"cannot save .*net\.safetensors: .*0\.fields\.0.*{message}"):
        gm.save(model, path)
    assert not list(path.parent.iterdir())


class Doubled(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


class Counting(nn.Module):
    """It has extra state, and holds a network that a file can describe."""

    def __init__(self, inner):
        super().__init__()
        self.inner, self.calls = inner, 0
        self.gain = nn.Parameter(torch.randn(()))

    def get_extra_state(self):
        return {"calls": (self.calls,)}

    def set_extra_state(self, state):
        (self.calls,) = state["calls"]

    def forward(self, x):
        self.calls += 1
        return self.calls * self.gain * self.inner(x)


class MyBall(gm.PoincareBall):
    pass


class MyNetwork(gm.nn.HorosphericalNetwork):
    pass


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: block(net=Doubled(3, 3)), "0.fields.0.net is your own Doubled"),
        (lambda: block(net=lambda x: -x), "0.fields.0.net is your own function"),
        (
            lambda: block(net=nn.utils.parametrizations.weight_norm(nn.Linear(3, 3))),
            "net is your own Linear",
        ),
        (lambda: Counting(block(net=Counting(nn.Linear(3, 3)))), "the network is your own Counting"),
        (lambda: Counting(saved_networks.quadrature_complex()[0].float()), "the network is your own Counting"),
        (lambda: gm.nn.EmbeddedField(MyBall(2, learnable=True)), "manifold is your own MyBall"),
        (lambda: Counting(nn.utils.spectral_norm(nn.Linear(2, 2))), "the network is your own Counting"),
        (lambda: MyNetwork(DISK, 2), "the network is your own MyNetwork"),
        (lambda: gm.nn.FeatureMap(DISK, lambda x: x * x), "function is your own function"),
        (lambda: gm.nn.HorosphericalNetwork(DISK, 3, activation=SINE), "activation is your own Activation"),
        (lambda: synthesis(DISK, SINE, float(torch.rand(())) ** 9)[0], "activation is your own Activation"),
    ],
)
def test_your_own_parts_load_into_a_model(make, message, path):
    network, x = make(), points(DISK).float()
    network(x)
    getattr(network, "size", None)
    gm.save(network, path)
    with pytest.raises(ValueError, match=rf"net\.safetensors: .*{message}.*into=model"):
        gm.load(path)
    assert_same(network, gm.load(path, into=make()), x)


def test_an_activation_is_not_known_by_its_name_alone():
    with pytest.raises(ValueError, match="your own Activation tanh"):
        again(gm.nn.HorosphericalNetwork(DISK, 3, activation=gm.Activation(torch.sin, torch.sin, 1, "odd", "tanh")))


def tied():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    model[1].weight = model[0].weight
    return model


def untied():
    return nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))


@pytest.mark.parametrize(
    ("saved", "given", "message"),
    [
        (block, lambda: block(-2.0), r"manifold\.curvature is -2.0 in the model .* but -1.0 in the file"),
        (lambda: Counting(block()), lambda: Counting(block(-2.0)), "curvature is -2.0"),
        (lambda: block(torch.tensor(-1.0)), lambda: block(torch.tensor(-2.0)), "curvature is -2.0"),
        (lambda: MyBall(2), lambda: MyBall(2, -2.0), "curvature is -2.0"),
        (lambda: MyNetwork(DISK, 2), lambda: MyNetwork(DISK, 2, activation="relu"), "activation is .*relu"),
        (block, lambda: block(count=4), "count is 4"),
        (block, lambda: block(gradient="coordinate"), "gradient is coordinate"),
        (block, lambda: block(net=Doubled(3, 3)), "is your own Doubled .* but a torch.Linear"),
        (block, lambda: block().append(nn.Tanh()), r"modules \['0', '1', '2'\]"),
        (lambda: Counting(nn.GRUCell(2, 2)), lambda: Counting(nn.GRUCell(2, 3)), r"weight_ih is of shape \(9, 2\)"),
        (lambda: block(net=torch.tanh), lambda: block(net=torch.relu), "relu.*tanh"),
        (lambda: SPD2, lambda: gm.SPDLogEuclidean(2), "a SPDLogEuclidean"),
        (tied, untied, "1.weight is apart from 0.weight"),
        (untied, tied, "1.weight is tied to 0.weight"),
    ],
)
def test_into_refuses_another_model_and_leaves_it_alone(saved, given, message, path):
    gm.save(saved(), path)
    model = given()
    before = copy.deepcopy(model.state_dict())
    with pytest.raises(ValueError, match=rf"net\.safetensors: .*{message}"):
        gm.load(path, into=model)
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_the_table_has_every_public_module():
    public = [getattr(package, name) for package in (gm.nn, gm.manifolds) for name in package.__all__]
    modules = {cls for cls in public if inspect.isclass(cls) and issubclass(cls, nn.Module)}
    assert modules - _table.NAMES.keys() == {gm.Manifold, gm.SymmetricSpace}


def test_the_fixtures_use_every_class_of_the_table():
    nodes = [
        node
        for file in saved_networks.FIXTURES
        for node in read_file(file, kind="network", version=1)[1]["modules"].values()
    ]
    assert {node["class"] for node in nodes} == _table.CLASSES.keys(), "add a network to tests/saved_networks.py"


@pytest.mark.parametrize("file", saved_networks.FIXTURES, ids=lambda file: file.stem)
def test_format_1_still_gives_its_outputs(file, device):
    """Every later version must pass this on the same files."""
    network, notes = gm.load(file, device=device), read_notes(file)
    inputs = [torch.tensor(x["values"], dtype=getattr(torch, x["dtype"]), device=device) for x in notes["inputs"]]
    rounding = 1e-6 if any(weight.dtype == torch.float32 for weight in network.parameters()) else 1e-11
    assert np.std(notes["output"]) > 1e-3
    np.testing.assert_allclose(saved_networks.as_lists(network(*inputs)), notes["output"], rtol=rounding, atol=rounding)
