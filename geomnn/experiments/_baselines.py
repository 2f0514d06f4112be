"""Classifiers that are no networks. Each returns its test score."""

import numpy as np
import torch
from sklearn import ensemble, linear_model, metrics, neighbors

from ..data import Covariances, Links, LinkSplit, edge_keys
from ..manifolds import SPD, logm, sqrtm
from ..training import GraphProblem


def boosted_trees(problem: GraphProblem, seed: int) -> float:
    """scikit-learn's, with its default settings. A pair of nodes is shown as the gaps and sums of their features."""
    trees, x, split = ensemble.HistGradientBoostingClassifier(random_state=seed), problem.features, problem.split
    if not isinstance(split, LinkSplit):
        trees.fit(x[split.train], problem.labels[split.train])
        return float(problem.metric(problem.labels[split.test], trees.predict(x[split.test])))

    def shown(links: Links) -> np.ndarray:
        first, second = x[np.concatenate(links).T]
        return np.hstack([np.abs(first - second), first + second])

    others = np.random.default_rng(seed).integers(len(x), size=split.train.shape)
    training = Links(split.train, others[~np.isin(edge_keys(others, len(x)), edge_keys(split.train, len(x)))])
    trees.fit(shown(training), _is_edge(training))
    return float(metrics.roc_auc_score(_is_edge(split.test), trees.decision_function(shown(split.test))))


def one_feature(problem: GraphProblem, seed: int) -> float:
    """The label of the nearest training node, or the gap across a pair, in the one feature that validates best."""
    split, labels = problem.split, problem.labels

    def scores(column: np.ndarray) -> list[float]:
        if isinstance(split, LinkSplit):
            gaps = [(links, np.ptp(column[np.concatenate(links)], axis=1)) for links in split[1:]]
            return [metrics.roc_auc_score(_is_edge(links), -gap) for links, gap in gaps]
        nearest = neighbors.KNeighborsClassifier(1).fit(column[split.train, None], labels[split.train])
        return [problem.metric(labels[rows], nearest.predict(column[rows, None])) for rows in split[1:]]

    return float(max(map(scores, problem.features.T), key=lambda pair: pair[0])[1])


def _is_edge(links: Links) -> np.ndarray:
    return np.repeat([1, 0], [len(links.edges), len(links.others)])


def nearest_mean(data: Covariances, seed: int) -> float:
    """Minimum distance to the classes' means, under the affine-invariant metric (Barachant et al. 2012)."""
    x, space = torch.tensor(data.matrices), SPD(data.matrices.shape[-1])
    classes = np.unique(data.labels[~data.is_test])
    means = torch.stack([space.mean(x[(data.labels == label) & ~data.is_test]) for label in classes])
    nearest = space.cdist(x[data.is_test], means).argmin(1).numpy()
    return float(metrics.accuracy_score(data.labels[data.is_test], classes[nearest]))


def tangent_space(data: Covariances, seed: int) -> float:
    """Logistic regression on the normal coordinates about the affine-invariant mean."""
    x, space = torch.tensor(data.matrices), SPD(data.matrices.shape[-1])
    whitening = torch.linalg.inv(sqrtm(space.mean(x[~data.is_test])))
    coordinates = space._frame_coordinates(logm(whitening @ x @ whitening)).numpy()
    model = linear_model.LogisticRegression(max_iter=5000).fit(coordinates[~data.is_test], data.labels[~data.is_test])
    return float(model.score(coordinates[data.is_test], data.labels[data.is_test]))
