"""The table of learnable points."""

import numpy as np
import pytest
import torch

import geomnn as gm
from geomnn import nn
from tests.helpers import DISK, SPD2, largest, seeded
from tests.layers import Quadrant
from tests.zoo import every_manifold, twin


@pytest.fixture(autouse=True)
def _seed():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


@every_manifold
def test_a_point_is_as_far_from_the_origin_as_its_weights_are_long(manifold, device):
    table, exact = nn.Embedding(manifold, 3, spread=0.4).to(device, torch.float64), twin(manifold)
    points = table.points().detach()
    manifold.check_point(points)
    found = [float(exact.dist(exact.origin(), point)) for point in points.cpu().numpy()]
    np.testing.assert_allclose(found, table.weight.detach().cpu().norm(dim=-1), rtol=1e-11)
    torch.testing.assert_close(nn.Embedding.from_points(manifold, points).weight, table.weight)


@pytest.mark.parametrize("index", [3, [], [[0, 4], [4, 4]], np.array([1, 2], np.uint16), range(2), torch.tensor(2)])
def test_indexing_is_that_of_the_table_of_all_points(index):
    table = nn.Embedding(SPD2, 5)
    torch.testing.assert_close(table(index), table.points()[torch.tensor(np.asarray(index, dtype=np.int64))])


@pytest.mark.parametrize(
    ("optimiser", "rate"), [("SGD", 0.2), ("Adam", 0.1), ("SparseAdam", 0.1), ("Adagrad", 0.5), ("LBFGS", 1.0)]
)
@pytest.mark.parametrize("manifold", [gm.Product(DISK, gm.Sphere(2)), Quadrant()], ids=["product", "own"])
def test_any_optimiser_moves_the_points_of_a_batch_to_their_targets(manifold, optimiser, rate):
    table = nn.Embedding(manifold, 4, sparse=optimiser in ("SGD", "SparseAdam")).double()
    targets, unused = manifold.sample(3, generator=seeded()), table(1).detach()
    steps = getattr(torch.optim, optimiser)(table.parameters(), lr=rate)

    def loss():
        steps.zero_grad()
        value = manifold.sqdist(table([3, 0, 2]), targets).sum()
        value.backward()
        return value

    for _ in range(1 if optimiser == "LBFGS" else 70):
        steps.step(loss)
    assert largest(manifold.dist(table([3, 0, 2]), targets)) < 0.05
    assert torch.equal(table(1), unused)


def test_a_batch_maps_only_its_own_rows():
    sizes = []

    class Watched(Quadrant):
        def exp(self, x, v):
            sizes.append(len(v))
            return super().exp(x, v)

    table = nn.Embedding(Watched(), 10_000, sparse=True)
    table([5, 7]).sum().backward()
    assert sizes == [2]
    assert table.weight.grad.coalesce().indices().tolist() == [[5, 7]]


def test_spread_is_the_root_mean_square_distance_from_the_origin():
    space = gm.SPD(3)
    squares = space.sqdist(space.origin(), nn.Embedding(space, 2000, spread=2).double().points())
    assert squares.mean().item() == pytest.approx(4, rel=0.05)


def test_it_compiles_to_one_graph():
    table, index = nn.Embedding(DISK, 5), torch.tensor([4, 0, 4])
    runs = table, torch.compile(table, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(*([y := run(index), *torch.autograd.grad(y.sum(), table.weight)] for run in runs))


def test_from_points_leaves_the_global_generator_and_the_points_alone():
    points, state = torch.ones(2, 3), torch.get_rng_state()
    nn.Embedding.from_points(gm.Euclidean(3), points).weight.data.zero_()
    assert torch.equal(torch.get_rng_state(), state)
    assert points.all()


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda table: table([[0, 1], [5, 2]]), IndexError, r"index\[1, 0\] is 5, but the points run from 0 to 4"),
        (lambda table: table(-1), IndexError, "index is -1"),
        (lambda table: table(torch.ones(2)), TypeError, "must hold integers.*float32"),
        (lambda table: table(torch.ones(5, dtype=torch.bool)), TypeError, "must hold integers.*bool"),
        (lambda table: table(["cat"]), TypeError, "must hold integers.*str"),
        (lambda table: nn.Embedding(DISK, 0), ValueError, "count must be"),
        (lambda table: nn.Embedding(5, 2), TypeError, "manifold must be a geomnn.Manifold"),
        (lambda table: nn.Embedding(DISK, 2, spread=0), ValueError, "spread must be"),
        (lambda table: nn.Embedding.from_points(DISK, [0.1, 0.2]), ValueError, "list of points"),
        (lambda table: nn.Embedding.from_points(DISK, [[0, 0], [1, 1]]), ValueError, r"points\[1\] is outside"),
    ],
)
def test_bad_arguments_are_named(call, kind, message):
    with pytest.raises(kind, match=message):
        call(nn.Embedding(DISK, 5))
