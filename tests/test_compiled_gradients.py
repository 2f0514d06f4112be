"""Compiled gradients equal eager ones, for every map of every manifold. ``test_device.py`` has those of every layer.

Most cases need ``--slow``, and ``.ci/oldest`` runs them all on the oldest torch. The widest sweep stops after torch's
first stage, which captures the graph and the hand-written backward passes, at a quarter of the cost. The later stages
see the maps in combination, here and in ``test_manifold_workflows.py``.
"""

import pytest
import torch

import geomnn as gm
from tests.helpers import DISK, seeded
from tests.layers import Quadrant, make
from tests.zoo import ZOO, label, maps_with_arguments

# One of each code path: matrices up to 3 x 3 are unrolled, SPD(2) has closed forms, and a learnt curvature is a tensor.
QUICK = [gm.PoincareBall(6, -1.7)]
SLOW = [
    gm.Euclidean(3),
    gm.Sphere(2, 0.3),
    gm.Sphere(2, learnable=True),
    gm.PoincareBall(2),
    gm.PoincareBall(3, learnable=True),
    gm.Hyperboloid(3, -0.6),
    gm.Hyperboloid(2, learnable=True),
    gm.ComplexBall(2),
    gm.SPD(2),
    gm.SPD(3),
    gm.SPD(4),
    gm.HPD(2),
    gm.HPD(3),
    gm.Siegel(1),
    gm.Siegel(2),
    gm.SPDLogEuclidean(2),
    gm.SPDLogEuclidean(4),
    gm.Product(gm.PoincareBall(2), gm.SPD(1)),
    gm.Product(gm.Sphere(1), gm.Euclidean(1)),
]
# These check their points' values, so they cannot be one graph.
EAGER_ONLY = ("check_point", "check_boundary", "spherical_function")
# These serve the transforms, at a fixed curvature.
EAGER_ONLY += ("translate", "translate_boundary", "radial_coordinates")
TOLERANCE = {torch.float64: 1e-10, torch.float32: 1e-4}


def value_and_gradients(function, arguments, parameters=()):
    arguments = [argument.detach().clone().requires_grad_() for argument in arguments]
    value = function(*arguments)
    value = torch.cat([part.flatten() for part in (value if isinstance(value, list) else [value])])
    weights = torch.rand(value.shape, generator=seeded(), dtype=value.dtype).to(value.device)
    return [value.detach(), *torch.autograd.grad(value, [*arguments, *parameters], weights, materialize_grads=True)]


def assert_compiled_agrees(name, function, arguments, parameters=(), backend="eager", fullgraph=True):
    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=fullgraph, backend=backend)
    found, expected = (value_and_gradients(each, arguments, parameters) for each in (compiled, function))
    assert any(gradient.abs().max() > 0 for gradient in expected[1:]), name
    tolerance = TOLERANCE[arguments[0].dtype]
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance, msg=lambda text: f"{name}: {text}")


def differentiable_maps(manifold, dtype, device):
    for name, arguments in maps_with_arguments(manifold).items():
        # In flat space the amplitude is constant.
        if name not in EAGER_ONLY and (name != "amplitude" or manifold.varrho.any()):
            yield name, getattr(manifold, name), [argument.to(device, dtype) for argument in arguments.values()]


def test_every_kind_of_manifold_is_listed():
    assert {type(manifold) for manifold in QUICK + SLOW} == {type(manifold) for manifold in ZOO}


@pytest.mark.parametrize("manifold", QUICK + [pytest.param(each, marks=pytest.mark.slow) for each in SLOW], ids=label)
def test_each_map_has_its_eager_gradients(manifold, device):
    for name, function, arguments in differentiable_maps(manifold, torch.float64, device):
        assert_compiled_agrees(name, function, arguments, list(manifold.parameters()))


@pytest.mark.slow
@pytest.mark.parametrize("manifold", [gm.PoincareBall(6), gm.SPD(4)], ids=label)
def test_each_hand_written_backward_pass_agrees_in_float32(manifold, device):
    for name, function, arguments in differentiable_maps(manifold, torch.float32, device):
        if name in ("exp", "log", "dist", "sqdist", "cdist"):
            assert_compiled_agrees(name, function, arguments, backend="aot_eager")


@pytest.mark.slow
def test_each_map_of_a_users_manifold_has_its_eager_gradients(device):
    for name, function, arguments in differentiable_maps(Quadrant(), torch.float64, device):
        assert_compiled_agrees(name, function, arguments, fullgraph=name != "mean")


@pytest.mark.slow
def test_a_search_and_a_constructed_network_have_their_eager_gradients(device):
    layer, x = make("searched pseudo-hyperplanes on Product(2)", device, torch.float64)
    assert_compiled_agrees("searched", layer, [x], list(layer.parameters()), fullgraph=False)
    network = gm.reconstruct(DISK, gm.targets.bump(DISK), radius=0.5, tol=1e-2, device=device).network
    x = DISK.sample(5, radius=0.5, generator=seeded(), device=device)
    assert_compiled_agrees("constructed", lambda x: network(DISK.exp(x, -x / 2)), [x])


@pytest.mark.slow
@pytest.mark.parametrize("n", [2, 4])
@pytest.mark.parametrize("name", ["expm", "logm", "sqrtm"])
def test_matrix_functions_have_their_eager_gradients(name, n, device):
    assert_compiled_agrees(name, getattr(gm.manifolds, name), [gm.SPD(n).sample(3, generator=seeded(), device=device)])


@pytest.mark.slow
@pytest.mark.parametrize("manifold", [gm.PoincareBall(16), gm.SPD(4)], ids=label)
def test_generated_kernels_have_the_eager_gradients(manifold, device):
    def round_trip(x, y):
        return manifold.cdist(manifold.exp(x, manifold.log(x, y) / 3), y)

    points = manifold.sample(6, generator=seeded(), device=device).chunk(2)
    assert_compiled_agrees("exp, log and cdist", round_trip, points, backend="inductor")
