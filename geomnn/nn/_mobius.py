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
    """The hyperbolic linear layer ``exp_0(weight log_0(x)) (+) exp_0(bias)`` of Ganea et al. (2018).

    ``(+)`` is Möbius addition. The first term is the Möbius matrix product, in a form that is not singular at ``x = 0``
    or ``weight x = 0``. ``weight`` has shape ``(target.dim, source.dim)``.

    Args:
        source: The ball of the input, which has shape ``(..., source.dim)``.
        target: The ball of the output, which has shape ``(..., target.dim)``. It must start at the curvature of
            ``source``. If the two then learn different ones, ``log_0`` takes the source's and the rest the target's.
        bias: Whether to add ``exp_0(bias)``, which starts at the origin.

    Example:
        >>> layer = gm.nn.MobiusLinear(gm.PoincareBall(1), gm.PoincareBall(1))
        >>> _ = torch.nn.init.constant_(layer.weight, 2.0)
        >>> layer(torch.tensor([0.5])).detach()  # tanh(2 artanh(0.5))
        tensor([0.8000])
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
    """Möbius addition of a learnt point: ``x (+) exp_0(bias)``.

    The parameter ``bias`` is a tangent vector at the origin, so no optimiser can take the point off the ball. It starts
    at zero.

    Args:
        ball: Where the input and the output lie. Both have shape ``(..., ball.dim)``.

    Example:
        >>> layer = gm.nn.MobiusBias(gm.PoincareBall(1))
        >>> _ = torch.nn.init.ones_(layer.bias)
        >>> layer(torch.zeros(1)).detach()  # tanh(1)
        tensor([0.7616])
    """

    def __init__(self, ball: PoincareBall) -> None:
        super().__init__()
        require("ball", ball, PoincareBall)
        self.manifold = ball
        self.bias = nn.Parameter(torch.zeros(ball.dim))

    def forward(self, x: Tensor) -> Tensor:
        return _translate(self.manifold, shaped("x", x, self.manifold.point_shape), self.bias)


class MobiusActivation(SelfMap):
    """An activation in the tangent space at the origin: ``exp_0(activation(log_0(x)))``.

    Args:
        ball: Where the input and the output lie. Both have shape ``(..., ball.dim)``.
        activation: A function, a module, or the name of a built-in activation.

    Example:
        >>> gm.nn.MobiusActivation(gm.PoincareBall(2), "relu")(torch.tensor([[0.5, 0.0], [-0.5, 0.0]]))
        tensor([[0.5000, 0.0000],
                [0.0000, 0.0000]])
    """

    def __init__(self, ball: PoincareBall, activation: str | Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        require("ball", ball, PoincareBall)
        if isinstance(activation, type):
            raise TypeError(f"activation must be an instance, not a class; pass {activation.__name__}()")
        self.manifold = ball
        self.activation = activation if callable(activation) else activations.get(activation)

    def forward(self, x: Tensor) -> Tensor:
        return exp_at_origin(self.manifold, self.activation(log_at_origin(self.manifold, x)))
