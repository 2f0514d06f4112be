"""Complex arrays, which a caller gives and gets as pairs of real numbers on a last axis."""

from typing import Any

import numpy as np

from ._arb import Ball
from ._input import ROUNDING_ALLOWANCE, Array, pivots
from ._precision import mp

_join = np.frompyfunc(lambda real, imag: mp.mpc(real, imag), 2, 1)
_split = np.frompyfunc(lambda entry: (entry.real, entry.imag), 1, 2)


def as_complex(pairs: Array) -> Array:
    return _join(pairs[..., 0], pairs[..., 1])


def as_pairs(z: Array) -> Array:
    return np.stack(_split(z), -1)


def real_form(pairs: Array) -> Array:
    """The matrix of twice the size with a block ``[[a, -b], [b, a]]`` for each entry. It needs no rounding."""
    return np.kron(pairs[..., 0], np.eye(2, dtype=object)) + np.kron(pairs[..., 1], np.array([[0, -1], [1, 0]], object))


def unitary_fault(u: Array) -> str | None:
    """Why these fractions are not a unitary matrix, or the rounding of one."""
    gram = real_form(u) @ real_form(u).T
    if abs(gram - np.eye(len(gram), dtype=object)).max() > 2 * ROUNDING_ALLOWANCE or pivots(gram)[-1] == 0:
        return "must be a unitary matrix"
    return None


def arb_matrix(entries: list[Ball], n: int) -> Any:
    """Arb's complex matrix from the real and imaginary parts of its entries in turn."""
    from flint import acb, acb_mat

    return acb_mat(n, n, [acb(*pair) for pair in zip(entries[::2], entries[1::2], strict=True)])


def arb_pivots(matrix: Any) -> list[Ball]:
    """Of a symmetric or Hermitian matrix. One that rounding has swamped spoils the balls after it."""
    rows, found = matrix.tolist(), []
    while rows:
        (pivot, *top), *rest = rows
        found.append(pivot.real)
        rows = [[entry - first * above / pivot for entry, above in zip(row, top, strict=True)] for first, *row in rest]
    return found
