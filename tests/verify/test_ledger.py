"""How claims are declared, fingerprinted, recorded and shown, on a toy set of claims."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from verify import claims, ledger
from verify.fingerprint import Sources


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"verdict": claims.CORRECTED, "method": claims.SYMBOLIC}, "witness"),
        ({"verdict": claims.CORRECTED, "method": claims.SYMBOLIC, "printed": "x"}, "printed and repaired"),
        ({"verdict": claims.CORRECTED, "method": claims.SYMBOLIC, "printed": "x", "repaired": "y"}, "needs a grade"),
        ({"verdict": claims.HOLDS}, "needs a method"),
        ({"verdict": claims.HOLDS, "method": claims.FLOAT64}, "needs a bound"),
        ({"verdict": claims.HOLDS, "method": claims.digits(50)}, "needs a sample"),
        ({"verdict": claims.HOLDS, "method": claims.FLOAT64, "bound": 1e-9}, "does not use its bound"),
        ({"verdict": claims.HOLDS, "method": claims.FLOAT64, "bound": 1e-9}, "fixture measured"),
        ({"verdict": claims.COMPUTED, "method": claims.EXPERIMENT}, "fixture conclude"),
    ],
)
def test_an_incomplete_claim_is_refused(options, message):
    def check():
        """A statement."""

    with pytest.raises(ValueError, match=message):
        claims.claim(claims.RIDGELET, "Reconstruction formula", **options)(check)


TRACED = {
    "verify/__init__.py": "",
    "verify/claims.py": "claim = 'declaration'",
    "verify/conftest.py": "@fixture\ndef measured(): return 'reporting'",
    "verify/helpers.py": "STEP = 'constant'\ndef helper(): return STEP\ndef spare(): return 'unused helper'",
    "verify/part/__init__.py": "",
    "verify/part/whole.py": "def member(): return 'member of a module'",
    "verify/part/conftest.py": """
@fixture(autouse=True)
def seeded(): return 'automatic fixture'
@fixture
def scores(data): return 'requested fixture'
@fixture
def other(): return 'unused fixture'
""",
    "verify/part/test_it.py": """'module docstring'
from geomnn import product
from verify.claims import claim
from verify.part import whole
from ..helpers import helper, spare
TABLE = {}
TABLE[0] = 'later entry'
@claim('declared bound')
def test_it(scores, measured):
    return helper(), whole.member(), product(), TABLE, 'own body'
def test_neighbour(other): return spare(), 'other check'
""",
    "geomnn.py": "def product(): return 'product'",
    "runs.txt": "'declared input'\n",
}
TRACED_CHECK = "verify/part/test_it.py", "test_it"


def traced(folder, old="", new=""):
    for name, text in TRACED.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.replace(old, new).encode())
    return Sources(folder)


def fingerprint(folder, *edit):
    return traced(folder, *edit).fingerprint(*TRACED_CHECK, ["runs.txt", "absent.txt"])


USED = ["own body", "declared bound", "constant", "member of a module", "later entry", "declared input"]
USED += ["automatic fixture", "requested fixture"]
UNUSED = ["other check", "unused helper", "unused fixture", "module docstring", "product", "declaration", "reporting"]


@pytest.mark.parametrize("part", USED + UNUSED)
def test_a_fingerprint_changes_with_what_the_check_uses_and_nothing_else(tmp_path, part):
    assert any(f"'{part}'" in text for text in TRACED.values())
    assert (fingerprint(tmp_path, f"'{part}'", "'edited'") != fingerprint(tmp_path)) == (part in USED)


def test_a_fingerprint_is_the_same_everywhere(tmp_path):
    """The committed record depends on this value, under every version of Python and either line ending."""
    assert fingerprint(tmp_path) == fingerprint(tmp_path, "\n", "\r\n") == "17e0d03376082177"


def test_data_is_needed_through_a_fixture_too(tmp_path):
    assert traced(tmp_path).needs_data(*TRACED_CHECK)
    assert not traced(tmp_path).needs_data(TRACED_CHECK[0], "test_neighbour")


SAMPLE = '''
import functools
import pytest
from verify.claims import *

check = functools.partial(claim, RRESNET, "Table 1", verdict=HOLDS, method=EXPERIMENT)
ERROR = 2e-9

@pytest.fixture
def folder(data):
    return data

@check(bound=1e-8)
@pytest.mark.parametrize("n", [1, 2])
def test_close(n, bound, measured):
    """Close."""
    assert measured(n * ERROR) <= bound

@check(bound=2.5)
@pytest.mark.parametrize("n", [1, 2, 3])
def test_partly(n, bound, measured):
    """Partly."""
    assert measured(n) <= bound

@check(bound=1e-3, column=KNOWN)
def test_spaces(bound, measured):
    """Spaces."""
    for space, error in [("HPD(2)", 1e-3), ("H^10", ERROR / 4), ("H^10", 1e-12), ("H^3", 2e-7)]:
        assert measured(error, space=space) <= bound

@check(bound=1e-3, column=BLACK_BOX)
def test_missed_space(bound, measured):
    """Missed space."""
    assert measured(0.1, space="H^3") <= bound

@check(bound=1)
def test_unasserted(bound, measured):
    """Unasserted."""
    measured(float("nan"))

@check(bound=1)
def test_unmeasured(bound, measured):
    """Unmeasured."""

@check(slow=True)
def test_heavy():
    """Heavy."""

@check()
def test_on_data(folder):
    """On data."""
    assert (folder / "conftest.py").exists()

@check(verdict=COMPUTED)
def test_scores(conclude):
    """Scores."""
    conclude(REPRODUCED, subject="Met", printed="90", measured="91")
    conclude(NOT_REPRODUCED, subject="Missed", printed="97", measured="93")

@check(verdict=COMPUTED)
def test_untrained(conclude):
    """Untrained."""
    conclude(NOT_RUN, subject="Absent", printed="50")

@check(verdict=NOT_CHECKED)
def test_absent():
    """Unchecked.

    We lack the data.
    """
'''
SAMPLE_PATH = "verify/test_sample.py"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "verify").mkdir()
    mechanism = [f"verify/{name}.py" for name in ("__init__", "claims", "conftest", "fingerprint", "ledger", "record")]
    for name in ("pyproject.toml", "conftest.py", "verify/ledger_template.txt", *mechanism):
        shutil.copy(ledger.ROOT / name, tmp_path / name)
    (tmp_path / SAMPLE_PATH).write_text(SAMPLE)
    return tmp_path


def run(project, *arguments):
    return subprocess.run([sys.executable, "-m", *arguments], cwd=project, capture_output=True, text=True)


def page(project):
    return (project / "paper_checks.md").read_text(encoding="utf-8")


def row(project, text):
    """The cells of the row of the page that has this one."""
    (cells,) = [set(line[2:-2].split(" | ")) for line in page(project).splitlines() if f"| {text} |" in line]
    return cells


def entry(project, statement):
    """The verdict and the lines of evidence that the page gives for a statement."""
    ((verdict, evidence),) = re.findall(rf"\*\*(.*)\*\* \(Table 1\)\. {statement}\n\n((?:- .*\n)+)", page(project))
    return {verdict, *(line.removeprefix("- ") for line in evidence.splitlines())}


def command(check):
    return f"[Check]({SAMPLE_PATH}): `pytest {SAMPLE_PATH}::{check}`"


def test_a_plain_run_counts_each_claim_once_and_writes_nothing(project):
    output = run(project, "pytest", "verify").stdout
    assert "holds       passed 2; failed 4; skipped 2" in output
    assert "computed    passed 1; failed 0; skipped 1" in output
    assert "not checked passed 0; failed 0; skipped 1" in output
    assert "1   needs the datasets" in output
    assert "1   takes minutes" in output
    assert not (project / "verify" / "record.json").exists()
    assert not (project / "paper_checks.md").exists()


def test_a_named_check_that_cannot_run_fails_and_is_not_recorded_as_failed(project):
    names = [f"{SAMPLE_PATH}::test_{name}" for name in ("heavy", "on_data", "untrained", "close[1]")]
    result = run(project, "pytest", *names, "--record")
    assert result.returncode == 1
    assert "1 failed, 1 passed, 2 errors" in result.stdout
    assert "test_heavy was asked for, and cannot run: takes minutes: run with --slow" in result.stdout
    assert entry(project, "Heavy.") >= {"Not run", command("test_heavy --slow")}
    assert entry(project, "On data.") >= {"Not run", command("test_on_data --data=DIR")}
    assert "Not run" in entry(project, "Close."), "one case of two is not the claim"


def test_the_page_follows_the_record_through_a_parallel_run_an_edit_and_a_resumption(project):
    run(project, "pytest", "verify", "--record", "--slow", "--data=.", "--numprocesses=2")
    assert entry(project, "Close.") >= {"Holds", "Measured: 4e-9, against the bound 1e-8."}
    assert entry(project, "Partly.") >= {"Failed", "Measured: 3, against the bound 2.5."}
    assert entry(project, "Unasserted.") >= {"Failed", "Measured: nan, against the bound 1."}
    assert "Failed" in entry(project, "Unmeasured.")
    assert row(project, "Met") >= {"90", "91", "reproduced"}
    assert row(project, "Missed") >= {"97", "93", "not reproduced"}
    assert row(project, "Absent") >= {"50", "not run"}
    table = [
        rf"| $\mathbb{{H}}^{{3}}$ | [6]({SAMPLE_PATH}) | [failed]({SAMPLE_PATH}) |",
        rf"| $\mathbb{{H}}^{{10}}$ | [9]({SAMPLE_PATH}) |  |",
        "| HPD(2) | [3]",
    ]
    assert "\n".join(table) in page(project)
    assert f"Unchecked. [Reason]({SAMPLE_PATH}): We lack the data." in page(project)

    (project / SAMPLE_PATH).write_text(SAMPLE.replace("2e-9", "3e-9").replace("test_unmeasured", "test_renamed"))
    run(project, "verify.ledger")
    assert "Not run" in entry(project, "Close.")
    assert "Measured: nothing, against the bound 1e-8." in entry(project, "Close.")
    assert r"\mathbb{H}^{10}" not in page(project)
    assert f"{SAMPLE_PATH}::test_unmeasured" not in json.loads((project / "verify" / "record.json").read_text())

    assert "5 deselected" in run(project, "pytest", "verify", "--record", "--resume").stdout
    assert entry(project, "Close.") >= {"Holds", "Measured: 6e-9, against the bound 1e-8."}
    assert "Holds" in entry(project, "Heavy.") & entry(project, "On data.")


# GitHub reads a formula as Markdown before it typesets it.
UNPORTABLE = {
    "a bar, an angle bracket or a star: write lvert, lt, langle or ast": r"[|<>*]",
    "a backslash before punctuation, which Markdown drops": r"\\[^A-Za-z ]",
    "an underscore after punctuation, which opens an emphasis": r"\W_",
    "a bracket before a parenthesis, which makes a link": r"\]\(",
    "a space next to a dollar": r"^ | $",
    "operatorname, which GitHub refuses: write mathrm": r"\\operatorname",
}


def test_the_formulas_survive_markdown(monkeypatch):
    # Fingerprints take seconds, and the texts do not depend on them.
    monkeypatch.setattr(Sources, "_trace", lambda *_: (set(), set()))
    text = re.sub(r"`.*?`", "", ledger.render(ledger.collect()))
    pieces = [line.split("$") for line in text.splitlines()]
    assert all(len(line) % 2 for line in pieces), "a line has an unpaired dollar"
    assert not [prose for line in pieces for prose in line[::2] if re.search(r"[<\\^]", prose)], (
        "a formula lacks dollars"
    )
    formulas = {formula for line in pieces for formula in line[1::2]}
    assert formulas
    assert not [(f, fault) for f in formulas for fault, pattern in UNPORTABLE.items() if re.search(pattern, f)]
