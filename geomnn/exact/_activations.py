"""The activations on Arb's balls, and what a quadrature over ``b`` needs to know of the smooth ones."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from ._arb import Ball, arb_precision

Sigma = Callable[[Ball], Ball]

_ZERO, _ONE = arb(0), arb(1)
# Where a function on balls is compared with the network's own activation.
_PROBES = [-25.0, -3.25, -0.625, -0.03125, 0.015625, 0.375, 1.75, 7.5, 30.0]


def _gaussian(z: Ball) -> Ball:
    return (z * z * -0.5).exp()


def _sigmoid(z: Ball) -> Ball:
    return 1 / (1 + (-z).exp())


def _softplus(z: Ball) -> Ball:
    return z + (-z).exp().log1p() if z > _ZERO else z.exp().log1p()


def _relu(z: Ball) -> Ball:
    return z if z > _ZERO else _ZERO if z <= _ZERO else z.union(_ZERO)


def _gelu(z: Ball) -> Ball:
    return z * (-z / arb(2).sqrt()).erfc() / 2


def _silu(z: Ball) -> Ball:
    return z * _sigmoid(z)


def _elu(z: Ball) -> Ball:
    return z if z > _ZERO else z.expm1() if z <= _ZERO else z.union(z.expm1())


def step(z: Ball) -> Ball:
    """A ball that holds zero gives both values."""
    return _ONE if z > _ZERO else _ZERO if z <= _ZERO else _ZERO.union(_ONE)


def step_at_ties(z: Ball) -> Ball:
    """A ball that holds zero is taken for zero, where the step is 0."""
    return _ONE if z > _ZERO else _ZERO


SIGMAS: dict[str, Sigma] = {
    "gaussian": _gaussian,
    "tanh": arb.tanh,
    "sigmoid": _sigmoid,
    "softplus": _softplus,
    "relu": _relu,
    "step": step,
    "gelu": _gelu,
    "silu": _silu,
    "elu": _elu,
    "erf": arb.erf,
}


def sigma_of(activation: Any, given: Sigma | None) -> Sigma:
    """The function on balls that stands for a network's activation. A name proves nothing, so values are compared."""
    advice = "pass sigma=, the same function on a flint.arb, such as lambda z: z / (1 + (-z).exp())"
    if given is None and activation.name not in SIGMAS:
        raise TypeError(f"the activation {activation.name!r} is known only in floats; {advice}")
    sigma = SIGMAS[activation.name] if given is None else given
    for z, expected in zip(_PROBES, activation(_PROBES).tolist(), strict=True):
        with arb_precision(100):
            found = sigma(arb(z))
        if not isinstance(found, arb):
            raise TypeError(f"sigma must return a flint.arb, which knows its error, not {type(found).__name__}")
        if not math.isclose(float(found), expected, rel_tol=1e-8, abs_tol=1e-8):
            raise ValueError(
                f"the network's activation is {expected:.10g} at {z}, but "
                f"{'the built-in ' + activation.name if given is None else 'sigma'} is {float(found):.10g}; {advice}"
            )
    return sigma


class Smooth(NamedTuple):
    """An analytic activation that soon reaches an asymptote ``constant + slope z`` on either side."""

    pole_order: int
    left: tuple[int, int]
    right: tuple[int, int]
    log_fourier: Callable[[np.ndarray], np.ndarray]
    """``log |w^pole_order sigma#(w)|`` for ``w > 0``, up to a constant."""
    window: Callable[[float], float]
    """From ``E`` to the ``|z|`` beyond which it is within ``exp(-E)`` of its asymptotes."""
    frequency: float
    """Where the default wavelet peaks."""


def _log_x_over_sinh(x: np.ndarray) -> np.ndarray:
    return np.log(x / -np.expm1(-2 * x)) - x


def _log_silu_fourier(w: np.ndarray) -> np.ndarray:
    """``x^2 cosh(x) / sinh(x)^2`` at ``x = pi w``."""
    return 2 * _log_x_over_sinh(np.pi * w) + np.logaddexp(np.pi * w, -np.pi * w)


SMOOTH = {
    "gaussian": Smooth(0, (0, 0), (0, 0), lambda w: -(w**2) / 2, lambda e: math.sqrt(2 * e), 2.0),
    "tanh": Smooth(1, (-1, 0), (1, 0), lambda w: _log_x_over_sinh(np.pi * w / 2), lambda e: e / 2, 2.0),
    "sigmoid": Smooth(1, (0, 0), (1, 0), lambda w: _log_x_over_sinh(np.pi * w), lambda e: e, 1.0),
    "softplus": Smooth(2, (0, 0), (0, 1), lambda w: _log_x_over_sinh(np.pi * w), lambda e: e, 1.0),
    "gelu": Smooth(2, (0, 0), (0, 1), lambda w: np.log1p(w**2) - w**2 / 2, lambda e: math.sqrt(2 * e), 2.0),
    "silu": Smooth(2, (0, 0), (0, 1), _log_silu_fourier, lambda e: e + math.log(2 * e), 1.0),
    "erf": Smooth(1, (-1, 0), (1, 0), lambda w: -(w**2) / 4, math.sqrt, 2.0),
}
