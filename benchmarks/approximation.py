"""``approximate`` with its default method, and the error measured again on 100,000 other points and about the tip."""

import math
import time
from collections.abc import Iterator

import torch

import geomnn as gm
from geomnn._catalogue import SETTINGS
from geomnn.harmonic._support import scatter

HEADER = ("approximate, tanh", "tol", "neurons", "reported error", "error again", "Σ\\|c\\|", "processor seconds")
_CASES = {("disk", "mix"): (1e-3, 1e-6, 1e-10), ("disk", "cone"): (1e-2, 1e-3), ("spd", "mix"): (1e-3, 1e-6)}


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    for (name, target), tolerances in _CASES.items():
        space, radius, targets = SETTINGS[name]
        generator, f = torch.Generator().manual_seed(0), targets[target]
        rim = scatter(space, space.origin(), torch.full((25_000,), radius, dtype=torch.float64), generator)
        points = [space.sample(75_000, radius=radius, generator=generator), rim]
        if target == "cone":
            tip = rim.new_tensor([math.tanh(0.3), 0])
            points += [tip[None], space.sample(5000, radius=0.02, center=tip, generator=generator)]
        x = torch.cat(points).to(device)
        for tol in tolerances:
            started = time.process_time()
            result = gm.approximate(space, f, radius=radius, tol=tol, device=device)
            seconds, network = time.process_time() - started, result.network.requires_grad_(False)
            numbers = result.error, (network(x) - f(x)).abs().max(), network.c.abs().sum()
            yield (
                f"{name}, {target}",
                f"{tol:.0e}",
                str(network.width),
                *(f"{n:.1e}" for n in numbers),
                f"{seconds:.0f}",
            )
