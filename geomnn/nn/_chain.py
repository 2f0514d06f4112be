"""A whole model: input layers, residual networks and a decoder, in a row."""

from typing import Any

from torch import Tensor, nn

from ._rresnet import RResNet


class Chain(nn.Sequential):
    """A ``torch.nn.Sequential`` that passes a graph on to the residual networks in it.

    ``chain(x, edge_index)`` gives ``edge_index`` to each ``RResNet`` and ``Chain`` among its layers, and calls the
    others on their input alone.

    Example:
        >>> ball = gm.PoincareBall(4)
        >>> field = gm.nn.InducedField(gm.nn.Horospheres(ball, 8), hidden=8, graph_power=1)
        >>> model = gm.nn.Chain(gm.nn.FromEuclidean(5, ball), gm.nn.RResNet([field]), gm.nn.LinearDecoder(ball, 2))
        >>> model(torch.randn(3, 5), [[0, 1], [1, 2]]).shape  # three nodes in a path
        torch.Size([3, 2])
    """

    def forward(self, x: Tensor, edge_index: Any = None) -> Tensor:
        for layer in self:
            x = layer(x, edge_index) if isinstance(layer, RResNet | Chain) else layer(x)
        return x
