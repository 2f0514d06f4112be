"""``embed`` and ``score_embedding``."""

import contextlib
import functools
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from ..._util.arguments import node_pairs, shaped, usable_device, whole
from ..._util.progress import Report, progress_bar
from ...data import OwnGraph, read_own_graph
from ...manifolds import Manifold
from ...nn import require_maps
from ...storage import output_folder
from .._loop import Schedule
from .._output import paths_among, speaker
from ._adjacency import adjacency
from ._descent import ITERATIONS, RATE, fit_embedding
from ._files import reserve_embedding, write_embedding
from ._objectives import OBJECTIVES
from ._result import GraphEmbedding
from ._scores import EmbeddingScores, score
from ._spaces import chosen_manifold


def embed(
    edges: Any,
    manifold: Manifold | str = "ball",
    *,
    dim: int | None = None,
    objective: str = "both",
    iterations: int = ITERATIONS,
    learning_rate: float = RATE,
    sample: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    out: str | Path | None = None,
    verbose: bool = True,
    progress: bool | Report = False,
    **reading: Any,
) -> GraphEmbedding:
    """Place the nodes of an undirected graph on a manifold, so that their distances keep its structure.

    The points start from a layout of a spanning tree, and Adam moves their normal coordinates. Time and memory are
    linear in the nodes and edges.

    Args:
        edges: Pairs of nodes' names or numbers, as an array, a list, a data frame or a path; or a sparse matrix.
        manifold: Any that defines ``origin`` and ``log``; its curvature is not learnt. Or a name: ``ball``,
            ``hyperboloid``, ``euclidean``, ``sphere``, ``complex-ball``, ``spd``, ``hpd``, ``siegel``, or a product
            such as ``ball,ball`` or ``ball:6,sphere:4``.
        dim: The real dimension of a named manifold. The default is 10, or the next larger one that it can have.
        objective: ``ranking`` puts a node's neighbours before all others, and so raises the precision. ``distortion``
            makes distances proportional to those in the graph. ``both`` adds a little of the second to the first.
        iterations: The steps of Adam, each on all nodes.
        learning_rate: Its largest rate, in radii of curvature.
        sample: The most nodes to score, as for ``score_embedding``.
        seed: The seed of every random choice.
        device: Where to compute.
        out: A folder for the files of ``geomnn embed``. With None nothing is written.
        verbose: Print to standard error what was understood, what was passed over, and which files were moved aside.
        progress: Show a progress bar.
        **reading: The command's options for files, such as ``edge_columns`` and ``delimiter``.

    Returns:
        A ``GraphEmbedding``.

    Example:
        >>> edges = [("cat", "mammal"), ("dog", "mammal"), ("mammal", "animal")]
        >>> result = gm.training.embed(edges, dim=2, iterations=20, verbose=False)
        >>> result.points.shape, result.scores.map
        (torch.Size([4, 2]), 1.0)
    """
    if objective not in OBJECTIVES:
        raise ValueError(f"objective must be {' or '.join(OBJECTIVES)}, not {objective!r}")
    space = chosen_manifold(manifold, dim)
    schedule = Schedule(whole("iterations", iterations, 1), learning_rate)
    sample, seed = _sample(sample), whole("seed", seed, 0)
    place = usable_device(device)
    say, note = speaker(verbose), speaker(verbose, "Note: ")
    with contextlib.nullcontext() if out is None else output_folder(out, paths_among(edges), note) as held:
        if held is not None:
            reserve_embedding(held, space)
        graph = _without_loops(read_own_graph(edges, features=(), **reading))
        say(f"Embedding {graph.data.nodes} nodes and {len(graph.data.edges)} edges in {space}")
        for line in graph.notes:
            note(line)
        with progress_bar(progress) as report:
            result = _embed(graph, space, objective, schedule, sample, seed, place, report)
        return result if held is None else write_embedding(result, held)


def _without_loops(graph: OwnGraph) -> OwnGraph:
    edges = graph.data.edges
    if not (is_loop := edges[:, 0] == edges[:, 1]).any():
        return graph
    note = f"an edge from a node to itself counts for nothing, and the graph has {is_loop.sum()}"
    return replace(graph, data=replace(graph.data, edges=edges[~is_loop]), notes=[*graph.notes, note])


def _embed(
    graph: OwnGraph,
    manifold: Manifold,
    objective: str,
    schedule: Schedule,
    sample: int | None,
    seed: int,
    device: torch.device,
    report: Report,
) -> GraphEmbedding:
    started, edges = time.perf_counter(), graph.data.edges
    matrix = adjacency(edges, graph.data.nodes)
    layer = fit_embedding(matrix, manifold, objective, schedule, seed, device, functools.partial(report, "embedding"))
    with torch.no_grad():
        points = layer.points()
    scores = score(matrix, manifold, points, sample, seed, functools.partial(report, "scoring"))
    record = {
        "task": "embed",
        "manifold": repr(manifold),
        "dim": manifold.dim,
        "point_shape": list(manifold.point_shape),
        "nodes": graph.data.nodes,
        "edges": len(edges),
        **scores._asdict(),
        "objective": objective,
        "iterations": schedule.epochs,
        "seed": seed,
        "seconds": time.perf_counter() - started,
        "notes": graph.notes,
    }
    return GraphEmbedding(manifold, graph.names, points, edges, scores, layer, record)


def score_embedding(
    manifold: Manifold, points: Any, edges: Any, *, sample: int | None = None, seed: int = 0
) -> EmbeddingScores:
    """Score how well points keep the structure of a graph, by mean average precision and distortion.

    Both are those of De Sa, Gu, Ré and Sala (2018), computed in float64. Rank all other nodes by their distance from a
    node; in a tie every non-neighbour ranks first. The node's average precision is the mean of ``i / rank`` over its
    ``i``-th nearest neighbours.

    Args:
        manifold: Any that defines ``log``.
        points: Of shape ``(nodes, *manifold.point_shape)``.
        edges: Pairs of row numbers of ``points``, of shape ``(edges, 2)``. Directions, loops and repeats make no
            difference.
        sample: The most nodes to score, each against all others. By default all of up to 5,000, and else 1,000.
        seed: Chooses the sample.

    Returns:
        ``EmbeddingScores``.

    Example:
        >>> gm.training.score_embedding(gm.Euclidean(1), [[0.0], [1.0], [2.0]], [(0, 1), (1, 2)])[:3]
        (1.0, 0.0, 1.0)
    """
    require_maps("manifold", manifold, "log")
    manifold.check_point(points, name="points")
    points = shaped("points", points, manifold.point_shape).detach().double()
    if points.ndim != len(manifold.point_shape) + 1:
        raise ValueError(f"points must be a list of points, with one leading axis, not of shape {tuple(points.shape)}")
    matrix = adjacency(node_pairs(edges, len(points)), len(points))
    return score(matrix, manifold, points, _sample(sample), whole("seed", seed, 0))


def _sample(size: int | None) -> int | None:
    """A standard error needs two nodes."""
    return None if size is None else whole("sample", size, 2)
