"""Choosing a grid from the spectrum of the target and the Fourier transforms of sigma and rho."""

import math

import torch
from torch import Tensor

from .._numerics.quadrature import radial_rule
from ..activations import Activation
from ..harmonic import Spectrum, boundary_resolution, direction_resolution, probe_integrand, ray_rule
from ..nn import half_width
from ._coefficients import wavelet_density
from ._grid import Grid
from ._pairing import response, visible
from ._wavelet import Wavelet, log_frequencies

# All these are empirical.
# For a rough function the bandwidth is expensive, so the cheap axes get only this share of the accuracy.
_CHEAP_SHARE = 0.1
# No grid is planned for a relative error above this.
_COARSEST = 0.02
# The first step in the scales is this over the e-folds wanted, and at most a tenth of this.
_FIRST_SCALE_STEP = 6
# A failed rule of scales shrinks its step or its base by these factors, at most so many times.
_STEP_SHRINK, _BASE_SHRINK, _MOST_SHRINKS = 0.9, 0.6, 30
# The bias step and margin are chosen among so many values, each this factor above the last.
_CANDIDATES, _CANDIDATE_RATIO = 640, 1.02


class Planner:
    """Grids for one target, activation and ball. Each axis gets an error of about ``accuracy``.

    The boundary resolution is only a first guess; measured errors correct it.
    """

    def __init__(
        self,
        spectrum: Spectrum,
        activation: Activation,
        rho: Wavelet,
        pairing: float,
        center: Tensor,
        radius: float,
    ) -> None:
        self.spectrum, self.activation, self.rho, self.pairing = spectrum, activation, rho, pairing
        self.center, self.radius = center, radius
        space = spectrum.space
        self._offset = float(space.dist(center, spectrum.support.center))
        self._span = space.largest_height(self._offset) + half_width(space, radius)
        self._grids: dict[float, Grid] = {}

    def boundary(self, accuracy: float) -> float:
        return boundary_resolution(self.spectrum, accuracy, self.radius, self._offset)

    def halve_bandwidth(self, accuracy: float) -> None:
        self.spectrum.max_bandwidth = self.spectrum.bandwidth(accuracy) / 2
        self._grids.clear()

    def grid(self, accuracy: float) -> Grid:
        if accuracy not in self._grids:
            start = max([3] + [grid.directions for level, grid in self._grids.items() if level > accuracy])
            directions = direction_resolution(self.spectrum, accuracy, self._span, start)
            share = _CHEAP_SHARE if self.spectrum.is_rough(accuracy) else 1.0
            base, step, limit = self._scales(accuracy, share, directions)
            relative = min(share * accuracy / max(self.spectrum.moment(0, accuracy), accuracy), _COARSEST)
            homogeneous = self.activation.homogeneous
            # An activation that nears its asymptotes slowly, as atan does, needs no bias where R[f] has died out.
            widest = self.rho._extent + (0 if homogeneous else limit * (self.spectrum.extent(accuracy) + self._offset))
            self._grids[accuracy] = Grid(
                boundary=math.ceil(self.boundary(accuracy)),
                directions=directions,
                scale_base=base,
                scale_step=step,
                scale_max=limit,
                bias_step=1 / self.rho._band_edge if homogeneous else self._bias_step(relative),
                bias_margin=widest if homogeneous else min(self._bias_margin(relative), widest),
                knot_step=self._knot_step(accuracy) if homogeneous else None,
                radius=self.radius,
                center=self.center,
            )
        return self._grids[accuracy]

    def _scales(self, accuracy: float, share: float, directions: int) -> tuple[float, float, float]:
        """The cheapest base, step and limit that pass at the probe directions.

        With exact sums over ``b``, a set of scales multiplies each frequency by a number near one. Applying those
        numbers to the probes' terms of the inversion formula gives the error, without building a network.
        """
        spectrum, rho, rank = self.spectrum, self.rho, self.spectrum.space.rank
        typical = spectrum.bandwidth(max(0.3 * spectrum.support.size, accuracy))
        smallest = min(typical, 1 / spectrum.space.length_scale) / rho._peak
        rule = ray_rule(
            spectrum, accuracy, self._span, per_efold=wavelet_density(rho, 0), low=1e-3 * smallest * rho._peak
        )
        terms = probe_integrand(spectrum, directions, rule, self._span).cpu()
        tau, exact = rule.nodes.cpu(), terms.sum(-1, keepdim=True)
        allowed = max(share * accuracy, 2 * spectrum.noise_floor)
        decay = rho.order - self.activation.pole_order - rank + 1
        widest = 3 * float(tau[-1]) / rho._peak * max(spectrum.support.size / allowed, 10) ** (1 / decay)

        def attempt(base: float, step: float) -> tuple[float, float]:
            """The error of the whole rule, and the least limit that keeps the error in bounds."""
            scales, weights = radial_rule(rank, base, step, widest)
            gains = response(self.activation, rho, tau[:, None] / scales) * (
                weights / (math.pi * self.pairing * scales)
            )
            errors = ((terms * tau ** (1 - rank) @ gains).cumsum(-1) - exact).abs().amax(0)
            worst_beyond = errors.flip(0).cummax(0).values.flip(0)
            needed = int((worst_beyond > max(allowed, 2 * float(errors[-1]))).sum())
            return float(errors[-1]), 0.98 * float(scales[needed])

        # Shrink the step or the base, whichever helps more for its cost, until the rule passes.
        base, step = (
            smallest,
            min(_FIRST_SCALE_STEP / 10, _FIRST_SCALE_STEP / math.log(max(spectrum.support.size / allowed, 10))),
        )
        error, limit = attempt(base, step)
        for _ in range(_MOST_SHRINKS):
            if error <= allowed:
                break
            trials = [
                (*attempt(*choice), *choice) for choice in ((base, _STEP_SHRINK * step), (_BASE_SHRINK * base, step))
            ]
            if min(trials)[0] > 0.9 * error and error <= 30 * spectrum.noise_floor:
                break
            error, limit, base, step = min(trials)
        return base, step, limit

    def _bias_step(self, relative: float) -> float:
        """The trapezoid rule in ``b`` adds copies of ``sigma#`` shifted by ``2 pi / step``; they must miss ``rho#``."""
        rho, rank = self.rho, self.spectrum.space.rank
        w = log_frequencies(rho, 1 / 16)[:96]
        weights = rho.fourier(w).abs() * w ** (1 - rank) / (16 * math.pi * abs(self.pairing))
        shifts = rho._band_edge / 1.8 * _CANDIDATE_RATIO ** torch.arange(_CANDIDATES, dtype=torch.float64)
        gaps = (shifts[:, None] - w).abs().clamp(min=0.05 * rho._peak)
        aliasing = (visible(self.activation, rho, gaps) + visible(self.activation, rho, shifts[:, None] + w)) @ weights
        return 2 * math.pi / float(shifts[_settled(aliasing, relative)])

    def _bias_margin(self, relative: float) -> float:
        """Where ``sigma`` has become a polynomial: its difference of the pole's order has died out on both sides."""
        order, unit = self.activation.pole_order, 1 / self.rho._peak
        margins = unit * _CANDIDATE_RATIO ** torch.arange(_CANDIDATES, dtype=torch.float64)
        z = margins[:, None] + unit * torch.arange(order + 1)
        values = self.activation(torch.stack([z, -z]))
        rounding = 2.0**order * torch.finfo(torch.float64).eps * values.abs().amax(-1)
        deviation = (values.diff(n=order)[..., 0].abs() - rounding).amax(0)
        return float(margins[_settled(deviation, relative * float(self.activation(z[:40] - z[20]).abs().max()))])

    def _knot_step(self, accuracy: float) -> float:
        """A kink of order k errs by ``step^k`` times a Bernoulli polynomial times the ridge's k-th derivative."""
        order = self.activation.pole_order
        # Derived: the largest value of B_k / k! is 1/2 for k = 1, and then at most 2 zeta(2) / (2 pi)^k.
        bernoulli = 0.5 if order == 1 else 3.3 / (2 * math.pi) ** order
        # The bound ignores cancellation between the ridges, so it gets more than one axis's share of the tolerance.
        step = (5 * accuracy / max(bernoulli * self.spectrum.moment(order, accuracy), 1e-300)) ** (1 / order)
        return min(step, 1 / self.spectrum.bandwidth(accuracy), self._span / 4)


def _settled(errors: Tensor, allowed: float) -> int:
    """The first index from which on all ``errors`` are allowed, or else the last."""
    failing = (errors > allowed).nonzero()
    return min(int(failing[-1]) + 1, len(errors) - 1) if len(failing) else 0
