"""One quadrature of the inversion formula, or of Plancherel's identity, on given rules."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from .._numerics import chebyshev
from .._numerics.blocks import blocks
from .._numerics.elementary import cis, real_product
from .._numerics.profiles import RidgeSeries, quickest_series
from .._numerics.quadrature import Rule
from ..manifolds import superpose
from ._interpolative_decomposition import interpolative_decomposition, row_basis
from ._multiplier import Multiplier
from ._rays import along_rays, polar_nodes
from ._spectrum import Spectrum
from ._target import checked_call

_MANY_DIRECTIONS = 400


class Rules(NamedTuple):
    """For ``du``, for the directions of ``lam``, and for its length."""

    boundary: Rule
    directions: Rule
    lengths: Rule


def inverse(
    spectrum: Spectrum,
    accuracy: float,
    rules: Rules,
    points: Tensor,
    span: float,
    multiplier: Multiplier | None,
    gain: float,
) -> Tensor:
    """The values ``(parts, n)`` at points whose heights are within ``span``. ``gain`` is the multiplier's size."""
    (boundary, directions, lengths), space, center = rules, spectrum.space, spectrum.support.center
    tau = lengths.nodes

    def factor(lam: Tensor) -> Tensor:
        return lam.new_ones(len(lam)) if multiplier is None else checked_call("multiplier", multiplier, lam)

    lam = (directions.nodes[:, None] * tau[:, None]).flatten(0, 1)
    forward, backward = factor(lam), factor(-lam)
    both_signs = spectrum.f.is_complex or bool((forward - backward.conj()).abs().max() > 1e-15 * forward.abs().max())
    phase = span * float(tau[-1])
    t = span * chebyshev.nodes(math.ceil(phase + 12 * phase ** (1 / 3) + 8), tau.device)
    waves = (lengths.weights * tau ** (space.rank - 1))[:, None] * cis(tau.outer(t))
    waves = torch.complex(chebyshev.coefficients(waves.real), chebyshev.coefficients(waves.imag))
    nodes, weights, mixing = interpolative_decomposition(spectrum, boundary, center, directions, lengths, accuracy)

    def series(block: slice) -> Tensor:
        table, pieces = spectrum.at_boundary(nodes[block], accuracy), []
        for fan in blocks(len(directions.nodes), (block.stop - block.start) * len(tau), tau.device):
            rays = along_rays(spectrum, lambda lam: table(lam) * factor(lam), directions.nodes[fan], tau, both_signs)
            pieces.append(real_product(rays, waves) * weights[block].outer(directions.weights[fan])[..., None])
        return torch.cat(pieces, 2)

    if mixing is None:
        total = points.new_zeros(1 + both_signs, len(points))
        for block in blocks(len(nodes), max(len(directions.nodes) * len(t) // 32, spectrum.memory(accuracy)), t.device):
            total += superpose(space, points, nodes[block], center, RidgeSeries(series(block), directions.nodes, span))
        return total
    floor = accuracy * gain
    ridges = _fewer_ridges(chebyshev.chop(series(slice(0, len(nodes))), floor), directions.nodes, floor)
    profiles = quickest_series(*ridges, span, 1.0, floor)
    profiles.mixing = mixing
    return superpose(space, points, boundary.nodes, center, profiles)


def _fewer_ridges(series: Tensor, directions: Tensor, floor: float) -> tuple[Tensor, Tensor]:
    """The same sums on the unit ball, within about ``floor``, from the series of fewer directions.

    The spectrum needs many directions. A ridge ``T_k(direction . h)`` is smoother in its direction, so it can be
    interpolated from a few; random combinations of the ``T_k``, at random ``h``, show which.
    """
    count, length = len(directions), series.shape[-1]
    if count < _MANY_DIRECTIONS:
        return series, directions
    generator, trials = torch.Generator().manual_seed(0), min(count, length**2) + 64
    heights, sizes = (torch.randn(trials, n, generator=generator).to(series) for n in (directions.shape[1], length))
    heights *= torch.linspace(0, 2, trials).to(series).clamp(max=1)[:, None] / heights.norm(dim=1, keepdim=True)
    sizes *= series.abs().sum((0, 1, 2))
    parts = [directions[block] @ heights.T for block in blocks(count, trials * length, series.device)]
    values = torch.cat([(chebyshev.signed_basis(t, length) * sizes.T[:, None]).sum(0) for t in parts])
    basis = row_basis(values, floor * math.sqrt(trials))
    if not 0 < len(basis.chosen) < trials / 2:
        return series, directions
    return basis.express(values)[0].T @ series, directions[basis.chosen]


def norm(spectrum: Spectrum, accuracy: float, rules: Rules, unit: float) -> Tensor:
    """``sqrt(int int |fhat / unit|^2 p du dlam)``, on a folded rule of directions."""
    boundary, directions, lengths = rules
    lam, measure = polar_nodes(spectrum, directions, lengths)
    nodes, weights, mixing = interpolative_decomposition(
        spectrum, boundary, spectrum.support.center, directions, lengths, accuracy
    )
    if mixing is None:
        parts = blocks(len(nodes), spectrum.memory(accuracy) + 1024, lam.device)
        groups = [(nodes[part], weights[part].sqrt().diag()) for part in parts]
    else:
        # The triangular factor gives every combination of the columns its length, in far fewer rows.
        groups = [(nodes, torch.linalg.qr(mixing * weights / boundary.weights.sqrt()[:, None], mode="r").R)]
    total = lam.new_zeros(())
    for u, factor in groups:
        table = spectrum.at_boundary(u, accuracy)
        for block in blocks(len(lam), len(u), lam.device):
            values = table(lam[block]) / unit
            total += ((factor @ values.real) ** 2 + (factor @ values.imag) ** 2).sum(0) @ measure[block]
    return total.sqrt()
