"""Which manifolds a layer is defined on."""

from typing import Any

from torch import nn

from ..manifolds import SPD, SPDLogEuclidean

MATRICES = (SPD, SPDLogEuclidean)


class SelfMap(nn.Module):
    """A map from the points of ``manifold`` to its points. Its two ends let ``RResNet`` check it as a base map."""

    manifold: Any

    @property
    def source(self) -> Any:
        return self.manifold

    @property
    def target(self) -> Any:
        return self.manifold


def require(name: str, manifold: Any, *kinds: type) -> None:
    """Raise a TypeError unless the argument ``name`` is of one of these kinds."""
    if not isinstance(manifold, kinds):
        raise TypeError(f"{name} must be a {' or '.join(f'geomnn.{k.__name__}' for k in kinds)}, not {manifold!r}")
