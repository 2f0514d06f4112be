"""The small Euclidean networks that fields build for themselves. They follow the dtype of their input."""

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .._numerics.arguments import whole

START = 0.02
"""About the length of a fresh block's step."""


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return nn.functional.linear(input, self.weight.to(input.dtype), self.bias.to(input.dtype))


class Bounded(nn.Module):
    """``gain (W2 tanh(W1 x / sqrt(size) + b1) / sqrt(hidden) + b2) / sqrt(size)``, with weights of unit variance.

    With the sizes outside the weights, an optimiser's step changes the output about as much in a wide net as in a
    narrow one. The output is bounded whatever the input. Given a ``gain``, it starts that small and is learnt.
    """

    def __init__(self, size: int, hidden: int, *, gain: float | None = None, logarithmic: bool = False) -> None:
        super().__init__()
        hidden, self.logarithmic = whole("hidden", hidden, 1), logarithmic
        self.inner, self.inner_bias = nn.Parameter(torch.randn(hidden, size)), nn.Parameter(torch.zeros(hidden))
        self.outer, self.outer_bias = nn.Parameter(torch.randn(size, hidden)), nn.Parameter(torch.zeros(size))
        self.gain = None if gain is None else nn.Parameter(torch.tensor(gain))

    def forward(self, x: Tensor) -> Tensor:
        (hidden, size), dtype = self.inner.shape, x.dtype
        scale = size**-0.5 if self.gain is None else self.gain.to(dtype) * size**-0.5
        x = x.log() if self.logarithmic else x
        middle = nn.functional.linear(x, self.inner.to(dtype) * size**-0.5, self.inner_bias.to(dtype)).tanh()
        return nn.functional.linear(
            middle, self.outer.to(dtype) * (scale * hidden**-0.5), self.outer_bias.to(dtype) * scale
        )


class SpectralConvolution(nn.Module):
    """A net for ``SpectralField``: convolutions along the sorted spectrum, with leaky ReLU between them.

    The last one starts small, so the field does.
    """

    def __init__(self, channels: Sequence[int] = (8, 8), kernel_size: int = 5) -> None:
        super().__init__()
        sizes, width = [1, *[whole("channels", size, 1) for size in channels], 1], whole("kernel_size", kernel_size, 1)
        self.layers = nn.ModuleList(nn.Conv1d(*pair, width, padding="same") for pair in itertools.pairwise(sizes))
        with torch.no_grad():
            for parameter in self.layers[-1].parameters():
                parameter.mul_(START)

    def forward(self, spectrum: Tensor) -> Tensor:
        signal = spectrum.reshape(-1, 1, spectrum.shape[-1])
        for index, layer in enumerate(self.layers):
            signal = layer(nn.functional.leaky_relu(signal) if index else signal)
        return signal.reshape(spectrum.shape)
