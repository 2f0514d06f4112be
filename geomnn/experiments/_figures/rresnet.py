"""Two facts about depth: linear Möbius layers collapse to one, and residual layers tend to a flow with order one."""

import math

import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from ... import nn
from ..._util.progress import Report
from ..._util.randomness import PrivateGenerators
from ...manifolds import SPD, Manifold, PoincareBall, Sphere
from ._panels import Row, column, curve, finish, groups, law, panels, tracked

_DISK = PoincareBall(2)
_SPIRAL = [[-0.8, -2.5], [2.5, -0.8]]
_ROTATION = [[0.0, -0.5, 0.25], [0.5, 0.0, -0.125], [-0.25, 0.125, 0.0]]
_CONGRUENCE = [[0.5, 0.5, 0.5, 0.0], [0.0, 0.0, 0.0, 0.5], [0.0, 0.0, 0.0, 0.5], [0.0, 0.0, 0.0, -0.5]]
# Each matrix A makes x' = Ax tangent to its manifold, so the flow is expm(A) x whatever the metric.
_FLOWS: dict[str, tuple[Manifold, list[list[float]], list]] = {
    "disk": (_DISK, _SPIRAL, [0.5, 0.0]),
    "sphere": (Sphere(2), _ROTATION, [0.6, 0.0, 0.8]),
    "SPD(2)": (SPD(2), _CONGRUENCE, [[2.0, 0.5], [0.5, 1.0]]),
}


def _row(panel: str, series: str, layers: int | None, **numbers: float) -> Row:
    return (
        {"panel": panel, "series": series, "layers": layers}
        | dict.fromkeys(("error", "predicted", "x1", "x2"))
        | numbers
    )


def _randomise(module: torch.nn.Module, generator: torch.Generator, device: str) -> torch.nn.Module:
    for parameter in module.double().parameters():
        parameter.copy_(0.25 * torch.randn(parameter.shape, dtype=torch.float64, generator=generator))
    return module.to(device)


def _layer(kind: str, generator: torch.Generator, device: str) -> torch.nn.Module:
    """A random linear layer that is not far from the identity."""
    # A constructor draws weights of its own, which are then replaced.
    with PrivateGenerators(0):
        if kind == "linear residual":
            field = nn.InducedField(nn.Horospheres(_DISK, 2), torch.nn.Linear(2, 2))
            return _randomise(nn.RResNet([field]), generator, device)
        layer = nn.MobiusLinear(_DISK, _DISK, bias=kind == "Möbius with bias")
    _randomise(layer, generator, device)
    layer.weight.add_(torch.eye(2, device=device))
    return layer


def collapse_rows(device: str) -> list[Row]:
    """How far a stack is from the best affine map, both seen through the logarithm at the origin."""
    origin = _DISK.origin(device=device)
    start = _DISK.sample(400, generator=torch.Generator().manual_seed(0)).to(device)
    design = torch.nn.functional.pad(_DISK.log(origin, start), (0, 1), value=1.0)
    rows = []
    for kind in ("Möbius", "Möbius with bias", "linear residual"):
        x, generator = start, torch.Generator().manual_seed(1)
        for layers in range(1, 13):
            x = _layer(kind, generator, device)(x)
            v = _DISK.log(origin, x)
            misfit = design @ torch.linalg.lstsq(design, v, driver="gels").solution - v
            rows.append(_row("collapse", kind, layers, error=float(misfit.norm() / (v - v.mean(0)).norm())))
    return rows


def _field(name: str, layers: int, device: str) -> tuple[nn.EmbeddedField, Tensor, Tensor]:
    """The field of one layer, the matrix of the flow, and the starting point."""
    manifold, *given = _FLOWS[name]
    matrix, start = (torch.tensor(value, dtype=torch.float64, device=device) for value in given)
    return nn.EmbeddedField(manifold, lambda x: x @ matrix.T / layers), matrix, start


def _flow(matrix: Tensor, start: Tensor, time: float) -> Tensor:
    return (torch.linalg.matrix_exp(time * matrix) @ start.flatten()).view_as(start)


def path_rows(device: str) -> list[Row]:
    """The geodesic arcs of shallow networks, eight points to a layer, and the flow."""
    rows = []
    for layers in (5, 10, 40):
        field, matrix, x = _field("disk", layers, device)
        path = [x]
        for _ in range(layers):
            path += _DISK.exp(path[-1], torch.arange(1, 9).to(x)[:, None] / 8 * field(path[-1]))
        rows += [_row("paths", "network", layers, x1=float(x1), x2=float(x2)) for x1, x2 in path]
    path = [_flow(matrix, x, step / 64) for step in range(65)]
    return rows + [_row("paths", "flow", None, x1=float(x1), x2=float(x2)) for x1, x2 in path]


def euler_rows(device: str) -> list[Row]:
    """The law ``1 / layers`` passes through the deepest network."""
    rows = []
    for name in _FLOWS:
        errors = {}
        for layers in (2**power for power in range(3, 11)):
            field, matrix, start = _field(name, layers, device)
            end = nn.RResNet([field] * layers)(start)
            errors[layers] = float(field.manifold.dist(end, _flow(matrix, start, 1)))
        level = layers * errors[layers]
        rows += [_row("euler", name, m, error=error, predicted=level / m) for m, error in errors.items()]
    return rows


def measure(device: str, report: Report) -> list[Row]:
    with torch.no_grad():
        return [
            row for rows in tracked([collapse_rows, path_rows, euler_rows], report, "rresnet") for row in rows(device)
        ]


def draw(rows: list[Row]) -> Figure:
    figure, (left, middle, right) = panels(1, 3, 3.7, 3.6)
    collapse, paths, euler = groups(rows, "panel").values()
    for index, (kind, points) in enumerate(groups(collapse, "series").items()):
        curve(left, points, "layers", "error", index, kind)
    finish(left, "a", "Linear Möbius layers collapse", xlabel="layers", ylabel="relative misfit of the best affine map")
    left.legend(fontsize="small", loc="center right", frameon=False)
    _draw_paths(middle, paths)
    for index, (name, points) in enumerate(groups(euler, "series").items()):
        curve(right, points, "layers", "error", index, name)
        right.lines[-1].set(linestyle="none")
        law(right, points, "layers", None, "$1/m$" if index == len(_FLOWS) - 1 else "")
    finish(right, "c", "The Euler limit", xscale="log", xlabel="layers $m$", ylabel="distance from the flow")
    right.legend(fontsize="small", loc="lower left", frameon=False)
    return figure


def _draw_paths(ax: Axes, rows: list[Row]) -> None:
    for index, (layers, points) in enumerate(groups(rows, "layers").items()):
        if layers is None:
            ax.plot(column(points, "x1"), column(points, "x2"), color="black", linewidth=1.3, label="flow")
        else:
            curve(ax, points, "x1", "x2", 3 + index, f"{layers} layers")
            ax.lines[-1].set(markevery=8, markersize=9 / math.log2(layers))
    finish(ax, "b", "Layers follow geodesics of the disk", yscale="linear", xlabel="$x_1$", ylabel="$x_2$")
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(y=0.2)
    ax.legend(fontsize="small", loc="lower center", ncols=2, frameon=False)
