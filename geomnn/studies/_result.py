"""What ``study`` returns."""

import csv
import html
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._util.spreadsheet import as_text
from ..storage import atomic_path
from ._rates import Rate, fit_rate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Row = dict[str, Any]

_LABELS = {"sup": "largest error", "l2": "$L^2$ error (root mean square)", "sum_abs_c": r"$\sum_i\, |c_i|$"}
# In inches: one column of a paper, and the height of a line of the legend below the axes.
_WIDTH, _HEIGHT, _LINE = 3.4, 2.5, 0.17
# Publishers refuse the Type 3 fonts that matplotlib embeds by default.
_PAPER: Any = {"pdf.fonttype": 42, "font.size": 8}


@dataclass(frozen=True, repr=False)
class Study:
    """The result of ``study``: the error of each network, and the rates that fit them.

    ``Study(rows)`` makes one from any selection of rows.

    Attributes:
        rows: A dict for each network. ``activation``, ``method``, ``width``, ``seed`` and ``norm`` say what was asked
            for. ``neurons`` is the number that it has, ``error`` its error, ``floor`` the level of rounding errors,
            ``sum_abs_c`` the sum of the moduli of its output weights, and ``seconds`` the time to build it. The sup
            norm adds the search's ``resolution``, and the L2 norm the ``uncertainty`` of the error, as a standard
            error. The row of an unweighted network has ``weighted``, which is False.

    Example:
        >>> run = {"activation": "relu", "method": "mine", "norm": "sup", "floor": 0.0}
        >>> study = gm.Study([run | {"neurons": n, "error": 3 / n**2} for n in (10, 20, 40)])
        >>> round(study.rates["relu", "mine"].rate, 6)
        2.0
    """

    rows: list[Row]

    def __post_init__(self) -> None:
        if len(norms := {row["norm"] for row in self.rows}) != 1:
            raise ValueError("a study cannot mix rows of both norms" if norms else "a study needs at least one row")
        if len({row.get("weighted", True) for row in self.rows}) > 1:
            raise ValueError("a study cannot mix rows of weighted and unweighted networks; plot two on the same axes")

    def _series(self) -> dict[tuple[str, str], list[Row]]:
        series: dict[tuple[str, str], list[Row]] = {}
        for row in self.rows:
            series.setdefault((row["activation"], row["method"]), []).append(row)
        return series

    @property
    def rates(self) -> dict[tuple[str, str], Rate | None]:
        """``fit_rate`` for each ``(activation, method)``; None if fewer than two widths lie above the floor."""
        return {
            key: fit_rate([r["neurons"] for r in rows], [r["error"] for r in rows], floor=[r["floor"] for r in rows])
            for key, rows in self._series().items()
        }

    def plot(self, ax: "Axes | None" = None, *, column: str = "error") -> "Axes":
        """Plot the geometric mean over the seeds against the neurons, with the range of the seeds.

        Each fitted law is a dashed line. A hollow marker is an error on the floor, which the fit leaves out.

        Args:
            ax: The matplotlib axes to draw on; by default those of a new figure.
            column: The entry of the rows to plot, such as ``"seconds"``. Only ``"error"`` has fitted laws.

        Returns:
            The axes.
        """
        from ..plot import Curve, curves

        if not isinstance(self.rows[0].get(column), int | float):
            raise ValueError(f'column must name a number of the rows, such as "sum_abs_c" or "seconds", not {column!r}')
        series, rates = self._series(), self.rates
        # A label names what differs between the curves.
        named = [part for part in (0, 1) if len({key[part] for key in series}) > 1] or [0, 1]
        drawn = []
        for key, rows in series.items():
            curve = Curve(", ".join(key[part] for part in named), [(row["neurons"], row[column]) for row in rows])
            if column == "error" and (rate := rates[key]) is not None:
                curve = curve._replace(law=rate, formula=rate._tex(), last_fitted=rate.widths[-1])
            drawn.append(curve)
        return curves(drawn, _LABELS.get(self.rows[0]["norm"] if column == "error" else column, column), ax)

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the rows to the file ``path``, with every digit.

        A name that a spreadsheet would run as a formula gets a leading apostrophe.
        """
        with atomic_path(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(key for row in self.rows for key in row)))
            writer.writeheader()
            writer.writerows({key: as_text(value) for key, value in row.items()} for row in self.rows)

    def to_pdf(self, path: str | os.PathLike[str]) -> None:
        """Write the plot to the file ``path``, at the size of one column of a paper.

        It is 3.4 inches wide, in 8-point type, with TrueType fonts embedded.
        """
        import matplotlib
        from matplotlib.figure import Figure

        with matplotlib.rc_context(_PAPER), atomic_path(path) as draft:
            figure = Figure(figsize=(_WIDTH, _HEIGHT + _LINE * len(self._series())), layout="constrained")
            ax = self.plot(figure.subplots())
            ax.legend().remove()
            figure.legend(loc="outside lower center", frameon=False, borderpad=0)
            figure.savefig(draft, format="pdf", metadata={"CreationDate": None})

    def _summary(self) -> list[tuple[str, ...]]:
        """A table for people, with its headings."""
        table: list[tuple[str, ...]] = [
            ("activation", "method", "neurons", "least error", "rate, with its 95% interval")
        ]
        for (key, rows), rate in zip(self._series().items(), self.rates.values(), strict=True):
            neurons = [row["neurons"] for row in rows]
            span = " to ".join(dict.fromkeys(f"{end(neurons):,.0f}" for end in (min, max)))
            law = "none: it needs two widths above the floor" if rate is None else str(rate)
            if rate is not None and rate.widths[-1] < max(neurons):
                law += f" up to {rate.widths[-1]:,.0f}, then a floor"
            table.append((*key, span, f"{min(row['error'] for row in rows):.1e}", law))
        return table

    def __repr__(self) -> str:
        table = self._summary()
        sizes = [max(map(len, column)) for column in zip(*table, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, sizes)).rstrip() for line in table)

    def _repr_html_(self) -> str:
        headings, *lines = ([html.escape(cell) for cell in line] for line in self._summary())
        body = "".join(f"<tr><td>{'</td><td>'.join(line)}</td></tr>" for line in lines)
        return f"<table><caption>Study</caption><tr><th>{'</th><th>'.join(headings)}</th></tr>{body}</table>"
