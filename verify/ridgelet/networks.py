"""A constructed network against its function, with the neurons summed here, block by block."""

import math

import numpy as np
import torch

import geomnn as gm
from geomnn import exact

from .references import ACTIVATIONS, largest


def on_sphere(count, dim):
    points = np.random.default_rng(0).normal(size=(count, dim))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def neuron_sum(network, sigma, heights, varrho, points):
    total, share = np.zeros(len(points)), network.width // len(network.u)
    step = math.ceil(500_000 / share)
    for start in range(0, len(network.u), step):
        a, u, b, c = (part.cpu().numpy() for part in network.neurons(slice(start, start + step)))
        a, u, b, c = a.reshape(-1, share, len(varrho)), u[::share], b.reshape(-1, share), c.reshape(-1, share)
        for index, x in enumerate(points):
            height = heights(x, u)
            total[index] += (c * sigma((a @ height[..., None])[..., 0] - b)).sum(1) @ np.exp(height @ varrho)
    return total


def residual(space, f, activation, heights, varrho, points, **options):
    """The largest of |S[R[f]] / ((σ,ρ)) - f|: neuron by neuron at two points, and from the tables at all of them."""
    result = gm.reconstruct(space, f, activation=activation, normalize=False, **options)
    scalar = float(exact.pairing(activation, result.rho.order, result.rho.width, len(varrho), digits=18))
    sums = neuron_sum(result.network, ACTIVATIONS[activation], heights, np.array(varrho), points[:2])
    values = f(torch.from_numpy(points)).numpy()
    return largest(np.r_[sums / scalar - values[:2], result.network(points).numpy() / scalar - values])
