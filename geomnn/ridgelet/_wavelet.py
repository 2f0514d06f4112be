"""The wavelet ``rho``, given by its Fourier transform."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.elementary import cis
from .._numerics.quadrature import frequency_rule
from .._util.arguments import ConvergenceWarning, as_tensor, finite, positive, whole

_HIGHEST_ORDER = 100
_MOST_FREQUENCIES = 1_000_000

# All these are empirical.
# A transform is surveyed at so many frequencies in each of so many octaves on either side of one.
_PER_OCTAVE, _OCTAVES = 32, 40
# Its band ends where it has fallen to this share of its largest value, which must be within this multiple of its peak.
_NEGLIGIBLE, _WIDEST_BAND = 1e-16, 200
# Its order is measured this many octaves below its peak, and to within this.
_ORDER_OCTAVES, _ORDER_SLACK = 12, 0.1
# A part of it counts as rounding below this share, and so does a wave in log(w) below the second.
_STRAY, _NEGLIGIBLE_WAVE = 1e-10, 1e-14
# It is not smooth if the shortest waves that its samples hold exceed this share.
_ROUGH = 1e-11


class Wavelet:
    """A real even or odd function ``rho``, given by ``rho#(w) = int rho(z) exp(-i w z) dz``.

    The declared order and parity are held against the transform, and a mistake in either is a ``ValueError``. A high
    order gives far smaller networks, since cutting the scales at ``A`` costs about ``A^-order``.

    Args:
        fourier: ``rho#``, elementwise on tensors. It is real if ``rho`` is even, and imaginary if it is odd. It must
            fall to rounding within 200 times the frequency of its peak. Unless it is smooth away from zero, ``rho``
            decays slowly, and a ``ConvergenceWarning`` says so.
        order: The ``n`` in ``|rho#(w)| ~ |w|^n`` near zero, rounded down; at most 100. For a transform that vanishes
            faster than every power, a large ``n`` such as 30.
        parity: ``"even"`` or ``"odd"``.

    Example:
        >>> rho = gm.Wavelet(lambda w: w**12 * torch.exp(-(w**4) / 4), order=12, parity="even")
        >>> round(gm.pairing("relu", rho, rank=1), 6)
        -3.385138
    """

    order: int

    def __init__(self, fourier: Callable[[Tensor], Tensor], order: int, parity: str) -> None:
        if not callable(fourier):
            raise TypeError(f"fourier must be a function of tensors, not {fourier!r}")
        if parity not in ("even", "odd"):
            raise ValueError(f'parity must be "even" or "odd", not {parity!r}')
        self._function, self.order, self._parity = fourier, _read_order(order), parity
        w, size = self._survey()
        top = int((w * size).argmax())
        self._slope = self._measure_order(size[:top])
        self._lowest = float(w[0])
        self._band = float(w[top]), float(w[int((size > _NEGLIGIBLE * size.max()).nonzero()[-1]) + 1])
        self._check_parity(log_frequencies(self, 1 / 16)[:160])
        # The highest frequency of rho# as a function of log(w).
        w = log_frequencies(self, 1 / 256)
        waves = torch.fft.rfft(w * torch.view_as_real(self.fourier(w)).sum(-1)).abs()
        self._cycles = int((waves > _NEGLIGIBLE_WAVE * waves.max()).nonzero()[-1]) * 256 / len(w)
        if (roughness := float(waves[-len(waves) // 8 :].max() / waves.max())) > _ROUGH:
            message = (
                f"the wavelet's fourier is not smooth, or its band is very narrow: rho and its ridgelet transforms may "
                f"be off by {roughness:.0e} of their size or more; the errors of networks are still measured"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

    def _given(self, w: Tensor) -> Tensor:
        with torch.no_grad():
            values = self._function(w.flatten().clone())
        if not isinstance(values, Tensor) or values.shape != (w.numel(),):
            raise ValueError("the wavelet's fourier must map a tensor of frequencies to a tensor of the same shape")
        return values.to(w.device, torch.complex128).view(w.shape)

    def _survey(self) -> tuple[Tensor, Tensor]:
        """Frequencies, and ``|rho#|``. A formula may overflow far from its band, and the frequencies end there."""
        steps = _PER_OCTAVE * _OCTAVES
        w = 2 ** (torch.arange(-steps, steps + 1, dtype=torch.float64) / _PER_OCTAVE)
        size = self._given(w).abs()
        is_finite = size.isfinite()
        if not size[is_finite].any():
            raise ValueError("the wavelet's fourier is zero or not finite at every frequency")
        stretch = (~is_finite).cumsum(0)
        kept = is_finite & (stretch == stretch[torch.where(is_finite, w * size, 0).argmax()])
        w, size = w[kept], size[kept]
        beyond = w >= min(_WIDEST_BAND * float(w[(w * size).argmax()]), float(w[-1]))
        if (left := float(size[beyond].max() / size.max())) > _NEGLIGIBLE:
            raise ValueError(
                f"the wavelet's fourier must stay finite and fall to {_NEGLIGIBLE:.0e} of its largest value within "
                f"{_WIDEST_BAND} times the frequency of its peak, but it is {left:.1e} of it "
                f"at or past w = {float(w[beyond][0]):.3g}"
            )
        return w, size

    def _measure_order(self, size: Tensor) -> float:
        """The slope of ``log |rho#|`` over two octaves below the peak. The declared order must agree with it."""
        size = size[-_ORDER_OCTAVES * _PER_OCTAVE :: _PER_OCTAVE]
        size = size[size > 1e-290]
        if len(size) < 4:
            return _HIGHEST_ORDER
        slope, next_slope = size[:3].log2().diff().tolist()
        is_power = abs(slope - next_slope) < _ORDER_SLACK
        if slope < self.order - _ORDER_SLACK or (is_power and slope >= self.order + 1 - _ORDER_SLACK):
            raise ValueError(
                f"the wavelet is declared of order {self.order}, but its fourier vanishes at zero to the order "
                f"{round(slope, 1) + 0:g}"
            )
        return min(round(slope, 2), _HIGHEST_ORDER)

    def _check_parity(self, w: Tensor) -> None:
        right, left = self._given(w), self._given(-w)
        allowed = _STRAY * float(right.abs().max())
        is_even, is_odd = (bool((part.abs() <= allowed).all()) for part in (right - left, right + left))
        if not (is_even if self.parity == "even" else is_odd):
            found = "even" if is_even else "odd" if is_odd else "neither even nor odd; |w| may be meant in it for w"
            raise ValueError(f"the wavelet's parity is declared {self.parity}, but its fourier is {found}")
        if float((right - left.conj()).abs().max()) > allowed:
            kind = "real" if is_even else "imaginary"
            raise ValueError(
                f"a real wavelet of {self.parity} parity has a fourier that is {kind}, and this one is not; "
                "a factor 1j may be missing"
            )

    def __repr__(self) -> str:
        return f"Wavelet(order={self.order}, parity={self.parity!r}, peak={self._peak:.3g})"

    def __call__(self, z: Any) -> Tensor:
        """Compute ``rho(z)`` for each entry of ``z``, by inverting the transform."""
        given = as_tensor(z, name="z")
        z = finite("z", given, ()).flatten()
        reach = self._extent + (float(z.detach().abs().max()) if len(z) else 0.0)
        if reach * self._band_edge / (2 * math.pi) > _MOST_FREQUENCIES:
            raise ValueError(f"z = {reach:.3g} is too far out for the wavelet's transform to be inverted")
        w, weights = frequency_rule(0.1 / reach, self._band_edge, self._per_efold, reach / (2 * math.pi)).to(z.device)
        kernel = weights / math.pi * self.fourier(w)
        parts = [(cis(z[block].outer(w)) @ kernel).real for block in blocks(len(z), len(w), z.device)]
        return torch.cat([z[:0], *parts]).view(given.shape).to(given.dtype)

    def fourier(self, w: Any) -> Tensor:
        """Compute ``rho#(w)`` for each entry of ``w``, as a complex tensor."""
        w = as_tensor(w, name="w").double()
        inside = w.abs().clamp(self._lowest, self._band_edge)
        values = self._given(inside) * (w.abs() / inside).clamp(max=1) ** self.order * (w.abs() <= self._band_edge)
        return values.real + 0j if self.parity == "even" else 1j * (values.imag * w.sign())

    @property
    def parity(self) -> str:
        """``"even"`` or ``"odd"``."""
        return self._parity

    @property
    def _true_order(self) -> float:
        """The order as measured. It need not be whole, and can be far above the declared one."""
        return max(self._slope, self.order)

    @property
    def _peak(self) -> float:
        """The frequency about which ``rho#`` is concentrated."""
        return self._band[0]

    @property
    def _band_edge(self) -> float:
        """The frequency beyond which ``rho#`` is below rounding."""
        return self._band[1]

    @property
    def _extent(self) -> float:
        """The ``|z|`` beyond which ``rho`` is below rounding, but for a tail that its lowest frequencies cause."""
        return 2 * math.pi * self._per_efold / self._peak

    @property
    def _per_efold(self) -> float:
        """The nodes in each e-fold of ``w`` that resolve ``rho#``."""
        return max(self._cycles, 6.0)


@dataclass(frozen=True)
class GaussianDerivative(Wavelet):
    """The wavelet ``rho(z) = (d/dz)^order exp(-z^2 / (2 width^2)) / (width sqrt(2 pi))``.

    Its transform is ``rho#(w) = (i w)^order exp(-width^2 w^2 / 2)``, and its parity that of ``order``.

    Attributes:
        order: The number of derivatives; at most 100.
        width: The standard deviation of the normal density.

    Example:
        >>> rho = gm.GaussianDerivative(2, 1.0)
        >>> rho(torch.tensor([0.0, 2.0]))  # (z^2 - 1) times the normal density
        tensor([-0.3989,  0.1620])
    """

    order: int
    width: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "order", _read_order(self.order))
        object.__setattr__(self, "width", positive("width", self.width))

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
    def _true_order(self) -> float:
        return self.order

    @property
    def _peak(self) -> float:
        return math.sqrt(max(self.order, 1)) / self.width

    @property
    def _band_edge(self) -> float:
        return self._peak + (7.5 if self.order >= 8 else 9.2) / self.width

    @property
    def _extent(self) -> float:
        return self.width * (math.sqrt(self.order) / 1.6 + 8.6)

    @property
    def _per_efold(self) -> float:
        return 6 + math.sqrt(self.order)


def _read_order(order: Any) -> int:
    if (order := whole("order", order, 0)) > _HIGHEST_ORDER:
        raise ValueError(f"order must be at most {_HIGHEST_ORDER}, not {order}")
    return order


def require_wavelet(rho: Any) -> None:
    if not isinstance(rho, Wavelet):
        raise TypeError(f"rho must be a geomnn.GaussianDerivative or a geomnn.Wavelet, not {rho!r}")


def log_frequencies(rho: Wavelet, step: float) -> Tensor:
    """Frequencies a factor ``exp(step)`` apart that cover the wavelet's band."""
    return rho._band_edge * torch.exp(-step * torch.arange(1, math.ceil(42 / step), dtype=torch.float64))
