"""Every check here is a claim, and a run ends with a count by verdict."""

from collections import Counter, defaultdict
from pathlib import Path

import pytest

from .claims import Verdict

_WORST_FIRST = {"failed": "failed", "error": "failed", "skipped": "skipped", "passed": "passed"}


@pytest.fixture
def bound(request):
    return request.function.claim.bound


def pytest_collection_modifyitems(items):
    """The verdict travels with each report, since a parallel run collects in its workers alone."""
    ours = [item for item in items if item.path.is_relative_to(Path(__file__).parent)]
    if undeclared := [item.nodeid for item in ours if not hasattr(item.function, "claim")]:
        raise pytest.UsageError(f"checks in verify/ need @claim: {', '.join(undeclared)}")
    for item in ours:
        item.user_properties.append(("verdict", item.function.claim.verdict.value))


def pytest_terminal_summary(terminalreporter):
    """A claim with several cases counts once, by its worst outcome."""
    outcomes, reasons = {}, defaultdict(set)
    for category, outcome in _WORST_FIRST.items():
        for report in terminalreporter.stats.get(category, []):
            if verdict := dict(getattr(report, "user_properties", ())).get("verdict"):
                outcomes.setdefault(report.nodeid.partition("[")[0], (Verdict(verdict), outcome))
                if report.skipped and Verdict(verdict) is not Verdict.NOT_CHECKED:
                    reasons[report.longrepr[-1].removeprefix("Skipped: ")].add(report.nodeid.partition("[")[0])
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
