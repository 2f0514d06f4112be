"""Writes paper_checks.md from the claims and the record of their runs: ``python -m verify.ledger``."""

import importlib
import math
import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from . import record
from .claims import (
    BACKGROUND,
    CASE,
    COMPUTED,
    CORRECTED,
    HOLDS_IF,
    NOT_CHECKED,
    OURS,
    PAPERS,
    STATED,
    Claim,
    Column,
    Conclusion,
    Grade,
    Verdict,
    space_order,
)
from .fingerprint import Sources
from .record import FAILED, NOT_RUN, PASSED, ROOT

LEDGER = ROOT / "paper_checks.md"

_THEOREMS = """\
S[γ] is the continuous network with coefficients γ and activation σ. R[f;ρ] is the ridgelet transform of f with the
wavelet ρ, and ((σ,ρ)) is a scalar. "Measured" is the largest error on the sample.
"""
_SPACES = """\
The digits reached on each space: d digits is a largest error of at most 10^-d in all the recorded runs. Each figure
links to the checks, which name their samples. An empty cell has no such run. H, CH, HH and OH are the real, complex,
quaternionic and octonionic hyperbolic spaces. The last two columns are finite networks for an off-centre f, built to
the tolerance that the check asks for.
"""
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹", "^")
_ERRATA = """\
A *substantive* erratum changes a result or its meaning. A *typographical* one is a slip that the context repairs. Our
copies of the papers are OCR text, and one that is *possibly OCR* may not be in the original: compare before you cite.
The grades are our judgement. [Errata in full](#errata-in-full) has the witnesses and the commands.
"""
_SCORES = """\
[Experiments](docs/experiments.md) has the protocol. The control is the same model with no residual block.
"""
_READING = """\
Every outcome and measured value on this page comes from [the record of runs](verify/record.json), which
`pytest verify/ --record` writes. Statements are in our words.

| Outcome | What the recorded run showed |
|---|---|
| holds | The statement, within its bound |
| holds if | The statement under a condition that is not printed, and a witness that it fails without |
| corrected | A witness against the printed form, and the repaired form holding where there is one |
| reproduced, not reproduced, inconclusive | What the row's rule makes of our training runs |
| failed | The check ran, and did not show its statement |
| not run | Nothing: no run of the check as it now stands is on record |
| not checked | Nothing: there is no check, for a [stated reason](#not-checked) |

A symbolic identity is a proof for the case that it names. A numerical row is evidence at the points of its sample: the
measured value is the largest error there, and the bound is the largest that the check accepts. The method "printed
figures" compares a paper's text with its own tables, and reruns nothing.

The command in a row runs that check, and fails if it cannot. One with `--slow` may take minutes. In one with
`--data=DIR`, put the folder of [the datasets](docs/experiments.md#data) for `DIR`.
"""
_APPENDIX = {
    CASE: ("Further cases", "A statement that has a row above, on another space or for other input."),
    BACKGROUND: ("Background", "Facts that a paper uses or implies, and does not state."),
    OURS: ("Our code", "That geomnn computes the paper's formula."),
}
_OUTCOME_ORDER = [*(kind.value for kind in (*Verdict, *Conclusion)), FAILED]


def number(value):
    """Three significant digits, as in 0.0123 and 1.23e-9."""
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.3g}")


def worst(errors):
    """The largest error as text, which is empty if there is none. Unlike ``max``, this does not pass over a NaN."""
    return number(np.max(errors)) if errors else ""


class Entry(NamedTuple):
    """A claim, with the recorded cases of its check as it now stands."""

    claim: Claim
    path: str
    name: str
    needs_data: bool
    cases: dict

    @property
    def key(self):
        return f"{self.path}::{self.name}"

    @property
    def results(self):
        return [case for case in self.cases.values() if case]

    @property
    def outcome(self):
        if self.claim.verdict is NOT_CHECKED:
            return NOT_CHECKED.value
        outcome = record.outcome(self.cases)
        if outcome != FAILED and self.claim.verdict is COMPUTED:
            return _tally(score["outcome"] for score in self.scores)
        return self.claim.verdict.value if outcome == PASSED else outcome

    @property
    def scores(self):
        """What a computed claim concluded. A case that failed or has not run has one row, which says so."""
        scores = []
        for name, case in (self.cases or {"": None}).items():
            if case and case["outcome"] != FAILED:
                scores += case["scores"]
            else:
                scores.append({"subject": name or self.claim.statement, "outcome": FAILED if case else NOT_RUN})
        return scores

    @property
    def error(self):
        return worst([float(case["error"]) for case in self.results if "error" in case])

    @property
    def measured(self):
        others = [
            f"{name} {text}".strip() for name, case in self.cases.items() if case for text in case.get("measured", [])
        ]
        return "; ".join(filter(None, [self.error, *others]))

    @property
    def command(self):
        options = {"--slow": self.claim.slow, "--data=DIR": self.needs_data}
        return " ".join(["pytest", self.key, *(option for option, needed in options.items() if needed)])


def collect():
    sources, stored, entries = Sources(ROOT), record.read(), []
    for file in sorted(ROOT.glob("verify/**/test_*.py")):
        path = file.relative_to(ROOT).as_posix()
        module = importlib.import_module(path.removesuffix(".py").replace("/", "."))
        for name, check in vars(module).items():
            if name.startswith("test_"):
                fingerprint = sources.fingerprint(path, name, check.claim.inputs)
                cases = record.current_cases(stored, f"{path}::{name}", fingerprint)
                entries.append(Entry(check.claim, path, name, sources.needs_data(path, name), cases))
    return sorted(entries, key=_position)


def _position(entry):
    claim = entry.claim
    place = PAPERS.index(claim.paper), claim.paper.places.index(claim.place)
    return *place, claim.verdict is HOLDS_IF, claim.role is not STATED


def _tally(outcomes):
    counts = Counter(outcomes)
    return ", ".join(f"{outcome}: {counts[outcome]}" for outcome in sorted(counts, key=_OUTCOME_ORDER.index))


def _table(rows):
    """Markdown for rows that map headings to cells. A column that is empty throughout is left out."""
    if not rows:
        return "None."
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    lines = [headings, ["---"] * len(headings), *([row[heading] or "" for heading in headings] for row in rows)]
    # Markdown would read a bar as the end of a cell, and <x,u> as a tag.
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|").replace("<", "\\<") for cell in line) + " |" for line in lines
    )


def _place(entry):
    return {"Place": f"[{entry.claim.paper.name}, {entry.claim.place}]({entry.path})"}


def _evidence(entry):
    claim = entry.claim
    return {
        "Outcome": entry.outcome,
        "Method and sample": ": ".join(filter(None, [claim.method, claim.sample])),
        "Measured": entry.measured,
        "Bound": None if claim.bound is None else number(claim.bound),
    }


def _rows(entries):
    rows = []
    for entry in entries:
        statement = " ".join(filter(None, [entry.claim.statement, entry.claim.witness]))
        rows.append(_place(entry) | {"Statement": statement} | _evidence(entry) | {"Command": f"`{entry.command}`"})
    return _table(rows)


def _scores(entries):
    headings = {
        "subject": "Score or comparison",
        "printed": "Printed",
        "measured": "Ours",
        "control": "Control",
        "bound": "Rule",
        "outcome": "Outcome",
    }
    return _table(
        [
            _place(entry) | {heading: score.get(key) for key, heading in headings.items()}
            for entry in entries
            for score in entry.scores
        ]
    )


def _theorem(entry):
    return _place(entry) | {"Statement": entry.claim.statement} | _evidence(entry) | {"Measured": entry.error}


def _spaces(entries):
    """A check counts once all its cases have passed. One that failed marks the spaces that it reached."""
    cells = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        if entry.outcome != NOT_RUN:
            for case in entry.results:
                for space, error in case.get("spaces", {}).items():
                    cells[space][entry.claim.column].append((float(error), entry))
    return _table(
        [
            {"Space": space.translate(_SUPERSCRIPTS) if "^" in space else space}
            | {column.value: _digits(cells[space][column]) for column in Column}
            for space in sorted(cells, key=space_order)
        ]
    )


def _digits(runs):
    """From pairs of an error and its check. The link is to the check that did worst."""
    if not runs:
        return None
    error, entry = max(runs, key=lambda run: (run[1].outcome == FAILED, run[0]))
    if entry.outcome == FAILED:
        return f"[{FAILED}]({entry.path})"
    return f"[{math.floor(-math.log10(error)) if error else 'no error'}]({entry.path})"


def _erratum(entry):
    claim = entry.claim
    sides = {"As printed in our copy": claim.printed, "Repaired": claim.repaired}
    return _place(entry) | {"Grade": claim.grade.value} | sides | {"Outcome": entry.outcome}


def _outcomes(entries):
    """One for each claim, and for a computed claim one for each score."""
    for entry in entries:
        if entry.claim.verdict is COMPUTED:
            yield from (score["outcome"] for score in entry.scores)
        else:
            yield entry.outcome


def _overview(theorems, errata, computed, statements, appendix):
    grades = Counter(entry.claim.grade for entry in errata)
    by_grade = ", ".join(f"{grades[grade]} {grade.value}" for grade in Grade)
    parts = {
        "[Theorems](#theorems)": theorems,
        f"[Errata](#errata): {by_grade}": errata,
        "[The paper's scores beside ours](#scores)": computed,
        "[Other statements](#statements)": [entry for entry in statements if entry not in theorems + computed],
        "[Appendix](#appendix): further cases, background, our own code": [e for e in appendix if e not in theorems],
    }
    return _table([{"Part": part, "Outcomes": _tally(_outcomes(entries))} for part, entries in parts.items()])


def render(entries):
    theorems = [entry for entry in entries if entry.claim.headline]
    errata = [entry for entry in entries if entry.claim.verdict is CORRECTED]
    errata.sort(key=lambda entry: list(Grade).index(entry.claim.grade))
    unchecked = [entry for entry in entries if entry.claim.verdict is NOT_CHECKED]
    others = [entry for entry in entries if entry not in errata + unchecked]
    statements = [entry for entry in others if entry.claim.role is STATED]
    appendix = [entry for entry in others if entry.claim.role is not STATED]
    computed = [entry for entry in statements if entry.claim.verdict is COMPUTED]
    software = sorted({case["software"] for entry in entries for case in entry.results})

    parts = [
        "# Paper checks",
        "\n".join(f"- **{paper.name}**: {paper.citation}, *{paper.title}*." for paper in PAPERS),
        _overview(theorems, errata, computed, statements + unchecked, appendix),
        "## Theorems",
        _THEOREMS,
        _table([_theorem(entry) for entry in theorems]),
        "## Spaces",
        _SPACES,
        _spaces(entries),
        "## Errata",
        _ERRATA,
        _table([_erratum(entry) for entry in errata]),
        "## Scores",
        _SCORES,
        _scores(computed),
        "## How to read this page",
        _READING,
        f"Recorded with: {'; '.join(software) or 'nothing yet'}.",
        "## Errata in full",
        _rows(errata),
        "## Statements",
    ]
    for paper in PAPERS:
        parts += [f"### {paper.citation}", _rows([entry for entry in statements if entry.claim.paper is paper])]
    reasons = [_place(e) | {"Statement": e.claim.statement, "Reason": e.claim.witness} for e in unchecked]
    parts += ["### Not checked", _table(reasons), "## Appendix"]
    for role, (heading, meaning) in _APPENDIX.items():
        chosen = [entry for entry in appendix if entry.claim.role is role]
        parts += [f"### {heading}", meaning, _rows(chosen)]
        if scored := [entry for entry in chosen if entry.claim.verdict is COMPUTED]:
            parts.append(_scores(scored))
    return "\n\n".join(part.strip() for part in parts) + "\n"


def write():
    """Rewrite the page, and drop from the record the checks that no longer exist."""
    entries = collect()
    keys = {entry.key for entry in entries}
    record.write({key: value for key, value in record.read().items() if key in keys})
    LEDGER.write_text(render(entries), encoding="utf-8")


if __name__ == "__main__":
    write()
