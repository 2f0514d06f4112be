"""Links and classes on a graph without features. The network looks a node up by its number."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributed import ProcessGroup

from ...data import Links, LinkSplit, Split
from ...manifolds import Manifold
from ...nn import Chain, Embedding, FermiDirac, Graph, LinearDecoder
from .._graphs import MANIFOLDS, GraphProblem
from .._loop import Run, Schedule, seeded, train
from .._tasks import LinkTask, NodeTask
from ._adjacency import adjacency
from ._start import starting_points

# Chosen on the validation parts of Cora and of a generated graph of collaborations.
EMBEDDING_SCHEDULE = Schedule(300, 0.1, decay=0.3)


@dataclass(frozen=True)
class EmbeddingModel:
    """A point for each node, and for classes a linear decoder."""

    manifold: str = "ball"
    dim: int = 16

    def space(self) -> Manifold:
        return MANIFOLDS[self.manifold](self.dim)


class _ClassesAndLinks(NodeTask):
    """The labels of the training nodes reach the others through the loss of the links, which draws neighbours close."""

    def __init__(self, links: LinkTask, problem: GraphProblem, split: Split) -> None:
        super().__init__(links.x, links.graph, problem.labels, split, problem.metric)
        self.links = links

    def losses(self, model: Any, group: ProcessGroup | None) -> Iterator[Tensor]:
        for classes, links in zip(super().losses(model, group), self.links.losses(model[:1], group), strict=True):
            yield classes + links


def fit_featureless(
    problem: GraphProblem, settings: EmbeddingModel, schedule: Schedule, seed: int, device: torch.device, **options: Any
) -> Run:
    """The start and the loss see only ``problem.edges``, and the labels of the training nodes."""
    count, space, split = len(problem.features), settings.space(), problem.split
    start = starting_points(adjacency(problem.edges, count), space, np.random.default_rng(seed))
    body: list[nn.Module] = [Embedding.from_points(space, start).float()]
    nodes, graph = torch.arange(count, device=device), Graph(problem.edges.T, count, device=device)
    task: LinkTask | NodeTask
    if isinstance(split, LinkSplit):
        task = LinkTask(nodes, graph, split, FermiDirac(space))
    else:
        held_out = Links(problem.edges[:0], problem.edges[:0])
        links = LinkTask(nodes, graph, LinkSplit(problem.edges, held_out, held_out), FermiDirac(space))
        task = _ClassesAndLinks(links, problem, split)
        with seeded(seed, device):
            body.append(LinearDecoder(space, int(problem.labels.max()) + 1))
    model = Chain(*body).to(device)
    history = train(model, task, schedule, seed, **options)
    with torch.no_grad():
        return Run(model.eval(), history, task.test(model))
