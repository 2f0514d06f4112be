"""The contract of a symmetric space, and all that follows from it. docs/extending.md walks through an example."""

import math
import warnings
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._numerics.blocks import Scratch, blocks
from .._numerics.elementary import cis, dot
from .._numerics.fused import vjp
from .._numerics.quadrature import Rule
from .._util.arguments import ConvergenceWarning, Device, common_dtype, finite, shaped, whole
from ._boundary import Boundary
from ._densities import Terms, plancherel
from ._harmonics import Harmonics
from ._heat import heat_kernel
from ._manifold import Manifold
from ._roots import RankOne, RootSystem
from ._spherical import spherical_function

# The nodes of a boundary rule are limited to 2 GiB.
_MOST_RULE_NUMBERS = 1 << 28
# Rules are products over the dimensions, built by recursion. Long before this, only one of two nodes is affordable.
_LARGEST_RULE_DIM = 512
# The most nodes of the boundary integral for a spherical function, and the error at which its refinement ends.
_MOST_SPHERICAL_NODES = 3_000_000
_SPHERICAL_TOLERANCE = 1e-12
# At this distance, in length scales, a matrix has the condition number 1e13. No model loses digits faster.
_RESOLVABLE = 15.0
# The search for the end of a geodesic ray starts from the best of so many boundary points, and takes so many steps.
_RAY_STARTS = 32
_RAY_STEPS = 40


class Section(NamedTuple):
    """A surface in a space, with its map to the plane of a drawing. ``SymmetricSpace.section`` returns it.

    Attributes:
        points: Points of the surface, of shape ``(..., *point_shape)``.
        positions: Where they are drawn, of shape ``(..., 2)``.
        labels: The names of the drawing's two axes.

    Example:
        >>> section = gm.Euclidean(3).section(torch.zeros(3), torch.tensor([1.0, 2.0]))
        >>> section.points, section.positions
        (tensor([1., 2., 0.]), tensor([1., 2.]))
    """

    points: Tensor
    positions: Tensor
    labels: tuple[str, str]


class _Default:
    """A read-only default that, unlike a property, gives way to an attribute of the instance."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __get__(self, space: Any, owner: type | None = None) -> Any:
        return self if space is None else self._compute(space)


class SymmetricSpace(Manifold):
    """A symmetric space of non-positive curvature, on which the transforms and horospherical networks are defined.

    A boundary point ``u`` is a direction to infinity. The composite distance ``<x,u>`` takes the place of the dot
    product ``x . u``, and its level sets, the horospheres with normal ``u``, take the place of hyperplanes. A value of
    ``<x,u>`` is called a height. The waves ``exp((i lam + varrho).<x,u>)`` take the place of ``exp(i lam x . u)``.

    A height and a frequency ``lam`` end in an axis of length ``rank``. In integrals, ``dx`` is the Riemannian volume,
    and ``du`` is the measure of mass one on the boundary that is invariant under rotations about the origin.

    A subclass is a ``Manifold`` with ``origin`` and ``log``, and supplies the following. Every other method has a
    default, which it may override for speed. ``geomnn.testing.check_symmetric_space`` checks the subclass.

    1. ``roots``, a ``RootSystem``.
    2. ``boundary``, a ``Boundary``.
    3. ``composite_distance``.
    4. An isometry from the origin to any point: ``translate`` and ``translate_boundary``.
    5. ``radial_coordinates``, unless the rank is one.
    6. To transform a function known only by its values, a chart: ``horospherical_chart`` and ``horospherical_density``.

    The methods of 4 to 6 expect valid float64 input.

    Attributes:
        horosphere_spacing: The distance between horospheres whose ``<x,u>`` differ by one: a number, or one for each
            entry. The default is 1, and on ``SPD`` and ``HPD`` it is 2. ``roots`` refers to
            ``horosphere_spacing * <x,u>``.
        roots: The ``RootSystem``, which describes the curvature.
        boundary: The ``Boundary``, which is the set of the ``u``.
        harmonics: Optional, for a space of rank one or a line times one: a function that makes the ``Harmonics`` up to
            a degree. A transform then samples its function once, on a polar grid, and not once for each boundary point.
        rank: The number of entries of ``<x,u>``: one in hyperbolic and Euclidean space, and ``n`` on ``SPD(n)``.
        boundary_shape: The shape of one boundary point.

    Example:
        >>> space = gm.PoincareBall(3)
        >>> space.rank, space.boundary_shape, space.varrho.tolist()
        (1, (3,), [1.0])
        >>> isinstance(gm.SPD(2), gm.SymmetricSpace), isinstance(gm.Sphere(2), gm.SymmetricSpace)
        (True, False)
    """

    horosphere_spacing: float | tuple[float, ...] = 1.0
    roots: RootSystem
    boundary: Boundary
    harmonics: Callable[[int], Harmonics] | None = None
    rank: int = _Default(lambda space: space.roots.rank)  # type: ignore[assignment]
    boundary_shape: tuple[int, ...] = _Default(lambda space: space.boundary.shape)  # type: ignore[assignment]

    # What a space supplies

    @abstractmethod
    def composite_distance(self, x: Any, u: Any) -> Tensor:
        """Compute ``<x,u>``, which locates the horosphere through ``x`` with normal ``u``.

        It is zero at the origin and grows towards ``u``. In rank one it is the horosphere's signed distance from the
        origin, which is minus the Busemann function.

        Args:
            x: Points, of shape ``(..., *point_shape)``.
            u: Boundary points, of shape ``(..., *boundary_shape)``.

        Returns:
            A tensor of shape ``(..., rank)``.

        Example:
            >>> x = torch.tensor([[0.5, 0.0], [-0.5, 0.0]])  # at the distance log 3, towards u and away from it
            >>> gm.PoincareBall(2).composite_distance(x, torch.tensor([1.0, 0.0]))
            tensor([[ 1.0986],
                    [-1.0986]])
        """

    def translate(self, center: Tensor, x: Tensor, *, inverse: bool = False) -> Tensor:
        """Move points by an isometry that takes the origin to ``center``.

        Args:
            center: One point, of shape ``point_shape``.
            x: Points, of shape ``(..., *point_shape)``.
            inverse: Apply the inverse isometry, which takes ``center`` to the origin.

        Returns:
            Points, of shape ``(..., *point_shape)``.

        Example:
            >>> x = torch.tensor([0.5, 0.0], dtype=torch.float64)
            >>> gm.PoincareBall(2).translate(x, x)  # (0.5 + 0.5) / (1 + 0.5^2)
            tensor([0.8000, 0.0000], dtype=torch.float64)
        """
        raise NotImplementedError(f"{type(self).__name__} does not define translate")

    def translate_boundary(self, center: Tensor, u: Tensor, *, inverse: bool = False) -> Tensor:
        """Move boundary points by the isometry ``g`` of ``translate``.

        The two satisfy ``<g x, g u> = <x,u> + <center, g u>``.

        Args:
            center: One point, of shape ``point_shape``.
            u: Boundary points, of shape ``(..., *boundary_shape)``.
            inverse: Apply the inverse isometry, which takes ``center`` to the origin.

        Returns:
            Boundary points, of shape ``(..., *boundary_shape)``.

        Example:
            >>> center, u = torch.tensor([[0.5, 0.0], [0.0, 1.0]], dtype=torch.float64)
            >>> gm.PoincareBall(2).translate_boundary(center, u)  # (0.5 + i) / (1 + 0.5 i)
            tensor([0.8000, 0.6000], dtype=torch.float64)
        """
        raise NotImplementedError(f"{type(self).__name__} does not define translate_boundary")

    def radial_coordinates(self, x: Tensor) -> Tensor:
        """Compute the coordinates of ``x`` that are invariant under rotations about the origin.

        They are the ``<x,u>`` for the ``u`` that maximises ``varrho . <x,u>``. In rank one that is the distance from
        the origin. On ``SPD`` it is half the logarithms of the eigenvalues, in ascending order.

        Args:
            x: Points, of shape ``(..., *point_shape)``.

        Returns:
            A tensor of shape ``(..., rank)``, in the positive chamber of ``roots``.

        Example:
            >>> x = torch.tensor([[10.0, 6.0], [6.0, 10.0]], dtype=torch.float64)  # eigenvalues 4 and 16
            >>> gm.SPD(2).radial_coordinates(x)  # log 2 and log 4
            tensor([0.6931, 1.3863], dtype=torch.float64)
        """
        if self.rank > 1:
            raise NotImplementedError(
                f"{type(self).__name__} has rank {self.rank}, so it must define radial_coordinates"
            )
        return self.dist(self.origin(device=x.device), x)[..., None] * self.largest_height(1.0)

    def horospherical_chart(self, height: Tensor, offset: Tensor, u: Tensor) -> Tensor:
        """Compute the points with ``<x,u> = height`` that ``offset`` selects on their horospheres.

        The points for different ``u`` are rotations of each other about the origin. Offset zero is nearest to the
        origin, and no entry of the offset exceeds the point's distance from it.

        Args:
            height: Values of ``<x,u>``, of shape ``(n, rank)``.
            offset: Coordinates along the horosphere, of shape ``(n, dim - rank)``.
            u: Boundary points, of shape ``(k, *boundary_shape)``.

        Returns:
            Points, of shape ``(n, k, *point_shape)``.

        Example:
            >>> space, u = gm.PoincareBall(2), torch.eye(2, dtype=torch.float64)
            >>> x = space.horospherical_chart(u.new_tensor([[0.5]]), u.new_tensor([[1.0]]), u)
            >>> space.composite_distance(x, u).flatten()
            tensor([0.5000, 0.5000], dtype=torch.float64)
        """
        raise NotImplementedError(
            f"{type(self).__name__} does not define horospherical_chart, which the transform of a black box needs; "
            "give the transform with geomnn.Target(f, transform), "
            'or use geomnn.approximate with method="auto"'
        )

    def horospherical_density(self, offset: Tensor) -> Tensor:
        """Compute the volume element of ``horospherical_chart``.

        It is the ``J`` in ``exp(varrho . height) dx = J(offset) d(height) d(offset)``.

        Args:
            offset: Coordinates along the horosphere, of shape ``(..., dim - rank)``.

        Returns:
            A tensor of shape ``(...)``.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define horospherical_density")

    # What follows from the roots

    @property
    def _spacings(self) -> tuple[float, ...]:
        spacing = self.horosphere_spacing
        return spacing if isinstance(spacing, tuple) else (spacing,) * self.rank

    def largest_height(self, distance: float) -> float:
        """Return the largest ``|<x,u> - <y,u>|`` for two points that are ``distance`` apart."""
        return distance / min(self._spacings)

    def largest_distance(self, height: float) -> float:
        """Return the largest distance between parallel horospheres whose ``<x,u>`` are ``height`` apart."""
        return height * max(self._spacings)

    @property
    def length_scale(self) -> float:
        """The smallest radius of curvature, or one in a flat space."""
        return self.roots.length_scale

    @property
    def varrho(self) -> Tensor:
        """Half the sum of the positive roots, in the units of ``lam``, as a float64 tensor of shape ``(rank,)``.

        In hyperbolic space of curvature -1 it is ``(dim - 1) / 2``, and in flat space zero.
        """
        return self._make_varrho(None)

    def _make_varrho(self, device: Device) -> Tensor:
        """It is made on the device: a copy from the host in every forward pass would rule out CUDA graphs."""
        entries = [entry * spacing for entry, spacing in zip(self.roots._varrho, self._spacings, strict=True)]
        return torch.cat([torch.full((1,), entry, dtype=torch.float64, device=device) for entry in entries])

    def _varrho_on(self, device: Device) -> Tensor:
        """``varrho`` on the device. Only a subclass's own, or a curvature that lies elsewhere, needs a copy."""
        varrho = self._make_varrho(device) if type(self).varrho is SymmetricSpace.varrho else self.varrho
        return varrho.to(device=device, non_blocking=varrho.is_cpu)

    def amplitude(self, height: Tensor) -> Tensor:
        """Compute ``exp(varrho . height)``, the modulus of a wave and the factor on a neuron's output.

        Args:
            height: Values of ``<x,u>``, of shape ``(..., rank)``.

        Returns:
            A tensor of shape ``(...)``.

        Example:
            >>> gm.PoincareBall(3).amplitude(torch.tensor([1.0]))  # varrho is 1
            tensor(2.7183)
        """
        return dot(height, self._varrho_on(height.device).to(height.dtype)).exp()

    def plancherel(self, lam: Any) -> Tensor:
        """Compute the Plancherel density, the weight of each frequency in the inverse Helgason-Fourier transform.

        It is the ``p`` in ``f(x) = int int fhat(lam,u) exp((i lam + varrho).<x,u>) p(lam) du dlam``, where ``lam`` runs
        over all of ``R^rank``. It includes every constant, the order of the Weyl group too. In hundreds of dimensions
        it may exceed the range of the dtype, and is then infinite or zero.

        Args:
            lam: Frequencies, of shape ``(..., rank)``.

        Returns:
            A tensor of shape ``(...)``.

        Example:
            >>> gm.PoincareBall(3).plancherel(torch.tensor([torch.pi]))  # lam^2 / (4 pi^2)
            tensor(0.2500)
        """
        lam = shaped("lam", lam, (self.rank,))
        precise = lam.double()
        return plancherel(self._terms(), precise / precise.new_tensor(self._spacings), units=self._spacings).to(
            lam.dtype
        )

    def _terms(self) -> Terms:
        """Those of the Plancherel density. A built-in space overrides this with a form that compiles."""
        return self.roots._terms

    def _rank_one(self) -> RankOne:
        """The root of a space of rank one. A built-in space overrides this too."""
        return self.roots._rank_one()

    def laplace_eigenvalue(self, lam: Any) -> Tensor:
        """Compute the eigenvalue of the Laplace-Beltrami operator on the wave ``exp((i lam + varrho).<x,u>)``.

        It is ``-(|lam|^2 + |varrho|^2) / horosphere_spacing^2``, and so has a factor 1/4 on SPD matrices.

        Args:
            lam: Frequencies, of shape ``(..., rank)``.

        Returns:
            A tensor of shape ``(...)``.

        Example:
            >>> gm.PoincareBall(3).laplace_eigenvalue(torch.tensor([2.0]))
            tensor(-5.)
        """
        lam = shaped("lam", lam, (self.rank,))
        return -((lam**2 + self.varrho.to(lam) ** 2) / lam.new_tensor(self._spacings) ** 2).sum(-1)

    # What follows from the boundary

    def check_boundary(self, u: Any, *, name: str = "u") -> None:
        """Raise a ``ValueError`` that names the first entry of ``u`` that is not a boundary point.

        Args:
            u: Boundary points, of shape ``(..., *boundary_shape)``.
            name: What the message calls ``u``.

        Example:
            >>> gm.PoincareBall(2).check_boundary([[1.0, 0.0], [3.0, 4.0]])
            Traceback (most recent call last):
            ValueError: u[1] is not a unit vector (its norm is 5)
        """
        self.boundary.check(u, name=name)

    def boundary_rule(self, resolution: int) -> Rule:
        """Build a quadrature rule for ``du``.

        The number of nodes grows exponentially with the dimension. The limits are 2^28 numbers in all, and dimension
        512.

        Args:
            resolution: About the number of nodes around a great circle.

        Returns:
            A ``Rule`` in float64 on the CPU, with nodes of shape ``(count, *boundary_shape)`` and weights that sum to
            one.

        Example:
            >>> u, weights = gm.PoincareBall(3).boundary_rule(4)
            >>> weights @ u[:, 0] ** 2  # the mean of a squared coordinate over the sphere
            tensor(0.3333, dtype=torch.float64)
        """
        resolution = whole("resolution", resolution, 1)
        if self.dim > _LARGEST_RULE_DIM:
            raise ValueError(f"boundary rules are limited to dimension {_LARGEST_RULE_DIM}, and {self} has {self.dim}")
        nodes = self.boundary.rule_size(resolution)
        if nodes * math.prod(self.boundary_shape) > _MOST_RULE_NUMBERS:
            raise ValueError(
                f"resolution={resolution} needs about 1e{math.log10(nodes):.0f} boundary points on {self}, past the "
                "limit of 2^28 numbers (2 GiB); lower it, or average over random boundary points"
            )
        return Rule(*self.boundary.rule(resolution))

    def boundary_resolution(self, radius: float, frequency: float, efolds: float) -> float:
        """Estimate the resolution that ``boundary_rule`` needs to integrate a wave over ``u``.

        Args:
            radius: The largest distance of ``x`` from the origin.
            frequency: The largest ``|lam|``.
            efolds: The error to aim for is ``exp(-efolds)``.

        Returns:
            A float, to be rounded up.
        """
        return self.roots.boundary_resolution(radius, self.largest_height(frequency), efolds)

    def spherical_function(self, lam: Any, x: Any) -> Tensor:
        """Compute ``phi_lam(x) = int exp((i lam + varrho).<x,u>) du``, the mean of a wave over the boundary.

        In rank one it is real, and depends only on the distance from the origin. The error is absolute: below 1e-13 of
        the value at ``lam = 0``, which is at most one, beyond what rounding the distance causes. ``lam`` times the
        distance is limited to 3e4.

        In a higher rank it is complex. The default refines the integral to an absolute error of 1e-12, or gives a
        ``ConvergenceWarning``.

        Args:
            lam: Frequencies, of shape ``(..., rank)``.
            x: Points, of shape ``(..., *point_shape)``.

        Returns:
            A tensor of shape ``(...)``.

        Example:
            >>> x = torch.tensor([0.5, 0.0, 0.0])  # r = log 3, so sinh r = 4 / 3
            >>> gm.PoincareBall(3).spherical_function(torch.tensor([1.0]), x)  # sin(lam r) / (lam sinh r)
            tensor(0.6679)
        """
        self.check_point(x)
        x = shaped("x", x, self.point_shape)
        lam = finite("lam", lam, (self.rank,), x.device)
        # A line with no root has one boundary point, so its wave is not averaged.
        if self.rank == 1 and self.roots.multiplicities:
            length, _, double = self._rank_one()
            sqdist = self.sqdist(self.origin(device=x.device), x.double())
            return spherical_function(self.dim, lam[..., 0] / self._spacings[0], sqdist, length**2, double).to(x.dtype)
        if self.boundary.rule_size(4) > _MOST_SPHERICAL_NODES:
            raise NotImplementedError(f"the spherical function is a boundary integral, which is too large on {self}")
        resolution = 2
        value = self._mean_wave(lam, x.double(), resolution)
        change = math.inf if value.numel() else 0.0
        while change > _SPHERICAL_TOLERANCE:
            resolution = max(resolution + 2, resolution * 4 // 3)
            if self.boundary.rule_size(resolution) > _MOST_SPHERICAL_NODES:
                warnings.warn(f"the spherical function settled only to {change:.1e}", ConvergenceWarning, stacklevel=2)
                break
            previous, value = value, self._mean_wave(lam, x.double(), resolution)
            change = float((value - previous).detach().abs().nan_to_num(math.inf).max())
        return value.to(torch.promote_types(x.dtype, torch.complex64))

    def _mean_wave(self, lam: Tensor, x: Tensor, resolution: int) -> Tensor:
        axis = -1 - len(self.point_shape)
        cost = math.prod(self.point_shape) * math.prod(torch.broadcast_shapes(lam.shape[:-1], x.shape[: axis + 1]))
        u, weights = self.boundary_rule(resolution).to(x.device)
        total = x.new_zeros(())
        for block in blocks(len(u), cost, x.device):
            height = self.composite_distance(x.unsqueeze(axis), u[block])
            total = total + (weights[block] * self.amplitude(height) * cis(dot(height, lam[..., None, :]))).sum(-1)
        return total

    # What follows from the composite distance, the isometry and the chart

    def busemann(self, x: Tensor, u: Tensor, bias: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """Compute the Busemann features ``bias - <x,u_j>`` of a network's layer, with a way to sum their gradients.

        By default the gradients come from autograd.

        Args:
            x: Points of any floating dtype, of shape ``(..., *point_shape)``.
            u: Boundary points in float64, of shape ``(k, *boundary_shape)``.
            bias: A tensor of shape ``(k * rank,)``.

        Returns:
            The features, of shape ``(..., k * rank)``, and a function. That function takes coefficients of the same
            shape, and returns the sum of each coefficient times its feature's Riemannian gradient at ``x``.

        Example:
            >>> x, u = torch.tensor([1.0, 2.0]), torch.eye(2, dtype=torch.float64)
            >>> features, combine = gm.Euclidean(2).busemann(x, u, torch.zeros(2))
            >>> features, combine(torch.tensor([3.0, 4.0]))
            (tensor([-1., -2.]), tensor([-3., -4.]))
        """

        def depths(points: Tensor) -> Tensor:
            return -self.composite_distance(points.unsqueeze(-1 - len(self.point_shape)), u).flatten(-2).to(x.dtype)

        values, pull_back = vjp(depths, x)
        return bias + values, lambda coefficients: self.riemannian_gradient(x, pull_back(coefficients.to(x.dtype)))

    def _table_positions(self, x: Tensor, reach: float, step: float) -> Callable[[Tensor, Tensor, Scratch], Tensor]:
        """In rank one, the map from ``k`` boundary points and shifts ``(k, 1)`` to ``(<x,u> - shift) / step``.

        The result has shape ``(k, n)``. It indexes a table of heights up to ``reach``, so it may err by the rounding of
        ``reach``. A quicker method may write into the two arrays of scratch, and return the first.
        """
        return lambda u, shift, _: (self.composite_distance(x, u[:, None])[..., 0] - shift) / step

    @torch.enable_grad()
    def _boundary_towards(self, x: Tensor) -> Tensor:
        """For each of ``(n, *point_shape)``, a boundary point whose ``<x,u>`` is ``radial_coordinates(x)``.

        The ray from the origin through ``x`` ends there. It maximises the inner product of those two (Kostant's
        convexity theorem), and the default finds it to a few digits by L-BFGS.
        """
        radial = self.radial_coordinates(x) * x.new_tensor(self._spacings) ** 2
        starts = self.boundary.sample(_RAY_STARTS, generator=torch.Generator().manual_seed(0)).to(x.device)
        u = starts[dot(self.composite_distance(x[:, None], starts), radial[:, None]).argmax(1)].requires_grad_()
        optimizer = torch.optim.LBFGS([u], max_iter=_RAY_STEPS, line_search_fn="strong_wolfe")

        def objective() -> Tensor:
            value = -dot(self.composite_distance(x, self.boundary.project(u)), radial).sum() / self.length_scale**2
            u.grad = torch.autograd.grad(value, u)[0].contiguous()
            return value.detach()

        optimizer.step(objective)
        return self.boundary.project(u.detach())

    def centered_chart(self, center: Tensor, height: Tensor, offset: Tensor, u: Tensor) -> Tensor:
        """Compute the points of ``horospherical_chart``, with ``center`` in the place of the origin.

        Args:
            center: One point, of shape ``point_shape``.
            height: Values of ``<x,u> - <center,u>``, of shape ``(n, rank)``.
            offset: Coordinates along the horosphere, of shape ``(n, dim - rank)``.
            u: Boundary points, of shape ``(k, *boundary_shape)``.

        Returns:
            Points, of shape ``(n, k, *point_shape)``.
        """
        upright = self.horospherical_chart(height, offset, self.translate_boundary(center, u, inverse=True))
        return self.translate(center, upright)

    def chart_radial_coordinates(self, height: Tensor, offset: Tensor) -> Tensor:
        """Compute the ``radial_coordinates`` of the points of ``horospherical_chart``, which do not depend on ``u``.

        Args:
            height: Values of ``<x,u>``, of shape ``(n, rank)``.
            offset: Coordinates along the horosphere, of shape ``(n, dim - rank)``.

        Returns:
            A tensor of shape ``(n, rank)``.
        """
        u = self.boundary.sample(1, generator=torch.Generator().manual_seed(0)).to(height.device)
        return self.radial_coordinates(self.horospherical_chart(height, offset, u)[:, 0])

    def resolvable_radius(self, center: Tensor) -> float:
        """Return the distance from the point ``center`` within which points keep a few digits in float64.

        The transforms evaluate a function no farther out.
        """
        return _RESOLVABLE * self.length_scale - float(self.dist(self.origin(device=center.device), center))

    def _check_ball(self, center: Tensor, radius: float) -> None:
        if radius > self.resolvable_radius(center) / 2:
            raise ValueError(f"a ball of radius {radius:g} about this centre comes too near the boundary for float64")

    # What a space may add

    def fast_transform(
        self, f: Callable[[Tensor], Tensor], center: Tensor, radius: float, tol: float
    ) -> Callable[[Tensor, Tensor], Tensor] | None:
        """Compute the Helgason-Fourier transform of ``f`` by a method particular to this space, if it has one.

        A subclass may override this. The result is not checked: it must be the transform of a function within ``tol``
        of ``f``.

        Args:
            f: A function of a batch of points.
            center, radius: The geodesic ball outside which ``f`` is negligible.
            tol: The error allowed.

        Returns:
            The function ``fhat(lam, u)``, in the form that ``geomnn.Target`` takes. The default returns None, which
            selects the general method.
        """
        return None

    def heat_kernel(self, time: float, x: Tensor, y: Tensor) -> Tensor:
        """Compute the heat kernel, the integral kernel of ``exp(time * Laplacian)``.

        The default serves every space of rank one. Its error is relative, far into the tail too. It has derivatives of
        every order in the points, at ``x = y`` too, and none in a learnt curvature. The first call with a new ``time``
        takes a few milliseconds more.

        Args:
            time: A positive number.
            x, y: Points, of shape ``(..., *point_shape)``, whose leading axes broadcast.

        Returns:
            A tensor of shape ``(...)``, which is a probability density in either point for the Riemannian volume.

        Example:
            >>> x = torch.zeros(3)
            >>> gm.PoincareBall(3).heat_kernel(0.1, x, x)  # exp(-time) / (4 pi time)^(3/2)
            tensor(0.6423)
        """
        if self.rank > 1:
            raise NotImplementedError(
                f"{self} has rank {self.rank} and does not define heat_kernel, whose default needs rank one"
            )
        space = self._frozen()
        return heat_kernel(space._rank_one(), time, space.sqdist(x.double(), y.double())).to(common_dtype(x, y))

    def section(self, center: Tensor, plane: Tensor) -> Section:
        """Compute points on the surface through ``center`` that the plots show.

        By default the surface is spanned by the first two coordinates of ``normal_point``.

        Args:
            center: One point, of shape ``point_shape``.
            plane: Normal coordinates in the surface, of shape ``(..., 2)``.

        Returns:
            A ``Section``.
        """
        if self.dim == 1:
            raise ValueError("a space of dimension 1 holds no surface to draw")
        points = self.normal_point(center, torch.nn.functional.pad(plane, (0, self.dim - 2)))
        return Section(points, self.section_position(center, points), ("$x_1$", "$x_2$"))

    def section_position(self, center: Tensor, x: Tensor) -> Tensor:
        """Compute where points lie in the drawing of ``section``. A point off that surface is projected onto it.

        Args:
            center: One point, of shape ``point_shape``.
            x: Points, of shape ``(..., *point_shape)``.

        Returns:
            A tensor of shape ``(..., 2)``.
        """
        step = self.length_scale / 2
        axes = self.log(center, self.normal_point(center, step * torch.eye(2, self.dim).to(center))) / step
        return self.inner(center, axes, self.log(center, x).unsqueeze(-1 - center.ndim))
