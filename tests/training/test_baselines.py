"""The baselines find what is there to find, and nothing where there is nothing."""

import numpy as np
import pytest

from geomnn.data import Links, covariance_classes, random_links, stratified
from geomnn.data._containers import undirected
from geomnn.training import _baselines
from geomnn.training._baselines import link_baseline, matrix_baseline, node_baseline

NODES = 400
COMMUNITY = np.arange(NODES) % 4
NOISE = np.random.default_rng(0).normal(size=(NODES, 3))


def edges_within_communities(count):
    first, step = np.random.default_rng(1).integers(1, NODES // 4, size=(2, count)) * [[4], [4]]
    first = first + np.arange(count) % 4
    return undirected(np.column_stack([first, (first + step) % NODES]), NODES)


@pytest.mark.parametrize("width", [0, 3, 50])
def test_the_edges_alone_give_the_classes_and_the_test_labels_choose_nothing(width):
    x, labels = np.random.default_rng(0).normal(size=(NODES, width)), COMMUNITY % 2
    split, edges = stratified(labels, 0), edges_within_communities(2000)
    flipped = np.where(np.isin(np.arange(NODES), split.test), 1 - labels, labels)
    found, other = (node_baseline(x, edges, y, split, 0) for y in (labels, flipped))
    assert found.test_score > 0.95
    assert other == (found.name, found.validation_score, pytest.approx(1 - found.test_score))


def test_trees_find_a_rule_that_is_not_linear():
    labels = (NOISE[:, 0] * NOISE[:, 1] > 0).astype(int)
    found = node_baseline(NOISE, edges_within_communities(400), labels, stratified(labels, 0), 0)
    assert (found.name.startswith("boosted trees"), found.test_score > 0.85) == (True, True)


@pytest.mark.parametrize("width", [0, 50])
def test_links_within_communities_are_found_and_random_ones_are_not(width):
    """A quarter of the other pairs lie in one community too, so the best ROC AUC is about 0.88."""
    x = np.random.default_rng(0).normal(size=(NODES, width))
    split = random_links(edges_within_communities(3000), NODES, 0)
    assert link_baseline(x, split, 0).test_score > 0.8
    split = random_links(undirected(np.random.default_rng(0).integers(NODES, size=(2000, 2)), NODES), NODES, 0)
    found = link_baseline(x, split, 0)
    assert abs(found.test_score - 0.5) < 0.09
    swapped = link_baseline(x, split._replace(test=Links(*split.test[::-1])), 0)
    assert swapped == (found.name, found.validation_score, pytest.approx(1 - found.test_score))


@pytest.mark.filterwarnings("ignore:::pyriemann")
def test_the_tangent_space_is_that_of_pyriemann(monkeypatch):
    peer = pytest.importorskip("pyriemann.classification").TSClassifier()
    monkeypatch.setattr(_baselines, "_INVERSE_PENALTIES", (1.0,))
    data = covariance_classes(count=400, n=3)
    x, y, split = data.matrices, data.labels, stratified(data.labels, 0)
    peer.fit(x[split.train], y[split.train])
    assert matrix_baseline(x, y, split, 0)[1:] == tuple(peer.score(x[rows], y[rows]) for rows in split[1:])


def test_a_phase_in_one_band_of_a_bank_is_found():
    random, labels = np.random.default_rng(0), np.arange(100) % 2
    signals = random.normal(size=(100, 2, 2, 40)) + 1j * random.normal(size=(100, 2, 2, 40))
    signals[:, 1, 1] += np.where(labels, 1j, -1j)[:, None] * signals[:, 1, 0]
    bank, split = signals @ signals.conj().swapaxes(-1, -2), stratified(labels, 0)
    assert matrix_baseline(bank, labels, split, 0).test_score == 1
    assert matrix_baseline(bank[:, 0], labels, split, 0).test_score < 0.85
