"""``Target.from_samples`` on two Gaussian bumps, with the error against them at 5,000 other points of the ball."""

import time
from collections.abc import Iterator

import torch

import geomnn as gm

HEADER = ("from_samples", "samples", "noise", "seeds", "RMS error", "held-out error", "processor seconds")
_RADIUS = 1.5
_DISK = gm.PoincareBall(2)
# The space, the samples, the deviation of the noise, and the seeds.
_CASES = [
    ("disk", _DISK, 2000, 0.05, 5),
    ("disk", _DISK, 20_000, 0.05, 1),
    ("disk", _DISK, 2000, 0.0, 1),
    ("H³", gm.PoincareBall(3), 2000, 0.05, 1),
    ("SPD(2)", gm.SPD(2), 2000, 0.05, 1),
]


def _measure(space: gm.SymmetricSpace, count: int, noise: float, seed: int, device: torch.device) -> list[float]:
    peaks = torch.tensor([[0.6, 0, 0.2], [-0.4, 0.8, 0]], dtype=torch.float64, device=device)
    first, second = space.normal_point(space.origin(device=device), peaks[:, : space.dim])
    generator = torch.Generator().manual_seed(seed)
    x = space.sample(count + 5000, radius=_RADIUS, generator=generator, device=device)
    values = torch.exp(-1.5 * space.sqdist(first, x)) - 0.7 * torch.exp(-2.5 * space.sqdist(second, x))
    y = values[:count] + noise * torch.randn(count, dtype=torch.float64, generator=generator).to(device)
    started = time.process_time()
    target = gm.Target.from_samples(space, x[:count], y)
    seconds = time.process_time() - started
    return [float((target(x[count:]) - values[count:]).square().mean().sqrt()), target.held_out_error, seconds]


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    for name, space, count, noise, seeds in _CASES:
        columns = zip(*(_measure(space, count, noise, seed, device) for seed in range(seeds)), strict=True)
        ranges = (" to ".join(dict.fromkeys(f"{end(column):.2g}" for end in (min, max))) for column in columns)
        yield name, f"{count:,}", f"{noise:g}", str(seeds), *ranges
