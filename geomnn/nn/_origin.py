"""The tangent space at a manifold's origin, where ordinary layers can act."""

from torch import Tensor

from .._numerics.fused import point_dtype
from .._util.arguments import shaped
from ..manifolds import Manifold, Product
from ._kinds import require


def origin_like(manifold: Manifold, like: Tensor) -> Tensor:
    return manifold.origin(dtype=like.dtype, device=like.device)


def log_at_origin(manifold: Manifold, x: Tensor) -> Tensor:
    x = shaped("x", x, manifold.point_shape)
    return manifold.log(origin_like(manifold, x), x)


def exp_at_origin(manifold: Manifold, v: Tensor) -> Tensor:
    v = v.to(point_dtype(v))
    return manifold.exp(origin_like(manifold, v), v)


def require_maps(name: str, manifold: Manifold, *maps: str) -> None:
    """Raise a TypeError unless ``manifold`` defines these optional maps."""
    require(name, manifold, Manifold)
    for factor in manifold.factors if isinstance(manifold, Product) else ():
        require_maps(f"a factor of {name}", factor, *maps)
    if missing := [each for each in maps if getattr(type(manifold), each) is getattr(Manifold, each)]:
        raise TypeError(f"{name} must define {' and '.join(missing)}, and {type(manifold).__name__} does not")
