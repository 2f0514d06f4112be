"""Building finer and finer networks until one meets the tolerance."""

import dataclasses
import math
import time
from typing import NamedTuple

from ..harmonic._spectrum import ROUGH
from ..harmonic._target import CheckedTarget
from ..harmonic._transform import SAFETY
from ..nn import QuadratureNetwork
from ._coefficients import ridgelet_network
from ._grid import Grid, Nodes, refuse_width
from ._planning import Planner
from ._progress import Report
from ._result import Step, largest_error

# What a tolerance that cannot be met may spend on its finest network.
_MODEST_WIDTH = 10_000_000
_MODEST_CALLS = 60_000_000
_MOST_EXTRA_ROUNDS = 8
_MOST_HALVINGS = 8
ADVICE = "use a smaller radius or a larger tol"


class Attempt(NamedTuple):
    error: float
    network: QuadratureNetwork
    grid: Grid


class Refinement:
    """One run of ``reconstruct``. ``best`` and ``history`` hold what it has built, and ``obstacle`` why it gave up."""

    best: Attempt

    def __init__(
        self, f: CheckedTarget, planner: Planner, factor: float, max_width: int, report: Report, started: float
    ) -> None:
        self.f, self.planner, self.spectrum = f, planner, planner.spectrum
        self.factor, self.max_width, self.report, self.started = factor, max_width, report, started
        self.most_calls = max(500_000_000, 10 * max_width)
        self.history: list[Step] = []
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
            lambda done: self.report(stage, done),
        )
        landmarks = self.spectrum.support.landmarks
        error = largest_error(
            self.f, network, self.factor, planner.center, planner.radius, landmarks, len(self.history)
        )
        if not math.isfinite(error):
            raise ValueError("the network is not finite on the ball; check the activation's function and the wavelet")
        if not self.history or error < self.best.error:
            self.best = Attempt(error, network, grid)
        self.history.append(Step(network.width, error, time.perf_counter() - self.started))
        return error

    def run(self, tol: float) -> None:
        """Climb to the tolerance through coarser networks, whose errors show how fine the boundary rule must be."""
        goal, strict = self._goal(tol)
        size = max(self.spectrum.support.size, goal)
        levels = [size * (goal / size) ** share for share in (0.22, 0.44, 0.68)]
        levels = [level for level in levels if 10 * goal <= level <= 0.03 * size] + [goal]
        correction, boundary, stalls = 1.0, 0, 0
        for index in range(len(levels) + _MOST_EXTRA_ROUNDS):
            extra = index - len(levels) + 1
            if extra <= 0:
                accuracy = levels[index]
            elif stalls and accuracy > self.spectrum.floor:
                self.spectrum.survey(accuracy / 4)
                accuracy = max(accuracy / 4, self.spectrum.floor)
            boundary = max(math.ceil(correction * self.planner.boundary(accuracy)), math.ceil(1.2 * boundary))
            grid = dataclasses.replace(self.planner.grid(accuracy), boundary=boundary)
            if not self._fits(grid, accuracy, modest=stalls > 1):
                if not self.history or (strict and extra <= 0 and self.best.error > tol):
                    self._refuse(dataclasses.replace(self.planner.grid(goal), boundary=boundary), goal)
                if stalls <= 1:
                    self.obstacle = f"a finer network passes the limits on work (max_width={self.max_width:,})"
                return
            before = self.best.error if self.history else math.inf
            error = self.build(grid, accuracy)
            # A search can miss the worst point, so it has to find half the tolerance.
            if error <= (tol if extra < 0 else max(tol, SAFETY * goal)) / 2:
                return
            stalls = stalls + 1 if extra >= 0 and error > before / 2 else 0
            if stalls and error <= 100 * self.spectrum.rounding:
                self.obstacle = "that is the level of rounding errors"
                return
            if stalls == 4:
                return
            correction = min(boundary / self.planner.boundary(max(error, accuracy / SAFETY)), 2 * correction)

    def _goal(self, tol: float) -> tuple[float, bool]:
        """The accuracy to aim at, and whether passing a limit on the way is an error rather than a shortfall."""
        spectrum = self.spectrum
        goal = max(tol / SAFETY, spectrum.floor)
        unreachable = tol < spectrum.floor
        if goal > tol / SAFETY:
            self.obstacle = spectrum.obstacle()
        if not unreachable and not spectrum.is_rough(goal):
            # The guess of the boundary resolution may be generous.
            grid = self.planner.grid(goal)
            if not self._fits(dataclasses.replace(grid, boundary=math.ceil(0.6 * grid.boundary)), goal):
                self._refuse(grid, goal)
            return goal, True
        if self._affordable(goal, modest=unreachable):
            return goal, False
        if spectrum.is_rough(max(goal, 1e3 * spectrum.rounding)):
            self.obstacle = ROUGH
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
        cheap = self._calls(guess, accuracy) <= (_MODEST_CALLS if modest else self.most_calls)
        return cheap and self._fits(self.planner.grid(accuracy), accuracy, modest=modest)

    def _calls(self, grid: Grid, accuracy: float) -> int:
        return self.spectrum.space._boundary_size(grid.boundary) * self.spectrum.calls(accuracy)

    def _fits(self, grid: Grid, accuracy: float, *, modest: bool = False) -> bool:
        width = min(self.max_width, _MODEST_WIDTH) if modest else self.max_width
        calls = _MODEST_CALLS if modest else self.most_calls
        return self.nodes(grid).width <= width and self._calls(grid, accuracy) <= calls

    def _refuse(self, grid: Grid, accuracy: float) -> None:
        refuse_width(self.nodes(grid).width, self.max_width, ADVICE)
        raise ValueError(
            f"this network needs about {self._calls(grid, accuracy):.2g} calls of f, past the limit of "
            f"{self.most_calls:.2g}; {ADVICE}, or raise max_width above a tenth of the calls"
        )
