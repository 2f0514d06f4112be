"""Training the hidden layer by variable projection, under the square-root lasso.

The objective is ``sqrt(mean squared error) + lasso sqrt(dim / n) sum_i |c_i|``, over the hidden neurons ``i``. The best
of all neurons has a correlation of about ``sqrt(dim / n)`` with ``n`` values of pure noise, whatever its level, which
is why the penalty has that unit. Each step solves for the output weights ``c`` by one round of iteratively reweighted
least squares, and Adam moves only the hidden layer.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

from ...training import Schedule
from ._model import Model
from ._samples import Samples

# These keep the derivative of the root finite for a perfect fit, and the normal equations definite.
_LEAST_ERROR = 1e-20
_LEAST_RIDGE = 1e-9
# The rest is empirical. Output weights count as this large at first, and at least; so an idle neuron can come back.
_FIRST_WEIGHT = 0.1
_LEAST_WEIGHT = 1e-3
# The output weights of a step are solved for on so many rows at least, and those of the result in so many rounds.
_LEAST_ROWS = 256
_LAST_ROUNDS = 5
# An epoch takes a new random subset of at most so many rows, for cheap and for costly composite distances.
_MOST_ROWS_CHEAP = 2048
_MOST_ROWS_COSTLY = 512


class Lasso:
    """The output weights of a model that is being trained on ``samples``."""

    def __init__(self, model: Model, samples: Samples) -> None:
        design, outputs = model.design, samples.y.shape[1]
        self._model = model
        self._penalty = design.lasso * math.sqrt(design.space.dim * outputs * float(samples.weights.square().sum()))
        self._free = 2 * model.served * design.space.rank
        every = torch.arange(len(model.allowed), device=samples.y.device)
        self._used = torch.cat([every[: self._free], every[model.linear * design.space.rank :]])
        self._allowed = model.allowed[self._used].T.to(samples.y)[..., None]
        self._pairs = self._allowed * self._allowed.mT
        self._ridges = samples.y.new_full((design.width - model.linear,), self._penalty / _FIRST_WEIGHT)

    def solve(self, features: Tensor, y: Tensor, weights: Tensor) -> Tensor:
        """The coefficients of the model's output for the present ridges, which it then renews."""
        weighted = features.T * (weights / len(y))
        ridges = pad(self._ridges, (self._free, 1)) + _LEAST_RIDGE
        grams = (weighted @ features) * self._pairs + ridges.diag()
        c = torch.linalg.solve_ex(grams, (weighted @ y).T[..., None] * self._allowed).result[..., 0].T
        root = _mean_square(features @ c - y, weights).sqrt()
        self._ridges = self._penalty * root / (c[self._free : -1].norm(dim=1) + _LEAST_WEIGHT)
        return c

    def coefficients(self, samples: Samples) -> Tensor:
        """Those of all the model's features, fitted to all ``samples``."""
        features, coefficients = self._model.features(samples.x)[:, self._used], torch.zeros_like(self._model.start)
        for _ in range(_LAST_ROUNDS):
            coefficients[self._used] = self.solve(features, samples.y, len(features) * samples.weights)
        return coefficients


@torch.enable_grad()
def train(model: Model, samples: Samples, schedule: Schedule, seed: int) -> tuple[Lasso, list[float]]:
    """Returns the mean squared error of each epoch too. If training reaches NaN, that list ends early."""
    lasso, curve, generator = Lasso(model, samples), [], torch.Generator().manual_seed(seed)
    inputs, weights = model.inputs(samples.x), len(samples.y) * samples.weights
    most = max(schedule.batch, _MOST_ROWS_CHEAP if model.design.is_cheap else _MOST_ROWS_COSTLY)
    optimizer = torch.optim.Adam(model.parameters(), betas=(0.9, 0.99), fused=True)
    for epoch in range(1, schedule.epochs + 1):
        optimizer.param_groups[0]["lr"] = schedule.rate_at(epoch)
        shuffled, errors = torch.randperm(len(inputs), generator=generator)[:most].to(inputs.device), []
        for size in map(len, shuffled.tensor_split(math.ceil(len(shuffled) / schedule.batch))):
            rows, shuffled = shuffled[: max(size, _LEAST_ROWS)], shuffled.roll(-size)
            features, y = model(inputs[rows]), samples.y[rows]
            residuals = features @ lasso.solve(features.detach(), y, weights[rows]) - y
            error = _mean_square(residuals[:size], weights[rows[:size]])
            optimizer.zero_grad()
            (error + _LEAST_ERROR).sqrt().backward()
            optimizer.step()
            errors.append(error.detach())
        if not math.isfinite(mean := float(torch.stack(errors).mean())):
            break
        curve.append(mean)
    return lasso, curve


def _mean_square(residuals: Tensor, weights: Tensor) -> Tensor:
    return (weights[:, None] * residuals.square()).mean()
