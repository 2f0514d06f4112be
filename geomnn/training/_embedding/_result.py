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
    """The nodes of a graph as points of a manifold, which ``embed`` returns.

    Attributes:
        manifold: Where the points lie.
        names: The nodes' names, as text.
        points: Their points in that order, of shape ``(nodes, *manifold.point_shape)``, in float64.
        edges: Pairs of row numbers of ``points``, of shape ``(edges, 2)``; each edge once, and no loop.
        scores: The mean average precision and the distortion of ``points``.
        layer: The same points as a ``geomnn.nn.Embedding``, to save or to train further.
        record: What ``geomnn embed --json`` prints.

    Example:
        >>> result = gm.training.embed([("a", "b"), ("b", "c")], dim=2, iterations=1, verbose=False)
        >>> point = dict(zip(result.names, result.points))
        >>> bool(result.manifold.dist(point["a"], point["b"]) < result.manifold.dist(point["a"], point["c"]))
        True
    """

    manifold: Manifold
    names: list[str] = field(repr=False)
    points: Tensor = field(repr=False)
    edges: np.ndarray = field(repr=False)
    scores: EmbeddingScores
    layer: Embedding = field(repr=False)
    record: dict[str, Any] = field(repr=False)
