"""Fields and the residual network: their formulas, graphs, deep training, and the errors that name a layer."""

import copy

import numpy as np
import pytest
import torch
from scipy import linalg

import geomnn as gm
from benchmarks.blocks import direct_horosphere_block, direct_spectral_block
from geomnn import nn
from tests.helpers import DISK, largest, seeded, tensor
from tests.testing.test_check_manifold import Positive
from tests.zoo import every_manifold, normal

BALL, SPD3, FLAT3, LOG3 = gm.PoincareBall(8), gm.SPD(3), gm.Euclidean(3), gm.SPDLogEuclidean(3)
BLOCKS = {
    "horospheres": lambda: nn.InducedField(nn.Horospheres(BALL, 64), hidden=8),
    "horospheres on the hyperboloid": lambda: nn.InducedField(nn.Horospheres(gm.Hyperboloid(4, -2), 16), hidden=8),
    "horospheres on SPD": lambda: nn.InducedField(nn.Horospheres(SPD3, 4), hidden=8),
    "coordinate gradient": lambda: nn.InducedField(nn.Horospheres(BALL, 16), hidden=8, gradient="coordinate"),
    "waves": lambda: nn.InducedField(nn.LaplaceEigenfunctions(BALL, 16), hidden=8),
    "eigenvalues": lambda: nn.InducedField(nn.Eigenvalues(SPD3), hidden=8),
    "embedded on the ball": lambda: nn.EmbeddedField(BALL, hidden=8),
    "embedded on the sphere": lambda: nn.EmbeddedField(gm.Sphere(3), hidden=8),
    "structured": lambda: nn.StructuredField(SPD3, hidden=8),
    "spectral": lambda: nn.SpectralField(SPD3, hidden=8),
    "spectral past 3 x 3": lambda: nn.SpectralField(gm.SPD(4), hidden=8),
    "spectral in log coordinates": lambda: nn.SpectralField(LOG3, hidden=8, log_coordinates=True),
}


@pytest.fixture(autouse=True)
def _seed():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield


def gradients(block, x, parameters):
    x = x.clone().requires_grad_()
    y = block(x)
    slopes = torch.autograd.grad((y * normal(seeded(), *y.shape).to(y)).sum(), [x, *parameters])
    return torch.cat([part.flatten() for part in (y, *slopes)])


def test_the_horosphere_block_equals_the_direct_form(device):
    net = torch.nn.Sequential(torch.nn.Linear(20, 20), torch.nn.Tanh())
    field = nn.InducedField(nn.Horospheres(BALL, 20), net).double().to(device)
    x, parameters = BALL.sample(9, radius=2, generator=seeded(), device=device), list(field.parameters())
    expected = gradients(lambda x: direct_horosphere_block(field, x), x, parameters)
    assert largest(gradients(field.step, x, parameters) - expected) < 1e-12 * largest(expected)


def test_the_spectral_block_equals_the_direct_form_and_survives_the_identity(device):
    field = nn.SpectralField(gm.SPD(5)).double().to(device)
    x, parameters = gm.SPD(5).sample(4, generator=seeded(), device=device), list(field.parameters())
    expected = gradients(lambda x: direct_spectral_block(field, (x + x.mT) / 2), x, parameters)
    assert largest(gradients(field.step, x, parameters) - expected) < 1e-11 * largest(expected)
    assert gradients(field.step, gm.SPD(5).origin(device=device), parameters).isfinite().all()


@pytest.mark.parametrize("options", [{}, {"hidden": 4}], ids=str)
def test_the_fused_spectral_step_is_the_exp_of_the_field(options):
    field, x = nn.SpectralField(gm.SPD(4), **options).double(), gm.SPD(4).sample(3, generator=seeded())
    expected = gradients(lambda x: field.manifold.exp(x, field(x)), x, list(field.parameters()))
    assert largest(gradients(field.step, x, list(field.parameters())) - expected) < 1e-12 * largest(expected)
    assert torch.autograd.gradgradcheck(field.step, x[0].requires_grad_())
    field.manifold.check_point(field.float().step(1e-4 * x.float()))


def test_the_coordinate_gradient_is_the_bare_transposed_jacobian():
    features, x = nn.Horospheres(DISK, 5).double(), DISK.sample(1, radius=3, generator=seeded())[0]

    def formula(x):
        return features.bias + torch.log(((x - features.boundary()) ** 2).sum(-1) / (1 - x @ x))

    expected = formula(x) @ torch.autograd.functional.jacobian(formula, x)
    assert largest(nn.InducedField(features, gradient="coordinate")(x) - expected) < 1e-12


def test_the_designs_for_matrices_follow_their_formulas():
    x, constant = tensor([[2, 0.1, 0.2], [0.1, 3, 0.3], [0.2, 0.3, 4]]), nn.ConstantField(SPD3)
    constant.entries.data = torch.arange(6.0)
    assert constant(x).tolist() == [[0, 1, 2], [1, 3, 4], [2, 4, 5]]
    assert nn.StructuredField(SPD3, lambda v: v.flip(-1))(x).tolist() == [[4, 0.3, 3], [0.3, 0.2, 0.1], [3, 0.1, 2]]
    rolled = x.flatten().roll(1).view(3, 3)
    assert torch.equal(nn.EmbeddedField(SPD3, lambda v: v.roll(1, -1))(x), (rolled + rolled.T) / 2)
    convolution = nn.SpectralField(SPD3, nn.SpectralConvolution()).double()
    expected = convolution.net(tensor(np.linalg.eigvalsh(x)).flip(0))
    assert largest(convolution.frame.T @ convolution(x) @ convolution.frame - expected.diag()) < 1e-15


def test_a_step_in_log_coordinates_adds_to_the_logarithm():
    x = LOG3.sample(1, generator=seeded())[0]
    field = nn.EmbeddedField(LOG3, torch.sin, log_coordinates=True)
    expected = tensor(linalg.expm(linalg.logm(x.numpy()) + x.sin().numpy()))
    assert largest(nn.RResNet([field])(x) - expected) < 1e-13
    assert largest(LOG3.exp(x, field(x)) - expected) < 1e-13


@every_manifold
@pytest.mark.parametrize("radius", [0.1, 8])
def test_a_fresh_embedded_block_is_near_the_identity_anywhere(manifold, radius, device):
    x = manifold.sample(20, radius=radius / max(1, abs(getattr(manifold, "curvature", 1))), generator=seeded())
    y = nn.RResNet([nn.EmbeddedField(manifold, hidden=8)]).to(device)(x.to(device)).cpu()
    manifold.check_point(y)
    assert 0 < largest(manifold.dist(x, y)) <= 0.02


@pytest.mark.parametrize("name", ["eigenvalues", "structured", "spectral", "spectral past 3 x 3", "horospheres on SPD"])
@pytest.mark.parametrize("scale", [1e-12, 1e20])
def test_a_fresh_block_on_matrices_is_alive_in_any_units(name, scale):
    field = BLOCKS[name]()
    x = scale * field.manifold.sample(8, generator=seeded(), dtype=torch.float32)
    assert 1e-3 < largest(field.manifold.dist(x, field.step(x))) < 0.1


@pytest.mark.parametrize("space", [SPD3, LOG3, gm.HPD(2)], ids=str)
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_an_embedded_block_on_matrices_follows_a_change_of_units(space, scale):
    field, x = nn.EmbeddedField(space, hidden=8), space.sample(8, generator=seeded())
    assert largest(space.dist(x, field.step(x))) > 1e-3
    assert largest(field.step(scale * x) / scale - field.step(x)) < 1e-12


def test_float64_points_pass_through_float32_layers():
    convolution = nn.SpectralField(SPD3, nn.SpectralConvolution())
    maps = [nn.MobiusLinear(DISK, DISK), nn.GyroResidual(DISK, hidden=3), nn.LinearMap(DISK, SPD3)]
    model = nn.RResNet([nn.EmbeddedField(DISK, hidden=2), nn.EmbeddedField(DISK, hidden=2), convolution], maps)
    assert nn.LinearDecoder(SPD3, 2)(model(DISK.sample(3))).dtype == torch.float64


@pytest.mark.parametrize("name", BLOCKS)
def test_fifty_blocks_start_near_the_identity_and_train_in_float32(name, device):
    model = nn.RResNet(BLOCKS[name]() for _ in range(50)).to(device)
    manifold = model.manifold
    x = manifold.sample(16, generator=seeded(), dtype=torch.float32, device=device)
    goal = manifold.exp(x, 0.8 * manifold.log(x, manifold.origin(dtype=torch.float32, device=device)))
    assert largest(manifold.dist(x, model.fields[0].step(x))) < 0.03
    optimiser, losses = torch.optim.Adam(model.parameters(), 0.005), []
    while len(losses) < 6 and not (losses and losses[-1] < 0.9 * losses[0]):
        optimiser.zero_grad()
        losses.append(manifold.sqdist(model(x), goal).mean())
        losses[-1].backward()
        assert all(parameter.grad.isfinite().all() for parameter in model.parameters())
        optimiser.step()
    assert losses[-1] < 0.9 * losses[0]


@pytest.mark.parametrize("name", ["horospheres", "coordinate gradient", "eigenvalues", "spectral past 3 x 3"])
def test_blocks_trace_as_one_graph_copy_and_keep_their_dtype_under_autocast(name, device):
    model = nn.RResNet([BLOCKS[name]()]).to(device)
    x, parameters = model.manifold.sample(5, dtype=torch.float32, device=device), list(model.parameters())
    torch.compiler.reset()
    traced = torch.compile(model, fullgraph=True, backend="aot_eager")
    assert largest(gradients(traced, x, parameters) - gradients(model, x, parameters)) < 1e-5
    other = nn.RResNet([BLOCKS[name]()]).to(device)
    other.load_state_dict(copy.deepcopy(model).state_dict())
    assert torch.equal(other(x), model(x))
    with torch.autocast(device.type, torch.bfloat16):
        rounded = model(x)
    assert rounded.dtype == torch.float32
    assert largest(rounded - model(x)) < 1e-3


@pytest.mark.parametrize("name", [name for name in BLOCKS if "3 x 3" not in name])
def test_a_block_stays_on_its_device_and_reads_nothing_back(name):
    """Meta tensors have no values, and do not mix with others."""
    model = nn.RResNet([BLOCKS[name]()])
    x = model.manifold.sample(5, dtype=torch.float32).to("meta")
    assert gradients(model.to("meta"), x, list(model.parameters())).is_meta


def test_three_methods_make_a_manifold_fit_for_a_network():
    class Least(gm.Manifold):
        exp, inner, project_tangent = Positive.exp, Positive.inner, Positive.project_tangent

    manifold, x = Least(), tensor([[1, 2], [3, 0.5]])
    model = nn.RResNet([nn.InducedField(nn.FeatureMap(manifold, torch.log)), nn.EmbeddedField(manifold, lambda x: x)])
    assert largest(model(x) - torch.e * x**2) < 1e-13
    assert nn.InducedField(nn.FeatureMap(Positive(), torch.log), hidden=4)(x).shape == (2, 2)


EDGES = torch.tensor([[0, 1, 1, 2], [1, 2, 3, 3]])
AVERAGE = tensor([[6, 6, 0, 0, 0], [3, 3, 3, 3, 0], [0, 4, 4, 4, 0], [0, 4, 4, 4, 0], [0, 0, 0, 0, 12]]) / 12


@pytest.mark.parametrize(
    "edges",
    [
        EDGES,
        torch.cat([EDGES, EDGES.flip(0), EDGES, torch.tensor([[2], [2]])], 1),
        EDGES.numpy().astype(np.int32),
        (AVERAGE > 0).float().to_sparse(),
        nn.Graph(EDGES, 5),
    ],
    ids=["one way", "repeats and a loop", "array", "sparse matrix", "graph"],
)
@pytest.mark.parametrize("power", [1, 3])
def test_a_graph_averages_the_features_before_the_net(edges, power):
    features, x = nn.Horospheres(DISK, 4).double(), DISK.sample(5, generator=seeded())
    model = nn.RResNet([nn.InducedField(features, torch.tanh, graph_power=power)])
    dense = nn.RResNet([nn.InducedField(features, lambda values: torch.tanh(AVERAGE.matrix_power(power) @ values))])
    parameters = list(features.parameters())
    assert largest(gradients(lambda x: model(x, edges), x, parameters) - gradients(dense, x, parameters)) < 1e-13


def test_a_graph_network_traces_as_one_graph(device):
    model = nn.RResNet([nn.InducedField(nn.Horospheres(DISK, 4), hidden=3, graph_power=2)]).to(device)
    x, edges = DISK.sample(5, generator=seeded(), device=device), EDGES.to(device)
    torch.compiler.reset()
    traced = torch.compile(model, fullgraph=True, backend="aot_eager")
    assert largest(gradients(lambda x: traced(x, edges), x, []) - gradients(lambda x: model(x, edges), x, [])) < 1e-13


def flat(size=3, **options):
    return nn.EmbeddedField(gm.Euclidean(size), **options)


def learnt():
    return nn.EmbeddedField(gm.PoincareBall(3, learnable=True))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.RResNet([flat(), flat(), flat(4)]), r"layer 2: .*dim=4.*layer 1 gives"),
        (lambda: nn.RResNet([flat(2), nn.EmbeddedField(DISK)]), "layer 1: .*PoincareBall"),
        (lambda: nn.RResNet([learnt(), learnt()]), "layer 1: .*one manifold for both"),
        (lambda: nn.RResNet([flat(), torch.nn.Linear(3, 3)]), "layer 1: a field must"),
        (lambda: nn.RResNet([nn.GyroResidual(DISK)]), "layer 0: GyroResidual gives points"),
        (lambda: nn.RResNet([flat(), nn.RResNet([flat()])]), "layer 1: RResNet gives points"),
        (lambda: nn.RResNet([flat(2)], [nn.MobiusBias(DISK)]), "layer 0: .*base map gives points of PoincareBall"),
        (lambda: nn.RResNet([flat(2)], [torch.nn.Sequential(nn.MobiusLinear(DISK, DISK))]), "layer 0: .*PoincareBall"),
        (lambda: nn.RResNet([flat()], [None, None]), "a base map or None for each"),
        (lambda: nn.RResNet([flat(), flat()], [None, torch.nn.Linear(3, 4)])(torch.ones(5, 3)), r"layer 1: .*\(5, 4\)"),
        (lambda: nn.RResNet([flat(), flat(net=torch.nn.Linear(3, 1))])(torch.ones(5, 3)), "layer 1: the net must keep"),
        (lambda: nn.RResNet([flat(net=torch.nn.Linear(4, 3))])(torch.ones(5, 3)), "layer 0: .*shapes"),
        (lambda: nn.RResNet([flat(graph_power=1)])(torch.ones(5, 3)), "layer 0: .*needs edge_index"),
        (lambda: nn.RResNet([flat(graph_power=1)])(torch.ones(3, 3), EDGES), r"edge 2 is \[1, 3\]"),
        (lambda: nn.RResNet([flat(graph_power=1)])(torch.ones(5, 3), EDGES.T), r"shape \(2, edges\)"),
        (lambda: flat(net=torch.sin, hidden=3), "not both"),
        (lambda: flat(net=16), "goes in hidden="),
        (lambda: flat(log_coordinates=True), "must be a geomnn.SPDLogEuclidean"),
        (lambda: nn.InducedField(torch.sin), "FeatureMap"),
        (lambda: nn.InducedField(nn.Hyperplanes(FLAT3, 2), gradient="euclidean"), "coordinate"),
    ],
)
def test_a_mismatch_names_its_layer_or_argument(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_a_hub_is_averaged_past_the_range_of_float16():
    nodes = torch.arange(70_000)
    star = nn.Graph(torch.stack([0 * nodes, nodes]), len(nodes))
    averages = star(torch.full((len(nodes), 1), 0.25, dtype=torch.float16))
    assert averages.dtype == torch.float16
    assert (averages == 0.25).all()
    with pytest.raises(ValueError, match="power must be zero or more, not -1"):
        star(averages, -1)


def test_the_number_of_nodes_is_whole():
    for nodes in (3.0, torch.tensor(3)):
        assert gm.nn.Graph([[0, 1], [1, 2]], nodes)(torch.tensor([[6.0], [0], [0]])).flatten().tolist() == [3, 2, 0]
    with pytest.raises(ValueError, match=r"nodes must be an integer of at least 0, not 2\.5"):
        gm.nn.Graph([[0, 1], [1, 2]], 2.5)
