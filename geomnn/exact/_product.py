"""The Riemannian product of manifolds."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ._manifold import Manifold
from ._precision import mp
from ._reading import Array


def _join(parts: Iterator[Array]) -> Array:
    return np.concatenate([part.ravel() for part in parts])


class Product(Manifold):
    """A point is the factors' points, flattened and concatenated. ``digits`` defaults to the least of theirs."""

    def __init__(self, *factors: Manifold, digits: int | None = None) -> None:
        if not factors or not all(isinstance(factor, Manifold) for factor in factors):
            raise ValueError("a Product takes one or more manifolds of geomnn.exact")
        self.factors = factors
        self._stops = np.cumsum([math.prod(factor.point_shape) for factor in factors])
        super().__init__(
            sum(factor.dim for factor in factors),
            (int(self._stops[-1]),),
            min(factor.digits for factor in factors) if digits is None else digits,
            tuple(number for factor in factors for number in factor._known),
        )

    def _classes(self) -> list[type]:
        return [type(self), *(kind for factor in self.factors for kind in factor._classes())]

    def _split(self, *arrays: Array) -> Iterator[tuple[Manifold, list[Array]]]:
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

    def _snap(self, x: Array) -> Array:
        return _join(factor._snap(*parts) for factor, parts in self._split(x))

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
