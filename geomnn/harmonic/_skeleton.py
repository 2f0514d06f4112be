"""A few boundary points whose spectra combine into those of all the others.

A boundary rule must resolve the waves at the points where a function is wanted, and in higher dimensions that takes
many thousands of nodes. The spectrum itself varies far less: as a matrix of boundary points and frequencies it has low
rank. Whatever is linear in it is worked out for a skeleton of its rows, and mixed for one block of the rest at a time.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from scipy import linalg
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.quadrature import Rule
from ._rays import polar_nodes
from ._spectrum import Spectrum

LONG_RULE = 1000
"""A boundary rule with this many nodes is worth a skeleton."""

_SAMPLES = (256, 512, 1024, 2048, 4096)
_ROUNDING = 32 * torch.finfo(torch.float64).eps


class Skeleton(NamedTuple):
    """The weighted spectrum at node ``i`` of a rule is ``sum_j mixing[i, j] weights[j] spectrum(nodes[j])``.

    The moduli in each column of ``mixing`` add up to one. Without it, the nodes and weights are the rule's own.
    """

    nodes: Tensor
    weights: Tensor
    mixing: Tensor | None


def skeleton(
    spectrum: Spectrum, boundary: Rule, center: Tensor, directions: Rule, lengths: Rule, accuracy: float
) -> Skeleton:
    """For the rays of ``directions`` and ``lengths``, as seen from ``center``.

    A pivoted QR of random rows and columns picks the skeleton. Every row is then expressed in it, and the sample is
    doubled until the residuals move the inversion formula by less than ``accuracy``.
    """
    u = boundary.nodes
    if len(u) < LONG_RULE:
        return Skeleton(*boundary, None)
    lam, measure = polar_nodes(spectrum, directions, lengths)
    generator = torch.Generator().manual_seed(0)
    rows, columns = (torch.randperm(len(nodes), generator=generator).to(u.device) for nodes in (u, lam))
    # Where one boundary point takes many calls of f, further frequencies are free and a second pass is not.
    for count in _SAMPLES[2 * (spectrum.calls(accuracy) > 0) :]:
        some = columns[:count]

        def terms(members: Tensor, some: Tensor = some) -> Tensor:
            """Rows whose moduli add up to an estimate of the whole integral's."""
            values = _sample(spectrum, u[members], lam[some], center, accuracy)
            return torch.view_as_real(values * (measure[some] * (len(lam) / len(some)))).flatten(1)

        found = _interpolate(terms, rows, count, boundary.weights, accuracy)
        if found is not None:
            chosen, mixing = found
            weights = torch.linalg.vector_norm(mixing.mul_(boundary.weights[:, None]), 1, dim=0)
            return Skeleton(u[chosen], weights, mixing.div_(weights))
    return Skeleton(*boundary, None)


def _sample(spectrum: Spectrum, u: Tensor, lam: Tensor, center: Tensor, accuracy: float) -> Tensor:
    parts = blocks(len(u), max(len(lam), spectrum.memory(accuracy)), u.device)
    return torch.cat([spectrum.shift(spectrum.facing(u[part], accuracy)(lam), lam, u[part], center) for part in parts])


def _interpolate(
    terms: Callable[[Tensor], Tensor], rows: Tensor, count: int, weights: Tensor, accuracy: float
) -> tuple[Tensor, Tensor] | None:
    """Some of the first ``count`` of ``rows``, and every row's coefficients in them; None if they do not suffice."""
    candidates = terms(rows[:count])
    largest = float(candidates.norm(dim=1).max())
    allowed = max(accuracy / math.sqrt(candidates.shape[1]), _ROUNDING * largest)
    if largest <= allowed:
        allowed = largest / 2
    q, r, pivots = (
        torch.from_numpy(part).to(rows.device)
        for part in linalg.qr(candidates.T.cpu().numpy(), mode="economic", pivoting=True)
    )
    rank = int((r.diagonal().abs() > allowed).sum())
    if rank == 0 or (rank > count / 2 and count < len(rows)):
        return None
    q, r = q[:, :rank], r[:rank, :rank]
    mixing, missed = q.new_empty(len(rows), rank), 0.0
    for block in blocks(len(rows), 1 << 10, rows.device):
        members = rows[block]
        values = candidates[block] if block.stop <= len(candidates) else terms(members)
        coordinates = values @ q
        mixing[members] = torch.linalg.solve_triangular(r.T, coordinates, upper=False, left=False)
        missed += float(weights[members] @ (values - coordinates @ q.T).norm(dim=1))
        if missed > 3 * allowed:
            return None
    return rows[pivots[:rank].long()], mixing
