"""What all figures share: colours, markers and colour bars."""

from typing import Any

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from torch import Tensor

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^vPX"

LAW: dict[str, Any] = {"linestyle": "--", "linewidth": 1.0, "zorder": 1}


def axes(ax: Axes | None) -> Axes:
    """Only new axes need pyplot, and with it a backend."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def series(index: int) -> dict[str, Any]:
    """Series differ in their markers too, so that they survive printing in grey. A colour returns with a new one."""
    marker = _MARKERS[(index + index // len(_COLOURS)) % len(_MARKERS)]
    return {"color": colour(index), "marker": marker, "markersize": 4.5, "linewidth": 1.3}


def signed(values: Tensor) -> dict[str, Any]:
    """A colour scale that is white at zero, unless the values stay so far from zero that they would all look alike."""
    largest = float(values.abs().max()) or 1.0
    if values.max() - values.min() < largest / 2 and values.any():
        return {"cmap": "viridis"}
    return {"cmap": "RdBu_r", "vmin": -largest, "vmax": largest}


def colour_bar(ax: Axes, drawn: ScalarMappable, label: str = "") -> None:
    """Each tick carries its own exponent: a common one would sit in the title."""
    ticks = ticker.FuncFormatter(lambda value, _: f"{value:.8g}")
    ax.figure.colorbar(drawn, ax=ax, shrink=0.8, format=ticks, label=label)
