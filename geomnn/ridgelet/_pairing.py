"""The scalar product of an activation and a wavelet, what can be wrong with a pair, and the default wavelet."""

import math
import warnings
from typing import NamedTuple

import torch
from torch import Tensor

from .. import activations
from .._numerics.fourier import NoTransformError, Transform
from .._util.arguments import ConvergenceWarning, whole
from ..activations import Activation, Sigma
from ..harmonic import NotFiniteError, checked_call
from ._wavelet import GaussianDerivative, Wavelet, log_frequencies, require_wavelet

# The order of the default wavelet above the least admissible one. Cutting the scales at A costs about A^-excess.
_EXCESS_ORDER = 17

# All these are empirical.
# A given transform may be refused if it is off by the first share, and is named as a cause of error from the second on.
_WRONG, _INEXACT = 1e-2, 1e-11
# It can explain an error of up to this many times its own.
_AMPLIFICATION = 100
# It may overflow once it has fallen to this share of its size.
_DIED_OUT = 1e-30
# The default wavelet's peak is lowered, by these factors, until the pairing is this share of the integral of moduli.
_LOWER_PEAKS, _LEAST_COHERENCE = [2 ** (-step / 4) for step in range(32)], 0.35
# The parts of an activation without parity are compared at this multiple of the peak.
_COMPARED_AT = 10
# Past this multiple of the band's edge, frequencies that are within this factor count as one.
_FAR, _FAR_STEP = 16, 1.01


def fourier(activation: Activation, w: Tensor) -> Tensor:
    """``sigma#`` at any shape of frequencies, checked."""
    if not isinstance(activation.fourier, Transform):
        return _given_fourier(activation, w.flatten()).view(w.shape)
    try:
        return activation.fourier(w)
    except NoTransformError as error:
        raise NoTransformError(
            f"the activation {activation.name} {error}, so its values give no Fourier transform; it works in "
            'approximate with a method that takes none, such as "auto"'
        ) from None


def _given_fourier(activation: Activation, w: Tensor) -> Tensor:
    """A formula such as ``cosh(w) / sinh(w)^2`` overflows long after it has died out, and counts as zero from there."""
    try:
        return checked_call("fourier", activation.fourier, w)
    except NotFiniteError:
        survey = torch.logspace(-5, 8, 261, dtype=torch.float64, device=w.device)
        size = activation.fourier(survey.clone()).abs() * survey**activation.pole_order
        count = int(size.isfinite().cumprod(0).sum())
        if not count or size[count - 1] > _DIED_OUT * size[:count].max():
            raise
        end = float(survey[count - 1])
        return checked_call("fourier", activation.fourier, w.clamp(-end, end)) * (w.abs() <= end)


def _part(values: Tensor, parity: str) -> Tensor:
    """The transform of the even part of a real function is the real part of its own; of the odd, the imaginary."""
    return values.real if parity == "even" else (values + 0j).imag


def response(activation: Activation, rho: Wavelet, w: Tensor) -> Tensor:
    """The even part of ``sigma#(w) conj(rho#(w))`` for ``w > 0``. Both functions are real, so it is the real part."""
    # Below and above these frequencies the product is negligible, and its factors could overflow.
    safe = w.clamp(1e-20 * rho._peak, rho._band_edge)
    return torch.where(w == safe, (fourier(activation, safe) * rho.fourier(safe).conj()).real, 0)


def visible(activation: Activation, rho: Wavelet, w: Tensor) -> Tensor:
    """``|sigma#|`` of the part of ``sigma`` that has the wavelet's parity. The other part cancels in a network."""
    is_far = w > _FAR * rho._band_edge
    steps, label = (w[is_far].log() / math.log(_FAR_STEP)).floor().unique(return_inverse=True)
    near, far = fourier(activation, torch.cat([w[~is_far], _FAR_STEP**steps])).tensor_split([int((~is_far).sum())])
    values = near.new_empty(w.shape)
    values[~is_far], values[is_far] = near, far[label]
    return _part(values, rho.parity).abs()


def pairing(activation: str | Activation | Sigma, rho: Wavelet, rank: int) -> float:
    """``((sigma,rho)) = (1/2pi) int sigma#(w) conj(rho#(w)) |w|^-rank dw``.

    It is zero if the two have opposite parities or ``sigma`` is a polynomial. The poster's exponent is the dimension;
    it has to be the rank.

    Args:
        activation: ``sigma``: a built-in name, an elementwise function of tensors, or an ``Activation``.
        rho: The wavelet.
        rank: The rank of the space.

    Returns:
        The real constant in the reconstruction formula ``S[R[f]] = ((sigma,rho)) f``.

    Raises:
        ValueError: If the integral diverges at zero, which it does for ``order < pole_order + rank``; or if the
            activation was given with a transform, pole order or parity that is not its own.

    Example:
        >>> round(gm.pairing("relu", gm.GaussianDerivative(4, 1.0), rank=1), 6)  # -1 / pi
        -0.31831
    """
    activation = activations.get(activation)
    value = _pairing(activation, rho, rank)
    require_true_transform(activation, rho)
    if (fault := fault_of(activation, rho)).seen > _INEXACT:
        warnings.warn(f"((sigma,rho)) may be off: {fault.description}", ConvergenceWarning, stacklevel=2)
    return value


def _pairing(activation: Activation, rho: Wavelet, rank: int) -> float:
    rank = whole("rank", rank, 1)
    require_wavelet(rho)
    _check_parity(activation, log_frequencies(rho, 0.25))
    if rho.order < activation.pole_order + rank:
        raise ValueError(
            f"the pair is not admissible: ((sigma,rho)) diverges for {activation.name} and a wavelet of order "
            f"{rho.order} in rank {rank}; the order must be at least {activation.pole_order + rank}"
        )
    if (fault := fault_of(activation, rho)).seen == math.inf:
        raise ValueError(fault.description)
    if activation.parity not in (rho.parity, None):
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
    warnings.warn(f"((sigma,rho)) = {value:.6g} settled only to {change:.1e}", ConvergenceWarning, stacklevel=3)
    return value


def _check_parity(activation: Activation, w: Tensor) -> None:
    """A real even function has a real transform, and a real odd one an imaginary transform."""
    values = fourier(activation, w) * w**activation.pole_order + 0j
    stray = values.imag if activation.parity == "even" else values.real
    if activation.parity is not None and float(stray.abs().max()) > 1e-10 * float(values.abs().max()):
        expected = "real" if activation.parity == "even" else "imaginary"
        raise ValueError(f"the activation is declared {activation.parity}, but its fourier is not {expected}")


class Fault(NamedTuple):
    """How far what was given with an activation is from what its values show, relative to its size in the band.

    ``seen`` is for the part of ``sigma`` that the wavelet sees, and ``total`` for all of it. A pole order that is too
    low makes both infinite. ``description`` is empty if nothing at all is wrong.
    """

    seen: float = 0.0
    total: float = 0.0
    description: str = ""


def fault_of(activation: Activation, rho: Wavelet) -> Fault:
    """Hold a transform that was derived by hand against the numerical one, if the function has that."""
    name = activation.name
    if isinstance(activation.fourier, Transform) or activation._is_built_in:
        return Fault()
    w = log_frequencies(rho, 1 / 8)[:48]
    try:
        transform = activations.found_transform(activation.function, name)
        found, noise = transform.estimate(w)
    except (ValueError, RuntimeError):
        return Fault()
    advice = "correct it, or pass the bare function as the activation"
    if (order := transform.shape.order or 0) > activation.pole_order:
        cause = f"the pole_order given with the activation {name} must be {order} for its growth"
        return Fault(math.inf, math.inf, f"{cause}; {advice}")
    given, weights = fourier(activation, w) + 0j, rho.fourier(w).abs()
    size = float((weights * torch.maximum(given.abs(), found.abs())).max()) or 1.0
    seen, errors = (
        weights * (miss.abs() - 100 * noise) / size for miss in (_part(given - found, rho.parity), given - found)
    )
    if float(errors.max()) <= _INEXACT:
        return Fault()
    worst = int(errors.argmax())
    return Fault(
        float(seen.max()),
        float(errors[worst]),
        f"the Fourier transform given as fourier with the activation {name} is wrong by {float(errors[worst]):.1e} of "
        f"its size: at w = {float(w[worst]):.4g} it is {complex(given[worst]):.6g}, where the function's is "
        f"{complex(found[worst]):.6g}; {advice}",
    )


def require_true_transform(activation: Activation, rho: Wavelet, tol: float = 0.0, size: float = 1.0) -> None:
    """Refuse a transform that is plainly wrong, unless ``tol`` allows for that in a function of this ``size``."""
    fault = fault_of(activation, rho)
    if fault.seen > _WRONG and fault.seen * size > tol:
        raise ValueError(fault.description)


def blame_transform(activation: Activation, rho: Wavelet, error: float, size: float) -> str:
    """The mistake in a given transform, if it can explain this ``error`` in a function of this ``size``; else empty."""
    fault = fault_of(activation, rho)
    return fault.description if error <= _AMPLIFICATION * fault.total * size else ""


def pairing_and_moduli(activation: Activation, rho: Wavelet, rank: int) -> tuple[float, float]:
    """The pairing, roughly, and the same integral with the moduli of both transforms."""
    w = log_frequencies(rho, 1 / 32)
    terms = fourier(activation, w) * rho.fourier(w).conj() * w ** (1 - rank) / (32 * math.pi)
    return float(terms.real.sum()), float(terms.abs().sum())


def admissible_pairing(activation: Activation, rho: Wavelet, rank: int) -> float:
    """The pairing, which must not vanish if it is to be divided out."""
    value = _pairing(activation, rho, rank)
    if activation.parity not in (rho.parity, None):
        raise ValueError(
            f"the pair is not admissible: {activation.name} is {activation.parity} and the wavelet, of order "
            f"{rho.order}, is {rho.parity}, so ((sigma,rho)) is zero; use a wavelet of the activation's parity"
        )
    if not (moduli := pairing_and_moduli(activation, rho, rank)[1]):
        raise ValueError(
            "the pair is not admissible: ((sigma,rho)) is zero, as sigma# vanishes in the band of the wavelet. "
            "It does so for every polynomial activation; for any other, use a wider wavelet"
        )
    if abs(value) <= 3e-13 * moduli:
        raise ValueError(
            "the pair is not admissible: ((sigma,rho)) is zero, as sigma# changes sign in the band of the wavelet and "
            "its parts cancel; use a wavelet of another width or order"
        )
    return value


def aliasing(activation: Activation, rho: Wavelet, multiple: float) -> float:
    """About the relative error of a bias step that is ``multiple`` times shorter than the wavelet's own wave."""
    band = rho._peak * torch.linspace(0.8, 1.2, 16, dtype=torch.float64)
    far = multiple * rho._peak * torch.linspace(1, 2, 64, dtype=torch.float64)
    return float(visible(activation, rho, far).max() / visible(activation, rho, band).mean().clamp(min=1e-300))


def _falling_frequency(activation: Activation, parity: str | None) -> float:
    """Where the transform of ``sigma``, or of its part of this parity, has fallen to a fifth, its pole set aside."""
    w = torch.logspace(-5, 5, 401, dtype=torch.float64)
    values = fourier(activation, w)
    strength = (values if parity is None else _part(values, parity)).abs() * w**activation.pole_order
    bulk = float(w[(w * strength >= 0.5 * (w * strength).max()).nonzero()[0]])
    # A kink or a jump has every frequency, and no scale of its own.
    if bulk > w[-1] / 100 or not strength.any():
        return 2.0
    # A pole whose order is no whole number leaves a weaker one, which must not set the level.
    return float(w[(strength >= 0.2 * strength[w >= bulk / 100].max()).nonzero()[-1]])


def peaking_at(order: int, peak: float) -> GaussianDerivative:
    return GaussianDerivative(order, float(f"{math.sqrt(order) / peak:.2g}"))


def _default_order(activation: Activation, rank: int, parity: str | None) -> int:
    order = activation.pole_order + rank + _EXCESS_ORDER
    return order + ((order % 2 == 1) != (parity == "odd"))


def default_wavelet(activation: Activation, rank: int) -> GaussianDerivative:
    """A wavelet of high order that peaks where ``sigma#`` has fallen to a fifth, its pole set aside.

    A higher peak needs smaller scales and so fewer neurons, but larger coefficients that cancel. The peak is lower if
    ``sigma#`` changes sign about there. Of an activation without parity, the wavelet sees the smoother part.
    """

    def coherence(rho: Wavelet) -> float:
        value, moduli = pairing_and_moduli(activation, rho, rank)
        return abs(value) / moduli if moduli else 1.0

    def of_parity(parity: str) -> GaussianDerivative:
        order, peak = _default_order(activation, rank, parity), _falling_frequency(activation, parity)
        wavelets = [peaking_at(order, factor * peak) for factor in _LOWER_PEAKS]
        return next((rho for rho in wavelets if coherence(rho) >= _LEAST_COHERENCE), None) or max(
            wavelets, key=coherence
        )

    if activation.parity is not None:
        return of_parity(activation.parity)
    both = [of_parity("even"), of_parity("odd")]
    far = _COMPARED_AT * max(rho._peak for rho in both)
    return max(both, key=lambda rho: coherence(rho) ** 4 / (aliasing(activation, rho, far / rho._peak) + 1e-8))


def own_frequency(activation: Activation, rank: int) -> float:
    """About two over the length in which ``sigma`` turns, whether or not it has a transform."""
    try:
        peak = _falling_frequency(activation, None)
    except ValueError:
        # For a sine, this ratio of the norms of two derivatives is its frequency.
        z, step = torch.linspace(-8, 8, 16_001, dtype=torch.float64), 1e-3
        slopes = activation(z).diff()
        ratio = float(slopes.diff().norm() / slopes.norm()) / step
        return ratio if 0 < ratio < math.inf else 1.0
    return peaking_at(_default_order(activation, rank, activation.parity), peak)._peak
