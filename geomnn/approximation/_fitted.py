"""The methods that fit their output weights. They differ in how they choose the hidden neurons.

The numbers in their rules are empirical. They affect which network is found, and not how its error is measured.
"""

import math

from ..activations import Activation
from ._constructive import RidgeletSampler
from ._greedy import prune, select
from ._growth import BUDGET, Growth
from ._least_squares import Fit
from ._marquardt import refine, step_work
from ._neurons import Neurons
from ._trials import Trials

_FIRST_SHARPNESS = 2.0
_SHARPEST = 1e5
# Steps of Levenberg-Marquardt: while the network grows, and after neurons have been removed from the last one.
_STEPS, _POLISHING_STEPS = 8, 16
# The root of the loss falls faster than this power of the width once a smooth function is resolved.
_SPECTRAL = 3.0


class RandomFeatures(Growth):
    """Neurons that ignore ``f``, but for their sharpness, which is tuned at each width."""

    sharpness = _FIRST_SHARPNESS

    def widen(self, width: int) -> Fit:
        fit, self.sharpness = self.candidates.tuned(width, self.sharpness, self.data())
        self.charge(width, 3)
        return fit


class Importance(Growth):
    """Neurons drawn from ``|R[f]|``."""

    def __init__(self, trials: Trials, activation: Activation) -> None:
        super().__init__(trials, activation)
        self.sampler = RidgeletSampler(trials, activation)

    def widen(self, width: int) -> Fit:
        self.charge(width, 1)
        return Fit(self.sampler.distinct(width), self.data())


class Greedy(Growth):
    """The best neurons of fresh pools.

    A kink needs very sharp neurons. A greedy choice takes them for a smooth function too, and loses its spectral
    convergence. So two networks are grown: a *gentle* one, no sharper than suits random neurons, and a *sharp* one.
    The sharp one starts as a copy of the gentle one when that converges slowly, and is dropped if its loss is the
    larger. In a high dimension there is none, as sharp neurons would fit the sample and be wrong everywhere else.
    """

    factor = 1.2
    sharpness = _FIRST_SHARPNESS

    def __init__(self, trials: Trials, activation: Activation) -> None:
        super().__init__(trials, activation)
        self.gentle: Neurons | None = self.candidates.anywhere(1, 1.0)[:0]
        self.sharp: Neurons | None = None
        self._gentle_losses: list[tuple[int, float]] = []

    def improve(self, fit: Fit) -> Fit:
        return fit

    def _extend(self, neurons: Neurons, width: int, usual: float, sharpest: float) -> Fit:
        """Too many neurons are added, and as many of the least useful are then removed."""
        fit, count = self.fitted(neurons), width - len(neurons)
        spare = max(count, width // 8)
        size = max(min(400 + 3 * width, 1600), 2 * (count + spare))
        wide = self.fitted(select(fit, self.candidates.pool(size, fit, usual, sharpest), count + spare))
        self.charge(width, 4 + 1.5 * size / width)
        return self.fitted(prune(wide, spare))

    def _is_spectral(self) -> bool:
        """Whether the gentle network's loss has fallen quickly over the last rounds."""
        (before, old), (now, new) = self._gentle_losses[-3:][0], self._gentle_losses[-1]
        return new < old * (before / now) ** (2 * _SPECTRAL)

    def widen(self, width: int) -> Fit:
        data = self.data()
        sharp = None
        if self.sharp is not None:
            sharpness = self.candidates.sharpness(self.sharp.a)
            usual, sharpest = 2 * float(sharpness.median()), 8 * float(sharpness.quantile(0.9))
            sharp = self.improve(self._extend(self.sharp, width, usual, min(sharpest, _SHARPEST)))
            self.sharp = sharp.neurons
            if self.gentle is None:
                return sharp
        assert self.gentle is not None
        _, self.sharpness = self.candidates.tuned(width, self.sharpness, data)
        self.charge(width, 3)
        gentle = self._extend(self.gentle, width, 0.8 * self.sharpness, 0.8 * self.sharpness)
        if sharp is None or width < 48 or gentle.loss < 10 * sharp.loss or self._is_spectral():
            gentle = self.improve(gentle)
        self.gentle = gentle.neurons
        self._gentle_losses.append((width, gentle.loss))
        if sharp is None or gentle.loss < sharp.loss:
            alone = width < 16 or self._is_spectral() or self.homogeneous or self.domain.sparse
            self.sharp = None if alone else gentle.neurons
            return gentle
        if width > 60 * self.domain.space.dim**2 and gentle.loss > 30 * sharp.loss and not self._is_spectral():
            self.gentle = None
        return sharp


class Refined(Greedy):
    """Greedy neurons that Levenberg-Marquardt then moves, while the budget lasts.

    Those of the step activation stay as they are, since its derivative is zero.
    """

    points_per_neuron = 12
    damping = 1e-2

    def _refine(self, fit: Fit, steps: int, budget: float) -> Fit:
        repeats, fits, heights = step_work(self.domain.space)
        cost = self.cost(len(fit.neurons), fits, heights)
        steps = min(repeats * steps, int((budget - self.spent) / cost))
        if steps > 0 and fit.loss > 0 and not self.jumps:
            fit, self.damping = refine(fit, steps, self.damping)
            self.spent += steps * cost
        return fit

    def improve(self, fit: Fit) -> Fit:
        if self.goal.width is None:
            return self._refine(fit, _STEPS, 0.75 * BUDGET)
        return self._refine(fit, _STEPS, BUDGET * len(fit.neurons) / self.goal.width * 0.75)


class Smallest(Refined):
    """Refined neurons, with further work on the last network: to shrink it, or at a given width to polish it."""

    def run(self) -> bool:
        # Shrinking searches further, and can find what the success missed. Then the network has to grow again.
        while super().run():
            self._shrink(min(3 * self.spent, BUDGET))
            if self.trials.met():
                return True
        if self.goal.width is not None:
            self._polish(min(5 * self.spent, BUDGET))
        return False

    def _polish(self, budget: float) -> None:
        """Adding a few neurons and removing as many others gets out of the local minima that refining settles in."""
        neurons = self.fit.neurons
        width, spare = len(neurons), math.ceil(len(neurons) / 8)
        while self.spent < budget:
            sharpness = self.candidates.sharpness(neurons.a)
            usual, sharpest = 1.5 * float(sharpness.median()), min(2 * float(sharpness.quantile(0.9)), _SHARPEST)
            wide = self._refine(self._extend(neurons, width + spare, usual, max(sharpest, 1)), _STEPS, budget)
            fit = self._refine(self.fitted(prune(wide, spare)), _POLISHING_STEPS, budget)
            if fit.loss < self.fitted(neurons).loss:
                neurons = fit.neurons
                self.judge(fit, final=True)

    def _shrink(self, budget: float) -> None:
        """Remove a share of the neurons and refine the rest. A failure halves the share."""
        neurons, share = self.fit.neurons, 0.12
        while len(neurons) > 1 and share > 0.02 and self.spent < budget and self.trials.met():
            count = math.ceil(share * len(neurons))
            fewer = prune(self.fitted(neurons), count)
            for _ in range(2):
                fit = self._refine(self.fitted(fewer), _POLISHING_STEPS, budget)
                error, fewer = self.judge(fit), fit.neurons
                if self.trials.meets(error) or not self.trials.meets(error / 1.6):
                    break
            if self.trials.meets(error):
                neurons = fewer
            else:
                share = share / 2 if count > 1 else 0
