"""A trained network's answers, for the data that it was trained on and for new data alike."""

import numpy as np
import torch
from torch import Tensor, nn

from ..data import OwnGraph, OwnMatrices, listed
from ..manifolds import Manifold
from ..nn import FermiDirac, Standardize
from ._results import Columns, text_column
from ._samples import network_input
from ._tasks import outputs

_PAIRS_AT_ONCE = 2**16
_FARTHEST = torch.finfo(torch.float64).max ** (1 / 6)  # The limit of Standardize, whose error names no node.


def graph_outputs(
    network: nn.Module, graph: OwnGraph, edges: np.ndarray, device: torch.device, known: list[str] | None = None
) -> Tensor:
    """Each node's logits or point, on the CPU. ``edges`` are those that the network may see.

    A network without features takes each node's number among the ``known`` names.
    """
    inputs = graph.data.features if known is None else _numbers_among(known, graph.names)
    distance, place = farthest_feature(network, graph)
    if distance > _FARTHEST:
        raise ValueError(f"{place}, and out of the model's range")
    with torch.no_grad():
        output = network(torch.tensor(inputs, device=device), edges.T).cpu()
    if not output.isfinite().all():
        # The neighbours of the node at fault have no answer either, so the first of the rows would mislead.
        raise ValueError(f"the model's output overflows: {place or 'its weights are too large'}")
    return output


def _numbers_among(known: list[str], names: list[str]) -> np.ndarray:
    numbers = {name: number for number, name in enumerate(known)}
    if unknown := [name for name in names if name not in numbers]:
        raise ValueError(
            f"the model has no features, so it knows only the nodes of its training graph, and not {listed(unknown)}; "
            "train again on a graph that has them"
        )
    return np.array([numbers[name] for name in names])


def farthest_feature(network: nn.Module, graph: OwnGraph) -> tuple[float, str]:
    """The largest distance of a feature from its mean in training, in standard deviations, and a text that names it."""
    units = next((layer for layer in network.modules() if isinstance(layer, Standardize)), None)
    if units is None:
        return 0.0, ""
    features = graph.data.features
    with np.errstate(over="ignore"):
        distances = np.abs(features - units.mean.cpu().numpy()) / units.scale.cpu().numpy()
    row, column = np.unravel_index(distances.argmax(), distances.shape)
    return float(distances[row, column]), (
        f"the node {graph.names[row]!r} has {features[row, column]:.6g} for {graph.features[column]!r}, which is "
        f"{distances[row, column]:.3g} standard deviations from the mean in training"
    )


def matrix_logits(network: nn.Module, data: OwnMatrices, device: torch.device) -> Tensor:
    logits = outputs(network, network_input(data.matrices, device)).cpu()
    if (lost := ~logits.isfinite().all(1)).any():
        name = data.names[int(lost.int().argmax())]
        raise ValueError(f"the matrix {name} lies too far from the training data for float64")
    return logits


def class_columns(logits: Tensor, classes: list[str]) -> Columns:
    probability, predicted = (part.numpy() for part in logits.softmax(-1).max(-1))
    return {"prediction": text_column(classes)[predicted], "probability": probability}


def link_logits(space: Manifold, points: Tensor, pairs: np.ndarray) -> Tensor:
    decoder, blocks = FermiDirac(space), torch.tensor(pairs, dtype=torch.long).split(_PAIRS_AT_ONCE)
    return torch.cat([decoder.logits(points[block[:, 0]], points[block[:, 1]]) for block in blocks])


def pair_columns(names: list[str], pairs: np.ndarray) -> Columns:
    return dict(zip(("source", "target"), text_column(names)[pairs.T], strict=True))


def point_columns(names: list[str], points: Tensor) -> Columns:
    return {"node": text_column(names)} | {f"x{axis}": column for axis, column in enumerate(points.T.numpy())}
