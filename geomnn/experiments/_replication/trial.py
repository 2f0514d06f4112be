"""One training run of the replication: Adam, stopped early on validation data.

The code of this file is part of every run's fingerprint.
"""

import copy
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import nn

from ...training import Evaluation, Task, seeded

# The paper prints none of these four. They are conventions, the same for every model.
VALIDATE_EVERY = 10
PATIENCE = 150
"""A run stops after this many epochs without progress: neither a better validation score nor a lower loss."""
HALVE_RATE_AFTER = 50
"""The learning rate is halved after each such number of epochs without progress."""
LOSS_PROGRESS = 0.99
"""A validation loss counts as lower if it is below this share of the last one that counted."""


@dataclass(frozen=True)
class Settings:
    """What the paper leaves open. A model keeps the default of each setting that it does not use.

    Attributes:
        rate, decay: Adam's learning rate and weight decay.
        dim: The dimension of the manifold.
        blocks: The number of residual blocks, or of a baseline's hidden layers.
        scale: Multiplies the initial weights and the learning rate of the last linear layer of each field.
        width: The width of a hidden layer.
        dropout: On the input features.
        power: The power of the adjacency matrix.
    """

    rate: float
    decay: float = 0.0
    dim: int = 0
    blocks: int = 0
    scale: float = 1.0
    width: int = 0
    dropout: float = 0.0
    power: int = 0


class Outcome(NamedTuple):
    """The best validation score and its loss and epoch; the epoch at which the run ended, and why."""

    validation: float
    loss: float
    best_epoch: int
    last_epoch: int
    end: str


def _optimizer(model: nn.Module, scaled_layers: Iterable[nn.Module], settings: Settings) -> torch.optim.Adam:
    scaled = [weight for layer in scaled_layers for weight in layer.parameters()]
    others = [weight for weight in model.parameters() if all(weight is not each for each in scaled)]
    with torch.no_grad():
        for weight in scaled:
            weight.mul_(settings.scale)
    groups: list[dict[str, Any]] = [{"params": others}, {"params": scaled, "lr": settings.rate * settings.scale}]
    return torch.optim.Adam(groups, lr=settings.rate, weight_decay=settings.decay, fused=True)


def _validate(model: nn.Module, task: Task) -> Evaluation:
    with torch.no_grad():
        return task.validate(model.eval())


@torch.enable_grad()
def train(
    model: nn.Module,
    scaled_layers: Iterable[nn.Module],
    task: Task,
    settings: Settings,
    epochs: int,
    seed: int,
    report: Callable[[float], None],
) -> Outcome:
    """Train for at most ``epochs``, and leave ``model`` in evaluation mode with the weights that validated best."""
    optimizer = _optimizer(model, scaled_layers, settings)
    best = _validate(model, task)
    best_weights = copy.deepcopy(model.state_dict())
    best_epoch = progress_epoch = 0
    counted_loss = best.loss
    end = "limit"
    for epoch in range(1, epochs + 1):
        with seeded(seed, task.device, epoch):
            for loss in task.losses(model.train(), None):
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
        report(epoch / epochs)
        if epoch % VALIDATE_EVERY and epoch < epochs:
            continue
        current = _validate(model, task)
        if not math.isfinite(current.loss):
            end = "diverged"
            break
        if current.score > best.score or current.loss < LOSS_PROGRESS * counted_loss:
            progress_epoch = epoch
        if current.loss < LOSS_PROGRESS * counted_loss:
            counted_loss = current.loss
        if (current.score, -current.loss) > (best.score, -best.loss):
            best = current
            best_epoch = epoch
            best_weights = copy.deepcopy(model.state_dict())
        if epoch - progress_epoch >= PATIENCE:
            end = "patience"
            break
        if epoch > progress_epoch and (epoch - progress_epoch) % HALVE_RATE_AFTER == 0:
            for group in optimizer.param_groups:
                group["lr"] /= 2
    model.load_state_dict(best_weights)
    return Outcome(best.score, best.loss, best_epoch, epoch, end)
