"""The heat kernel of a space of rank one, with a small relative error at every distance and time.

Let the root have length one and multiplicity ``m``, and its double the multiplicity ``m2``. In dimension ``N``,

    h(r) = (4 pi t)^(-N/2) exp(-r^2/4t - varrho^2 t) (r / sinh r)^(m/2) (2r / sinh 2r)^(m2/2) exp(f(r)),

where the correction ``f`` varies slowly and vanishes with ``t``. It is kept as a Chebyshev series in
``log(1 + r^2/4)``, so it is quick and has every derivative at ``r = 0``. Its values come from the inverse Abel
transform of the Gaussian ``F = exp(-r^2/4t)``. With ``D = -d/d(cosh r)``:

1. In an odd dimension, ``h`` is a multiple of ``D^(m/2) F``.
2. In an even one, it is a half-integral in ``cosh r`` of ``D^(N/2) F``. On the plane that is McKean's formula.
3. With a double root, the last ``(m2 + 1)/2`` derivatives and the half-integral are in ``cosh 2r``.

``F`` is completely monotone in ``cosh r``, so every sum below has positive terms and none cancels.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.polynomial.chebyshev import chebval
from scipy import fft, special
from torch import Tensor

from .._numerics.fused import is_differentiated
from .._numerics.smooth import sinh_ratio
from .._util.arguments import positive
from ._roots import Array, RankOne

# Past this dimension the series takes seconds to make.
_LARGEST_DIM = 1024
# sinh overflows soon after this, in the smallest radius of curvature, and the kernel is then below 1e-300.
_FARTHEST = 700.0
# exp(-760) is zero in float64, and exp(-40) is below its rounding.
_UNDERFLOW, _EFOLDS = 760.0, 40.0
# Below this time, in squared radii of curvature, the correction is below rounding in every dimension.
_SHORTEST = 1e-25


class _Series(NamedTuple):
    """Chebyshev coefficients in ``log(1 + r^2/4)``, for ``r^2`` from zero to ``limit``."""

    coefficients: tuple[float, ...]
    limit: float

    @classmethod
    def of(cls, function: Callable[[Array], Array], limit: float, dim: int) -> "_Series":
        """The count is empirical. The series is cut at the rounding of the values, which grows with ``dim``."""
        span = math.log1p(limit / 4)
        count = 24 + int(16 * span)
        nodes = np.cos((np.arange(count) + 0.5) * (math.pi / (2 * count))) ** 2
        values = function(2 * np.sqrt(np.expm1(span * nodes)))
        series = fft.dct(values) / count
        series[0] /= 2
        needed = np.flatnonzero(abs(series) > 2**-53 * max(dim / 2, abs(values).max()))
        return cls(tuple(series[: 1 + needed.max(initial=0)].tolist()), limit)

    def at(self, r: Array) -> Array:
        return np.asarray(chebval(np.log1p(r**2 / 4) * (2 / math.log1p(self.limit / 4)) - 1, self.coefficients), float)


def read_time(time: float) -> float:
    """A positive number. A tensor that is differentiated is refused, since its derivative would be lost."""
    if isinstance(time, Tensor) and (time.numel() != 1 or is_differentiated(time)):
        raise ValueError("time must be one number without a gradient; the heat kernel is differentiable in x and y")
    return positive("time", time)


def heat_kernel(root: RankOne, time: float, sqdist: Tensor) -> Tensor:
    """The kernel of ``exp(time * Laplacian)`` from the squared distance. It is computed in float64."""
    length, m, m2 = root
    precise = sqdist.double()
    # Flat space and real dimension 3 need no correction, so there the time may be a tensor.
    is_closed_form = length == 0 or (m in (0, 2) and m2 == 0)
    if isinstance(time, Tensor) and is_closed_form:
        time = time.double()
        logarithm = time.log()
    else:
        time = read_time(time)
        logarithm = math.log(time)
    exponent = precise / (-4 * time) - (root.varrho**2 * time + root.dim / 2 * (logarithm + math.log(4 * math.pi)))
    if length == 0:
        return exponent.exp().to(sqdist.dtype)

    coefficients, limit = ((0.0,), _FARTHEST**2) if is_closed_form else _constant_correction(length, m, m2, time)
    unbounded = length**2 * precise
    square = unbounded.clamp(max=limit)
    exponent = exponent - m / 2 * sinh_ratio(square).log()
    if m2:
        exponent = exponent - m2 / 2 * sinh_ratio(4 * square).log()
    if coefficients != (0.0,):
        exponent = exponent + _clenshaw(coefficients, torch.log1p(square / 4) * (2 / math.log1p(limit / 4)) - 1)
    return torch.where(unbounded > limit, -math.inf, exponent).exp().to(sqdist.dtype)


def _clenshaw(coefficients: tuple[float, ...], x: Tensor) -> Tensor:
    first, second = torch.zeros_like(x), torch.zeros_like(x)
    for coefficient in coefficients[:0:-1]:
        first, second = torch.addcmul(coefficient - second, x, first, value=2), first
    return torch.addcmul(coefficients[0] - second, x, first)


def _constant_correction(length: float, m: int, m2: int, time: float) -> tuple[tuple[float, ...], float]:
    """``torch.compile`` cannot trace the making of the series, so it calls this and keeps the result."""
    coefficients, limit = _correction(RankOne(length, m, m2), time)
    return coefficients, limit


_constant_correction._dynamo_marked_constant = True  # type: ignore[attr-defined]


@functools.lru_cache(maxsize=256)
def _correction(root: RankOne, time: float) -> _Series:
    """``f``, as far out as the kernel can be above the smallest float64."""
    if root.dim > _LARGEST_DIM:
        raise ValueError(f"the heat kernel is limited to dimension {_LARGEST_DIM}, and this space has {root.dim}")
    _, m, m2 = root
    t, farthest = root.length**2 * time, _FARTHEST / (2 if m2 else 1)
    # Neither the first factor of the kernel nor exp(f) makes up for more than this.
    efolds = _UNDERFLOW + root.dim * (max(0, -math.log(time) / 2) + math.log(farthest + t))
    if t < _SHORTEST or root.varrho**2 * time > efolds:
        return _Series((0.0,), farthest**2)
    limit = min(farthest**2, 4 * t * efolds)
    derivatives = functools.partial(_derivatives, t, (m + (not m2)) // 2, (m2 + 1) // 2)
    if root.dim % 2:
        return _Series.of(derivatives, limit, root.dim)
    integrand = _Series.of(derivatives, limit + 4 * t * _EFOLDS, root.dim)
    return _Series.of(functools.partial(_half_integral, t, m, m2, integrand), limit, root.dim)


def _derivatives(t: float, plain: int, doubled: int, r: Array) -> Array:
    """The log of ``(D / cosh r)^doubled D^plain F`` over its leading term in ``t``.

    That term is ``F (r / (2t sinh r))^(plain + doubled) / cosh(r)^doubled``.
    """
    logs = _plain_derivatives(t, plain + doubled, r)
    # The coefficients of the Bessel polynomial expand the power of D / cosh r.
    terms = [
        math.log(math.perm(doubled - 1 + k, 2 * k) // math.factorial(k) if k else 1)
        + k * np.log(t * np.tanh(r) / r)
        + logs[-1 - k]
        for k in range(max(doubled, 1))
    ]
    return special.logsumexp(terms, 0)


def _plain_derivatives(t: float, order: int, r: Array) -> Array:
    """The logs of ``D^n F`` over ``F (r / (2t sinh r))^n``, in a row for each ``n`` up to ``order``.

    ``D log F = int_0^inf (cosh r + cosh y)^-1 dy / 2t``, whose derivatives are integrals of the higher powers.
    Leibniz's rule for ``DF = F D log F`` then gives each order from the lower ones.
    """
    # Farther out the integrands only gain a longer plateau of height one.
    near = np.minimum(r, _EFOLDS + math.log(order))
    step = min(0.25, 0.8 / math.sqrt(order))
    y = np.arange(step / 2, near.max() + _EFOLDS, step)
    quotient = 1 / (1 + (np.sinh(y / 2) / np.cosh(near / 2)[:, None]) ** 2)
    first = r / np.tanh(r / 2)
    # Row k holds log(D^(k + 1) log F / (D log F)^(k + 1) / k!).
    slopes, logs, power = np.zeros((order, len(r))), np.zeros((order + 1, len(r))), quotient
    for k in range(1, order):
        power = power * quotient
        slopes[k] = np.log((step * power.sum(1) + (r - near)) / first) + k * np.log(2 * t / first)
        falling = np.concatenate([[0], np.log(np.arange(k, 0, -1)).cumsum()])
        logs[k + 1] = special.logsumexp(falling[:, None] + slopes[: k + 1] + logs[k::-1], 0)
    return logs


def _half_integral(t: float, m: int, m2: int, derivatives: _Series, r: Array) -> Array:
    """``f`` in an even dimension, from an integral over ``s > r`` with the weight ``(cosh ks - cosh kr)^(-1/2)``.

    Putting ``s^2 = r^2 + v^2`` leaves an even analytic function of ``v``, for which the midpoint rule is exact to
    rounding. Its step resolves the peak at ``v = 0`` and the singularity at ``kv = i pi``.
    """
    k, doubled = (2 if m2 else 1), (m2 + 1) // 2
    plain = (m + m2 + 1) // 2 - doubled
    step = min(0.4 / k, 0.6 / math.sqrt(1 / t + plain + 4 * doubled))
    v = np.arange(step / 2, math.sqrt(4 * t * _EFOLDS), step)[:, None]
    s = np.hypot(r, v)
    gap = v**2 / (s + r)
    logs = derivatives.at(s) - v**2 / (4 * t) - (m / 2 + m2) * gap
    logs += m / 2 * _damped(r) + m2 / 2 * _damped(2 * r) - plain * _damped(s) - doubled * _damped(2 * s)
    logs += _damped(k * s) - (_damped(k * (s + r) / 2) + _damped(k * gap / 2)) / 2
    return special.logsumexp(logs, 0, step / math.sqrt(math.pi * t))


def _damped(z: Array) -> Array:
    """``log(sinh(z) / z) - z``."""
    return np.log(np.expm1(-2 * z) / (-2 * z))
