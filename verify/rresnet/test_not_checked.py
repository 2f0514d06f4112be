"""Statements that no check here stands for, each with its reason."""

from verify.claims import NOT_CHECKED, RRESNET, claim


@claim(RRESNET, "Table 1", verdict=NOT_CHECKED)
def test_scores_without_the_graph():
    """The horosphere network reaches the printed scores on PubMed and for Disease's nodes, and the four shallow
    baselines reach theirs.

    We lack PubMed and the Disease graph for node classification, and geomnn does not hold those baselines.
    """


@claim(RRESNET, "Table 1", verdict=NOT_CHECKED)
def test_pubmed():
    r"""PubMed has $\delta = 3.5$, so it is more hyperbolic than Cora.

    We lack PubMed, so its node count in appendix C.1 is not checked either.
    """


@claim(RRESNET, "Table 2", verdict=NOT_CHECKED)
def test_accuracies_on_covariances():
    """The SPD networks and their baselines reach the printed accuracies, and the residual ones converge faster.

    This needs training runs on AFEW, FPHA, NTU RGB+D and the 117 classes of HDM05, which we lack.
    """


@claim(RRESNET, "Section 5.2", verdict=NOT_CHECKED)
def test_cost_and_stability_of_training():
    """A residual layer adds little to the running time, and trains stably on matrices that upset SPD batch norm.

    This describes the authors' programs in training runs on data that we lack, and comes with no figure.
    """


@claim(RRESNET, "Table 3", verdict=NOT_CHECKED)
def test_scores_with_the_graph():
    """G-RResNet reaches the printed scores on PubMed and Disease, and its six baselines reach theirs.

    We lack PubMed and the Disease graph for node classification, and geomnn does not hold those baselines.
    """


@claim(RRESNET, "Appendix C.1", verdict=NOT_CHECKED)
def test_origin_of_the_graphs():
    """Disease comes from a simulated epidemic, and an edge of a citation network means that two papers share an author.

    The files hold neither the simulation nor any authors.
    """


@claim(RRESNET, "Tables 6 to 10", verdict=NOT_CHECKED)
def test_ablations_on_graphs():
    """On PubMed and Disease, changing the field or its nonlinearity gives the printed scores for nodes (Tables 6 to 8).

    We lack PubMed and the Disease graph for node classification.
    """


@claim(RRESNET, "Table 9", verdict=NOT_CHECKED)
def test_ablation_of_the_geometry():
    """For Disease's nodes, both fields reach the printed scores, and do better on the ball than in flat space.

    We lack the Disease graph for node classification. `geomnn reproduce --as-printed 9 --data DIR` runs this table.
    """


@claim(RRESNET, "Appendix C.6", verdict=NOT_CHECKED)
def test_sizes_of_the_video_datasets():
    """AFEW, FPHA, NTU RGB+D and HDM05 have the printed numbers of videos, classes and joints.

    We lack these datasets.
    """


@claim(RRESNET, "Tables 12 to 14", verdict=NOT_CHECKED)
def test_ablations_on_covariances():
    """Changing the nonlinearity, the geometry, the residual connection or (Table 11) the design gives the printed
    accuracies.

    This needs training runs on AFEW, FPHA, NTU RGB+D and the 117 classes of HDM05, which we lack.
    """
