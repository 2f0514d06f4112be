"""Rewrites the replication's tables in docs/experiments.md from the recorded runs: ``python -m docs.scores``."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from geomnn.experiments import Replicated, replicate
from geomnn.experiments._replication import compare, printed_scores, tables, verdicts

PAGE = Path(__file__).with_name("experiments.md")
RUNS = Path(__file__).parents[1] / "verify" / "rresnet" / "runs"

_EFFECTS = {
    verdicts.REPRODUCED: "help",
    verdicts.NOT_REPRODUCED: "hurt",
    verdicts.INCONCLUSIVE: "unclear",
    verdicts.NOT_RUN: "",
}


def _markdown(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)


def _shown(score: verdicts.Score | None) -> str:
    return str(score or verdicts.NOT_RUN)


def _scores(rows: list[Replicated]) -> str:
    ours = {row.name: row.score for row in rows}
    lines = []
    for numbers, row in printed_scores(rows):
        control = ours[tables.control_of(row.name)]
        effect = _EFFECTS[verdicts.judge_comparison(row.score, control)]
        epochs = f"{min(row.epochs)} to {max(row.epochs)}" if row.epochs else ""
        scores = (row.printed, _shown(row.score), row.verdict, _shown(control))
        lines.append([", ".join(numbers), tables.title(row.name), *scores, effect, epochs])
    return _markdown(["Table", "Row", "Paper", "Ours", "Verdict", "No block", "The blocks", "Epochs run"], lines)


def _comparisons(rows: list[Replicated], with_control: bool, own: bool = False) -> str:
    """The paper's comparisons on the graphs, or with the control those on the vowels; or our ``own``."""
    ours = {row.name: row.score for row in rows}
    lines = []
    for comparison, verdict in sorted(compare(rows).items(), key=lambda pair: int(pair[0].table)):
        if comparison.ours == own and (own or (comparison.source == "vowels/spd") == with_control):
            measured = " against ".join(_shown(ours[name]) for name in comparison.names)
            last = _shown(ours[tables.control_of(comparison.names[0])]) if with_control else comparison.printed
            lines.append([comparison.table, comparison.title, measured, verdict, last])
    return _markdown(["Table", "Comparison", "Ours", "Verdict", "No block" if with_control else "Paper"], lines)


def _tally(rows: list[Replicated]) -> str:
    scores = Counter(row.verdict for _, row in printed_scores(rows))
    comparisons = Counter(
        verdict for each, verdict in compare(rows).items() if each.source != "vowels/spd" and not each.ours
    )
    lines = [
        [name, *(counts[verdict] for verdict in _EFFECTS)]
        for name, counts in (("Printed scores", scores), ("Comparisons", comparisons))
    ]
    return _markdown(["On Airport, Cora and Disease's links", *_EFFECTS], lines)


def render() -> str:
    """The page, with each table between ``<!-- name -->`` and ``<!-- end -->`` written anew."""
    rows = replicate("all", results=RUNS / "replication.jsonl")
    generated = {
        "tally": _tally(rows),
        "scores": _scores(rows),
        "comparisons": _comparisons(rows, with_control=False),
        "vowels": _comparisons(rows, with_control=True),
        "one change": _comparisons(rows, with_control=True, own=True),
    }
    return re.sub(
        r"<!-- ([a-z ]+) -->\n.*?<!-- end -->",
        lambda match: f"<!-- {match[1]} -->\n\n{generated[match[1]]}\n<!-- end -->",
        PAGE.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
