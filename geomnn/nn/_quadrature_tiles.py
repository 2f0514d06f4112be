"""How a call of a ``QuadratureNetwork``, and each of its derivatives, is cut into tiles."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import torch
from torch import Tensor, nn
from torch.func import debug_unwrap

from .._numerics.blocks import blocks
from .._numerics.profiles import Profiles
from .._numerics.tiled import VJP_GROWTH, Tile
from ..manifolds import superpose
from ._panel_sum import panel_sum

if TYPE_CHECKING:
    from ._quadrature import QuadratureNetwork

Module = TypeVar("Module", bound=nn.Module)
Terms = Callable[[Tensor], Tensor]

# A derivative's tile holds this many blocks of scratch, and counts each point as at least so many numbers (empirical).
_TILE_SIZE = 8
_LEAST_COST_OF_A_POINT = 512
# The same for each pair of a point and a boundary point, where the gradient is taken through panels.
_COST_OF_A_PAIR = 4


class Tiling:
    """The tiles of one call of a network, and of that call's derivatives.

    Tiles are made beneath any transform of ``torch.func``, where values can be looked at. So this is also where the
    points are checked and edits are found.
    """

    def __init__(self, network: "QuadratureNetwork", given: Any, literal: bool, *, keep: bool) -> None:
        self._network = network
        self._given = None if isinstance(given, Tensor) and debug_unwrap(given) is not given else given
        self._literal = literal
        self._keep = keep

    def __call__(self, inputs: Sequence[Tensor], growth: int) -> Iterator[Tile]:
        (x,) = inputs
        if growth == 1:
            self._begin(x)
        network = self._network
        for rows, profiles in self._groups(x):
            yield from _tiles(network, profiles, rows, growth)
        if not len(x):
            terms = functools.partial(_superposed, network, network.u, network._sums)
            yield Tile(slice(0, 0), slice(None), functools.partial(_as_given, network, terms))

    def _begin(self, x: Tensor) -> None:
        network = self._network
        if not network.u.is_meta:
            network._refresh()
            network.space.check_point(x if self._given is None else self._given)
        self._given = None
        if self._keep:
            # The backward pass may come after the weights have been swapped again, as by functional_call.
            tables = None if network._tables is None else twin(network._tables)
            self._network = twin(network, _sums=twin(network._sums), _tables=tables)

    def _groups(self, x: Tensor) -> Iterator[tuple[Tensor, Profiles]]:
        """The indices of points that take the tables, or that take the literal sum, with those profiles.

        Meta tensors have no values. Their points count as lying in the ball.
        """
        network = self._network
        tables = None if self._literal else network._tables
        for block in blocks(len(x), 4, network.u.device):
            if tables is None or x.is_meta:
                yield torch.arange(block.start, block.stop, device=x.device), tables or network._sums
                continue
            near = network._is_near(x[block])
            for chosen, profiles in ((near, tables), (~near, network._sums)):
                if len(rows := chosen.nonzero()[:, 0]):
                    yield rows.to(x.device) + block.start, profiles


def _tiles(network: "QuadratureNetwork", profiles: Profiles, rows: Tensor, growth: int) -> Iterator[Tile]:
    """The values are one tile, which works in blocks. Panels serve them and the gradient, but no higher derivative."""
    u, panels = network.u, None
    if growth <= VJP_GROWTH:
        panels = panel_sum(network.space, u, network.center, profiles, network._reach(), len(rows), int(growth > 1))
    if growth == 1:
        terms = functools.partial(_superposed, network, u, profiles) if panels is None else panels.total
        yield Tile(rows, slice(None), functools.partial(_values, network, terms))
    elif panels is not None:
        for boundary, table in panels.tables():
            share = functools.partial(_as_given, network, functools.partial(panels.terms, boundary, table))
            for some in blocks(len(rows), _COST_OF_A_PAIR * (boundary.stop - boundary.start), u.device, wide=True):
                yield Tile(rows[some], boundary, share)
    else:
        # Few points and many boundary points to a tile, so that each point's own geometry is shared.
        cost = profiles.cost * growth // _TILE_SIZE
        for some in blocks(len(rows), max(_LEAST_COST_OF_A_POINT, cost), u.device):
            for boundary in blocks(len(u), (some.stop - some.start) * cost, u.device):
                terms = functools.partial(_superposed, network, u[boundary], cut(profiles, boundary))
                yield Tile(rows[some], boundary, functools.partial(_as_given, network, terms))


def _superposed(network: "QuadratureNetwork", u: Tensor, profiles: Profiles, x: Tensor) -> Tensor:
    return superpose(network.space, x, u, network.center, profiles)


def _as_given(network: "QuadratureNetwork", terms: Terms, x: Tensor) -> tuple[Tensor]:
    """The terms as ``(points, parts)``, in the dtype and on the device of ``x``."""
    return (terms(x.to(network.u)).T.to(x),)


def _values(network: "QuadratureNetwork", terms: Terms, x: Tensor) -> tuple[Tensor]:
    """The whole sum, which is refused if it is lost in a dtype narrower than float64."""
    (values,) = _as_given(network, terms, x)
    narrow = min(x.dtype, network.u.dtype, key=lambda dtype: torch.finfo(dtype).max)
    if narrow != torch.float64 and not values.is_meta and not values.isfinite().all():
        raise ValueError(
            f"the network overflows {narrow} at these points, or they lie too near the boundary for it; "
            "keep both the network and x in float64"
        )
    return (values,)


def cut(profiles: Profiles, boundary: slice) -> Profiles:
    """The profiles of these boundary points, as a view."""
    if profiles.mixing is None:
        return twin(profiles, table=profiles.table[:, boundary])
    return twin(profiles, mixing=profiles.mixing[boundary])


def twin(module: Module, **changes: Any) -> Module:
    """A module that shares the buffers and submodules of this one, but for the ``changes``."""
    copy = object.__new__(type(module))
    copy.__dict__ = {**module.__dict__, "_modules": dict(module._modules), "_buffers": dict(module._buffers)}
    for name, value in changes.items():
        setattr(copy, name, value)
    return copy
