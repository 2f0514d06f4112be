"""Kernel ridge regression on a few of the samples' kernels, with the ridge of greatest marginal likelihood.

A pivoted Cholesky factorisation ``K ~ L L^T`` picks the centres. The model is ``y = L beta + noise``, where the
variance of the noise is ``ridge`` times that of each entry of ``beta``. It is Gaussian process regression once the
trace of ``K - L L^T`` is below the ridge, so the factorisation stops there.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

# A smaller pivot, or a smaller ridge, would be mostly the rounding of the kernel. Empirical.
_LEAST_PIVOT = 1e-12
_RIDGES = [10.0 ** (tenths / 10) for tenths in range(-110, 40)]


class KernelRidge:
    """The fit of ``y``, of shape ``(n, outputs)``, by at most ``most`` columns of a kernel matrix with unit diagonal.

    Attributes:
        pivots: The columns used.
        ridge: The ridge, which all outputs share.
        score: The negative logarithm of the marginal likelihood, less a constant.
        noise: The estimated deviation of the noise.
        residuals: ``y`` less the fit.
    """

    def __init__(self, column: Callable[[int], Tensor], y: Tensor, most: int) -> None:
        self._column = column
        self._y = y
        self._rows = y.new_empty(min(most, len(y)), len(y))
        self._unexplained = y.new_ones(len(y))
        self.pivots: list[int] = []
        self._extend(0.5)
        self._choose_ridge()
        while self._unexplained.sum() > self.ridge and self._extend(self.ridge / 3):
            self._choose_ridge()
        self._rows = self._rows[: len(self.pivots)].clone()

    def _extend(self, trace: float) -> bool:
        """Add columns until no more than this ``trace`` is left. Returns whether any were added."""
        before = len(self.pivots)
        for rank in range(before, len(self._rows)):
            largest, pivot = self._unexplained.max(0)
            if largest < _LEAST_PIVOT or self._unexplained.sum() <= trace:
                break
            index, earlier = int(pivot), self._rows[:rank]
            row = (self._column(index) - earlier[:, index] @ earlier) / largest.sqrt()
            row[index] = largest.sqrt()
            self._rows[rank] = row
            self._unexplained = (self._unexplained - row**2).clamp(min=0)
            self.pivots.append(index)
        return len(self.pivots) > before

    def _choose_ridge(self) -> None:
        """One eigendecomposition serves every ridge. The variance of the noise is profiled out."""
        rows, y = self._rows[: len(self.pivots)], self._y
        ridges = torch.tensor(_RIDGES, dtype=torch.float64, device=y.device)
        values, vectors = torch.linalg.eigh(rows @ rows.T)
        values = values.clamp(min=0)[:, None]
        beta = vectors @ ((vectors.T @ (rows @ y)).T[..., None] / (values + ridges))
        residuals = y.T[..., None] - rows.T @ beta
        squares = residuals.square().sum((0, 1)) + ridges * beta.square().sum((0, 1))
        scores = (len(y) * squares.clamp(min=1e-300).log() + torch.log1p(values / ridges).sum(0)) / 2
        best = int(scores.argmin())
        self.ridge = float(ridges[best])
        self.score = float(scores[best])
        self.noise = math.sqrt(float(squares[best]) / len(y))
        self.residuals = residuals[..., best].T.clone()

    def solve(self) -> tuple[Tensor, Tensor]:
        """The weights of the kernels at the ``pivots``, and the error at each sample of the fit to all the others."""
        rows, y = self._rows, self._y
        identity = torch.eye(len(rows), dtype=y.dtype, device=y.device)
        q, r = torch.linalg.qr(torch.cat([rows.T, math.sqrt(self.ridge) * identity]))
        q = q[: len(y)]
        beta = torch.linalg.solve_triangular(r, q.T @ y, upper=True)
        weights = torch.linalg.solve_triangular(rows[:, self.pivots], beta, upper=True)
        leverage = q.square().sum(1, keepdim=True)
        return weights, (y - q @ (q.T @ y)) / (1 - leverage)
