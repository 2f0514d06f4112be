"""What training and predicting return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from ..storage import save

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class TrainedModel:
    """A trained network with its scores, which ``train_graph`` and ``train_matrices`` return.

    Each table is a dict of columns, as ``pandas.DataFrame`` takes it.

    Attributes:
        network: The torch module, from raw features and ``edge_index``, or from raw matrices, to logits. For links it
            gives each node's point.
        scores: What ``scores.json`` holds, such as ``test_score``, ``baseline_score`` and ``class_names``.
        predictions: Each row's ``split``, ``label``, ``prediction`` and ``probability``; classes are text. For links,
            each held-out pair's ``probability``.
        curve: The learning curves. A model that is fitted in closed form has none.
        embedding: For links, each node's point.
        node_names: For a graph without features, the nodes that the network knows. It takes their numbers in this list.

    Example:
        >>> matrices = torch.linspace(1, 9, 20)[:, None, None] * torch.eye(2)
        >>> labels = ["calm"] * 10 + ["loud"] * 10
        >>> model = gm.training.train_matrices(matrices, labels, epochs=2, baseline=False, verbose=False)
        >>> model.save("model.safetensors")
        >>> gm.storage.read_notes("model.safetensors")["class_names"]
        ['calm', 'loud']
    """

    network: nn.Module = field(repr=False)
    scores: dict[str, Any]
    predictions: Columns = field(repr=False)
    curve: Columns | None = field(default=None, repr=False)
    embedding: Columns | None = field(default=None, repr=False)
    node_names: list[str] | None = field(default=None, repr=False)

    def save(self, path: str | Path) -> None:
        """Write the network to ``path`` with the names of its features and classes, for ``predict`` and ``gm.load``."""
        notes = {key: value for key, value in self.scores.items() if key != "files"}
        save(self.network, path, notes=notes if self.node_names is None else notes | {"node_names": self.node_names})


@dataclass(frozen=True)
class Prediction:
    """A model's answers for new data, which ``predict`` returns.

    Each table is a dict of columns, as ``pandas.DataFrame`` takes it.

    Attributes:
        summary: What ``geomnn predict --json`` prints, such as the counts and ``class_names``.
        predictions: Each row's name, its ``prediction`` as text, that class's ``probability``, and a column
            ``probability_<class>`` for every class. For links, each pair's ``source``, ``target`` and ``probability``.
        probabilities: Of shape ``(rows, classes)``, in the order of ``class_names``; for links ``(pairs,)``.
        embedding: For links, each node's point.

    Example:
        >>> matrices = torch.linspace(1, 9, 20)[:, None, None] * torch.eye(2)
        >>> labels = ["calm"] * 10 + ["loud"] * 10
        >>> model = gm.training.train_matrices(matrices, labels, epochs=2, baseline=False, verbose=False)
        >>> new = gm.training.predict(model, matrices=matrices[:3], verbose=False)
        >>> new.summary["class_names"], new.probabilities.shape
        (['calm', 'loud'], (3, 2))
    """

    summary: dict[str, Any]
    predictions: Columns = field(repr=False)
    probabilities: np.ndarray = field(repr=False)
    embedding: Columns | None = field(default=None, repr=False)


def text_column(cells: list[str]) -> np.ndarray:
    """Of Python's strings, so that one long name does not widen all the others."""
    return np.array(cells, dtype=object)
