"""The maps that ``maps`` learns, each from a space to itself. None is one of the networks that it trains."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

import geomnn as gm

Map = Callable[[Tensor], Tensor]

DISK, SPD4 = gm.PoincareBall(2), gm.SPD(4)

FLOW_STEPS = 16
# Two landmarks attract, and one repels, with Gaussian weights of this width.
PULLS, PULL_WIDTH = (1.0, -1.0, 1.0), 1.5
TRANSLATION = 1.5
LANDMARK = (0.6, 0.3)
# At radius r, normal coordinates on the disk shorten circles by sinh(r) / r, which is 1.8 and 15 at these two.
NEAR, FAR = 2.0, 5.0


class Target(NamedTuple):
    """A map, to be learnt on the points within ``radius`` of the origin."""

    space: gm.SymmetricSpace
    function: Map
    radius: float


def identity_map(source: gm.Manifold, target: gm.Manifold) -> gm.nn.LinearMap:
    """A linear map that, until it is trained, keeps the normal coordinates."""
    layer = gm.nn.LinearMap(source, target).double()
    torch.nn.init.eye_(layer.linear.weight)
    torch.nn.init.zeros_(layer.linear.bias)
    return layer


def _normal(*shapes: tuple[int, ...]) -> list[Tensor]:
    """The same draws on every call."""
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator, dtype=torch.float64) for shape in shapes]


def _flow_and_isometry(space: gm.SymmetricSpace, rotate: Map) -> Map:
    """A unit of time along a field of three landmarks, then a rotation about the origin, then a translation."""
    directions = torch.nn.functional.normalize(_normal((len(PULLS) + 1, space.dim))[0], dim=-1)
    landmarks = space.normal_point(space.origin(), directions[:-1])
    destination = space.normal_point(space.origin(), TRANSLATION * directions[-1])

    def velocity(x: Tensor, landmark: Tensor, pull: float) -> Tensor:
        weight = pull * torch.exp(-space.sqdist(x, landmark) / (2 * PULL_WIDTH**2))
        return torch.einsum("n,n...->n...", weight, space.log(x, landmark))

    def target(x: Tensor) -> Tensor:
        for _ in range(FLOW_STEPS):
            x = space.exp(x, sum(velocity(x, *pair) for pair in zip(landmarks, PULLS, strict=True)) / FLOW_STEPS)
        return space.translate(destination, rotate(x))

    return target


def _rotate_disk(x: Tensor) -> Tensor:
    return torch.view_as_real(torch.view_as_complex(x.contiguous()) * complex(math.cos(1), math.sin(1)))


def _rotate_matrices(x: Tensor) -> Tensor:
    (draw,) = _normal((4, 4))
    return SPD4.congruence(torch.linalg.matrix_exp((draw - draw.T) / 4), x)


def _tangent_waves(space: gm.Manifold) -> Map:
    """``v -> M v + sin(W v + b) / 2`` in the normal coordinates about the origin."""
    d = space.dim
    mixing, frequencies, phases = _normal((d, d), (d, d), (d,))
    mixing = torch.eye(d) + mixing / (2 * math.sqrt(d))

    def target(x: Tensor) -> Tensor:
        v = identity_map(space, gm.Euclidean(d))(x).detach()
        return space.normal_point(space.origin(), v @ mixing.T + torch.sin(v @ frequencies.T + phases) / 2)

    return target


def _blaschke(x: Tensor) -> Tensor:
    """``z (z - 1/2) / (1 - z/2)``, which covers the disk twice."""
    z = torch.view_as_complex(x.contiguous())
    return torch.view_as_real(z * (z - 0.5) / (1 - z / 2))


def _half_way(x: Tensor) -> Tensor:
    return DISK.exp(x, DISK.log(x, x.new_tensor(LANDMARK)) / 2)


TARGETS = {
    "Disk, flow and isometry": Target(DISK, _flow_and_isometry(DISK, _rotate_disk), NEAR),
    "Disk, tangent waves": Target(DISK, _tangent_waves(DISK), NEAR),
    "Disk, Blaschke product": Target(DISK, _blaschke, NEAR),
    "SPD(4), flow and isometry": Target(SPD4, _flow_and_isometry(SPD4, _rotate_matrices), NEAR),
    "SPD(4), tangent waves": Target(SPD4, _tangent_waves(SPD4), NEAR),
    "Wide disk, flow and isometry": Target(DISK, _flow_and_isometry(DISK, _rotate_disk), FAR),
    "Wide disk, Blaschke product": Target(DISK, _blaschke, FAR),
    "Wide disk, half way to a landmark": Target(DISK, _half_way, FAR),
}
