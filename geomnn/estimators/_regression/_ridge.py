"""Weighted ridge regression with an intercept, for many penalties at the cost of one."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ._samples import centered

# For features of order one. The first leaves next to nothing of a fit, and the last is near the rounding.
# The module loads on first use, which may be under any of torch's modes.
with torch.inference_mode(False):
    PENALTIES = 10.0 ** torch.arange(4, -10.1, -0.5, dtype=torch.float64, device="cpu")


class Ridge:
    """Minimises ``sum_i weights_i |y_i - features_i w - intercept|^2 + penalty |w|^2``; the weights sum to one."""

    def __init__(self, features: Tensor, weights: Tensor) -> None:
        features, self.mean = centered(features, weights)
        scaled = features * weights.sqrt()[:, None]
        if len(features) > features.shape[1]:
            values, self._axes = torch.linalg.eigh(scaled.T @ scaled)
        else:
            _, roots, rows = torch.linalg.svd(scaled, full_matrices=False)
            values, self._axes = roots.square(), rows.T
        self._values, self._scores, self._weights = values.clamp(min=0), features @ self._axes, weights

    def _solve(self, y: Tensor, penalties: Tensor) -> tuple[Tensor, Tensor]:
        """The coefficients of the principal components, and the mean of ``y``."""
        y, mean = centered(y, self._weights)
        products = self._scores.T @ (self._weights[:, None] * y)
        return products / (self._values + penalties.to(y)[:, None])[..., None], mean

    def solve(self, y: Tensor, penalties: Tensor = PENALTIES) -> Tensor:
        """``w`` with the intercept as a last row, of shape ``(penalties, features + 1, outputs)``."""
        coefficients, mean = self._solve(y, penalties)
        w = self._axes @ coefficients
        return torch.cat([w, (mean - self.mean @ w)[:, None]], 1)

    def left_out_errors(self, y: Tensor, penalties: Tensor = PENALTIES) -> Tensor:
        """The squared error at each row of the fit to all the others, of shape ``(penalties, rows, outputs)``."""
        coefficients, mean = self._solve(y, penalties)
        inverses = 1 / (self._values + penalties.to(y)[:, None])
        leverage = self._weights * (1 + inverses @ self._scores.square().T)
        rest = (1 - leverage).clamp(min=torch.finfo(y.dtype).eps)
        return ((y - mean - self._scores @ coefficients) / rest[..., None]).square()

    def solve_best(self, y: Tensor) -> tuple[Tensor, Tensor]:
        """``solve`` and ``left_out_errors``, each averaged over the penalties that leave-one-out error favours.

        For each output a penalty counts by the Gaussian likelihood of its left-out rows. With few rows many penalties
        nearly tie, and their mean varies less than the best one does. The prior is the root of the rate at which the
        degrees of freedom change, so that a range of penalties with one effect does not count many times.
        """
        errors = self.left_out_errors(y)
        tiny, kept = torch.finfo(y.dtype).tiny, self._values / (self._values + PENALTIES.to(y)[:, None])
        prior = ((kept * (1 - kept)).sum(1, keepdim=True) + tiny).log() / 2
        likelihood = -(self._weights @ errors + tiny).log() / (2 * self._weights.square().sum())
        shares = (prior + likelihood).softmax(0)[:, None]
        return (shares * self.solve(y)).sum(0), (shares * errors).sum(0)


class RidgeCorrection:
    """Ridge regression on a model's features that draws the coefficients towards a prior, and not towards zero.

    The last feature is a one. ``allowed`` says which feature may enter which output. All but the first ``served``
    outputs have the same ones.
    """

    def __init__(self, features: Tensor, weights: Tensor, allowed: Tensor, served: int) -> None:
        self._features = features
        self._groups = []
        for outputs in torch.arange(allowed.shape[1], device=allowed.device).tensor_split(list(range(1, served + 1))):
            if len(outputs):
                rows = allowed[:, outputs[0]].nonzero()
                self._groups.append((Ridge(features[:, rows[:-1, 0]], weights), rows, outputs))

    def _parts(self, y: Tensor, prior: Tensor) -> Iterator[tuple[Ridge, Tensor, Tensor, Tensor]]:
        residuals = y - self._features @ prior
        return ((ridge, rows, outputs, residuals[:, outputs]) for ridge, rows, outputs in self._groups)

    def path(self, y: Tensor, prior: Tensor) -> Tensor:
        """The coefficients for each of ``PENALTIES``, along a first axis."""
        path = prior.repeat(len(PENALTIES), 1, 1)
        for ridge, rows, outputs, residuals in self._parts(y, prior):
            path[:, rows, outputs] += ridge.solve(residuals)
        return path

    def best(self, y: Tensor, prior: Tensor) -> Tensor:
        """Those that leave-one-out error favours."""
        best = prior.clone()
        for ridge, rows, outputs, residuals in self._parts(y, prior):
            best[rows, outputs] += ridge.solve_best(residuals)[0]
        return best
