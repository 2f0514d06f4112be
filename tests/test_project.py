"""The ledger, the documentation's examples, and what importing the package does."""

import re
import subprocess
import sys

import pytest

from docs import api
from verify import claims, ledger


def test_ledger_is_current():
    assert ledger.LEDGER.read_text(encoding="utf-8") == ledger.render(ledger.collect()), "run `make ledger`"


def test_api_reference_is_current():
    assert api.PAGE.read_text(encoding="utf-8") == api.render(), "run `make api`"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"verdict": claims.CORRECTED, "method": claims.SYMBOLIC}, "witness"),
        ({"verdict": claims.CORRECTED, "method": claims.SYMBOLIC, "printed": "x"}, "printed and repaired"),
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


SAMPLE = '''
import pytest
from verify.claims import *

@claim(RIDGELET, "Reconstruction formula", verdict=HOLDS, method=digits(30))
@pytest.mark.parametrize("n", [1, 2, 3])
def test_partly(n):
    """A statement."""
    assert n < 3

@claim(RIDGELET, "Reconstruction formula", verdict=HOLDS, method=digits(30), slow=True)
def test_heavy():
    """A statement."""

@claim(RIDGELET, "Reconstruction formula", verdict=HOLDS, method=EXPERIMENT)
def test_on_data(data):
    """A statement."""
    assert (data / "conftest.py").exists()

@claim(RIDGELET, "Reconstruction formula", verdict=NOT_CHECKED)
def test_absent():
    """A statement.

    We lack the data.
    """
'''


@pytest.mark.parametrize(
    ("options", "lines"),
    [
        ([], ["holds       passed 0; failed 1; skipped 2", "1   needs the datasets", "1   takes minutes"]),
        (["--slow", "--data=."], ["holds       passed 2; failed 1; skipped 0"]),
    ],
)
def test_a_run_counts_each_claim_once_and_no_skip_as_a_pass(tmp_path, options, lines):
    (tmp_path / "verify").mkdir()
    for name in ("pyproject.toml", "conftest.py", "verify/__init__.py", "verify/claims.py", "verify/conftest.py"):
        (tmp_path / name).write_bytes((ledger.ROOT / name).read_bytes())
    (tmp_path / "verify" / "test_sample.py").write_text(SAMPLE)
    command = [sys.executable, "-m", "pytest", "verify", *options]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    for line in [*lines, "not checked passed 0; failed 0; skipped 1"]:
        assert line in output


def test_import_is_light_and_changes_no_global_state():
    program = """
import sys, warnings, torch, scipy.fft, scipy.linalg, scipy.special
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
