"""The forms of network among which validation chooses."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import torch

from ...activations import Activation
from ...manifolds import SymmetricSpace
from ...nn import log_factor_range

# The root mean square of a linear neuron's argument. The relative error of tanh there is 3e-5.
LINEAR_RANGE = 0.01
# A composite distance costs in proportion to the number of roots. Up to the first count, as on SPD(3), and on products
# of spaces of rank one, all boundary points are trained. Up to the second, as on SPD(6), a few can be.
_CHEAP_ROOTS = 4
_MOST_ROOTS = 15

# The rest is empirical. The factor is tried up to this logarithm of its range on the data.
_MILD_RANGE = 9.0
# So many neurons share a fixed boundary point.
_SHARING_FIXED = 4
# From this dimension on the factor is not tried, as held-out rows seldom meet its peak. And a boundary point for each
# neuron may be too many to learn, so these shares are tried too.
_HIGH_DIMENSION = 8
_SHARING_TRAINED = (8, 16)
# With fewer pairs for each output, a wide copy is no nearer to the tangent fit than one pair is.
_LEAST_WIDE_PAIRS = 16
# The lasso's penalty, in units of sqrt(dim / n). The first grows with sqrt(dim), as its many points can fit noise.
_LASSO_OWN = 0.025
_LASSO_SHARED = 0.03
_LASSO_FIXED = 0.1


@dataclass(frozen=True)
class Design:
    """A form of network. ``sharing`` neurons have one boundary point, and ``lasso`` weighs the penalty in training.

    ``alpha`` is the user's ridge penalty, if there is one. An output's copy of the tangent fit takes ``pairs`` pairs of
    opposite boundary points.
    """

    space: SymmetricSpace
    activation: Activation
    width: int
    alpha: float | None = None
    weighted: bool = False
    trains_boundary: bool = True
    sharing: int = 1
    lasso: float = 0.0
    pairs: int = 1

    @property
    def boundary_points(self) -> int:
        return self.width // self.sharing

    @cached_property
    def straightest(self) -> tuple[float, float]:
        """An argument about which the activation is nearest to linear, and its slope there, which is 0 for the step."""
        places = torch.arange(-8, 8.1, 0.25, dtype=torch.float64)
        left, middle, right = (self.activation(places + step) for step in (-0.1, 0.0, 0.1))
        # The small term prefers a steep place with a small value, where rounding costs least.
        bend = ((left - 2 * middle + right).abs() + 1e-4 * (1 + middle.abs())) / (right - left).abs()
        least, index = bend.nan_to_num(math.inf, math.inf).min(0)
        ends = self.activation(places[index] + places.new_tensor([-LINEAR_RANGE, LINEAR_RANGE]))
        return float(places[index]), float(ends.diff()) / (2 * LINEAR_RANGE) if least < 0.1 else 0.0

    def linear_outputs(self, outputs: int) -> int:
        """How many of the first outputs have linear neurons. Each needs two, and half of the width is the most."""
        if self.weighted or not self.straightest[1]:
            return 0
        return min(outputs, self.space.dim, self.width // 4, self.boundary_points // 2)

    @cached_property
    def is_cheap(self) -> bool:
        """Whether every neuron can have a boundary point of its own to train."""
        roots = self.space.roots.positive
        return len(roots) <= _CHEAP_ROOTS or bool(((roots != 0).sum(1) <= 1).all())

    def wide_copy(self, outputs: int) -> "Design | None":
        """The form that spends its neurons on copying the tangent fit, where training cannot improve on one pair."""
        pairs = 2 * (self.width // (4 * outputs))
        if self.is_cheap or self.alpha is not None or self.linear_outputs(outputs) < outputs:
            return None
        return replace(self, trains_boundary=False, sharing=1, pairs=pairs) if pairs >= _LEAST_WIDE_PAIRS else None

    def families(self, weighted: bool | None, radius: float) -> list[list["Design"]]:
        """The variants with the factor and then those without it, as far as they suit data within ``radius``."""
        if weighted is not None:
            return [self._variants(weighted)]
        if self.space.dim < _HIGH_DIMENSION and 0 < log_factor_range(self.space, radius) <= _MILD_RANGE:
            return [self._variants(True), self._variants(False)]
        return [self._variants(False)]

    def _variants(self, weighted: bool) -> list["Design"]:
        """Those worth training. The first also serves the candidate that is not trained."""
        space, base = self.space, replace(self, weighted=weighted)
        shares = sorted({math.gcd(self.width, share) for share in _SHARING_TRAINED} - {1, self.width})
        shared = [replace(base, sharing=share, lasso=_LASSO_SHARED) for share in shares]
        if not self.is_cheap:
            sharing = math.gcd(self.width, _SHARING_FIXED) if self.width > _SHARING_FIXED else 1
            fixed = replace(base, trains_boundary=False, sharing=sharing, lasso=_LASSO_FIXED)
            return [fixed, *shared[:1]] if len(space.roots.positive) <= _MOST_ROOTS else [fixed]
        own = replace(base, lasso=_LASSO_OWN * math.sqrt(space.dim))
        return [own, *shared] if space.dim >= _HIGH_DIMENSION else [own]
