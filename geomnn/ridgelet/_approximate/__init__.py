"""Finite networks for any continuous function on a compact set."""

from ._entry import METHODS, approximate
from ._result import Approximation

__all__ = ["METHODS", "Approximation", "approximate"]
