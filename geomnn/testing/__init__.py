"""Checks of a manifold or a symmetric space of your own. They need no test framework."""

from ._manifold import check_manifold
from ._symmetric_space import check_symmetric_space

__all__ = ["check_manifold", "check_symmetric_space"]
