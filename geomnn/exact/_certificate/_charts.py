"""Polar coordinates about the centre of a ball, from the unit square or cube.

Both spaces have a hyperbolic plane of curvature -1 with polar coordinates ``(t, theta)``, and SPD(2) has a flat
coordinate ``s`` too. The last axis gives ``theta``, and the others give ``(s, t)``. On both spaces a neuron is

    weight sigma(slope log w + tilt s - bias) / sqrt(w),    w = cosh t - sinh t cos(theta - angle).
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from flint import acb, arb

from .._arb import Ball, ball
from .._input import Array
from .._matrix_functions import symmetrize
from .._symmetric_space import ChartMaker
from .._twins import describe, twin

Box = Sequence[Ball]
"""A ball for each axis of the cube. One of them may be complex."""


class Ridge(NamedTuple):
    angle: Ball
    slope: Ball
    tilt: Ball
    bias: Ball
    weight: Ball


def _argument(z: Ball) -> Ball:
    """An argument of ``z``, from a branch whose cut is far away."""
    return z.arg() if z.real.mid() >= 0 else (-z).arg() + arb.pi()


def _sign_within(reach: Ball, coordinate: Ball) -> int:
    """The sign of a spatial coordinate of the unit hyperboloid within ``reach`` of a point, or 0 if it may vanish.

    The coordinate is ``sinh`` of the signed distance from the geodesic on which it is zero.
    """
    if not abs(coordinate) > reach.sinh():
        return 0
    return 1 if coordinate > 0 else -1


class Chart(ABC):
    variables: tuple[str, ...]
    """The target's arguments; there are as many as the cube has axes."""
    rank: int
    boundary_shape: tuple[int, ...]
    reach: Ball
    """The largest ``t``."""
    signs: tuple[int, ...]
    """For each of the target's arguments, the sign that it is proved to keep on the whole ball, or else 0."""

    @abstractmethod
    def radial(self, *place: Ball) -> tuple[Ball, Ball]:
        """``(s, t)`` from all the axes but the last."""

    @abstractmethod
    def points(self, s: Ball, t: Ball, turns: list[tuple[Ball, Ball]]) -> list[tuple[Ball, ...]]:
        """The target's arguments for each ``(sin theta, cos theta)``, and then the ``invariant``.

        The formulas are holomorphic wherever they are finite.
        """

    @abstractmethod
    def ridge(self, a: list[Ball], u: list[Ball], b: Ball) -> Ridge:
        """The neuron of coefficient 1. As in ``evaluate``, ``u`` stands for its direction or its flag."""

    @abstractmethod
    def invariant(self, variables: Sequence[Any]) -> Any:
        """The expression that vanishes on the boundary. From the coordinates, ball arithmetic would lose it."""

    def lengths(self, box: Box) -> list[float]:
        """Roughly how long the sides are in the space, to choose a cut."""
        outer = self.reach * box[0].real.abs_upper()
        t = self.radial(*box[:-1])[1].real.abs_upper()
        speeds = [self.reach, *[outer * arb.pi()] * (len(box) - 2), 2 * arb.pi() * t.sinh()]
        return [float(speed * side.rad()) for speed, side in zip(speeds, box, strict=True)]


class Disk(Chart):
    """``sqrt(c) x = (z + y) / (1 + conj(y) z)`` for ``z = tanh(t/2) exp(i theta)`` and ``y = sqrt(c) center``.

    The map is an isometry, so ``t = sqrt(c) d(center, x)``. It multiplies the Poisson kernel by its value at ``y``.
    """

    variables, rank, boundary_shape = ("x1", "x2"), 1, (2,)

    def __init__(self, curvature: Fraction, radius: float, center: Array) -> None:
        c = -curvature
        self.root = ball(c).sqrt()
        self.reach = self.root * radius
        self.y = acb(*map(ball, center)) * self.root
        self.square, self.gap = ball(c * (center @ center)), ball(1 - c * (center @ center))
        self.signs = tuple(_sign_within(self.reach, 2 * part / self.gap) for part in (self.y.real, self.y.imag))

    def radial(self, *place: Ball) -> tuple[Ball, Ball]:
        return arb(0), self.reach * place[0]

    def points(self, s: Ball, t: Ball, turns: list[tuple[Ball, Ball]]) -> list[tuple[Ball, ...]]:
        tau, y1, y2 = (t / 2).tanh(), self.y.real, self.y.imag
        square = tau * tau
        found: list[tuple[Ball, ...]] = []
        for sin, cos in turns:
            shared = 1 + 2 * tau * (y1 * cos + y2 * sin)
            along, across, below = shared + square, self.gap * tau, shared + self.square * square
            x1, x2 = ((along * y + across * turn) / (below * self.root) for y, turn in ((y1, cos), (y2, sin)))
            found.append((x1, x2, 1 - (1 - self.gap * (1 - square) / below) / self.root**2))
        return found

    def invariant(self, variables: Sequence[Any]) -> Any:
        return 1 - variables[0] ** 2 - variables[1] ** 2

    def ridge(self, a: list[Ball], u: list[Ball], b: Ball) -> Ridge:
        direction = acb(*u) / abs(acb(*u))
        poisson = self.gap / abs(direction - self.y) ** 2
        angle = _argument((direction - self.y) / (1 - self.y.conjugate() * direction))
        return Ridge(angle, -a[0] / self.root, arb(0), b - a[0] * poisson.log() / self.root, poisson.sqrt())


class Cone(Chart):
    """``x = L exp(s I + t [[cos theta, sin theta], [sin theta, -cos theta]]) L^T``, where ``center = L L^T``.

    Then ``d(center, x)^2 = 2 s^2 + 2 t^2``, so ``(s, t)`` fills a half disk. For the first row ``e`` of a flag and
    ``v = L^T e``, the first pivot is ``exp(s) |v|^2 w``, and the product of the two is ``det x = exp(2 s) det center``.
    """

    variables, rank, boundary_shape = ("x11", "x12", "x22"), 2, (2, 2)

    def __init__(self, radius: float, center: Array) -> None:
        (first, mixed), (_, last) = symmetrize(center)
        self.reach = radius / arb(2).sqrt()
        self.determinant = ball(first * last - mixed * mixed)
        root = ball(first).sqrt()
        self.factor = root, ball(mixed) / root, self.determinant.sqrt() / root
        self.signs = 1, _sign_within(self.reach, ball(mixed) / self.determinant.sqrt()), 1

    def radial(self, *place: Ball) -> tuple[Ball, Ball]:
        distance = self.reach * place[0]
        sin, cos = place[1].sin_cos_pi()
        return distance * cos, distance * sin

    def points(self, s: Ball, t: Ball, turns: list[tuple[Ball, Ball]]) -> list[tuple[Ball, ...]]:
        p, q, r = self.factor
        even, odd = s.exp() * t.cosh(), s.exp() * t.sinh()
        rows = (p * p, p * p, arb(0)), (p * q, p * q, p * r), (q * q + r * r, q * q - r * r, 2 * q * r)
        entries = [[even * i + odd * (j * cos + k * sin) for sin, cos in turns] for i, j, k in rows]
        return list(zip(*entries, [self.determinant * (2 * s).exp()] * len(turns), strict=True))

    def invariant(self, variables: Sequence[Any]) -> Any:
        first, mixed, last = variables
        return first * last - mixed**2

    def ridge(self, a: list[Ball], u: list[Ball], b: Ball) -> Ridge:
        if (u[0] * u[3] - u[1] * u[2]).contains(0):
            raise ValueError("the network has a singular u, which is no flag")
        p, q, r = self.factor
        v = acb(p * u[0] + q * u[1], r * u[1]) / abs(acb(u[0], u[1]))
        first = abs(v).log()
        second = self.determinant.log() / 2 - first
        bias = b - a[0] * first - a[1] * second
        return Ridge(_argument(-v * v), (a[0] - a[1]) / 2, (a[0] + a[1]) / 2, bias, ((second - first) / 2).exp())


def require_chart(space: Any) -> ChartMaker:
    with contextlib.suppress(TypeError):
        if (make_chart := twin(space)._chart_maker()) is not None:
            return make_chart
    raise ValueError(f"certify works on PoincareBall(2) and SPD(2), not on {describe(space)}")


def chart_of(space: Any, radius: float, center: Any) -> Chart:
    make_chart = require_chart(space)
    (point,) = twin(space)._points(center=center)
    return make_chart(radius, point)


class Grid:
    """A product of real places on each axis. Lists over it have the last axis innermost."""

    def __init__(self, chart: Chart, places: list[list[Ball]]) -> None:
        self.radial = [chart.radial(*place) for place in product(*places[:-1])]
        self.angles = [2 * arb.pi() * place for place in places[-1]]
        self.hyperbolic = [(s, *t.sinh_cosh()) for s, t in self.radial]
        self.shape = tuple(map(len, places))


class Region:
    """A box, and the ranges of the real and imaginary parts of ``s``, ``t`` and ``theta`` on it."""

    def __init__(self, chart: Chart, box: Box) -> None:
        self.box = box
        polar = [acb(part) for part in (*chart.radial(*box[:-1]), 2 * arb.pi() * box[-1])]
        self.s, self.t, self.theta = (part.real for part in polar)
        self.s_height, self.t_height, self.theta_height = (part.imag.abs_upper() for part in polar)

    @cached_property
    def middle(self) -> tuple[Ball, Ball]:
        """``sinh`` and ``cosh`` of the middle ``t``."""
        return self.t.mid().sinh_cosh()

    @cached_property
    def outer(self) -> tuple[Ball, Ball]:
        """``sinh`` and ``cosh`` of the largest ``|t|``."""
        return self.t.abs_upper().sinh_cosh()
