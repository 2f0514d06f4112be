"""The layers of hyperbolic neural networks (Ganea et al. 2018), on a Poincaré ball of any curvature."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from .. import activations
from .._util.arguments import shaped
from ..manifolds import PoincareBall
from ._kinds import SelfMap, require
from ._origin import exp_at_origin, log_at_origin


def _translate(ball: PoincareBall, x: Tensor, bias: Tensor) -> Tensor:
    return ball.mobius_add(x, exp_at_origin(ball, bias))


class MobiusLinear(nn.Module):
    """``exp_0(weight log_0(x)) (+) exp_0(bias)``, with ``weight`` of shape ``(target.dim, source.dim)``.

    The first term is the Möbius product, written so that nothing is singular at ``x = 0`` or ``weight x = 0``. The
    balls must start at the same curvature. If they then learn different ones, each map uses its own ball's.
    """

    def __init__(self, source: PoincareBall, target: PoincareBall, *, bias: bool = True) -> None:
        super().__init__()
        require("source", source, PoincareBall)
        require("target", target, PoincareBall)
        first, second = (float(ball._frozen().curvature) for ball in (source, target))
        if not math.isclose(first, second, rel_tol=1e-6):
            raise ValueError(
                f"source and target must have the same curvature, not {first:.8g} and {second:.8g}; "
                "LinearMap can change the curvature"
            )
        self.source, self.target = source, target
        bound = source.dim**-0.5
        self.weight = nn.Parameter(torch.empty(target.dim, source.dim).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(target.dim)) if bias else None

    def forward(self, x: Tensor) -> Tensor:
        v = log_at_origin(self.source, x)
        product = exp_at_origin(self.target, nn.functional.linear(v, self.weight.to(v.dtype)))
        return product if self.bias is None else _translate(self.target, product, self.bias)


class MobiusBias(SelfMap):
    """``x (+) exp_0(bias)``. The parameter is a tangent vector at the origin, so no step can take it off the ball."""

    def __init__(self, ball: PoincareBall) -> None:
        super().__init__()
        require("ball", ball, PoincareBall)
        self.manifold = ball
        self.bias = nn.Parameter(torch.zeros(ball.dim))

    def forward(self, x: Tensor) -> Tensor:
        return _translate(self.manifold, shaped("x", x, self.manifold.point_shape), self.bias)


class MobiusActivation(SelfMap):
    """``exp_0(activation(log_0(x)))``, for a function, a module, or the name of a built-in activation."""

    def __init__(self, ball: PoincareBall, activation: str | Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        require("ball", ball, PoincareBall)
        if isinstance(activation, type):
            raise TypeError(f"activation must be an instance, not a class; pass {activation.__name__}()")
        self.manifold = ball
        self.activation = activation if callable(activation) else activations.get(activation)

    def forward(self, x: Tensor) -> Tensor:
        return exp_at_origin(self.manifold, self.activation(log_at_origin(self.manifold, x)))
