"""The boundary of a symmetric space: the set of the normals ``u`` of its horospheres."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from .._numerics.elementary import dot
from .._numerics.quadrature import Rule, legendre_rule, sphere_rule, sphere_rule_size
from .._util.arguments import finite, first_row, row_name, whole

# A boundary point may be off by this much, which allows for float32.
_TOLERANCE = 1e-6
# The step of a central difference.
_STEP = 1e-5


class Boundary(ABC):
    """The boundary of a symmetric space: the compact manifold of the normals ``u`` of its horospheres.

    It carries the measure ``du`` of mass one that is invariant under rotations about the space's origin. A subclass
    sets the two attributes and defines ``project``, ``rule`` and ``rule_size``. Two boundaries are equal if they have
    the same class and shape.

    Attributes:
        dim: The dimension of the boundary.
        shape: The shape of one boundary point, which is a real tensor.

    Example:
        >>> boundary = gm.PoincareBall(3).boundary
        >>> boundary, boundary.dim
        (SphereBoundary(shape=(3,)), 2)
    """

    dim: int
    shape: tuple[int, ...]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Boundary) and type(other) is type(self) and other.shape == self.shape

    def __hash__(self) -> int:
        return hash(self.shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self.shape})"

    @abstractmethod
    def project(self, value: Tensor) -> Tensor:
        """Map tensors smoothly onto the boundary. Boundary points stay where they are.

        Args:
            value: A float64 tensor of shape ``(..., *shape)``.

        Returns:
            Boundary points, of shape ``(..., *shape)``.

        Example:
            >>> gm.manifolds.SphereBoundary(2).project(torch.tensor([3.0, 4.0], dtype=torch.float64))
            tensor([0.6000, 0.8000], dtype=torch.float64)
        """

    @abstractmethod
    def rule(self, resolution: int) -> Rule:
        """Build a quadrature rule for ``du``.

        Args:
            resolution: About the number of nodes around a great circle.

        Returns:
            A ``Rule`` in float64, with nodes of shape ``(count, *shape)`` and weights that sum to one.

        Example:
            >>> gm.manifolds.SphereBoundary(2).rule(4).weights.tolist()
            [0.25, 0.25, 0.25, 0.25]
        """

    @abstractmethod
    def rule_size(self, resolution: int) -> int:
        """Count the nodes of ``rule(resolution)``, without building it."""

    def sample(self, n: int, *, generator: torch.Generator | None = None, dtype: torch.dtype = torch.float64) -> Tensor:
        """Draw independent boundary points from ``du``. The default projects Gaussian noise.

        Args:
            n: The number of points.
            generator: The source of random numbers, on whose device the result lies; by default torch's global one.
            dtype: That of the result.

        Returns:
            Boundary points, of shape ``(n, *shape)``.

        Example:
            >>> gm.manifolds.SphereBoundary(3).sample(2).norm(dim=-1).round(decimals=9).tolist()
            [1.0, 1.0]
        """
        device = None if generator is None else generator.device
        noise = torch.randn(whole("n", n, 0), *self.shape, generator=generator, dtype=dtype, device=device)
        return self.project(noise.double()).to(dtype)

    def tangents(self, u: Tensor) -> Tensor:
        """Compute an orthonormal basis of the boundary's tangent space at each point.

        The default takes the range of the derivative of ``project``.

        Args:
            u: Boundary points, of shape ``(n, *shape)``.

        Returns:
            A tensor of shape ``(dim, n, *shape)``.
        """
        axes = _STEP * torch.eye(math.prod(self.shape)).to(u).unflatten(1, self.shape)
        differences = self.project(u[:, None] + axes) - self.project(u[:, None] - axes)
        return torch.linalg.svd(differences.flatten(2)).Vh[:, : self.dim].movedim(1, 0).unflatten(2, self.shape)

    def check(self, u: Any, *, name: str = "u") -> None:
        """Raise a ``ValueError`` that names the first entry of ``u`` that is more than 1e-6 off the boundary.

        Args:
            u: Boundary points, of shape ``(..., *shape)``.
            name: What the message calls ``u``.
        """
        u = finite(name, u, self.shape).detach()
        defect = (self.project(u) - u).flatten(-len(self.shape)).abs().amax(-1)
        if (row := first_row(~(defect <= _TOLERANCE))) is not None:
            raise ValueError(f"{row_name(name, row)} is not a boundary point (it is off by {float(defect[row]):.3g})")


class SphereBoundary(Boundary):
    """The unit sphere, which is the boundary of every space of rank one.

    Args:
        *shape: The shape of a boundary point, which is a tensor whose squared entries sum to one.

    Example:
        >>> gm.manifolds.SphereBoundary(3, 2) == gm.ComplexBall(3).boundary
        True
        >>> gm.manifolds.SphereBoundary(3, 2).dim
        5
    """

    def __init__(self, *shape: int) -> None:
        self.shape = tuple(whole("each length in shape", length, 1) for length in shape)
        self.dim = math.prod(self.shape) - 1

    def project(self, value: Tensor) -> Tensor:
        return _unit(value.flatten(-len(self.shape))).reshape(value.shape)

    def rule(self, resolution: int) -> Rule:
        nodes, weights = hopf_rule(resolution) if self.dim == 3 else sphere_rule(self.dim + 1, resolution)
        return Rule(nodes.unflatten(1, self.shape), weights)

    def rule_size(self, resolution: int) -> int:
        return hopf_rule_size(resolution) if self.dim == 3 else sphere_rule_size(self.dim + 1, resolution)

    def tangents(self, u: Tensor) -> Tensor:
        return complete_frame(u.flatten(1))[:, 1:].movedim(1, 0).unflatten(2, self.shape)

    def check(self, u: Any, *, name: str = "u") -> None:
        norm = finite(name, u, self.shape).detach().flatten(-len(self.shape)).norm(dim=-1)
        if (row := first_row((norm - 1).abs() > _TOLERANCE)) is not None:
            raise ValueError(f"{row_name(name, row)} is not a unit vector (its norm is {float(norm[row]):.8g})")


class FlagBoundary(Boundary):
    """The flags of ``R^n``, which are the boundary of ``SPD(n)``.

    A flag is a chain of nested subspaces, one of each dimension. It is stored as an orthogonal matrix whose first ``k``
    rows span the subspace of dimension ``k``, so the signs of the rows do not matter.

    Args:
        n: The size of the matrices. ``dim`` is ``n (n - 1) / 2``.

    Example:
        >>> gm.manifolds.FlagBoundary(2).project(torch.tensor([[3.0, 4.0], [0.0, 1.0]], dtype=torch.float64))
        tensor([[ 0.6000,  0.8000],
                [-0.8000,  0.6000]], dtype=torch.float64)
    """

    def __init__(self, n: int) -> None:
        self.n = whole("n", n, 1)
        self.shape = (self.n, self.n)
        self.dim = self.n * (self.n - 1) // 2

    def project(self, value: Tensor) -> Tensor:
        """Orthonormalise the rows of ``value`` by Gram-Schmidt, applied twice so that only rounding error remains."""
        done = _unit(value[..., :1, :])
        for index in range(1, self.n):
            row = value[..., index : index + 1, :]
            for _ in range(2):
                row = row - (dot(row, done)[..., None] * done).sum(-2, keepdim=True)
            done = torch.cat([done, _unit(row)], -2)
        return done

    def rule(self, resolution: int) -> Rule:
        """Build a ``Rule`` for ``du``, with about ``resolution`` nodes around a circle.

        The first row runs over a hemisphere, and the others over the flags of its orthogonal complement.
        """
        if self.n == 1:
            return Rule(torch.ones(1, 1, 1, dtype=torch.float64), torch.ones(1, dtype=torch.float64))
        if self.n == 2:
            angle = math.pi * (torch.arange(resolution, dtype=torch.float64) + 0.25) / resolution
            frames = torch.stack([angle.cos(), angle.sin(), -angle.sin(), angle.cos()], -1).unflatten(-1, (2, 2))
            return Rule(frames, torch.full_like(angle, 1 / resolution))
        sphere = sphere_rule(self.n, _sphere_resolution(resolution))
        half = len(sphere.nodes) // 2
        frames = complete_frame(sphere.nodes[:half])[:, None]
        rest = FlagBoundary(self.n - 1).rule(resolution)
        first_rows = frames[..., :1, :].expand(-1, len(rest.nodes), -1, -1)
        nodes = torch.cat([first_rows, rest.nodes @ frames[..., 1:, :]], -2)
        return Rule(nodes.flatten(0, 1), 2 * sphere.weights[:half].outer(rest.weights).flatten())

    def rule_size(self, resolution: int) -> int:
        hemispheres = (sphere_rule_size(n, _sphere_resolution(resolution)) // 2 for n in range(3, self.n + 1))
        return resolution ** min(self.n - 1, 1) * math.prod(hemispheres)

    def tangents(self, u: Tensor) -> Tensor:
        """Compute an orthonormal basis of the tangent space at ``u``: the rotations of each pair of rows."""
        first, second = torch.tril_indices(self.n, self.n, -1, device=u.device)
        pair = torch.arange(self.dim, device=u.device)
        tangents = u.new_zeros(self.dim, *u.shape)
        tangents[pair, :, first] = u[:, second].movedim(1, 0)
        tangents[pair, :, second] = -u[:, first].movedim(1, 0)
        return tangents / math.sqrt(2)

    def check(self, u: Any, *, name: str = "u") -> None:
        u = finite(name, u, self.shape).detach()
        defect = (u @ u.mT - torch.eye(self.n).to(u)).abs().amax((-2, -1))
        if (row := first_row(defect > _TOLERANCE)) is not None:
            raise ValueError(f"{row_name(name, row)} is not orthogonal (u u^T is off by {float(defect[row]):.3g})")


class ProductBoundary(Boundary):
    """A point is one of each factor, flattened and concatenated."""

    def __init__(self, *factors: Boundary) -> None:
        self.factors = factors
        self.dim = sum(factor.dim for factor in factors)
        self._sizes = [math.prod(factor.shape) for factor in factors]
        self.shape = (sum(self._sizes),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ProductBoundary) and other.factors == self.factors

    __hash__ = Boundary.__hash__

    def split(self, u: Tensor) -> list[Tensor]:
        """The factors' parts of ``(..., *shape)``, each in its own shape."""
        parts = u.split(self._sizes, -1)
        return [part.unflatten(-1, factor.shape) for factor, part in zip(self.factors, parts, strict=True)]

    def join(self, *parts: Tensor) -> Tensor:
        """The inverse of ``split``. The parts' leading axes broadcast."""
        flat = [part.flatten(-len(factor.shape)) for factor, part in zip(self.factors, parts, strict=True)]
        batch = torch.broadcast_shapes(*[part.shape[:-1] for part in flat])
        return torch.cat([part.expand(*batch, -1) for part in flat], -1)

    def _each(self, u: Tensor) -> Iterator[tuple[Boundary, Tensor]]:
        return zip(self.factors, self.split(u), strict=True)

    def project(self, value: Tensor) -> Tensor:
        return self.join(*[factor.project(part) for factor, part in self._each(value)])

    def rule(self, resolution: int) -> Rule:
        rules = [factor.rule(resolution) for factor in self.factors]
        indices = torch.cartesian_prod(*[torch.arange(len(weights)) for _, weights in rules]).view(-1, len(rules)).T
        nodes = self.join(*[nodes[index] for (nodes, _), index in zip(rules, indices, strict=True)])
        return Rule(nodes, functools.reduce(torch.kron, [weights for _, weights in rules]))

    def rule_size(self, resolution: int) -> int:
        return math.prod(factor.rule_size(resolution) for factor in self.factors)

    def sample(self, n: int, *, generator: torch.Generator | None = None, dtype: torch.dtype = torch.float64) -> Tensor:
        return self.join(*[factor.sample(n, generator=generator, dtype=dtype) for factor in self.factors])

    def tangents(self, u: Tensor) -> Tensor:
        zeros = self.split(torch.zeros_like(u))
        moves = [factor.tangents(part) for factor, part in self._each(u)]
        return torch.cat([self.join(*zeros[:index], move, *zeros[index + 1 :]) for index, move in enumerate(moves)])

    def check(self, u: Any, *, name: str = "u") -> None:
        for index, (factor, part) in enumerate(self._each(finite(name, u, self.shape))):
            factor.check(part, name=f"factor {index} of {name}")


def torus_lattice(resolution: int) -> Tensor:
    """Pairs of angles ``(s, t)`` over which ``exp(i (j s + k t))`` has mean zero for ``0 < |j| + |k| < resolution``.

    They are the multiples of one pair, and half as many as a square grid takes.
    """
    count = torus_lattice_size(resolution)
    lattice = torch.arange(count)[:, None] * torch.tensor([1, (resolution - 1) | 1]) % count
    return 2 * math.pi * (lattice.double() + 0.25) / count


def torus_lattice_size(resolution: int) -> int:
    return (resolution**2 + 1) // 2


def hopf_rule(resolution: int) -> Rule:
    """The mean over the unit sphere of C^2 = R^4, exact for polynomials of degree below ``resolution``.

    At ``(sqrt(y) exp(i s), sqrt(1 - y) exp(i t))`` the measure is uniform in ``y``, ``s`` and ``t``, and a polynomial
    has only the modes with ``|j| + |k|`` up to its degree. This rule has half the nodes of ``sphere_rule``.
    """
    y, weights = legendre_rule((resolution + 3) // 4, 0, 1)
    phases = torus_lattice(resolution)
    nodes = torch.polar(torch.stack([y, 1 - y], -1).sqrt()[:, None], phases)
    return Rule(torch.view_as_real(nodes).view(-1, 4), (weights / len(phases)).repeat_interleave(len(phases)))


def hopf_rule_size(resolution: int) -> int:
    return (resolution + 3) // 4 * torus_lattice_size(resolution)


def complete_frame(first: Tensor) -> Tensor:
    """An orthogonal matrix whose first row is the unit vector ``first``, by a Householder reflection."""
    identity = torch.eye(first.shape[-1], dtype=first.dtype, device=first.device)
    sign = identity[0, 0].copysign(first[..., :1])
    normal = first + sign * identity[0]
    return sign[..., None] * (normal[..., :, None] * normal[..., None, :] / normal[..., :1, None].abs() - identity)


def direction_of(vector: Tensor) -> Tensor:
    """The unit vector along ``vector``, or for zero a fixed one."""
    largest = vector.abs().amax(-1, keepdim=True)
    return _unit((vector / largest).where(largest > 0, 1.0))


def _unit(vector: Tensor) -> Tensor:
    return vector / dot(vector, vector).sqrt()[..., None]


def _sphere_resolution(resolution: int) -> int:
    """It gives an even number of heights, so that the first half of the nodes is a hemisphere."""
    return 4 * ((resolution + 1) // 2)
