"""The training loop: AdamW, a rate that rises and falls, and the model of the best validation score."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.distributed import ProcessGroup

from .._util.arguments import positive, whole
from .._util.randomness import PrivateGenerators
from ._checkpoint import Checkpoint

_WARM_UP = 0.1  # The share of the epochs over which the rate rises.


class Evaluation(NamedTuple):
    score: float
    loss: float


class Task(Protocol):
    device: torch.device

    def losses(self, model: nn.Module, group: ProcessGroup | None) -> Iterator[Tensor]:
        """One loss for each step of an epoch. ``train`` gives each random draw in it a seeded generator."""

    def validate(self, model: nn.Module) -> Evaluation:
        """A higher score is better; between equal scores, the lower loss."""


@dataclass(frozen=True)
class Schedule:
    """The rate rises to ``rate`` over a tenth of the epochs, and falls as a cosine.

    Validation comes ``every`` so many epochs. ``batch`` is for independent samples; a graph is trained on whole.
    """

    epochs: int
    rate: float
    decay: float = 1e-4
    every: int = 10
    batch: int = 512

    def __post_init__(self) -> None:
        whole("epochs", self.epochs, 1)
        whole("batch_size", self.batch, 1)
        positive("learning_rate", self.rate)

    def rate_at(self, epoch: int) -> float:
        """For epochs counted from 1."""
        done = (epoch - 0.5) / self.epochs
        return self.rate * min(done / _WARM_UP, math.cos(math.pi / 2 * max(done - _WARM_UP, 0) / (1 - _WARM_UP)) ** 2)


class Point(NamedTuple):
    """A row of the learning curve. The training loss includes any penalty, and is None before the first epoch."""

    epoch: int
    training_loss: float | None
    validation_score: float
    validation_loss: float


@dataclass
class History:
    """``diverged`` is the epoch by which the loss was no longer finite, if that happened."""

    curve: list[Point] = field(default_factory=list)
    diverged: int | None = None

    @property
    def best(self) -> Point:
        return max(reversed(self.curve), key=lambda point: (point.validation_score, -point.validation_loss))


class Run(NamedTuple):
    network: nn.Module
    history: History
    test_score: float | None


def seeded(seed: int, device: torch.device, epoch: int = 0) -> PrivateGenerators:
    """A context in which draws, on the CPU and on ``device``, depend only on ``seed`` and ``epoch``."""
    return PrivateGenerators(int(np.random.SeedSequence((seed, epoch)).generate_state(1)[0]))


@torch.enable_grad()
def train(
    model: nn.Module,
    task: Task,
    schedule: Schedule,
    seed: int,
    *,
    penalty: Callable[[], Tensor] | None = None,
    checkpoint: Checkpoint | None = None,
    group: ProcessGroup | None = None,
    report: Callable[[float], None] = lambda fraction: None,
) -> History:
    """Train ``model``, and leave it in evaluation mode with the weights that validated best.

    Each epoch has its own generators, so a run resumes from its checkpoint to the same result, if the device's
    kernels are deterministic (see docs/gpu.md). The device is waited for only at validation.
    """
    optimizer = torch.optim.AdamW(model.parameters(), betas=(0.9, 0.99), weight_decay=schedule.decay, fused=True)
    history, best = History(), copy.deepcopy(model.state_dict())
    if checkpoint is not None and (curve := checkpoint.restore(model, optimizer, best)):
        history.curve = [Point(*point) for point in curve]
    else:
        history.curve = [Point(0, None, *_validate(model, task))]
    stepped = model if group is None else nn.parallel.DistributedDataParallel(model, process_group=group)
    for epoch in range(history.curve[-1].epoch + 1, schedule.epochs + 1):
        optimizer.param_groups[0]["lr"] = schedule.rate_at(epoch)
        losses = _drawing_from(seeded(seed, task.device, epoch), task.losses(stepped.train(), group))
        loss = _epoch(stepped, losses, optimizer, penalty)
        report(epoch / schedule.epochs)
        if epoch % schedule.every and epoch < schedule.epochs:
            continue
        if group is not None:
            torch.distributed.all_reduce(loss.div_(group.size()), group=group)
        point = Point(epoch, training_loss := float(loss), *_validate(model, task))
        if not math.isfinite(training_loss + point.validation_loss):
            history.diverged = epoch
            break
        history.curve.append(point)
        if history.best is point:
            best = copy.deepcopy(model.state_dict())
        if checkpoint is not None and (group is None or group.rank() == 0):
            checkpoint.write(model, optimizer, best, history.curve)
    model.load_state_dict(best)
    return history


def _drawing_from(generators: PrivateGenerators, losses: Iterator[Tensor]) -> Iterator[Tensor]:
    """The same losses. The context slows every call of torch a little, so the optimiser's steps stay outside it."""
    while True:
        with generators:
            loss = next(losses, None)
        if loss is None:
            return
        yield loss


def _epoch(
    model: nn.Module, steps: Iterator[Tensor], optimizer: torch.optim.Optimizer, penalty: Callable[[], Tensor] | None
) -> Tensor:
    """The mean loss of its steps."""
    losses = []
    for loss in steps:
        loss = loss if penalty is None else loss + penalty()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses).mean()


def _validate(model: nn.Module, task: Task) -> Evaluation:
    with torch.no_grad():
        return task.validate(model.eval())
