"""The vector fields of a residual network, and the paths along which it moves points."""

from typing import Any

import torch
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from torch import Tensor, nn

from .._util.arguments import as_tensor, finite
from ..manifolds import SymmetricSpace
from ..nn import RResNet, require
from ._ball import Slice
from ._style import axes, colour, colour_bar

_RINGS = 8


def field(field: nn.Module, *, radius: float, center: Any = None, ax: Axes | None = None) -> Axes:
    """Draw a vector field on a geodesic ball, as arrows that are coloured by their Riemannian length.

    The arrows share one arbitrary scale. Above two dimensions they show the component along the drawn surface.

    Args:
        field: A vector field of ``geomnn.nn``, on a symmetric space.
        radius: The ball's geodesic radius.
        center: Its centre, one point of the field's space; by default the origin.
        ax: The matplotlib axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Example:
        >>> field = gm.nn.InducedField(gm.nn.Horospheres(gm.PoincareBall(2), 4))
        >>> ax = gm.plot.field(field, radius=2)
        >>> ax.figure.axes[-1].get_ylabel()  # the colour bar
        'length'
    """
    space = _space_of("field", field)
    mesh = Slice(space, radius, center)
    space, center = mesh.space, mesh.center
    # Ring k holds 6k points, which spreads them evenly in normal coordinates.
    turns = [(ring / _RINGS, step / (6 * ring)) for ring in range(1, _RINGS + 1) for step in range(6 * ring)]
    share, turn = center.new_tensor([(0, 0), *turns]).T
    x, positions, _ = space.section(center, torch.view_as_real(torch.polar(mesh.radius * share, 2 * torch.pi * turn)))
    with torch.no_grad():
        v = finite("the field", field(_for_module(field, x)), space.point_shape, x.device)
    length = space.inner(x, v, v).sqrt()
    step = 1e-5 * mesh.radius / (float(length.max()) or 1.0)
    ahead, behind = (space.section_position(center, space.exp(x, sign * step * v)) for sign in (1, -1))
    arrows = ((ahead - behind) / (2 * step)).cpu()
    # The longest arrow spans about one and a half rings.
    scale = float(arrows.norm(dim=-1).max()) * _RINGS / (0.75 * float(mesh.across.max() - mesh.across.min())) or 1.0
    ax = mesh.frame(ax)
    drawn = ax.quiver(*positions.cpu().T, *arrows.T, length.cpu(), angles="xy", scale_units="xy", scale=scale)
    drawn.set(cmap="viridis", clim=(0, float(length.max()) or 1.0))
    ax.margins(0.1)
    colour_bar(ax, drawn, "length")
    return ax


def trajectories(
    model: RResNet, x: Any, *, labels: Any = None, edge_index: Any = None, center: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the geodesics along which the layers of a Riemannian ResNet move points.

    A path starts at a hollow marker, after the first base map. It has a small dot after each layer, and a large one at
    its end. Points that lie off the drawn surface are projected onto it.

    Args:
        model: An ``RResNet`` whose fields are all on one symmetric space.
        x: Its input, with one leading axis.
        labels: Whole numbers of shape ``(count,)``, one for each point, that choose the colours.
        edge_index: The graph, if the model takes one.
        center: The centre of the drawing; by default the origin.
        ax: The matplotlib axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> model = gm.nn.RResNet([gm.nn.InducedField(gm.nn.Horospheres(disk, 4)) for _ in range(3)])
        >>> ax = gm.plot.trajectories(model, [[0.1, 0.0], [0.0, 0.3]], labels=[0, 1])
        >>> len(ax.collections[0].get_paths())  # one for each point
        2
    """
    if not isinstance(model, RResNet):
        raise TypeError(f"model must be a geomnn.nn.RResNet, not a {type(model).__name__}")
    space = _space_of("model", model)._frozen()
    for index, layer in enumerate(model.fields):
        if repr(_space_of(f"layer {index}", layer)._frozen()) != repr(space):
            raise ValueError(
                f"layer {index} is on {layer.manifold} and the last on {space}; one drawing shows one space"
            )
    stops = _stops(model, _for_module(model, as_tensor(x, name="x")), edge_index, space)
    center = space._center(center, stops.device)
    names = space.section(center, center.new_zeros(2)).labels
    labels = torch.zeros(stops.shape[1]) if labels is None else as_tensor(labels).cpu()
    if labels.shape != stops.shape[1:2] or (labels != labels.round()).any():
        raise ValueError(f"labels must be {stops.shape[1]} whole numbers, one for each point")
    colours = [colour(int(label)) for label in labels]

    times = torch.linspace(0, 1, 9).to(stops).view(-1, *[1] * (stops.ndim - 1))
    arcs = space.exp(stops[:-1, None], times * space.log(stops[:-1], stops[1:])[:, None])
    paths, dots = space.section_position(center, arcs).flatten(0, 1).cpu(), space.section_position(center, stops).cpu()
    ax = axes(ax)
    ax.add_collection(LineCollection(list(paths.transpose(0, 1).numpy()), colors=colours, linewidths=0.8, alpha=0.7))
    between = dots[1:-1].flatten(0, 1)
    ax.scatter(dots[0, :, 0], dots[0, :, 1], s=14, facecolors="white", edgecolors=colours, linewidths=0.8, zorder=3)
    ax.scatter(between[:, 0], between[:, 1], s=3, color=colours * (len(dots) - 2), zorder=3)
    ax.scatter(dots[-1, :, 0], dots[-1, :, 1], s=16, color=colours, zorder=4)
    ax.set(xlabel=names[0], ylabel=names[1], aspect="equal")
    ax.locator_params(nbins=4)
    return ax


def _stops(model: RResNet, x: Tensor, edge_index: Any, space: SymmetricSpace) -> Tensor:
    """The points before the first field and after each layer, as ``(layers + 1, n, *point_shape)``."""
    with torch.no_grad():
        stops = [model.base_maps[0](x)]
        space.check_point(stops[0])
        for index, (base_map, layer) in enumerate(zip(model.base_maps, model.fields, strict=True)):
            stops.append(RResNet([layer], [base_map if index else None])(stops[-1], edge_index))
            space.check_point(stops[-1], name=f"the output of layer {index}")
    return torch.stack(stops).double().reshape(len(stops), -1, *space.point_shape)


def _space_of(name: str, module: Any) -> SymmetricSpace:
    if not isinstance(module, nn.Module) or not hasattr(module, "manifold"):
        raise TypeError(f"{name} must be a torch module with a .manifold, not a {type(module).__name__}")
    space: Any = module.manifold
    require(f"to be drawn, the manifold of {name}", space, SymmetricSpace)
    return space


def _for_module(module: nn.Module, x: Tensor) -> Tensor:
    """``x`` in the dtype and on the device of the module's weights."""
    return x.to(next(module.parameters(), x))
