"""Convergence on every family of spaces: of networks where a boundary rule is affordable, and else of the inversion."""

from collections.abc import Callable

import torch
from matplotlib.figure import Figure

from ... import targets
from ..._catalogue import two_bumps
from ..._util.progress import Report
from ...harmonic import Target, spherical_transform
from ...manifolds import HPD, SPD, ComplexBall, PoincareBall, RootSystem, Siegel, SymmetricSpace
from ...ridgelet import reconstruct
from ._panels import Row, curve, finish, groups, panels, tracked

_RADIUS = 0.5
# The space, its kind of bump, the wider bump's power, and the tolerance.
_NETWORKS: dict[str, tuple[SymmetricSpace, Callable[..., Target], float, float]] = {
    "H²": (PoincareBall(2), targets.sech, 8, 1e-13),
    "H³": (PoincareBall(3), targets.sech, 8, 1e-11),
    "H⁴": (PoincareBall(4), targets.sech, 8, 1e-8),
    "CH²": (ComplexBall(2), targets.sech, 8, 1e-7),
    "SPD(2)": (SPD(2), targets.wishart, 2, 1e-10),
    "HPD(2)": (HPD(2), targets.wishart, 2, 1e-7),
    "SPD(3)": (SPD(3), targets.wishart, 2, 1e-3),
    "Siegel(2)": (Siegel(2), targets.berezin, 4, 3e-4),
}
# The multiplicities of the root and of its double.
_RADIAL = {"H¹⁰": (9, 0), "CH⁸": (14, 1), "HH²": (4, 3), "HH⁴": (12, 3), "OH²": (8, 7)}
_BANDWIDTHS = range(10, 71, 10)
_TITLES = {"rank one": "Networks, rank one", "higher rank": "Networks, higher rank", "radial": "Inversion, radial f"}


def measure(device: str, report: Report) -> list[Row]:
    rows = [row for name in tracked(list(_NETWORKS), report, "spaces") for row in networks(name, device)]
    return rows + [row for name in _RADIAL for row in inversions(name, device)]


def networks(name: str, device: str) -> list[Row]:
    """Each network that one call of ``reconstruct`` builds on its way, for two off-centre bumps of known transform."""
    space, bump, power, tol = _NETWORKS[name]
    f = two_bumps(space, bump, power)
    history = reconstruct(space, f, radius=_RADIUS, tol=tol, activation="gaussian", device=device).history
    panel = "rank one" if space.rank == 1 else "higher rank"
    return [{"panel": panel, "space": name, "size": step.width, "error": step.error} for step in history]


def inversions(name: str, device: str) -> list[Row]:
    """``cosh^-(2 varrho + 4)`` from the roots alone, with its frequencies cut off steeply at each bandwidth."""
    roots = RootSystem([[1.0], [2.0]], _RADIAL[name])
    power = 2 * float(roots.varrho) + 4
    ghat = spherical_transform(roots, lambda r: r.cosh() ** -power, device=device)
    r = torch.linspace(0, _RADIUS, 21, dtype=torch.float64, device=device)

    def error(bandwidth: float) -> float:
        values = ghat.invert(r, lambda lam: torch.erfc((lam[:, 0].abs() - bandwidth) / 2) / 2)
        return float((values - r.cosh() ** -power).abs().max())

    return [
        {"panel": "radial", "space": name, "size": bandwidth, "error": error(bandwidth)} for bandwidth in _BANDWIDTHS
    ]


def draw(rows: list[Row]) -> Figure:
    figure, axes = panels(1, 3, 4.2, 3.9)
    for ax, letter, (panel, own) in zip(axes, "abc", groups(rows, "panel").items(), strict=True):
        for index, (space, points) in enumerate(groups(own, "space").items()):
            curve(ax, points, "size", "error", index, space)
        axis = {"xlabel": "bandwidth"} if panel == "radial" else {"xlabel": "neurons", "xscale": "log"}
        finish(ax, letter, _TITLES[panel], ylim=(1e-16, 2), **axis)
        ax.legend(frameon=False, loc="lower left")
    axes[0].set_ylabel(f"largest error within radius {_RADIUS}")
    return figure
