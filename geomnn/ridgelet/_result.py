"""What ``reconstruct`` returns, and how its error is measured."""

import html
import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ..harmonic._target import CheckedTarget
from ..manifolds._search import climb, scatter, uniform
from ..nn import QuadratureNetwork
from ._grid import Grid
from ._wavelet import GaussianDerivative

_MOST_WORK = 300_000_000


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

    def __repr__(self) -> str:
        network = self.network
        return (
            f"Reconstruction({network.space}, {network.activation.name}, width={network.width:,}, "
            f"error={self.error:.1e}, converged={self.converged})"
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
            "seconds": f"{self.history[-1].seconds:.1f}",
        }
        return summary_table("Reconstruction", rows | ({"window": "f is faded outside the ball"} if self.faded else {}))


def summary_table(caption: str, rows: dict[str, str]) -> str:
    """How a notebook shows a result."""
    cells = "".join(f"<tr><th>{html.escape(name)}</th><td>{html.escape(text)}</td></tr>" for name, text in rows.items())
    return f"<table><caption>{html.escape(caption)}</caption>{cells}</table>"


def largest_error(
    f: CheckedTarget,
    network: QuadratureNetwork,
    factor: float,
    center: Tensor,
    radius: float,
    landmarks: Tensor,
    seed: int,
    effort: int,
    slack: float,
) -> tuple[float, Tensor]:
    """Search the ball for the largest ``|network / factor - f|``, on points that the construction never saw.

    They fill the ball, its rim, and the centre's neighbourhood, where the errors of all ridges are in phase. The
    ``landmarks`` of ``f`` join them, and a local search then climbs from the worst. Returns the worst point too.
    A dear network gets fewer points, and is searched through a sketch that is off by up to ``slack``.
    """
    space, generator = f.space, torch.Generator().manual_seed(1 + seed)
    count = 512 * min(space.dim, 4) * effort
    guide = network._sketch(abs(factor) * slack) if count * network._work() > _MOST_WORK else network
    if count * guide._work() > _MOST_WORK * effort:
        count = max(32 if guide._tables is None else 128 * effort, _MOST_WORK * effort // guide._work())
        landmarks = landmarks.flip(0)[:: math.ceil(len(landmarks) / count)]
    fill, near = uniform(2 * count, generator) ** (1 / space.dim), 1e-4 ** uniform(count // 4, generator)
    lengths = radius * torch.cat([fill, near, fill.new_ones(count), fill.new_zeros(1)])
    points = torch.cat([scatter(space, center, lengths, generator), landmarks[space.dist(center, landmarks) <= radius]])
    points, errors = climb(
        space,
        lambda x: (guide(x) / factor - f(x)).abs(),
        points,
        center=center,
        radius=radius,
        steps=[radius * step for step in (0.15, 0.05, 0.015, 0.005, 0.0015)],
        generator=generator,
        count=min(12, count // 32),
    )
    if guide is not network:
        points = points[errors.topk(8).indices]
        errors = (network(points) / factor - f(points)).abs()
    return float(errors.max()), points[errors.argmax(), None]
