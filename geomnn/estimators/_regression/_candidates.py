"""The kinds of candidate: models that are only solved for, and one that is trained first."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ...approximation import Neurons
from ...training import Schedule, seeded
from ._design import Design
from ._model import Model
from ._ridge import PENALTIES, Ridge
from ._samples import Samples, centered, root_mean_square
from ._tangent import TangentFit
from ._training import train

# A wide copy has only a gain and an intercept to fit, for which so many rows are enough.
_ROWS_FOR_GAIN = 512


class Candidate(NamedTuple):
    """A model that was fitted to ``samples``, and its coefficients, of shape ``(penalties, features, outputs)``.

    If the user gave an ``alpha``, the output weights are those of a ridge regression with that penalty instead.
    """

    model: Model
    path: Tensor
    samples: Samples

    def neurons(self, penalty: int) -> tuple[Neurons, Tensor, Tensor]:
        """The neurons, their output weights and the intercept, for the penalty with this index."""
        samples, alpha = self.samples, self.model.design.alpha
        neurons, c, intercept = self.model.neurons(self.path[penalty], samples)
        if alpha is None or not c.isfinite().all():
            return neurons, c, intercept
        hidden = neurons(samples.x).T
        scale = root_mean_square(centered(hidden, samples.weights)[0], samples.weights)
        solution = Ridge(hidden / scale, samples.weights).solve(samples.y, hidden.new_tensor([alpha]))[0]
        return neurons, solution[:-1] / scale[:, None], solution[-1]

    def errors(self, held: Samples) -> Tensor:
        """The squared errors, of shape ``(penalties, rows)``. Those that are lost to overflow are infinite."""
        if self.model.design.alpha is None:
            predictions = self.model.features(held.x) @ self.path
        else:
            neurons, c, intercept = self.neurons(0)
            predictions = (neurons(held.x).T @ c + intercept)[None]
        return (predictions - held.y).square().mean(-1).nan_to_num(math.inf, math.inf)


def new_model(design: Design, samples: Samples, tangent: TangentFit, seed: int) -> Model:
    with seeded(seed, samples.x.device):
        return Model(design, samples, tangent)


def untrained(design: Design, samples: Samples, tangent: TangentFit, seed: int) -> Candidate:
    """The first of its path is the copy of the tangent fit, and any others are drawn towards that."""
    if design.pairs > 1:
        few = samples.take(slice(None, None, math.ceil(len(samples.y) / _ROWS_FOR_GAIN)))
        model = new_model(design, few, tangent, seed)
        return Candidate(model, model.start[None], few)
    model = new_model(design, samples, tangent, seed)
    correction = model.correction(samples)
    copy = correction.best(tangent.fitted, model.start)
    return Candidate(model, torch.cat([copy[None], correction.path(samples.y, copy)]), samples)


class Trained:
    """A model after training, with the ``curve`` of its errors."""

    def __init__(self, model: Model, samples: Samples, schedule: Schedule, seed: int) -> None:
        self.model = model
        self._lasso, self.curve = train(model, samples, schedule, seed)

    def candidate(self, samples: Samples) -> Candidate:
        """Its path is drawn towards the lasso's solution, and is NaN if training failed."""
        prior = self._lasso.coefficients(samples)
        if not prior.isfinite().all():
            return Candidate(self.model, prior.expand(len(PENALTIES), -1, -1), samples)
        return Candidate(self.model, self.model.correction(samples).path(samples.y, prior), samples)
