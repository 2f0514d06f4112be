"""A dense scan of ``f`` over a ball, which finds its narrow features and knows how narrow a one it could miss.

The nodes are equally spaced along geodesics that radiate from the centre. Further geodesics begin wherever the ball
widens, so the nodes are about equally far apart everywhere. Along each geodesic, a difference of high order removes
whatever the nodes resolve. What is left, the *roughness*, shows a spike even where only its far tail meets a node. A
local search on the roughness then moves onto the spike. None of this evaluates a network, so a wide network is
checked as finely as a small one.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from .._numerics.ascent import ascend, directions, even_directions, local_maxima, random_steps, uniform
from .._numerics.blocks import blocks
from ._ball import GeodesicBall
from ._target import Function

ORDER = 12
"""Of the differences. At this order a Gaussian that is twenty steps wide leaves only rounding."""

# By dimension. Past three, no affordable number of nodes would narrow the gaps much.
_NODES = {1: 16_384, 2: 65_536, 3: 98_304}
_NODES_PAST_THREE = 32_768
# In high dimensions the nodes hold at most this many coordinates in all.
_MOST_NUMBERS = 1 << 23
# Roughness below this share of the largest |f| is taken for rounding.
_ROUNDING = 1e-14
_MOST_SPIKES = 12
_ROUNDS = 14


def roughness(values: Tensor) -> Tensor:
    """How far each value on the last axis lies from the polynomial through its ``ORDER`` nearest neighbours."""
    return (values / math.comb(ORDER, ORDER // 2)).diff(n=ORDER).abs()


def evaluate(f: Function, place: Callable[[Tensor], Tensor], sites: Tensor) -> Tensor:
    """``f(place(sites))``, a block at a time."""
    parts = blocks(len(sites), 4 * sites[0].numel(), sites.device)
    return torch.cat([f(place(sites[part])) for part in parts])


class Scan:
    """The values of ``f`` at the nodes of a ball: the usual number of them, or a ``share`` of it.

    Attributes:
        sites: The nodes, the roughest first.
        values: Those of ``f`` at the nodes.
        spikes: Sites that lie on the roughest features; none if the nodes resolve ``f`` to rounding.
        size: The largest ``|f|`` seen.
        highest: The site of that value.
        resolution: The diameter of the widest gap between the nodes.
    """

    def __init__(self, ball: GeodesicBall, f: Function, share: float = 1.0) -> None:
        self._ball = ball
        self._f = f
        space, device = ball.space, ball.center.device
        count = min(int(share * _NODES.get(space.dim, _NODES_PAST_THREE)), _MOST_NUMBERS // ball.center.numel())
        rays_by_shell = _rays_by_shell(ball, count).to(device)
        self._step = 1 / len(rays_by_shell)
        rays = even_directions(int(rays_by_shell[-1]), space.dim).to(device)
        radii = self._step * torch.arange(1, len(rays_by_shell) + 1).to(rays)
        present = torch.arange(len(rays), device=device)[:, None] < rays_by_shell
        ray, shell = present.nonzero().unbind(-1)
        sites = radii[shell, None] * rays[ray]
        values = evaluate(f, ball.points, sites)

        # The nodes are listed ray by ray. One near an end of its ray takes the nearest stencil that fits.
        first_shell = (~present).sum(1)[ray]
        start = (shell - ORDER // 2).clamp(min=first_shell).clamp(max=len(radii) - 1 - ORDER)
        rough = roughness(values)[torch.arange(len(shell), device=device) - shell + start]
        # Of the nodes that share a stencil, the one at the end of the ray comes first.
        rough *= 1 + 1e-9 * (shell - start - ORDER // 2).abs().double()
        order = rough.argsort(descending=True, stable=True)
        self.sites = sites[order]
        self.values = values[order]
        self.spikes = self._find_spikes(rough[order])

        sites = torch.cat([self.sites, self.spikes])
        values = torch.cat([self.values, f(ball.points(self.spikes))]) if len(self.spikes) else self.values
        height, row = values.abs().max(0, keepdim=True)
        propose = random_steps(torch.Generator().manual_seed(0))
        rounds = _ROUNDS if len(self.spikes) else 0
        highest, height = ascend(lambda s: f(ball.points(s)).abs(), propose, sites[row], height, self._step, rounds)
        self.size = float(height)
        self.highest = highest[0]
        self.resolution = min(2 * covering_radius(ball, rays, radii, rays_by_shell, 512), 2 * ball.radius)

    def _stencils(self, sites: Tensor) -> Tensor:
        """Nodes ``(n, ORDER + 1, dim)`` along the diameter through each site, with the site as one of them.

        It is the middle one unless the rim is near.
        """
        length = sites.norm(dim=-1, keepdim=True)
        shift = ((length - 1) / self._step + ORDER / 2).ceil().clamp(0, ORDER / 2)
        middle = length - self._step * shift
        offsets = self._step * (torch.arange(ORDER + 1).to(sites) - ORDER / 2)
        return (middle + offsets)[..., None] * (sites / length.clamp(min=1e-300))[:, None]

    def _find_spikes(self, rough: Tensor) -> Tensor:
        """Where the roughness has a local maximum, one node of the stencil lies on the feature that causes it."""

        def score(sites: Tensor) -> Tensor:
            values = evaluate(self._f, self._ball.points, self._stencils(sites).flatten(0, 1))
            return roughness(values.view(-1, ORDER + 1))[:, 0]

        count = int((rough > _ROUNDING * self.values.abs().max()).sum())
        if count == 0:
            return self.sites[:0]
        starts = local_maxima(self.sites[:count], rough[:count], 16 * _MOST_SPIKES, self._step * ORDER / 2)
        starts = starts[:_MOST_SPIKES]
        propose = random_steps(torch.Generator().manual_seed(0))
        sites, _ = ascend(score, propose, self.sites[starts], rough[starts], self._step / 2, _ROUNDS)
        return self._stencils(sites).flatten(0, 1)


def _rays_by_shell(ball: GeodesicBall, count: int) -> Tensor:
    """How many rays cross each of the equally spaced shells, for at most ``count`` nodes in all.

    The rays are as far apart on a shell as the shells are from each other, or else the shells are as few as one
    stencil needs. Every ray crosses that many.
    """
    dim = ball.space.dim
    if dim == 1:
        return torch.full((count // 2,), 2)
    stretch = _stretch(ball)
    log_sphere = math.log(2) + dim / 2 * math.log(math.pi) - math.lgamma(dim / 2)
    shells = math.ceil(count ** (1 / dim))
    while shells > ORDER + 1:
        index = torch.arange(1, shells + 1)
        circles = index * stretch[(index * len(stretch) - 1) // shells]
        rays = torch.exp(log_sphere + (dim - 1) * circles.log()).ceil()
        rays[-ORDER - 1 :] = rays[-1].clone()
        if rays.sum() <= count:
            return rays.long()
        shells = int(0.98 * shells)
    return torch.full((ORDER + 1,), count // (ORDER + 1))


def _stretch(ball: GeodesicBall) -> Tensor:
    """By how much curvature lengthens a typical arc about the centre, at 64 equally spaced radii."""
    space, angle = ball.space, 1e-6
    first, other = directions((2, 8, space.dim), torch.Generator().manual_seed(0))
    second = torch.nn.functional.normalize(first + angle * other, dim=-1)
    radii = ball.radius * torch.arange(1, 65, dtype=torch.float64)[:, None] / 64
    ends = [space.normal_point(ball.center, (radii[..., None] * ray).to(ball.center)) for ray in (first, second)]
    ratios = space.dist(*ends).cpu() / (radii * (first - second).norm(dim=-1))
    return ratios.mean(1).clamp(min=1).cummax(0).values


def covering_radius(ball: GeodesicBall, rays: Tensor, radii: Tensor, rays_by_shell: Tensor, count: int) -> float:
    """The largest distance from a point of the ball to a node, estimated at ``count`` random points.

    Shell ``j`` has the relative radius ``radii[j]``, and a node on each of the first ``rays_by_shell[j]`` rays.
    """
    # Another seed than that of the rays, or the random points would lie on them.
    space, generator = ball.space, torch.Generator().manual_seed(1)
    lengths = uniform(count, generator).sqrt().to(radii.device)
    tests = directions((len(lengths), space.dim), generator).to(radii.device)
    shell = (lengths[:, None] - radii).abs().argmin(1)
    index = torch.arange(len(rays), device=radii.device)
    worst = 0.0
    for part in blocks(len(lengths), max(len(rays), 16 * ball.center.numel()), radii.device):
        cosines = torch.where(index < rays_by_shell[shell[part], None], tests[part] @ rays.T, -2)
        nearest = rays[cosines.topk(min(4, int(rays_by_shell[0]))).indices]
        nodes = space.normal_point(ball.center, ball.radius * radii[shell[part], None, None] * nearest)
        points = space.normal_point(ball.center, ball.radius * lengths[part, None] * tests[part])
        worst = max(worst, float(space.dist(points[:, None], nodes).amin(1).max()))
    return worst
