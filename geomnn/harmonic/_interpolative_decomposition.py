"""A few boundary points whose spectra combine into those of all the others.

A boundary rule must resolve the waves at the points where a function is wanted, and in higher dimensions that takes
many thousands of nodes. The spectrum itself varies far less: as a matrix of boundary points and frequencies it has low
rank. Whatever is linear in it is worked out for a few of its rows, and mixed for one block of the rest at a time.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from scipy import linalg
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.quadrature import Rule
from .._util.distributed import ALONE, Processes
from ._rays import polar_nodes
from ._spectrum import Spectrum

LONG_RULE = 1000
"""A boundary rule with this many nodes is worth an interpolative decomposition."""

# All these are empirical.
_SAMPLES = (256, 512, 1024, 2048, 4096)
# The bound adds up moduli, and residuals at different frequencies and boundary points mostly cancel.
_UNSEEN = 30
_LARGEST_MIXING = 200_000_000
# Rows are worked out in pieces of at most 64, so the number of processes changes no rounding error and no pivot.
_LEAST_ROW_COST = 1 << 13
_ROUNDING = 32 * torch.finfo(torch.float64).eps


class RowBasis(NamedTuple):
    """The rows ``chosen`` are ``(q r)^T``. Every other row is within ``allowed`` of their span."""

    chosen: Tensor
    q: Tensor
    r: Tensor
    allowed: float

    def express(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The coefficients of ``rows`` in the chosen ones, and the length of what is left of each."""
        coordinates = rows @ self.q
        coefficients = torch.linalg.solve_triangular(self.r.T, coordinates, upper=False, left=False)
        return coefficients, (rows - coordinates @ self.q.T).norm(dim=1)


def row_basis(rows: Tensor, allowed: float) -> RowBasis:
    """By a pivoted QR, which keeps the coefficients small. Unless all rows are zero, at least one is chosen."""
    largest = float(rows.norm(dim=1).max())
    allowed = min(max(allowed, _ROUNDING * largest), largest / 2)
    factors = linalg.qr(rows.T.cpu().numpy(), mode="economic", pivoting=True)
    q, r, pivots = (torch.from_numpy(part).to(rows.device) for part in factors)
    rank = int((r.diagonal().abs() > allowed).sum())
    return RowBasis(pivots[:rank].long(), q[:, :rank], r[:rank, :rank], allowed)


class Decomposition(NamedTuple):
    """The weighted spectrum at node ``i`` of a rule is ``sum_j mixing[i, j] weights[j] spectrum(nodes[j])``.

    The moduli in each column of ``mixing`` add up to one. Without it, the nodes and weights are the rule's own.
    """

    nodes: Tensor
    weights: Tensor
    mixing: Tensor | None


def interpolative_decomposition(
    spectrum: Spectrum,
    boundary: Rule,
    center: Tensor,
    directions: Rule,
    lengths: Rule,
    accuracy: float,
    processes: Processes = ALONE,
) -> Decomposition:
    """For the rays of ``directions`` and ``lengths``, as seen from ``center``.

    A pivoted QR of random rows and columns picks those few. Every row is then expressed in them, and the sample is
    doubled until the residuals move the inversion formula by less than ``accuracy``. If none does, or the mixing would
    not fit in 1.6 GB, the rule is returned as it is.
    """
    u = boundary.nodes
    if len(u) < LONG_RULE:
        return Decomposition(*boundary, None)
    lam, measure = polar_nodes(spectrum, directions, lengths)
    generator = torch.Generator().manual_seed(0)
    rows, columns = (torch.randperm(len(nodes), generator=generator).to(u.device) for nodes in (u, lam))

    def terms(members: Tensor, some: Tensor) -> Tensor:
        """Rows whose moduli add up to an estimate of the whole integral's."""
        points, frequencies = u[members], lam[some]
        values = u.new_zeros(len(members), len(some), dtype=torch.complex128)
        for part in processes.deal(
            list(blocks(len(members), max(_LEAST_ROW_COST, spectrum.memory(accuracy)), u.device))
        ):
            table = spectrum.at_boundary(points[part], accuracy)
            values[part] = spectrum.shift(table(frequencies), frequencies, points[part], center)
        processes.sum(values, {"the boundary points": points, "the frequencies": frequencies})
        return torch.view_as_real(values * (measure[some] * (len(lam) / len(some)))).flatten(1)

    # Where one boundary point takes many calls of f, further frequencies are free and a second pass is not.
    for count in _SAMPLES[2 * (spectrum.calls(accuracy) > 0) :]:
        sample = terms(rows[:count], columns[:count])
        basis = row_basis(sample, accuracy / math.sqrt(sample.shape[1]))
        if len(u) * len(basis.chosen) > _LARGEST_MIXING:
            break
        if (mixing := _interpolate(terms, rows, columns, count, sample, basis, boundary.weights)) is not None:
            weights = torch.linalg.vector_norm(mixing.mul_(boundary.weights[:, None]), 1, dim=0)
            return Decomposition(u[rows[basis.chosen]], weights, mixing.div_(weights))
    return Decomposition(*boundary, None)


def _interpolate(
    terms: Callable[[Tensor, Tensor], Tensor],
    rows: Tensor,
    columns: Tensor,
    count: int,
    sample: Tensor,
    basis: RowBasis,
    weights: Tensor,
) -> Tensor | None:
    """Every row's coefficients in the basis of the first ``count`` rows and columns; None if it does not suffice."""
    chosen = rows[basis.chosen]
    if len(chosen) == 0 or (len(chosen) > count / 2 and count < len(rows)):
        return None
    if len(columns) > count:
        # Coefficients that fit the sampled frequencies must fit as many others too.
        others, trials = columns[-count:], rows[-32:]
        coefficients, _ = basis.express(terms(trials, columns[:count]))
        misfit = terms(trials, others) - coefficients @ terms(chosen, others)
        if float(misfit.norm(dim=1).mean()) > _UNSEEN * basis.allowed:
            return None
    mixing, missed = sample.new_empty(len(rows), len(chosen)), 0.0
    for block in blocks(len(rows), 1 << 10, rows.device):
        members = rows[block]
        values = sample[block] if block.stop <= len(sample) else terms(members, columns[:count])
        mixing[members], left = basis.express(values)
        missed += float(weights[members] @ left)
        if missed > 3 * basis.allowed:
            return None
    return mixing
