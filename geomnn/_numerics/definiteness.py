"""The one rule that tells positive definite matrices from singular ones with rounding errors.

Rounding changes entry ``(i, j)`` of a covariance by a few ``eps`` times ``sqrt(x_ii x_jj)``. So a matrix is judged
with its diagonal scaled to one, where units and overall scale play no part. There the errors move a zero eigenvalue
by a few ``eps`` whatever the size of the matrix, since they enter it as a weighted mean with random signs.
"""

import torch
from torch import Tensor

from .matrices import diagonal, is_definite, symmetrize

# Empirical. The zero eigenvalue of a covariance that is summed in float32 scatters by about 2 eps, at 2 to 256
# channels and 200 to 100,000 frames. This is six times that. Shorter floats are summed in float32 too.
_FLOAT32_NOISE = 12 * torch.finfo(torch.float32).eps
# Empirical, 45 eps. The scatter is up to 5 eps in float64, where the test's own rounding adds to it.
_FLOAT64_NOISE = 1e-14


def singular_below(dtype: torch.dtype) -> float:
    """The eigenvalue, on a unit diagonal, at or below which a matrix given in ``dtype`` counts as singular."""
    return _FLOAT64_NOISE if dtype == torch.float64 else max(_FLOAT32_NOISE, torch.finfo(dtype).eps)


def unit_diagonal(matrix: Tensor) -> Tensor:
    """The symmetric part with the diagonal scaled to one. A diagonal entry that is not positive gives NaN."""
    scale = diagonal(matrix).sqrt()
    return symmetrize(matrix / scale[..., :, None] / scale[..., None, :])


def is_clearly_definite(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """Which of the float64 matrices ``(..., n, n)`` are positive definite by more than the rounding of ``dtype``."""
    info = torch.finfo(dtype)
    # Subnormal entries have an absolute rounding error, of up to this spacing.
    subnormal_spacing = info.tiny * info.eps
    shifted = unit_diagonal(matrix)
    diagonal(shifted).sub_(singular_below(dtype) + 2 * (matrix.new_tensor(subnormal_spacing) / diagonal(matrix)))
    return is_definite(shifted) & (diagonal(matrix) > 0).all(-1)
