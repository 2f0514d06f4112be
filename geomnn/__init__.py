"""Neural networks on hyperbolic space and SPD matrices, built by the Helgason-Fourier ridgelet transform."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

from ._util.program import IS_COMMAND as _IS_COMMAND

# An import registers geomnn's operations, which torch.export.load needs. Only the command puts that off until a name is
# used, so that `geomnn --help` does not wait for torch.
if TYPE_CHECKING or not _IS_COMMAND:
    from ._api import *  # noqa: F403

if TYPE_CHECKING:
    from . import approximation as approximation
    from . import data as data
    from . import estimators as estimators
    from . import exact as exact
    from . import experiments as experiments
    from . import harmonic as harmonic
    from . import plot as plot
    from . import ridgelet as ridgelet
    from . import studies as studies
    from . import training as training
else:
    _SUBMODULES = {name for _, name, _ in pkgutil.iter_modules(__path__) if not name.startswith("_")}  # noqa: F405

    def __getattr__(name: str) -> object:
        """What is not loaded yet loads on first use, with the libraries that it needs."""
        if name in _SUBMODULES:
            return importlib.import_module(f".{name}", __name__)
        if name == "__all__" or not name.startswith("_"):
            api = importlib.import_module("._api", __name__)
            if name in ("__all__", *api.__all__):
                return globals().setdefault(name, getattr(api, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        """Other subpackages are listed once they are loaded, since tools fetch all that is listed."""
        return sorted({*__getattr__("__all__"), *globals()})
