"""The spaces and targets that the commands, the figures and the benchmarks know by name."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from . import targets
from .harmonic import MOST_SAMPLED_DIMENSIONS, Function, Target
from .manifolds import HPD, SPD, ComplexBall, PoincareBall, Siegel, SymmetricSpace


class Setting(NamedTuple):
    """A space with its default radius and its targets."""

    space: SymmetricSpace
    radius: float
    targets: dict[str, Function]


def disk_targets() -> dict[str, Target]:
    disk = PoincareBall(2)

    def at(distance: float, angle: float) -> list[float]:
        return [math.tanh(distance / 2) * math.cos(angle), math.tanh(distance / 2) * math.sin(angle)]

    bump = targets.bump(disk, 3, at(0.6, 0))
    return {
        "mix": bump - 0.7 * targets.bump(disk, 5, at(0.9, 2)) + 0.5 * targets.bump(disk, 2, at(0.4, 4)),
        "bump": bump,
        "sech": targets.sech(disk, 6, at(0.6, 0)),
        "heat": targets.heat_kernel(disk, 0.25, at(0.6, 0)),
    }


def spd_targets() -> dict[str, Target]:
    spd = SPD(2)
    first, second = torch.tensor([[[1.5, 0.4], [0.4, 0.8]], [[0.7, -0.3], [-0.3, 1.2]]], dtype=torch.float64)

    def tilted(x: Tensor) -> Tensor:
        return torch.exp(-spd.sqdist(first.to(x), x)) * (1 + 2 * x[:, 0, 1] / (1 + x[:, 0, 0] + x[:, 1, 1]))

    wishart = targets.wishart(spd, 2, first)
    return {
        "mix": wishart - 0.7 * targets.wishart(spd, 3, second),
        "bump": Target(tilted),
        "wishart": wishart,
        "heat": targets.heat_kernel(spd, 0.25, first),
    }


def two_bumps(space: SymmetricSpace, bump: Callable[..., Target], power: float) -> Target:
    """The difference of a bump 0.4 from the origin and a narrower one 0.3 from it, in no special position."""
    return bump(space, power, _off_centre(space, 0.4, 1)) - 0.7 * bump(space, 1.5 * power, _off_centre(space, 0.3, 2))


def _off_centre(space: SymmetricSpace, distance: float, turn: float) -> Tensor:
    direction = torch.cos(turn * torch.arange(1, space.dim + 1, dtype=torch.float64))
    return space.normal_point(space.origin(), distance * direction / direction.norm())


def _setting(space: SymmetricSpace, radius: float, smooth: dict[str, Target], tip: list) -> Setting:
    """Add the distance from ``tip`` to the targets. They keep a known transform only if ``f`` cannot be sampled."""

    def cone(x: Tensor) -> Tensor:
        return space.dist(x.new_tensor(tip), x)

    is_integrable = space.dim <= MOST_SAMPLED_DIMENSIONS
    functions: dict[str, Function] = {name: target.f if is_integrable else target for name, target in smooth.items()}
    return Setting(space, radius, {**functions, CONE: cone})


def _complex_setting(space: SymmetricSpace, radius: float, bump: Callable[..., Target], power: float) -> Setting:
    tip = _off_centre(space, 0.4, 1)
    smooth = {"mix": two_bumps(space, bump, power), bump.__name__: bump(space, power, tip)}
    return _setting(space, radius, smooth, tip.tolist())


CONE = "cone"
"""The distance to a point: the one target that is neither smooth nor decaying."""
SETTINGS = {
    "disk": _setting(PoincareBall(2), 1.5, disk_targets(), [math.tanh(0.3), 0.0]),
    "spd": _setting(SPD(2), 1.0, spd_targets(), [[1.5, 0.4], [0.4, 0.8]]),
    "complex-ball": _complex_setting(ComplexBall(2), 0.5, targets.sech, 8),
    "hpd": _complex_setting(HPD(2), 0.7, targets.wishart, 2),
    "siegel": _complex_setting(Siegel(2), 0.5, targets.berezin, 4),
}
DEFAULT_SPACES = ("disk", "spd")
"""The two examples of Sonoda et al. (2022)."""
