"""The default tolerance, and how far the noise in ``f`` may raise it."""

from typing import NamedTuple

from ._support import Support

# Relative to the size of f. A tolerance up to the first is put down to float64's rounding, which grows with the
# distance from the origin. No default tolerance rises past the second, so that noise never passes for convergence.
_UNREMARKABLE, _HIGHEST = 1e-10, 1e-3


class Tolerance(NamedTuple):
    """The absolute error allowed, and a warning to give even if it is met."""

    value: float
    remark: str | None = None


def default_tolerance(usual: float, attainable: float, size: float, support: Support) -> Tolerance:
    """The ``usual`` tolerance, or what the noise makes ``attainable``. Values in float32 may be as noisy as that."""
    value = max(usual, min(attainable, _HIGHEST * size), 1e-300)
    if attainable <= max(usual, (_HIGHEST if support.single_precision else _UNREMARKABLE) * size):
        return Tolerance(value)
    consequence = f"so the default tol is {value:.1e} and not {usual:.1e}; give tol to accept that"
    return Tolerance(value, f"{support.describe_noise()}, {consequence}")
