"""Finite networks for any continuous function on a compact set.

The names outside ``__all__`` serve the other packages, and are not public.
"""

from ._constructive import NoQuadratureError as NoQuadratureError
from ._entry import METHODS as METHODS
from ._entry import approximate
from ._entry import check_form as check_form
from ._neurons import Neurons as Neurons
from ._result import Approximation

__all__ = ["Approximation", "approximate"]
