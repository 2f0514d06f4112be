"""The Riemannian product of manifolds."""

import math
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ._arb import Ball
from ._input import Array, check_factors, check_size
from ._manifold import Manifold
from ._precision import mp
from ._symmetric_space import Height, SymmetricSpace


def _join(parts: Iterator[Array]) -> Array:
    return np.concatenate([part.ravel() for part in parts])


class Product(Manifold):
    """A product of manifolds, at any precision. A point is the factors' points, flattened and concatenated.

    A product of symmetric spaces is one too, and has their methods. Its boundary points, composite distance and
    ``varrho`` are concatenated in the same way.

    Args:
        *factors: Manifolds of ``geomnn.exact``.
        digits: The correct digits of each result; by default the least of the factors'.

    Example:
        >>> space = gm.exact.Product(gm.exact.PoincareBall(2), gm.exact.Euclidean(1))
        >>> space.point_shape, space.varrho.astype(float).tolist()
        ((3,), [0.5, 0.0])
    """

    def __new__(cls, *factors: Any, digits: int | None = None, **options: Any) -> "Product":
        is_symmetric = cls is Product and factors and all(isinstance(factor, SymmetricSpace) for factor in factors)
        return super().__new__(SymmetricProduct if is_symmetric else cls)

    def __init__(self, *factors: Manifold, digits: int | None = None) -> None:
        check_factors(factors, Manifold, "geomnn.exact")
        self.factors = factors
        self._stops = np.cumsum([math.prod(factor.point_shape) for factor in factors])
        check_size("a point of this Product", (int(self._stops[-1]),))
        super().__init__(
            sum(factor.dim for factor in factors),
            (int(self._stops[-1]),),
            min(factor.digits for factor in factors) if digits is None else digits,
            tuple(number for factor in factors for number in factor._constants),
        )

    def _name(self) -> str:
        return f"Product({', '.join(factor._name() for factor in self.factors)})"

    def _classes(self) -> list[type]:
        return [type(self), *(kind for factor in self.factors for kind in factor._classes())]

    def _split(self, *arrays: Array) -> Iterator[tuple[Any, list[Array]]]:
        """Each factor with its part of each array."""
        for factor, *parts in zip(self.factors, *(np.split(a, self._stops[:-1]) for a in arrays), strict=True):
            yield factor, [part.reshape(factor.point_shape) for part in parts]

    def _fault(self, x: Array) -> str | None:
        for index, (factor, parts) in enumerate(self._split(x)):
            if fault := factor._fault(*parts):
                return f"in factor {index} {fault}"
        return None

    def _antipodal(self, x: Array, y: Array) -> bool:
        return any(factor._antipodal(*parts) for factor, parts in self._split(x, y))

    def _project_point(self, x: Array) -> Array:
        return _join(factor._project_point(*parts) for factor, parts in self._split(x))

    def _tangent(self, x: Array, v: Array) -> Array:
        return _join(factor._tangent(*parts) for factor, parts in self._split(x, v))

    def _project_tangent(self, x: Array, v: Array) -> Array:
        return _join(factor._project_tangent(*parts) for factor, parts in self._split(x, v))

    def _origin(self) -> Array:
        return _join(factor._origin() for factor in self.factors)

    def _exp(self, x: Array, v: Array) -> Array:
        return _join(factor._exp(*parts) for factor, parts in self._split(x, v))

    def _log(self, x: Array, y: Array) -> Array:
        return _join(factor._log(*parts) for factor, parts in self._split(x, y))

    def _dist(self, x: Array, y: Array) -> Any:
        return mp.norm([factor._dist(*parts) for factor, parts in self._split(x, y)])

    def _inner(self, x: Array, u: Array, v: Array) -> Any:
        return sum(factor._inner(*parts) for factor, parts in self._split(x, u, v))

    def _transport(self, x: Array, y: Array, v: Array) -> Array:
        return _join(factor._transport(*parts) for factor, parts in self._split(x, y, v))

    def _riemannian_gradient(self, x: Array, g: Array) -> Array:
        return _join(factor._riemannian_gradient(*parts) for factor, parts in self._split(x, g))

    def _mean(self, points: list[Array], weights: Array) -> Array:
        return _join(factor._mean(parts, weights) for factor, parts in self._split(*points))


class SymmetricProduct(Product, SymmetricSpace):
    factors: tuple[SymmetricSpace, ...]

    @property
    def rank(self) -> int:
        return sum(factor.rank for factor in self.factors)

    @property
    def boundary_shape(self) -> tuple[int, ...]:
        return (sum(math.prod(factor.boundary_shape) for factor in self.factors),)

    def _boundary_slices(self) -> list[slice]:
        stops = accumulate((math.prod(factor.boundary_shape) for factor in self.factors), initial=0)
        return [slice(start, stop) for start, stop in pairwise(stops)]

    def _split_boundary(self, u: Array) -> list[Array]:
        parts = zip(self.factors, self._boundary_slices(), strict=True)
        return [u[part].reshape(factor.boundary_shape) for factor, part in parts]

    def _boundary_fault(self, u: Array) -> str | None:
        for index, (factor, part) in enumerate(zip(self.factors, self._split_boundary(u), strict=True)):
            if fault := factor._boundary_fault(part):
                return f"in factor {index} {fault}"
        return None

    def _varrho(self) -> Any:
        return [entry for factor in self.factors for entry in factor._varrho()]

    def _by_rank(self, lam: Array) -> list[Array]:
        return np.split(lam, list(accumulate(factor.rank for factor in self.factors))[:-1])

    def _plancherel(self, lam: Array) -> Any:
        return mp.fprod(factor._plancherel(part) for factor, part in zip(self.factors, self._by_rank(lam), strict=True))

    def _spherical_function(self, lam: Array, x: Array) -> Any:
        parts = zip(self._split(x), self._by_rank(lam), strict=True)
        return mp.fprod(factor._spherical_function(frequency, point) for (factor, (point,)), frequency in parts)

    def _composite_distance(self, x: Array, u: Array) -> Any:
        parts = zip(self._split(x), self._split_boundary(u), strict=True)
        return [entry for (factor, (point,)), normal in parts for entry in factor._composite_distance(point, normal)]

    def _arb_varrho(self) -> list[Ball]:
        return [entry for factor in self.factors for entry in factor._arb_varrho()]

    def _arb_composite_distance(self, x: Array) -> Height:
        heights = [factor._arb_composite_distance(point) for factor, (point,) in self._split(x)]
        parts = list(zip(heights, self._boundary_slices(), strict=True))
        return lambda u: [entry for height, part in parts for entry in height(u[part])]
