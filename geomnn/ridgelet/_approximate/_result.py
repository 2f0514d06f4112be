"""What ``approximate`` returns."""

import math
from dataclasses import dataclass

from ...nn import HorosphericalNetwork, QuadratureNetwork
from .._result import Step, search_rows, summary_table


@dataclass(frozen=True, repr=False)
class Approximation:
    """A finite network near a continuous function, with its measured error.

    Attributes:
        network: The narrowest network that met ``tol``, or else the most accurate; or that of the ``width`` asked for.
        error: The largest difference from ``f`` found. On a ball it is a search, not a proof; on points it is exact.
        converged: Whether ``error`` is within ``tol``. If only a ``width`` was asked for, that says nothing.
        history: The networks on the way, by ascending width.
        tol: The tolerance, given or chosen. It is infinite if only a ``width`` was asked for.
        method: The method's name.
        bandwidth: For ``"ridgelet"`` and ``"sampling"``, the frequency at which ``f`` was mollified.
        resolution: About the width of the widest feature of ``f`` that the search could have missed; zero on points.
        probed: How far from the centre ``f`` was called: the radius of the ball, or of one that holds the points.
        size: The largest ``|f|`` found, which is the error of the zero network.
    """

    network: HorosphericalNetwork | QuadratureNetwork
    error: float
    converged: bool
    history: tuple[Step, ...]
    tol: float
    method: str
    bandwidth: float | None
    resolution: float = math.nan
    probed: float = math.nan
    size: float = math.nan

    def __repr__(self) -> str:
        network = self.network
        verdict = f"converged={self.converged}" if math.isfinite(self.tol) else f"largest |f|={self.size:.1e}, no tol"
        search = f"resolution={self.resolution:.2g}, probed={self.probed:.3g}" if self.resolution else "on given points"
        return (
            f"Approximation({network.space}, {network.activation.name}, method={self.method!r}, "
            f"width={network.width:,}, error={self.error:.1e}, {verdict}, {search})"
        )

    def _repr_html_(self) -> str:
        verdict = "met" if self.converged else "missed"
        rows = {
            "space": str(self.network.space),
            "activation": self.network.activation.name,
            "method": self.method,
            "neurons": f"{self.network.width:,}",
            "largest error found": f"{self.error:.2e}",
            "largest |f|": f"{self.size:.2e}",
            "tolerance": f"{self.tol:.2e}, {verdict}" if math.isfinite(self.tol) else "none given",
            **(search_rows(self.resolution, self.probed) if self.resolution else {"measured": "at every given point"}),
            "seconds": f"{max(step.seconds for step in self.history):.1f}",
        }
        return summary_table("Approximation", rows)
