"""Residual connections by gyrovector addition: the ablations in appendices C.5 and C.10 of Katsman et al. 2023."""

import math
from collections.abc import Callable

from torch import Tensor, nn

from .._util.arguments import as_tensor, whole
from ..manifolds import SPD, PoincareBall, SPDLogEuclidean
from ._kinds import MATRICES, SelfMap, require
from ._nets import Linear
from ._origin import log_at_origin

# The length of a new block's step, roughly, for input whose entries are of size one.
_FIRST_STEP = 0.01


class GyroResidual(SelfMap):
    """``x (+) l`` on the ball and ``sqrt(l) x sqrt(l)`` on SPD matrices, where ``l = exp_0(net(log_0(x)))``.

    ``net`` maps the flattened logarithm to as many numbers. The paper takes ``l`` to be its vector field, which is
    only symmetric; the exponential makes it positive definite, and makes a zero output leave ``x`` alone.

    A given ``net`` is used untouched. Otherwise it is a perceptron with ``hidden`` tanh units, or without ``hidden``
    one linear layer, and its output starts near zero.
    """

    def __init__(
        self,
        manifold: PoincareBall | SPD | SPDLogEuclidean,
        net: Callable[[Tensor], Tensor] | None = None,
        *,
        hidden: int | None = None,
    ) -> None:
        super().__init__()
        require("manifold", manifold, PoincareBall, *MATRICES)
        if net is not None and hidden is not None:
            raise ValueError("give either net or hidden, not both")
        if net is not None and not callable(net):
            raise TypeError(f"net must be a module or a function, not {net!r}; a width is given as hidden=")
        self.manifold = manifold
        self.net = _quiet_net(math.prod(manifold.point_shape), hidden) if net is None else net

    def forward(self, x: Tensor) -> Tensor:
        x = as_tensor(x, name="x")
        manifold = self.manifold
        logarithm = log_at_origin(manifold, x).flatten(-len(manifold.point_shape))
        step = as_tensor(self.net(logarithm), name="the net's output")
        if step.shape != logarithm.shape:
            raise ValueError(f"net must keep the shape {tuple(logarithm.shape)}, but it gave {tuple(step.shape)}")
        return manifold._gyro_step(x, step)


def _quiet_net(size: int, hidden: int | None) -> nn.Module:
    last = Linear(size if hidden is None else whole("hidden", hidden, 1), size)
    nn.init.normal_(last.weight, std=_FIRST_STEP / math.sqrt(last.weight.numel()))
    nn.init.zeros_(last.bias)
    return last if hidden is None else nn.Sequential(Linear(size, last.in_features), nn.Tanh(), last)
