"""The scalar product of an activation and a derivative of the normal density."""

from collections.abc import Callable
from typing import Any

from ._input import read_digits
from ._precision import GUARD_DIGITS, integrate, mp, private, public

# The quadrature's nodes grow in number and in length with the digits; this many take minutes.
_MOST_DIGITS = 1000

# Each activation's Fourier transform for w > 0, and the order of its pole at zero.
_TRANSFORMS: dict[str, tuple[Callable[[Any], Any], int]] = {
    "gaussian": (lambda w: mp.sqrt(2 * mp.pi) * mp.exp(-(w**2) / 2), 0),
    "tanh": (lambda w: -1j * mp.pi / mp.sinh(mp.pi * w / 2), 1),
    "sigmoid": (lambda w: -1j * mp.pi / mp.sinh(mp.pi * w), 1),
    "softplus": (lambda w: -mp.pi / (w * mp.sinh(mp.pi * w)), 2),
    "relu": (lambda w: -1 / w**2, 2),
    "step": (lambda w: -1j / w, 1),
    "gelu": (lambda w: -(1 + 1 / w**2) * mp.exp(-(w**2) / 2), 2),
    "silu": (lambda w: -(mp.pi**2) * mp.cosh(mp.pi * w) / mp.sinh(mp.pi * w) ** 2, 2),
    "elu": (lambda w: -1 / (w**2 * (1 - 1j * w)), 2),
    "erf": (lambda w: -2j * mp.exp(-(w**2) / 4) / w, 1),
}


def pairing(activation: str, order: int, width: Any, exponent: int, *, digits: int = 30) -> Any:
    """The scalar product ``((sigma,rho))`` of an activation and a wavelet, at any precision.

    It is ``(1/2pi) int sigma#(w) conj(rho#(w)) |w|^-exponent dw``, where ``#`` marks the Fourier transform and ``rho``
    is a derivative of a normal density.

    Args:
        activation: The name of a built-in activation.
        order: The order of the derivative. It must be at least ``exponent`` plus the activation's ``pole_order``.
        width: The standard deviation of the density.
        exponent: For the reconstruction formula, the rank of the space.
        digits: The correct digits of the result, at most 1,000.

    Returns:
        An mpf.

    Example:
        >>> from mpmath import nstr
        >>> nstr(gm.exact.pairing("gaussian", 2, 1, 1, digits=20), 20)  # -1 / sqrt(2 pi)
        '-0.39894228040143267794'
    """
    digits = read_digits(digits, _MOST_DIGITS)
    if activation not in _TRANSFORMS:
        raise ValueError(f"activation must be one of {', '.join(_TRANSFORMS)}, not {activation!r}")
    transform, pole_order = _TRANSFORMS[activation]
    if order < pole_order + exponent:
        raise ValueError(f"the integral diverges: the order must be at least {pole_order + exponent}, not {order}")
    with mp.workdps(digits + GUARD_DIGITS):
        s = private(width)
        if not s > 0:
            raise ValueError(f"width must be positive, not {width}")

        def integrand(w: Any) -> Any:
            # Negative frequencies give the complex conjugate.
            return (transform(w) * mp.mpc(0, -w) ** order).real * mp.exp(-((s * w) ** 2) / 2) / w**exponent / mp.pi

        peak = mp.sqrt(order + 1) / max(s, 0.25)
        return public(integrate(integrand, [peak * k / 2 for k in range(7)] + [mp.inf], digits))
