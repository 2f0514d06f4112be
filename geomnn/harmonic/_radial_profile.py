"""A user's function of the distance: where it ends, and panels that resolve it."""

import functools
import math
from collections.abc import Callable

import torch
from torch import Tensor

from .._numerics import panels
from ..manifolds import RankOne
from ._radial_basis import RadialBasis, log_weight
from ._target import NotFiniteError, checked_call

# The scan has this many panels in each octave of the distance, which puts samples at most 0.3 % apart.
_PER_OCTAVE = 16
# In length scales, as powers of two: its first edge, the least that it covers, and the most, when flat and when curved.
_NEAREST, _LEAST_PROBED, _FARTHEST_FLAT, _FARTHEST_CURVED = -30, 4, 40, 9
# Relative to the largest: the share of the integral that may be left out, and the most that may lie at the scan's end.
_NEGLIGIBLE, _LARGEST_TAIL = 1e-16, 1e-3
# A function that drops to zero from below this share of its size has underflowed, in float32 or in float64.
_UNDERFLOW = 1e-30


class Profile:
    """``g``, scanned outwards until both it and its share of ``ghat(0)`` have been negligible for an octave.

    Attributes:
        size: The largest ``|g|``.
        radius: Where ``g`` is cut off.
        probed: How far it was sampled.
        tail: About the share of the transform that lies beyond ``radius``, and could not be sampled.
        edges: Panels that resolve ``g`` up to ``radius``.
        noise: The noise in ``g``, relative to its values.
    """

    def __init__(self, root: RankOne, g: Callable[[Tensor], Tensor], device: torch.device) -> None:
        self._root, self._g, self._device = root, g, device
        edges, r, values = self._scan()
        self.probed = float(edges[-1])
        self.size = float(values.abs().max())
        self.dtype = values.dtype
        if not self.size:
            self.radius, self.tail, self.noise, self.edges = self.probed, 0.0, 0.0, edges[[0, -1]]
            return
        shares = self._log_shares(r, values)
        last = int(_matters(values, shares).nonzero().max())
        self.tail = self._tail(r, values, shares, last)
        self.radius = float(edges[min(last // panels.NODES + 2, len(edges) - 1)])
        offset = float(shares.max())
        plain = panels.bisect(self, edges[edges <= self.radius])
        weighted = panels.bisect(lambda r: _times_exp(self(r), self._log_density(r) - offset), plain.edges)
        self.edges = weighted.edges
        self.noise = max(plain.noise, weighted.noise)

    def __call__(self, r: Tensor) -> Tensor:
        return checked_call("g", self._g, r.to(self._device)).cpu()

    def weighted(self, r: Tensor, root: RankOne, unit: float) -> Tensor:
        """The integrand of the transform over ``y_lam``, with ``r`` and ``root`` in this ``unit`` of length."""
        return _times_exp(self(r * unit) / self.size, log_weight(root, r))

    def _scan(self) -> tuple[Tensor, Tensor, Tensor]:
        scale = 1 / (self._root.length or 1.0)
        farthest = _FARTHEST_CURVED if self._root.length else _FARTHEST_FLAT
        steps = torch.arange(_NEAREST * _PER_OCTAVE, farthest * _PER_OCTAVE + 1, dtype=torch.float64)
        edges = torch.cat([steps.new_zeros(1), scale * 2 ** (steps / _PER_OCTAVE)])
        nodes = panels.rule(edges).nodes
        count, chunk = 1 - _NEAREST * _PER_OCTAVE, _PER_OCTAVE // 4
        values = self(nodes[: count * panels.NODES])
        shares = self._log_shares(nodes[: len(values)], values)
        while count < len(edges) - 1:
            reach = float(nodes[: len(values)][_matters(values, shares)].max()) if values.any() else math.inf
            if edges[count] >= max(2 * reach, scale * 2**_LEAST_PROBED):
                break
            r = nodes[len(values) : len(values) + chunk * panels.NODES]
            try:
                further = self(r)
            except NotFiniteError:
                # A formula may overflow far past the point where its value has ceased to matter.
                if reach < edges[count - 1]:
                    break
                if _is_rising(shares):
                    raise _no_decay(self._root, float(edges[count])) from None
                raise
            values, shares = torch.cat([values, further]), torch.cat([shares, self._log_shares(r, further)])
            count += chunk
        return edges[: count + 1], nodes[: len(values)], values

    def _log_density(self, r: Tensor) -> Tensor:
        """Of ``phi_0`` times the area of the sphere."""
        logs = log_weight(self._root, r)
        if not self._root.length:
            return logs
        return logs + panels.interpolate(*_ground_state(self._root), r).log()

    def _log_shares(self, r: Tensor, values: Tensor) -> Tensor:
        """Of the integrand of ``ghat(0)``, for each e-fold of the distance."""
        return values.abs().log() + self._log_density(r) + r.log()

    def _tail(self, r: Tensor, values: Tensor, shares: Tensor, last: int) -> float:
        """Zero unless ``g`` still matters where it underflows, or where the scan ends."""
        has_underflowed = not values[last + 1 :].any() and values[last].abs() < _UNDERFLOW * self.size
        if last < len(values) - panels.NODES and not has_underflowed:
            return 0.0
        tail = math.exp(shares[max(0, last - panels.NODES) : last + 1].max() - shares.max())
        if tail > _LARGEST_TAIL:
            raise _no_decay(self._root, float(r[last]))
        return tail


def _matters(values: Tensor, shares: Tensor) -> Tensor:
    return (values.abs() > _NEGLIGIBLE * values.abs().max()) | (shares > shares.max() + math.log(_NEGLIGIBLE))


def _is_rising(shares: Tensor) -> bool:
    return bool(shares.isfinite().any()) and int(shares.argmax()) >= len(shares) - panels.NODES


def _times_exp(values: Tensor, exponent: Tensor) -> Tensor:
    """The product may be within range where the exponential is not."""
    half = (exponent / 2).clamp(max=700).exp()
    return values * half * half


def _no_decay(root: RankOne, distance: float) -> ValueError:
    rate = f"exp(-{root.varrho:.4g} distance)" if root.length else f"distance^-{root.dim}"
    return ValueError(
        f"g does not decay quickly enough: the integral of its transform has not converged at distance {distance:.3g}, "
        f"where g underflows or the search ends. It must fall faster than {rate}, and so must its rounding errors"
    )


@functools.lru_cache(maxsize=16)
def _ground_state(root: RankOne) -> tuple[Tensor, Tensor]:
    """Panels, and the values of ``y_0`` at their nodes."""
    radius = 2.0**_FARTHEST_CURVED / root.length
    edges = torch.cat([torch.zeros(1), 2 ** torch.arange(-5, _FARTHEST_CURVED + 0.1, 0.25)]).double() / root.length
    r = panels.rule(edges).nodes
    return edges, RadialBasis(root, radius, 1 / radius).sum_over_frequencies(r.new_zeros(1), r.new_ones(1), r)
