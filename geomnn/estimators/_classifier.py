"""Classifying covariance matrices."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch
from scipy import special
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from .._util.arguments import usable_device, whole
from ..data import check_covariances
from ..training import MATRIX_SCHEDULE, Schedule, fit_matrices, matrix_model, outputs
from ._base import NetworkEstimator, not_negative, same_length


class SPDClassifier(ClassifierMixin, NetworkEstimator):
    """A network for covariance matrices ``(count, n, n)``, trained in float64.

    The matrices are first whitened at their centre, so no channel's unit matters.

    Args:
        model: ``"rresnet"``, a block of Katsman et al. 2023 with the field that the eigenvalues induce; or
            ``"horospherical"``, the network of Sonoda et al. 2022.
        metric: The RResNet's, ``"affine"`` or ``"log-euclidean"``.
        size: Larger matrices are brought down to this size by a BiMap.
        width: The hidden units of the field, or the horospherical neurons. None is 16 and 64.
        alpha: The weight of a penalty on the squares of the last layer's weights. None is 0.05 and 0.1.

    Attributes:
        classes_: The labels, in the order of the columns of ``predict_proba``.
        network_: The torch module, from raw matrices to logits.
        loss_curve_: The training loss of each epoch.
    """

    def __init__(
        self,
        model: str = "rresnet",
        *,
        metric: str = "affine",
        size: int = 30,
        width: int | None = None,
        alpha: float | None = None,
        epochs: int = MATRIX_SCHEDULE.epochs,
        learning_rate: float = MATRIX_SCHEDULE.rate,
        batch_size: int = 512,
        random_state: Any = 0,
        device: str = "cpu",
    ) -> None:
        self.model, self.metric, self.size, self.width, self.alpha = model, metric, size, width, alpha
        self.epochs, self.learning_rate, self.batch_size = epochs, learning_rate, batch_size
        self.random_state, self.device = random_state, device

    def fit(self, X: Any, y: Any) -> Self:
        width = None if self.width is None else whole("width", self.width, 1)
        ridge = None if self.alpha is None else not_negative("alpha", self.alpha)
        settings = replace(matrix_model(self.model, self.metric, width, ridge), size=whole("size", self.size, 1))
        schedule = Schedule(self.epochs, self.learning_rate, every=1, batch=self.batch_size)
        matrices, y = check_covariances(X, "X"), column_or_1d(y, warn=True)
        check_classification_targets(y)
        same_length(len(matrices), y)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"y must hold at least two classes, but all of it is {classes.tolist()[0]!r}")
        rows = np.arange(len(y)), None, None
        run = fit_matrices(matrices, labels, rows, settings, schedule, self._seed(), usable_device(self.device))
        self.classes_, self.network_, self.n_channels_ = classes, run.network, matrices.shape[-1]
        self._keep_curve(run.history)
        return self

    def _logits(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        matrices = check_covariances(X, "X")
        if (n := matrices.shape[-1]) != self.n_channels_:
            raise ValueError(f"X has {n} channels, but the classifier was fitted to {self.n_channels_}")
        logits = outputs(self.network_.to(self.device), torch.tensor(matrices, device=self.device)).cpu().numpy()
        if (lost := ~np.isfinite(logits).all(1)).any():
            raise ValueError(f"X[{lost.argmax()}] lies too far from the training data for float64")
        return logits

    def decision_function(self, X: Any) -> np.ndarray:
        """The logits. For two classes, the second minus the first."""
        logits = self._logits(X)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    def predict_proba(self, X: Any) -> np.ndarray:
        return special.softmax(self._logits(X), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        logits = self._logits(X)
        return self.classes_[logits.argmax(1)]
