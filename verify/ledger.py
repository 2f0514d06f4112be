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

# The page's prose, with a `{{name}}` wherever `render` puts a generated part.
_TEMPLATE = ROOT / "verify" / "ledger_template.txt"

_ROLE_HEADINGS = {STATED: "In the paper", CASE: "Further cases", BACKGROUND: "Background", OURS: "Our code"}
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
    def other_values(self):
        """What the check reported besides its errors, each after the name of its case."""
        named = [(f"`{name}` " if name else "", case) for name, case in self.cases.items() if case]
        return "; ".join(name + text for name, case in named for text in case.get("measured", []))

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
    return *place, claim.verdict is HOLDS_IF, claim.role is not STATED, not claim.headline


def _tally(outcomes):
    counts = Counter(outcomes)
    return ", ".join(f"{outcome}: {counts[outcome]}" for outcome in sorted(counts, key=_OUTCOME_ORDER.index))


def _table(rows):
    """Markdown for rows that map headings to cells. A column that is empty throughout is left out."""
    if not rows:
        return "None."
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    lines = [headings, ["---"] * len(headings), *([row[heading] or "" for heading in headings] for row in rows)]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _paragraphs(parts):
    return "\n\n".join(filter(None, parts))


def _bullets(items):
    return "\n".join(f"- {item}" for item in items if item)


def _section_link(text, heading):
    return f"[{text}](#{heading.lower().replace(' ', '-')})"


def _place(entry):
    """The place in the paper, linked to the section that has the whole entry."""
    paper, place = entry.claim.paper, entry.claim.place
    return _section_link(f"{paper.name}, {place}", paper.topic(place))


def _verdict(entry):
    return f"**{entry.outcome.capitalize()}**"


def _error_and_bound(entry):
    if entry.claim.bound is None:
        return None
    return f"Measured: {entry.error or 'nothing'}, against the bound {number(entry.claim.bound)}."


def _method(entry):
    claim = entry.claim
    return f"Method: {claim.method}." + (f" Sample: {claim.sample}." if claim.sample else "")


def _statement(entry):
    """A computed claim states what its scores put to the test, so it must not read as a finding."""
    return ("Under test: " if entry.claim.verdict is COMPUTED else "") + entry.claim.statement


def _in_full(entry):
    claim = entry.claim
    place = f"{claim.place}; {claim.grade.value}" if claim.grade else claim.place
    evidence = [
        _method(entry),
        _error_and_bound(entry),
        entry.other_values and f"Reported: {entry.other_values}.",
        f"[Check]({entry.path}): `{entry.command}`",
    ]
    scores = _scores(entry) if claim.verdict is COMPUTED else None
    return _paragraphs([f"{_verdict(entry)} ({place}). {_statement(entry)}", claim.witness, _bullets(evidence), scores])


def _by_topic(entries, paper):
    parts = []
    for topic, places in paper.topics.items():
        chosen = [entry for entry in entries if entry.claim.paper is paper and entry.claim.place in places]
        if chosen:
            parts.append(f"### {topic}")
        for role, heading in _ROLE_HEADINGS.items():
            if texts := [_in_full(entry) for entry in chosen if entry.claim.role is role]:
                parts += [f"#### {heading}", *texts]
    return _paragraphs(parts)


def _scores(entry):
    headings = {
        "subject": "Score or comparison",
        "printed": "Printed",
        "measured": "Ours",
        "control": "Control",
        "bound": "Rule",
        "outcome": "Verdict",
    }
    table = _table([{heading: score.get(key) for key, heading in headings.items()} for score in entry.scores])
    return table.replace(" ± ", "\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}").replace("≥ ", "≥\N{NO-BREAK SPACE}")


def _in_brief(entry):
    return _paragraphs([_summary(entry), _bullets([_method(entry), _error_and_bound(entry)])])


def _summary(entry):
    return f"{_verdict(entry)} ({_place(entry)}). {_statement(entry)}"


def _not_checked(entry):
    claim = entry.claim
    return f"**{claim.paper.name}, {claim.place}.** {claim.statement} [Reason]({entry.path}): {claim.witness}"


def _space_name(space):
    family, is_power, size = space.partition("^")
    return rf"$\mathbb{{{family}}}^{{{size}}}$" if is_power else space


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
            {"Space": _space_name(space)} | {column.value: _digits(cells[space][column]) for column in Column}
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
    return {"Place": _place(entry)} | sides | {"Verdict": entry.outcome}


def _errata(entries):
    parts = []
    for grade in Grade:
        if rows := [_erratum(entry) for entry in entries if entry.claim.grade is grade]:
            parts += [f"#### {grade.value[0].upper()}{grade.value[1:]}", _table(rows)]
    return _paragraphs(parts)


def _outcomes(entries):
    """One for each claim, and for a computed claim one for each score."""
    for entry in entries:
        if entry.claim.verdict is COMPUTED:
            yield from (score["outcome"] for score in entry.scores)
        else:
            yield entry.outcome


def _overview(theorems, errata, computed, statements, additions):
    grades = Counter(entry.claim.grade for entry in errata)
    by_grade = ", ".join(f"{grades[grade]} {grade.value}" for grade in Grade)
    parts = {
        "[Theorems](#theorems)": theorems,
        f"[Errata](#errata): {by_grade}": errata,
        "[The paper's scores beside ours](#scores)": computed,
        "Other statements of the papers": [entry for entry in statements if entry not in theorems + computed],
        "Further cases, background and our own code": [entry for entry in additions if entry not in theorems],
    }
    return _table([{"Part": part, "Verdicts": _tally(_outcomes(entries))} for part, entries in parts.items()])


def render(entries):
    theorems = [entry for entry in entries if entry.claim.headline]
    errata = [entry for entry in entries if entry.claim.verdict is CORRECTED]
    unchecked = [entry for entry in entries if entry.claim.verdict is NOT_CHECKED]
    checked = [entry for entry in entries if entry.claim.verdict is not NOT_CHECKED]
    others = [entry for entry in checked if entry.claim.verdict is not CORRECTED]
    statements = [entry for entry in others if entry.claim.role is STATED]
    additions = [entry for entry in others if entry.claim.role is not STATED]
    computed = [entry for entry in statements if entry.claim.verdict is COMPUTED]
    software = sorted({case["software"] for entry in entries for case in entry.results})

    parts = {
        "papers": _bullets(f"**{paper.name}**: {paper.citation}, *{paper.title}*." for paper in PAPERS),
        "software": "; ".join(software) or "nothing yet",
        "overview": _overview(theorems, errata, computed, statements + unchecked, additions),
        "theorems": _paragraphs(map(_in_brief, theorems)),
        "errata": _errata(errata),
        "scores": _bullets(map(_summary, computed)),
        "spaces": _spaces(entries),
        "not_checked": _bullets(map(_not_checked, unchecked)),
        **{paper.name: _by_topic(checked, paper) for paper in PAPERS},
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda name: parts[name[1]], _TEMPLATE.read_text(encoding="utf-8"))


def write():
    """Rewrite the page, and drop from the record the checks that no longer exist."""
    entries = collect()
    keys = {entry.key for entry in entries}
    record.write({key: value for key, value in record.read().items() if key in keys})
    LEDGER.write_text(render(entries), encoding="utf-8")


if __name__ == "__main__":
    write()
