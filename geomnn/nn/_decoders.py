"""From points of a manifold to predictions, as in appendices C.2 and C.7 of Katsman et al. 2023."""

import math

from torch import Tensor, nn

from .._util.arguments import positive, shaped, whole
from ..manifolds import Manifold
from ._nets import Linear
from ._origin import log_at_origin, require_maps


class FermiDirac(nn.Module):
    """The probability ``1 / (exp((d^2 - r) / t) + 1)`` of a link between two points at distance ``d``."""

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
        """``(r - d^2) / t``. Give a loss this, since the probability underflows for distant points."""
        shape = self.manifold.point_shape
        return (self.r - self.manifold.sqdist(shaped("x", x, shape), shaped("y", y, shape))) / self.t

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return self.logits(x, y).sigmoid()


class LinearDecoder(nn.Module):
    """``linear`` on every entry of the logarithm at the origin. Under both SPD metrics that is the matrix logarithm."""

    def __init__(self, manifold: Manifold, out_features: int, *, bias: bool = True) -> None:
        super().__init__()
        require_maps("manifold", manifold, "origin", "log")
        self.manifold = manifold
        self.linear = Linear(math.prod(manifold.point_shape), whole("out_features", out_features, 1), bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        """Map ``(..., *point_shape)`` to ``(..., out_features)``."""
        return self.linear(log_at_origin(self.manifold, x).flatten(-len(self.manifold.point_shape)))
