"""Spherical harmonics on the boundary of a space of rank one, with which one polar grid serves every boundary point.

The rotations about the origin split the functions on the boundary into irreducible parts, here called *kinds*. By
Schur's lemma, integration over horospheres acts on all the harmonics of one kind alike (the Funk-Hecke formula).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
import torch
from scipy import special
from torch import Tensor

from .._numerics.quadrature import legendre_rule
from .._util.arguments import whole
from ._boundary import hopf_rule


class Harmonics(ABC):
    """The real spherical harmonics ``Y_j`` on a boundary, up to some degree, orthonormal for ``du``.

    Rotations about the origin split the functions on the boundary into irreducible subspaces, here called kinds.
    Integration over horospheres acts alike on all harmonics of one kind (the Funk-Hecke formula). So a transform can
    sample a function once, on a polar grid, for all boundary points.

    They serve a space with a chart that has rank one, or is a line times a space of rank one, as ``SPD(2)`` is. In the
    second case, distances, spheres and horospheres are those of the second factor, and a height is the part of
    ``<x,u>`` along it.

    A subclass is built from the highest degree alone. Raising that degree must not change the harmonics of lower
    degree, or their order.

    Attributes:
        nodes: The boundary points at which ``expand`` takes its values.
        degrees: For each harmonic, its degree.
        kinds: For each harmonic, the index of its kind.

    Example:
        >>> harmonics = gm.PoincareBall(2).harmonics(2)  # 1, and sqrt(2) times cos t, sin t, cos 2t and sin 2t
        >>> harmonics.degrees.tolist()
        [0, 1, 1, 2, 2]
    """

    nodes: Tensor
    degrees: Tensor
    kinds: Tensor

    @abstractmethod
    def __call__(self, u: Tensor) -> Tensor:
        """Evaluate every harmonic.

        Args:
            u: Boundary points, of shape ``(k, *boundary_shape)``.

        Returns:
            A tensor of shape ``(k, harmonics)``.

        Example:
            >>> harmonics = gm.manifolds.SphereHarmonics(1, dim=2)
            >>> harmonics(torch.tensor([[0.6, 0.8]], dtype=torch.float64))  # 1, sqrt(2) cos t, sqrt(2) sin t
            tensor([[1.0000, 0.8485, 1.1314]], dtype=torch.float64)
        """

    @abstractmethod
    def expand(self, values: Tensor) -> Tensor:
        """Compute the coefficients ``int f(u) Y_j(u) du`` of real functions on the boundary.

        Args:
            values: The values of ``n`` functions at ``nodes``, of shape ``(n, len(nodes))``.

        Returns:
            A tensor of shape ``(n, harmonics)``.

        Example:
            >>> harmonics = gm.manifolds.SphereHarmonics(1, dim=2)
            >>> cosine, sine = harmonics.nodes.T
            >>> harmonics.expand((3 + cosine + 2 * sine)[None])  # 3, 1 / sqrt(2), 2 / sqrt(2)
            tensor([[3.0000, 0.7071, 1.4142]], dtype=torch.float64)
        """

    @abstractmethod
    def kernel(self, height: Tensor, distance: Tensor) -> Tensor:
        """Compute the kernel ``K`` that turns an integral over a horosphere into one over the radius.

        Let ``f`` be ``g(r) Y(v)`` at the distance ``r`` from the origin towards ``v``. Its integral over the horosphere
        ``<x,u> = height``, with the weight ``exp(varrho . height)``, is ``Y(u) int g(r) K(height, r) dr``.

        Args:
            height: The heights of ``n`` horospheres, of shape ``(n,)``.
            distance: The values of ``r``, of shape ``(n,)``, with ``|height| < distance``.

        Returns:
            A tensor of shape ``(n, kinds)``.

        Example:
            >>> height, distance = torch.tensor([[0.5], [1.0]], dtype=torch.float64)
            >>> gm.manifolds.SphereHarmonics(1, dim=3).kernel(height, distance)  # flat: 2 pi r P_l(height / r)
            tensor([[6.2832, 3.1416]], dtype=torch.float64)
        """

    def towards(self, coordinates: Tensor) -> Tensor:
        """Find the boundary point at the end of the ray from the origin through each point.

        Args:
            coordinates: The points' normal coordinates about the origin, of shape ``(n, dim)``.

        Returns:
            A tensor of shape ``(n, *boundary_shape)``, to which the caller applies the boundary's ``project``. By
            default it is the coordinates themselves.
        """
        # At the origin every direction serves.
        return coordinates.where(coordinates.any(1, keepdim=True), 1.0).view(-1, *self.nodes.shape[1:])


class HopfHarmonics(Harmonics):
    """The spherical harmonics on the boundary of the complex hyperbolic plane, ``ComplexBall(2)``.

    At the boundary point ``(sqrt(y) exp(i s), sqrt(1 - y) exp(i t))``, a harmonic is
    ``cos(j s + k t) + sin(j s + k t)`` times a Jacobi function of ``y`` with ``m`` zeros. Its degree is
    ``|j| + |k| + 2 m``. Harmonics are of one kind if they share that degree and ``|j + k|``.

    Args:
        degree: The highest degree.

    Example:
        >>> gm.manifolds.HopfHarmonics(2).degrees.bincount().tolist()  # (l + 1)^2 of degree l
        [1, 4, 9]
    """

    def __init__(self, degree: int) -> None:
        self.degree = degree = whole("degree", degree, 0)
        modes = torch.cartesian_prod(*[torch.arange(-degree, degree + 1)] * 2)
        self._modes = modes[modes.abs().sum(1).argsort(stable=True)][: _count_modes(degree)]
        # The harmonics are listed by m. Each m goes with as many of the first modes as its degree leaves room for.
        counts = [_count_modes(degree - 2 * m) for m in range(degree // 2 + 1)]
        zeros = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
        j, k = torch.cat([self._modes[:count] for count in counts]).T
        self.degrees = j.abs() + k.abs() + 2 * zeros
        lesser = (self.degrees - (j + k).abs()) // 2
        self.kinds = lesser * (degree + 2 - lesser) + (j + k).abs()
        a, b, m = j.abs().numpy(), k.abs().numpy(), zeros.numpy()
        self._norms = torch.from_numpy(
            np.sqrt((2 * m + a + b + 1) * special.binom(m + a + b, a) / special.binom(m + a, a))
        )
        self._counts = counts
        self._rule = hopf_rule(2 * degree + 1)
        self.nodes = self._rule.nodes.view(-1, 2, 2)

    def _times_jacobi(self, u: Tensor, first: Tensor) -> Iterator[Tensor]:
        """``first`` times the Jacobi functions at ``u``, for one ``m`` after another, as ``(len(u), modes)``."""
        a, b = self._modes.to(u).abs().T
        moduli = u.norm(dim=-1)
        powers = moduli[..., None] ** torch.arange(self.degree + 1).to(u)
        first = first * powers[:, 0, a.long()] * powers[:, 1, b.long()]
        return _jacobi(b, a, 2 * moduli[:, :1] ** 2 - 1, first, self._counts)

    def __call__(self, u: Tensor) -> Tensor:
        phase = torch.atan2(u[..., 1], u[..., 0]) @ self._modes.to(u).T
        return torch.cat(list(self._times_jacobi(u, phase.cos() + phase.sin())), 1) * self._norms.to(u)

    def expand(self, values: Tensor) -> Tensor:
        """Compute the coefficients of functions from their ``values`` at ``nodes``, as ``Harmonics.expand`` does.

        The nodes' angles form a lattice with one node for each pair ``(j, k)``, so one FFT finds all the pairs.
        """
        count = len(self._modes)
        u, weights = (part[::count].to(values) for part in self._rule)
        u = u.view(-1, 2, 2)
        modes = self._modes.to(values.device)
        index = (modes[:, 0] + (2 * self.degree + 1) * modes[:, 1]) % count
        sums = torch.fft.fft(values.unflatten(1, (-1, count)))[..., index]
        # The lattice starts at the phases of its first node.
        phase = torch.atan2(u[..., 1], u[..., 0]) @ modes.to(u).T
        sums = sums.real * (phase.cos() + phase.sin()) + sums.imag * (phase.sin() - phase.cos())
        terms = self._times_jacobi(u, weights[:, None])
        return torch.cat([(sums[..., : term.shape[1]] * term).sum(1) for term in terms], 1) * self._norms.to(u)

    def kernel(self, height: Tensor, distance: Tensor) -> Tensor:
        """Compute the ``K`` of ``Harmonics.kernel``, for ``h = height`` and ``r = distance``.

        A horosphere meets a sphere in circles, along an arc of angles ``psi`` with ``cos psi > cosh h / cosh r``. There
        the Hermitian product of ``v`` and ``u`` is ``w = (cosh r - exp(-h - i psi)) / sinh r``. A kind's zonal function
        is ``Re(w^k) P_m^(0,k)(2 |w|^2 - 1)``, and ``K`` is its integral over ``psi`` times ``pi sinh 2r``.
        """
        h, r = height[:, None], distance[:, None]
        end = torch.atan2(((r - h).sinh() * (r + h).sinh()).sqrt(), h.cosh())
        # The integrand is even, and takes about as many nodes as a polynomial of this degree does. Empirical.
        half = math.ceil(0.4 * self.degree) + 8
        nodes, weights = (part[half:] for part in legendre_rule(2 * half, -1, 1).to(height.device))
        psi = end * nodes
        w = torch.complex(r.cosh() - psi.cos() / h.exp(), psi.sin() / h.exp()) / r.sinh()
        k = torch.arange(self.degree + 1).to(height)
        powers = torch.cat([torch.ones_like(w[..., None]), w[..., None].expand(-1, -1, self.degree)], -1).cumprod(-1)
        counts = range(self.degree + 1, 0, -2)
        terms = _jacobi(0 * k, k, 2 * w.abs()[..., None] ** 2 - 1, powers.real * weights[:, None], list(counts))
        return torch.cat([term.sum(1) for term in terms], 1) * (2 * math.pi * end * (2 * r).sinh())


def _count_modes(degree: int) -> int:
    """The pairs of integers with ``|j| + |k| <= degree``."""
    return 2 * degree * (degree + 1) + 1


def _jacobi(alpha: Tensor, beta: Tensor, x: Tensor, first: Tensor, counts: list[int]) -> Iterator[Tensor]:
    """``first * P_m^(alpha,beta)(x)`` for ``m = 0, 1, ...``, for the leading ``counts[m]`` pairs on the last axis."""
    previous = current = first
    yield first
    for m, count in enumerate(counts[1:], 1):
        a, b = alpha[:count], beta[:count]
        if m == 1:
            following = current[..., :count] * ((a - b) / 2 + (a + b + 2) / 2 * x)
        else:
            c = 2 * m + a + b
            scale = 2 * m * (m + a + b) * (c - 2)
            following = torch.addcmul((c - 1) * (a**2 - b**2) / scale, (c - 1) * c * (c - 2) / scale, x)
            following = following.mul_(current[..., :count])
            following.addcmul_(previous[..., :count], -2 * (m + a - 1) * (m + b - 1) * c / scale)
        previous, current = current, following
        yield current
