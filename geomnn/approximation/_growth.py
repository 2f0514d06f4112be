"""The loop of the fitted methods: widen the network, fit it, search for its worst points, and fit at those too."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor

from ..activations import Activation
from ._candidates import Candidates
from ._domain import VALUE_COST
from ._least_squares import Data, Fit
from ._neurons import Neurons
from ._training import TrainingSet
from ._trials import Trials

# The work that a search may spend, in floating-point operations as ``charge`` counts them.
BUDGET = 2.5e12
# The penalty on the output weights, relative to the error. It keeps them below about its inverse.
_PENALTY = 2e-5
_LEAST_RIDGE = 2e-16
# Past this sharpness a neuron can turn between the points of the fit, and a large weight on it would go unseen there.
_SAFE_SHARPNESS, _SHARP_PENALTY = 20, 0.05
# One set of neurons is fitted at most so many times, each time with the peaks of the last error among the points.
_MOST_EXCHANGES = 4
# Where a sample is sparse, weights that cancel on it do not cancel elsewhere, and a sharp neuron fits a few points.
# So the sample is this many times as large there (empirical).
_SPARSE_POINTS = 2
# The penalty there is a share of the level, and a further share for each multiple of the gentle sharpness past the
# first. The level counts up to the highest given here (all empirical).
_SPARSE_RIDGE, _SPARSE_SHARP_PENALTY, _HIGHEST_LEVEL, _GENTLE_SHARPNESS = 0.1, 0.5, 0.01, 2.0


class Growth(ABC):
    """One run of a method, which says how to ``widen``. The numbers in its rules are empirical.

    Attributes:
        factor: The ratio of one width to the one before.
        points_per_neuron: How many evenly spread points a small fit has for each neuron.
        jumps: Whether the activation is a step.
        fit: The fit that was judged last.
        level: The least root of the loss so far, relative to the size of ``f``.
        spent: The work done. It follows from the sizes of the fits, so no result depends on the clock.
    """

    factor = 1.3
    points_per_neuron = 6
    fit: Fit

    def __init__(self, trials: Trials, activation: Activation) -> None:
        self.trials, self.domain, self.goal, self.activation = trials, trials.domain, trials.goal, activation
        self.candidates = Candidates(self.domain, activation, trials.generator, self.goal.weighted)
        self.training = TrainingSet(self.domain, trials.generator)
        self.level = 1.0
        self.spent = 0.0
        self.width = 0
        self.homogeneous = activation.homogeneous
        self.jumps = self.homogeneous and activation.pole_order == 1

    @abstractmethod
    def widen(self, width: int) -> Fit:
        """A fit with this many neurons, more than before."""

    def data(self) -> Data:
        least = max(_PENALTY * self.level, _LEAST_RIDGE)
        resolved = len(self.training.x) / 4

        def penalty(a: Tensor) -> Tensor:
            """Two kinks or jumps can always cancel at the points and not between them, whatever their ``a``."""
            if self.homogeneous:
                return torch.full_like(a[:, 0], 0.02 if self.jumps else 0.1 * self.level + least)
            if self.domain.sparse:
                excess = (self.candidates.sharpness(a) / _GENTLE_SHARPNESS - 1).clamp(min=0)
                return least + min(self.level, _HIGHEST_LEVEL) * (_SPARSE_RIDGE + _SPARSE_SHARP_PENALTY * excess)
            excess = (self.candidates.sharpness(a) - _SAFE_SHARPNESS).clamp(min=0)
            return least + _SHARP_PENALTY * torch.tanh(excess / resolved)

        return self.training.data(penalty)

    def fitted(self, neurons: Neurons) -> Fit:
        """Their fit. Where a sample is sparse, no choice among neurons is sound without the points where they peak."""
        data = self.data()
        return Fit(neurons, self.training.with_peaks(neurons, data) if self.domain.sparse else data)

    def cost(self, width: int, fits: float, heights: float | None = None) -> float:
        """The work of so many fits: the values of their neurons, their factorisation, and a fixed overhead.

        ``<x,u>`` is computed ``heights`` times; by default once for each fit.
        """
        pairs = (len(self.training.x) + width) * width
        work = fits * (pairs * (3 * width + VALUE_COST) + 3e7)
        return work + (fits if heights is None else heights) * pairs * self.domain.height_cost

    def charge(self, width: int, fits: float) -> None:
        self.spent += self.cost(width, fits)

    def judge(self, fit: Fit, *, final: bool = False) -> float:
        """The largest error of the best network found with these neurons.

        Near the goal, the output weights minimise the largest error at the points. The peaks that the search finds
        between the points are then added to them, as in Remez's exchange, while that is likely to help.
        """
        training, trials = self.training, self.trials
        error = math.inf
        fit = training.at_own_peaks(fit)
        self.fit, self.level = fit, min(self.level, math.sqrt(fit.loss))
        near = final or trials.meets(training.scale * min(float(fit.errors().max()) / 2, 2.5 * math.sqrt(fit.loss)))
        for exchange in range(_MOST_EXCHANGES):
            c, known = fit.levelled(5 if near else 0)
            calls = self.domain.calls
            found, sites, errors = trials.measure(fit.neurons.network(c * training.scale, self.domain.center))
            self.charge(len(c), 8 if near else 3)
            if self.domain.sparse:
                self.spent += (self.domain.calls - calls) * trials.point_cost(len(c))
            error, expected = min(error, found), known * training.scale
            if not exchange:
                training.reweigh(fit)
            training.add_peaks(sites, errors, known)
            hopeful = found > 1.1 * expected if final else trials.meets(expected**0.7 * found**0.3)
            if trials.meets(error) or not (near and hopeful):
                break
            fit = training.at_own_peaks(Fit(fit.neurons, self.data()))
        return error

    def run(self) -> bool:
        """Grow from the width reached so far. Returns whether the tolerance was met."""
        most, width = self.goal.width or self.goal.max_width, self.width
        while width < most:
            factor = self.factor if self.spent < BUDGET / 2 else 1.4
            width = max(math.ceil(factor * width), width + 3)
            self.width = width = most if 1.05 * width > most else width
            points = min(self.points_per_neuron * width, 4 * width + 4000)
            self.training.fill(_SPARSE_POINTS * points if self.domain.sparse else points)
            if self.trials.meets(self.judge(self.widen(width), final=width == self.goal.width)):
                return True
            if self.goal.width is None and (obstacle := self._obstacle(width)):
                self.trials.obstacle = obstacle
                break
        return False

    def _obstacle(self, width: int) -> str | None:
        """Why the search should stop, or None.

        An error that does not fall while it is large all over is no reason: that of an oscillating ``f`` starts so.
        """
        errors = {n: trial.error / self.training.scale for n, trial in self.trials.by_width.items()}
        error = min(errors.values())
        before = min((error for n, error in errors.items() if 3 * n <= width), default=math.inf)
        recently = min((error for n, error in errors.items() if 1.4 * n <= width), default=math.inf)
        if error < 1e-12 and error > recently / 2:
            return "that is the level of rounding errors"
        if not self.goal.budgeted:
            return None
        large_all_over = error > 0.03 and float(self.fit.errors().median()) > 0.15 * error
        if width >= 50 * self.domain.space.dim**2 and error > 0.8 * before and not large_all_over:
            return "three times the neurons did not reduce it, as with a jump or noise in f; give max_width to go on"
        if self.spent > BUDGET:
            return f"the budget of work ran out at {width:,} neurons; give max_width to go on"
        return None
