"""A space as a hyperbolic plane times ``rank - 1`` lines, as ``HeatKernel`` and ``reconstruct_at`` need it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from ._arb import Ball, ball
from ._input import Array, to_mpf
from ._matrix_functions import symmetrize
from ._precision import mp


class Plane(ABC):
    """The methods on Arb's balls compute at its working precision."""

    curvature: Fraction
    laplace_factor: Fraction
    """The Laplacian's eigenvalue is minus this times ``|lam|^2 + |varrho|^2``."""
    plancherel_factor: Fraction
    """The Plancherel density is this times ``lam tanh(pi lam / 2|varrho|) / pi^rank``, for the plane's ``lam``."""

    @abstractmethod
    def line_offset(self, center: Array, x: Array) -> Any:
        """How far ``x`` is from ``center`` along the line, in the plane's radii of curvature, as an mpf."""

    @abstractmethod
    def point(self, x: Array) -> list[Ball]:
        """Where ``x`` lies in the plane, on the unit hyperboloid."""

    @abstractmethod
    def boundary_point(self, rim: Ball) -> list[Ball]:
        """The entries of the ``u`` that lies at this complex number on the rim of the unit disk."""

    @abstractmethod
    def components(self, height: list[Ball]) -> list[Ball]:
        """A composite distance in an orthonormal basis: along the line, if there is one, and then in the plane."""


class HyperbolicPlane(Plane):
    laplace_factor = Fraction(1)
    plancherel_factor = Fraction(1, 4)

    def __init__(self, curvature: Fraction, on_unit_hyperboloid: Callable[[Array], list[Ball]]) -> None:
        self.curvature = curvature
        self._on_unit_hyperboloid = on_unit_hyperboloid

    def line_offset(self, center: Array, x: Array) -> Any:
        return mp.mpf(0)

    def point(self, x: Array) -> list[Ball]:
        return self._on_unit_hyperboloid(x)

    def boundary_point(self, rim: Ball) -> list[Ball]:
        return [rim.real, rim.imag]

    def components(self, height: list[Ball]) -> list[Ball]:
        return height


class SPDPlane(Plane):
    """In SPD(2) the line is that of the determinant, and the plane holds the matrices of determinant 1."""

    curvature = Fraction(-1, 2)
    laplace_factor = Fraction(1, 4)
    plancherel_factor = Fraction(1, 64)

    def line_offset(self, center: Array, x: Array) -> Any:
        return mp.log(to_mpf(_determinant(x) / _determinant(center))) / 2

    def point(self, x: Array) -> list[Ball]:
        (first, off), (_, last) = symmetrize(x)
        return [ball(entry) / ball(_determinant(x)).sqrt() for entry in ((first + last) / 2, (last - first) / 2, -off)]

    def boundary_point(self, rim: Ball) -> list[Ball]:
        # A flag turns half as fast as its point on the rim. Either root gives the same flag.
        row = rim.sqrt() if rim.real.mid() > 0 else (-rim).sqrt() * 1j
        return [row.real, row.imag, -row.imag, row.real]

    def components(self, height: list[Ball]) -> list[Ball]:
        root = ball(2).sqrt()
        return [(height[1] + height[0]) / root, (height[1] - height[0]) / root]


def _determinant(x: Array) -> Fraction:
    (first, off), (_, last) = symmetrize(x)
    return first * last - off**2
