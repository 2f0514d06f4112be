"""The spectrum along rays ``lam = tau * direction``, on which inversion and the ridgelet transform both integrate."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.elementary import cis
from .._numerics.quadrature import Rule, frequency_rule
from ._spectrum import Spectrum, Table

_MOST_DIRECTIONS = 600


def ray_rule(spectrum: Spectrum, accuracy: float, span: float, *, per_efold: float = 6, low: float = math.inf) -> Rule:
    """Frequencies for waves seen at heights up to ``span`` from the support's centre."""
    phase = spectrum.extent(accuracy) + span
    low = min(low, 0.1 / max(phase, spectrum.space.length_scale))
    return frequency_rule(low, spectrum.bandwidth(accuracy), per_efold, phase / (2 * math.pi)).to(spectrum.device)


def polar_nodes(spectrum: Spectrum, directions: Rule, lengths: Rule) -> Rule:
    """The rays as a rule for ``p dlam``. A complex function's spectrum is not Hermitian, so it gets both signs."""
    lam = (directions.nodes[:, None] * lengths.nodes[:, None]).flatten(0, 1)
    measure = directions.weights.outer(lengths.weights * lengths.nodes ** (spectrum.space.rank - 1)).flatten()
    measure = measure * spectrum.space.plancherel(lam)
    return Rule(torch.cat([lam, -lam]), measure.repeat(2) / 2) if spectrum.f.is_complex else Rule(lam, measure)


def along_rays(spectrum: Spectrum, table: Table, directions: Tensor, tau: Tensor, both_signs: bool) -> Tensor:
    """``p`` times ``table`` on the rays, as ``(parts, k, directions, tau)``.

    With ``both_signs`` the parts are the spectra of the real and of the imaginary part of a complex function. Each is
    Hermitian, so an integral over the line is twice the real part of that over ``tau > 0``.
    """
    lam = (directions[:, None] * tau[:, None]).flatten(0, 1)
    values = table(lam)
    if both_signs:
        mirrored = table(-lam).conj()
        values = torch.stack([(values + mirrored) / 2, (values - mirrored) / 2j])
    weighted = values * spectrum.space.plancherel(lam)
    return weighted.reshape(1 + both_signs, -1, len(directions), len(tau)).contiguous()


def rays_by_tile(
    spectrum: Spectrum, u: Tensor, center: Tensor, directions: Tensor, tau: Tensor, accuracy: float
) -> Iterator[tuple[slice, slice, Tensor]]:
    """``along_rays`` as seen from ``center``, for blocks of ``u`` and within them blocks of the directions."""
    for block in blocks(len(u), max(spectrum.memory(accuracy), len(tau) // 2), u.device):
        table = spectrum.at_boundary(u[block], accuracy)

        def shifted(lam: Tensor, table: Table = table, block: slice = block) -> Tensor:
            return spectrum.shift(table(lam), lam, u[block], center)

        for fan in blocks(len(directions), (block.stop - block.start) * len(tau) // 2, u.device):
            yield block, fan, along_rays(spectrum, shifted, directions[fan], tau, spectrum.f.is_complex)


def probe_integrand(spectrum: Spectrum, resolution: int, rule: Rule, span: float) -> Tensor:
    """The probes' terms of the inversion formula at trial heights, summed over directions: ``(trials, tau)``."""
    space, device = spectrum.space, spectrum.device
    generator = torch.Generator().manual_seed(0)
    count = 96 if space.rank == 1 else 32
    heights = torch.randn(count, space.rank, dtype=torch.float64, generator=generator)
    lengths = torch.linspace(0, 1.2, count, dtype=torch.float64).clamp(max=1) * span
    heights = (heights * (lengths / heights.norm(dim=-1))[:, None]).to(device)
    directions, weights = space.roots.direction_rule(resolution, folded=True).to(device)
    values = along_rays(spectrum, spectrum.probes, directions, rule.nodes, spectrum.f.is_complex).flatten(0, 1)
    waves = weights[:, None] * cis((heights @ directions.T)[..., None] * rule.nodes)
    terms = torch.einsum("kdt,hdt->kht", values, waves).real
    return terms.flatten(0, 1) * rule.weights * rule.nodes ** (space.rank - 1)


def direction_resolution(spectrum: Spectrum, accuracy: float, span: float, start: int = 3) -> int:
    """The least resolution of the directions, from ``start`` up, at which the probes' integrals have settled."""
    if spectrum.space.rank == 1:
        return 1
    rule = ray_rule(spectrum, accuracy, span)
    resolution, value = start, probe_integrand(spectrum, start, rule, span).sum(-1)
    while resolution < _MOST_DIRECTIONS and resolution ** (spectrum.space.rank - 1) < 1e4:
        finer = resolution + max(2, resolution // 6)
        previous, value = value, probe_integrand(spectrum, finer, rule, span).sum(-1)
        if float((value - previous).abs().max()) <= max(accuracy, 10 * spectrum.noise_floor):
            break
        resolution = finer
    return resolution


def boundary_resolution(spectrum: Spectrum, accuracy: float, radius: float, offset: float) -> float:
    """A first guess of the boundary resolution for a ball whose centre is ``offset`` from the support's."""
    space, size = spectrum.space, max(spectrum.support.size, accuracy)
    efolds = max(math.log(size / accuracy), 1.0)
    # Higher frequencies have more angular modes, but fewer of their digits matter.
    needs = [(spectrum.bandwidth(size * math.exp(-used * efolds)), (1 - used) * efolds) for used in (0.1, 0.4, 0.7, 1)]
    ball, target = (
        max(space.boundary_resolution(distance, frequency, rest) for frequency, rest in needs)
        for distance in (radius, (offset + spectrum.support.core / 2) / 2)
    )
    return ball + target / 2
