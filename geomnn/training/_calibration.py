"""Blending classifiers and calibrating their probabilities, by their logits on held-out rows."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from ._samples import Samples

# Empirical: the weight of two Gaussian priors, in samples. One draws the gains of logits of unit size towards each
# other, and one draws the intercepts towards the classes' log shares.
_PRIOR = 1.0
# Logits of unit size keep this much gain, so that a useless classifier still ranks its input.
_LEAST_GAIN = 1e-3
# Near rounding, so that the result does not depend on the step at which the search stops.
_TOLERANCE = 1e-14


class Calibration(NamedTuple):
    """The calibrated logits are ``sum_h gains[h] logits[h] + intercepts``.

    Attributes:
        labels: Those of the held-out rows.
        weights: For the same rows, with a sum of one.
        predictions: For the same rows.
        loss: Their weighted cross-entropy.
        constant_loss: That of the best constant answer.
        size: The number of equally weighted rows on which chance would gain as much over that answer. It is zero if
            fewer than two classes are held out.
    """

    gains: np.ndarray
    intercepts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    predictions: np.ndarray
    loss: float
    constant_loss: float
    size: float


def calibrate(samples: Samples, logits: np.ndarray) -> Calibration:
    """Logistic regression on the held-out logits of some classifiers, with one positive gain for each.

    As in Platt's scaling, the targets are smoothed, here by one row's weight, so that separable rows give finite gains.

    Args:
        logits: ``(classifiers, rows, classes)``, for each fold's held-out rows in turn, as if all classes were equally
            common.
    """
    rows = np.concatenate([fold.held_out for fold in samples.folds])
    labels, log_shares, count = samples.labels[rows], samples.log_shares(), len(logits)
    if not len(rows):
        return Calibration(np.full(count, 1 / count), log_shares, labels, np.zeros(0), labels, np.nan, np.nan, 0.0)
    total = np.bincount(rows, minlength=len(samples.labels))
    # Kish's effective size.
    size = samples.weights[total > 0].sum() ** 2 / (samples.weights[total > 0] ** 2).sum()
    weights = samples.weights[rows] / total[rows]
    weights = weights / weights.sum()
    logits = logits - logits.mean(-1, keepdims=True)
    units = np.sqrt((logits**2).mean(-1) @ weights)
    units = np.where(units > 0, units, 1.0)
    logits = logits / units[:, None, None]
    # The smoothing goes to the classes by their shares, or it would swamp a rare one.
    doubt = 1 / (size + 1)
    targets = (1 - doubt) * np.eye(samples.classes)[labels] + doubt * np.exp(log_shares)
    # A class that is never held out would otherwise be ruled out by its intercept.
    shares = np.bincount(labels, weights, samples.classes)
    most_shift = np.inf if shares.all() else 0.0

    def log_probabilities(values: np.ndarray) -> np.ndarray:
        return special.log_softmax(np.tensordot(values[:count], logits, 1) + log_shares + values[count:], axis=1)

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs, departures = log_probabilities(values), np.append(values[:count] - values[:count].mean(), values[count:])
        errors = weights[:, None] * (np.exp(logs) - targets)
        loss = _PRIOR / size * (departures @ departures) / 2 - weights @ (targets * logs).sum(1)
        return loss, _PRIOR / size * departures + np.append(np.tensordot(logits, errors, 2), errors.sum(0))

    start = np.append(np.full(count, 1 / count), np.zeros(samples.classes))
    bounds = [(_LEAST_GAIN, np.inf)] * count + [(-most_shift, most_shift)] * samples.classes
    values = optimize.minimize(objective, start, method="L-BFGS-B", jac=True, bounds=bounds, tol=_TOLERANCE).x
    logs = log_probabilities(values)
    loss, constant_loss = -weights @ logs[np.arange(len(rows)), labels], special.entr(shares).sum()
    gains, intercepts = values[:count] / units, log_shares + values[count:]
    size = _size_against_constant(samples.labels[total > 0], samples.weights[total > 0])
    return Calibration(gains, intercepts, labels, weights, logs.argmax(1), loss, constant_loss, size)


def _size_against_constant(labels: np.ndarray, weights: np.ndarray) -> float:
    """The curvature of the weighted loss at the best constant over the variance of its slope (Rao and Scott 1984).

    Kish's size is the case in which the constant misses all rows alike. It is far too small if one class has nearly
    all the weight, since the other rows then decide.
    """
    if labels.min() == labels.max():
        return 0.0
    weights = weights / weights.sum()
    misses = np.square(np.eye(labels.max() + 1) - np.bincount(labels, weights)).sum(1)[labels]
    return float(weights @ misses / (weights**2 @ misses))
