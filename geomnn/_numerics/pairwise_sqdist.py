"""All squared distances between two sets of vectors, by matrix products that do not cancel.

``|x|^2 + |y|^2 - 2 x.y`` loses every digit inside a tight cluster. So each vector is cut into pieces of about 24 bits
on common grids, whose products and sums are exact in float64, and only the product of the last, tiny pieces rounds.
The cost does not depend on the data, and nothing is ``n x m x d``.
"""

import math

import torch
from torch import Tensor

from .elementary import dot, variation
from .fused import is_differentiated

_EPSILON = torch.finfo(torch.float64).eps


class Chords:
    """``|x_i - y_j|^2`` in float64 for ``(..., n, d)`` and ``(..., m, d)``, with no gradient.

    The error is about 1e-23 of the largest squared norm for float32 input, and 1e-37 for float64 input. Equal vectors
    give zero.
    """

    def __init__(self, x: Tensor, y: Tensor) -> None:
        levels = 4 if x.dtype == torch.float64 else 2
        batch = torch.broadcast_shapes(x.shape[:-2], y.shape[:-2])
        x, y = (points.detach().double().expand(*batch, -1, -1) for points in (x, y))
        step = 2.0 ** (math.ceil(math.log2(x.shape[-1]) / 2) - 25)
        unit = torch.exp2(torch.maximum(_largest_norm(x), _largest_norm(y)).log2().ceil()) * 2.0**-25
        units = [unit * step**level for level in range(levels - 1)]
        self._rows = [torch.cat([left, own, torch.ones_like(own)], -1) for left, _, own in _factors(x, units)]
        self._columns = [torch.cat([-2 * right, torch.ones_like(own), own], -1) for _, right, own in _factors(y, units)]

    def __call__(self, rows: slice) -> Tensor:
        total = self._rows[0][..., rows, :] @ self._columns[0].mT
        for left, right in zip(self._rows[1:], self._columns[1:], strict=True):
            total += left[..., rows, :] @ right.mT
        return total.relu_()


def _largest_norm(x: Tensor) -> Tensor:
    norms = torch.linalg.vector_norm(x, dim=-1, keepdim=True).nan_to_num(0.0, 0.0)
    return torch.nn.functional.pad(norms, (0, 0, 0, 1), value=1e-100).amax(-2, keepdim=True)


def _factors(x: Tensor, units: list[Tensor]) -> list[tuple[Tensor, Tensor, Tensor]]:
    """For each level, the pieces, the partners whose products with them are of that size, and ``x``'s own product."""
    pieces, tails, factors = [], [x], []
    for unit in units:
        pieces.append((tails[-1] / unit).round() * unit)
        tails.append(tails[-1] - pieces[-1])
        left, right = torch.cat(pieces, -1), torch.cat(pieces[::-1], -1)
        factors.append((left, right, dot(left, right)[..., None]))
    left, right = torch.cat([*pieces, tails[-1]], -1), torch.cat(tails[::-1], -1)
    # Less its own rounding error, so that equal vectors come out at or below zero.
    terms = left * right
    return [*factors, (left, right, (terms - 8 * _EPSILON * terms.abs()).sum(-1, keepdim=True))]


def squared_chords(x: Tensor, y: Tensor) -> Tensor:
    """The values of ``Chords``, with the derivatives of the plain expansion."""
    exact = Chords(x, y)(slice(None))
    if not is_differentiated(x, y):
        return exact
    x, y = x.double(), y.double()
    plain = dot(x, x)[..., :, None] + dot(y, y)[..., None, :] - 2 * x @ y.mT
    return exact + variation(plain)
