"""The error of the quadrature against its neurons, for six activations on both spaces. The target is a black box."""

from matplotlib.figure import Figure

from ..._catalogue import SETTINGS
from ..._util.progress import Report
from ...studies import Study, study
from ._panels import SPACE_NAMES, Row, finish, groups, legend_below, panels, study_rows, tracked

_ACTIVATIONS = ("gaussian", "tanh", "sigmoid", "softplus", "relu", "step")
_WIDTHS = {
    "disk": (3000, 8000, 20_000, 50_000, 100_000, 200_000, 500_000, 1_000_000),
    "spd": (20_000, 50_000, 150_000, 400_000, 1_000_000, 3_000_000),
}


def measure(device: str, report: Report) -> list[Row]:
    return [row for name in tracked(list(_WIDTHS), report, "reconstruction") for row in run(name, _ACTIVATIONS, device)]


def run(name: str, activations: tuple[str, ...], device: str) -> list[Row]:
    space, radius, targets = SETTINGS[name]
    f, widths = targets["mix"], _WIDTHS[name]
    found = study(space, f, radius=radius, widths=widths, activations=activations, methods="quadrature", device=device)
    return study_rows(found, space=name)


def draw(rows: list[Row]) -> Figure:
    figure, axes = panels(1, 2, 4.8, 5.0)
    for ax, letter, (name, own) in zip(axes, "ab", groups(rows, "space").items(), strict=True):
        Study(own).plot(ax)
        finish(ax, letter, f"{SPACE_NAMES[name]}, radius {SETTINGS[name].radius:g}", ylabel="largest error on the ball")
        legend_below(ax, ax)
    return figure
