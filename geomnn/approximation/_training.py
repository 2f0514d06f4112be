"""The points at which a network is fitted. They gather, and gain weight, where the error has been large."""

from collections.abc import Callable

import torch
from torch import Tensor

from ._domain import Domain
from ._least_squares import Data, Fit
from ._neurons import Neurons

_LEAST_POINTS = 512


class TrainingSet:
    """``x`` holds the points, moved so that the centre is the origin, and ``y`` the parts of ``f / scale``."""

    def __init__(self, domain: Domain, generator: torch.Generator) -> None:
        self.domain, self.generator, self.scale = domain, generator, domain.size or 1.0
        self.x = domain.center.new_empty(0, *domain.space.point_shape)
        self.y, self.emphasis = self.x.new_empty(0, 1 + domain.is_complex), self.x.new_empty(0)
        self._drawn = 0
        self.fill(_LEAST_POINTS)

    def _with(self, sites: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """``x``, ``y`` and ``emphasis``, extended by these sites."""
        x, values = self.domain.at(sites)
        values = torch.view_as_real(values.to(torch.complex128))[:, : 1 + self.domain.is_complex] / self.scale
        return (
            torch.cat([self.x, self.domain.space.translate(self.domain.center, x, inverse=True)]),
            torch.cat([torch.nn.functional.pad(self.y, (0, values.shape[1] - self.y.shape[1])), values]),
            torch.cat([self.emphasis, self.emphasis.new_ones(len(x))]),
        )

    def _append(self, sites: Tensor) -> None:
        self.x, self.y, self.emphasis = self._with(sites)

    def fill(self, count: int) -> None:
        """Bring the evenly spread points up to ``count``."""
        if count > self._drawn:
            self._append(self.domain.draw(count - self._drawn, self.generator))
            self._drawn = count

    def add_peaks(self, sites: Tensor, errors: Tensor, known: float) -> None:
        """Take in the peaks above the ``known`` largest error at the points; the highest with their neighbours."""
        order = errors.argsort(descending=True)
        missed = sites[order[errors[order] > known * self.scale]][: 64 + self._drawn // 16]
        if len(missed):
            self._append(torch.cat([self.domain.around(missed[:8], self.generator), missed[8:]]))

    def reweigh(self, fit: Fit) -> None:
        """A damped step of Lawson's iteration, so that the neurons too are chosen for the largest error."""
        errors = fit.errors()
        typical = float((errors * fit.data.weights).norm())
        errors = errors[: fit.data.lasting]
        if typical > 0:
            emphasis = self.emphasis[: len(errors)] ** 0.8 * (0.5 + (errors / typical) ** 2).sqrt()
            self.emphasis[: len(errors)] = (emphasis / emphasis.median()).clamp(0.5, 300)

    def data(self, penalty: Callable[[Tensor], Tensor]) -> Data:
        return Data(self.x, self.y, (self.emphasis / self.emphasis.sum()).sqrt(), penalty, len(self.x))

    def with_peaks(self, neurons: Neurons, data: Data) -> Data:
        """The present points and those where each neuron peaks, or ``data`` if no peak is narrow."""
        sites = self.domain.narrow_peaks(neurons)
        if sites is None:
            return data
        x, y, emphasis = self._with(sites)
        return Data(x, y, (emphasis / emphasis.sum()).sqrt(), data.penalty, len(self.x))

    def at_own_peaks(self, fit: Fit) -> Fit:
        """The same neurons, fitted also where each of them peaks. Those points serve this one fit."""
        data = self.with_peaks(fit.neurons, fit.data)
        return fit if data is fit.data else Fit(fit.neurons, data)
