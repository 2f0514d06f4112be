"""Boundaries whose points are unitary matrices, stored as pairs ``(n, n, 2)``."""

import math
from typing import Any

import torch
from scipy import special
from torch import Tensor

from .._numerics.complex_matrices import as_complex, as_pairs, embed, unembed
from .._numerics.quadrature import Rule
from .._util.arguments import finite, first_row, row_name, whole
from ._boundary import _TOLERANCE, Boundary, FlagBoundary, torus_lattice, torus_lattice_size


class UnitaryBoundary(Boundary):
    """The unitary ``n x n`` matrices, up to the signs of their rows, or up to their phases."""

    _with_phases: bool

    def __init__(self, n: int) -> None:
        self.n = whole("n", n, 1)
        self.shape = (self.n, self.n, 2)
        self.dim = self.n * (self.n - 1 + self._with_phases)
        self._real = FlagBoundary(2 * self.n)

    def project(self, value: Tensor) -> Tensor:
        """Gram-Schmidt on the rows."""
        return unembed(self._real.project(embed(value)))

    def rule(self, resolution: int) -> Rule:
        nodes, weights = _flag_rule(self.n, resolution)
        if self._with_phases:
            turns = _row_phases(self.n, resolution)[..., None]
            nodes = (turns * nodes[:, None]).flatten(0, 1)
            weights = weights.repeat_interleave(len(turns)) / len(turns)
        return Rule(as_pairs(nodes), weights)

    def rule_size(self, resolution: int) -> int:
        angles, heights = _counts(resolution)
        turns = torus_lattice_size(resolution) if self.n == 2 else resolution**self.n
        return (angles * heights) ** math.comb(self.n, 2) * (turns if self._with_phases else 1)

    def tangents(self, u: Tensor) -> Tensor:
        """The real and the imaginary rotation of each pair of rows, and any change of a row's phase."""
        rows = as_complex(u)
        first, second = torch.tril_indices(self.n, self.n, -1, device=u.device)
        pair = torch.arange(len(first), device=u.device)
        lower = rows.new_zeros(len(first), self.n, self.n)
        lower[pair, first, second] = math.sqrt(0.5)
        generators = [lower - lower.mT, 1j * (lower + lower.mT)]
        if self._with_phases:
            generators.append(1j * torch.diag_embed(torch.eye(self.n).to(rows)))
        return as_pairs(torch.cat(generators)[:, None] @ rows)

    def check(self, u: Any, *, name: str = "u") -> None:
        rows = as_complex(finite(name, u, self.shape).detach())
        defect = (rows @ rows.mH - torch.eye(self.n).to(rows)).abs().amax((-2, -1))
        if (row := first_row(defect > _TOLERANCE)) is not None:
            raise ValueError(f"{row_name(name, row)} is not unitary (u u^* is off by {float(defect[row]):.3g})")


class ComplexFlagBoundary(UnitaryBoundary):
    """The flags of ``C^n``. The rows span the flag, so their phases do not matter."""

    _with_phases = False


class LagrangianFlagBoundary(UnitaryBoundary):
    """The flags of isotropic subspaces of ``R^2n``, which is ``C^n``. Only the signs of the rows do not matter."""

    _with_phases = True


def _phases(count: int, period: float) -> Tensor:
    return torch.exp(1j * period * (torch.arange(count, dtype=torch.float64) + 0.25) / count)


def _row_phases(n: int, resolution: int) -> Tensor:
    """Each runs over half a turn. A term of degree ``d`` in a wave has modes whose moduli add up to ``d`` at most."""
    if n == 2:
        return torch.exp(0.5j * torus_lattice(resolution))
    return torch.cartesian_prod(*[_phases(resolution, math.pi)] * n).view(-1, n)


def _counts(resolution: int) -> tuple[int, int]:
    """The nodes in each phase and in each squared modulus of a row."""
    return resolution, (resolution + 1) // 2


def _flag_rule(n: int, resolution: int) -> Rule:
    """Complex nodes. The first row runs over projective space, and the others over the flags of its complement."""
    angles, heights = _counts(resolution)
    phases = _phases(angles, 2 * math.pi)
    line = Rule(torch.ones(1, 1, dtype=torch.complex128), torch.ones(1, dtype=torch.float64))
    rule = Rule(line.nodes[None], line.weights)
    for size in range(2, n + 1):
        line = _longer_rows(line, phases, heights)
        frames = _complete_frame(line.nodes)[:, None]
        first_rows = frames[..., :1, :].expand(-1, len(rule.nodes), -1, -1)
        nodes = torch.cat([first_rows, rule.nodes @ frames[..., 1:, :]], -2).view(-1, size, size)
        rule = Rule(nodes, line.weights.outer(rule.weights).flatten())
    return rule


def _longer_rows(rows: Rule, phases: Tensor, heights: int) -> Rule:
    """Unit vectors with one more entry. With ``m`` others, its squared modulus ``y`` has density ``m (1-y)^(m-1)``."""
    nodes, weights = map(torch.from_numpy, special.roots_jacobi(heights, rows.nodes.shape[1] - 1, 0))
    square = (1 + nodes[:, None, None, None]) / 2
    old = (1 - square).sqrt() * rows.nodes.expand(len(phases), -1, -1)
    new = (square.sqrt() * phases[:, None, None]).expand(*old.shape[:-1], 1)
    shares = (weights / weights.sum() / len(phases)).repeat_interleave(len(phases))
    return Rule(torch.cat([old, new], -1).flatten(0, 2), shares.outer(rows.weights).flatten())


def _complete_frame(first: Tensor) -> Tensor:
    """A unitary matrix whose first row is the unit vector ``first``, which has a positive first entry."""
    identity = torch.eye(first.shape[-1], dtype=first.dtype)
    normal = first + identity[0]
    return normal.conj()[..., :, None] * normal[..., None, :] / normal[..., :1, None] - identity
