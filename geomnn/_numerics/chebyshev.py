"""Many Chebyshev series at once, in one or two variables on [-1, 1]."""

import math
from collections.abc import Callable

import torch
from scipy import fft
from torch import Tensor

from .blocks import blocks


def nodes(least: int, device: torch.device) -> Tensor:
    """The roots of ``T_count``, in descending order, for the first ``count >= least`` with only small prime factors.

    With a factor of 17 or more, MKL's FFT on AVX-512 processors would cost ``coefficients`` one or two digits.
    """
    count = fft.next_fast_len(least)
    index = torch.arange(count - 1, -count, -2, dtype=torch.float64, device=device)
    return (index * (math.pi / (2 * count))).sin()


def coefficients(values: Tensor) -> Tensor:
    """The series that takes ``values`` at the ``nodes``, along the last axis."""
    count = values.shape[-1]
    spectrum = torch.fft.rfft(torch.cat([values, values.flip(-1)], -1))[..., :count]
    phase = torch.arange(count, dtype=values.dtype, device=values.device) * (math.pi / (2 * count))
    series = (spectrum.real * phase.cos() + spectrum.imag * phase.sin()) / count
    series[..., 0] /= 2
    return series


def chop(series: Tensor, floor: float) -> Tensor:
    """Drop the last terms, as far as their size summed over all the series is below ``floor``."""
    needed = (torch.linalg.vector_norm(series, 1, dim=tuple(range(series.ndim - 1))) > floor).nonzero()
    return series[..., : int(needed[-1]) + 1 if len(needed) else 1]


def resolve(
    function: Callable[[Tensor], Tensor], floor: float, limit: int, device: torch.device, least: float = 0
) -> Tensor | None:
    """Series for the functions whose values lie along the last axis, or None if ``limit`` terms do not suffice.

    They are sampled at ``least`` nodes or more.
    """
    count = 128
    while count < least and count <= limit:
        count *= 2
    while count <= limit:
        series = function(nodes(count, device))
        rows = series.view(-1, count)
        for block in blocks(len(rows), count, device):
            rows[block] = coefficients(rows[block])
        series = chop(series, floor)
        if series.shape[-1] <= 0.8 * count:
            return series
        del series, rows
        count *= 2
    return None


def split(series: Tensor) -> Tensor:
    """Rewrite ``sum_k c_k T_k(t)`` as ``sum_ij table_ij T_i(T_p(t)) T_j(t)``, with ``j < p``.

    A series of length n then costs about ``3 sqrt(n)`` elementwise operations and one small matrix product, rather
    than ``2n`` operations. The rewriting repeats ``T_(ip+j) = 2 T_ip T_j - T_(ip-j)``.
    """
    length = series.shape[-1]
    columns = max(2, math.ceil(math.sqrt(2 * length)))
    table = torch.cat([series, series.new_zeros(*series.shape[:-1], -length % columns)], -1).unflatten(
        -1, (-1, columns)
    )
    for row in range(table.shape[-2] - 1, 0, -1):
        table[..., row - 1, 1:] -= table[..., row, 1:].flip(-1)
        table[..., row, 1:] *= 2
    return table


def unsplit(table: Tensor) -> Tensor:
    """The series that ``split`` and ``signed`` made this table of, by ``2 T_ip T_j = T_(ip+j) + T_(ip-j)``."""
    series = signed(table.clone())
    series[..., 1:, 1:] /= 2
    series[..., :-1, 1:] += series[..., 1:, 1:].flip(-1)
    return series.flatten(-2)


def signed(table: Tensor) -> Tensor:
    """A table of coefficients ``(..., i, j)`` put, in place, into the form that ``evaluate`` takes."""
    return table.mul_(signs(table.shape[-2], table).outer(signs(table.shape[-1], table)))


def signs(count: int, like: Tensor) -> Tensor:
    """+1, +1, -1, -1, ...: the signs of ``signed_basis``."""
    return (1 - (torch.arange(count, device=like.device) & 2)).to(like.dtype)


def signed_basis(t: Tensor, count: int) -> Tensor:
    """``signs_k T_k(t)`` for ``k < count``, on a new first axis. The signs make each term one fused operation."""
    if t.requires_grad and torch.is_grad_enabled():
        terms = [torch.ones_like(t), t]
        for k in range(2, count):
            terms.append(torch.addcmul(terms[-2], t, terms[-1], value=2 if k % 2 else -2))
        return torch.stack(terms[:count])
    basis = t.new_empty(max(count, 2), *t.shape)
    rows = basis.unbind()
    rows[0].fill_(1)
    rows[1].copy_(t)
    for k in range(2, count):
        torch.addcmul(rows[k - 2], t, rows[k - 1], value=2 if k % 2 else -2, out=rows[k])
    return basis[:count]


def doubled_basis(t: Tensor, count: int) -> Tensor:
    """``+-T_k(t)`` for ``k < count``, on a new first axis, in three operations for each doubling of ``count``.

    From ``2p`` terms, ``T_(k+2p) = 2 T_p T_(k+p) - T_k`` gives ``p`` more at once, and then another ``p``. The sign is
    minus if ``k // 2`` has an odd number of binary ones, which makes each of those one fused operation.
    """
    basis = torch.stack([torch.ones_like(t), t])
    while (missing := count - len(basis)) > 0:
        first, second = basis.chunk(2)
        stride = second[0]
        quarters = [basis, torch.addcmul(first[:missing], stride, second[:missing], value=-2)]
        if (missing := missing - len(first)) > 0:
            quarters.append(torch.addcmul(second[:missing], stride, quarters[1][:missing], value=2))
        basis = torch.cat(quarters)
    return basis[:count]


def _doubled_sign(k: int) -> int:
    return -1 if (k // 2).bit_count() % 2 else 1


def evaluate(table: Tensor, inner: Tensor, outer: Tensor | None = None) -> Tensor:
    """``sum_ij table_ij T_i(outer) T_j(inner)``; without ``outer``, the series that ``split`` rewrote.

    Maps a ``signed`` table ``(parts, series, i, j)`` and arguments ``(series, n)`` to ``(parts, series, n)``.
    """
    return (_term_by_term if inner.is_cpu else _by_doubling)(table, inner, outer)


def _by_doubling(table: Tensor, inner: Tensor, outer: Tensor | None) -> Tensor:
    """Few and large operations, as an accelerator needs."""
    parts, _, rows, columns = table.shape
    if outer is None:
        across = doubled_basis(inner, columns + 1)
        down = doubled_basis(across[columns] * _doubled_sign(columns), rows)
    else:
        across, down = doubled_basis(torch.stack([inner, outer]), max(rows, columns)).unbind(1)
    changes = [_doubled_sign(k) * (1 - (k & 2)) for k in range(max(rows, columns))]
    change = torch.tensor(changes, dtype=table.dtype, device="cpu").to(table.device, non_blocking=True)
    table = table * change[:rows].outer(change[:columns])
    sums = table.transpose(0, 1).flatten(1, 2) @ across[:columns].transpose(0, 1)
    return (sums.unflatten(1, (parts, rows)) * down[:rows].transpose(0, 1)[:, None]).sum(2).transpose(0, 1)


def _term_by_term(table: Tensor, inner: Tensor, outer: Tensor | None) -> Tensor:
    """The least arithmetic, on operands that fit in a processor's cache."""
    parts, _, rows, columns = table.shape
    basis = signed_basis(inner, columns + (outer is None))
    if outer is None:
        outer = basis[columns] * (1 - (columns & 2))
    sums = table.transpose(0, 1).flatten(1, 2) @ basis[:columns].transpose(0, 1)
    terms = sums.unflatten(1, (parts, rows)).permute(2, 1, 0, 3).unbind()
    # Clenshaw's recurrence for the signed basis.
    first, second = terms[-1], None
    for k in range(rows - 2, -1, -1):
        term = torch.addcmul(terms[k], outer, first, value=1 if k == 0 else -2 if k % 2 else 2)
        first, second = term if second is None else term.add_(second), first
    return first
