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
    """A residual block that uses gyrovector addition in place of the exponential map at ``x``.

    With ``l = exp_0(net(log_0(x)))``, it is the Möbius sum ``x (+) l`` on the ball and ``sqrt(l) x sqrt(l)`` on SPD
    matrices. It maps points ``(..., *point_shape)`` to points. Katsman et al. take ``l`` to be their vector field,
    which is only symmetric. The exponential makes it positive definite, and makes an output of zero leave ``x``
    unchanged.

    Args:
        manifold: A ``PoincareBall``, ``SPD`` or ``SPDLogEuclidean``.
        net: Maps the flattened logarithm to a vector of the same length, and is used as it is. The default is one
            linear layer whose output starts near zero.
        hidden: In place of ``net``, build a tanh perceptron of this width, whose output starts near zero.

    Example:
        >>> block = gm.nn.GyroResidual(gm.PoincareBall(2), torch.nn.Identity())
        >>> block(torch.tensor([0.5, 0.0]))  # x (+) x = 2x / (1 + |x|^2)
        tensor([0.8000, 0.0000])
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
        self.net = _near_zero_net(math.prod(manifold.point_shape), hidden) if net is None else net

    def forward(self, x: Tensor) -> Tensor:
        x = as_tensor(x, name="x")
        manifold = self.manifold
        logarithm = log_at_origin(manifold, x).flatten(-len(manifold.point_shape))
        step = as_tensor(self.net(logarithm), name="the net's output")
        if step.shape != logarithm.shape:
            raise ValueError(f"net must keep the shape {tuple(logarithm.shape)}, but it gave {tuple(step.shape)}")
        return manifold._gyro_step(x, step)


def _near_zero_net(size: int, hidden: int | None) -> nn.Module:
    last = Linear(size if hidden is None else whole("hidden", hidden, 1), size)
    nn.init.normal_(last.weight, std=_FIRST_STEP / math.sqrt(last.weight.numel()))
    nn.init.zeros_(last.bias)
    return last if hidden is None else nn.Sequential(Linear(size, last.in_features), nn.Tanh(), last)
