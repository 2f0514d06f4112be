"""How a call of a ``QuadratureNetwork``, and each of its derivatives, is cut into tiles."""

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import torch
from torch import Tensor, nn
from torch.func import debug_unwrap

from .._numerics.blocks import blocks
from .._numerics.profiles import Profiles
from .._numerics.tiled import Tile
from ..manifolds import superpose

if TYPE_CHECKING:
    from ._quadrature import QuadratureNetwork

Module = TypeVar("Module", bound=nn.Module)

# A derivative's tile holds this many blocks of scratch, and counts each point as at least so many numbers (empirical).
_TILE_SIZE = 8
_LEAST_COST_OF_A_POINT = 512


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
            if growth == 1:
                yield Tile(rows, slice(None), functools.partial(_values, network, profiles))
                continue
            # Few points and many boundary points to a tile, so that each point's own geometry is shared.
            cost = profiles.cost * growth // _TILE_SIZE
            for some in blocks(len(rows), max(_LEAST_COST_OF_A_POINT, cost), x.device):
                for boundary in blocks(len(network.u), (some.stop - some.start) * cost, x.device):
                    terms = functools.partial(_terms, network, network.u[boundary], cut(profiles, boundary))
                    yield Tile(rows[some], boundary, terms)
        if not len(x):
            yield Tile(slice(0, 0), slice(None), functools.partial(_terms, network, network.u, network._sums))

    def _begin(self, x: Tensor) -> None:
        network = self._network
        network._refresh()
        network.space.check_point(x if self._given is None else self._given)
        self._given = None
        if self._keep:
            # The backward pass may come after the weights have been swapped again, as by functional_call.
            tables = None if network._tables is None else twin(network._tables)
            self._network = twin(network, _sums=twin(network._sums), _tables=tables)

    def _groups(self, x: Tensor) -> Iterator[tuple[Tensor, Profiles]]:
        """The indices of points that take the tables, or that take the literal sum, with those profiles."""
        network = self._network
        for block in blocks(len(x), 4, network.u.device):
            near = network._is_near(x[block])
            if self._literal or network._tables is None:
                near.zero_()
            for chosen, profiles in ((near, network._tables), (~near, network._sums)):
                if profiles is not None and chosen.any():
                    yield chosen.nonzero()[:, 0].to(x.device) + block.start, profiles


def _terms(network: "QuadratureNetwork", u: Tensor, profiles: Profiles, x: Tensor) -> tuple[Tensor]:
    """The sum over these boundary points, as ``(points, parts)``."""
    return (superpose(network.space, x.to(u), u, network.center, profiles).T.to(x),)


def _values(network: "QuadratureNetwork", profiles: Profiles, x: Tensor) -> tuple[Tensor]:
    """The whole sum, which is refused if it is lost in a dtype narrower than float64."""
    (values,) = _terms(network, network.u, profiles, x)
    narrow = min(x.dtype, network.u.dtype, key=lambda dtype: torch.finfo(dtype).max)
    if narrow != torch.float64 and not values.isfinite().all():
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
