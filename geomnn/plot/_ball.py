"""Functions on a geodesic ball."""

import math
from typing import Any

import torch
from matplotlib.axes import Axes
from torch import Tensor

from .. import activations
from .._util.arguments import finite, positive, whole
from ..activations import Activation, Sigma
from ..harmonic import Function, Target, checked_call
from ..manifolds import SymmetricSpace
from ..nn import neuron_values, require
from ._style import axes, colour_bar, signed


class Slice:
    """A polar mesh on the surface that a space draws through the centre of a ball. Its last ring is the rim."""

    def __init__(self, space: SymmetricSpace, radius: float, center: Any) -> None:
        require("space", space, SymmetricSpace)
        self.space = space._frozen()
        self.radius, self.center = positive("radius", radius), self.space._center(center)
        # Rounding must not put the rim outside the ball, where a function may be undefined.
        lengths = torch.linspace(0, self.radius * (1 - 1e-9), 81, dtype=torch.float64, device=self.center.device)
        angles = torch.linspace(0, 2 * math.pi, 241, dtype=torch.float64, device=self.center.device)
        plane = lengths[:, None, None] * torch.stack([angles.cos(), angles.sin()], -1)
        self.points, positions, self.labels = self.space.section(self.center, plane)
        self.across, self.up = positions.cpu().numpy().transpose(2, 0, 1)

    def values(self, name: str, f: Function | Target) -> Tensor:
        f = f.f if isinstance(f, Target) else f
        return checked_call(name, f, self.points.flatten(0, 1)).view(self.across.shape).cpu()

    def heights(self, u: Any) -> Tensor:
        """``<x,u>`` on the mesh."""
        return self.space.composite_distance(self.points, boundary_point(self.space, u).to(self.points)).cpu()

    def frame(self, ax: Axes | None) -> Axes:
        """Axes with the rim and the labels."""
        ax = axes(ax)
        ax.plot(self.across[-1], self.up[-1], color="0.3", linewidth=0.8)
        ax.set(xlabel=self.labels[0], ylabel=self.labels[1], aspect="equal")
        ax.locator_params(nbins=4)
        ax.use_sticky_edges = False
        ax.margins(0.03)
        return ax

    def paint(self, values: Tensor, ax: Axes | None) -> Axes:
        values = values.abs() if values.is_complex() else values
        ax = self.frame(ax)
        drawn = ax.pcolormesh(self.across, self.up, values, shading="gouraud", rasterized=True, **signed(values))
        colour_bar(ax, drawn)
        return ax


def single(name: str, value: Any, shape: tuple[int, ...]) -> Tensor:
    """One finite item of this shape. A plain number will do for a vector of length one."""
    value = [value] if shape == (1,) and isinstance(value, int | float) else value
    item = finite(name, value, shape, "cpu").detach()
    if item.shape != shape:
        raise ValueError(f"{name} must be a single one, of shape {shape}, not {tuple(item.shape)}")
    return item


def boundary_point(space: SymmetricSpace, u: Any) -> Tensor:
    space.check_boundary(u)
    return single("u", u, space.boundary_shape)


def function(
    space: SymmetricSpace, f: Function | Target, *, radius: float, center: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw a function on a geodesic ball, in colours. Of a complex function, the modulus is drawn.

    The disk is drawn in its own coordinates. A space of higher dimension is cut by a surface through the centre. For
    SPD matrices that surface has the centre's determinant, and is drawn in normal coordinates.

    Args:
        space: A symmetric space.
        f: A ``Target``, or a function from float64 points ``(count, *space.point_shape)`` to ``count`` values.
        radius: The ball's geodesic radius.
        center: Its centre, of shape ``space.point_shape``; by default the origin.
        ax: The matplotlib axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> ax = gm.plot.function(disk, gm.targets.bump(disk), radius=1.5)
        >>> print(ax.collections[0].get_array().max())  # the height of the bump
        1.0
    """
    mesh = Slice(space, radius, center)
    return mesh.paint(mesh.values("f", f), ax)


def error(
    space: SymmetricSpace,
    network: Function,
    f: Function | Target,
    *,
    radius: float,
    center: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw ``network - f`` on a geodesic ball, in the way that ``function`` draws.

    Args:
        space: A symmetric space.
        network: A network with one output, or any function like ``f``.
        f: A ``Target``, or a function from float64 points ``(count, *space.point_shape)`` to ``count`` values.
        radius: The ball's geodesic radius.
        center: Its centre, of shape ``space.point_shape``; by default the origin.
        ax: The matplotlib axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> f = gm.targets.bump(disk)
        >>> ax = gm.plot.error(disk, lambda x: 1.01 * f(x), f, radius=1.5)
        >>> print(ax.collections[0].get_array().max().round(6))
        0.01
    """
    mesh = Slice(space, radius, center)
    return mesh.paint(mesh.values("network", network) - mesh.values("f", f), ax)


def neuron(
    space: SymmetricSpace,
    a: Any,
    u: Any,
    b: Any,
    *,
    radius: float,
    center: Any = None,
    activation: str | Activation | Sigma = "tanh",
    ax: Axes | None = None,
) -> Axes:
    """Draw one neuron on a geodesic ball, with a line where the argument of its activation is zero.

    The neuron is ``sigma(a . <x,u> - b) exp(varrho . <x,u>)``, where ``<x,u>`` is the composite distance.

    Args:
        space: A symmetric space.
        a: The scale, of shape ``(rank,)``. In rank one it may be a number.
        u: A boundary point, of shape ``space.boundary_shape``.
        b: The bias, a number.
        radius: The ball's geodesic radius.
        center: Its centre, of shape ``space.point_shape``; by default the origin.
        activation: ``sigma``: a built-in name, an elementwise function of tensors, or an ``Activation``.
        ax: The matplotlib axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Example:
        >>> ax = gm.plot.neuron(gm.PoincareBall(2), 2.0, [1.0, 0.0], 0.0, radius=1.5, activation="relu")
        >>> print(ax.collections[0].get_array().max().round(2))  # 2 * 1.5 * exp(1.5 / 2), on the rim towards u
        6.35
    """
    mesh = Slice(space, radius, center)
    heights = mesh.heights(u)
    a, b = single("a", a, (space.rank,)), single("b", b, ())
    ax = mesh.paint(neuron_values(mesh.space, activations.get(activation), heights, a, b), ax)
    argument = heights @ a - b
    if argument.min() < 0 < argument.max():
        ax.contour(mesh.across, mesh.up, argument, levels=[0], colors="0.15", linewidths=1.0)
    return ax


def horocycles(
    space: SymmetricSpace, u: Any, *, radius: float, center: Any = None, count: int = 9, ax: Axes | None = None
) -> Axes:
    """Draw evenly spaced horospheres with one normal, as the curves in which they cut the drawing of a ball.

    The curves are level lines of the composite distance ``<x,u>``. Above rank one, that has several entries, and the
    last one that varies on the drawing is taken. On SPD(2) the determinant, which the drawing fixes, gives the other
    entry.

    Args:
        space: A symmetric space.
        u: A boundary point, of shape ``space.boundary_shape``.
        radius: The ball's geodesic radius.
        center: Its centre, of shape ``space.point_shape``; by default the origin.
        count: The number of curves.
        ax: The matplotlib axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Example:
        >>> ax = gm.plot.horocycles(gm.PoincareBall(2), [1.0, 0.0], radius=3, count=2)
        >>> ax.collections[0].levels.round(6).tolist()  # their signed distances from the origin
        [-1.0, 1.0]
    """
    mesh, count = Slice(space, radius, center), whole("count", count, 1)
    entries = mesh.heights(u).unbind(-1)
    varying = [entry for entry in entries if entry.max() - entry.min() > 1e-12 * (mesh.radius + entry.abs().max())]
    if not varying:
        raise ValueError("the drawn surface lies in one horosphere with the normal u; choose another u")
    heights = varying[-1]
    levels = torch.linspace(float(heights.min()), float(heights.max()), count + 2, dtype=torch.float64)[1:-1]
    ax = mesh.frame(ax)
    ax.contour(mesh.across, mesh.up, heights, levels=levels, colors="0.15", linewidths=0.8, linestyles="solid")
    return ax
