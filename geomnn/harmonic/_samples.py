"""A smooth decaying function from scattered values, as a sum of heat kernels.

1. Kernel ridge regression, with the time and the ridge of greatest marginal likelihood.
2. Its prior is the same everywhere, so it follows the noise where the function is flat. A sparse regression on the
   same centres, with kernels of three times, takes its place if that has the smaller held-out error.
3. A large mean is taken out beforehand, as a multiple of a wide function that is one on the samples.
"""

import math
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._numerics.ascent import uniform
from .._numerics.blocks import blocks, tiles
from .._numerics.elementary import distinct_rows, dot, join_parts
from .._numerics.kernel_ridge import KernelRidge
from .._numerics.sparse_bayes import sparse_regression
from .._util.arguments import ConvergenceWarning, Device, shaped
from ..manifolds import SymmetricSpace
from ._support import enclosing_ball
from ._target import Target, read_values

# The factor of the kernel matrix then takes 160 MB.
MOST_SAMPLES = 20_000
MOST_CENTERS = 1_000
# A kernel falls by this many e-folds before float64 runs out of points, and its height by no more than that with time.
_EFOLDS = 40

# The rest are empirical.
# A mean of more than this many deviations is fitted apart, since kernels as narrow as the detail would hold it badly.
_LARGE_OFFSET = 2
# The error of holding that mean is worth a warning from this share of the deviation on, unless the noise hides it.
_OFFSET_ERROR = 0.01
# Up to so many points are copies of one if their distances are below this share of that to the next point. They are
# merged if this share of so many surveyed points has a copy.
_MOST_COPIES, _NEAR, _SHARE_OF_COPIES, _SURVEYED = 16, 0.02, 0.05, 256
# Fits with fewer centres cost too little to be worth leaving out.
_FEW_CENTERS = 150
# The search ends after so many halvings of the time that brought no gain.
_PATIENCE = 12
# The samples whose nearest neighbours are found, and the points between samples at which an offset is held.
_NEIGHBOURS, _BETWEEN = 2000, 1000
# The kernels of the sparse regression: for each multiple of the time, on how many of the first centres.
_DICTIONARY = {0.5: 300, 1.0: 150, 2.0: 75}
# With a smaller ridge the noise is too low for it to gain anything, or for its normal equations.
_LEAST_SPARSE_RIDGE = 1e-6


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FittedTarget(Target):
    """What ``Target.from_samples`` returns. It documents the attributes."""

    held_out_error: float
    noise: float
    time: float
    center: Tensor
    radius: float

    def __repr__(self) -> str:
        figures = (f"{name}={getattr(self, name):.3g}" for name in ("held_out_error", "noise", "time", "radius"))
        return f"FittedTarget({', '.join(figures)})"


def from_samples(space: SymmetricSpace, x: Any, y: Any, device: Device) -> FittedTarget:
    if not isinstance(space, SymmetricSpace):
        raise TypeError(f"space must be a symmetric space such as geomnn.PoincareBall(2), not {space!r}")
    space = space._frozen()
    points, values = _read(space, x, y, device)
    points, label = _merge_repeats(space, points)
    if len(points) < 2:
        raise ValueError("x holds one distinct point, and a held-out error needs at least two")
    scale = float(values.abs().max()) or 1.0
    values = values / scale
    means = values.new_zeros(len(points), values.shape[1]).index_add_(0, label, values) / label.bincount()[:, None]

    center, _ = enclosing_ball(space, points[:: math.ceil(len(points) / 256)])
    radius = float(space.dist(center, points).max())
    longest = _longest_time(space, center, radius)
    offset, deviation = means.mean(0), float(means.std(0).norm())
    has_offset = float(offset.norm()) > _LARGE_OFFSET * deviation
    rest, held_out = means, values - means[label]
    if has_offset:
        plateau, missed = _plateau(space, longest, points)
        rest = means - plateau(points)[:, None] * offset
        held_out = held_out + missed[label] * offset

    time, fit = _most_likely(space, longest, points, rest)
    weights, errors = fit.solve()
    candidates = [(_kernel_sum(space, time, points[fit.pivots], weights), errors)]
    if fit.ridge > _LEAST_SPARSE_RIDGE and rest.any():
        candidates.append(_sparse(space, time, points, rest, fit))
    target, errors = min(candidates, key=lambda candidate: _rms(candidate[1]))
    error = _rms(held_out + errors[label])
    if has_offset:
        target = target + join_parts(offset).item() * plateau
        if deviation > 0 and _rms(missed * offset) > max(_OFFSET_ERROR * deviation, error / 2):
            message = (
                f"y varies by {scale * deviation:.1e} about a mean of size {scale * float(offset.norm()):.1e}, which a "
                f"decaying function holds only to {scale * _rms(missed * offset):.1e}; subtract the mean from y"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
    target = scale * target
    return FittedTarget(
        target.f,
        target.transform,
        held_out_error=scale * error,
        noise=scale * math.hypot(fit.noise, _rms(values - means[label])),
        time=time,
        center=center,
        radius=radius,
    )


def _read(space: SymmetricSpace, x: Any, y: Any, device: Device) -> tuple[Tensor, Tensor]:
    """Valid float64 points ``(n, *point_shape)``, and the one or two parts of their values as ``(n, parts)``."""
    points = shaped("x", x, space.point_shape, device).detach()
    batch = points.shape[: points.ndim - len(space.point_shape)]
    if not 0 < batch.numel() <= MOST_SAMPLES:
        raise ValueError(
            f"x has {batch.numel():,} samples, and from_samples is limited to between 2 and {MOST_SAMPLES:,}; "
            "for more, pass a random subset or use geomnn.estimators.HorosphericalRegressor"
        )
    values = read_values("y", y, batch, points.device)
    space.check_point(x, name="x")
    parts = torch.view_as_real(values) if values.is_complex() else values[:, None]
    return points.double().reshape(-1, *space.point_shape), parts


def _merge_repeats(space: SymmetricSpace, points: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct points, and the index of each given one among them.

    A repeated point is one sample, or its copies would predict each other when held out. So are copies that differ a
    little, as by rounding, unless they are so few that they may have met by chance.
    """
    points, label = distinct_rows(points)
    index = torch.arange(len(points), device=points.device)
    if len(points) < 3:
        return points, label
    sizes, _ = _near_copies(space, points, index[:: math.ceil(len(points) / _SURVEYED)])
    if (sizes > 1).double().mean() < _SHARE_OF_COPIES:
        return points, label
    firsts, group = _near_copies(space, points, index)[1].unique(return_inverse=True)
    shifts = torch.zeros_like(points[firsts]).index_add_(0, group, space.log(points[firsts][group], points))
    return space.exp(points[firsts], shifts / group.bincount().view(-1, *[1] * len(space.point_shape))), group[label]


def _near_copies(space: SymmetricSpace, points: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """For each of these rows, the size and the least index of the group that is far nearer to it than all the rest."""
    count = min(_MOST_COPIES + 1, len(points))
    place = torch.arange(1, count, device=points.device)
    sizes, firsts = [], []
    for part in blocks(len(rows), len(points), points.device):
        distances, nearest = space.cdist(points[rows[part]], points).topk(count, largest=False)
        size = (place * (distances[:, :-1] <= _NEAR * distances[:, 1:])).amax(1).clamp(min=1)
        sizes.append(size)
        firsts.append(nearest.cummin(1).values.gather(1, size[:, None] - 1)[:, 0])
    return torch.cat(sizes), torch.cat(firsts)


def _rms(errors: Tensor) -> float:
    return float(errors.norm()) / math.sqrt(len(errors))


def _longest_time(space: SymmetricSpace, center: Tensor, radius: float) -> float:
    """That of a kernel as wide as the samples' ball, if it still decays within the range of float64."""
    room = space.resolvable_radius(center) - radius
    if not room > space.length_scale:
        raise ValueError(
            f"x reaches {radius:.3g} from its centre, too far out for float64 to follow a function to where it decays; "
            "move the points nearer to the origin, or leave out the farthest"
        )
    decay = -float(space.laplace_eigenvalue(center.new_zeros(space.rank)))
    return min(radius**2, room**2 / (4 * _EFOLDS), _EFOLDS / decay if decay else math.inf)


def _fit(space: SymmetricSpace, time: float, points: Tensor, values: Tensor) -> KernelRidge:
    peak = _peak(space, time, points.device)
    return KernelRidge(lambda index: space.heat_kernel(time, points[index], points) / peak, values, MOST_CENTERS)


def _peak(space: SymmetricSpace, time: float, device: torch.device) -> float:
    origin = space.origin(device=device)
    peak = float(space.heat_kernel(time, origin, origin)) if time > 0 else math.inf
    if not 0 < peak < math.inf:
        raise ValueError(f"at the scale of x, the time {time:.1e}, the heat kernel of {space} is beyond float64")
    return peak


def _most_likely(space: SymmetricSpace, longest: float, points: Tensor, values: Tensor) -> tuple[float, KernelRidge]:
    """Halve the time down to the spacing of the samples, and refine the best by a parabola.

    The likelihood can have a second maximum, at which fine detail is no longer taken for noise. So the search goes on
    past a first one, unless the residuals of neighbours are uncorrelated or no more centres are allowed.
    """
    some = torch.arange(0, len(points), math.ceil(len(points) / _NEIGHBOURS), device=points.device)
    parts = blocks(len(some), len(points), points.device)
    nearest = [space.cdist(points[some[part]], points).topk(2, largest=False) for part in parts]
    spacing = float(torch.cat([found.values[:, 1] for found in nearest]).median())
    neighbours = torch.cat([found.indices[:, 1] for found in nearest])

    def is_white(residuals: Tensor) -> bool:
        products = dot(residuals[some], residuals[neighbours])
        return bool(products.sum() <= 3 * products.norm())

    best, chosen = _fit(space, longest, points, values), 0
    scores = [best.score]
    while (time := longest / 2 ** len(scores)) > spacing**2 / 8 and len(scores) - chosen <= _PATIENCE:
        fit = _fit(space, time, points, values)
        scores.append(fit.score)
        if fit.score < best.score:
            best, chosen = fit, len(scores) - 1
        elif len(fit.pivots) == MOST_CENTERS or (len(fit.pivots) > _FEW_CENTERS and is_white(best.residuals)):
            break
    if 0 < chosen < len(scores) - 1:
        before, middle, after = scores[chosen - 1 : chosen + 2]
        time = longest / 2 ** (chosen + (before - after) / (2 * (before - 2 * middle + after)))
        if (fit := _fit(space, time, points, values)).score < best.score:
            return time, fit
    return longest / 2**chosen, best


def _sparse(
    space: SymmetricSpace, time: float, points: Tensor, values: Tensor, fit: KernelRidge
) -> tuple[Target, Tensor]:
    """The sparse regression that starts from the centres and the noise of ``fit``, and its held-out errors."""
    kernels = [(multiple * time, points[fit.pivots[:count]]) for multiple, count in _DICTIONARY.items()]
    columns = []
    for t, centers in kernels:
        peak = _peak(space, t, points.device)
        columns += [space.heat_kernel(t, center, points) / peak for center in centers]
    noise = fit.noise / math.sqrt(values.shape[1])
    weights, errors = sparse_regression(torch.stack(columns, 1), values / noise, 5 / (fit.ridge * len(columns)))
    shares = (noise * weights).split([len(centers) for _, centers in kernels])
    sums = [_kernel_sum(space, t, c[w.any(1)], w[w.any(1)]) for (t, c), w in zip(kernels, shares, strict=True)]
    return sum(sums[1:], sums[0]), noise * errors


def _plateau(space: SymmetricSpace, time: float, points: Tensor) -> tuple[Target, Tensor]:
    """A decaying function that is one at and between the points, and its held-out errors at the points."""
    generator = torch.Generator().manual_seed(0)
    between = points[torch.arange(_BETWEEN, device=points.device) % len(points)]
    for _ in range(2):
        ends = points[torch.randint(len(points), (_BETWEEN,), generator=generator).to(points.device)]
        shares = uniform(_BETWEEN, generator).to(points.device).view(-1, *[1] * len(space.point_shape))
        between = space.exp(between, shares * space.log(between, ends))
    sites = torch.cat([points, between])
    fit = _fit(space, time, sites, sites.new_ones(len(sites), 1))
    weights, errors = fit.solve()
    return _kernel_sum(space, time, sites[fit.pivots], weights), errors[: len(points)]


def _kernel_sum(space: SymmetricSpace, time: float, centers: Tensor, weights: Tensor) -> Target:
    """``weights`` has shape ``(centers, parts)``, and refers to kernels of height one."""
    terms = space, time, centers, weights / _peak(space, time, centers.device)
    return Target(partial(_function, *terms), partial(_transform, *terms))


def _function(space: SymmetricSpace, time: float, centers: Tensor, weights: Tensor, x: Any) -> Tensor:
    """The weights can cancel, so the sum is taken in float64 whatever the dtype of ``x``."""
    x = shaped("x", x, space.point_shape)
    points = x.double().reshape(-1, 1, *space.point_shape)
    centers, weights = centers.to(x.device), weights.to(x.device)
    total = weights.new_zeros(len(points), weights.shape[1])
    for rows, columns in tiles(len(points), len(centers), 8 * math.prod(space.point_shape), x.device):
        total[rows] += space.heat_kernel(time, centers[columns], points[rows]) @ weights[columns]
    return join_parts(total.T.to(x.dtype)).reshape(x.shape[: x.ndim - len(space.point_shape)])


def _transform(space: SymmetricSpace, time: float, centers: Tensor, weights: Tensor, lam: Any, u: Any) -> Tensor:
    """``exp(time * laplace_eigenvalue(lam)) sum_j w_j exp((-i lam + varrho) . <x_j,u>)``."""
    lam = shaped("lam", lam, (space.rank,)).double()
    u = shaped("u", u, space.boundary_shape, lam.device).double()
    centers, weights = centers.to(lam.device), weights.to(lam.device)
    batch = torch.broadcast_shapes(lam.shape[:-1], u.shape[: u.ndim - len(space.boundary_shape)])
    real, imaginary = lam.new_zeros(2, *batch, weights.shape[1])
    for block in blocks(len(centers), 4 * batch.numel(), lam.device):
        height = space.composite_distance(centers[block], u.unsqueeze(-1 - len(space.boundary_shape)))
        phase = torch.einsum("...r,...jr->...j", lam, height)
        terms = space.amplitude(height)[..., None] * weights[block]
        real = real + torch.einsum("...j,...jp->...p", phase.cos(), terms)
        imaginary = imaginary - torch.einsum("...j,...jp->...p", phase.sin(), terms)
    parts = torch.complex(real, imaginary)
    total = parts[..., 0] if parts.shape[-1] == 1 else parts[..., 0] + 1j * parts[..., 1]
    return torch.exp(time * space.laplace_eigenvalue(lam)) * total
