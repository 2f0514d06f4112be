"""From sequences to covariance matrices."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from ..data import SHRINKAGE, check_covariances, covariance
from ._base import not_negative

_DROWNED = 0.01


class SequenceCovariance(TransformerMixin, BaseEstimator):
    """``C = S + shrinkage tr(S) / n I``, for the sample covariance ``S`` of each sequence. Nothing is learnt.

    ``X`` is an array ``(count, channels, frames)``, or a list of arrays ``(channels, frames)`` of any lengths from two.
    Shrinkage keeps ``C`` positive definite when there are fewer frames than channels. It is the same for all channels,
    so give them comparable units first.

    Args:
        with_mean: Keep the sequence's mean ``m`` too, in ``[[C + m m^T, m], [m^T, 1]]``.
    """

    def __init__(self, shrinkage: float = SHRINKAGE, *, with_mean: bool = False) -> None:
        self.shrinkage, self.with_mean = shrinkage, with_mean

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.three_d_array, tags.input_tags.two_d_array = False, True, False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> np.ndarray:
        shrinkage, sequences = not_negative("shrinkage", self.shrinkage), _sequences(X)
        matrices = [covariance(sequence, shrinkage) for sequence in sequences]
        _warn_of_drowned_channels(sequences, shrinkage)
        if self.with_mean:
            means = [np.append(sequence.mean(1), 1) for sequence in sequences]
            matrices = [np.pad(c, (0, 1)) + np.outer(mean, mean) for c, mean in zip(matrices, means, strict=True)]
        return check_covariances(matrices, "X", lambda row: f"the covariance of X[{row}]")


def _warn_of_drowned_channels(sequences: list[np.ndarray], shrinkage: float) -> None:
    variances = np.array([sequence.var(1) for sequence in sequences])
    shares = (variances / variances.mean(1, keepdims=True)).max(0)
    if (drowned := np.flatnonzero((shares > 0) & (shares < shrinkage * _DROWNED))).size:
        warnings.warn(
            f"shrinkage drowns the channels {drowned.tolist()}, whose variance is at most {shares[drowned].max():.0e} "
            "of the mean; give the channels comparable units, or lower shrinkage",
            stacklevel=2,
        )


def _sequences(given: Any) -> list[np.ndarray]:
    sequences = list(map(np.asarray, given))
    if not sequences:
        raise ValueError("X holds no sequence")
    for row, sequence in enumerate(sequences):
        if sequence.dtype.kind not in "biuf":
            raise ValueError(f"X[{row}] must hold real numbers, not {sequence.dtype}")
        if sequence.ndim != 2 or sequence.shape[1] < 2 or not len(sequence):
            raise ValueError(
                f"X[{row}] must have shape (channels, frames), with two frames or more, not {sequence.shape}"
            )
        if len(sequence) != len(sequences[0]):
            raise ValueError(
                f"X[{row}] has {len(sequence)} channels and X[0] has {len(sequences[0])}; "
                "a sequence has shape (channels, frames), so transpose it if time comes first"
            )
        if (bad := np.argwhere(~np.isfinite(sequence))).size:
            raise ValueError(f"X[{row}] has a missing or infinite value in channel {bad[0, 0]}, frame {bad[0, 1]}")
        if (sequence == sequence[:, :1]).all():
            raise ValueError(f"X[{row}] is constant, so its covariance is zero")
    return [sequence.astype(np.float64) for sequence in sequences]
