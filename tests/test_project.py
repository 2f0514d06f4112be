"""The ledger, the documentation's examples, and what importing the package does."""

import doctest
import importlib
import re
import subprocess
import sys

import pytest
import torch

import geomnn as gm
from docs import api
from verify import ledger


def test_ledger_is_current():
    assert ledger.LEDGER.read_text(encoding="utf-8") == ledger.render(ledger.collect()), "run `make ledger`"


def test_api_reference_is_current():
    assert api.PAGE.read_text(encoding="utf-8") == api.render(), "run `make api`"


def test_import_is_light_and_changes_no_global_state():
    program = """
import sys, warnings, torch, scipy.fft, scipy.linalg, scipy.special
def state():
    return torch.get_default_dtype(), torch.get_num_threads(), torch.get_rng_state().tolist(), list(warnings.filters)
before, loaded = state(), set(sys.modules)
import geomnn
from geomnn import *
assert state() == before
assert {*geomnn.__all__, "ridgelet"} <= set(dir(geomnn)) and SPD is geomnn.SPD is geomnn.manifolds.SPD
assert not hasattr(geomnn, "abacus") and not hasattr(geomnn, "__main__")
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


def test_the_examples_in_docstrings_print_what_they_show():
    modules = [importlib.import_module(f"geomnn{suffix}") for suffix in api.MODULES]
    texts = {getattr(module, name).__doc__ or "": name for module in modules for name in module.__all__}
    runner = doctest.DocTestRunner()
    for text, name in texts.items():
        runner.run(doctest.DocTestParser().get_doctest(text, {"gm": gm, "torch": torch}, name, None, 0))
    assert runner.tries > 0
    assert runner.failures == 0
