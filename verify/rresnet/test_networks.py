"""Whole networks in torch, against the paper's equations evaluated in mpmath with the same weights."""

import functools

import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn import exact
from verify.claims import FLOAT64, HOLDS, OURS, RRESNET, claim
from verify.rresnet import twins
from verify.rresnet.references import gradients, precise, relative_error, residual_network

METRICS = ["SPD", "SPDLogEuclidean"]


def error(model, on, device):
    """On points that the network moves by a good distance, so that it cannot pass by standing still."""
    points = on.manifold.sample(4, radius=1.5)
    found = model.module.to(device)(points.to(device))
    assert found.shape != points.shape or twins.largest_error(found, lambda x: x, points) > 0.1
    return twins.largest_error(found, model.reference, points)


def horosphere_layer(on):
    return twins.induced(on, twins.horospheres(on, twins.boundary_points(on, 3)))


@claim(
    RRESNET,
    "Section 4.1",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="one random network for each case, at 4 random points within distance 1.5 of the origin",
)
@pytest.mark.parametrize(
    ("space", "designs"),
    [(("PoincareBall", 3, -0.5), [horosphere_layer, twins.embedded] * 2), (("Sphere", 3, 2.0), [twins.embedded] * 4)],
    ids=["ball", "sphere"],
)
def test_network_on_a_model_space(space, designs, device, bound, measured):
    """Four of our layers compute equation 4: horosphere and embedded fields on a 3-ball of curvature $-1/2$, and the
    embedded field of equation 18 on a 3-sphere of curvature 2.
    """
    on = twins.space(*space)
    assert measured(error(twins.network(on, [make(on) for make in designs]), on, device)) < bound


@claim(
    RRESNET,
    "Appendix B.2",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="one random network for each case, at 4 random points within distance 1.5 of the origin",
)
@pytest.mark.parametrize("metric", METRICS)
def test_network_of_the_four_spd_designs(metric, device, bound, measured):
    """On SPD(3), under either metric, a layer of each of the four designs in turn computes equations 4 and 13 to 17."""
    on = twins.space(metric, 3)
    fields = [make(on) for make in (twins.embedded, twins.structured, twins.constant, twins.spectral)]
    assert measured(error(twins.network(on, fields), on, device)) < bound


@claim(
    RRESNET,
    "Appendix B.2",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="one random network for each case, at 4 random points within distance 1.5 of the origin",
)
def test_log_coordinates_give_the_printed_step(device, bound, measured):
    r"""With `log_coordinates=True`, layers of the four designs on SPD(3) take the step $\exp(\log X + V)$
    of Table 5.
    """
    on = twins.space("SPDLogEuclidean", 3)
    designs = twins.embedded, twins.structured, twins.constant, twins.spectral
    fields = [make(on, log_coordinates=True) for make in designs]

    def printed(x):
        for field in fields:
            x = exact.expm(exact.logm(x) + field.reference(x))
        return x

    assert measured(error(twins.network(on, fields)._replace(reference=printed), on, device)) < bound


@claim(
    RRESNET,
    "Section 4.1",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="one random network for each case, at 4 random points within distance 1.5 of the origin",
)
@pytest.mark.parametrize("metric", METRICS)
def test_network_that_changes_manifold(metric, device, bound, measured):
    """Under either metric, a BiMap from SPD(5) to SPD(3), design 4 and an eigenvalue field compute equation 8."""
    source, on = twins.space(metric, 5), twins.space(metric, 3)
    fields = [twins.spectral(on), twins.induced(on, twins.eigenvalues(on))]
    bimap = gm.nn.BiMap(source.manifold, on.manifold).double()
    bimap.weight = stiefel = torch.linalg.qr(torch.randn(5, 3, dtype=torch.float64)).Q

    def reference(x):
        base = precise(stiefel).T @ x @ precise(stiefel)
        return residual_network(on.reference, [field.reference for field in fields], base)

    model = gm.nn.RResNet([field.module for field in fields], [bimap, None])
    assert measured(error(twins.Twin(model, reference), source, device)) < bound


@claim(
    RRESNET,
    "Proposition 2",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="one random network for each case, at 4 random points within distance 1.5 of the origin",
)
def test_mobius_modules_collapse(device, bound, measured):
    r"""On a 5-ball of curvature $-1/2$, 32 of our Möbius layers, one singular, compute
    $\exp_0(M_{32} \cdots M_1 \log_0 x)$.
    """
    on = twins.space("PoincareBall", 5, -0.5)
    layers = [gm.nn.MobiusLinear(on.manifold, on.manifold, bias=False).double() for _ in range(32)]
    matrices = (torch.linalg.qr(torch.randn(32, 5, 5)).Q + torch.randn(32, 5, 5) / 10).double()
    matrices[0, :, 0] = 0
    with torch.no_grad():
        for layer, matrix in zip(layers, matrices, strict=True):
            layer.weight.copy_(matrix)
    origin, product = on.reference.origin(), functools.reduce(np.matmul, precise(matrices)[::-1])
    model = torch.nn.Sequential(*layers)
    collapsed = twins.Twin(model, lambda x: on.reference.exp(origin, product @ on.reference.log(origin, x)))
    assert measured(error(collapsed, on, device)) < bound
    zero_and_kernel = torch.tensor([[0, 0, 0, 0, 0], [0.5, 0, 0, 0, 0]], dtype=torch.float64, device=device)
    assert not model(zero_and_kernel).any()


@claim(
    RRESNET,
    "Section 6",
    verdict=HOLDS,
    method=FLOAT64,
    bound=1e-13,
    role=OURS,
    sample="one random network for each of the powers 1 and 3, at 6 random points of the disk",
)
@pytest.mark.parametrize("power", [1, 3])
def test_graph_network(power, device, bound, measured):
    """On six nodes in the ball, two layers of our G-RResNet multiply the horosphere features by a power of $A$ before
    the net. For $A$ we take the adjacency matrix with self-loops, each row divided by its sum.
    """
    on, edges = twins.space("PoincareBall", 2, -1.0), torch.tensor([[0, 0, 1, 2, 3], [1, 2, 2, 3, 4]])
    adjacency = np.eye(6, dtype=int)
    adjacency[*edges] = adjacency[*edges.flip(0)] = 1
    mixing = np.linalg.matrix_power(precise(adjacency) / adjacency.sum(1, keepdims=True), power)
    layers = [(twins.horospheres(on, twins.boundary_points(on, 3)), twins.perceptron(3)) for _ in range(2)]
    model = gm.nn.RResNet([twins.induced(on, *layer, graph_power=power).module for layer in layers])
    points = on.manifold.sample(6, radius=1.5)
    nodes = precise(points)
    for features, net in layers:
        mixed = mixing @ np.array([features.reference(x) for x in nodes])
        own = [gradients(on.reference, features.reference, x) for x in nodes]
        nodes = [on.reference.exp(x, net.reference(f) @ g) for x, f, g in zip(nodes, mixed, own, strict=True)]
    assert measured(relative_error(model.to(device)(points.to(device), edges.to(device)), nodes)) < bound
