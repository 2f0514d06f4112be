"""The ridgelet transform over the scales and biases of one boundary point."""

from typing import Any

import torch
from matplotlib.axes import Axes

from .._util.arguments import positive
from ..ridgelet import RidgeletTransform
from ._ball import boundary_point, single
from ._style import axes, colour_bar, signed


def spectrum(
    transform: RidgeletTransform,
    u: Any,
    *,
    scale_max: float = 4.0,
    bias_max: float = 8.0,
    direction: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Colour the plane of ``a`` and ``b`` by ``R(a, u, b)``; a complex transform by its modulus.

    Args:
        transform: From ``ridgelet_transform``.
        scale_max, bias_max: The picture covers ``|a| <= scale_max`` and ``|b| <= bias_max``.
        direction: The line along which ``a`` runs; by default its last axis.
    """
    if not isinstance(transform, RidgeletTransform):
        raise TypeError(f"transform must come from geomnn.ridgelet_transform, not be {transform!r}")
    rank, u = transform.space.rank, boundary_point(transform.space, u)
    direction = single("direction", torch.eye(rank)[-1] if direction is None else direction, (rank,))
    if not direction.any():
        raise ValueError("direction must not be zero")
    direction = direction / direction.norm()
    scales = positive("scale_max", scale_max) * torch.linspace(-1, 1, 120, dtype=torch.float64)
    biases = positive("bias_max", bias_max) * torch.linspace(-1, 1, 161, dtype=torch.float64)
    values = transform(scales.outer(direction), u, biases[:, None])
    label = "$|R(a, u, b)|$" if values.is_complex() else "$R(a, u, b)$"
    values, ax = values.abs() if values.is_complex() else values, axes(ax)
    mesh = (part.cpu().numpy() for part in (scales, biases, values))
    colour_bar(ax, ax.pcolormesh(*mesh, shading="gouraud", rasterized=True, **signed(values)), label)
    along = f" along ({', '.join(f'{entry:.2g}' for entry in direction.tolist())})" * (direction.tolist() != [1])
    ax.set(xlabel=f"scale $a${along}", ylabel="bias $b$")
    return ax
