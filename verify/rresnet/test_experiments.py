"""The paper's experiments, trained here. The paper gives no settings, so these use ours; see docs/experiments.md."""

import functools

import pytest

import geomnn as gm
from verify.claims import EXPERIMENT, HOLDS, RRESNET, claim

experiment = functools.partial(claim, RRESNET, method=EXPERIMENT, slow=True)


@pytest.fixture(scope="module")
def score(data, device, tmp_path_factory):
    """A row's mean test score, in percent. Each row is trained once."""
    results = tmp_path_factory.mktemp("experiments") / "results.jsonl"

    def mean(row):
        (result,) = gm.experiments.reproduce(row, data=data, results=results, device=device)
        if result.reason:
            pytest.skip(result.reason)
        return 100 * result.mean

    return mean


@experiment("Table 1", verdict=HOLDS)
def test_airport_nodes(score):
    """The horosphere network classifies Airport's nodes with the printed accuracy of 96.9, or better."""
    assert score("airport/nc/horo") >= 96.9


@experiment("Table 1", verdict=HOLDS)
def test_disease_links(score):
    """The horosphere network predicts Disease's links with the printed ROC AUC of 98.4, to its one decimal."""
    assert round(score("disease/lp/horo"), 1) >= 98.4


@experiment("Table 1", verdict=HOLDS)
def test_airport_links(score):
    """The horosphere network predicts Airport's links with a ROC AUC within one point of the printed 95.2."""
    assert score("airport/lp/horo") >= 95.2 - 1


@experiment("Table 3", verdict=HOLDS)
def test_airport_nodes_with_the_graph(score):
    """G-RResNet classifies Airport's nodes with the printed accuracy of 97.4, to its one decimal. Here only the last
    block uses the graph.
    """
    assert round(score("airport/nc/graph-horo"), 1) >= 97.4


@experiment("Table 15", verdict=HOLDS)
def test_cora_links(score):
    """Hyperbolic and spherical networks predict Cora's links with the printed ROC AUC of 88.9 and 90.7, or better."""
    assert score("cora/lp/horo") >= 88.9
    assert score("cora/lp/sphere") >= 90.7
