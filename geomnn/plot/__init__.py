"""Figures. Each function draws on the given axes, or on new ones, and returns them."""

from ._ball import error, function, horocycles, neuron
from ._convergence import convergence
from ._flow import field, trajectories
from ._spectrum import spectrum

__all__ = ["convergence", "error", "field", "function", "horocycles", "neuron", "spectrum", "trajectories"]
