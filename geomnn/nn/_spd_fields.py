"""The designs 2 to 4 of Katsman et al. for SPD matrices, under either metric. Design 1 is ``EmbeddedField``."""

from typing import Any

import torch
from torch import Tensor, nn

from .._numerics.fused import full_precision
from .._numerics.matrices import symmetrize
from ..manifolds._cone import Cone
from ._eigenvalues import require_matrices, spectrum
from ._fields import Field, Net
from ._nets import Linear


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
        require_matrices("StructuredField", manifold)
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
        require_matrices("ConstantField", manifold)
        super().__init__(manifold, 0, log_coordinates)
        self.entries = nn.Parameter(torch.zeros(manifold.dim))

    def _design(self, x: Tensor, graph: Any) -> Tensor:
        return _symmetric(self.entries.to(x.dtype), x.shape[-1]) + torch.zeros_like(x)


class SpectralField(Field):
    """Design 4: ``Q diag(net(spectrum)) Q^T``, with the largest eigenvalue first and a learnt orthogonal ``frame`` Q.

    ``net`` and ``hidden`` are as in ``EmbeddedField``; the net of ``hidden`` sees the eigenvalues' logarithms.
    """

    frame: Tensor

    def __init__(
        self, manifold: Cone, net: Net | None = None, *, hidden: int | None = None, log_coordinates: bool = False
    ) -> None:
        require_matrices("SpectralField", manifold)
        super().__init__(manifold, 0, log_coordinates)
        net = self._choose_net(net, hidden, lambda: manifold.n, logarithmic=True)
        self.net = Linear(manifold.n, manifold.n) if net is None else net
        self.frame = nn.Parameter(torch.randn(manifold.n, manifold.n))
        nn.utils.parametrize.register_parametrization(self, "frame", Orthonormal())

    def _design(self, x: Tensor, graph: Any) -> Tensor:
        values, frame = self._apply_net(spectrum(x), graph), self.frame.to(x.dtype)
        with full_precision(x):
            return symmetrize((frame * values[..., None, :]) @ frame.T)


class Orthonormal(nn.Module):
    """Gram and Schmidt on the columns, so a weight's scale does not matter and weight decay does no harm."""

    def forward(self, matrix: Tensor) -> Tensor:
        q, r = torch.linalg.qr(matrix.double())
        return (q * r.diagonal().detach().sign()).to(matrix.dtype)

    def right_inverse(self, matrix: Tensor) -> Tensor:
        return self(matrix).contiguous()
