"""Random neurons whose scales suit the size of the domain."""

import torch
from torch import Tensor

from .._numerics.ascent import directions, uniform
from .._numerics.elementary import dot
from ..activations import Activation
from ..ridgelet import own_frequency
from ._domain import Domain
from ._least_squares import Data, Fit
from ._neurons import Neurons


class Candidates:
    """Draws neurons for a domain. The numbers that shape their distributions are empirical.

    A neuron *turns* where its activation changes most, as ``tanh`` does near zero. Its *sharpness* is ``|a|``, in a
    unit for which that change takes about the radius of the domain, or 1.5 radii of curvature if that is less.
    """

    def __init__(self, domain: Domain, activation: Activation, generator: torch.Generator, weighted: bool) -> None:
        self.space, self.activation, self.generator, self.device = domain.space, activation, generator, domain.device
        self.weighted = weighted
        self._reach = self.space.largest_height(domain.radius)
        # The length in the argument of sigma over which it turns.
        self._turn = 2 / own_frequency(activation, self.space.rank)
        self._slope = self._turn / min(self._reach, self.space.largest_height(1.5 * self.space.length_scale))

    def _uniform(self, count: int, low: float, high: float) -> Tensor:
        return (low + (high - low) * uniform(count, self.generator)).to(self.device)

    def _ridges(self, sharpness: Tensor) -> tuple[Tensor, Tensor]:
        count, space = len(sharpness), self.space
        a = self._slope * sharpness[:, None] * directions((count, space.rank), self.generator).to(self.device)
        return a, space.boundary.sample(count, generator=self.generator).to(self.device)

    def anywhere(self, count: int, sharpness: float) -> Neurons:
        """Neurons of up to this sharpness, which turn anywhere in the domain or just outside."""
        a, u = self._ridges(sharpness * self._uniform(count, 0.3, 1))
        b = self._uniform(count, -1, 1) * (self._reach * a.norm(dim=-1) + self._turn / 2)
        return Neurons(self.space, self.activation, a, u, b, self.weighted)

    def through(self, x: Tensor, sharpest: float) -> Neurons:
        """One neuron for each point, which turns near it. Every octave of sharpness is equally likely."""
        a, u = self._ridges(0.5 * (2 * sharpest) ** self._uniform(len(x), 0, 1))
        offset = self._turn * self._uniform(len(x), -1, 1) * (0.05 if self.activation.homogeneous else 1)
        b = dot(a, self.space.composite_distance(x, u)) + offset
        return Neurons(self.space, self.activation, a, u, b, self.weighted)

    def sharpness(self, a: Tensor) -> Tensor:
        return a.norm(dim=-1) / self._slope

    def pool(self, count: int, fit: Fit, usual: float, sharpest: float) -> Neurons:
        """Half turn anywhere, up to the ``usual`` sharpness. Half pass by the points that add most to the loss."""
        shares = (fit.errors() * fit.data.weights).square().cpu() + 1e-300
        chosen = torch.multinomial(shares, count // 2, replacement=True, generator=self.generator)
        return self.anywhere(count - count // 2, usual) + self.through(fit.data.x[chosen.to(self.device)], sharpest)

    def tuned(self, count: int, sharpness: float, data: Data) -> tuple[Fit, float]:
        """The best fit by one draw of neurons at this sharpness, a step below and a step above; and its sharpness."""
        drawn = self.anywhere(count, sharpness)
        factors = (1.0,) if self.activation.homogeneous else (1.0, 0.8, 1.25)
        fits = ((Fit(drawn.with_weights(k * drawn.a, drawn.u, k * drawn.b), data), k * sharpness) for k in factors)
        fit, sharpness = min(fits, key=lambda pair: pair[0].loss)
        return fit, max(sharpness, 1.0)
