"""Even functions of a length ``s``, written in terms of ``s^2`` so that all their derivatives exist at zero."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from .fused import is_differentiated

# Above this the derivative of the closed form loses two digits at the most; below it the series is exact to rounding.
_SERIES_BELOW = 0.06
_TERMS = 16
# Above this s, s coth(s) - 1 loses one bit. Below it, so many levels of the continued fraction are exact to rounding.
_FRACTION_BELOW = 2.0
_LEVELS = {torch.float32: 6, torch.float64: 12}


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
    """Compute ``asinh(s) / s`` from ``s^2``, with correct derivatives at zero too.

    Use it in a manifold's maps, where ``s`` is a norm, which has no derivative at zero.

    Args:
        square: The values of ``s^2``, which are not negative, in any shape.

    Returns:
        A tensor of the same shape.

    Example:
        >>> gm.manifolds.asinh_ratio(torch.tensor([0.0, 4.0]))  # the limit 1, and asinh(2) / 2
        tensor([1.0000, 0.7218])
    """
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
    """Compute ``sinh(s) / s`` from ``s^2``, with correct derivatives at zero too.

    Use it in a manifold's maps, where ``s`` is a norm, which has no derivative at zero.

    Args:
        square: The values of ``s^2``, which are not negative, in any shape.

    Returns:
        A tensor of the same shape.

    Example:
        >>> gm.manifolds.sinh_ratio(torch.tensor([0.0, 4.0]))  # the limit 1, and sinh(2) / 2
        tensor([1.0000, 1.8134])
    """
    return _over_root(torch.sinh, _SINH, square)


def tanh_ratio(square: Tensor) -> Tensor:
    """Compute ``tanh(s) / s`` from ``s^2``, with correct derivatives at zero too.

    Use it in a manifold's maps, where ``s`` is a norm, which has no derivative at zero.

    Args:
        square: The values of ``s^2``, which are not negative, in any shape.

    Returns:
        A tensor of the same shape.

    Example:
        >>> gm.manifolds.tanh_ratio(torch.tensor([0.0, 4.0]))  # the limit 1, and tanh(2) / 2
        tensor([1.0000, 0.4820])
    """
    return _over_root(torch.tanh, _TANH, square)


def coth_excess(s: Tensor, tanh: Tensor) -> Tensor:
    """``(s coth(s) - 1) / s^2`` from ``s >= 0`` and its tanh, for a hand-written backward pass.

    The derivatives of ``asinh_ratio`` and ``tanh_ratio`` follow from it without cancellation. Near zero it is Lambert's
    continued fraction ``1 / (3 + s^2 / (5 + s^2 / (7 + ...)))``, which at an even number of levels is a lower bound.
    The function decreases, so its closed form at a larger ``s`` is another. The larger bound is the accurate one, and
    choosing it is far quicker than ``torch.where``.
    """
    *odd, tail = torch.arange(3, 2 * _LEVELS[s.dtype] + 2, 2, dtype=s.dtype, device=s.device).unbind()
    square = s * s
    for number in reversed(odd):
        tail = torch.addcdiv(number, square, tail)
    far = s.clamp(min=_FRACTION_BELOW)
    closed = (far / tanh.clamp(min=math.tanh(_FRACTION_BELOW))).sub_(1).div_(far.square_())
    return torch.maximum(tail.reciprocal_(), closed)
