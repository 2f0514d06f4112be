"""Symmetric spaces whose boundary is a sphere of directions."""

from typing import Any

import torch
from torch import Tensor

from .._numerics.arguments import finite, first_row, row_name
from .._numerics.quadrature import Rule, sphere_rule, sphere_rule_size
from ._symmetric_space import SymmetricSpace


class RankOneSpace(SymmetricSpace):
    """A boundary point is a unit vector of length ``dim``, and ``<x,u>`` is a signed distance."""

    rank = 1
    _horosphere_spacing = 1.0

    def boundary_rule(self, resolution: int) -> Rule:
        return sphere_rule(self.dim, self._affordable_resolution(resolution))

    def check_boundary(self, u: Any, *, name: str = "u") -> None:
        norm = finite(name, u, self.boundary_shape).detach().norm(dim=-1)
        if (row := first_row((norm - 1).abs() > 1e-6)) is not None:
            raise ValueError(f"{row_name(name, row)} is not a unit vector (its norm is {float(norm[row]):.8g})")

    def _boundary_size(self, resolution: int) -> int:
        return sphere_rule_size(self.dim, resolution)

    def _direction_rule(self, resolution: int, *, folded: bool) -> Rule:
        signs = torch.tensor([[1.0]] if folded else [[1.0], [-1.0]], dtype=torch.float64)
        return Rule(signs, signs.new_full((len(signs),), 2 / len(signs)))

    def _into_chamber(self, height: Tensor) -> Tensor:
        return height.abs()

    def _radial_coordinates(self, x: Tensor) -> Tensor:
        return self.dist(self.origin(device=x.device), x)[..., None]

    def _laplace_eigenvalue(self, lam: Tensor) -> Tensor:
        return -(lam[..., 0] ** 2) - float(self.varrho) ** 2

    def _plane_points(self, center: Tensor, plane: Tensor) -> Tensor:
        if self.dim == 1:
            raise ValueError("a space of dimension 1 holds no surface to draw")
        return self.normal_point(center, torch.nn.functional.pad(plane, (0, self.dim - 2)))
