"""An undirected graph as a sparse matrix, and its shortest paths."""

from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

Adjacency: TypeAlias = sparse.csr_matrix


def adjacency(edges: np.ndarray, nodes: int) -> Adjacency:
    """Symmetric, with sorted rows, and without loops or repeats. ``edges`` has shape ``(edges, 2)``."""
    edges = edges[edges[:, 0] != edges[:, 1]]
    if not len(edges):
        raise ValueError("the graph has no edge between two different nodes, so there is nothing to embed")
    ends = np.concatenate([edges, edges[:, ::-1]]).T
    matrix = sparse.csr_matrix((np.ones(ends.shape[1]), tuple(ends)), shape=(nodes, nodes))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def degrees(graph: Adjacency) -> np.ndarray:
    return np.diff(graph.indptr)


def hops_from(graph: Adjacency, sources: np.ndarray) -> np.ndarray:
    """The edges on a shortest path from each source to each node, as ``(sources, nodes)``; infinity for no path."""
    return csgraph.dijkstra(graph, indices=sources)


def spanning_tree(graph: Adjacency) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each node's parent, and the nodes at each depth, in a breadth-first tree from the centre of each component.

    The centre is the middle of a long path, which two sweeps find; on a tree it is exact. The centres of the smaller
    components become children of that of the largest, which alone has depth 0.
    """
    component = csgraph.connected_components(graph, directed=False)[1]
    sizes = np.bincount(component)

    def least_in_each_component(values: np.ndarray) -> np.ndarray:
        return np.lexsort((-degrees(graph), values, component))[sizes.cumsum() - sizes]

    hops = [np.zeros(len(component))]
    for _ in range(3):
        hops.append(csgraph.dijkstra(graph, indices=least_in_each_component(-hops[-1]), min_only=True))
    centres = least_in_each_component(np.maximum(hops[-2], hops[-1]))
    depths, parents, _ = csgraph.dijkstra(graph, indices=centres, min_only=True, return_predecessors=True)
    parents[centres] = centres[sizes.argmax()]
    depths = depths.astype(np.int64) + (component != sizes.argmax())
    return parents.astype(np.int64), np.split(np.argsort(depths, kind="stable"), np.bincount(depths).cumsum()[:-1])
