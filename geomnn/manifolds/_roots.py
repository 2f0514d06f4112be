"""A symmetric space's restricted roots, and the harmonic data that they determine."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import linalg
from torch import Tensor

from .._numerics.quadrature import Rule
from .._util.arguments import as_tensor, finite, shaped, whole
from ._chambers import chamber_rule
from ._densities import Root, Terms, plancherel, plancherel_terms, volume_density

Array = NDArray[np.float64]

# Roots are compared to this relative accuracy, so that they may be typed with nine digits.
_TOLERANCE = 1e-7
# Up to this dimension the Plancherel constant takes a few milliseconds.
_MOST_EAGER_DIM = 1024


class RankOne(NamedTuple):
    """The one root's length, which is zero in flat space, and the multiplicities of it and its double."""

    length: float
    multiplicity: int
    double: int = 0

    @property
    def dim(self) -> int:
        return 1 + self.multiplicity + self.double

    @property
    def varrho(self) -> float:
        return self.length * (self.multiplicity / 2 + self.double)


class RootSystem:
    """The positive restricted roots of a symmetric space, which describe its curvature.

    A flat is a totally geodesic Euclidean subspace, and the rank is the largest dimension of one. The roots are vectors
    in orthonormal coordinates on such a flat. A root ``alpha`` of multiplicity ``m`` says that, along a geodesic with
    unit velocity ``H`` in the flat, ``m`` of the sectional curvatures are ``-(alpha . H)^2``.

    The reflections in the roots generate the Weyl group. The positive chamber is the set of the ``H`` with
    ``alpha . H > 0`` for every positive root.

    Args:
        positive: The positive roots, of shape ``(count, rank)``. With no roots, give an array of shape ``(0, rank)``.
        multiplicities: A whole number for each. A root of multiplicity zero is left out.

    Attributes:
        rank: The number of entries of a root.
        dim: The dimension of the space: the rank plus the sum of the multiplicities.

    Example:
        >>> roots = gm.RootSystem([[1.0], [2.0]], [2, 1])  # the complex hyperbolic plane
        >>> roots.rank, roots.dim, roots.varrho.tolist()
        (1, 4, [2.0])
    """

    def __init__(self, positive: Any, multiplicities: Any) -> None:
        vectors = as_tensor(positive, "cpu", name="positive")
        if vectors.requires_grad:
            raise ValueError(
                "positive requires a gradient, and a RootSystem would lose it; pass the roots detached, and for a "
                "learnt curvature override the space's varrho"
            )
        if vectors.ndim != 2 or not vectors.shape[1]:
            raise ValueError(f"positive must have shape (count, rank), as [[1.0]] has, not {tuple(vectors.shape)}")
        vectors = finite("positive", vectors, (vectors.shape[1],))
        given = as_tensor(multiplicities, name="multiplicities")
        if given.shape != (len(vectors),):
            raise ValueError(f"multiplicities must be a list of {len(vectors)} numbers, one for each positive root")
        counts = np.array([whole(f"multiplicities[{index}]", m, 0) for index, m in enumerate(given.tolist())], int)
        if not vectors.numpy()[counts > 0].any(-1).all():
            raise ValueError("a root cannot be zero; RootSystem.flat(dim) describes flat space")
        self._assemble(*_pair_with_doubles(vectors.numpy()[counts > 0], counts[counts > 0]))
        self._check_reflections()
        # torch.compile can read the terms once they exist, and could not work them out.
        if self.dim <= _MOST_EAGER_DIM:
            _ = self._terms

    @classmethod
    def flat(cls, dim: int) -> Self:
        """Describe flat space as hyperbolic space in the limit of zero curvature.

        Its boundary is then the sphere of directions.

        Args:
            dim: The dimension of the space.

        Returns:
            A ``RootSystem`` of rank one, with one root of length zero and multiplicity ``dim - 1``.

        Example:
            >>> roots = gm.RootSystem.flat(3)
            >>> roots.rank, roots.multiplicities, roots.varrho.tolist()
            (1, (2,), [0.0])
        """
        system = cls.__new__(cls)
        system._assemble(np.ones((1, 1)), [Root(whole("dim", dim, 1) - 1, flat=True)])
        return system

    @classmethod
    def product(cls, *factors: "RootSystem") -> Self:
        """Combine the roots of several spaces into those of their product.

        Args:
            *factors: The ``RootSystem`` of each space.

        Returns:
            A ``RootSystem`` with the roots of the factors, each factor on its own coordinates.

        Example:
            >>> gm.RootSystem.product(gm.PoincareBall(2).roots, gm.PoincareBall(3).roots)
            RootSystem([[1.0, 0.0], [0.0, 1.0]], [1, 2])
        """
        if not factors or not all(isinstance(factor, RootSystem) for factor in factors):
            raise TypeError(f"give one RootSystem or more, each as its own argument, not {factors!r}")
        system = cls.__new__(cls)
        vectors = linalg.block_diag(*(factor._vectors for factor in factors))
        system._assemble(vectors, [root for factor in factors for root in factor._roots])
        return system

    def _assemble(self, vectors: Array, roots: list[Root]) -> None:
        """``vectors`` holds the indivisible roots. A flat one has a unit vector there, which gives its direction."""
        self._vectors = vectors
        self._roots = roots
        self._norms = np.linalg.norm(vectors, axis=1)
        self._lengths = self._norms * [not root.flat for root in roots]
        self._weights = np.array([root.multiplicity / 2 + root.double for root in roots])
        self._varrho = ((self._weights * (self._lengths > 0)) @ vectors).tolist()
        self.rank: int = vectors.shape[1]
        self.dim: int = self.rank + sum(root.dim for root in roots)

    def __repr__(self) -> str:
        if any(root.flat for root in self._roots):
            return (
                f"<RootSystem with a flat factor: roots {self.positive.tolist()}, multiplicities {self.multiplicities}>"
            )
        return f"RootSystem({self.positive.tolist()}, {list(self.multiplicities)})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RootSystem):
            return NotImplemented
        return self._roots == other._roots and np.array_equal(self._vectors, other._vectors)

    def __hash__(self) -> int:
        return hash((self.rank, *self._roots))

    @property
    def positive(self) -> Tensor:
        """The positive roots, of shape ``(count, rank)``. Those that are twice another root come last."""
        vectors = self._vectors * (self._lengths > 0)[:, None]
        return torch.from_numpy(np.concatenate([vectors, 2 * vectors[[bool(root.double) for root in self._roots]]]))

    @property
    def multiplicities(self) -> tuple[int, ...]:
        """The multiplicity of each row of ``positive``."""
        return (*(root.multiplicity for root in self._roots), *(root.double for root in self._roots if root.double))

    @property
    def varrho(self) -> Tensor:
        """Half the sum of the positive roots, each counted with its multiplicity, of shape ``(rank,)``."""
        return torch.tensor(self._varrho, dtype=torch.float64)

    @cached_property
    def length_scale(self) -> float:
        """The smallest radius of curvature, which is one over the longest root. It is one for a flat space."""
        return 1 / (float(self.positive.norm(dim=-1).numpy().max(initial=0)) or 1.0)

    @cached_property
    def _heights(self) -> Array:
        """How many simple roots add up to each indivisible root."""
        return self._vectors @ (self._norms**-2 @ self._vectors)

    @cached_property
    def _simple(self) -> Array:
        """The unit normals of the walls of the positive chamber."""
        return (self._vectors / self._norms[:, None])[abs(self._heights - 1) < 0.01]

    @cached_property
    def weyl_order(self) -> int:
        """The number of elements of the Weyl group, by Macdonald's product over the roots' heights."""
        heights = [round(height) for height in self._heights]
        return math.prod(height + 1 for height in heights) // math.prod(heights)

    def _check_reflections(self) -> None:
        """Each simple reflection must permute the roots up to sign. They are compared through one random projection."""
        vectors, heights = self._vectors, self._heights
        probe = np.random.default_rng(0).normal(size=self.rank)
        projections = vectors @ probe
        allowed = _TOLERANCE * self._norms.max(initial=0) * np.linalg.norm(probe)
        kinds = np.array([root.multiplicity + 1j * root.double for root in self._roots])
        order = abs(projections).argsort()
        is_valid = (heights > 0.5).all() and np.allclose(heights, heights.round(), atol=1e-3)
        for normal in self._simple:
            images = abs(projections - 2 * (vectors @ normal) * (normal @ probe))
            same_places = np.allclose(np.sort(images), abs(projections)[order], rtol=0, atol=allowed)
            is_valid &= same_places and np.allclose(images @ kinds, abs(projections) @ kinds)
        if not is_valid or (len(vectors) and not len(self._simple)):
            raise ValueError(
                "these are not the positive roots of a root system: they must lie on one side of a hyperplane, and the "
                "reflection in each must take every root to one of the same multiplicity, or to its negative"
            )

    def laplace_eigenvalue(self, lam: Any) -> Tensor:
        """Compute ``-(|lam|^2 + |varrho|^2)``, the Laplacian's eigenvalue on a wave of frequency ``lam``.

        Args:
            lam: Frequencies, of shape ``(..., rank)``.

        Returns:
            A tensor of shape ``(...)``.
        """
        lam = shaped("lam", lam, (self.rank,))
        return -(lam**2 + self.varrho.to(lam) ** 2).sum(-1)

    def plancherel(self, lam: Any) -> Tensor:
        """Compute the Plancherel density, for the Riemannian volume and a boundary of mass one.

        It is a constant over ``|c(lam)|^2``, where ``c`` is Harish-Chandra's function. ``SymmetricSpace.plancherel``
        states the inversion formula, in which ``lam`` runs over all of ``R^rank``.

        Args:
            lam: Frequencies, of shape ``(..., rank)``.

        Returns:
            A tensor of shape ``(...)``.

        Example:
            >>> gm.RootSystem.flat(2).plancherel(torch.tensor([torch.pi]))  # |lam| / (4 pi)
            tensor(0.2500)
        """
        return plancherel(self._terms, shaped("lam", lam, (self.rank,)))

    def volume_density(self, radial: Any) -> Tensor:
        """Compute the volume element in polar coordinates, the ``J`` in ``dx = J(H) dH du``.

        It is a constant times the product of ``sinh(alpha . H)^m`` over the positive roots.

        Args:
            radial: Radial coordinates ``H`` in the positive chamber, of shape ``(..., rank)``.

        Returns:
            A tensor of shape ``(...)``.

        Example:
            >>> gm.PoincareBall(2).roots.volume_density(torch.tensor([1.0]))  # a circle's length, 2 pi sinh 1
            tensor(7.3840)
        """
        radial = shaped("radial", radial, (self.rank,))
        return volume_density(self._sparse, self._varrho_in_roots, radial)

    @cached_property
    def _sparse(self) -> tuple[Any, ...]:
        """For each indivisible root: the fields of ``Root``, its length, and the nonzero entries of its direction."""
        directions = self._vectors / self._norms[:, None]
        entries = [tuple((int(axis), float(row[axis])) for axis in row.nonzero()[0]) for row in directions]
        return tuple(zip(map(tuple, self._roots), self._lengths.tolist(), entries, strict=True))

    def _rank_one(self) -> RankOne:
        """Of a system of rank one. One with no root is the line."""
        if not self._sparse:
            return RankOne(0.0, 0)
        (multiplicity, double, _), length, _ = self._sparse[0]
        return RankOne(length, multiplicity, double)

    @cached_property
    def _varrho_in_roots(self) -> list[float]:
        """``varrho . alpha / |alpha|^2``, which in a root system is a multiple of a half."""
        return (np.round(2 * self._vectors @ (self._weights @ self._vectors) / self._norms**2) / 2).tolist()

    @cached_property
    def _terms(self) -> Terms:
        return plancherel_terms(self._sparse, self._varrho_in_roots, self._heights.round().tolist(), self.rank)

    def into_chamber(self, height: Any) -> Tensor:
        """Reflect vectors into the closed positive chamber, by the Weyl group.

        Args:
            height: A tensor of shape ``(..., rank)``.

        Returns:
            A tensor of the same shape.

        Example:
            >>> gm.SPD(3).roots.into_chamber(torch.tensor([3.0, 1.0, 2.0])).round()  # here it sorts the entries
            tensor([1., 2., 3.])
        """
        height = shaped("height", height, (self.rank,))
        # No element of the group is longer than the number of roots.
        for _ in self._roots:
            for normal in torch.from_numpy(self._simple).to(height):
                height = height - 2 * (height @ normal).clamp(max=0)[..., None] * normal
        return height

    def direction_rule(self, resolution: int, *, folded: bool) -> Rule:
        """Build a quadrature rule on the unit sphere of ``R^rank``, up to rank 3.

        Args:
            resolution: The number of nodes in a quarter turn.
            folded: Use fewer nodes, which serve only integrands invariant under the Weyl group and a change of sign.

        Returns:
            A ``Rule`` with nodes of shape ``(count, rank)``, whose weights sum to the sphere's area.

        Example:
            >>> gm.SPD(2).roots.direction_rule(8, folded=True).weights.sum()  # 2 pi
            tensor(6.2832, dtype=torch.float64)
        """
        return chamber_rule(self._simple, whole("resolution", resolution, 1), folded)

    def boundary_resolution(self, radius: float, frequency: float, efolds: float) -> float:
        """Estimate the resolution that a boundary rule needs to integrate a wave over ``u``.

        Args:
            radius: The largest distance of ``x`` from the origin.
            frequency: The largest ``|lam|``.
            efolds: The error to aim for is ``exp(-efolds)``.

        Returns:
            A float, to be rounded up.
        """
        pairs = zip(self._roots, self._lengths.tolist(), strict=True)
        longest = {length * (2 if root.double else 1) for root, length in pairs if root.dim}
        return max([_circle_resolution(length, radius, frequency, efolds) for length in longest], default=1.0)


def constant_terms(build: Callable[..., RootSystem], *numbers: float) -> Terms:
    """Those of ``build(*numbers)``. ``torch.compile`` cannot trace that, so it calls this and keeps the result."""
    return remembered(build, *numbers)._terms


# This is all that torch.compiler.assume_constant_result does, and that would load the compiler on import.
constant_terms._dynamo_marked_constant = True  # type: ignore[attr-defined]


@lru_cache(maxsize=32)
def remembered(build: Callable[..., RootSystem], *numbers: float) -> RootSystem:
    """``build(*numbers)``, made once."""
    return build(*numbers)


def _pair_with_doubles(vectors: Array, counts: NDArray[np.int_]) -> tuple[Array, list[Root]]:
    """The indivisible roots, each with the multiplicities of itself and of its double."""
    norms = np.linalg.norm(vectors, axis=1)
    directions = vectors / norms[:, None]
    projections = directions @ np.random.default_rng(0).normal(size=vectors.shape[1])
    doubles = np.zeros_like(counts)
    kept = np.ones(len(vectors), bool)
    order = projections.argsort()
    for pair in np.stack([order[:-1], order[1:]], 1)[np.diff(projections[order]) < _TOLERANCE]:
        short, long = pair[norms[pair].argsort()]
        if not np.allclose(directions[short], directions[long], rtol=0, atol=_TOLERANCE):
            continue
        if abs(norms[long] / norms[short] - 2) > _TOLERANCE or not kept[short] or doubles[long]:
            raise ValueError(
                f"the roots {vectors[short].tolist()} and {vectors[long].tolist()} are parallel; "
                "a root can have only one such partner, its double"
            )
        if counts[short] % 2 or not counts[long] % 2:
            raise ValueError(
                f"a root and its double have an even and an odd multiplicity, not {counts[short]} and {counts[long]}"
            )
        doubles[short] = counts[long]
        kept[long] = False
    return vectors[kept], list(map(Root, counts[kept].tolist(), doubles[kept].tolist()))


def _circle_resolution(length: float, radius: float, frequency: float, efolds: float) -> float:
    """In a plane of curvature ``-length^2``, a wave has angular modes up to its frequency times the circle's radius.

    Beyond those they fall like ``tanh(length radius / 2)^n``, and in a flat plane like Bessel functions.
    """
    if length == 0:
        return frequency * radius + efolds / 3 + (frequency * radius) ** (1 / 3) * efolds ** (2 / 3)
    radius = min(max(length * radius, 1e-9), 200.0)
    return frequency / length * math.sinh(radius) + efolds / (2 * math.atanh(math.exp(-radius)))
