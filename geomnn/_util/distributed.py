"""Joining the job that ``torchrun`` started, and dividing the long sums of one calculation between its processes."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from types import TracebackType
from typing import Any, NamedTuple, Self, TypeVar

import torch
from torch import Tensor, distributed

T = TypeVar("T")


class Processes:
    """The members of a ``torch.distributed`` group; without one, this process alone.

    No member leads. Each takes every decision itself, from numbers that are the same for all. Before each sum, and at
    the end of a ``with`` block, they compare what they are doing. A member that has failed says so instead. So
    either all leave the block with the same result, or all with an error, and none is left waiting.
    """

    def __init__(self, group: "distributed.ProcessGroup | None" = None) -> None:
        if group is not None and not isinstance(group, distributed.ProcessGroup):
            raise TypeError(
                "group must be a process group that this process belongs to, "
                f"such as torch.distributed.group.WORLD, not {group!r}"
            )
        self.group = group
        self.rank, self.size = (0, 1) if group is None else (group.rank(), group.size())
        self._failed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is None:
            self.agree({"when to stop": None})
        elif isinstance(error, Exception) and self.size > 1 and not self._failed:
            self._gather(f"{type(error).__name__}: {error}")

    def share(self, count: int) -> slice:
        """This member's part of ``range(count)``; it may be empty."""
        return slice(self.rank * count // self.size, (self.rank + 1) * count // self.size)

    def deal(self, tasks: Sequence[T]) -> Sequence[T]:
        return tasks[self.share(len(tasks))]

    def sum(self, part: Tensor, about: dict[str, Any]) -> Tensor:
        """Add up the members' parts, in place, once they ``agree`` on what the sum is ``about``."""
        if self.size > 1:
            self.agree({**about, "the shape of a sum": (part.shape, part.dtype)})
            self._communicate(distributed.all_reduce, part)
        return part

    def agree(self, facts: dict[str, Any]) -> None:
        """Raise on all members unless these tensors and plain values are the same, to the last bit, for each."""
        if self.size == 1:
            return
        notes = self._gather({name: _digest(fact) for name, fact in facts.items()})
        self._failed = any(note != notes[0] for note in notes)
        for rank, note in enumerate(notes):
            if isinstance(note, str):
                raise RuntimeError(f"rank {rank} failed with {note}")
        for rank, note in enumerate(notes):
            if note != notes[0]:
                name = next(name for name in notes[0] | note if note.get(name) != notes[0].get(name))
                raise ValueError(
                    f"ranks 0 and {rank} disagree on {name}; every rank of the group needs the same arguments, "
                    "an f that draws no random numbers, and the same kind of device, torch and number of threads"
                )

    def _gather(self, note: dict[str, bytes] | str) -> list[Any]:
        notes = [None] * self.size
        self._communicate(distributed.all_gather_object, notes, note)
        return notes

    def _communicate(self, collective: Callable[..., Any], *arguments: Any) -> None:
        try:
            collective(*arguments, group=self.group)
        except RuntimeError as error:
            self._failed = True
            raise RuntimeError(f"rank {self.rank} could not reach the rest of its group: {error}") from error


ALONE = Processes()


def _digest(fact: Any) -> bytes:
    return hashlib.sha256(
        fact.numpy(force=True).tobytes() if isinstance(fact, Tensor) else repr(fact).encode()
    ).digest()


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
