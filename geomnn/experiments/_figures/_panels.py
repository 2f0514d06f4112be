"""Rows of numbers, and the panels that show them."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..._util.progress import Report
from ...plot import LAW, colour, series
from ...studies import Study

Row = dict[str, Any]
Item = TypeVar("Item")

SPACE_NAMES = {"disk": "Poincaré disk", "spd": "SPD(2)"}


def tracked(items: Sequence[Item], report: Report, stage: str) -> Iterator[Item]:
    for index, item in enumerate(items):
        report(stage, index / len(items))
        yield item


def study_rows(study: Study, **columns: str) -> list[Row]:
    """With these columns in front, and without the times, which would change the file at every run."""
    return [columns | {key: value for key, value in row.items() if key != "seconds"} for row in study.rows]


def groups(rows: list[Row], key: str) -> dict[Any, list[Row]]:
    """The rows for each value of a column, in order of first appearance."""
    return {value: [row for row in rows if row[key] == value] for value in dict.fromkeys(row[key] for row in rows)}


def column(rows: list[Row], key: str) -> list[Any]:
    return [row[key] for row in rows]


def panels(down: int, across: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """Each panel has this size, in inches."""
    figure = Figure(figsize=(across * width, down * height), layout="constrained")
    return figure, list(figure.subplots(down, across, squeeze=False).flat)


def curve(ax: Axes, rows: list[Row], x: str, y: str, index: int, label: str) -> None:
    ax.plot(column(rows, x), column(rows, y), label=label, **series(index))


def law(ax: Axes, rows: list[Row], x: str, index: int | None, label: str | None = None) -> None:
    """The ``predicted`` column, if there is one, in a series' colour or in grey."""
    if rows := [row for row in rows if row["predicted"] is not None]:
        shade = "0.35" if index is None else colour(index)
        ax.plot(column(rows, x), column(rows, "predicted"), color=shade, label=label, **LAW)


def finish(ax: Axes, letter: str, title: str, **settings: Any) -> None:
    ax.set_title(f"({letter}) {title}", loc="left", fontsize="medium")
    ax.set(**{"yscale": "log", **settings})
    ax.grid(alpha=0.25)


def legend_below(ax: Axes, source: Axes) -> None:
    """Put the legend of ``source`` under the labels of ``ax``."""
    entries = source.get_legend_handles_labels()
    ax.legend(*entries, loc="upper left", bbox_to_anchor=(0, -0.21), frameon=False, fontsize="small", borderaxespad=0)
