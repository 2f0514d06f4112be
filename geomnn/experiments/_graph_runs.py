"""One run on a graph: from a model's settings and a seed to a trained network and its scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn import metrics

from ..nn import Chain, FermiDirac, Graph, Standardize
from ._data import LinkSplit, Split
from ._graph_models import GraphModel
from ._tasks import LinkTask, Metric, NodeTask
from ._training import Run, Schedule, seeded, train


@dataclass(frozen=True)
class GraphProblem:
    """Nodes to classify or, with a ``LinkSplit``, links to predict. ``edges`` are those that the model may see."""

    features: np.ndarray
    edges: np.ndarray
    labels: np.ndarray
    split: Split | LinkSplit
    standardize: bool = True
    metric: Metric = metrics.accuracy_score


def fit_graph(
    problem: GraphProblem, settings: GraphModel, schedule: Schedule, seed: int, device: torch.device, **options: Any
) -> Run:
    """Train in float32. The network that comes back takes the raw features. ``options`` go to ``train``."""
    features, split = torch.tensor(problem.features, device=device), problem.split
    units = [Standardize(features.shape[1]).to(device).fit(features)] if problem.standardize else []
    x, graph = Chain(*units)(features).float(), Graph(problem.edges.T, len(features), device=device)
    task: LinkTask | NodeTask
    if isinstance(split, LinkSplit):
        task, classes = LinkTask(x, graph, split, FermiDirac(settings.space().to(device))), None
    else:
        task, classes = NodeTask(x, graph, problem.labels, split, problem.metric), int(problem.labels.max()) + 1
    with seeded(seed, device):
        model = settings.build(x.shape[1], classes).to(device)
    history = train(model, task, schedule, seed, penalty=lambda: settings.penalty(model), **options)
    with torch.no_grad():
        return Run(Chain(*units, *model).eval(), history, task.test(model))
