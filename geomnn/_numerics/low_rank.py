"""A few rows of a matrix that combine into all the others."""

from typing import NamedTuple

import torch
from scipy import linalg
from torch import Tensor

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
