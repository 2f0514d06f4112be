"""Which grid ``reconstruct`` tries next, and when it stops. ``_reconstruct`` defines the terms."""

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

from ..harmonic import ERROR_SOURCES, ROUGH, GeodesicBall, above_bandwidth
from ._grid import Grid, Nodes
from ._measure import Measurements
from ._pairing import default_wavelet
from ._planning import Planner
from ._request import ADVICE, Request
from ._transform import RidgeletTransform

# All these are empirical.
# The coarse grids aim at these shares of the final one's digits. One is left out if it aims at less than a digit and a
# half, or comes within a digit of the final one.
_COARSE_DIGITS = (0.22, 0.44, 0.68)
# In three dimensions and a rank above one, the tables of a third would take a fifth of the whole time.
_FEWER_COARSE_DIGITS = (0.25, 0.5)
_COARSEST, _LEAST_GAP = 0.03, 10
# Above three dimensions each digit is so expensive that a grid for this multiple of the final accuracy is tried first.
_NARROW_MARGIN = 3
# Each boundary rule is finer than the last by at least this factor.
_BOUNDARY_GROWTH = 1.2
# This share of the guessed boundary resolution may suffice. A request is refused at once only if even that is too much.
_LEAST_SHARE_OF_GUESS = 0.6
# From this dimension on the guess is close, and to prove it wrong near the default limits would take many minutes.
_CLOSE_GUESS_FROM = 6
# There a grid's error is 0.4 to 0.7 of its accuracy, so one for up to this multiple of the tolerance may still meet it.
_MAY_MEET_TOLERANCE = 4
# After the planned grids come at most so many more. One that does not halve the error has stalled, and the next then
# aims this much lower. So many stalls in a row end the run.
_MOST_EXTRA_GRIDS, _STALL_STEP, _MOST_STALLS = 8, 4, 4
# A stall within this multiple of the noise floor is put down to the noise, once a better accuracy has been tried.
_NEAR_NOISE = 300
# What a tolerance that cannot be met may spend on its finest network. A function that reaches seven digits is smooth,
# and is allowed a multiple of that.
_MODEST_WIDTH, _MODEST_CALLS = 10_000_000, 60_000_000
_SMOOTH, _SMOOTH_ALLOWANCE = 1e-7, 3
# Computing a neuron takes about as long as this many calls of f.
_CALLS_PER_NEURON = 4
_MOST_HALVINGS = 8

_LIMITS = "a finer network passes the limits on work"


class Cost(NamedTuple):
    """An accuracy, infinite if the request would be refused, and the work for it in calls of ``f``."""

    accuracy: float
    work: float


class _Final(NamedTuple):
    """The accuracy of the last planned grid. If it is ``binding``, a limit on the way is an error, not a shortfall."""

    accuracy: float
    binding: bool


class Refinement:
    """The grids for one transform and tolerance.

    Attributes:
        obstacle: Why the tolerance was missed, if it was.
        broke_off: Whether ``grids`` ended early because of its ``most_work``.
    """

    def __init__(self, request: Request, transform: RidgeletTransform, tol: float) -> None:
        self.request = request
        self.transform = transform
        self.spectrum = transform.fhat._spectrum
        self.tol = tol
        self.obstacle = "refining the grid no longer reduces it"
        self.broke_off = False
        # How many times the first guess of the boundary resolution the measured errors ask for.
        self._correction = 1.0

    @functools.cached_property
    def _planner(self) -> Planner:
        request, ball = self.request, self.request.ball
        self.spectrum.estimate_bandwidth(self.tol / ERROR_SOURCES)
        return Planner(self.spectrum, request.activation, request.rho, request.pairing, ball.center, ball.radius)

    def grids(self, measurements: Measurements, most_work: float) -> Iterator[tuple[Grid, float]]:
        """Each grid with its accuracy. The caller adds the grid's network to ``measurements`` before it asks again."""
        spectrum, planner = self.spectrum, self._planner
        if self.request.grid is not None:
            self.obstacle = "the given grid is not refined"
            yield self.request.grid, max(self.tol / ERROR_SOURCES, spectrum.floor)
            return
        final, binding = self._final
        if binding and not self._may_fit():
            self._refuse(planner.grid(final), final)
        planned = self._coarser(final) + ([_NARROW_MARGIN * final, final] if spectrum.space.dim > 3 else [final])
        boundary = stalls = 0
        for index in range(len(planned) + _MOST_EXTRA_GRIDS):
            is_planned = index < len(planned)
            is_coarse = index < len(planned) - 1
            if is_planned:
                if self.estimate_cost().work > most_work:
                    self.broke_off = True
                    return
                accuracy = planned[index]
            elif stalls and accuracy > spectrum.floor:
                worst = self.request.ball.points(measurements.best.worst)
                spectrum.mark(worst, spectrum.f(worst))
                spectrum.estimate_bandwidth(accuracy / _STALL_STEP)
                accuracy = max(accuracy / _STALL_STEP, spectrum.floor)
            boundary = math.ceil(max(self._correction * planner.boundary(accuracy), _BOUNDARY_GROWTH * boundary))
            grid = dataclasses.replace(planner.grid(accuracy), boundary=boundary)
            if not self._fits(grid, accuracy, modest=stalls > 1):
                if not measurements.history or (binding and is_planned and measurements.best.error > self.tol):
                    self._refuse(dataclasses.replace(planner.grid(final), boundary=boundary), final)
                if stalls <= 1:
                    self.obstacle = _LIMITS
                return

            before = measurements.best.error if measurements.history else math.inf
            yield grid, accuracy
            error = measurements.history[-1].error

            # A search can miss the worst point, so it has to find half the tolerance.
            if error <= (self.tol if is_coarse else max(self.tol, ERROR_SOURCES * final)) / 2:
                return
            stalls = stalls + 1 if not is_coarse and error > before / 2 else 0
            is_worth_retry = stalls == 1 and accuracy > spectrum.floor and error > self.tol
            if stalls and not is_worth_retry and error <= _NEAR_NOISE * spectrum.noise_floor:
                self.obstacle = spectrum.support.describe_noise()
                return
            if stalls == _MOST_STALLS or (stalls and not binding and accuracy <= spectrum.floor):
                return
            if binding and self._lacks_feature(measurements):
                self.obstacle = ROUGH
            else:
                needed = boundary / planner.boundary(max(error, accuracy / ERROR_SOURCES))
                self._correction = min(needed, 2 * self._correction)

    def estimate_cost(self) -> Cost:
        """What the grids can be expected to reach, and at what cost."""
        final, binding = self._final
        grid = self._planner.grid(final)
        refused = binding and not self._may_fit()
        work = self._correction * (self._calls(grid, final) + _CALLS_PER_NEURON * self._nodes(grid).width)
        return Cost(math.inf if refused else final, work)

    def reach(self) -> float:
        """How far from the ball's centre ``f`` matters."""
        space, spectrum = self.request.space, self._planner.spectrum
        offset = float(space.dist(self.request.ball.center, spectrum.support.center))
        return offset + space.largest_distance(spectrum.extent(self.tol / ERROR_SOURCES))

    def _lacks_feature(self, measurements: Measurements) -> bool:
        """Whether the worst point lies on a spike that the spectrum lacks. More boundary points do not help there."""
        ball, best = self.request.ball, measurements.best
        if not measurements.search.at_feature(best.worst):
            return False
        probed = GeodesicBall(ball.space, ball.center, self.spectrum.support.probed)
        lost = above_bandwidth(self.spectrum, self._final.accuracy, ball.points(best.worst), probed)
        return float(lost) > max(self.tol, best.error / 2)

    def _coarser(self, final: float) -> list[float]:
        """The accuracies of the grids on the way to the final one."""
        space, size = self.request.space, max(self.spectrum.support.size, final)
        shares = _FEWER_COARSE_DIGITS if space.dim == 3 and space.rank > 1 else _COARSE_DIGITS
        accuracies = [size * (final / size) ** share for share in shares]
        return [accuracy for accuracy in accuracies if _LEAST_GAP * final <= accuracy <= _COARSEST * size]

    @functools.cached_property
    def _final(self) -> _Final:
        """A tenth of the tolerance if the function admits it, and otherwise the best that a modest effort reaches."""
        planner, spectrum = self._planner, self.spectrum
        wanted = self.tol / ERROR_SOURCES
        final = max(wanted, spectrum.floor)
        unreachable = self.tol < spectrum.floor
        if final > wanted:
            self.obstacle = spectrum.obstacle()
        if not unreachable and not spectrum.is_rough(final):
            # Each grid's search for its directions starts where that of a coarser one ended, so those come first.
            for accuracy in self._coarser(final):
                planner.grid(accuracy)
            return _Final(final, binding=True)
        if self._is_affordable(final, modest=unreachable):
            return _Final(final, binding=False)
        # Near the noise floor every spectrum looks rough.
        if spectrum.is_rough(max(final, 1e3 * spectrum.noise_floor)):
            self.obstacle = ROUGH
        elif final > wanted:
            self.obstacle += f", and {_LIMITS}"
        return _Final(self._best_affordable(final), binding=False)

    def _best_affordable(self, low: float) -> float:
        """Bisect between the accuracy ``low`` and half a digit."""
        high = max(low, 0.3 * self.spectrum.support.size)
        while high > 1.5 * low:
            middle = math.sqrt(low * high)
            low, high = (low, middle) if self._is_affordable(middle, modest=True) else (middle, high)
        # At a jump no bandwidth brings the error down, so none follows from the accuracy.
        for _ in range(_MOST_HALVINGS):
            if self._is_affordable(high, modest=True):
                break
            self._planner.halve_bandwidth(high)
        return high

    def _nodes(self, grid: Grid) -> Nodes:
        return Nodes(self.request.space, grid, self.request.activation, self.request.ball.center, folded=True)

    def _calls(self, grid: Grid, accuracy: float) -> int:
        return self.request.space.boundary.rule_size(grid.boundary) * self.spectrum.calls(accuracy)

    def _limits(self, grid: Grid, accuracy: float, modest: bool) -> tuple[int, int]:
        """The most neurons, and the most calls of ``f``."""
        limit = self.request.limit
        size = self.request.space.boundary.rule_size(grid.boundary)
        if not modest:
            return limit.width(size), limit.calls(size)
        is_smooth = accuracy < _SMOOTH * self.spectrum.support.size and self.tol >= self.spectrum.noise_floor
        allowance = _SMOOTH_ALLOWANCE if is_smooth else 1
        return min(limit.width(size), allowance * _MODEST_WIDTH), allowance * _MODEST_CALLS

    def _fits(self, grid: Grid, accuracy: float, *, modest: bool = False) -> bool:
        width, calls = self._limits(grid, accuracy, modest)
        return self._nodes(grid).width <= width and self._calls(grid, accuracy) <= calls

    def _may_fit(self) -> bool:
        """Whether some network within the limits may meet the tolerance. It can be one on the way to the final grid."""
        if self.request.space.dim >= _CLOSE_GUESS_FROM and self.request.limit.given is None:
            coarse = [each for each in self._coarser(self._final.accuracy) if each <= _MAY_MEET_TOLERANCE * self.tol]
            accuracy = max([self.tol, *coarse])
            if not self._fits(self._planner.grid(accuracy), accuracy):
                return False
        grid = self._planner.grid(self._final.accuracy)
        coarser = dataclasses.replace(grid, boundary=math.ceil(_LEAST_SHARE_OF_GUESS * grid.boundary))
        return self._fits(coarser, self._final.accuracy)

    def _is_affordable(self, accuracy: float, *, modest: bool) -> bool:
        """The calls are counted first, since planning a grid far past the limits is itself expensive."""
        guess = Grid(boundary=math.ceil(self._planner.boundary(accuracy)))
        has_few_calls = self._calls(guess, accuracy) <= self._limits(guess, accuracy, modest)[1]
        return has_few_calls and self._fits(self._planner.grid(accuracy), accuracy, modest=modest)

    def _refuse(self, grid: Grid, accuracy: float) -> None:
        request, nodes = self.request, self._nodes(grid)
        advice = ADVICE
        if request.rho.order < default_wavelet(request.activation, request.space.rank).order - 4:
            advice += ", or a wavelet of higher order"
        request.limit.check(nodes.width, nodes.boundary_size, advice)
        raise ValueError(
            f"this network needs about {self._calls(grid, accuracy):.2g} calls of f, past the limit of "
            f"{request.limit.calls(nodes.boundary_size):.2g}; {ADVICE}, or raise max_width above a tenth of the calls"
        )
