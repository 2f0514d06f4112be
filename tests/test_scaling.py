"""The size limits of constructed and fitted networks, and the memory of their gradients."""

import pytest
import torch

import geomnn as gm

DISK = gm.PoincareBall(2)


def untouched(x):
    pytest.fail("a request past a limit must be refused before any work")


@pytest.mark.parametrize(
    ("build", "space", "options", "kind", "message"),
    [
        (gm.reconstruct, DISK, {"radius": 30}, ValueError, "past the limit of max_width=1,000,000,000"),
        (gm.reconstruct, DISK, {"max_width": 10}, ValueError, "past the limit of max_width=10;"),
        (gm.reconstruct, gm.Euclidean(6), {"radius": 0.1}, NotImplementedError, "at most 5 dimensions"),
        (gm.reconstruct, gm.PoincareBall(13), {"grid": gm.Grid()}, ValueError, "dimension 13, .* limited to 12"),
        (gm.approximate, DISK, {"radius": 20}, ValueError, "too near the boundary"),
        (gm.approximate, DISK, {"width": 3000}, ValueError, "raise max_width"),
        (gm.approximate, DISK, {"width": 10_001, "max_width": 10**6}, ValueError, "limit of 10,000"),
        (gm.approximate, gm.PoincareBall(2049), {}, ValueError, "dimension 2,049, .* limited to 2,048"),
    ],
)
def test_a_request_past_a_limit_is_refused_before_f_is_called(build, space, options, kind, message):
    with pytest.raises(kind, match=message):
        build(space, untouched, **options)


@pytest.mark.parametrize("method", ["ridgelet", "sampling", "importance"])
@pytest.mark.filterwarnings("ignore:.*orders of magnitude")
def test_a_quadrature_in_many_dimensions_is_refused(method):
    with pytest.raises(ValueError, match='use method="auto"'):
        gm.approximate(gm.PoincareBall(256), lambda x: x[:, 0], radius=10, method=method)


@pytest.mark.parametrize("literal", [False, True])
def test_the_gradient_of_a_constructed_network_keeps_only_a_few_numbers_for_each_point(literal, device):
    bump = gm.targets.bump(DISK, 3, [0.3, 0.1])
    network = gm.reconstruct(DISK, bump, tol=1e-6, device=device).network
    count, kept = 500 if literal else 20_000, []
    x = DISK.sample(count, generator=torch.Generator().manual_seed(0), device=device).requires_grad_()
    with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t.numel()) or t, lambda t: t):
        values = network(x, literal=literal)
    assert sum(kept) < 10 * count
    weights = torch.linspace(-1, 1, count).to(values)
    found, expected = (torch.autograd.grad(v, x, weights)[0] for v in (values, bump.f(x)))
    assert (found - expected).abs().max() < 1e-4
    assert torch.autograd.gradgradcheck(lambda x: network(x, literal=literal), x[:2].detach().requires_grad_())


def test_a_compiled_model_has_a_constructed_network_as_one_operator(device):
    bump = gm.targets.bump(DISK, 3, [0.3, 0.1])
    network, operations = gm.reconstruct(DISK, bump, tol=1e-3, device=device).network, []

    def backend(graph, inputs):
        operations.extend(node.name for node in graph.graph.nodes if node.op.startswith("call"))
        return graph

    torch.compiler.reset()
    x = DISK.sample(50, generator=torch.Generator().manual_seed(0), device=device).requires_grad_()
    values = torch.compile(lambda x: network(x / 2).sin(), fullgraph=True, backend=backend)(x)
    assert len(operations) < 10
    expected = bump.f(x / 2).sin()
    assert (values - expected).abs().max() < 1e-3
    found, slope = (torch.autograd.grad(v.sum(), x)[0] for v in (values, expected))
    assert (found - slope).abs().max() < 1e-2
