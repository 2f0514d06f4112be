"""The sum of horospherical neurons and its derivatives, in bounded memory.

Throughout, ``x`` has shape ``(points, 1, *point_shape)``. The neurons lie along the first axis of ``a``, ``u``, ``b``
and ``c``, which is a real matrix. If they share boundary points, ``a``, ``b`` and ``c`` have a second axis, for the
neurons of each. The space's own tensors, such as a curvature, follow them to get their gradients.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import groupby
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor
from torch.func import debug_unwrap

from .._numerics.blocks import blocks
from .._numerics.elementary import dot
from .._numerics.fused import full_product, is_transformed
from .._numerics.tiled import Axis, Function, Tile, TiledSum
from ..activations import Activation
from ..manifolds import SymmetricSpace, variables, with_variables

# Past this many numbers (points times the size of u, or of a), the backward pass computes each block again.
_MOST_KEPT = 1 << 24
# The transforms of torch.func are often nested, which multiplies the size of a kept graph by about this (empirical).
_KEPT_LESS_IF_TRANSFORMED = 64
# Points that share a block at the least, so that each neuron that is read serves many.
_ROWS = 256


def neuron_values(
    space: SymmetricSpace, activation: Activation, height: Tensor, a: Tensor, b: Tensor, *, weighted: bool = True
) -> Tensor:
    """``sigma(a . <x,u> - b)``, times ``exp(varrho . <x,u>)`` if weighted, for ``height = <x,u>``. Axes broadcast."""
    values = activation(dot(a, height) - b)
    return values * space.amplitude(height) if weighted else values


def neuron_sum(space: SymmetricSpace, activation: Activation, x: Tensor, *neurons: Tensor, weighted: bool) -> Tensor:
    """Of shape ``(points, columns of c)``. Under torch.compile, which would unroll the loops, it is one block."""

    def block(*inputs: Tensor) -> tuple[Tensor]:
        return (_block(*inputs, space=space, activation=activation, weighted=weighted),)

    if torch.compiler.is_compiling() or x.numel() == 0:
        return _block(x, *neurons, space=space, activation=activation, weighted=weighted)
    if debug_unwrap(x).numel() == 0:
        # Some of torch's operations fail under a vmap over nothing, where only the shape matters.
        return x.flatten(1)[:, :1] * neurons[-1].flatten(0, -2)[:1]
    inputs, axes = (x, *neurons), (Axis.POINTS, *[Axis.TERMS] * len(neurons))
    # Under vmap a tensor hides the mapped axes, though they take memory like any other.
    size = debug_unwrap(x).numel() // math.prod(x.shape[1:]) * max(debug_unwrap(part).numel() for part in neurons[:2])
    if size <= (_MOST_KEPT // _KEPT_LESS_IF_TRANSFORMED if is_transformed(*inputs) else _MOST_KEPT):
        return _kept(_tiles(block, inputs, 1), x, *neurons)
    shared = variables(space)
    inputs, axes = (*inputs, *shared), (*axes, *[Axis.SHARED] * len(shared))
    return TiledSum(partial(_tiles, block), axes, (Axis.POINTS,))(*inputs)[0]


def _kept(tiles: Iterable[Tile], x: Tensor, *neurons: Tensor) -> Tensor:
    """The sum in ordinary operations, whose graph autograd keeps."""
    rows = []
    for _, row in groupby(tiles, key=attrgetter("points")):
        shares = (tile.function(x[tile.points], *[part[tile.terms] for part in neurons])[0] for tile in row)
        rows.append(reduce(torch.add, shares))
    return torch.cat(rows)


def _block(*inputs: Tensor, space: Any, activation: Activation, weighted: bool) -> Tensor:
    x, a, u, b, c, *shared = inputs
    if shared:
        space = with_variables(space, iter(shared))
    height = space.composite_distance(x, u)
    if b.ndim == 1:
        return full_product(neuron_values(space, activation, height, a, b, weighted=weighted), c)
    values = neuron_values(space, activation, height[:, :, None], a, b, weighted=weighted)
    return full_product(values.flatten(1), c.flatten(0, 1))


def _tiles(function: Function, inputs: Sequence[Tensor], growth: int) -> Iterator[Tile]:
    x, a, u = inputs[:3]
    cost = max(math.prod(a.shape[1:]), math.prod(u.shape[1:])) * max(1, growth // 2)
    columns = list(blocks(len(u), cost * min(len(x), _ROWS), x.device))
    for down in blocks(len(x), cost * math.ceil(len(u) / len(columns)), x.device):
        for across in columns:
            yield Tile(down, across, function)
