"""What ``approximate`` returns."""

import math
from dataclasses import dataclass

from ..ridgelet import Result, Wavelet


@dataclass(frozen=True, repr=False)
class Approximation(Result):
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
        rho: The wavelet, given or chosen, of a method that takes the transform.
        norm: For ``"sampling"``, ``R.norm(1) / |((sigma,rho))|`` of the mollified ``f``, by the quadrature that the
            neurons were drawn from. If ``|sigma| <= 1``, the mean square over the ball of the error that ``n`` draws
            add is at most ``norm^2 / n`` in expectation (Maurey).

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> result = gm.approximate(disk, lambda x: x[:, 0].abs(), points=disk.sample(50), width=4, method="random")
        >>> result.network.width, result.error < result.size, result.resolution
        (4, True, 0.0)
    """

    tol: float
    method: str
    bandwidth: float | None
    resolution: float = math.nan
    probed: float = math.nan
    size: float = math.nan
    rho: Wavelet | None = None
    norm: float | None = None

    def __repr__(self) -> str:
        return self._line(f"method={self.method!r}", *([] if self.network.weighted else ["weighted=False"]))

    def _repr_html_(self) -> str:
        method = self.method if self.network.weighted else f"{self.method}, unweighted"
        return self._table({"method": method, "largest |f|": f"{self.size:.2e}"})
