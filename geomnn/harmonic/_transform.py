"""The Helgason-Fourier transform, its inverse, and Plancherel's identity."""

import math
import warnings
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.elementary import distinct_rows, join_parts
from .._util.arguments import ConvergenceWarning, Device, as_tensor, finite, positive
from ..manifolds import SymmetricSpace
from ._ball import read_landmarks
from ._integrals import inverse, norm
from ._limits import ERROR_SOURCES, Tolerance, check_dimension, default_tolerance, require_symmetric
from ._multiplier import Multiplier, MultiplierRule, read_breakpoints
from ._refinement import Integral, refine
from ._spectrum import Spectrum
from ._support import locate
from ._survey import Survey, spectrum_of
from ._target import CheckedTarget, Function, Target


class HelgasonTransform:
    """``fhat(lam, u) = int f(x) exp((-i lam + varrho) . <x,u>) dx``, which ``helgason_transform`` returns.

    Here ``lam`` is a frequency, ``u`` a boundary point, and ``<x,u>`` the space's ``composite_distance``. Call the
    object for values of ``fhat``. No result carries a gradient.

    Args:
        survey, spectrum, tol: Internal. Get a transform from ``helgason_transform``.

    Attributes:
        error: An estimate of the largest difference between ``f`` and the function whose transform this is. Values of
            ``fhat(., u)`` have about the same error relative to their largest as ``f`` has relative to its own.
        converged: Whether ``error`` is within the tolerance.
        probed: How far from the middle of ``f`` it was probed. ``error`` knows nothing of what lies beyond.
        resolution: About the width of the widest feature that could have been missed within that distance.
        bulk, bulk_resolution: The radius of the ball that was scanned densely, and the resolution there.
        calls: The number of points at which ``f`` has been evaluated so far, all searches included. With a polar grid
            it is final; with horospherical grids it grows with every new boundary point.

    Example:
        >>> plane = gm.Euclidean(2)
        >>> fhat = gm.helgason_transform(plane, lambda x: torch.exp(-x.square().sum(-1)), tol=1e-8)
        >>> fhat([[0.0], [2.0]], [1.0, 0.0]).real  # pi exp(-lam^2 / 4)
        tensor([3.1416, 1.1557], dtype=torch.float64)
        >>> round(fhat.norm(), 4)  # sqrt(pi / 2)
        1.2533
    """

    def __init__(self, survey: Survey, spectrum: Spectrum, tol: float) -> None:
        spectrum.estimate_cautiously(tol / ERROR_SOURCES)
        self._spectrum = spectrum
        self._parts = spectrum.parts
        self._accuracy = max(tol / ERROR_SOURCES, spectrum.floor)
        # A bump far from the centre shows in a narrow beam of boundary points, which a rule has to resolve.
        self._farthest_bump = survey.farthest_bump(spectrum, tol) if len(self._parts) == 1 else 0.0
        self.space = spectrum.space
        self.resolution, self.probed, self.bulk_resolution, self.bulk = survey.coverage
        self.error = max(tol, ERROR_SOURCES * spectrum.floor) if spectrum.floor > tol / ERROR_SOURCES else tol
        self._obstacle = spectrum.obstacle()
        lost, place = survey.lost(self._parts, self._accuracy)
        if lost > max(self.error, ERROR_SOURCES * spectrum.noise_floor):
            self.error = lost
            self._obstacle = (
                f"f has a feature at {place.tolist()} that is too narrow, or too far from the rest, for the grid; "
                "transform it on its own, with center="
            )
        self.converged = self.error <= tol

    @property
    def calls(self) -> int:
        return self._spectrum.f.calls

    @property
    def _allowed(self) -> float:
        """The error to which integrals of the transform are refined."""
        return self.error

    def _summary(self) -> str:
        return (
            f"error={self.error:.1e}, converged={self.converged}, resolution={self.resolution:.2g} out to "
            f"probed={self.probed:.3g}, and {self.bulk_resolution:.2g} out to {self.bulk:.2g}"
        )

    def __repr__(self) -> str:
        return f"HelgasonTransform({self.space}, {self._summary()})"

    def __call__(self, lam: Any, u: Any) -> Tensor:
        """Compute ``fhat(lam, u)``. The leading axes of the arguments broadcast.

        Args:
            lam: Frequencies, of shape ``(..., rank)``.
            u: Boundary points, of shape ``(..., *boundary_shape)``.

        Returns:
            A complex128 tensor of shape ``(...)``.
        """
        space, device = self.space, self._spectrum.device
        space.check_boundary(u)
        home = lam.device if isinstance(lam, Tensor) else device
        lam = finite("lam", lam, (space.rank,), device).detach()
        u = finite("u", u, space.boundary_shape, device).detach()
        batch = torch.broadcast_shapes(lam.shape[:-1], u.shape[: -len(space.boundary_shape)])
        values = lam.new_zeros(batch.numel(), dtype=torch.complex128)
        if len(values):
            frequencies, label = distinct_rows(lam.reshape(-1, space.rank))
            label = label.view(lam.shape[:-1]).expand(batch).flatten()
            for table, members, rows in self._spectrum.by_direction(u, batch, self._accuracy):
                used, columns = label[members].unique(return_inverse=True)
                for block in blocks(len(used), int(rows.max()) + 1, device):
                    chosen = (columns >= block.start) & (columns < block.stop)
                    tabled = table(frequencies[used[block]])
                    values[members[chosen]] = tabled[rows[chosen], columns[chosen] - block.start]
        return values.view(batch).to(home)

    def invert(self, x: Any, multiplier: Multiplier | None = None, *, breakpoints: Any = None) -> Tensor:
        """``int int m(lam) fhat(lam,u) exp((i lam + varrho) . <x,u>) p(lam) du dlam``, which is ``f(x)`` for m = 1.

        The quadrature is refined until it settles to ``error`` times the size of ``m``, or warns with an estimate of
        its error. The rounding of ``lam`` in a narrow window, or that of ``fhat`` under a growing ``m``, can cost
        more. That is a warning if it leaves fewer than eight digits.

        Args:
            x: Points, of shape ``(..., *point_shape)``.
            multiplier: ``m``, which maps ``(n, rank)`` to ``n`` values. It is scanned for windows and jumps, in rank
                one at about 1e-5 of the bandwidth of ``f`` and in higher ranks at about 1e-3.
            breakpoints: Values of ``|lam|`` at which ``m`` has a jump, a singularity or a narrower window than that.

        Returns:
            A tensor of shape ``(...)``. It is real where the mathematics makes it so.

        Example:
            >>> plane = gm.Euclidean(2)
            >>> fhat = gm.helgason_transform(plane, lambda x: torch.exp(-x.square().sum(-1)), tol=1e-8)
            >>> fhat.invert([[0.0, 0.0]], lambda lam: -lam.square().sum(-1))  # the Laplacian of f
            tensor([-4.0000], dtype=torch.float64)
        """
        space = self.space
        x = as_tensor(x, name="x").detach()
        space.check_point(x)
        if multiplier is None and breakpoints is not None:
            raise ValueError("breakpoints describe a multiplier, but none is given")
        breakpoints = read_breakpoints(breakpoints)
        batch = x.shape[: x.ndim - len(space.point_shape)]
        points = x.to(self._spectrum.device, torch.float64).reshape(-1, *space.point_shape)
        total, remarks = points.new_zeros(len(points)), []
        for part in self._parts:
            distance = space.dist(part.support.center, points)
            # Outside its own support a part is zero, unless a multiplier spreads it.
            spreads = multiplier is not None or len(self._parts) == 1
            near = distance <= (math.inf if spreads else space.largest_distance(part.extent(self._accuracy)))
            radius = max(distance[near].tolist(), default=0.0)
            values, found = self._invert(part, points[near], radius, multiplier, breakpoints)
            total = total + values.new_zeros(len(points)).index_put_((near,), values)
            remarks += found
        for remark in dict.fromkeys(remarks):
            warnings.warn(remark, ConvergenceWarning, stacklevel=2)
        return total.reshape(batch).to(x.device)

    def _invert(
        self, part: Spectrum, points: Tensor, radius: float, multiplier: Multiplier | None, breakpoints: Tensor
    ) -> tuple[Tensor, list[str]]:
        """One part's values at points within ``radius`` of its centre, and the warnings that they call for."""
        accuracy, remarks = self._accuracy, []
        span = self.space.largest_height(max(radius, 0.01 * part.support.core)) * 1.01
        rule = None if multiplier is None else MultiplierRule(part, accuracy, span, multiplier, breakpoints)
        gain, known = (1.0, 0.0) if rule is None else (rule.gain, rule.error)
        integrate = partial(inverse, part, accuracy, points=points, span=span, multiplier=multiplier, gain=gain)
        allowed = self._allowed * gain
        radius = max(radius, self._farthest_bump)
        parts, shortfall = refine("the inversion", part, accuracy, integrate, lambda _: allowed + known, radius, rule)
        # A very narrow window feels the rounding of the frequencies. That is worth a warning from the eighth digit on.
        if shortfall or (rule is not None and 2 * known > max(allowed, 1e-8 * rule.bound)):
            advice = "" if rule is None else "; smooth the multiplier"
            if rule is not None and not len(breakpoints):
                advice += ", or give breakpoints= where it jumps or is narrow"
            remarks.append(f"the inversion settled only to {shortfall + 2 * known:.1e}{advice}")
        if rule is not None and part.support.size > 0:
            remarks += self._multiplier_remarks(part, rule)
        return join_parts(parts), remarks

    def _multiplier_remarks(self, part: Spectrum, rule: MultiplierRule) -> list[str]:
        """The error sits at the edge of the band, where a growing multiplier is largest; the result does not."""
        size, band, gain = part.support.size, part.bandwidth(self._accuracy), rule.gain
        if gain == 0:
            return [
                f"the multiplier is zero wherever it was sampled, up to |lam| = {band:.3g} where the transform of f "
                "ends; if it has a narrow window below that, say where with breakpoints="
            ]
        bulk = rule.gain_up_to(part.bandwidth(max(size / 100, self._accuracy)))
        growing = gain > 1e3 or gain > 1.1 * rule.gain_up_to(0.9 * band) > 0
        if growing and gain > 1e3 * bulk and self._allowed * gain > 1e-8 * size * bulk:
            return [
                f"the multiplier grows to {gain:.1e} where the transform of f ends in rounding, "
                f"so the inversion may be off by {self._allowed * gain:.1e} or more"
            ]
        return []

    def norm(self) -> float:
        """``sqrt(int int |fhat|^2 p du dlam)``, which by Plancherel's identity is the L2 norm of ``f``."""
        # The parts have disjoint supports, so their squared norms add up.
        norms = [self._norm(part) for part in self._parts]
        if shortfall := sum(part.shortfall for part in norms):
            warnings.warn(f"the norm settled only to {shortfall:.1e}", ConvergenceWarning, stacklevel=2)
        return math.hypot(*(float(part.value) for part in norms))

    def _norm(self, part: Spectrum) -> Integral:
        size = part.support.size or 1.0
        integrate = partial(norm, part, self._accuracy, unit=size)
        radius = max(part.support.core / 2, self._farthest_bump)
        value, shortfall = refine(
            "the norm", part, self._accuracy, integrate, lambda value: self._allowed * float(value) / size, radius
        )
        return Integral(size * value, size * shortfall)


class _UnverifiedTransform(HelgasonTransform):
    """It claims no error, and finds its bandwidth when it is first used."""

    def __init__(self, spectrum: Spectrum, tol: float) -> None:
        self._spectrum = spectrum
        self._parts = [spectrum]
        self._tol = tol
        self._farthest_bump = 0.0
        self.space = spectrum.space
        self.probed = spectrum.support.probed
        self.error = self.resolution = self.bulk = self.bulk_resolution = math.nan
        self.converged = False

    @cached_property
    def _accuracy(self) -> float:  # type: ignore[override]
        self._spectrum.estimate_bandwidth(self._tol / ERROR_SOURCES)
        return max(self._tol / ERROR_SOURCES, self._spectrum.floor)

    @property
    def _allowed(self) -> float:
        return ERROR_SOURCES * self._accuracy

    def _summary(self) -> str:
        return f"not verified, probed={self.probed:.3g}"


def helgason_transform(
    space: SymmetricSpace,
    f: Function | Target,
    *,
    tol: float | None = None,
    center: Any = None,
    device: Device = None,
    landmarks: Any = None,
    radius: float | None = None,
    verify: bool = True,
) -> HelgasonTransform:
    """The Helgason-Fourier transform of a smooth decaying function.

    A black box is integrated over horospheres, and ``fhat(., u)`` is the Euclidean Fourier transform of those
    integrals. Where the space allows it, one polar grid fitted to the support and bandwidth of ``f`` serves every
    ``u``. A ``Target`` with a known transform is taken at its word. The support is found by probing, so a narrow
    feature far from the rest of ``f`` can be missed. The result's ``resolution`` and ``probed`` say how narrow and how
    far.

    Args:
        space: A symmetric space of noncompact type, a flat one, or a product of them.
        f: Maps float64 points ``(n, *point_shape)`` to ``n`` values, real or complex. A ``Target`` may carry its
            transform.
        tol: The absolute error allowed in ``f``. The default is 2e-14 of the size of ``f`` in dimension 2, 1e-12 in
            3 and 1e-10 above, and up to 100 times more for a slow tail. Noise in ``f`` raises it, up to 1e-3, with a
            warning if that costs more digits than rounding does.
        center: Where to start looking for ``f``, if it is narrow and far from the origin; of shape ``point_shape``.
        device: Where to compute; by default that of ``center``, or the CPU.
        landmarks: Points ``(k, *point_shape)`` at or near which ``f`` has further bumps or narrow features. Each is
            then either in the transform or in its ``error``.
        radius: The probes are densest this near to ``center``. The default is the space's ``length_scale``.
        verify: False takes fewer probes, and leaves out the wider search and the denser tests on which the estimate of
            the error rests. ``error`` is then NaN, and nothing warns. It is for callers that measure what they build,
            as ``reconstruct`` does.

    Returns:
        A ``HelgasonTransform``, which computes ``fhat(lam, u) = int f(x) exp((-i lam + varrho) . <x,u>) dx``. If it
        misses ``tol``, it comes with a ``ConvergenceWarning`` that names the cause.

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> fhat = gm.helgason_transform(disk, lambda x: (1 - x.square().sum(-1)) ** 4, tol=1e-6)
        >>> fhat.converged, fhat.invert([[0.0, 0.0], [0.5, 0.0]])  # 1 and 0.75^4
        (True, tensor([1.0000, 0.3164], dtype=torch.float64))
    """
    space = require_symmetric(space)
    tol = None if tol is None else positive("tol", tol)
    radius = space.length_scale if radius is None else positive("radius", radius)
    check_dimension(space, f)
    checked = CheckedTarget(space, f)
    center = space._center(center, device)
    landmarks = read_landmarks(space, landmarks, center.device)
    # Empirical: about what rounding leaves in each dimension.
    relative = 2e-14 if space.dim <= 2 else 1e-12 if space.dim == 3 else 1e-10
    if not verify:
        support = locate(checked, center, radius, landmarks, sparing=True)
        tol = tol or relative * support.size or 1e-300
        return _UnverifiedTransform(spectrum_of(checked, support, tol / ERROR_SOURCES), tol)

    survey = Survey(checked, center, radius, landmarks)
    usual = relative * survey.size
    attempts = []
    for spectrum in survey.spectra((tol or usual) / ERROR_SOURCES):
        tolerance = Tolerance(tol) if tol is not None else _default_tolerance(spectrum, usual, survey.size)
        attempts.append((HelgasonTransform(survey, spectrum, tolerance.value), tolerance.remark))
        if attempts[-1][0].converged:
            break
    transform, remark = min(attempts, key=lambda attempt: attempt[0].error)
    if not transform.converged:
        remark = f"the transform is accurate only to about {transform.error:.1e}: {transform._obstacle}"
    elif survey.size == 0:
        remark = (
            f"f is zero wherever it was probed, out to distance {transform.probed:.3g}; "
            "if it is not the zero function, say where it lives with center= or landmarks="
        )
    if remark is not None:
        warnings.warn(remark, ConvergenceWarning, stacklevel=2)
    return transform


def _default_tolerance(spectrum: Spectrum, usual: float, size: float) -> Tolerance:
    usual = max(usual, min(1.01 * ERROR_SOURCES * spectrum.tail_floor, 100 * usual))
    noisiest = max(spectrum.parts, key=lambda part: part.noise_floor)
    return default_tolerance(usual, 1.01 * ERROR_SOURCES * spectrum.noise_floor, size, noisiest.support)
