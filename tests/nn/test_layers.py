"""Base maps, decoders and baseline layers, against closed forms, SciPy and the exact geometry."""

import copy
import math

import numpy as np
import pytest
import scipy.linalg
import torch
from torch.autograd import gradcheck, gradgradcheck

import geomnn as gm
from geomnn import nn
from tests.helpers import largest, seeded, tensor
from tests.zoo import every_manifold, normal, rounded, twin

both_metrics = pytest.mark.parametrize("kind", [gm.SPD, gm.SPDLogEuclidean])


@pytest.fixture(autouse=True)
def _seed():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def points(manifold, count, device, **options):
    return manifold.sample(count, generator=seeded(), device=device, **options)


def array(value):
    return value.detach().cpu().numpy()


def close(got, expected, tolerance=1e-12):
    np.testing.assert_allclose(array(got), np.array(expected, dtype=float), rtol=0, atol=tolerance)


def trainable(module):
    return sum(parameter.numel() for parameter in module.parameters())


def shaken(module, device):
    for parameter in module.double().parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    return module.to(device)


@every_manifold
def test_linear_map_reads_and_writes_orthonormal_coordinates(manifold, device):
    flat, exact, x = gm.Euclidean(manifold.dim), twin(manifold), points(manifold, 2, device)
    down, up = nn.LinearMap(manifold, flat, bias=False), nn.LinearMap(flat, manifold, bias=False)
    for layer in (down, up):
        torch.nn.init.eye_(layer.to(device, torch.float64).linear.weight)
    close(down(x).norm(dim=-1), [exact.dist(exact.origin(), point) for point in array(x)])
    close(up(down(x)), array(x))


def test_linear_map_between_flat_spaces_is_its_linear_layer(device):
    layer, x = nn.LinearMap(gm.Euclidean(3), gm.Euclidean(5)).to(device), torch.randn(2, 4, 3, device=device)
    assert torch.equal(layer(x), layer.linear(x))


@pytest.mark.parametrize("target", [gm.PoincareBall(64), gm.Hyperboloid(2, -3), gm.SPD(6), gm.Sphere(9)], ids=repr)
def test_unit_variance_features_land_at_distance_one(target, device):
    y = nn.FromEuclidean(30, target).to(device)(torch.randn(1000, 30).to(device))
    assert target.sqdist(target.origin(device=device), y).mean().item() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("m", [3, 6])
@pytest.mark.parametrize(
    ("optimiser", "decay"), [(torch.optim.SGD, 10.0), (torch.optim.Adam, 1.0), (torch.optim.AdamW, 1.0)]
)
def test_bimap_trains_on_the_stiefel_manifold_under_weight_decay(m, optimiser, decay, device):
    layer, x = nn.BiMap(gm.SPD(6), gm.SPDLogEuclidean(m)).to(device, torch.float64), points(gm.SPD(6), 1, device)[0]
    optimiser, before = optimiser(layer.parameters(), lr=0.1, weight_decay=decay), layer(x)[0, 0].item()
    for _ in range(30):
        optimiser.zero_grad()
        layer(x)[0, 0].backward()
        optimiser.step()
    w = array(layer.weight)
    assert (w.shape, trainable(layer)) == ((6, m), 6 * m)
    assert layer(x)[0, 0] < before
    close(layer.weight.T @ layer.weight, np.eye(m))
    close(layer(x), w.T @ array(x) @ w)


def test_bimap_takes_an_assigned_weight(device):
    layer, x = nn.BiMap(gm.SPD(4), gm.SPD(2)).to(device), points(gm.SPD(4), 3, device)
    layer.weight = torch.eye(4)[:, 2:]
    close(layer(x), array(x)[:, 2:, 2:])


def test_fermi_dirac_is_its_formula_and_its_logits_do_not_saturate(device):
    ball = gm.PoincareBall(3, -0.5)
    decoder, (x, y) = nn.FermiDirac(ball, r=1.5, t=0.7), points(ball, 2, device, radius=2)
    close(decoder(x, y), 1 / (math.exp((float(twin(ball).sqdist(array(x), array(y))) - 1.5) / 0.7) + 1))
    assert nn.FermiDirac(gm.Euclidean(1)).logits(tensor([0.0]), tensor([100.0])) == -9998


@both_metrics
def test_linear_decoder_reads_the_matrix_logarithm(kind, device):
    decoder, x = nn.LinearDecoder(kind(4), 3).to(device, torch.float64), points(kind(4), 1, device)[0]
    close(decoder(x), array(decoder.linear.weight) @ scipy.linalg.logm(array(x)).ravel() + array(decoder.linear.bias))
    assert trainable(nn.LinearDecoder(kind(50), 7)) == 17_507


@pytest.mark.parametrize("learnable", [False, True])
def test_mobius_layers_are_the_formulas_of_ganea(learnable, device):
    source, target = (gm.PoincareBall(dim, -1.7, learnable=learnable) for dim in (3, 2))
    layer, x = nn.MobiusLinear(source, target).to(device, torch.float64), points(source, 1, device)[0]
    bias, root, exact = nn.MobiusBias(target).to(device, torch.float64), math.sqrt(1.7), twin(target, -1.7)
    for each in (layer, bias):
        each.bias.data = tensor([0.3, -0.2]).to(device)
    image, size = array(layer.weight @ x), np.linalg.norm(array(x))
    length = np.linalg.norm(image)
    product = np.tanh(length / size * np.arctanh(root * size)) * image / (root * length)
    expected = exact.mobius_add(product, exact.exp([0, 0], [0.3, -0.2]))
    close(layer(x), expected)
    close(bias(tensor(product).to(device)), expected)
    squashed = np.tanh(rounded(exact.log([0, 0], product)).numpy())
    close(nn.MobiusActivation(target, "tanh")(tensor(product).to(device)), exact.exp([0, 0], squashed))


@pytest.mark.parametrize("x", [[0.0, 0.0], [0.0, 0.4]], ids=["origin", "kernel"])
def test_mobius_layers_have_true_gradients_where_the_printed_formula_is_singular(x, device):
    ball = gm.PoincareBall(2, -2, learnable=True)
    model = torch.nn.Sequential(nn.MobiusLinear(ball, ball), nn.MobiusActivation(ball, torch.tanh))
    model, x = model.to(device, torch.float64), tensor(x).to(device).requires_grad_()
    model[0].weight.data = tensor([[1.0, 0.0], [2.0, 0.0]]).to(device)
    assert largest(model(x)) == 0
    assert gradcheck(lambda x, *parameters: model(x), (x, *model.parameters()))


def test_gyro_residual_on_the_ball_is_mobius_addition(device):
    ball = gm.PoincareBall(3, -0.6)
    x, exact = points(ball, 1, device)[0], twin(ball)
    step = exact.exp(exact.origin(), exact.log(exact.origin(), array(x))[::-1])
    close(nn.GyroResidual(ball, lambda v: v.flip(-1))(x), exact.mobius_add(array(x), step))


@both_metrics
def test_gyro_residual_on_matrices_is_a_congruence_by_a_positive_root(kind, device):
    net, x = torch.nn.Linear(9, 9).to(device, torch.float64), points(kind(3), 1, device)[0]
    field = (array(net.weight) @ scipy.linalg.logm(array(x)).ravel() + array(net.bias)).reshape(3, 3)
    root = scipy.linalg.sqrtm(scipy.linalg.expm((field + field.T) / 2))
    close(nn.GyroResidual(kind(3), net)(x), root @ array(x) @ root)


@pytest.mark.parametrize("hidden", [None, 16])
@pytest.mark.parametrize("manifold", [gm.PoincareBall(16), gm.SPD(10)], ids=repr)
def test_gyro_residual_starts_near_the_identity(manifold, hidden, device):
    x = points(manifold, 20, device, radius=2, dtype=torch.float32)
    assert 0 < largest(manifold.dist(x, nn.GyroResidual(manifold, hidden=hidden).to(device)(x))) < 0.03


@pytest.mark.parametrize("spectrum", [[1, 1, 1], [0.1, 0.1, 2], [0, 0, 0], [-1, 0.2, 0.2, 3, 3]], ids=str)
def test_reeig_clips_and_differentiates_at_repeated_eigenvalues(spectrum, device):
    q = np.linalg.qr(normal(seeded(), len(spectrum), len(spectrum)).numpy()).Q
    layer, x = nn.ReEig(0.5), tensor(q * spectrum @ q.T).to(device).requires_grad_()
    for given in (x, x.detach()):
        close(layer(given), q * np.maximum(spectrum, 0.5) @ q.T)
    close(nn.LogEig()(layer(x)), q * np.log(np.maximum(spectrum, 0.5)) @ q.T)
    assert gradcheck(layer, x, fast_mode=True)
    assert gradgradcheck(layer, x, fast_mode=True)


def test_reeig_counts_the_threshold_itself_as_not_clipped(device):
    x = torch.diag(tensor([0.5, 0.5, 2.0])).to(device).requires_grad_()
    close(torch.autograd.grad(nn.ReEig(0.5)(x).sum(), x)[0], np.ones((3, 3)))


def test_reeig_leaves_large_singular_float32_matrices_definite(device):
    v = 1e3 * torch.randn(50, 5, 1).to(device)
    assert nn.LogEig()(nn.ReEig()(v @ v.mT)).isfinite().all()


@both_metrics
def test_batch_norm_centres_on_its_bias_and_tracks_the_mean(kind, device):
    manifold, exact = kind(2), twin(kind(2))
    layer = shaken(nn.SPDBatchNorm(manifold, momentum=0.25), device)
    x = points(manifold, 4, device, center=[[3.0, 1.0], [1.0, 1.0]])
    mean, y = rounded(exact.mean(array(x))).numpy(), layer(x.view(2, 2, 2, 2)).flatten(0, 1)
    log_bias = array(layer.log_bias + layer.log_bias.T) / 2
    close(layer.bias, scipy.linalg.expm(log_bias))
    close(layer.bias, exact.mean(array(y)))
    close(layer.running_mean, scipy.linalg.fractional_matrix_power(mean, 0.25))
    running = array(layer.running_mean).copy()
    if kind is gm.SPD:
        shift = scipy.linalg.expm(log_bias / 2) @ np.linalg.inv(scipy.linalg.sqrtm(running))
        expected = shift @ array(x[0]) @ shift.T
    else:
        expected = scipy.linalg.expm(scipy.linalg.logm(array(x[0])) - scipy.linalg.logm(running) + log_bias)
    close(layer.eval()(x[0]), expected)
    close(layer.running_mean, running, 0)
    assert trainable(layer) == 4
    assert gradcheck(layer.train(), x.requires_grad_(), fast_mode=True)
    assert not layer.running_mean.requires_grad


def hyperbolic_model():
    ball = gm.PoincareBall(2, -0.5)
    layers = nn.MobiusLinear(ball, ball), nn.MobiusActivation(ball, "tanh"), nn.GyroResidual(ball, hidden=3)
    return torch.nn.Sequential(nn.FromEuclidean(3, ball), *layers, nn.HorosphericalNetwork(ball, 4, out_features=2))


def matrix_model():
    spd = gm.SPD(4)
    return torch.nn.Sequential(nn.BiMap(gm.SPD(5), spd), nn.ReEig(0.9), nn.SPDBatchNorm(spd), nn.LogEig())


@pytest.mark.parametrize(("build", "source"), [(hyperbolic_model, gm.Euclidean(3)), (matrix_model, gm.SPD(5))])
def test_layers_copy_reload_and_run_without_gradients(build, source, device):
    model, x = shaken(build(), device).float(), points(source, 6, device, dtype=torch.float32)
    model(x)
    expected, fresh = model.eval()(x), build().to(device).eval()
    fresh.load_state_dict(model.state_dict())
    assert expected.dtype == torch.float32
    with torch.inference_mode():
        close(fresh(x), array(expected), 1e-6)
    with torch.no_grad():
        close(copy.deepcopy(model).double()(x.double()), array(expected), 1e-5)


@pytest.mark.parametrize(
    ("build", "source"),
    [
        (lambda: nn.BiMap(gm.SPD(5), gm.SPD(4)), gm.SPD(5)),
        (lambda: nn.ReEig(0.9), gm.SPD(4)),
        (lambda: nn.HorosphericalNetwork(gm.PoincareBall(2), 4), gm.PoincareBall(2)),
    ],
)
def test_layers_compile_to_one_graph(build, source, device):
    layer, x = shaken(build(), device), points(source, 3, device).requires_grad_()
    results = []
    for run in (layer, torch.compile(layer, fullgraph=True, backend="aot_eager")):
        y = run(x)
        results.append([y, *torch.autograd.grad(y.square().sum(), [x, *layer.parameters()])])
    torch.testing.assert_close(*results)


class Line(gm.Manifold):
    dim, point_shape = 1, (1,)
    exp, inner, project_tangent = gm.Euclidean.exp, gm.Euclidean.inner, gm.Euclidean.project_tangent


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: nn.LinearMap(gm.Product(Line()), gm.SPD(2)), "a factor of source must define"),
        (lambda: nn.FromEuclidean(3, Line()), "target must define origin"),
        (lambda: nn.FromEuclidean(3, gm.SPD(2), max_radius=0), "max_radius"),
        (lambda: nn.FromEuclidean(0, gm.SPD(2)), "in_features"),
        (lambda: nn.BiMap(gm.SPD(2), gm.SPD(3)), "cannot enlarge"),
        (lambda: nn.BiMap(gm.SPD(2), gm.Sphere(2)), "target must be a geomnn.SPD"),
        (lambda: nn.BiMap(gm.SPD(3), gm.SPD(2))(torch.eye(2)), r"shape \(..., 3, 3\)"),
        (lambda: setattr(nn.BiMap(gm.SPD(3), gm.SPD(2)), "weight", torch.eye(3)), r"shape \(3, 2\)"),
        (lambda: nn.FermiDirac(gm.SPD(2), t=0), "t must be"),
        (lambda: nn.FermiDirac(gm.SPD(2), r=math.nan), "r must be"),
        (lambda: nn.LinearDecoder(Line(), 2), "must define origin and log"),
        (lambda: nn.MobiusLinear(gm.PoincareBall(2), gm.PoincareBall(2, -2)), "same curvature"),
        (lambda: nn.MobiusBias(gm.Hyperboloid(2)), "PoincareBall"),
        (lambda: nn.MobiusActivation(gm.PoincareBall(2), torch.nn.ReLU), r"pass ReLU\(\)"),
        (lambda: nn.GyroResidual(gm.SPD(2), torch.sin, hidden=3), "not both"),
        (lambda: nn.GyroResidual(gm.SPD(2), 3), "hidden="),
        (lambda: nn.GyroResidual(gm.PoincareBall(2), torch.nn.Linear(2, 1))(torch.zeros(2)), "keep the shape"),
        (lambda: nn.ReEig(0), "threshold"),
        (lambda: nn.ReEig()(torch.ones(2, 3)), "square"),
        (lambda: nn.SPDBatchNorm(gm.SPD(2), momentum=2), "momentum"),
    ],
)
def test_arguments_that_do_not_fit_are_named(build, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build()
