"""Writes paper_checks.md from the declarations of the claims: ``python -m verify.ledger``."""

import importlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .claims import CORRECTED, HOLDS, HOLDS_IF, NOT_CHECKED, PAPERS, Claim, Verdict

ROOT = Path(__file__).parent.parent
LEDGER = ROOT / "paper_checks.md"

_PREAMBLE = """\
# Paper checks

Each row is a statement from a paper, in our words, and the check in `verify/` that stands for it. `pytest verify/` runs
them and reports which passed, failed or were skipped; the command in a row runs that one. `make ledger` generates this
file from the checks' declarations, so it holds bounds and no measurements. A bound is the largest error that the check
accepts. Our copies of the papers are OCR text, so compare a printed form with the original before you cite it.
"""
_OPTIONS = """\
A command with `--slow` takes minutes. One with `--data=DIR` needs the datasets: DIR is the `data/` folder of
[HGCN](https://github.com/HazyResearch/hgcn). Without its option a check is skipped, and a skip is not a pass.
"""
_MEANINGS = {
    HOLDS: "the statement, within its bound",
    HOLDS_IF: "the statement under a [condition](#conditions), and a witness that it fails without",
    CORRECTED: "a witness against the [printed form](#corrections), and the repaired form holding",
    NOT_CHECKED: "nothing, for a [stated reason](#not-checked)",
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
    return sorted(entries, key=lambda e: (PAPERS.index(e.claim.paper), e.claim.paper.places.index(e.claim.place)))


def _table(header, rows):
    lines = [" | ".join(str(cell).replace("|", "\\|") for cell in row) for row in (header, *rows)]
    return "\n".join([f"| {lines[0]} |", "|" + "---|" * len(header), *(f"| {line} |" for line in lines[1:])])


def _link(entry):
    return f"[{entry.claim.paper.name}, {entry.claim.place}]({entry.path})"


def _row(entry):
    claim = entry.claim
    bound = "" if claim.bound is None else np.format_float_scientific(claim.bound, trim="-", exp_digits=1)
    command = f"pytest {entry.path}::{entry.name}" + " --slow" * claim.slow + " --data=DIR" * claim.needs_data
    check = f"[source]({entry.path})" + f", `{command}`" * (claim.verdict is not NOT_CHECKED)
    method = (claim.method or "") + " (slow)" * claim.slow
    return claim.place, claim.statement, claim.verdict.value, method, bound, check


def render(entries):
    counts = Counter((entry.claim.verdict, entry.claim.paper) for entry in entries)
    summary = [(v.value, *(counts[v, paper] for paper in PAPERS), _MEANINGS[v]) for v in Verdict]
    given = {verdict: [entry for entry in entries if entry.claim.verdict is verdict] for verdict in Verdict}
    corrections = [(_link(e), e.claim.printed, e.claim.witness, e.claim.repaired) for e in given[CORRECTED]]
    parts = [
        _PREAMBLE,
        _table(("Verdict", *(paper.name for paper in PAPERS), "What the check shows"), summary),
        _OPTIONS,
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
