"""A stopwatch that waits for the device."""

import time
import timeit
from collections.abc import Callable
from typing import TypeVar

import torch

T = TypeVar("T")


def timed(work: Callable[[], T], device: torch.device, repeats: int = 1) -> tuple[float, T]:
    """The least time of ``repeats`` runs, and the last result."""
    seconds = []
    for _ in range(repeats):
        _wait(device)
        started = time.perf_counter()
        result = work()
        _wait(device)
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def least_seconds(work: Callable[[], object], device: torch.device, repeats: int = 1) -> float:
    """On one thread of the CPU it is processor time, which other programs do not add to."""
    if device.type != "cpu" or torch.get_num_threads() > 1:
        return timed(work, device, repeats)[0]
    return min(timeit.repeat(work, timer=time.process_time, repeat=repeats, number=1))


def _wait(device: torch.device) -> None:
    if device.type != "cpu":
        torch.accelerator.synchronize(device)
