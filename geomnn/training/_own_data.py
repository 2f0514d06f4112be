"""Training on a user's graph or covariance matrices: from the data to a network, its scores and its predictions."""

import functools
import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn import metrics
from torch import Tensor
from torch.distributed import ProcessGroup

from .._util.progress import Report, progress_bar
from ..data import UNLABELLED, LinkSplit, OwnGraph, OwnMatrices, Split, fingerprint, listed
from ..storage import CHECKPOINT
from ._answers import class_columns, graph_outputs, link_logits, matrix_logits, pair_columns, point_columns
from ._baselines import Baseline, link_baseline, matrix_baseline, node_baseline
from ._busemann import fit_busemann
from ._checkpoint import DEFAULTS, Checkpoint, is_of_first_release
from ._embedding import EMBEDDING_SCHEDULE, EmbeddingModel, fit_featureless
from ._graphs import GraphModel, GraphProblem, default_model, fit_graph, graph_settings
from ._loop import Point, Run, Schedule
from ._matrices import MATRIX_SCHEDULE, fit_matrices
from ._own_matrices import busemann_samples, chosen_model, fit_bands
from ._results import Columns, TrainedModel, text_column
from ._splits import split_links, split_rows


@dataclass(frozen=True)
class Trainer:
    """Trains the default model for the data. ``epochs`` and ``learning_rate`` may be None, for that model's own.

    Without a folder ``out`` there is no checkpoint. ``make_room`` is called before one is written, and ``say`` is
    given each line for the user.
    """

    device: torch.device
    seed: int
    epochs: int | None
    learning_rate: float | None
    baseline: bool
    progress: bool | Report
    out: Path | None
    resume: bool
    say: Callable[[str], None]
    make_room: Callable[[], object] = lambda: None
    batch_size: int = MATRIX_SCHEDULE.batch
    group: ProcessGroup | None = None

    @property
    def resumes_first_release(self) -> bool:
        """A run that release 0.1.0 began goes on with that release's choice of features and of the model."""
        return self.resume and self.out is not None and is_of_first_release(self.out / CHECKPOINT)

    def on_graph(self, graph: OwnGraph, task: str, manifold: str, dim: int | None) -> TrainedModel:
        problem = _graph_problem(graph, task, self.seed)
        split, given = problem.split, graph.data.split or graph.links
        fit: Callable[..., Run]
        settings: GraphModel | EmbeddingModel
        if graph.features and self.resumes_first_release:
            fit, (settings, schedule) = fit_graph, graph_settings(task, manifold, len(graph.features))
        elif graph.features:
            fit, (problem, settings, schedule) = fit_graph, default_model(problem, manifold)
        else:
            fit, settings, schedule = fit_featureless, EmbeddingModel(manifold), EMBEDDING_SCHEDULE
            note = "the nodes have no features, so each gets a learnt point, and the model will know no other nodes"
            graph = replace(graph, notes=[*graph.notes, note])
        settings, schedule = replace(settings, dim=dim or settings.dim), self._adjusted(schedule)
        if task == "nc":
            graph = replace(graph, notes=graph.notes + _leak_notes(graph))
        understood = self._announce(graph, split, given)
        run, curve, training = self._fit(fit, (problem,), settings, schedule)
        known = None if graph.features else graph.names
        output, embedding = graph_outputs(run.network, graph, problem.edges, self.device, known), None
        if isinstance(split, LinkSplit):
            scores, predictions = _link_results(functools.partial(link_logits, settings.space(), output), split, graph)
            scores |= self._baseline(link_baseline, graph.data.features, split)
            embedding = point_columns(graph.names, output)
        else:
            scores, predictions = _class_results(output, problem.labels, split, graph, "node")
            scores |= self._baseline(node_baseline, graph.data.features, problem.edges, problem.labels, split)
        sizes = {"nodes": graph.data.nodes, "edges": len(graph.data.edges), "features": len(graph.features)}
        record = {"task": task, "manifold": manifold} | sizes | {"classes": len(graph.classes) or None}
        names = {"node_column": graph.node_column, "feature_names": graph.features}
        summary = record | scores | training | names | understood
        return TrainedModel(run.network, summary, predictions, curve, embedding, known)

    def on_matrices(self, data: OwnMatrices, model: str, metric: str) -> TrainedModel:
        settings, schedule = chosen_model(model, metric), self._adjusted(MATRIX_SCHEDULE)
        split = split_rows(data.labels, data.split, data.groups, self.seed)
        understood = self._announce(data, split, data.split)
        is_complex, bands = np.iscomplexobj(data.matrices), data.matrices.shape[1] if data.matrices.ndim == 4 else None
        if settings is None:
            started, curve = time.perf_counter(), None
            network = fit_busemann(busemann_samples(data, split), self.seed, self.device).network
            training = self._timed(started, epochs=None, best_epoch=None, diverged=None)
        else:
            fit = fit_bands if is_complex or bands else fit_matrices
            (network, _, _), curve, training = self._fit(fit, (data.matrices, data.labels, split), settings, schedule)
        logits = matrix_logits(network, data, self.device)
        scores, predictions = _class_results(logits, data.labels, split, data, "matrix")
        scores |= self._baseline(matrix_baseline, data.matrices, data.labels, split)
        sizes = {"matrices": len(data.matrices), "size": data.matrices.shape[-1], "bands": bands}
        sizes |= {"complex": is_complex, "classes": len(data.classes)}
        record = {"task": "spd", "model": model, "metric": metric} | sizes | scores | training
        return TrainedModel(network, record | understood, predictions, curve)

    def _adjusted(self, schedule: Schedule) -> Schedule:
        epochs = schedule.epochs if self.epochs is None else self.epochs
        rate = schedule.rate if self.learning_rate is None else self.learning_rate
        return replace(schedule, epochs=epochs, rate=rate, batch=self.batch_size)

    def _announce(self, data: OwnGraph | OwnMatrices, split: Split | LinkSplit, given: Any) -> dict[str, Any]:
        """Say what was understood, and return what the record keeps of it."""
        kind = "given" if given is not None else "random" if data.groups is None else "by groups"
        notes = list(data.notes)
        if isinstance(split, LinkSplit):
            unit, sizes = "edges", [len(split.train), len(split.validation.edges), len(split.test.edges)]
        else:
            unit, sizes = "rows", list(map(len, split))
            labels = data.labels if isinstance(data, OwnMatrices) else data.data.labels
            if unseen := [data.classes[k] for k in np.setdiff1d(range(len(data.classes)), labels[split.train])]:
                notes.append(f"no training row is of {listed(unseen)}, which therefore cannot be learnt")
        if given is not None and len(given.train) > sizes[0]:
            notes.append(f"the split has no validation part, so {sizes[1]} of its training {unit} are taken for one")
        lines = data.describe()
        if given is None:
            way = "a random split" if data.groups is None else "a split by groups"
            lines.append(f"{way} of {sizes[0]} {unit} to train, {sizes[1]} to validate and {sizes[2]} to test")
        for line in ("Training on:", *(f"  {line}" for line in lines)):
            self.say(line)
        for note in notes:
            self.say(f"Note: {note}")
        if self.resume and self.out is not None and not (self.out / CHECKPOINT).exists():
            self.say(f"Note: there is no {self.out / CHECKPOINT}, so training starts afresh")
        parts = {"split": kind, "split_sizes": dict(zip(Split._fields, sizes, strict=True))}
        return parts | {"label": data.label, "class_names": data.classes, "notes": notes}

    def _fit(
        self, fit: Callable[..., Run], data: tuple, settings: Any, schedule: Schedule
    ) -> tuple[Run, Columns, dict[str, Any]]:
        """The run, its learning curves, and what its record says of the training."""
        started, checkpoint = time.perf_counter(), None
        if self.out is not None:
            identity = {"data": fingerprint(*data), "model": asdict(settings), "seed": self.seed, **asdict(schedule)}
            identity |= {} if self.resumes_first_release else DEFAULTS
            checkpoint = Checkpoint(
                self.out / CHECKPOINT, json.loads(json.dumps(identity)), self.resume, self.make_room
            )
        with progress_bar(self.progress) as report:
            options = {"checkpoint": checkpoint, "group": self.group, "report": functools.partial(report, "training")}
            run = fit(*data, settings, schedule, self.seed, self.device, **options)
        curve = dict(zip(Point._fields, map(np.array, zip(*run.history.curve, strict=True)), strict=True))
        record = {"epochs": schedule.epochs, "best_epoch": run.history.best.epoch, "diverged": run.history.diverged}
        return run, curve, self._timed(started, **record)

    def _timed(self, started: float, **record: Any) -> dict[str, Any]:
        return record | {"seed": self.seed, "seconds": time.perf_counter() - started}

    def _baseline(self, fit: Callable[..., Baseline], *data: Any) -> dict[str, Any]:
        values = fit(*data, self.seed) if self.baseline else (None,) * len(Baseline._fields)
        return dict(zip(("baseline", "baseline_validation_score", "baseline_score"), values, strict=True))


def _graph_problem(graph: OwnGraph, task: str, seed: int) -> GraphProblem:
    data = graph.data
    if task == "nc":
        if graph.links is not None:
            raise ValueError("the split is one of edges, which is for the task lp; classes need one of nodes")
        return GraphProblem(
            data.features, data.edges, data.labels, split_rows(data.labels, data.split, graph.groups, seed)
        )
    if data.split is not None or graph.groups is not None:
        raise ValueError(
            "link prediction holds out edges, so it takes no groups or split of nodes; "
            "split it by a table with the columns source, target and split"
        )
    links = split_links(data.edges, data.nodes, graph.links, seed)
    return GraphProblem(data.features, links.train, data.labels, links)


def _leak_notes(graph: OwnGraph) -> list[str]:
    """Of the features in which each class has an interval of its own, as in a code for the label or its source."""
    ranges = []
    for label in range(len(graph.classes)):
        rows = graph.data.features[graph.data.labels == label]
        ranges.append((rows.min(0), rows.max(0)))
    lows, highs = np.sort(np.array(ranges), 0).swapaxes(0, 1)
    if not (names := [graph.features[column] for column in np.flatnonzero((highs[:-1] < lows[1:]).all(0))]):
        return []
    subject = listed(names) if len(names) == 1 else f"each of {listed(names, 3)}"
    return [f"{subject} alone tells the class; if the label was made from it, give --features without it"]


def _class_results(
    logits: Tensor, labels: np.ndarray, split: Split, data: OwnGraph | OwnMatrices, heading: str
) -> tuple[dict[str, Any], Columns]:
    """``majority_score`` is that of always answering the commonest training class."""
    answers, truth = class_columns(logits, data.classes), text_column([*data.classes, ""])[labels]
    parts = text_column(["unused", "unlabelled"])[(labels == UNLABELLED).astype(int)]
    scores: dict[str, Any] = {"unlabelled": int(np.count_nonzero(labels == UNLABELLED)), "score": "accuracy"}
    for part, rows in split._asdict().items():
        parts[rows] = part
        scores[f"{part}_score"] = float(np.mean(answers["prediction"][rows] == truth[rows]))
    scores["majority_score"] = float(np.mean(labels[split.test] == np.bincount(labels[split.train]).argmax()))
    return scores, {heading: text_column(data.names), "split": parts, "label": truth} | answers


def _link_results(
    decode: Callable[[np.ndarray], Tensor], split: LinkSplit, graph: OwnGraph
) -> tuple[dict[str, Any], Columns]:
    groups = [*split.validation, *split.test]
    pairs, sizes = np.concatenate(groups), list(map(len, groups))
    is_edge, parts = np.repeat([1, 0, 1, 0], sizes), np.repeat(["validation", "validation", "test", "test"], sizes)
    logits = decode(pairs)
    scores: dict[str, Any] = {"score": "ROC AUC"}
    for part in ("validation", "test"):
        scores[f"{part}_score"] = float(metrics.roc_auc_score(is_edge[parts == part], logits.numpy()[parts == part]))
    columns = {"split": parts, "is_edge": is_edge, "probability": logits.sigmoid().numpy()}
    return scores, pair_columns(graph.names, pairs) | columns
