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
from .._util.arguments import as_tensor, common_dtype, finite, shaped, whole
from ..activations import Activation, Sigma
from ..manifolds import SymmetricSpace
from ._kinds import require
from ._narrowing import check_range
from ._neuron_sum import neuron_sum
from ._orthonormal import OnBoundary, Parametrized


class HorosphericalNetwork(Parametrized):
    """``net(x) = sum_i c_i sigma(a_i . <x,u_i> - b_i) exp(varrho . <x,u_i>)``, on any symmetric space.

    ``u`` starts uniformly on the boundary and stays on it under any optimiser. Over a uniform ``u`` the square of
    ``exp(varrho . <x,u>)`` is the Poisson kernel, whose mean is one at every ``x``. So ``c`` starts as in a linear
    layer, in any dimension. ``c`` holds the real part of the output weights, and ``c_imaginary`` any imaginary part.
    """

    u: Tensor

    def __init__(
        self,
        space: SymmetricSpace,
        width: int,
        *,
        out_features: int | None = None,
        activation: str | Activation | Sigma = "tanh",
    ) -> None:
        require("space", space, SymmetricSpace)
        width = whole("width", width, 1)
        outputs = () if out_features is None else (whole("out_features", out_features, 1),)
        a = torch.randn(width, space.rank) * torch.tensor(space.horosphere_spacing)
        u = space.boundary.sample(width, dtype=torch.get_default_dtype())
        b = torch.empty(width).uniform_(-1, 1)
        c = torch.empty(width, *outputs).uniform_(-1, 1) / math.sqrt(width)
        self._assemble(space, activation, a, u, b, c)

    @classmethod
    def from_neurons(
        cls, space: SymmetricSpace, a: Any, u: Any, b: Any, c: Any, *, activation: str | Activation | Sigma = "tanh"
    ) -> Self:
        """The network with copies of these neurons, in the shapes of ``neurons``; ``c`` may be complex.

        It takes the widest dtype among them, and the device of ``u``. Arrays and lists count as float64.
        """
        require("space", space, SymmetricSpace)
        network = cls.__new__(cls)
        network._assemble(space, activation, *_read_neurons(space, a, u, b, c))
        return network

    def _assemble(
        self,
        space: SymmetricSpace,
        activation: str | Activation | Sigma,
        a: Tensor,
        u: Tensor,
        b: Tensor,
        c: Tensor,
        c_imaginary: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.space = space
        self.activation = activations.get(activation)
        self.a, self.u, self.b, self.c = map(nn.Parameter, (a, u, b, c))
        self.c_imaginary = None if c_imaginary is None else nn.Parameter(c_imaginary)
        parametrize.register_parametrization(self, "u", OnBoundary(space.boundary))

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        check_range(fn, [part for part in (self.c, self.c_imaginary) if part is not None], [self.a, self.b])
        return super()._apply(fn, recurse)

    @property
    def width(self) -> int:
        """The number of neurons."""
        return len(self.b)

    def extra_repr(self) -> str:
        outputs = f", out_features={self.c.shape[1]}" if self.c.ndim == 2 else ""
        return f"width={self.width}{outputs}, activation={self.activation.name}"

    def _c_parts(self) -> Tensor:
        return torch.stack([part for part in (self.c, self.c_imaginary) if part is not None])

    def neurons(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Detached copies of ``a, u, b, c``.

        Their shapes are ``(n, rank)``, ``(n, *boundary_shape)``, ``(n,)``, and ``(n,)`` or ``(n, out_features)``.
        """
        with torch.no_grad():
            return self.a.clone(), self.u.clone(), self.b.clone(), join_parts(self._c_parts())

    def forward(self, x: Any) -> Tensor:
        """Map ``(..., *point_shape)`` to ``(...)``, or to ``(..., out_features)``."""
        shape = self.space.point_shape
        x = shaped("x", x, shape)
        dtype = common_dtype(x, self.c)
        batch = x.shape[: -len(shape)]
        points = x.to(dtype).reshape(math.prod(batch), 1, *shape)
        c = self._c_parts()
        neurons = self.a, self.u, self.b, c.movedim(0, -1).flatten(1)
        values = neuron_sum(self.space, self.activation, points, *[part.to(dtype) for part in neurons])
        values = values.to(x.dtype).reshape(*batch, *self.c.shape[1:], len(c))
        return join_parts(values.movedim(-1, 0))


def _read_neurons(space: SymmetricSpace, a: Any, u: Any, b: Any, c: Any) -> list[Tensor]:
    """Valid copies of ``a``, ``u``, ``b`` and the one or two parts of ``c``, of one dtype and on one device."""
    a, u, b = as_tensor(a), as_tensor(u), as_tensor(b)
    c = c if isinstance(c, Tensor) else np.asarray(c)
    is_complex = c.is_complex() if isinstance(c, Tensor) else np.iscomplexobj(c)
    parts = [as_tensor(part) for part in ((c.real, c.imag) if is_complex else (c,))]
    if b.ndim != 1 or (n := len(b)) == 0:
        raise ValueError(f"b must have shape (n,), for at least one neuron, not {tuple(b.shape)}")
    for name, given, shape in (("a", a, (n, space.rank)), ("u", u, (n, *space.boundary_shape))):
        if given.shape != shape:
            raise ValueError(f"{name} must have shape {shape} for {n} neurons on {space}, not {tuple(given.shape)}")
    if c.ndim not in (1, 2) or len(c) != n or 0 in c.shape:
        raise ValueError(f"c must have shape ({n},) or ({n}, out_features), not {tuple(c.shape)}")
    for name, given in (("a", a), ("b", b), *[("c", part) for part in parts]):
        finite(name, given, tuple(given.shape[1:]))
    space.check_boundary(u)
    dtype = common_dtype(a, u, b, *parts)
    return [part.detach().to(u.device, dtype, copy=True).contiguous() for part in (a, u, b, *parts)]
