"""The forward transform of a black box on the disk, against the sum over polar coordinates."""

import math
from collections.abc import Callable, Iterator

import torch
from scipy import special
from torch import Tensor

import geomnn as gm
from geomnn._catalogue import SETTINGS, disk_targets

from .timing import timed

HEADER = ("forward transform, 96 directions × 256 frequencies", "calls of f", "error", "seconds", "ratio")
# The polar rule is no finer than it must be: it matches our error, and misses 1e-13 with 640 angles.
RADII, ANGLES, EXTENT = 56, 768, 4.4
# The naive sum takes the same time for each direction. It is run on one in so many, and its time is scaled.
STRIDE = 16


def as_written(lam: Tensor, height: Tensor, weighted: Tensor) -> Tensor:
    return torch.exp((0.5 - 1j * lam) * height) @ weighted.to(torch.complex128)


def in_real_arithmetic(lam: Tensor, height: Tensor, weighted: Tensor) -> Tensor:
    weighted = weighted * torch.exp(height / 2)
    return torch.cat(
        [torch.complex(phase.cos() @ weighted, -phase.sin_() @ weighted) for phase in _phases(lam, height)]
    )


def _phases(lam: Tensor, height: Tensor) -> Iterator[Tensor]:
    return (some * height for some in lam.split(8 if lam.device.type == "cpu" else len(lam)))


def polar_sum(f: Callable[[Tensor], Tensor], lam: Tensor, u: Tensor, kernel: Callable[..., Tensor]) -> Tensor:
    """Gauss nodes in the radius and equal angles; every node meets every frequency and direction."""
    nodes, weights = (torch.as_tensor(part, device=u.device) for part in special.roots_legendre(RADII))
    r = (nodes + 1) * EXTENT / 2
    angle = torch.arange(ANGLES, dtype=torch.float64, device=u.device) * (2 * math.pi / ANGLES)
    x = (torch.tanh(r / 2)[:, None, None] * torch.stack([angle.cos(), angle.sin()], -1)).flatten(0, 1)
    weighted = f(x) * (weights * r.sinh() * EXTENT * math.pi / ANGLES).repeat_interleave(ANGLES)
    gap = 1 - (x**2).sum(-1)
    return torch.stack([kernel(lam, torch.log(gap / ((x - end) ** 2).sum(-1)), weighted) for end in u])


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    disk, target = SETTINGS["disk"].space, disk_targets()["mix"]
    lam = torch.linspace(0, 25.5, 256, dtype=torch.float64, device=device)[:, None]
    u = disk.boundary_rule(96).nodes.to(device)
    expected = target.transform(lam.expand(96, -1, -1), u[:, None].expand(-1, 256, -1))

    def naive(kernel: Callable[..., Tensor], stride: int = 1) -> tuple[Tensor, int]:
        return polar_sum(target.f, lam, u[::stride], kernel), RADII * ANGLES

    def ours(made: gm.HelgasonTransform | None = None, verify: bool = True) -> tuple[Tensor, int]:
        before = 0 if made is None else made.calls
        transform = made or gm.helgason_transform(disk, target.f, device=device, verify=verify)
        return transform(lam, u[:, None]), transform.calls - before

    polar_sum(target.f, lam, u[:1], as_written)
    fhat = gm.helgason_transform(disk, target.f, device=device)
    part, some = timed(lambda: naive(as_written, STRIDE), device)
    results = {
        "naive polar sum": (STRIDE * part, some),
        "polar sum, tuned with real arithmetic": timed(lambda: naive(in_real_arithmetic), device),
        "geomnn, with its search for support and bandwidth": timed(ours, device, 7),
        "geomnn with `verify=False`": timed(lambda: ours(verify=False), device, 7),
        "geomnn, a transform already made": timed(lambda: ours(fhat), device, 7),
    }
    baseline = results["naive polar sum"][0]
    for name, (seconds, (values, calls)) in results.items():
        error = float((values - expected[:: len(u) // len(values)]).abs().max())
        yield name, f"{calls:,}", f"{error:.0e}", f"{seconds:.3g}", f"{baseline / seconds:,.1f}"
