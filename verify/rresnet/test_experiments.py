"""The paper's experiments, trained here. The paper gives no settings, so these use ours; see docs/experiments.md."""

import functools

import pytest

import geomnn as gm
from verify.claims import BACKGROUND, CASE, EXPERIMENT, HOLDS, RRESNET, claim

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


@experiment("Table 1", verdict=HOLDS, role=BACKGROUND)
def test_trees_beat_the_network(score):
    """Boosted trees, with no geometry, beat the horosphere network on Airport's nodes and links and Disease's links."""
    for task in ("airport/nc", "airport/lp", "disease/lp"):
        assert score(f"{task}/trees") > score(f"{task}/horo")


@experiment("Table 1", verdict=HOLDS, role=BACKGROUND)
def test_one_feature_nearly_answers(score):
    """A rule on one feature is within a point of the printed score for Airport's nodes, and above it for Disease's
    links.
    """
    assert score("airport/nc/one-feature") >= 96.9 - 1
    assert score("disease/lp/one-feature") > 98.4


@experiment("Table 1", verdict=HOLDS, role=BACKGROUND)
def test_tuned_mlp_beats_the_printed_one(score):
    """A tuned MLP scores over 20 points more than the printed 68.6 on Airport's nodes and 72.6 on Disease's links."""
    assert score("airport/nc/mlp") > 68.6 + 20
    assert score("disease/lp/mlp") > 72.6 + 20


@experiment("Appendix C.1", verdict=HOLDS, role=BACKGROUND)
def test_airport_disjoint_split(score):
    """On a split of Airport with no training node among the test nodes, the horosphere network scores less than on the
    published one, and less than boosted trees.
    """
    assert score("airport-disjoint/nc/horo") < min(score("airport/nc/horo"), score("airport-disjoint/nc/trees"))


@experiment("Table 3", verdict=HOLDS)
def test_airport_nodes_with_the_graph(score):
    """G-RResNet classifies Airport's nodes with the printed accuracy of 97.4, to its one decimal. Here only the last
    block uses the graph.
    """
    assert round(score("airport/nc/graph-horo"), 1) >= 97.4


@experiment("Table 3", verdict=HOLDS, role=CASE)
def test_cora_nodes_with_the_graph(score):
    """G-RResNet classifies Cora's nodes with the printed accuracy of 64.4, or better."""
    assert score("cora/nc/graph-horo") >= 64.4


@experiment("Tables 6 to 10", verdict=HOLDS, role=CASE)
def test_nonlinearity_on_graphs(score):
    """On a short schedule, the mean accuracy for Airport's and Cora's nodes falls without the nonlinearity."""
    for graph in ("airport", "cora"):
        assert score(f"{graph}/nc/short-horo") > score(f"{graph}/nc/short-horo-linear")


@experiment("Tables 6 to 10", verdict=HOLDS, role=BACKGROUND)
def test_residual_connections_on_airport(score):
    """With our settings, geodesic, Euclidean and gyrovector blocks all score over 90 on Airport's nodes. Table 10's
    spread of 15 points shrinks to under 3.
    """
    scores = [score(f"airport/nc/short-{model}-2") for model in ("horo", "euclidean", "gyrovector")]
    assert min(scores) > max(90, max(scores) - 3)


@experiment("Tables 12 to 14", verdict=HOLDS, role=CASE)
def test_ablations_on_vowels(score):
    """On Japanese vowels, which the paper does not use, the spectral network of either metric beats its linear form, a
    Euclidean ResNet and a gyrovector residual.
    """
    for metric in ("affine", "log-euclidean"):
        others = (f"{metric}-spectral-linear", "euclidean", "gyrovector")
        assert score(f"vowels/spd/{metric}-spectral") > max(score(f"vowels/spd/{model}") for model in others)


@experiment("Table 2", verdict=HOLDS, role=BACKGROUND)
def test_baselines_on_vowels(score):
    """On Japanese vowels, which the paper does not use, SPDNetBN and the nearest class mean beat the spectral network
    of either metric.
    """
    best = max(score(f"vowels/spd/{metric}-spectral") for metric in ("affine", "log-euclidean"))
    assert best < min(score("vowels/spd/spdnet-bn"), score("vowels/spd/mdm"))


@experiment("Table 15", verdict=HOLDS)
def test_cora_links(score):
    """Hyperbolic and spherical networks predict Cora's links with the printed ROC AUC of 88.9 and 90.7, or better."""
    assert score("cora/lp/horo") >= 88.9
    assert score("cora/lp/sphere") >= 90.7
