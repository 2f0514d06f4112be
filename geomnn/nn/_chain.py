"""A whole model: input layers, residual networks and a decoder, in a row."""

from typing import Any

from torch import Tensor, nn

from ._rresnet import RResNet


class Chain(nn.Sequential):
    """A ``Sequential`` that hands ``edge_index`` on to the residual networks in it."""

    def forward(self, x: Tensor, edge_index: Any = None) -> Tensor:
        for layer in self:
            x = layer(x, edge_index) if isinstance(layer, RResNet | Chain) else layer(x)
        return x
