"""The files that training and predicting write, and what they say on standard error."""

import csv
import json
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._util.spreadsheet import as_text
from ..storage import CHECKPOINT, RECORD, OutputFolder, atomic_path
from ._results import Columns, TrainedModel

FILES = {
    "model": "model.safetensors",
    "predictions": "predictions.csv",
    "embedding": "embedding.csv",
    "curve": "curve.csv",
    "figure": "curve.png",
    "scores": RECORD,
}


def speaker(verbose: bool, prefix: str = "") -> Callable[[str], None]:
    return lambda line: print(prefix + line, file=sys.stderr, flush=True) if verbose else None


def paths_among(*sources: Any) -> list[str | Path]:
    return [source for source in sources if isinstance(source, str | Path)]


def reserve_files(out: OutputFolder, *, links: bool, resume: bool) -> None:
    out.reserve(CHECKPOINT, *(name for kind, name in FILES.items() if links or kind != "embedding"))
    if resume:
        out.adopt(CHECKPOINT)


def write_trained(model: TrainedModel, out: OutputFolder) -> TrainedModel:
    """The model's scores gain the files' names. The network is written first, since all else follows from it."""
    model.save(out.place(FILES["model"]))
    files = {"model": str(out.path / FILES["model"])}
    files |= write_tables(out, predictions=model.predictions, embedding=model.embedding, curve=model.curve)
    if model.curve is not None:
        files["figure"] = str(out.place(FILES["figure"]))
        with atomic_path(files["figure"]) as draft:
            _draw_curves(model, draft)
    scores = model.scores | {"files": files | {"scores": str(out.place(RECORD))}}
    with atomic_path(out.place(RECORD)) as draft:
        draft.write_text(json.dumps(scores, indent=2) + "\n", encoding="utf-8")
    return replace(model, scores=scores)


def write_tables(out: OutputFolder, **tables: Columns | None) -> dict[str, str]:
    """Write those that are not None, and return their paths."""
    files = {}
    for kind, columns in tables.items():
        if columns is not None:
            files[kind] = str(out.place(FILES[kind]))
            write_table(columns, files[kind])
    return files


def write_table(columns: Mapping[str, Iterable[Any]], path: str | Path) -> None:
    with atomic_path(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(zip(*(map(as_text, column) for column in columns.values()), strict=True))


def _draw_curves(model: TrainedModel, path: Path) -> None:
    # Imported here, so that the estimators do not load matplotlib.
    from matplotlib.figure import Figure

    from ..plot import colour

    figure = Figure(figsize=(9, 3.5), layout="constrained")
    losses, scores = figure.subplots(1, 2)
    epochs, training, score, validation = (model.curve or {}).values()
    best = epochs == model.scores["best_epoch"]
    losses.plot(epochs[1:], training[1:], color=colour(0), label="training, with its penalty")
    losses.plot(epochs, validation, color=colour(1), label="validation")
    losses.set(xlabel="epoch", ylabel="loss", yscale="log")
    scores.plot(epochs, score, color=colour(1))
    scores.plot(epochs[best], score[best], "ko", label="the model kept")
    scores.set(xlabel="epoch", ylabel="validation score")
    losses.legend()
    scores.legend()
    figure.savefig(path, dpi=150, metadata={"Software": None})
