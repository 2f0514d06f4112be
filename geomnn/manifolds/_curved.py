"""Manifolds of constant curvature, which may be fixed, given as a tensor, or learnt."""

import copy
import math
from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn

from .._numerics.fused import is_traced
from .._util.arguments import is_complex, whole
from ._manifold import Manifold
from ._mean import weighted_sum

# A learnt curvature stays between exp(-60) and exp(60) in size, so that it is neither zero nor infinite in float32.
_LARGEST_LOG = 60.0


class Curved(Manifold):
    """A fixed curvature is a float, which ``.to()`` leaves alone. A learnt one is ``sign exp(log_curvature)``."""

    _curvature_sign: float
    given_curvature: float | Tensor | None

    def __init__(self, dim: int, curvature: float | Tensor, learnable: bool) -> None:
        super().__init__()
        self.dim = whole("dim", dim, 1)
        if is_complex(curvature):
            raise ValueError(f"curvature must be real, not the complex number {curvature}")
        if isinstance(curvature, Tensor) and curvature.ndim:
            raise ValueError(f"curvature must be a number or a 0-d tensor, not of shape {tuple(curvature.shape)}")
        sign = self._curvature_sign
        if not (isinstance(curvature, Tensor) and is_traced()) and not 0 < sign * _number(curvature) < math.inf:
            raise ValueError(
                f"curvature is the signed sectional curvature K, so for {type(self).__name__} it must be "
                f"{'positive' if sign > 0 else 'negative (K = -c)'} and finite, not {_number(curvature):g}"
            )
        if learnable:
            if abs(math.log(abs(_number(curvature)))) > _LARGEST_LOG:
                raise ValueError(f"a learnable curvature has a size from 1e-26 to 1e26, not {curvature:g}")
            self.given_curvature = None
            self.log_curvature = nn.Parameter(torch.tensor(math.log(abs(_number(curvature))), dtype=torch.float64))
        else:
            self.given_curvature = curvature if isinstance(curvature, Tensor) else float(curvature)

    @property
    def curvature(self) -> float | Tensor:
        """The signed sectional curvature: a float if it is fixed, and otherwise a 0-d tensor that has gradients."""
        if self.given_curvature is None:
            return self._curvature_sign * self.log_curvature.double().clamp(-_LARGEST_LOG, _LARGEST_LOG).exp()
        return self.given_curvature

    def extra_repr(self) -> str:
        learnable = ", learnable=True" if self.given_curvature is None else ""
        return f"dim={self.dim}, curvature={_number(self.curvature)}{learnable}"

    def _c(self, like: Tensor) -> float | Tensor:
        """``|curvature|``, in a form that does not change the dtype of ``like``."""
        size = self._curvature_sign * self.curvature
        if not isinstance(size, Tensor):
            return size
        # A number on the CPU combines with any device, without a copy.
        return size.to(like.dtype) if size.is_cpu else size.to(like)

    def _frozen(self) -> Self:
        if isinstance(self.given_curvature, float):
            return self
        frozen = copy.copy(self)
        frozen._parameters = {}
        frozen.given_curvature = _number(self.curvature)
        return frozen

    def _curvatures(self) -> list[Tensor]:
        return [torch.as_tensor(self.curvature, dtype=torch.float64)]

    def _hessian(self, mean: Tensor, x: Tensor, weights: Tensor) -> Callable[[Tensor], Tensor]:
        """For each point it is one along the geodesic, and ``s coth s`` or ``s cot s`` across it."""
        logs = self.log(mean, x)
        square = self.inner(mean, logs, logs).clamp(min=1e-200)
        s = (self._c(square) * square).sqrt()
        across = s / (s.tan() if self._curvature_sign > 0 else s.tanh())
        along = weights * (1 - across) / square
        return lambda v: weighted_sum(weights * across, v[None]) + weighted_sum(along * self.inner(mean, logs, v), logs)


def _number(value: float | Tensor) -> float:
    return float(value.detach() if isinstance(value, Tensor) else value)
