"""Error against neurons."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from .._util.arguments import positive
from ..approximation import Approximation
from ..ridgelet import Reconstruction
from ._style import LAW, axes, colour, series

Result = Approximation | Reconstruction

# The widths of a study are its ticks, if they lie this share of the axis apart. Their labels then fit a paper's column.
_LEAST_TICK_GAP = 0.19


def convergence(
    *results: Result, labels: Sequence[str] | None = None, rate: float | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the error against the number of neurons, for every network that each run built.

    A dotted line marks the run's tolerance.

    Args:
        *results: Results of ``reconstruct`` or ``approximate``.
        labels: One for each result; by default the activation, with the method and the space where those differ.
        rate: Adds the line ``neurons^-rate`` through the last network of each run. Its slope is yours, and not a fit.
            The quadrature tends to 2 for ReLU and 1 for the step, logarithms apart; sampling has 1/2.
        ax: The matplotlib axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> result = gm.reconstruct(disk, gm.targets.heat_kernel(disk), radius=0.5, tol=0.01)
        >>> ax = gm.plot.convergence(result, labels=["heat kernel"])
        >>> ax.get_xlabel(), ax.get_ylabel()
        ('neurons', 'largest error')
    """
    if not results:
        raise ValueError("convergence needs at least one result")
    for result in results:
        if not isinstance(result, Result):
            raise TypeError(f"each result must come from reconstruct or approximate, not be a {type(result).__name__}")
    labels = _labels(results) if labels is None else labels
    if isinstance(labels, str) or len(labels) != len(results):
        raise ValueError(f"labels must list one name for each of the {len(results)} results, not {labels!r}")
    rate = None if rate is None else positive("rate", rate)
    ax = axes(ax)
    for index, (result, label) in enumerate(zip(results, labels, strict=True)):
        widths, errors = [step.width for step in result.history], [step.error for step in result.history]
        ax.plot(widths, errors, label=label, **series(index))
        if math.isfinite(result.tol):
            ax.axhline(result.tol, color=colour(index), linestyle=":", linewidth=0.8)
        if rate is not None:
            ends = [min(widths), max(widths)]
            law = [errors[-1] * (width / widths[-1]) ** -rate for width in ends]
            formula = f"$n^{{-{rate:g}}}$" if index == len(results) - 1 else ""
            ax.plot(ends, law, color="0.35", label=formula, **LAW)
    return _finish(ax, "neurons", "largest error")


class Curve(NamedTuple):
    """Points ``(neurons, value)``, several of which may share their neurons, and a law that holds up to a width.

    ``label`` is plain text, and ``formula`` is mathtext.
    """

    label: str
    points: list[tuple[float, float]]
    law: Callable[[float], float] | None = None
    formula: str = ""
    last_fitted: float = math.inf


def curves(drawn: Sequence[Curve], ylabel: str, ax: Axes | None) -> Axes:
    """Geometric means with their ranges. A value of zero has no place on these axes, and is left out."""
    ax = axes(ax)
    for index, curve in enumerate(drawn):
        neurons, values = np.array([point for point in curve.points if point[1] > 0]).reshape(-1, 2).T
        widths = np.unique(neurons)
        groups = [values[neurons == width] for width in widths]
        means = np.exp([np.log(group).mean() for group in groups])
        style: dict[str, Any] = series(index) | {"linewidth": 0.8}
        ax.plot(widths, means, label=_plain(curve.label) + (curve.formula and f":  {curve.formula}"), **style)
        if len(widths) < len(values):
            ax.vlines(widths, list(map(min, groups)), list(map(max, groups)), color=colour(index), linewidth=1.0)
        if curve.law is not None:
            fitted = np.geomspace(widths[0], curve.last_fitted, 50)
            ax.plot(fitted, list(map(curve.law, fitted)), color=colour(index), **LAW)
            if (floor := widths > curve.last_fitted).any():
                ax.plot(widths[floor], means[floor], linestyle="none", markerfacecolor="white", **style)
    if not any(value > 0 for curve in drawn for _, value in curve.points):
        ax.set(xlim=(1, 10), ylim=(0.1, 1))
        ax.text(0.5, 0.5, "every value is zero", ha="center", transform=ax.transAxes)
    _finish(ax, "neurons $n$", ylabel)
    ticks = np.unique([neurons for curve in drawn for neurons, _ in curve.points])
    if len(ticks) > 1 and np.diff(np.log(ticks)).min() >= _LEAST_TICK_GAP * math.log(ticks[-1] / ticks[0]):
        ax.set_xticks(ticks, [f"{tick:,.0f}" for tick in ticks])
        ax.set_xticks([], minor=True)
    return ax


def _plain(text: str) -> str:
    """Matplotlib reads mathematics between dollar signs, and hides a label that starts with an underscore."""
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def _finish(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    ax.set(xscale="log", yscale="log", xlabel=xlabel, ylabel=ylabel)
    low, high = ax.get_xlim()
    if low < 0.8:
        low, high = ax.set_xlim(left=0.8)
    if high < 100 * low:
        # Over so short a range matplotlib would label the minor ticks too, each on top of the next.
        spaced = ticker.LogLocator(subs=(1, 2, 5) if high < 2000 else (1, 3))
        ax.xaxis.set_major_locator(spaced if high > 5 * low else ticker.MaxNLocator(5, integer=True, min_n_ticks=1))
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.xaxis.set_minor_formatter(ticker.NullFormatter())
    ax.grid(alpha=0.25)
    ax.legend(fontsize="small")
    return ax


def _labels(results: Sequence[Result]) -> list[str]:
    activations = [result.network.activation.name for result in results]
    methods = [getattr(result, "method", "reconstruct") for result in results]
    spaces = [str(result.network.space) for result in results]
    parts = [activations, *(names for names in (methods, spaces) if len(set(names)) > 1)]
    return [_plain(", ".join(names)) for names in zip(*parts, strict=True)]
