"""The committed record of runs, verify/record.json, from which the ledger takes every outcome.

It maps ``path::check`` to the check's fingerprint and to its cases, one for each set of parameters. A case that has not
run is null. Any other has an ``outcome`` (passed, failed or not run) and the ``software`` that ran it. It may have the
``bound`` with the largest ``error`` held against it, the largest on each of several ``spaces``, other ``measured``
values by label, and ``scores``.
"""

import json
from pathlib import Path

ROOT = Path(__file__).parent.parent
RECORD = ROOT / "verify" / "record.json"

PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"


def read():
    return json.loads(RECORD.read_text(encoding="utf-8")) if RECORD.exists() else {}


def write(record):
    """An interrupted run leaves a whole file."""
    draft = RECORD.with_suffix(".tmp")
    text = json.dumps(dict(sorted(record.items())), indent=1, ensure_ascii=False)
    draft.write_text(text + "\n", encoding="utf-8")
    draft.replace(RECORD)


def current_cases(record, key, fingerprint):
    """The recorded cases of a check, or none if it has changed since."""
    entry = record.get(key, {})
    return entry["cases"] if entry.get("fingerprint") == fingerprint else {}


def merge(key, fingerprint, case_ids, case_id, result):
    """Store the result of one case. Those of the other cases stay, unless the check has changed."""
    record = read()
    known = current_cases(record, key, fingerprint) | {case_id: result}
    record[key] = {"fingerprint": fingerprint, "cases": {name: known.get(name) for name in case_ids}}
    write(record)


def outcome(cases):
    """A check has passed only if all its cases have. One failure fails it."""
    outcomes = {case["outcome"] if case else NOT_RUN for case in cases.values()}
    if FAILED in outcomes:
        return FAILED
    return PASSED if outcomes == {PASSED} else NOT_RUN
