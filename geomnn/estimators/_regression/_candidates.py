"""The two kinds of candidate: a model that is only solved for, and one that is trained first."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from ...training import Schedule
from ._model import Model
from ._ridge import PENALTIES
from ._samples import Samples
from ._tangent import TangentFit
from ._training import train


class Candidate(NamedTuple):
    """A model, and its coefficients for each penalty, of shape ``(penalties, features, outputs)``."""

    model: Model
    path: Tensor

    def errors(self, samples: Samples) -> Tensor:
        """The squared errors, of shape ``(penalties, rows)``. Those that are lost to overflow are infinite."""
        errors = (self.model.features(samples.x) @ self.path - samples.y).square().mean(-1)
        return errors.nan_to_num(math.inf, math.inf)


def untrained(model: Model, samples: Samples, tangent: TangentFit) -> Candidate:
    """The first of its path is the copy of the tangent fit, and the others are drawn towards that."""
    correction = model.correction(samples)
    copy = correction.best(tangent.fitted, model.start)
    return Candidate(model, torch.cat([copy[None], correction.path(samples.y, copy)]))


class Trained:
    """A model after training, with the ``curve`` of its errors."""

    def __init__(self, model: Model, samples: Samples, schedule: Schedule, seed: int) -> None:
        self.model = model
        self._lasso, self.curve = train(model, samples, schedule, seed)

    def candidate(self, samples: Samples) -> Candidate:
        """Its path is drawn towards the lasso's solution, and is NaN if training failed."""
        prior = self._lasso.coefficients(samples)
        if not prior.isfinite().all():
            return Candidate(self.model, prior.expand(len(PENALTIES), -1, -1))
        return Candidate(self.model, self.model.correction(samples).path(samples.y, prior))
