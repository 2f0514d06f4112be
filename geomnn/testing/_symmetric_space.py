"""Checks that a symmetric space's roots, boundary, composite distance, isometry and chart agree with its metric.

Each is held against the Riemannian maps, which ``check_manifold`` has checked against each other. The roots are read
off the geometry: for a vector ``v`` of the flat, the Hessian of ``v . <x,u>`` has the eigenvalues ``-alpha . v``.
"""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._numerics.quadrature import legendre_rule
from ..harmonic import MOST_SAMPLED_DIMENSIONS
from ..manifolds import Boundary, RootSystem, SymmetricSpace, variables, with_variables
from ._manifold import Trial, check_manifold, gradient, require, run, slope

# The boundary rule is tried at the largest of these distances, in length scales, for which it has at most so many
# nodes. Farther points see higher angular frequencies.
_DISTANCES = (2, 1, 0.5, 0.2, 0.05, 0.01, 0.001)
_MOST_NODES = 200_000
# The resolution aims at this many e-folds below the tolerance.
_SPARE_EFOLDS = 10
# The mean over so many draws from the boundary may miss by this many standard errors.
_DRAWS = 8192
_STANDARD_ERRORS = 6
# Harmonics are tried up to this degree, with so many nodes across a sphere's heights.
_DEGREE, _HEIGHTS = 4, 40


class _SpaceTrial(Trial):
    """It adds a boundary point ``u`` for each point, and vectors ``chamber`` inside the positive chamber."""

    def __init__(self, space: SymmetricSpace, tol: float, seed: int) -> None:
        super().__init__(space, None, 0.5 * space.length_scale, tol, seed, None)
        self.origin = space.origin().detach()
        self.spacing = self.x.new_tensor(space.horosphere_spacing).expand(space.rank)
        self.u = space.boundary.sample(len(self.x), generator=self.generator)
        self.chamber = space.roots.into_chamber(self.radius * self.draw(len(self.x), space.rank) / space.rank**0.5)
        self.length = self.x.new_tensor(self.radius)
        self.one = self.x.new_ones(())

    def draw(self, *shape: int) -> Tensor:
        return torch.randn(shape, dtype=torch.float64, generator=self.generator)


def _jacobian(function: Callable[[Tensor], Tensor], size: int, step: float) -> Tensor:
    """The derivatives at zero along each of ``size`` axes, which ``function`` takes as the rows of one matrix."""
    return slope(lambda s: function(s * step * torch.eye(size, dtype=torch.float64))) / step


def _gradients_of_height(m: SymmetricSpace, t: _SpaceTrial, x: Tensor, u: Tensor) -> Tensor:
    """Of ``horosphere_spacing * <x,u>``, in normal coordinates at one point, as ``(dim, rank)``."""
    return _jacobian(lambda w: t.spacing * m.composite_distance(m.normal_point(x, w), u), m.dim, t.radius)


def _on_flat(m: SymmetricSpace, t: _SpaceTrial, u: Tensor, vectors: Tensor) -> Tensor:
    """The points at these orthonormal coordinates on the flat through the origin and ``u``."""
    return m.normal_point(t.origin, vectors @ _gradients_of_height(m, t, t.origin, u).T)


def _composite_distance(m: SymmetricSpace, t: _SpaceTrial) -> None:
    heights = m.composite_distance(t.x[:, None], t.u[:3])
    require(heights.shape == (len(t.x), 3, m.rank), f"it must broadcast to (..., rank), not to {tuple(heights.shape)}")
    require(m.composite_distance(t.x.float(), t.u.float()).dtype == torch.float32, "it must keep float32")
    t.close("it is zero at the origin", m.composite_distance(t.origin, t.u), 0 * heights[:, 0], size=t.length)
    for x, u in zip(t.x, t.u, strict=True):
        gradients = _gradients_of_height(m, t, x, u)
        identity = torch.eye(m.rank).to(x)
        t.close("times horosphere_spacing, its entries have orthonormal gradients", gradients.T @ gradients, identity)
    far = 5 * m.length_scale * torch.nn.functional.normalize(t.chamber[:1], dim=-1)
    on_flat = torch.cat([t.chamber, far, -far])
    along = m.composite_distance(_on_flat(m, t, t.u[0], on_flat), t.u[0])
    t.close("it is linear on the flat through the origin and u", t.spacing * along, on_flat)

    coefficients = t.draw(len(t.x), 3, m.rank)
    values, combine = m.busemann(t.x, t.u[:3], t.one)
    t.close("busemann is the bias less <x,u>", values, 1 - heights.flatten(1))
    change = slope(lambda s: -(coefficients * m.composite_distance(m.exp(t.x, s * t.v)[:, None], t.u[:3])).sum((1, 2)))
    t.close("busemann sums the gradients", m.inner(t.x, combine(coefficients.flatten(1)), t.v), change, size=t.length)


def _roots(m: SymmetricSpace, t: _SpaceTrial) -> None:
    roots = m.roots
    require(roots.dim == m.dim, f"the rank and the multiplicities add up to {roots.dim}, but dim is {m.dim}")
    require(roots.rank == m.rank, f"they have rank {roots.rank}, but rank is {m.rank}")
    v = t.chamber[0] / t.chamber[0].norm()

    def busemann_function(w: Tensor) -> Tensor:
        return m.composite_distance(m.normal_point(t.x[0], w), t.u[0]) @ (t.spacing * v)

    found = torch.linalg.eigvalsh(-_jacobian(functools.partial(gradient, busemann_function), m.dim, t.radius))
    rates = (roots.positive @ v).repeat_interleave(torch.tensor(roots.multiplicities, dtype=torch.long))
    expected = torch.cat([rates, v.new_zeros(m.rank)]).sort().values
    t.close("they give the principal curvatures of the horospheres", found, expected, size=1 / t.length)


def _data_from_the_roots(m: SymmetricSpace, t: _SpaceTrial) -> None:
    lam = t.draw(5, m.rank) / t.radius
    t.close("varrho", m.varrho, t.spacing * m.roots.varrho, size=1 / t.length)
    t.close("laplace_eigenvalue", m.laplace_eigenvalue(lam), m.roots.laplace_eigenvalue(lam / t.spacing))
    t.close("plancherel", m.plancherel(lam), m.roots.plancherel(lam / t.spacing) / t.spacing.prod())


def _boundary_points(m: SymmetricSpace, t: _SpaceTrial) -> None:
    boundary, count = m.boundary, m.dim - m.rank
    require(boundary.dim == count, f"boundary.dim must be dim - rank = {count}, not {boundary.dim}")
    require(boundary.shape == m.boundary_shape, f"boundary.shape is {boundary.shape}, not {m.boundary_shape}")
    boundary.check(t.u, name="a sample")
    t.close("project keeps a boundary point", boundary.project(t.u), t.u)
    boundary.check(boundary.project(t.u + 0.1 * t.draw(*t.u.shape)), name="a projection")
    if count:
        tangents = boundary.tangents(t.u)
        flat = tangents.flatten(2).movedim(0, 1)
        t.close("tangents are orthonormal", flat @ flat.mT, torch.eye(count).to(flat).expand(len(t.u), -1, -1))
        t.close("tangents are tangent", slope(lambda s: boundary.project(t.u + s * tangents)), tangents)
        # Each tangent must turn the horosphere, unlike one that only changes how the boundary point is written.
        near = m.sample(2 * m.dim, radius=t.radius, generator=t.generator)[:, None]
        turns = slope(lambda s: m.composite_distance(near, boundary.project(t.u[0] + s * tangents[:, 0])))
        least = float(torch.linalg.svdvals(turns.movedim(1, 0).flatten(1))[-1])
        require(least > 1e-6 * t.radius, "some combination of the tangents does not move the horospheres")

        def turned(s: Any) -> Tensor:
            return m.composite_distance(t.x, boundary.project(t.u + s * tangents[0]))[:, 0].sum()

        t.close("the gradient of <x,u> in u", gradient(turned, 0 * t.one), slope(turned), size=t.length)


def _rotated(m: SymmetricSpace, t: _SpaceTrial, distance: float) -> Tensor:
    """Points at this distance from the origin that are rotations of each other."""
    return torch.stack([_on_flat(m, t, u, distance * t.chamber[0] / t.chamber[0].norm()) for u in t.u])


def _boundary_rule(m: SymmetricSpace, t: _SpaceTrial) -> None:
    size = m.boundary.rule_size
    require(size(1000) > size(100) or not m.boundary.dim, "rule_size must grow with the resolution")
    lam = t.draw(m.rank) / t.radius
    efolds = _SPARE_EFOLDS - math.log(t.tol)
    frequency = float(lam.norm() + m.varrho.norm())
    for distance in (multiple * m.length_scale for multiple in _DISTANCES):
        resolution = math.ceil(m.boundary_resolution(distance, frequency, efolds))
        if size(resolution + 1) <= _MOST_NODES:
            break
    else:
        return
    x = _rotated(m, t, distance)
    for either_parity in (resolution, resolution + 1):
        u, weights = m.boundary_rule(either_parity)
        require(len(u) == len(weights) == size(either_parity), "rule_size must count the rule's nodes")
        m.check_boundary(u, name="a node")
        t.close("the weights add up to one", weights.sum(), t.one)
        heights = m.composite_distance(x[:, None], u)
        t.close("the Poisson kernel has mean one", m.amplitude(2 * heights) @ weights, t.one.expand(len(x)))
        waves = m.amplitude(heights)[..., None] * torch.stack([(heights @ lam).cos(), (heights @ lam).sin()], -1)
        means = weights @ waves
        t.close("the mean of a wave is unchanged by rotations", means, means[0].expand_as(means), size=t.one)
    if type(m).spherical_function is not SymmetricSpace.spherical_function:
        with contextlib.suppress(NotImplementedError):
            spherical = torch.view_as_real(m.spherical_function(lam, x[0]).to(torch.complex128))
            t.close("spherical_function is that mean", spherical, means[0], size=t.one)


def _boundary_sample(m: SymmetricSpace, t: _SpaceTrial) -> None:
    """Rotations of a point must see the same heights, and the same squares of them."""
    heights = m.composite_distance(_rotated(m, t, t.radius)[:, None], m.boundary.sample(_DRAWS, generator=t.generator))
    moments = torch.cat([heights, heights**2 / t.radius], -1)
    differences = moments[1:] - moments[0]
    allowed = _STANDARD_ERRORS * differences.std(1) / math.sqrt(_DRAWS) + t.tol * t.radius
    require((differences.mean(1).abs() <= allowed).all(), "the draws are not uniform")


def _isometry(m: SymmetricSpace, t: _SpaceTrial) -> None:
    center = t.y[0]
    x, u = m.translate(center, t.x), m.translate_boundary(center, t.u)
    t.close("translate takes the origin to center", m.translate(center, t.origin), center)
    t.close("translate keeps distances", m.cdist(x, x), m.cdist(t.x, t.x))
    t.close("translate with inverse=True undoes it", m.translate(center, x, inverse=True), t.x)
    m.check_boundary(u, name="the image of u")
    heights = m.composite_distance(t.x[:, None], t.u)
    moved = m.composite_distance(x[:, None], u) - m.composite_distance(center, u)
    t.close("translate_boundary is the same isometry, which keeps differences of <x,u>", moved, heights)
    back = m.translate_boundary(center, u, inverse=True)
    t.close("translate_boundary with inverse=True undoes it", m.composite_distance(t.x[:, None], back), heights)


def _radial_coordinates(m: SymmetricSpace, t: _SpaceTrial) -> None:
    found = t.spacing * m.radial_coordinates(_on_flat(m, t, t.u[0], t.chamber))
    t.close("in the positive chamber of a flat they are <x,u>", found, t.chamber)
    radial = t.spacing * m.radial_coordinates(t.x)
    t.close("they lie in the positive chamber", radial, m.roots.into_chamber(radial))
    t.close("their length is the distance from the origin", radial.norm(dim=-1), m.dist(t.origin, t.x))


def _chart(m: SymmetricSpace, t: _SpaceTrial) -> None:
    sizes = [m.rank, m.dim - m.rank]
    coordinates = t.radius * t.draw(3, m.dim) / math.sqrt(m.dim)
    height, offset = coordinates.split(sizes, -1)
    x = m.horospherical_chart(height, offset, t.u)
    m.check_point(x, name="its point")
    heights = height[:, None].expand(-1, len(t.u), -1)
    t.close("its points have the given height", m.composite_distance(x, t.u), heights)
    radial = m.chart_radial_coordinates(height, offset)[:, None].expand_as(heights)
    t.close("its points for every u have the same radial coordinates", m.radial_coordinates(x), radial)
    feet = m.horospherical_chart(height, 0 * offset, t.u[:1])[:, 0]
    t.close("offset zero is nearest to the origin", m.dist(t.origin, feet), (t.spacing * height).norm(dim=-1))
    far = 4 * t.radius * torch.eye(sizes[1]).to(x)
    distances = m.dist(t.origin, m.horospherical_chart(x.new_zeros(sizes[1], m.rank), far, t.u[:1]))
    require((distances >= 4 * t.radius * (1 - t.tol)).all(), "an entry of the offset exceeds the point's distance")

    mirrored = m.horospherical_chart(height, -offset, t.u[:1])[:, 0]
    require((m.dist(mirrored, x[:, 0]) >= t.tol * offset.norm(dim=-1)).all(), "opposite offsets give the same point")

    centered = m.centered_chart(t.y[0], height, offset, t.u)
    relative = m.composite_distance(centered, t.u) - m.composite_distance(t.y[0], t.u)
    t.close("centered_chart has the given height", relative, heights)
    distances = (t.spacing * radial).norm(dim=-1)
    t.close("centered_chart keeps the distances from the centre", m.dist(t.y[0], centered), distances)

    require(
        type(m).horospherical_density is not SymmetricSpace.horospherical_density, "it needs horospherical_density too"
    )
    for point, place in zip(x[:, 0], coordinates, strict=True):

        def moved(steps: Tensor, point: Tensor = point, place: Tensor = place) -> Tensor:
            heights, offsets = (place + steps).split(sizes, -1)
            return m.log(point, m.horospherical_chart(heights, offsets, t.u[:1])[:, 0])

        frame = _jacobian(moved, m.dim, t.radius)
        volume = torch.linalg.det(m.inner(*torch.broadcast_tensors(point, frame[:, None], frame))).sqrt()
        density = m.horospherical_density(place[m.rank :])
        t.close("horospherical_density is exp(varrho . height) dx", density, m.amplitude(place[: m.rank]) * volume)


def _harmonics(m: SymmetricSpace, t: _SpaceTrial) -> None:
    """The kernel must give the integral of each harmonic times a wave over a sphere, which is taken in two ways."""
    if m.harmonics is None or m.dim > MOST_SAMPLED_DIMENSIONS:
        return
    roots = m.roots.positive
    is_line_times_rank_one = m.rank == 2 and len(roots) and int(torch.linalg.matrix_rank(roots)) == 1
    require(m.rank == 1 or is_line_times_rank_one, "they serve only rank one, or a line times a space of rank one")
    require((t.spacing == t.spacing[0]).all(), "they need one horosphere_spacing for all the entries")
    outwards = torch.nn.functional.normalize(roots[0], dim=0) if m.rank == 2 else t.one[None]
    harmonics, lower, r = m.harmonics(_DEGREE), m.harmonics(_DEGREE - 1), t.length
    top = m.largest_height(1.0) * r

    def on_sphere(height: Tensor, u: Tensor) -> Tensor:
        return m.horospherical_chart(height * outwards[None], r.new_zeros(1, m.dim - m.rank), u)[0]

    def seen_from_origin(x: Tensor) -> Tensor:
        axes = m.log(t.origin, m.normal_point(t.origin, r * torch.eye(m.dim).to(r))) / r
        coordinates = m.inner(t.origin, axes, m.log(t.origin, x)[:, None])
        return harmonics(m.boundary.project(harmonics.towards(coordinates)))

    values, identity = harmonics(t.u), torch.eye(len(harmonics.degrees)).to(t.x)
    t.close("those of lower degree come in the same order", lower(t.u), values[:, harmonics.degrees < _DEGREE])
    t.close("towards gives the boundary point of a direction", seen_from_origin(on_sphere(top, t.u)), values)
    t.close("those of odd degree are odd", seen_from_origin(on_sphere(-top, t.u)), values * (-1) ** harmonics.degrees)
    t.close("expand finds the coefficients", harmonics.expand(harmonics(harmonics.nodes).T), identity)

    efolds = _SPARE_EFOLDS - math.log(t.tol)
    resolution = math.ceil(m.boundary_resolution(t.radius, 1 / t.radius, efolds)) + 2 * _DEGREE
    if m.boundary.rule_size(resolution) > _MOST_NODES:
        return
    v, weights = m.boundary_rule(resolution)
    on_rule = harmonics(v)
    t.close("they are orthonormal", on_rule.T @ (weights[:, None] * on_rule), identity)
    heights = m.composite_distance(on_sphere(top, v), t.u[:, None])
    waves = m.amplitude(heights) * torch.exp(heights @ outwards / top)
    angles, steps = legendre_rule(_HEIGHTS, 0, math.pi)
    kernel = harmonics.kernel(top * angles.cos(), r.expand(_HEIGHTS))
    multiples = (top * steps * angles.sin() * angles.cos().exp()) @ kernel
    integrals = m.roots.volume_density(r * outwards) * (waves * weights) @ on_rule
    t.close("kernel gives their integrals over horospheres", values * multiples[harmonics.kinds], integrals)


def _learnt_curvature(m: SymmetricSpace, t: _SpaceTrial) -> None:
    """A network's gradient in the space's own parameters goes through ``<x,u>`` and ``varrho``."""

    def weight(s: Any) -> Tensor:
        moved = with_variables(m, (tensor.double() + s * (0.01 + 0.1 * tensor.abs()) for tensor in variables(m)))
        return moved.amplitude(moved.composite_distance(t.x, t.u)).log().sum()

    if variables(m):
        statement = "exp(varrho . <x,u>) has the right gradient in the parameters; if not, override varrho"
        t.close(statement, gradient(weight, 0 * t.one), slope(weight), size=t.one)


_CHECKS = (
    _composite_distance,
    _roots,
    _data_from_the_roots,
    _boundary_points,
    _boundary_rule,
    _boundary_sample,
    _isometry,
    _radial_coordinates,
    _harmonics,
    _learnt_curvature,
)


def check_symmetric_space(space: SymmetricSpace, *, tol: float = 1e-8, seed: int = 0) -> None:
    """Check that a space keeps the contract of ``SymmetricSpace``.

    It runs ``check_manifold``. Then it compares the roots, the boundary, the composite distance, the isometry, the
    radial coordinates and any chart or harmonics with the metric, on the CPU, within a few length scales of the origin.
    It returns None if all agree, and otherwise raises an ``AssertionError`` that lists the failures.

    It leaves out ``heat_kernel``, ``fast_transform``, and a boundary rule that needs over 200,000 nodes to be useful.

    Args:
        space: The ``SymmetricSpace`` to check.
        tol: The relative error allowed in float64.
        seed: The seed of the random points and vectors.

    Example:
        >>> gm.testing.check_symmetric_space(gm.Product(gm.Euclidean(1), gm.ComplexBall(2)))
    """
    if not isinstance(space, SymmetricSpace):
        raise TypeError(f"space must be an instance of geomnn.SymmetricSpace, not {space!r}")
    kinds: dict[str, Any] = {"roots": RootSystem, "boundary": Boundary}
    for name, kind in kinds.items():
        require(isinstance(getattr(space, name, None), kind), f"{space} must set {name} to a {kind.__name__}")
    require(isinstance(space.horosphere_spacing, int | float | tuple), "horosphere_spacing must be a number or a tuple")
    check_manifold(space._frozen(), radius=0.5 * space.length_scale, tol=tol, seed=seed)
    constant = with_variables(space, (tensor.detach().cpu() for tensor in variables(space)))
    run(constant, _SpaceTrial(constant, tol, seed), _CHECKS, [_chart])
