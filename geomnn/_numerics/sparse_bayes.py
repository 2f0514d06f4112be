"""Regression in which each weight has a prior variance of its own, so that most weights vanish.

The variances follow MacKay's fixed-point iteration for the marginal likelihood, as in the relevance vector machine.
"""

import torch
from torch import Tensor

_FOLDS = 10
# The rest are empirical.
_ITERATIONS = 30
# Each variance is divided by this in every iteration, which removes the features that barely pass for signal.
_SHRINKAGE = 1.5
# A feature goes once it is expected to explain less than this, in variances of the noise.
_NEGLIGIBLE = 1e-3


def sparse_regression(features: Tensor, y: Tensor, variance: float) -> tuple[Tensor, Tensor]:
    """The weights ``(m, outputs)`` of ``features`` ``(n, m)``, and the error at each sample of a fit without its fold.

    The noise in ``y`` ``(n, outputs)`` has variance one. The weights start from the prior ``variance``.
    """
    gram, moments = features.T @ features, features.T @ y
    errors = torch.empty_like(y)
    for fold in range(min(_FOLDS, len(y))):
        held, values = features[fold::_FOLDS], y[fold::_FOLDS]
        errors[fold::_FOLDS] = values - held @ _weights(gram - held.T @ held, moments - held.T @ values, variance)
    return _weights(gram, moments, variance), errors


def _weights(gram: Tensor, moments: Tensor, variance: float) -> Tensor:
    kept = torch.arange(len(gram), device=gram.device)
    variances = gram.new_full((len(gram),), variance)
    weights = torch.zeros_like(moments)
    for _ in range(_ITERATIONS):
        deviations = variances.sqrt()[:, None]
        precision = deviations * gram[kept][:, kept] * deviations.T + torch.eye(len(kept)).to(gram)
        factor, failure = torch.linalg.cholesky_ex(precision)
        if failure or not len(kept):
            break
        means = deviations * torch.cholesky_solve(deviations * moments[kept], factor)
        weights.zero_()[kept] = means
        determined = (1 - torch.cholesky_inverse(factor).diagonal()).clamp(min=1e-12)
        variances = means.square().mean(1) / (_SHRINKAGE * determined)
        matters = variances * gram.diagonal()[kept] > _NEGLIGIBLE
        kept, variances = kept[matters], variances[matters]
    return weights
