"""``make gpu`` keeps to its time, and one job's trouble loses no other's rows. ``.ci/oldest`` runs the real jobs."""

import time

import pytest

from benchmarks import gpu, gpu_suite
from benchmarks.gpu_suite import Job, Results, Stage


def test_every_task_has_its_time_and_all_take_under_eight_minutes(tmp_path):
    agreement, *tasks = stages = gpu_suite.plan("cuda", tmp_path)
    assert all("--device=cuda" in job.arguments for job in agreement.jobs)
    assert [job.arguments[-1] for stage in tasks for job in stage.jobs] == list(gpu.TASKS)
    assert gpu_suite.START_SECONDS + sum(stage.seconds for stage in stages) < 8 * 60


def test_the_time_that_a_stage_leaves_goes_to_the_later_ones(tmp_path):
    results = Results(tmp_path)
    stages = [Stage(60, [Job("quick", ["-S", "-c", "pass"])]), Stage(0, [Job("late", ["-S", "-c", "pass"])])]
    gpu_suite.run(stages, results, time.monotonic())
    assert results.failed == []
    gpu_suite.run(stages[1:], results, time.monotonic())
    assert results.failed == ["late"]


def test_a_failure_a_crash_and_a_hang_lose_nothing_else(tmp_path, capsys):
    results = Results(tmp_path)

    def job(name, ending):
        program = f"import os, signal, time; print({name!r}, file=open({str(results.table)!r}, 'a'), flush=True)"
        return Job(name, ["-S", "-c", f"{program}; {ending}"])

    troubled = [job("fails", "1 / 0"), job("crashes", "os.kill(os.getpid(), signal.SIGKILL)")]
    hanging = job("hangs", "signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(600)")
    last = Job("last", ["-S", "-c", "print('== 3 passed ==')"], summarised=True)
    gpu_suite.run([Stage(60, troubled)], results, time.monotonic())
    gpu_suite.run([Stage(0.3, [hanging]), Stage(60, [last])], results, time.monotonic())

    table = results.table.read_text(encoding="utf-8")
    assert sorted(results.failed) == ["crashes", "fails", "hangs"]
    assert {"fails", "crashes"} <= set(table.splitlines())
    assert "exit status 1: ZeroDivisionError" in table
    assert "| crashes |  |  | **FAILED**, exit status -9" in table
    assert "| hangs |  |  | **FAILED**, out of time" in table
    assert table.endswith("| last |  |  | 3 passed |  |\n")
    assert capsys.readouterr().out == table


@pytest.mark.parametrize(
    ("failing", "status", "message"),
    [("start", 2, "no usable cuda device.\nTo run it at a small size on the CPU"), ("spd2", "Failed: spd2", "")],
)
def test_the_exit_status_shows_a_failure(failing, status, message, tmp_path, monkeypatch, capsys):
    def task(name, *ignored):
        return Job(name, ["-S", "-c", f"assert {name != failing}"])

    monkeypatch.setattr(gpu_suite, "_task", task)
    monkeypatch.setattr(gpu_suite, "_agreement", lambda device: [task("agreement")])
    with pytest.raises(SystemExit) as stopped:
        gpu_suite.main(["--out", str(tmp_path / "new")])
    assert stopped.value.code == status
    assert message in capsys.readouterr().err
    assert (tmp_path / "new" / "training.log").exists() == (failing != "start")
