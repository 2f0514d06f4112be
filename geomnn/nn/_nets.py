"""The small Euclidean networks that fields build for themselves. They follow the dtype of their input."""

import itertools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from .._util.arguments import as_tensor, whole

START = 0.02
"""About the length of a fresh block's step."""


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        bias = None if self.bias is None else self.bias.to(input.dtype)
        return nn.functional.linear(input, self.weight.to(input.dtype), bias)


class AffineFirst(nn.Module):
    """A net that starts with an affine map, and applies ``average`` after it.

    An average over neighbours commutes with that map, and is cheaper on the hidden units than on the features.
    """


Average = Callable[[Tensor], Tensor] | None


class Bounded(AffineFirst):
    """``gain (W2 tanh(W1 x / sqrt(size) + b1) / sqrt(hidden) + b2) / sqrt(size)``, with weights of unit variance.

    With the sizes outside the weights, an optimiser's step changes the output about as much in a wide net as in a
    narrow one. The output is bounded whatever the input. Given a ``gain``, it starts that small and is learnt.
    """

    def __init__(self, size: int, hidden: int, *, gain: float | None = None) -> None:
        super().__init__()
        hidden = whole("hidden", hidden, 1)
        self.inner, self.inner_bias = nn.Parameter(torch.randn(hidden, size)), nn.Parameter(torch.zeros(hidden))
        self.outer, self.outer_bias = nn.Parameter(torch.randn(size, hidden)), nn.Parameter(torch.zeros(size))
        self.gain = None if gain is None else nn.Parameter(torch.tensor(gain))

    def forward(self, x: Tensor, average: Average = None) -> Tensor:
        (hidden, size), dtype = self.inner.shape, x.dtype
        scale = size**-0.5 if self.gain is None else self.gain.to(dtype) * size**-0.5
        middle = nn.functional.linear(x, self.inner.to(dtype) * size**-0.5, self.inner_bias.to(dtype))
        middle = (middle if average is None else average(middle)).tanh()
        return nn.functional.linear(
            middle, self.outer.to(dtype) * (scale * hidden**-0.5), self.outer_bias.to(dtype) * scale
        )


class BatchNormNet(AffineFirst):
    """A ``net`` for fields: a linear layer, batch normalisation, a leaky ReLU, and another linear layer.

    It maps ``(points, size)`` to the same shape. An optimiser's step changes the output about as much at any width.
    Unlike the net that ``hidden=`` builds, it is not bounded, so it can take the long steps that sharp class boundaries
    need.

    Args:
        size: The length of an input and of an output vector.
        hidden: The number of hidden units.
        slope: That of the leaky ReLU below zero.
        gain: About the length of an output vector before training.

    Example:
        >>> ball = gm.PoincareBall(3)
        >>> field = gm.nn.InducedField(gm.nn.Horospheres(ball, 16), gm.nn.BatchNormNet(16, 32))
        >>> field.step(ball.sample(10, radius=1.0)).shape
        torch.Size([10, 3])
    """

    def __init__(self, size: int, hidden: int, *, slope: float = 0.0, gain: float = 1.0) -> None:
        super().__init__()
        size, hidden, self.slope = whole("size", size, 1), whole("hidden", hidden, 1), float(slope)
        self.inner, self.norm = Linear(size, hidden, bias=False), nn.BatchNorm1d(hidden)
        self.outer, self.outer_bias = nn.Parameter(gain * torch.randn(size, hidden)), nn.Parameter(torch.zeros(size))

    def extra_repr(self) -> str:
        return f"slope={self.slope}"

    def forward(self, x: Tensor, average: Average = None) -> Tensor:
        """Map ``x`` to the same shape. A field on a graph passes ``average``, to be applied after the first layer."""
        x = as_tensor(x, name="x")
        middle = self.inner(x) if average is None else average(self.inner(x))
        middle = nn.functional.leaky_relu(self.norm(middle.to(self.outer.dtype)).to(x.dtype), self.slope)
        scale = self.outer.numel() ** -0.5
        return nn.functional.linear(middle, self.outer.to(x.dtype) * scale, self.outer_bias.to(x.dtype) * scale)


class Unitless(nn.Module):
    """``net`` on the entries of a matrix over their mean size, with the result times that size to the ``power``."""

    def __init__(self, net: nn.Module, power: int) -> None:
        super().__init__()
        self.net, self.power = net, power

    def forward(self, entries: Tensor) -> Tensor:
        size = entries.abs().mean(-1, keepdim=True)
        return self.net(entries / size) * size**self.power


class OnSpectrum(nn.Module):
    """``net`` on the logs of eigenvalues, whose common part is compressed, times each eigenvalue to the ``power``.

    With ``each`` false their geometric mean takes their place in that product.
    """

    def __init__(self, net: nn.Module, power: int, *, each: bool) -> None:
        super().__init__()
        self.net, self.power, self.each = net, power, each

    def forward(self, spectrum: Tensor) -> Tensor:
        logs = spectrum.log()
        level = logs.mean(-1, keepdim=True)
        return self.net(logs - level + level.asinh()) * (self.power * (logs if self.each else level)).exp()


class SpectralConvolution(nn.Module):
    """A ``net`` for ``SpectralField``: convolutions along the sorted eigenvalues, with a leaky ReLU between them.

    It maps a ``spectrum`` of shape ``(..., n)`` to the same shape, for any ``n``. The last convolution starts with
    small weights, so the field starts small if the eigenvalues are of order one.

    Args:
        channels: The number of channels of each hidden layer.
        kernel_size: How many neighbouring eigenvalues each convolution spans.

    Example:
        >>> field = gm.nn.SpectralField(gm.SPD(6), gm.nn.SpectralConvolution(channels=[4], kernel_size=3))
        >>> field.step(torch.eye(6)).shape
        torch.Size([6, 6])
    """

    def __init__(self, channels: Sequence[int] = (8, 8), kernel_size: int = 5) -> None:
        super().__init__()
        sizes, width = [1, *[whole("channels", size, 1) for size in channels], 1], whole("kernel_size", kernel_size, 1)
        self.layers = nn.ModuleList(nn.Conv1d(*pair, width, padding="same") for pair in itertools.pairwise(sizes))
        with torch.no_grad():
            for parameter in self.layers[-1].parameters():
                parameter.mul_(START)

    def forward(self, spectrum: Tensor) -> Tensor:
        spectrum = as_tensor(spectrum, name="spectrum")
        signal = spectrum.reshape(-1, 1, spectrum.shape[-1])
        for index, layer in enumerate(self.layers):
            weights = [parameter.to(signal.dtype) for parameter in layer.parameters()]
            signal = nn.functional.leaky_relu(signal) if index else signal
            signal = _convolve(signal, *weights)
        return signal.reshape(spectrum.shape)


def _convolve(signal: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """On an accelerator it is a matrix product, since cuDNN by default rounds float32 to the 11 bits of TF32."""
    if signal.is_cpu:
        return nn.functional.conv1d(signal, weight, bias, padding="same")
    width = weight.shape[-1]
    windows = nn.functional.pad(signal, ((width - 1) // 2, width // 2)).unfold(-1, width, 1)
    return nn.functional.linear(windows.transpose(1, 2).flatten(2), weight.flatten(1), bias).mT
