"""Runs the claims: collects what each check measures, records it with ``--record``, and ends with a count."""

import platform
from collections import Counter, defaultdict
from pathlib import Path

import pytest
import torch

from . import ledger, record
from .claims import COMPUTED, NOT_CHECKED, NOT_RUN, Conclusion, Verdict, space_order
from .fingerprint import Sources

# What a check has reported so far, in the form of a case of the record.
_RESULT = pytest.StashKey[dict]()
_ERRORS = pytest.StashKey[list]()
# The ids of all the cases of an item's check, and the check's fingerprint.
_CASE_IDS = pytest.StashKey[list]()
_FINGERPRINT = pytest.StashKey[str]()

_WORST_FIRST = {"failed": "failed", "error": "failed", "skipped": "skipped", "passed": "passed"}


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="store the claims' outcomes, and rewrite paper_checks.md")
    parser.addoption("--resume", action="store_true", help="with --record: leave out what has passed and not changed")


def pytest_configure(config):
    if config.getoption("--resume", False) and not config.getoption("--record"):
        raise pytest.UsageError("--resume continues a recording, so it needs --record")
    # In a parallel run the workers send their reports here, so one process writes.
    if config.getoption("--record", False) and not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Recorder())


@pytest.fixture
def bound(request):
    return request.function.claim.bound


@pytest.fixture
def measured(request):
    """``measured(error)`` reports an error that is held against the bound, and returns it.

    ``measured(value, label)`` reports any other number, such as the error of a printed form. ``measured(text)`` reports
    a result in words. A claim with a ``column`` says where each error arose, as in ``measured(error, space="CH^2")``.
    """
    stash = request.node.stash

    def report(value, label=None, *, space=None):
        if isinstance(value, str):
            stash[_RESULT].setdefault("measured", []).append(value)
        elif label:
            stash[_RESULT].setdefault("measured", []).append(f"{label}: {ledger.number(float(value))}")
        else:
            stash[_ERRORS].append(float(value))
            if (space is None) != (request.function.claim.column is None):
                raise TypeError("measured() takes space= if the claim has a column=, and only then")
            if space is not None:
                space_order(space)
                spaces = stash[_RESULT].setdefault("spaces", {})
                spaces[space] = ledger.worst([float(value), float(spaces.get(space, value))])
        return value

    return report


@pytest.fixture
def conclude(request):
    """Each call is one row of the claim's table of scores. All but the `Conclusion` is text."""

    def report(conclusion, *, subject, printed, measured="", bound="", control=""):
        score = {"subject": subject, "printed": printed, "measured": measured, "bound": bound, "control": control}
        request.node.stash[_RESULT].setdefault("scores", []).append(score | {"outcome": Conclusion(conclusion).value})

    return report


def _key(item):
    return f"{item.path.relative_to(record.ROOT).as_posix()}::{item.originalname}"


def _case_id(item):
    return item.name.removeprefix(item.originalname)


def _is_named(item):
    """Whether the command line asks for this very check, as the commands in the ledger do."""
    names = {argument.rpartition("::")[2].partition("[")[0] for argument in item.config.args if "::" in argument}
    return item.originalname in names


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem():
    """Here every case of a check is still present. The command line may select some of them later."""
    items = yield
    for item in items if isinstance(items, list) else ():
        item.stash[_CASE_IDS] = [_case_id(case) for case in items]
    return items


def pytest_collection_modifyitems(config, items):
    ours = [item for item in items if item.path.is_relative_to(Path(__file__).parent)]
    if undeclared := [item.nodeid for item in ours if not hasattr(item.function, "claim")]:
        raise pytest.UsageError(f"checks in verify/ need @claim: {', '.join(undeclared)}")
    for item in ours:
        # The verdict travels with each report, since a parallel run collects in its workers alone.
        item.user_properties.append(("verdict", item.function.claim.verdict.value))
    if not config.getoption("--record", False):
        return

    sources, stored, finished = Sources(record.ROOT), record.read(), []
    for item in ours:
        item.stash[_FINGERPRINT] = sources.fingerprint(*_key(item).split("::"), item.function.claim.inputs)
        case = record.current_cases(stored, _key(item), item.stash[_FINGERPRINT]).get(_case_id(item))
        if config.getoption("--resume") and case and case["outcome"] == record.PASSED:
            finished.append(item)
    config.hook.pytest_deselected(items=finished)
    items[:] = [item for item in items if item not in finished]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    item.stash[_RESULT] = {}
    item.stash[_ERRORS] = []


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A check that returns must have reported what its entry is to show."""
    yield
    claim, errors, scores = item.function.claim, item.stash[_ERRORS], item.stash[_RESULT].get("scores", [])
    if claim.bound is not None and not errors:
        pytest.fail("the check has a bound, and reported no error through measured()")
    if claim.bound is not None and not all(error <= claim.bound for error in errors):
        pytest.fail(f"the check reported the errors {errors}, and its bound is {claim.bound}")
    if claim.verdict is COMPUTED and not scores:
        pytest.fail("the check never called conclude()")
    if missing := [score["subject"] for score in scores if score["outcome"] == NOT_RUN.value]:
        pytest.skip(f"has no runs for {'; '.join(missing)}")


def _result(item, report):
    """The case to record after this phase of a test, if any. A skip leaves an earlier result in place."""
    result = dict(item.stash.get(_RESULT, {}))
    if report.failed:
        outcome = record.FAILED
    elif report.when == "call" and report.passed:
        outcome = record.PASSED
    elif report.when == "call" and "scores" in result:
        outcome = record.NOT_RUN
    else:
        return None
    if errors := item.stash.get(_ERRORS, []):
        result["error"] = ledger.worst(errors)
        result["bound"] = item.function.claim.bound
    device = item.config.getoption("--device")
    software = f"Python {platform.python_version()}, torch {torch.__version__}, {device}"
    return {"outcome": outcome, **result, "software": software}


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    if _FINGERPRINT in item.stash and (result := _result(item, report)):
        report.recording = [_key(item), item.stash[_FINGERPRINT], item.stash[_CASE_IDS], _case_id(item), result]
    if report.skipped and _is_named(item) and item.function.claim.verdict is not NOT_CHECKED:
        report.outcome = "failed"
        report.longrepr = f"{item.name} was asked for, and cannot run: {_skip_reason(report)}"
    return report


class _Recorder:
    """Stores each result as it arrives, so an interrupted run loses none."""

    def pytest_runtest_logreport(self, report):
        if hasattr(report, "recording"):
            record.merge(*report.recording)

    def pytest_sessionfinish(self, session):
        ledger.write()
        if session.config.getoption("--resume") and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK


def _skip_reason(report):
    return report.longrepr[-1].removeprefix("Skipped: ")


def pytest_terminal_summary(terminalreporter):
    """A claim with several cases counts once, by its worst outcome."""
    outcomes, reasons = {}, defaultdict(set)
    for category, outcome in _WORST_FIRST.items():
        for report in terminalreporter.stats.get(category, []):
            if verdict := dict(getattr(report, "user_properties", ())).get("verdict"):
                outcomes.setdefault(report.nodeid.partition("[")[0], (Verdict(verdict), outcome))
                if report.skipped and Verdict(verdict) is not NOT_CHECKED:
                    reasons[_skip_reason(report)].add(report.nodeid.partition("[")[0])
    counts = defaultdict(Counter)
    for verdict, outcome in outcomes.values():
        counts[verdict][outcome] += 1
    if reasons:
        terminalreporter.section("skipped claims")
    for reason, names in reasons.items():
        terminalreporter.line(f"{len(names):<4}{reason}")
    if counts:
        terminalreporter.section("claims by verdict")
    for verdict in filter(counts.__contains__, Verdict):
        tally = "; ".join(f"{outcome} {counts[verdict][outcome]}" for outcome in ("passed", "failed", "skipped"))
        terminalreporter.line(f"{verdict.value:<12}{tally}")
