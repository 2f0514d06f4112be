"""``predict``: a trained model's answers for new nodes, pairs of nodes or matrices."""

import contextlib
import copy
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .._util.arguments import usable_device
from ..data import ARCHIVES, OwnGraph, read_own_graph, read_own_matrices
from ..nn import Embedding, RResNet
from ..storage import load, output_folder, read_notes
from ._answers import (
    class_columns,
    farthest_feature,
    graph_outputs,
    link_logits,
    matrix_logits,
    pair_columns,
    point_columns,
)
from ._output import FILES, paths_among, speaker, write_tables
from ._results import Prediction, TrainedModel, text_column

Record = dict[str, Any]

_KEYS = {
    "nc": {"feature_names", "class_names", "nodes"},
    "lp": {"feature_names", "nodes"},
    "spd": {"class_names", "size"},
}
# In standard deviations. One of n training values can lie sqrt(n) from their mean, so that is allowed too.
_SUSPICIOUS = 100


def predict(
    model: TrainedModel | str | Path,
    nodes: Any = None,
    edges: Any = None,
    *,
    matrices: Any = None,
    device: str = "cpu",
    out: str | Path | None = None,
    verbose: bool = True,
    **reading: Any,
) -> Prediction:
    """Apply a trained model to new data, as ``geomnn predict`` does.

    A missing column, a missing value or a singular matrix is a ``ValueError`` that names its place.

    Args:
        model: The result of ``train_graph`` or ``train_matrices``, its file, or the folder that holds that.
        nodes: A file, a data frame or a dict of columns, in which the features are found by name, in any order or
            letter case. Or an array ``(nodes, features)``, in the order of training. A model without features
            reads only their names; with neither ``nodes`` nor ``edges`` it classifies all that it knows.
        edges: Among these nodes. A classifier averages over them. For a link model they are the pairs to score.
        matrices: A file, a folder or an array of matrices like those of training.
        device: Where to compute.
        out: A folder for ``predictions.csv``, and for links ``embedding.csv``. With None nothing is written.
        verbose: Print to standard error what was understood, what was passed over, and which files were moved aside.
        **reading: The command's options for files, such as ``node_column`` and ``delimiter``.

    Returns:
        A ``Prediction``.

    Example:
        >>> matrices = torch.linspace(1, 9, 40)[:, None, None] * torch.eye(2)
        >>> model = gm.training.train_matrices(matrices, ["calm"] * 20 + ["loud"] * 20, epochs=10, verbose=False)
        >>> new = gm.training.predict(model, matrices=[[[1, 0], [0, 1]], [[9, 0], [0, 9]]], verbose=False)
        >>> new.predictions["prediction"].tolist()
        ['calm', 'loud']
    """
    if isinstance(model, str | Path) and Path(model).is_dir():
        model = Path(model, FILES["model"])
    place, say, note = usable_device(device), speaker(verbose), speaker(verbose, "Note: ")
    inputs = paths_among(model, nodes, edges, matrices)
    with contextlib.nullcontext() if out is None else output_folder(out, inputs, note) as held:
        network, record = _open(model, place)
        if held is not None:
            held.reserve(FILES["predictions"], *([FILES["embedding"]] if record["task"] == "lp" else []))
        if record["task"] == "spd":
            if matrices is None or nodes is not None or edges is not None:
                raise ValueError("this model classifies matrices; give --matrices, and neither --nodes nor --edges")
            result, understood = _for_matrices(network, record, matrices, place, reading)
        elif matrices is not None:
            raise ValueError("this model is for a graph; give --nodes and --edges, and no --matrices")
        else:
            result, understood = _for_graph(network, record, nodes, edges, place, reading)
        for line in ("Predicting for:", *(f"  {line}" for line in understood)):
            say(line)
        for line in result.summary["notes"]:
            note(line)
        if held is None:
            return result
        files = write_tables(held, predictions=result.predictions, embedding=result.embedding)
    return replace(result, summary=result.summary | {"files": files})


def _open(model: Any, device: torch.device) -> tuple[nn.Module, Record]:
    if isinstance(model, TrainedModel):
        return copy.deepcopy(model.network).to(device).eval(), model.scores | {"node_names": model.node_names}
    if not isinstance(model, str | Path):
        raise TypeError(f"model must be a TrainedModel or the path of its file, not {type(model).__name__}")
    record = read_notes(model)
    if not any(record.get("task") == task and keys <= record.keys() for task, keys in _KEYS.items()):
        raise ValueError(f"{model} is no model of geomnn train, so its inputs have no names; open it with gm.load")
    return load(model, device=device).eval(), record


def _for_graph(
    network: nn.Module, record: Record, nodes: Any, edges: Any, device: torch.device, reading: dict[str, Any]
) -> tuple[Prediction, list[str]]:
    is_links, known = record["task"] == "lp", record.get("node_names")
    if known is not None and nodes is None and edges is None:
        nodes = {"node": known}
    if known is None and nodes is None and (edges is None or not str(edges).lower().endswith(ARCHIVES)):
        raise ValueError(
            f"this model is for a graph, and needs --nodes with its {len(record['feature_names'])} features"
        )
    if edges is None and is_links:
        raise ValueError("this model predicts links; give the pairs of nodes to score with --edges")
    if edges is None and any(getattr(layer, "graph_power", 0) for layer in network.modules()):
        raise ValueError("this model averages over each node's neighbours, so it needs --edges among these nodes")
    wanted = {"features": record["feature_names"], "named_by": record.get("node_column") or "", "as_listed": is_links}
    graph = read_own_graph(edges, nodes, **wanted, **reading)
    if known is not None and nodes is not None and graph.node_column is None:
        raise ValueError("this model looks nodes up by name; head their column 'node', or give --node-column")
    pairs = graph.data.edges
    output = graph_outputs(network, graph, pairs[:0] if is_links else pairs, device, known)
    counts = {"nodes": graph.data.nodes, "pairs" if is_links else "edges": len(pairs)}
    summary = {"task": record["task"], **counts, "node_column": graph.node_column, "feature_names": graph.features}
    summary["notes"] = graph.notes + _outlier_notes(network, graph, record["nodes"])
    if not is_links:
        return _classified(output, summary, record["class_names"], "node", graph.names), graph.describe()
    space = next(layer for layer in network.modules() if isinstance(layer, RResNet | Embedding)).manifold
    probabilities = link_logits(copy.deepcopy(space).cpu(), output, pairs).sigmoid().numpy()
    table = pair_columns(graph.names, pairs) | {"probability": probabilities}
    return Prediction(summary, table, probabilities, point_columns(graph.names, output)), graph.describe()


def _outlier_notes(network: nn.Module, graph: OwnGraph, trained_nodes: int) -> list[str]:
    distance, place = farthest_feature(network, graph)
    if distance <= max(_SUSPICIOUS, math.sqrt(trained_nodes)):
        return []
    return [f"{place}; is it in another unit, or a code for a missing value?"]


def _for_matrices(
    network: nn.Module, record: Record, matrices: Any, device: torch.device, reading: dict[str, Any]
) -> tuple[Prediction, list[str]]:
    data = read_own_matrices(matrices, labelled=False, **reading)
    expected = (*([record["bands"]] if record.get("bands") else []), record["size"], record["size"])
    if (shape := data.matrices.shape[1:]) != expected:
        raise ValueError(f"the model was trained on matrices of the shape {expected}, and these have {shape}")
    if (
        not record.get("complex")
        and (rows := np.flatnonzero(data.matrices.imag.reshape(len(data.names), -1).any(1))).size
    ):
        raise ValueError(f"the model was trained on real matrices, and the matrix {data.names[rows[0]]} is complex")
    data = replace(data, matrices=data.matrices.astype(complex) if record.get("complex") else data.matrices.real)
    summary = {"task": "spd", "matrices": len(data.names), "notes": data.notes}
    logits = matrix_logits(network, data, device)
    return _classified(logits, summary, record["class_names"], "matrix", data.names), data.describe()


def _classified(logits: Tensor, summary: Record, classes: list[str], heading: str, names: list[str]) -> Prediction:
    probabilities = logits.softmax(-1).numpy()
    table = {heading: text_column(names)} | class_columns(logits, classes)
    table |= {f"probability_{name}": column for name, column in zip(classes, probabilities.T, strict=True)}
    return Prediction(summary | {"class_names": classes}, table, probabilities)
