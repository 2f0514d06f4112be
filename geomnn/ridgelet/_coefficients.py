"""Values of R[f] times quadrature weights, for a whole grid at once."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.elementary import cis, real_product
from .._numerics.profiles import NeuronSums
from .._numerics.quadrature import Rule
from .._util.distributed import ALONE, Processes
from ..harmonic import Spectrum, interpolative_decomposition, ray_rule, rays_by_tile
from ..nn import QuadratureNetwork, half_width, table_stretch
from ._grid import Limit, Nodes, Row, fold_tail
from ._wavelet import Wavelet


def assemble(nodes: Nodes, u: Tensor, coefficients: Tensor, mixing: Tensor | None = None) -> QuadratureNetwork:
    """The network with coefficients ``(parts, u, direction, neuron of the rows)``, or those that ``mixing`` mixes."""
    scales = torch.cat([u.new_full((row.size,), row.scale) for row in nodes.rows])
    biases = torch.cat([row.biases() for row in nodes.rows])
    sums = NeuronSums(coefficients, nodes.directions.nodes, scales, biases, nodes.activation.function)
    sums.mixing = mixing
    return QuadratureNetwork(nodes.space, nodes.activation, u, sums, nodes.center, nodes.radius)


def ridgelet_network(
    spectrum: Spectrum,
    accuracy: float,
    rho: Wavelet,
    nodes: Nodes,
    factor: float,
    limit: Limit,
    advance: Callable[[float], None] = lambda fraction: None,
    processes: Processes = ALONE,
) -> QuadratureNetwork:
    """``factor`` times the quadrature of ``S[R[f]]`` on ``nodes``.

    ``R(r theta, u, b) = (1 / pi r) Re int_0^inf (p fhat)(tau theta, u) conj(rho#(tau / r)) exp(i tau b / r) dtau``.
    One rule in ``tau`` serves every scale, so each row of coefficients is a matrix product. Each of the
    ``processes`` works out those of its share of the boundary points, and all get the whole network.
    """
    space, grid = spectrum.space, nodes.grid
    boundary = nodes.boundary()
    offset = space.largest_height(float(space.dist(nodes.center, spectrum.support.center)))
    margin = 0.0 if grid.knot_step else grid.bias_margin + (1 + nodes.activation.pole_order) * grid.bias_step
    rule = ray_rule(
        spectrum,
        accuracy,
        offset + half_width(space, nodes.radius) * table_stretch(space.rank),
        per_efold=wavelet_density(rho, margin),
        low=0.1 * rho._peak * float(nodes.rows[0].sources[0]),
    )
    u, weights, mixing = interpolative_decomposition(
        spectrum, boundary, nodes.center, nodes.directions, rule, accuracy, processes
    )
    shape = (len(u), len(nodes.directions.nodes), nodes.per_ridge)
    limit.check_stored(math.prod(shape))
    coefficients = rule.nodes.new_zeros(1 + spectrum.f.is_complex, *shape)
    directions, share = nodes.directions, processes.share(len(u))
    u, weights, own = u[share], weights[share], coefficients[:, share]
    for block, fan, rays in rays_by_tile(spectrum, u, nodes.center, directions.nodes, rule.nodes, accuracy):
        rays *= (factor * weights[block]).outer(directions.weights[fan])[..., None]
        targets = own[:, block, fan].split([row.size for row in nodes.rows], -1)
        for row, target in zip(nodes.rows, targets, strict=True):
            _fill_row(target, rays, rule, row, rho, nodes.activation.pole_order)
        advance((block.start + (block.stop - block.start) * fan.stop / len(directions.nodes)) / len(u))
    processes.sum(coefficients, {"the grid": grid})
    return assemble(nodes, boundary.nodes, coefficients, mixing)


def wavelet_density(rho: Wavelet, margin: float) -> float:
    """Nodes for each e-fold of ``tau`` that resolve ``conj(rho#(w)) exp(i w b)`` out to ``|b| = margin``."""
    return max(8.0, rho._per_efold, (margin + rho._extent) * 0.75 * rho._band_edge / (2 * math.pi))


def _fill_row(target: Tensor, rays: Tensor, rule: Rule, row: Row, rho: Wavelet, pole_order: int) -> None:
    band = int(torch.searchsorted(rule.nodes, rho._band_edge * row.sources[-1]))
    tau, rays = rule.nodes[:band], rays[..., :band]
    wavelets = rho.fourier(tau[:, None] / row.sources).conj() * (row.weights / (math.pi * row.sources))
    amplitude = rule.weights[:band] * wavelets.sum(-1)
    knots = row.biases() / row.scale
    # The knots come in pairs of opposite sign, which share their cosines and sines.
    half, weighted = row.size // 2, rays * amplitude
    real, imaginary = weighted.real.contiguous(), weighted.imag.contiguous()
    for block in blocks(half, 4 * band, tau.device):
        phase = tau.outer(knots[half:][block])
        even, odd = real @ phase.cos(), imaginary @ phase.sin()
        torch.sub(even, odd, out=target[..., half + block.start : half + block.stop])
        target[..., half - block.stop : half - block.start] = even.add_(odd).flip(-1)
    if pole_order == 0:
        return
    # Beyond an end the coefficients go on as q^j under the integral, and sum_j q^j = -1/2 + (i/2) cot(angle / 2).
    # At a full turn that sum has a pole; a step so coarse has aliased the wavelet anyway.
    angle = tau * (row.step / row.scale)
    for side, knot in ((-1, knots[0]), (1, knots[-1])):
        series = torch.where(angle < 1.8 * math.pi, -0.5 + 0.5j * side / torch.tan(angle / 2), 0)
        first = amplitude * cis(tau * knot) * series
        kernels = torch.stack([first * (1 + series) ** order for order in range(pole_order)], -1)
        fold_tail(target, list(real_product(rays, kernels).unbind(-1)), side)
