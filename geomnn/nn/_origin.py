"""The tangent space at a manifold's origin, where ordinary layers can act."""

import math

import torch
from torch import Tensor

from .._numerics.arguments import shaped
from .._numerics.matrices import diagonal
from ..manifolds import Euclidean, Hyperboloid, Manifold, PoincareBall, Product, Sphere
from ._kinds import MATRICES, require


def origin_like(manifold: Manifold, like: Tensor) -> Tensor:
    return manifold.origin(dtype=like.dtype, device=like.device)


def log_at_origin(manifold: Manifold, x: Tensor) -> Tensor:
    x = shaped("x", x, manifold.point_shape)
    return manifold.log(origin_like(manifold, x), x)


def exp_at_origin(manifold: Manifold, v: Tensor) -> Tensor:
    return manifold.exp(origin_like(manifold, v), v)


def require_maps(name: str, manifold: Manifold, *maps: str) -> None:
    """Raise a TypeError unless ``manifold`` defines these optional maps."""
    require(name, manifold, Manifold)
    for factor in manifold.factors if isinstance(manifold, Product) else ():
        require_maps(f"a factor of {name}", factor, *maps)
    if missing := [each for each in maps if getattr(type(manifold), each) is getattr(Manifold, each)]:
        raise TypeError(f"{name} must define {' and '.join(missing)}, and {type(manifold).__name__} does not")


def require_frame(name: str, manifold: Manifold) -> None:
    """Raise a TypeError unless ``frame_coordinates`` knows this manifold."""
    require(name, manifold, Euclidean, Sphere, PoincareBall, Hyperboloid, *MATRICES, Product)
    for factor in manifold.factors if isinstance(manifold, Product) else ():
        require_frame(f"a factor of {name}", factor)


def frame_coordinates(manifold: Manifold, v: Tensor) -> Tensor:
    """A tangent vector at the origin as ``(..., dim)``, in the orthonormal frame that ``normal_point`` uses."""
    if isinstance(manifold, Product):
        parts = zip(manifold.factors, manifold.split(v), strict=True)
        return torch.cat([frame_coordinates(factor, part) for factor, part in parts], -1)
    if isinstance(manifold, MATRICES):
        rows, columns = torch.tril_indices(manifold.n, manifold.n, -1, device=v.device)
        return torch.cat([diagonal(v), math.sqrt(2) * v[..., rows, columns]], -1)
    return 2 * v if isinstance(manifold, PoincareBall) else v[..., -manifold.dim :]
