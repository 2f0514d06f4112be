"""The paper's experiments: the rules of ``geomnn.experiments`` applied to the recorded runs in ``runs/``.

Only the last claim trains anything. docs/experiments.md gives the protocol.
"""

import functools
from pathlib import Path

import pytest

import geomnn as gm
from geomnn.experiments._protocols import problem_for
from geomnn.experiments._replication import compare, printed_scores, search, tables, verdicts
from geomnn.experiments._replication.cells import CELLS
from geomnn.experiments._reproduce import recorded
from geomnn.experiments._results import Results
from verify.claims import BACKGROUND, CASE, COMPUTED, EXPERIMENT, HOLDS, OURS, RRESNET, claim

ROOT = Path(__file__).parents[2]
REPLICATION = "verify/rresnet/runs/replication.jsonl"
TUNED = "verify/rresnet/runs/results.jsonl"
PROTOCOL = [
    f"geomnn/experiments/_replication/{name}.py"
    for name in ("__init__", "cells", "graphs", "matrices", "search", "tables", "trial", "verdicts")
]

from_record = functools.partial(claim, RRESNET, verdict=COMPUTED, method=EXPERIMENT, inputs=(REPLICATION, *PROTOCOL))


def conclude_table(table, conclude):
    """A row for each printed score that no earlier table has, and one for each comparison."""
    rows = gm.experiments.replicate("all", results=ROOT / REPLICATION)
    ours = {row.name: row.score for row in rows}
    for (first_table, *others), row in printed_scores(rows):
        if first_table == table:
            conclude(
                row.verdict,
                subject=tables.title(row.name) + (f" (also in Tables {', '.join(others)})" if others else ""),
                printed=str(row.printed),
                measured=str(row.score or ""),
                bound=f"≥ {verdicts.least_mean(row.score, row.printed):.2f}" if row.score else "",
                control=str(ours[tables.control_of(row.name)] or ""),
            )
    for comparison, verdict in compare([row for row in rows if row.table == table]).items():
        winner, loser = (ours[name] for name in comparison.names)
        conclude(
            verdict,
            subject=comparison.title + (" (our pair, with one change)" if comparison.ours else ""),
            printed=comparison.printed,
            measured=f"{winner} against {loser}" if winner and loser else "",
            bound=f"a lead of {verdicts.least_difference(winner, loser):.2f}" if winner and loser else "",
            control=str(ours[tables.control_of(comparison.names[0])] or ""),
        )


@from_record("Table 1")
def test_table_1(conclude):
    """RResNet Horo, as appendix C.2 prints it, reaches the printed scores. It beats an MLP and HNN on Disease and
    Airport, and trails HNN on Cora.

    This applies a rule to recorded runs, and trains nothing; `geomnn reproduce --as-printed 1 --data DIR` retrains. A
    score is reproduced if our mean over three seeds is at most two combined standard deviations below the printed one.
    A comparison needs a lead of two combined standard deviations, and of half a point.
    [Experiments](docs/experiments.md) has the whole rule, the search and their limits.
    """
    conclude_table("1", conclude)


@from_record("Table 3")
def test_table_3(conclude):
    """G-RResNet, which averages over neighbours in every block, reaches the printed scores and beats RResNet Horo.

    This applies the rule of Table 1 to recorded runs; `geomnn reproduce --as-printed 3 --data DIR` retrains.
    """
    conclude_table("3", conclude)


@from_record("Table 6")
def test_table_6(conclude):
    """The embedded field reaches the printed scores. It trails horospheres on Airport, and beats them on Cora.

    This applies the rule of Table 1 to recorded runs; `geomnn reproduce --as-printed 6 --data DIR` retrains.
    """
    conclude_table("6", conclude)


@from_record("Table 7")
def test_table_7(conclude):
    """Pseudo-hyperplanes reach the printed scores, and trail horospheres.

    This applies the rule of Table 1 to recorded runs; `geomnn reproduce --as-printed 7 --data DIR` retrains.
    """
    conclude_table("7", conclude)


@from_record("Table 8")
def test_table_8(conclude):
    """Without its ReLU the horosphere network reaches the printed scores, and on Cora it trails the network with one.

    This applies the rule of Table 1 to recorded runs; `geomnn reproduce --as-printed 8 --data DIR` retrains.
    """
    conclude_table("8", conclude)


@from_record("Table 10")
def test_table_10(conclude):
    """With two blocks, geodesic, Euclidean and gyrovector residuals reach the printed scores, and the first is best.

    This applies the rule of Table 1 to recorded runs; `geomnn reproduce --as-printed 10 --data DIR` retrains.
    """
    conclude_table("10", conclude)


@from_record("Table 15")
def test_table_15(conclude):
    """Hyperbolic and spherical networks reach the printed scores for Cora's links, and the sphere beats the ball.

    This applies the rule of Table 1 to recorded runs; `geomnn reproduce --as-printed 15 --data DIR` retrains.
    """
    conclude_table("15", conclude)


@from_record("Tables 12 to 14", role=CASE)
def test_ablations_on_vowels(conclude):
    """On Japanese vowels, which the paper does not use, the spectral design beats the other three (Table 11), its form
    without a nonlinearity, a Euclidean ResNet and a gyrovector residual.

    This applies the rule of Table 1 to recorded runs; `geomnn reproduce --as-printed 'vowels/*' --data DIR` retrains.
    """
    for table in ("11", "12", "13", "14"):
        conclude_table(table, conclude)


@claim(RRESNET, "Table 1", verdict=HOLDS, method=EXPERIMENT, role=BACKGROUND, inputs=(TUNED,))
@pytest.mark.parametrize(
    ("row", "printed"),
    [
        ("airport/nc/trees", 96.9),
        ("airport/lp/trees", 95.2),
        ("disease/lp/trees", 98.4),
        ("disease/lp/one-feature", 98.4),
    ],
)
def test_methods_without_geometry_exceed_the_printed_scores(row, printed, measured):
    """Boosted trees exceed the printed score of RResNet Horo for Airport's nodes and links and for Disease's links. On
    Disease, so does the gap in one feature.

    This reads recorded runs; `geomnn reproduce '*/trees' '*/one-feature' --data DIR` makes them again.
    """
    mean = 100 * recorded(row, ROOT / TUNED).mean
    measured(f"{mean:.1f}")
    assert mean > printed


@claim(RRESNET, "Appendix C.2", verdict=HOLDS, method=EXPERIMENT, role=OURS, inputs=(REPLICATION, *PROTOCOL))
@pytest.mark.parametrize("name", ["airport/nc/horo", "cora/nc/graph-horo", "disease/lp/horo", "cora/lp/sphere"])
def test_the_record_replays(name, data, device, measured):
    """Today's code, on the given data, repeats a recorded search trial to within 1% of its validation loss.

    The trial is one with the lowest learning rate and then the fewest blocks, where rounding grows least.
    """
    cell = CELLS[name]
    try:
        problem = problem_for(*cell.source, data)
    except FileNotFoundError as error:
        pytest.skip(str(error))
    settings = min(search.candidates(cell.grid), key=lambda each: (each["rate"], each["blocks"]))
    (_, epochs), _ = cell.rounds
    stored, fresh = (
        search.Runner(cell, results, given, device, lambda stage, done: None).run(settings, epochs, search.SEARCH_SEED)
        for results, given in ((Results(ROOT / REPLICATION, "validation"), None), (Results(None), problem))
    )
    measured(f"{fresh['loss']:.4f} against {stored['loss']:.4f}")
    assert fresh["loss"] == pytest.approx(stored["loss"], rel=0.01)
