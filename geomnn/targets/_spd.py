"""Targets on real and complex positive definite matrices."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._util.arguments import positive
from ..harmonic import Target
from ..manifolds import AffineInvariant
from ._translate import log_gamma, translate


def wishart(space: AffineInvariant, power: float = 2.0, center: Any = None) -> Target:
    """A Wishart density, scaled to height 1, on positive definite matrices.

    It is ``(det(y) exp(n - tr y))^power`` with ``y = center^-1 x``. Let ``s = power``, and let ``k`` be ``(n - 1) / 4``
    on ``SPD`` and twice that on ``HPD``. The transform about the identity is the product of
    ``(2 pi)^k Gamma(s - k - i lam_j / 2) s^(i lam_j / 2 - s) e^s``.

    Args:
        space: ``SPD(n)`` or ``HPD(n)``.
        power: It must exceed ``k``, so that the function is square-integrable.
        center: The point about which the function is radial, of shape ``space.point_shape``; by default the origin.

    Returns:
        A ``Target`` with a known transform. It maps points ``(..., *space.point_shape)`` to values ``(...)``.

    Example:
        >>> x = torch.view_as_real(torch.tensor([[2, 1j], [-1j, 1]], dtype=torch.complex128))
        >>> gm.targets.wishart(gm.HPD(2), 1)(x)  # exp(2 - 3)
        tensor(0.3679, dtype=torch.float64)
    """
    if not isinstance(space, AffineInvariant):
        raise TypeError(f"this target lives on SPD or HPD matrices, not on {space}")
    s, k = positive("power", power), (space.dim - space.n) / (2 * space.n)
    if s <= k:
        raise ValueError(f"power must exceed {k} for the function to be square-integrable, not {power}")
    return translate(space, center, partial(_wishart, space, s), partial(_wishart_transform, k, s))


def _wishart(space: AffineInvariant, s: float, center: Tensor, x: Tensor) -> Tensor:
    ratio = space._log_determinant(x) - space._log_determinant(center)
    trace = x.flatten(-center.ndim) @ space._inverse(center).flatten()
    return torch.exp(s * (ratio + space.n - trace))


def _wishart_transform(k: float, s: float, lam: Tensor) -> Tensor:
    logs = k * math.log(2 * math.pi) + s + (0.5j * lam - s) * math.log(s) + log_gamma(s - k - 0.5j * lam)
    return logs.sum(-1).exp()
