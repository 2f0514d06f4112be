"""Multinomial logistic regression along a path of ridge penalties."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

# In coordinates whose curvature at the start is about one, so the loss is within about its square of the least.
_GRADIENT_TOLERANCE = 1e-4
# Separable rows have no minimum without a penalty, so there must be a limit.
_MOST_ITERATIONS = 100
# Principal components whose deviation is below this share of the largest, or of one, are rounding errors.
_NEGLIGIBLE = 1e-9


class Logistic(NamedTuple):
    """The logits ``weight @ features + bias``."""

    weight: np.ndarray
    bias: np.ndarray


def logistic_path(
    features: np.ndarray, labels: np.ndarray, weights: np.ndarray, penalties: np.ndarray
) -> list[Logistic]:
    """For each penalty, the minimiser of the weighted mean cross-entropy plus ``penalty |weight|^2``.

    It works on the principal components of the ``features``, scaled by the loss's curvature, and each fit starts from
    the one before. So the ``penalties`` should fall.
    """
    shares, targets = weights / weights.sum(), np.eye(labels.max() + 1)[labels]
    center = shares @ features
    _, deviations, axes = np.linalg.svd(np.sqrt(shares)[:, None] * (features - center), full_matrices=False)
    kept = deviations > _NEGLIGIBLE * max(deviations[0], 1)
    design = np.column_stack([(features - center) @ axes[kept].T, np.ones(len(labels))])
    variances, is_penalised = np.append(deviations[kept] ** 2, 1), np.append(np.ones(kept.sum()), 0)

    def objective(values: np.ndarray, scale: np.ndarray, ridge: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = values.reshape(-1, len(scale)) * scale
        logs = special.log_softmax(design @ coefficients.T, axis=1)
        loss = (ridge * coefficients**2).sum() - shares @ (targets * logs).sum(1)
        gradient = (shares[:, None] * (np.exp(logs) - targets)).T @ design + 2 * ridge * coefficients
        return loss, (gradient * scale).ravel()

    coefficients, path = np.outer(np.log(shares @ targets), 1 - is_penalised), []
    for penalty in penalties:
        ridge = penalty * is_penalised
        scale = (variances / targets.shape[1] + 2 * ridge) ** -0.5
        start, options = (coefficients / scale).ravel(), {"gtol": _GRADIENT_TOLERANCE, "maxiter": _MOST_ITERATIONS}
        found = optimize.minimize(objective, start, (scale, ridge), "L-BFGS-B", jac=True, options=options).x
        coefficients = found.reshape(-1, len(scale)) * scale
        weight = coefficients[:, :-1] @ axes[kept]
        path.append(Logistic(weight, coefficients[:, -1] - weight @ center))
    return path
