"""The ledger, the documentation's examples, and what importing the package does."""

import re
import subprocess
import sys

import pytest

from verify import ledger


def test_ledger_is_current():
    assert ledger.LEDGER.read_text(encoding="utf-8") == ledger.render(ledger.collect()), "run `make ledger`"


def test_import_is_light_and_changes_no_global_state():
    program = """
import sys, warnings, torch, torch.utils._device, scipy.fft, scipy.linalg, scipy.special
def state():
    return torch.get_default_dtype(), torch.get_num_threads(), torch.get_rng_state().tolist(), list(warnings.filters)
before, loaded = state(), set(sys.modules)
with torch.device("meta"):
    import geomnn
assert hasattr(torch.ops.geomnn, "repair_eigen")
from geomnn import *
assert state() == before
assert {*geomnn.__all__, "ridgelet"} <= set(dir(geomnn)) and SPD is geomnn.SPD is geomnn.manifolds.SPD
assert not hasattr(geomnn, "abacus") and not hasattr(geomnn, "__main__")
print(*{name.partition(".")[0] for name in set(sys.modules) - loaded})
with torch.device("meta"), torch.inference_mode():
    geomnn.estimators, geomnn.experiments, geomnn.training
for name, module in list(sys.modules.items()):
    for value in vars(module).values() if name.startswith("geomnn.") else ():
        assert not isinstance(value, torch.Tensor) or (value.is_cpu and not value.is_inference()), name
"""
    added = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert set(added) - sys.stdlib_module_names == {"geomnn"}


PAGES = [
    path
    for path in [ledger.ROOT / "README.md", *sorted(ledger.ROOT.glob("docs/**/*.md"))]
    if "```python" in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.relative_to(ledger.ROOT).as_posix().removeprefix("docs/"))
def test_examples_run_and_their_assertions_hold(page):
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
    assert "assert " in code
    exec(compile(code, str(page), "exec"), {})
