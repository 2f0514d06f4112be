"""The networks that one call has built, and their measured errors."""

import math
import time
from typing import NamedTuple

import torch
from torch import Tensor

from .._numerics.ascent import TRIALS
from .._util.progress import Report
from ..nn import HorosphericalNetwork, QuadratureNetwork
from ..ridgelet import Effort, Network, Step, Wavelet
from ._domain import VALUE_COST, Domain

# A search can miss the highest peak by a little, so it has to find this share of the tolerance.
MARGIN = 0.95
# The first points of a quick and of a thorough search in two dimensions, and the rounds of local search from them.
_QUICK, _THOROUGH = 2048, 32_768
_ROUNDS = 8
# The most values of neurons at the first points of a thorough search.
_MOST_WORK = 60_000_000
# In a high dimension: the most starts of a quick and of a thorough search, and the work that each aims to stay within.
_QUICK_STARTS, _THOROUGH_STARTS = 96, 256
_QUICK_WORK, _THOROUGH_WORK = 15 * 10**9, 15 * 10**10
# Placing a point and calling f there take about as long as so many neurons (empirical).
_POINT_OVERHEAD = 20
# The factors to try on a network that is worse than zero.
_DAMPING = [2.0 ** (-quarters / 4) for quarters in range(160)]


class Goal(NamedTuple):
    """Meet ``tol`` with at most ``max_width`` neurons or, if ``width`` is given, do the best with so many.

    A ``budgeted`` search may also stop because its work is spent. Only ``weighted`` neurons have the factor
    ``exp(varrho . <x,u>)``.
    """

    tol: float
    width: int | None
    max_width: int
    budgeted: bool
    weighted: bool


class Trial(NamedTuple):
    network: Network
    error: float
    seconds: float
    thorough: bool
    bandwidth: float | None


class Trials:
    """The best network of each width. ``obstacle`` says why the method stopped short, if it did.

    A method that takes the transform uses the wavelet ``rho``, or sets it. One that draws neurons from a quadrature
    keeps the sum of its ``|c|`` in ``norms``, by bandwidth.
    """

    def __init__(self, domain: Domain, goal: Goal, generator: torch.Generator, report: Report, started: float) -> None:
        self.domain, self.goal, self.generator, self.report, self.started = domain, goal, generator, report, started
        self.by_width: dict[int, Trial] = {}
        self.rho: Wavelet | None = None
        self.norms: dict[float | None, float] = {}
        self.obstacle = f"max_width={goal.max_width:,} allows no wider network"

    def point_cost(self, width: int) -> int:
        """The work of the error at one point, in a high dimension."""
        return (width + _POINT_OVERHEAD) * (VALUE_COST + self.domain.height_cost)

    def _effort(self, network: Network, thorough: bool) -> Effort:
        dim = self.domain.space.dim
        work = network._work() // 16 if isinstance(network, QuadratureNetwork) else network.width
        if self.domain.sparse:
            values = (_THOROUGH_WORK if thorough else _QUICK_WORK) // self.point_cost(work)
            points = max(min(values // 8, _THOROUGH // 4 if thorough else _QUICK), 512)
            starts = min(values // (2 * _ROUNDS * (dim + 1 + TRIALS)), _THOROUGH_STARTS if thorough else _QUICK_STARTS)
            return Effort(points, _ROUNDS, points if thorough else 0, max(starts, 32 if thorough else 8))
        points = _THOROUGH * min(dim, 4) // 2 if thorough else max(_QUICK, 8 * work)
        points = max(min(points, _MOST_WORK // max(work, 1) // (1 if thorough else 6)), 512)
        return Effort(points, _ROUNDS, 2 * points if thorough else 0)

    def _search(self, network: Network, thorough: bool) -> tuple[Tensor, Tensor]:
        effort = self._effort(network, thorough)
        sites, errors = self.domain.peaks(network, effort, self.generator)
        if self.domain.exact:
            return sites, errors
        if thorough:
            sites, errors = self.domain.recheck(network, sites, errors, 4 * effort.points)
        # This search may have met a spike that an earlier one never saw.
        for width, trial in self.by_width.items():
            if trial.thorough:
                error = float(self.domain.errors(trial.network, sites).max())
                self.by_width[width] = trial._replace(error=max(trial.error, error))
        return sites, errors

    def met(self) -> bool:
        """Whether a success still stands."""
        return any(self.meets(trial.error) for trial in self.by_width.values())

    def meets(self, error: float) -> bool:
        """Whether this error ends the search. On given points it is exact, and needs no margin."""
        return self.goal.width is None and error <= self.goal.tol * (1 if self.domain.exact else MARGIN)

    def measure(self, network: Network, bandwidth: float | None = None) -> tuple[float, Tensor, Tensor]:
        """The largest error, with the sites and heights of its peaks. A success has to pass a second, wider search."""
        sites, errors = self._search(network, False)
        thorough = self.domain.exact or self.meets(float(errors.max()))
        if thorough and not self.domain.exact:
            more_sites, more_errors = self._search(network, True)
            sites, errors = torch.cat([sites, more_sites]), torch.cat([errors, more_errors])
        error, rival = float(errors.max()), self.by_width.get(network.width)
        if rival is not None and not rival.thorough:
            rival = rival._replace(error=max(rival.error, float(self.domain.errors(rival.network, sites).max())))
        trial = Trial(network, error, time.perf_counter() - self.started, thorough, bandwidth)
        self.by_width[network.width] = trial if rival is None or error < rival.error else rival
        self.report(f"{network.width:,} neurons, error {error:.1e}", self._progress(network.width, error))
        return error, sites, errors

    def _progress(self, width: int, error: float) -> float:
        if self.goal.width is not None:
            return width / self.goal.width
        size, tol = self.domain.size, self.goal.tol
        return math.log(size / min(error, size)) / math.log(size / tol) if tol < min(error, size) else 1.0

    def _best(self) -> Trial:
        trials = [self.by_width[width] for width in sorted(self.by_width)]
        if self.goal.width is not None:
            return trials[-1]
        return next((trial for trial in trials if self.meets(trial.error)), min(trials, key=lambda trial: trial.error))

    def _damped(self, trial: Trial) -> Trial:
        """The network times the factor that is best at its peaks, if that beats the zero network; or else zero."""
        a, u, b, c = trial.network.neurons()

        def times(factor: float) -> tuple[Trial, Tensor]:
            network = HorosphericalNetwork.from_neurons(
                self.domain.space, a, u, b, factor * c, activation=trial.network.activation, weighted=self.goal.weighted
            )
            sites, errors = self._search(network, True)
            return trial._replace(network=network, error=float(errors.max())), sites

        zero, sites = times(0.0)
        self.domain.size = max(self.domain.size, zero.error)
        x, values = self.domain.at(torch.cat([sites, self._search(trial.network, False)[0]]))
        factors = x.new_tensor(_DAMPING)
        errors = (factors[:, None] * trial.network(x) - values).abs().amax(1)
        damped, _ = times(float(factors[errors.argmin()]))
        return damped if damped.error < zero.error else zero

    def conclude(self, *, fitted: bool) -> tuple[Trial, tuple[Step, ...]]:
        """The network to return, after a thorough search, and the history. A ``fitted`` one is no worse than zero."""
        while not (best := self._best()).thorough:
            error = max(best.error, float(self._search(best.network, True)[1].max()))
            self.by_width[best.network.width] = best._replace(error=error, thorough=True)
        if not math.isfinite(best.error):
            raise ValueError("the network is not finite on the domain; check the activation's function")
        if fitted and best.error > self.domain.size:
            best = self._damped(best)
            self.by_width[best.network.width] = best
        steps = [Step(width, trial.error, trial.seconds) for width, trial in sorted(self.by_width.items())]
        if self.meets(best.error):
            steps = [step for step in steps if step.width <= best.network.width and step.seconds <= best.seconds]
        return best, tuple(steps)
