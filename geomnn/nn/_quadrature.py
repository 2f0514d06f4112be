"""The finite network that a quadrature of S[gamma] is."""

import copy
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad
from torch.func import debug_unwrap

from .. import activations
from .._numerics.elementary import join_parts
from .._numerics.fused import is_differentiated, is_transformed
from .._numerics.profiles import NeuronSums, Profiles
from .._numerics.tiled import Axis, TiledSum
from .._util.arguments import positive, shaped
from ..activations import Activation
from ..manifolds import SymmetricSpace, variables
from ._kinds import require
from ._narrowing import check_range
from ._quadrature_operator import as_operator, fits_operator, new_handle
from ._quadrature_tiles import Tiling, cut, twin
from ._tables import fingerprint, tabulate

# The tables serve points up to this multiple of the radius from the centre.
PAST_RIM = 1.01
# The most neurons that are held one by one, without a mixing matrix.
MOST_STORED = 50_000_000


def half_width(space: SymmetricSpace, radius: float) -> float:
    """The largest ``|<x,u> - <center,u>|`` at which the fast path is used."""
    return space.largest_height(PAST_RIM * radius)


def table_stretch(rank: int) -> float:
    """How far past ``half_width`` the tables reach along a ridge: in rank two, to the corners of a square."""
    return math.sqrt(2) if rank == 2 else 1.0


class _Stamp(NamedTuple):
    """What a network was when its tables were last known to match its neurons."""

    settings: tuple[Any, ...]
    weights: Tensor
    tables: Tensor | None


class QuadratureNetwork(nn.Module):
    """``net(x) = sum_i c_i sigma(a_i . <x,u_i> - b_i) exp(varrho . <x,u_i>)``, with neurons on a product grid.

    ``reconstruct`` and ``synthesize`` build it. The neurons that share a ``u`` add up to one function of ``<x,u>``.
    Up to 1% past the rim of the network's ball, that function is read from a table that matches the sum to rounding.
    Farther out the neurons are summed one by one. The weights are buffers; gradients reach ``x``.
    In a graph of ``torch.compile`` it is one operator, with the same checks, values and gradient.

    Each call compares the network with a fingerprint, and makes the tables again if anything has been edited.

    With many boundary points, the network stores the coefficients of a few and a matrix that mixes the others' from
    them. It unpacks one block of boundary points at a time, so its memory does not grow with its width.

    Args:
        space: A symmetric space.
        activation: ``sigma``.
        u: The ``k`` boundary points, of shape ``(k, *boundary_shape)``.
        sums: The neurons of each boundary point, as functions of ``<x,u> - <center,u>``, in an internal form.
        center: The centre of the network's ball, of shape ``point_shape``.
        radius: The geodesic radius of that ball.

    Example:
        >>> disk = gm.PoincareBall(2)
        >>> net = gm.reconstruct(disk, gm.targets.sech(disk, 8), radius=0.5, tol=1e-3).network
        >>> x = disk.sample(5, radius=0.5)
        >>> a, u, b, c = net.neurons()
        >>> height = disk.composite_distance(x[:, None], u)
        >>> neurons = torch.tanh((a * height).sum(-1) - b) * disk.amplitude(height)
        >>> torch.allclose(net(x), neurons @ c)
        True
    """

    # Not in ``__dict__``, so that no copy or pickle takes it along.
    __slots__ = ("_handle",)

    _handle: Tensor
    u: Tensor
    center: Tensor
    _tables: Profiles | None
    _stamp: _Stamp | None = None
    _is_view = False
    """Whether this is a short-lived twin that shares another network's weights, and is never edited."""

    def __new__(cls, *_: Any, **__: Any) -> Self:
        network = super().__new__(cls)
        object.__setattr__(network, "_handle", new_handle(network))
        return network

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

    def __setattr__(self, name: str, value: Any) -> None:
        if torch.compiler.is_compiling() and name in ("space", "activation", "_sums"):
            # The compiler would put the assignment off until after the network's operator has run.
            torch.compiler.disable(self._assign)(name, value)
        else:
            self._assign(name, value)

    def _assign(self, name: str, value: Any) -> None:
        if name == "space":
            require("space", value, SymmetricSpace)
        elif name == "radius":
            value = positive("radius", value)
        elif name == "activation":
            value = activations.get(value)
            if "_sums" in self._modules:
                del self._sums.sigma
                self._sums.sigma = value.function
                self._stamp = None
        super().__setattr__(name, value)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Tables that matched the neurons are converted with them, and go on matching them."""
        check_range(fn, [self._sums.table], self.buffers())
        was_current = self._is_current()
        super()._apply(fn, recurse)
        self._stamp = self._take_stamp() if was_current else None
        return self

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.radius, dtype=torch.float64)

    def set_extra_state(self, state: Tensor) -> None:
        self.radius = float(state)

    @property
    def weighted(self) -> bool:
        """Always true: every neuron has the factor ``exp(varrho . <x,u>)``."""
        return True

    @property
    def width(self) -> int:
        """The number of neurons."""
        return len(self.u) * self._sums.table[0, 0].numel()

    def extra_repr(self) -> str:
        return f"width={self.width}, activation={self.activation.name}, radius={self.radius}"

    def neurons(self, boundary: slice = slice(None)) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """List the neurons one by one.

        Args:
            boundary: Picks the neurons of some of the boundary points ``self.u``, to go through a very wide network.

        Returns:
            Copies of ``a, u, b, c``, of shapes ``(n, rank)``, ``(n, *boundary_shape)``, ``(n,)`` and ``(n,)``.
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
        c = join_parts(sums.rows(boundary)).flatten(1) * self.space.amplitude(-shift)[:, None]
        return a.repeat(len(u), 1), u.repeat_interleave(len(a), 0), b.flatten(), c.flatten()

    def forward(self, x: Any, *, literal: bool = False) -> Tensor:
        """Evaluate the network.

        Args:
            x: Points, of shape ``(..., *point_shape)``.
            literal: Whether every point takes the neuron-by-neuron sum.

        Returns:
            A tensor of shape ``(...)``, in the precision of ``x``. It is complex if the coefficients are.
        """
        if not torch.compiler.is_compiling():
            return self._evaluate(x, literal)
        if self._is_view or not fits_operator(self, x):
            return torch.compiler.disable(self._evaluate)(x, literal)
        return as_operator(self, shaped("x", x, self.space.point_shape), literal)

    def _evaluate(self, x: Any, literal: bool) -> Tensor:
        shape = self.space.point_shape
        points = shaped("x", x, shape)
        batch = points.shape[: points.ndim - len(shape)]
        rows = points.reshape(math.prod(batch), *shape)
        weights = [self.u, self.center, *self._sums.buffers(), *self.parameters(), *variables(self.space)]
        if not self._is_view and any(map(_is_variable, weights)):
            if not is_transformed():
                self.space.check_point(x)
            values = self._differentiable_sum(rows)
        else:
            tiling = Tiling(self, x, literal, keep=is_differentiated(rows))
            (values,) = TiledSum(tiling, (Axis.POINTS,), (Axis.POINTS,))(rows)
        return join_parts(values.T).reshape(batch)

    def _reach(self) -> float:
        """The largest height that the tables serve."""
        return half_width(self.space, self.radius)

    def _is_near(self, x: Tensor) -> Tensor:
        """Which points the tables reach."""
        return self.space.dist(self.center, x.detach().to(self.u)) <= PAST_RIM * self.radius

    def _differentiable_sum(self, x: Tensor) -> Tensor:
        """The literal sum as ``(points, parts)``, in ordinary operations, for derivatives in the weights."""
        height = self.space.composite_distance(x.to(self.u), self.u[:, None])
        height = height - self.space.composite_distance(self.center, self.u)[:, None]
        profiles = self._sums._tile(self._sums.rows(slice(None)), height)
        return (profiles * self.space.amplitude(height)).sum(1).T.to(x)

    def _take_stamp(self) -> _Stamp | None:
        """None for a network on the meta device, which has no numbers."""
        if self.u.is_meta:
            return None
        sums = self._sums
        weights = [self.u, self.center, *sums.buffers(), *sums.parameters()]
        layout = [(part.shape, part.dtype) for part in weights]
        settings = repr(self.space), repr(sums), sums.sigma == self.activation.function, self.radius, self.u.device
        tables = None if self._tables is None else fingerprint(self._tables.buffers())
        return _Stamp((*settings, *layout), fingerprint(weights), tables)

    def _is_current(self) -> bool:
        """Whether the tables match the neurons. A network that has lost its tables takes the literal sum."""
        then = self._stamp
        now = self._take_stamp()
        if then is None or now is None or now.settings != then.settings or not torch.equal(now.weights, then.weights):
            return False
        return now.tables is None or (then.tables is not None and torch.equal(now.tables, then.tables))

    def _refresh(self) -> None:
        """Let any edit take effect."""
        if not (self._is_view or self._is_current()):
            _build_tables(self)

    def _work(self) -> int:
        """About the operations that one point of the ball takes."""
        return len(self.u) * (self._sums if self._tables is None else self._tables).cost

    def _sketch(self, allowed: float) -> "QuadratureNetwork":
        """A quicker twin, whose tables may be off by ``allowed``. It shows a search where to look."""
        sketch = twin(self, _is_view=True)
        _build_tables(sketch, allowed=allowed)
        return sketch

    def _part(self, boundary: slice) -> "QuadratureNetwork":
        """The terms of these boundary points alone, as a view. The parts of a network add up to it."""
        tables = None if self._tables is None else cut(self._tables, boundary)
        return twin(self, u=self.u[boundary], _sums=cut(self._sums, boundary), _tables=tables, _is_view=True)


def _is_variable(weight: Tensor) -> bool:
    """Whether a derivative may be taken in this weight, or ``vmap`` runs over it."""
    if debug_unwrap(weight) is not weight or forward_ad.unpack_dual(weight).tangent is not None:
        return True
    return weight.requires_grad and torch.is_grad_enabled()


def _build_tables(network: QuadratureNetwork, *_: Any, allowed: float = 0.0) -> None:
    """Tables follow from the neurons, so a state dict leaves them out. Pickles name this function, as a hook."""
    # Tables made in inference mode could serve no later backward pass.
    with torch.inference_mode(False), torch.no_grad():
        _check_weights(network)
        sums = network._sums if network.u.dtype == torch.float64 else copy.deepcopy(network._sums).double()
        tables = tabulate(sums, network.activation, network._reach(), table_stretch(network.space.rank), allowed)
        if tables is not None:
            tables.mixing = sums.mixing
            for name, buffer in list(tables.named_buffers()):
                tables.register_buffer(name, buffer.to(network.u.dtype), persistent=False)
        network._tables = tables
        network._stamp = network._take_stamp()


def _check_weights(network: QuadratureNetwork) -> None:
    """Refuse an edit after which the weights no longer describe neurons on the network's space."""
    space, sums = network.space, network._sums
    if sums.sigma != network.activation.function:
        raise ValueError("the network's sums use another function than its activation; assign network.activation")
    for name, tensor in network.named_buffers():
        if not name.startswith("_tables.") and not all(map(math.isfinite, tensor.aminmax())):
            raise ValueError(f"the network's {name} holds a value that is not finite")
    count = sums.table.shape[1] if sums.mixing is None else len(sums.mixing)
    for name, tensor, shape in (
        ("u", network.u, (count, *space.boundary_shape)),
        ("center", network.center, space.point_shape),
        ("_sums.directions", sums.directions, (sums.table.shape[2], space.rank)),
        ("_sums.scales", sums.scales, sums.table.shape[3:]),
        ("_sums.biases", sums.biases, sums.table.shape[3:]),
    ):
        if tensor.shape != shape:
            raise ValueError(
                f"the network's {name} must have shape {tuple(shape)} on {space}, not {tuple(tensor.shape)}"
            )
    # Weights that are now in float64 may have been rounded to float32 before.
    rounded = network.u.float() if network.u.dtype == torch.float64 else network.u
    space.check_boundary(rounded, name="the network's u")
    if not space.composite_distance(network.center, network.u).isfinite().all():
        raise ValueError(f"the network's center {network.center.tolist()} is not a point of {space}")
