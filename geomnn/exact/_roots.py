"""The Plancherel density and the spherical functions of a root system, from Gamma and hypergeometric functions."""

import itertools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import mpmath
import numpy as np

from ._adaptive_precision import with_correct_digits
from ._input import Array, read, read_digits, to_mpf
from ._precision import mp

# Gamma and hypergeometric functions take minutes at this many digits.
MOST_DIGITS = 2000
# Harish-Chandra's sum has a term for each element of the Weyl group. This is the order for 6 x 6 matrices.
_LARGEST_WEYL_GROUP = 720
# Roots are compared to this relative accuracy, so that they may be rounded.
_TOLERANCE = 1e-7


class Root(NamedTuple):
    """An indivisible positive root in orthonormal coordinates, and the multiplicities of it and its double."""

    vector: Array
    multiplicity: int
    double: int = 0


class RootSystem:
    """The positive restricted roots of a symmetric space, as ``geomnn.RootSystem`` takes them.

    Args:
        positive: The positive roots, of shape ``(count, rank)``. Like all input here, they are taken exactly.
        multiplicities: A whole number for each. A root of multiplicity zero is left out.
        digits: The correct digits of each result, at most 2,000.

    Example:
        >>> octonionic = gm.exact.RootSystem([[1], [2]], [8, 7], digits=30)
        >>> octonionic.dim, float(octonionic.spherical_function([1.5], [0]))
        (16, 1.0)
    """

    def __init__(self, positive: Any, multiplicities: Any, *, digits: int = 50) -> None:
        vectors, counts = read(positive, "positive"), read(multiplicities, "multiplicities")
        if vectors.ndim != 2 or not vectors.size:
            raise ValueError(f"positive must have shape (count, rank), as [[1]] has, not {vectors.shape}")
        if counts.shape != (len(vectors),) or any(count < 0 or count.denominator != 1 for count in counts):
            raise ValueError(f"multiplicities must be a list of {len(vectors)} whole numbers, one for each root")
        self.digits = read_digits(digits, MOST_DIGITS)
        self.rank: int = vectors.shape[1]
        self.dim: int = self.rank + int(counts.sum())
        self._roots = _indivisible(vectors[counts > 0], [int(count) for count in counts if count])

    def _evaluate(self, formula: Callable[..., Any], **named: Any) -> Any:
        def on_roots(*arguments: Array) -> Any:
            roots = [root._replace(vector=np.array(list(map(to_mpf, root.vector)))) for root in self._roots]
            return formula(roots, *arguments)

        arguments = [read(value, name, (self.rank,)) for name, value in named.items()]
        constants = [entry for root in self._roots for entry in root.vector]
        return with_correct_digits(on_roots, arguments, self.digits, constants)

    @property
    def varrho(self) -> Array:
        """Half the sum of the positive roots with their multiplicities, of shape ``(rank,)``."""
        return self._evaluate(lambda roots: _half_sum(roots, self.rank))

    def plancherel(self, lam: Any) -> Any:
        """The density of the inversion formula at ``lam``, of shape ``(rank,)``, with every constant."""
        return self._evaluate(plancherel, lam=lam)

    def spherical_function(self, lam: Any, radial: Any) -> Any:
        """The spherical function of frequency ``lam``, at the point with the radial coordinates ``radial``.

        Both have shape ``(rank,)``; in rank one, ``radial`` is ``[distance]``. The result is an mpf where it is real,
        and otherwise an mpc. The roots must be orthogonal to each other, as in rank one, or all have multiplicity 2, as
        those of a complex group have.
        """
        return from_parts(self._evaluate(lambda *each: to_parts(spherical_function(*each)), lam=lam, radial=radial))


def _indivisible(vectors: Array, counts: list[int]) -> list[Root]:
    """Each root with its double. They must lie in a half-space, and their reflections must permute them up to sign."""
    floats = vectors.astype(float)
    squares = (floats**2).sum(1)
    if not squares.all():
        raise ValueError("a root cannot be zero; exact.Euclidean is flat space")

    def count_at(points: np.ndarray) -> np.ndarray:
        return (((points[:, None] - floats) ** 2).sum(-1) < _TOLERANCE**2 * squares) @ np.array(counts, int)

    for normal, square in zip(floats, squares, strict=True):
        pairings = 2 * floats @ normal / square
        images = floats - np.outer(pairings, normal)
        is_closed = (count_at(images) + count_at(-images)).tolist() == counts
        if not is_closed or not np.allclose(pairings, pairings.round(), atol=1e-3) or pairings @ counts <= 0:
            raise ValueError("these are not the positive roots of a root system")
    halves, doubles = count_at(floats / 2), count_at(2 * floats).tolist()
    return [
        Root(vector, m, m2) for vector, m, m2, half in zip(vectors, counts, doubles, halves, strict=True) if not half
    ]


def _half_sum(roots: Sequence[Root], rank: int) -> Array:
    return sum((vector * (m + 2 * m2) / 2 for vector, m, m2 in roots), np.full(rank, mp.zero))


def _weyl_order(roots: Sequence[Root]) -> int:
    """Macdonald's product of ``(height + 1) / height``. A root's height is its product with half the coroots' sum."""
    coroots = sum(vector / (vector @ vector) for vector, _, _ in roots)
    heights = [int(mp.nint(vector @ coroots)) for vector, _, _ in roots]
    return int(math.prod(Fraction(height + 1, height) for height in heights))


def plancherel(roots: Sequence[Root], lam: Array) -> Any:
    """``|c(lam)|^-2`` by Gindikin and Karpelevich, scaled to tend to the density of flat space at high frequency."""
    varrho = _half_sum(roots, len(lam))
    density = (2 * mp.pi) ** -len(lam) / _weyl_order(roots)
    for vector, m, m2 in roots:

        def inverse_c(s: Any, m: int = m, m2: int = m2) -> Any:
            return 2**s * mp.gamma((m + 2 + 2 * s) / 4) * mp.gamma((m + 2 * m2 + 2 * s) / 4) * mp.rgamma(s)

        square, dim = vector @ vector, m + m2
        scale = mp.sqrt(mp.pi**dim * 2 * mp.pi * mp.mpf(2) ** (1 - dim - m2) / square**dim)
        density *= abs(inverse_c(1j * (lam @ vector) / square)) ** 2 / (inverse_c(varrho @ vector / square) * scale)
    return density


def spherical_function(roots: Sequence[Root], lam: Array, radial: Array) -> Any:
    if all(abs(_cosine(a.vector, b.vector)) < _TOLERANCE for a, b in itertools.combinations(roots, 2)):
        return _jacobi_product(roots, lam, radial)
    if any((m, m2) != (2, 0) for _, m, m2 in roots):
        raise NotImplementedError(
            "the exact spherical function needs orthogonal roots, as in rank one, or those of a complex group"
        )
    if (order := _weyl_order(roots)) > _LARGEST_WEYL_GROUP:
        raise ValueError(f"the Weyl group has {order:,} elements, past the limit of {_LARGEST_WEYL_GROUP}")
    return _of_complex_group(roots, lam, radial)


def _cosine(a: Array, b: Array) -> Any:
    return a @ b / mp.sqrt((a @ a) * (b @ b))


def _jacobi_product(roots: Sequence[Root], lam: Array, radial: Array) -> Any:
    """A Jacobi function along each root, times a plane wave along the directions that have none."""
    value, phase = mp.one, lam @ radial
    for vector, m, m2 in roots:
        frequency, distance = lam @ vector / (vector @ vector), radial @ vector
        a = mp.mpc(m + 2 * m2, 2 * frequency) / 4
        value *= mp.re(mp.hyp2f1(a, mp.conj(a), mp.mpf(m + m2 + 1) / 2, -(mp.sinh(distance) ** 2), maxterms=10**6))
        phase -= frequency * distance
    return value if len(roots) == len(lam) else value * mp.expj(phase)


def _of_complex_group(roots: Sequence[Root], lam: Array, radial: Array) -> Any:
    """Harish-Chandra's ``sum_w det(w) exp(i w lam . H) prod_alpha (alpha . varrho) / (2i alpha . lam sinh alpha . H)``.

    On a wall it is 0/0. So both arguments move by less than their rounding, and the precision covers the cancellation.
    """
    nudge = mp.ldexp(1, -mp.prec)
    with mp.workprec(2 * mp.prec * (len(roots) + 1)):
        varrho = _half_sum(roots, len(lam))
        lam, radial = lam + varrho * nudge, radial + varrho * nudge
        # An element of the group is known by the chamber into which it takes varrho.
        orbit, seen = [(varrho, lam, 1)], {_signs(roots, varrho)}
        for marker, image, sign in orbit:
            for vector, _, _ in roots:
                coroot = vector * (2 / (vector @ vector))
                if (chamber := _signs(roots, moved := marker - coroot * (marker @ vector))) not in seen:
                    seen.add(chamber)
                    orbit.append((moved, image - coroot * (image @ vector), -sign))
        total = mp.fsum(sign * mp.expj(image @ radial) for _, image, sign in orbit)
        return total * mp.fprod((v @ varrho) / (2j * (v @ lam) * mp.sinh(v @ radial)) for v, _, _ in roots)


def _signs(roots: Sequence[Root], point: Array) -> tuple[bool, ...]:
    """Which Weyl chamber holds the point."""
    rounded = point.astype(float)
    return tuple(bool(vector.astype(float) @ rounded > 0) for vector, _, _ in roots)


def to_parts(value: Any) -> list[Any]:
    return [mp.re(value), mp.im(value)]


def from_parts(parts: Array) -> Any:
    """An mpf if the imaginary part is zero, and otherwise an mpc with exactly these parts."""
    real, imaginary = parts
    return mpmath.make_mpc((real._mpf_, imaginary._mpf_)) if imaginary else real
