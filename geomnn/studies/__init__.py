"""Convergence studies: the error against the width, with fitted rates.

The names outside ``__all__`` serve the other packages, and are not public.
"""

from ._entry import METHODS as METHODS
from ._entry import NORMS as NORMS
from ._entry import study
from ._rates import Rate, fit_rate
from ._result import Study

__all__ = ["Rate", "Study", "fit_rate", "study"]
