"""Hunting for the peaks of a function on the unit ball of R^dim. Draws come from the CPU."""

from collections.abc import Callable

import torch
from torch import Tensor

from ...manifolds._search import uniform

_TRIALS = 8
_MOST_COMPARED = 2048


def directions(shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    """Random unit vectors along the last axis."""
    draws = torch.randn(shape, dtype=torch.float64, generator=generator)
    return draws / draws.norm(dim=-1, keepdim=True)


def spread(count: int, dim: int, generator: torch.Generator) -> Tensor:
    """Quasi-random points that crowd towards the rim, where a fit is least constrained. Some lie on it."""
    seed = int(torch.randint(1 << 30, (), generator=generator))
    draws = torch.quasirandom.SobolEngine(dim + 1, scramble=True, seed=seed).draw(count, dtype=torch.float64)
    direction = torch.special.ndtri(draws[:, 1:] + 2.0**-32)
    depth = (draws[:, :1] / (1 - min(0.04 * dim, 0.2))).clamp(max=1)
    lengths = torch.sin(torch.pi / 2 * depth) ** (1 / dim)
    return lengths * direction / direction.norm(dim=-1, keepdim=True)


def jitter(sites: Tensor, steps: Tensor, count: int, least: float, generator: torch.Generator) -> Tensor:
    """``count`` points about each site, from ``least`` times its step to its step away, pulled back into the ball."""
    lengths = least ** uniform(len(sites) * count, generator).view(-1, count, 1)
    moves = (lengths * directions((len(sites), count, sites.shape[-1]), generator)).to(sites.device)
    trials = sites[:, None] + steps[:, None, None] * moves
    return trials / trials.norm(dim=-1, keepdim=True).clamp(min=1)


def summits(sites: Tensor, scores: Tensor, count: int, spacing: float) -> Tensor:
    """The indices of the best ``count`` sites that have no better one within ``spacing``."""
    best = scores.topk(min(len(scores), _MOST_COMPARED, 8 * count)).indices
    overshadowed = (torch.cdist(sites[best], sites[best]) < spacing).triu(1).any(0)
    return best[~overshadowed][:count]


def ascend(
    score: Callable[[Tensor], Tensor],
    sites: Tensor,
    scores: Tensor,
    step: float,
    rounds: int,
    generator: torch.Generator,
) -> tuple[Tensor, Tensor]:
    """Climb from every site on its own, without derivatives, so that the tip of a kink is found like any peak.

    Each site's step follows the length of its last success, and shrinks after a failure.
    """
    steps, rows = torch.full_like(scores, step), torch.arange(len(sites), device=sites.device)
    for _ in range(rounds):
        trials = jitter(sites, steps, _TRIALS, 0.1, generator)
        found, which = score(trials.flatten(0, 1)).view(-1, _TRIALS).max(1)
        better, moved = found > scores, trials[rows, which]
        steps = torch.where(better, (2.5 * (moved - sites).norm(dim=-1)).clamp(0.5 * steps, 2 * steps), 0.3 * steps)
        sites, scores = torch.where(better[:, None], moved, sites), torch.maximum(found, scores)
    return sites, scores
