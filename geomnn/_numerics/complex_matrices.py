"""Three forms of a complex matrix: complex numbers, pairs of reals on a last axis, and a real matrix of twice the size.

Points are stored as pairs. Complex numbers are the quickest to compute with, but the compiler has no code for them. In
the real form each entry ``a + ib`` is the block ``[[a, -b], [b, a]]``. That respects sums, products, the conjugate
transpose and Cholesky's factor, and repeats each eigenvalue.
"""

import torch
from torch import Tensor

from .fused import is_traced
from .matrices import entries_first, is_small


def as_complex(pairs: Tensor) -> Tensor:
    """From ``(..., n, n, 2)`` in any real dtype to complex128."""
    return torch.complex(*pairs.double().unbind(-1))


def as_pairs(matrix: Tensor) -> Tensor:
    """The inverse of ``as_complex``, as a new tensor."""
    return torch.stack([matrix.real, matrix.imag], -1).contiguous()


def embed(pairs: Tensor) -> Tensor:
    """From ``(..., n, n, 2)`` to the real form ``(..., 2n, 2n)``, in the same dtype."""
    real, imag = pairs.unbind(-1)
    return torch.stack([torch.stack([real, -imag], -1), torch.stack([imag, real], -1)], -3).flatten(-2).flatten(-3, -2)


def unembed(matrix: Tensor) -> Tensor:
    """The pairs whose real form is nearest to ``matrix``."""
    half = matrix / 2
    return torch.stack(
        [half[..., ::2, ::2] + half[..., 1::2, 1::2], half[..., 1::2, ::2] - half[..., ::2, 1::2]], -1
    ).contiguous()


def working_form(real: Tensor, imag: Tensor) -> Tensor:
    """``real + i imag`` for the functions of ``matrices`` and ``eigen``: complex, or in real form under a tracer."""
    if is_traced():
        return embed(torch.stack([real, imag], -1))
    matrix = torch.complex(real, imag)
    return entries_first(matrix).contiguous().movedim((0, 1), (-2, -1)) if is_small(matrix) else matrix


def parts(matrix: Tensor) -> tuple[Tensor, ...]:
    """The inverse of ``working_form``."""
    return (matrix.real, matrix.imag) if matrix.is_complex() else unembed(matrix).unbind(-1)
