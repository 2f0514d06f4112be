"""Joining the job that ``torchrun`` started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

import torch
from torch import distributed

# A worker that dies is noticed at once. This ends the wait for one that is stuck, or cut off by the network.
_TIMEOUT = timedelta(minutes=10)


class Job(NamedTuple):
    """This process's place in a job. A process on its own has no ``group``, and is rank 0 of 1."""

    device: torch.device
    group: "distributed.ProcessGroup | None" = None
    rank: int = 0
    size: int = 1


@contextmanager
def torchrun_job(device: torch.device | str) -> Iterator[Job]:
    """Join the other processes, if ``torchrun`` started this one, and leave them at the end.

    The backend is torch's choice for the device: gloo for the CPU and NCCL for CUDA. An accelerator that is named
    without an index is the one of this process's local rank.
    """
    device = torch.device(device)
    if not distributed.is_torchelastic_launched():
        yield Job(device)
        return
    if device.type != "cpu":
        device = _own_accelerator(device)
        torch.accelerator.set_device_index(device)
    distributed.init_process_group(distributed.get_default_backend_for_device(device), timeout=_TIMEOUT)
    try:
        yield Job(device, distributed.group.WORLD, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()


def _own_accelerator(device: torch.device) -> torch.device:
    processes, available = int(os.environ["LOCAL_WORLD_SIZE"]), torch.accelerator.device_count()
    if processes > 1 and device.index is not None:
        raise ValueError(f"{processes} processes cannot share the device {device}; name it {device.type} alone")
    if processes > available:
        raise ValueError(f"each of {processes} processes needs its own {device.type} device, and there are {available}")
    return torch.device(device.type, int(os.environ["LOCAL_RANK"])) if device.index is None else device
