"""Adam on the normal coordinates of an ``Embedding``."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...manifolds import Manifold
from ...nn import Embedding
from .._loop import Schedule
from ._adjacency import Adjacency
from ._objectives import OBJECTIVES, Objective
from ._start import length_scale, stretched_starting_points

ITERATIONS = 500
RATE = 0.1
# A logarithm is no length, so its rate follows neither the curvature nor the user's.
_LOG_SCALE_RATE = 0.1

# In radii of curvature. There the gap 1 - |x|^2 of the Poincaré ball is 5e-7, so distances keep nine digits.
_LARGEST_RADIUS = 16.0


@torch.enable_grad()
def fit_embedding(
    graph: Adjacency,
    manifold: Manifold,
    objective: str,
    schedule: Schedule,
    seed: int,
    device: torch.device,
    report: Callable[[float], None] = lambda fraction: None,
) -> Embedding:
    """In float64. Each epoch of ``schedule`` is one step on all nodes, and its rate is in radii of curvature."""
    random, unit = np.random.default_rng(seed), length_scale(manifold)
    table = Embedding.from_points(manifold, stretched_starting_points(graph, manifold, random)).to(device)
    loss = OBJECTIVES[objective](graph, manifold, random, device)
    groups: list[dict[str, Any]] = [{"params": [table.weight]}, {"params": loss.parameters()}]
    optimizer = torch.optim.Adam(groups, betas=(0.9, 0.99), fused=True)
    for iteration in range(1, schedule.epochs + 1):
        optimizer.param_groups[0]["lr"] = unit * schedule.rate_at(iteration)
        optimizer.param_groups[1]["lr"] = _LOG_SCALE_RATE * schedule.rate_at(iteration) / schedule.rate
        optimizer.zero_grad()
        points = table.points()
        points.backward(gradient(loss, points.detach(), iteration / schedule.epochs))
        optimizer.step()
        with torch.no_grad():
            table.weight.renorm_(2, 0, unit * _LARGEST_RADIUS)
        report(iteration / schedule.epochs)
    if not table.weight.isfinite().all():
        raise ValueError(f"the embedding in {manifold} reached NaN; lower the learning rate, which was {schedule.rate}")
    optimizer.zero_grad()
    return table


def gradient(objective: Objective, points: Tensor, done: float) -> Tensor:
    """Of one iteration's loss, in the points. Each block's is added to its own rows, and its graph is then freed."""
    total, looked_up = torch.zeros_like(points), []

    def points_of(nodes: Tensor) -> Tensor:
        rows = points.index_select(0, nodes.flatten()).requires_grad_()
        looked_up.append((nodes.flatten(), rows))
        return rows.view(*nodes.shape, *points.shape[1:])

    for loss in objective.losses(points_of, done):
        loss.backward()
        for nodes, rows in looked_up:
            if rows.grad is not None:
                total.index_add_(0, nodes, rows.grad)
        looked_up.clear()
    return total
