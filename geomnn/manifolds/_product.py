"""Products of manifolds."""

import copy
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, Self

import torch
from torch import Tensor, nn

from .._numerics.smooth import safe_sqrt
from .._util.arguments import Device, common_dtype, shaped
from ._boundary import ProductBoundary
from ._manifold import Fault, Manifold
from ._roots import RootSystem
from ._symmetric_space import SymmetricSpace


class Product(Manifold):
    """The product of manifolds, whose metric is the sum of the factors' metrics.

    A point is the factors' points, flattened and concatenated; ``split`` and ``join`` convert. The maps act on each
    factor separately, and squared distances add.

    If every factor is a ``SymmetricSpace``, so is the product; a subclass of ``Product`` does not gain this. Its
    ``<x,u>``, ``lam`` and ``varrho`` are then those of the factors, concatenated. Its boundary points are laid out like
    its points, and ``boundary.split`` and ``boundary.join`` convert them.

    Args:
        *factors: One manifold or more.

    Example:
        >>> space = gm.Product(gm.PoincareBall(2), gm.SPD(2))
        >>> space.dim, space.point_shape, space.rank
        (5, (6,), 3)
        >>> gm.Product(gm.Euclidean(1), gm.Euclidean(1)).dist(torch.zeros(2), torch.tensor([3.0, 4.0]))
        tensor(5.)
    """

    factors: Any

    def __new__(cls, *factors: Manifold) -> Any:
        is_symmetric = cls is Product and factors and all(isinstance(factor, SymmetricSpace) for factor in factors)
        return super().__new__(SymmetricProduct if is_symmetric else cls)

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
        """Split points or tangent vectors into the factors' parts.

        Args:
            x: A tensor of shape ``(..., *point_shape)``.

        Returns:
            A list with one tensor for each factor, of shape ``(..., *factor.point_shape)``.

        Example:
            >>> gm.Product(gm.Euclidean(2), gm.SPD(1)).split(torch.tensor([1.0, 2.0, 3.0]))
            [tensor([1., 2.]), tensor([[3.]])]
        """
        parts = shaped("x", x, self.point_shape).split(self._sizes, -1)
        return [part.unflatten(-1, factor.point_shape) for factor, part in zip(self.factors, parts, strict=True)]

    def join(self, *parts: Tensor) -> Tensor:
        """Join the factors' parts into points or tangent vectors of the product. It is the inverse of ``split``.

        Args:
            *parts: One tensor for each factor, of shape ``(..., *factor.point_shape)``. The leading axes broadcast.

        Returns:
            A tensor of shape ``(..., *point_shape)``.

        Example:
            >>> gm.Product(gm.Euclidean(2), gm.SPD(1)).join(torch.tensor([1.0, 2.0]), torch.tensor([[3.0]]))
            tensor([1., 2., 3.])
        """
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
        return safe_sqrt(self.sqdist(x.double(), y.double())).to(common_dtype(x, y))

    def _pairwise(self, x: Tensor, y: Tensor) -> Tensor:
        squares = [factor.cdist(*parts).double() ** 2 for factor, *parts in self._each(x, y)]
        return safe_sqrt(_total(squares)).to(common_dtype(x, y))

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
        self._run_overridden_checks(x, name)

    def _run_overridden_checks(self, x: Any, name: str) -> None:
        """A factor that overrides ``check_point``, as a user's does, has conditions that ``_faults`` does not list."""
        for index, (factor, part) in enumerate(self._each(x)):
            if isinstance(factor, Product):
                factor._run_overridden_checks(part, f"factor {index} of {name}")
            elif type(factor).check_point is not Manifold.check_point:
                try:
                    factor.check_point(part)
                except ValueError as error:
                    raise ValueError(f"in factor {index} of {name}, {factor}: {error}") from error

    def _faults(self, x: Tensor, tolerance: float, dtype: torch.dtype) -> list[Fault]:
        def located(index: int, fault: Fault) -> Fault:
            return Fault(fault.rows, lambda row: f"in factor {index}, {self.factors[index]}, {fault.describe(row)}")

        return [
            located(index, fault)
            for index, (factor, part) in enumerate(self._each(x))
            for fault in factor._faults(part, tolerance, dtype)
        ]

    def round_point(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        return self.join(*[factor.round_point(part, dtype) for factor, part in self._each(x)])

    def _frozen(self) -> Self:
        frozen = copy.copy(self)
        frozen._modules = {"factors": nn.ModuleList([factor._frozen() for factor in self.factors])}
        return frozen


class SymmetricProduct(Product, SymmetricSpace):
    """What ``Product`` makes of symmetric spaces. It asks the factors, so that their faster methods serve it too."""

    @property
    def roots(self) -> RootSystem:  # type: ignore[override]
        return _product_of_roots(*(factor.roots for factor in self.factors))

    @property
    def boundary(self) -> ProductBoundary:  # type: ignore[override]
        return ProductBoundary(*[factor.boundary for factor in self.factors])

    @property
    def rank(self) -> int:  # type: ignore[override]
        return sum([factor.rank for factor in self.factors])

    @property
    def horosphere_spacing(self) -> tuple[float, ...]:  # type: ignore[override]
        return sum([factor._spacings for factor in self.factors], ())

    def _make_varrho(self, device: Device) -> Tensor:
        parts = [factor._varrho_on(device) for factor in self.factors]
        # A learnt curvature may lie on another device than the fixed ones.
        home = next((part.device for part in parts if not part.is_cpu), parts[0].device)
        return torch.cat([part.to(home, non_blocking=True) for part in parts])

    def _by_rank(self, vector: Tensor) -> tuple[Tensor, ...]:
        return vector.split([factor.rank for factor in self.factors], -1)

    def _by_horosphere(self, offset: Tensor) -> tuple[Tensor, ...]:
        return offset.split([factor.dim - factor.rank for factor in self.factors], -1)

    def _map(self, method: str, *arguments: Any, **options: Any) -> list[Any]:
        """Each factor's ``method``, on its own entry of each of the ``arguments``."""
        return [
            getattr(factor, method)(*parts, **options) for factor, *parts in zip(self.factors, *arguments, strict=True)
        ]

    def composite_distance(self, x: Any, u: Any) -> Tensor:
        parts = self.split(x)
        u = shaped("u", u, self.boundary_shape, parts[0].device)
        return torch.cat(self._map("composite_distance", parts, self.boundary.split(u)), -1)

    def translate(self, center: Tensor, x: Tensor, *, inverse: bool = False) -> Tensor:
        return self.join(*self._map("translate", self.split(center), self.split(x), inverse=inverse))

    def translate_boundary(self, center: Tensor, u: Tensor, *, inverse: bool = False) -> Tensor:
        boundary = self.boundary
        return boundary.join(*self._map("translate_boundary", self.split(center), boundary.split(u), inverse=inverse))

    def radial_coordinates(self, x: Tensor) -> Tensor:
        return torch.cat(self._map("radial_coordinates", self.split(x)), -1)

    def _boundary_towards(self, x: Tensor) -> Tensor:
        return self.boundary.join(*self._map("_boundary_towards", self.split(x)))

    def horospherical_chart(self, height: Tensor, offset: Tensor, u: Tensor) -> Tensor:
        return self.centered_chart(self.origin(device=u.device), height, offset, u)

    def centered_chart(self, center: Tensor, height: Tensor, offset: Tensor, u: Tensor) -> Tensor:
        parts = self.split(center), self._by_rank(height), self._by_horosphere(offset), self.boundary.split(u)
        return self.join(*self._map("centered_chart", *parts))

    def horospherical_density(self, offset: Tensor) -> Tensor:
        return _product(self._map("horospherical_density", self._by_horosphere(offset)))

    def chart_radial_coordinates(self, height: Tensor, offset: Tensor) -> Tensor:
        return torch.cat(self._map("chart_radial_coordinates", self._by_rank(height), self._by_horosphere(offset)), -1)

    def resolvable_radius(self, center: Tensor) -> float:
        return min(self._map("resolvable_radius", self.split(center)))

    def plancherel(self, lam: Any) -> Tensor:
        return _product(self._map("plancherel", self._by_rank(shaped("lam", lam, (self.rank,)))))

    def spherical_function(self, lam: Any, x: Any) -> Tensor:
        """The product of the factors' functions, which is real if all of them are."""
        self.check_point(x)
        return _product(self._map("spherical_function", self._by_rank(shaped("lam", lam, (self.rank,))), self.split(x)))

    def heat_kernel(self, time: float, x: Tensor, y: Tensor) -> Tensor:
        return _product(self._map("heat_kernel", [time] * len(self.factors), self.split(x), self.split(y)))

    def busemann(self, x: Tensor, u: Tensor, bias: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        results = self._map("busemann", self.split(x), self.boundary.split(u), [x.new_zeros(())] * len(self.factors))
        depths = torch.cat([values.unflatten(-1, (len(u), -1)) for values, _ in results], -1)

        def combine(coefficients: Tensor) -> Tensor:
            shares = self._by_rank(coefficients.unflatten(-1, (len(u), -1)))
            return self.join(*[each(share.flatten(-2)) for (_, each), share in zip(results, shares, strict=True)])

        return bias + depths.flatten(-2), combine


_product_of_roots = functools.lru_cache(maxsize=16)(RootSystem.product)


def _total(terms: list[Tensor]) -> Tensor:
    return sum(terms[1:], terms[0])


def _product(factors: list[Tensor]) -> Tensor:
    return functools.reduce(torch.mul, factors)
