"""The trained networks for matrices, with their last layer's penalty chosen and calibrated by cross-validation.

Training the whole network for every penalty would cost too much. So each fold trains it once, briefly, and then
refits the last layer alone along a path of penalties, which is a convex problem. The final network is fitted likewise.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import special
from torch import Tensor, nn

from .._numerics.complex_matrices import as_pairs, embed
from .._numerics.logistic import Logistic, logistic_path
from ..manifolds import logm, symmetric_coordinates, symmetric_matrix
from ..nn import Bank, Chain, HorosphericalNetwork, Linear, Whiten
from ._calibration import Calibration, calibrate
from ._loop import History, Schedule, seeded, train
from ._matrices import SharedFlags, SPDModel
from ._samples import Samples
from ._tasks import SampleTask, outputs

NETWORK_FOLDS = 3

# In units of the total variance of the last layer's input, from the strongest down.
_PENALTIES = np.logspace(0, -5, 6)
# A fold trains for this share of the epochs, so that three folds cost no more than the final fit.
_SHARE_OF_EPOCHS = 1 / 3


class ValidatedFit(NamedTuple):
    """``network`` maps ``network_input`` of raw matrices to logits.

    Attributes:
        ridge: The penalty of its last layer.
        loss: The held-out cross-entropy. It is that of the ``calibration`` only if the network has been calibrated.
    """

    network: nn.Module
    calibration: Calibration
    history: History
    ridge: float
    loss: float


def fit_validated(
    samples: Samples,
    settings: SPDModel,
    schedule: Schedule,
    seed: int,
    device: torch.device,
    ridge: float | None = None,
) -> ValidatedFit:
    """Each band gets a network of its own, and their logits are added.

    A given ``ridge`` is the only penalty, and the logits then stay as it leaves them.
    """
    x, settings = real_bands(samples, settings, device)
    variants = [settings]
    if settings.design == "horospherical":
        variants = [SharedFlags(**vars(settings), weighted=weighted) for weighted in (False, True)]
    problems = [_Problem.of(samples, x, variant, seed, ridge) for variant in variants]
    brief = replace(schedule, epochs=math.ceil(schedule.epochs * _SHARE_OF_EPOCHS), every=schedule.epochs)
    candidates = [
        (calibrate(problem.damped, logits[None]), problem, place, logits)
        for problem in problems
        for place, logits in enumerate(problem.held_out_logits(brief))
    ]
    calibration, problem, place, logits = min(candidates, key=lambda candidate: candidate[0].loss)
    loss = calibration.loss
    if ridge is not None and len(logits):
        logs = special.log_softmax(logits + samples.log_shares(), axis=1)
        calibration = calibration._replace(predictions=logs.argmax(1))
        loss = -calibration.weights @ logs[np.arange(len(logs)), calibration.labels]
    model, history, features = problem.train(np.arange(len(x)), schedule)
    penalties = problem.penalties(features, np.arange(len(x)))[: place + 1]
    layers = [[whiten, *band] for whiten, band in zip(problem.whitenings, model, strict=True)]
    if np.isfinite(features).all():
        head = logistic_path(features, samples.labels, samples.weights, penalties)[-1]
        if ridge is None:
            gain = calibration.gains[0]
            head = Logistic(gain * head.weight, gain * (head.bias - samples.log_shares()) + calibration.intercepts)
        with seeded(seed, device):
            _set_last_layers(layers, x.new_tensor(head.weight), x.new_tensor(head.bias))
    return ValidatedFit(samples.network(layers), calibration, history, float(penalties[-1]), loss)


def real_bands(samples: Samples, settings: SPDModel, device: torch.device) -> tuple[Tensor, SPDModel]:
    """Real matrices ``(count, bands, n, n)``, and the settings for them."""
    x = samples.bands(device)
    if x.is_complex():
        x = embed(as_pairs(x))
        # The eigenvalues of a real form tie in pairs, where their field has a kink. A BiMap to one dimension less parts
        # them, and loses nothing: every entry of a real form appears twice.
        largest = x.shape[-1] if settings.design == "horospherical" else x.shape[-1] - 1
        settings = replace(settings, size=min(2 * settings.size, largest))
    return x, settings


@dataclass(frozen=True)
class _Problem:
    """One model on one set of samples. ``x`` is whitened, of shape ``(count, bands, n, n)``.

    The fits see ``samples``. The penalties and the calibration go by ``damped``, or one artefact would decide them.
    """

    samples: Samples
    damped: Samples
    settings: SPDModel
    whitenings: list[Whiten]
    x: Tensor
    seed: int
    ridge: float | None

    @classmethod
    def of(cls, samples: Samples, x: Tensor, settings: SPDModel, seed: int, ridge: float | None) -> "_Problem":
        whitenings = [settings.whitening(band) for band in x.unbind(1)]
        white = torch.stack([outputs(layer, band) for layer, band in zip(whitenings, x.unbind(1), strict=True)], 1)
        settings = settings if ridge is None else replace(settings, ridge=ridge)
        return cls(samples, samples.with_outliers_damped(logm(white)), settings, whitenings, white, seed, ridge)

    def train(self, rows: np.ndarray, schedule: Schedule) -> tuple[Any, History, np.ndarray]:
        """A bank that is trained on these rows, its history, and the input of its last layers for all rows."""
        x, samples = self.x, self.samples
        with seeded(self.seed, x.device):
            model: Any = Bank(*[self.settings.build(band, samples.classes) for band in x[rows].unbind(1)])
        labels = torch.tensor(samples.labels, device=x.device)
        weights = x.new_tensor(samples.weights / samples.weights[rows].mean())
        task = SampleTask(x, labels, rows, None, schedule.batch, weights)

        def penalty() -> Tensor:
            return torch.stack([self.settings.penalty(chain) for chain in model]).sum()

        history = train(model, task, schedule, self.seed, penalty=penalty)
        features = [_last_input(chain, band) for chain, band in zip(model, x.unbind(1), strict=True)]
        return model, history, torch.cat(features, 1).cpu().numpy()

    def penalties(self, features: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if self.ridge is not None:
            return np.array([self.ridge])
        shares = self.damped.weights[rows] / self.damped.weights[rows].sum()
        return _PENALTIES * (shares @ np.square(features[rows] - shares @ features[rows]).sum(1) or 1.0)

    def held_out_logits(self, schedule: Schedule) -> np.ndarray:
        """Of shape ``(penalties, rows, classes)``, as ``calibrate`` takes them. A fold that diverges gives zeros."""
        samples, parts = self.samples, []
        for fitted, held_out in samples.folds:
            logits = np.zeros((len(_PENALTIES) if self.ridge is None else 1, len(held_out), samples.classes))
            if len(held_out) and np.isfinite(features := self.train(fitted, schedule)[2]).all():
                rows = features[fitted], samples.labels[fitted], samples.weights[fitted]
                for place, head in enumerate(logistic_path(*rows, self.penalties(features, fitted))):
                    logits[place] = features[held_out] @ head.weight.T + head.bias - samples.log_shares(fitted)
            parts.append(logits)
        return np.concatenate(parts, 1)


def _last_input(chain: Chain, x: Tensor) -> Tensor:
    """What the last layer's weights multiply: each neuron's value, or the coordinates of the logarithm."""
    *body, last = chain
    x = outputs(Chain(*body), x)
    if not isinstance(last, HorosphericalNetwork):
        return symmetric_coordinates(logm(x))
    with torch.no_grad():
        apart = {"c": torch.eye(last.width, dtype=x.dtype, device=x.device)}
        return torch.func.functional_call(last, apart, x)


@torch.no_grad()
def _set_last_layers(bands: list[list[Any]], weight: Tensor, bias: Tensor) -> None:
    """A horospherical network has no intercept, so it is followed by a linear layer that adds one."""
    for layers, part in zip(bands, weight.chunk(len(bands), 1), strict=True):
        last = layers[-1]
        if isinstance(last, HorosphericalNetwork):
            last.c.copy_(part.T)
            layers.append(linear := Linear(len(bias), len(bias)).to(bias))
            nn.init.eye_(linear.weight)
        else:
            linear = last.linear
            linear.weight.copy_(symmetric_matrix(part, last.manifold.n).flatten(1))
        linear.bias.copy_(bias / len(bands))
