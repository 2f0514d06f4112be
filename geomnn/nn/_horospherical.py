"""The network of Sonoda et al. 2022, with weights that can be trained."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from .. import activations
from .._numerics.elementary import join_parts
from .._numerics.fused import is_traced
from .._util.arguments import as_tensor, common_dtype, finite, first_row, shaped, truth, whole
from ..activations import Activation, Sigma
from ..manifolds import SymmetricSpace
from ._factor import log_factor_range, log_factor_ranges, warn_of_factor
from ._kinds import require
from ._narrowing import check_range
from ._neuron_sum import neuron_sum
from ._orthonormal import OnBoundary, Parametrized

# The points of a first batch at which the range of the factor is measured.
_MOST_CHECKED = 64


class HorosphericalNetwork(Parametrized):
    """The network ``sum_i c_i sigma(a_i . <x,u_i> - b_i) exp(varrho . <x,u_i>)`` of Sonoda et al., with learnt weights.

    The ``u_i`` start uniformly on the boundary, and stay on it under any optimiser. ``c`` starts as in a linear layer,
    in any dimension, because ``exp(varrho . <x,u>)`` has a mean square of one over ``u`` at every ``x``: its square is
    the Poisson kernel. The parameter ``c`` holds the real part of the output weights, and ``c_imaginary`` any imaginary
    part.

    Args:
        space: Any symmetric space.
        width: The number of neurons.
        out_features: The number of outputs. By default there is one, and the output has no axis for it.
        activation: ``sigma``: a name, a function or an ``Activation``, as in ``geomnn.activations.get``.
        weighted: False leaves out ``exp(varrho . <x,u_i>)``. On a ball of radius ``R`` in H^n that factor spans
            ``exp(+-(n - 1) R / 2)``, so in a high dimension only the network without it can be trained.
            A new weighted network warns if its factor spans four orders of magnitude: on the unit ball, or at half
            the points of its first batch on the CPU. The ``state_dict`` of one form is refused by the other.
        boundary_points: How many ``u`` the neurons share; by default each has its own. It must divide ``width``, and
            each run of ``width / boundary_points`` neurons then has one row of ``u``. ``<x,u>`` is computed once for a
            run, which on SPD(n) saves a Cholesky factorisation for each further neuron.

    Example:
        >>> net = gm.nn.HorosphericalNetwork(gm.SPD(10), 64, weighted=False, boundary_points=4)
        >>> net.u.shape, net.neurons()[1].shape
        (torch.Size([4, 10, 10]), torch.Size([64, 10, 10]))
    """

    u: Tensor
    # For a network that was pickled before it had these attributes.
    weighted: bool = True
    boundary_points: int | None = None
    # Whether the range of the factor is still to be measured on a first batch.
    _awaits_batch = False

    def __init__(
        self,
        space: SymmetricSpace,
        width: int,
        *,
        out_features: int | None = None,
        activation: str | Activation | Sigma = "tanh",
        weighted: bool = True,
        boundary_points: int | None = None,
    ) -> None:
        require("space", space, SymmetricSpace)
        width = whole("width", width, 1)
        outputs = () if out_features is None else (whole("out_features", out_features, 1),)
        boundary_points = _read_boundary_points(boundary_points, width)
        a = torch.randn(width, space.rank) * torch.tensor(space.horosphere_spacing)
        u = space.boundary.sample(boundary_points or width, dtype=torch.get_default_dtype())
        b = torch.empty(width).uniform_(-1, 1)
        c = torch.empty(width, *outputs).uniform_(-1, 1) / math.sqrt(width)
        self._assemble(space, activation, weighted, boundary_points, a, u, b, c)
        if self.weighted and _is_readable(a):
            radius = min(1.0, space.length_scale)
            ball = f"a ball of radius {radius:.3g}"
            self._awaits_batch = not warn_of_factor(space, log_factor_range(space, radius), ball, stacklevel=2)

    @classmethod
    def from_neurons(
        cls,
        space: SymmetricSpace,
        a: Any,
        u: Any,
        b: Any,
        c: Any,
        *,
        activation: str | Activation | Sigma = "tanh",
        weighted: bool = True,
        boundary_points: int | None = None,
    ) -> Self:
        """Make the network that has copies of these ``n`` neurons, given in the form that ``neurons`` returns.

        Args:
            space: Any symmetric space.
            a: The slopes, of shape ``(n, rank)``.
            u: The boundary points, of shape ``(n, *boundary_shape)``.
            b: The biases, of shape ``(n,)``.
            c: The output weights, real or complex, of shape ``(n,)`` or ``(n, out_features)``.
            activation: As in the constructor.
            weighted: As in the constructor. The neurons do not record it, so pass it on from their network.
            boundary_points: As in the constructor. With it, ``u`` has that many rows, or repeats each row for its run
                of neurons.

        Returns:
            A ``HorosphericalNetwork`` in the widest dtype among the arguments, on the device of ``u``. Arrays and lists
            count as float64.

        Example:
            >>> neuron = dict(a=[[2.0]], u=[[1.0, 0.0]], b=[1.0], c=[3.0])
            >>> net = gm.nn.HorosphericalNetwork.from_neurons(gm.Euclidean(2), **neuron, activation="relu")
            >>> net([4.0, 7.0]).item()  # 3 relu(2 * 4 - 1)
            21.0
        """
        require("space", space, SymmetricSpace)
        network = cls.__new__(cls)
        neurons = _read_neurons(space, a, u, b, c, boundary_points)
        shared = None if boundary_points is None else len(neurons[1])
        network._assemble(space, activation, weighted, shared, *neurons)
        return network

    def _assemble(
        self,
        space: SymmetricSpace,
        activation: str | Activation | Sigma,
        weighted: bool,
        boundary_points: int | None,
        a: Tensor,
        u: Tensor,
        b: Tensor,
        c: Tensor,
        c_imaginary: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.space = space
        self.activation = activations.get(activation)
        self.weighted = truth("weighted", weighted)
        self.boundary_points = boundary_points
        self.a, self.u, self.b, self.c = map(nn.Parameter, (a, u, b, c))
        self.c_imaginary = None if c_imaginary is None else nn.Parameter(c_imaginary)
        parametrize.register_parametrization(self, "u", OnBoundary(space.boundary))

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        check_range(fn, [part for part in (self.c, self.c_imaginary) if part is not None], [self.a, self.b])
        return super()._apply(fn, recurse)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        """Both forms have the same tensors, so the form goes into the metadata that torch keeps beside them."""
        super()._save_to_state_dict(destination, prefix, keep_vars)
        getattr(destination, "_metadata", {}).get(prefix[:-1], {})["weighted"] = self.weighted

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, metadata: dict[str, Any], *rest: Any) -> None:
        """A plain dictionary has no metadata. Release 0.1.0 wrote only torch's ``version``, and was always weighted."""
        if "version" in metadata and f"{prefix}c" in state and metadata.get("weighted", True) != self.weighted:
            raise ValueError(
                f"the state_dict is of a network with weighted={not self.weighted}, and its weights would give another "
                f"function in this one, which has weighted={self.weighted}; to load them anyway, pass dict(state_dict)"
            )
        super()._load_from_state_dict(state, prefix, metadata, *rest)

    @property
    def width(self) -> int:
        """The number of neurons."""
        return len(self.b)

    def extra_repr(self) -> str:
        outputs = f", out_features={self.c.shape[1]}" if self.c.ndim == 2 else ""
        weighted = "" if self.weighted else ", weighted=False"
        shared = f", boundary_points={self.boundary_points}" if self.boundary_points else ""
        return f"width={self.width}{outputs}, activation={self.activation.name}{weighted}{shared}"

    def _c_parts(self) -> Tensor:
        return torch.stack([part for part in (self.c, self.c_imaginary) if part is not None])

    def neurons(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Detached copies of ``a, u, b, c``, with one row for each neuron even if they share boundary points.

        Their shapes are ``(n, rank)``, ``(n, *boundary_shape)``, ``(n,)``, and ``(n,)`` or ``(n, out_features)``.
        """
        with torch.no_grad():
            u = self.u
            return (
                self.a.clone(),
                u.repeat_interleave(self.width // len(u), 0),
                self.b.clone(),
                join_parts(self._c_parts()),
            )

    def _check_batch(self, points: Tensor) -> None:
        """Only numbers that are at hand are read: an accelerator is never waited for."""
        if points.is_cpu and _is_readable(points) and len(points):
            self._awaits_batch = False
            with torch.no_grad():
                points = points[:: math.ceil(len(points) / _MOST_CHECKED)]
                if points.isfinite().all():
                    log_range = float(log_factor_ranges(self.space, points.double()).median())
                    warn_of_factor(self.space, log_range, "half of this batch", stacklevel=3)

    def forward(self, x: Any) -> Tensor:
        """Map ``x`` of shape ``(..., *point_shape)`` to ``(...)``, or to ``(..., out_features)``."""
        shape = self.space.point_shape
        x = shaped("x", x, shape)
        dtype = common_dtype(x, self.c)
        batch = x.shape[: -len(shape)]
        points = x.to(dtype).reshape(math.prod(batch), 1, *shape)
        # The compiler must not read the flag, or it would compile again once that changes.
        if not is_traced(x) and self._awaits_batch:
            self._check_batch(points)
        c = self._c_parts()
        a, b, columns = self.a, self.b, c.movedim(0, -1).flatten(1)
        if self.boundary_points:
            a, b, columns = (part.unflatten(0, (self.boundary_points, -1)) for part in (a, b, columns))
        neurons = [part.to(dtype) for part in (a, self.u, b, columns)]
        values = neuron_sum(self.space, self.activation, points, *neurons, weighted=self.weighted)
        values = values.to(x.dtype).reshape(*batch, *self.c.shape[1:], len(c))
        return join_parts(values.movedim(-1, 0))


def _is_readable(tensor: Tensor) -> bool:
    """Whether it holds numbers, and no tracer is recording what is done with them."""
    is_recorded = torch.jit.is_tracing() or torch._C._len_torch_dispatch_stack() > 0
    return type(tensor) is Tensor and not tensor.is_meta and not is_recorded


def _read_boundary_points(boundary_points: int | None, width: int) -> int | None:
    if boundary_points is None:
        return None
    count = whole("boundary_points", boundary_points, 1)
    if width % count:
        raise ValueError(f"boundary_points must divide the {width} neurons into equal runs, and {count} does not")
    return count


def _shared_rows(u: Tensor, count: int) -> Tensor:
    """One row of each of ``count`` runs of equal rows."""
    runs = u.unflatten(0, (count, -1))
    if (row := first_row((runs != runs[:, :1]).flatten(0, 1).flatten(1).any(1))) is not None:
        raise ValueError(
            f"with boundary_points={count}, each run of {runs.shape[1]} neurons must have one u, "
            f"but u[{row[0]}] differs from u[{row[0] - 1}]"
        )
    return runs[:, 0]


def _read_neurons(space: SymmetricSpace, a: Any, u: Any, b: Any, c: Any, boundary_points: int | None) -> list[Tensor]:
    """Valid copies of ``a``, ``u``, ``b`` and the one or two parts of ``c``, of one dtype and on one device."""
    a, u, b = as_tensor(a), as_tensor(u), as_tensor(b)
    c = c if isinstance(c, Tensor) else np.asarray(c)
    is_complex = c.is_complex() if isinstance(c, Tensor) else np.iscomplexobj(c)
    parts = [as_tensor(part) for part in ((c.real, c.imag) if is_complex else (c,))]
    if b.ndim != 1 or (n := len(b)) == 0:
        raise ValueError(f"b must have shape (n,), for at least one neuron, not {tuple(b.shape)}")
    count = _read_boundary_points(boundary_points, n) or n
    rows = n if u.shape[:1] == (n,) else count
    for name, given, shape in (("a", a, (n, space.rank)), ("u", u, (rows, *space.boundary_shape))):
        if given.shape != shape:
            raise ValueError(f"{name} must have shape {shape} for {n} neurons on {space}, not {tuple(given.shape)}")
    if c.ndim not in (1, 2) or len(c) != n or 0 in c.shape:
        raise ValueError(f"c must have shape ({n},) or ({n}, out_features), not {tuple(c.shape)}")
    for name, given in (("a", a), ("b", b), *[("c", part) for part in parts]):
        finite(name, given, tuple(given.shape[1:]))
    space.check_boundary(u)
    u = _shared_rows(u, count)
    dtype = common_dtype(a, u, b, *parts)
    return [part.detach().to(u.device, dtype, copy=True).contiguous() for part in (a, u, b, *parts)]
