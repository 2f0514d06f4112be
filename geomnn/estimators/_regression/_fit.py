"""From the user's points and values to a network: the changes of frame and of units around the selection."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...approximation import Neurons
from ...nn import HorosphericalNetwork, log_factor_ranges
from ...training import Schedule
from ._design import Design
from ._samples import Samples, centered, merge_rows, root_mean_square
from ._selection import Ratio, select


class Fitted(NamedTuple):
    """``score`` is the held-out R². ``ratio`` compares the error with a constant's, and is None if ``y`` is constant.

    ``log_range`` is the logarithm of the factor's widest range at a point, as seen from the points' mean.
    """

    network: HorosphericalNetwork
    intercept: Tensor
    curve: list[float]
    score: float
    ratio: Ratio | None
    log_range: float


@torch.inference_mode(False)
@torch.no_grad()
def fit_network(
    design: Design,
    x: Tensor,
    y: np.ndarray,
    sample_weights: np.ndarray,
    *,
    weighted: bool | None,
    schedule: Schedule,
    seed: int,
) -> Fitted:
    """Fit ``y``, of shape ``(n,)`` or ``(n, outputs)``, at the valid float64 points ``x``."""
    space = design.space
    x, targets, weights = merge_rows(x, y.reshape(len(y), -1), sample_weights)
    center = space.mean(x, weights)
    x = space.translate(center, x, inverse=True)
    coordinates = space._frame_coordinates(space.log(space.origin(device=x.device), x))
    radius = float(coordinates.norm(dim=1).max())
    families = design.families(weighted, radius)

    targets, mean = centered(targets, weights)
    scale = root_mean_square(targets, weights)
    axes = _output_axes(families[-1][0], targets / scale, weights)
    samples = Samples(x, coordinates, targets / scale @ axes, weights)

    choice = select(families, samples, schedule, seed)
    neurons, c, intercept = choice.candidate.neurons(choice.penalty)
    c = c @ axes.T * scale
    network = _moved(neurons, c.reshape(design.width, *y.shape[1:]), center, choice.candidate.model.design)
    intercept = (mean + intercept @ axes.T * scale).reshape(y.shape[1:])
    ratio = choice.ratio if targets.any() else None
    return Fitted(network, intercept, choice.curve, choice.score, ratio, float(log_factor_ranges(space, x).max()))


def _output_axes(design: Design, y: Tensor, weights: Tensor) -> Tensor:
    """An orthogonal matrix. Where not every output can have linear neurons, the leading principal components do."""
    if design.linear_outputs(y.shape[1]) in (0, y.shape[1]):
        return torch.eye(y.shape[1]).to(y)
    return torch.linalg.eigh(y.T * weights @ y).eigenvectors.flip(1)


def _moved(neurons: Neurons, c: Tensor, center: Tensor, design: Design) -> HorosphericalNetwork:
    a, u, b, gain = neurons.network(c.new_ones(len(c), 1), center).neurons()
    return HorosphericalNetwork.from_neurons(
        design.space,
        a,
        u[:: design.sharing],
        b,
        c * gain.view(-1, *[1] * (c.ndim - 1)),
        activation=design.activation,
        weighted=design.weighted,
        boundary_points=design.boundary_points if design.sharing > 1 else None,
    )
