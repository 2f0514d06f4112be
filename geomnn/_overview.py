"""The figure that ``geomnn reconstruct`` and ``geomnn approximate`` write."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from . import plot
from .harmonic import Function
from .nn import QuadratureNetwork
from .ridgelet import Approximation, Reconstruction
from .storage import atomic_path

# Millions of neurons with a kink take minutes to draw one by one. Tables within this share of the error take a second.
_DRAWING_ERROR = 0.01


class Row(NamedTuple):
    """The networks that were built for ``f`` on a ball about the origin. ``space`` and ``target`` are names."""

    space: str
    target: str
    f: Function
    radius: float
    results: Sequence[Approximation | Reconstruction]


def write_overview(rows: Sequence[Row], path: Path) -> None:
    """Each row shows the target, its first network, their difference, and every network's convergence."""
    figure = Figure(figsize=(17, 4 * len(rows)), layout="constrained")
    for axes, row in zip(figure.subplots(len(rows), 4, squeeze=False), rows, strict=True):
        network = row.results[0].network
        ball: dict[str, Any] = {"radius": row.radius, "center": network.space.origin(device=network.u.device)}
        if isinstance(network, QuadratureNetwork) and network._tables is None:
            network = network._sketch(_DRAWING_ERROR * row.results[0].error)
        plot.function(network.space, row.f, ax=axes[0], **ball)
        plot.function(network.space, network, ax=axes[1], **ball)
        plot.error(network.space, network, row.f, ax=axes[2], **ball)
        plot.convergence(*row.results, ax=axes[3])
        titles = f"{row.space}: target {row.target}", f"{network.activation.name} network, {network.width:,} neurons"
        for ax, title in zip(axes, (*titles, "network minus target", "error against neurons"), strict=True):
            ax.set_title(title, parse_math=False)
    with atomic_path(path) as draft:
        figure.savefig(draft, dpi=110)
