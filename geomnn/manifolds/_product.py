"""Products of manifolds."""

import copy
import math
from collections.abc import Iterator
from typing import Any, Self

import torch
from torch import Tensor, nn

from .._numerics.arguments import Device, common_dtype, shaped
from .._numerics.smooth import root
from ._manifold import Fault, Manifold


class Product(Manifold):
    """The product with the sum of the factors' metrics. A point is the factors' points, flattened and concatenated."""

    factors: Any

    def __init__(self, *factors: Manifold) -> None:
        super().__init__()
        if not factors:
            raise ValueError("a product needs at least one factor")
        if strays := [factor for factor in factors if not isinstance(factor, Manifold)]:
            raise TypeError(f"each factor must be a manifold, passed as its own argument, not {strays[0]!r}")
        self.factors = nn.ModuleList(factors)
        self._sizes = [math.prod(factor.point_shape) for factor in factors]
        self.dim = sum(factor.dim for factor in factors)
        self.point_shape = (sum(self._sizes),)

    def __repr__(self) -> str:
        return f"Product({', '.join(map(repr, self.factors))})"

    def split(self, x: Tensor) -> list[Tensor]:
        """The factors' parts of points or tangent vectors, each in its own shape."""
        parts = shaped("x", x, self.point_shape).split(self._sizes, -1)
        return [part.unflatten(-1, factor.point_shape) for factor, part in zip(self.factors, parts, strict=True)]

    def join(self, *parts: Tensor) -> Tensor:
        """The inverse of ``split``. The parts' leading axes broadcast."""
        if len(parts) != len(self.factors):
            raise ValueError(f"join needs one part for each of the {len(self.factors)} factors, not {len(parts)}")
        flat = [
            shaped(f"part {index}", part, factor.point_shape).flatten(-len(factor.point_shape))
            for index, (factor, part) in enumerate(zip(self.factors, parts, strict=True))
        ]
        batch = torch.broadcast_shapes(*[part.shape[:-1] for part in flat])
        return torch.cat([part.expand(*batch, -1) for part in flat], -1)

    def _each(self, *tensors: Tensor) -> Iterator[Any]:
        return zip(self.factors, *[self.split(tensor) for tensor in tensors], strict=True)

    def origin(self, *, dtype: torch.dtype = torch.float64, device: Device = None) -> Tensor:
        return self.join(*[factor.origin(dtype=dtype, device=device) for factor in self.factors])

    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        return _total([factor.inner(*parts) for factor, *parts in self._each(x, u, v)])

    def project_tangent(self, x: Tensor, v: Tensor) -> Tensor:
        return self.join(*[factor.project_tangent(*parts) for factor, *parts in self._each(x, v)])

    def riemannian_gradient(self, x: Tensor, g: Tensor) -> Tensor:
        return self.join(*[factor.riemannian_gradient(*parts) for factor, *parts in self._each(x, g)])

    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        return self.join(*[factor.exp(*parts) for factor, *parts in self._each(x, v)])

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        return self.join(*[factor.log(*parts) for factor, *parts in self._each(x, y)])

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        return self.join(*[factor.transport(*parts) for factor, *parts in self._each(x, y, v)])

    def sqdist(self, x: Tensor, y: Tensor) -> Tensor:
        return _total([factor.sqdist(*parts) for factor, *parts in self._each(x, y)])

    def dist(self, x: Tensor, y: Tensor) -> Tensor:
        return root(self.sqdist(x.double(), y.double())).to(common_dtype(x, y))

    def _pairwise(self, x: Tensor, y: Tensor) -> Tensor:
        squares = [factor.cdist(*parts).double() ** 2 for factor, *parts in self._each(x, y)]
        return root(_total(squares)).to(common_dtype(x, y))

    def mean(self, x: Tensor, weights: Any = None) -> Tensor:
        return self.join(*[factor.mean(part, weights) for factor, part in self._each(x)])

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        shares = coordinates.split([factor.dim for factor in self.factors], -1)
        pairs = zip(self._each(center), shares, strict=True)
        return self.join(*[factor.normal_point(part, share) for (factor, part), share in pairs])

    def _frame_coordinates(self, v: Tensor) -> Tensor:
        return torch.cat([factor._frame_coordinates(part) for factor, part in self._each(v)], -1)

    def check_point(self, x: Any, *, name: str = "x") -> None:
        super().check_point(x, name=name)
        for factor, part in self._each(x):
            if type(factor).check_point is not Manifold.check_point and not isinstance(factor, Product):
                factor.check_point(part)

    def _faults(self, x: Tensor, tolerance: float, dtype: torch.dtype) -> list[Fault]:
        def located(index: int, fault: Fault) -> Fault:
            return Fault(fault.rows, lambda row: f"in factor {index}, {self.factors[index]}, {fault.describe(row)}")

        return [
            located(index, fault)
            for index, (factor, part) in enumerate(self._each(x))
            for fault in factor._faults(part, tolerance, dtype)
        ]

    def _round(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        return self.join(*[factor._round(part, dtype) for factor, part in self._each(x)])

    def _frozen(self) -> Self:
        frozen = copy.copy(self)
        frozen._modules = {"factors": nn.ModuleList([factor._frozen() for factor in self.factors])}
        return frozen


def _total(terms: list[Tensor]) -> Tensor:
    return sum(terms[1:], terms[0])
