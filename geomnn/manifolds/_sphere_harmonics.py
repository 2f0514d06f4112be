"""The spherical harmonics of flat and of real hyperbolic space, in any dimension.

Those of ``R^n`` follow from those of ``R^(n-1)``: one of degree ``m`` there, times a Gegenbauer polynomial of degree
``l - m`` in the first coordinate, has degree ``l``. So an expansion is an FFT in the last angle, and in each other
angle one small matrix for each ``m``.
"""

import functools
import math

import torch
from scipy import fft
from torch import Tensor

from .._numerics.elementary import dot
from .._numerics.quadrature import height_rule
from .._util.arguments import whole
from ._harmonics import Harmonics


class SphereHarmonics(Harmonics):
    """The spherical harmonics on the unit sphere of ``R^dim``, the boundary of flat and of real hyperbolic space.

    They are listed by degree, and the kind of each is its degree.

    Args:
        degree: The highest degree.
        dim: The dimension of the space, at least 2.
        curvature: The space's curvature, zero or negative. Only ``kernel`` depends on it.

    Example:
        >>> gm.manifolds.SphereHarmonics(2, dim=3).degrees.bincount().tolist()  # 2 l + 1 of degree l
        [1, 3, 5]
    """

    def __init__(self, degree: int, *, dim: int, curvature: float = 0.0) -> None:
        self.degree = whole("degree", degree, 0)
        self.dim = whole("dim", dim, 2)
        if not curvature <= 0:
            raise ValueError(f"curvature must be zero or negative, not {curvature}")
        self._root = math.sqrt(-curvature)
        self._sphere = functools.reduce(_Sphere, range(3, self.dim + 1), _Circle(self.degree))  # type: ignore[arg-type]
        self.degrees = self.kinds = self._sphere.degrees

    @functools.cached_property
    def nodes(self) -> Tensor:  # type: ignore[override]
        return self._sphere.nodes()

    def __call__(self, u: Tensor) -> Tensor:
        return self._sphere.solid(u).T

    def expand(self, values: Tensor) -> Tensor:
        return self._sphere.expand(values)

    def kernel(self, height: Tensor, distance: Tensor) -> Tensor:
        """Compute the ``K`` of ``Harmonics.kernel``, for ``h = height`` and ``r = distance``.

        At curvature -1 it is ``|S^(dim-2)| sinh(r) s^(dim-3) Z_l(cos theta)``. Here ``s^2 = 2 cosh r - 2 cosh h``,
        ``Z_l`` is the zonal harmonic of degree ``l`` with ``Z_l(1) = 1``, and the horosphere meets the sphere of radius
        ``r`` at the angle ``theta`` from ``u``.
        """
        below, above = (self._sinh((distance + sign * height) / 2) for sign in (-1, 1))
        angle = 2 * torch.atan2((below * torch.exp(-self._root * distance)).sqrt(), above.sqrt())
        area = 2 * math.pi ** ((self.dim - 1) / 2) / math.gamma((self.dim - 1) / 2)
        weight = area * self._sinh(distance) * (4 * below * above) ** ((self.dim - 3) / 2)
        if self.dim == 2:
            return angle.outer(torch.arange(self.degree + 1).to(angle)).cos_().mul_(weight[:, None])
        cosine = angle.cos()
        terms = [weight, weight * cosine]
        for degree in range(1, self.degree):
            ratio = degree / (degree + self.dim - 2)
            terms.append(torch.addcmul(-ratio * terms[-2], cosine, terms[-1], value=1 + ratio))
        return torch.stack(terms[: self.degree + 1]).T

    def _sinh(self, length: Tensor) -> Tensor:
        return torch.sinh(self._root * length) / self._root if self._root else length


class _Circle:
    """One, and then ``sqrt(2)`` times the cosine and the sine of each multiple of the angle."""

    def __init__(self, degree: int) -> None:
        self.degree = degree
        self.degrees = (torch.arange(2 * degree + 1) + 1) // 2
        # An even number, so that aliasing keeps the parity of the degree. It has only small prime factors, since one of
        # 17 or more costs MKL's FFT one or two digits on AVX-512 processors.
        self.size = 2 * fft.next_fast_len(degree + 1)

    def nodes(self) -> Tensor:
        # Angles within half a turn of zero have half the rounding error.
        angle = 2 * math.pi * torch.fft.fftfreq(self.size, dtype=torch.float64)
        return torch.stack([angle.cos(), angle.sin()], -1)

    def solid(self, x: Tensor) -> Tensor:
        """The harmonics as homogeneous polynomials, of shape ``(harmonics, k)``, at ``(k, 2)``."""
        powers = torch.complex(x[:, 0], x[:, 1]).expand(self.degree, -1).cumprod(0)
        pairs = torch.view_as_real(powers).transpose(1, 2).flatten(0, 1)
        return torch.cat([x.new_ones(1, len(x)), math.sqrt(2) * pairs])

    def expand(self, values: Tensor) -> Tensor:
        modes = torch.fft.rfft(values, norm="forward")
        pairs = torch.view_as_real(modes[..., 1 : self.degree + 1]) * values.new_tensor([math.sqrt(2), -math.sqrt(2)])
        return torch.cat([modes[..., :1].real, pairs.flatten(-2)], -1)


class _Sphere:
    """The sphere of ``R^dim``, from its ``equator``. Degree l has a harmonic for each of the equator's up to l."""

    def __init__(self, equator: "_Circle | _Sphere", dim: int) -> None:
        self._equator = equator
        self._dim = dim
        self.degree: int = equator.degree
        self.size: int = (self.degree + 1) * equator.size
        counts = equator.degrees.bincount().cumsum(0)
        self._counts: list[int] = counts.tolist()
        self._starts = counts.cumsum(0) - counts
        self.degrees: Tensor = torch.arange(self.degree + 1).repeat_interleave(counts)

        # The orthonormal polynomials for the weight (1 - x^2)^(m + (dim - 3)/2), with n = l - m, have the recurrence
        # x p_(n-1) = b_n p_n + b_(n-1) p_(n-2).
        m = torch.arange(self.degree + 1, dtype=torch.float64)
        n, index = (m[:, None] - m).clamp(min=0), m + dim / 2 - 1
        self._b = (n * (n + 2 * index - 1) / (4 * (n + index) * (n + index - 1))).where(n > 0, 0).sqrt()
        self._first = ((index / (index - 0.5)).where(m > 0, 1)).cumprod(0).sqrt()

    def _polynomials(self, height: Tensor, square: Tensor) -> Tensor:
        """The polynomials ``(l, m, k)``, made homogeneous with the ``square`` of the length. Zero for ``l < m``."""
        b = self._b.to(height)[..., None]
        table = torch.diag_embed(self._first.to(height))[..., None].repeat(1, 1, len(height))
        for degree in range(1, self.degree + 1):
            row = torch.mul(table[degree - 1, :degree], height, out=table[degree, :degree])
            if degree > 1:
                row.addcmul_(table[degree - 2, :degree] * square, b[degree - 1, :degree], value=-1)
            row /= b[degree, :degree]
        return table

    @functools.cached_property
    def _rule(self) -> tuple[Tensor, Tensor]:
        """Gauss nodes in the first coordinate, and the matrices ``(m, node, l)`` that take means over them."""
        height = height_rule(self._dim, self.degree + 1).nodes
        table = self._polynomials(height, torch.ones_like(height))
        table *= ((1 - height) * (1 + height)) ** (torch.arange(self.degree + 1)[:, None] / 2).double()
        # Christoffel's formula gives the weights to more digits than SciPy does.
        return height, (table / table[:, 0].square().sum(0)).permute(1, 2, 0).contiguous()

    def nodes(self) -> Tensor:
        height, ring = self._rule[0][:, None, None], self._equator.nodes()
        rings = ((1 - height) * (1 + height)).sqrt() * ring
        return torch.cat([height.expand(-1, len(ring), 1), rings], -1).flatten(0, 1)

    def solid(self, x: Tensor) -> Tensor:
        inner, m = self._equator.solid(x[:, 1:]), self._equator.degrees.to(x.device)
        values = x.new_empty(len(self.degrees), len(x))
        for rows, table in zip(values.split(self._counts), self._polynomials(x[:, 0], dot(x, x)), strict=True):
            torch.index_select(table, 0, m[: len(rows)], out=rows).mul_(inner[: len(rows)])
        return values

    def expand(self, values: Tensor) -> Tensor:
        inner = self._equator.expand(values.unflatten(-1, (self.degree + 1, -1))).mT
        coefficients = values.new_empty(*values.shape[:-1], len(self.degrees))
        for m, (matrix, end) in enumerate(zip(self._rule[1].to(values), self._counts, strict=True)):
            start = self._counts[m - 1] if m else 0
            places = torch.arange(start, end)[:, None] + self._starts[m:]
            coefficients[..., places.to(values.device)] = inner[..., start:end, :] @ matrix[:, m:]
        return coefficients
