"""The composite distance on Arb's balls, for the many boundary points that one ``x`` meets."""

from collections.abc import Callable
from fractions import Fraction
from operator import mul
from typing import Any

from flint import arb, arb_mat

from ._balls import Ball, ball
from ._matrix_functions import symmetrise
from ._reading import Array
from ._space_forms import Hyperbolic, PoincareBall
from ._spd import SPD
from ._twins import Space

Height = Callable[[list[Ball]], list[Ball]]
"""From the entries of ``u``, which is made orthonormal, to ``<x,u>``."""


def dot(first: Any, second: Any) -> Ball:
    return sum(map(mul, first, second), arb(0))


def varrho(space: Space) -> list[Ball]:
    if isinstance(space, SPD):
        return [ball(Fraction(2 * j + 1 - space.n, 2)) for j in range(space.n)]
    if isinstance(space, Hyperbolic):
        return [ball(-space._exact_curvature).sqrt() * (space.dim - 1) / 2]
    return [arb(0)]


def on_unit_hyperboloid(space: Hyperbolic, x: Array) -> list[Ball]:
    """``(cosh r, sinh r direction)``, for ``r`` in radii of curvature."""
    c = -space._exact_curvature
    spatial = x * (2 / (1 - c * (x @ x))) if isinstance(space, PoincareBall) else x[1:]
    return [ball(1 + c * (spatial @ spatial)).sqrt(), *(ball(c).sqrt() * ball(entry) for entry in spatial)]


def height(space: Space, x: Array) -> Height:
    """``u -> <x,u>`` for a valid point of fractions, at the working precision."""
    if isinstance(space, SPD):
        return _flag_height(space.n, x)
    if isinstance(space, Hyperbolic):
        time, *spatial = on_unit_hyperboloid(space, x)
        root = ball(-space._exact_curvature).sqrt()
        return lambda u: [-(time - dot(spatial, u) / dot(u, u).sqrt()).log() / root]
    entries = [ball(entry) for entry in x]
    return lambda u: [dot(entries, u) / dot(u, u).sqrt()]


def _flag_height(n: int, x: Array) -> Height:
    matrix = arb_mat(n, n, [ball(entry) for entry in symmetrise(x).flat])

    def half_log_pivots(u: list[Ball]) -> list[Ball]:
        flag = arb_mat(n, n, u)
        turned, gram = _pivots(flag * matrix * flag.transpose()), _pivots(flag * flag.transpose())
        return [(pivot / norm).log() / 2 for pivot, norm in zip(turned, gram, strict=True)]

    return half_log_pivots


def _pivots(matrix: Any) -> list[Ball]:
    """A pivot that rounding has swamped spoils the balls after it, and so asks for more precision."""
    rows, found = matrix.tolist(), []
    while rows:
        (pivot, *top), *rest = rows
        found.append(pivot)
        rows = [[entry - first * above / pivot for entry, above in zip(row, top, strict=True)] for first, *row in rest]
    return found
