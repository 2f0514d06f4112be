"""Complex hyperbolic space, Hermitian matrices and Siegel's half space in NumPy, from their definitions.

Each class has the composite distance, the geodesics from the origin, and a radial function with its transform and its
integral in closed form. Points and boundary points are complex arrays here.
"""

import math

import numpy as np
from scipy import linalg, special

import geomnn as gm


def pairs(z):
    return np.stack([z.real, z.imag], -1)


def joined(x):
    return x[..., 0] + 1j * x[..., 1]


def adjoint(matrix):
    return matrix.conj().swapaxes(-1, -2)


def half_log_pivots(matrix):
    return np.log(np.linalg.cholesky(matrix).diagonal(axis1=-2, axis2=-1).real)


class Family:
    def points(self, count, radius, seed=0):
        """In random directions from the origin, as pairs. Half of them lie at this distance, and the others nearer."""
        random = np.random.default_rng(seed)
        lengths = radius * np.resize([1.0, 0.3, 1.0, 0.7], count)
        radial = random.normal(size=(count, len(self.varrho)))
        radial *= (lengths / np.linalg.norm(radial, axis=1))[:, None]
        unitary = np.linalg.qr(joined(random.normal(size=(count, self.n, self.n, 2)))).Q
        return np.stack([pairs(self.point(*arguments)) for arguments in zip(radial, unitary, strict=True)])

    def heights(self, x, u):
        """``<x,u>`` for pairs."""
        return self.composite_distance(joined(x), joined(u))

    def two_bumps(self):
        """A difference of two radial functions, about points 0.4 and 0.3 from the origin, with its transform."""
        centers = self.points(1, 0.4, seed=1)[0], self.points(1, 0.3, seed=2)[0]
        terms = list(zip((1.0, -0.7), self.powers, centers, strict=True))

        def f(x):
            return sum(weight * self.kernel(joined(center), joined(x)) ** power for weight, power, center in terms)

        def transform(lam, u):
            def wave(center):
                return np.exp(np.einsum("...j,...j", self.varrho - 1j * lam, self.heights(center, u)))

            return sum(weight * self.spectrum(power, lam) * wave(center) for weight, power, center in terms)

        return gm.Target(gm.from_numpy(f), gm.from_numpy(transform))


class ComplexBall(Family):
    """The kernel is sech of the distance."""

    powers = 8.0, 12.0

    def __init__(self, n):
        self.n, self.name, self.space, self.varrho = n, f"CH^{n}", gm.ComplexBall(n), np.array([n])

    def point(self, radial, unitary):
        return np.tanh(radial) * unitary[0]

    def composite_distance(self, z, u):
        return np.log((1 - np.vdot(z, z).real) / abs(1 - u @ z.conj()) ** 2)[..., None] / 2

    def kernel(self, center, z):
        gaps = (1 - np.vdot(center, center).real) * (1 - (abs(z) ** 2).sum(-1))
        return np.sqrt(gaps) / abs(1 - z @ center.conj())

    def spectrum(self, power, lam):
        logs = sum(special.loggamma((power - self.n + sign * 1j * lam[..., 0]) / 2) for sign in (1, -1))
        return math.pi**self.n * np.exp(logs - 2 * math.lgamma(power / 2))

    def integral(self, power):
        """A sphere has the area ``2 pi^n sinh(r)^(2n - 1) cosh(r) / (n - 1)!``."""
        return math.pi**self.n / math.gamma(self.n) * special.beta(self.n, power / 2 - self.n)


class HPD(Family):
    """The kernel is ``det(y) exp(n - tr y)``, with ``y = center^-1 x``."""

    powers = 2.0, 3.0

    def __init__(self, n):
        self.n, self.name, self.space, self.varrho = n, f"HPD({n})", gm.HPD(n), np.arange(1 - n, n, 2)

    def point(self, radial, unitary):
        x = adjoint(unitary) * np.exp(radial) @ unitary
        return (x + adjoint(x)) / 2

    def composite_distance(self, x, u):
        return half_log_pivots(u @ x @ adjoint(u))

    def kernel(self, center, x):
        trace = np.einsum("ij,...ji", linalg.inv(center), x).real
        # In two dimensions the formula is ten times quicker than a factorisation, and a black box is called often.
        det = x[..., 0, 0] * x[..., 1, 1] - x[..., 0, 1] * x[..., 1, 0] if self.n == 2 else np.linalg.det(x)
        return det.real / linalg.det(center).real * np.exp(self.n - trace)

    def spectrum(self, power, lam):
        shift = (self.n - 1) / 2
        logs = power + (0.5j * lam - power) * math.log(power) + special.loggamma(power - shift - 0.5j * lam)
        return (2 * math.pi) ** (self.n * shift) * np.exp(logs.sum(-1))

    def integral(self, power):
        """The complex multivariate Gamma function. Each entry below the diagonal counts twice in the metric."""
        n = self.n
        gamma = math.pi ** math.comb(n, 2) * math.prod(math.gamma(power - j) for j in range(n))
        return 2 ** math.comb(n, 2) * gamma * (math.e / power) ** (n * power)


class Siegel(Family):
    """The kernel is ``4^n det(Im Z) det(Im C) / |det(Z - conj C)|^2``, for the centre ``C``."""

    powers = 4.0, 6.0

    def __init__(self, n):
        self.n, self.name, self.space, self.varrho = n, f"Siegel({n})", gm.Siegel(n), np.arange(1, n + 1) / 2

    def rotated(self, z, u):
        z = (u.real @ z + u.imag) @ np.linalg.inv(u.real - u.imag @ z)
        return (z + z.swapaxes(-1, -2)) / 2

    def point(self, radial, unitary):
        return self.rotated(1j * np.diag(np.exp(radial)), unitary)

    def composite_distance(self, z, u):
        return 2 * half_log_pivots(self.rotated(z, u).imag)

    def kernel(self, center, z):
        return 4**self.n * np.linalg.det(z.imag) * linalg.det(center.imag) / abs(np.linalg.det(z - center.conj())) ** 2

    def spectrum(self, power, lam):
        n = self.n
        logs = sum(special.loggamma(power - n / 2 + sign * 1j * lam).sum(-1) for sign in (1, -1))
        constant = (4 * math.pi) ** math.comb(n + 1, 2) / math.prod(math.gamma(power - j / 2) for j in range(n)) ** 2
        return constant * np.exp(logs)

    def integral(self, power):
        """Hua's integral of ``det(I - W W^*)^k`` over the symmetric matrices ``W`` of the bounded model."""
        n, k = self.n, power - self.n - 1
        ratio = math.prod(math.gamma(2 * k + 2 * j + 1) / math.gamma(2 * k + n + j + 1) for j in range(1, n))
        hua = math.pi ** math.comb(n + 1, 2) * ratio / math.prod(k + j for j in range(1, n + 1))
        return 2 ** math.comb(n, 2) * 4 ** math.comb(n + 1, 2) * hua


FAMILIES = {each.name: each for each in [*map(ComplexBall, (2, 3, 8)), HPD(2), HPD(3), Siegel(2)]}
