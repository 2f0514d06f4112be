"""The error of ``reconstruct`` against its neurons, for every activation on both spaces. The target is a black box."""

import itertools

from matplotlib.figure import Figure

from ..._catalogue import SETTINGS
from ..._util.progress import Report
from ...ridgelet import reconstruct
from ._panels import SPACE_NAMES, Row, curve, finish, groups, law, panels, tracked

# A kink limits the error to this power of the step between knots, and so of 1/neurons up to logarithms.
_RATES = {"relu": 2, "step": 1}
_ACTIVATIONS = ("gaussian", "tanh", "sigmoid", "softplus", "relu", "step")
# The tolerances are ten to minus these.
_DIGITS = {
    "disk": {"smooth": [2, 4, 6, 8, 10, 12, 13], "relu": [2, 3, 4, 5, 6, 7, 8], "step": [1, 2, 3, 4]},
    "spd": {"smooth": [2, 3, 4, 6, 8], "relu": [2, 3, 4, 5, 6], "step": [1, 2, 3]},
}


def measure(device: str, report: Report) -> list[Row]:
    cases = list(itertools.product(SETTINGS, _ACTIVATIONS))
    return [row for space, name in tracked(cases, report, "reconstruction") for row in run(space, name, device)]


def run(name: str, activation: str, device: str) -> list[Row]:
    """One network for each tolerance. The law of a kink passes through the last."""
    space, radius, targets = SETTINGS[name]
    rows: list[Row] = []
    for digits in _DIGITS[name][activation if activation in _RATES else "smooth"]:
        result = reconstruct(
            space, targets["mix"], radius=radius, tol=10**-digits, activation=activation, device=device
        )
        row = {"space": name, "activation": activation, "tol": result.tol, "neurons": result.network.width}
        rows.append(row | {"error": result.error, "knot_step": result.grid.knot_step})
    if activation not in _RATES:
        return [row | {"predicted": None} for row in rows]
    level = rows[-1]["error"] / rows[-1]["knot_step"] ** _RATES[activation]
    return [row | {"predicted": level * row["knot_step"] ** _RATES[activation]} for row in rows]


def draw(rows: list[Row]) -> Figure:
    figure, axes = panels(1, 2, 4.8, 3.9)
    for ax, letter, (name, own) in zip(axes, "ab", groups(rows, "space").items(), strict=True):
        for index, (activation, points) in enumerate(groups(own, "activation").items()):
            curve(ax, points, "neurons", "error", index, activation)
        for index, (activation, points) in enumerate(groups(own, "activation").items()):
            law(ax, points, "neurons", index, {"relu": "(knot step)$^2$", "step": "knot step"}.get(activation))
        title = f"{SPACE_NAMES[name]}, radius {SETTINGS[name].radius:g}"
        finish(ax, letter, title, xscale="log", xlabel="neurons", ylabel="largest error on the ball")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure
