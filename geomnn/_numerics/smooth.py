"""Even functions of a length ``s``, written in terms of ``s^2`` so that all their derivatives exist at zero."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from .fused import is_differentiated

# Above this the derivative of the closed form loses two digits at the most; below it the series is exact to rounding.
_SERIES_BELOW = 0.06
_TERMS = 16


def _tanh_series() -> tuple[float, ...]:
    """From ``tanh' = 1 - tanh^2``."""
    series = [1.0]
    for k in range(1, _TERMS):
        series.append(-sum(series[j] * series[k - 1 - j] for j in range(k)) / (2 * k + 1))
    return tuple(series)


_ASINH = tuple(math.comb(2 * k, k) / (-4) ** k / (2 * k + 1) for k in range(_TERMS))
_ATAN = tuple((-1) ** k / (2 * k + 1) for k in range(_TERMS))
_COS = tuple((-1) ** k / math.factorial(2 * k) for k in range(_TERMS // 2))
_SIN = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(_TERMS // 2))
_SINH = tuple(abs(term) for term in _SIN)
_TANH = _tanh_series()


def asinh(s: Tensor) -> Tensor:
    """For ``s >= 0`` whose square is finite. Torch's own is not vectorised, and ten times slower."""
    square = s * s
    return torch.log1p(s + square / (1 + (1 + square).sqrt()))


def safe_sqrt(square: Tensor) -> Tensor:
    """The square root, with gradient zero at zero, as for a norm."""
    if not is_differentiated(square):
        return square.sqrt()
    zero = square == 0
    return torch.where(zero, 0.0, torch.where(zero, 1.0, square).sqrt())


def _over_root(function: Callable[[Tensor], Tensor], series: Sequence[float], square: Tensor) -> Tensor:
    """``function(s) / s``. Each branch gets a safe input, so no gradient is NaN."""
    if not is_differentiated(square):
        s = square.abs().clamp(min=torch.finfo(square.dtype).tiny).sqrt()
        return function(s) / s
    precise = square.double()
    small = precise < _SERIES_BELOW
    near, s = torch.where(small, precise, 0.0), torch.where(small, 1.0, precise).sqrt()
    polynomial = series[-2] + near * series[-1]
    for coefficient in series[-3::-1]:
        polynomial = coefficient + near * polynomial
    return torch.where(small, polynomial, function(s) / s).to(square.dtype)


def asinh_ratio(square: Tensor) -> Tensor:
    """``asinh(s) / s`` from ``square = s^2``. Its derivatives are right at zero too."""
    return _over_root(asinh, _ASINH, square)


def atan_ratio(square: Tensor) -> Tensor:
    """``atan(s) / s``."""
    return _over_root(torch.atan, _ATAN, square)


def cos_of_root(square: Tensor) -> Tensor:
    """``cos(s)``."""
    if not is_differentiated(square):
        return square.sqrt().cos()
    return _over_root(lambda s: s * s.cos(), _COS, square)


def sin_ratio(square: Tensor) -> Tensor:
    """``sin(s) / s``."""
    return _over_root(torch.sin, _SIN, square)


def sinh_ratio(square: Tensor) -> Tensor:
    """``sinh(s) / s`` from ``square = s^2``. Its derivatives are right at zero too."""
    return _over_root(torch.sinh, _SINH, square)


def tanh_ratio(square: Tensor) -> Tensor:
    """``tanh(s) / s`` from ``square = s^2``. Its derivatives are right at zero too."""
    return _over_root(torch.tanh, _TANH, square)
