"""Looking for the largest value of a black box. Draws come from the CPU, so every device sees the same points."""

from collections.abc import Callable

import torch
from torch import Tensor

from .._numerics.ascent import uniform
from ._manifold import Manifold

_TRIALS = 24


def scatter(manifold: Manifold, center: Tensor, distances: Tensor, generator: torch.Generator) -> Tensor:
    """Points at the given distances from ``center``, in random directions."""
    direction = torch.randn(*distances.shape, manifold.dim, dtype=torch.float64, generator=generator)
    coordinates = direction * (distances / direction.norm(dim=-1))[..., None]
    return manifold.normal_point(center, coordinates.to(center.device))


def climb(
    manifold: Manifold,
    score: Callable[[Tensor], Tensor],
    points: Tensor,
    *,
    center: Tensor,
    radius: float,
    steps: list[float],
    generator: torch.Generator,
    scores: Tensor | None = None,
    count: int = 12,
) -> tuple[Tensor, Tensor]:
    """Search about the best ``count`` of ``points``, once for each step length, without leaving the ball.

    Returns all the points visited, with their scores.
    """
    scores = score(points) if scores is None else scores
    for step in steps:
        seeds = points[scores.topk(count).indices]
        lengths = step * 0.02 ** uniform(count * _TRIALS, generator).view(count, _TRIALS)
        trials = scatter(manifold, seeds[:, None], lengths, generator).flatten(0, 1)
        trials = trials[manifold.dist(center, trials) <= radius]
        if len(trials):
            points, scores = torch.cat([points, trials]), torch.cat([scores, score(trials)])
    return points, scores
