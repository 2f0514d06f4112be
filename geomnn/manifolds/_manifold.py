"""What every manifold offers."""

import copy
import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from .._numerics.blocks import blocks
from .._numerics.fused import vjp
from .._numerics.smooth import safe_sqrt
from .._util.arguments import (
    Device,
    as_tensor,
    common_dtype,
    first_row,
    given_dtype,
    positive,
    precision,
    row_name,
    shaped,
    whole,
)
from ._mean import frechet_mean, normalized_weights, weighted_sum
from ._real_maps import guard_maps

# A point stays this many times inside the ends of its dtype's range, so that its gradients can be finite too.
HEADROOM = 1e3
# The inherited gradient and frame take the cube of the numbers in a point as memory: 8 GiB at this limit.
_MOST_AMBIENT_AXES = 1024
# 32 GiB of float64.
_MOST_SAMPLED_NUMBERS = 1 << 32


class Fault(NamedTuple):
    """The rows that break one condition, and what to say of such a row."""

    rows: Tensor
    describe: Callable[[tuple[int, ...]], str]


class Manifold(nn.Module, ABC):
    """A Riemannian manifold of dimension ``dim``, whose points are tensors of shape ``point_shape``.

    The base point comes first and leading axes broadcast. The maps follow their input's dtype and device. The built-in
    ones read arrays as float64 tensors and refuse complex numbers, but look at no value; ``check_point`` does.

    A subclass sets those two attributes and defines ``exp``, ``inner`` and ``project_tangent``. That gives it
    ``riemannian_gradient``; ``origin`` adds ``sample``; and ``log`` adds the distances and ``mean``.
    """

    dim: int
    point_shape: tuple[int, ...]

    _has_units = False
    """Whether multiplying all points by one positive number, as a change of units does, is an isometry."""
    _curvature_sign: float | None = None
    """1, 0 or -1, if the sectional curvature is known to be constant."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A user's own maps may be written for complex points, so they get their arguments as given.
        if cls.__module__.startswith("geomnn."):
            guard_maps(cls)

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

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        """``v``, carried in parallel from ``x`` to ``y`` along the geodesic of ``log``."""
        raise NotImplementedError(f"{type(self).__name__} does not define transport")

    def origin(self, *, dtype: torch.dtype = torch.float64, device: Device = None) -> Tensor:
        """The reference point."""
        raise NotImplementedError(f"{type(self).__name__} does not define origin")

    def sqdist(self, x: Tensor, y: Tensor) -> Tensor:
        """The squared distance, which unlike the distance is smooth at ``x = y``."""
        v = self.log(x, y)
        return self.inner(x, v, v)

    def dist(self, x: Tensor, y: Tensor) -> Tensor:
        """The length of the shortest geodesic. At ``x = y`` its gradient is zero."""
        return safe_sqrt(self.sqdist(x, y))

    def cdist(self, x: Tensor, y: Tensor) -> Tensor:
        """Every distance between ``(..., n, *point_shape)`` and ``(..., m, *point_shape)``, as ``(..., n, m)``."""
        x, y = shaped("x", x, self.point_shape), shaped("y", y, self.point_shape)
        for name, points in (("x", x), ("y", y)):
            if points.ndim == len(self.point_shape):
                raise ValueError(f"cdist needs a list of points, but {name} is one point; pass {name}[None]")
        return self._pairwise(x, y)

    def _pairwise(self, x: Tensor, y: Tensor) -> Tensor:
        axis = -1 - len(self.point_shape)
        rows, columns = x.unsqueeze(axis), y.unsqueeze(axis - 1)
        if torch.compiler.is_compiling() or x.numel() == 0:
            return self.dist(rows, columns)
        parts = blocks(x.shape[axis], y.numel(), x.device)
        return torch.cat([self.dist(rows.narrow(axis - 1, p.start, p.stop - p.start), columns) for p in parts], -2)

    def riemannian_gradient(self, x: Tensor, g: Tensor) -> Tensor:
        """The tangent vector whose inner product with every tangent ``v`` is the sum of ``g * v``.

        If ``g`` is the gradient that autograd gives for a function, this is its gradient on the manifold.
        """
        spanning, gram = self._spanning_set(x)
        # The normal directions make the Gram matrix invertible, and add nothing to the solution.
        normal = torch.eye(gram.shape[-1], dtype=gram.dtype, device=gram.device) - spanning
        size = gram.diagonal(dim1=-2, dim2=-1).mean(-1).detach()[..., None, None]
        pairings = spanning @ g.double().flatten(-len(self._shape_of(x)))[..., None]
        solution = torch.linalg.solve_ex(gram + size * normal @ normal.mT, pairings).result
        return (solution * spanning).sum(-2).unflatten(-1, self._shape_of(x)).to(common_dtype(x, g))

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        """The point with normal ``coordinates`` ``(..., dim)`` about ``center``; their norm is its distance."""
        return self.exp(center, (coordinates[..., None] * self._frame(center)).sum(-2).unflatten(-1, self.point_shape))

    def _frame(self, x: Tensor) -> Tensor:
        """An orthonormal basis of the tangent space, as flat rows."""
        spanning, gram = self._spanning_set(x)
        values, vectors = torch.linalg.eigh(gram)
        return ((vectors[..., -self.dim :] / values[..., None, -self.dim :].sqrt()).mT @ spanning).to(x.dtype)

    def _frame_coordinates(self, v: Tensor) -> Tensor:
        """A tangent vector at the origin as ``(..., dim)``, in the frame of ``normal_point``."""
        origin = self.origin(dtype=v.dtype, device=v.device)
        frame = self._frame(origin).unflatten(-1, self.point_shape)
        return self.inner(*torch.broadcast_tensors(origin, frame, v.unsqueeze(-1 - origin.ndim)))

    def _shape_of(self, x: Tensor) -> tuple[int, ...]:
        """``point_shape``; a subclass that does not set it has vectors for points."""
        return tuple(getattr(self, "point_shape", x.shape[-1:]))

    def _spanning_set(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The ambient axes projected to the tangent space, as flat rows, and their inner products.

        Both are returned in float64, whose products autocast leaves alone.
        """
        shape = self._shape_of(x)
        if math.prod(shape) > _MOST_AMBIENT_AXES:
            raise ValueError(
                f"a point of {type(self).__name__} has {math.prod(shape)} numbers, and the inherited maps are limited "
                f"to {_MOST_AMBIENT_AXES}; define riemannian_gradient and normal_point"
            )
        axis, axes = -1 - len(shape), torch.eye(math.prod(shape), dtype=x.dtype, device=x.device).unflatten(-1, shape)
        x, axes = torch.broadcast_tensors(x.unsqueeze(axis), axes)
        spanning = self.project_tangent(x, axes)
        pairs = torch.broadcast_tensors(x.unsqueeze(axis), spanning.unsqueeze(axis), spanning.unsqueeze(axis - 1))
        return spanning.flatten(axis + 1).double(), self.inner(*pairs).double()

    def mean(self, x: Tensor, weights: Any = None) -> Tensor:
        """The point that minimises ``sum_i weights_i sqdist(point, x_i)``, where ``i`` runs over the first axis.

        ``weights`` has shape ``(n,)``, or ``(n, ...)`` with the other leading axes of ``x``. The mean is iterated to
        rounding in float64, or warns. Its first and second derivatives are exact; higher ones are not.
        """
        x = shaped("x", x, self.point_shape)
        return self._mean(x, normalized_weights(x.shape[: -len(self.point_shape)], weights, x.device))

    def _mean(self, x: Tensor, weights: Tensor) -> Tensor:
        return self.round_point(frechet_mean(self, x.double(), weights), x.dtype)

    def _first_guess(self, x: Tensor, weights: Tensor) -> Tensor:
        """Where the search for the mean starts."""
        heaviest = weights.argmax(0, keepdim=True)
        return x.take_along_dim(heaviest.reshape(heaviest.shape + (1,) * len(self.point_shape)), 0)[0]

    def _lower(self, x: Tensor, v: Tensor) -> Tensor:
        """The covector that pairs with a tangent vector as ``inner(x, v, .)`` does."""
        # The products by one are copies, which may be saved for the backward pass even if made in inference mode.
        return vjp(lambda w: self.inner(x * 1, v * 1, w).sum(), torch.zeros_like(v))[1](v.new_ones(()))

    def _hessian(self, mean: Tensor, x: Tensor, weights: Tensor) -> Callable[[Tensor], Tensor]:
        """The Hessian of half the variance at its minimum, as a map of tangent vectors."""
        differential = vjp(lambda point: weighted_sum(weights, self.log(point, x)), mean)[1]
        return lambda v: -self.riemannian_gradient(mean, differential(self._lower(mean, v)))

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
        if n * math.prod(self.point_shape) > _MOST_SAMPLED_NUMBERS:
            raise ValueError(f"n={n} is too many: a sample is limited to 2^32 numbers; draw it in batches")
        center, frozen = self._center(center, device), self._frozen()
        source = center.device if generator is None else generator.device
        direction = torch.randn(n, self.dim, generator=generator, dtype=torch.float64, device=source)
        length = radius * torch.rand(n, 1, generator=generator, dtype=torch.float64, device=source) ** (1 / self.dim)
        coordinates = length * direction / direction.norm(dim=-1, keepdim=True)
        return frozen.round_point(frozen.normal_point(center, coordinates.to(center.device)), dtype).detach()

    def check_point(self, x: Any, *, name: str = "x") -> None:
        """Raise a ValueError that names the first row of ``x`` that is off the manifold, and why.

        Equations, such as symmetry, must hold to half the digits of the dtype, relative to the point's own scale. A
        matrix that is singular to within the rounding of its dtype is not positive definite.
        """
        points = shaped(name, x, self.point_shape).detach().double()
        numbers = points.flatten(-len(self.point_shape))
        faults = [
            Fault(numbers.isnan().any(-1), lambda row: "is not finite (it holds NaN)"),
            Fault(numbers.isinf().any(-1), lambda row: "is not finite (it holds infinity)"),
            *self._frozen()._faults(points, math.sqrt(max(map(precision, [x, *self.parameters()]))), given_dtype(x)),
        ]
        if (row := first_row(functools.reduce(torch.logical_or, [fault.rows for fault in faults]))) is not None:
            cause = next(fault for fault in faults if fault.rows[row])
            raise ValueError(f"{row_name(name, row)} {cause.describe(row)}")

    def _faults(self, x: Tensor, tolerance: float, dtype: torch.dtype) -> list[Fault]:
        """The manifold's own part of ``check_point``, for float64 input of the right shape.

        ``tolerance`` is for equations, and ``dtype`` is the one in which the points were given.
        """
        return []

    def round_point(self, x: Tensor, dtype: torch.dtype) -> Tensor:
        """The nearest valid point in ``dtype``. Override it if plain rounding can leave the manifold."""
        return x.to(dtype)

    def _frozen(self) -> Self:
        """This manifold with its curvature fixed at its present value."""
        copies = [nn.Parameter(tensor.detach().clone(), requires_grad=False) for tensor in variables(self)]
        return with_variables(self, iter(copies)) if copies else self

    def _curvatures(self) -> list[Tensor]:
        """The tensors on which the geometry depends."""
        return list(self.parameters())

    def _center(self, center: Any, device: Device = None) -> Tensor:
        """A user's ``center=`` as one valid float64 point; None is the origin."""
        if center is None:
            return self.origin(dtype=torch.float64, device=device).detach()
        point = as_tensor(center, device, name="center").detach()
        if point.shape != self.point_shape:
            raise ValueError(f"center must be one point of shape {self.point_shape}, not {tuple(point.shape)}")
        self.check_point(center, name="center")
        return point.to(torch.float64, copy=True)


def variables(space: nn.Module) -> list[Tensor]:
    """The tensors on which a space's geometry depends: its parameters and any given curvature, and its factors'."""
    own = [*space._parameters.values(), vars(space).get("given_curvature")]
    inner = [tensor for child in space._modules.values() if child is not None for tensor in variables(child)]
    return [tensor for tensor in own if isinstance(tensor, Tensor)] + inner


def with_variables(space: Any, values: Iterator[Tensor]) -> Any:
    """A shallow copy that has the next ``values`` in the place of its ``variables``."""
    twin = copy.copy(space)
    twin._parameters = {name: next(values) for name, tensor in space._parameters.items() if tensor is not None}
    if isinstance(vars(space).get("given_curvature"), Tensor):
        vars(twin)["given_curvature"] = next(values)
    twin._modules = {name: with_variables(child, values) for name, child in space._modules.items() if child is not None}
    return twin


# The inherited distances only pass their arguments on to ``log`` and ``inner``.
guard_maps(Manifold, ("normal_point", "riemannian_gradient"))
