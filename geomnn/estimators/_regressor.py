"""Regression on a symmetric space."""

from typing import Any, Self

import numpy as np
import torch
from sklearn.base import RegressorMixin
from sklearn.linear_model import RidgeCV
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn
from torch.nn.utils import parametrize

from .. import activations
from .._numerics.elementary import dot
from .._util.arguments import as_tensor, positive, usable_device, whole
from ..approximation import Neurons
from ..manifolds import SymmetricSpace
from ..nn import HorosphericalNetwork, Standardize, require
from ..training import SampleTask, Schedule, outputs, seeded, train
from ._base import NetworkEstimator, same_length

_ALPHAS = np.logspace(-10, 1, 23)


class HorosphericalRegressor(RegressorMixin, NetworkEstimator):
    """``y = network_(x) + intercept_``, with the network of Sonoda et al. 2022 on the points of ``space``.

    The neurons start among the data and are trained in float64, as seen from the data's mean and on its scale. Ridge
    regression then sets the output weights. ``y`` has shape ``(count,)`` or ``(count, outputs)``. The defaults
    suit a few dimensions and a few units of radius; beyond that, check the score on held-out points. On a space over
    the complex numbers, ``X`` may be a complex array.

    Args:
        alpha: The ridge penalty on the mean squared error, for neurons of unit variance. None chooses it by
            leave-one-out error.

    Attributes:
        network_: A ``HorosphericalNetwork``, on the points as they were given.
        intercept_: Of the shape of a row of ``y``.
        loss_curve_: The mean squared error of each epoch, over the variance of ``y``.
    """

    def __init__(
        self,
        space: SymmetricSpace,
        *,
        width: int = 64,
        activation: str | activations.Activation | activations.Sigma = "tanh",
        alpha: float | None = None,
        epochs: int = 200,
        learning_rate: float = 0.03,
        batch_size: int = 512,
        random_state: Any = 0,
        device: str = "cpu",
    ) -> None:
        self.space, self.width, self.activation, self.alpha = space, width, activation, alpha
        self.epochs, self.learning_rate, self.batch_size = epochs, learning_rate, batch_size
        self.random_state, self.device = random_state, device

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        require("space", self.space, SymmetricSpace)
        width, activation = whole("width", self.width, 1), activations.get(self.activation)
        alphas = _ALPHAS if self.alpha is None else np.array([positive("alpha", self.alpha)])
        schedule = Schedule(self.epochs, self.learning_rate, decay=0.0, every=1, batch=self.batch_size)
        space, seed = self.space._frozen(), self._seed()
        x = self._points(space, X)
        y = check_array(y, ensure_2d=False, dtype=np.float64, ensure_min_samples=2, input_name="y")
        same_length(len(x), y)
        center, targets = space.mean(x), as_tensor(y.reshape(len(y), -1), x.device)
        x, units = space.translate(center, x, inverse=True), Standardize(targets.shape[1]).to(x.device).fit(targets)
        with seeded(seed, x.device):
            model = _Model(space, activation, x, width, targets.shape[1])
        task = SampleTask(x, units(targets), np.arange(len(x)), None, schedule.batch)
        history = train(model, task, schedule, seed)
        with torch.no_grad():
            neurons = Neurons(space, activation, *model.network.neurons()[:3])
            hidden = neurons(x).T
            spread = Standardize(width).to(x.device).fit(hidden)
            ridge = RidgeCV(len(x) * alphas, gcv_mode="svd").fit(spread(hidden).cpu().numpy(), task.y.cpu().numpy())
            c = x.new_tensor(ridge.coef_).reshape(-1, width).T / spread.scale[:, None] * units.scale
            a, u, b, gain = neurons.network(x.new_ones(width, 1), center).neurons()
        self.intercept_ = (units.mean - spread.mean @ c).cpu().numpy().reshape(y.shape[1:])[()]
        c = (gain[:, None] * c).reshape(width, *y.shape[1:])
        self.network_ = HorosphericalNetwork.from_neurons(space, a, u, b, c, activation=activation)
        self._keep_curve(history)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        network = self.network_.to(self.device)
        return outputs(network, self._points(network.space, X)).cpu().numpy() + self.intercept_

    def _points(self, space: SymmetricSpace, given: Any) -> Tensor:
        given = given if isinstance(given, Tensor) else np.asarray(given)
        if (*given.shape[1:], 2) == space.point_shape and "complex" in str(given.dtype):
            stack: Any = torch.stack if isinstance(given, Tensor) else np.stack
            given = stack([given.real, given.imag], -1)
        if tuple(given.shape[1:]) != space.point_shape or not len(given):
            raise ValueError(
                f"X must have shape (count, {str(space.point_shape)[1:-1].rstrip(',')}), not {given.shape}"
            )
        space.check_point(given, name="X")
        return as_tensor(given, usable_device(self.device)).detach().double()


class _DividedBy(nn.Module):
    def __init__(self, unit: Tensor) -> None:
        super().__init__()
        self.unit = unit

    def forward(self, weight: Tensor) -> Tensor:
        return weight / self.unit


class _Model(nn.Module):
    """A network and an intercept. Its trained weights are of order one on ``x``, and each neuron turns at a point."""

    def __init__(
        self, space: SymmetricSpace, activation: activations.Activation, x: Tensor, width: int, outputs: int
    ) -> None:
        super().__init__()
        u = space.boundary.sample(width).to(x.device)
        heights = space.composite_distance(x[torch.randperm(len(x))[:1024], None], u)
        spread = x.new_tensor(float(heights.square().sum(-1).mean().sqrt()) or 1.0)
        sizes = space.amplitude(heights).square().mean(0).sqrt()[:, None] * width**0.5
        a = torch.randn(width, space.rank, dtype=x.dtype).to(x.device)
        b = dot(a, heights[torch.randint(len(heights), (width,)), torch.arange(width)]) / spread
        c = x.new_zeros(width, outputs)
        self.network = HorosphericalNetwork.from_neurons(space, a, u, b, c, activation=activation)
        parametrize.register_parametrization(self.network, "a", _DividedBy(spread))
        parametrize.register_parametrization(self.network, "c", _DividedBy(sizes))
        self.intercept = nn.Parameter(x.new_zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return self.network(x) + self.intercept
