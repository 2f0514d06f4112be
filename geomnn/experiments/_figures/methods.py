"""The methods of ``approximate`` side by side on the disk, with tanh: their errors and their coefficients."""

import itertools
from typing import NamedTuple

from matplotlib.figure import Figure

from ..._catalogue import SETTINGS
from ..._util.progress import Report
from ...studies import Study, study
from ._panels import Row, finish, groups, legend_below, panels, study_rows, tracked


class Method(NamedTuple):
    label: str
    widths: tuple[int, ...]
    seeds: int = 1


_DISK, _RADIUS, _TARGETS = SETTINGS["disk"]
_FUNCTIONS = {"smooth": _TARGETS["mix"], "kinked": _TARGETS["cone"]}
_TITLES = {"smooth": "three smooth bumps", "kinked": "the distance to a point"}
_METHODS = {
    "auto": Method("greedy with Levenberg-Marquardt", (8, 16, 32, 64), 3),
    "greedy": Method("greedy selection", (16, 32, 64, 128, 256), 3),
    "random": Method("random neurons, least squares", (16, 32, 64, 128, 256), 5),
    "importance": Method("drawn from |R[f]|, least squares", (16, 32, 64, 128, 256), 5),
    "sampling": Method("drawn from |R[f]|, no fit", (16, 64, 256, 1024, 4096), 5),
    "ridgelet": Method("the proof: mollify, then quadrature", (10_000, 30_000, 100_000, 300_000)),
    "quadrature": Method("quadrature, knowing f everywhere", (3000, 10_000, 30_000, 100_000, 200_000, 500_000)),
}


def run(target: str, method: str, device: str) -> list[Row]:
    _, widths, seeds = _METHODS[method]
    found = study(_DISK, _FUNCTIONS[target], radius=_RADIUS, widths=widths, methods=method, seeds=seeds, device=device)
    return study_rows(found, target=target)


def measure(device: str, report: Report) -> list[Row]:
    """The quadrature needs a target that decays, which the distance does not."""
    cases = [case for case in itertools.product(_FUNCTIONS, _METHODS) if case != ("kinked", "quadrature")]
    return [row for target, method in tracked(cases, report, "methods") for row in run(target, method, device)]


def draw(rows: list[Row]) -> Figure:
    figure, axes = panels(2, 2, 4.9, 4.1)
    for side, (target, own) in enumerate(groups(rows, "target").items()):
        top, bottom = axes[side], axes[2 + side]
        found = Study([row | {"method": _METHODS[row["method"]].label} for row in own])
        found.plot(top).legend().remove()
        found.plot(bottom, column="sum_abs_c")
        finish(top, "ab"[side], f"Error, for {_TITLES[target]}", ylabel="largest error on the ball")
        finish(bottom, "cd"[side], f"Coefficients, for {_TITLES[target]}")
        legend_below(bottom, top)
    return figure
