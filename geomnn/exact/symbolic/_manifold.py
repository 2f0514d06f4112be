"""What every symbolic manifold offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from sympy import Expr, Matrix, Symbol

from ._input import read
from ._locking import OneThreadAtATime
from ._metric import Metric


class Manifold(OneThreadAtATime, ABC):
    """Points and tangent vectors are SymPy matrices. Their shapes are checked; their constraints are assumed."""

    def __init__(self, dim: int, point_shape: tuple[int, ...]) -> None:
        self.dim = dim
        self.point_shape = point_shape

    def point(self, coordinates: Any) -> Matrix:
        """The point with these ``coordinates`` in the standard chart, which has ``dim`` of them."""
        return self._point(read(coordinates, "coordinates", (self.dim,)))

    def metric(self, coordinates: Sequence[Symbol], point: Any = None) -> Metric:
        """The Riemannian metric in a chart, as a ``Metric``.

        Args:
            coordinates: Distinct symbols.
            point: A point that depends on them, by which the metric is pulled back. By default they are the coordinates
                of the standard chart.
        """
        (x,) = self._read(point=self.point(coordinates) if point is None else point)
        frame = [x.diff(coordinate) for coordinate in coordinates]
        lower = [[self._inner(x, u, v) for v in frame[: i + 1]] for i, u in enumerate(frame)]
        return Metric(coordinates, Matrix(len(frame), len(frame), lambda i, j: lower[max(i, j)][min(i, j)]))

    def inner(self, x: Any, u: Any, v: Any) -> Expr:
        """The inner product of the tangent vectors ``u`` and ``v`` at ``x``."""
        return self._inner(*self._read(x=x, u=u, v=v))

    def exp(self, x: Any, v: Any) -> Matrix:
        """The point that the geodesic from ``x`` with velocity ``v`` reaches at time 1."""
        x, v = self._read(x=x, v=v)
        return x if v.is_zero_matrix else self._exp(x, v)

    def log(self, x: Any, y: Any) -> Matrix:
        """The velocity at ``x`` of the shortest geodesic that reaches ``y`` at time 1."""
        x, y = self._read(x=x, y=y)
        return x * 0 if x == y else self._log(x, y)

    def dist(self, x: Any, y: Any) -> Expr:
        """The geodesic distance between the points ``x`` and ``y``."""
        return self._dist(*self._read(x=x, y=y))

    def _read(self, **named: Any) -> list[Matrix]:
        return [read(value, name, self.point_shape) for name, value in named.items()]

    def _point(self, coordinates: Matrix) -> Matrix:
        return coordinates

    @abstractmethod
    def _inner(self, x: Matrix, u: Matrix, v: Matrix) -> Expr: ...

    @abstractmethod
    def _exp(self, x: Matrix, v: Matrix) -> Matrix: ...

    @abstractmethod
    def _log(self, x: Matrix, y: Matrix) -> Matrix: ...

    @abstractmethod
    def _dist(self, x: Matrix, y: Matrix) -> Expr: ...
