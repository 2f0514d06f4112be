"""What ``embed`` returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import Tensor

from ...manifolds import Manifold
from ...nn import Embedding
from ._scores import EmbeddingScores


@dataclass(frozen=True)
class GraphEmbedding:
    """The result of ``embed``.

    Attributes:
        names: The nodes' names, as text.
        points: Their points in that order, of shape ``(nodes, *manifold.point_shape)``, in float64.
        edges: Of shape ``(edges, 2)``, as rows of ``points``; each edge once, and no loop.
        scores: The mean average precision and the distortion of ``points``.
        layer: The same points as a ``geomnn.nn.Embedding``, to save or to train further.
        record: What ``geomnn embed --json`` prints.
    """

    manifold: Manifold
    names: list[str] = field(repr=False)
    points: Tensor = field(repr=False)
    edges: np.ndarray = field(repr=False)
    scores: EmbeddingScores
    layer: Embedding = field(repr=False)
    record: dict[str, Any] = field(repr=False)
