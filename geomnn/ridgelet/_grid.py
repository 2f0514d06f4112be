"""The product grid in ``(u, a, b)`` whose nodes are a network's neurons, and the limits on its size."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._numerics.quadrature import Rule, radial_rule
from .._util.arguments import as_tensor, positive, whole
from ..activations import Activation
from ..harmonic import LONG_RULE
from ..manifolds import SymmetricSpace
from ..nn import MOST_STORED, half_width, table_stretch

# The default limits: on the neurons of a network that interpolates its coefficients, and on the calls of f.
_MOST_MIXED = 1_000_000_000
_MOST_CALLS, _MOST_MIXED_CALLS = 500_000_000, 5_000_000_000


@dataclass(frozen=True, kw_only=True)
class Grid:
    """A quadrature rule for ``da du db`` that serves the points of one geodesic ball.

    Write ``a = scale * direction``. To study one axis, vary a field with ``dataclasses.replace``.

    Attributes:
        boundary: The resolution of the space's rule for ``u``; on the disk and SPD(2), its number of nodes.
        directions: The resolution of the directions of ``a``, unused in rank 1; on SPD, the nodes in a quarter turn.
        scale_base: Scales are ``scale_base * sinh(v)``: evenly spaced below this one and geometric above it.
        scale_step: The step in ``v``.
        scale_max: The scales end at the first one past this.
        bias_step: The step in ``b``.
        bias_margin: How far ``b`` runs beyond the values that ``a . <x,u>`` takes on the ball.
        knot_step: For ReLU and the step. If given, ``b = scale * knot`` with knots this far apart that all scales
            share, and the neurons of each knot merge into one.
        radius: The ball's radius. None is that of the call, and 1 in ``synthesize``.
        center: The ball's centre. None is that of the call, and the origin in ``synthesize``.

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> R = gm.ridgelet_transform(disk, gm.targets.bump(disk, 3), gm.GaussianDerivative(4, 1.0), tol=1e-4)
        >>> few, many = (gm.synthesize(disk, R, gm.Grid(boundary=n), activation="gaussian") for n in (8, 16))
        >>> many.width / few.width
        2.0
    """

    boundary: int = 48
    directions: int = 16
    scale_base: float = 0.25
    scale_step: float = 0.2
    scale_max: float = 16.0
    bias_step: float = 0.4
    bias_margin: float = 8.0
    knot_step: float | None = None
    radius: float | None = None
    center: Any = None

    def __post_init__(self) -> None:
        for name in ("boundary", "directions"):
            object.__setattr__(self, name, whole(name, getattr(self, name), 1))
        for name in ("scale_base", "scale_step", "scale_max", "bias_step", "bias_margin", "knot_step", "radius"):
            if getattr(self, name) is not None or name not in ("knot_step", "radius"):
                object.__setattr__(self, name, positive(name, getattr(self, name)))
        if self.center is not None:
            object.__setattr__(self, "center", _nested_tuple(as_tensor(self.center, name="center").tolist()))


def _nested_tuple(value: Any) -> Any:
    return tuple(map(_nested_tuple, value)) if isinstance(value, list) else value


class Row(NamedTuple):
    """The neurons ``sigma(scale t - b)`` that one ridge has at one scale, with ``size`` biases ``step`` apart.

    A neuron's coefficient is ``sum_j weights_j gamma(sources_j direction, u, b sources_j / scale)``. There is one
    source, the scale itself, unless the scales have merged.
    """

    scale: float
    step: float
    size: int
    sources: Tensor
    weights: Tensor

    def biases(self) -> Tensor:
        """They are symmetric, and none is zero: no kink passes through the ball's centre."""
        return self.step * (
            torch.arange(self.size, dtype=torch.float64, device=self.sources.device) - (self.size - 1) / 2
        )


class Nodes:
    """A grid laid out for a space and an activation. Nothing large is allocated until it is asked for."""

    def __init__(
        self, space: SymmetricSpace, grid: Grid, activation: Activation, center: Tensor, *, folded: bool
    ) -> None:
        self.space, self.grid, self.activation, self.center = space, grid, activation, center
        self.radius = grid.radius or 1.0
        if math.asinh(grid.scale_max / grid.scale_base) / grid.scale_step > 1e4 or grid.directions > 1e4:
            raise ValueError("a grid is limited to 10,000 scales and a resolution of 10,000 in the directions")
        if grid.directions ** (space.rank - 1) > 1e5:
            raise ValueError(f"directions={grid.directions} gives too many in rank {space.rank}; use a coarser grid")
        self.directions = space.roots.direction_rule(grid.directions, folded=folded).to(center.device)
        if folded and activation.parity is None:
            # The neurons at a and -a merge only if sigma is even or odd.
            self.directions = Rule(
                torch.cat([self.directions.nodes, -self.directions.nodes]), self.directions.weights.repeat(2) / 2
            )
        scales, weights = radial_rule(space.rank, grid.scale_base, grid.scale_step, grid.scale_max).to(center.device)
        ends, reach = activation.pole_order, half_width(space, self.radius)
        if grid.knot_step is None:
            reach *= table_stretch(space.rank)
            self.rows = [
                Row(
                    scale,
                    grid.bias_step,
                    2 * (math.ceil((scale * reach + grid.bias_margin) / grid.bias_step) + ends),
                    scales[j : j + 1],
                    grid.bias_step * weights[j : j + 1],
                )
                for j, scale in enumerate(scales.tolist())
            ]
        elif activation.homogeneous:
            count = 2 * (math.ceil(reach / grid.knot_step) + ends)
            self.rows = [Row(1.0, grid.knot_step, count, scales, grid.knot_step * weights * scales**ends)]
        else:
            raise ValueError(f"knot_step needs a homogeneous activation such as relu, not {activation.name}")
        self.per_ridge = sum(row.size for row in self.rows)
        self.boundary_size = space.boundary.rule_size(grid.boundary)
        self.width = self.boundary_size * len(self.directions.nodes) * self.per_ridge

    def boundary(self) -> Rule:
        """The boundary rule as seen from the ball's centre."""
        nodes, weights = self.space.boundary_rule(self.grid.boundary).to(self.center.device)
        return Rule(self.space.translate_boundary(self.center, nodes), weights)


def fold_tail(coefficients: Tensor, moments: list[Tensor], side: int) -> None:
    """Add the neurons beyond one end of a row to its last ones, in place.

    On the ball those neurons are saturated: the ``j``-th one out is a polynomial in ``j``, of degree below the pole
    order, which Newton's backward formula gives from the last neurons. ``moments[i]`` is the sum of their coefficients
    times ``binomial(j + i - 1, i)``.
    """
    for order, moment in enumerate(moments):
        for back in range(order + 1):
            coefficients[..., -1 - back if side > 0 else back] += (-1) ** back * math.comb(order, back) * moment


class Limit:
    """The user's ``max_width``, or the defaults: a network that interpolates its coefficients may be far wider."""

    def __init__(self, max_width: int | None) -> None:
        self.given = None if max_width is None else whole("max_width", max_width, 1)

    def width(self, boundary_size: float) -> int:
        return self.given or (_MOST_MIXED if boundary_size >= LONG_RULE else MOST_STORED)

    def calls(self, boundary_size: float) -> int:
        """The most calls of ``f`` for one network."""
        return max(10 * (self.given or 0), _MOST_MIXED_CALLS if boundary_size >= LONG_RULE else _MOST_CALLS)

    def check(self, width: float, boundary_size: float, advice: str, *, bound: str = "about") -> None:
        if width > self.width(boundary_size):
            if width > 1e300:
                width, bound = 1e300, "more than"
            raise ValueError(
                f"this network needs {bound} {width:.2g} neurons ({8e-9 * width:.2g} GB), past the limit of "
                f"max_width={self.width(boundary_size):,}; {advice}, or raise max_width"
            )

    def check_stored(self, count: int) -> None:
        """The size of an interpolative decomposition is known only once it has been found."""
        self.check(count, 0, "it does not compress, so use a smaller radius or a larger tol", bound="to store")
