"""Parametrizations that keep a weight orthonormal, or on a boundary, under any optimiser."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from .._numerics.matrices import diagonal
from ..manifolds import Boundary


class Parametrized(nn.Module):
    """A module that can be pickled although it has parametrizations.

    Torch gives each such module a class of its own, which has no name to pickle. That class is made again on loading.
    """

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not parametrize.is_parametrized(self):
            return super().__reduce_ex__(protocol)
        kind: Any = parametrize.type_before_parametrizations(self)
        names = [name for name, _ in self.get_submodule("parametrizations").named_children()]
        return _blank, (kind, names), kind.__getstate__(self)


def _blank(kind: type[nn.Module], names: list[str]) -> nn.Module:
    """A module with these parametrized names, whose contents a pickle then replaces. Pickles name this function."""
    module = kind.__new__(kind)
    nn.Module.__init__(module)
    for name in names:
        module.register_buffer(name, torch.zeros(()))
        parametrize.register_parametrization(module, name, nn.Identity())
    return module


class Anchored(nn.Module, ABC):
    """``project(anchor + offset)``, where the offset is trained and the anchor is the value last assigned.

    Weight decay therefore draws the weight back to where it started, and not to zero, which has no direction.
    """

    anchor: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("anchor", None)

    @abstractmethod
    def project(self, value: Tensor) -> Tensor:
        """For float64 input."""

    def forward(self, offset: Tensor) -> Tensor:
        return self.project(self.anchor.double() + offset).to(offset.dtype)

    def right_inverse(self, value: Tensor) -> Tensor:
        if self.anchor is not None:
            if value.shape != self.anchor.shape:
                raise ValueError(f"the new value must have shape {tuple(self.anchor.shape)}, not {tuple(value.shape)}")
            value = value.to(self.anchor)
        self.anchor = self.project(value.detach().double()).to(value.dtype).contiguous()
        return torch.zeros_like(self.anchor)


class Stiefel(Anchored):
    """One matrix with orthonormal columns."""

    def project(self, value: Tensor) -> Tensor:
        """The factor ``Q`` whose ``R`` has a positive diagonal, which is the continuous choice."""
        q, r = torch.linalg.qr(value)
        return torch.where(diagonal(r) < 0, -q, q)


class OnBoundary(Anchored):
    """A list of points of a symmetric space's boundary."""

    def __init__(self, boundary: Boundary) -> None:
        super().__init__()
        self.boundary = boundary

    def project(self, value: Tensor) -> Tensor:
        return self.boundary.project(value)
