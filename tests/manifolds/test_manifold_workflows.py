"""Manifolds as torch modules: function transforms, compilation, copies, and curvature that is learnt."""

import copy
import io
import math

import mpmath
import pytest
import torch

import geomnn as gm
from tests.helpers import largest, seeded
from tests.zoo import ZOO, every_manifold, label, rounded, twin

CURVED = [(gm.PoincareBall, -1), (gm.Hyperboloid, -1), (gm.Sphere, 1)]
every_curved = pytest.mark.parametrize(("kind", "sign"), CURVED, ids=lambda value: getattr(value, "__name__", ""))


def points(manifold, device, count=3):
    return manifold.sample(2 * count, radius=0.5, generator=seeded(), device=device).chunk(2)


def everything(manifold):
    def loss(x, y):
        v = manifold.log(x, y)
        w = manifold.transport(x, y, manifold.riemannian_gradient(x, v))
        return manifold.dist(manifold.exp(x, v / 3), y) + manifold.inner(y, w, w) + manifold.sqdist(x, y)

    return loss


def gradients(function, *inputs):
    inputs = [tensor.clone().requires_grad_() for tensor in inputs]
    value = function(*inputs)
    return torch.cat([part.flatten() for part in (value, *torch.autograd.grad(value.sum(), inputs))])


@every_manifold
def test_vmap_and_grad_agree_with_autograd(manifold, device):
    x, y = points(manifold, device)
    (to_x, to_y), value = torch.func.vmap(torch.func.grad_and_value(everything(manifold), (0, 1)))(x, y)
    assert largest(torch.cat([value, to_x.flatten(), to_y.flatten()]) - gradients(everything(manifold), x, y)) < 1e-11
    assert largest(torch.func.vmap(manifold.dist, (None, 0))(x[0], y) - manifold.dist(x[0], y)) < 1e-14
    assert largest(torch.func.vmap(manifold.cdist, (0, None))(x[:, None], y)[:, 0] - manifold.cdist(x, y)) < 1e-14


@every_manifold
def test_every_route_to_a_hessian_agrees(manifold, device):
    y = points(manifold, device)[1][0]

    def loss(x):
        return manifold.sqdist(manifold.exp(x, manifold.log(x, y) / 2), y)

    x, functional, func = manifold.origin(device=device), torch.autograd.functional, torch.func
    expected = functional.hessian(loss, x)
    assert largest(functional.hessian(loss, x, vectorize=True) - expected) < 1e-11
    assert largest(func.hessian(loss)(x) - expected) < 1e-11
    assert largest(func.jacrev(func.jacfwd(loss))(x) - expected) < 1e-11
    assert largest(func.jacfwd(func.jacfwd(loss))(x) - expected) < 1e-11


@every_manifold
def test_each_input_of_a_broadcast_call_gets_its_own_gradient(manifold, device):
    x, y = points(manifold, device)

    def expanded(x, y):
        return everything(manifold)(*[part.contiguous() for part in torch.broadcast_tensors(x, y)])

    for pair in ((x[:, None], y[:2]), (x[0], y), (x, y[0])):
        assert largest(gradients(everything(manifold), *pair) - gradients(expanded, *pair)) < 1e-11


# A trace takes seconds for each map of each factor. The two other tests that compile take exp, log and sqdist on the
# factors of this product, and dist and mean on a product.
OTHER_MAPS = ("inner", "riemannian_gradient", "transport", "cdist")
ALL_MAPS = (*OTHER_MAPS, "exp", "log", "dist", "sqdist", "mean")


@pytest.mark.parametrize(
    ("manifold", "names"),
    [(ZOO[-1], OTHER_MAPS), (gm.SPD(4), ALL_MAPS), (gm.SPDLogEuclidean(4), ALL_MAPS)],
    ids=["Product", "SPD(4)", "SPDLogEuclidean(4)"],
)
def test_all_maps_trace_as_one_graph(manifold, names, device):
    def maps(x, y, v):
        arguments = {"inner": (x, v, v), "riemannian_gradient": (x, v), "transport": (x, y, v)}
        arguments |= {"exp": (x, v), "mean": (x,)}
        return torch.cat([getattr(manifold, name)(*arguments.get(name, (x, y))).flatten() for name in names]).sin()

    torch.compiler.reset()
    x, y = points(manifold, device)
    v = manifold.log(x, y) / 3
    traced = torch.compile(maps, fullgraph=True, backend="aot_eager")
    assert largest(gradients(traced, x, y, v) - gradients(maps, x, y, v)) < 1e-11


@pytest.mark.parametrize("manifold", [gm.PoincareBall(5), gm.SPD(2)], ids=label)
def test_compiled_kernels_keep_their_accuracy_at_zero(manifold, device):
    def loss(x, y):
        return manifold.sqdist(manifold.exp(x, manifold.log(x, y) / 2), y)

    torch.compiler.reset()
    x, y = points(manifold, device)
    y = torch.stack([y[0], x[1], x[2] * (1 + 1e-9)])
    assert largest(gradients(torch.compile(loss, fullgraph=True), x, y) - gradients(loss, x, y)) < 1e-13


@every_manifold
def test_no_map_reads_a_value_back_from_the_device(manifold):
    """Meta tensors have no values. Past 3 x 3, eigendecompositions look at theirs."""
    x, y = (point.to("meta") for point in points(manifold, "cpu"))

    def loss(x, y):
        return everything(manifold)(x, y) + manifold.cdist(x, y).sum(-1)

    if getattr(manifold, "n", 0) > 3:
        assert manifold.project_tangent(x, y).is_meta
    else:
        assert gradients(loss, x.float(), y.float()).is_meta


@every_manifold
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_short_floats_and_autocast_keep_the_geometry_precise(manifold, dtype, device):
    x, y = (point.float() for point in points(manifold, device))
    with torch.autocast(device.type, dtype):
        under_autocast = everything(manifold)(x, y) + manifold.cdist(x, y)
    assert torch.equal(under_autocast, everything(manifold)(x, y) + manifold.cdist(x, y))
    x, y = x.to(dtype), y.to(dtype)
    expected = manifold.dist(x.double(), y.double())
    assert manifold.log(x, y).dtype == dtype
    assert largest(manifold.dist(x, y) / expected - 1) <= 2 * torch.finfo(dtype).eps


def test_integer_points_give_float_results():
    assert gm.SPD(2).dist(torch.eye(2).long(), 3 * torch.eye(2).long()).item() == pytest.approx(2**0.5 * math.log(3))
    assert gm.Sphere(1).dist(torch.tensor([1, 0]), torch.tensor([0, 1])).item() == pytest.approx(math.pi / 2)


@every_curved
def test_fixed_curvature_survives_every_conversion(kind, sign):
    manifold = copy.deepcopy(kind(2, sign * 0.1).half().float().double())
    assert manifold.curvature == sign * 0.1
    assert not list(manifold.parameters())


@every_curved
@pytest.mark.parametrize("size", [1e-9, 1e-4, 0.03, 1.0, 50.0])
@pytest.mark.parametrize("name", ["sqdist", "exp", "log"])
def test_gradient_reaches_a_curvature_tensor(kind, sign, size, name, device):
    fixed = kind(3, sign * size)
    x, y = fixed.sample(2, radius=min(1.0, size**-0.5), generator=seeded(), device=device)
    second = fixed.log(x, y) if name == "exp" else y
    with mpmath.workdps(60):
        step = size * mpmath.mpf(10) ** -12
        low, high = (getattr(twin(fixed, sign * size + k * step), name)(x, second) for k in (-1, 1))
        expected = rounded((high - low) / (2 * step))
    curvature = torch.tensor(sign * size, dtype=torch.float64, requires_grad=True)
    (got,) = torch.autograd.grad(getattr(kind(3, curvature), name)(x, second).sum(), curvature)
    rounding = 1e-13 * (size**-0.5 if kind is gm.Sphere else 1)
    assert abs(got - expected.sum()) <= max(rounding, 1e-12) * expected.abs().sum()
    assert curvature.item() == sign * size


@every_curved
def test_learnt_curvature_fits_distances_and_keeps_its_sign(kind, sign):
    truth, model = kind(2, sign * 2.0), kind(2, sign * 0.5, learnable=True)
    x, y = truth.sample(20, generator=seeded()).chunk(2)
    optimiser = torch.optim.Rprop(model.parameters(), step_sizes=(1e-9, 0.1))
    for _ in range(80):
        optimiser.zero_grad()
        (model.dist(x, y) - truth.dist(x, y)).square().sum().backward()
        optimiser.step()
    assert model.curvature.item() == pytest.approx(sign * 2.0, rel=1e-3)
    for _ in range(2):
        optimiser = torch.optim.SGD(model.parameters(), lr=1e6)
        (sign * model.curvature).backward()
        optimiser.step()
        assert sign * model.float().curvature > 0


@every_curved
def test_learnt_curvature_is_saved_copied_and_compiled(kind, sign):
    manifold, file = gm.Product(kind(2, sign * 0.3, learnable=True), gm.SPD(1)), io.BytesIO()
    x, y = (point.float() for point in points(manifold, "cpu"))
    torch.save(manifold.state_dict(), file)
    other = gm.Product(kind(2, learnable=True), gm.SPD(1))
    other.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    assert torch.equal(other.dist(x, y), copy.deepcopy(manifold).dist(x, y))
    assert other.exp(x[0], other.log(x[0], y[0])).dtype == torch.float32

    def loss():
        return other.dist(other.mean(x), y).sum()

    torch.compiler.reset()
    eager, traced = (
        torch.autograd.grad(function(), list(other.parameters()))[0]
        for function in (loss, torch.compile(loss, fullgraph=True, backend="aot_eager"))
    )
    assert traced.item() == pytest.approx(eager.item(), rel=1e-5)


@every_curved
@pytest.mark.parametrize("size", [-1.0, 0.0, math.nan, math.inf, torch.tensor(-2.0)])
def test_curvature_of_the_wrong_sign_states_the_convention(kind, sign, size):
    with pytest.raises(ValueError, match="signed sectional curvature"):
        kind(2, sign * size)
