"""Writes paper_checks.md from the declarations of the claims: ``python -m verify.ledger``."""

import importlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .claims import (
    BACKGROUND,
    CASE,
    CORRECTED,
    HOLDS,
    HOLDS_IF,
    NOT_CHECKED,
    OURS,
    PAPERS,
    STATED,
    Claim,
    Role,
    Verdict,
)

ROOT = Path(__file__).parent.parent
LEDGER = ROOT / "paper_checks.md"

_PREAMBLE = """\
# Paper checks

The theorems and propositions of both papers hold in the cases that we check, some under a [condition](#conditions) that
is not printed. The [corrections](#corrections) repair formulas, figures and wording, and overturn none of them. The
scores that come from training are checked as [experiments](docs/experiments.md) where we have the data. Our copies of
the papers are OCR text, so compare a printed form with the original before you cite it.
"""
_READING = """\
`pytest verify/` runs the checks and reports which passed, failed or were skipped; the command in a row runs that one.
A command with `--slow` takes minutes. One with `--data=DIR` needs [the datasets](docs/experiments.md#data). Without its
option a check is skipped, and a skip is not a pass.

`make ledger` generates this file from the checks' declarations, so it holds bounds and no measurements. Statements are
in our words. A bound is the largest error that the check accepts, at the points that it samples. The method "printed
figures" compares a paper's text with its own tables, and reruns nothing.
"""
_MEANINGS = {
    HOLDS: "the statement, within its bound",
    HOLDS_IF: "the statement under a [condition](#conditions), and a witness that it fails without",
    CORRECTED: "a witness against the [printed form](#corrections), and the repaired form holding",
    NOT_CHECKED: "nothing, for a [stated reason](#not-checked)",
}
_ROLES = {
    CASE: "a statement that has another row, on another space or for other input",
    BACKGROUND: "a fact that the paper uses or implies and does not state",
    OURS: "that geomnn computes the paper's formula",
}


class Entry(NamedTuple):
    claim: Claim
    path: str
    name: str


def collect():
    entries = []
    for path in sorted(ROOT.glob("verify/**/test_*.py")):
        relative = path.relative_to(ROOT)
        module = importlib.import_module(".".join(relative.with_suffix("").parts))
        checks = [(name, check) for name, check in vars(module).items() if name.startswith("test_")]
        entries += [Entry(check.claim, relative.as_posix(), name) for name, check in checks]
    return sorted(entries, key=_position)


def _position(entry):
    claim = entry.claim
    return PAPERS.index(claim.paper), claim.paper.places.index(claim.place), list(Role).index(claim.role)


def _table(header, rows):
    lines = [" | ".join(str(cell).replace("|", "\\|") for cell in row) for row in (header, *rows)]
    return "\n".join([f"| {lines[0]} |", "|" + "---|" * len(header), *(f"| {line} |" for line in lines[1:])])


def _link(entry):
    return f"[{entry.claim.paper.name}, {entry.claim.place}]({entry.path})"


def _outcome(claim):
    bound = "" if claim.bound is None else np.format_float_scientific(claim.bound, trim="-", exp_digits=1)
    verdict = claim.verdict.value + f" ({claim.role.value})" * (claim.role is not STATED)
    return claim.statement, verdict, (claim.method or "") + " (slow)" * claim.slow, bound


def _row(entry):
    claim = entry.claim
    command = f"pytest {entry.path}::{entry.name}" + " --slow" * claim.slow + " --data=DIR" * claim.needs_data
    check = f"[source]({entry.path})" + f", `{command}`" * (claim.verdict is not NOT_CHECKED)
    return claim.place, *_outcome(claim), check


def _summary(entries):
    """The statements by verdict, and the other rows by role."""
    counts = Counter((c.verdict if c.role is STATED else c.role, c.paper) for c, *_ in entries)

    def table(heading, meanings):
        rows = [(kind.value, *(counts[kind, paper] for paper in PAPERS), text) for kind, text in meanings.items()]
        return _table((heading, *(paper.name for paper in PAPERS), "What the check shows"), rows)

    headlines = [(_link(entry), *_outcome(entry.claim)) for entry in entries if entry.claim.headline]
    return [
        _table(("Place", "Main result", "Verdict", "Method", "Bound"), headlines),
        table("Statements", _MEANINGS),
        table("Other rows", _ROLES),
    ]


def render(entries):
    given = {verdict: [entry for entry in entries if entry.claim.verdict is verdict] for verdict in Verdict}
    corrections = [(_link(e), e.claim.printed, e.claim.witness, e.claim.repaired) for e in given[CORRECTED]]
    parts = [
        _PREAMBLE,
        *_summary(entries),
        _READING,
        "## Corrections",
        _table(("Place", "As printed in our copy", "Witness", "Repaired"), corrections),
    ]
    for paper in PAPERS:
        rows = [_row(entry) for entry in entries if entry.claim.paper is paper]
        parts += [f"## {paper.citation}", f"*{paper.title}*"]
        parts += [_table(("Place", "Statement", "Verdict", "Method", "Bound", "Check"), rows)]
    for verdict, heading, column in ((HOLDS_IF, "Conditions", "Without it"), (NOT_CHECKED, "Not checked", "Reason")):
        rows = [(_link(entry), entry.claim.statement, entry.claim.witness) for entry in given[verdict]]
        parts += [f"## {heading}", _table(("Place", "Statement", column), rows)]
    return "\n\n".join(part.strip() for part in parts) + "\n"


if __name__ == "__main__":
    LEDGER.write_text(render(collect()), encoding="utf-8")
