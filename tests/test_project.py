"""The ledger, the documentation's examples, and what importing the package does."""

import re
import subprocess
import sys

import pytest

from verify import claims, ledger


def test_ledger_is_current():
    assert ledger.LEDGER.read_text(encoding="utf-8") == ledger.render(ledger.collect()), "run `make ledger`"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"verdict": claims.CORRECTED, "method": claims.SYMBOLIC}, "witness"),
        ({"verdict": claims.HOLDS}, "needs a method"),
        ({"verdict": claims.HOLDS, "method": claims.FLOAT64}, "needs a bound"),
        ({"verdict": claims.HOLDS, "method": claims.FLOAT64, "bound": 1e-9}, "does not use its bound"),
    ],
)
def test_an_incomplete_claim_is_refused(options, message):
    def check():
        """A statement."""

    with pytest.raises(ValueError, match=message):
        claims.claim(claims.RIDGELET, "Reconstruction formula", **options)(check)


def test_a_run_counts_each_claim_once_by_its_worst_outcome(tmp_path):
    package = tmp_path / "verify"
    package.mkdir()
    for name in ("__init__.py", "claims.py", "conftest.py"):
        (package / name).write_bytes((ledger.ROOT / "verify" / name).read_bytes())
    (package / "test_sample.py").write_text('''
import pytest
from verify.claims import *

@claim(RIDGELET, "Reconstruction formula", verdict=HOLDS, method=digits(30))
@pytest.mark.parametrize("n", [1, 2, 3])
def test_partly(n):
    """A statement."""
    assert n < 3

@claim(RIDGELET, "Reconstruction formula", verdict=NOT_CHECKED)
def test_absent():
    """A statement.

    We lack the data.
    """
''')
    output = subprocess.run(
        [sys.executable, "-m", "pytest", "verify"], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    assert "holds       passed 0; failed 1; skipped 0" in output
    assert "not checked passed 0; failed 0; skipped 1" in output


def test_import_is_light_and_changes_no_global_state():
    program = """
import sys, warnings, torch, scipy.special, scipy.fft
def state():
    return torch.get_default_dtype(), torch.get_num_threads(), torch.get_rng_state().tolist(), list(warnings.filters)
before, loaded = state(), set(sys.modules)
import geomnn
assert state() == before
print(*{name.partition(".")[0] for name in set(sys.modules) - loaded})
"""
    added = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert set(added) - sys.stdlib_module_names == {"geomnn"}


PAGES = [
    path
    for path in [ledger.ROOT / "README.md", *sorted(ledger.ROOT.glob("docs/*.md"))]
    if "```python" in path.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_examples_run_and_their_assertions_hold(page):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
    assert "assert " in code
    exec(compile(code, str(page), "exec"), {})
