"""Warning where the factor ``exp(varrho . <x,u>)`` of a neuron varies too much for a network to be of use."""

import math
import warnings

from torch import Tensor

from ..manifolds import SymmetricSpace

# From this ratio of the factor's largest to its least value, a fit is hardly better than zero, and a trained network
# is far worse (empirical: see benchmarks/weighting.py).
_HOPELESS_RANGE = 1e4


def log_factor_range(space: SymmetricSpace, radius: float) -> float:
    """The logarithm of the factor's largest over its least value, on any ball of this radius."""
    return 2 * float(space.roots.varrho.norm()) * radius


def log_factor_ranges(space: SymmetricSpace, x: Tensor) -> Tensor:
    """The same at each point, over all ``u``. A move in a flat direction, such as a matrix's scale, adds nothing."""
    try:
        return 2 * space.radial_coordinates(x) @ space.varrho.to(x)
    except NotImplementedError:
        return log_factor_range(space, 1.0) * space.dist(space.origin(device=x.device), x)


def warn_of_factor(space: SymmetricSpace, log_range: float, where: str, stacklevel: int) -> bool:
    """Warn if the range is too large, and return whether it is. ``where`` names the set on which it was measured."""
    if is_hopeless := log_range > math.log(_HOPELESS_RANGE):
        warnings.warn(
            f"on {where} in {space}, a neuron's factor exp(varrho . <x,u>) ranges over {log_range / math.log(10):.0f} "
            "orders of magnitude, so by its largest error a network fitted there seldom beats zero; "
            "weighted=False leaves the factor out",
            stacklevel=stacklevel + 1,
        )
    return is_hopeless
