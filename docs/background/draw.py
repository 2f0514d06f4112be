"""Draw the pictures of these pages, and the README's, into ``figures/``.

Usage: ``python docs/background/draw.py [NAME]...``. Without a name, all are drawn.
"""

import dataclasses
import math
import sys
from collections.abc import Callable
from pathlib import Path

import matplotlib
import torch
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from torch import Tensor

import geomnn as gm

FOLDER = Path(__file__).parents[2] / "figures"
BLUE, ORANGE, GREEN = "#0072B2", "#D55E00", "#009E73"  # Okabe and Ito's, for readers with colour blindness
DISK = gm.PoincareBall(2)
TARGET = (
    gm.targets.bump(DISK, 4, [0.42, 0.0])
    - 0.9 * gm.targets.bump(DISK, 5, [-0.2, 0.42])
    + 0.7 * gm.targets.bump(DISK, 6, [-0.28, -0.42])
)
WHOLE_DISK = 7.0  # a geodesic radius whose ball fills the drawing


def panels(count: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width, height), dpi=110, layout="constrained")
    figure.get_layout_engine().set(wspace=0.06, w_pad=0.08, h_pad=0.08)
    return figure, list(figure.subplots(1, count))


def direction(degrees: float | Tensor) -> Tensor:
    angle = torch.as_tensor(degrees, dtype=torch.float64).deg2rad()
    return torch.stack([angle.cos(), angle.sin()], -1)


def ball_mesh(radius: float) -> Tensor:
    """A polar mesh on the geodesic ball about the origin."""
    return torch.linspace(0, math.tanh(radius / 2), 90)[:, None, None] * direction(torch.linspace(0, 360, 241))


def blank(ax: Axes, title: str, limit: float = 1.2) -> None:
    ax.set(xlim=(-limit, limit), ylim=(-limit, limit), aspect="equal", title=title)
    ax.set_axis_off()


def rim(ax: Axes, title: str, limit: float = 1.2, fill: str = "0.97") -> None:
    blank(ax, title, limit)
    ax.add_patch(Circle((0, 0), 1, color=fill, zorder=0))
    ax.add_patch(Circle((0, 0), 1, fill=False, color="0.2", zorder=2))


def paint(ax: Axes, f: Callable[[Tensor], Tensor], radius: float, largest: float) -> QuadMesh:
    x = ball_mesh(radius)
    values = f(x.flatten(0, 1)).view(x.shape[:2])
    return ax.pcolormesh(*x.unbind(-1), values, shading="gouraud", cmap="RdBu_r", vmin=-largest, vmax=largest)


def mark(ax: Axes, point: Tensor, label: str, offset: Tensor | tuple[float, float]) -> None:
    ax.plot(*point, "o", color="black", markersize=5, zorder=5)
    ax.text(*(point + torch.as_tensor(offset)), label, ha="center", va="center", zorder=5)


def horocycle(ax: Axes, u: Tensor, level: float, color: str = "0.25", linewidth: float = 0.7) -> None:
    """The curve ``<x,u> = level``: a circle that touches the rim at ``u``."""
    nearest = DISK.exp(DISK.origin(), level * u / 2)
    center, radius = (u + nearest) / 2, float((u - nearest).norm() / 2)
    ax.add_patch(Circle(center.tolist(), radius, fill=False, color=color, linewidth=linewidth, zorder=2))


def neuron(a: float, u: Tensor, b: float) -> Callable[[Tensor], Tensor]:
    def values(x: Tensor) -> Tensor:
        t = DISK.composite_distance(x, u)[..., 0]
        return torch.tanh(a * t - b) * torch.exp(DISK.varrho * t)

    return values


def function_to_network() -> Figure:
    radius, u = 2.5, direction(35)
    results = [gm.reconstruct(DISK, TARGET, radius=radius, tol=tol) for tol in (1e-2, 1e-4, 1e-7, 1e-10)]
    coarse = results[0]
    R = gm.ridgelet_transform(DISK, TARGET, coarse.rho, tol=1e-4, verify=False)
    grids = [dataclasses.replace(coarse.grid, boundary=count) for count in (3, 8)]
    networks = [gm.synthesize(DISK, R, grid, factor=1 / coarse.pairing, fold=True) for grid in grids]
    networks += [result.network for result in results]

    width, height, side = 14.0, 3.1, 2.1  # inches
    figure = Figure(figsize=(width, height), dpi=120)
    headings = "A function", "One neuron", "Sums of neurons, with weights from a formula", "The largest error"
    for middle, heading in zip((1.2, 3.6, 8.15, 12.8), headings, strict=True):
        figure.text(middle / width, 0.9, heading, ha="center", fontsize=16, fontweight="bold")
    disks = [
        figure.add_axes((left / width, 0.17, side / width, side / height)) for left in (0.15, 2.55, 4.95, 7.1, 9.25)
    ]
    captions = ["on the hyperbolic disk", "constant on horocycles", *(f"{net.width:,} neurons" for net in networks[:3])]
    functions = [TARGET, lambda x: 0.6 * neuron(2, u, 0.0)(x), *networks[:3]]
    for ax, caption, f in zip(disks, captions, functions, strict=True):
        rim(ax, "", limit=1.04, fill="0.88")
        paint(ax, f, radius, 1.0)
        ax.text(0, -1.13, caption, ha="center", va="top", fontsize=13)
    for level in (-2, -1, 0, 1, 2):
        horocycle(disks[1], u, level)
    disks[1].plot(*u, "o", color="black", markersize=5)

    x = ball_mesh(radius).flatten(0, 1)
    ax = figure.add_axes((0.87, 0.2, 0.118, 0.64))
    errors = [float((net(x) - TARGET(x)).abs().max()) for net in networks]
    ax.loglog([net.width for net in networks], errors, "o-", color=BLUE)
    ax.set_xlabel("neurons", fontsize=13)
    ax.set_yticks([1, 1e-4, 1e-8, 1e-12])
    ax.minorticks_off()
    return figure


def horospheres() -> Figure:
    figure, (flat, limit, curved) = panels(3, 10, 3.6)
    u, origin, x = direction(0), torch.zeros(2), torch.tensor([0.58, 0.3])

    blank(flat, "The plane: parallel lines")
    for level in (-0.9, -0.6, -0.3, 0, 0.3, 0.9):
        flat.plot([level, level], [-1, 1], color="0.6", linewidth=0.7)
    x_flat = torch.tensor([0.6, 0.55])
    flat.plot([0.6, 0.6], [-1, 1], color=BLUE, linewidth=2)
    flat.plot([0, 0.6], [0, 0], color=ORANGE, linewidth=3)
    flat.text(0.3, -0.17, r"$x \cdot u$", color=ORANGE, ha="center", bbox={"color": "white", "pad": 1})
    flat.annotate("", (1.2, 0), (0.93, 0), arrowprops={"arrowstyle": "-|>", "color": "black"})
    flat.text(1.07, 0.08, "$u$", ha="center")
    mark(flat, x_flat, "$x$", (0.11, 0.05))

    rim(limit, "The disk: a limit of circles")
    turn = direction(torch.linspace(0, 360, 2001))
    for distance in (0.5, 1.2, 2.0):
        center = DISK.exp(origin, distance * u / 2)
        length = DISK.dist(center, x) / DISK.inner(center, u, u).sqrt()
        limit.plot(*DISK.exp(center, length * turn).T, "--", color="0.3", linewidth=0.9)
        limit.plot(*center, "+", color="0.3")

    rim(curved, "The disk: parallel horocycles")
    for level in (-2, -1, 0, 2):
        horocycle(curved, u, level, color="0.55")
        curved.text(math.tanh(level / 2) - 0.01, 0.06, f"${level}$", color="0.3", fontsize=10, ha="right")
    level = float(DISK.composite_distance(x, u))
    curved.plot([0, math.tanh(level / 2)], [0, 0], color=ORANGE, linewidth=3)
    curved.text(0.21, -0.19, r"$\langle x,u\rangle$", color=ORANGE, ha="center")
    for ax in (limit, curved):
        horocycle(ax, u, level, color=BLUE, linewidth=2)
        mark(ax, x, "$x$", (-0.06, 0.11))
        mark(ax, u, "$u$", (0.11, 0))
    for ax in (flat, limit, curved):
        mark(ax, origin, "$o$", (-0.1, -0.06))
    return figure


def spd_horosphere() -> Figure:
    figure, (one, family) = panels(2, 8, 3.7)
    x, u = torch.tensor([[1.0, 0.75], [0.75, 1.2]]), torch.stack([direction(15), direction(105)])
    lengths = gm.SPD(2).composite_distance(x, u).exp()
    circle = direction(torch.linspace(0, 360, 241))
    for ax, title in ((one, "A matrix $x$, seen from a flag $u$"), (family, "Matrices on the same horosphere")):
        blank(ax, title, limit=1.95)
        ax.plot(*(circle @ torch.linalg.cholesky(x).T).T, color=BLUE, linewidth=2, zorder=3)
        for sign in (-1, 1):
            ends = sign * lengths[0] * u[0] + torch.tensor([[-1.6], [1.6]]) * u[1]
            ax.plot(*ends.T, ":", color="0.3", linewidth=1)
        for row, length, color in zip(u, lengths, (ORANGE, GREEN), strict=True):
            ax.plot(*torch.stack([0 * row, length * row]).T, color=color, linewidth=3, zorder=4)
    for row, name in zip(u, ("$u_1$", "$u_2$"), strict=True):
        one.annotate("", (1.6 * row).tolist(), (0, 0), arrowprops={"arrowstyle": "-|>", "color": "black"})
        one.text(*(1.75 * row), name, ha="center", va="center")
    one.text(0.5, 0.3, r"$\sqrt{D_1}$", color=ORANGE, ha="center")
    one.text(-0.34, 0.0, r"$\sqrt{D_2}$", color=GREEN, ha="center")
    for shear in (-1.0, -0.5, 0.0, 1.0):
        factor = u.T @ torch.tensor([[1.0, 0.0], [shear, 1.0]]) * lengths
        family.plot(*(circle @ factor.T).T, color="0.55", linewidth=0.9)
    return figure


def helgason() -> Figure:
    figure, (wave, function, spectrum) = panels(3, 11, 3.3)
    u = direction(0)

    def real_part(x: Tensor) -> Tensor:
        return torch.exp((5j + DISK.varrho) * DISK.composite_distance(x, u))[..., 0].real

    rim(wave, r"A plane wave, $\lambda = 5$ (real part)", limit=1.25)
    figure.colorbar(paint(wave, real_part, WHOLE_DISK, 2.5), shrink=0.75, extend="both")
    mark(wave, u, "$u$", (0.12, 0))
    rim(function, "A function $f$", limit=1.25)
    figure.colorbar(paint(function, TARGET, WHOLE_DISK, 1.0), shrink=0.75)
    for degrees in (0, 120, 240):
        mark(function, direction(degrees), f"{degrees}°", 0.19 * direction(degrees))
    lam, angles = torch.linspace(0, 8, 120), torch.linspace(0, 360, 181)
    values = TARGET.transform(lam[:, None, None], direction(angles)).abs()
    figure.colorbar(spectrum.pcolormesh(angles, lam, values, shading="gouraud", vmin=0), shrink=0.75)
    spectrum.set(title=r"Its transform $|\hat f(\lambda,u)|$", xlabel="angle of $u$", ylabel=r"frequency $\lambda$")
    spectrum.set_xticks([0, 120, 240, 360], ["0°", "120°", "240°", "360°"])
    return figure


def ridgelet() -> Figure:
    figure, (pair, *slices) = panels(3, 11, 3.3)
    rho = gm.GaussianDerivative(order=5, width=1.0)
    z = torch.linspace(-5, 5, 301)
    pair.plot(z, z.tanh(), "--", color=BLUE, label=r"activation $\sigma$")
    pair.plot(z, rho(z), color=ORANGE, label=r"wavelet $\rho$")
    pair.set(title="An admissible pair", xlabel="$z$", ylim=(-2.6, 4.2))
    pair.legend(frameon=False, loc="upper left")

    R = gm.ridgelet_transform(DISK, TARGET, rho, tol=1e-4, verify=False)
    a, b = torch.linspace(0.02, 5, 60), torch.linspace(-8, 8, 121)
    scales, biases = torch.cartesian_prod(a, b).T
    values = torch.stack([R(scales[:, None], direction(degrees), biases) for degrees in (0, 120)]).view(2, 60, 121)
    largest = float(values.abs().max())
    for ax, degrees, table in zip(slices, (0, 120), values, strict=True):
        drawn = ax.pcolormesh(b, a, table, shading="gouraud", cmap="RdBu_r", vmin=-largest, vmax=largest)
        ax.set(title=f"$R[f](a,u,b)$ for $u$ at {degrees}°", xlabel="bias $b$", ylabel="weight $a$")
    figure.colorbar(drawn, ax=slices, shrink=0.75)
    return figure


def quadrature() -> Figure:
    figure, (nodes, sums) = panels(2, 10, 3.5)
    network = gm.reconstruct(DISK, TARGET, radius=2.0, tol=1e-3).network
    a, _, b, c = network.neurons(slice(0, 1))
    largest = float(c.abs().max())
    drawn = nodes.scatter(b, a.abs(), c=c, s=14, cmap="RdBu_r", vmin=-largest, vmax=largest, ec="0.6", lw=0.3)
    figure.colorbar(drawn, label="output weight $c_i$")
    nodes.set(title=f"The neurons of one of {len(network.u)} boundary points", xlabel="bias $b$", ylabel="weight $a$")

    distance = torch.linspace(-2, 2, 161)
    x = DISK.exp(DISK.origin(), distance[:, None] * direction(120) / 2)
    a, u, b, c = network.neurons()
    t = DISK.composite_distance(x[:, None], u)
    terms = c * torch.tanh((a * t).sum(-1) - b) * torch.exp(t @ DISK.varrho)
    sums.plot(distance, TARGET(x), color="0.8", linewidth=6, label="$f$")
    for bound, color, style in ((1, GREEN, ":"), (2, ORANGE, "--"), (math.inf, BLUE, "-")):
        label = rf"$a \leq {bound}$" if math.isfinite(bound) else "all neurons"
        sums.plot(distance, terms[:, a[:, 0].abs() <= bound].sum(-1), style, color=color, label=label)
    sums.set(title="Larger weights add finer detail", xlabel="distance along the diameter at 120°")
    sums.legend(frameon=False)
    return figure


def residual_layers() -> Figure:
    figure, (single, combined, paths) = panels(3, 10, 3.6)
    features = gm.nn.Horospheres(DISK, 3)
    u = direction(torch.tensor([90.0, 210.0, 330.0]))
    features.normals.copy_(u)
    features.bias.zero_()
    mixing = torch.tensor([[-0.1, 0.12, -0.12], [-0.12, -0.1, 0.12], [0.12, -0.12, -0.1]])
    gradient = gm.nn.InducedField(features, lambda g: torch.tensor([0.5, 0, 0]).expand_as(g))
    field = gm.nn.InducedField(features, lambda g: g @ mixing.T)

    x = torch.cartesian_prod(*[torch.linspace(-0.8, 0.8, 9)] * 2)
    x = x[x.norm(dim=-1) < 0.85]
    rim(single, r"One feature $g_1$ and its gradient")
    rim(combined, r"A field $\ell$ from three features")
    rim(paths, r"Six layers $x \mapsto \exp_x \ell(x)$")
    for level in (-2, -1, 0, 1, 2):
        horocycle(single, u[0], level, color="0.55")
    for ax, arrows in ((single, 0.7 * gradient(x)), (combined, 1.5 * field(x))):
        ax.quiver(*x.T, *arrows.T, color=BLUE, angles="xy", scale_units="xy", scale=1, width=0.006, zorder=3)
    for ax, count in ((single, 1), (combined, 3), (paths, 3)):
        for j in range(count):
            mark(ax, u[j], f"$u_{j + 1}$", 0.14 * u[j])

    x, times = 0.85 * direction(torch.arange(0, 360, 45)), torch.linspace(0, 1, 12)[:, None, None]
    paths.plot(*x.T, "o", color=ORANGE, markerfacecolor="white", zorder=4)
    for _ in range(6):
        paths.plot(*DISK.exp(x, times * field(x)).unbind(-1), color=ORANGE, linewidth=1.2)
        x = field.step(x)
        paths.plot(*x.T, ".", color=ORANGE)
    return figure


PICTURES = {
    "function_to_network": function_to_network,
    **{
        f"background/{draw.__name__}": draw
        for draw in (horospheres, spd_horosphere, helgason, ridgelet, quadrature, residual_layers)
    },
}


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    torch.set_grad_enabled(False)
    matplotlib.rcParams.update({"font.size": 11, "axes.spines.top": False, "axes.spines.right": False})
    for name in sys.argv[1:] or PICTURES:
        PICTURES[name]().savefig(FOLDER / f"{name}.png", metadata={"Software": None}, pil_kwargs={"optimize": True})
