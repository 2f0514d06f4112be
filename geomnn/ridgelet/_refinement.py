"""Building finer and finer networks until one meets the tolerance."""

import dataclasses
import functools
import math
import time
from typing import NamedTuple

from torch import Tensor

from .._numerics.team import Team
from ..harmonic._ball import GeodesicBall
from ..harmonic._spectrum import ROUGH
from ..harmonic._transform import SAFETY
from ..harmonic._unresolved import above_bandwidth
from ..nn import QuadratureNetwork
from ._coefficients import ridgelet_network
from ._grid import Grid, Nodes
from ._limit import Limit
from ._measure import ErrorMeter
from ._planning import Planner
from ._progress import Report
from ._result import Step
from ._sup_norm import ErrorSearch
from ._wavelet import default_wavelet

# What a tolerance that cannot be met may spend on its finest network.
_MODEST_WIDTH = 10_000_000
_MODEST_CALLS = 60_000_000
_MOST_EXTRA_ROUNDS = 8
_MOST_HALVINGS = 8
_LIMITS = "a finer network passes the limits on work"
ADVICE = "use a smaller radius or a larger tol"


class Attempt(NamedTuple):
    """A network, the largest error found and its site, and whether the search was the thorough one."""

    error: float
    worst: Tensor
    thorough: bool
    network: QuadratureNetwork
    grid: Grid
    accuracy: float


class Prospect(NamedTuple):
    """An accuracy, infinite if the request would be refused, and the work for it in calls of ``f``."""

    accuracy: float
    work: float


class Refinement:
    """One run of ``reconstruct``. ``best`` and ``history`` hold what it has built, and ``obstacle`` why it gave up."""

    best: Attempt

    def __init__(
        self,
        search: ErrorSearch,
        planner: Planner,
        tol: float,
        factor: float,
        limit: Limit,
        report: Report,
        started: float,
        team: Team,
    ) -> None:
        self.planner, self.spectrum, self.team = planner, planner.spectrum, team
        self.factor, self.limit, self.report, self.started = factor, limit, report, started
        self.tol = tol
        self.history: list[Step] = []
        self._meter = ErrorMeter(search, factor, team)
        # How many times the first guess of the boundary resolution the measured errors ask for.
        self._correction = 1.0
        self.obstacle = "refining the grid no longer reduces it"

    def nodes(self, grid: Grid) -> Nodes:
        space = self.spectrum.space
        center = space._center(grid.center, self.spectrum.device)
        return Nodes(space, grid, self.planner.activation, center, folded=True)

    def build(self, grid: Grid, accuracy: float) -> float:
        """Build the network on ``grid``, and return its measured error."""
        planner, nodes = self.planner, self.nodes(grid)
        stage = f"{nodes.width:,} neurons"
        self.report(stage, 0.0)
        network = ridgelet_network(
            self.spectrum,
            accuracy,
            planner.rho,
            nodes,
            self.factor / planner.pairing,
            self.limit,
            lambda done: self.report(stage, done),
            self.team,
        )
        error, worst = self._measure(network, accuracy, thorough=False)
        attempt = Attempt(error, worst, False, network, grid, accuracy)
        if error <= self.tol:
            attempt = self._confirm(attempt)
        if not math.isfinite(attempt.error):
            raise ValueError("the network is not finite on the ball; check the activation's function and the wavelet")
        # Two networks that both miss a spike have about the same error, and the finer one is better everywhere else.
        if not self.history or attempt.error < self.best.error * (1.05 if self.best.error > self.tol else 1):
            self.best = attempt
        self.history.append(Step(network.width, attempt.error, time.perf_counter() - self.started))
        return attempt.error

    def _confirm(self, attempt: Attempt) -> Attempt:
        """Search thoroughly. A coarse network can succeed, and the copy that guides this search must be finer."""
        accuracy = min(attempt.accuracy, max(self.tol, attempt.error) / 3)
        error, worst = self._measure(attempt.network, accuracy, thorough=True)
        if error > attempt.error:
            attempt = attempt._replace(error=error, worst=worst)
        return attempt._replace(thorough=True)

    def _measure(self, network: QuadratureNetwork, accuracy: float, *, thorough: bool) -> tuple[float, Tensor]:
        """The worst point also counts against the best network, whose search may have missed it."""
        error, worst = self._meter.largest(network, accuracy / 3, thorough=thorough)
        if self.history and (there := float(self._meter.at(self.best.network, worst))) > self.best.error:
            self.best = self.best._replace(error=there, worst=worst)
        return error, worst

    def conclude(self) -> tuple[Attempt, tuple[Step, ...]]:
        """The best network after a thorough search, and the history with that network's final error."""
        best = self.best if self.best.thorough else self._confirm(self.best)
        width = best.network.width
        steps = [
            step._replace(error=max(step.error, best.error)) if step.width == width else step for step in self.history
        ]
        return best, tuple(steps)

    def run(self, most_work: float = math.inf) -> bool:
        """Climb to the tolerance through coarser networks, whose errors show how fine the boundary rule must be.

        Returns False if it broke off because the last network would take more than ``most_work``.
        """
        tol, (goal, strict) = self.tol, self._goal
        if strict and not self._within_limits():
            self._refuse(self.planner.grid(goal), goal)
        # Above three dimensions each digit is so dear that a narrower margin is worth a try.
        levels = self._coarser(goal) + ([3 * goal, goal] if self.spectrum.space.dim > 3 else [goal])
        boundary, stalls = 0, 0
        for index in range(len(levels) + _MOST_EXTRA_ROUNDS):
            extra = index - len(levels) + 1
            if extra <= 0:
                if self.prospect().work > most_work:
                    return False
                accuracy = levels[index]
            elif stalls and accuracy > self.spectrum.floor:
                self.spectrum.survey(accuracy / 4)
                accuracy = max(accuracy / 4, self.spectrum.floor)
            boundary = max(math.ceil(self._correction * self.planner.boundary(accuracy)), math.ceil(1.2 * boundary))
            grid = dataclasses.replace(self.planner.grid(accuracy), boundary=boundary)
            if not self._fits(grid, accuracy, modest=stalls > 1):
                if not self.history or (strict and extra <= 0 and self.best.error > tol):
                    self._refuse(dataclasses.replace(self.planner.grid(goal), boundary=boundary), goal)
                if stalls <= 1:
                    self.obstacle = _LIMITS
                break
            before = self.best.error if self.history else math.inf
            error = self.build(grid, accuracy)
            # A search can miss the worst point, so it has to find half the tolerance.
            if error <= (tol if extra < 0 else max(tol, SAFETY * goal)) / 2:
                break
            stalls = stalls + 1 if extra >= 0 and error > before / 2 else 0
            if stalls and error <= 300 * self.spectrum.rounding:
                self.obstacle = self.spectrum.support.describe_noise()
                break
            if stalls == 4 or (stalls and not strict and accuracy <= self.spectrum.floor):
                break
            if strict and self._lacks_feature(goal):
                self.obstacle = ROUGH
                continue
            needed = boundary / self.planner.boundary(max(error, accuracy / SAFETY))
            self._correction = min(needed, 2 * self._correction)
        return True

    def _lacks_feature(self, goal: float) -> bool:
        """Whether the worst point lies on a spike that the spectrum lacks. More boundary points do not help there."""
        search, error = self._meter.search, self.best.error
        if not search.at_feature(self.best.worst):
            return False
        probed = GeodesicBall(self.spectrum.space, search.ball.center, self.spectrum.support.probed)
        lost = above_bandwidth(self.spectrum, goal, search.ball.points(self.best.worst), probed)
        return float(lost) > max(self.tol, error / 2)

    def _coarser(self, goal: float) -> list[float]:
        """The accuracies of the networks on the way to the goal."""
        size = max(self.spectrum.support.size, goal)
        levels = [size * (goal / size) ** share for share in (0.22, 0.44, 0.68)]
        return [level for level in levels if 10 * goal <= level <= 0.03 * size]

    def prospect(self) -> Prospect:
        """What ``run`` can be expected to reach, and at what cost."""
        goal, strict = self._goal
        grid = self.planner.grid(goal)
        refused = strict and not self._within_limits()
        work = self._correction * (self._calls(grid, goal) + 4 * self.nodes(grid).width)
        return Prospect(math.inf if refused else goal, work)

    def _within_limits(self) -> bool:
        """The guess of the boundary resolution may be generous."""
        grid = self.planner.grid(goal := self._goal[0])
        return self._fits(dataclasses.replace(grid, boundary=math.ceil(0.6 * grid.boundary)), goal)

    @functools.cached_property
    def _goal(self) -> tuple[float, bool]:
        """The accuracy to aim at, and whether passing a limit on the way is an error rather than a shortfall."""
        spectrum, tol = self.spectrum, self.tol
        goal = max(tol / SAFETY, spectrum.floor)
        unreachable = tol < spectrum.floor
        if goal > tol / SAFETY:
            self.obstacle = spectrum.obstacle()
        if not unreachable and not spectrum.is_rough(goal):
            # Each grid's search for its directions starts where that of a coarser one ended, so those come first.
            for level in self._coarser(goal):
                self.planner.grid(level)
            return goal, True
        if self._affordable(goal, modest=unreachable):
            return goal, False
        if spectrum.is_rough(max(goal, 1e3 * spectrum.rounding)):
            self.obstacle = ROUGH
        elif goal > tol / SAFETY:
            self.obstacle += f", and {_LIMITS}"
        low, high = goal, max(goal, 0.3 * spectrum.support.size)
        while high > 1.5 * low:
            middle = math.sqrt(low * high)
            low, high = (low, middle) if self._affordable(middle, modest=True) else (middle, high)
        # At a jump no bandwidth brings the error down, so none follows from the accuracy.
        for _ in range(_MOST_HALVINGS):
            if self._affordable(high, modest=True):
                break
            self.planner.halve_bandwidth(high)
        return high, False

    def _affordable(self, accuracy: float, *, modest: bool) -> bool:
        guess = Grid(boundary=math.ceil(self.planner.boundary(accuracy)))
        cheap = self._calls(guess, accuracy) <= self._limits(guess, accuracy, modest)[1]
        return cheap and self._fits(self.planner.grid(accuracy), accuracy, modest=modest)

    def _calls(self, grid: Grid, accuracy: float) -> int:
        return self.spectrum.space._boundary_size(grid.boundary) * self.spectrum.calls(accuracy)

    def _limits(self, grid: Grid, accuracy: float, modest: bool) -> tuple[int, int]:
        """The most neurons and calls. A function that reaches seven digits is smooth, and worth more than a kink."""
        size = self.spectrum.space._boundary_size(grid.boundary)
        if not modest:
            return self.limit.width(size), self.limit.calls(size)
        smooth = accuracy < 1e-7 * self.spectrum.support.size and self.tol >= self.spectrum.rounding
        return min(self.limit.width(size), _MODEST_WIDTH * (3 if smooth else 1)), _MODEST_CALLS * (3 if smooth else 1)

    def _fits(self, grid: Grid, accuracy: float, *, modest: bool = False) -> bool:
        width, calls = self._limits(grid, accuracy, modest)
        return self.nodes(grid).width <= width and self._calls(grid, accuracy) <= calls

    def _refuse(self, grid: Grid, accuracy: float) -> None:
        low = self.planner.rho.order < default_wavelet(self.planner.activation, self.spectrum.space.rank).order - 4
        nodes = self.nodes(grid)
        self.limit.check(nodes.width, nodes.boundary_size, ADVICE + ", or a wavelet of higher order" * low)
        raise ValueError(
            f"this network needs about {self._calls(grid, accuracy):.2g} calls of f, past the limit of "
            f"{self.limit.calls(nodes.boundary_size):.2g}; {ADVICE}, or raise max_width above a tenth of the calls"
        )
