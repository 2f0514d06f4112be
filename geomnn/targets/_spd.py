"""Targets on SPD matrices."""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._util.arguments import positive
from ..harmonic import Target
from ..manifolds import SPD
from ._translate import log_gamma, translate


def wishart(space: SPD, power: float = 2.0, center: Any = None) -> Target:
    """``(det(y) exp(n - tr y))^power`` with ``y = center^-1 x``: a Wishart density, scaled to height one."""
    if not isinstance(space, SPD):
        raise TypeError(f"this target lives on SPD matrices, not on {space}")
    s, n = positive("power", power), space.n
    if s <= (n - 1) / 4:
        raise ValueError(f"power must exceed {(n - 1) / 4} for the function to be square-integrable, not {power}")
    return translate(space, center, partial(_wishart, space, s), partial(_wishart_transform, n, s))


def _wishart(space: SPD, s: float, center: Tensor, x: Tensor) -> Tensor:
    ratio = space._log_determinant(x) - space._log_determinant(center)
    trace = x.flatten(-2) @ torch.linalg.inv(center).flatten()
    return torch.exp(s * (ratio + space.n - trace))


def _wishart_transform(n: int, s: float, lam: Tensor) -> Tensor:
    logs = s + (0.5j * lam - s) * math.log(s) + log_gamma(s - (n - 1) / 4 - 0.5j * lam)
    return (2 * math.pi) ** (n * (n - 1) / 4) * logs.sum(-1).exp()
