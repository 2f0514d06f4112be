"""Activations, each with its Fourier transform ``sigma#(w) = int sigma(z) exp(-i w z) dz``."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from ._util.arguments import as_tensor, whole

__all__ = ["NAMES", "Activation", "get"]


@dataclass(frozen=True)
class Activation:
    """A real function ``sigma`` of one variable, with what the ridgelet transform needs to know of it.

    Attributes:
        function: ``sigma``, elementwise on tensors.
        fourier: ``sigma#`` away from zero, elementwise on tensors. Terms supported at zero belong to polynomials,
            which no admissible wavelet sees.
        pole_order: The ``k`` in ``|sigma#(w)| ~ |w|^-k`` near zero. Far out on either side, ``sigma`` tends to a
            polynomial of degree below ``k``.
        parity: ``"even"`` or ``"odd"``: the parity of ``sigma`` up to a polynomial, which a wavelet must share.
        name: What tables call it.
    """

    function: Callable[[Tensor], Tensor] = field(repr=False)
    fourier: Callable[[Tensor], Tensor] = field(repr=False)
    pole_order: int
    parity: str
    name: str = "custom"

    def __post_init__(self) -> None:
        whole("pole_order", self.pole_order, 0)
        if self.parity not in ("even", "odd"):
            raise ValueError(f'parity must be "even" or "odd", not {self.parity!r}')

    def __call__(self, z: Tensor) -> Tensor:
        return self.function(as_tensor(z))

    @property
    def homogeneous(self) -> bool:
        """Whether ``sigma(t z) = t^(k-1) sigma(z)`` for ``t > 0``, as for ReLU and the step."""
        z = torch.logspace(-6, 6, 25, dtype=torch.float64)
        z = torch.cat([z, -z])
        degree = self.pole_order - 1
        return degree >= 0 and torch.allclose(self(z), z.abs() ** degree * self(z.sign()), rtol=1e-13, atol=0)


def _gaussian(z: Tensor) -> Tensor:
    return torch.exp(-0.5 * z * z)


def _gaussian_fourier(w: Tensor) -> Tensor:
    return math.sqrt(2 * math.pi) * _gaussian(w)


def _tanh_fourier(w: Tensor) -> Tensor:
    return -1j * (math.pi / torch.sinh(math.pi * w / 2))


def _sigmoid_fourier(w: Tensor) -> Tensor:
    return -1j * (math.pi / torch.sinh(math.pi * w))


def _softplus(z: Tensor) -> Tensor:
    """Torch's own softplus turns linear at 20, which is wrong by 2e-9."""
    return torch.nn.functional.softplus(z, threshold=40)


def _softplus_fourier(w: Tensor) -> Tensor:
    return -math.pi / (w * torch.sinh(math.pi * w))


def _relu_fourier(w: Tensor) -> Tensor:
    return -1 / w**2


def _step(z: Tensor) -> Tensor:
    return (z > 0).to(z.dtype)


def _step_fourier(w: Tensor) -> Tensor:
    return -1j * (1 / w)


_BUILT_IN = {
    activation.name: activation
    for activation in (
        Activation(_gaussian, _gaussian_fourier, 0, "even", "gaussian"),
        Activation(torch.tanh, _tanh_fourier, 1, "odd", "tanh"),
        Activation(torch.sigmoid, _sigmoid_fourier, 1, "odd", "sigmoid"),
        Activation(_softplus, _softplus_fourier, 2, "even", "softplus"),
        Activation(torch.relu, _relu_fourier, 2, "even", "relu"),
        Activation(_step, _step_fourier, 1, "odd", "step"),
    )
}

NAMES = tuple(_BUILT_IN)


def get(activation: str | Activation) -> Activation:
    """The built-in activation of this name; an ``Activation`` passes through."""
    if isinstance(activation, Activation):
        return activation
    if activation not in NAMES:
        raise ValueError(f"activation must be one of {', '.join(NAMES)}, or a geomnn.Activation, not {activation!r}")
    return _BUILT_IN[activation]
