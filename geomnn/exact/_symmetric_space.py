"""What a symmetric space adds to a manifold: all that ``evaluate``, ``reconstruct_at`` and ``certify`` ask of it."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from ._arb import Ball
from ._input import Array, nearly_equal_squares, read, show
from ._manifold import Manifold
from ._planes import Plane
from ._precision import mp
from ._roots import Root, from_parts, plancherel, spherical_function, to_parts

Height = Callable[[list[Ball]], list[Ball]]
"""From the entries of ``u``, which is made orthonormal, to ``<x,u>``."""
ChartMaker = Callable[[float, Array], Any]
"""From a ball's radius and centre to its ``Chart``, on which ``certify`` works."""


class SymmetricSpace(Manifold):
    """The formulas on Arb's balls are written apart from those in mpmath, so that each can test the other."""

    # The distance between horospheres whose <x,u> differ by one. The roots refer to this multiple of <x,u>.
    _spacing = 1

    @property
    def rank(self) -> int:
        """The number of entries of the composite distance."""
        return 1

    @property
    def boundary_shape(self) -> tuple[int, ...]:
        """The shape of a boundary point ``u``."""
        return (self.dim,)

    @property
    def varrho(self) -> Array:
        """Half the sum of the positive roots with their multiplicities, of shape ``(rank,)``."""
        return self._evaluate(self._varrho, [])

    def composite_distance(self, x: Any, u: Any) -> Array:
        """``<x,u>``, of shape ``(rank,)``, which locates the horosphere through ``x`` with the normal ``u``."""
        points = self._points(x=x)
        normal = read(u, "u", self.boundary_shape)
        if fault := self._boundary_fault(normal):
            raise ValueError(f"u {fault}")
        return self._evaluate(self._composite_distance, points, normal)

    def plancherel(self, lam: Any) -> Any:
        """The density of the inversion formula at ``lam``, of shape ``(rank,)``, with every constant."""
        return self._evaluate(self._plancherel, [], read(lam, "lam", (self.rank,)))

    def spherical_function(self, lam: Any, x: Any) -> Any:
        """The mean of ``exp((i lam + varrho) . <x,u>)`` over ``u``: an mpf where it is real, and otherwise an mpc.

        It is available in rank one, on SPD(2), for complex groups, and on products of those.
        """
        frequency = read(lam, "lam", (self.rank,))
        parts = self._evaluate(lambda x, lam: to_parts(self._spherical_function(lam, x)), self._points(x=x), frequency)
        return from_parts(parts)

    def _plancherel(self, lam: Array) -> Any:
        return plancherel(self._roots(), lam / self._spacing) / self._spacing**self.rank

    def _spherical_function(self, lam: Array, x: Array) -> Any:
        return spherical_function(self._roots(), lam / self._spacing, self._radial(x))

    def _roots(self) -> list[Root]:
        """The indivisible positive roots, at the working precision."""
        raise NotImplementedError(f"the exact {self._name()} has no roots")

    def _radial(self, x: Array) -> Array:
        """The point of a maximal flat to which ``x`` can be rotated, in the coordinates of the roots."""
        if self.rank > 1:
            raise NotImplementedError(f"the exact spherical function is not available on {self._name()}")
        return np.array([self._dist(self._project_point(self._origin() * mp.one), x)])

    def _boundary_fault(self, u: Array) -> str | None:
        """Why these fractions are not a boundary point, or the rounding of one."""
        if nearly_equal_squares(u @ u, 1):
            return None
        return f"must be a unit vector, but its squared length is {show(u @ u)}"

    def _plane(self) -> Plane | None:
        """None unless the space is a hyperbolic plane, or one times a line."""
        return None

    def _chart_maker(self) -> ChartMaker | None:
        """None unless the certificate's proof has been written for this space."""
        return None

    @abstractmethod
    def _varrho(self) -> Any: ...

    @abstractmethod
    def _composite_distance(self, x: Array, u: Array) -> Any: ...

    @abstractmethod
    def _arb_varrho(self) -> list[Ball]: ...

    @abstractmethod
    def _arb_composite_distance(self, x: Array) -> Height:
        """``u -> <x,u>`` for a valid point of fractions, at Arb's working precision."""
