"""``reconstruct`` on two local processes."""

import json
import math
import subprocess
import sys

import pytest
import torch

import geomnn as gm
from tests import ranks
from tests.launching import ENVIRONMENT, PATIENCE, torchrun

COMMAND = "reconstruct", "--space=disk", "--tol=1e-4"
DYING = """
import os, signal, traceback
import geomnn

# A polar grid is complete before the sum begins, but horospherical grids call f during it.
geomnn.PoincareBall.harmonics = None

def f(x):
    if os.environ["RANK"] == "1" and any(frame.name == "ridgelet_network" for frame in traceback.extract_stack()):
        os.kill(os.getpid(), signal.SIGKILL)
    return (1 - (x * x).sum(-1)) ** 4
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """What ranks 0 and 1 saw. One pair of processes goes through every case, and the last kills rank 1."""
    folder = tmp_path_factory.mktemp("ranks")
    workers = [subprocess.Popen([sys.executable, "-m", "tests.ranks", rank, folder], env=ENVIRONMENT) for rank in "01"]
    try:
        assert [worker.wait(PATIENCE) for worker in workers] == [0, 9]
    finally:
        for worker in workers:
            worker.kill()
    return [torch.load(folder / f"{rank}.pt") for rank in "01"]


@pytest.mark.parametrize("name", ranks.PROBLEMS)
def test_two_processes_match_each_other_exactly_and_one_process_to_rounding(found, name):
    alone, first, second = ranks.solve(name), found[0][name], found[1][name]
    assert first["widths"] == second["widths"] == alone["widths"]
    assert first["error"] == second["error"] == pytest.approx(alone["error"], abs=1e-13, rel=0)
    for expected, one, other in zip(alone["neurons"], first["neurons"], second["neurons"], strict=True):
        assert torch.equal(one, other)
        assert (one - expected).abs().max() <= 1e-11 * expected.abs().max()
    if name == "complex skeleton":
        # Both ranks call f to find its support and to measure the error. They divide the other calls.
        assert max(first["calls"], second["calls"]) < 0.8 * alone["calls"]


def test_a_call_without_a_group_involves_no_other_rank(found):
    assert found[0]["alone"] == "returned"


@pytest.mark.parametrize("name", ranks.DIFFERENCES)
def test_ranks_with_different_problems_are_refused(found, name):
    for seen in found:
        assert seen["different", name].startswith(f"ValueError: ranks 0 and 1 disagree on {name};")


@pytest.mark.parametrize("case", ["bad argument", ("raises", 0), ("raises", 0.5), ("raises", 0.99)], ids=str)
def test_an_exception_on_one_rank_is_raised_on_the_other(found, case):
    assert found[1][case].startswith("ValueError: radius" if case == "bad argument" else "ZeroDivisionError")
    assert found[0][case] == f"RuntimeError: rank 1 failed with {found[1][case]}"


def test_a_killed_rank_is_an_error_on_the_other(found):
    assert found[0]["killed"].startswith("RuntimeError: rank 0 could not reach the rest of its group")


def test_a_group_must_be_a_process_group():
    with pytest.raises(TypeError, match="group must be a process group"):
        gm.reconstruct(ranks.DISK, ranks.BUMP, group=True)


def test_under_torchrun_the_command_reports_once_and_saves_the_network_of_one_process(tmp_path):
    run = torchrun(tmp_path, *COMMAND, "--target=bump", "--json")
    assert run.returncode == 0, run.stderr
    (record,) = json.loads(run.stdout)["results"]
    assert record["converged"]
    bump = gm.targets.bump(ranks.DISK, 3, [math.tanh(0.3), 0]).f
    alone = gm.reconstruct(ranks.DISK, bump, radius=1.5, tol=1e-4).network
    shared = gm.load(tmp_path / record["network"])
    x = ranks.DISK.sample(500, radius=1.5, generator=torch.Generator().manual_seed(0))
    assert (shared(x) - alone(x)).abs().max() < 1e-13
    assert (shared(x) - bump(x)).abs().max() < 1e-4


def test_under_torchrun_a_worker_killed_in_mid_sum_fails_the_job_and_leaves_no_network(tmp_path):
    (tmp_path / "mine.py").write_text(DYING)
    run = torchrun(tmp_path, *COMMAND, "--target=mine:f")
    assert run.returncode != 0
    assert "SIGKILL" in run.stderr
    assert not run.stdout
    assert not list((tmp_path / "geomnn-out").iterdir())


@pytest.mark.slow
def test_under_torchrun_a_failure_on_rank_one_is_reported_once_and_fails_the_job(tmp_path):
    source = "import os\ndef f(x):\n    return (1 - (x * x).sum(-1)) ** 4 * (1 / (1 - int(os.environ['RANK'])))\n"
    (tmp_path / "mine.py").write_text(source)
    run = torchrun(tmp_path, *COMMAND, "--target=mine:f")
    assert run.returncode != 0
    assert run.stderr.count("rank 1 failed with ZeroDivisionError") == 1
    assert not list((tmp_path / "geomnn-out").iterdir())
