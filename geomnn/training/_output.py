"""The files that ``geomnn train`` writes."""

import csv
import json
from pathlib import Path
from typing import Any

from .._util.spreadsheet import as_text
from ..storage import CHECKPOINT, RECORD, OutputFolder, atomic_path, save
from ._loop import History, Point
from ._own_data import Columns, Outcome

_FILES = {
    "model": "model.safetensors",
    "predictions": "predictions.csv",
    "embedding": "embedding.csv",
    "curve": "curve.csv",
    "figure": "curve.png",
    "scores": RECORD,
}


def reserve_files(out: OutputFolder, *, links: bool, resume: bool) -> None:
    out.reserve(CHECKPOINT, *(name for kind, name in _FILES.items() if links or kind != "embedding"))
    if resume:
        out.adopt(CHECKPOINT)


def write_outcome(outcome: Outcome, out: OutputFolder) -> dict[str, Any]:
    """Return the record, with the files' names. The model comes first, since all else follows from it."""
    curve: Columns = dict(zip(Point._fields, zip(*outcome.history.curve, strict=True), strict=True))
    tables = outcome.tables | {"curve": curve}
    files = {kind: out.place(name) for kind, name in _FILES.items() if kind in tables or not name.endswith(".csv")}
    record = outcome.record | {"files": {kind: str(path) for kind, path in files.items()}}
    save(outcome.network, files["model"], notes=outcome.record)
    for kind, columns in tables.items():
        with atomic_path(files[kind]) as draft, draft.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(columns)
            writer.writerows(zip(*(map(as_text, column) for column in columns.values()), strict=True))
    with atomic_path(files["figure"]) as draft:
        _draw_curves(outcome.history, draft)
    with atomic_path(files["scores"]) as draft:
        draft.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    return record


def _draw_curves(history: History, path: Path) -> None:
    # Imported here, so that the estimators do not load matplotlib.
    from matplotlib.figure import Figure

    from ..plot import colour

    figure = Figure(figsize=(9, 3.5), layout="constrained")
    losses, scores = figure.subplots(1, 2)
    epochs, training, score, validation = zip(*history.curve, strict=True)
    losses.plot(epochs[1:], training[1:], color=colour(0), label="training, with its penalty")
    losses.plot(epochs, validation, color=colour(1), label="validation")
    losses.set(xlabel="epoch", ylabel="loss", yscale="log")
    scores.plot(epochs, score, color=colour(1))
    scores.plot(history.best.epoch, history.best.validation_score, "ko", label="the model kept")
    scores.set(xlabel="epoch", ylabel="validation score")
    losses.legend()
    scores.legend()
    figure.savefig(path, dpi=150, metadata={"Software": None})
