"""What a symmetric space adds to a manifold: all that ``evaluate``, ``reconstruct_at`` and ``certify`` ask of it."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from ._arb import Ball
from ._input import Array, nearly_equal_squares, read, show
from ._manifold import Manifold
from ._planes import Plane

Height = Callable[[list[Ball]], list[Ball]]
"""From the entries of ``u``, which is made orthonormal, to ``<x,u>``."""
ChartMaker = Callable[[float, Array], Any]
"""From a ball's radius and centre to its ``Chart``, on which ``certify`` works."""


class SymmetricSpace(Manifold):
    """The formulas on Arb's balls are written apart from those in mpmath, so that each can test the other."""

    @property
    def rank(self) -> int:
        return 1

    @property
    def boundary_shape(self) -> tuple[int, ...]:
        return (self.dim,)

    @property
    def varrho(self) -> Array:
        """Of shape ``(rank,)``."""
        return self._evaluate(self._varrho, [])

    def composite_distance(self, x: Any, u: Any) -> Array:
        """``<x,u>``, of shape ``(rank,)``, which locates the horosphere through ``x`` with the normal ``u``."""
        points = self._points(x=x)
        normal = read(u, "u", self.boundary_shape)
        if fault := self._boundary_fault(normal):
            raise ValueError(f"u {fault}")
        return self._evaluate(self._composite_distance, points, normal)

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
