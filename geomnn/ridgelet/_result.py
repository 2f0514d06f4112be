"""What ``reconstruct`` returns."""

import html
import math
from dataclasses import dataclass
from typing import NamedTuple

from ..nn import QuadratureNetwork
from ._grid import Grid
from ._wavelet import GaussianDerivative


class Step(NamedTuple):
    """One network that was built: its neurons, its measured error, and the seconds since the call began."""

    width: int
    error: float
    seconds: float


@dataclass(frozen=True, repr=False)
class Reconstruction:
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
    """

    network: QuadratureNetwork
    error: float
    converged: bool
    history: tuple[Step, ...]
    pairing: float
    rho: GaussianDerivative
    grid: Grid
    tol: float
    faded: bool
    resolution: float = math.nan
    probed: float = math.nan

    def __repr__(self) -> str:
        network = self.network
        return (
            f"Reconstruction({network.space}, {network.activation.name}, width={network.width:,}, "
            f"error={self.error:.1e}, converged={self.converged}, "
            f"resolution={self.resolution:.2g}, probed={self.probed:.3g})"
        )

    def _repr_html_(self) -> str:
        network = self.network
        rows = {
            "space": str(network.space),
            "radius": f"{network.radius:g}",
            "activation": network.activation.name,
            "wavelet": f"order {self.rho.order}, width {self.rho.width:g}",
            "((σ,ρ))": f"{self.pairing:.6g}",
            "neurons": f"{network.width:,}",
            "largest error found": f"{self.error:.2e}",
            "tolerance": f"{self.tol:.2e}, {'met' if self.converged else 'missed'}",
            **search_rows(self.resolution, self.probed),
            "seconds": f"{self.history[-1].seconds:.1f}",
        }
        return summary_table("Reconstruction", rows | ({"window": "f is faded outside the ball"} if self.faded else {}))


def search_rows(resolution: float, probed: float) -> dict[str, str]:
    """What a search could not have seen, for ``summary_table``."""
    return {
        "resolution": f"a feature narrower than {resolution:.2g} could have been missed",
        "f was probed": f"out to distance {probed:.3g}",
    }


def summary_table(caption: str, rows: dict[str, str]) -> str:
    """How a notebook shows a result."""
    cells = "".join(f"<tr><th>{html.escape(name)}</th><td>{html.escape(text)}</td></tr>" for name, text in rows.items())
    return f"<table><caption>{html.escape(caption)}</caption>{cells}</table>"
