"""The finite network that a quadrature of S[gamma] is."""

import copy
import math
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from .._numerics import chebyshev
from .._numerics.arguments import as_tensor
from .._numerics.blocks import blocks
from .._numerics.elementary import join_parts
from .._numerics.fused import Kernel
from .._numerics.profiles import KnotSums, NeuronSums, Profiles, quickest_series
from ..activations import Activation
from ..manifolds import SymmetricSpace
from ..manifolds._superposition import superpose

Module = TypeVar("Module", bound=nn.Module)

PAST_RIM = 1.01
MOST_STORED = 50_000_000
_LONGEST_SERIES = 1 << 15
_LARGEST_TABLE = 40_000_000


def half_width(space: SymmetricSpace, radius: float) -> float:
    """The largest ``|<x,u> - <center,u>|`` at which the fast path is used."""
    return PAST_RIM * radius / space._horosphere_spacing


def table_stretch(rank: int) -> float:
    """How far past ``half_width`` the tables reach along a ridge: in rank two, to the corners of a square."""
    return math.sqrt(2) if rank == 2 else 1.0


class QuadratureNetwork(nn.Module):
    """``net(x) = sum_i c_i sigma(a_i . <x,u_i> - b_i) exp(varrho . <x,u_i>)``, with neurons on a product grid.

    ``reconstruct`` and ``synthesize`` build it. The neurons that share a ``u`` add up to one function of ``<x,u>``.
    Up to 1% past the rim of the network's ball, that function is read from a table that matches the sum to rounding.
    Farther out the neurons are summed one by one. The weights are buffers; gradients reach ``x``.
    ``torch.compile`` leaves it in eager mode, between two graphs.

    With many boundary points, the network stores the coefficients of a few and a matrix that mixes the others' from
    them. It unpacks one block of boundary points at a time, so its memory does not grow with its width.
    """

    u: Tensor
    center: Tensor
    _tables: Profiles | None

    def __init__(
        self, space: SymmetricSpace, activation: Activation, u: Tensor, sums: NeuronSums, center: Tensor, radius: float
    ) -> None:
        super().__init__()
        self.space = space
        self.activation = activation
        self.radius = radius
        self.register_buffer("u", u)
        self.register_buffer("center", center)
        self._sums = sums
        _build_tables(self)
        self.register_load_state_dict_post_hook(_build_tables)

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.radius, dtype=torch.float64)

    def set_extra_state(self, state: Tensor) -> None:
        self.radius = float(state)

    @property
    def width(self) -> int:
        """The number of neurons."""
        return len(self.u) * self._sums.table[0, 0].numel()

    def extra_repr(self) -> str:
        return f"width={self.width}, activation={self.activation.name}, radius={self.radius}"

    def neurons(self, boundary: slice = slice(None)) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Copies of ``a, u, b, c``, of shapes ``(n, rank)``, ``(n, *boundary_shape)``, ``(n,)`` and ``(n,)``.

        ``boundary`` picks the neurons of some of the boundary points ``self.u``, to go through a very wide network.
        """
        sums, u = self._sums, self.u[boundary]
        count = len(u) * sums.table[0, 0].numel()
        if sums.mixing is not None and count > MOST_STORED:
            size = 8e-9 * count * (2 + self.space.rank + self.u[0].numel())
            raise ValueError(
                f"{count:,} neurons would fill {size:.2g} GB; take those of a few of the {len(self.u):,} boundary "
                "points at a time, as in neurons(slice(0, 100))"
            )
        shift = self.space.composite_distance(self.center, u)
        a = (sums.directions[:, None] * sums.scales[:, None]).flatten(0, 1)
        b = sums.biases.repeat(len(sums.directions)) + shift @ a.T
        c = join_parts(sums.rows(boundary)).flatten(1) * torch.exp(-shift @ self.space.varrho.to(shift))[:, None]
        return a.repeat(len(u), 1), u.repeat_interleave(len(a), 0), b.flatten(), c.flatten()

    def forward(self, x: Any, *, literal: bool = False) -> Tensor:
        """Map ``(..., *point_shape)`` to ``(...)``. With ``literal``, every point takes the neuron-by-neuron sum."""
        # The compiler would unroll the loops over tiles and Chebyshev terms, and take minutes for each shape of x.
        evaluate = torch.compiler.disable(self._evaluate) if torch.compiler.is_compiling() else self._evaluate
        return evaluate(x, literal)

    def _evaluate(self, x: Any, literal: bool) -> Tensor:
        x = as_tensor(x)
        self.space.check_point(x)
        points = x.to(self.u).reshape(-1, *self.space.point_shape)
        values = points.new_zeros(len(self._sums.table), len(points))
        for block in blocks(len(points), 4, points.device):
            batch = points[block]
            near = self.space.dist(self.center, batch.detach()) <= PAST_RIM * self.radius
            if literal or self._tables is None:
                near.zero_()
            for chosen, profiles in ((near, self._tables), (~near, self._sums)):
                if profiles is not None and chosen.any():
                    values[:, block][:, chosen] = _in_bounded_memory(batch[chosen], network=self, profiles=profiles)
        return join_parts(values.to(x)).reshape(x.shape[: x.ndim - len(self.space.point_shape)])

    def _work(self) -> int:
        """About the operations that one point of the ball takes."""
        return len(self.u) * (self._sums if self._tables is None else self._tables).cost

    def _sketch(self, allowed: float) -> "QuadratureNetwork":
        """A quicker twin, whose tables may be off by ``allowed``. It shows a search where to look."""
        twin = _twin(self)
        _build_tables(twin, allowed=allowed)
        return twin

    def _part(self, boundary: slice) -> "QuadratureNetwork":
        """The terms of these boundary points alone, as a view. The parts of a network add up to it."""
        tables = None if self._tables is None else _cut(self._tables, boundary)
        return _twin(self, u=self.u[boundary], _sums=_cut(self._sums, boundary), _tables=tables)


def _cut(profiles: Profiles, boundary: slice) -> Profiles:
    if profiles.mixing is None:
        return _twin(profiles, table=profiles.table[:, boundary])
    return _twin(profiles, mixing=profiles.mixing[boundary])


def _formula(x: Tensor, *, network: QuadratureNetwork, profiles: Profiles) -> Tensor:
    return superpose(network.space, x, network.u, network.center, profiles)


def _backward(gradient: Tensor, x: Tensor, *, network: QuadratureNetwork, profiles: Profiles) -> tuple[Tensor]:
    """Each tile is worked out again. To keep them all would take tens of kilobytes for every point."""
    total = torch.zeros_like(x)
    # Few points and many boundary points to a tile, so that each point's own geometry is shared.
    for rows in blocks(len(x), 512, x.device):
        points = x[rows].detach().requires_grad_()
        for boundary in blocks(len(network.u), len(points) * profiles.cost // 4, x.device):
            with torch.enable_grad():
                value = superpose(network.space, points, network.u[boundary], network.center, _cut(profiles, boundary))
            total[rows] += torch.autograd.grad(value, points, gradient[:, rows])[0]
    return (total,)


_in_bounded_memory = Kernel(_formula, lambda x, **constants: (_formula(x, **constants), ()), _backward)


def _twin(module: Module, **changes: Any) -> Module:
    """A module that shares the buffers and submodules of this one, but for the ``changes``."""
    twin = object.__new__(type(module))
    twin.__dict__ = {**module.__dict__, "_modules": dict(module._modules), "_buffers": dict(module._buffers)}
    for name, value in changes.items():
        setattr(twin, name, value)
    return twin


def _build_tables(network: QuadratureNetwork, *_: Any, allowed: float = 0.0) -> None:
    """Tables follow from the neurons, so a state dict leaves them out."""
    sums = network._sums if network.u.dtype == torch.float64 else copy.deepcopy(network._sums).double()
    network._tables = tables = _tabulate(sums, network.activation, half_width(network.space, network.radius), allowed)
    if tables is not None:
        tables.mixing = sums.mixing
        for name, buffer in list(tables.named_buffers()):
            tables.register_buffer(name, buffer.to(network.u.dtype), persistent=False)


def _tabulate(sums: NeuronSums, activation: Activation, half_width: float, allowed: float) -> Profiles | None:
    """The quickest form that equals ``sums`` to rounding; None for an activation too rough to have one."""
    if activation.homogeneous and bool((sums.scales == 1).all()):
        return KnotSums(sums, activation.pole_order - 1)
    rank, device = sums.directions.shape[-1], sums.table.device
    interval = half_width * table_stretch(rank)
    largest = sums.activations(sums.scales.new_tensor([-interval, 0, interval])).abs().amax(0).clamp(min=1)
    mass = torch.linalg.vector_norm(sums.table, 1, dim=(0, 1, 2)) @ largest
    floor = max(0.25 * torch.finfo(torch.float64).eps * float(mass), allowed)

    def ridges(t: Tensor) -> Tensor:
        values = t.new_zeros(sums.table[..., 0].numel(), len(t))
        for block in blocks(len(sums.scales), min(len(t), 1024), device):
            values.addmm_(sums.table.flatten(0, 2)[:, block], sums.activations(interval * t, block).T)
        return values.view(*sums.table.shape[:-1], -1)

    # An analytic activation needs about as many terms as a ridge has neurons, at the most.
    limit = min(_LONGEST_SERIES, 2048 + 16 * len(sums.scales), _LARGEST_TABLE // sums.table[..., 0].numel())
    series = chebyshev.resolve(ridges, floor, limit, device)
    if series is None:
        return None
    return quickest_series(series, sums.directions, half_width, table_stretch(rank), floor)
