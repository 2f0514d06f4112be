"""``approximate`` with its default method, and the error measured again on other points and by another search."""

import math
import time
from collections.abc import Callable, Iterator

import torch
from torch import Tensor
from torch.nn.functional import normalize

import geomnn as gm
from geomnn._catalogue import SETTINGS
from geomnn.harmonic import scatter

HEADER = ("approximate, tanh", "tol", "neurons", "reported error", "error again", "Σ\\|c\\|", "processor seconds")
_CASES = {("disk", "mix"): (1e-3, 1e-6, 1e-10), ("disk", "cone"): (1e-2, 1e-3), ("spd", "mix"): (1e-3, 1e-6)}
# For exp(-d²) on the unit ball, without the neurons' factor: the space and the tolerance.
_UNWEIGHTED = {"H¹⁶": (gm.PoincareBall(16), 0.05), "H⁶⁴": (gm.PoincareBall(64), 0.1), "SPD(5)": (gm.SPD(5), 0.1)}
_STARTS, _STEPS = 256, 80

Function = Callable[[Tensor], Tensor]


def _row(
    name: str, space: gm.SymmetricSpace, f: Function, tol: float, again: Callable[..., float], **options: object
) -> tuple[str, ...]:
    started = time.process_time()
    result = gm.approximate(space, f, tol=tol, **options)
    seconds, network = time.process_time() - started, result.network.requires_grad_(False)
    numbers = result.error, again(network, f), network.c.abs().sum()
    return name, f"{tol:.0e}", str(network.width), *(f"{n:.1e}" for n in numbers), f"{seconds:.0f}"


def _sampled_rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    for (name, target), tolerances in _CASES.items():
        space, radius, targets = SETTINGS[name]
        generator = torch.Generator().manual_seed(0)
        rim = scatter(space, space.origin(), torch.full((25_000,), radius, dtype=torch.float64), generator)
        points = [space.sample(75_000, radius=radius, generator=generator), rim]
        if target == "cone":
            tip = rim.new_tensor([math.tanh(0.3), 0])
            points += [tip[None], space.sample(5000, radius=0.02, center=tip, generator=generator)]
        x = torch.cat(points).to(device)

        def again(network: Function, f: Function, x: Tensor = x) -> float:
            return float((network(x) - f(x)).abs().max())

        for tol in tolerances:
            yield _row(f"{name}, {target}", space, targets[target], tol, again, radius=radius, device=device)


def _ascended_error(network: gm.nn.HorosphericalNetwork, f: Function) -> float:
    """On the unit ball. Half the starts are the worst of the rim and of the diameters through the neurons' ``u``."""
    space, (a, u, _, _) = network.space, network.neurons()
    origin = space.origin(device=u.device)

    def errors(sites: Tensor) -> Tensor:
        x = space.normal_point(origin, sites)
        return (network(x) - f(x)).abs()

    zeros = u.new_zeros(len(u), space.dim).requires_grad_()
    (own,) = torch.autograd.grad((a * space.composite_distance(space.normal_point(origin, zeros), u)).sum(), zeros)
    rim = normalize(torch.randn(5000, space.dim, generator=torch.Generator().manual_seed(0)).to(u))
    sites = torch.cat([rim, *(station * normalize(own) for station in torch.linspace(-1, 1, 21).tolist())])
    radii = torch.linspace(0, 1, _STARTS // 2).to(u)[:, None]
    sites, worst = torch.cat([sites[errors(sites).topk(_STARTS // 2).indices], radii * rim[: len(radii)]]), 0.0
    for step in range(_STEPS):
        sites = (sites / sites.norm(dim=-1, keepdim=True).clamp(min=1)).detach().requires_grad_()
        found = errors(sites)
        worst = max(worst, float(found.detach().max()))
        sites = sites + 0.3 * 0.96**step * normalize(torch.autograd.grad(found.sum(), sites)[0])
    return worst


def _unweighted_rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    for name, (space, tol) in _UNWEIGHTED.items():

        def f(x: Tensor, space: gm.SymmetricSpace = space) -> Tensor:
            return torch.exp(-space.sqdist(space.origin(device=x.device), x))

        yield _row(f"{name}, exp(-d²), unweighted", space, f, tol, _ascended_error, weighted=False, device=device)


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    yield from _sampled_rows(device)
    yield from _unweighted_rows(device)
