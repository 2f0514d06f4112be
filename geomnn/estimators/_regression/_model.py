"""A horospherical network in the form in which it is fitted: on the scale of the data, and with linear neurons."""

import math

import torch
from torch import Tensor, nn

from ..._numerics.blocks import blocks
from ..._numerics.elementary import dot
from ...approximation import Neurons
from ._design import LINEAR_RANGE, Design
from ._ridge import RidgeCorrection
from ._samples import Samples, centered, root_mean_square
from ._start import starting_points
from ._tangent import TangentFit

# Adam moves every coordinate alike. Shorter steps let a boundary point turn no faster than in this dimension.
_TURNING_DIMENSION = 4


class Model(nn.Module):
    """The hidden layer. Its features are composite distances, hidden neurons and a one, and they enter linearly.

    The composite distances are those of the first ``linear`` boundary points. These points take turns to serve one of
    the first ``served`` outputs, and each becomes one neuron in the linear range of the activation.

    Attributes:
        allowed: Which feature may enter which output, of shape ``(features, outputs)`` like all coefficients.
        start: The coefficients with which the first ``2 served design.pairs`` boundary points imitate the tangent fit.
    """

    @torch.no_grad()
    def __init__(self, design: Design, samples: Samples, tangent: TangentFit) -> None:
        super().__init__()
        self.design = design
        x, outputs, rank, count = samples.x, samples.y.shape[1], design.space.rank, design.boundary_points
        self.served = design.linear_outputs(outputs)
        self.linear = 2 * self.served * design.pairs
        if self.served and not design.trains_boundary:
            self.linear = max(self.linear, min(count, design.width // 4))
        self._anchor, slopes = starting_points(design, tangent, self.served)
        self.turn = nn.Parameter(torch.zeros_like(self._anchor), requires_grad=design.trains_boundary)
        self._known: tuple[Tensor, Tensor] | None = None

        heights = self._all_heights(x)
        offsets, mean = centered(heights.flatten(1), samples.weights)
        self._mean = mean.view(count, rank)
        self._spread = root_mean_square(offsets.norm(dim=1, keepdim=True) / math.sqrt(count), samples.weights)
        self._sizes = root_mean_square(design.space.amplitude(heights), samples.weights) if design.weighted else None

        # Each neuron turns at a sample, and its a leans towards the direction that chose its boundary point.
        shape = design.sharing, count
        lean = math.sqrt(rank - 1) * torch.randn(*shape, 1, dtype=x.dtype).to(x) * nn.functional.normalize(slopes)
        self.a = nn.Parameter(torch.randn(*shape, rank, dtype=x.dtype).to(x) + lean)
        rows = torch.multinomial(samples.weights.cpu(), design.width, replacement=True).view(shape)
        self.b = nn.Parameter(dot(self.a, (heights[rows, torch.arange(count)] - self._mean) / self._spread))

        owners = torch.arange(self.linear, device=x.device).repeat_interleave(rank) % max(self.served, 1)
        own = owners[:, None] == torch.arange(outputs, device=x.device)
        self.allowed = torch.cat([own, own.new_ones(design.width - self.linear + 1, outputs)])
        self.start = self._imitate(samples, tangent, slopes)

    def _imitate(self, samples: Samples, tangent: TangentFit, slopes: Tensor) -> Tensor:
        """Curvature shrinks the composite distances, so a gain for each output is fitted."""
        count, fitted = self.served * self.design.pairs, tangent.predict(samples)
        pairs = torch.cat([slopes[:count], -slopes[count : 2 * count]]).flatten()
        start = self.allowed.to(pairs.dtype) * nn.functional.pad(pairs, (0, len(self.allowed) - len(pairs)))[:, None]
        offsets, mean = centered(self.features(samples.x) @ start, samples.weights)
        gain = samples.weights @ (offsets * fitted) / root_mean_square(offsets, samples.weights) ** 2
        start *= gain
        start[-1] = samples.weights @ fitted - gain * mean
        return start

    def _boundary(self) -> Tensor:
        space = self.design.space
        if not self.design.trains_boundary:
            return self._anchor
        step = min(1.0, math.sqrt(_TURNING_DIMENSION * space.rank / space.dim))
        return space.boundary.project(self._anchor + step * self.turn)

    def _heights(self, x: Tensor) -> Tensor:
        space = self.design.space
        return -space.busemann(x, self._boundary(), x.new_zeros(()))[0].unflatten(-1, (-1, space.rank))

    @torch.no_grad()
    def _all_heights(self, x: Tensor) -> Tensor:
        """For fixed boundary points, those of the first ``x`` are kept."""
        if self._known is not None and self._known[0] is x:
            return self._known[1]
        heights = torch.cat([self._heights(x[rows]) for rows in blocks(len(x), self._anchor.numel(), x.device)])
        if self._known is None and not self.design.trains_boundary:
            self._known = x, heights
        return heights

    def _features(self, heights: Tensor, linear: int) -> Tensor:
        scaled = (heights - self._mean) / self._spread
        if self.design.trains_boundary:
            arguments = dot(scaled[:, None], self.a)
        else:
            arguments = torch.einsum("npr,spr->nsp", scaled, self.a)
        hidden = self.design.activation(arguments - self.b)
        if self._sizes is not None:
            hidden = hidden * (self.design.space.amplitude(heights) / self._sizes)[:, None]
        ones = scaled.new_ones(len(scaled), 1)
        return torch.cat([scaled[:, :linear].flatten(1), hidden.flatten(1)[:, self.linear :], ones], 1)

    @torch.no_grad()
    def features(self, x: Tensor) -> Tensor:
        """All of them, of shape ``(points, features)``."""
        return self._features(self._all_heights(x), self.linear)

    def inputs(self, x: Tensor) -> Tensor:
        """What ``forward`` takes: the points, or their composite distances if the boundary points are fixed."""
        return x if self.design.trains_boundary else self._all_heights(x)

    def forward(self, inputs: Tensor) -> Tensor:
        """The features of training, which have the composite distances of ``start`` alone."""
        return self._features(self._heights(inputs) if self.design.trains_boundary else inputs, 2 * self.served)

    def correction(self, samples: Samples) -> RidgeCorrection:
        return RidgeCorrection(self.features(samples.x), samples.weights, self.allowed, self.served)

    @torch.no_grad()
    def neurons(self, coefficients: Tensor, samples: Samples) -> tuple[Neurons, Tensor, Tensor]:
        """The neurons, in runs that share a boundary point, their output weights, and the intercept."""
        design, linear, rank = self.design, self.linear, self.design.space.rank
        a, b = self.a.flatten(0, 1).clone(), self.b.flatten().clone()
        c = torch.cat([coefficients.new_zeros(linear, coefficients.shape[1]), coefficients[linear * rank : -1]])
        if linear:
            place, slope = design.straightest
            slopes = coefficients[: linear * rank].sum(1).view(linear, rank)
            scaled = self.features(samples.x)[:, : linear * rank].view(-1, linear, rank)
            size = root_mean_square(dot(scaled, slopes), samples.weights)[:, None] / LINEAR_RANGE
            a[:linear] = slopes / size
            b[:linear] = -place
            c[:linear] = size / slope * self.allowed[: linear * rank : rank] * slopes.any(1, keepdim=True)
        intercept = coefficients[-1] - design.activation(-b[:linear]) @ c[:linear]
        point = torch.arange(design.width, device=a.device) % design.boundary_points
        c = c if self._sizes is None else c / self._sizes[point, None]
        a = a / self._spread
        b = b + dot(a, self._mean[point])
        neurons = Neurons(design.space, design.activation, a, self._boundary()[point], b, design.weighted)
        order = point.argsort(stable=True)
        return neurons[order], c[order], intercept
