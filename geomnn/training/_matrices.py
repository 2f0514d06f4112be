"""The networks for covariance matrices, and a run on such data.

They are our variants of those of Katsman et al. 2023, baselines, and horospherical networks.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .. import nn as layers
from ..manifolds import SPD, Euclidean, SPDLogEuclidean
from ..nn import Linear
from ._loop import Run, Schedule, seeded, train
from ._tasks import SampleTask, outputs

METRICS: dict[str, Any] = {"affine": SPD, "log-euclidean": SPDLogEuclidean}
FIELDS = ("spectral", "naive", "structured", "constant", "eigenvalues", "horospheres")
MATRIX_MODELS = ("rresnet", "horospherical")
MATRIX_SCHEDULE = Schedule(60, 0.05, every=5)

# The standard deviation of varrho . <x,u> over the data, by which a neuron's weight exp(varrho . <x,u>) varies.
_SPREAD = 0.25
# Each flag costs a Cholesky factorisation, so the neurons share the first divisor of their number from this one up.
_FLAGS = 8


@dataclass(frozen=True)
class SPDModel:
    """A BiMap if the matrices are larger than ``size``, one block, and a linear layer on the matrix logarithm.

    Attributes:
        design: One of ``FIELDS``. Or what takes the block's place: ``spdnet``, ``spdnet-bn``, ``gyrovector``,
            ``euclidean``, or for the control ``none``. Or ``horospherical``, the network of Sonoda et al. 2022, which
            also replaces the last layer.
        count: The boundary points of a horosphere field, or the neurons of the horospherical network.
        hidden: The width of the block's net. None makes it one linear layer that starts at zero, sees the eigenvalues
            in place of their logarithms, and has no limit on its step.
        ridge: The weight of a penalty on the squares of the last layer's weights.
    """

    design: str = "spectral"
    metric: str = "affine"
    size: int = 30
    count: int = 4
    hidden: int | None = 16
    ridge: float = 0.05

    def whitening(self, x: Tensor) -> layers.Whiten:
        """The first layer, fitted to the training matrices."""
        space = SPD(x.shape[-1])
        whiten = layers.Whiten(space).to(x.device).fit(x)
        if self.design == "horospherical":
            varrho = SPD(min(self.size, space.n)).varrho
            spread = float(varrho.norm() * _height_spread(whiten(x)))
            whiten.power = _SPREAD / max(spread, _SPREAD)
        return whiten

    def build(self, x: Tensor, classes: int) -> layers.Chain:
        """For whitened matrices like ``x``. The last layer starts at zero."""
        n, kind = x.shape[-1], METRICS[self.metric]
        space = kind(min(n, self.size))
        entry = [layers.BiMap(kind(n), space)] if space.n < n else []
        if self.design == "horospherical":
            body: list[nn.Module] = [self._horospherical(space, classes, _height_spread(x))]
        elif self.design == "euclidean":
            flat = Euclidean(space.n**2)
            block = layers.RResNet([layers.EmbeddedField(flat, hidden=self.hidden)])
            body = [nn.Flatten(-2), block, layers.LinearDecoder(flat, classes)]
        else:
            body = [*self._block(space), layers.LinearDecoder(space, classes)]
        model = layers.Chain(*entry, *body).to(x)
        nn.init.zeros_(_last_weight(model))
        return model

    def penalty(self, model: layers.Chain) -> Tensor:
        return self.ridge * _last_weight(model).square().sum()

    def _block(self, space: Any) -> list[nn.Module]:
        if self.design == "none":
            return []
        if self.design in ("spdnet", "spdnet-bn"):
            return [*([layers.SPDBatchNorm(space)] if self.design == "spdnet-bn" else []), layers.ReEig()]
        if self.design == "gyrovector":
            return [layers.GyroResidual(space, hidden=self.hidden)]
        return [layers.RResNet([self._field(space)])]

    def _field(self, space: Any) -> nn.Module:
        flat = isinstance(space, SPDLogEuclidean)
        if self.design == "horospheres":
            return layers.InducedField(layers.Horospheres(space, self.count), hidden=self.hidden)
        if self.design == "eigenvalues":
            return layers.InducedField(layers.Eigenvalues(space), hidden=self.hidden)
        if self.design == "constant":
            return layers.ConstantField(space, log_coordinates=flat)
        if self.hidden is None:
            linear = Linear(space.n, space.n)
            for weight in linear.parameters():
                nn.init.zeros_(weight)
            return layers.SpectralField(space, linear, log_coordinates=flat)
        kinds = {"spectral": layers.SpectralField, "naive": layers.EmbeddedField, "structured": layers.StructuredField}
        return kinds[self.design](space, hidden=self.hidden, log_coordinates=flat)

    def _network(self, space: SPD, classes: int) -> layers.HorosphericalNetwork:
        return _horospherical_network(space, self.count, classes, weighted=True)

    def _horospherical(self, space: SPD, classes: int, spread: Tensor) -> nn.Module:
        network = self._network(space, classes)
        with torch.no_grad():
            network.a.normal_().div_(float(spread) * space.n**0.5)
        return network


@dataclass(frozen=True)
class SharedFlags(SPDModel):
    """The horospherical design, with a few flags for all neurons, and ``exp(varrho . <x,u>)`` if weighted."""

    weighted: bool = True

    def whitening(self, x: Tensor) -> layers.Whiten:
        """Only the factor needs the matrices drawn together."""
        return super().whitening(x) if self.weighted else layers.Whiten(SPD(x.shape[-1])).to(x.device).fit(x)

    def _network(self, space: SPD, classes: int) -> layers.HorosphericalNetwork:
        flags = next(count for count in range(min(_FLAGS, self.count), self.count + 1) if not self.count % count)
        return _horospherical_network(space, self.count, classes, weighted=self.weighted, flags=flags)


def _horospherical_network(
    space: SPD, width: int, classes: int, *, weighted: bool, flags: int | None = None
) -> layers.HorosphericalNetwork:
    """The whitening draws the matrices together for the factor, so the constructor's warning of its range is moot."""
    network = layers.HorosphericalNetwork(space, width, out_features=classes, weighted=False, boundary_points=flags)
    network.weighted = weighted
    return network


def _height_spread(x: Tensor) -> Tensor:
    """The root mean square of the entries of ``<x,u>``, for matrices about the identity. Zero counts as one."""
    space = SPD(x.shape[-1])
    spread = space.composite_distance(x, space.origin(device=x.device)).square().mean().sqrt()
    return torch.where(spread > 1e-8, spread, 1)


def _last_weight(model: layers.Chain) -> Tensor:
    last: Any = model[-1]
    return last.c if isinstance(last, layers.HorosphericalNetwork) else last.linear.weight


def matrix_model(model: str, metric: str, width: int | None = None) -> SPDModel:
    for name, given, choices in (("model", model, MATRIX_MODELS), ("metric", metric, tuple(METRICS))):
        if given not in choices:
            raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {given!r}")
    if model == "rresnet":
        return SPDModel("eigenvalues", metric, hidden=width or 16)
    if metric != "affine":
        raise ValueError(f"the horospherical network needs the affine metric, not {metric!r}")
    return SPDModel("horospherical", count=width or 64, ridge=0.1)


def fit_matrices(
    matrices: np.ndarray,
    labels: np.ndarray,
    rows: tuple[np.ndarray, np.ndarray | None, np.ndarray | None],
    settings: SPDModel,
    schedule: Schedule,
    seed: int,
    device: torch.device,
    **options: Any,
) -> Run:
    """Train in float64 on the first ``rows``; validate on the second and test on the third, if given.

    The network that comes back takes the raw matrices. ``options`` go to ``train``.
    """
    (training, validation, test), x = rows, torch.tensor(matrices, device=device)
    whiten = settings.whitening(x[training])
    x, y = outputs(whiten, x), torch.tensor(labels, device=device)
    with seeded(seed, device):
        model = settings.build(x[training], int(labels.max()) + 1)
    task = SampleTask(x, y, training, validation, schedule.batch)
    history = train(model, task, schedule, seed, penalty=lambda: settings.penalty(model), **options)
    score = None if test is None else float((outputs(model, x[test]).argmax(-1) == y[test]).double().mean())
    return Run(layers.Chain(whiten, *model).eval(), history, score)
