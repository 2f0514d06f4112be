"""The L1 and L2 norms of a ridgelet transform, over ``da du db``, and a wavelet that makes the first small."""

import math
import warnings

import torch
from scipy import fft
from torch import Tensor

from .._numerics import chebyshev
from .._numerics.blocks import blocks
from .._numerics.elementary import cis
from .._numerics.quadrature import Rule, radial_rule
from .._util.arguments import ConvergenceWarning
from ..activations import Activation
from ..harmonic import Spectrum, Table, along_rays, boundary_resolution, direction_resolution, ray_rule
from ._pairing import default_wavelet, pairing_and_moduli, peaking_at
from ._wavelet import Wavelet, log_frequencies

# |g| has a kink where g vanishes, as an odd g does at zero. There the trapezoid rule errs by the Bernoulli polynomial
# B_2 of the kink's place between two nodes, so the nodes are shifted by a root of B_2.
_SHIFT = 0.5 - math.sqrt(3) / 6

# All these are empirical.
_MOST_REFINEMENTS, _GROWTH = 7, 1.3
# The limit on the calls of f and the values of the spectrum for one quadrature.
_MOST_WORK = 1e9
# The first quadrature of |R| has this step in the logarithm of the scales, and this many biases in the shortest wave.
_SCALE_STEP, _BIASES_PER_WAVE = 0.45, 4
# f is followed to this share of the relative tolerance, and the tails in the scales and biases for this share of the
# e-folds that that makes.
_SHARE, _TAIL_SHARE = 0.01, 0.6
_SPARE_TERMS = 24
# The tail in the scales can be followed if it falls at least like this power.
_LEAST_EXCESS = 0.4
# A wavelet for sampling peaks at one of these multiples of the default one's peak. The norms that decide are found to
# this multiple of the accuracy, with this resolution of the directions.
_SAMPLING_PEAKS, _SAMPLING_SLACK, _SAMPLING_DIRECTIONS = (1.0, 0.7, 0.5, 0.35), 10, 4


def _squares(spectrum: Spectrum, table: Table, directions: Rule, accuracy: float, fineness: float) -> Tensor:
    """``int |p fhat|^2 dlam`` for each boundary point of the table."""
    reach = (2 * fineness - 1) * spectrum.extent(accuracy)
    tau, weights = ray_rule(spectrum, accuracy, reach, per_efold=6 * fineness)
    total = tau.new_zeros(())
    for fan in blocks(len(directions.nodes), 64 * len(tau), tau.device):
        rays = along_rays(spectrum, table, directions.nodes[fan], tau, spectrum.f.is_complex) / spectrum.support.size
        squares = torch.view_as_real(rays).square().sum((0, -1))
        total = total + squares @ (weights * tau ** (spectrum.space.rank - 1)) @ directions.weights[fan]
    return total


def _moduli(
    spectrum: Spectrum, table: Table, directions: Rule, rho: Wavelet, accuracy: float, fineness: float
) -> Tensor:
    """``int |R(a,u,b)| da db`` for each boundary point of the table, relative to the size of ``f``.

    At the scale ``r``, ``r R(r theta, u, r t)`` is the inverse Fourier transform in ``t`` of
    ``(p fhat)(tau theta, u) conj(rho#(tau / r))``. A trapezoid rule in ``tau`` makes that one FFT.
    """
    space, size = spectrum.space, spectrum.support.size
    band, efolds = spectrum.bandwidth(accuracy), max(math.log(size / accuracy), 2.0)
    base = min(spectrum.bandwidth(max(0.3 * size, accuracy)), 1 / space.length_scale) / rho._peak
    by_order = rho._peak * math.exp(-_TAIL_SHARE * efolds / (rho._true_order - space.rank))
    limit = band / min(by_order, _lowest_frequency(rho, space.rank, _TAIL_SHARE * efolds / 2))
    # The step must also resolve a wavelet whose band is narrow.
    step = min(_SCALE_STEP, 3 / rho._per_efold) / fineness
    scales = zip(*(part.tolist() for part in radial_rule(space.rank, base, step, limit)), strict=True)
    # Multiplying fhat by p gives f a tail, which loses an e-fold in two radii of curvature or less.
    extent = spectrum.extent(accuracy) + space.largest_height(_TAIL_SHARE * efolds * space.length_scale)

    def density(tau: Tensor) -> Tensor:
        return space.plancherel(directions.nodes[:, None] * tau[:, None])

    # Every scale has frequencies of its own, so fhat is interpolated along each ray.
    least = math.ceil(fineness * spectrum.extent(accuracy) * band / 2) + _SPARE_TERMS
    tau = band * (1 + chebyshev.nodes(least, spectrum.device)) / 2
    terms = len(tau)
    rays = along_rays(spectrum, table, directions.nodes, tau, spectrum.f.is_complex) / (size * density(tau))
    series = [chebyshev.coefficients(part) * chebyshev.signs(terms, tau) for part in (rays.real, rays.imag)]
    total = tau.new_zeros(rays.shape[1])
    for scale, weight in scales:
        spacing = math.pi / (fineness * (extent + rho._extent / scale / 2))
        count = max(math.floor(min(band, scale * rho._band_edge) / spacing), 1)
        tau = spacing * torch.arange(1, count + 1, dtype=torch.float64, device=spectrum.device)
        length = fft.next_fast_len(math.ceil(_BIASES_PER_WAVE * fineness * (count + 1)), real=True)
        kernel = density(tau) * rho.fourier(tau / scale).conj() * cis(tau * (2 * math.pi * _SHIFT / (spacing * length)))
        basis = chebyshev.signed_basis((2 * tau / band - 1).clamp(max=1), terms)
        for block in blocks(len(total), length * len(kernel), tau.device):
            rays = torch.complex(*(part[:, block] @ basis for part in series)) * kernel
            parts = torch.fft.irfft(torch.nn.functional.pad(rays, (1, 0)), length)
            sums = (parts[0].abs() if len(parts) == 1 else parts[0].hypot(parts[1])).sum(-1)
            total[block] += weight * sums @ directions.weights
    return total


def _lowest_frequency(rho: Wavelet, rank: int, efolds: float) -> float:
    """Below it, ``|rho#(w)| w^-rank`` has lost so many e-folds. A wide band falls more slowly than its order says."""
    w = log_frequencies(rho, 1 / 8)
    size = rho.fourier(w).abs() / w**rank
    return float(w[size >= math.exp(-efolds) * size.max()].min())


def _self_pairing(rho: Wavelet, rank: int) -> float:
    step = 1 / (8 * rho._per_efold)
    w = log_frequencies(rho, step)
    return step / math.pi * float((rho.fourier(w).abs() * w ** ((1 - rank) / 2)).square().sum())


def norm(spectrum: Spectrum, accuracy: float, rho: Wavelet, p: int, tol: float) -> float:
    """Refine every rule together, until the value changes by less than the share ``tol`` of itself."""
    space, center, size = spectrum.space, spectrum.support.center, spectrum.support.size
    if not size:
        return 0.0
    # At a large scale A, the integral of |R|^p over b falls like A^-(p (order + 1) - 1).
    if (excess := p * (rho._true_order + 1) - 1 - space.rank) <= 0:
        return math.inf
    if excess < _LEAST_EXCESS:
        raise ValueError(f"the norm is finite, but for a wavelet of order {rho._true_order:g} it converges too slowly")
    accuracy = max(accuracy, _SHARE * tol * size)
    # Seen from the centre of f, |R|^p du gains the factor exp((p - 2) varrho . <center,u>).
    offset = (2 - p) * float(space.dist(space.origin(device=center.device), center))
    rough = max(accuracy, math.sqrt(tol) * size)
    guess = boundary_resolution(spectrum, rough, max(spectrum.support.core / 2, offset), 0.0)
    least = direction_resolution(spectrum, rough, spectrum.support.core)
    growth, values = min(_GROWTH, 2 ** (1 / space.dim)), []
    for refinement in range(_MOST_REFINEMENTS):
        fineness = growth**refinement
        resolution = math.ceil(fineness * guess) + refinement
        # Only the squares keep the symmetry of the Weyl group.
        directions = space.roots.direction_rule(math.ceil(fineness * least), folded=p == 2).to(center.device)
        per_ray = (5000 if p == 1 else 200) * fineness**2
        work = min(space.boundary.rule_size(resolution), 1e200) * (
            spectrum.calls(accuracy) + per_ray * len(directions.nodes)
        )
        if work > _MOST_WORK / (1 if refinement else 3):
            break
        nodes, weights = space.boundary_rule(resolution).to(center.device)
        u = space.translate_boundary(center, nodes)
        weights = weights * space.amplitude((p - 2) * space.composite_distance(center, u))
        total = 0.0
        for block in blocks(len(u), max(spectrum.memory(accuracy), 256 * len(directions.nodes)), u.device):
            table = spectrum.at_boundary(u[block], accuracy)
            if p == 1:
                terms = _moduli(spectrum, table, directions, rho, accuracy, fineness)
            else:
                terms = _self_pairing(rho, space.rank) * _squares(spectrum, table, directions, accuracy, fineness)
            total += float(terms @ weights[block])
        values.append(size * total ** (1 / p))
        if refinement and abs(values[-1] - values[-2]) <= tol / 2 * values[-1]:
            return values[-1]
    if len(values) < 2:
        raise ValueError(
            f"the norm needs about {work:.1e} evaluations, past the limit of {_MOST_WORK / 3:.0e}; use a larger tol"
        )
    change = max(abs(values[-1] - value) for value in values[-3:])
    warnings.warn(f"the norm {values[-1]:.6g} settled only to {2 * change:.1e}", ConvergenceWarning, stacklevel=3)
    return values[-1]


def sampling_wavelet(spectrum: Spectrum, accuracy: float, activation: Activation) -> Wavelet:
    """The wavelet, among a few, with the least ``int |R| / |((sigma,rho))|`` at the probe directions.

    Each further order makes ``R`` oscillate more, so all have the least one for which the norm is finite. A wider
    wavelet has sharper neurons, which are larger if ``sigma`` grows; that counts against it. With a homogeneous
    activation the scales merge, and the network hardly depends on the wavelet.
    """
    space = spectrum.space
    usual = default_wavelet(activation, space.rank)
    if activation.homogeneous:
        return usual
    order = activation.pole_order + space.rank + 1
    order += (usual.order - order) % 2
    directions = space.roots.direction_rule(_SAMPLING_DIRECTIONS, folded=False).to(spectrum.device)

    def cost(rho: Wavelet) -> float:
        mass = float(_moduli(spectrum, spectrum.probes, directions, rho, _SAMPLING_SLACK * accuracy, 1.0).sum())
        value = abs(pairing_and_moduli(activation, rho, space.rank)[0])
        return mass / (value * rho._peak ** max(activation.pole_order - 1, 0)) if value else math.inf

    return min((peaking_at(order, factor * usual._peak) for factor in _SAMPLING_PEAKS), key=cost)
