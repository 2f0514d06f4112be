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
    """A Riemannian manifold, whose points and tangent vectors are tensors of shape ``point_shape``.

    The base point is a map's first argument, and leading axes broadcast. Results follow the input's dtype and device.
    The built-in maps read arrays as float64 tensors and refuse complex numbers. They do not check that a point is on
    the manifold; ``check_point`` does.

    A subclass sets the two attributes and defines ``exp``, ``inner`` and ``project_tangent``. It then inherits
    ``riemannian_gradient``. If it defines ``origin`` it also inherits ``sample``, and if it defines ``log``, the
    distances and ``mean``. ``geomnn.testing.check_manifold`` checks it.

    Attributes:
        dim: The dimension of the manifold.
        point_shape: The shape of one point, which may hold more than ``dim`` numbers.

    Example:
        >>> class Positive(gm.Manifold):  # the positive numbers, with the metric dx^2 / x^2
        ...     dim, point_shape = 1, (1,)
        ...     def exp(self, x, v): return x * (v / x).exp()
        ...     def log(self, x, y): return x * (y / x).log()
        ...     def inner(self, x, u, v): return (u * v / x**2).sum(-1)
        ...     def project_tangent(self, x, v): return v + torch.zeros_like(x)
        >>> Positive().dist(torch.tensor([3.0]), torch.tensor([6.0]))  # log 2
        tensor(0.6931)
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
        """Compute the exponential map: follow the geodesic that leaves ``x`` with velocity ``v``, for unit time.

        Args:
            x: Points, of shape ``(..., *point_shape)``.
            v: Tangent vectors at ``x``, of shape ``(..., *point_shape)``.

        Returns:
            The ends of the geodesics, of shape ``(..., *point_shape)``. To first order they are ``x + v``.

        Example:
            >>> gm.Sphere(1).exp(torch.tensor([1.0, 0.0]), torch.tensor([0.0, torch.pi / 3]))  # turn by 60 degrees
            tensor([0.5000, 0.8660])
        """

    @abstractmethod
    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        """Compute the metric: the inner product of two tangent vectors at ``x``.

        Args:
            x: Points, of shape ``(..., *point_shape)``.
            u, v: Tangent vectors at ``x``, of shape ``(..., *point_shape)``.

        Returns:
            A tensor of shape ``(...)``.

        Example:
            >>> x, v = torch.tensor([0.5, 0.0]), torch.tensor([0.0, 3.0])
            >>> gm.PoincareBall(2).inner(x, v, v)  # 4 |v|^2 / (1 - |x|^2)^2
            tensor(64.)
        """

    @abstractmethod
    def project_tangent(self, x: Tensor, v: Tensor) -> Tensor:
        """Project any tensor with the shape of a point onto the tangent space at ``x``.

        Args:
            x: Points, of shape ``(..., *point_shape)``.
            v: Vectors of the ambient space, of shape ``(..., *point_shape)``.

        Returns:
            Tangent vectors at ``x``, of shape ``(..., *point_shape)``.

        Example:
            >>> gm.Sphere(1).project_tangent(torch.tensor([1.0, 0.0]), torch.tensor([3.0, 4.0]))
            tensor([0., 4.])
        """

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        """Compute the logarithmic map, which inverts ``exp``: ``exp(x, log(x, y)) = y``.

        Args:
            x, y: Points, of shape ``(..., *point_shape)``.

        Returns:
            The velocity at ``x`` of the shortest geodesic that reaches ``y`` in unit time, of shape
            ``(..., *point_shape)``. Its length is the distance.

        Example:
            >>> gm.Sphere(1).log(torch.tensor([1.0, 0.0]), torch.tensor([0.0, 1.0]))  # a quarter turn, pi / 2
            tensor([0.0000, 1.5708])
        """
        raise NotImplementedError(f"{type(self).__name__} does not define log")

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        """Compute the parallel transport of ``v`` from ``x`` to ``y``, along the geodesic of ``log``.

        Args:
            x, y: Points, of shape ``(..., *point_shape)``.
            v: Tangent vectors at ``x``, of shape ``(..., *point_shape)``.

        Returns:
            Tangent vectors at ``y``, of shape ``(..., *point_shape)``. Lengths and angles are preserved.

        Example:
            >>> x, y = torch.tensor([1.0, 0.0]), torch.tensor([0.6, 0.8])
            >>> gm.Sphere(1).transport(x, y, torch.tensor([0.0, 1.0]))  # the circle's unit tangent at y
            tensor([-0.8000,  0.6000])
        """
        raise NotImplementedError(f"{type(self).__name__} does not define transport")

    def origin(self, *, dtype: torch.dtype = torch.float64, device: Device = None) -> Tensor:
        """Return the reference point, which is the default of every ``center=`` argument.

        Args:
            dtype, device: Those of the result.

        Returns:
            A tensor of shape ``point_shape``.

        Example:
            >>> gm.SPD(2).origin().tolist()
            [[1.0, 0.0], [0.0, 1.0]]
        """
        raise NotImplementedError(f"{type(self).__name__} does not define origin")

    def sqdist(self, x: Tensor, y: Tensor) -> Tensor:
        """Compute the squared distance. Prefer it in a loss: unlike the distance, it is smooth at ``x = y``.

        Args:
            x, y: Points, of shape ``(..., *point_shape)``.

        Returns:
            A tensor of shape ``(...)``.

        Example:
            >>> gm.Euclidean(2).sqdist(torch.zeros(2), torch.tensor([3.0, 4.0]))
            tensor(25.)
        """
        v = self.log(x, y)
        return self.inner(x, v, v)

    def dist(self, x: Tensor, y: Tensor) -> Tensor:
        """Compute the length of the shortest geodesic. At ``x = y`` its gradient is taken to be zero.

        Args:
            x, y: Points, of shape ``(..., *point_shape)``.

        Returns:
            A tensor of shape ``(...)``.

        Example:
            >>> gm.Sphere(2).dist(torch.tensor([1.0, 0.0, 0.0]), torch.eye(3))  # to each axis
            tensor([0.0000, 1.5708, 1.5708])
        """
        return safe_sqrt(self.sqdist(x, y))

    def cdist(self, x: Tensor, y: Tensor) -> Tensor:
        """Compute the distance from each point of one list to each point of another.

        Args:
            x: Points, of shape ``(..., n, *point_shape)``.
            y: Points, of shape ``(..., m, *point_shape)``.

        Returns:
            A tensor of shape ``(..., n, m)``.

        Example:
            >>> gm.Euclidean(1).cdist(torch.tensor([[0.0], [1.0]]), torch.tensor([[2.0], [3.0], [5.0]]))
            tensor([[2., 3., 5.],
                    [1., 2., 4.]])
        """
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
        """Convert the gradient that autograd gives into the gradient on the manifold.

        That is the tangent vector ``w`` with ``inner(x, w, v) = sum(g * v)`` for every tangent vector ``v``.

        Args:
            x: Points, of shape ``(..., *point_shape)``.
            g: A function's partial derivatives in the entries of ``x``, of shape ``(..., *point_shape)``.

        Returns:
            Tangent vectors at ``x``, of shape ``(..., *point_shape)``.

        Example:
            >>> gm.PoincareBall(2).riemannian_gradient(torch.zeros(2), torch.tensor([4.0, 8.0]))  # metric 4 I
            tensor([1., 2.])
        """
        spanning, gram = self._spanning_set(x)
        # The normal directions make the Gram matrix invertible, and add nothing to the solution.
        normal = torch.eye(gram.shape[-1], dtype=gram.dtype, device=gram.device) - spanning
        size = gram.diagonal(dim1=-2, dim2=-1).mean(-1).detach()[..., None, None]
        pairings = spanning @ g.double().flatten(-len(self._shape_of(x)))[..., None]
        solution = torch.linalg.solve_ex(gram + size * normal @ normal.mT, pairings).result
        return (solution * spanning).sum(-2).unflatten(-1, self._shape_of(x)).to(common_dtype(x, g))

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        """Compute the point with the given normal coordinates, ``exp(center, sum_i coordinates_i e_i)``.

        The ``e_i`` are an orthonormal basis of the tangent space at ``center``, called its frame. So the norm of the
        coordinates is the length of the geodesic.

        Args:
            center: Points, of shape ``(..., *point_shape)``.
            coordinates: A tensor of shape ``(..., dim)``.

        Returns:
            Points, of shape ``(..., *point_shape)``.

        Example:
            >>> gm.PoincareBall(2).normal_point(torch.zeros(2), torch.tensor([1.0, 0.0]))  # tanh(1 / 2)
            tensor([0.4621, 0.0000])
        """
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
        """Compute the Fréchet mean: the point ``m`` that minimises ``sum_i weights_i sqdist(m, x_i)``.

        The iteration runs in float64 until it reaches rounding error, or gives a ``ConvergenceWarning``. The first and
        second derivatives of the result are exact; higher ones are not.

        Args:
            x: Points, of shape ``(n, ..., *point_shape)``. The mean is over the first axis.
            weights: Non-negative numbers, of shape ``(n,)`` or ``(n, ...)``. By default they are equal.

        Returns:
            Points, of shape ``(..., *point_shape)``.

        Example:
            >>> gm.SPD(1).mean(torch.tensor([[[2.0]], [[8.0]]]))  # the geometric mean
            tensor([[4.]])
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
        """Draw random points from a geodesic ball, uniformly in normal coordinates.

        On a curved manifold that is not uniform for the Riemannian volume. A sample is limited to 2^32 numbers.

        Args:
            n: The number of points.
            radius: The ball's geodesic radius.
            center: Its centre, of shape ``point_shape``; by default the origin.
            generator: The source of random numbers; by default torch's global one.
            dtype, device: Those of the result.

        Returns:
            Points, of shape ``(n, *point_shape)``, without gradients.

        Example:
            >>> space = gm.SPD(3)
            >>> x = space.sample(100, radius=2)
            >>> x.shape, bool(space.dist(space.origin(), x).max() <= 2)
            (torch.Size([100, 3, 3]), True)
        """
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
        """Raise a ``ValueError`` that names the first point of ``x`` that is off the manifold, and says why.

        Equations, such as symmetry, must hold to half the digits of the dtype, relative to the point's own scale. A
        matrix that is singular to within the rounding of its dtype is not positive definite.

        Args:
            x: Points, of shape ``(..., *point_shape)``.
            name: What the message calls ``x``.

        Example:
            >>> gm.PoincareBall(2).check_point([[0.3, 0.4], [3.0, 4.0]])
            Traceback (most recent call last):
            ValueError: x[1] is outside the open ball of radius 1 (its norm is 5)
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
        """Convert points to another dtype, and keep them on the manifold.

        The default is ``x.to(dtype)``. Override it if rounding can leave the manifold, as it can at the rim of a ball.

        Args:
            x: Points, of shape ``(..., *point_shape)``.
            dtype: That of the result.

        Returns:
            The nearest valid points, of shape ``(..., *point_shape)``.

        Example:
            >>> x = torch.tensor([1 - 1e-12], dtype=torch.float64)
            >>> bool(x.float() < 1), bool(gm.PoincareBall(1).round_point(x, torch.float32) < 1)
            (False, True)
        """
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
