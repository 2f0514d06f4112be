"""``reconstruct`` past two dimensions, with the error measured again on 400 other points, half of them on the rim."""

import math
import time
from collections.abc import Iterator

import torch
from torch import Tensor

import geomnn as gm
from geomnn.harmonic import scatter

HEADER = (
    "higher dimensions",
    "tol",
    "neurons",
    "numbers stored",
    "calls of f",
    "reported error",
    "error again",
    "processor seconds",
)


def bumps(space: gm.PoincareBall) -> gm.Target:
    def bump(sharpness: float, distance: float, angle: float, tilt: float) -> gm.Target:
        direction = torch.tensor([math.cos(angle), math.sin(angle), *[tilt] * (space.dim - 2)], dtype=torch.float64)
        return gm.targets.bump(space, sharpness, math.tanh(distance / 2) * direction / direction.norm())

    return bump(3, 0.6, 0, 0) - 0.7 * bump(5, 0.9, 2, 0.3) + 0.5 * bump(2, 0.4, 4, 0)


def wisharts(space: gm.SPD) -> gm.Target:
    first = gm.targets.wishart(space, 2, [[1.5, 0.4, 0.1], [0.4, 0.8, -0.2], [0.1, -0.2, 1.1]])
    return first - 0.7 * gm.targets.wishart(space, 3, [[0.7, -0.3, 0], [-0.3, 1.2, 0.2], [0, 0.2, 0.9]])


def gaussians(x: Tensor) -> Tensor:
    return torch.exp(-((x - 0.3) ** 2).sum(-1)) * (1 + x[:, 0]) - 0.7 * torch.exp(-2 * ((x + 0.2) ** 2).sum(-1))


def rows(device: torch.device) -> Iterator[tuple[str, ...]]:
    h3, h4, spd = gm.PoincareBall(3), gm.PoincareBall(4), gm.SPD(3)
    disk = gm.PoincareBall(2)
    mix = bumps(disk)
    two_disks, cylinder = gm.Product(disk, disk), gm.Product(gm.Euclidean(1), disk)
    both = gm.targets.product(two_disks, gm.targets.bump(disk, 3, [0.2, 0.1]), gm.targets.bump(disk, 2, [-0.1, 0.25]))
    for name, space, f, radius, tol in (
        ("R², black box", gm.Euclidean(2), gaussians, 1.5, 1e-8),
        ("R³, black box", gm.Euclidean(3), gaussians, 1.5, 1e-8),
        ("H³, black box", h3, bumps(h3).f, 1.5, 1e-11),
        ("H⁴, known transform", h4, bumps(h4), 1.5, 1e-5),
        ("H⁴, black box", h4, bumps(h4).f, 1.5, 1e-5),
        ("H⁴, black box", h4, bumps(h4).f, 1.5, 1e-8),
        ("R × H², black box", cylinder, lambda x: gaussians(x[:, :1]) * mix(x[:, 1:]), 1.0, 1e-8),
        ("H² × H², known transform", two_disks, both, 1.0, 1e-6),
        ("H² × H², black box", two_disks, both.f, 1.0, 1e-6),
        ("SPD(3), known transform", spd, wisharts(spd), 1.0, 1e-3),
    ):
        started = time.process_time()
        result = gm.reconstruct(space, f, radius=radius, tol=tol, device=device)
        seconds, network, generator = time.process_time() - started, result.network, torch.Generator().manual_seed(0)
        rim = scatter(space, space.origin(), torch.full((200,), radius, dtype=torch.float64), generator)
        x = torch.cat([space.sample(200, radius=radius, generator=generator), rim]).to(device)
        stored = sum(part.numel() for part in network.state_dict().values())
        errors = (f"{error:.1e}" for error in (result.error, float((network(x) - f(x)).abs().max())))
        yield name, f"{tol:.0e}", f"{network.width:,}", f"{stored:,}", f"{result.calls:,}", *errors, f"{seconds:.1f}"
