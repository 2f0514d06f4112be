"""Everything on the device against the CPU, and what a training step waits for. CI runs this on a simulated device."""

import contextlib
import functools
import itertools
import warnings

import pytest
import torch

import geomnn as gm
from tests import simulated
from tests.helpers import BLACK_BOXES, DISK, SPD2, largest, on_disk, seeded
from tests.layers import LAYERS, SEARCHES, make, step
from tests.manifolds.test_manifold_workflows import everything
from tests.zoo import every_manifold

pytestmark = pytest.mark.accelerator
both_dtypes = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)


def agree(found, expected, device, tolerance=None):
    for part, reference in zip(found, expected, strict=True):
        assert (part.device.type, part.dtype) == (device.type, reference.dtype)
        allowed = tolerance or 2000 * torch.finfo(reference.dtype).eps * max(1, largest(reference))
        assert largest(part.cpu() - reference) <= allowed


@contextlib.contextmanager
def waits(device):
    """Yields a list that ends up with an entry for each time that the host waited."""
    if device.type == simulated.NAME:
        with simulated.waits() as log:
            yield log
        return
    if device.type != "cuda":
        pytest.skip(f"torch does not report the waits of {device.type}")
    log = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        torch.cuda.set_sync_debug_mode("warn")
        try:
            yield log
        finally:
            torch.cuda.set_sync_debug_mode("default")
    log += [f"{each.filename}:{each.lineno}" for each in caught if "called a synchronizing" in str(each.message)]


def assert_waits_only_at_factorisations(work, parts, device):
    """Past 3 x 3 an eigendecomposition waits, and one flag read straight after it says if any matrix needs repair.

    ``work`` must have run before, since a first call may fill caches.
    """
    manifolds = [part for part in parts if isinstance(part, gm.Manifold)]
    large = any(getattr(each, "n", 0) * (2 if isinstance(each, gm.Siegel) else 1) > 3 for each in manifolds)
    if large and device.type != simulated.NAME:
        pytest.skip("only the simulated device names the operation that waits")
    with waits(device) as log:
        work()
    allowed = {("_linalg_eigh", "_local_scalar_dense")}
    others = [
        now for before, now in itertools.pairwise(["", *log]) if now != "_linalg_eigh" and (before, now) not in allowed
    ]
    assert (others if large else log) == []


def maps(manifold):
    return lambda x: everything(manifold)(x[:3], x[3:]) + manifold.cdist(x[:3], x[3:]).sum(-1)


@functools.cache
def first_step_of_maps(manifold, dtype, device):
    """The points, and the results. The test of agreement and that of waits share this step."""
    x = manifold.sample(6, radius=0.5, generator=seeded(), dtype=dtype, device=device)
    return x, step(maps(manifold), x)


@functools.cache
def first_step_of_layer(name, dtype, device):
    layer, x = make(name, device, dtype)
    return layer, x, step(layer, x, layer.parameters())


@every_manifold
@both_dtypes
def test_manifolds_agree(manifold, dtype, device):
    def results(where):
        x, stepped = first_step_of_maps(manifold, dtype, where)
        manifold.check_point(x)
        return [x, manifold.origin(dtype=dtype, device=where), manifold.mean(x[:2], [1, 2]), *stepped]

    agree(results(device), results("cpu"), device)


@every_manifold
def test_no_map_waits(manifold, device):
    x, _ = first_step_of_maps(manifold, torch.float32, device)
    assert_waits_only_at_factorisations(lambda: step(maps(manifold), x), [manifold], device)


@pytest.mark.parametrize("name", LAYERS)
@both_dtypes
def test_layers_agree(name, dtype, device):
    found, expected = (first_step_of_layer(name, dtype, where)[2] for where in (device, "cpu"))
    agree(found, expected, device)


@pytest.mark.parametrize("name", [name for name in LAYERS if name not in SEARCHES])
def test_no_training_step_waits(name, device):
    layer, x, _ = first_step_of_layer(name, torch.float32, device)
    parts = [LAYERS[name][0], *layer.modules()]
    assert_waits_only_at_factorisations(lambda: step(layer, x, layer.parameters()), parts, device)


def test_no_factorisation_loops_over_a_batch(device):
    if device.type != simulated.NAME:
        pytest.skip("only the simulated device reports a loop")
    space, ball = gm.SPD(4), gm.ComplexBall(2)
    x, u = space.sample(5, generator=seeded(), device=device), space.boundary.sample(5, generator=seeded()).to(device)
    with waits(device) as log:
        whiten = gm.nn.Whiten(space).to(device).fit(x)
        space.translate_boundary(x[0], u)
        ball.horospherical_chart(x.new_zeros(1, 1), x.new_zeros(1, 3), ball.boundary_rule(2).nodes.to(device))
        torch.linalg.householder_product(*torch.geqrf(x))
    assert [cause for cause in log if cause.startswith("loop")] == ["loop in linalg_householder_product"]
    agree([whiten.factor], [gm.nn.Whiten(space).fit(x.cpu()).factor], device)


@pytest.mark.parametrize("n", [1, 2, 5])
def test_moved_flags_agree(n, device):
    """The signs of a flag's rows are arbitrary, so its horospheres are compared."""
    space = gm.SPD(n)
    x, u = space.sample(4, radius=3, generator=seeded()), space.boundary.sample(4, generator=seeded())

    def results(where):
        def heights(x):
            return space.composite_distance(x, space.translate_boundary(x[0], u.to(where)))

        return step(heights, x.to(where))

    agree(results(device), results("cpu"), device)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("width", [1, 4, 9])
def test_convolutions_agree(width, device):
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        net, x = gm.nn.SpectralConvolution((3, 2), width), torch.randn(2, 3, 6)
    expected = step(net, x, net.parameters())
    agree(step(net.to(device), x.to(device), net.parameters()), expected, device)


def test_a_large_batch_is_factorised_in_parts(device):
    """cuSOLVER refuses about 32,000 matrices at once."""
    scales = torch.linspace(1, 2, 40_000, dtype=torch.float64).view(2, -1, 1, 1)
    x = scales * gm.SPD(4).sample(1, generator=seeded())
    agree([gm.manifolds.logm(x.to(device))], [gm.manifolds.logm(x)], device)


SPACES = {
    **BLACK_BOXES,
    "hyperboloid": (gm.Hyperboloid(2, -2), gm.targets.sech(gm.Hyperboloid(2, -2), 8)),
    "plane": (gm.Euclidean(2), gm.targets.heat_kernel(gm.Euclidean(2))),
    "known on spd": (SPD2, gm.targets.wishart(SPD2, 3)),
}


@pytest.mark.parametrize("name", SPACES)
def test_transforms_agree(name, device):
    space, f = SPACES[name]

    def results(where):
        x, u = space.sample(4, generator=seeded(), device=where), space.boundary_rule(3).nodes.to(where)
        lam = torch.linspace(0.3, 2, 3 * space.rank, dtype=torch.float64, device=where).view(3, -1)
        fhat = gm.helgason_transform(space, f, tol=1e-4, device=where)
        transform = gm.ridgelet_transform(space, f, gm.GaussianDerivative(4, 1.5), tol=1e-4, device=where)
        harmonic = space.plancherel(lam), space.spherical_function(lam, x[:3]), space.composite_distance(x[:3], u)
        return [*harmonic, fhat(lam, u), fhat.invert(x), transform(lam, u, lam[:, 0])]

    agree(results(device), results("cpu"), device, 1e-4)


@pytest.mark.parametrize(
    ("name", "activation"), [*[(name, "tanh") for name in SPACES], ("disk", "relu"), ("disk", "gaussian")]
)
def test_reconstructions_agree(name, activation, device):
    """Rounding may tip a choice of grid, so the two networks need only be as near as their errors say."""
    space, f = SPACES[name]
    x = space.sample(50, radius=0.5, generator=seeded())
    here, there = (
        gm.reconstruct(space, f, radius=0.5, tol=1e-3, activation=activation, device=where) for where in ("cpu", device)
    )
    assert {part.device.type for part in (*there.network.buffers(), *there.network.neurons())} == {device.type}
    for dtype in (torch.float64, torch.float32):
        agree([there.network(x.to(device, dtype))], [here.network(x.to(dtype))], device, here.error + there.error)
    x = x[:3].to(device)
    agree([there.network(x, literal=True)], [there.network(x).cpu()], device, 1e-10)


@both_dtypes
def test_a_constructed_network_moves_with_its_gradient(dtype, device):
    """The points lie on both sides of the rim, so some read the tables and some sum the neurons."""
    network = gm.reconstruct(DISK, on_disk, radius=0.5, tol=1e-2).network.to(dtype)
    x = DISK.sample(20, radius=0.7, generator=seeded(), dtype=dtype)
    expected = step(network, x)
    agree(step(network.to(device), x.to(device)), expected, device)


def test_syntheses_agree(device):
    def gamma(a, u, b):
        return torch.exp(-(a[..., 0] ** 2) - b**2) * (2 + u[..., 0])

    grid, x = gm.Grid(boundary=8, scale_step=0.3, scale_max=6), DISK.sample(5, generator=seeded())
    there, here = (gm.synthesize(DISK, gamma, grid, activation="gaussian", device=where) for where in (device, "cpu"))
    agree([there(x.to(device))], [here(x)], device)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *[("disk", {"method": method}) for method in gm.approximation.METHODS],
        ("disk", {"points": DISK.sample(60, generator=seeded())}),
        ("spd", {"method": "refined"}),
    ],
    ids=lambda value: value if isinstance(value, str) else value.get("method", "points"),
)
def test_approximations_are_as_near_to_the_target_as_they_say(name, options, device):
    """A search is chaotic, so its network is judged by the target and not by the CPU's network."""
    space, f = BLACK_BOXES[name]
    x = options.get("points", space.sample(200, radius=0.4, generator=seeded()))
    size = {"width": 20} if options.get("method") == "sampling" else {"tol": 0.1}
    ball = {} if "points" in options else {"radius": 0.4}
    result = gm.approximate(space, f, device=device, **ball, **size, **options)
    assert {part.device.type for part in result.network.neurons()} == {device.type}
    agree([result.network(x.to(device))], [f(x)], device, size.get("tol", 1.01 * result.error))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda x: x * torch.ones(2, dtype=x.dtype), "all tensors"),
        (lambda x: torch.from_numpy(x.numpy()), "numpy"),
        (lambda x: torch.cat([x, torch.zeros(1, 2)])[:-1], "all tensors"),
        (lambda x: x + 0 * torch.rand(2, generator=seeded(), device=x.device), "generator"),
        (lambda x: x.cpu()[torch.arange(len(x), device=x.device)], "device|all tensors"),
    ],
    ids=["constant", "numpy", "cat", "generator", "index"],
)
def test_a_planted_fault_is_caught(fault, message, device, monkeypatch):
    right = gm.PoincareBall.composite_distance
    monkeypatch.setattr(
        gm.PoincareBall,
        "composite_distance",
        lambda space, x, u: right(space, x, fault(u.reshape(-1, 2)).view(u.shape)),
    )
    assert gm.reconstruct(DISK, on_disk, radius=0.5, tol=0.1).converged
    with pytest.raises((RuntimeError, TypeError), match=message):
        gm.reconstruct(DISK, on_disk, radius=0.5, tol=0.1, device=device)


@pytest.mark.parametrize(
    "fault",
    [lambda x: float(x[0]), lambda x: x[x > 0], lambda x: x.new_tensor([1.0]), lambda x: x.tolist()],
    ids=["number", "mask", "upload", "list"],
)
def test_a_planted_wait_is_caught(fault, device):
    x = torch.ones(3, device=device)
    with pytest.raises(AssertionError):
        assert_waits_only_at_factorisations(lambda: fault(x), [DISK], device)
