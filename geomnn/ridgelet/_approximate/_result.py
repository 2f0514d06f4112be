"""What ``approximate`` returns."""

import math
from dataclasses import dataclass

from ...nn import HorosphericalNetwork, QuadratureNetwork
from .._result import Step, summary_table


@dataclass(frozen=True, repr=False)
class Approximation:
    """A finite network near a continuous function, with its measured error.

    Attributes:
        network: The narrowest network that met ``tol``, or else the most accurate; or that of the ``width`` asked for.
        error: The largest difference from ``f`` found. On a ball it is a search, not a proof; on points it is exact.
        converged: Whether ``error`` is within ``tol``.
        history: The networks on the way, by ascending width.
        tol: The tolerance, given or chosen. It is infinite if only a ``width`` was asked for.
        method: The method's name.
        bandwidth: For ``"ridgelet"`` and ``"sampling"``, the frequency at which ``f`` was mollified.
    """

    network: HorosphericalNetwork | QuadratureNetwork
    error: float
    converged: bool
    history: tuple[Step, ...]
    tol: float
    method: str
    bandwidth: float | None

    def __repr__(self) -> str:
        network = self.network
        return (
            f"Approximation({network.space}, {network.activation.name}, method={self.method!r}, "
            f"width={network.width:,}, error={self.error:.1e}, converged={self.converged})"
        )

    def _repr_html_(self) -> str:
        verdict = "met" if self.converged else "missed"
        rows = {
            "space": str(self.network.space),
            "activation": self.network.activation.name,
            "method": self.method,
            "neurons": f"{self.network.width:,}",
            "largest error found": f"{self.error:.2e}",
            "tolerance": f"{self.tol:.2e}, {verdict}" if math.isfinite(self.tol) else "none",
            "seconds": f"{max(step.seconds for step in self.history):.1f}",
        }
        return summary_table("Approximation", rows)
