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


def _with_ones(points: Tensor) -> Tensor:
    return torch.cat([points, torch.ones_like(points[:, :1])], -1)


def _thin_product(table: Tensor, columns: Tensor) -> Tensor:
    """``table @ columns``. With fewer than 16 columns, MKL is three times quicker at the transposed product."""
    return (columns.T @ table.T).T.contiguous()


def _factors(y: Tensor, gap: Tensor, u: Tensor) -> tuple[Tensor, Tensor]:
    """``E = rows @ columns.T``. The constant exceeds the rounding of that sum, which therefore stays positive."""
    return torch.cat([y, dot(y, y)[:, None] + (1 + 1e-15)], -1) / gap, _with_ones(-2 * u)


def _quotients_formula(y: Tensor, gap: Tensor, u: Tensor, dtype: torch.dtype) -> Tensor:
    rows, columns = _factors(y, gap, u)
    return (rows @ columns.T).to(dtype)


def _quotients_forward(y: Tensor, gap: Tensor, u: Tensor, dtype: torch.dtype) -> tuple[Tensor, Saved]:
    rows, columns = _factors(y, gap, u)
    if torch.compiler.is_compiling():
        return (rows @ columns.T).to(dtype), (rows, columns)
    product, right = rows.new_empty(len(rows), len(columns), dtype=dtype), columns.T.contiguous()
    for block in blocks(len(rows), 4 * len(columns), rows.device):
        product[block] = rows[block] @ right
    return product, (rows, columns)


def _quotients_backward(
    gradient: Tensor, y: Tensor, gap: Tensor, u: Tensor, rows: Tensor, columns: Tensor, dtype: torch.dtype
) -> Saved:
    sums = _thin_product(gradient, columns.to(dtype)).double().div_(gap)
    to_u = -2 * (rows[:, :-1].to(dtype).T @ gradient).T.double()
    return torch.addcmul(sums[:, :-1], y, sums[:, -1:], value=2), -dot(sums, rows)[:, None], to_u


_quotients = Kernel(_quotients_formula, _quotients_forward, _quotients_backward)


def quotients(y: Tensor, gap: Tensor, u: Tensor, dtype: torch.dtype) -> Tensor:
    """``E`` in ``dtype``, for float64 ``(n, dim)``, ``(n, 1)`` and ``(k, dim)``."""
    if dtype == torch.float64:
        return (squared_chords(y, u) + 1e-34) / gap
    return _quotients(y, gap, u, dtype=dtype)


def _combine_formula(a: Tensor, quotient: Tensor, y: Tensor, u: Tensor) -> Tensor:
    return _combine_forward(a, quotient, y, u)[0]


def _combine_forward(a: Tensor, quotient: Tensor, y: Tensor, u: Tensor) -> tuple[Tensor, Saved]:
    total = a.sum(-1, keepdim=True)
    sums = _thin_product(a / quotient, _with_ones(u))
    total = total + sums[:, -1:]
    return total * y - sums[:, :-1], (total,)


def _combine_backward(gradient: Tensor, a: Tensor, quotient: Tensor, y: Tensor, u: Tensor, total: Tensor) -> Saved:
    """It makes only the two tables that it returns. Dividing again costs less than keeping the table ``q``."""
    q, on_y = a / quotient, dot(gradient, y)[:, None]
    to_u = -(gradient.T @ q).T
    against_q = (torch.cat([gradient, -on_y], -1) @ _with_ones(u).T).div_(quotient)
    to_quotient = q.mul_(against_q)
    return torch.sub(on_y, against_q, out=against_q), to_quotient, total * gradient, to_u


combine = Kernel(_combine_formula, _combine_forward, _combine_backward)
