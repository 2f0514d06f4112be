"""Ridge regression in the tangent space at the origin, and the directions along which the targets change."""

import torch
from torch import Tensor

from ._ridge import Ridge
from ._samples import Samples, centered, root_mean_square


class TangentFit:
    """The ridge regression of ``y`` on the normal coordinates, with its penalty set by leave-one-out error.

    Attributes:
        slopes: Of shape ``(outputs, dim)``.
        fitted: Its values at the samples.
        left_out_errors: The squared error at each sample of the fit to the others, of shape ``(n, outputs)``.
        constant_errors: The same for the mean of the others.
    """

    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        coordinates, mean = centered(samples.coordinates, samples.weights)
        unit = root_mean_square(coordinates.norm(dim=1, keepdim=True), samples.weights) / coordinates.shape[1] ** 0.5
        self._features = coordinates / unit
        solution, self.left_out_errors = Ridge(self._features, samples.weights).solve_best(samples.y)
        self.slopes = solution[:-1].T / unit
        self._intercept = solution[-1] - self.slopes @ mean
        self.fitted = self.predict(samples)
        others = (1 - samples.weights).clamp(min=torch.finfo(unit.dtype).eps)
        self.constant_errors = (centered(samples.y, samples.weights)[0] / others[:, None]).square()

    def predict(self, samples: Samples) -> Tensor:
        return samples.coordinates @ self.slopes.T + self._intercept

    def bends(self, count: int) -> Tensor:
        """Up to ``count`` unit vectors along which the residuals bend most, as rows.

        They are the principal Hessian directions: the leading eigenvectors of the mean of ``residual s s^T`` over the
        coordinates ``s``. For Gaussian ``s`` of unit variance that is the mean Hessian of the residual.
        """
        samples, features = self._samples, self._features
        # With fewer samples than dimensions, work in their span.
        basis = torch.linalg.qr(features[: features.shape[1]].T).Q
        features, residuals = features @ basis, (samples.y - self.fitted) * samples.weights[:, None]
        squares = features.new_zeros(features.shape[1], features.shape[1])
        for residual in residuals.T:
            hessian = features.T @ (residual[:, None] * features)
            squares += hessian @ hessian
        return (basis @ torch.linalg.eigh(squares).eigenvectors.flip(1)[:, :count]).T
