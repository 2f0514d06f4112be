"""Linear discriminant analysis of weighted rows, with a shrunken covariance.

Throughout, ``members`` has shape ``(rows, classes)``, and holds each row's weight in the column of its class.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .matrices import identity

# A feature whose deviation is below this is taken to be constant but for rounding. The features are of order one.
_LEAST_DEVIATION = 1e-6
# Penalties, in units of the mean variance. The lower bound keeps half the digits, and the upper one is as good as any.
_LEAST_PENALTY = 1e-8
_MOST_PENALTY = 1e6


class Discriminant(NamedTuple):
    """The logits ``weight @ features + bias`` for equally common classes, with a first axis for the penalties."""

    weight: Tensor
    bias: Tensor


def class_means(features: Tensor, members: Tensor) -> Tensor:
    return (members / members.sum(0)).T @ features


def discriminants(
    features: Tensor, members: Tensor, multiples: Sequence[float], ridge: float | None = None, *, standardize: bool
) -> Discriminant:
    """With the covariance ``(S + p m I) / (1 + p)``, for ``S`` that within the classes and ``m`` its mean variance.

    Args:
        features: Of shape ``(rows, size)``. The cost is cubic in the smaller of the two.
        multiples: The penalties ``p`` are these multiples of that of Ledoit and Wolf (2004).
        ridge: If given, the only penalty.
        standardize: Whether to scale each feature to unit variance within the classes first.
    """
    means, shares = class_means(features, members), members.sum(1) / members.sum()
    residuals, center = features - means[members.argmax(1)], means.mean(0)
    units = (shares @ residuals**2).sqrt().clamp(min=_LEAST_DEVIATION) if standardize else torch.ones_like(center)
    residuals, contrasts = residuals / units, (means - center) / units
    root = shares.sqrt()[:, None] * residuals
    is_wide = len(root) < len(center)
    gram = root @ root.T if is_wide else root.T @ root
    variance = (gram.trace() / len(center)).clamp(min=_LEAST_DEVIATION**2)
    if ridge is None:
        penalties = gram.new_tensor(multiples) * _ledoit_wolf(root, shares, gram)
    else:
        penalties = gram.new_tensor([ridge])
    penalties = penalties.clamp(_LEAST_PENALTY, _MOST_PENALTY)[:, None, None]
    factor = torch.linalg.cholesky(gram / variance + penalties * identity(gram))
    if is_wide:
        solved = (contrasts - torch.cholesky_solve(root @ contrasts.T, factor).mT @ root / variance) / penalties
    else:
        solved = torch.cholesky_solve(contrasts.T, factor).mT
    solved = solved * (1 + penalties) / variance
    return Discriminant(solved / units, -(solved * (contrasts / 2 + center / units)).sum(-1))


def _ledoit_wolf(root: Tensor, shares: Tensor, gram: Tensor) -> Tensor:
    """Their shrinkage ``s`` as the penalty ``s / (1 - s)``, for ``S = root^T root`` with the eigenvalues of ``gram``.

    The noise in ``S`` is the sum of ``share^2 |r r^T - S|^2`` over the residuals ``r``.
    """
    squared_norm = gram.square().sum()
    overlaps = gram.square().sum(1) if len(root) < root.shape[1] else (root @ gram * root).sum(1)
    noise = (root.square().sum(1).square() - 2 * shares * overlaps + shares**2 * squared_norm).sum()
    signal = squared_norm - gram.trace() ** 2 / root.shape[1] - noise
    # Two rows, being opposite, give a noise of zero, though they say next to nothing of S.
    is_informative = (signal > 0) & (noise > _LEAST_PENALTY * squared_norm)
    return torch.where(is_informative, noise / signal, _MOST_PENALTY)
