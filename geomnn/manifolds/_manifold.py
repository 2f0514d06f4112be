"""What every manifold offers."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn

from .._numerics.arguments import Device, as_tensor, finite, positive, whole


class Manifold(nn.Module, ABC):
    """A Riemannian manifold of dimension ``dim``, whose points are tensors of shape ``point_shape``.

    The base point comes first and leading axes broadcast. The maps follow their input's dtype and device, and do
    not validate it; ``check_point`` does.
    """

    dim: int
    point_shape: tuple[int, ...]

    @abstractmethod
    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        """The end of the geodesic that leaves ``x`` with velocity ``v``, at time one."""

    @abstractmethod
    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        """The metric at ``x`` on two tangent vectors."""

    @abstractmethod
    def project_tangent(self, x: Tensor, v: Tensor) -> Tensor:
        """The part of an ambient vector that is tangent at ``x``."""

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        """The velocity at ``x`` of the shortest geodesic that reaches ``y`` at time one."""
        raise NotImplementedError(f"{type(self).__name__} does not define log")

    def sqdist(self, x: Tensor, y: Tensor) -> Tensor:
        """The squared distance, which unlike the distance is smooth at ``x = y``."""
        v = self.log(x, y)
        return self.inner(x, v, v)

    def dist(self, x: Tensor, y: Tensor) -> Tensor:
        """The length of the shortest geodesic."""
        return self.sqdist(x, y).sqrt()

    def origin(self, *, dtype: torch.dtype = torch.float64, device: Device = None) -> Tensor:
        """The reference point."""
        raise NotImplementedError(f"{type(self).__name__} does not define origin")

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        """The point with normal ``coordinates`` ``(..., dim)`` about ``center``; their norm is its distance."""
        raise NotImplementedError(f"{type(self).__name__} does not define normal_point")

    def sample(
        self,
        n: int,
        *,
        radius: float = 1.0,
        center: Any = None,
        generator: torch.Generator | None = None,
        dtype: torch.dtype = torch.float64,
        device: Device = None,
    ) -> Tensor:
        """``n`` points of the geodesic ball about ``center``, uniform in normal coordinates."""
        n, radius = whole("n", n, 0), positive("radius", radius)
        center = self._center(center, device)
        source = center.device if generator is None else generator.device
        direction = torch.randn(n, self.dim, generator=generator, dtype=torch.float64, device=source)
        length = radius * torch.rand(n, 1, generator=generator, dtype=torch.float64, device=source) ** (1 / self.dim)
        coordinates = length * direction / direction.norm(dim=-1, keepdim=True)
        return self.normal_point(center, coordinates.to(center.device)).to(dtype)

    def check_point(self, x: Any, *, name: str = "x") -> None:
        """Raise a ValueError that names the first row of ``x`` that is off the manifold, and why."""
        finite(name, x, self.point_shape)
        self._check_membership(as_tensor(x).detach(), name)

    def _check_membership(self, x: Tensor, name: str) -> None:
        """The manifold's own part of ``check_point``, for finite input of the right shape."""

    def _center(self, center: Any, device: Device = None) -> Tensor:
        """A user's ``center=`` as one valid float64 point; None is the origin."""
        if center is None:
            return self.origin(device=device)
        point = as_tensor(center, device).detach()
        if point.shape != self.point_shape:
            raise ValueError(f"center must be one point of shape {self.point_shape}, not {tuple(point.shape)}")
        self.check_point(point, name="center")
        return point.to(torch.float64, copy=True)
