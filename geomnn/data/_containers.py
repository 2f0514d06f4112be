"""What the readers return."""

import hashlib
from dataclasses import dataclass, is_dataclass
from typing import Any, NamedTuple

import numpy as np


class Split(NamedTuple):
    """Row numbers. A row that is listed twice counts twice."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


class Links(NamedTuple):
    """Pairs of nodes, in shape ``(pairs, 2)``: edges, and as many pairs that are none."""

    edges: np.ndarray
    others: np.ndarray


class LinkSplit(NamedTuple):
    train: np.ndarray
    validation: Links
    test: Links


UNLABELLED = -1


@dataclass(frozen=True)
class GraphData:
    """An undirected graph with features and labels, whose nodes are numbered from 0.

    Attributes:
        edges: Of shape ``(edges, 2)``, sorted. Each edge comes once, with its smaller node first.
        features: Of shape ``(nodes, features)``.
        labels: Of shape ``(nodes,)``: classes numbered from 0, and -1 for a node without one.
        split: The published split, if there is one: the arrays of nodes ``train``, ``validation`` and ``test``.

    Example:
        >>> import numpy as np
        >>> path = gm.data.GraphData(edges=np.array([[0, 1], [1, 2]]), features=np.eye(3), labels=np.array([0, -1, 1]))
        >>> path.nodes
        3
    """

    edges: np.ndarray
    features: np.ndarray
    labels: np.ndarray
    split: Split | None = None

    @property
    def nodes(self) -> int:
        """The number of nodes."""
        return len(self.features)


@dataclass(frozen=True)
class Covariances:
    """A dataset of labelled covariance matrices.

    Attributes:
        matrices: Of shape ``(count, n, n)``.
        labels: Their classes, numbered from 0, of shape ``(count,)``.
        is_test: Of shape ``(count,)``: True for the matrices of the published test set.

    Example:
        >>> import numpy as np
        >>> data = gm.data.Covariances(np.stack([np.eye(2)] * 3), np.array([0, 1, 1]), np.array([False, False, True]))
        >>> data.matrices[~data.is_test].shape
        (2, 2, 2)
    """

    matrices: np.ndarray
    labels: np.ndarray
    is_test: np.ndarray


def edge_keys(pairs: np.ndarray, nodes: int) -> np.ndarray:
    """One number for each unordered pair."""
    keys = np.minimum(pairs[:, 0], pairs[:, 1]).astype(np.int64, copy=False)
    keys *= nodes
    keys += np.maximum(pairs[:, 0], pairs[:, 1])
    return keys


def undirected(pairs: Any, nodes: int) -> np.ndarray:
    """The ``edges`` of a ``GraphData``, from pairs in any order and direction."""
    pairs = np.asarray(pairs).reshape(-1, 2)
    keys = edge_keys(pairs if pairs.dtype.kind == "i" else pairs.astype(np.int64), nodes)
    # np.unique would hash, which takes many times as long.
    keys.sort()
    is_new = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_new[1:])
    keys = keys[is_new]
    edges = np.empty((len(keys), 2), np.int64)
    np.divmod(keys, nodes, out=(edges[:, 0], edges[:, 1]))
    return edges


def fingerprint(*parts: Any) -> str:
    """A hash of the arrays among ``parts``, and of those in their tuples and dataclasses."""
    digest = hashlib.sha256()
    for part in parts:
        if is_dataclass(part):
            digest.update(fingerprint(*vars(part).values()).encode())
        elif isinstance(part, tuple):
            digest.update(fingerprint(*part).encode())
        elif isinstance(part, np.ndarray):
            digest.update(repr(part.shape).encode() + part.tobytes())
    return digest.hexdigest()[:16]
