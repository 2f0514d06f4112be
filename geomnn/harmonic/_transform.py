"""The Helgason-Fourier transform, its inverse, and Plancherel's identity."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._numerics.arguments import ConvergenceWarning, Device, as_tensor, finite, positive
from .._numerics.blocks import blocks
from .._numerics.elementary import distinct_rows, join_parts
from .._numerics.quadrature import Rule
from ..manifolds import SymmetricSpace
from ._black_box import SampledSpectrum
from ._integrals import Rules, inverse, norm
from ._rays import Multiplier, boundary_resolution, direction_resolution, ray_rule
from ._spectrum import KnownSpectrum, Spectrum, ZeroSpectrum
from ._support import Support, locate
from ._target import CheckedTarget, Function, Target, checked_call, require_symmetric

# Several parts of the quadrature each get a tenth of the tolerance.
SAFETY = 10
_MOST_REFINEMENTS = 10
_MOST_WORK = 5e8


def spectrum_of(f: CheckedTarget, support: Support) -> Spectrum:
    if support.size == 0:
        return ZeroSpectrum(f, support)
    transform = f.target.transform
    return SampledSpectrum(f, support) if transform is None else KnownSpectrum(f, support, transform)


class HelgasonTransform:
    """``fhat(lam, u) = int f(x) exp((-i lam + varrho) . <x,u>) dx``.

    Attributes:
        error: An estimate of the largest difference between ``f`` and the function whose transform this is. Values of
            ``fhat(., u)`` have about the same error relative to their largest as ``f`` has relative to its own.
        converged: Whether ``error`` is within the tolerance.
    """

    def __init__(self, spectrum: Spectrum, tol: float) -> None:
        spectrum.vouch(tol / SAFETY)
        self._spectrum = spectrum
        self._accuracy = max(tol / SAFETY, spectrum.floor)
        self.space = spectrum.space
        self.converged = spectrum.floor <= tol / SAFETY
        self.error = tol if self.converged else SAFETY * spectrum.floor

    def __repr__(self) -> str:
        return f"HelgasonTransform({self.space}, error={self.error:.1e}, converged={self.converged})"

    def __call__(self, lam: Any, u: Any) -> Tensor:
        """Complex values at ``(..., rank)`` and ``(..., *boundary_shape)``, whose leading axes broadcast."""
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

    def invert(self, x: Any, multiplier: Multiplier | None = None) -> Tensor:
        """``int int m(lam) fhat(lam,u) exp((i lam + varrho) . <x,u>) p(lam) du dlam``, which is ``f(x)`` for m = 1.

        ``multiplier`` maps ``(n, rank)`` to ``n`` values. The result is real where the mathematics makes it so. The
        quadrature is refined until it settles to ``error`` times the largest ``|m|``, or warns. It also warns if ``m``
        grows so fast that this leaves fewer than eight digits.
        """
        space, spectrum = self.space, self._spectrum
        x = as_tensor(x).detach()
        space.check_point(x)
        batch = x.shape[: x.ndim - len(space.point_shape)]
        points = x.to(spectrum.device, torch.float64).reshape(-1, *space.point_shape)
        radius = float(space.dist(spectrum.support.center, points).max()) if len(points) else 0.0
        span = max(radius, 0.01 * spectrum.support.core) / space._horosphere_spacing * 1.01

        def integral(rules: Rules) -> tuple[Tensor, float]:
            return inverse(spectrum, self._accuracy, rules, points, span, multiplier)

        parts, gain = self._settle("the inversion", integral, radius, folded=multiplier is None)
        if multiplier is not None and gain > 1e3:
            self._warn_if_amplified(multiplier, gain)
        return join_parts(parts).reshape(batch).to(x.device)

    def _warn_if_amplified(self, multiplier: Multiplier, gain: float) -> None:
        """The error sits at the edge of the band, where ``|m|`` is ``gain``; the result comes from its bulk."""
        spectrum, size = self._spectrum, self._spectrum.support.size
        directions = self.space._direction_rule(4, folded=False).nodes.to(spectrum.device)
        tau = torch.linspace(0.02, 1, 50).to(directions) * spectrum.bandwidth(max(size / 100, self._accuracy))
        lam = (tau[:, None, None] * directions).flatten(0, 1)
        bulk = float(checked_call("multiplier", multiplier, lam).abs().max())
        if gain > 1e3 * bulk and self.error * gain > 1e-8 * size * bulk:
            message = (
                f"the multiplier grows to {gain:.1e} where the transform of f ends in rounding, "
                f"so the inversion may be off by {self.error * gain:.1e} or more"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def norm(self) -> float:
        """``sqrt(int int |fhat|^2 p du dlam)``, which by Plancherel's identity is the L2 norm of ``f``."""
        spectrum, size = self._spectrum, self._spectrum.support.size or 1.0

        def integral(rules: Rules) -> tuple[Tensor, float]:
            value = norm(spectrum, self._accuracy, rules, size)
            return value, float(value) / size

        return size * float(self._settle("the norm", integral, spectrum.support.core / 2, folded=True)[0])

    def _settle(
        self, name: str, integral: Callable[[Rules], tuple[Tensor, float]], radius: float, *, folded: bool
    ) -> tuple[Tensor, float]:
        """Refine all three rules together until the value changes by less than ``error`` times its gain."""
        space, spectrum, accuracy = self.space, self._spectrum, self._accuracy
        span = radius / space._horosphere_spacing
        guess = boundary_resolution(spectrum, accuracy, radius, 0.0)
        # In high dimensions a step in resolution is dear, so the steps are short and start below the generous guess.
        growth = min(1.25, 2 ** (1 / space.dim))
        guess *= (growth / 1.25) ** 4.5
        # One boundary point takes calls of f, and other operations that grow with the rank.
        cost = spectrum.calls(accuracy) + 1000 * space.rank**3
        limit = _MOST_WORK * (10 if space.dim - space.rank > 1 else 1)
        work = space._boundary_size(math.ceil(growth * guess)) * cost
        if work > limit and spectrum.floor <= 10 * spectrum.rounding:
            raise ValueError(
                f"{name} out to distance {radius:.3g} from the bulk of f needs about {work:.1e} evaluations, "
                f"past the limit of {limit:.0e}; use nearer points or a larger tol"
            )
        value, change = None, math.inf
        least = direction_resolution(spectrum, accuracy, span)
        for refinement in range(_MOST_REFINEMENTS):
            factor = growth**refinement
            resolution = math.ceil(factor * guess) + refinement
            if refinement > 1 and space._boundary_size(resolution) * cost > limit:
                break
            nodes, weights = space.boundary_rule(resolution).to(spectrum.device)
            boundary = Rule(space._move_boundary(spectrum.support.center, nodes), weights)
            directions = space._direction_rule(
                math.ceil(factor ** (1 / max(space.rank - 1, 1)) * least), folded=folded
            ).to(spectrum.device)
            reach = factor * span + (factor - 1) * spectrum.extent(accuracy)
            previous = value
            value, gain = integral(
                Rules(boundary, directions, ray_rule(spectrum, accuracy, reach, per_efold=6 * factor))
            )
            if previous is not None:
                change = float((value - previous).abs().max()) if value.numel() else 0.0
                if change <= self.error * gain:
                    return value, gain
        warnings.warn(f"{name} settled only to {change:.1e}", ConvergenceWarning, stacklevel=3)
        assert value is not None
        return value, gain


def helgason_transform(
    space: SymmetricSpace, f: Function | Target, *, tol: float | None = None, center: Any = None, device: Device = None
) -> HelgasonTransform:
    """The Helgason-Fourier transform of a smooth decaying function.

    A black box is integrated over horospheres, on a grid fitted to its support and bandwidth; ``fhat(., u)`` is the
    Euclidean Fourier transform of those integrals. A ``Target`` with a known transform is taken at its word. The
    support is found by probing, so a narrow feature far from the rest of ``f`` can be missed; transform it on its own.

    Args:
        tol: The absolute error allowed in ``f``. The default is 2e-14 of the size of ``f`` in dimension 2, 1e-12 in
            3 and 1e-10 above, or as near as its rounding noise permits, and up to 100 times more for a slow tail.
        center: Where to start looking for ``f``, if it is narrow and far from the origin.
    """
    space = require_symmetric(space)
    tol = None if tol is None else positive("tol", tol)
    checked = CheckedTarget(space, f)
    support = locate(checked, space._center(center, device), space._length_scale)
    spectrum = spectrum_of(checked, support)
    if support.size == 0:
        message = "f is zero wherever it was probed; if it is not the zero function, say where it lives with center="
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    default = max((2e-14 if space.dim <= 2 else 1e-12 if space.dim == 3 else 1e-10) * support.size, 1e-300)
    default = max(default, 1.01 * SAFETY * spectrum.rounding, min(1.01 * SAFETY * spectrum.cutoff, 100 * default))
    transform = HelgasonTransform(spectrum, default if tol is None else tol)
    if not transform.converged:
        message = f"the transform is accurate only to about {transform.error:.1e}: {spectrum.obstacle()}"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return transform
