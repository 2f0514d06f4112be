"""Many Busemann functions of hyperbolic space at once, with the sum of their gradients, in ``n x k`` memory.

For ``y`` in the unit ball, with gap ``s``, each is the log of ``E = |y - u|^2 / s``. Its gradient, in the frame carried
from the origin, is the unit vector ``y + (y - u) / E``. So both take one matrix product. Only the first cancels beyond
the conditioning of the problem, when ``y`` is near ``u``, and that one is formed in float64.
"""

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.elementary import dot
from .._numerics.fused import Kernel
from .._numerics.pairwise_sqdist import squared_chords

Saved = tuple[Tensor, ...]


def _ones(points: Tensor) -> Tensor:
    return torch.ones_like(points[:, :1])


def _product_forward(rows: Tensor, columns: Tensor, dtype: torch.dtype) -> tuple[Tensor, Saved]:
    if torch.compiler.is_compiling():
        return (rows @ columns.T).to(dtype), ()
    product = rows.new_empty(len(rows), len(columns), dtype=dtype)
    for block in blocks(len(rows), 4 * len(columns), rows.device):
        product[block] = rows[block] @ columns.T
    return product, ()


_product = Kernel(
    lambda rows, columns, dtype: (rows @ columns.T).to(dtype),
    _product_forward,
    lambda gradient, rows, columns, dtype: (
        (gradient @ columns.to(dtype)).double(),
        (rows.T.to(dtype) @ gradient).T.double(),
    ),
)


def quotients(y: Tensor, gap: Tensor, u: Tensor, dtype: torch.dtype) -> Tensor:
    """``E`` in ``dtype``, for float64 ``(n, dim)``, ``(n, 1)`` and ``(k, dim)``."""
    if dtype == torch.float64:
        return (squared_chords(y, u) + 1e-34) / gap
    # The constant exceeds the rounding of the sum, which therefore stays positive.
    rows = torch.cat([-2 * y, dot(y, y)[:, None] + (1 + 1e-15)], -1) / gap
    return _product(rows, torch.cat([u, _ones(u)], -1), dtype=dtype)


def _combine_formula(a: Tensor, quotient: Tensor, y: Tensor, u: Tensor) -> Tensor:
    return _combine_forward(a, quotient, y, u)[0]


def _combine_forward(a: Tensor, quotient: Tensor, y: Tensor, u: Tensor) -> tuple[Tensor, Saved]:
    q = a / quotient
    total = q.sum(-1, keepdim=True) + a.sum(-1, keepdim=True)
    return total * y - q @ u, (q, total)


def _combine_backward(gradient: Tensor, a: Tensor, quotient: Tensor, y: Tensor, u: Tensor, *saved: Tensor) -> Saved:
    (q, total), on_y = saved, dot(gradient, y)[:, None]
    against_q = torch.addmm(-on_y, gradient, u.T).div_(quotient)
    return on_y - against_q, against_q.mul_(q), total * gradient, -(gradient.T @ q).T


combine = Kernel(_combine_formula, _combine_forward, _combine_backward)
