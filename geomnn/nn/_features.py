"""Feature maps: smooth functions from a manifold to R^size, whose gradients span a vector field."""

import contextlib
from collections.abc import Callable

import torch
from torch import Tensor, nn

from .._numerics.fused import full_product, vjp
from .._util.arguments import as_tensor, whole
from ..manifolds import Euclidean, Manifold
from ._kinds import require

Combination = Callable[[Tensor], Tensor]
"""From coefficients ``(..., size)`` to the sum of the features' Riemannian gradients times them."""


class Features(nn.Module):
    """``features(x)`` has shape ``(..., size)``. Parameters follow the dtype of ``x``."""

    manifold: Manifold
    size: int
    _unit_gradients = False
    """Whether no feature's gradient is longer than one."""

    def __init__(self, manifold: Manifold) -> None:
        super().__init__()
        require("manifold", manifold, Manifold)
        self.manifold = manifold

    def linearize(self, x: Tensor) -> tuple[Tensor, Combination]:
        """Compute the features, and a function that combines their Riemannian gradients.

        Args:
            x: Points, of shape ``(..., *point_shape)``.

        Returns:
            The features, of shape ``(..., size)``, and a function from coefficients ``a`` of that shape to the tangent
            vector ``sum_j a_j grad features_j(x)``, which has the shape of ``x``.
        """
        x = as_tensor(x, name="x")
        values, pull_back = vjp(self.forward, x)
        return values, lambda coefficients: self.manifold.riemannian_gradient(x, pull_back(coefficients))


class FeatureMap(Features):
    """Your own features for ``InducedField``, whose gradients are found by autograd.

    Args:
        manifold: Where the points lie.
        function: From points ``(..., *point_shape)`` to features ``(..., size)``. Each point's features must depend on
            that point alone. If it is a module, its parameters are learnt.
        size: The number of features. By default it is found by calling ``function`` at the origin.

    Example:
        >>> features = gm.nn.FeatureMap(gm.Euclidean(2), lambda x: x.prod(-1, keepdim=True))
        >>> values, combine = features.linearize(torch.tensor([2.0, 3.0]))
        >>> values, combine(torch.ones(1))  # the product and its gradient
        (tensor([6.]), tensor([3., 2.]))
    """

    def __init__(self, manifold: Manifold, function: Callable[[Tensor], Tensor], *, size: int | None = None) -> None:
        super().__init__(manifold)
        if not callable(function):
            raise TypeError(f"function must be callable, not {function!r}")
        self.function = function
        self._size = None if size is None else whole("size", size, 1)

    @property
    def size(self) -> int:  # type: ignore[override]
        """The number of features."""
        if self._size is not None:
            return self._size
        # Only the shape matters, so the point need not lie on the manifold; the function decides the dtype.
        point = torch.ones(self.manifold.point_shape)
        with contextlib.suppress(NotImplementedError):
            point = self.manifold.origin()
        likes = [*self.parameters(), torch.zeros(()), torch.zeros((), dtype=torch.float64)]
        for like in likes:
            with contextlib.suppress(RuntimeError), torch.no_grad():
                self._size = self(torch.stack([point, point]).to(like)).shape[-1]
                return self._size
        raise ValueError("the number of features could not be found by a call at the origin; pass size=")

    def forward(self, x: Tensor) -> Tensor:
        """Map ``x`` of shape ``(..., *point_shape)`` to ``function(x)``, of shape ``(..., size)``."""
        x = as_tensor(x, name="x")
        values = as_tensor(self.function(x), name="the result of function")
        batch = x.shape[: x.ndim - len(self.manifold._shape_of(x))]
        if values.shape[:-1] != batch or values.ndim == len(batch):
            raise ValueError(f"for points {tuple(x.shape)} the features are {tuple(values.shape)}, not (..., size)")
        return values


class Hyperplanes(Features):
    """The distances ``(w . x + b) / |w|`` to learnt hyperplanes of Euclidean space, as features for ``InducedField``.

    It maps ``(..., dim)`` to ``(..., count)``. Each ``w`` is a row of the parameter ``weight``, and ``b`` an entry of
    ``bias``.

    Args:
        manifold: A ``Euclidean`` space. On other manifolds use ``Horospheres`` or ``PseudoHyperplanes``.
        count: The number of hyperplanes.
        signed: False gives the absolute values, as in Katsman et al. They have a kink on each plane.

    Example:
        >>> planes = gm.nn.Hyperplanes(gm.Euclidean(2), 1)
        >>> _ = planes.load_state_dict({"weight": torch.tensor([[3.0, 4.0]]), "bias": torch.tensor([-10.0])})
        >>> planes(torch.zeros(2)).detach()
        tensor([-2.])
    """

    _unit_gradients = True

    def __init__(self, manifold: Euclidean, count: int, *, signed: bool = True) -> None:
        require("manifold (PseudoHyperplanes serve any)", manifold, Euclidean)
        super().__init__(manifold)
        self.size, self.signed = whole("count", count, 1), signed
        self.weight = nn.Parameter(nn.functional.normalize(torch.randn(self.size, manifold.dim), dim=-1))
        self.bias = nn.Parameter(torch.randn(self.size))

    def forward(self, x: Tensor) -> Tensor:
        return self.linearize(x)[0]

    def linearize(self, x: Tensor) -> tuple[Tensor, Combination]:
        x = as_tensor(x, name="x")
        weight = self.weight.to(x.dtype)
        # With a negative dim, torch 2.11 traces the wrong shape for the norm along an axis of length one.
        length = weight.norm(dim=1)
        normals = weight / length[:, None]
        distances = full_product(x, normals.T) + self.bias.to(x.dtype) / length
        if self.signed:
            return distances, lambda coefficients: full_product(coefficients, normals)
        return distances.abs(), lambda coefficients: full_product(coefficients * distances.sign(), normals)
