"""The printed tables against each other and against the text. Nothing is trained: these take the figures as given."""

import itertools

from verify.claims import CORRECTED, EXPERIMENT, HOLDS, HOLDS_IF, RRESNET, claim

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


def means(row):
    return [mean for mean, _ in row]


def departures(tables, names):
    """Where a later table differs from the first."""
    first = tables[min(tables)]
    entries = ((table, *entry) for table, row in tables.items() for entry in zip(names, first, row, strict=True))
    return [(table, name) for table, name, before, after in entries if before != after]


def below(row, other):
    return [name for name, own, theirs in zip(VIDEOS, row, other, strict=True) if own < theirs]


@claim(RRESNET, "Table 1", verdict=HOLDS, method=EXPERIMENT)
def test_lead_over_hnn_shrinks_along_the_table():
    """By the printed means, the lead over HNN shrinks from Disease to Airport, PubMed and Cora, where it is lost."""
    links = [98.4, 95.2, 95.0, 86.7], [75.1, 90.8, 94.9, 89.0]
    nodes = means(HOROSPHERES[1]), [41.0, 80.5, 69.8, 54.6]
    for residual, hnn in (links, nodes):
        leads = [own - theirs for own, theirs in zip(residual, hnn, strict=True)]
        assert all(first > second for first, second in itertools.pairwise(leads))
        assert leads[-2] > 0 > leads[-1]


@claim(RRESNET, "Table 2", verdict=HOLDS_IF, method=EXPERIMENT)
def test_best_accuracy_needs_a_choice_of_metric():
    """By the printed means, the residual network beats both baselines on every dataset, if each may choose its metric.

    The affine-invariant network trails a baseline on AFEW and NTU RGB+D, and the log-Euclidean one on FPHA.
    """
    baseline = list(map(max, [33.24, 65.39, 41.47, 66.77], [35.39, 65.03, 41.92, 67.25]))
    affine, log_euclidean = means(AFFINE[2]), means(LOG_EUCLIDEAN[2])
    assert below(baseline, map(max, affine, log_euclidean)) == list(VIDEOS)
    assert (below(affine, baseline), below(log_euclidean, baseline)) == (["AFEW", "NTU"], ["FPHA"])


@claim(
    RRESNET,
    "Section 5.1.2",
    verdict=CORRECTED,
    method=EXPERIMENT,
    printed="Euclidean geometry induces numerical stability",
    repaired="instability",
)
def test_euclidean_scores_vary_more():
    """In Table 9, Euclidean geometry gives lower and less stable scores, not more stable ones as printed in our copy.

    The standard deviation rises from 5.0 to 21.0 with the embedded field, and from 2.0 to 3.4 with the induced one.
    """
    for (mean, spread), (flat_mean, flat_spread) in ([(75.0, 5.0), (67.3, 21.0)], [(76.8, 2.0), (73.1, 3.4)]):
        assert flat_mean < mean
        assert flat_spread > spread


@claim(RRESNET, "Tables 6 to 10", verdict=HOLDS_IF, method=EXPERIMENT)
def test_graph_tables_agree():
    """Tables 6, 7 and 8 repeat the horosphere network's scores for nodes from Table 1, if PubMed is left out.

    As printed in our copy, PubMed has 72.3 ± 1.7 in Table 1 and 71.4 ± 2.2 in the other three.
    """
    assert departures(HOROSPHERES, GRAPHS) == [(6, "PubMed"), (7, "PubMed"), (8, "PubMed")]


@claim(RRESNET, "Tables 12 to 14", verdict=HOLDS_IF, method=EXPERIMENT)
def test_covariance_tables_agree():
    """Tables 12, 13 and 14 repeat the residual networks' accuracies from Table 2, if only the means are compared.

    As printed in our copy, affine-invariant HDM05 has ± 0.66 in Table 12 and ± 1.27 elsewhere. Log-Euclidean AFEW has
    ± 0.24 in Table 13 and ± 1.29 elsewhere.
    """
    for tables, expected in ((AFFINE, (12, "HDM05")), (LOG_EUCLIDEAN, (13, "AFEW"))):
        assert not departures({table: means(row) for table, row in tables.items()}, VIDEOS)
        assert departures(tables, VIDEOS) == [expected]


@claim(
    RRESNET,
    "Tables 12 to 14",
    verdict=CORRECTED,
    method=EXPERIMENT,
    printed="the nonlinearity never lowers the accuracy in Table 12",
    repaired="it raises four means and lowers two",
)
def test_nonlinearity_sometimes_hurts():
    """In Table 12 the nonlinearity raises four means and lowers two, not none as printed in our copy.

    Affine-invariant NTU RGB+D falls from 41.27 to 41.00, and log-Euclidean FPHA from 65.25 to 64.58.
    """
    rows = (means(AFFINE[12]), [35.17, 65.03, 41.27, 65.92]), (means(LOG_EUCLIDEAN[12]), [36.38, 65.25, 42.87, 68.73])
    assert [below(nonlinear, linear) for nonlinear, linear in rows] == [["NTU"], ["FPHA"]]
    assert [below(linear, nonlinear) for nonlinear, linear in rows] == [["FPHA", "HDM05"], ["NTU", "HDM05"]]
