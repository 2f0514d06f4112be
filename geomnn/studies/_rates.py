"""Rates of convergence, fitted to errors above their floor."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .._util.arguments import as_tensor, positive

Array = NDArray[np.float64]

_CONFIDENCE = 0.95
# A product rule over k axes converges like exp(-c n^(1/k)).
_POWERS = (1.0, 1 / 2, 1 / 3, 1 / 4)

# The rest are empirical.
# An exponential law must leave this many times less squared residual than the algebraic one. Besides, the algebraic
# one must miss by this factor, or lose an F-test at this level.
_BETTER, _CLEAR_MISS, _LEVEL = 4, 1.5, 0.99
# A plateau falls more slowly than this power of the width, over widths this far apart, after a fall by this factor.
_FLAT, _LEAST_SPAN, _LEAST_FALL = 0.25, 1.4, 100
# An error within this factor of a plateau is left out of the fit too.
_NEAR_PLATEAU = 10


@dataclass(frozen=True)
class Rate:
    """A fitted law for the error at ``n`` neurons, which ``fit_rate`` returns.

    An algebraic law is ``constant * n^-rate``, and an exponential one is ``constant * exp(-rate * n^power)``.

    Attributes:
        rate: Positive if the error falls.
        interval: The 95% confidence interval of ``rate`` under this law. It is infinite for two widths.
        power: Zero for the algebraic law.
        constant: The factor in front.
        widths: Those that were fitted. The errors of any larger ones had stopped falling.

    Example:
        >>> law = gm.fit_rate([10, 20, 40], [3e-2, 7.5e-3, 1.875e-3])  # 3 / n^2
        >>> law.law, round(law.rate, 6), round(law.constant, 6), round(law(100), 6)
        ('algebraic', 2.0, 3.0, 0.0003)
    """

    rate: float
    interval: tuple[float, float]
    power: float
    constant: float
    widths: tuple[float, ...]

    @property
    def law(self) -> str:
        """``"algebraic"`` or ``"exponential"``."""
        return "exponential" if self.power else "algebraic"

    def __call__(self, n: float) -> float:
        """The error that the law predicts for ``n`` neurons."""
        return self.constant * math.exp(-self.rate * (n**self.power if self.power else math.log(n)))

    def __str__(self) -> str:
        rate, power = self._parts()
        return f"exp({rate} n{'' if self.power == 1 else f'^({power})'})" if self.power else f"n^({rate})"

    def _tex(self) -> str:
        rate, power = self._parts()
        rate = rate.replace(" ± ", r"\,{\pm}\,").replace("-", "{-}")
        return rf"$\exp({rate}\,n{'' if self.power == 1 else f'^{{{power}}}'})$" if self.power else f"$n^{{{rate}}}$"

    def _parts(self) -> tuple[str, str]:
        """Minus the rate, to the digits that its interval supports, and the power as a fraction."""
        margin = self.interval[1] - self.rate
        # Two digits of the margin, and from two to four of the rate.
        leading = math.floor(math.log10(abs(self.rate) or 1))
        supported = 1 - math.floor(math.log10(min(max(float(f"{margin:.1e}"), 1e-300), 1e300)))
        decimals = min(max(min(supported, 3 - leading), 1 - leading, 0), 8)
        text = f"{abs(self.rate):.{decimals}f}"
        if math.isfinite(margin):
            text += f" ± {margin:.{decimals}f}"
        if self.power and math.isfinite(margin):
            text = f"({text})"
        return ("-" if self.rate > 0 else "") + text, str(Fraction(self.power).limit_denominator(100))


class _Fit(NamedTuple):
    squares: float
    rate: Rate


def fit_rate(widths: Any, errors: Any, *, floor: Any = 0.0, power: float | None = None) -> Rate | None:
    """Fit an algebraic or an exponential rate to the logarithms of ``errors``, by least squares.

    The errors of a repeated width count once, by their geometric mean, and their scatter can widen the interval. The
    fit ends before the first error at the ``floor``, and before a plateau that follows a fall of two digits.

    Args:
        widths: Positive numbers, of shape ``(count,)``.
        errors: One for each width.
        floor: The level of rounding errors: a number, or one for each width.
        power: Fit ``exp(-rate * n^power)``, or ``n^-rate`` if it is zero. By default the law is algebraic, unless one
            of the powers 1, 1/2, 1/3 and 1/4 fits clearly better.

    Returns:
        A ``Rate``, or None if fewer than two widths are left to fit.

    Example:
        >>> print(gm.fit_rate([10, 20, 40, 80], [0.31, 0.075, 0.02, 0.0047]))
        n^(-2.00 ± 0.10)
    """
    n, values, floors = (
        as_tensor(value, "cpu", name=name).detach().double().numpy()
        for name, value in (("widths", widths), ("errors", errors), ("floor", floor))
    )
    if n.ndim != 1 or values.shape != n.shape or floors.shape not in ((), n.shape):
        raise ValueError("widths and errors must be lists of one length, and floor a number or a third such list")
    if not (np.isfinite([n, values]).all() and (n > 0).all() and (values >= 0).all() and (floors >= 0).all()):
        raise ValueError("widths must be finite and positive, and errors and floor finite and not negative")
    power = power if power is None or power == 0 else positive("power", power)

    n, label, counts = np.unique(n, return_inverse=True, return_counts=True)
    with np.errstate(divide="ignore"):
        logs, floors = (np.bincount(label, np.log(np.broadcast_to(v, label.shape))) / counts for v in (values, floors))
    count = min(_leading(logs > floors), _before_plateau(np.log(n), logs[: _leading(np.isfinite(logs))]))
    n, logs = n[:count], logs[:count]
    if count < 2:
        return None
    margins = _margins(np.log(values[label < count]) - logs[label[label < count]], counts[:count])
    if power is not None:
        return _fit(n, logs, margins, power).rate

    algebraic = _fit(n, logs, margins, 0.0)
    exponential = min((_fit(n, logs, margins, power) for power in _POWERS), key=lambda fit: fit.squares)
    misses = algebraic.squares > count * math.log(_CLEAR_MISS) ** 2
    gain = algebraic.squares - exponential.squares
    loses = count > 3 and gain > special.fdtri(1, count - 3, _LEVEL) * exponential.squares / (count - 3)
    is_exponential = algebraic.squares > _BETTER * exponential.squares and (misses or loses)
    return exponential.rate if is_exponential and exponential.rate.rate > 0 else algebraic.rate


def _leading(passes: NDArray[np.bool_]) -> int:
    """The number of entries before the first that fails."""
    return int(passes.cumprod().sum())


def _before_plateau(x: Array, logs: Array) -> int:
    """How many errors lie well above the plateau in which they end, if they end in one."""
    for start in range(1, len(logs) - 1):
        span, tail = x[start : len(logs)], logs[start:]
        level = float(np.median(tail))
        is_flat = span[-1] - span[0] > math.log(_LEAST_SPAN) and np.polyfit(span, tail, 1)[0] > -_FLAT
        if is_flat and logs[0] > level + math.log(_LEAST_FALL):
            return _leading(logs > level + math.log(_NEAR_PLATEAU))
    return len(logs)


def _margins(deviations: Array, counts: NDArray[np.intp]) -> Array:
    """Half the confidence interval of each mean of ``counts`` values, from the pooled ``deviations`` about them."""
    freedom = int((counts - 1).sum())
    if not freedom:
        return np.zeros(len(counts))
    return special.stdtrit(freedom, (1 + _CONFIDENCE) / 2) * np.sqrt(deviations @ deviations / freedom / counts)


def _fit(n: Array, logs: Array, margins: Array, power: float) -> _Fit:
    """A few means can lie on a line by chance, so the interval is no narrower than their own ``margins`` allow."""
    x = n**power if power else np.log(n)
    centered = x - x.mean()
    slope = float(centered @ logs / (centered @ centered))
    # Residuals at the level of rounding decide nothing.
    squares = max(float(np.sum((logs - logs.mean() - slope * centered) ** 2)), 1e-24)
    freedom, margin = len(n) - 2, math.inf
    if freedom:
        deviation = math.sqrt(squares / freedom / (centered @ centered))
        margin = float(special.stdtrit(freedom, (1 + _CONFIDENCE) / 2)) * deviation
    margin = max(margin, float(np.linalg.norm(centered * margins) / (centered @ centered)))
    with np.errstate(over="ignore"):
        constant = float(np.exp(logs.mean() - slope * x.mean()))
    return _Fit(squares, Rate(-slope, (-slope - margin, -slope + margin), power, constant, tuple(n.tolist())))
