"""What the transforms and networks ask of a space."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor

from .._numerics.arguments import whole
from .._numerics.quadrature import Rule
from ._manifold import Manifold

# The nodes of a boundary rule are limited to 2 GiB.
_MOST_RULE_NUMBERS = 1 << 28
# Rules are products over the dimensions, built by recursion. Long before this, only one of two nodes is affordable.
_LARGEST_RULE_DIM = 512


class Section(NamedTuple):
    """A surface through a point, laid flat for drawing."""

    points: Tensor
    positions: Tensor
    labels: tuple[str, str]


class SymmetricSpace(Manifold):
    """A symmetric space of non-positive curvature.

    ``dx`` is Riemannian volume and ``du`` has mass one. A composite distance ``<x,u>`` and a frequency ``lam`` end
    in an axis of length ``rank``; a boundary point ends in ``boundary_shape``. The methods with a leading underscore
    serve the transforms: they take valid float64 input at a fixed curvature, and their rules lie on the CPU.
    """

    rank: int
    boundary_shape: tuple[int, ...]

    _horosphere_spacing: float
    """The distance from the origin to a horosphere, divided by ``|<x,u>|``."""

    @property
    @abstractmethod
    def _length_scale(self) -> float:
        """The smallest radius of curvature."""

    @property
    @abstractmethod
    def varrho(self) -> Tensor:
        """Half the sum of the positive roots, of shape ``(rank,)``, in float64."""

    @abstractmethod
    def composite_distance(self, x: Any, u: Any) -> Tensor:
        """``<x,u>``, which places the horosphere through ``x`` with normal ``u`` relative to the origin."""

    @abstractmethod
    def plancherel(self, lam: Any) -> Tensor:
        """The density ``p`` in ``f(x) = int int fhat(lam,u) exp((i lam + varrho).<x,u>) p(lam) du dlam``.

        It holds every constant, the order of the Weyl group included: ``lam`` runs over all of ``R^rank``. In
        hundreds of dimensions it may exceed the range of the dtype, and is then infinite or zero.
        """

    @abstractmethod
    def spherical_function(self, lam: Any, x: Any) -> Tensor:
        """``phi_lam(x) = int exp((i lam + varrho).<x,u>) du``."""

    @abstractmethod
    def boundary_rule(self, resolution: int) -> Rule:
        """Nodes and weights for ``du``, with about ``resolution`` nodes around a great circle.

        The count grows exponentially with the dimension. The limits are 2^28 numbers in all, and dimension 512.
        """

    @abstractmethod
    def check_boundary(self, u: Any, *, name: str = "u") -> None:
        """Raise a ValueError that names the first row of ``u`` that is not a boundary point."""

    @abstractmethod
    def _busemann(self, x: Tensor, u: Tensor, bias: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        """``bias - <x,u_j>`` as ``(..., k * rank)``, and the map from as many coefficients to the sum of the gradients.

        This one serves networks: ``x`` has any dtype, ``u`` is ``k`` points in float64, and the curvature may be
        learnt.
        """

    @abstractmethod
    def _boundary_size(self, resolution: int) -> int:
        """The number of nodes of ``boundary_rule``, without building it."""

    @abstractmethod
    def _boundary_resolution(self, radius: float, frequency: float, efolds: float) -> float:
        """About the resolution that integrates a wave of this frequency to ``exp(-efolds)``, out to ``radius``."""

    @abstractmethod
    def _move_boundary(self, center: Tensor, u: Tensor) -> Tensor:
        """The image of ``u`` under an isometry that takes the origin to ``center``."""

    @abstractmethod
    def _recenter(self, center: Tensor, x: Tensor) -> Tensor:
        """The image of ``x`` under an isometry that takes ``center`` to the origin."""

    @abstractmethod
    def _direction_rule(self, resolution: int, *, folded: bool) -> Rule:
        """Unit vectors of ``R^rank`` whose weights sum to the sphere's area.

        A folded rule serves integrands that the Weyl group and a change of sign leave unchanged.
        """

    @abstractmethod
    def _into_chamber(self, height: Tensor) -> Tensor:
        """The image under the Weyl group that has the largest ``varrho.height``."""

    @abstractmethod
    def _horospherical_points(self, height: Tensor, offset: Tensor, u: Tensor, center: Tensor) -> Tensor:
        """Points with ``<x,u> - <center,u> = height``, placed on their horosphere by ``offset``.

        Maps ``(n, rank)``, ``(n, dim - rank)`` and ``(k, *boundary_shape)`` to ``(n, k, *point_shape)``. Offset zero
        is nearest to the centre, and no entry of the offset exceeds the point's distance from it.
        """

    @abstractmethod
    def _horospherical_density(self, offset: Tensor) -> Tensor:
        """``J`` in ``exp(varrho.height) dx = J(offset) d(height) d(offset)``."""

    @abstractmethod
    def _radial_coordinates(self, x: Tensor) -> Tensor:
        """The part of ``x`` that rotations about the origin keep: the ``<x,u>`` with the largest ``varrho.<x,u>``."""

    @abstractmethod
    def _radial_from_horospherical(self, height: Tensor, offset: Tensor) -> Tensor:
        """The radial coordinates of ``_horospherical_points`` about their centre, whatever the boundary point."""

    @abstractmethod
    def _reach(self, center: Tensor) -> float:
        """How far from ``center`` points keep a few digits in float64."""

    @abstractmethod
    def _laplace_eigenvalue(self, lam: Tensor) -> Tensor:
        """The eigenvalue of the Laplace-Beltrami operator on ``exp((i lam + varrho).<x,u>)``."""

    @abstractmethod
    def _heat_kernel(self, time: float, x: Tensor, y: Tensor) -> Tensor:
        """The kernel of ``exp(time * Laplacian)``."""

    @abstractmethod
    def _section(self, center: Tensor, plane: Tensor) -> Section:
        """A totally geodesic surface through ``center``, at the normal coordinates ``plane`` ``(..., 2)``."""

    @abstractmethod
    def _position(self, center: Tensor, x: Tensor) -> Tensor:
        """Where ``x`` lies in the drawing of ``_section``, as ``(..., 2)``. A point off that surface is projected."""

    def _affordable_resolution(self, resolution: Any) -> int:
        """The argument of ``boundary_rule``, or a ValueError if that rule is past the limits."""
        resolution = whole("resolution", resolution, 1)
        if self.dim > _LARGEST_RULE_DIM:
            raise ValueError(f"boundary rules are limited to dimension {_LARGEST_RULE_DIM}, and {self} has {self.dim}")
        nodes = self._boundary_size(resolution)
        if nodes * math.prod(self.boundary_shape) > _MOST_RULE_NUMBERS:
            raise ValueError(
                f"resolution={resolution} needs about 1e{math.log10(nodes):.0f} boundary points on {self}, past the "
                "limit of 2^28 numbers (2 GiB); lower it, or average over random boundary points"
            )
        return resolution

    def _check_ball(self, center: Tensor, radius: float) -> None:
        if radius > self._reach(center) / 2:
            raise ValueError(f"a ball of radius {radius:g} about this centre comes too near the boundary for float64")
