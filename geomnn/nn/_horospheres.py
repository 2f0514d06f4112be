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
        """``normals`` projected onto the boundary, in float64."""
        return self.manifold.boundary.project(self.normals.double())

    def forward(self, x: Tensor) -> Tensor:
        return self.linearize(x)[0]


class Horospheres(_BoundaryFeatures):
    """``b_j - <x,u_j>`` for ``count`` learnt boundary points, of shape ``(..., count * rank)``.

    In hyperbolic space these are the signed distances to horospheres, at any curvature. On SPD matrices each flag gives
    ``n`` of them, which is the analogue of a hyperplane that Katsman et al. lack.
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
    """The real waves ``exp(varrho . <x,u_j>) cos(lam_j . <x,u_j> + phase_j)``, with learnt ``u``, ``lam`` and phase."""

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
