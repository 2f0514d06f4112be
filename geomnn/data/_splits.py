"""Splits into training, validation and test data: the published ones, and ours."""

import numpy as np

from ._containers import UNLABELLED, Links, LinkSplit, Split, edge_keys

HGCN_SEED = 1234
_HELD_OUT = 0.15
_LEAST_EDGES = 20


def stratified(labels: np.ndarray, seed: int, shares: tuple[float, float] = (_HELD_OUT, _HELD_OUT)) -> Split:
    """These shares of the labelled rows for validation and test, from every class alike. Each class trains on a row."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(labels != UNLABELLED))
    rows = rows[np.argsort(labels[rows], kind="stable")]
    sizes = np.bincount(labels[rows])
    place = np.arange(len(rows)) - (sizes.cumsum() - sizes)[labels[rows]]
    # Ordering by the relative place within the class deals the classes out evenly.
    rows = rows[np.argsort(np.where(place == 0, np.inf, place / sizes[labels[rows]]), kind="stable")]
    validation, test = (round(share * len(rows)) for share in shares)
    if min(validation, test) < 1 or validation + test > np.count_nonzero(place):
        raise ValueError(
            f"{len(rows)} labelled rows in {np.count_nonzero(sizes)} classes are too few to hold out validation and "
            "test rows; each class needs several"
        )
    held = rows[: validation + test]
    held = held[np.argsort(labels[held], kind="stable")]
    is_test = np.diff(np.arange(len(held) + 1) * test // len(held)) > 0
    return Split(np.sort(rows[len(held) :]), np.sort(held[~is_test]), np.sort(held[is_test]))


def disjoint(count: int) -> Split:
    """A fixed random 70/15/15."""
    held = round(_HELD_OUT * count)
    validation, test, train = np.split(np.random.default_rng(0).permutation(count), [held, 2 * held])
    return Split(train, validation, test)


def hgcn_nodes(labels: np.ndarray, validation: float, test: float) -> Split:
    """The split of Chami et al. 2019. It draws from the labels other than 0 and from those other than 1.

    With more than two classes, the further ones are therefore drawn twice, and the parts overlap.
    """
    random = np.random.RandomState(HGCN_SEED)
    pools = [random.permutation(np.flatnonzero(labels != excluded)) for excluded in (0, 1)]
    size = min(map(len, pools))
    cuts = np.cumsum([round(validation * size), round(test * size)])
    held, tested, trained = (
        np.concatenate(part) for part in zip(*(np.split(pool, cuts) for pool in pools), strict=True)
    )
    return Split(trained, held, tested)


def hgcn_links(edges: np.ndarray, nodes: int) -> LinkSplit:
    """The split of Chami et al. 2019. It shuffles all pairs that are no edge, a node with itself included."""
    random = np.random.RandomState(HGCN_SEED)
    shuffled = edges[random.permutation(len(edges))]
    starts = np.arange(nodes) * nodes - np.arange(nodes) * (np.arange(nodes) - 1) // 2
    taken = starts[edges[:, 0]] + edges[:, 1] - edges[:, 0]
    ranks = random.permutation(nodes * (nodes + 1) // 2 - len(edges))[: len(edges)]
    places = ranks + np.searchsorted(taken - np.arange(len(edges)), ranks, side="right")
    first = np.searchsorted(starts, places, side="right") - 1
    return _cut(shuffled, np.stack([first, first + places - starts[first]], 1))


def random_links(edges: np.ndarray, nodes: int, seed: int) -> LinkSplit:
    """The same shares, among pairs of different nodes, in memory linear in the edges."""
    edges = edges[edges[:, 0] != edges[:, 1]]
    if len(edges) < _LEAST_EDGES:
        raise ValueError(
            f"link prediction needs at least {_LEAST_EDGES} edges between different nodes, not {len(edges)}"
        )
    wanted = len(edges) // 20 + len(edges) // 10
    if nodes * (nodes - 1) // 2 - len(edges) < 2 * wanted:
        raise ValueError("the graph is nearly complete, so there are too few pairs without an edge to predict links")
    random, known, others = np.random.default_rng(seed), edge_keys(edges, nodes), np.empty(0, np.int64)
    while len(others) < wanted:
        pairs = random.integers(nodes, size=(2 * wanted, 2))
        others = np.union1d(others, np.setdiff1d(edge_keys(pairs[pairs[:, 0] != pairs[:, 1]], nodes), known))
    return _cut(random.permutation(edges), np.stack(np.divmod(random.permutation(others), nodes), 1))


def _cut(edges: np.ndarray, others: np.ndarray) -> LinkSplit:
    """85% of the edges train, 5% validate and 10% test."""
    first, second = len(edges) // 20, len(edges) // 20 + len(edges) // 10
    return LinkSplit(
        edges[second:], *(Links(edges[part], others[part]) for part in (slice(first), slice(first, second)))
    )
