"""The spherical functions of rank one, for a root of length one, and of flat space as their limit.

At distance ``r`` in real hyperbolic space of dimension ``d``, Mehler's integral reads

    phi = C (r/2) / sinh(r/2) * cosh(r/2)^(2 - d) * int_-1^1 (1 - q^2)^((d - 3)/2) cos(lam r s) ds,

with ``q = sinh(r s/2) / sinh(r/2)``, and ``C`` such that ``phi = 1`` at ``r = 0``. No factor grows with ``d`` or
``r``, so none overflows. The cost is linear in ``lam r``, where the boundary integral costs ``exp(r)``.

If the double of the root has multiplicity ``m2``, the integrand gains Koornwinder's factor

    cosh(r)^(-m2/2) 2F1(m2/2, 1 - m2/2; (d - 1)/2; z),    z = (cosh r - cosh rs) / (2 cosh r) < 1/2.

All is written in ``r^2``, which unlike ``r`` has derivatives in the point at the origin.
"""

import math

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.quadrature import Rule, height_rule
from .._numerics.smooth import cos_of_root, sin_ratio, sinh_ratio

# SciPy takes some seconds to find the Gauss nodes for this phase, and the time grows as its square.
_LARGEST_PHASE = 3e4
# From this dimension on the integrand is so flat at its ends that the midpoint rule converges as quickly as Gauss's,
# whose weights would overflow in a few hundred dimensions.
_MIDPOINT_FROM = 32


def spherical_function(dim: int, lam: Tensor, sqdist: Tensor, c: float | Tensor, double: int = 0) -> Tensor:
    """``phi_lam`` from float64 input. ``c`` is the squared length of the root, and zero in flat space."""
    sqphase, square = torch.broadcast_tensors(lam * (lam * sqdist), c * sqdist)
    if dim == 1 or sqphase.numel() == 0:
        return cos_of_root(sqphase)
    largest_phase, farthest = (math.sqrt(each.detach().max()) for each in (sqphase, square))
    if not largest_phase <= _LARGEST_PHASE:
        raise ValueError(f"frequency times distance is {largest_phase:.3g}; the spherical function is limited to 3e4")
    if dim == 3 and not double:
        # The integrand is a plain cosine, and SciPy's Gauss-Legendre weights would cost two or three digits.
        return sin_ratio(sqphase) / sinh_ratio(square)
    make_rule, density = (_gauss_rule, _gauss_density) if dim < _MIDPOINT_FROM else (_midpoint_rule, _midpoint_density)
    # A double root brings the singularities twice as near.
    s, weights = make_rule(dim, largest_phase, farthest * (2 if double else 1)).to(sqphase.device)
    sqphases, squares = sqphase.reshape(-1, 1), square.reshape(-1, 1)
    values = []
    for block in blocks(len(sqphases), len(s), sqphase.device):
        sqhalf = squares[block] / 4
        ratio = sinh_ratio(sqhalf)
        amplitude = torch.exp((1 - dim / 2) * torch.log1p(sqhalf * ratio**2)) / ratio
        integrand = density(dim, sqhalf, s) * cos_of_root(sqphases[block] * s**2)
        if double:
            integrand = integrand * _double_root_factor(dim, double, sqhalf, s)
        values.append(amplitude[:, 0] * (integrand @ weights))
    return torch.cat(values).reshape(sqphase.shape)


def _double_root_factor(dim: int, double: int, sqhalf: Tensor, s: Tensor) -> Tensor:
    """The hypergeometric series is cut where its terms are below rounding at ``z = 1/2``."""
    series = [1.0]
    while abs(series[-1]) * 2.0 ** -len(series) > 2**-56:
        k = len(series) - 1
        series.append(series[-1] * (k + double / 2) * (k + 1 - double / 2) / ((k + (dim - 1) / 2) * (k + 1)))
    cosh = 1 + 2 * sqhalf * sinh_ratio(sqhalf) ** 2
    z = sqhalf * (1 - s**2) * sinh_ratio(sqhalf * (1 + s) ** 2) * sinh_ratio(sqhalf * (1 - s) ** 2) / cosh
    total = torch.zeros_like(z)
    for coefficient in reversed(series):
        total = total * z + coefficient
    return total * cosh ** (-double / 2)


def _gauss_rule(dim: int, phase: float, distance: float) -> Rule:
    """For the weight ``(1 - s^2)^((dim - 3)/2)``. The count is empirical, apart from ``phase / 2``."""
    return height_rule(dim, int(phase / 2 + 6 * phase ** (1 / 3) + 6 * math.sqrt(distance) + dim + 12))


def _gauss_density(dim: int, sqhalf: Tensor, s: Tensor) -> Tensor:
    """``((1 - q^2) / (1 - s^2))^((dim - 3)/2)``, in a form that does not cancel at the ends."""
    whole = sinh_ratio(sqhalf)
    smooth = (sinh_ratio(sqhalf * (1 + s) ** 2) / whole) * (sinh_ratio(sqhalf * (1 - s) ** 2) / whole)
    return smooth ** ((dim - 3) / 2)


def _midpoint_rule(dim: int, phase: float, distance: float) -> Rule:
    """On ``(0, 1)``, since the integrand is even, with equal weights that hold the constant ``C``.

    By Poisson's summation formula the error is the spherical function itself, at the phase ``2 pi count - phase``.
    That is below ``1e-17 phi_0`` past the bandwidth here. Its first term comes from the Gaussian decay in high
    dimensions; its second from the decay as ``Gamma(dim/2) (lam tanh(distance/2))^((1 - dim)/2)`` in dimension 32.
    """
    bandwidth = 10 * math.sqrt(dim) + 80 * (distance + 2)
    count = math.ceil((phase + bandwidth) / (2 * math.pi))
    s = (torch.arange(count, dtype=torch.float64) + 0.5) / count
    return Rule(s, torch.ones_like(s) / _midpoint_density(dim, s.new_zeros(()), s).sum())


def _midpoint_density(dim: int, sqhalf: Tensor, s: Tensor) -> Tensor:
    """``(1 - q^2)^((dim - 3)/2)``. Through ``log1p``, its rounding error does not grow with the dimension."""
    q = s * sinh_ratio(sqhalf * s**2) / sinh_ratio(sqhalf)
    return torch.exp((dim - 3) / 2 * torch.log1p(-(q**2)))
