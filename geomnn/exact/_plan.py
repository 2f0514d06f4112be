"""The nodes that S[R[f]] needs at one point, from models of each error. A model only proposes; it is never trusted.

Lengths are in radii of curvature of the hyperbolic plane. Every error aims at ``exp(-efolds)`` times the peak of ``f``.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from ._activations import Smooth


class Wavelet(NamedTuple):
    """The derivative of this order of the normal density of this width."""

    order: int
    width: float


class Problem(NamedTuple):
    """What the nodes depend on: a heat kernel's time, and the offsets of ``x`` from its centre."""

    rank: int
    time: float
    along: float
    across: float

    @property
    def decay(self) -> float:
        """About the e-folds by which ``f(x)`` lies below the peak, all of which the quadrature has to cancel."""
        return (self.along**2 + self.across**2) / (4 * self.time)


class Plan(NamedTuple):
    """Trapezoid rules in the angle of ``u``, in ``asinh(a / knee)``, in ``b`` and in the frequency ``w``."""

    directions: int
    knees: tuple[float, ...]
    scale_step: float
    largest_scale: float
    bias_step: float
    biases: int
    """The table of R holds ``b = k bias_step`` for ``|k|`` up to this."""
    window: float
    """Neurons with ``|a . <x,u> - b|`` beyond this are saturated."""
    period: int
    """The step in ``w`` is ``2 pi / (period bias_step)``."""
    frequencies: int
    bits: int

    def scale_counts(self) -> list[int]:
        return [math.ceil(math.asinh(self.largest_scale / knee) / self.scale_step) for knee in self.knees]

    def work(self) -> float:
        """In values of sigma at 200 bits. A product inside a matrix product takes about a thirtieth of the time."""
        sums = self.directions * (8 + 2 * min(self.window / self.bias_step, self.biases))
        scales = math.prod(self.scale_counts())
        table = scales * (self.frequencies + self.biases) + self.frequencies * self.biases * (1 + scales / 30)
        return (scales * sums + table) * max(1, self.bits / 200)


def default_wavelet(sigma: Smooth, rank: int, efolds: float) -> Wavelet:
    """Cutting the scales at ``A`` costs ``A^-order``, so the order grows with the digits and ``A`` does not."""
    order = sigma.pole_order + 2 * (rank + math.ceil(0.3 * efolds))
    return Wavelet(order, round(8 * math.sqrt(order) / sigma.frequency) / 8)


def _directions(problem: Problem, efolds: float) -> float:
    """On half the circle. At an imaginary angle ``y`` the integrand grows like ``exp(Im(<x,u>)^2 / 4 time)``."""
    half = min(max(problem.across / 2, 1e-30), 30)
    y = -math.log(math.tanh(half / 2)) * np.linspace(0.02, 0.98, 49)
    ellipse = math.tanh(half) * np.cos(np.linspace(0, np.pi / 2, 33)[:, None] + 1j * y)
    growth = (2 * np.arctanh(ellipse).imag) ** 2 / (4 * problem.time)
    return float(((efolds + growth.max(0)) / (2 * y)).min())


def plan(problem: Problem, sigma: Smooth, rho: Wavelet, efolds: float) -> Plan:
    """``wavelet`` and ``response`` are the logs of what ``rho#`` and ``sigma# rho#`` give each octave of ``w``."""
    power = rho.order - sigma.pole_order - problem.rank + 1
    w = (4 * math.sqrt(power) + math.sqrt(2 * efolds) + 4) / rho.width * np.geomspace(1e-6, 1, 20_000)
    wavelet = power * np.log(w) - (rho.width * w) ** 2 / 2
    response = wavelet + sigma.log_fourier(w)
    peak, top = float(w[response.argmax()]), response.max()
    # R is larger than the part of it that sigma sees, by this many e-folds.
    excess = float(wavelet.max() + sigma.log_fourier(w[:1])[0] - top)
    in_band = response > top - efolds
    lowest, highest = float(w[in_band][0]), float(w[wavelet > wavelet.max() - efolds - excess][-1])

    # The rule in b confuses w with 2 pi / step - w.
    def aliasing(rate: float) -> float:
        return (wavelet + sigma.log_fourier(np.abs(rate - w) + 1e-9)).max() - top + efolds

    rate = brentq(aliasing, highest, 10 * (highest + efolds + excess)) if aliasing(highest) > 0 else highest
    bias_step, window = 2 * math.pi / rate, sigma.window(efolds + excess)

    # A scale a carries the frequencies a w of f, which fall like exp(-time (a w)^2).
    largest_scale = float((np.sqrt((response[in_band] - top + efolds) / problem.time) / w[in_band]).max())
    # The scales are evenly spaced up to the width of that Gaussian or, in the plane, the density's poles at +-i/2.
    flat_knee = 0.5 / (peak * math.sqrt(problem.time))
    knees = (flat_knee, min(flat_knee, 0.5 / peak))[-problem.rank :]
    # These constants are empirical. A wavelet of low order smooths less across the scales.
    scale_step = 1 / (1.2 + 0.19 * efolds + 0.05 * problem.decay + 0.07 * max(0, 0.6 * efolds - power))

    # R spreads in b like the wavelet, and by 2 E / w for a frequency w that is E e-folds from being negligible.
    reach = math.hypot(2 * power / (math.e * lowest), rho.width * math.sqrt(2 * (efolds + excess)))
    farthest = largest_scale * math.hypot(problem.along, problem.across) + window
    extent = min(reach, farthest) if sigma.pole_order == 0 else reach
    period = math.ceil((reach + extent) / bias_step)
    return Plan(
        directions=math.ceil(_directions(problem, efolds)),
        knees=knees,
        scale_step=scale_step,
        largest_scale=largest_scale,
        bias_step=bias_step,
        biases=math.ceil(extent / bias_step),
        window=window,
        period=period,
        frequencies=math.ceil(highest * period / rate),
        bits=math.ceil((efolds + excess) / math.log(2)) + 32,
    )
