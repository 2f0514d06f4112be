"""Targets on Siegel's upper half space."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._numerics.complex_matrices import as_complex
from .._numerics.matrices import diagonal, log_determinant
from .._util.arguments import positive
from ..harmonic import Target
from ..manifolds import Siegel
from ._translate import log_gamma, translate


def berezin(space: Siegel, power: float = 4.0, center: Any = None) -> Target:
    """Berezin's kernel, a smooth bump of height 1 on Siegel's upper half space.

    It is ``(4^n det(Im Z) det(Im C) / |det(Z - conj C)|^2)^power`` for the centre ``C``. That is the product of
    ``cosh(d_j / 2)^(-2 power)`` over the radial coordinates ``d_j`` about the centre. With ``s = power``, its transform
    about the origin is ``(4 pi)^(dim/2)`` times the product of
    ``|Gamma(s - n/2 + i lam_j)|^2 / Gamma(s - (j - 1)/2)^2``.

    Args:
        space: ``Siegel(n)``.
        power: It must exceed ``n / 2``, so that the function is square-integrable.
        center: The point about which the function is radial, of shape ``space.point_shape``; by default the origin.

    Returns:
        A ``Target`` with a known transform. It maps points ``(..., *space.point_shape)`` to values ``(...)``.

    Example:
        >>> z = torch.view_as_real(torch.tensor([[3j, 0], [0, 1j]], dtype=torch.complex128))
        >>> gm.targets.berezin(gm.Siegel(2), 2)(z)  # (4 * 3 / (3 + 1)^2)^2
        tensor(0.5625, dtype=torch.float64)
    """
    if not isinstance(space, Siegel):
        raise TypeError(f"this target lives on Siegel's upper half space, not on {space}")
    s, n = positive("power", power), space.n
    if s <= n / 2:
        raise ValueError(f"power must exceed {n / 2} for the function to be square-integrable, not {power}")
    return translate(space, center, partial(_berezin, s), partial(_berezin_transform, n, s))


def _berezin(s: float, center: Tensor, x: Tensor) -> Tensor:
    first, second = as_complex(center), as_complex(x)
    # Torch's own determinant has wrong second derivatives in forward mode.
    mixed = diagonal(torch.linalg.lu((second - first.conj()) / 2).U).abs().log().sum(-1)
    return torch.exp(s * (log_determinant(first.imag) + log_determinant(second.imag) - 2 * mixed)).to(x.dtype)


def _berezin_transform(n: int, s: float, lam: Tensor) -> Tensor:
    constant = n * (n + 1) / 2 * math.log(4 * math.pi) - 2 * sum(math.lgamma(s - j / 2) for j in range(n))
    return torch.exp(constant + 2 * log_gamma(s - n / 2 + 1j * lam).real.sum(-1))
