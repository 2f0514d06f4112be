"""Strong simple classifiers, to set beside a network's score.

Each candidate is fitted to the training part. The one that validates best is kept, and only it sees the test part.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler, minmax_scale, normalize

from ..data import Links, LinkSplit, Split
from ..manifolds import HPD, SPD
from ._splits import other_pairs

# These limits keep a baseline cheap beside the network.
_MOST_ROWS = 20_000
_MOST_FEATURES = 32
_MOST_CLASSES_FOR_TREES = 20
_MOST_MATRICES_IN_A_MEAN = 1000
_NEIGHBOURS_AT_ONCE = 2**22

_INVERSE_PENALTIES = (0.1, 1.0, 10.0, 100.0)
_PROPAGATION_STEPS = 20
_LINK_FOLDS = 8
_RANDOM_SIGNALS = 64


class Baseline(NamedTuple):
    name: str
    validation_score: float
    test_score: float


Candidate = tuple[str, Callable[[str], np.ndarray]]
"""A name, and the answers for the part "validation" or "test"."""


def _choose(candidates: Iterable[Candidate], truth: dict[str, np.ndarray], metric: Callable[..., float]) -> Baseline:
    """Of equal scores the first wins."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        scored = ((metric(truth["validation"], answer("validation")), name, answer) for name, answer in candidates)
        score, name, answer = max(scored, key=lambda each: each[0])
    return Baseline(name, float(score), float(metric(truth["test"], answer("test"))))


def _classifiers(
    x: dict[str, np.ndarray], y: np.ndarray, inputs: str, seed: int, *, trees: bool, method: str = "predict"
) -> Iterator[Candidate]:
    """``x`` holds the rows of each part, and ``y`` the labels of the training part."""
    models: list[tuple[str, Any]] = [("logistic regression", LogisticRegression(C=c)) for c in _INVERSE_PENALTIES]
    if trees:
        models.append(
            ("boosted trees", HistGradientBoostingClassifier(early_stopping=False, random_state=seed % 2**32))
        )
    for name, model in models:
        answer = getattr(model.fit(x["train"], y), method)
        yield f"{name} on {inputs}", lambda part, answer=answer: answer(x[part])  # type: ignore[misc]


def _rows(split: Split, labels: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """The rows of each part. A long training part gives way to a sample with all its classes."""
    if len(train := split.train) > _MOST_ROWS:
        one_of_each = train[np.unique(labels[train], return_index=True)[1]]
        train = np.union1d(np.random.default_rng(seed).choice(train, _MOST_ROWS, replace=False), one_of_each)
    return split._replace(train=train)._asdict()


def _adjacency(edges: np.ndarray, nodes: int) -> Any:
    ends = np.concatenate([edges, edges[:, ::-1]])
    ends = ends[ends[:, 0] != ends[:, 1]]
    return sparse.csr_array((np.ones(len(ends)), tuple(ends.T)), shape=(nodes, nodes)).sign()


def _average(adjacency: Any, x: np.ndarray) -> np.ndarray:
    """Over each node and its neighbours."""
    return (adjacency @ x + x) / (adjacency.sum(1) + 1)[:, None]


def _scaled(features: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The features without their units, and at most 32 columns that stand for them.

    Many features are often counts of words. They are scaled by their range, since a standard deviation would
    inflate the rare ones.
    """
    if features.shape[1] <= _MOST_FEATURES:
        x = StandardScaler().fit_transform(features) if features.size else features
        return x, x
    x = minmax_scale(features)
    with np.errstate(invalid="ignore"):
        return x, PCA(min(_MOST_FEATURES, len(x)), random_state=seed % 2**32).fit_transform(x)


def node_baseline(features: np.ndarray, edges: np.ndarray, labels: np.ndarray, split: Split, seed: int) -> Baseline:
    """Classifiers on the features, their averages over one and two steps and the degree; and label propagation."""
    adjacency, rows = _adjacency(edges, len(labels)), _rows(split, labels, seed)
    (x, few), y = _scaled(features, seed), labels[rows["train"]]

    def candidates() -> Iterator[Candidate]:
        near = _average(adjacency, few)
        shown = np.column_stack([few, near, _average(adjacency, near), np.log1p(adjacency.sum(1))])
        inputs = "own and neighbours' features" if few.size else "the degree"
        trees = len(np.unique(y)) <= _MOST_CLASSES_FOR_TREES
        yield from _classifiers({part: shown[rows[part]] for part in rows}, y, inputs, seed, trees=trees)
        if x is not few:
            for inputs, shown in (
                ("own features", x),
                ("neighbours' features", _average(adjacency, _average(adjacency, x))),
            ):
                yield from _classifiers({part: shown[rows[part]] for part in rows}, y, inputs, seed, trees=False)
        spread = _propagate(adjacency, split.train, labels[split.train])
        yield "label propagation", lambda part: spread[rows[part]]

    return _choose(candidates(), {part: labels[rows[part]] for part in rows}, metrics.accuracy_score)


def _propagate(adjacency: Any, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each node's class, by averaging over neighbours again and again while the ``rows`` keep their labels."""
    belief = np.zeros((adjacency.shape[0], labels.max() + 1))
    for _ in range(_PROPAGATION_STEPS):
        belief[rows] = 0
        belief[rows, labels] = 1
        belief = _average(adjacency, belief)
    return np.where(belief.any(1), belief.argmax(1), np.bincount(labels).argmax())


def link_baseline(features: np.ndarray, split: LinkSplit, seed: int) -> Baseline:
    """Classifiers on what the features and the training edges say of a pair.

    A held-out edge is absent from the graph that describes it. So each training edge is described by the graph
    without its own fold, or else the classifier would learn to recognise the edge itself.
    """
    nodes, random = len(features), np.random.default_rng(seed)
    (x, few), signals = _scaled(features, seed), random.normal(size=(nodes, _RANDOM_SIGNALS))
    folds = np.array_split(random.permutation(split.train), min(_LINK_FOLDS, len(split.train)))
    shown: list[np.ndarray] = []
    is_edge = []
    for number, fold in enumerate(folds):
        if sum(len(rows) for rows in shown) < _MOST_ROWS:
            edges = fold[: _MOST_ROWS // 2]
            links = Links(edges, other_pairs(split.train, nodes, len(edges), random))
            rest = np.concatenate(folds[:number] + folds[number + 1 :])
            shown.append(_describe_pairs(np.concatenate(links), _adjacency(rest, nodes), x, few, signals))
            is_edge.append(_is_edge(links))
    held, adjacency = {"validation": split.validation, "test": split.test}, _adjacency(split.train, nodes)
    parts = {"train": np.concatenate(shown)}
    parts |= {part: _describe_pairs(np.concatenate(held[part]), adjacency, x, few, signals) for part in held}
    scaler = StandardScaler().fit(parts["train"])
    parts = {part: scaler.transform(rows) for part, rows in parts.items()}
    inputs = "features and neighbourhoods" if x.size else "neighbourhoods"
    candidates = _classifiers(parts, np.concatenate(is_edge), inputs, seed, trees=True, method="decision_function")
    return _choose(candidates, {part: _is_edge(held[part]) for part in held}, metrics.roc_auc_score)


def _is_edge(links: Links) -> np.ndarray:
    return np.repeat([1, 0], [len(links.edges), len(links.others)])


def _describe_pairs(pairs: np.ndarray, adjacency: Any, x: np.ndarray, few: np.ndarray, signals: np.ndarray) -> Any:
    """A row for each pair, which does not depend on the order of its ends.

    It holds their degrees, their common neighbours and the index of Adamic and Adar; the gaps and sums of their
    features; and the cosine of their features, and of random signals, after some steps of averaging. That of the
    signals grows with the number of short paths between the ends.
    """
    (first, second), degrees = pairs.T, adjacency.sum(1)
    weights = np.column_stack([np.ones(len(degrees)), 1 / np.log(np.maximum(degrees, 2))])
    cost = (degrees[pairs].sum(1) + x.shape[1]).cumsum() // _NEIGHBOURS_AT_ONCE
    blocks = np.split(pairs, np.flatnonzero(np.diff(cost)) + 1)
    common = np.concatenate([adjacency[block[:, 0]].multiply(adjacency[block[:, 1]]) @ weights for block in blocks])
    columns = [np.log1p(np.sort(degrees[pairs], 1)), np.log1p(common)]
    if x.size:
        columns.append(np.linalg.norm(few[first] - few[second], axis=1))
        if x is few:
            columns += [np.abs(x[first] - x[second]), x[first] + x[second]]
        unit = normalize(x)
        columns.append(np.concatenate([(unit[block[:, 0]] * unit[block[:, 1]]).sum(1) for block in blocks]))
    for values in (few, signals) if x.size else (signals,):
        for _ in range(3):
            unit = normalize(values := _average(adjacency, values))
            columns.append((unit[first] * unit[second]).sum(1))
    return np.column_stack(columns)


def matrix_baseline(matrices: np.ndarray, labels: np.ndarray, split: Split, seed: int) -> Baseline:
    """Logistic regression on the normal coordinates at the training matrices' mean (Barachant et al. 2012).

    The matrices may be complex. Of a bank ``(count, bands, n, n)``, each band has its own mean.
    """
    rows, n = _rows(split, labels, seed), matrices.shape[-1]
    bank = torch.tensor(matrices).reshape(len(matrices), -1, n, n)
    sample = bank[np.random.default_rng(seed).permutation(rows["train"])[:_MOST_MATRICES_IN_A_MEAN]]
    if bank.is_complex():
        mean = torch.view_as_complex(HPD(n).mean(torch.view_as_real(sample)).contiguous())
    else:
        mean = SPD(n).mean(sample)
    whitening = torch.linalg.inv(torch.linalg.cholesky(mean))
    x = {part: _logarithms(whitening @ bank[rows[part]] @ whitening.mH) for part in rows}
    candidates = _classifiers(x, labels[rows["train"]], "the tangent space", seed, trees=False)
    return _choose(candidates, {part: labels[rows[part]] for part in rows}, metrics.accuracy_score)


def _logarithms(matrices: torch.Tensor) -> np.ndarray:
    """Orthonormal real coordinates of each matrix logarithm, with the bands in a row."""
    values, vectors = torch.linalg.eigh(matrices)
    floor = torch.finfo(values.dtype).eps * values[..., -1:]
    logarithm = (vectors * values.maximum(floor).log()[..., None, :] @ vectors.mH).numpy()
    above = 2**0.5 * logarithm[(..., *np.triu_indices(matrices.shape[-1], 1))]
    parts = [np.einsum("...ii->...i", logarithm).real, above.real]
    if np.iscomplexobj(above):
        parts.append(above.imag)
    return np.concatenate(parts, -1).reshape(len(matrices), -1)
