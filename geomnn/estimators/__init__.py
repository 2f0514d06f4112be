"""scikit-learn estimators, for NumPy input."""

from ._classifier import SPDClassifier
from ._covariance import SequenceCovariance
from ._regressor import HorosphericalRegressor

__all__ = ["HorosphericalRegressor", "SPDClassifier", "SequenceCovariance"]
