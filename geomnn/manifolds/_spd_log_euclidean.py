"""Symmetric positive definite matrices with the log-Euclidean metric."""

import torch
from torch import Tensor

from .._numerics.eigen import Eigen, definite_eigen, symmetric_eigen
from .._numerics.elementary import variation
from .._numerics.matrices import compose, congruence, diagonal, matmul, symmetrize, symmetrize64
from .._numerics.pairwise_sqdist import squared_chords
from .._numerics.smooth import safe_sqrt
from .._util.arguments import common_dtype
from ._cone import Cone, round_to_cone, symmetric_matrix, within_range
from ._matrix_functions import as_diagonal, expm, logm, motion, spectral
from ._mean import weighted_sum


def _scale(x: Tensor) -> Tensor:
    return torch.exp2(diagonal(x).detach().double().log2().mean(-1).round())[..., None, None]


class _Chart:
    """The logarithm of ``x / scale``, with the maps between tangent vectors at ``x`` and changes of that logarithm.

    The scale is a power of two near the size of ``x``. It keeps a large multiple of the identity out of the logarithm.
    """

    def __init__(self, x: Tensor, scale: Tensor | None = None) -> None:
        x = symmetrize64(x)
        self.scale = _scale(x) if scale is None else scale
        self._point = x / self.scale
        self._eigen = definite_eigen(self._point)

    def log(self) -> Tensor:
        return spectral("log", self._eigen, self._point)

    def push(self, v: Tensor) -> Tensor:
        return spectral("log", self._eigen, self._point, symmetrize64(v) / self.scale)

    def pull(self, change: Tensor) -> Tensor:
        return spectral("exp", Eigen(self._eigen.values.log(), self._eigen.vectors), self.log(), change) * self.scale

    def step(self, v: Tensor) -> tuple[Tensor, Tensor]:
        """The eigenvectors, and in their frame the logarithm after a step. The small eigenvalues keep their digits."""
        frame = self._eigen.vectors
        eigen, point = as_diagonal(self._eigen.values)
        point, v = point + motion(frame, self._point), congruence(frame.mT, symmetrize64(v) / self.scale)
        return frame, spectral("log", eigen, point) + spectral("log", eigen, point, v)

    def towards(self, y: Tensor) -> Tensor:
        other = _Chart(y)
        shift = (other.scale / self.scale).log() * torch.eye(y.shape[-1], dtype=torch.float64, device=y.device)
        return other.log() - self.log() + shift


def _exp(logarithm: Tensor, scale: Tensor, dtype: torch.dtype, frame: Tensor | None = None) -> Tensor:
    eigen, fits = within_range(symmetric_eigen(logarithm), scale[..., 0, 0], dtype)
    value = spectral("exp", eigen, logarithm) * scale
    if frame is not None:
        # The value as G G^T, which rounding cannot make indefinite beyond its diagonal's last digits.
        product, value = compose(matmul(frame, eigen.vectors), eigen.values.exp()) * scale, congruence(frame, value)
        value = symmetrize(product + variation(value))
    return round_to_cone(torch.where(fits, value, value.detach()), dtype).contiguous()


class SPDLogEuclidean(Cone):
    """Symmetric positive definite ``n x n`` matrices, with the flat metric that makes ``logm`` an isometry.

    The origin is the identity. With ``D`` for the derivative of ``logm`` at ``x``:

    - ``dist(x, y) = |logm(x) - logm(y)|``, in the Frobenius norm
    - ``exp(x, v) = expm(logm(x) + D(v))``
    - ``log(x, y) = D^-1(logm(y) - logm(x))``

    So a tangent vector is a change of ``x`` and not of its logarithm: ``exp(x, v) = x + v`` to first order. The maps
    compute in float64, whatever their input.

    Args:
        n: The size of the matrices. Points have shape ``(n, n)``, and ``dim`` is ``n (n + 1) / 2``.

    Example:
        >>> x = torch.diag_embed(torch.tensor([[1.0, 2.0], [4.0, 8.0]]))
        >>> gm.SPDLogEuclidean(2).mean(x).diagonal()  # expm of the mean of logm
        tensor([2., 4.])
    """

    _curvature_sign = 0.0

    def inner(self, x: Tensor, u: Tensor, v: Tensor) -> Tensor:
        chart = _Chart(x)
        return (chart.push(u) * chart.push(v)).sum((-2, -1)).to(common_dtype(x, u, v))

    def riemannian_gradient(self, x: Tensor, g: Tensor) -> Tensor:
        chart = _Chart(x)
        return chart.pull(chart.pull(symmetrize64(g))).to(common_dtype(x, g)).contiguous()

    def exp(self, x: Tensor, v: Tensor) -> Tensor:
        chart = _Chart(x)
        frame, logarithm = chart.step(v)
        return _exp(logarithm, chart.scale, common_dtype(x, v), frame)

    def log(self, x: Tensor, y: Tensor) -> Tensor:
        chart = _Chart(x)
        return chart.pull(chart.towards(y)).to(common_dtype(x, y)).contiguous()

    def sqdist(self, x: Tensor, y: Tensor) -> Tensor:
        return (_Chart(x).towards(y) ** 2).sum((-2, -1)).to(common_dtype(x, y))

    def dist(self, x: Tensor, y: Tensor) -> Tensor:
        return safe_sqrt((_Chart(x).towards(y) ** 2).sum((-2, -1))).to(common_dtype(x, y))

    def _pairwise(self, x: Tensor, y: Tensor) -> Tensor:
        one = x.new_ones((), dtype=torch.float64)
        logs = (_Chart(points, one).log().flatten(-2) for points in (x, y))
        return safe_sqrt(squared_chords(*logs)).to(common_dtype(x, y))

    def transport(self, x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        return _Chart(y).pull(_Chart(x).push(v)).to(common_dtype(x, y, v)).contiguous()

    def _mean(self, x: Tensor, weights: Tensor) -> Tensor:
        scale = _scale(x[0])
        return _exp(weighted_sum(weights, _Chart(x, scale).log()), scale, common_dtype(x))

    def normal_point(self, center: Tensor, coordinates: Tensor) -> Tensor:
        return self._step_in_log_coordinates(center, symmetric_matrix(coordinates, self.n))

    def _recenter(self, x: Tensor, old: Tensor, log_new: Tensor) -> Tensor:
        return expm(logm(x) - logm(old) + log_new)

    def _step_in_log_coordinates(self, x: Tensor, change: Tensor) -> Tensor:
        """``expm(logm(x) + change)``."""
        chart = _Chart(x)
        return _exp(chart.log() + change, chart.scale, common_dtype(x, change))

    def _from_log_coordinates(self, x: Tensor, change: Tensor) -> Tensor:
        """The tangent vector whose exp is that step."""
        return _Chart(x).pull(change).to(common_dtype(x, change)).contiguous()
