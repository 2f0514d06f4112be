"""Regression on a symmetric space."""

import warnings
from typing import Any, Self

import numpy as np
import torch
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor

from .. import activations
from .._util.arguments import ConvergenceWarning, as_tensor, positive, truth, usable_device, whole
from ..manifolds import Euclidean, SymmetricSpace
from ..nn import require, warn_of_factor
from ..training import Schedule, outputs
from ._base import NetworkEstimator, same_length, sample_weights, warn_unless_better_than_constant
from ._regression import Design, fit_network

# A model is better than a constant if its held-out score is higher by so many standard errors, and by this much R².
_STANDARD_ERRORS = 2
_LEAST_GAIN = 1e-3


class HorosphericalRegressor(RegressorMixin, NetworkEstimator):
    """A scikit-learn regressor for points of a symmetric space, with the network of Sonoda et al. 2022.

    It predicts ``network_(x) + intercept_``. It fits in float64, with the points centred at their mean and scaled by
    their spread. It starts from ridge regression in the tangent space, and keeps a network that copies that fit unless
    a richer one is clearly better on held-out rows. Those rows also choose the penalty, whether the neurons have the
    factor ``exp(varrho . <x,u>)``, and how many share a boundary point. It warns if they score no better than a
    constant; ``validation_score_`` says how much better they do.

    Args:
        space: ``X`` has shape ``(count, *space.point_shape)``, or on a space over the complex numbers may be a complex
            array. None is the flat space of the columns of ``X``.
        width: The number of neurons.
        activation: A built-in name, an elementwise function of tensors, or an ``Activation``.
        weighted: Whether they have the factor. None keeps it in up to seven dimensions, if its range on the data is
            small and it costs at most 0.005 of the held-out R². ``network_.weighted`` says what was chosen.
        alpha: The ridge penalty on the mean squared error, for neurons of unit variance. None chooses the penalty on
            held-out rows.
        epochs: Of each network that is trained. An epoch takes a random subset of at most 2,048 rows, or of 512 where
            composite distances are costly, as from SPD(4) on; but at least one batch.
        learning_rate: Adam's largest rate. The rate rises to it and then falls.
        batch_size: The rows in each step of training.
        random_state: A seed, a NumPy ``RandomState`` or None, as in scikit-learn.
        device: Where torch computes. Input and output are NumPy arrays all the same.

    Attributes:
        network_: A ``HorosphericalNetwork``, on the points as they were given.
        intercept_: Of the shape of a row of ``y``.
        validation_score_: R² on the held-out rows, before the network was fitted to them too. It is a little
            optimistic, as they chose the network. It is NaN if ``y`` is constant.
        loss_curve_: The mean squared error of each epoch, over the variance of ``y``, for the best trained network.

    Example:
        >>> space = gm.PoincareBall(16)
        >>> x = space.sample(300, radius=3, generator=torch.Generator().manual_seed(0)).numpy()
        >>> regressor = gm.estimators.HorosphericalRegressor(space, epochs=20).fit(x[:200], x[:200, 0])
        >>> regressor.score(x[200:], x[200:, 0]) > 0.99, regressor.network_.weighted
        (True, False)
    """

    def __init__(
        self,
        space: SymmetricSpace | None = None,
        *,
        width: int = 64,
        activation: str | activations.Activation | activations.Sigma = "tanh",
        weighted: bool | None = None,
        alpha: float | None = None,
        epochs: int = 200,
        learning_rate: float = 0.03,
        batch_size: int = 512,
        random_state: Any = 0,
        device: str = "cpu",
    ) -> None:
        self.space, self.width, self.activation, self.weighted, self.alpha = space, width, activation, weighted, alpha
        self.epochs, self.learning_rate, self.batch_size = epochs, learning_rate, batch_size
        self.random_state, self.device = random_state, device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        shape = getattr(self.space, "point_shape", (1,))
        tags.input_tags.two_d_array = len(shape) == 1
        tags.input_tags.three_d_array = len(shape) > 1
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the regressor, and return it.

        Args:
            X: Points, of shape ``(count, *space.point_shape)``.
            y: Values, of shape ``(count,)`` or ``(count, outputs)``.
            sample_weight: Of shape ``(count,)``. Only their ratios matter, and a whole number is the same as so many
                copies of the row.
        """
        if self.space is not None:
            require("space", self.space, SymmetricSpace)
        width, activation = whole("width", self.width, 1), activations.get(self.activation)
        weighted = None if self.weighted is None else truth("weighted", self.weighted)
        alpha = None if self.alpha is None else positive("alpha", self.alpha)
        schedule = Schedule(self.epochs, self.learning_rate, decay=0.0, every=1, batch=self.batch_size)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        space, x = self._points(None if self.space is None else self.space._frozen(), X, reset=True)
        y = check_array(y, ensure_2d=False, dtype=np.float64, ensure_min_samples=2, input_name="y")
        same_length(len(x), y)
        weights = sample_weights(sample_weight, len(x))
        design = Design(space, activation, width, alpha)
        fitted = fit_network(design, x, y, weights, weighted=weighted, schedule=schedule, seed=self._seed())
        self.network_, self.intercept_ = fitted.network, fitted.intercept.cpu().numpy()[()]
        self.loss_curve_, self.validation_score_ = list(fitted.curve), fitted.score
        if len(fitted.curve) < schedule.epochs:
            message = f"training reached NaN by epoch {len(fitted.curve) + 1} and stopped; lower learning_rate"
            warnings.warn(f"{message}. Only the output weights are fitted", ConvergenceWarning, stacklevel=2)
        if weighted:
            warn_of_factor(space, fitted.log_range, "the points X", stacklevel=2)
        if fitted.ratio is not None:
            margin = max(_LEAST_GAIN, _STANDARD_ERRORS * fitted.ratio.error)
            warn_unless_better_than_constant("R²", 1 - fitted.ratio.value, 0.0, margin)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def predict(self, X: Any) -> np.ndarray:
        """The values at the points ``X``, of shape ``(count,)`` or ``(count, outputs)`` as in ``fit``."""
        check_is_fitted(self)
        network = self.network_.to(self.device)
        return outputs(network, self._points(network.space, X, reset=False)[1]).cpu().numpy() + self.intercept_

    def _points(self, space: SymmetricSpace | None, given: Any, *, reset: bool) -> tuple[SymmetricSpace, Tensor]:
        """The space, which by default is flat, and its valid points."""
        table = given
        if self.space is None:
            given = given.detach().cpu().numpy() if isinstance(given, Tensor) else given
            given = validate_data(self, given, reset=reset, dtype=np.float64)
        given = given if isinstance(given, Tensor) else _as_array(given)
        space = Euclidean(given.shape[1]) if space is None else space
        if (*given.shape[1:], 2) == space.point_shape and "complex" in str(given.dtype):
            stack: Any = torch.stack if isinstance(given, Tensor) else np.stack
            given = stack([given.real, given.imag], -1)
        if tuple(given.shape[1:]) != space.point_shape or not len(given):
            raise ValueError(
                f"X must have shape (count, {str(space.point_shape)[1:-1].rstrip(',')}), not {given.shape}"
            )
        space.check_point(given, name="X")
        if self.space is not None and len(space.point_shape) == 1:
            validate_data(self, table, reset=reset, skip_check_array=True)
        return space, as_tensor(given, usable_device(self.device)).detach().double()


def _as_array(given: Any) -> np.ndarray:
    """It keeps a floating dtype, whose rounding ``check_point`` allows for."""
    if sparse.issparse(given):
        raise TypeError("X is sparse, and points must be dense; pass X.toarray()")
    array = np.asarray(given)
    return array.astype(np.float64) if array.dtype == object else array
