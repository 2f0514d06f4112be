"""The wavelet ``rho``, and its scalar product with an activation."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .. import activations
from .._util.arguments import ConvergenceWarning, as_tensor, positive, whole
from ..activations import Activation
from ..harmonic import checked_call

_HIGHEST_ORDER = 100
# The order of the default wavelet above the least admissible one. Cutting the scales at A costs about A^-excess.
_EXCESS_ORDER = 17


@dataclass(frozen=True)
class GaussianDerivative:
    """The derivative of this ``order`` (at most 100) of the normal density with standard deviation ``width``."""

    order: int
    width: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "order", whole("order", self.order, 0))
        object.__setattr__(self, "width", positive("width", self.width))
        if self.order > _HIGHEST_ORDER:
            raise ValueError(f"order must be at most {_HIGHEST_ORDER}, not {self.order}")

    def __call__(self, z: Any) -> Tensor:
        """``rho(z)``, by the recurrence of the Hermite functions."""
        t = as_tensor(z, name="z") / self.width
        previous, value = torch.zeros_like(t), torch.exp(-t * t / 2) / (self.width * math.sqrt(2 * math.pi))
        for order in range(self.order):
            previous, value = value, -(t * value + order * previous / self.width) / self.width
        return value

    def fourier(self, w: Any) -> Tensor:
        """``rho#(w) = (i w)^order exp(-width^2 w^2 / 2)``."""
        w = as_tensor(w, name="w")
        envelope = torch.exp(-((self.width * w) ** 2) / 2)
        return (1 + 0j, 1j, -1 + 0j, -1j)[self.order % 4] * (torch.where(envelope > 0, w, 0) ** self.order * envelope)

    @property
    def parity(self) -> str:
        return "odd" if self.order % 2 else "even"

    @property
    def _peak(self) -> float:
        """The frequency about which ``rho#`` is concentrated."""
        return math.sqrt(max(self.order, 1)) / self.width

    @property
    def _band_edge(self) -> float:
        """The frequency beyond which ``rho#`` is below 1e-18 of its largest value."""
        return self._peak + (7.5 if self.order >= 8 else 9.2) / self.width

    @property
    def _extent(self) -> float:
        """The ``|z|`` beyond which ``rho`` is below rounding."""
        return self.width * (math.sqrt(self.order) / 1.6 + 8.6)


def require_wavelet(rho: Any) -> None:
    if not isinstance(rho, GaussianDerivative):
        raise TypeError(f"rho must be a geomnn.GaussianDerivative, not {rho!r}")


def fourier(activation: Activation, w: Tensor) -> Tensor:
    """``sigma#`` at any shape of frequencies, checked."""
    return checked_call("fourier", activation.fourier, w.flatten()).view(w.shape)


def response(activation: Activation, rho: GaussianDerivative, w: Tensor) -> Tensor:
    """The even part of ``sigma#(w) conj(rho#(w))`` for ``w > 0``. Both functions are real, so it is the real part."""
    # Below and above these frequencies the product is negligible, and its factors could overflow.
    safe = w.clamp(1e-20 * rho._peak, rho._band_edge)
    return torch.where(w == safe, (fourier(activation, safe) * rho.fourier(safe).conj()).real, 0)


def log_frequencies(rho: GaussianDerivative, step: float) -> Tensor:
    """Frequencies a factor ``exp(step)`` apart that cover the wavelet's band."""
    return rho._band_edge * torch.exp(-step * torch.arange(1, math.ceil(42 / step), dtype=torch.float64))


def pairing(activation: str | Activation, rho: GaussianDerivative, rank: int) -> float:
    """``((sigma,rho)) = (1/2pi) int sigma#(w) conj(rho#(w)) |w|^-rank dw``.

    It is zero if the two differ in parity or ``sigma`` is a polynomial. The poster's exponent is the dimension; it has
    to be the rank.

    Raises:
        ValueError: If the integral diverges at zero, which it does for ``order < pole_order + rank``.
    """
    activation, rank = activations.get(activation), whole("rank", rank, 1)
    require_wavelet(rho)
    if rho.order < activation.pole_order + rank:
        raise ValueError(
            f"the pair is not admissible: ((sigma,rho)) diverges for {activation.name} and a wavelet of order "
            f"{rho.order} in rank {rank}; the order must be at least {activation.pole_order + rank}"
        )
    _check_parity(activation, log_frequencies(rho, 0.25))
    if rho.parity != activation.parity:
        return 0.0
    for halving in range(6, 13):
        step = 2.0**-halving
        w = log_frequencies(rho, step)
        terms = step / math.pi * response(activation, rho, w) * w ** (1 - rank)
        value, change = float(terms.sum()), abs(float(terms[::2].sum() - terms[1::2].sum()))
        if not math.isfinite(value):
            raise ValueError(f"((sigma,rho)) overflows for {rho}; use a lower order or a larger width")
        if change <= 1e-13 * float(terms.abs().sum()):
            return value
    warnings.warn(f"((sigma,rho)) = {value:.6g} settled only to {change:.1e}", ConvergenceWarning, stacklevel=2)
    return value


def _check_parity(activation: Activation, w: Tensor) -> None:
    """A real even function has a real transform, and a real odd one an imaginary transform."""
    values = fourier(activation, w) * w**activation.pole_order + 0j
    stray = values.imag if activation.parity == "even" else values.real
    if float(stray.abs().max()) > 1e-10 * float(values.abs().max()):
        expected = "real" if activation.parity == "even" else "imaginary"
        raise ValueError(f"the activation is declared {activation.parity}, but its fourier is not {expected}")


def admissible_pairing(activation: Activation, rho: GaussianDerivative, rank: int) -> float:
    """The pairing, which must not vanish if it is to be divided out."""
    value = pairing(activation, rho, rank)
    if rho.parity != activation.parity:
        raise ValueError(
            f"the pair is not admissible: {activation.name} is {activation.parity} and a wavelet of order {rho.order} "
            f"is {rho.parity}, so ((sigma,rho)) is zero; use an order of the activation's parity"
        )
    w = log_frequencies(rho, 1 / 32)
    if abs(value) <= 1e-13 * float((response(activation, rho, w).abs() * w ** (1 - rank)).sum()) / 32:
        raise ValueError("the pair is not admissible: ((sigma,rho)) is zero, as it is for every polynomial activation")
    return value


def default_wavelet(activation: Activation, rank: int) -> GaussianDerivative:
    """A wavelet of high order that peaks where ``sigma#`` has fallen to a fifth, its pole set aside.

    A higher peak needs smaller scales and so fewer neurons, but larger coefficients that cancel.
    """
    order = activation.pole_order + rank + _EXCESS_ORDER
    order += (order % 2 == 1) != (activation.parity == "odd")
    w = torch.logspace(-3, 2, 201, dtype=torch.float64)
    strength = fourier(activation, w).abs() * w**activation.pole_order
    last = int((strength >= 0.2 * strength.max()).nonzero()[-1])
    peak = 2.0 if last == len(w) - 1 else float(w[last])
    return GaussianDerivative(order, float(f"{math.sqrt(order) / peak:.2g}"))
