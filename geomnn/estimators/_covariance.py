"""From sequences to covariance matrices."""

import warnings
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from ..data import SHRINKAGE, check_covariances, covariance
from ._base import not_negative, sample_weights

# A channel is warned of if its variance, in every sequence, is below this share of what the shrinkage adds.
_DROWNED = 0.01


class SequenceCovariance(TransformerMixin, BaseEstimator):
    """A scikit-learn transformer from multichannel sequences to covariance matrices. It learns nothing.

    A sequence of ``n`` channels with the sample covariance ``S`` gives ``C = S + shrinkage tr(S) / n I``. Complex
    sequences give Hermitian matrices.

    Args:
        shrinkage: It keeps ``C`` positive definite when there are fewer frames than channels. It adds the same amount
            to every channel, so give them comparable units first.
        with_mean: Keep the sequence's mean ``m`` too, in ``[[C + m m^*, m], [m^*, 1]]``.

    Example:
        >>> sequences = [[[1, 2, 3], [3, 0, 3]]]  # two uncorrelated channels, with variances 1 and 3
        >>> gm.estimators.SequenceCovariance(shrinkage=0.5).transform(sequences).tolist()
        [[[2.0, 0.0], [0.0, 4.0]]]
    """

    def __init__(self, shrinkage: float = SHRINKAGE, *, with_mean: bool = False) -> None:
        self.shrinkage, self.with_mean = shrinkage, with_mean

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.three_d_array, tags.input_tags.two_d_array = False, True, False
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Check the input, and return the transformer.

        Args:
            X: As for ``transform``.
            y, sample_weight: They change nothing, since each covariance depends on one sequence alone.
        """
        not_negative("shrinkage", self.shrinkage)
        sequences = _sequences(X)
        sample_weights(sample_weight, len(sequences))
        self.n_features_in_ = len(sequences[0])
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Compute the covariance of each sequence.

        Args:
            X: An array ``(count, n, frames)``, or a list of arrays ``(n, frames)`` of any lengths from two. For a
                filter bank, each sequence has shape ``(bands, n, frames)``.

        Returns:
            An array ``(count, n, n)`` or ``(count, bands, n, n)``. With ``with_mean`` the matrices have size ``n + 1``.
        """
        shrinkage, sequences = not_negative("shrinkage", self.shrinkage), _sequences(X)
        bands = [band for sequence in sequences for band in sequence.reshape(-1, *sequence.shape[-2:])]
        matrices = [covariance(band, shrinkage) for band in bands]
        _warn_of_drowned_channels(bands, shrinkage)
        if self.with_mean:
            means = [np.append(band.mean(1), 1) for band in bands]
            matrices = [np.pad(c, (0, 1)) + np.outer(m, m.conj()) for c, m in zip(matrices, means, strict=True)]
        stacked = np.reshape(matrices, (len(sequences), *sequences[0].shape[:-2], *matrices[0].shape))
        return check_covariances(stacked, "X", lambda row: f"the covariance of X[{row}]", general=True)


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
    if sparse.issparse(given):
        raise TypeError("X must hold dense sequences, not a sparse matrix")
    sequences = [np.array(each.tolist()) if each.dtype == object else each for each in map(np.asarray, given)]
    if not sequences:
        raise ValueError("X holds no sequence")
    for row, sequence in enumerate(sequences):
        if sequence.dtype.kind not in "biufc":
            raise ValueError(f"X[{row}] must hold real or complex numbers, not {sequence.dtype}")
        if sequence.ndim not in (2, 3) or sequence.shape[-1] < 2 or not sequence.size:
            raise ValueError(
                f"X[{row}] must have shape (channels, frames) or (bands, channels, frames), with two frames or more, "
                f"not {sequence.shape}. Reshape your data with X[None] if it is one sequence"
            )
        if sequence.shape[:-2] != sequences[0].shape[:-2]:
            raise ValueError(
                f"X[{row}] and X[0] have different bands: shapes {sequence.shape} and {sequences[0].shape}"
            )
        if sequence.shape[-2] != sequences[0].shape[-2]:
            raise ValueError(
                f"X[{row}] has {sequence.shape[-2]} channels and X[0] has {sequences[0].shape[-2]}; "
                "a sequence has shape (channels, frames), so transpose it if time comes first"
            )
        if (bad := np.argwhere(~np.isfinite(sequence))).size:
            raise ValueError(f"X[{row}] has a missing or infinite value in channel {bad[0, -2]}, frame {bad[0, -1]}")
        if (is_constant := (sequence == sequence[..., :1]).all((-2, -1))).any():
            band = f" in band {is_constant.argmax()}" if sequence.ndim == 3 else ""
            raise ValueError(f"X[{row}] is constant{band}, so its covariance is zero")
    return [sequence.astype(complex if sequence.dtype.kind == "c" else float) for sequence in sequences]
