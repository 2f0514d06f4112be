"""Embedding a graph, and its scores. The expected scores come from plain loops over all pairs."""

import csv
import itertools
import json
import math

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from matplotlib.figure import Figure

import geomnn as gm
from geomnn.cli import main
from geomnn.training import embed, score_embedding
from geomnn.training._embedding import _scores
from geomnn.training._embedding._spaces import chosen_manifold
from tests.helpers import DISK, seeded
from tests.layers import Quadrant


def random_tree(nodes, seed=0):
    random = np.random.default_rng(seed)
    return [(node, int(random.integers(node))) for node in range(1, nodes)]


def by_hand(distances, edges):
    """The precision, and the distortion as a function of the scale."""
    nodes = range(len(distances))
    hops = np.full(np.shape(distances), np.inf)
    for a, b in edges:
        hops[a, b] = hops[b, a] = 1
    np.fill_diagonal(hops, 0)
    for middle in nodes:
        hops = np.minimum(hops, hops[:, middle, None] + hops[middle])
    precisions = []
    for a in nodes:
        ranked = [
            is_neighbour for _, is_neighbour in sorted((distances[a][b], hops[a, b] == 1) for b in nodes if b != a)
        ]
        if any(ranked):
            precisions.append(np.mean([np.mean(ranked[: k + 1]) for k, hit in enumerate(ranked) if hit]))
    joined = [(distances[a][b], hops[a, b]) for a, b in itertools.combinations(nodes, 2) if hops[a, b] < np.inf]
    found, wanted = np.array(joined).T
    return np.mean(precisions), lambda scale: np.mean(np.abs(found / scale - wanted) / wanted)


def ball_distances(x):
    gaps = 1 - (x**2).sum(-1)
    return np.arccosh(1 + 2 * ((x[:, None] - x) ** 2).sum(-1) / np.outer(gaps, gaps))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rows_at_once", [30, 7])
def test_scores_are_their_definitions_with_ties_loops_repeats_and_components(seed, rows_at_once, monkeypatch):
    monkeypatch.setattr(_scores, "_DISTANCES_AT_ONCE", 30 * rows_at_once)
    random = np.random.default_rng(seed)
    edges, points = random.integers(28, size=(12 + 15 * seed, 2)), random.integers(4, size=(30, 2)).astype(float)
    precision, distortion = by_hand(np.sqrt(((points[:, None] - points) ** 2).sum(-1)), edges)
    scores = score_embedding(gm.Euclidean(2), points, np.concatenate([edges, edges[:3, ::-1], [[29, 29]]]))
    assert scores.map == pytest.approx(precision, abs=1e-14)
    assert scores.distortion == pytest.approx(distortion(scores.scale), abs=1e-14)
    assert (scores.sampled, scores.map_standard_error, scores.distortion_standard_error) == (False, 0, 0)
    if rows_at_once == 30:
        assert scores.distortion <= min(map(distortion, np.geomspace(0.01, 100, 2000))) + 1e-14


def test_points_that_all_coincide_get_the_worst_scores():
    scores = score_embedding(DISK, torch.zeros(4, 2), [(0, 1), (1, 2), (2, 3)])
    assert scores.map == pytest.approx((1 / 3 + (1 / 2 + 2 / 3) / 2) / 2)
    assert scores.distortion == 1


def test_a_sampled_score_says_so_and_its_standard_error_is_its_scatter():
    edges = np.array([*random_tree(60), *(np.array(random_tree(20)) + 60)])
    points = DISK.sample(80, radius=3, generator=seeded())
    precision, distortion = by_hand(ball_distances(points.numpy()), edges)
    samples = [score_embedding(DISK, points, edges, sample=40, seed=seed) for seed in range(150)]
    assert all(each.sampled and each.scored_nodes == 40 for each in samples)
    misses = [(each.map - precision, each.distortion - distortion(each.scale)) for each in samples]
    stated = [(each.map_standard_error, each.distortion_standard_error) for each in samples]
    np.testing.assert_allclose(np.square(misses).mean(0) ** 0.5, np.square(stated).mean(0) ** 0.5, rtol=0.2)


def test_a_tree_with_cliques_is_ranked_almost_perfectly(device):
    cliques = [pair for start in range(0, 100, 20) for pair in itertools.combinations(range(start, start + 6), 2)]
    result = embed(random_tree(120) + cliques, iterations=100, device=device)
    assert by_hand(ball_distances(result.points.cpu().numpy()), result.edges)[0] > 0.98


def test_the_default_distorts_a_tree_less_than_the_ranking_alone():
    both, ranking = (embed(random_tree(60), iterations=80, **each).scores for each in ({}, {"objective": "ranking"}))
    assert both.distortion < 0.7 * ranking.distortion
    assert both.map > 0.99


def test_the_distortion_objective_finds_the_isometry_of_a_path(device):
    path = list(itertools.pairwise(range(15)))
    result = embed(path, "euclidean", dim=3, objective="distortion", iterations=300, device=device)
    points = result.points.cpu()
    assert by_hand(torch.cdist(points, points).numpy(), result.edges)[1](result.scores.scale) < 0.02


@pytest.mark.parametrize("objective", ["both", "ranking", "distortion"])
@pytest.mark.parametrize("dim", [2, 5])
@pytest.mark.parametrize(
    "edges",
    [
        [(0, 1)],
        [(0, leaf) for leaf in range(1, 5)],
        list(itertools.combinations(range(5), 2)),
        [(0, 1), (1, 0), (0, 1), (2, 3), (3, 4), (4, 4), (5, 5), (6, 7)],
    ],
    ids=["edge", "star", "complete", "in pieces"],
)
def test_tiny_graphs_keep_their_neighbours_nearest(edges, dim, objective):
    result = embed(edges, dim=dim, objective=objective, iterations=40)
    assert result.scores.map == 1
    assert len(result.points) == np.max(edges) + 1


def test_a_path_is_laid_out_in_order_on_a_line():
    steps = embed(list(itertools.pairwise(range(9))), dim=1, iterations=20).points[:, 0].diff()
    assert (steps > 0).all() or (steps < 0).all()


def test_the_leaves_of_a_large_star_are_nearest_to_its_centre():
    assert embed([(0, leaf) for leaf in range(1, 200)], iterations=50).scores.map > 0.99


@pytest.mark.parametrize("dim", [2, 3])
@pytest.mark.parametrize(("children", "nodes"), [(30, 31), (200, 201), (14, 211)])
def test_many_children_do_not_fall_into_their_parent_in_few_dimensions(children, nodes, dim):
    """Hyperbolic space has room for any tree, so the best precision is 1."""
    result = embed([(node, (node - 1) // children) for node in range(1, nodes)], dim=dim, iterations=60)
    assert by_hand(ball_distances(result.points.numpy()), result.edges)[0] > 0.9


@pytest.mark.parametrize(
    "manifold",
    [
        "siegel:6",
        "spd:6",
        "hpd:4",
        "complex-ball:4",
        "hyperboloid:3,sphere:2",
        Quadrant(),
        gm.PoincareBall(5, -400.0),
        gm.PoincareBall(5, -1e-6),
    ],
    ids=str,
)
def test_every_kind_of_manifold_ranks_a_small_tree(manifold):
    result = embed(random_tree(12), manifold, iterations=25)
    distances = result.manifold.dist(result.points[:, None], result.points)
    assert result.scores.map == pytest.approx(by_hand(distances.numpy(), result.edges)[0])
    assert result.scores.map > 0.9


@pytest.mark.parametrize(
    "make",
    [lambda k: gm.Sphere(4, k), lambda k: gm.Product(gm.PoincareBall(2, -k), gm.Sphere(2, k))],
    ids=["sphere", "product"],
)
def test_the_curvature_only_sets_the_unit_of_length(make):
    """A power of two scales without rounding, which would decide the slope at the kinks of the distortion."""
    unit, small = (embed(random_tree(12), make(k), iterations=10).scores for k in (1.0, 256.0))
    assert (small.map, small.distortion, 16 * small.scale) == pytest.approx(unit[:3], rel=1e-3)


def test_a_graph_object_is_not_read_as_the_list_of_its_nodes():
    class Grid(list):
        """Like a graph of networkx, it iterates over its nodes, which here are pairs."""

        nodes, edges = (), ()

    with pytest.raises(ValueError, match=r"list\(graph.edges\)"):
        embed(Grid([(0, 0), (0, 1), (1, 0), (1, 1)]))
    with pytest.raises(ValueError, match="not set"):
        embed({(0, 1), (1, 2), (2, 3)})


def test_the_seed_alone_decides_and_the_given_manifold_is_not_changed():
    ball, state = gm.PoincareBall(3, learnable=True), torch.get_rng_state()
    with torch.no_grad():
        first, again, other = (embed(random_tree(9), ball, iterations=3, seed=seed).points for seed in (1, 1, 2))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(torch.get_rng_state(), state)
    assert (ball.curvature, ball.log_curvature.grad) == (-1, None)


def test_a_wild_rate_leaves_the_points_clear_of_the_rim():
    points = embed(random_tree(20), iterations=10, learning_rate=1e4).points
    assert 1e-7 < (1 - points.square().sum(-1)).min() < 1e-5


def test_no_array_has_a_row_and_a_column_for_every_node():
    nodes, largest = 20_000, [0]

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            largest[0] = max(largest[0], result.numel() if isinstance(result, torch.Tensor) else 0)
            return result

    with Watch():
        scores = embed(np.array(random_tree(nodes)), dim=3, iterations=2, sample=10).scores
    assert scores.sampled
    assert nodes < largest[0] < 50 * nodes


@pytest.mark.parametrize(
    ("text", "dim", "expected"),
    [
        ("ball", None, gm.PoincareBall(10)),
        ("Poincare", 2, DISK),
        ("siegel", None, gm.Siegel(3)),
        ("siegel", 6, gm.Siegel(2)),
        ("spd", 10, gm.SPD(4)),
        ("hpd:9", 9, gm.HPD(3)),
        ("complex-ball", 10, gm.ComplexBall(5)),
        ("ball,ball", 4, gm.Product(DISK, DISK)),
        ("ball:2, sphere", 7, gm.Product(DISK, gm.Sphere(5))),
        ("euclidean:1,siegel:2", None, gm.Product(gm.Euclidean(1), gm.Siegel(1))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_name_and_a_real_dimension_give_the_manifold(text, dim, expected):
    assert repr(chosen_manifold(text, dim)) == repr(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"manifold": "siegel", "dim": 10}, "nearest has 6 or 12"),
        ({"manifold": "torus"}, "cannot read the manifold 'torus'"),
        ({"manifold": "ball:0"}, "cannot read"),
        ({"manifold": "ball,"}, "cannot read"),
        ({"manifold": "ball,ball", "dim": 5}, "shared equally"),
        ({"manifold": "ball:5,ball", "dim": 5}, "leaves 0"),
        ({"manifold": "ball:5", "dim": 4}, "add up to 5"),
        ({"manifold": DISK, "dim": 4}, "has the dimension 2"),
        ({"dim": 10**9}, "limited to 1024"),
        ({"objective": "stress"}, "ranking or distortion"),
        ({"iterations": 0}, "iterations must be"),
        ({"learning_rate": math.nan}, "learning_rate must be"),
        ({"sample": 1}, "sample must be"),
        ({"edges": [(3, 3)]}, "no edge between two different nodes"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        embed(**{"edges": random_tree(5)} | options)


@pytest.mark.parametrize(
    ("points", "edges", "message"),
    [
        (np.zeros((3, 2)), [(0, 1), (1, 3)], r"edges\[1\] is \[1, 3\], but the points run from 0 to 2"),
        (np.zeros((3, 2)), [(0.0, 1.0)], "edges must be integers"),
        (np.zeros((3, 2)), [], "no edge"),
        (np.ones((3, 2)), [(0, 1)], r"points\[0\] is outside"),
        (np.zeros(2), [(0, 1)], "list of points"),
    ],
)
def test_scoring_names_bad_points_and_edges(points, edges, message):
    with pytest.raises(ValueError, match=message):
        score_embedding(DISK, points, edges)


def test_the_edges_in_the_disk_are_arcs_that_meet_the_rim_at_right_angles():
    points = DISK.sample(4, radius=4, generator=seeded())
    ax = gm.plot.embedding(DISK, points, [(0, 1), (3, 2)], names=["$a^", "b", "c", "d"], ax=Figure().subplots())
    for (first, second), curve in zip([(0, 1), (3, 2)], ax.collections[0].get_segments(), strict=True):
        np.testing.assert_allclose(curve[[0, -1]], points[[first, second]], atol=1e-12)
        # Such a circle is |x|^2 + 1 = 2 centre . x.
        centre = np.linalg.solve(2 * curve[[0, -1]], (curve[[0, -1]] ** 2).sum(1) + 1)
        np.testing.assert_allclose(2 * curve @ centre, (curve**2).sum(1) + 1, atol=1e-10)
    assert "$a^" in [text.get_text() for text in ax.texts]
    with pytest.raises(ValueError, match="dimension 2"):
        gm.plot.embedding(gm.SPD(2), gm.SPD(2).sample(2), [(0, 1)])


def run(*arguments):
    result = CliRunner().invoke(main, [*map(str, arguments), "--json"])
    return result.exit_code, json.loads(result.stdout)


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_the_written_points_give_the_reported_scores_and_names_stay_text(tmp_path):
    names = ["007", "7", "1e3", "NA", "Müller, J.", "$x^", "東京", *(f"n{node}" for node in range(33))]
    edges = [*random_tree(40), (5, 5), (3, 30), (30, 3), (8, 9), (9, 20)]
    with (tmp_path / "edges.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("source", "target"), *((names[a], names[b]) for a, b in edges)])
    command = "embed", "--edges", tmp_path / "edges.csv", "--iterations", 30, "--out", tmp_path
    status, record = run(*command, "--dim", 2, "--learning-rate", 2)
    header, *rows = read_csv(tmp_path / "embedding.csv")
    assert (status, header, sorted(row[0] for row in rows)) == (0, ["node", "x0", "x1"], sorted(names))
    written = {row[0]: list(map(float, row[1:])) for row in rows}
    precision, distortion = by_hand(ball_distances(np.array([written[name] for name in names])), edges)
    assert record["map"] == pytest.approx(precision, abs=1e-12)
    assert record["distortion"] == pytest.approx(distortion(record["scale"]), abs=1e-8)
    assert gm.load(tmp_path / "model.safetensors").points().tolist() == list(written.values())
    assert (tmp_path / "embedding.png").read_bytes().startswith(b"\x89PNG")

    assert run(*command, "--manifold", "siegel:2,sphere", "--dim", 3, "--iterations", 1)[0] == 0
    assert len(read_csv(tmp_path / "embedding.csv")[0]) == 5
    assert not (tmp_path / "embedding.png").exists()
    assert read_csv(tmp_path / "earlier-1" / "embedding.csv")[1:] == rows


def test_a_failure_is_json_too(tmp_path):
    status, record = run("embed", "--edges", tmp_path / "none.csv", "--out", tmp_path)
    assert status == 1
    assert "none.csv" in record["error"]
