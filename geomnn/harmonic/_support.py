"""Where a black box lives: its size, centre, extent and rounding noise."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from .._numerics.ascent import uniform
from .._numerics.quadrature import sphere_rule
from ..manifolds import Manifold, SymmetricSpace
from ._target import CheckedTarget

EPSILON = torch.finfo(torch.float64).eps
# Derived: below this share of its size, f is lost in rounding. The outline has levels down to there.
_NEGLIGIBLE = 1e-17
DECADES = 18

# The rest are empirical.
# The core is where |f| has this share of its size, or more.
_CORE_LEVEL = 0.05
_LEVELS_PER_DECADE = 3
_LEVELS = DECADES * _LEVELS_PER_DECADE
# The outline is widened by this factor, for the gaps between the probes.
_MARGIN = 1.02
_MOST_SURROUNDED = 64
# The first probes go this many length scales out.
_FIRST_DISTANCE = 7
# The probes of each of four kinds: at first, if those saw nothing, and about the centre that they found.
_FIRST_PROBES, _MORE_PROBES, _CENTERED_PROBES = 2048, 32_768, 512
# f does not decay if its weighted values at the last distance exceed these shares of their largest, and of those
# halfway out.
_TAIL_OF_LARGEST, _TAIL_OF_HALFWAY = 1e-2, 0.7


class Outline:
    """For every level, a convex set of radial coordinates that holds all the samples above that level.

    A sample counts as ``|f| exp(varrho . radial)``, which is its share in an integral over a horosphere. The sets are
    invariant under rotations about the centre, so one grid serves every boundary point.
    """

    def __init__(self, space: SymmetricSpace, size: float, device: torch.device) -> None:
        self.size = size
        self.varrho = space.varrho.to(device)
        # Normals in the positive chamber alone: then a horosphere misses a set if its nearest point does (Kostant).
        self.normals = space.roots.into_chamber(sphere_rule(space.rank, 24).nodes.to(device))
        self.bounds = self.normals.new_zeros(_LEVELS, len(self.normals))

    def add(self, radial: Tensor, magnitude: Tensor) -> None:
        depth = -(torch.log10(magnitude / self.size) + radial @ self.varrho / math.log(10))
        level = (depth * _LEVELS_PER_DECADE).ceil().clamp(0, _LEVELS).long()
        bounds = self.bounds.new_zeros(_LEVELS + 1, len(self.normals))
        bounds.scatter_reduce_(0, level[:, None].expand(-1, len(self.normals)), radial @ self.normals.T, "amax")
        self.bounds = torch.maximum(self.bounds, bounds[:-1].cummax(0).values)

    def limits(self, accuracy: float) -> Tensor:
        """Bounds on ``normals . radial`` beyond which the function no longer matters."""
        level = math.ceil(_LEVELS_PER_DECADE * math.log10(2 * self.size / accuracy))
        return _MARGIN * self.bounds[min(max(level, 2 * _LEVELS_PER_DECADE), _LEVELS - 1)]

    def depth(self, radial: Tensor, slack: float = 0.0) -> Tensor:
        """By how many decades the function has fallen at these points, or at the farthest within ``slack`` of them."""
        bounds = self.bounds[_LEVELS_PER_DECADE::_LEVELS_PER_DECADE].T.contiguous()
        return torch.searchsorted(bounds, self.normals @ radial.T + slack).amax(0)

    def extent(self, accuracy: float) -> float:
        """The largest ``|<x,u> - <center,u>|`` that matters."""
        return 1.01 * float(self.limits(accuracy).max())


@dataclass(frozen=True)
class Support:
    """What probing found.

    Attributes:
        size: The largest ``|f|``; zero if no probe saw anything.
        center: The middle of the region where ``|f|`` is a twentieth of its size or more.
        core: That region's radius.
        noise: The noise or rounding error in values of ``f``, that of its argument included.
        remainder: What is left of ``f`` where float64 can no longer tell points apart.
        landmarks: Points at which ``|f|`` is large.
        probed: How far from their start the probes went.
        single_precision: Whether the values of ``f`` are those of float32.
    """

    space: SymmetricSpace
    size: float
    center: Tensor
    core: float
    noise: float
    remainder: float
    outline: Outline
    landmarks: Tensor
    probed: float = 0.0
    single_precision: bool = False

    @property
    def tail_floor(self) -> float:
        """The best accuracy of an integral that ends where float64 does. The factor is empirical."""
        return 20 * self.remainder

    def describe_noise(self) -> str:
        return f"values of f carry noise or rounding errors of about {self.noise:.0e}"


def locate(
    f: CheckedTarget, start: Tensor, radius: float, landmarks: Tensor | None = None, *, sparing: bool = False
) -> Support:
    """Probe outwards from the ball of this ``radius`` about ``start``, and then about the function's own centre.

    The ``landmarks`` and their surroundings are probed too. If it is ``sparing``, the first probes are fewer.
    """
    space, generator = f.space, torch.Generator().manual_seed(0)
    scale = space.length_scale
    count = _CENTERED_PROBES if sparing else _FIRST_PROBES
    first = _probe(f, start, radius, max(1.5 * radius, _FIRST_DISTANCE * scale), generator, count)
    if not first.magnitudes.any():
        first = _probe(f, start, radius, first.distance, generator, _MORE_PROBES)
    halfway = float(first.shares[(first.lengths / first.distance - 0.5).abs() < 0.05].max())
    if first.remainder > max(_TAIL_OF_LARGEST * float(first.shares.max()), _TAIL_OF_HALFWAY * halfway):
        raise ValueError(_not_decaying(f, first, generator))
    points, magnitudes = climb(
        space,
        lambda x: f(x).abs(),
        first.points,
        scores=first.magnitudes,
        center=start,
        radius=first.distance,
        steps=[scale * step for step in (2, 1, 0.3, 0.05)],
        generator=generator,
    )
    marked, heights = _surround(f, start[None][:0] if landmarks is None else landmarks, generator)
    size = float(torch.cat([magnitudes, heights]).max())
    if size < 1e-280:
        outline = Outline(space, 1.0, start.device)
        return Support(space, 0.0, start, scale, 0.0, 0.0, outline, start[None], first.distance)

    # The two sets are thinned apart, so that a narrow feature at a landmark is not lost among many other points.
    strong = torch.cat([_thin(points[magnitudes >= _CORE_LEVEL * size]), _thin(marked[heights >= _CORE_LEVEL * size])])
    points, magnitudes = torch.cat([points, marked]), torch.cat([magnitudes, heights])
    center, core = enclosing_ball(space, strong)
    seen = points[magnitudes >= _NEGLIGIBLE * size]
    second = _probe(
        f, center, core, max(1.3 * float(space.dist(center, seen).max()), 4 * core), generator, _CENTERED_PROBES
    )
    size = max(size, float(second.magnitudes.max()))
    outline = Outline(space, size, start.device)
    outline.add(second.radial, second.magnitudes)
    # A far feature that only the first probes met keeps its place, in whichever direction it lies.
    found = space.dist(center, points) > second.distance / 2
    outline.add(space.radial_coordinates(space.translate(center, points[found], inverse=True)), magnitudes[found])
    noise = max(_noise(f, strong, min(core, scale), generator), EPSILON * size)
    single = bool((torch.view_as_real(f(strong).to(torch.complex128)).frexp().mantissa * 2**24).frac().eq(0).all())
    return Support(space, size, center, core, noise, second.remainder, outline, strong, first.distance, single)


def _thin(points: Tensor) -> Tensor:
    return points[:: max(math.ceil(len(points) / 96), 1)]


def _surround(f: CheckedTarget, landmarks: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """The highest landmarks, with points at every distance from each, and ``|f|`` there."""
    if not len(landmarks):
        return landmarks, landmarks.new_empty(0)
    space, scale = f.space, f.space.length_scale
    landmarks = landmarks[f(landmarks).abs().topk(min(len(landmarks), _MOST_SURROUNDED)).indices]
    groups = []
    for landmark in landmarks:
        draws = uniform(256, generator).view(2, -1)
        lengths = max(min(_FIRST_DISTANCE * scale, space.resolvable_radius(landmark)), 0) * torch.cat(
            [1e-6 ** draws[0], draws[1]]
        )
        groups += [landmark[None], scatter(space, landmark, lengths, generator)]
    points = torch.cat(groups)
    return points, f(points).abs()


def _not_decaying(f: CheckedTarget, probes: "_Probes", generator: torch.Generator) -> str:
    outer = probes.lengths > 0.95 * probes.distance
    level = float(probes.magnitudes[outer].max())
    found = f"at distance {probes.distance:.3g} from the centre, |f| is still {level:.3g}"
    noise = _noise(
        f, _thin(probes.points[probes.lengths <= probes.lengths.quantile(0.3)]), f.space.length_scale, generator
    )
    if level <= 5 * noise:
        return (
            f"f does not decay, because its values carry noise or rounding errors of about {noise:.0e}: {found}. "
            "Remove the noise, multiply f by a decaying window, or use geomnn.approximate with a tol above the noise"
        )
    return (
        f"f does not decay fast enough to have a transform: {found}. It must be square-integrable, with some margin; "
        "use geomnn.approximate for a function that is only continuous, or multiply f by a decaying window"
    )


def enclosing_ball(space: SymmetricSpace, points: Tensor) -> tuple[Tensor, float]:
    """The centre and radius of a small ball about ``points``: the best of them, or the middle of the farthest two."""
    squares = space.sqdist(points[:, None], points)
    first, second = points[list(divmod(int(squares.argmax()), len(points)))]
    candidates = torch.stack([points[squares.amax(1).argmin()], space.exp(first, space.log(first, second) / 2)])
    radius, best = space.sqdist(candidates[:, None], points).amax(1).sqrt().min(0)
    return candidates[best], max(float(radius), 1e-6 * space.length_scale)


@dataclass(frozen=True)
class _Probes:
    points: Tensor
    radial: Tensor
    magnitudes: Tensor
    shares: Tensor
    lengths: Tensor
    distance: float
    remainder: float


def _probe(
    f: CheckedTarget, center: Tensor, inner: float, distance: float, generator: torch.Generator, count: int
) -> _Probes:
    """Sample out to ``distance``, and on to twice as far until the outermost samples are negligible."""
    space, reach = f.space, f.space.resolvable_radius(center)
    if reach < max(inner, space.length_scale):
        raise ValueError("the centre, or the bulk of f, lies too near the boundary for float64 to resolve")
    count = max(count, 512 * 4 ** min(max(space.dim - 2, 0), 2))
    points, magnitudes, lengths = [], [], []
    while True:
        distance = min(distance, reach)
        draws = uniform(4 * count, generator).view(4, count)
        near = inner * draws[0] ** (1 / space.dim)
        lengths.append(torch.cat([near, distance * 1e-4 ** draws[1], distance * draws[2:].flatten().sqrt()]))
        points.append(scatter(space, center, lengths[-1], generator))
        magnitudes.append(f(points[-1]).abs())
        x, magnitude = torch.cat(points), torch.cat(magnitudes)
        radial = space.radial_coordinates(space.translate(center, x, inverse=True))
        shares = magnitude * torch.exp(radial @ space.varrho.to(x))
        length = torch.cat(lengths).to(x.device)
        remainder = float(shares[length > 0.95 * distance].max())
        if remainder < _NEGLIGIBLE * float(magnitude.max()) or distance == reach:
            return _Probes(x, radial, magnitude, shares, length, distance, remainder)
        distance *= 2


def _noise(f: CheckedTarget, points: Tensor, scale: float, generator: torch.Generator) -> float:
    """Twice the deviation of the rounding errors, from sixth differences along short geodesics."""
    space = f.space
    points = points.repeat_interleave(math.ceil(48 / len(points)), 0)
    direction = torch.randn(len(points), 1, space.dim, dtype=torch.float64, generator=generator)
    steps = (1e-5 * scale * direction * torch.arange(-3, 4)[:, None]).to(points.device)
    values = f(space.normal_point(points[:, None], steps).flatten(0, 1)).view(-1, 7)
    # A quantile, so that the odd difference across a kink is not taken for noise.
    return 1.5 * float(values.diff(n=6).abs().quantile(0.8)) / math.sqrt(math.comb(12, 6))


_TRIALS = 24


def scatter(manifold: Manifold, center: Tensor, distances: Tensor, generator: torch.Generator) -> Tensor:
    """Points at the given distances from ``center``, in random directions."""
    direction = torch.randn(*distances.shape, manifold.dim, dtype=torch.float64, generator=generator)
    coordinates = direction * (distances / direction.norm(dim=-1))[..., None]
    return manifold.normal_point(center, coordinates.to(center.device))


def climb(
    manifold: Manifold,
    score: Callable[[Tensor], Tensor],
    points: Tensor,
    *,
    center: Tensor,
    radius: float,
    steps: list[float],
    generator: torch.Generator,
    scores: Tensor | None = None,
    count: int = 12,
) -> tuple[Tensor, Tensor]:
    """Search about the best ``count`` of ``points``, once for each step length, without leaving the ball.

    Returns all the points visited, with their scores.
    """
    scores = score(points) if scores is None else scores
    for step in steps:
        seeds = points[scores.topk(count).indices]
        lengths = step * 0.02 ** uniform(count * _TRIALS, generator).view(count, _TRIALS)
        trials = scatter(manifold, seeds[:, None], lengths, generator).flatten(0, 1)
        trials = trials[manifold.dist(center, trials) <= radius]
        if len(trials):
            points, scores = torch.cat([points, trials]), torch.cat([scores, score(trials)])
    return points, scores
