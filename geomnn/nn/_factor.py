"""Warning where the factor ``exp(varrho . <x,u>)`` of a neuron varies too much for a network to be of use."""

import math
import warnings

from ..manifolds import SymmetricSpace

# From this ratio of the factor's largest to its least value, a fit is hardly better than zero, and a trained network
# is far worse (empirical: see benchmarks/weighting.py).
_HOPELESS_RANGE = 1e4


def log_factor_range(space: SymmetricSpace, radius: float) -> float:
    """The logarithm of the factor's largest over its least value, on any ball of this radius."""
    return 2 * float(space.roots.varrho.norm()) * radius


def warn_of_factor(space: SymmetricSpace, radius: float, ball: str, stacklevel: int) -> bool:
    """Warn if the range is hopeless, and say whether it is. ``ball`` tells the user where the radius comes from."""
    spread = log_factor_range(space, radius)
    if is_hopeless := spread > math.log(_HOPELESS_RANGE):
        warnings.warn(
            f"on {ball} in {space}, a neuron's factor exp(varrho . <x,u>) ranges over {spread / math.log(10):.0f} "
            "orders of magnitude, so by its largest error a network fitted there seldom beats zero; "
            "weighted=False leaves the factor out",
            stacklevel=stacklevel + 1,
        )
    return is_hopeless
