"""Calls into SymPy, by one thread at a time."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from .._precision import PRECISION_LOCK


class OneThreadAtATime:
    """The public methods of a subclass hold the lock on mpmath's global precision.

    To find the sign of a number, SymPy sets that precision and then restores it. Two threads that do so at once can
    restore each other's setting, which leaves it changed.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, member in list(vars(cls).items()):
            if inspect.isfunction(member) and (name == "__init__" or not name.startswith("_")):
                setattr(cls, name, _locked(member))


def _locked(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        with PRECISION_LOCK:
            return method(*args, **kwargs)

    return call
