"""Training on a user's graph or covariance matrices: from the data to a network, its scores and its predictions."""

import json
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn import metrics
from torch import Tensor, nn

from .._util.distributed import Job
from ..data import UNLABELLED, LinkSplit, OwnGraph, OwnMatrices, Split, fingerprint, stratified
from ..nn import FermiDirac
from ._checkpoint import Checkpoint
from ._graphs import fit_graph, graph_settings, own_problem
from ._loop import History, Run, Schedule
from ._matrices import MATRIX_SCHEDULE, fit_matrices, matrix_model
from ._tasks import outputs

Columns = dict[str, Iterable[Any]]


@dataclass(frozen=True)
class Outcome:
    record: dict[str, Any]
    tables: dict[str, Columns]
    network: nn.Module
    history: History


@dataclass(frozen=True)
class Trainer:
    """Trains the default model for the data. ``epochs`` and ``learning_rate`` may be None, for that model's own."""

    job: Job
    checkpoint: Path
    resume: bool
    seed: int
    epochs: int | None
    learning_rate: float | None
    batch_size: int
    report: Callable[[float], None]
    make_room: Callable[[], object]

    def on_graph(self, graph: OwnGraph, task: str, manifold: str, dim: int | None) -> Outcome:
        problem = own_problem(graph.data, task, self.seed)
        settings, schedule = graph_settings(task, manifold, len(graph.features))
        settings = replace(settings, dim=dim or settings.dim)
        run, training = self._fit(fit_graph, (problem,), settings, schedule)
        with torch.no_grad():
            output = run.network(torch.tensor(problem.features, device=self.job.device), problem.edges.T).cpu()
        if isinstance(problem.split, LinkSplit):
            scores, tables = _link_results(output, FermiDirac(settings.space()), problem.split, graph.names)
        else:
            scores, tables = _class_results(output, problem.labels, problem.split, {"node": graph.names}, graph.classes)
        sizes = {"nodes": graph.data.nodes, "edges": len(graph.data.edges), "features": len(graph.features)}
        names = {"feature_names": graph.features, "class_names": graph.classes, "notes": graph.notes}
        record = {"task": task, "manifold": manifold} | sizes | {"classes": len(graph.classes) or None}
        return Outcome(record | scores | training | names, tables, run.network, run.history)

    def on_matrices(self, data: OwnMatrices, model: str, metric: str) -> Outcome:
        settings = matrix_model(model, metric)
        split = stratified(data.labels, self.seed)
        run, training = self._fit(fit_matrices, (data.matrices, data.labels, split), settings, MATRIX_SCHEDULE)
        logits = outputs(run.network, torch.tensor(data.matrices, device=self.job.device)).cpu()
        scores, tables = _class_results(logits, data.labels, split, {"matrix": data.names}, data.classes)
        sizes = {"matrices": len(data.matrices), "size": data.matrices.shape[-1], "classes": len(data.classes)}
        record = {"task": "spd", "model": model, "metric": metric} | sizes | scores | training
        return Outcome(record | {"class_names": data.classes, "notes": data.notes}, tables, run.network, run.history)

    def _fit(
        self, fit: Callable[..., Run], data: tuple, settings: Any, schedule: Schedule
    ) -> tuple[Run, dict[str, Any]]:
        """The run, and what its record says of the training."""
        started = time.perf_counter()
        epochs = self.epochs or schedule.epochs
        schedule = replace(schedule, epochs=epochs, rate=self.learning_rate or schedule.rate, batch=self.batch_size)
        identity = {"data": fingerprint(*data), "model": asdict(settings), "seed": self.seed, **asdict(schedule)}
        checkpoint = Checkpoint(self.checkpoint, json.loads(json.dumps(identity)), self.resume, self.make_room)
        options = {"checkpoint": checkpoint, "group": self.job.group, "report": self.report}
        run = fit(*data, settings, schedule, self.seed, self.job.device, **options)
        record = {"epochs": epochs, "best_epoch": run.history.best.epoch, "diverged": run.history.diverged}
        return run, record | {"seed": self.seed, "seconds": time.perf_counter() - started}


def _class_results(
    logits: Tensor, labels: np.ndarray, split: Split, names: Columns, classes: list[str]
) -> tuple[dict[str, Any], dict[str, Columns]]:
    """``majority_score`` is that of always answering the commonest training class."""
    probability, predicted = (part.numpy() for part in logits.softmax(-1).max(-1))
    parts, text = np.full(len(labels), "unlabelled", dtype=object), np.array([*classes, ""], dtype=object)
    for part, rows in split._asdict().items():
        parts[rows] = part
    scores = {
        "unlabelled": int(np.count_nonzero(labels == UNLABELLED)),
        "score": "accuracy",
        **{f"{part}_score": float(np.mean(predicted[rows] == labels[rows])) for part, rows in split._asdict().items()},
        "majority_score": float(np.mean(labels[split.test] == np.bincount(labels[split.train]).argmax())),
    }
    columns = {"split": parts, "label": text[labels], "prediction": text[predicted], "probability": probability}
    return scores, {"predictions": names | columns}


def _link_results(
    points: Tensor, decoder: FermiDirac, split: LinkSplit, names: list[str]
) -> tuple[dict[str, Any], dict[str, Columns]]:
    groups = [*split.validation, *split.test]
    pairs, sizes = np.concatenate(groups), list(map(len, groups))
    is_edge, parts = np.repeat([1, 0, 1, 0], sizes), np.repeat(["validation", "validation", "test", "test"], sizes)
    logits, text = decoder.logits(points[pairs[:, 0]], points[pairs[:, 1]]), np.array(names, dtype=object)
    scores: dict[str, Any] = {"score": "ROC AUC"}
    for part in ("validation", "test"):
        scores[f"{part}_score"] = float(metrics.roc_auc_score(is_edge[parts == part], logits.numpy()[parts == part]))
    ends: Columns = {"source": text[pairs[:, 0]], "target": text[pairs[:, 1]]}
    coordinates = {f"x{axis}": column for axis, column in enumerate(points.T.numpy())}
    return scores, {
        "predictions": ends | {"split": parts, "is_edge": is_edge, "probability": logits.sigmoid().numpy()},
        "embedding": {"node": names, **coordinates},
    }
