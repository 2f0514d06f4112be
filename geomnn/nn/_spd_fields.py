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
    """A vector field on SPD matrices whose net maps the upper triangle of ``x`` to that of a symmetric matrix.

    This is design 2 of Katsman et al. ``field(x)`` has the shape of ``x``, ``(..., n, n)``, and ``field.step(x)`` is
    the point that it leads to.

    Args:
        manifold: ``SPD(n)`` or ``SPDLogEuclidean(n)``.
        net: Maps the ``n (n + 1) / 2`` entries, taken row by row, to as many, and is used as it is. The default is one
            linear layer.
        hidden: In place of ``net``, build a tanh perceptron of this width, and limit the field's length as in
            ``EmbeddedField``.
        log_coordinates: On ``SPDLogEuclidean`` only: read the matrix ``V`` that the formula gives as a change of
            ``logm(x)``, so that the step is ``expm(logm(x) + V)``, as in Katsman et al.

    Example:
        >>> field = gm.nn.StructuredField(gm.SPD(2), lambda entries: entries.flip(-1))
        >>> field(torch.tensor([[3.0, 1.0], [1.0, 2.0]]))
        tensor([[2., 1.],
                [1., 3.]])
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
    """A vector field on SPD matrices that is one learnt symmetric matrix, whatever ``x``.

    This is design 3 of Katsman et al. The parameter ``entries`` is the upper triangle, row by row, and starts at zero.
    ``field(x)`` has the shape of ``x``, ``(..., n, n)``, and ``field.step(x)`` is the point that it leads to.

    Args:
        manifold: ``SPD(n)`` or ``SPDLogEuclidean(n)``.
        log_coordinates: On ``SPDLogEuclidean`` only: read the matrix ``V`` that the formula gives as a change of
            ``logm(x)``, so that the step is ``expm(logm(x) + V)``, as in Katsman et al.

    Example:
        >>> field = gm.nn.ConstantField(gm.SPD(2))
        >>> _ = field.load_state_dict({"entries": torch.tensor([1.0, 0.0, -1.0])})
        >>> field.step(torch.eye(2)).diagonal().detach()  # exp(1) and exp(-1)
        tensor([2.7183, 0.3679])
    """

    def __init__(self, manifold: Cone, *, log_coordinates: bool = False) -> None:
        require("manifold", manifold, *MATRICES)
        super().__init__(manifold, 0, log_coordinates)
        self.entries = nn.Parameter(torch.zeros(manifold.dim))

    def _design(self, x: Tensor, graph: Any) -> Tensor:
        return _symmetric(self.entries.to(x.dtype), x.shape[-1]) + torch.zeros_like(x)


class SpectralField(Field, Parametrized):
    """The vector field ``Q diag(net(spectrum)) Q^T`` on SPD matrices, where ``spectrum`` holds the eigenvalues of
    ``x``.

    This is design 4 of Katsman et al. ``Q`` is the attribute ``frame``, a learnt orthogonal matrix. ``field(x)`` has
    the shape of ``x``, ``(..., n, n)``, and ``field.step(x)`` is the point that it leads to.

    Args:
        manifold: ``SPD(n)`` or ``SPDLogEuclidean(n)``.
        net: Maps the ``n`` eigenvalues, largest first, to ``n`` numbers, and is used as it is. The default is one
            linear layer.
        hidden: In place of ``net``, build a tanh perceptron of this width, and limit the field's length as in
            ``EmbeddedField``. It sees the logarithms of the eigenvalues.
        log_coordinates: On ``SPDLogEuclidean`` only: read the matrix ``V`` that the formula gives as a change of
            ``logm(x)``, so that the step is ``expm(logm(x) + V)``, as in Katsman et al.

    Example:
        >>> field = gm.nn.SpectralField(gm.SPD(2), torch.square)
        >>> field.frame = torch.eye(2)
        >>> field(torch.tensor([[2.0, 1.0], [1.0, 2.0]])).diagonal().detach()  # eigenvalues 3 and 1
        tensor([9., 1.])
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
