"""A classifier of positive definite matrices that is linear in Busemann functions, fitted in closed form.

1. Whiten the matrices, and take their logarithms. Give less weight to any that lie far out.
2. In each fold, average each class's logarithms under random weights (a Bayesian bootstrap), less the mean over the
   classes. The eigenvectors of that matrix, in rising and in falling order, are two flags ``u``.
3. Fit linear discriminants to three sets of features: the first entry of each ``<x,u>``, which extends common spatial
   patterns; its first few entries; and the logarithm, which is the tangent space. Each is fitted with two penalties.
4. Weigh these six by their logits on the held-out rows, and average over the folds.

All steps after the features are linear, so the result is one ``BusemannDecoder`` for each band.
"""

import warnings
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .._numerics.complex_matrices import as_complex, as_pairs, embed, unembed
from .._numerics.discriminant import Discriminant, class_means, discriminants
from ..manifolds import SPD, logm, symmetric_coordinates, symmetric_matrix
from ..nn import BusemannDecoder, Whiten, log_pivots
from ._calibration import Calibration, calibrate
from ._loop import seeded
from ._samples import Samples
from ._tasks import outputs

BUSEMANN_FOLDS = 8

# Empirical. Later pivots are variances given many other filters, which short recordings do not determine.
_DEPTH = 4
# Empirical multiples of Ledoit and Wolf's penalty. That is best for the covariance, and often too weak to classify.
_PENALTIES = (1.0, 8.0)
# Empirical. A row that keeps less than this share of its weight is all but left out. So many of those, as a share of
# all rows and as a count, may be more than artefacts.
_LEFT_OUT = 0.25
_MANY_IN_SHARE = 0.05
_MANY_IN_COUNT = 5


class BusemannFit(NamedTuple):
    """``network`` maps ``network_input`` of raw matrices to calibrated logits."""

    network: nn.Module
    calibration: Calibration


class _Round(NamedTuple):
    """What one fold gives.

    Attributes:
        filters: ``(bands, flags, depth, n)``.
        heads: On the pivots ``(bands, flags, depth)`` and then the logarithms' coordinates ``(bands, dim)``, flattened.
        logits: Of the held-out rows, ``(heads, rows, classes)``.
    """

    filters: Tensor
    heads: Discriminant
    logits: Tensor


@torch.no_grad()
def fit_busemann(samples: Samples, seed: int, device: torch.device, ridge: float | None = None) -> BusemannFit:
    """``ridge`` is added to each covariance of features, in units of its mean variance. None leaves it to the folds."""
    whitenings, x, logs = _whiten(samples.bands(device))
    samples = _damped(samples, logs)
    bootstrap = np.random.default_rng(seed).exponential(size=(len(samples.folds), len(x)))
    rounds = [_round(samples, number, x, logs, draws, ridge) for number, draws in enumerate(bootstrap)]
    logits = torch.cat([each.logits for each in rounds], 1)
    calibration = calibrate(samples, logits.cpu().numpy())
    gains = logs.new_tensor(calibration.gains) / len(rounds)
    weights = torch.stack([torch.tensordot(gains, each.heads.weight, 1) for each in rounds], 1)
    bias = sum((gains @ each.heads.bias for each in rounds), logs.new_tensor(calibration.intercepts))
    on_pivots, on_logs = weights.tensor_split([-logs[0].numel()], -1)
    on_pivots = on_pivots.unflatten(-1, rounds[0].filters.shape[:-1]).movedim(2, 0).flatten(2, 3)
    on_logs = _matrices(on_logs.sum(1).unflatten(-1, logs.shape[1:]), x).movedim(1, 0)
    filters = torch.cat([each.filters for each in rounds], 1)
    with seeded(seed, device):
        decoders = [_decoder(*band, bias / len(filters)) for band in zip(filters, on_pivots, on_logs, strict=True)]
    return BusemannFit(samples.network([list(pair) for pair in zip(whitenings, decoders, strict=True)]), calibration)


def _whiten(x: Tensor) -> tuple[list[Whiten], Tensor, Tensor]:
    """Each band's layer, which acts on real forms; the whitened matrices; and the coordinates of their logarithms."""
    bands = (embed(as_pairs(x)) if x.is_complex() else x).unbind(1)
    layers = [Whiten(SPD(band.shape[-1])).to(x.device).fit(band) for band in bands]
    white = torch.stack([outputs(layer, band) for layer, band in zip(layers, bands, strict=True)], 1)
    logs = logm(white)
    if not logs.isfinite().all():
        raise ValueError("the matrices lie too far apart for float64: some are singular as seen from their centre")
    if not x.is_complex():
        return layers, white, symmetric_coordinates(logs)
    # The real part is symmetric and the imaginary part antisymmetric, so their sum keeps both, and the norm.
    return layers, as_complex(unembed(white)), unembed(logs).sum(-1).flatten(-2)


def _damped(samples: Samples, logs: Tensor) -> Samples:
    damped = samples.with_outliers_damped(logs)
    count = np.count_nonzero(damped.weights < _LEFT_OUT * samples.weights)
    if count >= max(_MANY_IN_COUNT, _MANY_IN_SHARE * len(logs)):
        warnings.warn(
            f"{count} of {len(logs)} matrices lie far from the others and are taken for artefacts, so matrices like "
            "them may be classified at chance; if they are a recording of their own, whiten each recording at its mean",
            stacklevel=5,
        )
    return damped


def _matrices(coordinates: Tensor, like: Tensor) -> Tensor:
    """The symmetric or Hermitian matrices with these coordinates."""
    if not like.is_complex():
        return symmetric_matrix(coordinates, like.shape[-1])
    square = coordinates.unflatten(-1, like.shape[-2:])
    return torch.complex(square + square.mT, square - square.mT) / 2


def _round(samples: Samples, number: int, x: Tensor, logs: Tensor, draws: np.ndarray, ridge: float | None) -> _Round:
    fitted, held_out = samples.folds[number]
    labels, weights = samples.labels[fitted], samples.weights[fitted]
    # A class's total weight is its prior, which the calibration sets. Here it would only waste other classes' rows.
    weights = logs.new_tensor(weights / (np.bincount(labels, weights) / np.bincount(labels))[labels])
    members = logs.new_tensor(np.eye(samples.classes)[labels]) * weights[:, None]
    tangent = logs.flatten(1)
    means = class_means(tangent[fitted], members * logs.new_tensor(draws[fitted, None]))
    filters = _filters(_matrices(means.unflatten(1, logs.shape[1:]), x))
    pivots = torch.stack([log_pivots(band, part) for band, part in zip(x.unbind(1), filters, strict=True)], 1)
    features = torch.cat([pivots.flatten(1), tangent], 1)
    columns, edge = torch.arange(features.shape[1], device=x.device), pivots[0].numel()
    subsets = [(columns[: edge : pivots.shape[-1]], True), (columns[:edge], True), (columns[edge:], False)]
    weight, bias = [], []
    for subset, standardize in subsets:
        head = discriminants(features[:, subset][fitted], members, _PENALTIES, ridge, standardize=standardize)
        weight.append(features.new_zeros(*head.bias.shape, len(columns)).index_copy(-1, subset, head.weight))
        bias.append(head.bias)
    heads = Discriminant(torch.cat(weight), torch.cat(bias))
    return _Round(filters, heads, features[held_out] @ heads.weight.mT + heads.bias[:, None])


def _filters(means: Tensor) -> Tensor:
    """The flags' first rows ``(bands, flags, depth, n)``, from the mean logarithms ``(classes, bands, n, n)``."""
    contrasts = means - means.mean(0)
    # Two classes have opposite contrasts, and so the same pair of flags.
    rising = torch.linalg.eigh(contrasts[:1] if len(means) == 2 else contrasts).eigenvectors.mH.resolve_conj()
    return torch.cat([rising, rising.flip(-2)])[..., :_DEPTH, :].movedim(1, 0)


def _decoder(filters: Tensor, on_pivots: Tensor, on_logs: Tensor, bias: Tensor) -> BusemannDecoder:
    """One band's layer, from weights of shapes ``(classes, flags, depth)`` and ``(classes, n, n)``."""
    if filters.is_complex():
        # The real form has each pivot twice, and twice the inner products.
        filters, on_logs = embed(as_pairs(filters)), embed(as_pairs(on_logs)) / 2
        on_pivots = on_pivots.repeat_interleave(2, -1) / 2
    decoder = BusemannDecoder(SPD(filters.shape[-1]), len(filters), filters.shape[1], len(bias)).to(filters)
    decoder.filters.copy_(filters)
    decoder.linear.weight.copy_(torch.cat([on_pivots.flatten(1), on_logs.flatten(1)], 1))
    decoder.linear.bias.copy_(bias)
    return decoder
