"""Off-centre bumps, with their transforms in closed form and their ridgelet transforms by the integral over X.

Nothing here calls geomnn's mathematics. The profile of a bump is ``exp(-k (cosh d - 1))``.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
import torch
from scipy import interpolate

import geomnn as gm

from .references import DISK, SPD2, cosh_distance, directions, flags, midpoints, sphere_area

_FARTHEST = 90


def disk_density(lam):
    return lam * np.tanh(np.pi * lam) / (4 * np.pi)


def profile_spectrum(dim, k, lam):
    """``2 e^k (2 pi / k)^varrho K_(i lam)(k)``, for ``|lam| < 60``."""
    t = midpoints(0.05, math.acosh(1 + 42 / k))
    bessel = 0.05 * np.cos(np.multiply.outer(lam, t)) @ np.exp(-k * (np.cosh(t) - 1))
    return 2 * (2 * math.pi / k) ** ((dim - 1) / 2) * bessel


def _even_spline(function, high, step):
    """An even function that varies ever more slowly, interpolated to rounding."""
    v = np.arange(0, math.asinh(high) + 8 * step, step)
    values = function(np.sinh(v))
    spline = interpolate.make_interp_spline(np.r_[-v[:0:-1], v], np.r_[values[:0:-1], values], k=11)
    return lambda x: spline(np.arcsinh(x))


@functools.cache
def filtered_on_the_disk(k):
    """``c[f]`` for one bump, as a function of the distance ``r``: ``int p^2 fhat phi_lam(r) dlam``.

    The integral over ``lam`` is done first, for each height. In the mean over the boundary that remains, ``v`` is
    ``log tan(angle / 2)``.
    """
    lam = midpoints(0.03, 38)
    amplitude = 2 * 0.03 * disk_density(lam) ** 2 * profile_spectrum(2, k, lam)
    by_height = _even_spline(lambda t: np.cos(np.outer(t, lam)) @ amplitude, _FARTHEST + 10, 0.01)

    def scaled(r):
        v = midpoints(0.08, 90)
        near, far = np.cosh(v - r[:, None] / 2), np.cosh(v + r[:, None] / 2)
        return 2 * 0.08 / np.pi * (by_height(np.log(far / near)) / np.sqrt(near * far)).sum(-1) * np.cosh(r / 2)

    spline = _even_spline(scaled, _FARTHEST, 0.01)
    return lambda r: spline(r) / np.cosh(r / 2)


def filtered_in_three_dimensions(k, r):
    """``-(Laplacian + 1) f / (4 pi^2)`` for one bump. The radial Laplacian is ``f'' + 2 coth(r) f'``."""
    laplacian = (k * np.sinh(r)) ** 2 - 3 * k * np.cosh(r)
    return -(laplacian + 1) * np.exp(-k * (np.cosh(r) - 1)) / (4 * np.pi**2)


def _horospherical_grid():
    """Heights, and lengths along a horosphere with their weights. ``c[f]`` has a long tail, so those are geometric."""
    along = np.exp(np.arange(-37, 37, 0.08))
    return 0.06 * np.arange(-220, 221), 0.06, along, 0.08 * along


class InBall(NamedTuple):
    """A sum of ``weight * bump`` on the ball of curvature -1. Each term is ``(weight, k, center)``."""

    dim: int
    terms: tuple

    @property
    def space(self):
        return gm.PoincareBall(self.dim)

    def boundary(self, angle):
        return np.concatenate([directions(angle), np.zeros((*np.shape(angle), self.dim - 2))], -1)

    def f(self, x):
        return sum(weight * torch.exp(-k * (cosh_distance(x, x.new_tensor(y)) - 1)) for weight, k, y in self.terms)

    def density(self, lam):
        return disk_density(lam[..., 0]) if self.dim == 2 else lam[..., 0] ** 2 / (4 * np.pi**2)

    def transform(self, lam, u):
        """From ``(m, 1)`` and ``(n, dim)`` to ``(n, m)``."""
        exponent = (self.dim - 1) / 2 - 1j * lam.T
        return sum(
            weight
            * profile_spectrum(self.dim, k, lam[:, 0])
            * np.exp(DISK.composite_distance(np.array(y), u) * exponent)
            for weight, k, y in self.terms
        )

    def filtered(self, k, r):
        return filtered_on_the_disk(k)(r) if self.dim == 2 else filtered_in_three_dimensions(k, r)

    def literal(self, rho, a, u, b):
        """``int c[f](x) rho(a <x,u> - b) exp(varrho <x,u>) dx``, in the upper half-space with ``u`` at infinity.

        There ``x = (w, exp <x,u>)`` and ``dx = exp(-(dim - 1) <x,u>) dw d<x,u>``. Each bump is put above ``w = 0``.
        """
        (t, dt, w, dw), varrho, total = _horospherical_grid(), (self.dim - 1) / 2, 0
        t = t[:, None]
        volume = sphere_area(self.dim - 1) * w ** (self.dim - 2) * np.exp(-2 * varrho * t) * dw * dt
        for weight, k, y in self.terms:
            (height,) = DISK.composite_distance(np.array(y), u)
            r = np.arccosh(np.cosh(t - height) + w**2 * np.exp(-t - height) / 2)
            total += weight * np.sum(self.filtered(k, r) * rho(a[0] * t - b) * np.exp(varrho * t) * volume)
        return total


class OnSPD(NamedTuple):
    """A sum of ``weight * exp(-s^2) * bump`` on SPD(2), a line times a hyperbolic plane.

    Each term is ``(weight, k, center)``. With ``y = center^-1 x``, the place on the line is ``s = log(det y) / 2``, and
    in the plane ``cosh d = tr y / (2 sqrt(det y))``.
    """

    terms: tuple
    space = SPD2.space
    boundary = staticmethod(flags)

    def f(self, x):
        det, total = x[:, 0, 0] * x[:, 1, 1] - x[:, 0, 1] * x[:, 1, 0], 0
        for weight, k, center in self.terms:
            s = torch.log(det / np.linalg.det(center)) / 2
            trace = x.flatten(1) @ x.new_tensor(np.linalg.inv(center)).flatten()
            total = total + weight * torch.exp(-(s**2) - k * (trace * torch.exp(-s) / 2 - 1))
        return total

    def density(self, lam):
        return disk_density((lam[..., 0] - lam[..., 1]) / 2) / (8 * math.sqrt(2) * math.pi)

    def transform(self, lam, u):
        """From ``(m, 2)`` and ``(n, 2, 2)`` to ``(n, m)``."""
        line = 2 * math.sqrt(2 * math.pi) * np.exp(-(lam.sum(-1) ** 2) / 16)
        return sum(
            weight
            * line
            * profile_spectrum(2, k, (lam[:, 0] - lam[:, 1]) / 2)
            * np.exp(SPD2.composite_distance(np.array(center), u) @ (SPD2.varrho - 1j * lam).T)
            for weight, k, center in self.terms
        )

    def literal(self, rho, a, u, b):
        """``int c[f](x) rho(a . h - b) exp(varrho . h) dx``, where ``u x u^T`` has the Cholesky factor
        ``[[exp h_1, 0], [w, exp h_2]]`` and ``dx = 4 sqrt(2) exp(-h_2) dh dw``.

        The density depends on the plane's frequency alone, so ``c`` acts on that factor as a multiple of the disk's.
        """
        (t, dt, z, dz), total = _horospherical_grid(), 0
        s, ds = dt * np.arange(-110, 111)[:, None], dt
        for weight, k, center in self.terms:
            (heights,) = SPD2.composite_distance(np.array(center), u[None])
            h = heights + np.stack([s + t, s - t], -1) / 2
            # From its nearest value to the centre, w runs both ways as z exp(heights_2 + s / 2).
            along = 2 * filtered_on_the_disk(k)(np.arccosh(np.cosh(t)[:, None] + z**2 / 2)) @ dz
            filtered = np.exp(-(s**2)) * along * np.exp(heights[1] + s / 2) / (8 * math.sqrt(2) * math.pi)
            volume = 4 * math.sqrt(2) * np.exp(-h[..., 1]) * ds * dt / 2
            total += weight * np.sum(filtered * rho(h @ a - b) * np.exp(h @ SPD2.varrho) * volume)
        return total


BUMPS = {
    "disk": InBall(2, ((1.0, 3.0, (0.2, -0.1)), (-0.6, 2.0, (-0.05, 0.15)))),
    "h3": InBall(3, ((1.0, 3.0, (0.2, -0.1, 0.1)), (-0.6, 2.0, (-0.05, 0.15, -0.1)))),
    "spd": OnSPD(((1.0, 3.0, ((1.2, 0.2), (0.2, 0.9))), (-0.6, 2.0, ((0.8, -0.1), (-0.1, 1.1))))),
}
