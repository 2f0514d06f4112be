"""The printed tables against each other and against the text. Nothing is trained: these take the figures as given."""

import itertools

import pytest

from verify.claims import CORRECTED, FIGURES, HOLDS, RRESNET, SUBSTANTIVE, TYPOGRAPHICAL, claim

GRAPHS = "Disease", "Airport", "PubMed", "Cora"
VIDEOS = "AFEW", "FPHA", "NTU", "HDM05"

# Means and standard deviations, by table.
HOROSPHERES = {
    1: [(76.8, 2.0), (96.9, 0.3), (72.3, 1.7), (52.4, 5.5)],
    6: [(76.8, 2.0), (96.9, 0.3), (71.4, 2.2), (52.4, 5.5)],
    7: [(76.8, 2.0), (96.9, 0.3), (71.4, 2.2), (52.4, 5.5)],
    8: [(76.8, 2.0), (96.9, 0.3), (71.4, 2.2), (52.4, 5.5)],
}
AFFINE = {
    2: [(35.17, 1.78), (66.53, 1.64), (41.00, 0.50), (67.91, 1.27)],
    12: [(35.17, 1.78), (66.53, 1.64), (41.00, 0.50), (67.91, 0.66)],
    13: [(35.17, 1.78), (66.53, 1.64), (41.00, 0.50), (67.91, 1.27)],
    14: [(35.17, 1.78), (66.53, 1.64), (41.00, 0.50), (67.91, 1.27)],
}
LOG_EUCLIDEAN = {
    2: [(36.38, 1.29), (64.58, 0.98), (42.99, 0.23), (69.80, 1.51)],
    12: [(36.38, 1.29), (64.58, 0.98), (42.99, 0.23), (69.80, 1.51)],
    13: [(36.38, 0.24), (64.58, 0.98), (42.99, 0.23), (69.80, 1.51)],
    14: [(36.38, 1.29), (64.58, 0.98), (42.99, 0.23), (69.80, 1.51)],
}
# Table 1's δ, and the means of the horosphere network and of HNN for links and for nodes.
DELTAS = 0, 1, 3.5, 11
AGAINST_HNN = [
    ([98.4, 95.2, 95.0, 86.7], [75.1, 90.8, 94.9, 89.0]),
    ([76.8, 96.9, 72.3, 52.4], [41.0, 80.5, 69.8, 54.6]),
]
# The row that each table sets beside the horosphere network.
RIVALS = {
    6: ("embedded", [75.0, 83.0, 73.2, 59.6]),
    7: ("pseudo-hyperplanes", [77.2, 90.3, 66.7, 41.4]),
    8: ("no nonlinearity", [71.9, 96.9, 71.2, 49.6]),
}


def means(row):
    return [mean for mean, _ in row]


def departures(tables, names):
    """Where a later table differs from the first."""
    first = tables[min(tables)]
    entries = ((table, *entry) for table, row in tables.items() for entry in zip(names, first, row, strict=True))
    return [(table, name) for table, name, before, after in entries if before != after]


def below(row, other, names=VIDEOS):
    return [name for name, own, theirs in zip(names, row, other, strict=True) if own < theirs]


@claim(RRESNET, "Table 1", verdict=HOLDS, method=FIGURES)
def test_lead_over_hnn_shrinks_along_the_table():
    """By the printed means, the lead over HNN shrinks from Disease to Airport, PubMed and Cora, where it is lost."""
    for residual, hnn in AGAINST_HNN:
        leads = [own - theirs for own, theirs in zip(residual, hnn, strict=True)]
        assert all(first > second for first, second in itertools.pairwise(leads))
        assert leads[-2] > 0 > leads[-1]


@claim(
    RRESNET,
    "Table 1",
    verdict=CORRECTED,
    method=FIGURES,
    printed="the caption has the network do worse as hyperbolicity increases",
    repaired=r"as $\delta$ increases, so as the graphs become less hyperbolic",
    grade=TYPOGRAPHICAL,
)
def test_caption_inverts_hyperbolicity():
    r"""The lead over HNN falls as $\delta$ rises. That is as the graphs become less hyperbolic, not more as the caption
    says.

    The same sentence calls the graphs of least $\delta$ the most hyperbolic, and then uses "hyperbolicity" for $\delta$
    itself. On the most hyperbolic graph the leads for links and nodes are 23.3 and 35.8, and on the least $-2.3$ and
    $-2.2$.
    """
    for (residual, hnn), ends in zip(AGAINST_HNN, [(23.3, -2.3), (35.8, -2.2)], strict=True):
        leads = {delta: own - theirs for delta, own, theirs in zip(DELTAS, residual, hnn, strict=True)}
        assert sorted(leads, key=leads.get, reverse=True) == sorted(DELTAS)
        assert (leads[min(DELTAS)], leads[max(DELTAS)]) == pytest.approx(ends)


@claim(
    RRESNET,
    "Appendix C.3",
    verdict=CORRECTED,
    method=FIGURES,
    printed="Table 8 compares the embedded and horosphere fields",
    repaired="Table 6",
    grade=TYPOGRAPHICAL,
)
def test_the_comparison_of_fields_is_in_table_6():
    """The comparison that appendix C.3 describes is in Table 6, not in Table 8 as printed in our copy.

    The text has horospheres win on Disease and Airport, and lose on PubMed and Cora. Table 6 shows that. Table 8 has no
    embedded field, and there the horosphere network loses nowhere.
    """
    losses = {table: below(means(HOROSPHERES[table]), rival, GRAPHS) for table, (_, rival) in RIVALS.items()}
    assert (RIVALS[6][0], losses[6]) == ("embedded", ["PubMed", "Cora"])
    assert below(RIVALS[6][1], means(HOROSPHERES[6]), GRAPHS) == ["Disease", "Airport"]
    assert losses[8] == []


@claim(RRESNET, "Table 2", verdict=HOLDS, method=FIGURES)
def test_best_accuracy_needs_a_choice_of_metric():
    """By the printed means, the affine-invariant network beats both baselines on FPHA, and the log-Euclidean one on
    the other three datasets. Neither does on all four.
    """
    baseline = list(map(max, [33.24, 65.39, 41.47, 66.77], [35.39, 65.03, 41.92, 67.25]))
    affine, log_euclidean = means(AFFINE[2]), means(LOG_EUCLIDEAN[2])
    assert below(baseline, map(max, affine, log_euclidean)) == list(VIDEOS)
    assert "FPHA" in below(baseline, affine)
    assert below(baseline, log_euclidean) == ["AFEW", "NTU", "HDM05"]
    assert (below(affine, baseline), below(log_euclidean, baseline)) == (["AFEW", "NTU"], ["FPHA"])


@claim(
    RRESNET,
    "Section 5.1.2",
    verdict=CORRECTED,
    method=FIGURES,
    printed="Euclidean geometry induces numerical stability",
    repaired="instability",
    grade=TYPOGRAPHICAL,
)
def test_euclidean_scores_vary_more():
    """In Table 9, Euclidean geometry gives lower and less stable scores, not more stable ones as printed in our copy.

    The same sentence has the standard deviation rise from 5.0 to 21.0, with the embedded field. In Table 9 it also
    rises from 2.0 to 3.4 with the induced one.
    """
    for (mean, spread), (flat_mean, flat_spread) in ([(75.0, 5.0), (67.3, 21.0)], [(76.8, 2.0), (73.1, 3.4)]):
        assert flat_mean < mean
        assert flat_spread > spread


@claim(
    RRESNET,
    "Tables 6 to 10",
    verdict=CORRECTED,
    method=FIGURES,
    printed="one network scores 72.3 ± 1.7 on PubMed in Table 1, and 71.4 ± 2.2 in Tables 6 to 8",
    repaired="one score; the paper does not say which",
    grade=SUBSTANTIVE,
)
def test_graph_tables_disagree_on_pubmed():
    """Tables 6, 7 and 8 give the horosphere network another score for PubMed's nodes than Table 1 does.

    Its scores on the other three graphs are the same in all four tables, and the text names no change of model.
    """
    assert departures(HOROSPHERES, GRAPHS) == [(6, "PubMed"), (7, "PubMed"), (8, "PubMed")]


@claim(
    RRESNET,
    "Tables 12 to 14",
    verdict=CORRECTED,
    method=FIGURES,
    printed="67.91 ± 0.66 in Table 12, and 36.38 ± 0.24 in Table 13",
    repaired="± 1.27 and ± 1.29, as in the other three tables",
    grade=TYPOGRAPHICAL,
)
def test_covariance_tables_disagree_on_two_deviations():
    """Tables 12 and 13 each give one standard deviation that differs from Table 2's for the same network.

    They are those of affine-invariant HDM05 and of log-Euclidean AFEW. Every mean, and every other deviation, is the
    same in Tables 2, 12, 13 and 14.
    """
    for tables, expected in ((AFFINE, (12, "HDM05")), (LOG_EUCLIDEAN, (13, "AFEW"))):
        assert not departures({table: means(row) for table, row in tables.items()}, VIDEOS)
        assert departures(tables, VIDEOS) == [expected]


@claim(
    RRESNET,
    "Tables 12 to 14",
    verdict=CORRECTED,
    method=FIGURES,
    printed="the nonlinearity never lowers the accuracy in Table 12",
    repaired="it raises four means and lowers two",
    grade=SUBSTANTIVE,
)
def test_nonlinearity_sometimes_hurts():
    """In Table 12 the nonlinearity raises four means and lowers two, not none as printed in our copy.

    Affine-invariant NTU RGB+D falls from 41.27 to 41.00, and log-Euclidean FPHA from 65.25 to 64.58. Each fall is
    less than one standard deviation of the network with the nonlinearity.
    """
    rows = (means(AFFINE[12]), [35.17, 65.03, 41.27, 65.92]), (means(LOG_EUCLIDEAN[12]), [36.38, 65.25, 42.87, 68.73])
    assert [below(nonlinear, linear) for nonlinear, linear in rows] == [["NTU"], ["FPHA"]]
    assert [below(linear, nonlinear) for nonlinear, linear in rows] == [["FPHA", "HDM05"], ["NTU", "HDM05"]]
    assert 41.27 - AFFINE[12][2][0] < AFFINE[12][2][1]
    assert 65.25 - LOG_EUCLIDEAN[12][1][0] < LOG_EUCLIDEAN[12][1][1]


@claim(RRESNET, "Table 3", verdict=HOLDS, method=FIGURES)
def test_the_graph_helps_and_wins_on_airport():
    """By the printed means, the graph improves on Table 1 for every dataset. G-RResNet then beats all six baselines on
    Airport, and trails them all on PubMed and Cora.
    """
    own = [95.4, 97.4, 75.5, 64.4]
    baselines = [
        [69.7, 81.4, 78.1, 81.3],
        [70.4, 81.5, 79.0, 83.0],
        [69.1, 82.1, 77.4, 77.9],
        [69.5, 80.6, 78.9, 81.0],
        [74.5, 90.6, 80.3, 79.9],
        [96.0, 90.9, 78.0, 80.2],
    ]
    assert below(means(HOROSPHERES[1]), own, GRAPHS) == list(GRAPHS)
    assert below(map(max, *baselines), own, GRAPHS) == ["Airport"]
    assert below(own, map(min, *baselines), GRAPHS) == ["PubMed", "Cora"]


@claim(RRESNET, "Tables 6 to 10", verdict=HOLDS, method=FIGURES)
def test_graph_ablations_say_what_the_text_says():
    """By the printed means, horospheres beat the embedded field on Disease and Airport alone, and pseudo-hyperplanes
    on all but Disease. The nonlinearity never hurts and helps Disease most, and a gyrovector residual does worst.
    """
    assert below(RIVALS[6][1], means(HOROSPHERES[6]), GRAPHS) == ["Disease", "Airport"]
    assert below(RIVALS[7][1], means(HOROSPHERES[7]), GRAPHS) == ["Airport", "PubMed", "Cora"]
    gains = [own - linear for own, linear in zip(means(HOROSPHERES[8]), RIVALS[8][1], strict=True)]
    assert 0 <= min(gains) < max(gains) == gains[0]
    residuals = {"Euclidean": 69.4, "gyrovector": 60.8, "geodesic": 75.9}
    assert sorted(residuals, key=residuals.get) == ["gyrovector", "Euclidean", "geodesic"]


@claim(RRESNET, "Tables 12 to 14", verdict=HOLDS, method=FIGURES)
def test_covariance_ablations_say_what_the_text_says():
    """By the printed means, a Euclidean ResNet and a gyrovector residual trail both metrics on every dataset, most of
    all on HDM05. Design 4 has the best accuracy in Table 11.
    """
    for table, rival in ((13, [30.08, 30.72, 34.63, 0.80]), (14, [23.23, 61.33, 40.77, 5.69])):
        for metric in (AFFINE, LOG_EUCLIDEAN):
            leads = [own - theirs for own, theirs in zip(means(metric[table]), rival, strict=True)]
            assert 0 < min(leads) < max(leads) == leads[-1]
    designs = {1: 34.90, 2: 34.76, 3: 34.82, 4: 36.38}
    assert max(designs, key=designs.get) == 4


@claim(RRESNET, "Table 15", verdict=HOLDS, method=FIGURES)
def test_the_sphere_leads_on_cora():
    """By the printed means, both spherical networks predict Cora's links better than both hyperbolic ones, and than
    the horosphere network of Table 1.
    """
    spherical, hyperbolic = [90.7, 91.7], [88.9, 87.6, 86.7]
    assert min(spherical) > max(hyperbolic)
