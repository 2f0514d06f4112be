"""Multi-start local search for the maxima of a black box, most of it on the unit ball of R^dim.

Random draws come from the CPU, so that every device sees the same points.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

Score = Callable[[Tensor], Tensor]
"""One number for each row."""

Proposal = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""Maps ``n`` positions and their step sizes to trial positions ``(n, k, ...)`` and their distances ``(n, k)``."""

# The trial positions of each site in one round.
TRIALS = 8
# Sites are compared in pairs, so the cost is the square of this.
_MOST_COMPARED = 2048
# A forward difference with this step keeps about half the digits.
_DIFFERENCE = 1e-7
# The share of a subgradient step that the next one keeps (empirical).
_MOMENTUM = 0.6
# The real root of x^3 = x + 1. Its powers give the most even additive sequence in two dimensions.
_PLASTIC = 1.324717957244746


def uniform(count: int, generator: torch.Generator) -> Tensor:
    return torch.rand(count, dtype=torch.float64, generator=generator)


def directions(shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    """Random unit vectors along the last axis."""
    draws = torch.randn(shape, dtype=torch.float64, generator=generator)
    return draws / draws.norm(dim=-1, keepdim=True)


def even_directions(count: int, dim: int) -> Tensor:
    """Unit vectors of which every leading run is spread over the sphere: evenly up to ``dim = 3``, else at random."""
    index = torch.arange(count, dtype=torch.float64) + 0.5
    if dim == 1:
        return torch.tensor([[1.0], [-1.0]], dtype=torch.float64)[:count]
    if dim == 2:
        angle = math.pi * (math.sqrt(5) - 1) * index
        return torch.stack([angle.cos(), angle.sin()], -1)
    if dim == 3:
        angle = 2 * math.pi * index / _PLASTIC
        height = 2 * (index / _PLASTIC**2 % 1) - 1
        width = (1 - height**2).sqrt()
        return torch.stack([width * angle.cos(), width * angle.sin(), height], -1)
    return directions((count, dim), torch.Generator().manual_seed(0))


def into_ball(sites: Tensor) -> Tensor:
    """The nearest points of the closed unit ball."""
    return sites / sites.norm(dim=-1, keepdim=True).clamp(min=1)


def spread(count: int, dim: int, generator: torch.Generator) -> Tensor:
    """Quasi-random points that crowd towards the rim, where a fit is least constrained. Some lie on it.

    Above three dimensions the inner half of the ball has almost no volume, so every fourth point has a uniform radius.
    """
    seed = int(torch.randint(1 << 30, (), generator=generator))
    draws = torch.quasirandom.SobolEngine(dim + 1, scramble=True, seed=seed).draw(count, dtype=torch.float64)
    direction = torch.special.ndtri(draws[:, 1:] + 2.0**-32)
    depth = (draws[:, :1] / (1 - min(0.04 * dim, 0.2))).clamp(max=1)
    lengths = torch.sin(torch.pi / 2 * depth) ** (1 / dim)
    if dim > 3:
        lengths[::4, 0] = uniform(len(lengths[::4]), generator)
    return lengths * direction / direction.norm(dim=-1, keepdim=True)


def jitter(sites: Tensor, steps: Tensor | float, count: int, least: float, generator: torch.Generator) -> Tensor:
    """``count`` points about each site, from ``least`` times its step to its step away, pulled back into the ball."""
    lengths = least ** uniform(len(sites) * count, generator).view(-1, count, 1)
    moves = (lengths * directions((len(sites), count, sites.shape[-1]), generator)).to(sites.device)
    return into_ball(sites[:, None] + torch.as_tensor(steps).to(sites).view(-1, 1, 1) * moves)


def local_maxima(
    sites: Tensor, scores: Tensor, count: int, spacing: float, cdist: Callable[[Tensor, Tensor], Tensor] = torch.cdist
) -> Tensor:
    """The indices of the best ``count`` sites that have no better one within ``spacing``, best first."""
    best = scores.topk(min(len(scores), _MOST_COMPARED, 8 * count)).indices
    dominated = (cdist(sites[best], sites[best]) < spacing).triu(1).any(0)
    return best[~dominated][:count]


def random_steps(generator: torch.Generator) -> Proposal:
    """Steps in random directions within the unit ball. They find the tip of a kink like any other peak."""

    def propose(sites: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
        trials = jitter(sites, steps, TRIALS, 0.1, generator)
        return trials, (trials - sites[:, None]).norm(dim=-1)

    return propose


def _uphill(score: Score, sites: Tensor) -> tuple[Tensor, Tensor]:
    """The scores, and the unit directions in which they rise fastest within the unit ball.

    The gradient comes from differences towards the centre, at ``dim + 1`` values of ``score``.
    """
    dim = sites.shape[-1]
    inwards = torch.where(sites > 0, -1.0, 1.0).to(sites) * _DIFFERENCE
    offsets = torch.nn.functional.pad(torch.diag_embed(inwards), (0, 0, 1, 0))
    values = score(into_ball(sites[:, None] + offsets).flatten(0, 1)).view(-1, dim + 1)
    gradient = ((values[:, 1:] - values[:, :1]) / inwards).nan_to_num(0, 0, 0)
    gradient = gradient / gradient.abs().amax(-1, keepdim=True).clamp(min=1e-300)
    on_rim = sites.norm(dim=-1, keepdim=True) > 1 - _DIFFERENCE
    gradient = gradient - on_rim * (gradient * sites).sum(-1, keepdim=True).clamp(min=0) * sites
    return values[:, 0], torch.nn.functional.normalize(gradient, dim=-1)


def gradient_steps(score: Score) -> Proposal:
    """Steps along the gradient within the unit ball, for dimensions in which a random direction seldom leads up."""

    def propose(sites: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
        _, unit = _uphill(score, sites)
        lengths = steps[:, None] * 2.0 ** (3 - torch.arange(TRIALS).to(sites))
        return into_ball(sites[:, None] + lengths[..., None] * unit[:, None]), lengths

    return propose


def subgradient_ascent(
    score: Score, sites: Tensor, scores: Tensor, first: float, last: float, rounds: int
) -> tuple[Tensor, Tensor]:
    """The best site that each start meets, and its score, in steps that shrink from ``first`` to ``last``.

    A step is taken even if it leads down. So it follows a crease, on which a line search stalls; the momentum cancels
    the part of the gradient that changes sign across it.
    """
    best, momentum = sites, torch.zeros_like(sites)
    for index in range(rounds + 1):
        found, unit = _uphill(score, sites)
        best = torch.where((found > scores)[:, None], sites, best)
        scores = torch.maximum(found, scores)
        momentum = _MOMENTUM * momentum + unit
        sites = into_ball(sites + first * (last / first) ** (index / rounds) * momentum)
    return best, scores


def ascend(
    score: Score, propose: Proposal, sites: Tensor, scores: Tensor, step: float, rounds: int
) -> tuple[Tensor, Tensor]:
    """Move every site to the best of its trials, ``rounds`` times. Returns the sites and their scores.

    Each site's step follows the length of its last success, and shrinks after a failure. The factors are empirical.
    """
    steps = torch.full_like(scores, step)
    rows = torch.arange(len(sites), device=sites.device)
    for _ in range(rounds if len(sites) else 0):
        trials, lengths = propose(sites, steps)
        found, which = score(trials.flatten(0, 1)).view(lengths.shape).max(1)
        better = found > scores
        steps = torch.where(better, (2.5 * lengths[rows, which]).clamp(0.5 * steps, 2 * steps), 0.3 * steps)
        sites = torch.where(better.view(-1, *[1] * (sites.ndim - 1)), trials[rows, which], sites)
        scores = torch.maximum(found, scores)
    return sites, scores
