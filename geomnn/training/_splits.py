"""The split of a user's data: their own, completed where it has no validation part, or one that we draw."""

import numpy as np

from ..data import UNLABELLED, Links, LinkSplit, Split, edge_keys, random_links, stratified

_HELD_OUT = 0.15
_VALIDATION_LINKS = 5 / 90  # Of the training edges, as in a split of 85/5/10.
_ORDERS_TRIED = 32
_PARTS = Split._fields


def split_rows(labels: np.ndarray, given: Split | None, groups: np.ndarray | None, seed: int) -> Split:
    """Three parts of the labelled rows. None is empty, and no group has rows in two of them."""
    if given is None:
        return stratified(labels, seed) if groups is None else Split(*_split_groups(labels, groups, 2, seed))
    train, validation, test = (rows[labels[rows] != UNLABELLED] for rows in given)
    for part, rows in (("train", train), ("test", test)):
        if not len(rows):
            raise ValueError(f"the split has no labelled row in its part {part!r}")
    if len(np.unique(labels[train])) < 2:
        raise ValueError("the training rows of the split are all of one class")
    if groups is not None:
        _check_groups(Split(train, validation, test), groups)
    if not len(validation):
        training_labels = np.where(np.isin(np.arange(len(labels)), train), labels, UNLABELLED)
        train, validation = _split_groups(
            training_labels, np.arange(len(labels)) if groups is None else groups, 1, seed
        )
    return Split(train, validation, test)


def _check_groups(split: Split, groups: np.ndarray) -> None:
    for first, second in ((0, 1), (0, 2), (1, 2)):
        if (shared := np.isin(groups[split[first]], groups[split[second]])).any():
            row = split[first][shared.argmax()]
            other = split[second][(groups[split[second]] == groups[row]).argmax()]
            raise ValueError(
                f"the rows {row} and {other} (counted from 0) are of one group, but the split puts them in "
                f"{_PARTS[first]} and {_PARTS[second]}"
            )


def _split_groups(labels: np.ndarray, groups: np.ndarray, held_parts: int, seed: int) -> list[np.ndarray]:
    """The training rows, and so many held-out parts of about 15% each, in whole groups.

    Several random orders of the groups are cut into parts. The one is kept that leaves the fewest classes without a
    training row, and then comes nearest to the wanted share of every class.
    """
    rows = np.flatnonzero(labels != UNLABELLED)
    _, group, sizes = np.unique(groups[rows], return_inverse=True, return_counts=True)
    _, label, class_sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
    if len(sizes) <= held_parts:
        parts = "training, validation and test" if held_parts == 2 else "training and validation"
        raise ValueError(f"the rows for {parts} need at least {held_parts + 1} groups, and have {len(sizes)}")
    random = np.random.default_rng(seed)

    def cut(order: np.ndarray) -> np.ndarray:
        """Each row's part, where 0 is for training."""
        part = np.zeros(len(sizes), dtype=int)
        for number in range(held_parts, 0, -1):
            # Every part still to come keeps a group.
            totals = sizes[order[: len(order) - number]].cumsum()
            taken, order = np.split(order, [np.abs(totals - _HELD_OUT * len(rows)).argmin() + 1])
            part[taken] = number
        return part[group]

    def misfit(part: np.ndarray) -> tuple[int, int]:
        counts = np.stack([np.bincount(label[part == k], minlength=len(class_sizes)) for k in range(held_parts + 1)])
        return int((counts[0] == 0).sum()), round(np.abs(counts[1:] - _HELD_OUT * class_sizes).sum())

    best = min((cut(random.permutation(len(sizes))) for _ in range(_ORDERS_TRIED)), key=misfit)
    if len(np.unique(label[best == 0])) < 2:
        raise ValueError(
            "the groups are too few to train on two classes and hold out others; do they repeat the labels?"
        )
    return [rows[best == number] for number in range(held_parts + 1)]


def split_links(edges: np.ndarray, nodes: int, given: LinkSplit | None, seed: int) -> LinkSplit:
    """A held-out part that was given without pairs that are no edge gets as many as it has edges."""
    if given is None:
        return random_links(edges, nodes, seed)
    (train, validation, test), random = given, np.random.default_rng(seed)
    if len(train) < 2 or not len(test.edges):
        raise ValueError(
            f"the split has {len(train)} edges to train on and {len(test.edges)} to test, which is too few"
        )
    if not len(validation.edges):
        held, train = np.split(random.permutation(train), [max(1, round(_VALIDATION_LINKS * len(train)))])
        validation = Links(held, validation.others)
    known, parts = np.concatenate([edges, train, *validation, *test]), []
    for links in (validation, test):
        others = links.others if len(links.others) else other_pairs(known, nodes, len(links.edges), random)
        if len(others) < len(links.edges) and not len(links.others):
            raise ValueError(
                "the graph is nearly complete, so there are too few pairs without an edge to predict links"
            )
        known = np.concatenate([known, others])
        parts.append(Links(links.edges, others))
    return LinkSplit(train, *parts)


def other_pairs(known: np.ndarray, nodes: int, count: int, random: np.random.Generator) -> np.ndarray:
    """``count`` distinct random pairs of different nodes that are not ``known``, or all if there are fewer."""
    taken = np.unique(edge_keys(known[known[:, 0] != known[:, 1]], nodes))
    count, keys = min(count, nodes * (nodes - 1) // 2 - len(taken)), np.empty(0, np.int64)
    while len(keys) < count:
        pairs = random.integers(nodes, size=(2 * count + len(taken), 2))
        keys = np.union1d(keys, np.setdiff1d(edge_keys(pairs[pairs[:, 0] != pairs[:, 1]], nodes), taken))
    return np.stack(np.divmod(random.permutation(keys)[:count], nodes), 1)
