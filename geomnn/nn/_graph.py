"""Averaging over a node's neighbours, in memory linear in the nodes and edges."""

from typing import Any

import torch
from torch import Tensor

from .._numerics.fused import Kernel, is_traced
from .._util.arguments import Device, as_tensor, whole


class Graph:
    """The average over each node of an undirected graph and its neighbours.

    It is the matrix ``A + I``, for the adjacency matrix ``A``, with each row divided by its sum. Building it sorts the
    edges, so make a graph once and use it many times.

    Args:
        edges: Node numbers, of shape ``(2, edges)``, or a sparse adjacency matrix of zeros and ones. It makes no
            difference whether an edge is listed in one direction or both, or is repeated.
        nodes: The number of nodes, which are numbered from zero.
        device: Where the features will lie; by default the device of ``edges``.

    Example:
        >>> path = gm.nn.Graph([[0, 1], [1, 2]], 3)
        >>> path(torch.tensor([[6.0], [0.0], [0.0]])).flatten()
        tensor([3., 2., 0.])
    """

    def __init__(self, edges: Any, nodes: int, *, device: Device = None) -> None:
        self.nodes = nodes = whole("nodes", nodes, 0) if isinstance(nodes, float) else nodes
        first, second = _edge_index(edges, nodes).to(device=device, dtype=torch.long)
        loops = torch.arange(nodes, device=first.device)
        keys = torch.cat([first * nodes + second, second * nodes + first, loops * (nodes + 1)]).sort().values
        # Repeats stay in the list with weight zero, so that no shape depends on the data.
        self._distinct = (keys != torch.cat([keys[:1] - 1, keys[:-1]])).float()
        self._rows, self._columns = keys // max(nodes, 1), keys % max(nodes, 1)
        self._starts = torch.searchsorted(keys, loops * nodes)
        self._degrees = torch.zeros_like(loops).index_add(0, self._rows, self._distinct.long())[:, None]

    def __call__(self, features: Tensor, power: int = 1) -> Tensor:
        """Average ``features`` of shape ``(nodes, size)``, ``power`` times over. The result has the same shape."""
        features = as_tensor(features, name="features")
        if features.ndim != 2 or len(features) != self.nodes:
            raise ValueError(f"the graph has {self.nodes} nodes, but the batch has shape {tuple(features.shape[:-1])}")
        if power < 0:
            raise ValueError(f"power must be zero or more, not {power}")
        # A hub's degree, and the sum over its neighbours, can be past the range of float16.
        averages = features.to(torch.promote_types(features.dtype, torch.float32))
        for _ in range(power):
            averages = _average(averages, graph=self)
        return averages.to(features.dtype)


def _edge_index(edges: Any, nodes: int) -> Tensor:
    edges = torch.as_tensor(edges)
    if edges.layout != torch.strided:
        matrix = edges.to_sparse_coo()
        values = matrix._values()
        if matrix.shape != (nodes, nodes) or ((values != 0) & (values != 1)).any():
            raise ValueError(f"an adjacency matrix must have shape ({nodes}, {nodes}), and hold zeros and ones")
        return matrix._indices()[:, values != 0]
    is_inexact = edges.is_floating_point() or edges.is_complex()
    if edges.ndim != 2 or len(edges) != 2 or (edges.numel() and is_inexact):
        raise ValueError(f"edge_index must be integers of shape (2, edges), not {edges.dtype} of {tuple(edges.shape)}")
    if not is_traced() and (outside := (edges < 0) | (edges >= nodes)).any():
        column = int(outside.any(0).nonzero()[0])
        raise ValueError(f"edge {column} is {edges[:, column].tolist()}, but the nodes run from 0 to {nodes - 1}")
    return edges


def _average_formula(features: Tensor, graph: Graph) -> Tensor:
    terms = features[graph._columns] * graph._distinct[:, None].to(features.dtype)
    return torch.zeros_like(features).index_add(0, graph._rows, terms) / graph._degrees.to(features.dtype)


def _sums(features: Tensor, graph: Graph) -> Tensor:
    """A bag of embeddings is a sparse product that never holds a row for every edge."""
    weights = graph._distinct.to(features.dtype)
    return torch.nn.functional.embedding_bag(
        graph._columns, features.contiguous(), graph._starts, mode="sum", per_sample_weights=weights
    )


_average = Kernel(
    _average_formula,
    lambda features, graph: (_sums(features, graph).div_(graph._degrees.to(features.dtype)), ()),
    lambda gradient, features, graph: (_sums(gradient / graph._degrees.to(gradient.dtype), graph),),
)
