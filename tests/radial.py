"""Spaces of rank one, and references for functions of the distance on them."""

import math

import mpmath
import torch
from scipy import special

import geomnn as gm


def heat_kernel(m, m2, time, distance):
    """For a root of length one. It comes from the inversion formula, which the code under test does not use.

    At zero distance it is the integral of the multiplier against the Plancherel density. Elsewhere the spherical
    function is split into Harish-Chandra's two waves, and the line of integration is moved up to the saddle point.
    """
    with mpmath.workdps(25 + (m + m2) // 2):
        t, r, half = mpmath.mpf(time), mpmath.mpf(distance), mpmath.mpf(m + m2 + 1) / 2
        varrho = mpmath.mpf(m) / 2 + m2

        def inverse_c(s):
            gammas = mpmath.gamma((varrho + s) / 2) * mpmath.gamma((varrho - m2 + 1 + s) / 2) * mpmath.rgamma(s)
            return 2 ** (s - varrho) * gammas / mpmath.gamma(half)

        def wave(s):
            """The series in exp(-2r) that solves the radial equation, times the multiplier, over the c-function."""
            k, term, series, sums, decay = 0, 1, 1, [0, 0], mpmath.exp(-2 * r)
            while k < 2 or abs(term) > 1e3 * mpmath.eps * abs(series):
                # Over the earlier terms at an even and at an odd distance.
                sums = [decay * sums[1], decay * (sums[0] + (2 * k + s + varrho) * term)]
                k += 1
                term = (m * sums[1] + (m + 2 * m2) * sums[0]) / (2 * k * (k + s))
                series += term
            return mpmath.exp(t * s**2 - (s + varrho) * r) * series * inverse_c(s)

        width = 1 / mpmath.sqrt(t)
        if r == 0:
            edges = sorted({0, min(1, width), *(width * k for k in range(1, 18, 2))})
            with mpmath.workdps(20):
                size = abs(inverse_c(1j * width)) ** 2 * width
                total = size * mpmath.quad(lambda v: mpmath.exp(-t * v**2) * abs(inverse_c(1j * v)) ** 2 / size, edges)
        else:
            # The poles lie on the other side of the real line, so the midpoint rule has a strip of two widths.
            # In a high dimension the terms cancel, and reach farther.
            shift, step = max(r / (2 * t), 2 * width), width / (4 + half / 16)
            count = int((7 + mpmath.sqrt(half)) * width / step)
            total = step * mpmath.fsum(wave(shift + 1j * step * (k + 0.5)).real for k in range(count)) * 2
        sphere = 2 * mpmath.pi**half / mpmath.gamma(half)
        return mpmath.exp(-(varrho**2) * t) * total * 4**varrho / (2 * mpmath.pi * sphere)


class SlowHeights(gm.SymmetricSpace):
    """H⁴ of curvature -1/4, with ``<x,u>`` counted in units of three."""

    dim, point_shape, horosphere_spacing = 4, (4,), 3.0
    roots = gm.RootSystem([[0.5]], [3])
    boundary = gm.manifolds.SphereBoundary(4)

    def __init__(self):
        super().__init__()
        self.ball = gm.PoincareBall(4, -0.25)

    def origin(self, *, dtype=torch.float64, device=None):
        return self.ball.origin(dtype=dtype, device=device)

    def project_tangent(self, x, v):
        return self.ball.project_tangent(x, v)

    def inner(self, x, u, v):
        return self.ball.inner(x, u, v)

    def exp(self, x, v):
        return self.ball.exp(x, v)

    def log(self, x, y):
        return self.ball.log(x, y)

    def composite_distance(self, x, u):
        return self.ball.composite_distance(x, u) / 3


def sech_transform(m, m2, power, lam):
    """Of ``cosh(distance)^-power``, for a root of length one."""
    logs = 2 * special.loggamma((power - m / 2 - m2 + 1j * lam.numpy()) / 2).real
    logs += (m + m2 + 1) / 2 * math.log(math.pi) - math.lgamma(power / 2) - math.lgamma((power - m2 + 1) / 2)
    return torch.from_numpy(logs).exp()
