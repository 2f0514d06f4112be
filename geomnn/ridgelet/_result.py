"""What ``reconstruct`` returns, and what it shares with the result of ``approximate``."""

import html
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..nn import HorosphericalNetwork, QuadratureNetwork
from ._grid import Grid
from ._wavelet import Wavelet


class Step(NamedTuple):
    """One network that was built, as listed in a result's ``history``.

    Attributes:
        width: Its number of neurons.
        error: The largest difference from ``f`` that was found.
        seconds: The time since the call began.
    """

    width: int
    error: float
    seconds: float


@dataclass(frozen=True, repr=False)
class Result:
    """A network with its measured error. A subclass adds ``tol``, ``resolution`` and ``probed`` among its fields."""

    network: HorosphericalNetwork | QuadratureNetwork
    error: float
    converged: bool
    history: tuple[Step, ...]

    def _line(self: Any, *details: str) -> str:
        """How a terminal shows it. ``details`` come before the width."""
        network = self.network
        verdict = f"converged={self.converged}" if math.isfinite(self.tol) else f"largest |f|={self.size:.1e}, no tol"
        search = f"resolution={self.resolution:.2g}, probed={self.probed:.3g}" if self.resolution else "on given points"
        figures = f"width={network.width:,}", f"error={self.error:.1e}", verdict, search
        return f"{type(self).__name__}({', '.join([str(network.space), network.activation.name, *details, *figures])})"

    def _table(self: Any, details: dict[str, str]) -> str:
        """How a notebook shows it."""
        verdict = "met" if self.converged else "missed"
        search = {
            "resolution": f"a feature narrower than {self.resolution:.2g} could have been missed",
            "f was probed": f"out to distance {self.probed:.3g}",
        }
        rows = {
            "space": str(self.network.space),
            "activation": self.network.activation.name,
            **details,
            "neurons": f"{self.network.width:,}",
            "largest error found": f"{self.error:.2e}",
            "tolerance": f"{self.tol:.2e}, {verdict}" if math.isfinite(self.tol) else "none given",
            **(search if self.resolution else {"measured": "at every given point"}),
            "seconds": f"{max(step.seconds for step in self.history):.1f}",
        }
        cells = (f"<tr><th>{html.escape(name)}</th><td>{html.escape(text)}</td></tr>" for name, text in rows.items())
        return f"<table><caption>{type(self).__name__}</caption>{''.join(cells)}</table>"


@dataclass(frozen=True, repr=False)
class Reconstruction(Result):
    """A network built by quadrature, with its measured error.

    Attributes:
        network: The most accurate network built.
        error: The largest difference from ``f`` found on the ball. It is a search, not a proof.
        converged: Whether ``error`` is within ``tol``.
        history: Every network built, in order.
        pairing: ``((sigma,rho))``.
        rho: The wavelet.
        grid: The network's grid.
        tol: The tolerance, given or chosen.
        faded: Whether the transform is that of ``f`` times a window that is one on the ball.
        resolution: About the width of the widest feature of ``f`` in the ball that the search could have missed.
        probed: How far from the ball's centre ``f`` was probed for its support.
        calls: The number of points at which this process evaluated ``f``, all searches included.

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> result = gm.reconstruct(disk, gm.targets.bump(disk, 3), radius=1, tol=1e-3)
        >>> result.converged, result.error <= result.tol, result.history[-1].width == result.network.width
        (True, True, True)
    """

    network: QuadratureNetwork
    pairing: float
    rho: Wavelet
    grid: Grid
    tol: float
    faded: bool
    resolution: float = math.nan
    probed: float = math.nan
    calls: int = 0

    def __repr__(self) -> str:
        return self._line()

    def _repr_html_(self) -> str:
        details = {
            "radius": f"{self.network.radius:g}",
            "wavelet": repr(self.rho),
            "((σ,ρ))": f"{self.pairing:.6g}",
            "calls of f": f"{self.calls:,}",
        }
        return self._table(details | ({"window": "f is faded outside the ball"} if self.faded else {}))
