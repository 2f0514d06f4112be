"""Classifying covariance matrices."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from numbers import Number
from typing import Any, Self

import numpy as np
from scipy import special
from sklearn.base import ClassifierMixin
from sklearn.model_selection import check_cv
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from .._util.arguments import usable_device, whole
from ..data import check_covariances
from ..nn import Bank, RealForm
from ..training import (
    BUSEMANN_FOLDS,
    MATRIX_SCHEDULE,
    NETWORK_FOLDS,
    Calibration,
    Samples,
    Schedule,
    chosen_model,
    fit_busemann,
    fit_validated,
    network_input,
    outputs,
    relative_weights,
)
from ._base import NetworkEstimator, not_negative, same_length, sample_weights, warn_unless_better_than_constant

# A gain in the held-out log-likelihood of all rows together below this may be chance. It is half the 95% point of
# chi-squared with two degrees of freedom, about as many as the calibration uses.
_CHANCE = 3.0


class SPDClassifier(ClassifierMixin, NetworkEstimator):
    """A scikit-learn classifier of covariance matrices, which computes in float64.

    ``X`` is real symmetric or complex Hermitian. It has shape ``(count, n, n)``, or ``(count, bands, n, n)`` for a
    filter bank. The matrices are first whitened at their centre, so the units of the channels do not matter.
    Cross-validation inside ``fit`` chooses the penalty and calibrates the probabilities. It warns if the held-out rows
    score no better than a constant, or if a class is never predicted for them.

    Args:
        model: ``"rresnet"`` is a residual block of Katsman et al. 2023, with the vector field that the eigenvalues
            induce. ``"horospherical"`` is the network of Sonoda et al. 2022; cross-validation decides whether it keeps
            the factor ``exp(varrho . <x,u>)``. ``"busemann"`` is a linear function of composite distances ``<x,u>`` and
            of ``log x``. It is fitted in closed form, and ignores ``size``, ``width`` and the training settings.
        metric: The RResNet's, ``"affine"`` or ``"log-euclidean"``.
        size: Larger matrices are reduced to this size by a learnt ``BiMap``.
        width: The hidden units of the RResNet's field, by default 16; or the horospherical neurons, by default 64.
        alpha: The weight of a penalty on the squares of the last layer's weights. None tries several by
            cross-validation; if you give one, that layer is not calibrated. For ``"busemann"`` it is the ridge on each
            covariance of features, relative to its mean variance.
        class_weight: None; ``"balanced"``, which gives each class the same total weight; or a dict from labels to
            factors. It multiplies ``sample_weight``.
        cv: The number of folds, which are runs of consecutive rows of each class; or a splitter, or a list of
            ``(train, test)`` row numbers. None is 8 for ``"busemann"``, which averages its folds' fits, and else 3.
        epochs: The passes over the training rows.
        learning_rate: Adam's largest rate. The rate rises to it and then falls.
        batch_size: The rows in each step of training.
        random_state: A seed, a NumPy ``RandomState`` or None, as in scikit-learn.
        device: Where torch computes. Input and output are NumPy arrays all the same.

    Attributes:
        classes_: The labels, in the order of the columns of ``predict_proba``.
        network_: The torch module, from raw matrices to logits. It takes complex ones as ``torch.view_as_real``.
        loss_curve_: The training loss of each epoch; empty for ``"busemann"``.
        alpha_: The last layer's penalty, before calibration. For ``"busemann"``, which blends several, it is ``alpha``.
        validation_loss_: The held-out rows' cross-entropy. It is a little optimistic, since they chose the model, and
            since rows that lie far out count less.

    Example:
        >>> quiet, loud = (scale * torch.randn(20, 4, 100) for scale in (1, 2))
        >>> x = gm.estimators.SequenceCovariance().transform(torch.cat([quiet, loud]))
        >>> classifier = gm.estimators.SPDClassifier("busemann").fit(x, ["quiet"] * 20 + ["loud"] * 20)
        >>> classifier.predict(x[[0, -1]]).tolist()
        ['quiet', 'loud']
    """

    def __init__(
        self,
        model: str = "rresnet",
        *,
        metric: str = "affine",
        size: int = 30,
        width: int | None = None,
        alpha: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        cv: Any = None,
        epochs: int = MATRIX_SCHEDULE.epochs,
        learning_rate: float = MATRIX_SCHEDULE.rate,
        batch_size: int = MATRIX_SCHEDULE.batch,
        random_state: Any = 0,
        device: str = "cpu",
    ) -> None:
        self.model, self.metric, self.size, self.width, self.alpha = model, metric, size, width, alpha
        self.class_weight, self.cv = class_weight, cv
        self.epochs, self.learning_rate, self.batch_size = epochs, learning_rate, batch_size
        self.random_state, self.device = random_state, device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the classifier, and return it.

        Args:
            X: Matrices of shape ``(count, n, n)`` or ``(count, bands, n, n)``.
            y: Their labels, of shape ``(count,)``.
            sample_weight: Of shape ``(count,)``. Only their ratios matter: a weight of two is a second copy of the row,
                and a weight of zero drops it.
        """
        width = None if self.width is None else whole("width", self.width, 1)
        settings = chosen_model(self.model, self.metric, width)
        ridge = None if self.alpha is None else not_negative("alpha", self.alpha)
        size, device = whole("size", self.size, 1), usable_device(self.device)
        schedule = Schedule(self.epochs, self.learning_rate, every=1, batch=self.batch_size)
        classes, samples = self._samples(X, y, sample_weight)
        if settings is None:
            self.network_, calibration = fit_busemann(samples, self._seed(), device, ridge)
            self.alpha_, self.loss_curve_, self.validation_loss_ = ridge, [], calibration.loss
        else:
            fitted = fit_validated(samples, replace(settings, size=size), schedule, self._seed(), device, ridge)
            self.network_, calibration, self.alpha_ = fitted.network, fitted.calibration, fitted.ridge
            self.validation_loss_ = fitted.loss
            self._keep_curve(fitted.history)
        self.classes_ = classes
        self.n_features_in_, self.n_channels_ = samples.matrices.shape[1], samples.matrices.shape[-1]
        if calibration.size:
            scores = -calibration.loss, -calibration.constant_loss
            warn_unless_better_than_constant("mean log-likelihood", *scores, margin=_CHANCE / calibration.size)
        _warn_of_neglected_classes(classes, calibration)
        return self

    def _samples(self, X: Any, y: Any, sample_weight: Any) -> tuple[np.ndarray, Samples]:
        """The classes that have any weight, and the checked data."""
        if y is None:
            raise ValueError("SPDClassifier requires y to be passed, but the target y is None")
        matrices, y = check_covariances(X, "X", general=True), column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        if y.dtype == object and (odd := [label for label in y if not isinstance(label, str)]):
            raise ValueError(f"Unknown label type: an array of objects must hold only text, but y has {odd[0]!r}")
        check_classification_targets(y)
        same_length(len(matrices), y)
        weights = _with_class_weights(self.class_weight, y, sample_weights(sample_weight, len(y)))
        classes = np.unique(y[weights > 0])
        if len(classes) < 2:
            found = f"only one class, {classes.tolist()[0]!r}," if len(classes) else "no class"
            raise ValueError(f"y must hold at least two classes, but {found} has rows of any weight")
        if self.cv is None:
            folds: Any = BUSEMANN_FOLDS if self.model == "busemann" else NETWORK_FOLDS
        elif isinstance(self.cv, Number):
            if (folds := whole("cv", self.cv, 2)) > len(y):
                raise ValueError(f"cv must be at most the {len(y)} rows of X, not {folds}")
        else:
            folds = check_cv(self.cv).split(matrices, y)
        return classes, Samples.of(matrices, np.searchsorted(classes, y), folds, weights)

    def _logits(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        matrices = check_covariances(X, "X", general=True)
        if (n := matrices.shape[-1]) != self.n_channels_:
            raise ValueError(f"X has {n} channels, but the classifier was fitted to {self.n_channels_}")
        bands = (len(self.network_),) if isinstance(self.network_, Bank) else ()
        if matrices.shape[1:-2] != bands:
            shape = ", ".join(map(str, ("count", *bands, n, n)))
            raise ValueError(f"X must have shape ({shape}), as when the classifier was fitted, not {matrices.shape}")
        if any(isinstance(layer, RealForm) for layer in self.network_.modules()):
            matrices = matrices.astype(complex)
        elif matrices.imag.any():
            raise ValueError("X has imaginary parts, but the classifier was fitted to real matrices")
        else:
            matrices = matrices.real
        logits = outputs(self.network_.to(self.device), network_input(matrices, self.device)).cpu().numpy()
        if (lost := ~np.isfinite(logits).all(1)).any():
            raise ValueError(f"X[{lost.argmax()}] lies too far from the training data for float64")
        return logits

    def decision_function(self, X: Any) -> np.ndarray:
        """The logits for the matrices ``X``, of shape ``(count, classes)``.

        For two classes it is the second logit minus the first, of shape ``(count,)``.
        """
        logits = self._logits(X)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probabilities for the matrices ``X``, of shape ``(count, classes)``, in the order of ``classes_``."""
        return special.softmax(self._logits(X), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable label for each matrix of ``X``, of shape ``(count,)``."""
        logits = self._logits(X)
        return self.classes_[logits.argmax(1)]


def _with_class_weights(class_weight: Any, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """scikit-learn's own function balances the weighted totals only from 1.7 on."""
    if class_weight is None:
        return weights
    classes, labels = np.unique(y, return_inverse=True)
    weights = relative_weights(weights)
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(labels, weights)
        return weights / np.where(totals > 0, totals, 1)[labels]
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"class_weight must be None, 'balanced' or a dict from labels to numbers, not {class_weight!r}"
        )
    names = classes.tolist()
    # A fold of an outer cross-validation may lack a class, so a key alone is no error. With a class left out it is.
    if (unknown := [key for key in class_weight if key not in names]) and any(
        name not in class_weight for name in names
    ):
        raise ValueError(f"class_weight names {unknown}, but the classes of y are {names}")
    factors = [not_negative(f"class_weight[{name!r}]", class_weight.get(name, 1.0)) for name in names]
    return weights * np.array(factors)[labels]


def _warn_of_neglected_classes(classes: np.ndarray, calibration: Calibration) -> None:
    is_held_out, is_predicted = (np.isin(range(len(classes)), x) for x in (calibration.labels, calibration.predictions))
    if unchecked := classes[~is_held_out].tolist():
        warnings.warn(
            f"no row of the classes {unchecked} could be held out, as that takes two distinct rows; nothing shows "
            "whether they are recognised. They may be never predicted, and their probabilities are not calibrated",
            stacklevel=3,
        )
    if missed := classes[is_held_out & ~is_predicted].tolist():
        warnings.warn(
            f"the classes {missed} are never predicted on held-out training data; if they are rare, try "
            "class_weight='balanced'",
            stacklevel=3,
        )
