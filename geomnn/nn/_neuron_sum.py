"""The sum of horospherical neurons and its gradient, in bounded memory.

Throughout, ``x`` has shape ``(points, 1, *point_shape)``. The neurons lie along the first axis of ``a``, ``u``, ``b``
and ``c``, which is a real matrix. A curvature that is a tensor follows them, so that it gets its gradient.
"""

import copy
import math
from functools import reduce
from itertools import product
from typing import Any

import torch
from torch import Tensor

from .._numerics.blocks import blocks
from .._numerics.elementary import dot
from .._numerics.fused import Kernel, full_product
from ..activations import Activation
from ..manifolds import SymmetricSpace

# Past this many numbers (points times neurons times the size of u), the backward pass computes each block again.
_MOST_KEPT = 1 << 24
# Points that share a block at the least, so that each neuron that is read serves many.
_ROWS = 256


def neuron_sum(space: SymmetricSpace, activation: Activation, x: Tensor, *neurons: Tensor) -> Tensor:
    """Of shape ``(points, columns of c)``. Under torch.compile, which would unroll the loops, it is one block."""
    size = len(x) * neurons[1].numel()
    if torch.compiler.is_compiling() or size == 0:
        return _block(x, *neurons, space=space, activation=activation)
    if size <= _MOST_KEPT:
        return _formula(x, *neurons, space=space, activation=activation)
    curvature = getattr(space, "curvature", None)
    inputs = (x, *neurons, curvature) if isinstance(curvature, Tensor) else (x, *neurons)
    return _recomputed(*inputs, space=space, activation=activation)


def _block(*inputs: Tensor, space: Any, activation: Activation) -> Tensor:
    x, a, u, b, c, *curvature = inputs
    if curvature:
        space = copy.copy(space)
        space._parameters = {}
        (space.given_curvature,) = curvature
    height = space.composite_distance(x, u)
    varrho = space.varrho.to(height, non_blocking=True)
    return full_product(activation(dot(a, height) - b) * dot(varrho, height).exp(), c)


def _tiling(x: Tensor, u: Tensor) -> tuple[list[slice], list[slice]]:
    """Slices of the points, and of the neurons."""
    cost = math.prod(u.shape[1:])
    columns = list(blocks(len(u), cost * min(len(x), _ROWS), x.device))
    return list(blocks(len(x), cost * math.ceil(len(u) / len(columns)), x.device)), columns


def _cut(inputs: tuple[Tensor, ...], down: slice, across: slice) -> list[Tensor]:
    return [inputs[0][down], *[part[across] for part in inputs[1:5]], *inputs[5:]]


def _formula(*inputs: Tensor, **constants: Any) -> Tensor:
    rows, columns = _tiling(inputs[0], inputs[2])
    return torch.cat(
        [reduce(torch.add, (_block(*_cut(inputs, down, across), **constants) for across in columns)) for down in rows]
    )


def _backward(gradient: Tensor, *inputs: Tensor, **constants: Any) -> tuple[Tensor, ...]:
    totals = tuple(map(torch.zeros_like, inputs))
    for down, across in product(*_tiling(inputs[0], inputs[2])):
        parts = [part.detach().requires_grad_() for part in _cut(inputs, down, across)]
        with torch.enable_grad():
            value = _block(*parts, **constants)
        shares = torch.autograd.grad(value, parts, gradient[down], materialize_grads=True)
        for total, share in zip(_cut(totals, down, across), shares, strict=True):
            total.add_(share)
    return totals


_recomputed = Kernel(_formula, lambda *inputs, **constants: (_formula(*inputs, **constants), ()), _backward)
