"""Weighted, labelled matrices, and the folds in which they are held out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from .._numerics.complex_matrices import as_pairs
from ..manifolds import HPD
from ..nn import Bank, Chain, RealForm

_UNUSED, _FITTED, _HELD_OUT = range(3)
# Over its class's median, the squared distance from the centre at which a row starts to lose weight.
_OUTLYING = 4.0
# Over the largest. A smaller weight is raised to this, which changes no sum and keeps products from underflowing.
_LEAST_WEIGHT = 1e-100


class Fold(NamedTuple):
    """Row numbers. Every class is among the ``fitted``; the ``held_out`` may be none."""

    fitted: np.ndarray
    held_out: np.ndarray


@dataclass(frozen=True)
class Samples:
    """Distinct samples, and their folds.

    Attributes:
        matrices: ``(count, n, n)`` or ``(count, bands, n, n)``, real or complex, and already checked.
        labels: From zero up, with none missing.
        weights: Positive, with a mean of one.
    """

    matrices: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    folds: list[Fold]

    @classmethod
    def of(
        cls,
        matrices: np.ndarray,
        labels: np.ndarray,
        folds: int | Iterable[tuple[np.ndarray, np.ndarray]],
        weights: np.ndarray | None = None,
    ) -> Self:
        """Rows of no weight are dropped and copies are merged, so a weight of two is the same as a second copy.

        A number of ``folds`` cuts each class into runs of consecutive rows. So neighbours in time, or one subject's
        trials, are held out together. Otherwise ``folds`` gives the rows to fit and to hold out.
        """
        weights = np.ones(len(labels)) if weights is None else relative_weights(weights)
        roles = np.zeros((len(labels), 0), np.int8) if isinstance(folds, int) else _roles(folds, len(labels))
        first: dict[tuple[bytes, int, bytes], int] = {}
        merged = np.zeros(len(labels))
        for row in np.flatnonzero(weights).tolist():
            merged[first.setdefault((matrices[row].tobytes(), labels[row], roles[row].tobytes()), row)] += weights[row]
        rows = np.flatnonzero(merged)
        if isinstance(folds, int):
            roles = _runs(labels[rows], folds)
        else:
            # The order of the rows then says nothing, so it must not decide which random draw each one gets.
            rows = rows[np.lexsort([matrices.reshape(len(labels), -1)[rows, 0].real, labels[rows], *roles[rows].T])]
            roles = roles[rows]
        chosen = [Fold(np.flatnonzero(role == _FITTED), np.flatnonzero(role == _HELD_OUT)) for role in roles.T]
        for number, fold in enumerate(chosen):
            if len(np.unique(labels[rows[fold.fitted]])) <= labels[rows].max():
                raise ValueError(f"split {number} of cv leaves a class without a row to fit")
        return cls(matrices[rows], labels[rows], merged[rows] / merged[rows].mean(), chosen)

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def is_complex(self) -> bool:
        return np.iscomplexobj(self.matrices)

    def bands(self, device: torch.device) -> Tensor:
        """The matrices as ``(count, bands, n, n)``, with one band if they have none."""
        return torch.tensor(self.matrices, device=device).reshape(len(self.labels), -1, *self.matrices.shape[-2:])

    def log_shares(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The logarithm of each class's share of the weight of these rows."""
        return np.log(np.bincount(self.labels[rows], self.weights[rows]) / self.weights[rows].sum())

    def with_outliers_damped(self, logs: Tensor) -> Self:
        """Huber's weights for a covariance, so that no artefact can dominate one. Each class keeps its total weight.

        ``logs`` has the logarithms of the whitened matrices, or their coordinates, along its first axis.
        """
        squared_distances = logs.flatten(1).square().sum(1).nan_to_num(posinf=0).cpu().numpy()
        weights = self.weights.copy()
        for label in range(self.classes):
            rows = self.labels == label
            if limit := _OUTLYING * np.median(squared_distances[rows]):
                damped = weights[rows] * limit / np.maximum(squared_distances[rows], limit)
                weights[rows] = damped * weights[rows].sum() / damped.sum()
        return replace(self, weights=weights)

    def network(self, bands: list[list[nn.Module]]) -> nn.Module:
        """The network for ``network_input`` of such matrices, from each band's layers for real ones."""
        n = self.matrices.shape[-1]
        chains = [Chain(RealForm(HPD(n)), *layers) if self.is_complex else Chain(*layers) for layers in bands]
        return (Bank(*chains) if self.matrices.ndim == 4 else chains[0]).eval()


def relative_weights(weights: np.ndarray) -> np.ndarray:
    """Over the largest. Those that are positive stay so."""
    return np.where(weights > 0, np.maximum(weights / weights.max(), _LEAST_WEIGHT), 0)


def network_input(matrices: np.ndarray, device: torch.device | str) -> Tensor:
    """Complex numbers become pairs, as on ``HPD``."""
    x = torch.tensor(matrices, device=device)
    return as_pairs(x) if x.is_complex() else x


def _runs(labels: np.ndarray, folds: int) -> np.ndarray:
    """The role of each row in each fold. The only member of a class is never held out."""
    roles = np.full((len(labels), folds), _FITTED, np.int8)
    for label in np.flatnonzero(np.bincount(labels) > 1):
        rows = np.flatnonzero(labels == label)
        roles[rows, np.arange(len(rows)) * folds // len(rows)] = _HELD_OUT
    return roles


def _roles(splits: Iterable[tuple[np.ndarray, np.ndarray]], count: int) -> np.ndarray:
    columns = []
    for number, (fitted, held_out) in enumerate(splits):
        roles = np.full(count, _UNUSED, np.int8)
        try:
            roles[fitted] = _FITTED
            overlaps = (roles[held_out] == _FITTED).any()
        except IndexError as error:
            raise ValueError(f"split {number} of cv does not hold row numbers of X: {error}") from error
        if overlaps:
            raise ValueError(f"split {number} of cv holds out rows that it also fits")
        roles[held_out] = _HELD_OUT
        columns.append(roles)
    if not columns:
        raise ValueError("cv gave no split; a generator is used up by one fit, so pass a list")
    return np.stack(columns, 1)
