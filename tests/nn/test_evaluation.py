"""A constructed network at many points: by panels, on an accelerator's path, and in a compiled graph."""

import copy
import functools

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad
from torch.func import functional_call, grad, hessian, vmap

import geomnn as gm
from benchmarks.launches import Count
from geomnn._numerics import blocks, chebyshev, profiles
from geomnn.nn import _panel_sum
from tests.helpers import DISK, SPD2, at_distance, largest, neuron_sum, polar, seeded
from tests.layers import step
from tests.saved_networks import quadrature_mixed, synthesis

GRID = {"boundary": 4, "scale_step": 0.5, "scale_max": 2, "bias_step": 0.5}


def few_mixed():
    """Twenty of the thousand boundary points, so that the sum over the neurons is quick."""
    net, inputs = quadrature_mixed()
    net.u, net._sums.mixing = net.u[::50], net._sums.mixing[::50]
    net(*inputs)
    return net, inputs


RANK_ONE = {
    "disk": lambda: synthesis(DISK, "tanh", center=polar(1.2, 1.0), **GRID),
    "complex": lambda: synthesis(DISK, "gaussian", 1 - 2j, **GRID),
    "mixed": few_mixed,
    "hyperboloid": lambda: synthesis(gm.Hyperboloid(3, -0.6), "softplus", **GRID),
    "large ball": lambda: synthesis(gm.PoincareBall(2, -9.0), "tanh", radius=2.0, **GRID),
    "nearly flat": lambda: synthesis(gm.PoincareBall(2, -1e-10), "tanh", **GRID),
    "complex ball": lambda: synthesis(gm.ComplexBall(2), "tanh", radius=0.5, **GRID),
}
OTHERS = {
    "cube": lambda: synthesis(SPD2, "gaussian", 1 - 2j, radius=0.3, scale_base=0.1, scale_max=0.1),
    "knots": lambda: synthesis(DISK, "relu", knot_step=0.5, **GRID),
}


@functools.cache
def built(kind):
    return (RANK_ONE | OTHERS)[kind]()[0]


def probes(net):
    """From the centre to the last distance that the tables serve, and one beyond."""
    shares = (0, 0.2, 0.7, 1.0099, 1.3)
    return torch.cat([at_distance(net.space, 2, share * net.radius, net.center.cpu()) for share in shares])


def slope(function, x):
    x = x.detach().requires_grad_()
    values = function(x)
    return torch.autograd.grad(values.real.sum() + 2 * (values.imag.sum() if values.is_complex() else 0), x)[0]


def assert_is_the_sum_of_its_neurons(net, x):
    """Rounding is relative to the coefficients, times the largest ``exp(varrho . <x,u>)``."""
    height = net.space.composite_distance(x.to(net.u), net.u[:, None]).cpu()
    size = float(net.neurons()[3].abs().sum()) * largest(net.space.amplitude(height))
    assert largest(net(x) - neuron_sum(net, x)) <= 2e-14 * size
    expected = slope(lambda x: neuron_sum(net, x), x)
    assert largest(slope(net, x) - expected) <= 1e-11 * largest(expected)


@pytest.fixture(params=[1, 2], ids=["one thread", "threads"])
def panels(request, monkeypatch):
    """Panels serve any number of points. Returns a list that grows as they do."""
    monkeypatch.setattr(torch, "get_num_threads", lambda: request.param)
    used, piecewise = [], _panel_sum._piecewise
    monkeypatch.setattr(_panel_sum, "_LEAST_POINTS", 0)
    monkeypatch.setattr(_panel_sum, "_LEAST_PAIRS", 0)
    monkeypatch.setattr(_panel_sum, "_PRODUCT_TIME", 1e-4)
    monkeypatch.setattr(_panel_sum, "_LARGEST_EXPANSION", 1 << 20)
    monkeypatch.setattr(_panel_sum, "_piecewise", lambda *given: used.append(given[0].shape) or piecewise(*given))
    return used


@pytest.mark.parametrize("kind", RANK_ONE)
def test_panels_give_the_sum_of_the_neurons_and_its_gradient(kind, panels, device, monkeypatch):
    monkeypatch.setattr(blocks, "_CPU_BLOCK", 4000)
    monkeypatch.setattr(_panel_sum, "_POINT_COST", 500)
    monkeypatch.setattr(_panel_sum, "_PAIR_COST", 250)
    net = copy.deepcopy(built(kind)).to(device)
    assert_is_the_sum_of_its_neurons(net, probes(net))
    assert panels


@pytest.mark.parametrize("reach", [1.0, 1.03])
@pytest.mark.parametrize("product_time", [1e-6, 1e-3])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_panels_lose_no_digit_of_a_series_whose_terms_do_not_fall(dtype, product_time, reach, panels, monkeypatch):
    """One boundary point of a line, where the height is the point. The last panel may end far past the reach."""
    monkeypatch.setattr(_panel_sum, "_PRODUCT_TIME", product_time)
    series = torch.randn(1, 1, 1, 30, generator=seeded(), dtype=torch.float64)
    one, x = torch.ones(1, 1, dtype=dtype), torch.linspace(-1, 1, 1001, dtype=dtype)[:, None]
    tables, x = profiles.RidgeSeries(series, one.double(), reach).to(dtype), reach * x
    found = _panel_sum.panel_sum(gm.Euclidean(1), one, 0 * one[0], tables, reach, 16, 0).total(x)[0]
    t = x[:, 0].numpy().astype(np.longdouble) * float(tables.directions)
    expected = np.polynomial.chebyshev.chebval(t, series.flatten().numpy())
    allowed = 20 * float(series.abs().sum())
    if reach != 1:
        # Any method rounds the series' argument once.
        allowed += np.abs(np.polynomial.Chebyshev(series.flatten().numpy()).deriv()(t))
    assert (np.abs(found.numpy() - expected) <= allowed * torch.finfo(dtype).eps).all()


def test_many_points_take_panels_and_few_do_not(monkeypatch):
    used, piecewise = [], _panel_sum._piecewise
    monkeypatch.setattr(_panel_sum, "_piecewise", lambda *given: used.append(1) or piecewise(*given))
    net, x = built("disk"), DISK.sample(40_000, center=polar(1.2, 1.0), generator=seeded())
    few = net(x[:100])
    assert not used
    assert largest(net(x)[:100] - few) <= 2e-15 * float(net._sums.table.abs().sum())
    assert used


def test_panels_under_transforms_and_in_float32(panels):
    net = built("disk")
    x = probes(net)[::2]
    for transform in (grad, hessian):
        expected = torch.stack([transform(lambda x: neuron_sum(net, x[None])[0])(point) for point in x])
        torch.testing.assert_close(vmap(transform(net))(x), expected, rtol=0, atol=1e-10 * largest(expected))
    panels.clear()
    single = copy.deepcopy(net).float()(x.float())
    assert panels
    assert largest(single - neuron_sum(net, x)) < 1e-5 * largest(single)


def test_panels_keep_the_digits_of_a_hyperboloid_in_float32(panels):
    """The ball lies far out, and a boundary point lies straight behind it."""
    space = gm.Hyperboloid(2)
    center = space.normal_point(space.origin(), 7 * space.boundary_rule(4).nodes[0])
    net = synthesis(space, "tanh", center=center, **GRID)[0].float()
    x = space.sample(20, center=center, radius=0.9, generator=seeded(), dtype=torch.float32)
    found, expected = (step(run, x) for run in (net, functools.partial(net, literal=True)))
    assert panels
    for part, reference in zip(found, expected, strict=True):
        assert largest(part - reference) < 3e-5 * largest(reference)


def test_panels_use_the_composite_distance_of_a_subclass(panels):
    class Turned(gm.PoincareBall):
        def composite_distance(self, x, u):
            return super().composite_distance(x, -u)

    net = copy.deepcopy(built("disk"))
    net.space = Turned(2)
    assert_is_the_sum_of_its_neurons(net, probes(net))
    assert panels


def test_a_lost_height_gives_nan(panels):
    position = torch.tensor([[0.0, torch.nan, torch.inf, -torch.inf]])
    values = _panel_sum._piecewise(torch.ones(1, 1, 2, 3), position, (None, None))
    assert values.isnan().tolist() == [[False, True, True, True]]


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 7, 8, 9, 13, 102])
def test_the_doubled_basis_is_chebyshevs(count):
    angle = torch.linspace(0, torch.pi, 41, dtype=torch.float64)
    expected = torch.stack([chebyshev._doubled_sign(k) * (k * angle).cos() for k in range(count)])
    torch.testing.assert_close(chebyshev.doubled_basis(angle.cos(), count), expected, rtol=0, atol=3e-16 * count**2)


@pytest.mark.parametrize("kind", ["complex", "mixed", "cube"])
def test_an_accelerators_series_give_the_sum_of_the_neurons(kind, device, monkeypatch):
    monkeypatch.setattr(chebyshev, "_term_by_term", chebyshev._by_doubling)
    net = copy.deepcopy(built(kind)).to(device)
    assert_is_the_sum_of_its_neurons(net, probes(net))


@pytest.mark.parametrize("disorder", [0, 0.1, 0.45, 3])
def test_knots_are_counted_exactly_however_even_they_are(disorder):
    noise = 2 * torch.rand(50, generator=seeded(), dtype=torch.float64) - 1
    knots = 0.1 * (torch.arange(-20, 30) + disorder * noise).sort().values
    t = torch.cat([knots, knots.nextafter(knots + 1), knots.nextafter(knots - 1), 4 * noise, 1e300 * noise])
    assert torch.equal(profiles.count_below(knots, t), (knots < t[:, None]).sum(1))


@pytest.mark.parametrize("kind", ["disk", "cube", "knots"])
def test_meta_tensors_give_the_shapes(kind):
    net = copy.deepcopy(built(kind)).to("meta")
    x = torch.empty(200, 300, *net.space.point_shape, device="meta", requires_grad=True)
    assert net(x).shape == (200, 300)
    assert slope(net, x).shape == x.shape


def test_an_accelerators_kernels_grow_by_three_when_a_series_doubles():
    def kernels(length):
        table, t = torch.empty(1, 3, length, length, device="meta"), torch.empty(3, 5, device="meta")
        with Count("meta") as count:
            chebyshev.evaluate(table, t, t)
        return count.kernels

    assert 0 < kernels(128) - kernels(16) <= 3 * 3


def compiled(function, backend="aot_eager"):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend=backend)


@pytest.mark.parametrize("kind", ["mixed", "cube"])
def test_a_compiled_network_is_right_inside_and_outside_its_ball(kind, device, monkeypatch):
    """The first call of a graph runs under a dispatch mode. Small blocks make it write its results into views."""
    net = copy.deepcopy(built(kind)).to(device)
    run, x = compiled(net), probes(net).to(device)
    with monkeypatch.context() as patch:
        patch.setattr(blocks, "_CPU_BLOCK", 2 * net._sums.cost)
        torch.testing.assert_close(slope(run, x[-2:]), slope(net, x[-2:]), rtol=1e-13, atol=0)
    torch.testing.assert_close(run(x).cpu(), neuron_sum(net, x.cpu()), rtol=1e-10, atol=1e-12)
    for points in (x.unflatten(0, (2, 5)), x[:7]):
        torch.testing.assert_close(slope(run, points), slope(net, points), rtol=1e-13, atol=0)
    x[3] = torch.nan
    with pytest.raises(ValueError, match=r"x\[3\] is not finite"):
        run(x)


def test_one_graph_serves_every_copy_and_sees_its_edits():
    graphs = []
    run = compiled(lambda net, x: net(x), lambda graph, _: graphs.append(graph) or graph)
    nets, x = [copy.deepcopy(built("disk")) for _ in range(2)], probes(built("disk"))
    before = run(nets[0], x)
    nets[1]._sums.table.data.mul_(2)
    torch.testing.assert_close(run(nets[1], x), 2 * before, rtol=1e-11, atol=0)
    assert torch.equal(run(nets[0], x), before)
    assert len(graphs) == 1
    nets[0].activation = "softplus"
    torch.testing.assert_close(run(nets[0], x), neuron_sum(nets[0], x), rtol=1e-10, atol=0)


def test_edits_inside_a_compiled_function_take_effect():
    net, x = copy.deepcopy(built("disk")), probes(built("disk"))
    before = net(x)

    def scaled(x):
        swapped = functional_call(net, {"_sums.table": 3 * net._sums.table}, (x,))
        net._sums.table.mul_(2)
        return swapped, net(x)

    torch.testing.assert_close(compiled(scaled)(x), (3 * before, 2 * before), rtol=1e-11, atol=0)

    def reassigned(x):
        net.activation = "softplus"
        return net(x)

    found = torch.compile(reassigned, backend="eager")(x)
    torch.testing.assert_close(found, neuron_sum(net, x), rtol=1e-10, atol=0)


def test_derivatives_that_the_operator_lacks_are_right_or_refused():
    net, x = copy.deepcopy(built("disk")), probes(built("disk")).requires_grad_()
    (first,) = torch.autograd.grad(compiled(net, "eager")(x).sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="no second derivative"):
        first.sum().backward()
    torch.compiler.reset()
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x.detach(), torch.ones_like(x))
        tangent = forward_ad.unpack_dual(torch.compile(net, backend="eager")(dual)).tangent
    torch.testing.assert_close(tangent, first.sum(-1))
    table = net._sums.table.requires_grad_()
    torch.compiler.reset()
    found, expected = (torch.autograd.grad(run(x).sum(), table) for run in (torch.compile(net, backend="eager"), net))
    torch.testing.assert_close(found, expected)
