"""From points of a manifold to predictions, as in appendices C.2 and C.7 of Katsman et al. 2023."""

import math

from torch import Tensor, nn

from .._util.arguments import positive, shaped, whole
from ..manifolds import Manifold
from ._nets import Linear
from ._origin import log_at_origin, require_maps


class FermiDirac(nn.Module):
    """The probability ``1 / (exp((d^2 - r) / t) + 1)`` of a link between two points at distance ``d``.

    Args:
        manifold: Where the points lie. It must define ``log``.
        r: The squared distance at which the probability is one half. It is not learnt.
        t: The temperature, which is positive and is not learnt. A lower one makes the probability fall more steeply.

    Example:
        >>> decoder = gm.nn.FermiDirac(gm.Euclidean(2), r=25.0)
        >>> decoder(torch.zeros(2), torch.tensor([3.0, 4.0]))
        tensor(0.5000)
    """

    def __init__(self, manifold: Manifold, r: float = 2.0, t: float = 1.0) -> None:
        super().__init__()
        require_maps("manifold", manifold, "log")
        if not math.isfinite(r):
            raise ValueError(f"r must be a finite number, not {r!r}")
        self.manifold = manifold
        self.r, self.t = float(r), positive("t", t)

    def extra_repr(self) -> str:
        return f"r={self.r}, t={self.t}"

    def logits(self, x: Tensor, y: Tensor) -> Tensor:
        """Compute ``(r - d^2) / t``, of shape ``(...)``, for ``x`` and ``y`` as in ``forward``.

        Use it in a loss, since the probability underflows for distant points.
        """
        shape = self.manifold.point_shape
        return (self.r - self.manifold.sqdist(shaped("x", x, shape), shaped("y", y, shape))) / self.t

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """Give the probability, of shape ``(...)``, for ``x`` and ``y`` that broadcast to ``(..., *point_shape)``."""
        return self.logits(x, y).sigmoid()


class LinearDecoder(nn.Module):
    """A linear layer on the entries of ``log(origin, x)``, such as the last layer of a classifier.

    Under both SPD metrics that logarithm is the matrix logarithm. The layer is the attribute ``linear``.

    Args:
        manifold: Where the input lies. It must define ``origin`` and ``log``.
        out_features: The length of an output vector.
        bias: Whether the linear layer has a bias.

    Example:
        >>> decoder = gm.nn.LinearDecoder(gm.SPD(3), 2)
        >>> torch.allclose(decoder(torch.eye(3)), decoder.linear.bias)  # the identity has logarithm zero
        True
    """

    def __init__(self, manifold: Manifold, out_features: int, *, bias: bool = True) -> None:
        super().__init__()
        require_maps("manifold", manifold, "origin", "log")
        self.manifold = manifold
        self.linear = Linear(math.prod(manifold.point_shape), whole("out_features", out_features, 1), bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        """Map ``x`` of shape ``(..., *point_shape)`` to ``(..., out_features)``."""
        return self.linear(log_at_origin(self.manifold, x).flatten(-len(self.manifold.point_shape)))
