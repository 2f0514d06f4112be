"""The Plancherel and volume densities of a root system, to rounding wherever they are within range.

The Plancherel density is the product of Gindikin and Karpelevich. For an indivisible positive root ``alpha``, let ``m``
and ``m2`` be the multiplicities of ``alpha`` and ``2 alpha``, and ``d = m + m2``. With

    G(s) = 2^s Gamma((m/2 + 1 + s)/2) Gamma((m/2 + m2 + s)/2) / Gamma(s),
    k = G(varrho . alpha / |alpha|^2) / sqrt(2 pi 2^(1 - d - m2)),

the root adds the factor ``|alpha|^d |G(i lam . alpha / |alpha|^2)|^2 / (k pi^(d/2) 2 pi 2^(1 - d - m2))`` to
``(2 pi)^-rank / |W|``, where ``W`` is the Weyl group. The constants make the density tend to that of flat space at high
frequency. For whole multiplicities, ``|G|^2`` is a polynomial times ``tanh`` or ``coth``.

Throughout, ``roots`` is ``RootSystem._sparse``, and ``varrho`` lists ``varrho . alpha / |alpha|^2`` for each of them.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._numerics.elementary import long_product
from .._numerics.smooth import sinh_ratio, tanh_ratio

Terms = tuple[tuple[Any, ...], float, int]
"""The Plancherel density as plain numbers: the roots, and the mantissa and exponent of its constant."""


class Root(NamedTuple):
    """The multiplicities of an indivisible root and of its double. A flat one is the limit of a root of length zero."""

    multiplicity: int
    double: int = 0
    flat: bool = False

    @property
    def dim(self) -> int:
        return self.multiplicity + self.double


def plancherel_terms(roots: tuple[Any, ...], varrho: list[float], heights: list[float], rank: int) -> Terms:
    factors = [1 / (2 * math.pi)] * rank
    for (fields, _, _), s, height in zip(roots, varrho, heights, strict=True):
        root = Root(*fields)
        # These multiply to 1 / |W|.
        factors.append(height / (height + 1))
        factors += [1 / part for part in _factors_of_k(root, s)]
        factors += [1 / math.sqrt(math.pi)] * (root.dim % 2) + [1 / math.pi] * (root.dim // 2)
        # What |G|^2 has beside _frequency_factors, over 2 pi 2^(1 - d - m2).
        factors += [2.0] * (root.dim + root.double) if root.double else []
    return roots, *_split_product(factors)


def plancherel(terms: Terms, lam: Tensor, stretch: float | Tensor = 1.0, units: Sequence[float] = ()) -> Tensor:
    """The density for the roots times ``stretch``, which may have a gradient, divided by the ``units``.

    Both enter the product factor by factor, since the density may be within range only when they have.
    """
    roots, mantissa, exponent = terms
    factors = (
        factor
        for root, length, along in _along_roots(roots, lam)
        for factor in _frequency_factors(root, along, length * stretch)
    )
    first = lam.new_full(lam.shape[:-1], mantissa, dtype=torch.float64)
    return long_product(first, itertools.chain(factors, [1 / unit for unit in units]), exponent).to(lam.dtype)


def volume_density(roots: tuple[Any, ...], varrho: list[float], radial: Tensor) -> Tensor:
    """Its constant is the product of ``(4 pi)^(d/2) / (k |alpha|^d)`` over the indivisible roots."""
    factors = (
        multiple * along * sinh_ratio((multiple * length * along) ** 2)
        for root, length, along in _along_roots(roots, radial)
        for multiple in [1] * root.multiplicity + [2] * root.double
    )
    constants = (
        factor
        for root, s in zip([Root(*fields) for fields, _, _ in roots], varrho, strict=True)
        for factor in [math.sqrt(4 * math.pi)] * root.dim + [1 / part for part in _factors_of_k(root, s)]
    )
    mantissa, exponent = _split_product(constants)
    first = radial.new_full(radial.shape[:-1], mantissa, dtype=torch.float64)
    return long_product(first, factors, exponent).to(radial.dtype)


def _along_roots(roots: tuple[Any, ...], vector: Tensor) -> Iterator[tuple[Root, float, Tensor]]:
    """Each indivisible root, its length, and the component of ``vector`` along it, in float64."""
    precise = vector.double()
    for fields, length, entries in roots:
        first, *others = [precise[..., axis] * entry for axis, entry in entries]
        yield Root(*fields), length, sum(others, first)


def _frequency_factors(root: Root, nu: Tensor, length: float | Tensor) -> Iterator[Tensor]:
    """The factors of ``length^d |G(i nu / length)|^2`` that depend on ``nu``."""
    m, square = root.multiplicity, nu**2
    if not root.double:
        if m % 2:
            yield nu.abs() if root.flat else nu * torch.tanh(math.pi * nu / length)
        shifts = [m % 2 / 2 + j for j in range(m // 2)]
    else:
        angle = math.pi * nu / (2 * length)
        is_half_integer = m % 4 == 0
        yield nu * torch.tanh(angle) / 2 if is_half_integer else square * length / (4 * math.pi * tanh_ratio(angle**2))
        ends = (m // 2 + 1, m // 2 + root.double)
        shifts = [shift for end in ends for shift in range(2 - is_half_integer, end, 2)]
    for shift in shifts:
        yield (square + (shift * length) ** 2) / (4 if root.double else 1)


def _factors_of_k(root: Root, s: float) -> list[float]:
    """Numbers of moderate size whose product is ``k``. Without a double root, Legendre's formula joins two Gammas."""
    m = root.multiplicity
    if m == 0:
        # The limit of Gamma(m) / Gamma(m/2).
        return [0.5]
    below = [1 / factor for factor in _factors_of_gamma(s)]
    if not root.double:
        return [*_factors_of_gamma(m / 2 + s), *below]
    above = [*_factors_of_gamma((m / 2 + 1 + s) / 2), *_factors_of_gamma((m / 2 + root.double + s) / 2)]
    halvings = s + (root.dim + root.double) / 2 - 1
    return [*above, *below, *[2.0] * int(halvings), 2 ** (halvings % 1) / math.sqrt(math.pi)]


def _factors_of_gamma(x: float) -> list[float]:
    """``Gamma(x)`` by its recurrence, since it may overflow and its logarithm would lose digits."""
    steps = math.ceil(x) - 1
    return [math.gamma(x - steps), *(x - step for step in range(1, steps + 1))]


def _split_product(factors: Iterable[float]) -> tuple[float, int]:
    """A product as a mantissa and a power of two."""
    mantissa, exponent = 1.0, 0
    for factor in factors:
        mantissa, shift = math.frexp(mantissa * factor)
        exponent += shift
    return mantissa, exponent
