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
        x = as_tensor(x, name="x")
        v = self._vector(x, edge_index)
        return self.manifold._from_log_coordinates(x, v) if self.log_coordinates else v  # type: ignore[operator]

    def step(self, x: Tensor, edge_index: Any = None) -> Tensor:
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
        """Matrices have units. Our own net works without them, so that it is alive at every scale."""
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
    """``project_tangent(x, net(x))``, where the net maps flattened points to as many numbers.

    A given net is used untouched, and the default is one linear layer. ``hidden=`` builds a net of that width, and
    makes the field ``reach v / sqrt(1 + |v|^2)`` with a learnt ``reach`` that starts at 0.02, whatever the scale of
    ``x``.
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
    """``sum_j net(features(x))_j grad features_j(x)``.

    Args:
        net: Maps the features to as many coefficients, and is used untouched. With neither it nor ``hidden``, the
            coefficients are the features: the fixed field of Katsman et al.
        hidden: Build a net of this width that starts near zero. If the features' gradients may be longer than one, the
            field's length is limited as in ``EmbeddedField``.
        gradient: ``"coordinate"`` leaves the metric out: the bare transposed Jacobian of the authors' code.
        graph_power: Average the features this many times over each node's neighbours, before the net. The gradients
            stay the node's own.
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
