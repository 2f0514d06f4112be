"""``embed`` beside geoopt's ``RiemannianAdam``, with the same start, ranking loss, distances and form of schedule.

``python -m benchmarks.embedding FILE...`` takes edge lists in the place of the generated graphs.
"""

import sys
import time
from collections.abc import Iterable, Iterator

import geoopt
import numpy as np
import torch
from torch import Tensor

import geomnn as gm
from geomnn.data import read_own_graph
from geomnn.training import Schedule, score_embedding
from geomnn.training._embedding._adjacency import Adjacency, adjacency
from geomnn.training._embedding._descent import ITERATIONS, RATE, fit_embedding, gradient
from geomnn.training._embedding._objectives import Ranking
from geomnn.training._embedding._start import stretched_starting_points

from .markdown import print_table

BALL = gm.PoincareBall(10)
# The peer gets the best of these on each graph, while ours keeps its default.
_PEER_RATES = (0.01, 0.03, 0.1, 0.3, 1.0)
_TIMED_ITERATIONS = 30
HEADER = ("graph", "seconds", "iterations", "precision", "geoopt: seconds", "iterations", "best rate", "precision")


def preferential_attachment(nodes: int, links: int) -> np.ndarray:
    """Each new node links to the ends of random earlier edges. With one link each, the graph is a tree."""
    random, edges = np.random.default_rng(0), [(0, 1)]
    for node in range(2, nodes):
        edges += [(node, edges[end // 2][end % 2]) for end in random.integers(2 * len(edges), size=links)]
    return np.array(edges)


def _riemannian_adam(graph: Adjacency, schedule: Schedule, device: torch.device) -> Tensor:
    random = np.random.default_rng(0)
    start = stretched_starting_points(graph, BALL, random).to(device)
    points = geoopt.ManifoldParameter(start, geoopt.PoincareBall().to(start))
    loss, optimizer = Ranking(graph, BALL, random, device), geoopt.optim.RiemannianAdam([points], betas=(0.9, 0.99))
    for iteration in range(1, schedule.epochs + 1):
        optimizer.param_groups[0]["lr"] = schedule.rate_at(iteration)
        points.grad = gradient(loss, points.detach(), iteration / schedule.epochs)
        optimizer.step()
    return points.detach()


def _ours(graph: Adjacency, schedule: Schedule, device: torch.device) -> Tensor:
    return fit_embedding(graph, BALL, "ranking", schedule, 0, device).points().detach()


def _rows(graphs: Iterable[tuple[str, np.ndarray]], device: torch.device) -> Iterator[tuple[str, ...]]:
    for name, edges in graphs:
        graph = adjacency(edges, edges.max() + 1)

        def run(peer: bool, iterations: int, rate: float, graph: Adjacency = graph) -> tuple[float, Tensor]:
            started = time.process_time()
            points = (_riemannian_adam if peer else _ours)(graph, Schedule(iterations, rate), device).cpu()
            return time.process_time() - started, points

        ours, theirs = (min(run(peer, _TIMED_ITERATIONS, RATE)[0] for _ in range(2)) for peer in (False, True))
        for iterations in (ITERATIONS // 10, ITERATIONS):
            seconds, points = run(False, iterations, RATE)
            row = name, f"{seconds:.1f}", str(iterations), f"{score_embedding(BALL, points, edges).map:.4f}"
            steps = round(iterations * ours / theirs)
            runs = {rate: run(True, steps, rate) for rate in _PEER_RATES}
            scores = {rate: score_embedding(BALL, points, edges).map for rate, (_, points) in runs.items()}
            rate = max(scores, key=lambda rate: scores[rate])
            yield *row, f"{runs[rate][0]:.1f}", str(steps), f"{rate:g}", f"{scores[rate]:.4f}"


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    kinds = {"a tree of 500 nodes": 1, "500 nodes with three links each": 3}
    return _rows(((name, preferential_attachment(500, links)) for name, links in kinds.items()), device)


if __name__ == "__main__":
    print_table(HEADER, _rows(((path, read_own_graph(path).data.edges) for path in sys.argv[1:]), torch.device("cpu")))
