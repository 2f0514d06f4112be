"""The networks for graphs: our variants of those of Katsman et al. 2023, and their baselines."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from .. import nn as layers
from ..manifolds import Euclidean, Hyperboloid, Manifold, PoincareBall, Sphere
from ..nn._nets import Linear

MANIFOLDS: dict[str, Any] = {"ball": PoincareBall, "hyperboloid": Hyperboloid, "euclidean": Euclidean, "sphere": Sphere}


@dataclass(frozen=True)
class GraphModel:
    """A linear map onto the manifold, blocks, and for classes a linear decoder.

    Attributes:
        design: The field: ``horospheres`` (hyperplanes in flat space), ``pseudo-hyperplanes`` or ``embedded``. Or the
            baseline that takes the place of the blocks: ``gyrovector``, ``hnn`` or ``mlp``.
        powers: The ``graph_power`` of each block. With no block the model is the control.
        count: The features of a block.
        gain: The length of a new block's step.
        dropout: On the inputs.
        lasso: The weight of a penalty on the norm of each input's weights, which lets the model ignore inputs.
        ridge: The weight of a penalty on their squares.
    """

    design: str = "horospheres"
    manifold: str = "ball"
    dim: int = 8
    powers: tuple[int, ...] = (0, 0, 0)
    count: int = 32
    hidden: int = 32
    slope: float = 0.0
    gain: float = 1.0
    dropout: float = 0.0
    lasso: float = 0.0
    ridge: float = 0.0

    def space(self) -> Manifold:
        return MANIFOLDS[self.manifold](self.dim)

    def build(self, features: int, classes: int | None) -> layers.Chain:
        """Without ``classes`` the output is the point on the manifold."""
        space = self.space()
        body = {"hnn": self._hnn, "mlp": self._mlp}.get(self.design, self._residual)(features, space)
        decoder = [] if classes is None else [layers.LinearDecoder(space, classes)]
        return layers.Chain(nn.Dropout(self.dropout), *body, *decoder)

    def penalty(self, model: nn.Module) -> Tensor:
        weight = next(layer for layer in model.modules() if isinstance(layer, Linear)).weight
        return self.lasso * weight.norm(dim=0).sum() + self.ridge * weight.square().sum()

    def _net(self, size: int) -> nn.Module:
        return layers.BatchNormNet(size, self.hidden, slope=self.slope, gain=self.gain)

    def _residual(self, features: int, space: Any) -> list[nn.Module]:
        entry = layers.FromEuclidean(features, space)
        if not self.powers:
            return [entry]
        if self.design == "gyrovector":
            return [entry, *(layers.GyroResidual(space, self._net(self.dim)) for _ in self.powers)]
        return [entry, layers.RResNet(self._field(space, power) for power in self.powers)]

    def _field(self, space: Any, power: int) -> nn.Module:
        if self.design == "embedded":
            return layers.EmbeddedField(space, self._net(space.point_shape[0]), graph_power=power)
        flat = layers.Hyperplanes if isinstance(space, Euclidean) else layers.Horospheres
        kind: Any = {"horospheres": flat, "pseudo-hyperplanes": layers.PseudoHyperplanes}[self.design]
        return layers.InducedField(kind(space, self.count), self._net(self.count), graph_power=power)

    def _mlp(self, features: int, space: Manifold) -> list[nn.Module]:
        body: list[nn.Module] = []
        for size in (features, *[self.hidden] * (len(self.powers) - 1)):
            body += [Linear(size, self.hidden), nn.BatchNorm1d(self.hidden), nn.ReLU()]
        return [*body, layers.FromEuclidean(self.hidden, space)]

    def _hnn(self, features: int, space: Any) -> list[nn.Module]:
        wide = PoincareBall(self.hidden)
        body: list[nn.Module] = [layers.FromEuclidean(features, wide)]
        for target in (*[wide] * (len(self.powers) - 1), space):
            body += [layers.MobiusActivation(wide, torch.nn.ReLU()), layers.MobiusLinear(wide, target)]
        return body
