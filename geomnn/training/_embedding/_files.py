"""The files that ``geomnn embed`` writes."""

import json
from dataclasses import replace
from pathlib import Path

from ...manifolds import Manifold
from ...storage import RECORD, OutputFolder, atomic_path, save
from .._answers import point_columns
from .._output import write_table
from ._result import GraphEmbedding


def _names(manifold: Manifold) -> dict[str, str]:
    picture = {"figure": "embedding.png"} if manifold.dim == 2 else {}
    return {"embedding": "embedding.csv", "model": "model.safetensors", **picture, "scores": RECORD}


def reserve_embedding(out: OutputFolder, manifold: Manifold) -> None:
    out.reserve(*_names(manifold).values())


def write_embedding(result: GraphEmbedding, out: OutputFolder) -> GraphEmbedding:
    """The result's record gains the files' names. Each coordinate has the digits that give back its float64."""
    files = {kind: out.place(name) for kind, name in _names(result.manifold).items()}
    record = result.record | {"files": {kind: str(path) for kind, path in files.items()}}
    write_table(point_columns(result.names, result.points.flatten(1).cpu()), files["embedding"])
    save(result.layer, files["model"], notes=result.record | {"node_names": result.names})
    if "figure" in files:
        with atomic_path(files["figure"]) as draft:
            _draw(result, draft)
    with atomic_path(files["scores"]) as draft:
        draft.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    return replace(result, record=record)


def _draw(result: GraphEmbedding, path: Path) -> None:
    # Imported here, so that the estimators do not load matplotlib.
    from matplotlib.figure import Figure

    from ...plot import embedding

    figure = Figure(figsize=(8, 8), layout="constrained")
    ax = embedding(result.manifold, result.points, result.edges, names=result.names, ax=figure.subplots())
    scores, about = result.scores, "about " if result.scores.sampled else ""
    ax.set_title(f"Mean average precision {about}{scores.map:.3f}, distortion {about}{scores.distortion:.3f}")
    figure.savefig(path, dpi=200, metadata={"Software": None})
