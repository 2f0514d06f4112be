"""The methods of ``approximate`` side by side on the disk, with tanh: their errors and their coefficients."""

import itertools
from collections.abc import Iterator

from matplotlib.figure import Figure

from ..._catalogue import SETTINGS
from ..._util.progress import Report
from ...ridgelet import Approximation, Reconstruction, approximate, reconstruct
from ._panels import Row, curve, finish, groups, law, panels, tracked

_DISK, _RADIUS, _TARGETS = SETTINGS["disk"]


_FUNCTIONS = {"smooth": _TARGETS["mix"], "kinked": _TARGETS["cone"]}
_WIDTHS = {
    "auto": (16, 32, 64, 128),
    "greedy": (16, 32, 64, 128, 256, 512),
    "random": (16, 32, 64, 128, 256, 512),
    "importance": (16, 32, 64, 128, 256, 512),
    "sampling": (64, 256, 1024, 4096, 16_384),
    "ridgelet": (10_000, 30_000, 100_000, 300_000),
}
# The quadrature of reconstruct needs a smooth target, and calls it outside the ball too.
_QUADRATURE = "reconstruct"
_LABELS = {
    "auto": "greedy with Levenberg-Marquardt",
    "greedy": "greedy selection",
    "random": "random neurons, least squares",
    "importance": "drawn from $|R[f]|$, least squares",
    "sampling": "drawn from $|R[f]|$, no fit",
    "ridgelet": "the proof: mollify, then quadrature",
    _QUADRATURE: "quadrature, knowing $f$ everywhere",
}


def _results(target: str, method: str, device: str) -> Iterator[Approximation | Reconstruction]:
    f = _FUNCTIONS[target]
    if method == _QUADRATURE:
        return (
            reconstruct(_DISK, f, radius=_RADIUS, tol=10**-digits, device=device) for digits in (2, 4, 6, 8, 10, 12)
        )
    return (approximate(_DISK, f, radius=_RADIUS, width=n, method=method, device=device) for n in _WIDTHS[method])


def run(target: str, method: str, device: str) -> list[Row]:
    """One network of each width, from the same seed. Sampling's law ``n^-1/2`` passes through its first."""
    rows: list[Row] = []
    for result in _results(target, method, device):
        network = result.network
        size = float(network.neurons()[3].abs().sum())
        rows.append(
            {"target": target, "method": method, "neurons": network.width, "error": result.error, "sum_abs_c": size}
        )
    level = rows[0]["error"] * rows[0]["neurons"] ** 0.5
    return [row | {"predicted": level * row["neurons"] ** -0.5 if method == "sampling" else None} for row in rows]


def measure(device: str, report: Report) -> list[Row]:
    cases = [case for case in itertools.product(_FUNCTIONS, _LABELS) if case != ("kinked", _QUADRATURE)]
    return [row for target, method in tracked(cases, report, "methods") for row in run(target, method, device)]


def draw(rows: list[Row]) -> Figure:
    figure, axes = panels(2, 2, 4.7, 3.5)
    titles = {"smooth": "three smooth bumps", "kinked": "the distance to a point"}
    for side, (target, own) in enumerate(groups(rows, "target").items()):
        top, bottom = axes[side], axes[2 + side]
        for index, (method, points) in enumerate(groups(own, "method").items()):
            curve(top, points, "neurons", "error", index, _LABELS[method])
            curve(bottom, points, "neurons", "sum_abs_c", index, _LABELS[method])
        law(top, own, "neurons", None, "$n^{-1/2}$")
        shared = {"xscale": "log", "xlabel": "neurons $n$"}
        finish(top, "ab"[side], f"Error, for {titles[target]}", ylabel="largest error on the ball", **shared)
        finish(bottom, "cd"[side], f"Coefficients, for {titles[target]}", ylabel=r"$\sum_i\, |c_i|$", **shared)
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False, fontsize="small"
    )
    return figure
