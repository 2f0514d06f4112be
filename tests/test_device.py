"""What prepares for an accelerator and shows on any device: compilation, autocast, and the options of pytest."""

import re
from pathlib import Path

import pytest
import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch._inductor.utils import is_cudagraph_unsafe_fx_node
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils.flop_counter import FlopCounterMode

import geomnn as gm
from geomnn import nn
from geomnn._numerics.matrices import householder_qr
from tests import bare
from tests.helpers import DISK, largest, on_disk, seeded
from tests.layers import BALL, COUNT, FLAT, LAYERS, SEARCHES, make, step
from tests.simulated import WAITING
from tests.testing.test_check_manifold import Positive

ROOT = Path(__file__).parent.parent


def test_every_kind_of_layer_is_listed():
    listed = {kind for name in LAYERS for module in make(name)[0].modules() for kind in type(module).__mro__}
    assert {name for name in nn.__all__ if getattr(nn, name) not in listed} == {"Graph", "QuadratureNetwork"}


def sampled(name):
    """Tracing takes up to half a minute. Other files trace more fields, and all the maps, in every run."""
    quick = name.startswith(("own manifold", "standardize", "chain", "ReEig on SPD(4)"))
    return pytest.param(name, marks=() if quick else pytest.mark.slow)


def traced_step(function, x, parameters=()):
    """A compiled step, and the operations of its two graphs at which the host would wait for a device."""
    waits = set()

    def record(graph, _):
        for node in graph.graph.nodes:
            # An operation with side effects, such as a check that may raise, is an argument of its node.
            for op in filter(lambda op: isinstance(op, torch._ops.OpOverload), (node.target, *node.args)):
                needs_values = free_unbacked_symbols(node.meta.get("val"))
                if op._opname in WAITING or op.namespace == "geomnn" or needs_values:
                    waits.add(op)
        return make_boxed_func(graph)

    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, backend=aot_autograd(fw_compiler=record))
    return step(compiled, x, parameters), waits


@pytest.mark.parametrize("name", [sampled(name) for name in LAYERS if "searched" not in name])
def test_a_training_step_is_one_graph_that_does_not_wait(name, device):
    layer, x = make(name, device, torch.float64)
    found, waits = traced_step(layer, x, layer.parameters())
    torch.testing.assert_close(found, step(layer, x, layer.parameters()), rtol=1e-10, atol=1e-11)
    space = LAYERS[name][0]
    size = getattr(space, "n", 0) * (2 if isinstance(space, gm.HPD | gm.Siegel) else 1)
    factorisations = {"eigh", "gram_eigen", "repair_eigen"} if size > 3 else set()
    assert {op._opname for op in waits} <= ({"mean_search", "mean_solve"} if name in SEARCHES else factorisations)
    assert all(torch.Tag.cudagraph_unsafe in op.tags for op in waits)


@pytest.mark.parametrize(
    "name", ["eigh", "gram_eigen", "repair_eigen", "mean_search", "mean_solve", "quadrature_network"]
)
def test_an_operation_that_waits_is_kept_out_of_cuda_graphs(name):
    node = torch.fx.Graph().call_function(getattr(torch.ops.geomnn, name).default)
    assert is_cudagraph_unsafe_fx_node(node)


@pytest.mark.parametrize("name", ["eigh", "gram_eigen"])
@pytest.mark.parametrize("vectors", [False, True])
def test_a_decomposition_returns_what_it_tells_the_compiler(name, vectors, device):
    x = gm.SPD(4).sample(3, generator=seeded(), device=device)
    torch.library.opcheck(getattr(torch.ops.geomnn, name), (x, vectors), test_utils=("test_schema", "test_faketensor"))


@pytest.mark.parametrize("name", ["eigh", "gram_eigen", "mean_search", "mean_solve"])
def test_an_operation_conjugates_under_a_dispatch_mode(name, device):
    """The first call of a compiled graph runs under one."""
    x = gm.HPD(4).sample(3, generator=seeded(), device=device)
    weights = x.new_full((3,), 1 / 3)
    arguments = {
        "mean_search": ("HPD", 4, [], x, weights),
        "mean_solve": ("HPD", 4, [], x, weights, x[0], x[1]),
    }.get(name, (torch.view_as_complex(x), True))
    operation = getattr(torch.ops.geomnn, name)
    with FlopCounterMode(display=False):
        found = operation(*arguments)
    torch.testing.assert_close(found, operation(*arguments))


@pytest.mark.parametrize("shape", [(1, 1), (4, 2), (5, 5), (12, 6)])
def test_the_batched_qr_is_accurate_row_by_row(shape):
    """The rows fall by a factor of 1e15 each, as in a long step on Siegel's space."""
    sizes = 10.0 ** (100 - 15 * torch.arange(shape[0], dtype=torch.float64))[:, None]
    matrix = sizes * torch.randn(3, 4, *shape, dtype=torch.float64, generator=seeded())
    q, r = householder_qr(matrix)
    assert torch.equal(r, r.triu())
    assert largest(q.mT @ q - torch.eye(shape[1])) < 1e-14
    assert largest((q @ r - matrix) / sizes) < 1e-12


def test_the_spectral_convolution_does_not_reach_cudnn():
    """It would compute in TF32."""
    net = nn.SpectralConvolution().to("meta")
    graph = make_fx(net)(torch.ones(2, 6, device="meta")).graph
    assert not [node for node in graph.nodes if "convolution" in str(node.target)]


@pytest.mark.parametrize(
    "fault",
    [lambda x: x * (x > 0).sum().item(), lambda x: x[x > 0], torch.linalg.eigvalsh, torch.linalg.cholesky],
    ids=["number", "mask", "eigenvalues", "checked factor"],
)
def test_a_wait_inside_one_graph_is_seen(fault, device):
    """``fullgraph=True`` alone would let each of these pass."""
    assert traced_step(lambda x: fault(x), torch.eye(2, device=device))[1]


@pytest.mark.slow
def test_a_horosphere_block_compiles_to_kernels_that_agree(device):
    layer, x = make("horospheres on PoincareBall(6)", device)
    torch.compiler.reset()
    found = step(torch.compile(layer, fullgraph=True), x, layer.parameters())
    torch.testing.assert_close(found, step(layer, x, layer.parameters()), rtol=1e-4, atol=1e-5)


def under_autocast(function, device, dtype=torch.bfloat16):
    def run(x):
        with torch.autocast(device.type, dtype):
            return function(x)

    return run


@pytest.mark.parametrize("name", LAYERS)
def test_autocast_leaves_points_in_float32(name, device):
    layer, x = make(name, device)
    found = step(under_autocast(layer, device), x, layer.parameters())
    if "decoder" not in name:
        assert found[0].dtype == torch.float32
    expected = step(layer, x, layer.parameters())
    for parts in (slice(1), slice(1, None)):
        got, want = (torch.cat([part.flatten() for part in results[parts]]) for results in (found, expected))
        assert (got - want).norm() <= 0.05 * want.norm()


def test_short_floats_from_a_layer_under_autocast_become_float32_points(device):
    for layer in (nn.FromEuclidean(6, BALL), nn.MobiusLinear(BALL, BALL, bias=False)):
        x = torch.full((2, 6), 0.1, dtype=torch.bfloat16, device=device)
        assert under_autocast(layer.to(device), device)(x).dtype == torch.float32
        assert layer(x).dtype == torch.bfloat16


def test_autocast_does_lower_the_nets(device):
    layer = nn.LinearDecoder(FLAT, 2).to(device)
    assert under_autocast(layer, device)(torch.ones(2, 5, device=device)).dtype == torch.bfloat16


GEOMETRY = {
    "horospheres": lambda: nn.RResNet([nn.InducedField(nn.Horospheres(BALL, 4))]),
    "flat horospheres": lambda: nn.Horospheres(FLAT, 4),
    "hyperplanes": lambda: nn.Hyperplanes(FLAT, 4),
    "waves": lambda: nn.LaplaceEigenfunctions(FLAT, 4),
    "network": lambda: nn.HorosphericalNetwork(BALL, 4),
}


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
@pytest.mark.parametrize("name", GEOMETRY)
def test_autocast_changes_no_digit_of_the_geometry(name, compiled, device):
    """The compiler traces the backward pass under the autocast of the forward pass."""
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        layer = GEOMETRY[name]().to(device)
    manifold = next(module for module in layer.modules() if isinstance(module, gm.Manifold))
    x = manifold.sample(COUNT, generator=seeded(), dtype=torch.float32, device=device)
    torch.compiler.reset()
    run = torch.compile(layer, fullgraph=True, backend="aot_eager") if compiled else layer
    found = step(under_autocast(run, device), x, layer.parameters())
    torch.testing.assert_close(found, step(layer, x, layer.parameters()), rtol=1e-5, atol=1e-5)


def test_autocast_changes_no_digit_of_a_constructed_network_or_of_an_inherited_map(device):
    network = gm.reconstruct(DISK, on_disk, radius=0.5, tol=1e-2, device=device).network.float()
    x = DISK.sample(COUNT, generator=seeded(), dtype=torch.float32, device=device)
    for function in (network, lambda x: Positive().riemannian_gradient(1 + x, x)):
        assert torch.equal(under_autocast(function, device)(x), function(x))


def bare_pytest(*options):
    """As on a machine that has only the few libraries which docs/gpu.md asks for."""
    command = ["python", "-m", "pytest", "-q", "-rsf", "--disable-plugin-autoload", "-pno:cacheprovider", *options]
    return bare.run(command, cwd=ROOT, capture_output=True, text=True)


SAMPLE = "((float32 or waits) and not Product) or wait_is or numpy or disk-tanh or disk-greedy"
SAMPLE += " or loops or flags or convolutions or small_fit or large_fit"


@pytest.mark.parametrize("chosen", [SAMPLE, pytest.param("", marks=pytest.mark.slow)], ids=["sample", "all"])
def test_all_is_collected_with_few_libraries_and_agrees_on_a_simulated_device(chosen, device):
    if device.type != "cpu":
        pytest.skip("this run has a device of its own")
    run = bare_pytest("--device=simulated", "--assert=plain", "-m", "accelerator", "-k", chosen)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "needs flint, which is not installed" in run.stdout
    assert int(re.search(r"(\d+) passed", run.stdout)[1]) > 2 * len(LAYERS), run.stdout


def test_a_device_that_is_not_there_takes_one_line():
    run = bare_pytest("--device=cuda:99")
    (line,) = (run.stdout + run.stderr).strip().splitlines()
    assert run.returncode == pytest.ExitCode.USAGE_ERROR
    assert "cannot compute in float64 on device 'cuda:99'" in line
