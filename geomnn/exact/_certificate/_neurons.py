"""A neuron as a term of the error: its values, its range on a real box, and a majorant on a complex one."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import acb, arb

from .._activations import SIGMAS
from .._arb import Ball
from .._input import read_floats
from ._charts import Chart, Grid, Region, Ridge

_ZERO, _ONE, _UNBOUNDED = arb(0), arb(1), arb("inf")


def _gaussian(x: Ball, y: Ball) -> Ball:
    return ((y * y - x.abs_lower().min(_ONE * 1e3) ** 2) / 2).exp()


def _tanh(x: Ball, y: Ball) -> Ball:
    """``|tanh(x + iy)|^2 = (cosh 2x - cos 2y) / (cosh 2x + cos 2y)``, whose poles are those of ``tanh``."""
    dip = (-(2 * y).min(arb.pi()).cos()).max(_ZERO)
    swell = (2 * x.abs_lower().min(_ONE * 20)).cosh()
    return ((swell + dip) / (swell - dip)).sqrt() if swell > dip else _UNBOUNDED


def _sigmoid(x: Ball, y: Ball) -> Ball:
    return (1 + _tanh(x / 2, y / 2)) / 2


def _softplus(x: Ball, y: Ball) -> Ball:
    """Its derivative is the sigmoid, which is integrated upwards from the real line."""
    return x.upper().max(_ZERO) + 1 + y * _sigmoid(x, y)


MAJORANTS: dict[str, Callable[[Ball, Ball], Ball]] = {
    "gaussian": _gaussian,
    "tanh": _tanh,
    "sigmoid": _sigmoid,
    "softplus": _softplus,
}
"""Bounds on ``|sigma(z)|`` for ``Re z`` in ``x`` and ``|Im z| <= y``; finite only if it is holomorphic there."""


class Neuron:
    """``weight sigma(slope log w + tilt s - bias) / sqrt(w)``, with ``w = cosh t - sinh t cos(theta - angle)``."""

    cost = 1

    def __init__(self, activation: str, ridge: Ridge, coefficient: Ball) -> None:
        self.sigma, self.sigma_majorant = SIGMAS[activation], MAJORANTS[activation]
        self.angle, self.slope, self.tilt, self.bias, weight = ridge
        self.weight = weight * coefficient

    def values(self, grid: Grid) -> list[Ball]:
        cosines = [(theta - self.angle).cos() for theta in grid.angles]
        sigma, slope, weight, found = self.sigma, self.slope, self.weight, []
        for s, sinh, cosh in grid.hyperbolic:
            shift = self.tilt * s - self.bias
            found += [weight * sigma(slope * (w := cosh - sinh * cos).log() + shift) * w.rsqrt() for cos in cosines]
        return found

    def _log_w(self, region: Region) -> Ball:
        """Its range over the real parts: ``w`` is linear in the cosine, and ``log w`` is 1-Lipschitz in ``t``."""
        sinh, cosh = region.middle
        cos = (region.theta - self.angle).cos()
        first, last = ((cosh - sinh * end).log() for end in (cos.lower().max(-_ONE), cos.upper().min(_ONE)))
        return first.union(last) + (region.t - region.t.mid())

    def range(self, region: Region) -> Ball:
        """On a real box. Each activation is monotone on either side of zero."""
        log_w = self._log_w(region)
        z = self.slope * log_w + self.tilt * region.s - self.bias
        sigma = self.sigma(z.lower()).union(self.sigma(z.upper()))
        if z.contains(0):
            sigma = sigma.union(self.sigma(_ZERO))
        return self.weight * sigma * (-log_w.lower() / 2).exp().union((-log_w.upper() / 2).exp())

    def majorant(self, region: Region) -> Ball:
        """On a box where either ``theta`` or ``(s, t)`` is complex, from the ratio of ``w`` to ``w`` at the real parts.

        The ratio keeps a positive real part, so its logarithm continues ``log w``. For ``t + iy`` it is
        ``cos y + i sin y w'/w``, with ``|w'| <= w``. For ``theta + iy`` it is
        ``1 - (cosh y - 1) g + i sinh y w'/w``, with ``g = cosh t / w - 1 > -1`` and
        ``(w'/w)^2 = 2 g + 1 - 1/w^2 <= sinh^2 t``.
        """
        log_w = self._log_w(region)
        if region.theta_height.is_zero():
            if not 2 * region.t_height < arb.pi():
                return _UNBOUNDED
            least, most, turn = region.t_height.cos(), _ONE, region.t_height
        else:
            sinh_t, cosh_t = region.outer
            sinh_y, cosh_y = region.theta_height.sinh_cosh()
            g = (cosh_t * (-log_w.lower()).exp() - 1).min(sinh_t * (cosh_t + sinh_t)).max(_ZERO)
            least, imaginary = 1 - (cosh_y - 1) * g, sinh_y * sinh_t.min((2 * g + 1).sqrt())
            if not least > 0:
                return _UNBOUNDED
            most, turn = abs(acb(cosh_y, imaginary)), (imaginary / least).atan()
        log_w += least.log().union(most.log())
        x = self.slope * log_w + self.tilt * region.s - self.bias
        y = abs(self.slope) * turn + abs(self.tilt) * region.s_height
        if not (x.is_finite() and y.is_finite()):
            return _UNBOUNDED
        return abs(self.weight) * self.sigma_majorant(x, y.upper()) * (-log_w.lower() / 2).exp()


def read_neurons(chart: Chart, activation: str, neurons: Any) -> list[Neuron]:
    """The floats of ``net.neurons()``, taken as exact."""
    a, u, b, c = (read_floats(name, part) for name, part in zip("aubc", neurons, strict=True))
    if c.size != b.size:
        raise ValueError(f"the network must have one output, but its c has shape {c.shape}; certify each on its own")
    if (a.shape, u.shape, b.ndim) != ((b.size, chart.rank), (b.size, *chart.boundary_shape), 1):
        raise ValueError(f"the network's a, u and b have shapes {a.shape}, {u.shape}, {b.shape}, which do not fit")
    if {a.dtype, u.dtype, b.dtype, c.real.dtype} != {np.dtype(np.float64)}:
        raise ValueError("the network's weights must be floats of at most 64 bits, and only c may be complex")
    found = []
    for index, coefficient in enumerate(c.ravel().tolist()):
        scales, entries = ([arb(entry) for entry in part[index].ravel().tolist()] for part in (a, u))
        ridge = chart.ridge(scales, entries, arb(float(b[index])))
        if not all(part.is_finite() for part in ridge):
            raise ValueError(f"the network's u[{index}] is not a point of the boundary")
        if coefficient:
            found.append(Neuron(activation, ridge, acb(coefficient) if coefficient.imag else arb(coefficient.real)))
    return found
