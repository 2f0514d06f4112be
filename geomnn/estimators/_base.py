"""What the estimators with a network share."""

import inspect
import math
import pickle
import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from torch import nn

from .._util.arguments import ConvergenceWarning
from ..storage import from_bytes, to_bytes
from ..training import History


class NetworkEstimator(BaseEstimator):
    """A pickle holds each module in the format of ``geomnn.save``, which later releases can read."""

    random_state: Any

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: _stored(name, value) if isinstance(value, nn.Module) else value for name, value in state.items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An argument that is newer than the pickle takes its default."""
        arguments = inspect.signature(type(self)).parameters.values()
        defaults = {each.name: each.default for each in arguments if each.default is not each.empty}
        stored = {name: from_bytes(value) if isinstance(value, bytes) else value for name, value in state.items()}
        super().__setstate__(defaults | stored)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _keep_curve(self, history: History) -> None:
        self.loss_curve_ = [point.training_loss for point in history.curve[1:]]
        if history.diverged is not None:
            message = f"training reached NaN by epoch {history.diverged} and stopped; lower learning_rate"
            warnings.warn(f"{message}. The weights of epoch {history.best.epoch} are kept", ConvergenceWarning, 3)


def _stored(name: str, module: nn.Module) -> bytes:
    """What could not be unpickled is refused now, while the user still has it."""
    data = to_bytes(module)
    try:
        from_bytes(data)
    except ValueError as error:
        raise pickle.PicklingError(
            f"the estimator's {name} holds a space or an activation of your own, which cannot be pickled; "
            "give a space to geomnn.storage.register, or write the network_ with geomnn.save instead"
        ) from error
    return data


def not_negative(name: str, value: Any) -> float:
    if value is None or isinstance(value, str | bool) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite number of at least zero, not {value!r}")
    return float(value)


def same_length(rows: int, y: Any) -> None:
    if len(y) != rows:
        raise ValueError(f"X has {rows} rows, but y has {len(y)}")


def sample_weights(given: Any, rows: int) -> np.ndarray:
    """``sample_weight`` as a new float64 array ``(rows,)``, on the scale given. None or a number weighs all alike."""
    weights = np.asarray(1.0 if given is None else given)
    if weights.dtype.kind not in "biuf":
        raise ValueError(f"sample_weight must hold real numbers, not {weights.dtype}")
    if weights.shape not in ((), (rows,)):
        raise ValueError(f"sample_weight must have shape ({rows},), one number for each row of X, not {weights.shape}")
    weights = np.broadcast_to(weights, rows).astype(np.float64)
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise ValueError(f"sample_weight[{bad.argmax()}] must be finite and not negative, but is {weights[bad][0]}")
    if not weights.any():
        raise ValueError("sample_weight must have at least one non-zero weight, but all weights are zero")
    return weights


def warn_unless_better_than_constant(score_name: str, score: float, constant: float, margin: float = 0.0) -> None:
    """For ``fit`` to call, with the held-out scores of its model and of the best constant. Higher is better.

    A gain of up to ``margin`` is put down to chance.
    """
    if not score > constant + margin:
        chance = f", where chance can give a gain of {margin:.2g}" if margin else ""
        warnings.warn(
            f"on held-out training data the model does no better than a constant ({score_name} {score:.3g} against "
            f"{constant:.3g}{chance}); X may say nothing of y, or there may be too few samples",
            stacklevel=3,
        )
