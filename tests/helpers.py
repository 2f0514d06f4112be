"""Spaces, black boxes and measurements that several test files use."""

import math

import torch

import geomnn as gm

DISK, SPD2 = gm.PoincareBall(2), gm.SPD(2)


def tensor(value):
    return torch.tensor(value, dtype=torch.float64)


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def polar(distance, angle):
    return math.tanh(distance / 2) * tensor([math.cos(angle), math.sin(angle)])


def rotation(angle):
    return tensor([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])


def gaussian(space, center, rate=1.0):
    return lambda x: torch.exp(-rate * space.sqdist(center.to(x), x))


def on_disk(x):
    return gaussian(DISK, polar(0.7, 1.0), 1.5)(x) * (1 + x[:, 0] - x[:, 1] ** 2)


def on_spd(x):
    trace = x[:, 0, 0] + x[:, 1, 1]
    return gaussian(SPD2, tensor([[1.2, -0.3], [-0.3, 0.7]]), 1.3)(x) * torch.cos(2 * x[:, 0, 1] / trace + 0.5)


BLACK_BOXES = {"disk": (DISK, on_disk), "spd": (SPD2, on_spd)}


def at_distance(space, count, distance, center=None):
    direction = torch.randn(count, space.dim, dtype=torch.float64, generator=seeded(5))
    center = space.origin() if center is None else center
    return space.normal_point(center, distance * direction / direction.norm(dim=-1, keepdim=True))


def ball_points(space, radius, center=None, count=3000):
    inside = space.sample(count, radius=radius, center=center, generator=seeded(4))
    return torch.cat([inside, at_distance(space, count // 2, radius, center)])


def largest(values):
    return float(values.detach().abs().max())


def true_error(result, f, radius, center=None):
    x = ball_points(result.network.space, radius, center)
    return largest(result.network(x) - f(x))


def neuron_sum(network, x):
    """The network's definition, from its list of neurons."""
    a, u, b, c = (part.cpu() for part in network.neurons())
    heights = (network.space.composite_distance(point, u) for point in x)
    varrho = network.space.varrho
    return torch.stack([(c * network.activation((a * h).sum(-1) - b) * (h @ varrho).exp()).sum() for h in heights])
