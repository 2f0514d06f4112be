"""The ridgelet transform over the scales and biases of one boundary point, and a network's weights over it."""

from typing import Any

import torch
from matplotlib.axes import Axes
from torch import Tensor

from .._util.arguments import positive, whole
from ..manifolds import SymmetricSpace
from ..nn import HorosphericalNetwork, QuadratureNetwork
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
    network: HorosphericalNetwork | QuadratureNetwork | None = None,
    count: int = 800,
    ax: Axes | None = None,
) -> Axes:
    """Draw the ridgelet transform ``R(a, u, b)`` over the scale ``a`` and the bias ``b``, at one boundary point.

    Of a complex transform, the modulus is drawn.

    Args:
        transform: From ``ridgelet_transform``.
        u: A boundary point, of shape ``space.boundary_shape``.
        scale_max, bias_max: The picture covers ``|a| <= scale_max`` and ``|b| <= bias_max``.
        direction: The line along which ``a`` runs, of shape ``(rank,)``; by default the last axis.
        network: Draw this network's neurons as dots, coloured by their output weights on a scale of their own.
        count: The most neurons to draw. Of those inside the picture, the ones nearest to its ``u`` and its line of
            ``a`` are taken.
        ax: The matplotlib axes to draw on; by default those of a new figure.

    Returns:
        The axes.

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> R = gm.ridgelet_transform(disk, gm.targets.heat_kernel(disk), gm.GaussianDerivative(2, 1.0), tol=1e-3)
        >>> ax = gm.plot.spectrum(R, [1.0, 0.0])
        >>> ax.get_xlabel(), ax.get_ylabel()
        ('scale $a$', 'bias $b$')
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
    if network is not None:
        across, up, weights = _nearest_neurons(network, transform.space, u, direction, scales[-1], biases[-1], count)
    values = transform(scales.outer(direction), u, biases[:, None])
    label = "$|R(a, u, b)|$" if values.is_complex() else "$R(a, u, b)$"
    values = values.abs() if values.is_complex() else values
    ax = axes(ax)
    mesh = (part.cpu().numpy() for part in (scales, biases, values))
    colour_bar(ax, ax.pcolormesh(*mesh, shading="gouraud", rasterized=True, **signed(values)), label)
    if network is not None:
        name = "$|c|$" if weights.is_complex() else "$c$"
        weights = weights.abs() if weights.is_complex() else weights
        dots = ax.scatter(across, up, c=weights, s=14, edgecolors="0.25", linewidths=0.3, **signed(weights))
        colour_bar(ax, dots, f"output weight {name}")
    along = "" if direction.tolist() == [1] else f" along ({', '.join(f'{x:.2g}' for x in direction.tolist())})"
    ax.set(xlabel=f"scale $a${along}", ylabel="bias $b$")
    return ax


def _nearest_neurons(
    network: Any, space: SymmetricSpace, u: Tensor, direction: Tensor, scale_max: Tensor, bias_max: Tensor, count: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Their scales along ``direction``, biases and output weights, with the largest weights last.

    Two boundary points are near if they give nearly the same composite distances one length scale from the origin.
    """
    if not isinstance(network, HorosphericalNetwork | QuadratureNetwork):
        raise TypeError(f"network must be a horospherical network, such as a result's .network, not {network!r}")
    if repr(network.space) != repr(space):
        raise ValueError(f"the network is on {network.space}, and the transform on {space}")
    if not network.weighted and space.varrho.any():
        raise ValueError("the network has weighted=False, and the transform gives the weights of weighted neurons only")
    a, normals, b, c = (part.cpu() for part in network.neurons())
    if c.numel() != len(b):
        raise ValueError(f"the network must have one output, not {c.shape[1]}")
    a, normals, b, c = a.double(), normals.double(), b.double(), c.flatten() * torch.ones(1, dtype=torch.float64)
    scales = a @ direction
    shown = ((scales.abs() <= scale_max) & (b.abs() <= bias_max)).nonzero()[:, 0]
    if not len(shown):
        raise ValueError("no neuron of the network lies in the picture; raise scale_max or bias_max")
    steps = space.length_scale * torch.eye(space.dim, dtype=torch.float64)
    misses = 1 - scales[shown].square() / a[shown].square().sum(-1).clamp(min=1e-300)
    for x in space.normal_point(space.origin(), torch.cat([steps, -steps])):
        heights = space.composite_distance(x, normals[shown]) - space.composite_distance(x, u)
        misses += (heights / space.length_scale).square().sum(-1)
    shown = shown[misses.argsort(stable=True)[: whole("count", count, 1)]]
    shown = shown[c[shown].abs().argsort()]
    return scales[shown], b[shown], c[shown]
