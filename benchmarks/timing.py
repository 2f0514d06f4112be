"""A stopwatch that waits for the device."""

import time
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


def _wait(device: torch.device) -> None:
    if device.type != "cpu":
        torch.accelerator.synchronize(device)
