"""Figures. Each function draws on the given axes, or on new ones, and returns them.

The names outside ``__all__`` serve the other packages, and are not public.
"""

from ._ball import error, function, horocycles, neuron
from ._convergence import Curve as Curve
from ._convergence import convergence
from ._convergence import curves as curves
from ._embedding import embedding
from ._flow import field, trajectories
from ._spectrum import spectrum
from ._style import LAW as LAW
from ._style import colour as colour
from ._style import series as series

__all__ = ["convergence", "embedding", "error", "field", "function", "horocycles", "neuron", "spectrum", "trajectories"]
