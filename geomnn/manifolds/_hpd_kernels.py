"""The distance, exp and log of Hermitian positive definite matrices, which are stored as pairs ``(n, n, 2)``.

In their real form they are a totally geodesic part of ``SPD(2n)``, whose metric is twice theirs. Its maps serve the
compiler and higher derivatives. Values and first derivatives take the same steps in complex numbers, at half the size.
"""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from .._numerics.complex_matrices import as_complex, as_pairs, embed, unembed
from .._numerics.eigen import Eigen
from .._numerics.fused import Kernel, is_differentiated, is_traced, may_hold
from .._numerics.matrices import symmetrize64
from . import _spd_kernels as real
from ._cone import could_be_singular, round_to_cone


def hermitian(pairs: Tensor) -> Tensor:
    """The Hermitian part, in complex128."""
    return symmetrize64(as_complex(pairs))


def round_pairs(pairs: Tensor, dtype: torch.dtype) -> Tensor:
    """``round_to_cone`` for pairs."""
    return unembed(round_to_cone(embed(pairs), dtype))


def _round(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    pairs = as_pairs(matrix)
    rounded = pairs.to(dtype)
    if may_hold(could_be_singular(matrix if dtype == torch.float64 else as_complex(rounded), dtype)):
        return round_pairs(pairs, dtype)
    return rounded


def _map(name: str, forward: Callable[..., tuple[Tensor, real.Saved]]) -> Callable[[Tensor, Tensor], Tensor]:
    doubled = getattr(real, name)
    kernel = Kernel(
        lambda x, y: unembed(doubled.formula(embed(x), embed(y))), forward, partial(real.map_backward, name, hermitian)
    )
    return lambda x, y: unembed(doubled(embed(x), embed(y))) if torch.compiler.is_compiling() else kernel(x, y)


exp = _map("exp", partial(real.exp_forward, read=hermitian, write=_round))
log = _map("log", partial(real.log_forward, read=hermitian))
_sqdist = Kernel(
    lambda x, y: real.sqdist.formula(embed(x), embed(y)) / 2,
    partial(real.sqdist_forward, read=hermitian),
    real.sqdist_backward,
)


def sqdist(x: Tensor, y: Tensor) -> Tensor:
    """In float64."""
    if torch.compiler.is_compiling():
        return real.sqdist(embed(x), embed(y)) / 2
    return _sqdist(x, y) if is_differentiated(x, y) else real.sqdist_alone(x, y, hermitian)


def transport(x: Tensor, y: Tensor, v: Tensor) -> Tensor:
    """In the real form, from a decomposition at half its size."""
    if is_traced():
        return unembed(real.transport(embed(x), embed(y), embed(v)))
    factor, (values, vectors) = real.decompose(x, y, hermitian)
    doubled = embed(as_pairs(factor)), Eigen(values.repeat_interleave(2, -1), embed(as_pairs(vectors)))
    return unembed(real.transport(embed(x), embed(y), embed(v), doubled))
