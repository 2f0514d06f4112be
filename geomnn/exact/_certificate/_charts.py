"""Polar coordinates about the centre of a ball, from the unit square or cube.

Each space has a hyperbolic plane or 3-space of curvature -1, with the distance ``t`` from the centre and a unit vector
as the direction. SPD(2) has a flat coordinate ``s`` too. The first axes give ``(s, t)``, and the last give the angles
of the direction: the colatitude ``phi`` in 3-space, and the longitude ``theta``. For each boundary point ``u``,

    <x,u> = <center,u> + per_log_w log w + per_s s,    w = cosh t - sinh t (normal . direction),

and ``exp(varrho . <x,u>)`` is its value at the centre times ``w^-power``.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from flint import acb, arb

from .._arb import Ball, ball, dot
from .._input import Array
from .._matrix_functions import symmetrize
from .._symmetric_space import ChartMaker
from .._twins import describe, twin
from ._linear import Linear

Box = Sequence[Ball]
"""A ball for each axis of the cube. One of them may be complex."""
Vector = tuple[Ball, ...]

FINEST = 2.0**-44
"""No side of a cell is cut below this, so floats hold its ends exactly."""


class Boundary(NamedTuple):
    """A boundary point ``u`` as seen from the centre."""

    normal: Vector
    heights: Vector
    """``<center,u>``."""
    weight: Ball
    """``exp(varrho . <center,u>)``."""


def _sign_within(reach: Ball, coordinate: Ball) -> int:
    """The sign of a spatial coordinate of the unit hyperboloid within ``reach`` of a point, or 0 if it may vanish.

    The coordinate is ``sinh`` of the signed distance from the geodesic on which it is zero.
    """
    if not abs(coordinate) > reach.sinh():
        return 0
    return 1 if coordinate > 0 else -1


class Chart(ABC):
    """Its formulas take ``Linear`` enclosures, and real or complex balls. They are holomorphic where finite."""

    variables: tuple[str, ...]
    """The target's arguments; there are as many as the cube has axes."""
    angles: int
    """How many of the axes are angles."""
    boundary_shape: tuple[int, ...]
    per_log_w: Vector
    per_s: Vector
    reach: Ball
    """The largest ``t``."""
    signs: tuple[int, ...]
    """For each of the target's arguments, the sign that it is proved to keep on the whole ball, or else 0."""

    @abstractmethod
    def radial(self, *place: Ball) -> tuple[Ball, Ball]:
        """``(s, t)`` from the axes that are not angles."""

    @abstractmethod
    def points(self, s: Ball, t: Ball, directions: list[Vector]) -> list[Vector]:
        """For each direction the target's arguments, and then the ``invariant``."""

    @abstractmethod
    def boundary(self, u: list[Ball]) -> Boundary:
        """As in ``evaluate``, ``u`` stands for its direction or its flag."""

    @abstractmethod
    def invariant(self, variables: Sequence[Any]) -> Any:
        """The expression that vanishes on the boundary. From the coordinates, ball arithmetic would lose it."""

    @property
    def power(self) -> float:
        return self.angles / 2

    def polar(self, place: Box) -> tuple[Ball, Ball, Vector]:
        """``s``, ``t`` and the direction."""
        return *self.radial(*place[: -self.angles]), _direction(*place[-self.angles :])

    def point(self, place: Box) -> Vector:
        s, t, direction = self.polar(place)
        return self.points(s, t, [direction])[0]

    def lengths(self, box: Box) -> list[float]:
        """Roughly how long the sides are in the space, to choose a cut."""
        half_turn = arb.pi() * self.radial(*box[: -self.angles])[1].real.abs_upper().sinh()
        if self.angles == 2:
            speeds = [self.reach, half_turn, 2 * half_turn * box[1].real.sin_pi().abs_upper()]
        else:
            outer = self.reach * box[0].real.abs_upper()
            speeds = [self.reach, *[outer * arb.pi()] * (len(box) - 2), 2 * half_turn]
        return [float(speed * side.rad()) for speed, side in zip(speeds, box, strict=True)]


def _direction(*place: Ball) -> Vector:
    """``theta`` is ``2 pi`` times the last place, and ``phi`` is ``pi`` times the one before, if there is one."""
    sin, cos = (2 * place[-1]).sin_cos_pi()
    if len(place) == 1:
        return cos, sin
    across, along = place[0].sin_cos_pi()
    return across * cos, across * sin, along


class Poincare(Chart):
    """The disk or the 3-ball: ``sqrt(c) x`` is the Möbius sum of ``y = sqrt(c) center`` and ``tanh(t/2) direction``.

    The map is an isometry, so ``t = sqrt(c) d(center, x)``. It multiplies the Poisson kernel by its value at ``y``.
    """

    def __init__(self, curvature: Fraction, radius: float, center: Array) -> None:
        self.c = c = -curvature
        self.variables = tuple(f"x{index + 1}" for index in range(len(center)))
        self.angles, self.boundary_shape = len(center) - 1, (len(center),)
        self.root = ball(c).sqrt()
        self.per_log_w, self.per_s = (-1 / self.root,), (arb(0),)
        self.reach = self.root * radius
        self.y = [ball(entry) * self.root for entry in center]
        self.square, self.gap = ball(c * (center @ center)), ball(1 - c * (center @ center))
        self.signs = tuple(_sign_within(self.reach, 2 * part / self.gap) for part in self.y)

    def radial(self, *place: Ball) -> tuple[Ball, Ball]:
        return arb(0), self.reach * place[0]

    def points(self, s: Ball, t: Ball, directions: list[Vector]) -> list[Vector]:
        tau = (t / 2).tanh()
        square = tau * tau
        if self.square.is_zero():
            length, invariant = tau / self.root, 1 - square
            return [(*[length * entry for entry in direction], invariant) for direction in directions]
        found: list[Vector] = []
        for direction in directions:
            # The step from y is computed by itself, since it is small near the rim.
            scale = self.gap / (1 + 2 * tau * dot(self.y, direction) + self.square * square)
            length = scale * tau
            x = [(y + length * (entry + tau * y)) / self.root for y, entry in zip(self.y, direction, strict=True)]
            found.append((*x, scale * (1 - square)))
        return found

    def invariant(self, variables: Sequence[Any]) -> Any:
        return 1 - sum(variable**2 * self.c.numerator / self.c.denominator for variable in variables)

    def boundary(self, u: list[Ball]) -> Boundary:
        """The normal is the Möbius sum of ``-y`` and ``u``."""
        length = dot(u, u).sqrt()
        chord = [entry / length - y for entry, y in zip(u, self.y, strict=True)]
        poisson = self.gap / dot(chord, chord)
        normal = tuple(poisson * entry - y for entry, y in zip(chord, self.y, strict=True))
        return Boundary(normal, (poisson.log() / self.root,), poisson**self.power)


class Cone(Chart):
    """``x = L exp(s I + t [[cos theta, sin theta], [sin theta, -cos theta]]) L^T``, where ``center = L L^T``.

    Then ``d(center, x)^2 = 2 s^2 + 2 t^2``, so ``(s, t)`` fills a half disk. For the first row ``e`` of a flag and
    ``v = L^T e``, the first pivot is ``exp(s) |v|^2 w``, and the product of the two is ``det x = exp(2 s) det center``.
    """

    variables, angles, boundary_shape = ("x11", "x12", "x22"), 1, (2, 2)
    per_log_w, per_s = (arb(0.5), arb(-0.5)), (arb(0.5), arb(0.5))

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

    def points(self, s: Ball, t: Ball, directions: list[Vector]) -> list[Vector]:
        p, q, r = self.factor
        odd, even = (s.exp() * part for part in t.sinh_cosh())
        rows = (p * p, p * p, arb(0)), (p * q, p * q, p * r), (q * q + r * r, q * q - r * r, 2 * q * r)
        entries = [[even * i + odd * (j * cos + k * sin) for cos, sin in directions] for i, j, k in rows]
        return list(zip(*entries, [self.determinant * (2 * s).exp()] * len(directions), strict=True))

    def invariant(self, variables: Sequence[Any]) -> Any:
        first, mixed, last = variables
        return first * last - mixed**2

    def boundary(self, u: list[Ball]) -> Boundary:
        if (u[0] * u[3] - u[1] * u[2]).contains(0):
            raise ValueError("the network has a singular u, which is no flag")
        p, q, r = self.factor
        v = acb(p * u[0] + q * u[1], r * u[1]) / abs(acb(u[0], u[1]))
        first = abs(v).log()
        second = self.determinant.log() / 2 - first
        normal = -v / v.conjugate()
        return Boundary((normal.real, normal.imag), (first, second), ((second - first) / 2).exp())


def require_chart(space: Any) -> ChartMaker:
    with contextlib.suppress(TypeError):
        if (make_chart := twin(space)._chart_maker()) is not None:
            return make_chart
    raise ValueError(f"certify works on PoincareBall(2), PoincareBall(3) and SPD(2), not on {describe(space)}")


def chart_of(space: Any, radius: float, center: Any) -> Chart:
    make_chart = require_chart(space)
    (point,) = twin(space)._points(center=center)
    return make_chart(radius, point)


class Grid:
    """A product of real places on each axis. Lists over it have the last axis innermost."""

    def __init__(self, chart: Chart, places: list[list[Ball]]) -> None:
        self.radial = [chart.radial(*place) for place in product(*places[: -chart.angles])]
        self.directions = [_direction(*place) for place in product(*places[-chart.angles :])]
        self.hyperbolic = [(s, *t.sinh_cosh()) for s, t in self.radial]
        self.shape = tuple(map(len, places))


class Region:
    """A box, the ranges of the real parts of ``s``, ``t``, ``phi`` and ``theta``, and their largest imaginary parts.

    A plane is the equator.
    """

    def __init__(self, chart: Chart, box: Box) -> None:
        self.box = box
        phi = arb.pi() * (box[-2] if chart.angles == 2 else 0.5)
        polar = [acb(part) for part in (*chart.radial(*box[: -chart.angles]), phi, 2 * arb.pi() * box[-1])]
        self.s, self.t, self.phi, self.theta = (part.real for part in polar)
        self.s_height, self.t_height, self.phi_height, self.theta_height = (part.imag.abs_upper() for part in polar)

    @cached_property
    def middle(self) -> tuple[Ball, Ball]:
        """``sinh`` and ``cosh`` of the middle ``t``."""
        return self.t.mid().sinh_cosh()

    @cached_property
    def outer(self) -> tuple[Ball, Ball]:
        """``sinh`` and ``cosh`` of the largest ``|t|``."""
        return self.t.abs_upper().sinh_cosh()


class Patch:
    """The cell ``middle + half xi``, for ``xi`` in ``[-1, 1]^d``, with what all the terms need of it."""

    def __init__(self, chart: Chart, middle: list[float], half: list[float]) -> None:
        self.chart, self.middle, self.half = chart, middle, half
        self.box = [arb(*side) for side in zip(middle, half, strict=True)]

    def halves(self, axis: int) -> list["Patch"]:
        """The lower and the upper."""
        half = [side / 2 if index == axis else side for index, side in enumerate(self.half)]
        middles = [list(self.middle), list(self.middle)]
        middles[0][axis] -= half[axis]
        middles[1][axis] += half[axis]
        return [Patch(self.chart, middle, half) for middle in middles]

    def places(self, axis: int, nodes: list[Ball]) -> list[Ball]:
        return [node * self.half[axis] + self.middle[axis] for node in nodes]

    @cached_property
    def region(self) -> Region:
        return Region(self.chart, self.box)

    @cached_property
    def coordinates(self) -> list[Linear]:
        return [Linear.coordinate(axis, middle, self.half[axis]) for axis, middle in enumerate(self.middle)]

    @cached_property
    def hyperboloid(self) -> tuple[Any, Linear, list[Linear]]:
        """``s``, ``cosh t`` and ``sinh t direction``."""
        s, t, direction = self.chart.polar(self.coordinates)
        sinh, cosh = t.sinh_cosh()
        return s, cosh, [sinh * entry for entry in direction]
