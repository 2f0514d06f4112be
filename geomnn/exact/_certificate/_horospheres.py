"""The function ``w = cosh t - sinh t (normal . direction)``, whose level sets are horospheres."""

from flint import acb, arb

from .._arb import Ball, dot
from ._charts import Chart, Grid, Patch, Region
from ._linear import Linear

_ZERO, _ONE = arb(0), arb(1)


def _argument(z: Ball) -> Ball:
    """An argument of ``z``, from a branch whose cut is far away."""
    return z.arg() if z.real.mid() >= 0 else (-z).arg() + arb.pi()


class Horospheres:
    """Those of one boundary point ``u``. Its normal is kept as a vector, and by its angles.

    Its neurons have the factor ``weight w^-power``, which is ``exp(varrho . <x,u>)`` if they are weighted, and else 1.
    """

    def __init__(self, chart: Chart, u: list[Ball], weighted: bool) -> None:
        self.normal, self.heights, weight = chart.boundary(u)
        self.weight: Ball = weight if weighted else _ONE
        self.power = chart.power if weighted else 0.0
        self.is_plane = chart.angles == 1
        equatorial = acb(*self.normal[:2])
        self.longitude, self.across = _argument(equatorial), abs(equatorial)
        self.colatitude = _argument(acb(_ZERO if self.is_plane else self.normal[2], self.across))

    def is_finite(self) -> bool:
        return all(part.is_finite() for part in (*self.normal, *self.heights, self.weight))

    def values(self, grid: Grid) -> list[tuple[Ball, list[Ball]]]:
        """For each radial place, ``s`` and the values of ``w`` over the directions."""
        cosines = [dot(self.normal, direction) for direction in grid.directions]
        return [(s, [cosh - sinh * cos for cos in cosines]) for s, sinh, cosh in grid.hyperbolic]

    def linear(self, patch: Patch) -> Linear:
        _, time, spatial = patch.hyperboloid
        return sum((entry * -normal for entry, normal in zip(spatial, self.normal, strict=True)), time)

    def log_range(self, region: Region) -> Ball:
        """``log w`` over the real parts: ``w`` is linear in the cosine, and ``log w`` is 1-Lipschitz in ``t``."""
        sinh, cosh = region.middle
        cos = (region.theta - self.longitude).cos()
        if not self.is_plane:
            cos = (region.phi - self.colatitude).cos() - region.phi.sin() * self.across * (1 - cos)
        first, last = ((cosh - sinh * end).log() for end in (cos.lower().max(-_ONE), cos.upper().min(_ONE)))
        return first.union(last) + (region.t - region.t.mid())

    def complex_log(self, region: Region) -> tuple[Ball, Ball] | None:
        """The range of ``Re log w`` and a bound on ``|Im log w|``, where one angle or ``(s, t)`` is complex.

        They come from the ratio of ``w`` to ``w`` at the real parts. If that keeps a positive real part, its logarithm
        continues ``log w``; if it may not, the result is None. For ``t + iy`` the ratio is ``cos y + i sin y w'/w``,
        with ``|w'| <= w``. Along an angle ``psi``, ``w = P - Q cos(psi - psi_0)`` with ``|Q| < P``. So for ``psi + iy``
        it is ``1 - (cosh y - 1) g + i sinh y w'/w``, with ``g = P / w - 1 > -1`` and ``(w'/w)^2 <= 2 g + 1``. Also
        ``|w'/w| <= sinh t``, as ``log w`` is 1-Lipschitz. On a great circle ``P = cosh t``. On a circle of latitude
        ``g`` and ``|w'/w|`` are at most ``|Q| / w``, where ``Q`` is ``sinh t`` times the sines of both colatitudes.
        """
        log_w = self.log_range(region)
        height = region.phi_height + region.theta_height
        if height.is_zero():
            if not 2 * region.t_height < arb.pi():
                return None
            least, most, turn = region.t_height.cos(), _ONE, region.t_height
        else:
            sinh_t, cosh_t = region.outer
            sinh_y, cosh_y = height.sinh_cosh()
            inverse = (-log_w.lower()).exp().min(cosh_t + sinh_t)
            if self.is_plane or region.theta_height.is_zero():
                g, speed = (cosh_t * inverse - 1).max(_ZERO), sinh_t
            else:
                g = (sinh_t * region.phi.sin() * self.across * inverse).abs_upper()
                speed = sinh_t.min(g)
            least, imaginary = 1 - (cosh_y - 1) * g, sinh_y * speed.min((2 * g + 1).sqrt())
            if not least > 0:
                return None
            most, turn = abs(acb(cosh_y, imaginary)), (imaginary / least).atan()
        return log_w + least.log().union(most.log()), turn
