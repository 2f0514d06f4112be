"""A graph on a surface, with geodesics for edges."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from torch import Tensor

from .._numerics.blocks import blocks
from .._util.arguments import node_pairs, shaped
from ..manifolds import Manifold, SymmetricSpace
from ..nn import log_at_origin, origin_like, require_maps
from ._style import axes, colour

_POINTS_ON_AN_EDGE = 33
_MOST_NAMES = 40
_LONGEST_NAME = 30
# A name is left out if it would lie within these shares of the drawing's width and height of an earlier one.
_NAME_BOX = (0.08, 0.025)


def embedding(
    manifold: Manifold, points: Any, edges: Any, *, names: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a graph on a manifold of dimension two, each edge along its geodesic.

    The ball and the hyperboloid are drawn as the Poincaré disk, and the others in normal coordinates at the origin.

    Args:
        manifold: Of dimension two.
        points: Of shape ``(nodes, *manifold.point_shape)``.
        edges: Pairs of row numbers of ``points``, of shape ``(edges, 2)``.
        names: One for each node. Up to 40 are shown, those of the highest degree first, if there is room and the
            font has their letters.
        ax: The matplotlib axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Example:
        >>> points, edges = [[0.0, 0.0], [0.5, 0.0], [0.0, 0.5]], [(0, 1), (0, 2), (1, 2)]
        >>> ax = gm.plot.embedding(gm.PoincareBall(2), points, edges, names=["a", "b", "c"])
        >>> sorted(text.get_text() for text in ax.texts)
        ['a', 'b', 'c']
    """
    require_maps("manifold", manifold, "origin", "log")
    if manifold.dim != 2:
        raise ValueError(f"only a manifold of dimension 2 can be drawn, and {manifold} has {manifold.dim}")
    manifold.check_point(points, name="points")
    manifold, points = manifold._frozen(), shaped("points", points, manifold.point_shape).detach().double().cpu()
    if points.ndim != len(manifold.point_shape) + 1 or (names is not None and len(names) != len(points)):
        raise ValueError(f"points must be a list of points, one for each of any names, not of {tuple(points.shape)}")
    pairs, position = node_pairs(edges, len(points)), _chart(manifold)
    places, degrees = position(points).numpy(), np.bincount(pairs.ravel(), minlength=len(points))
    thinning = min(1.0, (300 / len(points)) ** 0.25)
    ax = axes(ax)
    curves: Any = _geodesics(manifold, points, pairs, position)
    ax.add_collection(LineCollection(curves, colors="0.45", linewidths=0.6 * thinning**2, zorder=1))
    areas = 6 * thinning**4 * np.sqrt(degrees + 1)
    ax.scatter(places[:, 0], places[:, 1], s=areas, color=colour(0), linewidths=0, zorder=2)
    _draw_rim(ax, manifold, position)
    if names is not None:
        _write_names(ax, places, degrees, names)
    ax.set(xlabel="$x_1$", ylabel="$x_2$", aspect="equal")
    ax.locator_params(nbins=4)
    return ax


def _chart(manifold: Manifold) -> Callable[[Tensor], Tensor]:
    if isinstance(manifold, SymmetricSpace):
        return lambda x: manifold.section_position(origin_like(manifold, x), x)
    return lambda x: manifold._frame_coordinates(log_at_origin(manifold, x))


def _geodesics(
    manifold: Manifold, points: Tensor, pairs: np.ndarray, position: Callable[[Tensor], Tensor]
) -> np.ndarray:
    """Of shape ``(edges, points on each, 2)``. A NaN breaks a curve that leaves the drawing and returns elsewhere."""
    times = torch.linspace(0, 1, _POINTS_ON_AN_EDGE, dtype=points.dtype).view(-1, *[1] * len(manifold.point_shape))
    curves = np.empty((len(pairs), _POINTS_ON_AN_EDGE, 2))
    for block in blocks(len(pairs), _POINTS_ON_AN_EDGE * points[0].numel(), points.device):
        start, end = points[pairs[block, 0], None], points[pairs[block, 1], None]
        curves[block] = position(manifold.exp(start, times * manifold.log(start, end))).numpy()
    # Across the cut locus of the origin, one step in normal coordinates is longer than all the others together.
    steps = np.linalg.norm(np.diff(curves, axis=1), axis=-1)
    curves[:, 1:][2 * steps > steps.sum(1, keepdims=True)] = np.nan
    return curves


def _draw_rim(ax: Axes, manifold: Manifold, position: Callable[[Tensor], Tensor]) -> None:
    """The circle at infinity, if the drawing has one: there a far circle and one twice as far all but coincide."""
    if isinstance(manifold, SymmetricSpace):
        angles = torch.linspace(0, 2 * torch.pi, 361, dtype=torch.float64)
        circle = 7 * manifold.length_scale * torch.stack([angles.cos(), angles.sin()], -1)
        near, far = (position(manifold.normal_point(manifold.origin(), size * circle)) for size in (1, 2))
        if (far - near).norm() < 0.01 * far.norm():
            ax.plot(*far.T, color="0.3", linewidth=0.8, zorder=0)


def _write_names(ax: Axes, places: np.ndarray, degrees: np.ndarray, names: Sequence[Any]) -> None:
    box, is_free = np.ptp(places, axis=0).max() * np.array(_NAME_BOX), np.ones(len(places), dtype=bool)
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    for _ in range(_MOST_NAMES):
        if not is_free.any():
            return
        node = int(np.where(is_free, degrees, -1).argmax())
        is_free &= (np.abs(places - places[node]) > box).any(1)
        name = " ".join(str(names[node]).split())
        name = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
        place = (places[node, 0], places[node, 1])
        if all(font.get_char_index(ord(letter)) for letter in name):
            ax.annotate(name, place, (0, 3), textcoords="offset points", ha="center", fontsize=7, parse_math=False)
