"""Refusing a manifold on which a layer is not defined."""

from typing import Any

from ..manifolds import SPD, SPDLogEuclidean

MATRICES = (SPD, SPDLogEuclidean)


def require(name: str, manifold: Any, *kinds: type) -> None:
    """Raise a TypeError unless the argument ``name`` is of one of these kinds."""
    if not isinstance(manifold, kinds):
        raise TypeError(f"{name} must be a {' or '.join(f'geomnn.{k.__name__}' for k in kinds)}, not {manifold!r}")
