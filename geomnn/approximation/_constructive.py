"""The methods that fit nothing: the quadrature of the mollified function's transform, and samples from it."""

import dataclasses
import math

import torch
from torch import Tensor

from .._numerics.ascent import uniform
from ..activations import Activation
from ..harmonic import MOST_DIMENSIONS
from ..manifolds import MOST_RANK
from ..nn import QuadratureNetwork
from ..ridgelet import (
    Effort,
    Limit,
    Nodes,
    Planner,
    Wavelet,
    admissible_pairing,
    default_wavelet,
    require_true_transform,
    ridgelet_network,
    sampling_wavelet,
)
from ._domain import Domain
from ._mollified import MollifiedSpectrum, first_bandwidth
from ._neurons import Neurons
from ._trials import Trials

# The values of the extended f that one quadrature may take, unless it may have more than a fifth as many neurons.
_MOST_CALLS = 100_000_000
# The most neurons of a quadrature that is sampled from.
_MOST_SAMPLED = 20_000_000
# The search for the error of that quadrature, which is the bias of a sample.
_BIAS_EFFORT = Effort(points=1024, rounds=8)
# Where only a width is asked for, a given transform may add this share of the size of f to the error (empirical).
_TRANSFORM_ERROR = 0.05
# Each axis of the grid aims at this share of the size of f at the first bandwidth, and at less in proportion as the
# bandwidth grows (empirical).
_GRID_ERROR = 0.003


class NoQuadratureError(ValueError):
    """Even the coarsest quadrature of the transform is past a limit on its size."""


class Quadrature:
    """The plan of ``S[R[f]]`` at one bandwidth. Each axis of its grid errs by a fraction of what mollifying does.

    Without a wavelet, it chooses the one that suits sampling.
    """

    def __init__(self, domain: Domain, activation: Activation, rho: Wavelet | None, bandwidth: float) -> None:
        space = domain.space
        self.domain, self.bandwidth = domain, bandwidth
        self.spectrum = MollifiedSpectrum(domain, bandwidth)
        self.accuracy = _GRID_ERROR * self.spectrum.support.size * first_bandwidth(domain) / bandwidth
        self.spectrum.estimate_bandwidth(self.accuracy)
        self.rho = sampling_wavelet(self.spectrum, self.accuracy, activation) if rho is None else rho
        self.pairing = admissible_pairing(activation, self.rho, space.rank)
        planner = Planner(self.spectrum, activation, self.rho, self.pairing, domain.center, domain.radius)
        grid = dataclasses.replace(planner.grid(self.accuracy), boundary=_boundary(domain, bandwidth))
        self.nodes = Nodes(space, grid, activation, domain.center, folded=True)

    def build(self, trials: Trials) -> QuadratureNetwork:
        stage = f"bandwidth {self.bandwidth:.3g}, {self.nodes.width:,} neurons"
        return ridgelet_network(
            self.spectrum,
            self.accuracy,
            self.rho,
            self.nodes,
            1 / self.pairing,
            Limit(self.nodes.width),
            lambda done: trials.report(stage, done),
        )


def _boundary(domain: Domain, bandwidth: float) -> int:
    space = domain.space
    return math.ceil(space.boundary_resolution(domain.radius, space.largest_distance(1.2 * bandwidth), 3.0))


def plan(domain: Domain, activation: Activation, rho: Wavelet | None, bandwidth: float, most: int) -> Quadrature | None:
    """None if it has more than ``most`` neurons, or takes too many values of the extended function."""
    space = domain.space
    # Extending f from a finite set takes the distances to all its points. About 30 cost as much as a call (empirical).
    call_cost = 1 + domain.count / 30 if domain.count < math.inf else 1
    cost = space.boundary.rule_size(_boundary(domain, bandwidth)) * call_cost
    allowed = max(_MOST_CALLS, 5 * most) / cost
    if (domain.radius * bandwidth / 2) ** space.dim > allowed:
        return None
    if MollifiedSpectrum(domain, bandwidth).calls(0.0) > allowed:
        return None
    quadrature = Quadrature(domain, activation, rho, bandwidth)
    return quadrature if quadrature.nodes.width <= most else None


def _widest(
    domain: Domain, activation: Activation, rho: Wavelet | None, bandwidths: list[float], most: int
) -> Quadrature | None:
    """The plan at the first of these falling bandwidths that is within the limits."""
    return next(filter(None, (plan(domain, activation, rho, bandwidth, most) for bandwidth in bandwidths)), None)


def first_plan(domain: Domain, activation: Activation, rho: Wavelet | None, most: int, advice: str) -> Quadrature:
    """The plan to start from. If there is none with at most ``most`` neurons, the error gives the ``advice``."""
    if domain.space.rank > MOST_RANK:
        raise ValueError(
            f"this method takes the ridgelet transform, which is limited to rank {MOST_RANK}, and {domain.space} has "
            f'rank {domain.space.rank}; use method="auto"'
        )
    if domain.space.dim > MOST_DIMENSIONS:
        raise NoQuadratureError(
            f"this method takes the ridgelet transform, which is limited to dimension {MOST_DIMENSIONS}, and "
            f'{domain.space} has dimension {domain.space.dim}; use method="auto"'
        )
    bandwidths = [first_bandwidth(domain) * 0.8**step for step in range(5)]
    if (quadrature := _widest(domain, activation, rho, bandwidths, most)) is None:
        raise NoQuadratureError(
            f"the coarsest quadrature of the ridgelet transform here needs more than {most:,} neurons, or too many "
            f'calls of f; {advice}, or use method="auto"'
        )
    return quadrature


def _check_transform(trials: Trials, activation: Activation) -> None:
    """These methods fit nothing, so a mistake in a given transform is one in the network."""
    assert trials.rho is not None
    size, tol = trials.domain.size, trials.goal.tol
    require_true_transform(activation, trials.rho, tol if tol < math.inf else _TRANSFORM_ERROR * size, size)


def follow_the_proof(trials: Trials, activation: Activation) -> None:
    """Double the bandwidth until the error is within the tolerance."""
    domain, most = trials.domain, trials.goal.width or trials.goal.max_width
    trials.rho = rho = trials.rho or default_wavelet(activation, domain.space.rank)
    _check_transform(trials, activation)
    quadrature: Quadrature | None = first_plan(
        domain, activation, rho, most, "allow more neurons, use a smaller domain"
    )
    while quadrature is not None:
        bandwidth = quadrature.bandwidth
        if trials.meets(trials.measure(quadrature.build(trials), bandwidth)[0]) or not domain.size:
            return
        quadrature = plan(domain, activation, rho, 2 * bandwidth, most)
    trials.obstacle = f"a higher bandwidth passes max_width={most:,}, or the limit on the calls of f"
    if quadrature := _widest(domain, activation, rho, [factor * bandwidth for factor in (1.7, 1.45, 1.2)], most):
        trials.measure(quadrature.build(trials), quadrature.bandwidth)


class RidgeletSampler:
    """Draws neurons of the quadrature in proportion to ``|c|``, which is ``|R[f]|`` times the neuron's cell."""

    def __init__(self, trials: Trials, activation: Activation) -> None:
        self.trials, self.activation = trials, activation
        self._adopt(first_plan(trials.domain, activation, trials.rho, _MOST_SAMPLED, "use a smaller domain"))
        trials.rho = self.quadrature.rho

    def _adopt(self, quadrature: Quadrature) -> None:
        self.quadrature, self.network = quadrature, quadrature.build(self.trials)
        self._c = self.network._sums.rows(slice(None)).flatten(1).T
        self._mass = torch.hypot(self._c[:, 0], self._c[:, 1:].sum(-1)).cpu()
        self.trials.norms[quadrature.bandwidth] = float(self._mass.sum())

    def sharpen(self) -> bool:
        """Double the bandwidth, if that is within the limits."""
        finer = plan(
            self.trials.domain, self.activation, self.quadrature.rho, 2 * self.quadrature.bandwidth, _MOST_SAMPLED
        )
        if finer is not None:
            self._adopt(finer)
        return finer is not None

    def _neurons(self, index: Tensor) -> Neurons:
        sums, space, device = self.network._sums, self.trials.domain.space, self.trials.domain.device
        boundary, direction, row = torch.unravel_index(index.to(device), (len(self.network.u), *sums.table.shape[2:]))
        u = space.boundary_rule(self.quadrature.nodes.grid.boundary).nodes.to(device)[boundary]
        a = sums.directions[direction] * sums.scales[row, None]
        return Neurons(space, self.activation, a, u, sums.biases[row], self.trials.goal.weighted)

    def distinct(self, count: int) -> Neurons:
        """Draws without replacement, from a quadrature with many times as many neurons."""
        while len(self._mass) < 10 * count and self.sharpen():
            pass
        keys = self._mass / -uniform(len(self._mass), self.trials.generator).log()
        return self._neurons(keys.argsort(descending=True)[torch.arange(count) % len(keys)])

    def independent(self, count: int) -> tuple[Neurons, Tensor]:
        """Independent draws, with the output weights that make the network's mean the quadrature."""
        cumulative = self._mass.cumsum(0)
        index = torch.searchsorted(cumulative, cumulative[-1] * uniform(count, self.trials.generator))
        weights = cumulative[-1] / count / self._mass[index].clamp(min=1e-300)
        return self._neurons(index), self._c[index.to(self._c.device)] * weights[:, None].to(self._c.device)


def sample(trials: Trials, activation: Activation) -> None:
    """Four times as many draws halve the error, until that of mollifying shows and the bandwidth is doubled."""
    domain, sampler = trials.domain, RidgeletSampler(trials, activation)
    _check_transform(trials, activation)
    most, width = trials.goal.width or trials.goal.max_width, 0
    bias = float(domain.peaks(sampler.network, _BIAS_EFFORT, trials.generator)[1].max())
    while width < most:
        width = min(max(4 * width, 64), most)
        neurons, c = sampler.independent(width)
        error = trials.measure(neurons.network(c, domain.center), sampler.quadrature.bandwidth)[0]
        if trials.meets(error):
            return
        if width < most and error < 2 * bias and sampler.sharpen():
            bias = float(domain.peaks(sampler.network, _BIAS_EFFORT, trials.generator)[1].max())
