"""The transform of a function of the distance, on a space of rank one. It needs no grid on the boundary."""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._util.arguments import ConvergenceWarning, Device, finite, first_row, positive, row_name
from ..manifolds import RootSystem, SymmetricSpace
from ._multiplier import Multiplier, read_breakpoints
from ._radial_profile import Profile
from ._radial_spectrum import LARGEST_PHASE, RadialSpectrum
from ._target import checked_call

# Here the rounding of g, focused at the origin, is about as large as g.
_LARGEST_DIM = 128
# Relative to the size of g: the default tolerance, and the error at which a wider band would gain nothing.
_TOLERANCE, _ROUNDING = 1e-10, 1e-13
# The bands that are tried, times the radius of g.
_PHASES = (128, 256, 512, 1024, 2048, 4096)
# The error is measured at finitely many points, and may be this many times as large between them.
_SAFETY = 2.0
# Why an inversion misses its tolerance, if that of g itself does not.
_AMPLIFIED = (
    "the multiplier magnifies the transform's rounding, or is itself too rough; damp it at high frequencies, give its "
    "singularities as breakpoints=, or pass a larger tol to spherical_transform"
)


class SphericalTransform:
    """``ghat(lam) = int g(d(o,x)) phi_lam(x) dx``, which ``spherical_transform`` returns.

    It is the Helgason-Fourier transform of ``g(d(o,x))``, at every boundary point. No result carries a gradient.

    Args:
        space, g, tol, device: Those of ``spherical_transform``, which also checks them and warns.

    Attributes:
        error: About the largest difference between ``g`` and ``invert``, measured at some thousands of distances.
        converged: Whether ``error`` is within the tolerance.
        value_error: About the error of the values of ``ghat``, relative to their largest. It can be small where
            ``error`` is not, as for a ``g`` with a jump.
        probed: How far out ``g`` was sampled, at distances at most 0.3 % apart. Both errors know nothing of the rest.

    Example:
        >>> ghat = gm.spherical_transform(gm.Euclidean(3), lambda r: torch.exp(-(r**2)))
        >>> ghat([0.0, 2.0])  # pi^(3/2) exp(-lam^2 / 4)
        tensor([5.5683, 2.0485], dtype=torch.float64)
    """

    def __init__(
        self, space: SymmetricSpace | RootSystem, g: Callable[[Tensor], Tensor], tol: float | None, device: torch.device
    ) -> None:
        self.space = space
        self._device = device
        self._spacing = 1.0 if isinstance(space, RootSystem) else space.largest_distance(1.0)
        root = space._rank_one()
        self._dim = root.dim
        self._geometry = (root, self._spacing)
        self._profile = profile = Profile(root, g, device)
        self.probed = profile.probed
        self._tol = _TOLERANCE * profile.size if tol is None else tol
        self._spectrum: RadialSpectrum | None = None
        self.error = self.value_error = 0.0
        for phase in _PHASES if profile.size else ():
            spectrum = RadialSpectrum(root, profile, phase)
            residual = spectrum.residual()
            error = _SAFETY * residual * profile.size
            # Where the inversion diverges at the origin, the widest band still serves a decaying multiplier best.
            if self._spectrum is None or not self._spectrum.is_complete or error < self.error:
                self._spectrum, self.error, self.value_error = spectrum, error, spectrum.value_error
            floor = max(_ROUNDING, 10 * profile.noise) * max(spectrum.cancellation, 1)
            is_settled = spectrum.is_complete and (error <= self._tol or residual <= floor)
            if is_settled or (tol is not None and error <= tol):
                break
        self.converged = self.error <= self._tol

    def __repr__(self) -> str:
        return (
            f"SphericalTransform({self.space}, error={self.error:.1e}, converged={self.converged}, "
            f"value_error={self.value_error:.1e}, probed={self.probed:.3g})"
        )

    def __call__(self, lam: Any) -> Tensor:
        """The values at ``lam``, of shape ``(..., 1)`` or without that axis. They are real if ``g`` is."""
        lam = finite("lam", lam, ()).detach()
        lam = lam[..., 0] if lam.shape[-1:] == (1,) else lam
        values = torch.zeros(lam.numel(), dtype=self._profile.dtype)
        if (spectrum := self._spectrum) is None:
            return values.view(lam.shape).to(lam.device)
        frequencies = lam.cpu().flatten().abs() * (spectrum.unit / self._spacing)
        inside = frequencies <= spectrum.band
        values[inside] = spectrum.interpolate(frequencies[inside])
        if not inside.all() and not (spectrum.is_complete and self.converged):
            if frequencies.max() * spectrum.radius > LARGEST_PHASE:
                limit = LARGEST_PHASE / self._profile.radius * self._spacing
                raise ValueError(
                    f"lam is limited to {limit:.3g} for this g, which reaches out to distance "
                    f"{self._profile.radius:.3g}; a g whose tail ends sooner allows more"
                )
            values[~inside] = spectrum.integrate(frequencies[~inside])
        # The unit is a power of two, whose own power may be out of range where the values are not.
        mantissa, exponent = math.frexp(self._profile.size)
        exponent += self._dim * round(math.log2(spectrum.unit))
        for part in (exponent // 2, exponent - exponent // 2):
            values = values * 2.0 ** min(part, 1023)
        return (mantissa * values).view(lam.shape).to(lam.device)

    def invert(self, distance: Any, multiplier: Multiplier | None = None, *, breakpoints: Any = None) -> Tensor:
        """``int m(lam) ghat(lam) phi_lam(distance) p(lam) dlam`` over the whole line, which is ``g`` for m = 1.

        The error allowed is the tolerance times the mean of ``|m|`` over the spectrum of ``g``. A larger one is a
        ConvergenceWarning that estimates it.

        Args:
            distance: Distances from the centre, of any shape, which is also that of the result.
            multiplier: ``m``, which maps ``(n, 1)`` to ``n`` values. It may be another transform, for a convolution. It
                is sampled at about 1e-5 of the bandwidth of ``g``.
            breakpoints: Values of ``|lam|`` at which ``m`` has a singularity, or a narrower window than that.

        Returns:
            A tensor of the shape of ``distance``.
        """
        distance = finite("distance", distance, ()).detach()
        if (row := first_row(distance < 0)) is not None:
            raise ValueError(f"{row_name('distance', row)} is negative")
        if multiplier is None and breakpoints is not None:
            raise ValueError("breakpoints describe a multiplier, but none is given")
        if isinstance(multiplier, SphericalTransform) and multiplier._geometry != self._geometry:
            raise ValueError(f"the multiplier is a transform on {multiplier.space}, and this one is on {self.space}")
        breakpoints = read_breakpoints(breakpoints)
        r = distance.cpu().flatten()
        # Past its radius g is zero, unless a multiplier spreads it.
        near = r <= (self._profile.radius if multiplier is None else math.inf)
        if (spectrum := self._spectrum) is None or not near.any():
            return torch.zeros_like(distance, dtype=self._profile.dtype)

        stretch, size = self._spacing / spectrum.unit, self._profile.size
        even = None if multiplier is None else functools.partial(_even_part, multiplier, stretch, self._device)
        inverse = spectrum.invert(r[near] / spectrum.unit, even, breakpoints / stretch)
        error = 0.0 if multiplier is None else inverse.error * size
        if not self.converged:
            error += self.error * inverse.last_gain
        if not inverse.gain:
            remark = (
                f"the multiplier is zero wherever it was sampled, up to |lam| = {spectrum.band * stretch:.3g} where "
                "the transform of g ends; if it has a narrow window below that, say where with breakpoints="
            )
            warnings.warn(remark, ConvergenceWarning, stacklevel=2)
        elif error > self._tol * max(inverse.gain, float(inverse.values.abs().max())):
            cause = _AMPLIFIED if self.converged else self._cause(spectrum)
            remark = f"the inversion is accurate only to about {error:.1e}, because {cause}"
            warnings.warn(remark, ConvergenceWarning, stacklevel=2)
        values = inverse.values.new_zeros(len(r)).index_put_((near,), size * inverse.values)
        return values.view(distance.shape).to(distance.device)

    def _remark(self) -> str | None:
        """What the caller should be warned of."""
        if (spectrum := self._spectrum) is None:
            return f"g is zero wherever it was probed, out to distance {self.probed:.3g}"
        if self.converged and not self._is_cut_short():
            return None
        accuracy = "is accurate to" if self.error < self._profile.size else "may have no correct digit: it errs by"
        return (
            f"the inverse {accuracy} about {self.error:.1e}, and the transform is accurate to {self.value_error:.1e} "
            f"of its largest value: {self._cause(spectrum)}"
        )

    def _is_cut_short(self) -> bool:
        return self._profile.tail > self._tol / self._profile.size

    def _cause(self, spectrum: RadialSpectrum) -> str:
        """Why the tolerance was missed, and the way out."""
        if self._is_cut_short():
            return "g decays too slowly to be followed to its end; multiply it by a wide Gaussian, or pass a larger tol"
        if not spectrum.is_complete:
            return (
                "g is not smooth as an even function, or has too long a tail for its finest detail; smooth it, or "
                "invert under a multiplier that decays"
            )
        if self._profile.noise > _ROUNDING:
            return (
                f"the values of g have a relative noise of about {self._profile.noise:.0e}; compute them in float64, "
                "or pass a larger tol"
            )
        if spectrum.cancellation > _TOLERANCE / _ROUNDING:
            return (
                f"terms of the inversion integral {spectrum.cancellation:.0e} times as large as g must cancel, which "
                "magnifies the transform's rounding; in this dimension use a narrower or smoother g, or pass a "
                "larger tol"
            )
        return "rounding leaves that much; if g has parts of very different widths, transform each on its own"


def _even_part(multiplier: Multiplier, stretch: float, device: torch.device, lam: Tensor) -> Tensor:
    """The rest of the integrand is even, so the odd part of a multiplier adds nothing."""

    def flattened(both: Tensor) -> Any:
        values = multiplier(both)
        return values[:, 0] if isinstance(values, Tensor) and values.shape == both.shape else values

    both = stretch * torch.cat([lam, -lam])[:, None].to(device)
    return checked_call("multiplier", flattened if callable(multiplier) else multiplier, both).view(2, -1).mean(0).cpu()


def spherical_transform(
    space: SymmetricSpace | RootSystem,
    g: Callable[[Tensor], Tensor],
    *,
    tol: float | None = None,
    device: Device = None,
) -> SphericalTransform:
    """The transform ``ghat(lam) = int g(d(o,x)) phi_lam(x) dx`` of a radial function, where ``phi`` is spherical.

    It is an integral over the distance alone, so its cost hardly depends on the dimension.

    Args:
        space: A symmetric space of rank one and dimension at most 128, or just its ``RootSystem``.
        g: Maps a tensor of ``n`` positive distances to ``n`` real or complex values. It must fall faster than
            ``exp(-varrho distance)``, and the inversion needs it to be smooth as an even function.
        tol: The absolute error allowed in ``g``. The default is 1e-10 of its size, and goes on to rounding if it can.
        device: Where ``g`` and multipliers are called. The sums are small, and run on the CPU.

    Returns:
        A ``SphericalTransform``. If it misses ``tol``, it comes with a ``ConvergenceWarning`` that names the cause.

    Example:
        >>> octonionic = gm.RootSystem([[1.0], [2.0]], [8, 7])
        >>> ghat = gm.spherical_transform(octonionic, lambda r: r.cosh() ** -24)
        >>> ghat.invert([0.0, 0.25])
        tensor([1.0000, 0.4760], dtype=torch.float64)
    """
    if not isinstance(space, SymmetricSpace | RootSystem):
        raise TypeError(f"space must be a symmetric space or a geomnn.RootSystem, not {space!r}")
    if space.rank > 1:
        raise ValueError(
            f"the spherical transform needs rank one, and {space} has rank {space.rank}, where a radial function "
            "depends on more than the distance; use geomnn.helgason_transform"
        )
    if space.dim > _LARGEST_DIM:
        raise ValueError(f"the spherical transform is limited to dimension {_LARGEST_DIM}, and {space} has {space.dim}")
    tol = None if tol is None else positive("tol", tol)
    frozen = space if isinstance(space, RootSystem) else space._frozen()
    transform = SphericalTransform(frozen, g, tol, torch.device(device or "cpu"))
    if (remark := transform._remark()) is not None:
        warnings.warn(remark, ConvergenceWarning, stacklevel=2)
    return transform
