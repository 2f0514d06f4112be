"""What the paper says of its graphs, against the files. The four-point δ is defined in ``gromov``."""

import numpy as np
from scipy.sparse import csgraph

from verify.claims import CORRECTED, COUNT, HOLDS, HOLDS_IF, RRESNET, SUBSTANTIVE, TYPOGRAPHICAL, claim
from verify.rresnet import datasets, gromov

AIRPORT_WITNESS, CORA_WITNESS = [143, 2256, 131, 146], [1607, 80, 1344, 1225]


@claim(RRESNET, "Table 1", verdict=HOLDS, method=COUNT)
def test_disease_is_a_tree(data):
    r"""Disease has the Gromov $\delta$ of 0: its graph for link prediction is a tree, with 2,665 nodes and
    2,664 edges.
    """
    graph = datasets.graph(data, "disease_lp")
    assert (graph.nodes, len(graph.edges)) == (2665, 2664)
    assert csgraph.connected_components(gromov.adjacency(graph))[0] == 1


@claim(
    RRESNET,
    "Table 1",
    verdict=CORRECTED,
    method=COUNT,
    printed=r"Airport has $\delta = 1$",
    repaired=r"$\delta \ge 2$",
    grade=SUBSTANTIVE,
)
def test_airport_delta_exceeds_the_printed_one(data):
    r"""The four-point $\delta$ of Airport is at least 2, not 1 as printed in our copy.

    The nodes 143, 2256, 131 and 146, counted from 0 in the file's order, pair off with the sums of distances 15, 11 and
    11. The four-point $\delta$ is at least half the gap between the two largest. The paper cites Chami et al. 2019 for
    $\delta$, and does not define it.
    """
    assert gromov.sums(datasets.graph(data, "airport"), AIRPORT_WITNESS) == [15, 11, 11]


@claim(
    RRESNET,
    "Table 1",
    verdict=CORRECTED,
    method=COUNT,
    printed=r"Cora has $\delta = 11$",
    repaired=r"$4 \le \delta \le 9.5$",
    grade=SUBSTANTIVE,
)
def test_cora_delta_is_below_the_printed_one(data):
    r"""The four-point $\delta$ of Cora lies between 4 and 9.5, and is not 11 as printed in our copy.

    No two connected nodes are more than 19 apart, and the four-point $\delta$ is at most half of that. The nodes 1607,
    80, 1344 and 1225 pair off with the sums of distances 20, 12 and 12, and $\delta$ is at least half the gap between
    the two largest.
    """
    graph = datasets.graph(data, "cora")
    assert gromov.sums(graph, CORA_WITNESS) == [20, 12, 12]
    assert gromov.distances(gromov.adjacency(graph)).max() == 19


@claim(RRESNET, "Table 1", verdict=HOLDS, method=COUNT, slow=True)
def test_graphs_are_in_order_of_hyperbolicity(data):
    r"""Disease is more hyperbolic than Airport, and Airport than Cora: an exhaustive search gives $\delta = 0$, $2$ and
    $4$.
    """
    graphs = [datasets.graph(data, name) for name in ("disease_lp", "airport", "cora")]
    assert list(map(gromov.delta, graphs)) == [0, 2, 4]


@claim(
    RRESNET,
    "Appendix C.1",
    verdict=CORRECTED,
    method=COUNT,
    printed="Airport has 2236 nodes",
    repaired="3188",
    grade=SUBSTANTIVE,
)
def test_airport_node_count(data):
    """Airport has 3,188 nodes, not 2,236 as printed in our copy.

    HGCN's file lists 3,188 airports and 18,631 routes, and its largest component alone has 3,158 nodes.
    """
    graph = datasets.graph(data, "airport")
    assert (graph.nodes, len(graph.edges)) == (3188, 18631)
    assert np.bincount(csgraph.connected_components(gromov.adjacency(graph))[1]).max() == 3158


@claim(RRESNET, "Appendix C.1", verdict=HOLDS_IF, method=COUNT)
def test_an_airport_feature_gives_the_label_away(data):
    """An airport has four geographic features, if a figure for its whole country counts as one.

    Each of the first three takes over 1,400 values on the 3,188 airports. The fourth takes 187, and 186 of them fix the
    country's population, from which the label is cut. So this feature alone gives the label of all but 115 airports.
    """
    *places, fourth, population = datasets.graph(data, "airport").features.T
    assert [len(set(column)) > 1400 for column in places] == [True] * 3
    groups = [population[fourth == value] for value in set(fourth)]
    assert len(groups) == 187
    assert [len(group) for group in groups if len(set(group)) > 1] == [115]


@claim(
    RRESNET,
    "Appendix C.1",
    verdict=CORRECTED,
    method=COUNT,
    printed="PubMed and Cora have 2708 and 19717 nodes",
    repaired="2708 is Cora's count",
    grade=TYPOGRAPHICAL,
)
def test_cora_node_count(data):
    """Cora has 2,708 nodes, not 19,717 as printed in our copy.

    HGCN's file for Cora lists 2,708 papers and 5,278 edges. Read in order, the sentence gives that count to PubMed.
    """
    graph = datasets.graph(data, "cora")
    assert (graph.nodes, len(graph.edges)) == (2708, 5278)
