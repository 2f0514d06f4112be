"""The designs 2 to 4 of Katsman et al. for SPD matrices, under either metric. Design 1 is ``EmbeddedField``."""

from typing import Any

import torch
from torch import Tensor, nn

from .._numerics.matrices import compose, is_small, symmetrize
from .._util.arguments import as_tensor
from ..manifolds import Cone
from ._eigenvalues import spectrum
from ._fields import Field, Net
from ._kinds import MATRICES, require
from ._nets import Linear, OnSpectrum
from ._orthonormal import Parametrized, Stiefel


def _upper_triangle(n: int, device: torch.device) -> tuple[Tensor, ...]:
    return torch.triu_indices(n, n, device=device).unbind()


def _symmetric(entries: Tensor, n: int) -> Tensor:
    """The symmetric matrix whose upper triangle is ``entries``, row by row."""
    index = torch.arange(n, device=entries.device)
    row, column = torch.minimum(index[:, None], index), torch.maximum(index[:, None], index)
    return entries[..., row * (2 * n - row - 1) // 2 + column]


class StructuredField(Field):
    """Design 2: the net maps the upper triangle of ``x``, row by row, to that of the field.

    ``net`` and ``hidden`` are as in ``EmbeddedField``.
    """

    def __init__(
        self, manifold: Cone, net: Net | None = None, *, hidden: int | None = None, log_coordinates: bool = False
    ) -> None:
        require("manifold", manifold, *MATRICES)
        super().__init__(manifold, 0, log_coordinates)
        net = self._choose_net(net, hidden, lambda: manifold.dim)
        self.net = Linear(manifold.dim, manifold.dim) if net is None else net

    def _design(self, x: Tensor, graph: Any) -> Tensor:
        n = x.shape[-1]
        rows, columns = _upper_triangle(n, x.device)
        return _symmetric(self._apply_net(symmetrize(x)[..., rows, columns], graph), n)


class ConstantField(Field):
    """Design 3: one learnt symmetric matrix, whatever ``x``. ``entries`` is its upper triangle, and starts at zero."""

    def __init__(self, manifold: Cone, *, log_coordinates: bool = False) -> None:
        require("manifold", manifold, *MATRICES)
        super().__init__(manifold, 0, log_coordinates)
        self.entries = nn.Parameter(torch.zeros(manifold.dim))

    def _design(self, x: Tensor, graph: Any) -> Tensor:
        return _symmetric(self.entries.to(x.dtype), x.shape[-1]) + torch.zeros_like(x)


class SpectralField(Field, Parametrized):
    """Design 4: ``Q diag(net(spectrum)) Q^T``, with the largest eigenvalue first and a learnt orthogonal ``frame`` Q.

    ``net`` and ``hidden`` are as in ``EmbeddedField``; the net of ``hidden`` sees the eigenvalues' logarithms.
    """

    manifold: Cone
    frame: Tensor

    def __init__(
        self, manifold: Cone, net: Net | None = None, *, hidden: int | None = None, log_coordinates: bool = False
    ) -> None:
        require("manifold", manifold, *MATRICES)
        super().__init__(manifold, 0, log_coordinates)
        net = self._choose_net(net, hidden, lambda: manifold.n)
        self.net = Linear(manifold.n, manifold.n) if net is None else net
        self.frame = nn.Parameter(torch.randn(manifold.n, manifold.n))
        nn.utils.parametrize.register_parametrization(self, "frame", Stiefel())

    def _in_units(self, net: nn.Module) -> nn.Module:
        return OnSpectrum(net, 1 - self.log_coordinates, each=False)

    def _design(self, x: Tensor, graph: Any) -> Tensor:
        values = self._apply_net(spectrum(x)[0], graph)
        return symmetrize(compose(self.frame.double(), values.double())).to(x.dtype)

    def step(self, x: Tensor, edge_index: Any = None) -> Tensor:
        x = as_tensor(x, name="x")
        if self.manifold._spectral_step is None or is_small(x):
            return super().step(x, edge_index)
        self._check_shape(x)
        frame, (values, eigen) = self.frame.double(), spectrum(x)
        f = self._apply_net(values, None).double()
        return self.manifold._spectral_step(x, frame, f, eigen, self.reach)
