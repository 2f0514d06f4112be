"""The Fourier transform, away from zero, of a real function on the line that is known only by its values.

The function ``g`` may have kinks and jumps, and may grow like a polynomial.

1. Subtract a polynomial on each half-line, close to the asymptote of ``g`` there. Its transform is a closed form.
2. Fit the rest by Chebyshev series on panels. They double in length outwards, and are halved until each is resolved.
3. Integrate each panel against ``exp(-i w z)``: by Gauss-Legendre if it holds few waves, and otherwise exactly, by
   parts. That leaves a term at each end. Where ``g`` is smooth those of neighbouring panels cancel, and are left out,
   so that neither the far panels nor their rounding errors reach a high frequency.
4. Fit the result by panels in ``w``, since it is needed at very many frequencies.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from . import chebyshev
from .blocks import blocks
from .elementary import cis
from .quadrature import legendre_rule

_EPSILON = torch.finfo(torch.float64).eps
# The length of the Chebyshev series on each panel. Its prime factors are small, so ``chebyshev.nodes`` gives as many.
_TERMS = 24
# Past this many radians on half a panel, integration by parts is stable. Up to it, this many Gauss nodes are exact.
_MANY_WAVES, _GAUSS_NODES = 32.0, 48
# The panels in z cover 2^30, which resolves the frequencies down to 2^-24. Those in w end at 2^20.
_LAST_OCTAVE, _TABLE_OCTAVES = 30, range(-24, 21)
# A function may overflow, as log(1 + exp(z)) does, but not within this octave.
_LEAST_OCTAVE = 6

# All these are empirical.
# The asymptotes are interpolated in this octave.
_ASYMPTOTE_OCTAVE = 7
# Rounding errors are taken to be below this multiple of epsilon times the size of what is rounded.
_ROUNDING = 16
# A value of the transform counts from this multiple of its estimated rounding error on.
_SIGNIFICANT = 4
# A fit that passes so many panels starts again, allowing this many times as much noise.
_MOST_PANELS, _NOISE_LEVELS = 1500, (1.0, 1e2, 1e4)
# A panel is also resolved if its error times its length is below the noise times this length.
_NEGLIGIBLE_LENGTH = 1e-3
_MOST_HALVINGS, _MOST_TABLE_HALVINGS = 70, 4
# A growth like |z|^(k - this) counts as one like |z|^k. No faster growth than the second is told from an exponential.
_GROWTH_SLACK, _FASTEST_GROWTH = 0.1, 30

Real = Callable[[Tensor], Tensor]


class NoTransformError(ValueError):
    """The function has no Fourier transform that can be found from its values."""


class Shape(NamedTuple):
    """What a few thousand values show of a function.

    Attributes:
        order: The least ``k`` for which it grows more slowly than ``|z|^k``; None if there is none.
        parity: ``"even"`` or ``"odd"`` up to a polynomial of lower degree, None for neither, or ``"polynomial"``.
        size: The largest ``|g(z)| / (1 + |z|)^(k-1)``, or for ``k = 0`` the largest ``|g|``.
        octave: It is finite for ``|z| <= 2^octave``.
    """

    order: int | None
    parity: str | None
    size: float
    octave: int

    def noise(self, z: Tensor) -> Tensor:
        """A bound on its rounding errors. Even a bounded function can be a difference of terms that grow like ``z``."""
        return _ROUNDING * _EPSILON * self.size * (1 + z.abs()) ** max((self.order or 0) - 1, 1)


def shape_of(g: Real) -> Shape:
    """``g`` maps a float64 vector to one of the same length."""
    octaves = torch.arange(-16, _LAST_OCTAVE, dtype=torch.float64)
    z = 2 ** (octaves[:, None] + (torch.arange(64) + 0.4) / 64)
    values = g(torch.stack([z, -z]).flatten()).view(2, *z.shape).abs().amax(0)
    count = int(values.isfinite().all(-1).cumprod(0).sum())
    octave = int(octaves[0]) + count
    if octave < _LEAST_OCTAVE:
        if not count or values[count].isnan().any():
            raise ValueError(f"is not finite for some |z| below {2.0 ** (octave + 1):.2g}")
        return Shape(None, None, math.inf, octave)
    z, values = z[:count], values[:count]
    before, last = values[-2:].amax(-1).tolist()
    order = 0
    if last > _ROUNDING * _EPSILON * float(values[z < 2**_LEAST_OCTAVE].max() * z.max()):
        growth = math.log2(last / max(before, 1e-300))
        if growth > _FASTEST_GROWTH:
            return Shape(None, None, math.inf, octave)
        order = max(math.floor(growth + _GROWTH_SLACK) + 1, 0)
    shape = Shape(order, None, float((values / (1 + z) ** max(order - 1, 0)).max()), octave)
    return shape._replace(parity=_parity(g, shape, z.flatten()))


def _parity(g: Real, shape: Shape, z: Tensor) -> str | None:
    """Differences of its order remove a polynomial. Each stencil straddles zero, and is held against its mirror."""
    order = shape.order or 0
    points = z[:, None] * torch.linspace(0.9, -0.37, order + 1, dtype=torch.float64)
    right, left = g(torch.stack([points, -points]).flatten()).view(2, *points.shape).diff(n=order)[..., 0]
    noise = 2.0**order * shape.noise(z)
    is_even, is_odd = (bool((part.abs() <= noise).all()) for part in (right - left, right + left))
    return "polynomial" if is_even and is_odd else "even" if is_even else "odd" if is_odd else None


class _Panels(NamedTuple):
    """Chebyshev ``series`` ``(panels, parts, terms)`` between ascending ``edges``, with their errors."""

    edges: Tensor
    series: Tensor
    errors: Tensor
    is_resolved: Tensor


def _fit(sample: Callable[[Tensor], tuple[Tensor, Tensor]], edges: Tensor, halvings: int) -> _Panels | None:
    """``sample`` maps points ``(panels, n)`` to values ``(panels, parts, n)``, and the error allowed on each panel.

    Each series is also held against the function just inside its ends, where a kink could hide from the nodes.
    """
    nodes = chebyshev.nodes(_TERMS, edges.device)
    at_ends = torch.tensor([-1.0, 1.0], dtype=torch.float64) ** torch.arange(_TERMS)[:, None]
    low, high, found = edges[:-1], edges[1:], []
    for halving in range(halvings + 1):
        middle, half = (low + high) / 2, (high - low) / 2
        ends = torch.stack([(low + _EPSILON * half).nextafter(high), (high - _EPSILON * half).nextafter(low)], -1)
        values, allowed = sample(torch.cat([middle[:, None] + half[:, None] * nodes, ends], -1))
        series = chebyshev.coefficients(values[..., :-2])
        errors = torch.cat([series[..., -3:], (series @ at_ends - values[..., -2:]) / 4], -1).abs().amax((1, 2))
        is_resolved = errors <= allowed
        done = is_resolved | (halving == halvings)
        found.append((low[done], series[done], errors[done], is_resolved[done]))
        low, high = torch.cat([low[~done], middle[~done]]), torch.cat([middle[~done], high[~done]])
        if not len(low):
            break
        if len(low) + sum(len(each[0]) for each in found) > _MOST_PANELS:
            return None
    low, *rest = map(torch.cat, zip(*found, strict=True))
    low, order = low.sort()
    return _Panels(torch.cat([low, edges[-1:]]), *(part[order] for part in rest))


class _Integrals:
    """Steps 1 to 3."""

    def __init__(self, g: Real, shape: Shape) -> None:
        if shape.order is None:
            raise NoTransformError("grows faster than every polynomial")
        self.order = order = shape.order
        powers = torch.arange(order)
        far = 2.0 ** min(shape.octave - 1, _ASYMPTOTE_OCTAVE) * (1 + powers.double() / 2 ** order.bit_length())
        left, right = (torch.linalg.solve(z[:, None] ** powers, g(z)) if order else z for z in (-far, far))
        self._jumps = [math.factorial(power) * jump for power, jump in enumerate((right - left).tolist())]

        def sample(level: float, z: Tensor) -> tuple[Tensor, Tensor]:
            values = g(z.flatten()).view(z.shape)
            if not values.isfinite().all():
                raise NoTransformError(f"is not finite at {float(z[~values.isfinite()][0]):.6g}")
            reach, length = z.abs().amax(-1), (z[:, -1] - z[:, -2]).clamp(min=1e-300)
            rounded_argument = _ROUNDING * _EPSILON * reach * (values.amax(-1) - values.amin(-1)) / length
            allowed = level * shape.noise(reach) * (_NEGLIGIBLE_LENGTH / length).clamp(min=1) + rounded_argument
            asymptote = (z[..., None] ** powers * torch.where(z[:, :1, None] > 0, right, left)).sum(-1)
            return torch.stack([values - asymptote, _EPSILON * values], 1), allowed

        positive = 2 ** torch.arange(-2, shape.octave + 1, dtype=torch.float64)
        edges = torch.cat([-positive.flip(0), positive.new_zeros(1), positive])
        fits = (_fit(functools.partial(sample, level), edges, _MOST_HALVINGS) for level in _NOISE_LEVELS)
        if (panels := next(filter(None, fits), None)) is None:
            raise NoTransformError("oscillates for ever, or has fewer than ten correct digits")
        self._keep(panels)

    def _keep(self, panels: _Panels) -> None:
        """The second part of each series is the rounding of the function. A panel that holds only noise is left out."""
        series, rounding = panels.series[:, 0], panels.series[:, 1].abs().sum(-1)
        noise = _ROUNDING * (panels.errors + rounding)
        self._index = index = (series.abs().sum(-1) > 2 * noise).nonzero()[:, 0]
        self._edges = panels.edges
        self._edge_noise = 3 * torch.maximum(*(torch.nn.functional.pad(noise, pad) for pad in ((1, 0), (0, 1))))
        low, high, series = panels.edges[index], panels.edges[index + 1], series[index]
        self._middle, self._half = (low + high) / 2, (high - low) / 2
        self._nodes, weights = legendre_rule(_GAUSS_NODES, -1, 1)
        degree = torch.arange(_TERMS, dtype=torch.float64)
        self._weighted = series @ (degree.outer(self._nodes.acos()).cos() * weights) * self._half[:, None]
        # The derivative of order j of T_n at 1 is the product over i < j of (n^2 - i^2) / (2i + 1).
        factors = (degree[:, None] ** 2 - degree[:-1] ** 2) / (2 * degree[:-1] + 1)
        at_one = torch.cat([torch.ones_like(degree)[:, None], factors.cumprod(-1)], -1)
        self._derivatives = torch.stack([series @ (at_one * (-1) ** (degree[:, None] + degree)), series @ at_one])

    def __call__(self, w: Tensor) -> tuple[Tensor, Tensor]:
        """``w^order g#(w)`` for a vector of positive ``w``, and a bound on its rounding errors."""
        parts = [self._sum(w[block]) for block in blocks(len(w), _GAUSS_NODES * len(self._edges) // 4, w.device)]
        values, noise = map(torch.cat, zip(*parts, strict=True))
        return values * w**self.order, noise * w**self.order

    def _sum(self, w: Tensor) -> tuple[Tensor, Tensor]:
        waves = w.outer(self._half)
        is_long = waves > _MANY_WAVES
        row, panel = (~is_long).nonzero().T
        terms = (self._weighted[panel] * cis(-waves[row, panel].outer(self._nodes))).sum(-1)
        phase = w[row] * self._middle[panel]
        total = torch.zeros_like(w, dtype=torch.complex128).index_add_(0, row, terms * cis(-phase))
        mass = self._weighted.abs().sum(-1)[panel] * (1 + phase.abs() / _ROUNDING)
        noise = torch.zeros_like(w).index_add_(0, row, _EPSILON * mass)

        # By parts, an antiderivative of p(z) exp(-i w z) is -exp(-i w z) times the sum of p^(j)(z) / (i w)^(j+1).
        ratio = -1j / waves.clamp(min=_MANY_WAVES)
        ends = torch.zeros_like(ratio)
        for derivative in self._derivatives.flip(-1).unbind(-1):
            ends = ends * ratio + derivative[:, None]
        jumps = total.new_zeros(len(w), len(self._edges))
        jumps[:, self._index] += ends[0] * is_long
        jumps[:, self._index + 1] -= ends[1] * is_long
        jumps[:, self._edges == 0] += sum(jump / (1j * w[:, None]) ** power for power, jump in enumerate(self._jumps))
        # The outermost panels stand for all that lies beyond them.
        jumps[:, [0, -1]] = 0
        is_kept, phase = jumps.abs() > self._edge_noise, w.outer(self._edges)
        total += (jumps * is_kept * cis(-phase)).sum(-1) / (1j * w)
        noise += (is_kept * (self._edge_noise / 4 + _EPSILON * jumps.abs() * (1 + phase.abs()))).sum(-1) / w
        return total, noise


class Transform:
    """``g#(w) = int g(z) exp(-i w z) dz`` for ``w != 0``, of a function of this ``shape``. It is found on first use.

    Values near their own rounding error are returned as zero.
    """

    def __init__(self, g: Real, shape: Shape) -> None:
        self._g, self.shape = g, shape

    @functools.cached_property
    def _integrals(self) -> _Integrals:
        return _Integrals(self._g, self.shape)

    @functools.cached_property
    def _table(self) -> _Panels:
        """Its parts are the real and imaginary ones of ``w^order g#(w)``, and the noise."""

        def sample(w: Tensor) -> tuple[Tensor, Tensor]:
            values, noise = (part.view(w.shape) for part in self._integrals(w.flatten()))
            noise = noise.amax(-1, keepdim=True)
            return torch.stack([values.real, values.imag, noise.expand_as(w)], 1), noise[:, 0]

        edges = 2 ** torch.tensor(_TABLE_OCTAVES, dtype=torch.float64)
        table = _fit(sample, edges, _MOST_TABLE_HALVINGS)
        assert table is not None
        return table

    def _look_up(self, w: Tensor) -> tuple[Tensor, Tensor]:
        """Where the transform oscillates too quickly for the table, it is integrated afresh."""
        edges, series, _, is_resolved = self._table
        w = w.clamp(min=float(edges[0]))
        panel = (torch.searchsorted(edges, w, right=True) - 1).clamp(max=len(series) - 1)
        t = ((2 * w - edges[panel] - edges[panel + 1]) / (edges[panel + 1] - edges[panel])).clamp(-1, 1)
        basis = chebyshev.signed_basis(t, _TERMS).T * chebyshev.signs(_TERMS, t)
        real, imaginary, noise = (series[panel] @ basis[..., None])[..., 0].T
        values = torch.complex(real, imaginary)
        if (afresh := ~is_resolved[panel] | (w > edges[-1])).any():
            values[afresh], noise[afresh] = self._integrals(w[afresh])
        return values, noise

    def estimate(self, w: Tensor) -> tuple[Tensor, Tensor]:
        """The transform and its rounding error at a few positive frequencies, without the table."""
        values, noise = self._integrals(w)
        return values / w**self._integrals.order, noise / w**self._integrals.order

    def __call__(self, w: Tensor) -> Tensor:
        flat = w.detach().to("cpu", torch.float64).flatten()
        values = torch.zeros_like(flat, dtype=torch.complex128)
        for block in blocks(len(flat), 4 * _TERMS, flat.device):
            scaled, noise = self._look_up(flat[block].abs())
            parts = torch.view_as_real(scaled)
            is_allowed = torch.tensor([self.shape.parity != "odd", self.shape.parity != "even"])
            parts = parts * (is_allowed & (parts.abs() > _SIGNIFICANT * noise[:, None]))
            values[block] = torch.view_as_complex(parts / flat[block, None].abs() ** self._integrals.order)
        return torch.where(flat < 0, values.conj(), values).view(w.shape).to(w.device)
