"""What the proof needs of each activation: its values, its range on a real ball, and a bound on a complex one."""

from collections.abc import Callable
from typing import NamedTuple

from flint import acb, arb

from .._activations import SIGMAS
from .._arb import Ball
from ._linear import Function, Linear, Shape

_ZERO, _ONE, _UNBOUNDED = arb(0), arb(1), arb("inf")


class Sigma(NamedTuple):
    value: Function
    range: Function
    """As ``value``, and tight on a wide ball."""
    majorant: Callable[[Ball, Ball], Ball]
    """A bound on ``|sigma(z)|`` for ``Re z`` in ``x`` and ``|Im z| <= y``; finite only if it is holomorphic there."""
    linear: Callable[[Linear], Linear] | None = None
    pieces: "tuple[Sigma | None, Sigma] | None" = None
    """The entire functions that it equals for ``z < 0`` and for ``z > 0``, if it has a kink or a jump. None is zero."""


def _gaussian(x: Ball, y: Ball) -> Ball:
    return ((y * y - x.abs_lower().min(_ONE * 1e3) ** 2) / 2).exp()


def _tanh(x: Ball, y: Ball) -> Ball:
    """``|tanh(x + iy)|^2 = (cosh 2x - cos 2y) / (cosh 2x + cos 2y)``, whose poles are those of ``tanh``."""
    dip = (-(2 * y).min(arb.pi()).cos()).max(_ZERO)
    swell = (2 * x.abs_lower().min(_ONE * 20)).cosh()
    return ((swell + dip) / (swell - dip)).sqrt() if swell > dip else _UNBOUNDED


def _sigmoid(x: Ball, y: Ball) -> Ball:
    return (1 + _tanh(x / 2, y / 2)) / 2


def _softplus(x: Ball, y: Ball) -> Ball:
    """Its derivative is the sigmoid, which is integrated upwards from the real line."""
    return x.upper().max(_ZERO) + 1 + y * _sigmoid(x, y)


def _erf(x: Ball, y: Ball) -> Ball:
    """Its derivative ``2 exp(-z^2) / sqrt(pi)`` is integrated upwards from the real line."""
    return 1 + 2 * y * _gaussian(x, y) ** 2 / arb.pi().sqrt()


def _modulus(x: Ball, y: Ball) -> Ball:
    return abs(acb(x.abs_upper(), y))


def _sigma(value: Function, majorant: Callable[[Ball, Ball], Ball] = lambda x, y: _UNBOUNDED) -> Sigma:
    """For a function that is monotone on either side of zero."""

    def between_ends(z: Ball) -> Ball:
        ends = value(z.lower()).union(value(z.upper()))
        return ends.union(value(_ZERO)) if z.contains(0) else ends

    return Sigma(value, between_ends, majorant)


def _gated(value: Function, gate: Sigma) -> Sigma:
    """For ``value(z) = z gate(z)``."""
    return Sigma(value, lambda z: z * gate.range(z), lambda x, y: _modulus(x, y) * gate.majorant(x, y))


_SIGMOID = _sigma(SIGMAS["sigmoid"], _sigmoid)
_NORMAL = _sigma(
    lambda z: (-z / arb(2).sqrt()).erfc() / 2, lambda x, y: (1 + _erf(*(v / arb(2).sqrt() for v in (x, y)))) / 2
)
_IDENTITY = _sigma(lambda z: z, _modulus)._replace(linear=lambda z: z)
_EXPM1 = _sigma(arb.expm1, lambda x, y: x.upper().exp() + 1)._replace(linear=lambda z: z.exp() - 1)
_CONSTANT = _sigma(lambda z: _ONE, lambda x, y: _ONE)._replace(linear=lambda z: Linear.of(_ONE))
_ELU = Shape(SIGMAS["elu"], lambda z: z.min(_ZERO).exp(), monotone=True, convex=True)

ACTIVATIONS = {
    "gaussian": _sigma(SIGMAS["gaussian"], _gaussian),
    "tanh": _sigma(SIGMAS["tanh"], _tanh),
    "sigmoid": _SIGMOID,
    "softplus": _sigma(SIGMAS["softplus"], _softplus),
    "erf": _sigma(SIGMAS["erf"], _erf),
    "gelu": _gated(SIGMAS["gelu"], _NORMAL),
    "silu": _gated(SIGMAS["silu"], _SIGMOID),
    "relu": _sigma(SIGMAS["relu"])._replace(linear=lambda z: z.bend(0), pieces=(None, _IDENTITY)),
    "elu": _sigma(SIGMAS["elu"])._replace(linear=lambda z: z.apply(_ELU), pieces=(_EXPM1, _IDENTITY)),
    "step": _sigma(SIGMAS["step"])._replace(pieces=(None, _CONSTANT)),
}
