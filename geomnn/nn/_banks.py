"""Layers that let networks for real matrices take Hermitian ones, and several matrices for each sample."""

import torch
from torch import Tensor, nn

from .._numerics.complex_matrices import embed
from .._util.arguments import as_tensor, shaped
from ..manifolds import HPD, SPD
from ._kinds import require


class RealForm(nn.Module):
    """Embed ``HPD(n)`` in ``SPD(2n)``: each entry ``a + ib`` becomes the block ``[[a, -b], [b, a]]``.

    Nothing is lost. Geodesics go to geodesics, each eigenvalue appears twice, and distances grow by ``sqrt(2)``.

    Args:
        source: The space of the input, whose points have shape ``(..., n, n, 2)``. The output is ``(..., 2n, 2n)``.

    Example:
        >>> x = torch.view_as_real(torch.tensor([[2, 1j], [-1j, 2]]))  # eigenvalues 1 and 3
        >>> torch.linalg.eigvalsh(gm.nn.RealForm(gm.HPD(2))(x)).round()
        tensor([1., 1., 3., 3.])
    """

    def __init__(self, source: HPD) -> None:
        super().__init__()
        require("source", source, HPD)
        self.source, self.target = source, SPD(2 * source.n)

    def forward(self, x: Tensor) -> Tensor:
        """Map ``x`` of shape ``(..., n, n, 2)`` to ``(..., 2n, 2n)``."""
        return embed(shaped("x", x, self.source.point_shape))


class Bank(nn.Sequential):
    """The sum ``sum_k module_k(x[:, k])`` over a filter bank, such as a trial's covariances in several frequency bands.

    Like ``torch.nn.Sequential`` it is built from modules, here one for each band. ``x`` has shape
    ``(count, bands, ...)``. The modules' outputs must share a shape, which is that of the result.

    Example:
        >>> bank = gm.nn.Bank(*[gm.nn.LinearDecoder(gm.SPD(3), 2) for band in range(4)])
        >>> bank(torch.eye(3).expand(10, 4, 3, 3)).shape
        torch.Size([10, 2])
    """

    def forward(self, x: Tensor) -> Tensor:
        x = as_tensor(x, name="x")
        if x.shape[1:2] != (len(self),):
            raise ValueError(
                f"x must have shape (count, {len(self)}, ...), a band for each module, not {tuple(x.shape)}"
            )
        return torch.stack([module(band) for module, band in zip(self, x.unbind(1), strict=True)]).sum(0)
