"""How the time and the memory of some work grow with its size."""

import gc
import time
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

import torch
from torch.profiler import ProfilerActivity, profile

from .timing import timed

COLUMNS = ("from", "to", "seconds", "growth", "peak MB", "growth")


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def seconds(work: Callable[[], object], device: torch.device, repeats: int = 1) -> float:
    """The mean of ``repeats`` runs. On the CPU it is processor time, which other programs do not add to."""

    def once() -> float:
        started = time.process_time()
        elapsed, _ = timed(work, device)
        return time.process_time() - started if device.type == "cpu" else elapsed

    return sum(once() for _ in range(repeats)) / repeats


def peak_megabytes(work: Callable[[], object], device: torch.device) -> float:
    """The most that torch holds on the device at one time during the work, beyond what it held before."""
    gc.collect()
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        # Allocations alone: a record of every operation would take many times longer than the work.
        torch.autograd._enable_record_function(False)
        try:
            work()
        finally:
            torch.autograd._enable_record_function(True)
    events = [event for event in profiler.profiler.kineto_results.events() if event.name() == "[memory]"]
    events = [event for event in events if event.device_type().name.lower() == device.type]
    return max(accumulate(event.nbytes() for event in sorted(events, key=lambda event: event.start_ns()))) / 1e6


def cost(work: Callable[[], object], device: torch.device, repeats: int = 1) -> Cost:
    """The run that measures memory comes first, and warms up for those that are timed."""
    megabytes = peak_megabytes(work, device)
    return Cost(seconds(work, device, repeats), megabytes)


def growth(usual: int, large: int, before: Cost, after: Cost) -> tuple[str, ...]:
    """The ``COLUMNS`` for two sizes and their costs."""
    return (
        f"{usual:,}",
        f"{large:,}",
        f"{before.seconds:.3g} → {after.seconds:.3g}",
        f"{after.seconds / before.seconds:.1f}",
        f"{before.megabytes:,.0f} → {after.megabytes:,.0f}",
        f"{after.megabytes / before.megabytes:.1f}",
    )
