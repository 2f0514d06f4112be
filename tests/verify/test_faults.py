"""The command that plants faults, on a toy product, and its list of faults against the real one."""

import os
import subprocess
import sys

import pytest

from verify import faults, ledger, planting

PRODUCT = """
import os

def guarded(x):
    assert x == 1
    return x

def fragile(x):
    return x if x == 1 else os._exit(3)

caught, loose, unused, zero, crashing, skipping, unsound = (lambda x: x for _ in range(7))

class Base:
    @property
    def size(self):
        return 2.0

class Child(Base):
    pass
"""
CHECKS = """
import pytest
import toy
from toy import caught
from verify.claims import EXPERIMENT, HOLDS, RRESNET, claim

def check(function):
    function.__doc__ = "A statement."
    return claim(RRESNET, "Table 1", verdict=HOLDS, method=EXPERIMENT)(function)

@check
def test_always_fails():
    assert toy.unsound(1) == caught(2)

@check
def test_first():
    assert caught(1) == 1
    assert toy.Base().size == 2

@check
def test_second():
    assert caught(1) == 1
    assert toy.Child().size == 2

@check
def test_weak():
    assert abs(toy.loose(1) - 1) < 1e-3
    assert toy.zero(0) == 0
    assert toy.guarded(1) + toy.fragile(1) > 0

@check
def test_crashes():
    assert [True][toy.crashing(1) != 1]

@check
def test_skips():
    if toy.skipping(1) != 1:
        pytest.skip("no verdict")

def test_that_is_no_claim():
    assert toy.loose(1) == 1
"""
PROGRAM = """
from verify.planting import Fault, hunt

def result(function, *arguments):
    return 1.000001 * function(*arguments)

def argument(function, x):
    return function(1.000001 * x)

names = "caught", "loose", "unused", "zero", "crashing", "skipping", "unsound", "Child.size"
faults = [Fault(name, f"toy:{name}", result) for name in names]
faults += [Fault(name, f"toy:{name}", argument) for name in ("guarded", "fragile")]
faults += [Fault("hinted", "toy:caught", result, ("test_second",))]
hunt(faults, "checks", lambda fault, finding: print(fault.name, finding.catcher or finding.problem, flush=True))
"""


def python(*arguments, folder):
    environment = os.environ | {"PYTHONPATH": str(ledger.ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "checks").mkdir()
    (tmp_path / "pytest.ini").write_text("[pytest]\n")
    (tmp_path / "toy.py").write_text(PRODUCT)
    (tmp_path / "checks" / "test_toy.py").write_text(CHECKS)
    return tmp_path


def test_only_a_failed_assertion_of_a_sound_claim_is_a_catch(project):
    before = {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}
    run = python("-c", PROGRAM, folder=project)
    assert dict(line.split(" ", 1) for line in run.stdout.splitlines()) == {
        "caught": "checks/test_toy.py::test_first",
        "hinted": "checks/test_toy.py::test_second",
        "Child.size": "checks/test_toy.py::test_second",
        **dict.fromkeys(["loose", "crashing", "skipping", "guarded"], "SURVIVED"),
        "unsound": "SURVIVED: checks/test_toy.py::test_always_fails also fails for another reason",
        "unused": "SURVIVED: no claim calls its target",
        "zero": "BROKEN: the patch changed nothing",
        "fragile": "BROKEN: its process died",
    }, run.stderr
    assert before == {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}


def test_a_collection_error_is_no_catch(project):
    (project / "checks" / "test_broken.py").write_text("assert False, 'at import'")
    run = python("-c", PROGRAM, folder=project)
    assert (run.returncode, run.stdout) == (1, "")
    assert "could not run the claims" in run.stderr
    assert "at import" in run.stderr


@pytest.mark.parametrize(
    ("names", "status", "output"),
    [
        (["caught"], 0, "1 of 1 faults caught\n"),
        (["c*", "loose"], 1, "1 of 2 faults caught; not loose\n"),
        (["gone"], 2, "toy:gone, no longer exists\n"),
    ],
)
def test_exit_status(project, names, status, output):
    program = """
import sys
from verify.planting import Fault, main
faults = [Fault(name, f"toy:{name}", lambda f, x: 1.000001 * f(x)) for name in ("caught", "loose", "gone")]
sys.exit(main(faults, "checks"))
"""
    run = python("-c", program, *names, folder=project)
    assert run.returncode == status
    assert (run.stdout + run.stderr).endswith(output)


def test_names_choose_faults(capsys):
    assert planting.main(faults.FAULTS, "verify", ["--list", "S[pP]*.exp"]) == 0
    assert capsys.readouterr().out.split()[::2] == ["Sphere.exp", "SPD.exp", "SPDLogEuclidean.exp"]
    with pytest.raises(SystemExit, match="2"):
        planting.main(faults.FAULTS, "verify", ["Torus.exp"])
    assert "no fault is named Torus.exp" in capsys.readouterr().err


def test_every_fault_has_its_own_name_a_target_and_real_hints():
    checks = {entry.name for entry in ledger.collect()}
    assert len({fault.name for fault in faults.FAULTS}) == len(faults.FAULTS)
    for fault in faults.FAULTS:
        planting.locate(fault)
        assert set(fault.hints) <= checks, fault.name
