"""A table of learnable points."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from .._numerics.fused import is_traced
from .._util.arguments import first_row, positive, row_name, shaped, whole
from .._util.randomness import PrivateGenerators
from ..manifolds import Manifold
from ._origin import log_at_origin, origin_like, require_maps


class Embedding(nn.Module):
    """``count`` learnable points of a manifold, looked up by number as in ``torch.nn.Embedding``.

    Point ``i`` is ``manifold.normal_point(origin, weight[i])``: the exponential at the origin of a tangent vector,
    which ``weight`` ``(count, manifold.dim)`` holds in an orthonormal frame. The weights have no constraint, so any
    torch optimiser will do, and weight decay draws the points to the origin. A call maps only the rows that it asks
    for. The points have the dtype of ``weight``. In float32 the Poincaré ball ends at a distance of about 15, and
    matrices lose their small eigenvalues from about 10 on.

    Args:
        manifold: Any manifold that defines ``origin``.
        count: The number of points.
        spread: The root mean square distance from the origin of the points at the start, which are random.
        sparse: Whether ``weight`` gets a sparse gradient, with which ``SGD``, ``SparseAdam`` and ``Adagrad`` touch only
            the rows of the batch.

    Example:
        >>> table = gm.nn.Embedding(gm.SPD(3), 100)
        >>> table(torch.tensor([[4, 7], [0, 99]])).shape
        torch.Size([2, 2, 3, 3])
    """

    def __init__(self, manifold: Manifold, count: int, *, spread: float = 0.1, sparse: bool = False) -> None:
        super().__init__()
        require_maps("manifold", manifold, "origin")
        self.manifold, self.count, self.sparse = manifold, whole("count", count, 1), bool(sparse)
        deviation = positive("spread", spread) * manifold.dim**-0.5
        self.weight = nn.Parameter(torch.randn(self.count, manifold.dim).mul_(deviation))

    @classmethod
    def from_points(cls, manifold: Manifold, points: Any, *, sparse: bool = False) -> Self:
        """Make a table that starts at given points.

        Args:
            manifold: Any manifold that defines ``origin`` and ``log``.
            points: Of shape ``(count, *point_shape)``.
            sparse: As in the constructor.

        Returns:
            An ``Embedding`` with the dtype and device of ``points``.

        Example:
            >>> table = gm.nn.Embedding.from_points(gm.PoincareBall(2), torch.tensor([[0.1, 0.2], [0.3, 0.4]]))
            >>> table(1).detach()
            tensor([0.3000, 0.4000])
        """
        require_maps("manifold", manifold, "origin", "log")
        points = shaped("points", points, manifold.point_shape).detach()
        if points.ndim != len(manifold.point_shape) + 1:
            raise ValueError(f"points must be a list of points, with one leading axis, not of {tuple(points.shape)}")
        manifold.check_point(points, name="points")
        with PrivateGenerators(0):
            table = cls(manifold, len(points), sparse=sparse)
        with torch.no_grad():
            table.weight = nn.Parameter(manifold._frame_coordinates(log_at_origin(manifold, points)).clone())
        return table

    def extra_repr(self) -> str:
        return f"count={self.count}, sparse=True" if self.sparse else f"count={self.count}"

    def forward(self, index: Any) -> Tensor:
        """Look up points: integers ``index`` of any shape give ``(*index.shape, *point_shape)``."""
        return self._map(nn.functional.embedding(self._rows(index), self.weight, sparse=self.sparse))

    def points(self) -> Tensor:
        """All the points, of shape ``(count, *point_shape)``."""
        return self(torch.arange(self.count, device=self.weight.device)) if self.sparse else self._map(self.weight)

    def _map(self, coordinates: Tensor) -> Tensor:
        return self.manifold.normal_point(origin_like(self.manifold, coordinates), coordinates)

    def _rows(self, index: Any) -> Tensor:
        if not isinstance(index, Tensor):
            array = np.array(index)
            if array.size and array.dtype.kind not in "iu":
                raise TypeError(f"index must hold integers, the numbers of points, not {array.dtype.name}")
            index = torch.from_numpy(array.astype(np.int64))
        if index.is_floating_point() or index.is_complex() or index.dtype == torch.bool:
            raise TypeError(f"index must hold integers, the numbers of points, not {index.dtype}")
        index = index.long()
        # To look at the numbers on an accelerator would make the host wait; there torch's own assertion stands in.
        if index.is_cpu and not is_traced(index):
            row = first_row((index < 0) | (index >= self.count))
            if row is not None:
                name = row_name("index", row)
                raise IndexError(f"{name} is {int(index[row])}, but the points run from 0 to {self.count - 1}")
        return index.to(self.weight.device)
