"""Vector fields on any manifold: embedded, and induced by a feature map."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .._numerics.fused import full_precision
from .._util.arguments import as_tensor, whole
from ..manifolds import Manifold, SPDLogEuclidean
from ._eigenvalues import Eigenvalues
from ._features import Features
from ._graph import Graph
from ._kinds import require
from ._nets import START, AffineFirst, Bounded, Linear, OnSpectrum, Unitless

Net = Callable[[Tensor], Tensor]


class Field(nn.Module, ABC):
    """``field(x)`` is a tangent vector at ``x``, and ``field.step(x)`` is ``exp(x, field(x))``.

    With ``log_coordinates``, on ``SPDLogEuclidean``, the design's matrix ``V`` is a change of ``logm(x)``, so the step
    is the ``expm(logm(x) + V)`` of Katsman et al.
    """

    manifold: Manifold
    net: Net | None
    reach: nn.Parameter | None

    def __init__(self, manifold: Manifold, graph_power: int = 0, log_coordinates: bool = False) -> None:
        super().__init__()
        require("manifold", manifold, Manifold)
        if log_coordinates:
            require("with log_coordinates=True, the manifold", manifold, SPDLogEuclidean)
        self.manifold, self.log_coordinates = manifold, log_coordinates
        self.graph_power = whole("graph_power", graph_power, 0)
        self.register_parameter("reach", None)

    @abstractmethod
    def _design(self, x: Tensor, graph: Any) -> Tensor: ...

    def forward(self, x: Tensor, edge_index: Any = None) -> Tensor:
        """Compute the field: a tangent vector at each point.

        Args:
            x: Points, of shape ``(..., *point_shape)``. With a ``graph_power`` there is one leading axis, for the
                nodes.
            edge_index: A ``Graph``, or the edges that one is made from. Only a field with a ``graph_power`` needs it.

        Returns:
            A tensor of the shape of ``x``.
        """
        x = as_tensor(x, name="x")
        v = self._vector(x, edge_index)
        return self.manifold._from_log_coordinates(x, v) if self.log_coordinates else v  # type: ignore[operator]

    def step(self, x: Tensor, edge_index: Any = None) -> Tensor:
        """Compute ``exp(x, field(x, edge_index))``, the points after one residual step, in the shape of ``x``."""
        x = as_tensor(x, name="x")
        if self.log_coordinates:
            return self.manifold._step_in_log_coordinates(x, self._vector(x, edge_index))  # type: ignore[operator]
        return self.manifold.exp(x, self(x, edge_index))

    def _check_shape(self, x: Tensor) -> tuple[int, ...]:
        shape = self.manifold._shape_of(x)
        if x.shape[x.ndim - len(shape) :] != shape:
            raise ValueError(f"points of {self.manifold} end in the shape {tuple(shape)}, but x has {tuple(x.shape)}")
        return shape

    def _vector(self, x: Tensor, graph: Any) -> Tensor:
        shape = self._check_shape(x)
        v = self._design(x, graph)
        if self.reach is None:
            return v
        point, wide = x.double(), v.double()
        square = (wide**2).sum((-2, -1)) if self.log_coordinates else self.manifold.inner(point, wide, wide)
        return v * (self.reach * (1 + square).rsqrt()).to(v.dtype).reshape(square.shape + (1,) * len(shape))

    def _choose_net(
        self, net: Net | None, hidden: int | None, size: Callable[[], int], gain: float | None = None
    ) -> Net | None:
        """The user's net, or for ``hidden`` our own. Unless that has a gain, the field's length gets a learnt limit."""
        if net is not None and hidden is not None:
            raise ValueError("give a net or hidden=, not both")
        if net is not None and not callable(net):
            raise TypeError(f"net must be a module or a function, not {net!r}; a width goes in hidden=")
        if hidden is None:
            return net
        if gain is None:
            self.reach = nn.Parameter(torch.tensor(START))
        return self._in_units(Bounded(size(), hidden, gain=gain))

    def _in_units(self, net: nn.Module) -> nn.Module:
        """Matrices have units. Our own net works without them, so that its tanh saturates at no scale."""
        return Unitless(net, 1 - self.log_coordinates) if self.manifold._has_units else net

    def _apply_net(self, values: Tensor, graph: Any) -> Tensor:
        net: Any = (lambda values: values) if self.net is None else self.net
        if self.graph_power:
            if graph is None:
                raise ValueError(f"a field with graph_power={self.graph_power} needs edge_index")
            graph = graph if isinstance(graph, Graph) else Graph(graph, len(values), device=values.device)
            average = functools.partial(graph, power=self.graph_power)
            result = net(values, average) if isinstance(net, AffineFirst) else net(average(values))
        else:
            result = net(values)
        if result.shape != values.shape:
            raise ValueError(f"the net must keep the shape {tuple(values.shape)}, but returned {tuple(result.shape)}")
        return as_tensor(result, name="the net's output").to(values.dtype)


class EmbeddedField(Field):
    """The vector field ``project_tangent(x, net(x))``: a Euclidean network's output, projected onto the tangent space.

    ``field(x)`` has the shape of ``x``, ``(..., *point_shape)``, and ``field.step(x)`` is the point that it leads to.

    Args:
        manifold: Where the points lie.
        net: Maps flattened points to vectors of the same length, and is used as it is. The default is one linear layer.
        hidden: In place of ``net``, build a tanh perceptron of this width. The projection ``v`` then becomes
            ``reach v / sqrt(1 + |v|^2)``, so that the field is shorter than ``reach`` whatever the scale of ``x``.
            ``reach`` is learnt, and starts at 0.02.
        graph_power: Average the flattened points this many times over each node's neighbours, before the net.
        log_coordinates: On ``SPDLogEuclidean`` only: read the matrix ``V`` that the formula gives as a change of
            ``logm(x)``, so that the step is ``expm(logm(x) + V)``, as in Katsman et al.

    Example:
        >>> field = gm.nn.EmbeddedField(gm.Sphere(2), torch.ones_like)
        >>> field(torch.tensor([0.0, 0.0, 1.0]))  # (1, 1, 1) without its normal part
        tensor([1., 1., 0.])
    """

    def __init__(
        self,
        manifold: Manifold,
        net: Net | None = None,
        *,
        hidden: int | None = None,
        graph_power: int = 0,
        log_coordinates: bool = False,
    ) -> None:
        super().__init__(manifold, graph_power, log_coordinates)
        net = self._choose_net(net, hidden, lambda: math.prod(manifold.point_shape))
        self.net = Linear(math.prod(manifold.point_shape), math.prod(manifold.point_shape)) if net is None else net

    def _design(self, x: Tensor, graph: Any) -> Tensor:
        ambient = self._apply_net(x.flatten(-len(self.manifold._shape_of(x))), graph)
        return self.manifold.project_tangent(x, ambient.reshape(x.shape))


class InducedField(Field):
    """The vector field ``sum_j net(features(x))_j grad features_j(x)``, a combination of the features' gradients.

    ``field(x)`` has the shape of ``x``, ``(..., *point_shape)``, and ``field.step(x)`` is the point that it leads to.

    Args:
        features: A feature map, such as ``Horospheres``, ``Eigenvalues`` or a ``FeatureMap``. It gives the manifold.
        net: Maps the features to as many coefficients, and is used as it is. With neither it nor ``hidden``, the
            coefficients are the features themselves, which is the fixed field of Katsman et al.
        hidden: In place of ``net``, build a tanh perceptron of this width, whose output starts near zero. If the
            features' gradients may be longer than one, the field's length is limited as in ``EmbeddedField``.
        gradient: ``"riemannian"``, or ``"coordinate"`` to leave the metric out. The latter is the transposed Jacobian
            of the features, as in the authors' code.
        graph_power: Average the features this many times over each node's neighbours, before the net. The gradients
            stay the node's own.
        log_coordinates: On ``SPDLogEuclidean`` only: read the matrix ``V`` that the formula gives as a change of
            ``logm(x)``, so that the step is ``expm(logm(x) + V)``, as in Katsman et al.

    Example:
        >>> ball, x = gm.PoincareBall(2), torch.tensor([0.3, 0.1])
        >>> field = gm.nn.InducedField(gm.nn.Horospheres(ball, 1), torch.ones_like)
        >>> round(ball.dist(x, field.step(x)).item(), 4)  # a distance has a gradient of length one
        1.0
    """

    def __init__(
        self,
        features: Features,
        net: Net | None = None,
        *,
        hidden: int | None = None,
        gradient: str = "riemannian",
        graph_power: int = 0,
        log_coordinates: bool = False,
    ) -> None:
        if not isinstance(features, Features):
            raise TypeError(f"features must be a feature map, not {features!r}; wrap a function in gm.nn.FeatureMap")
        if gradient not in ("riemannian", "coordinate"):
            raise ValueError(f'gradient must be "riemannian" or "coordinate", not {gradient!r}')
        super().__init__(features.manifold, graph_power, log_coordinates)
        self.features, self.gradient = features, gradient
        bounded = features._unit_gradients and gradient == "riemannian"
        self.net = self._choose_net(net, hidden, lambda: features.size, START if bounded else None)

    def _in_units(self, net: nn.Module) -> nn.Module:
        if not isinstance(self.features, Eigenvalues):
            return net
        return OnSpectrum(net, (-1 if self.gradient == "riemannian" else 1) - self.log_coordinates, each=True)

    def _design(self, x: Tensor, graph: Any) -> Tensor:
        if isinstance(self.features, Eigenvalues) and self.net is None and not self.graph_power:
            return self.features._fixed_field(x, self.gradient == "riemannian")
        with full_precision(x):
            values, combine = self.features.linearize(x)
        coefficients = self._apply_net(values, graph)
        with full_precision(x):
            v = combine(coefficients)
        if self.gradient == "coordinate":
            return self.manifold.project_tangent(x, self.manifold._lower(x, v))
        return v
