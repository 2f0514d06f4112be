"""Writes paper_checks.md from the declarations of the claims: ``python -m verify.ledger``."""

import importlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from .claims import CORRECTED, HOLDS_IF, NOT_CHECKED, PAPERS, Claim, Verdict

ROOT = Path(__file__).parent.parent
LEDGER = ROOT / "paper_checks.md"

_PREAMBLE = """\
# Paper checks

Each row is a statement from a paper and the check in `verify/` that stands for it. `pytest verify/` runs them all and
reports which passed; the command in a row runs that one. `make ledger` generates this file from the checks'
declarations, so it holds bounds and no measurements. A bound is the largest error that the check accepts.
"""
_NOTES = {CORRECTED: "Corrections", HOLDS_IF: "Conditions", NOT_CHECKED: "Not checked"}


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


def _row(entry):
    claim = entry.claim
    bound = "" if claim.bound is None else f"{claim.bound:.0e}".replace("e-0", "e-")
    check = f"[source]({entry.path}), `pytest {entry.path}::{entry.name}`"
    cells = [claim.place, claim.statement, claim.verdict.value, claim.method or "", bound, check]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def render(entries):
    counts = Counter(entry.claim.verdict for entry in entries)
    lines = [_PREAMBLE, "| Verdict | Claims |", "|---|---|"]
    lines += [f"| {verdict.value} | {counts[verdict]} |" for verdict in Verdict if counts[verdict]]
    for verdict, heading in _NOTES.items():
        if claims := [entry.claim for entry in entries if entry.claim.verdict is verdict]:
            lines += ["", f"## {heading}", ""]
            lines += [f"- **{claim.place}.** {claim.statement} {claim.witness}" for claim in claims]
    for paper in PAPERS:
        lines += ["", f"## {paper.citation}", "", f"*{paper.title}*", ""]
        lines += ["| Place | Statement | Verdict | Method | Bound | Check |", "|---|---|---|---|---|---|"]
        lines += [_row(entry) for entry in entries if entry.claim.paper is paper]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    LEDGER.write_text(render(collect()), encoding="utf-8")
