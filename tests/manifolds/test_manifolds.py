"""Every manifold against ``geomnn.exact``: on ordinary input, on the stored hard cases, and on fresh hard draws."""

import inspect

import mpmath
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import geomnn as gm
from benchmarks.accuracy import CASES, error
from tests.helpers import largest, seeded
from tests.zoo import (
    MATRICES,
    ZOO,
    at,
    entrywise,
    every_manifold,
    excess,
    hard_pair,
    normal,
    precise,
    rounded,
    tangent,
    twin,
    uniform,
)

seeds = given(seed=st.integers(0, 2**32))


def examples(count):
    return settings(max_examples=count, derandomize=True, deadline=None, database=None)


def test_no_manifold_is_left_out():
    def family(kind):
        return {kind}.union(*map(family, kind.__subclasses__()))

    ours = {kind for kind in family(gm.Manifold) if kind.__module__.startswith("geomnn.")}
    assert {kind for kind in ours if not inspect.isabstract(kind)} == set(map(type, ZOO))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_stored_case(case, device):
    assert error(case, "geomnn", device) <= case["rtol"]


@every_manifold
@examples(2)
@seeds
def test_identities_and_exact_values(manifold, seed, device):
    center = manifold.origin(device=device)
    assert largest(center.cpu() - rounded(twin(manifold).origin())) <= 1e-15 * largest(center)
    gm.testing.check_manifold(manifold, center=center, seed=seed, reference=twin(manifold))


@every_manifold
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@examples(4)
@seeds
def test_hard_input_loses_no_more_than_its_condition(manifold, dtype, seed, device):
    generator, reference = seeded(seed), twin(manifold)
    x, y = hard_pair(manifold, dtype, generator)
    v = tangent(manifold, x.double(), generator, uniform(generator, 0, 2) ** 3).to(dtype)
    towards = manifold.log(x, y)
    calls = [("dist", x, y), ("log", x, y), ("exp", x, v), ("exp", x, towards), ("transport", x, y, v)]
    for name, *inputs in [*calls, ("inner", x, v, towards), ("riemannian_gradient", x, v)]:
        result = getattr(manifold, name)(*[tensor.to(device) for tensor in inputs])
        assert (result.dtype, result.device.type) == (dtype, device.type)
        assert excess(result, getattr(reference, name), inputs, generator) <= 1, name


def remembered(function):
    """A function of arrays, which computes each of its values once."""
    values = {}

    def cached(*arrays):
        key = tuple(entry for array in arrays for entry in array.flat)
        if key not in values:
            values[key] = function(*arrays)
        return values[key]

    return cached


def both_gradients(function, *inputs):
    """In every input, by the hand-written backward pass and by the formula."""
    inputs = [tensor.clone().requires_grad_() for tensor in inputs]
    return [torch.autograd.grad(function(*inputs), inputs, create_graph=again) for again in (False, True)]


@every_manifold
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("name", ["sqdist", "exp", "log"])
@examples(2)
@seeds
def test_gradients_on_hard_input(manifold, dtype, name, seed, device):
    """Paired with the geodesic's own velocity, where gradients cancel most, against differences at 50 digits."""
    generator, reference = seeded(seed), getattr(twin(manifold), name)
    x, y = hard_pair(manifold, dtype, generator)
    second = manifold.log(x, y) if name == "exp" else y
    moves = manifold.log(x, y).double(), (second if name == "exp" else manifold.log(y, x)).double()
    weights = torch.rand(() if name == "sqdist" else x.shape, generator=generator).to(dtype)
    if weights.ndim and isinstance(manifold, MATRICES):
        # A loss that does not depend on the channels' units.
        definite = x.reshape(manifold.n, manifold.n, -1)[..., int(isinstance(manifold, gm.Siegel))]
        units = definite.diagonal().rsqrt()
        weights = weights * entrywise(manifold, units.outer(units))
    routes = both_gradients(
        lambda *pair: (getattr(manifold, name)(*pair) * weights.to(device)).sum(), x.to(device), second.to(device)
    )
    for place, move in enumerate(moves):

        @remembered
        def slope(*pair, place=place, move=move):
            step = mpmath.mpf(10) ** -22
            ends = [[a + k * step * precise(move) * (i == place) for i, a in enumerate(pair)] for k in (-1, 1)]
            return np.sum((reference(*ends[1]) - reference(*ends[0])) * precise(weights)) / (2 * step)

        for gradients in routes:
            gradient = gradients[place].detach().cpu().double()
            scale = float(gradient.norm() * move.norm())
            assert excess((gradient * move).sum().to(dtype), slope, (x, second), generator, scale) <= 1


@pytest.mark.parametrize(("dtype", "gap"), [(torch.float32, 1e-4), (torch.float64, 1e-9)], ids=str)
def test_gradient_of_a_step_back_from_the_rim(dtype, gap):
    """Along a diameter the end is ``tanh(atanh(x) + v / (1 - x^2))``."""
    ball, x, y = gm.PoincareBall(2), torch.tensor([1 - gap, 0], dtype=dtype), torch.tensor([-0.9, 0], dtype=dtype)
    expected = (1 - 0.9**2) / (1 - float(x[0]) ** 2)
    for _, to_v in both_gradients(lambda x, v: ball.exp(x, v)[0], x, ball.log(x, y)):
        assert to_v[0].item() == pytest.approx(expected, rel=64 * torch.finfo(dtype).eps / gap)


@pytest.mark.parametrize("n", [2, 3, 5])
def test_gradient_of_sqdist_between_ill_conditioned_matrices(n):
    frames = torch.linalg.qr(normal(seeded(), 2, n, n)).Q
    x, y = frames * torch.logspace(0, -11, n, dtype=torch.float64) @ frames.mT
    x, y, reference = (x + x.T) / 2, (y + y.T) / 2, gm.exact.SPD(n)
    with mpmath.workdps(60):
        inverse = np.array((mpmath.matrix(x.tolist()) ** -1).tolist())
        expected = rounded(-2 * inverse @ reference.log(x, y) @ inverse)
    for to_x, _ in both_gradients(gm.SPD(n).sqdist, x, y):
        assert largest(to_x - expected) < 1e-4 * largest(expected)


@pytest.mark.parametrize("kind", [gm.SPD, gm.SPDLogEuclidean])
@pytest.mark.parametrize("n", [3, 6])
def test_exp_at_zero_passes_the_gradient_on_whatever_the_units(kind, n):
    units = torch.logspace(-8, 0, n, dtype=torch.float64)[torch.randperm(n, generator=seeded())]
    x, weights = gm.SPD(n).sample(2, generator=seeded())
    x = units.outer(units) * x
    assert largest((kind(n).exp(x, 0 * x) - x) / units.outer(units)) < 1e-12
    for _, to_v in both_gradients(lambda x, v: (kind(n).exp(x, v) * weights).sum(), x, 0 * x):
        assert largest(to_v - weights) < 1e-13


@every_manifold
def test_results_can_be_changed_in_place(manifold):
    x, y = (point.clone().requires_grad_() for point in manifold.sample(2, generator=seeded()))
    before = x.detach().clone(), y.detach().clone()
    for name in ("exp", "log", "dist", "sqdist", "project_tangent", "riemannian_gradient"):
        getattr(manifold, name)(x, y).mul_(2)
    assert torch.equal(torch.stack(before), torch.stack([x, y]))


def special_pairs(manifold, generator):
    """At the origin, where eigenvalues repeat, and away from it: the same point, a near one and a far one."""
    for x in (manifold.origin(), at(manifold, manifold.origin(), 0.4, generator)):
        for distance in (0.0, 1e-3, 0.7):
            yield x, tangent(manifold, x, generator, distance)


@every_manifold
@pytest.mark.parametrize("name", ["sqdist", "exp", "log"])
def test_first_and_second_derivatives_are_the_exact_ones(manifold, name, device):
    """Along a line in both arguments at once, against differences at 50 digits."""
    generator, reference = seeded(1), getattr(twin(manifold), name)
    for x, v in special_pairs(manifold, generator):
        second = v if name == "exp" else manifold.exp(x, v) if v.any() else x
        moves = [tangent(manifold, point, generator) for point in (x, x if name == "exp" else second)]
        with mpmath.workdps(60):
            step = mpmath.mpf(10) ** -12
            low, middle, high = (
                reference(*[precise(a) + k * step * precise(m) for a, m in zip((x, second), moves, strict=True)])
                for k in (-1, 0, 1)
            )
            slope, bend = rounded((high - low) / (2 * step)), rounded((high - 2 * middle + low) / step**2)
        weights = torch.rand(slope.shape, dtype=torch.float64, generator=generator)
        time = torch.zeros((), dtype=torch.float64, device=device, requires_grad=True)
        inputs = [a.to(device) + time * m.to(device) for a, m in zip((x, second), moves, strict=True)]
        value = (getattr(manifold, name)(*inputs) * weights.to(device)).sum()
        (quick,) = torch.autograd.grad(value, time, retain_graph=True)
        (first,) = torch.autograd.grad(value, time, create_graph=True)
        curvature = torch.autograd.grad(first, time)[0] if first.requires_grad else 0 * first
        for got, expected in ((quick, slope), (first, slope), (curvature, bend)):
            assert abs(got.item() - float((expected * weights).sum())) <= 1e-12 * (1 + float(expected.abs().sum()))


@every_manifold
def test_distance_to_itself_is_zero_with_gradient_zero(manifold, device):
    x = manifold.sample(5, generator=seeded(), device=device).requires_grad_()
    for distances in (manifold.dist(x, x), manifold.dist(x, x.detach()), manifold.cdist(x, x).diagonal()):
        assert largest(distances) == largest(torch.autograd.grad(distances.sum(), x)[0]) == 0


@every_manifold
def test_samples_fill_their_ball_and_repeat(manifold):
    center = manifold.sample(1, generator=seeded(1))[0]
    x = manifold.sample(500, radius=0.7, center=center, generator=seeded())
    manifold.check_point(x)
    assert 0.69 < float(manifold.dist(center, x).max()) <= 0.7
    assert torch.equal(x, manifold.sample(500, radius=0.7, center=center.tolist(), generator=seeded()))
    assert manifold.sample(2, dtype=torch.float32).dtype == torch.float32


@every_manifold
def test_empty_batches_pass_through(manifold):
    x = manifold.sample(0).requires_grad_()
    some = manifold.sample(3, generator=seeded())
    results = [manifold.exp(x, x), manifold.log(x, x), manifold.dist(x, x), manifold.cdist(x, some)]
    assert [len(result) for result in results] == [0] * 4
    assert torch.autograd.grad(sum(result.sum() for result in results), x)[0].shape == x.shape
    assert manifold.cdist(some, x).shape == (3, 0)


@every_manifold
def test_nan_stays_in_its_own_row(manifold):
    x, y = manifold.sample(6, generator=seeded()).chunk(2)
    spoilt = torch.cat([x[:2], x[2:] * torch.nan])
    for function in (manifold.dist, manifold.log, manifold.cdist, lambda x, y: manifold.exp(x, manifold.log(x, y))):
        result = function(spoilt, y)
        assert result[2].isnan().all()
        assert largest(result[:2] - function(x, y)[:2]) < 1e-12
