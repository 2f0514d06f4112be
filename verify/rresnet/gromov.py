"""Gromov's δ by the four-point condition, in integers.

Four nodes pair off in three ways. Their δ is half the gap between the two largest sums of distances, and a graph's δ is
the largest over four nodes of one component.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

APART = -1
"""The distance between two components."""


def adjacency(graph):
    first, second = graph.edges[graph.edges[:, 0] != graph.edges[:, 1]].T
    matrix = sparse.csr_matrix((np.ones(len(first)), (first, second)), shape=(graph.nodes, graph.nodes))
    return matrix + matrix.T


def distances(matrix, sources=None):
    lengths = csgraph.shortest_path(matrix, method="D", unweighted=True, indices=sources)
    return np.where(np.isfinite(lengths), lengths, APART).astype(np.int16)


def sums(graph, quadruple):
    """The three sums of distances, largest first."""
    d = distances(adjacency(graph), quadruple)[:, quadruple].tolist()
    if APART in d[0]:
        raise ValueError(f"the nodes {quadruple} are not in one component")
    return sorted([d[0][1] + d[2][3], d[0][2] + d[1][3], d[0][3] + d[1][2]], reverse=True)


def _core(matrix):
    """Without leaves, repeatedly. Moving a leaf to its neighbour lowers the three sums alike."""
    while not (kept := matrix.getnnz(axis=1) > 1).all():
        matrix = matrix[kept][:, kept]
    return matrix


def delta(graph):
    """The exact value, by a search of each component that leaves out only quadruples which cannot do better."""
    matrix, gap = _core(adjacency(graph)), 0
    labels = csgraph.connected_components(matrix)[1] if matrix.shape[0] else []
    for label in set(labels):
        gap = _largest_gap(matrix[labels == label][:, labels == label], gap)
    return gap / 2


def _largest_gap(matrix, gap):
    """The larger of ``gap`` and twice the δ of a connected graph. Let (a, b) and (c, e) give the largest sum.

    If a can step away from b, that sum gains 1 and no other gains more, so only pairs that cannot are tried. By the
    triangle inequality the gap is at most ``room = d(a, b) - |d(a, v) - d(b, v)|`` for v = c and v = e. It is also at
    most the mean over those two of ``promise = d(a, b) + 2 d(v, z) - d(a, v) - d(b, v)``, for any node z.
    """
    d = distances(matrix)
    stuck = np.array([d[others].max(0) for others in np.split(matrix.indices, matrix.indptr[1:-1])]) <= d
    pairs, detour = np.argwhere(np.triu(stuck & stuck.T)), 2 * d[d.sum(0).argmin()]
    for a, b in pairs[np.argsort(-d[*pairs.T], kind="stable")]:
        length, to_a, to_b = d[a, b], d[a], d[b]
        if length <= gap:
            break
        roomy = np.flatnonzero(abs(to_a - to_b) < length - gap)
        promise = length + (detour - to_a - to_b)[roomy]
        if len(c := roomy[promise > gap, None]):
            e = roomy[promise + promise.max() > 2 * gap + 1]
            others = np.maximum(to_a[c] + to_b[e], to_b[c] + to_a[e])
            gap = int((length + d[c, e] - others).max(initial=gap))
    return gap
