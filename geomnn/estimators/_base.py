"""What the estimators with a network share."""

import math
import pickle
import warnings
from typing import Any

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
        super().__setstate__(
            {name: from_bytes(value) if isinstance(value, bytes) else value for name, value in state.items()}
        )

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
