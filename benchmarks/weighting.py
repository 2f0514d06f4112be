"""The largest error with and without the factor ``exp(varrho . <x,u>)``, against that factor's range on the ball.

The target is ``exp(-(d / radius)^2)`` about a point 0.3 radii from the centre, so the zero network errs by 1. One pair
of networks has 32 neurons and 200 steps of Adam on 512 points. The other is ``approximate``'s, greedy with 40 neurons.
"""

import math
import warnings
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

import geomnn as gm
from geomnn.harmonic import scatter

HEADER = ("ball", "range of the factor", "trained, with", "without", "approximate, with", "without")
_BALLS = ((2, 3.0), (4, 1.0), (16, 0.3), (4, 2.0), (8, 1.0), (2, 8.0), (16, 0.6), (8, 1.5), (2, 14.0), (16, 1.0))


def _points(space: gm.PoincareBall, radius: float, count: int, generator: torch.Generator) -> Tensor:
    """Their distances from the centre are uniform."""
    distances = radius * torch.rand(count, dtype=torch.float64, generator=generator)
    return scatter(space, space.origin(), distances, generator)


def _trained_error(
    space: gm.PoincareBall, f: Callable[[Tensor], Tensor], radius: float, weighted: bool, device: torch.device
) -> float:
    """On 5,000 other points, and on the rim towards each neuron's boundary point."""
    generator = torch.Generator().manual_seed(0)
    torch.manual_seed(0)
    network = gm.nn.HorosphericalNetwork(space, 32, weighted=weighted).to(device, torch.float64)
    x, others = (_points(space, radius, count, generator).to(device) for count in (512, 5000))
    values, optimiser = f(x), torch.optim.Adam(network.parameters(), lr=0.02)
    for _ in range(200):
        optimiser.zero_grad()
        (network(x) - values).square().mean().backward()
        optimiser.step()
    with torch.no_grad():
        x = torch.cat([others, math.tanh(radius / 2) * network.u])
        return float((network(x) - f(x)).abs().max())


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    for dim, radius in _BALLS:
        space = gm.PoincareBall(dim)
        peak = math.tanh(0.15 * radius) * torch.eye(dim, dtype=torch.float64, device=device)[0]

        def f(x: Tensor, space: gm.PoincareBall = space, peak: Tensor = peak, radius: float = radius) -> Tensor:
            return torch.exp(-((space.dist(peak, x) / radius) ** 2))

        with warnings.catch_warnings(action="ignore"):
            errors = [_trained_error(space, f, radius, weighted, device) for weighted in (True, False)]
            options = {"radius": radius, "width": 40, "method": "greedy", "device": device}
            errors += [gm.approximate(space, f, weighted=weighted, **options).error for weighted in (True, False)]
        yield f"H^{dim}, radius {radius:g}", f"{math.exp((dim - 1) * radius):.0e}", *(f"{e:.2g}" for e in errors)
