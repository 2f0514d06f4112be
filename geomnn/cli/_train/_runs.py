"""From the options to a trained network and its predictions."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch
from sklearn import metrics
from torch import Tensor, nn

from ..._numerics.processes import Job
from ...experiments._checkpoint import Checkpoint
from ...experiments._data import UNLABELLED, LinkSplit, Split, fingerprint
from ...experiments._defaults import MATRIX_SCHEDULE, graph_settings, matrix_model
from ...experiments._graph_runs import fit_graph
from ...experiments._own_graph import OwnGraph, read_own_graph
from ...experiments._own_matrices import read_own_matrices
from ...experiments._protocols import own_problem
from ...experiments._spd_runs import fit_matrices
from ...experiments._splits import stratified
from ...experiments._synthetic import epidemic
from ...experiments._tasks import outputs
from ...experiments._training import History, Run, Schedule
from ...nn import FermiDirac
from ...ridgelet._progress import progress_bar

CHECKPOINT = "checkpoint.safetensors"
_READING = "label", "unlabelled", "delimiter", "encoding"

Columns = dict[str, Iterable[Any]]


@dataclass(frozen=True)
class Outcome:
    record: dict[str, Any]
    tables: dict[str, Columns]
    network: nn.Module
    history: History


@dataclass(frozen=True)
class Setup:
    job: Job
    out: Path
    options: dict[str, Any]

    def given(self, *names: str) -> dict[str, Any]:
        return {name: self.options[name] for name in names}

    def tell(self, notes: Sequence[str]) -> None:
        for note in notes if self.job.rank == 0 else ():
            click.echo(f"Note: {note}", err=True)

    def fit(
        self, fit: Callable[..., Run], data: tuple, settings: Any, schedule: Schedule
    ) -> tuple[Run, dict[str, Any]]:
        """The run, and what its record says of the training."""
        options, seed, started = self.options, self.options["seed"], time.perf_counter()
        epochs, rate = options["epochs"] or schedule.epochs, options["learning_rate"] or schedule.rate
        schedule = replace(schedule, epochs=epochs, rate=rate, batch=options["batch_size"])
        identity = {"data": fingerprint(*data), "model": asdict(settings), "seed": seed, **asdict(schedule)}
        checkpoint = Checkpoint(self.out / CHECKPOINT, json.loads(json.dumps(identity)), options["resume"])
        if checkpoint.resume and not checkpoint.path.exists():
            self.tell([f"there is no {checkpoint.path}, so training starts afresh"])
        with progress_bar(sys.stderr.isatty() and self.job.rank == 0) as report:
            extras = {
                "checkpoint": checkpoint,
                "group": self.job.group,
                "report": lambda done: report("training", done),
            }
            run = fit(*data, settings, schedule, seed, self.job.device, **extras)
        record = {
            "epochs": epochs,
            "best_epoch": run.history.best.epoch,
            "diverged": run.history.diverged,
            "seed": seed,
        }
        return run, record | {"seconds": time.perf_counter() - started}


def on_graph(setup: Setup) -> Outcome:
    if setup.job.size > 1:
        raise ValueError("a graph is trained on whole, in one process; only --matrices is shared under torchrun")
    graph, task = _graph(setup), setup.options["task"]
    setup.tell(graph.notes)
    manifold = {"poincare": "ball"}.get(setup.options["manifold"], setup.options["manifold"])
    problem, device = own_problem(graph.data, task, setup.options["seed"]), setup.job.device
    settings, schedule = graph_settings(task, manifold, len(graph.features))
    settings = replace(settings, dim=setup.options["dim"] or settings.dim)
    run, training = setup.fit(fit_graph, (problem,), settings, schedule)
    with torch.no_grad():
        output = run.network(torch.tensor(problem.features, device=device), problem.edges.T).cpu()
    if isinstance(problem.split, LinkSplit):
        scores, tables = _linked(output, FermiDirac(settings.space()), problem.split, graph.names)
    else:
        scores, tables = _classified(output, problem.labels, problem.split, {"node": graph.names}, graph.classes)
    sizes = {"nodes": graph.data.nodes, "edges": len(graph.data.edges), "features": len(graph.features)}
    names = {"feature_names": graph.features, "class_names": graph.classes, "notes": graph.notes}
    record = {"task": task, "manifold": manifold} | sizes | {"classes": len(graph.classes) or None}
    return Outcome(record | scores | training | names, tables, run.network, run.history)


def _graph(setup: Setup) -> OwnGraph:
    options = setup.given("edges", "nodes", "features", "node_column", "decimal", *_READING)
    if not any(options.values()):
        data, features = epidemic(), ["trait 1", "trait 2", "trait 3", "test"]
        return OwnGraph(data, list(map(str, range(data.nodes))), features, ["healthy", "infected"], [])
    needed = ("edges", "nodes", "label") if setup.options["task"] == "nc" else ("edges", "nodes")
    if missing := [f"--{name}" for name in needed if options[name] is None]:
        raise ValueError(f"training on your own graph needs {' and '.join(missing)} too")
    features = [name.strip() for name in (options["features"] or "").split(",") if name.strip()]
    if options["features"] is not None and not features:
        raise ValueError("--features names no column")
    options["features"] = features
    return read_own_graph(**options)


def on_matrices(setup: Setup) -> Outcome:
    settings = matrix_model(**setup.given("model", "metric"))
    data = read_own_matrices(**setup.given("matrices", "labels", *_READING))
    setup.tell(data.notes)
    split = stratified(data.labels, setup.options["seed"])
    run, training = setup.fit(fit_matrices, (data.matrices, data.labels, split), settings, MATRIX_SCHEDULE)
    logits = outputs(run.network, torch.tensor(data.matrices, device=setup.job.device)).cpu()
    scores, tables = _classified(logits, data.labels, split, {"matrix": data.names}, data.classes)
    sizes = {"matrices": len(data.matrices), "size": data.matrices.shape[-1], "classes": len(data.classes)}
    record = {"task": "spd"} | setup.given("model", "metric") | sizes | scores | training
    return Outcome(record | {"class_names": data.classes, "notes": data.notes}, tables, run.network, run.history)


def _classified(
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


def _linked(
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
