"""Output weights by least squares, and by Lawson's iteration towards the least largest error."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ._neurons import Neurons


class Data(NamedTuple):
    """The loss is ``sum_k weights_k^2 |net(x_k) - y_k|^2 + sum_i penalty(a_i)^2 |c_i|^2``.

    ``y`` has shape ``(points, parts)``: the real part, and any imaginary part. The first ``lasting`` points are those
    of the training set.
    """

    x: Tensor
    y: Tensor
    weights: Tensor
    penalty: Callable[[Tensor], Tensor]
    lasting: int


class Fit:
    """The output weights ``c`` of least loss, by a QR factorisation; the normal equations would halve the digits.

    The system has a row for each point and then one for each neuron's penalty. ``residual`` covers both.
    """

    def __init__(self, neurons: Neurons, data: Data) -> None:
        self.neurons, self.data = neurons, data
        count = len(neurons)
        penalty = torch.diag(data.penalty(neurons.a))
        self._reflectors = torch.geqrf(torch.cat([neurons(data.x).mul_(data.weights), penalty], 1).T)
        self.r = self._reflectors[0][:count].triu()
        right = torch.cat([data.weights[:, None] * data.y, data.y.new_zeros(count, data.y.shape[1])])
        rotated = torch.ormqr(*self._reflectors, right, transpose=True) if count else right
        self.coordinates, self.loss = rotated[:count].clone(), float(rotated[count:].square().sum())
        self.c = torch.linalg.solve_triangular(self.r, self.coordinates, upper=True)
        rotated[:count] = 0
        self.residual = torch.ormqr(*self._reflectors, rotated) if count else right
        self._q: Tensor | None = None

    @property
    def q(self) -> Tensor:
        """An orthonormal basis of the system's columns."""
        if self._q is None:
            self._q = torch.linalg.householder_product(*self._reflectors)
        return self._q

    def errors(self) -> Tensor:
        """``|net - y|`` at the points."""
        return self.residual[: len(self.data.x)].norm(dim=-1) / self.data.weights

    def unexplained(self, values: Tensor, penalties: Tensor | None = None) -> Tensor:
        """What the neurons cannot fit of functions with these ``(functions, points)``, in the rows of the system.

        With ``penalties`` there is one function for each neuron, which has this entry in the neuron's own row.
        """
        rows = len(self.data.x)
        weighted = values * self.data.weights
        system = torch.nn.functional.pad(weighted, (0, len(self.neurons)))
        if penalties is not None:
            system[:, rows:] = torch.diag(penalties)
        return system.addmm_(system @ self.q, self.q.T, alpha=-1)

    def levelled(self, rounds: int) -> tuple[Tensor, float]:
        """Output weights with a smaller largest error at the points, and that error.

        Lawson's iteration multiplies each point's weight by its error. It corrects ``c`` in the orthonormal basis,
        where the normal equations are safe.
        """
        rows, errors = len(self.data.x), self.errors()
        best, least = self.c, float(errors.max())
        emphasis = self.residual.new_ones(len(self.residual), 1)
        for _ in range(rounds if least > 0 else 0):
            raised = emphasis[:rows, 0] * errors
            emphasis[:rows, 0] = 0.02 + raised / (raised @ self.data.weights**2)
            weighted = emphasis * self.q
            factor, failed = torch.linalg.cholesky_ex(weighted.T @ self.q)
            if failed:
                break
            change = torch.cholesky_solve(weighted.T @ self.residual, factor)
            errors = (self.residual - self.q @ change)[:rows].norm(dim=-1) / self.data.weights
            if float(errors.max()) < least:
                best, least = self.c + torch.linalg.solve_triangular(self.r, change, upper=True), float(errors.max())
        return best, least
