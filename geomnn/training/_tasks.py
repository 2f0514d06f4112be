"""What a model is trained to do, and how it is scored."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from sklearn import metrics
from torch import Tensor, nn
from torch.distributed import ProcessGroup
from torch.nn.functional import cross_entropy, softplus

from ..data import Links, LinkSplit, Split, edge_keys
from ..nn import FermiDirac, Graph
from ._loop import Evaluation

Metric = Callable[[np.ndarray, np.ndarray], float]

_LINKS_PER_EPOCH = 2**20  # Of more edges an epoch takes a random sample, which bounds its memory.
# Rows in one call of a model that only predicts. An accelerator takes more: so many numbers, with a row counted as at
# least the width of a usual hidden layer.
_ROWS_AT_ONCE = 1024
_NUMBERS_ON_ACCELERATOR = 1 << 23
_LEAST_WIDTH = 128


def evaluate_classes(logits: Tensor, labels: Tensor, metric: Metric) -> Evaluation:
    score = metric(labels.cpu().numpy(), logits.argmax(-1).cpu().numpy())
    return Evaluation(float(score), float(cross_entropy(logits, labels)))


class NodeTask:
    """Classify nodes, with the whole graph in every step."""

    def __init__(
        self, x: Tensor, graph: Graph, labels: np.ndarray, split: Split, metric: Metric = metrics.accuracy_score
    ) -> None:
        self.x, self.graph, self.metric, self.device = x, graph, metric, x.device
        self.labels = torch.tensor(labels, device=x.device)
        self.train_rows, self.validation_rows, self.test_rows = (torch.tensor(rows, device=x.device) for rows in split)

    def losses(self, model: nn.Module, group: ProcessGroup | None) -> Iterator[Tensor]:
        yield cross_entropy(model(self.x, self.graph)[self.train_rows], self.labels[self.train_rows])

    def _evaluate(self, model: nn.Module, rows: Tensor) -> Evaluation:
        return evaluate_classes(model(self.x, self.graph)[rows], self.labels[rows], self.metric)

    def validate(self, model: nn.Module) -> Evaluation:
        return self._evaluate(model, self.validation_rows)

    def test(self, model: nn.Module) -> float:
        return self._evaluate(model, self.test_rows).score


class LinkTask:
    """Embed nodes so that ``decoder`` tells edges from other pairs. ``graph`` holds the training edges alone.

    Each epoch draws new pairs that are no training edge. The score is the area under the ROC curve; validation takes
    its mean with the average precision, as Chami et al. 2019 do.
    """

    def __init__(self, x: Tensor, graph: Graph, split: LinkSplit, decoder: FermiDirac) -> None:
        self.x, self.graph, self.split, self.decoder, self.device = x, graph, split, decoder, x.device
        self.edges = torch.tensor(split.train, device=x.device)
        self.keys = torch.tensor(np.sort(edge_keys(split.train, len(x))), device=x.device)

    def logits(self, points: Tensor, pairs: Tensor) -> Tensor:
        return self.decoder.logits(points.index_select(0, pairs[:, 0]), points.index_select(0, pairs[:, 1]))

    def losses(self, model: nn.Module, group: ProcessGroup | None) -> Iterator[Tensor]:
        points, edges = model(self.x, self.graph), self.edges
        if len(edges) > _LINKS_PER_EPOCH:
            edges = edges[torch.randint(len(edges), (_LINKS_PER_EPOCH,), device=self.device)]
        others = torch.randint_like(edges, len(points))
        keys = others.amin(1) * len(points) + others.amax(1)
        # A drawn pair that is an edge gets no weight, so that no shape depends on the draw.
        counted = self.keys[torch.searchsorted(self.keys, keys).clamp(max=len(self.keys) - 1)] != keys
        linked, apart = self.logits(points, torch.cat([edges, others])).chunk(2)
        yield softplus(-linked).mean() + (softplus(apart) * counted).sum() / counted.sum().clamp(min=1)

    def _evaluate(self, model: nn.Module, links: Links, *measures: Metric) -> Evaluation:
        logits = self.logits(model(self.x, self.graph), torch.tensor(np.concatenate(links), device=self.device))
        if not logits.isfinite().all():
            return Evaluation(math.nan, math.nan)
        linked, apart = logits.tensor_split([len(links.edges)])
        scores = [measure(np.repeat([1, 0], [len(linked), len(apart)]), logits.cpu().numpy()) for measure in measures]
        return Evaluation(float(np.mean(scores)), float(softplus(-linked).mean() + softplus(apart).mean()))

    def validate(self, model: nn.Module) -> Evaluation:
        return self._evaluate(model, self.split.validation, metrics.roc_auc_score, metrics.average_precision_score)

    def test(self, model: nn.Module) -> float:
        return self._evaluate(model, self.split.test, metrics.roc_auc_score).score


def outputs(model: nn.Module, x: Tensor) -> Tensor:
    """``model(x)`` for independent rows, in bounded memory."""
    width = max(x.shape[1:].numel(), _LEAST_WIDTH)
    rows = _ROWS_AT_ONCE if x.is_cpu else max(_ROWS_AT_ONCE, _NUMBERS_ON_ACCELERATOR // width)
    with torch.no_grad():
        return torch.cat([model(part) for part in x.split(rows)])


@dataclass
class SampleTask:
    """Predict the classes ``y`` of independent rows, in shuffled batches of at most ``batch``. The score is accuracy.

    Several processes share out every batch. Without rows to validate on, all scores tie, so the last finite weights
    are kept. ``weights`` multiply each row's training loss.
    """

    x: Tensor
    y: Tensor
    train_rows: np.ndarray
    validation_rows: np.ndarray | None
    batch: int
    weights: Tensor | None = None

    def __post_init__(self) -> None:
        self.device, self._rows = self.x.device, torch.tensor(self.train_rows)

    def losses(self, model: nn.Module, group: ProcessGroup | None) -> Iterator[Tensor]:
        rank, size = (0, 1) if group is None else (group.rank(), group.size())
        shuffled = self._rows[torch.randperm(len(self._rows))].to(self.device, non_blocking=True)
        for rows in shuffled.tensor_split(math.ceil(len(shuffled) / self.batch)):
            # Every process must take every step, so one without a row of its own borrows one at no weight.
            own, weight = (rows[rank::size], size / len(rows)) if rank < len(rows) else (rows[:1], 0.0)
            losses = cross_entropy(model(self.x[own]), self.y[own], reduction="none")
            yield (losses if self.weights is None else losses * self.weights[own]).sum() * weight

    def validate(self, model: nn.Module) -> Evaluation:
        if self.validation_rows is None:
            return Evaluation(0.0, 0.0 if all(weight.isfinite().all() for weight in model.parameters()) else math.nan)
        output, y = outputs(model, self.x[self.validation_rows]), self.y[self.validation_rows]
        return evaluate_classes(output, y, metrics.accuracy_score)
