"""Sums over a table of points by terms, with derivatives of every order in bounded memory.

Such a sum is worked out one tile of the table at a time. Its vector-Jacobian product, its Jacobian-vector product and
its image under ``vmap`` are sums over tiles too. So each is computed by the same autograd function, which keeps only
its inputs, and no graph ever spans more than one tile.
"""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .fused import batch_first, full_precision, is_transformed, nested_forward_mode

Function = Callable[..., tuple[Tensor, ...]]

# The factors by which a derivative multiplies the memory of a tile (empirical).
VJP_GROWTH = 2
_JVP_GROWTH = 4


class Axis(Enum):
    """What the first axis of a tensor runs over. A shared tensor goes whole to every tile."""

    POINTS = "points"
    TERMS = "terms"
    SHARED = "shared"


class Tile(NamedTuple):
    """``function`` maps these rows of the inputs to what the tile adds to the same rows of the outputs."""

    points: slice | Tensor
    terms: slice
    function: Function

    def rows(self, axis: Axis) -> Any:
        return {Axis.POINTS: self.points, Axis.TERMS: self.terms, Axis.SHARED: ...}[axis]


class TiledSum(NamedTuple):
    """A function of tensors that treats each point on its own and adds up the terms. Its first input holds the points.

    Attributes:
        tiles: From the inputs and ``growth`` to at least one tile. ``growth`` is 1 for the sum itself. For a derivative
            it is the factor by which a tile's memory grows, so that the tiles should shrink by as much.
        inputs: The first axis of each input.
        outputs: The first axis of each output.
    """

    tiles: Callable[[Sequence[Tensor], int], Iterator[Tile]]
    inputs: tuple[Axis, ...]
    outputs: tuple[Axis, ...]

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        # The vectorize=True of torch.autograd uses an older vmap, which would lose an autograd function's graph.
        if any(map(torch._C._functorch.is_legacy_batchedtensor, inputs)):
            return self.add_up(inputs)
        return _Recomputed.apply(self, *inputs)

    def add_up(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        """The outputs, by ordinary torch operations."""
        lengths = {axis: tensor.shape[:1] for axis, tensor in zip(self.inputs, inputs, strict=True)}
        totals: list[Tensor] = []
        with full_precision(inputs[0]):
            for tile in self.tiles(inputs, 1):
                shares = tile.function(*[x[tile.rows(axis)] for x, axis in zip(inputs, self.inputs, strict=True)])
                totals = totals or [
                    share.new_zeros(share.shape if axis is Axis.SHARED else lengths[axis] + share.shape[1:])
                    for share, axis in zip(shares, self.outputs, strict=True)
                ]
                for total, share, axis in zip(totals, shares, self.outputs, strict=True):
                    _add_to_rows(total, tile.rows(axis), share)
        return tuple(totals)

    def derived(
        self, transform: Callable[[Function], Function], growth: int, added: Sequence[Axis], outputs: Sequence[Axis]
    ) -> "TiledSum":
        """The sum whose tiles run ``transform`` of these tiles' functions, and take ``added`` inputs after theirs."""

        def tiles(inputs: Sequence[Tensor], outer_growth: int) -> Iterator[Tile]:
            for tile in self.tiles(inputs[: len(self.inputs)], outer_growth * growth):
                yield tile._replace(function=transform(tile.function))

        return TiledSum(tiles, (*self.inputs, *added), tuple(outputs))


def _add_to_rows(total: Tensor, rows: Any, share: Tensor) -> None:
    if isinstance(rows, Tensor):
        total.index_add_(0, rows, share)
    elif isinstance(rows, slice):
        total.narrow(0, rows.start, rows.stop - rows.start).add_(share)
    else:
        total.add_(share)


def _ordinary(tensors: Sequence[Tensor]) -> list[Tensor]:
    """Tensors that autograd can use, in place of any that were made in inference mode."""
    with torch.inference_mode(False):
        return [tensor.clone() if tensor.is_inference() else tensor for tensor in tensors]


def _present(tensors: Sequence[Tensor | None]) -> dict[int, Tensor]:
    return {index: tensor for index, tensor in enumerate(tensors) if tensor is not None}


class _Recomputed(torch.autograd.Function):
    @staticmethod
    def forward(tiled: TiledSum, *inputs: Tensor) -> tuple[Tensor, ...]:
        # torch.func works in inference mode, but autograd there would find every tile's derivative to be zero.
        with torch.inference_mode(False), torch.no_grad():
            return tiled.add_up([tensor.detach() for tensor in _ordinary(inputs)])

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        ctx.tiled, *tensors = inputs
        tensors = _ordinary(tensors)
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        tiled, given = ctx.tiled, _present(gradients)
        wanted = [index for index, is_needed in enumerate(ctx.needs_input_grad[1:]) if is_needed]
        if not given:
            return (None,) * len(ctx.needs_input_grad)
        vjp = tiled.derived(
            lambda function: _vjp_of(function, wanted, list(given)),
            VJP_GROWTH,
            added=[tiled.outputs[index] for index in given],
            outputs=[tiled.inputs[index] for index in wanted],
        )
        found = dict(zip(wanted, vjp(*ctx.saved_tensors, *given.values()), strict=True))
        return None, *map(found.get, range(len(tiled.inputs)))

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Tensor | None) -> tuple[Tensor, ...]:
        tiled, given = ctx.tiled, _present(tangents)
        jvp = tiled.derived(
            lambda function: _jvp_of(function, list(given)),
            _JVP_GROWTH,
            added=[tiled.inputs[index] for index in given],
            outputs=tiled.outputs,
        )
        with nested_forward_mode(ctx) as inputs:
            return jvp(*inputs, *given.values())

    @staticmethod
    def vmap(info: Any, axes: tuple[int | None, ...], tiled: TiledSum, *inputs: Tensor) -> tuple[Any, int]:
        mapped = {kind for kind, axis in zip(tiled.inputs, axes[1:], strict=True) if axis is not None}
        rule = _as_more_points if mapped == set(tiled.outputs) == {Axis.POINTS} else _mapped_in_each_tile
        return rule(info, axes[1:], tiled, inputs), 0


def _as_more_points(
    info: Any, axes: Sequence[int | None], tiled: TiledSum, inputs: Sequence[Tensor]
) -> tuple[Tensor, ...]:
    """Where only the points are mapped, the mapped axis joins theirs. Tiles may then still branch on values."""
    batched = batch_first(info, axes, inputs)
    joined = [
        batch.flatten(0, 1) if kind is Axis.POINTS else tensor
        for batch, tensor, kind in zip(batched, inputs, tiled.inputs, strict=True)
    ]
    return tuple(output.unflatten(0, batched[0].shape[:2]) for output in tiled(*joined))


def _mapped_in_each_tile(
    info: Any, axes: Sequence[int | None], tiled: TiledSum, inputs: Sequence[Tensor]
) -> tuple[Tensor, ...]:
    """The mapped axis goes last, so that tiles still cut the first."""
    inner_axes = tuple(None if axis is None else -1 for axis in axes)

    def tiles(batched: Sequence[Tensor], growth: int) -> Iterator[Tile]:
        first = [tensor if axis is None else tensor[..., 0] for tensor, axis in zip(batched, axes, strict=True)]
        for tile in tiled.tiles(first, growth * info.batch_size):
            yield tile._replace(function=torch.func.vmap(tile.function, inner_axes, -1))

    moved = [tensor if axis is None else tensor.movedim(axis, -1) for tensor, axis in zip(inputs, axes, strict=True)]
    return tuple(output.movedim(-1, 0) for output in tiled._replace(tiles=tiles)(*moved))


def _varying(function: Function, inputs: Sequence[Tensor], varied: Sequence[int]) -> Function:
    """``function`` of the ``varied`` inputs alone."""

    def partial(*values: Tensor) -> tuple[Tensor, ...]:
        replaced = dict(zip(varied, values, strict=True))
        return function(*[replaced.get(index, tensor) for index, tensor in enumerate(inputs)])

    return partial


def _vjp_of(function: Function, wanted: Sequence[int], given: Sequence[int]) -> Function:
    """From the inputs and the gradients of the ``given`` outputs to the gradients of the ``wanted`` inputs."""

    def vjp(*tensors: Tensor) -> tuple[Tensor, ...]:
        inputs, gradients = tensors[: -len(given)], tensors[-len(given) :]

        def chosen(*values: Tensor) -> tuple[Tensor, ...]:
            outputs = _varying(function, inputs, wanted)(*values)
            return tuple(outputs[index] for index in given)

        return _linearize(chosen, [inputs[index] for index in wanted])[1](*gradients)

    return vjp


def _jvp_of(function: Function, given: Sequence[int]) -> Function:
    """From the inputs and the tangents of the ``given`` ones to the tangents of the outputs.

    It is the transpose of the vector-Jacobian product, because torch forbids a forward mode inside the caller's.
    """

    def jvp(*tensors: Tensor) -> tuple[Tensor, ...]:
        inputs, tangents = tensors[: -len(given)], tensors[-len(given) :]
        outputs, pull_back = _linearize(_varying(function, inputs, given), [inputs[index] for index in given])
        return _linearize(pull_back, [torch.zeros_like(output) for output in outputs])[1](*tangents)

    return jvp


def _linearize(function: Function, inputs: Sequence[Tensor]) -> tuple[tuple[Tensor, ...], Function]:
    """The outputs and the transposed Jacobian. Only torch.func works under vmap, and only autograd in a checkpoint."""
    if is_transformed():
        outputs, transpose = torch.func.vjp(function, *inputs)[:2]
        return outputs, lambda *gradients: transpose(gradients)
    with torch.enable_grad():
        # An alias has a gradient of its own, even if the input was made from another.
        inputs = [x.view_as(x) if x.requires_grad else x.detach().requires_grad_() for x in inputs]
        outputs = function(*inputs)

    def pull_back(*gradients: Tensor) -> tuple[Tensor, ...]:
        pairs = [pair for pair in zip(outputs, gradients, strict=True) if pair[0].requires_grad]
        if not pairs:
            return tuple(map(torch.zeros_like, inputs))
        ends, weights = zip(*pairs, strict=True)
        return torch.autograd.grad(ends, inputs, weights, create_graph=torch.is_grad_enabled(), materialize_grads=True)

    return outputs, pull_back
