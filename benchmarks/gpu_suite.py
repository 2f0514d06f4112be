"""Check a GPU against the CPU, then run the benchmark and a short training run. This is ``make gpu``.

Each job is a process of its own with a deadline, and each row goes to ``results.md`` as it ends. So a job that fails,
hangs or crashes loses only its own later rows. This process imports no torch, and never touches the device.
"""

import argparse
import contextlib
import importlib.util
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent

# Seconds for each stage, with its start-up and cold compilation. What one leaves over goes to the next.
START_SECONDS = 20
AGREEMENT_SECONDS = 130
TASK_SECONDS = {"network": 35, "spd20": 15, "spd50": 30, "horospheres": 75, "spd2": 40, "spd3": 80, "training": 50}
# An interrupted job has so long to say where it was. Then it is killed.
GRACE_SECONDS = 3
# On the CPU the deadlines only end a job that hangs.
_CPU_PATIENCE = 5

_AGREEMENT_FILES = ("tests/test_device_agreement.py", "tests/approximation/test_host.py")
# Their tests, as expressions for pytest's -k: all of a group, and a sample of it.
_GROUPS = {
    "manifolds": ("test_manifolds_agree or test_no_map_waits", "Siegel and float64"),
    "layers": ("test_layers_agree or test_no_training_step_waits", "convolution or spectral or graph"),
    "transforms": ("test_transforms_agree or test_reconstructions_agree", "disk-tanh"),
    "approximations": ("test_approximations", "disk-greedy"),
    "fits": ("test_a_small_fit or test_a_large_fit", "True"),
}
_GROUPS["the rest"] = (f"not ({' or '.join(tests for tests, _ in _GROUPS.values())})", "wait_is or numpy or flags")

_WITHOUT_A_GPU = "To run it at a small size on the CPU: make gpu DEVICE=cpu"


class Job(NamedTuple):
    """Arguments for Python. A job that is ``summarised`` gets a row with its last line; any other writes its own."""

    name: str
    arguments: Sequence[str]
    summarised: bool = False


class Stage(NamedTuple):
    """Jobs that run at the same time."""

    seconds: float
    jobs: Sequence[Job]


class Results:
    """A folder with the table, and each job's output."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.table = folder / "results.md"
        self.failed: list[str] = []
        self._shown = 0
        self.table.touch()

    def log(self, job: Job) -> Path:
        return self.folder / f"{'-'.join(job.name.replace(':', '').split())}.log"

    def last_line(self, job: Job) -> str:
        lines = self.log(job).read_text(encoding="utf-8", errors="replace").strip().splitlines()
        return lines[-1].strip("= ") if lines else "no output"

    def record(self, job: Job, failure: str | None) -> None:
        outcome = self.last_line(job).replace("|", "/")
        if failure:
            self.failed.append(job.name)
            outcome = f"**FAILED**, {failure}: {outcome} (see {self.log(job).name})"
        if failure or job.summarised:
            with self.table.open("a", encoding="utf-8") as file:
                print(f"| {job.name} |  |  | {outcome} |  |", file=file)

    def show(self) -> None:
        """Print the rows that are new."""
        written = self.table.read_bytes()
        sys.stdout.buffer.write(written[self._shown :])
        sys.stdout.buffer.flush()
        self._shown = len(written)


@contextlib.contextmanager
def _started(job: Job, log: Path, environment: dict[str, str]) -> Iterator[subprocess.Popen]:
    """In a process group of its own, which is killed at the end together with the compiler's workers."""
    with log.open("wb") as file:
        command = [sys.executable, "-u", "-X", "faulthandler", *job.arguments]
        process = subprocess.Popen(
            command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file, process_group=0
        )
    try:
        yield process
    finally:
        if process.poll() != 0:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _run_until(deadline: float, jobs: Sequence[Job], results: Results) -> None:
    # The machine's plugins could break pytest, and its flag against them needs version 8.4.
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    if len(jobs) > 1:
        # By default each job would start a thread for every core.
        environment["OMP_NUM_THREADS"] = "1"
    with contextlib.ExitStack() as stack:
        running = {stack.enter_context(_started(job, results.log(job), environment)): job for job in jobs}
        is_late = False
        while running and time.monotonic() < deadline:
            time.sleep(0.05)
            for process in [process for process in running if process.poll() is not None]:
                failure = "out of time" if is_late else f"exit status {process.returncode}"
                results.record(running.pop(process), failure if process.returncode else None)
            if not is_late and time.monotonic() > deadline - GRACE_SECONDS:
                is_late = True
                for process in running:
                    process.send_signal(signal.SIGINT)
            results.show()
    for job in running.values():
        results.record(job, "out of time")
    results.show()


def run(stages: Sequence[Stage], results: Results, start: float) -> None:
    """Each stage ends by ``start`` plus its own seconds and those of the earlier stages."""
    deadline = start
    for stage in stages:
        deadline += stage.seconds
        _run_until(deadline, stage.jobs, results)


def _agreement(device: str) -> Iterator[Job]:
    """The CPU cannot be compared with itself, so there a sample runs on the simulated device."""
    pytest = ["-m", "pytest", *_AGREEMENT_FILES, "-m", "accelerator", "-v", "--tb=short", "-pno:cacheprovider"]
    pytest += [f"--device={'simulated' if device == 'cpu' else device}"]
    for name, (tests, sample) in _GROUPS.items():
        chosen = f"({tests}) and ({sample})" if device == "cpu" else tests
        yield Job(f"agreement with the CPU: {name}", [*pytest, "-k", chosen], summarised=True)


def _task(name: str, device: str, table: Path, *tasks: str) -> Job:
    return Job(name, ["-m", "benchmarks.gpu", device, str(table), *tasks])


def plan(device: str, table: Path) -> list[Stage]:
    """A timed task has the device to itself."""
    stages = [Stage(AGREEMENT_SECONDS, list(_agreement(device)))]
    stages += [Stage(seconds, [_task(name, device, table, name)]) for name, seconds in TASK_SECONDS.items()]
    return [Stage(seconds * (_CPU_PATIENCE if device == "cpu" else 1), jobs) for seconds, jobs in stages]


def main(arguments: Sequence[str] | None = None) -> None:
    start = time.monotonic()
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu_suite", description=__doc__)
    parser.add_argument("--device", default="cuda", help="cpu, or simulated, runs a small size with no GPU")
    parser.add_argument("--out", type=Path, default=time.strftime("geomnn-out/gpu-%Y%m%d-%H%M%S"), help="a new folder")
    options = parser.parse_args(arguments)
    device = "cpu" if options.device == "simulated" else options.device
    if missing := [name for name in ("torch", "pytest", "hypothesis") if importlib.util.find_spec(name) is None]:
        parser.exit(2, f"{sys.executable} lacks {', '.join(missing)}. Name another, as in: make gpu PYTHON=...\n")
    try:
        options.out.mkdir(parents=True)
    except OSError as error:
        parser.error(f"--out: {error}")
    results = Results(options.out.resolve())

    # If the device cannot be had, nothing else runs. So this may use the next stage's time too.
    probe = _task("start", device, results.table)
    _run_until(start + START_SECONDS + AGREEMENT_SECONDS, [probe], results)
    if results.failed:
        parser.exit(2, f"Nothing was run: {sys.executable} has no usable {device} device.\n{_WITHOUT_A_GPU}\n")
    run(plan(device, results.table), results, start + START_SECONDS)
    print(f"\n{time.monotonic() - start:.0f} s. The table and the logs are in {options.out}")
    if results.failed:
        sys.exit(f"Failed: {'; '.join(results.failed)}")


if __name__ == "__main__":
    # Leave no job behind when a scheduler or `timeout` ends the run.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    main()
