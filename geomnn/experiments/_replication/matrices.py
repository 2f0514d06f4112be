"""The networks for covariance matrices as appendices C.7 and C.10 print them, with their control.

The code of this file is part of the fingerprint of every run on matrices.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ... import nn as layers
from ..._numerics.matrices import symmetrize
from ...data import Covariances
from ...manifolds import SPD, Euclidean, expm
from ...training import METRICS, SampleTask, outputs, seeded
from .trial import Outcome, Settings, train

# One in so many of each class's training matrices is held out for validation.
_HELD_OUT = 5
_FIELDS: dict[str, Any] = {
    "naive": layers.EmbeddedField,
    "structured": layers.StructuredField,
    "spectral": layers.SpectralField,
}


@dataclass(frozen=True)
class MatrixArchitecture:
    """A BiMap, one residual block, the matrix logarithm and a linear layer.

    Attributes:
        design: The field: ``naive``, ``structured``, ``constant`` or ``spectral``, which are designs 1 to 4. Or
            ``none``, the control without a block.
        metric: ``affine`` or ``log-euclidean``. Or, for the naive design, ``euclidean``, which takes no logarithm.
        nonlinear: Whether a ReLU lies between the two linear layers of the field's net.
        gyrovector: Whether gyrovector addition takes the place of the exponential map.
    """

    design: str = "spectral"
    metric: str = "affine"
    nonlinear: bool = True
    gyrovector: bool = False

    def open_settings(self) -> list[str]:
        """The names of the settings that this model uses."""
        return ["rate", "decay", "dim", *(["scale", "width"] if self.design in _FIELDS else [])]

    def run(
        self,
        problem: Covariances,
        settings: Settings,
        epochs: int,
        seed: int,
        device: torch.device,
        report: Callable[[float], None],
    ) -> tuple[Outcome, Callable[[], float]]:
        """Train in float64, on all the whitened matrices at once. The function that comes back scores the test set."""
        known, test = np.flatnonzero(~problem.is_test), np.flatnonzero(problem.is_test)
        validation = known[np.argsort(problem.labels[known], kind="stable")][::_HELD_OUT]
        training = np.setdiff1d(known, validation)
        x = torch.tensor(problem.matrices, device=device)
        y = torch.tensor(problem.labels, device=device)
        x = outputs(layers.Whiten(SPD(x.shape[-1])).to(device).fit(x[training]), x)
        with seeded(seed, device):
            model, scaled_layers = self.build(settings, x.shape[-1], int(problem.labels.max()) + 1)
        task = SampleTask(x, y, training, validation, batch=len(training))
        outcome = train(model.to(x), scaled_layers, task, settings, epochs, seed, report)
        return outcome, lambda: float((outputs(model, x[test]).argmax(-1) == y[test]).double().mean())

    def build(self, settings: Settings, n: int, classes: int) -> tuple[layers.Chain, list[nn.Module]]:
        """The network for matrices of size ``n``, and the last layer of its field's net, if it has one."""
        model = layers.Chain(layers.BiMap(SPD(n), SPD(settings.dim)))
        scaled_layers: list[nn.Module] = []
        space: Any
        if self.metric == "euclidean":
            space = Euclidean(settings.dim**2)
            model.append(nn.Flatten(-2))
        else:
            space = METRICS[self.metric](settings.dim)
        log_coordinates = self.metric == "log-euclidean"
        if self.design in _FIELDS:
            size = {"naive": settings.dim**2, "structured": space.dim, "spectral": settings.dim}[self.design]
            activation = nn.ReLU() if self.nonlinear else nn.Identity()
            net = nn.Sequential(nn.Linear(size, settings.width), activation, nn.Linear(settings.width, size))
            scaled_layers.append(net[-1])
            field = _FIELDS[self.design](space, net, log_coordinates=log_coordinates)
            model.append(_GyrovectorBlock(field) if self.gyrovector else layers.RResNet([field]))
        elif self.design == "constant":
            model.append(layers.RResNet([layers.ConstantField(space, log_coordinates=log_coordinates)]))
        model.append(layers.LinearDecoder(space, classes))
        return model, scaled_layers


class _GyrovectorBlock(nn.Module):
    """``sqrt(l) x sqrt(l)`` for ``l = expm(field(x))``. The paper takes the root of the field, which may have none."""

    def __init__(self, field: nn.Module) -> None:
        super().__init__()
        self.field = field

    def forward(self, x: Tensor) -> Tensor:
        root = expm(self.field(x) / 2)
        return symmetrize(root @ x @ root)
