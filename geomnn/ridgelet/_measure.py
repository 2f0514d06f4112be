"""The error of a quadrature network, at a cost that suits its size."""

from dataclasses import dataclass

import torch
from torch import Tensor

from .._numerics.team import Team
from ..nn import QuadratureNetwork
from ._sup_norm import Effort, ErrorSearch, Residual

# The operations that the fresh sample of a quick search may take. A thorough one may take proportionally more.
_MOST_WORK = 300_000_000
# The fewest fresh points of a quick search, for a network with tables and for one without.
_LEAST_POINTS, _LEAST_POINTS_WITHOUT_TABLES = 256, 64


@dataclass
class ErrorMeter:
    """Compares networks with ``factor`` times ``f``. Each member of the ``team`` sums its share of their terms."""

    search: ErrorSearch
    factor: float
    team: Team

    def __post_init__(self) -> None:
        self._generator = torch.Generator().manual_seed(1)

    def _residual(self, network: QuadratureNetwork) -> Residual:
        part = network._part(self.team.share(len(network.u)))

        def residual(x: Tensor, values: Tensor) -> Tensor:
            total = self.team.sum(part(x), {"the points to measure at": x, "the values of f": values})
            return total / self.factor - values

        return residual

    def at(self, network: QuadratureNetwork, sites: Tensor) -> Tensor:
        return self.search.errors(self._residual(network), sites)

    def largest(self, network: QuadratureNetwork, slack: float, *, thorough: bool) -> tuple[float, Tensor]:
        """The largest error found, and its site, of shape ``(1, dim)``.

        A network that is expensive to evaluate gets fewer points, and is searched through a quicker copy that is off
        by up to ``slack``.
        """
        dim = network.space.dim
        multiple = (4 if dim <= 2 else 2) if thorough else 1
        points, rounds = multiple * 1024 * min(dim, 4), 2 + thorough
        guide = network
        if points * network._work() > _MOST_WORK:
            guide = network._sketch(abs(self.factor) * slack)
        if points * guide._work() > 2 * multiple * _MOST_WORK:
            least = _LEAST_POINTS_WITHOUT_TABLES if guide._tables is None else multiple * _LEAST_POINTS
            points, rounds = max(least, 2 * multiple * _MOST_WORK // guide._work()), rounds - 1
        effort = Effort(points, rounds, nodes=points * multiple // 2 if thorough else 0)
        sites, errors = self.search.peaks(network, effort, self._generator, self._residual(guide))
        if guide is not network:
            sites = sites[errors.topk(min(8, len(errors))).indices]
            errors = self.at(network, sites)
        return float(errors.max()), sites[errors.argmax(), None]
