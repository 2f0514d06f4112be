"""Small operations for which torch has no quick form."""

from collections.abc import Iterable

import torch
from torch import Tensor

# This many factors from 1e-35 to 1e35 cannot leave the range of float64.
_FACTORS_BETWEEN_RESCALINGS = 8
# Two to this power, and its reciprocal, are normal float64 numbers.
_LARGEST_EXPONENT = 1000


def dot(x: Tensor, y: Tensor) -> Tensor:
    """The inner product over the last axis. Torch reduces a very short axis slowly, so that is unrolled."""
    if x.shape[-1] > 4:
        return (x * y).sum(-1)
    total = x[..., 0] * y[..., 0]
    for axis in range(1, x.shape[-1]):
        total = torch.addcmul(total, x[..., axis], y[..., axis])
    return total


def long_product(first: Tensor, factors: Iterable[Tensor | float], power: int = 0) -> Tensor:
    """The product of float64 tensors and ``2^power``. It overflows or underflows only if the result does.

    Powers of two are set aside as it goes, which changes no digit; a sum of logarithms would lose two or three.
    """
    product, exponent = first, None
    for count, factor in enumerate(factors, 1):
        product = product * factor
        if count % _FACTORS_BETWEEN_RESCALINGS == 0:
            shift = product.detach().abs().log2().round().clamp(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
            product = product * torch.exp2(-shift)
            exponent = shift if exponent is None else exponent + shift
    if exponent is None and abs(power) <= _LARGEST_EXPONENT:
        return product * 2.0**power
    exponent = product.new_full((), power) + (0 if exponent is None else exponent)
    half = (exponent / 2).floor()
    for part in (half, exponent - half):
        product = product * torch.exp2(part.clamp(-_LARGEST_EXPONENT, _LARGEST_EXPONENT))
    return product


def cis(phase: Tensor) -> Tensor:
    """``exp(i phase)``. Torch vectorises the real cosine and sine, but not the complex exponential."""
    return torch.complex(phase.cos(), phase.sin())


def real_product(left: Tensor, right: Tensor) -> Tensor:
    """The real part of ``left @ right`` for complex ``(..., k)`` and ``(k, n)``, at half the cost."""
    pairs = torch.stack([right.real, -right.imag], 1).flatten(0, 1)
    return torch.view_as_real(left).flatten(-2) @ pairs


def join_parts(parts: Tensor) -> Tensor:
    """Values from a first axis that holds their real part and, if it has length two, their imaginary part."""
    return parts[0] if len(parts) == 1 else torch.complex(parts[0], parts[1])


def distinct_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct rows of ``(n, ...)`` and each row's index among them; far quicker than ``unique(dim=0)``."""
    label = torch.zeros(len(rows), dtype=torch.long, device=rows.device)
    for column in rows.flatten(1).T:
        values, rank = column.unique(return_inverse=True)
        label = (label * len(values) + rank).unique(return_inverse=True)[1]
    distinct = rows.new_empty(int(label.max()) + 1, *rows.shape[1:])
    distinct[label] = rows
    return distinct, label


def variation(value: Tensor) -> Tensor:
    """Zero, with the derivatives of ``value``."""
    return value - value.detach()
