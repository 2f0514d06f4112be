"""Figures. Each function draws on the given axes, or on new ones, and returns them."""

import math
from collections.abc import Callable
from typing import Any

import torch
from matplotlib import pyplot, ticker
from matplotlib.axes import Axes
from torch import Tensor

from ._numerics.arguments import positive
from .harmonic._target import checked_call
from .manifolds import SymmetricSpace
from .ridgelet import Reconstruction

__all__ = ["convergence", "function"]

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^vPX"


def function(
    space: SymmetricSpace, f: Callable[[Tensor], Tensor], *, radius: float, center: Any = None, ax: Axes | None = None
) -> Axes:
    """Colour a geodesic ball by ``f``; a complex function by its modulus.

    The disk is drawn in its own coordinates. A larger space is cut by a surface through the centre: for SPD matrices,
    that of the centre's determinant, in normal coordinates.
    """
    space = space._frozen()
    radius, center = positive("radius", radius), space._center(center)
    lengths = torch.linspace(0, radius, 81, dtype=torch.float64, device=center.device)
    angles = torch.linspace(0, 2 * math.pi, 241, dtype=torch.float64, device=center.device)
    section = space._section(center, lengths[:, None, None] * torch.stack([angles.cos(), angles.sin()], -1))
    values = checked_call("f", f, section.points.flatten(0, 1)).view(len(lengths), len(angles)).cpu()
    values = values.abs() if values.is_complex() else values
    across, up = section.positions.cpu().numpy().transpose(2, 0, 1)
    largest = float(values.abs().max()) or 1.0
    ax = ax or pyplot.subplots(layout="constrained")[1]
    mesh = ax.pcolormesh(across, up, values, shading="gouraud", cmap="RdBu_r", vmin=-largest, vmax=largest)
    ax.plot(across[-1], up[-1], color="0.3", linewidth=0.8)
    ax.set(xlabel=section.labels[0], ylabel=section.labels[1], aspect="equal")
    ax.use_sticky_edges = False
    ax.margins(0.03)
    labels = ticker.FuncFormatter(lambda value, _: f"{value:.3g}")
    ax.figure.colorbar(mesh, ax=ax, shrink=0.8, format=labels)
    return ax


def convergence(*results: Reconstruction, ax: Axes | None = None) -> Axes:
    """Error against neurons for every network that each run built. A dotted line marks the run's tolerance."""
    if not results:
        raise ValueError("convergence needs at least one result")
    ax = ax or pyplot.subplots(layout="constrained")[1]
    several = len({repr(result.network.space) for result in results}) > 1
    for index, result in enumerate(results):
        network, colour = result.network, _COLOURS[index % len(_COLOURS)]
        label = f"{network.activation.name}, {network.space}" if several else network.activation.name
        widths, errors, _ = zip(*result.history, strict=True)
        ax.plot(widths, errors, marker=_MARKERS[index % len(_MARKERS)], color=colour, label=label)
        ax.axhline(result.tol, color=colour, linestyle=":", linewidth=0.8)
    ax.set(xscale="log", yscale="log", xlabel="neurons", ylabel="largest error on the ball")
    ax.grid(alpha=0.25)
    ax.legend(fontsize="small")
    return ax
