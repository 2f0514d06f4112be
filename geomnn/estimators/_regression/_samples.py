"""Weighted samples."""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor


class Samples(NamedTuple):
    """Points, their normal coordinates ``(n, dim)``, targets ``(n, outputs)``, and weights that sum to one."""

    x: Tensor
    coordinates: Tensor
    y: Tensor
    weights: Tensor

    def take(self, rows: Any) -> "Samples":
        weights = self.weights[rows]
        return Samples(self.x[rows], self.coordinates[rows], self.y[rows], weights / weights.sum())


def merge_rows(x: Tensor, y: np.ndarray, weights: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
    """The distinct rows of positive weight, in sorted order, each with its share of the total weight.

    So an integer weight is the same as a repeated row to the bit, and no row is held out while its copy is fitted.
    """
    # A power of two keeps the sums in range, and rounds nothing.
    weights = np.ldexp(weights, -np.frexp(weights.max())[1])
    kept = np.flatnonzero(weights)
    table = np.hstack([x.flatten(1).cpu().numpy(), y])[kept]
    _, first, copies = np.unique(table, axis=0, return_index=True, return_inverse=True)
    totals = np.bincount(copies.ravel(), weights[kept])
    return x[kept[first]], x.new_tensor(y[kept[first]]), x.new_tensor(totals / totals.sum())


def root_mean_square(values: Tensor, weights: Tensor) -> Tensor:
    """Over the first axis of a matrix. It is one in place of zero, so that it can divide."""
    largest = values.abs().amax(0)
    largest = largest.where(largest > 0, 1.0)
    size = largest * (weights @ (values / largest).square()).sqrt()
    return size.where(size > 0, 1.0)


def centered(values: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """A matrix less its mean over the first axis, and that mean. A constant column becomes exactly zero."""
    shifted = values - values[0]
    mean = weights @ shifted
    return shifted - mean, values[0] + mean
