"""Features made of composite distances, on every symmetric space."""

import torch
from torch import Tensor, nn

from .._util.arguments import as_tensor, whole
from ..manifolds import SymmetricSpace
from ._features import Combination, Features
from ._kinds import require


class _BoundaryFeatures(Features):
    """``count`` learnt boundary points. ``normals`` is free, and ``boundary()`` is what it stands for."""

    manifold: SymmetricSpace

    def __init__(self, space: SymmetricSpace, count: int) -> None:
        require("space", space, SymmetricSpace)
        super().__init__(space)
        self.count = whole("count", count, 1)
        self.normals = nn.Parameter(space.boundary.sample(self.count).to(torch.get_default_dtype()))

    def boundary(self) -> Tensor:
        """The parameter ``normals`` projected onto the boundary, of shape ``(count, *boundary_shape)``, in float64."""
        return self.manifold.boundary.project(self.normals.double())

    def forward(self, x: Tensor) -> Tensor:
        return self.linearize(x)[0]


class Horospheres(_BoundaryFeatures):
    """The Busemann functions ``b_j - <x,u_j>`` of learnt boundary points ``u_j``, as features for ``InducedField``.

    It maps ``(..., *point_shape)`` to ``(..., count * rank)``. In hyperbolic space, at any curvature, these are the
    signed distances to horospheres. On ``SPD(n)`` each boundary point is a flag, and gives ``n`` features. Katsman et
    al. have no such analogue of a hyperplane for matrices. The offsets ``b_j`` are the parameter ``bias``.

    Args:
        space: Any symmetric space.
        count: The number of boundary points, which start uniformly at random.

    Example:
        >>> features = gm.nn.Horospheres(gm.PoincareBall(2), 1)
        >>> halfway = features.boundary()[0] / 2  # at distance log 3 from the origin, towards u
        >>> round((features(halfway) - features.bias).item(), 4)
        -1.0986
    """

    _unit_gradients = True

    def __init__(self, space: SymmetricSpace, count: int) -> None:
        super().__init__(space, count)
        self.size = self.count * space.rank
        self.bias = nn.Parameter(torch.randn(self.size))

    def linearize(self, x: Tensor) -> tuple[Tensor, Combination]:
        x = as_tensor(x, name="x")
        return self.manifold.busemann(x, self.boundary(), self.bias.to(x.dtype))


class LaplaceEigenfunctions(_BoundaryFeatures):
    """Real eigenfunctions of the Laplacian, ``exp(varrho . <x,u_j>) cos(lam_j . <x,u_j> + phase_j)``, as features.

    It maps ``(..., *point_shape)`` to ``(..., count)``. The boundary points ``u_j``, the ``frequencies`` ``lam_j`` and
    the ``phases`` are learnt.

    Args:
        space: Any symmetric space.
        count: The number of eigenfunctions.

    Example:
        >>> waves = gm.nn.LaplaceEigenfunctions(gm.PoincareBall(2), 5)
        >>> torch.allclose(waves(torch.zeros(2)), waves.phases.cos(), atol=1e-6)  # <x,u> is zero at the origin
        True
    """

    def __init__(self, space: SymmetricSpace, count: int) -> None:
        super().__init__(space, count)
        self.size = self.count
        self.frequencies = nn.Parameter(torch.randn(self.count, space.rank))
        self.phases = nn.Parameter(2 * torch.pi * torch.rand(self.count))

    def linearize(self, x: Tensor) -> tuple[Tensor, Combination]:
        x = as_tensor(x, name="x")
        space, frequencies = self.manifold, self.frequencies.to(x.dtype)
        depths, combine = space.busemann(x, self.boundary(), x.new_zeros(()))
        heights, varrho = -depths.unflatten(-1, (self.count, space.rank)), space._varrho_on(x.device).to(x.dtype)
        amplitude = space.amplitude(heights)
        phase = (heights * frequencies).sum(-1) + self.phases.to(x.dtype)
        values = amplitude * phase.cos()
        slopes = (amplitude * phase.sin())[..., None] * frequencies - values[..., None] * varrho
        return values, lambda coefficients: combine((coefficients[..., None] * slopes).flatten(-2))
