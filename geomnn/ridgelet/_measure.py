"""The errors of the networks of one reconstruction, measured at a cost that suits their size."""

import math
import time
from typing import NamedTuple

import torch
from torch import Tensor

from .._util.distributed import Processes
from ..nn import QuadratureNetwork
from ._grid import Grid
from ._result import Step
from ._sup_norm import Effort, ErrorSearch, Residual

# All these are empirical.
# The operations that the fresh sample of a quick search may take. A thorough one may take proportionally more.
_MOST_WORK = 300_000_000
# The fewest fresh points of a quick search, for a network with tables and for one without.
_LEAST_POINTS, _LEAST_POINTS_WITHOUT_TABLES = 256, 64
# The most fresh points of a quick search, by dimension. It only steers the grids.
_MOST_QUICK = {1: 512, 2: 512, 3: 768}
# In a plane the scan is dense, and its nodes cost no calls of f. They replace the fresh points past this number.
_MOST_FRESH_IN_A_PLANE = 4096
# Two networks that both miss a spike have errors within this factor. The finer one is then better everywhere else.
_TIE = 1.05
# The quicker copy that guides a search may be off by this share of the errors that it has to tell apart.
_GUIDE_ERROR = 1 / 3


class Measured(NamedTuple):
    """A network, the largest error found and its site, and whether the search was the thorough one."""

    error: float
    worst: Tensor
    thorough: bool
    network: QuadratureNetwork
    grid: Grid
    accuracy: float


class Measurements:
    """Compares networks with ``factor`` times ``f``. It keeps the ``best`` one, and the ``history`` of all.

    Each of the ``processes`` sums its share of a network's terms.
    """

    best: Measured

    def __init__(self, search: ErrorSearch, tol: float, factor: float, processes: Processes, started: float) -> None:
        self.search = search
        self.history: list[Step] = []
        self._tol = tol
        self._factor = factor
        self._processes = processes
        self._started = started
        self._generator = torch.Generator().manual_seed(1)

    def add(self, network: QuadratureNetwork, grid: Grid, accuracy: float) -> None:
        """A network that passes a quick search gets a thorough one too."""
        measured = Measured(*self._worst(network, accuracy, thorough=False), False, network, grid, accuracy)
        if measured.error <= self._tol:
            measured = self._confirm(measured)
        if not math.isfinite(measured.error):
            raise ValueError("the network is not finite on the ball; check the activation's function and the wavelet")
        if not self.history or measured.error < self.best.error * (_TIE if self.best.error > self._tol else 1):
            self.best = measured
        self.history.append(Step(network.width, measured.error, time.perf_counter() - self._started))

    def conclude(self) -> tuple[Measured, tuple[Step, ...]]:
        """The best network after a thorough search, and the history with that network's final error."""
        best = self.best if self.best.thorough else self._confirm(self.best)
        width = best.network.width
        steps = [
            step._replace(error=max(step.error, best.error)) if step.width == width else step for step in self.history
        ]
        return best, tuple(steps)

    def _confirm(self, measured: Measured) -> Measured:
        """Search thoroughly. A coarse network can succeed, and the copy that guides this search must be finer."""
        accuracy = min(measured.accuracy, _GUIDE_ERROR * max(self._tol, measured.error))
        error, worst = self._worst(measured.network, accuracy, thorough=True)
        if error > measured.error:
            measured = measured._replace(error=error, worst=worst)
        return measured._replace(thorough=True)

    def _worst(self, network: QuadratureNetwork, accuracy: float, *, thorough: bool) -> tuple[float, Tensor]:
        """The worst point also counts against the best network, whose search may have missed it."""
        error, worst = self._search(network, _GUIDE_ERROR * accuracy, thorough=thorough)
        if self.history and (there := float(self._errors(self.best.network, worst))) > self.best.error:
            self.best = self.best._replace(error=there, worst=worst)
        return error, worst

    def _residual(self, network: QuadratureNetwork) -> Residual:
        part = network._part(self._processes.share(len(network.u)))

        def residual(x: Tensor, values: Tensor) -> Tensor:
            total = self._processes.sum(part(x), {"the points to measure at": x, "the values of f": values})
            return total / self._factor - values

        return residual

    def _errors(self, network: QuadratureNetwork, sites: Tensor) -> Tensor:
        return self.search.errors(self._residual(network), sites)

    def _search(self, network: QuadratureNetwork, slack: float, *, thorough: bool) -> tuple[float, Tensor]:
        """The largest error found, and its site, of shape ``(1, dim)``.

        A network that is expensive to evaluate gets fewer points, and is searched through a quicker copy that is off
        by up to ``slack``.
        """
        dim = network.space.dim
        multiple = (4 if dim <= 2 else 2) if thorough else 1
        points, rounds = multiple * 1024 * min(dim, 4), 2 + thorough
        guide = network
        if points * network._work() > _MOST_WORK:
            guide = network._sketch(abs(self._factor) * slack)
        if points * guide._work() > 2 * multiple * _MOST_WORK:
            least = _LEAST_POINTS_WITHOUT_TABLES if guide._tables is None else multiple * _LEAST_POINTS
            points, rounds = max(least, 2 * multiple * _MOST_WORK // guide._work()), rounds - 1
        nodes = points * multiple // 2 if thorough else 0
        if not thorough:
            points = min(points, _MOST_QUICK.get(dim, points))
        elif dim <= 2 and points > _MOST_FRESH_IN_A_PLANE:
            nodes += points - _MOST_FRESH_IN_A_PLANE
            points = _MOST_FRESH_IN_A_PLANE
        effort = Effort(points, rounds, nodes)
        sites, errors = self.search.peaks(network, effort, self._generator, self._residual(guide))
        if guide is not network:
            sites = sites[errors.topk(min(8, len(errors))).indices]
            errors = self._errors(network, sites)
        return float(errors.max()), sites[errors.argmax(), None]
