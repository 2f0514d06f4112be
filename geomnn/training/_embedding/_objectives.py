"""What an embedding minimises. An iteration visits every node once, in blocks, at a cost linear in nodes and edges."""

import math
from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from ..._numerics.blocks import blocks
from ...manifolds import Manifold
from ._adjacency import Adjacency, hops_from
from ._start import length_scale

Lookup = Callable[[Tensor], Tensor]
"""From the numbers of nodes to their points."""

# All of these are empirical.
# The non-neighbours with which an iteration compares a node: the nearest so far, new ones nearby, and uniform draws.
_KEPT = 6
_TWO_STEPS_AWAY = 4
_UNIFORM = 2
# The temperature falls geometrically between these, in radii of curvature.
_FIRST_TEMPERATURE = 0.3
_LAST_TEMPERATURE = 0.1
# The nodes from which an iteration searches shortest paths.
_SOURCES = 12
# Their number when the ranking is trained too.
_FEW_SOURCES = 4
# The weight of one pair's distortion against one node's ranking loss, in radii of curvature.
_DISTORTION_WEIGHT = 0.1

# A distance that counts for nothing. Infinity would make a NaN for a node that has every other for a neighbour.
_FAR = 1e30


class Objective(Protocol):
    def parameters(self) -> list[Tensor]:
        """What is learnt beside the points."""

    def losses(self, points_of: Lookup, done: float) -> Iterator[Tensor]:
        """The terms of one iteration's loss, a block at a time. ``done`` is the share of the iterations so far."""


class Ranking:
    """Each node's neighbours should be nearer to it than any other node.

    The loss of the edge from ``a`` to ``b`` is that of Nickel and Kiela (2017) at a temperature ``T``,
    ``T log(1 + sum_c exp((d(a, b) - d(a, c)) / T))``, over the degree of ``a``. The sum over the non-neighbours ``c``
    is dominated by the nearest, which uniform draws would seldom hit in a large graph. So each node keeps the nearest
    that it has met, and meets others two steps away along edges or kept nodes, as in nearest-neighbour descent.
    """

    def __init__(self, graph: Adjacency, manifold: Manifold, random: np.random.Generator, device: torch.device) -> None:
        self.manifold, self.random, self.device = manifold, random, device
        self.nodes, self.starts = graph.shape[0], graph.indptr.tolist()
        self.first_edges, self.targets = (
            torch.tensor(part, device=device).long() for part in (graph.indptr, graph.indices)
        )
        self.degrees = self.first_edges.diff()
        self.sources = torch.repeat_interleave(self.degrees, output_size=graph.nnz)
        self.keys = self.sources * self.nodes + self.targets
        self.kept = self._draw(self.nodes, _KEPT) % self.nodes

    def parameters(self) -> list[Tensor]:
        return []

    def losses(self, points_of: Lookup, done: float) -> Iterator[Tensor]:
        temperature = length_scale(self.manifold) * _FIRST_TEMPERATURE ** (1 - done) * _LAST_TEMPERATURE**done
        pairs = _KEPT + _TWO_STEPS_AWAY + _UNIFORM + len(self.keys) // self.nodes
        for block in blocks(self.nodes, pairs * math.prod(self.manifold.point_shape), self.device):
            nodes = torch.arange(block.start, block.stop, device=self.device)[:, None]
            edges = slice(self.starts[block.start], self.starts[block.stop])
            others, is_void = self._candidates(nodes, self.keys[edges])
            apart = self.manifold.dist(points_of(nodes), points_of(others)).masked_fill(is_void, _FAR)
            self.kept[block] = others.gather(1, apart.detach().topk(_KEPT, largest=False).indices)
            sources = self.sources[edges]
            linked = self.manifold.dist(points_of(sources), points_of(self.targets[edges]))
            excess = linked / temperature + (-apart / temperature).logsumexp(1)[sources - block.start]
            yield temperature * (nn.functional.softplus(excess) / self.degrees[sources]).sum()

    def _draw(self, *shape: int) -> Tensor:
        """Integers so large that any remainder is as good as uniform."""
        return torch.from_numpy(self.random.integers(1 << 62, size=shape)).to(self.device, non_blocking=True)

    def _step(self, nodes: Tensor) -> Tensor:
        """For each node a random neighbour or, as often, a random one of its kept nodes."""
        draw, degrees = self._draw(*nodes.shape), self.degrees[nodes]
        choice = draw >> 1
        edge = (self.first_edges[nodes] + choice % degrees.clamp(min=1)).clamp(max=len(self.targets) - 1)
        return torch.where((draw & 1 == 0) & (degrees > 0), self.targets[edge], self.kept[nodes, choice % _KEPT])

    def _candidates(self, nodes: Tensor, edge_keys: Tensor) -> tuple[Tensor, Tensor]:
        """Other nodes for each of ``nodes``, and which of them are void: the node itself, a neighbour or a repeat."""
        nearby = self._step(self._step(nodes.expand(-1, _TWO_STEPS_AWAY)))
        uniform = self._draw(len(nodes), _UNIFORM) % self.nodes
        others = torch.cat([self.kept[nodes[:, 0]], nearby, uniform], 1).sort().values
        keys = nodes * self.nodes + others
        edge_keys = nn.functional.pad(edge_keys, (0, 1), value=self.nodes**2)
        is_void = (others == nodes) | (edge_keys[torch.searchsorted(edge_keys, keys)] == keys)
        is_void[:, 1:] |= others[:, 1:] == others[:, :-1]
        return others, is_void


class Distortion:
    """Distances should be a fixed multiple of those in the graph: the loss is the distortion itself, at a learnt scale.

    Each iteration measures every node against a few random sources, which it holds still. That estimates each node's
    gradient without bias, and needs no table of all shortest paths. Nodes of different components only keep two edges'
    lengths apart.
    """

    def __init__(
        self,
        graph: Adjacency,
        manifold: Manifold,
        random: np.random.Generator,
        device: torch.device,
        sources: int = _SOURCES,
    ) -> None:
        self.graph, self.manifold, self.random, self.device = graph, manifold, random, device
        self.sources = min(sources, graph.shape[0])
        self.log_scale = torch.zeros((), dtype=torch.float64, device=device, requires_grad=True)

    def parameters(self) -> list[Tensor]:
        return [self.log_scale]

    def losses(self, points_of: Lookup, done: float) -> Iterator[Tensor]:
        count = self.graph.shape[0]
        sources = self.random.choice(count, self.sources, replace=False)
        all_hops = torch.from_numpy(hops_from(self.graph, sources).T).to(self.device)
        fixed = points_of(torch.from_numpy(sources).to(self.device)).detach()
        for block in blocks(count, fixed.numel(), self.device):
            hops, nodes = all_hops[block], torch.arange(block.start, block.stop, device=self.device)[:, None]
            scale = length_scale(self.manifold) * self.log_scale.exp()
            errors = self.manifold.dist(points_of(nodes), fixed) / (scale * hops.nan_to_num(posinf=2).clamp(min=1)) - 1
            yield (torch.where(hops.isinf(), errors.clamp(max=0), errors).abs() * (hops > 0)).sum()


class Both:
    """The ranking, which concerns only near nodes, with enough of the distortion to arrange the far ones."""

    def __init__(self, graph: Adjacency, manifold: Manifold, random: np.random.Generator, device: torch.device) -> None:
        self.ranking = Ranking(graph, manifold, random, device)
        self.distortion = Distortion(graph, manifold, random, device, _FEW_SOURCES)
        self.weight = _DISTORTION_WEIGHT * length_scale(manifold)

    def parameters(self) -> list[Tensor]:
        return self.distortion.parameters()

    def losses(self, points_of: Lookup, done: float) -> Iterator[Tensor]:
        yield from self.ranking.losses(points_of, done)
        for loss in self.distortion.losses(points_of, done):
            yield self.weight * loss


OBJECTIVES: dict[str, Callable[[Adjacency, Manifold, np.random.Generator, torch.device], Objective]] = {
    "both": Both,
    "ranking": Ranking,
    "distortion": Distortion,
}
